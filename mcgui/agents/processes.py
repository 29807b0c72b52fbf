"""Starting, calling and stopping the processes that students' files run in. Each thread has one to itself."""

import atexit
import multiprocessing
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import chdir
from dataclasses import astuple, replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from mcgui.agents.child import Printed, Pulse, serve
from mcgui.agents.faults import AgentError
from mcgui.core.errors import InputError

PATIENCE_VARIABLE = "MCGUI_AGENT_SECONDS"
PATIENCE = 30.0

_lock = threading.RLock()
_all: "weakref.WeakSet[Child]" = weakref.WeakSet()
_spares: list["Child"] = []
_mine = threading.local()
_keeping_warm = threading.Event()


class AgentStoppedError(AgentError, CancelledError):
    """`stop_agents` ended the call. The run stands where it did before it, and can go on."""


class Wait(NamedTuple):
    """A call that is under way."""

    seconds: float
    stalled: float  # Seconds since the agent last returned from a method.
    longest_stall: float  # That it has come back from before.
    place: AgentError


class Child:
    def __init__(self, method: str = "spawn") -> None:
        context: Any = multiprocessing.get_context(method)
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=serve, args=(theirs,), name="mcgui-agent")
        with _lock:
            # Or the child would run the user's script again, and most have no `if __name__ == "__main__"`.
            main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
            try:
                self._process.start()
            finally:
                sys.modules["__main__"] = main
        theirs.close()
        self.end = weakref.finalize(self, _end, self._process)
        self.dropped: list[int] = []  # Stages that nothing refers to any more.
        self.owner: threading.Thread | None = None
        self.caller: threading.Thread | None = None
        self.stopping = False
        self.wait: Wait | None = None
        self._longest_stall = 0.0
        self._starting = True  # On a busy computer, Python can take longer to start than an agent is given.
        self._turn = threading.Lock()
        with _lock:
            _all.add(self)

    @property
    def is_alive(self) -> bool:
        return self.end.alive and self._process.is_alive()

    def call(
        self, stage: int | None, arguments: Any, file: str, hear: Callable[[list[Printed]], Any], patience: float = 0
    ) -> Any:
        """Without a stage, the first argument is a function to call there."""
        patience = patience or _patience()
        with self._turn:
            self.caller, self.stopping = threading.current_thread(), False
            try:
                reply = self._exchange(stage, arguments, file, hear, patience)
            except BaseException:
                self.end()
                raise
            finally:
                self.caller = self.wait = None
        if reply.error:
            raise reply.error
        return reply.answer

    def _exchange(self, stage: int | None, arguments: Any, file: str, hear: Any, patience: float) -> Any:
        place, progress, give_up = AgentError("", file), None, getattr(_mine, "give_up", None)
        began = since = time.monotonic()
        try:
            self._connection.send(([self.dropped.pop() for _ in range(len(self.dropped))], stage, arguments))
            while not self.stopping and (self._starting or time.monotonic() - since < patience):
                if self._connection.poll(0.05):
                    message, self._starting = self._connection.recv(), False
                    hear(message.printed)
                    if not isinstance(message, Pulse) or message.progress != progress:
                        if place.line:
                            self._longest_stall = max(self._longest_stall, time.monotonic() - since)
                        if not isinstance(message, Pulse):
                            return message
                        progress, since = message.progress, time.monotonic()
                    place = replace(message.place, file=message.place.file or file)
                self.wait = Wait(time.monotonic() - began, time.monotonic() - since, self._longest_stall, place)
                if give_up and give_up(self.wait):
                    self.stopping = True
        except (EOFError, OSError):
            self._process.join(1)
            reason = f"The agent's process ended, with exit code {self._process.exitcode}: it crashed, or was ended."
            raise AgentError(reason, file, step=place.step) from None
        if self.stopping:
            raise AgentStoppedError("The agent was stopped here.", *astuple(place)[1:])
        raise replace(
            place,
            reason=f"The agent has not returned for {patience:g} s, so it may be in an endless loop. "
            f"If it is only slow, set {PATIENCE_VARIABLE} to more seconds.",
        )


def _end(process: Any) -> None:
    process.kill()
    process.join(1)


def _patience() -> float:
    try:
        return float(os.environ.get(PATIENCE_VARIABLE, PATIENCE))
    except ValueError:
        raise InputError(f"{PATIENCE_VARIABLE} must be a number of seconds.") from None


def own_child() -> Child:
    """This thread's. It ends once neither the thread nor any of its runs is left."""
    child = getattr(_mine, "child", None)
    if not (child and child.is_alive):
        with _lock:  # Results that are kept hold on to theirs, so those of threads that have ended are used again.
            idle = (each for each in _all if each.owner and not each.owner.is_alive() and each.is_alive)
            child = _mine.child = next(idle, None) or take_spare()
            child.owner = threading.current_thread()
    return child


def take_spare() -> Child:
    with _lock:
        _spares[:] = [each for each in _spares if each.is_alive]
        child = _spares.pop(0) if _spares else Child()
        if _keeping_warm.is_set() and not _spares:
            _spares.append(Child())
    return child


def many_children() -> Callable[[], Child]:
    """A maker of new children. On Linux they are forks of a process that has our modules and has run no agent."""
    if sys.platform != "linux" or getattr(sys, "frozen", False):
        return take_spare
    from multiprocessing import forkserver

    forkserver.set_forkserver_preload([name for name in list(sys.modules) if name.startswith("mcgui.")])
    with chdir(Path(__file__).parents[2]):  # It imports from its folder first, and ours may hold a student's random.py.
        forkserver.ensure_running()
    return partial(Child, "forkserver")


def give_back(child: Child) -> None:
    with _lock:
        _spares.insert(0, child)


def keep_warm() -> None:
    """From now on a spare child is always ready, so that no agent waits for Python to start."""
    _keeping_warm.set()
    give_back(take_spare())


def stop_agents(thread: threading.Thread | None = None) -> None:
    """End the call that this thread, or every thread, is waiting on. It raises AgentStoppedError at once."""
    with _lock:
        for child in _all:
            if child.caller and thread in (None, child.caller):
                child.stopping = True


def stop_when(give_up: Callable[[Wait], bool]) -> None:
    """This thread's calls ask it while they wait, and raise AgentStoppedError if it says so."""
    _mine.give_up = give_up


def wait_of(thread: threading.Thread | None) -> Wait | None:
    with _lock:
        return next((child.wait for child in _all if thread and child.caller is thread), None)


@atexit.register
def _end_all() -> None:
    """Before multiprocessing's own handler, which would wait for them."""
    for child in list(_all):
        child.end()
