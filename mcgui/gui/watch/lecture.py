"""A lecture: several saved runs, its scenes, which Page Down and Page Up go through."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QApplication, QMenu

from mcgui.gui.shared.key_names import with_key_names
from mcgui.gui.shared.widgets import action, button, live_menu, menu_text, shortened, with_menu
from mcgui.gui.shared.workspace import Shell
from mcgui.gui.watch.lecture_files import read_scenes, warm_up
from mcgui.gui.watch.session import LectureScene, Session
from mcgui.gui.watch.workspace import Watch
from mcgui.storage.configs import is_file_name

_LONGEST_NAME = 22


class Lecture(QObject):
    """The window's scenes, the keys that go between them, and the button that names the present one."""

    def __init__(self, watch: Watch, shell: Shell, show_watch: Callable[[], object]) -> None:
        super().__init__(watch)
        self._watch, self._shell, self._show_watch = watch, shell, show_watch
        self.scenes: list[LectureScene] = []
        self.index, self._is_away = 0, False  # Away: another run, such as a preset, was opened in the scene's place.
        self.queue = shell.jobs.queue("scenes")
        self._warming: dict[LectureScene, Future[None]] = {}
        self.commands = (
            action(self, "&Next scene", lambda: self.go_to(self.index + 1), "PgDown"),
            action(self, "P&revious scene", lambda: self.go_to(self.index - (not self._is_away)), "PgUp"),
        )
        about = with_key_names("The lecture's scenes. Page Down goes to the next, and Page Up back.")
        self.button = button("", style="hill", picture="down", name=about)
        with_menu(self.button, live_menu(self.button, self._list_scenes))
        self.button.hide()
        watch.lineage_changed.connect(self._note_lineage)

    def open(self, paths: Sequence[Path]) -> None:
        """Read these files in a job, and make a lecture of them."""
        self._shell.notice.tell(f"Opening {len(paths)} scenes…", stay=True)
        self._shell.jobs.files.start(partial(read_scenes, paths), lambda read: self.begin(*read))

    def begin(self, scenes: list[LectureScene], problem: str) -> None:
        """Show the first of these scenes, and get the others ready. `problem` tells of files that were left out."""

        def begun(_: None) -> None:
            if problem:
                self._shell.jobs.failed.emit(problem)
            else:
                self._shell.notice.dismiss()

        self.scenes, self.index, self._is_away = scenes, 0, False
        self._show_watch()
        self._watch.worker.send(lambda session: session.begin_lecture(scenes[0]), begun)
        self.queue.cancel()
        # A scene that fails here fails again when it is shown, which is the time to say so.
        self._warming = {
            scene: self.queue.start(partial(warm_up, scene.document, self.queue), failed=lambda _: None)
            for scene in scenes[1:]
        }
        for scene in reversed(scenes):
            if is_file_name(scene.source):
                self._shell.preferences.note_recent(Path(scene.source))
        self._write_button()

    def go_to(self, index: int) -> None:
        """Show a scene as it was left, or as it was saved. Past either end of the lecture, nothing happens."""
        if not 0 <= index < len(self.scenes):
            return
        scene, warming = self.scenes[index], self._warming.pop(self.scenes[index], None)

        def go(session: Session) -> None:
            if warming and not warming.cancel():  # A run belongs to one thread at a time.
                wait([warming])
            session.go_to_scene(scene)

        if popup := QApplication.activePopupWidget():
            popup.close()
        self._watch.presenter_bar.sliders.commit()
        self._watch.note_arrangement()
        self._watch.worker.send(go)
        self.index, self._is_away = index, False
        self._shell.notice.dismiss()
        self._show_watch()
        self._write_button()

    def offer_keys(self, *, is_presenting: bool, is_watching: bool) -> None:
        """Enable the keys: in Watch, and in a presentation whatever has the focus. Elsewhere they scroll."""
        contexts = Qt.ShortcutContext
        for command in self.commands:
            command.setEnabled(bool(self.scenes) and (is_presenting or is_watching))
            command.setShortcutContext(contexts.ApplicationShortcut if is_presenting else contexts.WindowShortcut)

    def _note_lineage(self, lineage: object) -> None:
        """Note whether the run now on screen is the lecture's present scene, or another that has replaced it."""
        if self.scenes:
            self._is_away = lineage is not self.scenes[self.index].document.lineage
            self._write_button()

    def _write_button(self) -> None:
        """Name the present scene on the button."""
        name = shortened(Path(self.scenes[self.index].source).stem, _LONGEST_NAME)
        place = f"{self.index + 1} of {len(self.scenes)}"
        self.button.setText(f"After scene {place} " if self._is_away else f"{place}: {menu_text(name)} ")
        self.button.show()

    def _list_scenes(self, menu: QMenu) -> None:
        for index, scene in enumerate(self.scenes):
            title = f"{index + 1}. {menu_text(Path(scene.source).stem)}"
            menu.addAction(entry := action(menu, title, partial(self.go_to, index), checkable=True))
            entry.setChecked(index == self.index and not self._is_away)
