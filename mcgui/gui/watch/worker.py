"""The one thread that owns the run."""

import queue
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto
from functools import partial
from threading import Event, Thread, current_thread
from typing import Any, NamedTuple

from PySide6.QtCore import QObject, Qt, QThread, Signal

from mcgui.agents.faults import AgentError
from mcgui.agents.processes import Wait, stop_when, wait_of
from mcgui.gui.shared.autosave import Autosaver
from mcgui.gui.shared.jobs import JobRunner, explain_failure
from mcgui.gui.watch.documents import RunDocument
from mcgui.gui.watch.frames import Frame, Framer, OnScreen
from mcgui.gui.watch.optima import Optima
from mcgui.gui.watch.pace import Mode
from mcgui.gui.watch.session import Session

Command = Callable[[Session], Any]
Reply = Callable[[Any], Any]
_IDLE_SECONDS = 0.25
_GRACE_SECONDS = 0.35  # A seek this quick is finished first, so that fast fingers get the same result as slow ones.
_STALL_SECONDS = 0.6  # An agent that keeps a command waiting this long is stopped, unless it has been as slow before.


class _Kind(Enum):
    ACTION = auto()  # Cancels a slow seek.
    SEEK = auto()  # Takes over from the seek before it.
    VIEWING = auto()  # Waits its turn.


class _Order(NamedTuple):
    kind: _Kind
    command: Command
    reply: Reply | None


