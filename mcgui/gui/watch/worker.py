"""The one thread that owns the run."""

import queue
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, Qt, QThread, Signal

from mcgui.gui.tasks import explain_failure
from mcgui.gui.watch.documents import Document
from mcgui.gui.watch.frames import Frame, Framer, Optima, Wishes
from mcgui.gui.watch.pace import Mode
from mcgui.gui.watch.recovery import Recovery
from mcgui.gui.watch.session import Session

Command = Callable[[Session], Any]
Reply = Callable[[Any], Any]
_IDLE_SECONDS = 0.25


class Worker(QThread):
    """It reads commands between chunks, and leaves its latest frame for a timer: a signal per frame floods Qt."""

    failed = Signal(str)
    _replied = Signal(object, object)

    def __init__(self, document: Document, parent: QObject) -> None:
        super().__init__(parent)
        self.frame: Frame | None = None
        self.commands_sent = 0
        self._commands: queue.SimpleQueue[tuple[Command, Reply | None] | None] = queue.SimpleQueue()
        self._commands_done = 0
        self._latest_seek: Command | None = None
        self._seeking: Command | None = None
        self._stopping = False
        self._session = Session(document, self._superseded)
        self._optima = Optima(lambda: self._commands.put(None))
        self.framer = Framer(self._session, self._optima)  # For commands to use; it belongs to this thread.
        self._replied.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        self.setStackSize(16 * 2**20)  # The compiler recurses deeply, and some systems give a thread only 512 KiB.

    def send(self, command: Command, reply: Reply | None = None) -> None:
        """Run `command` on the session, and give its result to `reply` on the window's thread."""
        self.commands_sent += 1
        self._commands.put((command, reply))

    def seek(self, command: Command) -> None:
        """A command that a later one of its kind makes pointless."""

        def unless_superseded(session: Session) -> None:
            self._seeking = command
            if not self._superseded():
                command(session)
            self._seeking = None

        self._latest_seek = command
        self.send(unless_superseded)

    def wish(self, wishes: Wishes) -> None:
        self.send(lambda _: self.framer.wish(wishes))

    def stop(self) -> None:
        """Commands already sent, such as a save, are carried out first."""
        self._stopping = True
        self._commands.put(None)
        self.wait()

    def run(self) -> None:
        session, recovery, rest = self._session, Recovery(), 0.0
        while not (self._stopping and self._commands.empty()):
            try:
                rest = self._turn(rest)
                recovery.keep_up(session)
            except Exception as error:
                session.mode, session.ready, rest = Mode.PAUSED, True, _IDLE_SECONDS
                self.failed.emit(explain_failure(error))
                if self.frame:  # The window must see the pause, even if making a frame is what fails.
                    self.frame = replace(self.frame, state="paused", running=False, commands_done=self._commands_done)
        try:
            recovery.finish(session)
        finally:
            self._optima.finish()

    def _turn(self, rest: float) -> float:
        """Obey the commands, work, and publish. Returns how long it may then wait for the next command."""
        session, fresh = self._session, False
        if not session.ready:
            self._publish(True)
            if not self._stopping:
                session.prepare()
            session.ready, fresh, rest = True, True, 0.0
        fresh |= self._obey(rest)
        if not session.ready or self._stopping:
            return 0.0
        was_running, step = session.mode is not Mode.PAUSED, session.run.step
        rest = session.work() if was_running else _IDLE_SECONDS
        if fresh or session.run.step != step or (was_running and session.mode is Mode.PAUSED):
            session.explain()
            self._publish(fresh)
        return rest

    def _obey(self, rest: float) -> bool:
        """Returns whether anything came. After a command that replaces the run, the rest wait until it is prepared."""
        came, deadline = False, time.perf_counter() + 0.03
        while self._session.ready and not (came and time.perf_counter() > deadline):
            try:
                entry = self._commands.get(timeout=rest) if rest and not came else self._commands.get_nowait()
            except queue.Empty:
                break
            came = True
            if entry:
                self._carry_out(*entry)
        return came

    def _carry_out(self, command: Command, reply: Reply | None) -> None:
        try:
            result = command(self._session)
            if reply:
                self._replied.emit(reply, result)
        except Exception as error:
            self.failed.emit(explain_failure(error))
        self._commands_done += 1

    def _publish(self, fresh: bool) -> None:
        self.frame = self.framer.frame(self._commands_done, fresh)

    def _superseded(self) -> bool:
        return self._stopping or (self._seeking is not None and self._seeking is not self._latest_seek)

    def _deliver(self, reply: Reply, result: Any) -> None:
        reply(result)
