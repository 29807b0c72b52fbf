"""The worker: the one thread that owns the watched run, and its queue of commands."""

import queue
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto
from functools import partial
from threading import Event, Thread, current_thread
from typing import NamedTuple

from PySide6.QtCore import QObject, Qt, QThread, Signal

from mcgui.gui.shared.autosave import Autosaver
from mcgui.gui.shared.jobs import JobRunner, Result, explain_failure
from mcgui.gui.watch.documents import RunDocument
from mcgui.gui.watch.frames import Frame, FrameBuilder, OnScreen
from mcgui.gui.watch.optima import Optima
from mcgui.gui.watch.pace import Mode
from mcgui.gui.watch.session import Session
from mcgui.students.errors import ProgramError
from mcgui.students.guests import Wait, stop_when, wait_of

Command = Callable[[Session], object]
_IDLE_SECONDS = 0.25
_GRACE_SECONDS = 0.35  # A seek this quick is finished first, so that fast fingers get the same result as slow ones.
_STALL_SECONDS = 0.6  # An agent that keeps a command waiting this long is stopped, unless it has been as slow before.


class _CommandKind(Enum):
    """Whether a command to the worker thread cancels, replaces or waits for a slow seek along the timeline."""

    ACTION = auto()  # Cancels a slow seek.
    SEEK = auto()  # Takes over from the seek before it.
    VIEWING = auto()  # Waits its turn.


class _QueuedCommand(NamedTuple):
    """A command that waits for the worker. One that `has_reply` returns a function for the window to call."""

    kind: _CommandKind
    command: Command
    has_reply: bool