class Worker(QThread):
    """It reads commands between chunks, and leaves its latest frame for a timer: a signal per frame floods Qt."""

    failed = Signal(str)
    succeeded = Signal()
    _replied = Signal(object, object)

    def __init__(self, document: RunDocument, autosaver: Autosaver, jobs: JobRunner, parent: QObject) -> None:
        super().__init__(parent)
        self.frame: Frame | None = None
        self.commands_sent = 0
        self._orders: queue.SimpleQueue[_Order | None] = queue.SimpleQueue()
        self._ahead: deque[_Kind] = deque()  # The actions and seeks that wait.
        self._current = _Kind.ACTION, 0.0  # The kind of the command under way, and when it began.
        self._commands_done = 0
        self._stopping = self._leaving = False
        self._halting = self._cut_short = False  # Whether an agent's call must end at once, and whether one was ended.
        self._thread: Thread | None = None
        self._autosaver = autosaver
        # The session meets a slow step's error when it takes the result.
        start_slow_step = partial(jobs.queue("slow-step").replace, failed=lambda _: None)
        self._session = Session(document, self._is_interrupted, autosaver.save, start_slow_step)
        optima = Optima(jobs.queue("optimum"), lambda: self._orders.put(None))
        self.framer = Framer(self._session, optima)  # For commands to use; it belongs to this thread.
        self._replied.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        self.setStackSize(16 * 2**20)  # The compiler recurses deeply, and some systems give a thread only 512 KiB.

    @property
    def errand(self) -> str:
        """What it is busy with, if that can be cancelled."""
        return self._session.errand

    @property
    def agent_wait(self) -> Wait | None:
        return wait_of(self._thread)

    def halt(self) -> None:
        """Pause, even if that costs an agent's process."""
        self._halting = True
        self.send(Session.pause)

    def send(self, command: Command, reply: Reply | None = None) -> None:
        """Run `command` on the session, and give its result to `reply` on the window's thread."""
        self._order(_Kind.ACTION, command, reply)

    def seek(self, command: Command) -> None:
        self._order(_Kind.SEEK, command)

    def adjust(self, command: Command) -> None:
        """A command that changes only how the run is seen."""
        self._order(_Kind.VIEWING, command)

    def show(self, on_screen: OnScreen) -> None:
        self.adjust(lambda _: self.framer.show(on_screen))

    def pause_and_autosave(self) -> None:
        """Wait until the commands already sent are done, and the run has been autosaved."""
        done = Event()

        def keep(session: Session) -> None:
            try:
                session.mode = Mode.PAUSED
                self._autosaver.save(session.document)
            finally:
                done.set()

        if self.isRunning():
            self._halting = self._leaving = True
            self.send(keep)
            done.wait()
            self._leaving = False

    def stop(self) -> None:
        """Commands already sent, such as a save, are carried out first."""
        self._stopping = True
        self._orders.put(None)
        self.wait()

    def run(self) -> None:
        session, rest, self._thread = self._session, 0.0, current_thread()
        stop_when(self._gives_up)
        while not (self._stopping and self._orders.empty()):
            try:
                rest = self._turn(rest)
                if session.ready and self._autosaver.is_due(
                    session.document.save_state, session.mode is not Mode.PAUSED
                ):
                    self._autosaver.save(session.document)
            except Exception as error:
                session.mode, session.ready, rest = Mode.PAUSED, True, _IDLE_SECONDS
                self.failed.emit(explain_failure(error))
                if self.frame:  # The window must see the pause, even if making a frame is what fails.
                    self.frame = replace(self.frame, state="paused", running=False, commands_done=self._commands_done)

    def _order(self, kind: _Kind, command: Command, reply: Reply | None = None) -> None:
        self.commands_sent += 1
        if kind is not _Kind.VIEWING:
            self._ahead.append(kind)
        self._orders.put(_Order(kind, command, reply))

    def _turn(self, rest: float) -> float:
        """Run the commands, work, and publish. Returns how long it may then wait for the next command."""
        session, fresh = self._session, False
        if not session.ready:
            self._publish(True)
            if not self._stopping:
                with suppress(AgentError):  # The frame tells it.
                    session.prepare()
            session.ready, fresh, rest = True, True, 0.0
        fresh |= self._run_commands(rest)
        if not session.ready or self._stopping:
            return 0.0
        was_running, step = session.mode is not Mode.PAUSED, session.run.step
        try:
            rest = session.work() if was_running else _IDLE_SECONDS
        except AgentError:
            session.mode, rest = Mode.PAUSED, _IDLE_SECONDS
        rival_moved = session.move_rival()
        if fresh or rival_moved or session.run.step != step or (was_running and session.mode is Mode.PAUSED):
            if not self._ahead:
                with suppress(AgentError):
                    session.explain()
            self._publish(fresh)
        return rest if session.is_caught_up else 0.0

    def _run_commands(self, rest: float) -> bool:
        """Returns whether anything came. After a command that replaces the run, the rest wait until it is prepared."""
        came, deadline = False, time.perf_counter() + 0.03
        while self._session.ready and not (came and time.perf_counter() > deadline):
            try:
                order = self._orders.get(timeout=rest) if rest and not came else self._orders.get_nowait()
            except queue.Empty:
                break
            came = True
            if order:
                self._carry_out(order)
        return came

    def _carry_out(self, order: _Order) -> None:
        self._current = order.kind, time.perf_counter()
        if order.kind is not _Kind.VIEWING:
            self._ahead.popleft()
            if self._cut_short and order.command is Session.toggle:  # It was pressed to stop the agent.
                order = order._replace(command=Session.pause)
            self._cut_short, self._halting = False, self._halting and bool(self._ahead)
        try:
            if order.kind is _Kind.ACTION:
                self._session.cancel_seek()
            result = order.command(self._session)
            if order.kind is not _Kind.VIEWING:
                self.succeeded.emit()
            if order.reply:
                self._replied.emit(order.reply, result)
        except AgentError as fault:
            if order.reply:  # Otherwise the frame tells all that there is to say.
                self.failed.emit(fault.summary)
        except Exception as error:
            self.failed.emit(explain_failure(error))
        self._session.errand = ""
        self._commands_done += 1

    def _publish(self, fresh: bool) -> None:
        self.frame = self.framer.frame(self._commands_done, fresh)

    def _is_interrupted(self) -> bool:
        if not self._ahead:
            return self._stopping
        kind, began = self._current
        return kind is self._ahead[0] is _Kind.SEEK or time.perf_counter() > began + _GRACE_SECONDS

    def _gives_up(self, wait: Wait) -> bool:
        """On an agent's call. Where its own code is not seen to be running, Python may only be starting."""
        patience = max(_STALL_SECONDS, 1.5 * wait.longest_stall) if wait.place.line else 10 * _STALL_SECONDS
        is_needed = bool(self._ahead) or self._leaving or self._stopping
        if (self._halting and wait.seconds > _GRACE_SECONDS) or (is_needed and wait.stalled > patience):
            self._cut_short = True
            return True
        return False

    def _deliver(self, reply: Reply, result: Any) -> None:
        reply(result)
