"""Compare: the gallery, a study's article, and the form, the plots and the tables around one controller."""

import re
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QMenu, QStackedLayout

from mcgui.core.errors import InputError
from mcgui.experiments.study import Study, study
from mcgui.gui.compare.agents import Entrants
from mcgui.gui.compare.article import Article
from mcgui.gui.compare.controller import Controller
from mcgui.gui.compare.documents import Document
from mcgui.gui.compare.editing import sweep_of
from mcgui.gui.compare.exporting import Exporter
from mcgui.gui.compare.figure_panel import FigurePanel, offered_figures
from mcgui.gui.compare.frames import Frame, OnScreen
from mcgui.gui.compare.gallery import Gallery
from mcgui.gui.compare.sidebar import Sidebar
from mcgui.gui.compare.tables import Results
from mcgui.gui.compare.toolbar import Toolbar
from mcgui.gui.keeping import Slot
from mcgui.gui.panels.plot_panel import PlotPanel
from mcgui.gui.paper import Material, comparison_material
from mcgui.gui.recent import duration_text, summary_text
from mcgui.gui.undo import UndoStack
from mcgui.gui.widgets import action, column, holder, row, splitter
from mcgui.gui.workspace import Shell, Workspace
from mcgui.storage.archives import is_archive
from mcgui.storage.history import Entry
from mcgui.sweeps.files import load_sweep
from mcgui.sweeps.judging.comparison import Comparison, Place
from mcgui.sweeps.plan import Sweep
from mcgui.sweeps.plots.views import VIEW_TITLES
from mcgui.sweeps.saved import write_comparison
from mcgui.sweeps.scripts import sweep_as_command, sweep_as_python

_LONG_RUN_SECONDS = 5  # Runs that have gone on this long are not stopped without a question.


