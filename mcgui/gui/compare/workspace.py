"""Compare: the gallery, a study's article and the bench, as pages around one document and one controller."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QMenu, QStackedLayout

from mcgui.experiments.study import studies, study
from mcgui.gui.compare.agents import Entrants
from mcgui.gui.compare.article import Article
from mcgui.gui.compare.bench import Bench
from mcgui.gui.compare.controller import Controller
from mcgui.gui.compare.desk import Desk
from mcgui.gui.compare.documents import ComparisonDocument
from mcgui.gui.compare.editing import sweep_of
from mcgui.gui.compare.exporting import Exporter
from mcgui.gui.compare.frames import Frame, OnScreen
from mcgui.gui.compare.gallery import Gallery
from mcgui.gui.compare.toolbar import ARTICLE, Toolbar
from mcgui.gui.shared.documents import Document
from mcgui.gui.shared.jobs import Result
from mcgui.gui.shared.paper import PaperContents, comparison_for_paper
from mcgui.gui.shared.recent import summary_text
from mcgui.gui.shared.widgets import action
from mcgui.gui.shared.workspace import DocumentWorkspace, Shell
from mcgui.storage.archives import is_archive
from mcgui.storage.history import Entry
from mcgui.sweeps.files import load_sweep
from mcgui.sweeps.plan import RunId, Sweep
from mcgui.sweeps.scripts import sweep_as_command, sweep_as_python
from mcgui.training.presets import presets


class Compare(DocumentWorkspace):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self._reading = self._closed = False
        self.frame: Frame | None = None
        self.controller, self.exporter = Controller(shell.jobs, self), Exporter(shell, lambda: self.document)
        self._desk, self.entrants = Desk(shell, self.controller, self), Entrants(shell, self, self._take_agent)
        self.toolbar: Toolbar = Toolbar(self.show_gallery, self.toggle)
        self.gallery, self._bench, self.article = Gallery(), Bench(shell), Article(shell)
        self.sidebar, self.panels, self.results = self._bench.sidebar, self._bench.panels, self._bench.results
        self._pages = QStackedLayout(self)
        for page in (self.gallery, self._bench, self.article):
            self._pages.addWidget(page)
        self._bench.addAction(action(self, "Cancel or continue", self.toggle, "Space"))
        self._bench.addAction(action(self, "Back to the studies", self.show_gallery, "Alt+Left"))
        self.article.addActions(self._bench.actions())
        self._connect()
        shell.jobs.files.start(_read_ahead)
        self.show_gallery()

    def _connect(self) -> None:
        self.gallery.study_chosen.connect(self.read_study)
        self.gallery.watched_chosen.connect(self.compare_watched)
        self.gallery.last_chosen.connect(self._back_to_last)
        self.article.explored.connect(self.show_part)
        self.toolbar.parts.activated.connect(lambda: self.show_part(self.toolbar.parts.currentData()))
        self.sidebar.edited.connect(self._edit)
        self._bench.views_changed.connect(self._tell_controller)
        self._bench.panels_chosen.connect(self._note_panels)
        self._bench.run_picked.connect(self.watch_run)
        self.controller.framed.connect(self._show_frame)
        self.controller.ticked.connect(lambda: self.toolbar.show_state(self.controller))
        self.controller.ticked.connect(self._read_on)
        for panel in self.panels:
            panel.paper_contents = self._paper_contents

    @property
    def document(self) -> ComparisonDocument:
        return self._desk.document

    @property
    def settled(self) -> bool:
        return self.controller.settled and self.article.settled and self._bench.settled

    def show_gallery(self) -> None:
        if self._desk.is_empty:
            last = summary_text(entry.about) if (entry := self._desk.last_entry()) else ""
        else:
            last = self.document.sweep.heading
        self.gallery.describe(self._shell.watched_config().title(), last or None)
        self._pages.setCurrentWidget(self.gallery)
        self.toolbar.controls.hide()
        self.headline_changed.emit()
        self.gallery.watched.setFocus()

    def compare(self, sweep: Sweep) -> None:
        self._replace(ComparisonDocument.of_sweep(sweep))

    def compare_watched(self) -> None:
        self.compare(sweep_of(self._shell.watched_config()))

    @property
    def takes_agents(self) -> bool:
        return self._pages.currentWidget() is self._bench

    def open_agent(self, path: Path) -> None:
        self.entrants.open(path)

    def _take_agent(self, sweep: Sweep) -> None:
        self._edit(sweep)
        if self.entrants.show_sweep(self.document.sweep):
            self.controller.run()

    def open_study(self, name: str) -> None:
        self._replace(ComparisonDocument.of_study(study(name)))

    def read_study(self, name: str) -> None:
        """As an article, whose parts are run one after another."""
        if self._desk.replace(ComparisonDocument.of_study(study(name))):
            self._show_article()

    def _show_article(self) -> None:
        assert self.document.study
        self.article.show_study(self.document.study)
        self._show(reading=True)
        self.article.setFocus()

    def _read_on(self) -> None:
        if self._reading and self.controller.settled and self.controller.comparison().complete:
            names = list(self.document.parts)
            if (later := names[names.index(self.document.shown) + 1 :]) and self._desk.turn_to(later[0]):
                self.toolbar.show_parts(self.document, reading=True)
                self._tell_controller()
                self.controller.run()

    def show_part(self, name: str) -> None:
        if not self._desk.turn_to(next(iter(self.document.parts)) if name == ARTICLE else name):
            self.toolbar.show_parts(self.document, self._reading)
        elif name == ARTICLE:
            self._show_article()
        else:
            self._show()

    def toggle(self) -> None:
        self._shell.notice.dismiss_problem()
        self.controller.cancel() if self.controller.running else self.controller.run()

    def watch_run(self, place: RunId) -> None:
        assert self.frame
        comparison = self.frame.comparison
        config, label = comparison.sweep.config_of(place), comparison.sweep.cells[place.cell].label
        self._shell.watch(config)
        self._shell.notice.tell(f"{label}, seed {config.run.seed}. Run or step: it repeats exactly.")

    def _back_to_last(self) -> None:
        if not self._desk.is_empty:
            self._show_page()
        elif entry := self._desk.last_entry():
            self.reopen(entry)

    def _edit(self, sweep: Sweep) -> None:
        if sweep == (old := self.document.sweep):
            return
        if self._desk.edit(sweep):
            self._desk.choose_panels(())  # They were choices among the old sweep's figures.
            self._show(keep_views=sweep.vary.keys() == old.vary.keys() and sweep.table_names == old.table_names)
            self._note_panels()
        else:
            self.sidebar.show_sweep(old)

    def _note_panels(self) -> None:
        self._desk.choose_panels(tuple(panel.choice for panel in self.panels))

    def _replace(self, document: ComparisonDocument, run: bool = True) -> bool:
        if replaced := self._desk.replace(document):
            self._show(run=run)
            self._bench.setFocus()
        return replaced

    def _show(self, *, run: bool = True, keep_views: bool = False, reading: bool = False) -> None:
        """The bench is left as it is behind an article, since filling its form would delay the first picture."""
        document, self._reading = self.document, reading
        self._shell.notice.dismiss_problem()
        self.toolbar.show_parts(document, reading)
        if not reading:
            self._bench.show_sweep(document.sweep, keep_views, document.panels.get(document.shown, ()))
        self._tell_controller()
        if self.entrants.show_sweep(document.sweep) and run:
            self.controller.run()
        self.toolbar.show_state(self.controller)
        self._show_page()

    def _show_page(self) -> None:
        self._pages.setCurrentWidget(self.article if self._reading else self._bench)
        self.toolbar.controls.show()
        self.headline_changed.emit()

    def _tell_controller(self) -> None:
        if self._reading:
            self.controller.look_at(OnScreen(self.article.figures(self.document.shown)))
        else:
            self.controller.look_at(self._bench.on_screen)

    def _show_frame(self, frame: Frame) -> None:
        self.frame = frame
        if self._reading:
            self.article.show_frame(self.document.shown, frame)
        else:
            self._bench.show_frame(frame)

    def showEvent(self, event: QShowEvent) -> None:
        if self._pages.currentWidget() is self.gallery:
            self.show_gallery()  # What is being watched may have changed.

    def file_stem(self) -> str:
        return self._desk.file_stem()

    def known_path(self) -> Path | None:
        return self.document.saved_path

    def open(self, path: Path, then: Callable[[], Any]) -> None:
        """A saved comparison opens as it was left. A TOML file holds no results, and so is run."""
        if is_archive(path):
            self._load(partial(ComparisonDocument.read, path), then)
        else:
            self._load(lambda: ComparisonDocument.of_sweep(load_sweep(path)), then, run=True)

    def reopen(self, entry: Entry) -> None:
        self._load(partial(ComparisonDocument.from_history, entry), bool)

    def _load(self, read: Callable[[], ComparisonDocument], then: Callable[[], Any], run: bool = False) -> None:
        def opened(document: ComparisonDocument) -> None:
            if not self._closed and self._replace(document, run=run):
                then()

        self._shell.jobs.files.start(read, opened)

    def with_document(self, gather: Callable[[Document], Result], then: Callable[[Result], object]) -> None:
        then(gather(self.document))

    def fill_export_menu(self, menu: QMenu) -> None:
        if self._desk.is_empty:
            menu.addAction("Choose a study first").setEnabled(False)
        elif self._reading:
            panels = {name: section.panels for name, section in self.article.sections.items()}
            self.exporter.fill_menu(menu, panels, None)
        else:
            self.exporter.fill_menu(menu, {self.document.shown: self.panels}, self._bench.reference)

    def _paper_contents(self) -> PaperContents:
        return comparison_for_paper(self.controller.comparison(), self._bench.reference)

    def describe(self, as_python: bool, then: Callable[[str], Any]) -> None:
        self._shell.jobs.files.start(
            partial(sweep_as_python if as_python else sweep_as_command, self.document.sweep), then
        )

    def undo(self, redo: bool = False) -> None:
        if self._desk.undo(redo):
            self._show(run=False)

    def headline(self) -> str:
        if self._pages.currentWidget() is self.gallery:
            return ""
        sweep = self.document.sweep
        problems = ", ".join(dict.fromkeys(cell.config.problem_title for cell in sweep.cells))
        return problems if self._reading else f"{problems}: {sweep.heading}"

    def set_presenting(self, presenting: bool) -> None:
        self._bench.set_presenting(presenting)
        self.article.set_presenting(presenting)

    def under_way(self) -> str:
        if self.exporter.study_queue.is_busy:
            return "The study is still being run for its export."
        return self._desk.long_runs()

    def pause_and_autosave(self) -> None:
        self.exporter.study_queue.cancel()
        self.controller.cancel()
        self._desk.keep()

    def shut_down(self) -> None:
        self._closed = True
        for part in (self._bench, self._desk, self.entrants, self.controller):
            part.shut_down()


def _read_ahead() -> list[Any]:
    """Each is worked out once, which would otherwise hold up the first picture of a study."""
    return [*(each.sweeps for each in studies().values()), *(each.config for each in presets().values())]
