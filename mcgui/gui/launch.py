"""Starting the app."""

import gc
import logging
import logging.handlers
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcgui.gui.system import check_system

if TYPE_CHECKING:
    from mcgui.gui.window import MainWindow


def launch(source: str | None, agent: str | None = None) -> int:
    # Qt is imported only once it is known to load, and a bad source is named even where there is no display.
    from mcgui.agents.loading import read_source
    from mcgui.gui.watch.opening import open_document
    from mcgui.storage.configs import is_file_name
    from mcgui.storage.plain_tables import is_plain
    from mcgui.storage.sources import is_comparison

    path = Path(source) if source and is_file_name(source) else None
    opens_later = path is not None and (is_comparison(path) or is_plain(path))
    document = open_document(source if source and not opens_later else "sarsa")
    agent_path = Path(read_source(agent).path) if agent is not None else None
    check_system()

    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QApplication

    from mcgui.analysis.optimum import abandon
    from mcgui.gui.background import compile_in_background
    from mcgui.gui.window import MainWindow

    app = QApplication(["mcgui"])
    app.setDesktopFileName("mcgui")
    window = MainWindow(document)
    guard(window)
    window.show()
    QTimer.singleShot(30, window.start)

    def open_agent() -> None:
        if agent_path:
            window.open_agent(agent_path)

    if path and opens_later:
        window.open(path, open_agent)
    else:
        if path:
            window.preferences.note_recent(path)
        open_agent()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: QTimer.singleShot(0, window.close))
    app.aboutToQuit.connect(abandon.set)
    compile_in_background(app, window.watch.worker)
    return app.exec()


def guard(window: "MainWindow") -> None:
    """Set up the process so that the window stays smooth and usable."""
    from PySide6.QtCore import QTimer

    from mcgui.gui.shared.jobs import explain_failure, log_path

    with suppress(OSError):
        log_path().parent.mkdir(parents=True, exist_ok=True)
        handler = logging.handlers.RotatingFileHandler(log_path(), maxBytes=2**20, backupCount=1, encoding="utf-8")
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        logging.getLogger("mcgui").addHandler(handler)

    def report(kind: Any, error: BaseException, traceback: Any) -> None:
        window.jobs.failed.emit(explain_failure(error))

    sys.excepthook = report
    # The worker needs the GIL for a moment between chunks, and by default would wait 5 ms for it.
    sys.setswitchinterval(0.0005)
    # Collected on the worker's thread, a Qt object would crash. So the window's thread does all the collecting.
    gc.disable()
    gc.freeze()
    collector = QTimer(window, interval=250)
    collector.timeout.connect(lambda: _collect(thorough=window.is_idle))
    collector.start()


def _collect(thorough: bool) -> None:
    """Searching the oldest generation takes up to 100 ms, so it waits until nothing moves."""
    young, middle, old = gc.get_count()
    if young > 700:
        gc.collect(0 if middle < 10 else 2 if thorough and old > 3 else 1)
