"""The process that a student's file runs in. Whatever the code does, it can cost only this."""

import builtins
import io
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections import deque
from contextlib import suppress
from multiprocessing.connection import wait
from typing import Any, NamedTuple

from mcgui.agents.adapter import activity
from mcgui.agents.faults import AgentError, fault_of, their_frames
from mcgui.agents.loading import refuse_input
from mcgui.agents.stage import Stage
from mcgui.core.blas import single_threaded
from mcgui.core.errors import InputError

PULSE_SECONDS = 0.1
MAX_LINES, MAX_LINE_LENGTH = 1000, 500


class Printed(NamedTuple):
    step: int  # 0 is before the first.
    text: str


class Pulse(NamedTuple):
    """Sent now and then during a call, so that what was printed, and the place, outlast a hang or a crash."""

    printed: list[Printed]
    progress: tuple[int, int]
    place: AgentError


class Reply(NamedTuple):
    printed: list[Printed]
    answer: Any
    error: InputError | None


class Lines(io.TextIOBase):
    """Stands in for standard output and standard error. Of a flood, the latest lines are kept."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self._lines: deque[Printed] = deque(maxlen=MAX_LINES)
        self._begun = ""

    def write(self, text: str) -> int:
        if activity.step > activity.heard and not activity.quiet:
            *whole, rest = (self._begun + text).split("\n")
            self._lines.extend(Printed(activity.step, line[:MAX_LINE_LENGTH]) for line in whole[-MAX_LINES:])
            self._begun = rest[:MAX_LINE_LENGTH]
        return len(text)

    def reconfigure(self, **anything: Any) -> None:
        """Students on Windows call this to print Greek letters."""

    def take(self, *, all_of_it: bool = False) -> list[Printed]:
        if all_of_it and self._begun:
            self._lines.append(Printed(activity.step, self._begun))
            self._begun = ""
        return [self._lines.popleft() for _ in range(len(self._lines))]


def serve(connection: Any) -> None:
    lines, busy, sending, stages = _shut_in(), threading.Event(), threading.Lock(), dict[int, Stage]()
    threading.Thread(target=_watch, args=(connection, lines, busy, sending), daemon=True).start()
    with suppress(EOFError, OSError), single_threaded():
        connection.send(Pulse([], (0, 0), AgentError("")))  # It has started, and the time from here on is the agent's.
        while True:
            dropped, number, arguments = connection.recv()
            for each in dropped:
                stages.pop(each, None)
            answer, error = None, None
            busy.set()
            try:
                answer = arguments[0](*arguments[1:]) if number is None else _ask(stages, number, *arguments)
            except InputError as refusal:
                error = refusal
            except BaseException as other:
                error = fault_of(other, step=activity.step or None)
            with sending:
                busy.clear()
                connection.send(Reply(lines.take(all_of_it=True), answer, error))
    os._exit(0)  # The agent's own threads must not keep it alive.


def _ask(stages: dict[int, Stage], number: int, making: Any, *arguments: Any) -> Any:
    if making:
        stages[number] = Stage(*making)
    return stages[number].ask(*arguments)


def _shut_in() -> Lines:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the app's to handle.
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    sys.stdout = sys.stderr = lines = Lines()
    sys.dont_write_bytecode = True
    builtins.input = refuse_input
    os.environ["MPLBACKEND"] = "agg"  # Or plt.show() would wait for ever.
    if sys.platform == "linux":  # Elsewhere the system refuses memory, or swaps, rather than ending another program.
        import resource

        half = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_DATA, (half, half))
    return lines


def _watch(connection: Any, lines: Lines, busy: threading.Event, sending: threading.Lock) -> None:
    parent: Any = multiprocessing.parent_process()
    while not wait([parent.sentinel], PULSE_SECONDS):
        with sending, suppress(OSError, MemoryError):
            if busy.is_set():
                frame = sys._current_frames()[threading.main_thread().ident or 0]
                place = their_frames("", traceback.extract_stack(frame), None, activity.step or None)
                connection.send(Pulse(lines.take(), (activity.step, activity.looks), place))
    os._exit(0)
