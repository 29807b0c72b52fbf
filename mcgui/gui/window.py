"""The main window: the header, the menus and the workspaces."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from PySide6.QtCore import QByteArray, QCoreApplication, QEvent, Qt, QUrl
from PySide6.QtGui import QActionGroup, QCloseEvent, QDesktopServices, QDragEnterEvent, QDropEvent, QGuiApplication
from PySide6.QtWidgets import QMainWindow, QMenu, QMenuBar, QMessageBox, QSizePolicy, QStackedWidget, QWidget

from mcgui.core.capabilities import Has
from mcgui.gui.drive_menu import DriveMenu
from mcgui.gui.homework_menu import HomeworkMenu
from mcgui.gui.manual import open_manual
from mcgui.gui.quitting import may_quit
from mcgui.gui.shared.autosave import Autosaver
from mcgui.gui.shared.dialogs import Dialogs
from mcgui.gui.shared.jobs import JobRunner, log_path
from mcgui.gui.shared.key_names import with_key_names
from mcgui.gui.shared.notice import Notice
from mcgui.gui.shared.preferences import Preferences
from mcgui.gui.shared.recent import fill_recent_menu, summary_text
from mcgui.gui.shared.theme import ThemeChoice, theme
from mcgui.gui.shared.widgets import (
    GAP,
    ElidedLabel,
    FocusedKeys,
    action,
    button,
    column,
    dropped_files,
    holder,
    live_menu,
    row,
    with_menu,
)
from mcgui.gui.shared.workspace import DocumentWorkspace, Shell, Workspace
from mcgui.gui.watch.commands import fill_run_menu
from mcgui.gui.watch.documents import RunDocument, open_document
from mcgui.gui.watch.lecture import Lecture
from mcgui.gui.watch.plain_files import open_plain
from mcgui.gui.watch.session import Session
from mcgui.gui.watch.workspace import Watch
from mcgui.storage.configs import is_comparison, is_plain, is_submissions
from mcgui.storage.history import Entry
from mcgui.students.describing import built_in
from mcgui.students.snapshots import is_program_file
from mcgui.training.config import Config

if TYPE_CHECKING:
    from mcgui.gui.compare.workspace import Compare

PRESENTATION_SCALE = 1.45  # How much larger type is in a presentation, on a screen 900 pixels high.
_DEEPEST_LAYOUT = 12  # Levels of nested widgets.
_GUIDE = """<h3>mcgui</h3><p>A laboratory for classic reinforcement learning.</p>
<p><b>Point</b> at any setting or plot to see what it means and its numbers.<br>
<b>Click the map</b> to pin a state, and <b>click a curve</b> to replay that episode.<br>
<b>Drag the car</b> to let the policy drive from there.<br>
<b>Drag the timeline</b> back and change a setting to fork the run.<br>
<b>Double-click a panel</b> to maximise it. <b>The wheel</b> zooms a plot.<br>
<b>Each plot's title</b> is a menu of other views.</p>
<p><b>Tab</b> reaches every control. On a plot, <b>Shift and the arrows</b> move the pointer and <b>Enter</b> clicks.
The menus list the other keys.</p>
<p>S, A and R are the state, action and reward; a prime (′) marks the next one. q is an action's estimated value,
cost-to-go is −max q, and δ is the TD error.</p>"""


def _finish_layouts() -> None:
    """Carry out all pending layouts now. Qt would do one level of nested widgets at a time, and paint after each."""
    for _ in range(_DEEPEST_LAYOUT):
        QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)


class MainWindow(QMainWindow):
    """The app's window: a menu bar and a header above whichever workspace is in front."""

    def __init__(self, document: RunDocument | None = None) -> None:
        super().__init__()
        self.preferences = Preferences.load()
        theme().apply(self.preferences.theme)
        theme().scale_type(1.0)
        self.jobs, self.notice, self.dialogs = JobRunner(self), Notice(), Dialogs(self, self.preferences)
        self.jobs.failed.connect(self.show_problem)
        self.autosaver, self._menu_bar = Autosaver(self.jobs), QMenuBar()
        self.autosaver.trouble.connect(self._show_saving_trouble)
        self._menu_bar.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self._closed = False
        self.shell = Shell(
            self.jobs,
            self.dialogs,
            self.notice,
            self.preferences,
            self.autosaver,
            self.watch_config,
            lambda: self.watch.config,
        )
        self.watch = Watch(self.shell, document or open_document("sarsa"))
        self.drive_menu = DriveMenu(self.watch, self.shell, self.go_to)
        self.homework = HomeworkMenu(self.watch, self.shell, self.go_to)
        self.lecture = Lecture(self.watch, self.shell, self._show_watch)
        self._compare: Compare | None = None
        self._workspaces, self._toolbars = QStackedWidget(), QStackedWidget()
        self.tabs = {name: button(name, partial(self.go_to, name)) for name in ("Watch", "Compare")}
        self.export_button = button("Export", picture="export")
        with_menu(self.export_button, live_menu(self, lambda menu: self.workspace.fill_export_menu(menu), "Export"))
        self._header = holder(row(self._toolbars, row(*self.tabs.values(), gap=2), self.export_button, gap=12))
        self.heading = ElidedLabel("headline")  # It takes the menus' place in a presentation.
        self.heading.hide()
        top = row(self._menu_bar, self.heading, self.notice, self.lecture.button, gap=19, stretch=(0, 0, 1))
        self._top_line = holder(top)
        above = column(self._top_line, self._header, gap=4)
        layout = column(above, self._workspaces, margins=(GAP, 2, GAP, 4), stretch=(0, 1))
        self.setCentralWidget(background := holder(layout))
        # Buttons take no focus from a click. It goes here, so that a field being typed in is left, and so entered.
        background.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.presenting = False
        self._enlarged: set[QWidget] = set()  # The parts that are in large type. Restyling others would be slow.
        self._build_menus()
        FocusedKeys(self)
        self.go_to("Watch")
        self.watch.windowTitleChanged.connect(self._write_title)
        self.watch.config_shown.connect(self._write_title)
        self.watch.agent_wanted.connect(self.open_agent)
        self.watch.comparison_wanted.connect(self._compare_watched)
        self.setAcceptDrops(True)
        self.resize(1280, 720)
        self.restoreGeometry(QByteArray.fromHex(self.preferences.geometry.encode()))

    @property
    def workspace(self) -> Workspace:
        """The workspace in front."""
        current = self._workspaces.currentWidget()
        assert isinstance(current, Workspace)
        return current

    @property
    def compare(self) -> "Compare":
        """The Compare workspace. It is made on first use, so that it costs nothing at launch."""
        if self._compare is None:
            from mcgui.gui.compare.workspace import Compare

            self._compare = Compare(self.shell)
            self._compare.headline_changed.connect(self._write_title)
            self._compare.page_changed.connect(self._scale_type)
        return self._compare

    @property
    def is_idle(self) -> bool:
        """Whether nothing is training, being animated or being worked out by a job."""
        running = (self.watch.frame and self.watch.frame.running) or self.jobs.is_busy
        return not running and self.workspace is not self.drive_menu.swarm

    def start(self) -> None:
        """Start the worker, and offer the work of a window that crashed. Call it once the window is on screen."""
        self.watch.worker.start()  # Not sooner, since loading the compiler holds the GIL for a while.
        if crashed := self.autosaver.history.claim_crashed():
            self.notice.tell(
                f"mcgui did not close properly. It kept {summary_text(crashed[-1].about)}.",
                offer=("Bring it back", lambda: self.reopen(*crashed)),
                stay=True,
            )

    def menuBar(self) -> QMenuBar:
        """The menu bar. It is not QMainWindow's own, since it shares its line with the notice."""
        return self._menu_bar

    def go_to(self, name: str) -> None:
        """Bring a workspace to the front: "Watch", "Compare" or "Swarm"."""
        workspace = self.compare if name == "Compare" else self.drive_menu.swarm if name == "Swarm" else self.watch
        assert workspace
        if self._workspaces.indexOf(workspace) < 0:
            self._workspaces.addWidget(workspace)
            self._toolbars.addWidget(workspace.toolbar)
        self._workspaces.setCurrentWidget(workspace)
        self._toolbars.setCurrentWidget(workspace.toolbar)
        workspace.set_presenting(self.presenting)
        self._scale_type()
        self._offer_scene_keys()
        self._write_title()
        for title, tab in self.tabs.items():
            tab.setCheckable(True)
            tab.setChecked(title == name)
        for command in self.watch.commands.values():
            command.setEnabled(workspace is self.watch)
        if workspace is self.watch:
            self.watch.grid.focus_canvas()

    def _show_watch(self) -> None:
        """Bring Watch to the front for a scene, unless it is there."""
        self._offer_scene_keys() if self.workspace is self.watch else self.go_to("Watch")

    def _offer_scene_keys(self) -> None:
        self.lecture.offer_keys(is_presenting=self.presenting, is_watching=self.workspace is self.watch)

    def _write_title(self) -> None:
        self.setWindowTitle(f"{self.workspace.windowTitle() or 'Compare'} – mcgui")
        self.heading.setText(self.workspace.headline())

    def watch_config(self, config: Config) -> None:
        """Go to Watch, and start a new run of this configuration."""
        self.go_to("Watch")
        self.watch.controller.start_anew(config)

    def show_problem(self, message: str) -> None:
        self.notice.tell(message, problem=True)

    def _show_saving_trouble(self, message: str) -> None:
        self.notice.set_status("saving", message, problem=True)

    def _escape(self) -> None:
        """Carry out Esc: cancel a slow seek, or else leave the presentation."""
        if self.watch.worker.activity:
            self.watch.worker.send(Session.cancel_seek)
        else:
            self.set_presenting(False)

    def open_all(self, paths: Sequence[Path]) -> None:
        """Open one file in its workspace, or several as the scenes of a lecture."""
        if len(paths) > 1:
            self.lecture.open(paths)
        elif paths:
            self.open(paths[0])

    def open(self, path: Path, then: Callable[[], object] = bool) -> None:
        """Open any kind of file in its workspace. `then` is called once a run, weights or a comparison is open."""

        def opened() -> None:
            self.preferences.note_recent(path)
            then()

        if is_program_file(path):
            self.open_agent(path)
        elif is_submissions(path):
            self.homework.mark_class(path)
        else:
            workspace = self._go_to_document(is_run=not is_comparison(path))
            opener = partial(open_plain, self.watch, self.shell) if is_plain(path) else workspace.open
            opener(path, opened)

    def open_agent(self, path: Path | None = None, *, on_shown: bool = False) -> None:
        """Run a user's program, asking for its file if none is given. It brings its exercise, unless `on_shown`."""
        if path := path or self.dialogs.agent_path():
            path = Path(os.path.abspath(path.expanduser()))  # noqa: PTH100  As a snapshot names it.
            if not self.workspace.takes_agents:
                self.go_to("Watch")
            if on_shown and self.workspace is self.watch:
                self.watch.agent_controller.open(path, on_shown=True)
            else:
                self.workspace.open_agent(path)
            self.preferences.note_recent(path)

    def offer_homework(self) -> None:
        """Offer to go on with the latest file, if that is a program for an exercise."""
        for name in self.preferences.recent[:1]:
            if name in self.preferences.exercises and (path := Path(name)).is_file():
                offer = "Go on with it", partial(self.open_agent, path)
                self.notice.tell(f"You were last working on {path}.", offer=offer, stay=True)

    def fill_new_agent_menu(self, menu: QMenu) -> None:
        self.watch.fill_new_agent_menu(menu)
        for each in menu.actions():
            each.triggered.connect(lambda: self.go_to("Watch"))

    def _compare_watched(self) -> None:
        self.go_to("Compare")
        self.compare.compare_watched()

    def reopen(self, *entries: Entry) -> None:
        """Open autosaved runs and comparisons, each on its own page of the window."""
        for entry in entries:
            self._go_to_document(is_run=entry.about.kind == "run").reopen(entry)

    def _go_to_document(self, *, is_run: bool) -> DocumentWorkspace:
        """Bring the workspace for a run, or else for a comparison, to the front and return it."""
        self.go_to("Watch" if is_run else "Compare")
        return self.watch if is_run else self.compare

    def fill_recent_menu(self, menu: QMenu) -> None:
        fill_recent_menu(menu, self.autosaver.history.entries(), self.reopen, self.preferences.recent, self.open)

    def save(self, ask: bool = False) -> None:
        self.workspace.save(ask)

    def copy_description(self, as_python: bool) -> None:
        """Copy to the clipboard the command, or the Python, that repeats what is on screen."""

        def copy(text: str) -> None:
            QGuiApplication.clipboard().setText(text)
            self.notice.tell(f"Copied: {' '.join(text.removeprefix('import mcgui').split())[:300]}")

        self.workspace.describe(as_python, copy)

    def choose_theme(self, choice: ThemeChoice) -> None:
        self.preferences.theme = choice
        theme().apply(choice)

    def set_presenting(self, presenting: bool) -> None:
        """Enter or leave a presentation: full screen, large type, and few controls. The keys still work."""
        if presenting != self.presenting:
            self.presenting = presenting
            if not presenting:  # Controls in large type would force the window wider, so the two never meet.
                self._scale_type()
                _finish_layouts()
            self._header.setVisible(not presenting)
            self.menuBar().setVisible(not presenting)
            self.heading.setVisible(presenting)
            self.workspace.set_presenting(presenting)
            if presenting:
                self._scale_type()
            self.setWindowState(self.windowState() ^ self.windowState().WindowFullScreen)
            self._offer_scene_keys()
            keys = "Page Down goes on, Space runs" if self.lecture.scenes else self.workspace.main_keys
            self.notice.tell(with_key_names(f"{keys}, Esc leaves.")) if presenting else self.notice.dismiss()
            _finish_layouts()

    def _scale_type(self) -> None:
        """Enlarge the type of what a presentation shows, or bring all type back to its usual size."""
        if self.presenting:
            scale = min(PRESENTATION_SCALE * max(self.screen().size().height() / 900, 0.9), 2)
            self._enlarged |= {self._top_line, self.workspace.page}
            theme().scale_type(scale, *self._enlarged)
        else:
            theme().scale_type(1.0, *self._enlarged)
            self._enlarged.clear()

    def _build_menus(self) -> None:
        def add(menu: QMenu, text: str, triggered: Callable[[], object], keys: str = "") -> None:
            menu.addAction(entry := action(self, text, triggered, keys))
            self.addAction(entry)  # So that its key works while the menu bar is hidden.

        bar = self.menuBar()
        file = bar.addMenu("&File")
        add(file, "&Open…", lambda: self.open_all(self.dialogs.open_paths()), "Ctrl+O")
        file.addMenu(live_menu(self, self.fill_recent_menu, "Open &recent"))
        add(file, "&Save", self.save, "Ctrl+S")
        add(file, "Save &as…", lambda: self.save(ask=True), "Ctrl+Shift+S")
        file.addMenu(live_menu(self, lambda menu: self.workspace.fill_export_menu(menu), "&Export"))
        file.addSeparator()
        add(file, "Open your pro&gram…", self.open_agent, "Ctrl+Shift+O")
        file.addMenu(live_menu(self, self.fill_new_agent_menu, "&New agent"))
        file.addSeparator()
        add(file, "Set an e&xercise…", self.homework.set_exercise)
        add(file, "&Mark a class…", self.homework.mark_class, "Ctrl+Shift+M")
        file.addSeparator()
        add(file, "&Quit", self.close, "Ctrl+Q")

        edit = bar.addMenu("&Edit")
        add(edit, "&Undo", lambda: self.workspace.undo(), "Ctrl+Z")
        add(edit, "&Redo", lambda: self.workspace.undo(redo=True), "Ctrl+Shift+Z")
        edit.addSeparator()
        add(edit, "Copy as &command", lambda: self.copy_description(False), "Ctrl+Shift+C")
        add(edit, "Copy as &Python", lambda: self.copy_description(True), "Ctrl+Shift+P")

        fill_run_menu(bar.addMenu("&Run"), self.watch.commands, self.watch.drive_menu)

        view = bar.addMenu("&View")
        add(view, "&Watch", lambda: self.go_to("Watch"), "Ctrl+1")
        add(view, "&Compare", lambda: self.go_to("Compare"), "Ctrl+2")
        view.addSeparator()
        view.addAction(self.watch.commands["inspector"])
        add(view, "&Presentation", lambda: self.set_presenting(not self.presenting), "F5")
        view.addActions(self.lecture.commands)
        self.addActions(self.lecture.commands)
        self.addAction(action(self, "Cancel going to a step, or leave the presentation", self._escape, "Esc"))
        themes, group = view.addMenu("&Theme"), QActionGroup(self)
        for choice in get_args(ThemeChoice):
            chosen = action(group, f"&{choice.capitalize()}", partial(self.choose_theme, choice), checkable=True)
            chosen.setChecked(choice == self.preferences.theme)
            themes.addAction(group.addAction(chosen))
        add(view, "Reset the &layout", self._reset_layout)

        help = bar.addMenu("&Help")
        add(help, "&Start here", lambda: open_manual(self))
        add(help, "&Manual", lambda: open_manual(self, self._manual_page()), "F1")
        add(help, "This m&ethod", lambda: open_manual(self, self._method_page()), "Shift+F1")
        add(help, "A &tour", lambda: open_manual(self, "tour"))
        add(help, "&Quick guide", lambda: QMessageBox.about(self, "Quick guide", with_key_names(_GUIDE)))
        add(
            help, "Show the &log's folder", lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(str(log_path().parent)))
        )

    def _manual_page(self) -> str:
        """The page of the manual that is about what is on screen."""
        if self.workspace is self.drive_menu.swarm:
            return "lecturing"
        if self.workspace is self.watch and self.watch.agent_panel.isVisible():
            return "programs" if Has.SCRIPT in self.watch.config.offers else "own-agents"
        return self._method_page() if self.workspace is self.watch else "comparing"

    def _method_page(self) -> str:
        """The manual's page on the watched method. For a user's agent, that of the method which it stands in for."""
        if Has.SCRIPT in (config := self.watch.config).offers:
            return "programs"
        return f"methods/{(built_in(config) if Has.OWN_CODE in config.offers else config).learner.kind}"

    def _reset_layout(self) -> None:
        self.watch.grid.restore()
        self.watch.set_splits({})

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if dropped_files(event):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.open_all(dropped_files(event))

    def closeEvent(self, event: QCloseEvent) -> None:
        if self._closed:
            return
        self.set_presenting(False)
        self.preferences.geometry = bytes(self.saveGeometry().toHex().data()).decode()
        workspaces = [each for each in (self.watch, self._compare, self.drive_menu.swarm) if each]
        if not may_quit(self, self.shell, workspaces):
            event.ignore()
            return
        self._closed = True
        self.hide()
        for workspace in workspaces:
            workspace.shut_down()
        self.jobs.shut_down()
        self.autosaver.history.close()
        QCoreApplication.sendPostedEvents(None, QEvent.Type.MetaCall)
        if (stored := Preferences.load()).recent:  # Other windows add to these too.
            self.preferences.recent, self.preferences.exercises = stored.recent, stored.exercises
        self.preferences.store()
        event.accept()
