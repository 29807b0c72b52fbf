"""Start the app as `mcgui` does, press Step, and print when it was painted, when it stepped, and its longest stall."""

import time

from mcgui.cli.main import main
from mcgui.gui import launch


def guard_and_time(window, guard=launch.guard):
    from PySide6.QtCore import QTimer

    guard(window)
    ticks = []

    def tick():
        frame = window.watch.frame
        if ticks or window.windowHandle().isExposed():
            if not ticks:
                window.repaint()
                window.watch.commands["step"].trigger()
            ticks.append(time.time())
        if frame and frame.step:
            timer.stop()
            print(ticks[0], ticks[-1], max(later - earlier for earlier, later in zip(ticks, ticks[1:], strict=False)))  # noqa: RUF007
            window.close()

    timer = QTimer(window, interval=5)
    timer.timeout.connect(tick)
    timer.start()


launch.guard = guard_and_time
main([])
