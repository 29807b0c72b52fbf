"""The main window: the header, the menus and the workspaces."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QByteArray, QCoreApplication, QEvent, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication, QResizeEvent
from PySide6.QtWidgets import QMainWindow, QMenu, QStackedWidget

from mcgui.gui.dialogs import Dialogs
from mcgui.gui.menus import build_menus
from mcgui.gui.notice import Notice
from mcgui.gui.preferences import Preferences
from mcgui.gui.tasks import Tasks
from mcgui.gui.theme import theme
from mcgui.gui.watch.documents import Document
from mcgui.gui.watch.opening import open_document
from mcgui.gui.watch.recovery import claim_abandoned_run, last_run_path
from mcgui.gui.watch.workspace import Watch
from mcgui.gui.widgets import GAP, FocusedKeys, button, column, holder, row, with_menu
from mcgui.gui.workspace import Shell, Workspace
from mcgui.storage.saved_runs import SUFFIX
from mcgui.storage.sources import is_comparison
from mcgui.training.config import Config

PRESENTATION_SCALE = 1.45


class MainWindow(QMainWindow):
    def __init__(self, document: Document | None = None) -> None:
        super().__init__()
        self.preferences = Preferences.load()
        theme().apply(self.preferences.theme, 1.0)
        self.tasks, self.notice, self.dialogs = Tasks(self), Notice(self), Dialogs(self, self.preferences)
        self.tasks.failed.connect(self.show_problem)
        self.shell = Shell(
            self.tasks, self.dialogs, self.notice, self.preferences, self.watch_config, lambda: self.watch.config
        )
        self.watch = Watch(self.shell, document or open_document("sarsa"))
        self._compare: Workspace | None = None
        self._workspaces, self._toolbars = QStackedWidget(), QStackedWidget()
        self.tabs = {name: button(name, partial(self.go_to, name)) for name in ("Watch", "Compare")}
        self.export_button = button("Export", picture="export")
        with_menu(self.export_button, self.live_menu("Export", lambda menu: self.workspace.fill_export_menu(menu)))
        self._header = holder(row(self._toolbars, row(*self.tabs.values(), gap=2), self.export_button, gap=12))
        layout = column(self._header, self._workspaces, margins=(GAP, 4, GAP, 4))
        layout.setStretch(1, 1)
        self.setCentralWidget(background := holder(layout))
        # Buttons take no focus from a click. It goes here, so that a field being typed in is left, and so entered.
        background.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.presenting = False
        build_menus(self)
        FocusedKeys(self)
        self.go_to("Watch")
        self.watch.windowTitleChanged.connect(self._write_title)
        self.setAcceptDrops(True)
        self.resize(1280, 720)
        self.restoreGeometry(QByteArray.fromHex(self.preferences.geometry.encode()))

    @property
    def workspace(self) -> Workspace:
        current = self._workspaces.currentWidget()
        assert isinstance(current, Workspace)
        return current

    @property
    def compare(self) -> Workspace:
        """Made on first use, so that it costs nothing at launch."""
        if self._compare is None:
            from mcgui.gui.compare.workspace import Compare

            self._compare = Compare(self.shell)
        return self._compare

    @property
    def is_idle(self) -> bool:
        return not (self.watch.frame and self.watch.frame.running)

    def start(self) -> None:
        """Begin work, once the window is on screen."""
        self.watch.start()
        if path := claim_abandoned_run():
            self.notice.tell(
                "mcgui did not close properly last time.",
                offer=("Bring the run back", lambda: self.open(path)),
                stay=True,
            )

    def go_to(self, name: str) -> None:
        workspace = self.watch if name == "Watch" else self.compare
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

    def watch_config(self, config: Config) -> None:
        self.go_to("Watch")
        self.watch.show_config(config)

    def show_problem(self, message: str) -> None:
        self.notice.tell(message, problem=True)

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

    def open(self, path: Path | None = None) -> None:
        if path := path or self.dialogs.open_path():
            self.go_to("Compare" if is_comparison(path) else "Watch")
            self.workspace.open(
                path, (lambda: None) if path == last_run_path() else partial(self.preferences.note_recent, path)
            )

    def save(self, ask: bool = False) -> None:
        """It asks, unless this very content has been saved before."""
        workspace = self.workspace
        path = None if ask else workspace.known_path()
        path = path or self.dialogs.save_path("Save", workspace.file_stem(), {SUFFIX[1:]: "mcgui file"})

        def saved() -> None:
            assert path
            self.preferences.note_recent(path)
            self.notice.tell(f"Saved {path.name}.")

        if path:
            workspace.save(path, saved)

    def copy_description(self, as_python: bool) -> None:
        def copy(text: str) -> None:
            QGuiApplication.clipboard().setText(text)
            self.notice.tell(f"Copied: {' '.join(text.removeprefix('import mcgui').split())[:300]}")

        self.workspace.describe(as_python, copy)

    def choose_theme(self, choice: Any) -> None:
        self.preferences.theme = choice
        theme().apply(choice)

    def set_presenting(self, presenting: bool) -> None:
        """Large type and no controls. The keys still work."""
        if presenting != self.presenting:
            self.presenting = presenting
            if not presenting:  # Controls in large type would force the window wider, so the two never meet.
                theme().apply(scale=1.0)
                QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
            self._header.setVisible(not presenting)
            self.menuBar().setVisible(not presenting)
            self.workspace.set_presenting(presenting)
            if presenting:
                theme().apply(scale=min(PRESENTATION_SCALE * max(self.screen().size().height() / 900, 0.9), 2))
            self.setWindowState(self.windowState() ^ self.windowState().WindowFullScreen)
            self.notice.tell("Space runs, → steps, I inspects, Esc leaves.") if presenting else self.notice.hide()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.open(Path(next(url for url in event.mimeData().urls() if url.isLocalFile()).toLocalFile()))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.notice.place()

    def closeEvent(self, event: QCloseEvent) -> None:
        self.set_presenting(False)
        self.preferences.geometry = bytes(self.saveGeometry().toHex().data()).decode()
        self.hide()
        for workspace in filter(None, (self.watch, self._compare)):
            workspace.shut_down()
        # The workers' last replies may start a save, which is then waited for.
        QCoreApplication.sendPostedEvents(None, QEvent.Type.MetaCall)
        self.tasks.finish()
        QCoreApplication.sendPostedEvents(None, QEvent.Type.MetaCall)
        self.preferences.recent = Preferences.load().recent or self.preferences.recent
        self.preferences.store()
        event.accept()
