"""Compiling the presets before they are asked for, in a process that takes only the time that nothing else wants."""

import logging
import math
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Lock, Thread

from filelock import FileLock, Timeout
from PySide6.QtCore import QCoreApplication, QTimer

from mcgui.agents.faults import AgentError
from mcgui.agents.processes import Child, stop_when
from mcgui.folders import cache_folder
from mcgui.gui.watch.precompile import are_rehearsed, note_rehearsed, rehearse
from mcgui.gui.watch.worker import Worker
from mcgui.training.presets import presets

_RETRY_SECONDS = 2.0
_IDLE_PRIORITY_CLASS = 0x40


def compile_in_background(app: QCoreApplication, worker: Worker) -> None:
    """It begins once the run that was asked for is ready, and ends with the app."""

    def begin() -> None:
        if (frame := worker.frame) and frame.state != "preparing":
            timer.stop()
            compiler = BackgroundCompiler(frame.preset.name)
            app.aboutToQuit.connect(compiler.stop)
            compiler.start()

    timer = QTimer(app, interval=500)
    timer.timeout.connect(begin)
    app.aboutToQuit.connect(timer.stop)  # A tick that is already due would begin what nothing is left to stop.
    timer.start()


class BackgroundCompiler(Thread):
    """The thread only waits for the process. The window never waits for either: it compiles what it lacks."""

    def __init__(self, first: str, work: Callable[[str], None] = rehearse) -> None:
        super().__init__(name="mcgui-compiler", daemon=True)
        self._names, self._work = sorted(presets(), key=lambda name: name != first), work
        self._stopping, self._starting = Event(), Lock()

    def stop(self) -> None:
        with self._starting:  # A process that began during the app's exit would hold it up.
            self._stopping.set()

    def run(self) -> None:
        """Of several windows, one compiles, and another takes over if that one closes."""
        with suppress(OSError):  # Where nothing can be kept, nothing is gained.
            while not (self._stopping.is_set() or are_rehearsed()):
                cache_folder().mkdir(parents=True, exist_ok=True)
                with suppress(Timeout), FileLock(cache_folder() / "compiling.lock", timeout=0):
                    if not are_rehearsed():
                        self._compile()
                    return
                self._stopping.wait(_RETRY_SECONDS)

    def _compile(self) -> None:
        with self._starting:
            if self._stopping.is_set():
                return
            child = Child()
        stop_when(lambda _: self._stopping.is_set())
        try:
            for call in [(_give_way,), *((self._work, name) for name in self._names)]:
                child.call(None, call, "", lambda _: None, math.inf)
            note_rehearsed()
        except AgentError as error:
            if not self._stopping.is_set():
                logging.getLogger("mcgui").warning("Compiling in the background stopped: %s", error)
        finally:
            child.end()


def _give_way() -> None:
    """Take the lowest priority."""
    if sys.platform == "win32":
        import ctypes

        ctypes.windll.kernel32.SetPriorityClass(ctypes.c_void_p(-1), _IDLE_PRIORITY_CLASS)  # -1 is this process.
    else:
        os.nice(19)
