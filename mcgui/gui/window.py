"""The main window: the header, the menus and the workspaces."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QByteArray, QCoreApplication, QEvent, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication
from PySide6.QtWidgets import QMainWindow, QMenu, QMenuBar, QSizePolicy, QStackedWidget

from mcgui.gui.drive_menu import Company
from mcgui.gui.menus import build_menus
from mcgui.gui.quitting import may_quit
from mcgui.gui.shared.autosave import Autosaver
from mcgui.gui.shared.dialogs import Dialogs
from mcgui.gui.shared.jobs import JobRunner
from mcgui.gui.shared.notice import Notice
from mcgui.gui.shared.preferences import Preferences
from mcgui.gui.shared.recent import fill_recent, summary_text
from mcgui.gui.shared.theme import theme
from mcgui.gui.shared.widgets import GAP, FocusedKeys, button, column, holder, label, row, with_menu
from mcgui.gui.shared.workspace import DocumentWorkspace, Shell, Workspace
from mcgui.gui.watch.documents import RunDocument
from mcgui.gui.watch.opening import open_document
from mcgui.gui.watch.plain_files import open_plain
from mcgui.gui.watch.workspace import Watch
from mcgui.storage.history import Entry
from mcgui.storage.plain_tables import is_plain
from mcgui.storage.sources import is_comparison
from mcgui.training.config import Config

if TYPE_CHECKING:
    from mcgui.gui.compare.workspace import Compare

PRESENTATION_SCALE = 1.45


class MainWindow(QMainWindow):
    def __init__(self, document: RunDocument | None = None) -> None:
        super().__init__()
        self.preferences = Preferences.load()
        theme().apply(self.preferences.theme, 1.0)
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
        self.company = Company(self.watch, self.shell, self.go_to)
        self._compare: Compare | None = None
        self._workspaces, self._toolbars = QStackedWidget(), QStackedWidget()
        self.tabs = {name: button(name, partial(self.go_to, name)) for name in ("Watch", "Compare")}
        self.export_button = button("Export", picture="export")
        with_menu(self.export_button, self.live_menu("Export", lambda menu: self.workspace.fill_export_menu(menu)))
        self._header = holder(row(self._toolbars, row(*self.tabs.values(), gap=2), self.export_button, gap=12))
        self.heading = label(style="headline")  # It takes the menus' place in a presentation.
        self.heading.setMinimumWidth(1)  # A long one is cut short, and does not widen the window.
        self.heading.hide()
        top = row(self._menu_bar, self.heading, self.notice, gap=19)
        top.setStretch(2, 1)
        layout = column(column(top, self._header, gap=4), self._workspaces, margins=(GAP, 2, GAP, 4))
        layout.setStretch(1, 1)
        self.setCentralWidget(background := holder(layout))
        # Buttons take no focus from a click. It goes here, so that a field being typed in is left, and so entered.
        background.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.presenting = False
        build_menus(self)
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
        current = self._workspaces.currentWidget()
        assert isinstance(current, Workspace)
        return current

    @property
    def compare(self) -> "Compare":
        """Made on first use, so that it costs nothing at launch."""
        if self._compare is None:
            from mcgui.gui.compare.workspace import Compare

            self._compare = Compare(self.shell)
            self._compare.headline_changed.connect(self._write_title)
        return self._compare

    @property
    def is_idle(self) -> bool:
        running = (self.watch.frame and self.watch.frame.running) or (
            self._compare and self._compare.controller.running
        )
        return not running and self.workspace is not self.company.swarm

    def start(self) -> None:
        """Begin work, once the window is on screen."""
        self.watch.start()
        if crashed := self.autosaver.history.claim_crashed():
            self.notice.tell(
                f"mcgui did not close properly. It kept {summary_text(crashed[-1].about)}.",
                offer=("Bring it back", lambda: self.reopen(*crashed)),
                stay=True,
            )

    def menuBar(self) -> QMenuBar:
        """It shares its line with the notice."""
        return self._menu_bar

    def go_to(self, name: str) -> None:
        workspace = self.compare if name == "Compare" else self.company.swarm if name == "Swarm" else self.watch
        assert workspace
        if self._workspaces.indexOf(workspace) < 0:
            self._workspaces.addWidget(workspace)
            self._toolbars.addWidget(workspace.toolbar)
        self._workspaces.setCurrentWidget(workspace)
        self._toolbars.setCurrentWidget(workspace.toolbar)
        workspace.set_presenting(self.presenting)
        self._write_title()
        for title, tab in self.tabs.items():
            tab.setCheckable(True)
            tab.setChecked(title == name)
        for command in self.watch.commands.values():
            command.setEnabled(workspace is self.watch)
        if workspace is self.watch:
            self.watch.stage.focus_canvas()

    def _write_title(self) -> None:
        self.setWindowTitle(f"{self.workspace.windowTitle() or 'Compare'} – mcgui")
        self.heading.setText(self.workspace.headline())

    def watch_config(self, config: Config) -> None:
        self.go_to("Watch")
        self.watch.controller.start_anew(config)

    def show_problem(self, message: str) -> None:
        self.notice.tell(message, problem=True)

    def _show_saving_trouble(self, message: str) -> None:
        self.notice.stand("saving", message, problem=True)

    def escape(self) -> None:
        if self.watch.worker.errand:
            self.watch.controller.cancel_seek()
        else:
            self.set_presenting(False)

    def live_menu(self, title: str, fill: Callable[[QMenu], Any]) -> QMenu:
        """A menu that is filled anew each time it opens."""
        menu = QMenu(title, self)

        def refill() -> None:
            for submenu in menu.findChildren(QMenu):
                submenu.deleteLater()
            menu.clear()
            fill(menu)

        menu.aboutToShow.connect(refill)
        return menu

    def open(self, path: Path | None = None, then: Callable[[], Any] = bool) -> None:
        def opened() -> None:
            assert path
            self.preferences.note_recent(path)
            then()

        path = path or self.dialogs.open_path()
        if path and path.suffix.lower() in (".py", ".ipynb"):
            self.open_agent(path)
        elif path:
            workspace = self._go_to_document(is_run=not is_comparison(path))
            opener = partial(open_plain, self.watch, self.shell) if is_plain(path) else workspace.open
            opener(path, opened)

    def open_agent(self, path: Path | None = None) -> None:
        if path := path or self.dialogs.agent_path():
            if not self.workspace.takes_agents:
                self.go_to("Watch")
            self.workspace.open_agent(path)
            self.preferences.note_recent(path)

    def fill_new_agent_menu(self, menu: QMenu) -> None:
        self.watch.fill_new_agent_menu(menu)
        for each in menu.actions():
            each.triggered.connect(lambda: self.go_to("Watch"))

    def _compare_watched(self) -> None:
        self.go_to("Compare")
        self.compare.compare_watched()

    def reopen(self, *entries: Entry) -> None:
        for entry in entries:
            self._go_to_document(is_run=entry.about.kind == "run").reopen(entry)

    def _go_to_document(self, *, is_run: bool) -> DocumentWorkspace:
        """Bring the workspace for a run, or else for a comparison, to the front and return it."""
        self.go_to("Watch" if is_run else "Compare")
        return self.watch if is_run else self.compare

    def fill_recent_menu(self, menu: QMenu) -> None:
        fill_recent(menu, self.autosaver.history.entries(), self.reopen, self.preferences.recent, self.open)

    def save(self, ask: bool = False) -> None:
        self.workspace.save(ask)

    def copy_description(self, as_python: bool) -> None:
        def copy(text: str) -> None:
            QGuiApplication.clipboard().setText(text)
            self.notice.tell(f"Copied: {' '.join(text.removeprefix('import mcgui').split())[:300]}")

        self.workspace.describe(as_python, copy)

    def choose_theme(self, choice: Any) -> None:
        self.preferences.theme = choice
        theme().apply(choice)

    def set_presenting(self, presenting: bool) -> None:
        """Large type, and only the controls that a lecture needs. The keys still work."""
        if presenting != self.presenting:
            self.presenting = presenting
            if not presenting:  # Controls in large type would force the window wider, so the two never meet.
                theme().apply(scale=1.0)
                QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
            self._header.setVisible(not presenting)
            self.menuBar().setVisible(not presenting)
            self.heading.setVisible(presenting)
            self.workspace.set_presenting(presenting)
            if presenting:
                theme().apply(scale=min(PRESENTATION_SCALE * max(self.screen().size().height() / 900, 0.9), 2))
            self.setWindowState(self.windowState() ^ self.windowState().WindowFullScreen)
            self.notice.tell(f"{self.workspace.main_keys}, Esc leaves.") if presenting else self.notice.dismiss()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.open(Path(next(url for url in event.mimeData().urls() if url.isLocalFile()).toLocalFile()))

    def closeEvent(self, event: QCloseEvent) -> None:
        if self._closed:
            return
        self.set_presenting(False)
        self.preferences.geometry = bytes(self.saveGeometry().toHex().data()).decode()
        workspaces = [each for each in (self.watch, self._compare, self.company.swarm) if each]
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
        self.preferences.recent = Preferences.load().recent or self.preferences.recent
        self.preferences.store()
        event.accept()
