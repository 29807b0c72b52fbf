"""Compare: the gallery, a study's article and the editor, as pages around one document and one controller."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QMenu, QStackedLayout, QWidget

from mcgui.core.errors import InputError
from mcgui.experiments.study import studies, study
from mcgui.gui.compare.agents import AgentFiles
from mcgui.gui.compare.article import Article
from mcgui.gui.compare.controller import Controller, Frame, OnScreen
from mcgui.gui.compare.documents import ComparisonDocument
from mcgui.gui.compare.editing import sweep_of
from mcgui.gui.compare.editor_page import EditorPage
from mcgui.gui.compare.exporting import Exporter
from mcgui.gui.compare.gallery import Gallery
from mcgui.gui.compare.toolbar import ARTICLE, Toolbar
from mcgui.gui.shared.documents import OpenDocument
from mcgui.gui.shared.jobs import Result
from mcgui.gui.shared.paper import PaperContents, comparison_for_paper
from mcgui.gui.shared.recent import rough_duration, summary_text
from mcgui.gui.shared.widgets import action
from mcgui.gui.shared.workspace import DocumentWorkspace, Shell
from mcgui.storage.history import Entry
from mcgui.sweeps.plan import RunId, Sweep
from mcgui.sweeps.scripts import sweep_as_command, sweep_as_python
from mcgui.training.presets import presets

_LONG_RUN_SECONDS = 5  # Runs that have gone on this long are not stopped without a question.


class Compare(DocumentWorkspace[ComparisonDocument]):
    """The workspace for many runs. It owns the open comparison, with its undo and autosave, and shows it on a page."""

    document_class = ComparisonDocument
    main_keys = "A double click maximises a plot"

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self._reading = self._closed = False
        self.frame: Frame | None = None
        self.controller, self.exporter = Controller(shell.jobs, self), Exporter(shell, lambda: self.document)
        self._open: OpenDocument[ComparisonDocument] | None = None
        self._autosave_timer = QTimer(self, interval=250)
        self._autosave_timer.start()
        self._agent_files = AgentFiles(shell, self, self._run_with_agent)
        self.toolbar: Toolbar = Toolbar(self.show_gallery, self.toggle)
        self.gallery = Gallery(self.read_study, self.compare_watched, self._back_to_last)
        self._editor, self.article = EditorPage(shell), Article(shell)
        self.sidebar, self.panels, self.results = self._editor.sidebar, self._editor.panels, self._editor.results
        self._pages = QStackedLayout(self)
        for page in (self.gallery, self._editor, self.article):
            self._pages.addWidget(page)
        self._pages.currentChanged.connect(self.page_changed)
        self._editor.addAction(action(self, "Cancel or continue", self.toggle, "Space"))
        self._editor.addAction(action(self, "Back to the studies", self.show_gallery, "Alt+Left"))
        self.article.addActions(self._editor.actions())
        self._connect_signals()
        shell.jobs.files.start(_preload_studies)
        self.show_gallery()

    def _connect_signals(self) -> None:
        self._autosave_timer.timeout.connect(self._autosave_if_due)
        self.controller.ended.connect(self._autosave)
        self.article.explored.connect(self.show_part)
        self.toolbar.parts.activated.connect(lambda: self.show_part(self.toolbar.parts.currentData()))
        self.sidebar.edited.connect(self._edit)
        self._editor.views_changed.connect(self._request_figures)
        self._editor.panels_chosen.connect(self._note_panels)
        self._editor.run_picked.connect(self.watch_run)
        self.controller.frame_made.connect(self._show_frame)
        self.controller.ticked.connect(lambda: self.toolbar.show_progress(self.controller))
        self.controller.ticked.connect(self._run_next_part)
        for panel in self.panels:
            panel.paper_contents = self._paper_contents

    @property
    def document(self) -> ComparisonDocument:
        """The open document, with the runs that have ended by now."""
        return self._up_to_date().current

    def _up_to_date(self) -> OpenDocument[ComparisonDocument]:
        """The open comparison's undo holder, after adding to the comparison the runs that have ended by now."""
        if self._open is None:
            raise InputError("There is no comparison yet. Choose a study, or compare what you are watching.")
        document = self._open.current
        document.parts = {**document.parts, document.shown: self.controller.comparison()}
        return self._open

    @property
    def settled(self) -> bool:
        return self.controller.settled and self.article.settled and not self._editor.updates.waiting

    def show_gallery(self) -> None:
        entry = None if self._open else self._last_entry()
        last = self.document.sweep.heading if self._open else summary_text(entry.about) if entry else ""
        self.gallery.show_subjects(self._shell.watched_config().title(), last or None)
        self._pages.setCurrentWidget(self.gallery)
        self.toolbar.controls.hide()
        self.headline_changed.emit()
        self.gallery.watched.setFocus()

    def compare(self, sweep: Sweep) -> None:
        self._open_in_editor(ComparisonDocument.of_sweep(sweep))

    def compare_watched(self) -> None:
        self.compare(sweep_of(self._shell.watched_config()))

    @property
    def takes_agents(self) -> bool:
        return self._pages.currentWidget() is self._editor

    def open_agent(self, path: Path) -> None:
        self._agent_files.open(path)

    def _run_with_agent(self, sweep: Sweep) -> None:
        self._edit(sweep)
        if self._agent_files.show_sweep(self.document.sweep):
            self.controller.run()

    def read_study(self, name: str) -> None:
        """Open a study as an article, whose parts are run one after another."""
        if self._switch_to(ComparisonDocument.of_study(study(name))):
            self._show_article()

    def _show_article(self) -> None:
        assert self.document.study
        self.article.show_study(self.document.study)
        self._show(reading=True)
        self.article.setFocus()

    def _run_next_part(self) -> None:
        """While an article is shown, go on to its next part once this one is complete."""
        if self._reading and self.controller.settled and self.controller.comparison().complete:
            names = list(self.document.parts)
            if (later := names[names.index(self.document.shown) + 1 :]) and self._turn_to(later[0]):
                self.toolbar.show_parts(self.document, reading=True)
                self._request_figures()
                self.controller.run()

    def show_part(self, name: str) -> None:
        if not self._turn_to(next(iter(self.document.parts)) if name == ARTICLE else name):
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
        if self._open:
            self._show_page()
        elif entry := self._last_entry():
            self.reopen(entry)

    def _last_entry(self) -> Entry | None:
        """The latest autosaved comparison, if there is one."""
        return next((each for each in self._shell.autosaver.history.entries() if each.about.kind == "comparison"), None)

    def _edit(self, sweep: Sweep) -> None:
        if sweep == (old := self.document.sweep):
            return
        if self._may_stop():
            self._up_to_date().edit(self.document.edited(sweep))
            self._load_shown_part()
            self._show(keep_views=sweep.vary.keys() == old.vary.keys() and sweep.table_names == old.table_names)
            self._note_panels()
        else:
            self.sidebar.show_sweep(old)

    def _note_panels(self) -> None:
        """Note in the document what the user has chosen to see in the plot panels."""
        if self._open:
            document = self._open.current
            document.panels = {**document.panels, document.shown: tuple(panel.choice for panel in self.panels)}

    def _may_stop(self) -> bool:
        """Whether the runs under way may be stopped. If they have taken long, the user is asked."""
        return not (warning := self._long_runs_warning()) or self._shell.dialogs.confirm(f"{warning} Stop them?")

    def _long_runs_warning(self) -> str:
        if (seconds := self.controller.seconds_under_way) < _LONG_RUN_SECONDS:
            return ""
        return f"The runs under way have taken {rough_duration(seconds)}, and only runs that end are kept."

    def _load_shown_part(self) -> None:
        """Give the controller the comparison to train and draw, after the document or its shown part has changed."""
        assert self._open
        document = self._open.current
        self.controller.show(document.parts[document.shown])

    def _turn_to(self, part: str) -> bool:
        """Make another part of the study the current one. False if the user would rather let the runs go on."""
        if allowed := self._may_stop():
            self.document.shown = part
            self._load_shown_part()
        return allowed

    def _switch_to(self, document: ComparisonDocument) -> bool:
        """Open a document, and keep the old one for Undo. False if the user would rather let its runs go on."""
        if allowed := self._may_stop():
            if self._open:
                self._up_to_date().open(document)
            else:
                self._open = OpenDocument(document, self._shell.autosaver.save)
            self._load_shown_part()
        return allowed

    def _open_in_editor(self, document: ComparisonDocument) -> bool:
        if replaced := self._switch_to(document):
            self._show(run=document.is_new)
            self._editor.setFocus()
        return replaced

    def _show(self, *, run: bool = True, keep_views: bool = False, reading: bool = False) -> None:
        """Display the open comparison, and start training the runs that it lacks."""
        document, self._reading = self.document, reading
        self._shell.notice.dismiss_problem()
        self.toolbar.show_parts(document, reading)
        if not reading:
            self._editor.show_sweep(document.sweep, keep_views, document.panels.get(document.shown, ()))
        self._request_figures()
        if self._agent_files.show_sweep(document.sweep) and run:
            self.controller.run()
        self.toolbar.show_progress(self.controller)
        self._show_page()

    def _show_page(self) -> None:
        self._pages.setCurrentWidget(self.article if self._reading else self._editor)
        self.toolbar.controls.show()
        self.headline_changed.emit()

    def _request_figures(self) -> None:
        if self._reading:
            self.controller.set_on_screen(OnScreen(self.article.figures(self.document.shown)))
        else:
            self.controller.set_on_screen(self._editor.on_screen)

    def _show_frame(self, frame: Frame) -> None:
        self.frame = frame
        if self._reading:
            self.article.show_frame(self.document.shown, frame)
        else:
            self._editor.show_frame(frame)

    def showEvent(self, event: QShowEvent) -> None:
        if self._pages.currentWidget() is self.gallery:
            self.show_gallery()  # What is being watched may have changed.

    def file_stem(self) -> str:
        return self.document.file_stem

    def known_path(self) -> Path | None:
        return self.document.saved_path

    def load(self, read: Callable[[], ComparisonDocument], then: Callable[[], object]) -> None:
        def opened(document: ComparisonDocument) -> None:
            if not self._closed and self._open_in_editor(document):
                then()

        self._shell.jobs.files.start(read, opened)

    def with_document(self, gather: Callable[[ComparisonDocument], Result], then: Callable[[Result], object]) -> None:
        then(gather(self.document))

    def fill_export_menu(self, menu: QMenu) -> None:
        if self._open is None:
            menu.addAction("Choose a study first").setEnabled(False)
        elif self._reading:
            panels = {name: section.panels for name, section in self.article.sections.items()}
            self.exporter.fill_menu(menu, panels, None)
        else:
            self.exporter.fill_menu(menu, {self.document.shown: self.panels}, self._editor.reference)

    def _paper_contents(self) -> PaperContents:
        return comparison_for_paper(self.controller.comparison(), self._editor.reference)

    def describe(self, as_python: bool, then: Callable[[str], object]) -> None:
        write = sweep_as_python if as_python else sweep_as_command
        self._shell.jobs.files.start(partial(write, self.document.sweep), then)

    def undo(self, redo: bool = False) -> None:
        if self._open is None:
            self._shell.notice.tell(f"There is nothing to {'redo' if redo else 'undo'}.")
        elif self._may_stop():
            try:
                self._up_to_date().undo(redo=redo)
            except InputError as error:
                self._shell.notice.tell(str(error))
            else:
                self._load_shown_part()
                self._show(run=False)

    def _autosave(self) -> None:
        if self._open:
            self._shell.autosaver.save(self.document)

    def _autosave_if_due(self) -> None:
        if self._open:
            self._shell.autosaver.save_if_due(self.document, self.controller.running)

    def headline(self) -> str:
        if self._pages.currentWidget() is self.gallery:
            return ""
        sweep = self.document.sweep
        problems = ", ".join(dict.fromkeys(cell.config.problem_title for cell in sweep.cells))
        return problems if self._reading else f"{problems}: {sweep.heading}"

    @property
    def page(self) -> QWidget:
        return self._pages.currentWidget() or self

    def set_presenting(self, presenting: bool) -> None:
        self._editor.set_presenting(presenting)
        self.article.set_presenting(presenting)

    def under_way(self) -> str:
        if self.exporter.study_queue.is_busy:
            return "The study is still being run for its export."
        return self._long_runs_warning()

    def pause_and_autosave(self) -> None:
        self.exporter.study_queue.cancel()
        self.controller.cancel()
        self._autosave()

    def shut_down(self) -> None:
        self._closed = True
        self._autosave_timer.stop()
        self._editor.updates.stop()
        self._agent_files.shut_down()
        self.controller.shut_down()


def _preload_studies() -> list[object]:
    """Load the studies' sweeps and the presets into their caches, so that a study's first picture need not wait."""
    return [*(each.sweeps for each in studies().values()), *(each.config for each in presets().values())]