class Worker(QThread):
    """The thread that trains the watched run, and carries out the window's commands between chunks of training.

    It leaves its latest frame for a timer to collect, since a signal for each frame would flood Qt.
    """

    failed = Signal(str)
    succeeded = Signal()
    _replied = Signal(object)  # A function to call on the window's thread.

    def __init__(self, document: RunDocument, autosaver: Autosaver, jobs: JobRunner, parent: QObject) -> None:
        super().__init__(parent)
        self.frame: Frame | None = None
        self.commands_sent = 0
        self._queue: queue.SimpleQueue[_QueuedCommand | None] = queue.SimpleQueue()
        self._waiting: deque[_CommandKind] = deque()  # The actions and seeks that wait.
        self._current = _CommandKind.ACTION, 0.0  # The kind of the command under way, and when it began.
        self._commands_done = 0
        self._stopping = self._saving_to_quit = False
        self._halting = self._cut_short = False  # Whether an agent's call must end at once, and whether one was ended.
        self._thread: Thread | None = None
        self._autosaver = autosaver
        # The session meets a slow step's error when it takes the result.
        start_slow_step = partial(jobs.queue("slow-step").replace, failed=lambda _: None)
        self._session = Session(document, self._is_interrupted, autosaver.save, start_slow_step)
        optima = Optima(jobs.queue("optimum"), lambda: self._queue.put(None))
        self.frame_builder = FrameBuilder(self._session, optima)  # For commands to use; it belongs to this thread.
        self._replied.connect(self._call_reply, Qt.ConnectionType.QueuedConnection)
        self.setStackSize(16 * 2**20)  # The compiler recurses deeply, and some systems give a thread only 512 KiB.

    @property
    def activity(self) -> str:
        """What the worker is busy with, in words, if that can be cancelled."""
        return self._session.activity

    @property
    def agent_wait(self) -> Wait | None:
        """How long the worker has been waiting for a user's agent, and at which line, if it is waiting."""
        return wait_of(self._thread)

    def halt(self) -> None:
        """Pause the run, even if a user's agent has to be stopped in mid-call for that."""
        self._halting = True
        self.send(Session.pause)

    def send(self, command: Callable[[Session], Result], reply: Callable[[Result], object] | None = None) -> None:
        """Run `command` on the session, and give its result to `reply` on the window's thread."""
        if reply:
            self._enqueue(_CommandKind.ACTION, lambda session: partial(reply, command(session)), has_reply=True)
        else:
            self._enqueue(_CommandKind.ACTION, command)

    def seek(self, command: Command) -> None:
        """Queue a command that moves the run to another step. It replaces any such command that is under way."""
        self._enqueue(_CommandKind.SEEK, command)

    def adjust(self, command: Command) -> None:
        """Send a command that changes only the display, and so does not interrupt a seek."""
        self._enqueue(_CommandKind.VIEWING, command)

    def show(self, on_screen: OnScreen) -> None:
        """Tell the worker which views are on screen, so that it works out only those."""
        self.adjust(lambda _: self.frame_builder.show(on_screen))

    def pause_and_autosave(self) -> None:
        """Wait until the commands already sent are done, and the run has been autosaved."""
        done = Event()

        def pause_and_save(session: Session) -> None:
            try:
                session.mode = Mode.PAUSED
                self._autosaver.save(session.document)
            finally:
                done.set()

        if self.isRunning():
            self._halting = self._saving_to_quit = True
            self.send(pause_and_save)
            done.wait()
            self._saving_to_quit = False

    def stop(self) -> None:
        """End the thread, once the commands already sent, such as a save, have been carried out."""
        self._stopping = True
        self._queue.put(None)
        self.wait()

    def run(self) -> None:
        """The thread's loop: carry out commands, train, make frames and autosave, until it is stopped."""
        session, rest, self._thread = self._session, 0.0, current_thread()
        stop_when(self._should_stop_agent)
        while not (self._stopping and self._queue.empty()):
            try:
                rest = self._run_once(rest)
                if session.ready:
                    self._autosaver.save_if_due(session.document, running=session.mode is not Mode.PAUSED)
            except Exception as error:
                session.mode, session.ready, rest = Mode.PAUSED, True, _IDLE_SECONDS
                self.failed.emit(explain_failure(error))
                if self.frame:  # The window must see the pause, even if making a frame is what fails.
                    self.frame = replace(self.frame, state="paused", running=False, commands_done=self._commands_done)

    def _enqueue(self, kind: _CommandKind, command: Command, has_reply: bool = False) -> None:
        self.commands_sent += 1
        if kind is not _CommandKind.VIEWING:
            self._waiting.append(kind)
        self._queue.put(_QueuedCommand(kind, command, has_reply))

    def _run_once(self, rest: float) -> float:
        """Carry out the waiting commands, train a chunk and make a frame. Returns the seconds to rest."""
        session, fresh = self._session, False
        if not session.ready:
            self._publish_frame(True)
            if not self._stopping:
                with suppress(ProgramError):  # The frame reports the agent's error.
                    session.prepare()
            session.ready, fresh, rest = True, True, 0.0
        fresh |= self._run_commands(rest)
        if not session.ready or self._stopping:
            return 0.0
        was_running, step = session.mode is not Mode.PAUSED, session.run.step
        if self.frame and self.frame.running and session.agent_run and not was_running:
            self.frame = replace(self.frame, state="paused", running=False)  # Its plots may take the program a while.
        try:
            rest = session.work() if was_running else _IDLE_SECONDS
        except ProgramError:
            session.mode, rest = Mode.PAUSED, _IDLE_SECONDS
        rival_moved = session.move_rival()
        if fresh or rival_moved or session.run.step != step or (was_running and session.mode is Mode.PAUSED):
            if not self._waiting:
                with suppress(ProgramError):
                    session.explain()
            self._publish_frame(fresh)
            if self._queue.empty() and session.explain_saved_step(lambda: not self._queue.empty()):
                self._publish_frame(True)
        return rest if session.is_caught_up else 0.0

    def _run_commands(self, rest: float) -> bool:
        """Carry out queued commands, waiting up to `rest` seconds for the first. Returns whether any came.

        After a command that replaces the run, the others wait until the new run is prepared.
        """
        came, deadline = False, time.perf_counter() + 0.03
        while self._session.ready and not (came and time.perf_counter() > deadline):
            try:
                queued = self._queue.get(timeout=rest) if rest and not came else self._queue.get_nowait()
            except queue.Empty:
                break
            came = True
            if queued:
                self._carry_out(queued)
        return came

    def _carry_out(self, queued: _QueuedCommand) -> None:
        """Run one command on the session, and pass its result or its error to the window."""
        self._current = queued.kind, time.perf_counter()
        if queued.kind is not _CommandKind.VIEWING:
            self._waiting.popleft()
            if self._cut_short and queued.command is Session.toggle:  # It was pressed to stop the agent.
                queued = queued._replace(command=Session.pause)
            self._cut_short, self._halting = False, self._halting and bool(self._waiting)
        try:
            if queued.kind is _CommandKind.ACTION:
                self._session.cancel_seek()
            result = queued.command(self._session)
            if queued.kind is not _CommandKind.VIEWING:
                self.succeeded.emit()
            if queued.has_reply:
                self._replied.emit(result)
        except ProgramError as fault:
            if queued.has_reply:  # Otherwise the frame tells all that there is to say.
                self.failed.emit(fault.summary)
        except Exception as error:
            self.failed.emit(explain_failure(error))
        self._session.activity = ""
        self._commands_done += 1

    def _publish_frame(self, fresh: bool) -> None:
        self.frame = self.frame_builder.frame(self._commands_done, fresh)

    def _is_interrupted(self) -> bool:
        """Whether the slow command under way should give way to a later one, or to quitting."""
        if not self._waiting:
            return self._stopping
        kind, began = self._current
        return kind is self._waiting[0] is _CommandKind.SEEK or time.perf_counter() > began + _GRACE_SECONDS

    def _should_stop_agent(self, wait: Wait) -> bool:
        """Whether to interrupt a user's agent that has not returned, because a command from the window is waiting."""
        # Where the agent's own code is not seen to be running, Python may only be starting.
        patience = max(_STALL_SECONDS, 1.5 * wait.longest_stall) if wait.place.line else 10 * _STALL_SECONDS
        is_needed = bool(self._waiting) or self._saving_to_quit or self._stopping
        if (self._halting and wait.seconds > _GRACE_SECONDS) or (is_needed and wait.stalled > patience):
            self._cut_short = True
            return True
        return False

    def _call_reply(self, reply: Callable[[], object]) -> None:
        reply()
