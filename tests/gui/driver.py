"""Using the real window from a script: for tests, benchmarks and the manual's screenshots."""

import time

from PySide6.QtCore import QCoreApplication, QEvent, QEventLoop, QPointF, Qt, QTimer
from PySide6.QtGui import QCursor, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMenu

from mcgui.core.capabilities import Has
from mcgui.gui.panels.maximising import DoubleClickFilter
from mcgui.gui.watch.documents import open_document
from mcgui.gui.window import MainWindow


def wait(seconds):
    """Unlike QTest.qWait, this lets the worker have the GIL."""
    loop = QEventLoop()
    timer = QTimer(loop, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(loop.quit)
    timer.start(round(seconds * 1000))
    loop.exec()


def wait_until(condition, seconds=90):
    deadline = time.perf_counter() + seconds
    while not condition():
        assert time.perf_counter() < deadline, "timed out"
        wait(0.003)


class Driver:
    def __init__(self, source="sarsa"):
        self.window = MainWindow(open_document(source))
        self.watch, self.grid, self.problems = self.window.watch, self.window.watch.grid, []
        self.window.jobs.failed.connect(self.problems.append)
        self.questions, self.reply = [], True
        self.window.dialogs.confirm = lambda question: self.questions.append(question) or self.reply
        QCursor.setPos(0, 0)  # Keys act on the panel under the pointer, which an earlier test may have moved.
        self.window.show()
        self.window.activateWindow()
        QTest.qWaitForWindowActive(self.window)
        self.window.start()
        self.settle()

    @property
    def frame(self):
        return self.watch.frame

    def settle(self):
        """Until every command has been carried out and drawn, and every file written."""
        worker = self.watch.worker

        def settled():
            frame = self.frame if self.watch.isVisible() else worker.frame
            caught_up = frame and frame.commands_done == worker.commands_sent and frame.state != "preparing"
            return caught_up and not self.window.jobs.files.is_busy and not (self.watch.isVisible() and blank(frame))

        def blank(frame):
            """After a restart, a running window fills one panel in each tick."""
            panels = zip(self.grid.panels, self.grid.views, strict=True)
            return any(panel.plot is None and frame.details.plots.get(view) for panel, view in panels)

        wait_until(lambda: not any(click_filter.held for click_filter in self.window.findChildren(DoubleClickFilter)))
        for _ in range(2):  # A reply may send another command.
            wait_until(settled)
            wait(0.001)
        return self.frame

    def stopped(self):
        self.settle()
        wait_until(lambda: not self.frame.running)
        return self.settle()

    def press(self, *keys):
        for key in keys:
            QTest.keySequence(self.window.focusWidget() or self.window, QKeySequence(key))
        return self.settle()

    def click(self, widget):
        QTest.mouseClick(widget, Qt.MouseButton.LeftButton)
        return self.settle()

    def finish(self):
        self.press("F", "Space")
        return self.stopped()

    def with_agent(self):
        """Until the agent that was opened has loaded."""
        wait_until(lambda: Has.OWN_CODE in self.frame.config.offers)
        return self.settle()

    def open_study(self, name):
        """Open a study, and go on from its article to its first part in the editor."""
        compare = self.window.compare
        compare.read_study(name)
        compare.show_part(compare.document.shown)

    def finish_running(self):
        self.press("F")
        return self.stopped()

    def type(self, key, text, part=0):
        editor = self.watch.form.field(key).editors[part]
        editor.setFocus()
        editor.selectAll()
        QTest.keyClicks(editor, text)
        QTest.keyClick(editor, Qt.Key.Key_Return)
        return self.settle()

    def choose(self, chooser, key):
        index = chooser.findData(key)
        assert index >= 0, key
        chooser.setCurrentIndex(index)
        chooser.activated.emit(index)
        return self.settle()

    def preset(self, name):
        return self.choose(self.watch.toolbar.preset, name)

    def add_rival(self, config):
        """Without starting the race, as the menu would."""
        self.watch.controller.change(lambda session: session.set_rival(config))

    def point(self, panel, x, y):
        """Where a plot's point is on its viewport."""
        return panel.plot_2d.mapFromScene(panel.plot_2d.getViewBox().mapViewToScene(QPointF(x, y)))

    def click_plot(self, panel, x, y):
        QTest.mouseClick(panel.plot_2d.viewport(), Qt.MouseButton.LeftButton, pos=self.point(panel, x, y))
        return self.settle()

    def ask(self, question):
        """A function of the session, worked out on the worker's thread."""
        answers = []
        self.watch.worker.send(question, answers.append)
        wait_until(lambda: answers)
        return answers[0]

    def export_menu(self):
        menu = self.window.export_button.menu()
        menu.aboutToShow.emit()
        return {action.text(): action for action in menu.actions()}

    def recent(self):
        """The history's entries in File ▸ Open recent, by their words."""
        self.window.fill_recent_menu(menu := QMenu(self.window))
        menus = [menu, *menu.findChildren(QMenu)]
        return [(action.text(), action) for each in menus for action in each.actions() if "\t" in action.text()]

    def reopen(self, words):
        next(action for text, action in self.recent() if words in text).trigger()
        return self.settle()

    def close(self):
        if self.window:
            self.reply = True
            self.window.close()
            self.window.deleteLater()
            QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
            self.window = None