class Compare(Workspace):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell = shell
        self._document: Document | None = None
        self._undo: UndoStack[Document] = UndoStack()
        self._exporting_study = self._reading = False
        self._painting: deque[Callable[[], Any]] = deque()
        self.frame: Frame | None = None
        self.controller, self.gallery = Controller(self), Gallery()
        self.toolbar: Toolbar = Toolbar(self.show_gallery, self.toggle)
        self.sidebar = Sidebar(shell.watched_config)
        self.panels = FigurePanel(shell, "Left plot"), FigurePanel(shell, "Right plot")
        self.article, self.entrants = Article(shell), Entrants(shell, self, self._take_agent)
        self._panels_on_show: list[PlotPanel] = []
        self.results, self.exporter = Results(), Exporter(shell, self._panels_on_show)
        self._side = holder(column(self.sidebar), "card")
        self._side.setFixedWidth(262)
        plots = splitter(*self.panels)
        plots.setSizes([1000, 1000])
        stage = splitter(plots, self.results, upright=True)
        stage.setSizes([1240, 760])
        self._bench = holder(row(self._side, stage, margins=(0, 0, 0, 4)))
        self._pages = QStackedLayout(self)
        self._pages.addWidget(self.gallery)
        self._pages.addWidget(self._bench)
        self._pages.addWidget(self.article)
        # One part of a frame is painted at a time, so that no single repaint holds the window up.
        self._painter = QTimer(self, interval=8)
        self._painter.timeout.connect(lambda: self._painting.popleft()() if self._painting else self._painter.stop())
        self._bench.addAction(action(self, "Cancel or continue", self.toggle, "Space"))
        self._bench.addAction(action(self, "Back to the studies", self.show_gallery, "Alt+Left"))
        self.article.addActions(self._bench.actions())
        self._keeping = QTimer(self, interval=250)
        self._keeping.timeout.connect(self._keep_if_due)
        self._keeping.start()
        self._connect()
        self.show_gallery()

    def _connect(self) -> None:
        self.gallery.study_chosen.connect(self.read_study)
        self.article.explored.connect(self.show_part)
        self.gallery.watched_chosen.connect(self.compare_watched)
        self.gallery.last_chosen.connect(self._back_to_last)
        self.toolbar.parts.activated.connect(lambda: self.show_part(self.toolbar.parts.currentData()))
        self.sidebar.edited.connect(self._edit)
        self.controller.framed.connect(self._show_frame)
        self.controller.ticked.connect(lambda: self.toolbar.show_state(self.controller))
        self.controller.ticked.connect(self._read_on)
        self.controller.ended.connect(self._keep)
        self.controller.failed.connect(self._shell.tasks.failed)
        self.results.selection_changed.connect(self._tell_controller)
        self.results.run_picked.connect(self.watch_run)
        for panel in self.panels:
            panel.material = self._material
            panel.changed.connect(self._tell_controller)
            panel.run_picked.connect(self.watch_run)
            panel.cell_picked.connect(self.results.choose)

    @property
    def document(self) -> Document:
        """With the runs that have ended by now."""
        if self._document is None:
            raise InputError("There is no comparison yet. Choose a study, or compare what you are watching.")
        return self._document.holding(self.controller.comparison())

    @property
    def settled(self) -> bool:
        return self.controller.settled and self.article.settled and not self._painting

    def show_gallery(self) -> None:
        if self._document:
            last = self._document.sweep.heading
        else:
            last = summary_text(entry.about) if (entry := self._last_entry()) else ""
        self.gallery.describe(self._shell.watched_config().title(), last or None)
        self._pages.setCurrentWidget(self.gallery)
        self.toolbar.controls.hide()
        self.gallery.watched.setFocus()

    def compare(self, sweep: Sweep) -> None:
        self._replace(Document({"": Comparison(sweep, {})}))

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

    def open_study(self, name: str) -> bool:
        chosen = study(name)
        parts = {part: Comparison(sweep, {}) for part, sweep in chosen.sweeps.items()}
        return self._replace(Document(parts, next(iter(parts)), chosen))

    def read_study(self, name: str) -> None:
        """As an article, whose parts are run one after another."""
        if self.open_study(name):
            self._reading = True
            self.article.show_study(study(name))
            self._tell_controller()
            self._show_bench()
            self.article.setFocus()

    def _read_on(self) -> None:
        if self._reading and self.controller.settled and self.controller.comparison().complete:
            document = self.document
            names = list(document.parts)
            if later := names[names.index(document.shown) + 1 :]:
                self._document = replace(document, shown=later[0])
                self.toolbar.parts.choose(later[0])
                self.controller.show(document.parts[later[0]])
                self._tell_controller()
                self.controller.run()

    def show_part(self, name: str) -> None:
        if self._may_stop():
            self._show(replace(self.document, shown=name))
        else:
            self.toolbar.parts.choose(self.document.shown)

    def toggle(self) -> None:
        self._shell.notice.dismiss_problem()
        self.controller.cancel() if self.controller.running else self.controller.run()

    def watch_run(self, place: Place) -> None:
        assert self.frame
        comparison = self.frame.comparison
        config, label = comparison.config_of(place), comparison.sweep.cells[place.cell].label
        self._shell.watch(config)
        self._shell.notice.tell(f"{label}, seed {config.run.seed}. Run or step: it repeats exactly.")

    def _last_entry(self) -> Entry | None:
        return next((entry for entry in self._shell.keeper.history.entries() if entry.about.kind == "comparison"), None)

    def _back_to_last(self) -> None:
        if self._document:
            self._show_bench()
        elif entry := self._last_entry():
            self.reopen(entry)

    def _edit(self, sweep: Sweep) -> None:
        if sweep == self.document.sweep:
            return
        if not self._may_stop():
            self.sidebar.show_sweep(self.document.sweep)
            return
        old = self.document
        before = old.parts[old.shown]
        kept = before.results_for(sweep)
        edited = old.holding(Comparison(sweep, kept))
        if len(kept) >= len(before.results):  # It holds all that the old one does, and so takes its place on disk.
            old = replace(old, slot=Slot(elsewhere=old.version), saved_paths={})
        else:
            edited = replace(edited, slot=Slot(), saved_paths={})
        self._put_away(old)
        self._show(edited, keep_views=sweep.vary.keys() == old.sweep.vary.keys())

    def _replace(self, document: Document, run: bool = True) -> bool:
        if not self._may_stop():
            return False
        if self._document:
            self._put_away(self.document)
        self._show(document, run=run)
        self._bench.setFocus()
        return True

    def _put_away(self, document: Document) -> None:
        self._shell.keeper.keep(document)
        self._undo.put(document)

    def _keep(self) -> None:
        if self._document:
            self._shell.keeper.keep(self.document)

    def _keep_if_due(self) -> None:
        if self._document and self._shell.keeper.is_due(self._document.slot, self.controller.running):
            self._keep()

    def _long_runs(self) -> str:
        if (seconds := self.controller.seconds_under_way) < _LONG_RUN_SECONDS:
            return ""
        return f"The runs under way have taken {duration_text(seconds)}, and only runs that end are kept."

    def _may_stop(self) -> bool:
        return not (words := self._long_runs()) or self._shell.dialogs.confirm(f"{words} Stop them?")

    def _show(self, document: Document, *, run: bool = True, keep_views: bool = False) -> None:
        self._document, sweep = None, document.sweep  # Frames wait until both plots know their views.
        self._reading = False
        self._shell.notice.dismiss_problem()
        self._painting.clear()
        self.results.summary.clearSelection()
        self.sidebar.show_sweep(sweep)
        self.toolbar.show_parts({name: part.sweep.heading for name, part in document.parts.items()}, document.shown)
        for panel, title in zip(self.panels, _first_views(sweep), strict=True):
            panel.offer(sweep, title, keep_views)
        self._document = document
        self.controller.show(document.parts[document.shown])
        self._tell_controller()
        if self.entrants.show_sweep(sweep) and run:
            self.controller.run()
        self.toolbar.show_state(self.controller)
        self._show_bench()

    def _show_bench(self) -> None:
        self._pages.setCurrentWidget(self.article if self._reading else self._bench)
        self.toolbar.controls.show()

    def _tell_controller(self) -> None:
        if self._document and self._reading:
            self.controller.look_at(OnScreen(self.article.figures(self._document.shown)))
        elif self._document:
            chosen = tuple(cell for cell in self.results.chosen if cell < len(self._document.sweep.cells))
            self.controller.look_at(OnScreen(tuple(panel.figure for panel in self.panels), chosen))

    def _show_frame(self, frame: Frame) -> None:
        self.frame = frame
        if self._reading:
            self.article.show_frame(self.document.shown, frame)
            return
        self._painting.clear()
        self._painting.append(partial(self.results.show_frame, frame))
        self._painting += [
            partial(panel.show_drawing, each) for panel, each in zip(self.panels, frame.drawings, strict=True)
        ]
        self._painter.start()

    def showEvent(self, event: QShowEvent) -> None:
        if self._pages.currentWidget() is self.gallery:
            self.show_gallery()  # What is being watched may have changed.

    def file_stem(self) -> str:
        document = self.document
        words = re.findall("[a-z0-9]+", document.sweep.heading.lower())
        return document.study.name if document.study else "-".join(words[:6]) or "comparison"

    def known_path(self) -> Path | None:
        return self._document.saved_paths.get(self._document.shown) if self._document else None

    def open(self, path: Path, then: Callable[[], Any]) -> None:
        """A saved comparison opens as it was left. A TOML file holds no results, and so is run."""
        if is_archive(path):
            self._load(partial(Document.read, path), then)
        else:
            self._load(lambda: Document({"": Comparison(load_sweep(path), {})}), then, run=True)

    def reopen(self, entry: Entry) -> None:
        self._load(partial(Document.from_history, entry), bool)

    def _load(self, read: Callable[[], Document], then: Callable[[], Any], run: bool = False) -> None:
        def opened(document: Document) -> None:
            if not self.exporter.closing.is_set() and self._replace(document, run=run):
                then()

        self._shell.tasks.start(read, opened)

    def save(self, path: Path, then: Callable[[], Any]) -> None:
        document = self.document

        def written(_: None) -> None:
            for name in [name for name, other in document.saved_paths.items() if other == path]:
                del document.saved_paths[name]
            document.saved_paths[document.shown] = path
            if not any(part.results for name, part in document.parts.items() if name != document.shown):
                document.slot.elsewhere = document.version
            then()

        self._shell.tasks.start(lambda: write_comparison(path, document.parts[document.shown]), written)

    def fill_export_menu(self, menu: QMenu) -> None:
        if self._document is None:
            menu.addAction("Choose a study first").setEnabled(False)
            return
        if (chosen := self._document.study) and len(self._document.parts) > 1:
            whole = "The whole study, with its report, to a folder…"
            menu.addAction(whole, lambda: self._export_study(chosen))
        self._panels_on_show[:] = self.article.panels if self._reading else self.panels
        self.exporter.fill_menu(menu, self.controller.comparison, next(iter(self.results.chosen), None))

    def _material(self) -> Material:
        return comparison_material(self.controller.comparison(), next(iter(self.results.chosen), None))

    def _export_study(self, chosen: Study) -> None:
        self.exporter.whole_study(chosen, self.document.parts)
        self._exporting_study = True
        self._shell.tasks.start(bool, lambda _: setattr(self, "_exporting_study", False))

    def describe(self, as_python: bool, then: Callable[[str], Any]) -> None:
        self._shell.tasks.start(partial(sweep_as_python if as_python else sweep_as_command, self.document.sweep), then)

    def undo(self, redo: bool = False) -> None:
        if self._document is None:
            self._shell.notice.tell(f"There is nothing to {'redo' if redo else 'undo'}.")
        elif self._may_stop():
            self._keep()
            try:
                self._show(self._undo.exchange(self.document, redo=redo), run=False)
            except InputError as error:
                self._shell.notice.tell(str(error))

    def redo(self) -> None:
        self.undo(redo=True)

    def set_presenting(self, presenting: bool) -> None:
        for part in (self._side, self.results.runs_card):
            part.setVisible(not presenting)
        for panel in (*self.panels, *self.article.panels):
            panel.set_presenting(presenting)

    def under_way(self) -> str:
        return "The study is still being run for its export." if self._exporting_study else self._long_runs()

    def pause_and_keep(self) -> None:
        if self._exporting_study:
            self.exporter.closing.set()
            self._shell.tasks.start(self.exporter.closing.clear)
        self.controller.cancel()
        self._keep()

    def shut_down(self) -> None:
        self.exporter.closing.set()
        self._painter.stop()
        self._keeping.stop()
        self.entrants.shut_down()
        self.controller.shut_down()


def _first_views(sweep: Sweep) -> list[str]:
    """A study's first figures, or else the curves and the view that says most about what is varied."""
    titles = list(offered_figures(sweep))
    if len(sweep.figures) > 1:
        return titles[:2]
    return [titles[0], VIEW_TITLES["sensitivity" if sweep.vary and not sweep.figures else "distribution"]]
