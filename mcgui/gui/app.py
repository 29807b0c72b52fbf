"""The Qt application, and the settings of the process that keep its window smooth."""

import gc
import logging.handlers
import signal
import sys
from contextlib import suppress
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from mcgui.analysis.optimum import abandon
from mcgui.gui.precompile import compile_presets
from mcgui.gui.shared.jobs import explain_failure, log_path
from mcgui.gui.watch.documents import RunDocument
from mcgui.gui.watch.session import Session
from mcgui.gui.window import MainWindow


def start_app(document: RunDocument) -> tuple[QApplication, MainWindow]:
    """Make the application, and show its window on `document`. The caller runs the event loop."""
    app = QApplication(["mcgui"])
    app.setDesktopFileName("mcgui")
    window = MainWindow(document)
    prepare_process(window)
    window.show()
    QTimer.singleShot(30, window.start)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: QTimer.singleShot(0, window.close))
    app.aboutToQuit.connect(abandon.set)
    queue = window.jobs.queue("precompile")

    def precompile(session: Session) -> None:
        queue.start(partial(compile_presets, session.document.preset.name))

    # As a command of the worker, it begins only once the run that was asked for is ready.
    QTimer.singleShot(500, lambda: window.watch.worker.adjust(precompile))
    return app, window


def prepare_process(window: MainWindow) -> None:
    """Set up logging, the report of uncaught errors, thread switching and garbage collection for the window."""
    with suppress(OSError):
        log_path().parent.mkdir(parents=True, exist_ok=True)
        handler = logging.handlers.RotatingFileHandler(log_path(), maxBytes=2**20, backupCount=1, encoding="utf-8")
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        logging.getLogger("mcgui").addHandler(handler)
    sys.excepthook = lambda kind, error, traceback: window.jobs.failed.emit(explain_failure(error))
    # The worker needs the GIL for a moment between chunks, and by default would wait 5 ms for it.
    sys.setswitchinterval(0.0005)
    # Collected on the worker's thread, a Qt object would crash. So the window's thread does all the collecting.
    gc.disable()
    gc.freeze()
    collector, thorough = QTimer(window, interval=250), QTimer(window, singleShot=True, interval=1500)
    collector.timeout.connect(lambda: _collect_young_garbage(window, thorough))
    thorough.timeout.connect(gc.collect)
    collector.start()


def _collect_young_garbage(window: MainWindow, thorough: QTimer) -> None:
    """Collect the young generations that are due, and put off the slow, `thorough` collection until a lull."""
    young, middle, old = gc.get_count()
    if young > 700:
        gc.collect(0 if middle < 10 else 1)
    if young > 700 or old <= 3 or not window.is_idle:
        thorough.start()
