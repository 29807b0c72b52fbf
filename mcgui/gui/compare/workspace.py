"""Compare: the gallery, and the form, the plots and the tables around one controller."""

import re
from collections import deque
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QMenu, QStackedLayout

from mcgui.analysis.comparison import Comparison, Place
from mcgui.analysis.sweep import Sweep
from mcgui.core.errors import InputError
from mcgui.experiments.study import Study, study
from mcgui.gui.compare.controller import Controller
from mcgui.gui.compare.editing import sweep_of
from mcgui.gui.compare.exporting import Exporter, last_comparison_path
from mcgui.gui.compare.figure_panel import FigurePanel, offered_figures
from mcgui.gui.compare.frames import Frame, Wishes
from mcgui.gui.compare.gallery import Gallery
from mcgui.gui.compare.sidebar import Sidebar
from mcgui.gui.compare.tables import Results
from mcgui.gui.compare.toolbar import Toolbar
from mcgui.gui.widgets import action, column, holder, row, splitter
from mcgui.gui.workspace import Shell, Workspace
from mcgui.plots.comparisons import VIEW_TITLES
from mcgui.storage.archives import is_archive
from mcgui.storage.comparisons import read_comparison, write_comparison
from mcgui.storage.sweep_scripts import sweep_as_command, sweep_as_python
from mcgui.storage.sweeps import load_sweep

MOST_UNDOS = 10


class Document(NamedTuple):
    """A study has several parts; any other comparison is one."""

    parts: Mapping[str, Comparison]
    shown: str = ""
    study: Study | None = None

    @property
    def sweep(self) -> Sweep:
        return self.parts[self.shown].sweep

    def holding(self, comparison: Comparison) -> "Document":
        return self._replace(parts={**self.parts, self.shown: comparison})


class Compare(Workspace):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell = shell
        self._document: Document | None = None
        self._earlier: deque[Document] = deque(maxlen=MOST_UNDOS)
        self._undone: list[Document] = []
        self._saved_path: Path | None = None
        self._painting: deque[Callable[[], Any]] = deque()
        self.frame: Frame | None = None
        self.controller, self.gallery = Controller(self), Gallery()
        self.toolbar: Toolbar = Toolbar(self.show_gallery, self.toggle)
        self.sidebar = Sidebar(shell.watched_config)
        self.panels = FigurePanel(shell, "Left plot"), FigurePanel(shell, "Right plot")
        self.results, self.exporter = Results(), Exporter(shell, self.panels)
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
        # One part of a frame is painted at a time, so that no single repaint holds the window up.
        self._painter = QTimer(self, interval=8)
        self._painter.timeout.connect(lambda: self._painting.popleft()() if self._painting else self._painter.stop())
        self._bench.addAction(action(self, "Cancel or continue", self.toggle, "Space"))
        self._bench.addAction(action(self, "Back to the studies", self.show_gallery, "Alt+Left"))
        self._connect()
        self.show_gallery()

    def _connect(self) -> None:
        self.gallery.study_chosen.connect(self.open_study)
        self.gallery.watched_chosen.connect(lambda: self.compare(sweep_of(self._shell.watched_config())))
        self.gallery.last_chosen.connect(self._reopen)
        self.toolbar.parts.activated.connect(lambda: self.show_part(self.toolbar.parts.currentData()))
        self.sidebar.edited.connect(self._edit)
        self.controller.framed.connect(self._show_frame)
        self.controller.ticked.connect(self._tick)
        self.controller.ended.connect(lambda: self.exporter.keep(self.controller.comparison, now=True))
        self.controller.failed.connect(self._shell.tasks.failed)
        self.results.selection_changed.connect(self._wish)
        self.results.run_picked.connect(self.watch_run)
        for panel in self.panels:
            panel.changed.connect(self._wish)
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
        return self.controller.settled and not self._painting

    def show_gallery(self) -> None:
        kept = "It was kept automatically." if last_comparison_path().exists() else None
        last = self._document.sweep.heading if self._document else kept
        self.gallery.describe(self._shell.watched_config().title(), last)
        self._pages.setCurrentWidget(self.gallery)
        self.toolbar.controls.hide()
        self.gallery.watched.setFocus()

    def compare(self, sweep: Sweep) -> None:
        self._replace(Document({"": Comparison(sweep, {})}))

    def open_study(self, name: str) -> None:
        chosen = study(name)
        parts = {part: Comparison(sweep, {}) for part, sweep in chosen.sweeps.items()}
        self._replace(Document(parts, next(iter(parts)), chosen))

    def show_part(self, name: str) -> None:
        self._saved_path = None
        self._show(self.document._replace(shown=name))

    def toggle(self) -> None:
        self.controller.cancel() if self.controller.running else self.controller.run()

    def watch_run(self, place: Place) -> None:
        assert self.frame
        comparison = self.frame.comparison
        config, label = comparison.config_of(place), comparison.sweep.cells[place.cell].label
        self._shell.watch(config)
        self._shell.notice.tell(f"{label}, seed {config.run.seed}. Run or step: it repeats exactly.")

    def _reopen(self) -> None:
        self._show_bench() if self._document else self.open(last_comparison_path(), lambda: None)

    def _edit(self, sweep: Sweep) -> None:
        document = self.document
        if sweep != document.sweep:
            self._earlier.append(document)
            kept = document.parts[document.shown].results_for(sweep)
            self._show(
                document.holding(Comparison(sweep, kept)), keep_views=sweep.vary.keys() == document.sweep.vary.keys()
            )

    def _replace(self, document: Document, run: bool = True) -> None:
        if self._document:
            self._earlier.append(self.document)
        self._saved_path, self._undone = None, []
        self._show(document, run=run)
        self._bench.setFocus()

    def _show(self, document: Document, *, run: bool = True, keep_views: bool = False) -> None:
        self._document, sweep = None, document.sweep  # Wishes wait until both plots know their views.
        self._painting.clear()
        self.results.summary.clearSelection()
        self.sidebar.show_sweep(sweep)
        self.toolbar.show_parts({name: part.sweep.heading for name, part in document.parts.items()}, document.shown)
        for panel, title in zip(self.panels, _first_views(sweep), strict=True):
            panel.offer(sweep, title, keep_views)
        self._document = document
        self.controller.show(document.parts[document.shown])
        self._wish()
        if run:
            self.controller.run()
        self.toolbar.show_state(self.controller)
        self._show_bench()

    def _show_bench(self) -> None:
        self._pages.setCurrentWidget(self._bench)
        self.toolbar.controls.show()

    def _wish(self) -> None:
        if self._document:
            chosen = tuple(cell for cell in self.results.chosen if cell < len(self._document.sweep.cells))
            self.controller.wish(Wishes(tuple(panel.figure for panel in self.panels), chosen))

    def _show_frame(self, frame: Frame) -> None:
        self.frame = frame
        self._painting.clear()
        self._painting.append(partial(self.results.show_frame, frame))
        self._painting += [
            partial(panel.show_drawing, each) for panel, each in zip(self.panels, frame.drawings, strict=True)
        ]
        self._painter.start()

    def _tick(self) -> None:
        self.toolbar.show_state(self.controller)
        if self.controller.running:
            self.exporter.keep(self.controller.comparison, now=False)

    def showEvent(self, event: QShowEvent) -> None:
        if self._pages.currentWidget() is self.gallery:
            self.show_gallery()  # What is being watched may have changed.

    def file_stem(self) -> str:
        document = self.document
        words = re.findall("[a-z0-9]+", document.sweep.heading.lower())
        return document.study.name if document.study else "-".join(words[:6]) or "comparison"

    def known_path(self) -> Path | None:
        return self._saved_path

    def open(self, path: Path, then: Callable[[], Any]) -> None:
        """A saved comparison opens as it was left. A TOML file holds no results, and so is run."""
        saved = is_archive(path)

        def opened(comparison: Comparison) -> None:
            if not self.exporter.closing.is_set():
                self._replace(Document({"": comparison}), run=not saved)
                then()

        self._shell.tasks.start(lambda: read_comparison(path) if saved else Comparison(load_sweep(path), {}), opened)

    def save(self, path: Path, then: Callable[[], Any]) -> None:
        document, self._saved_path = self.document, path
        self._shell.tasks.start(lambda: write_comparison(path, document.parts[document.shown]), lambda _: then())

    def fill_export_menu(self, menu: QMenu) -> None:
        if self._document is None:
            menu.addAction("Choose a study first").setEnabled(False)
            return
        if (chosen := self._document.study) and len(self._document.parts) > 1:
            whole = "The whole study, with its report, to a folder…"
            menu.addAction(whole, lambda: self.exporter.whole_study(chosen, self.document.parts))
        self.exporter.fill_menu(menu, self.controller.comparison, next(iter(self.results.chosen), None))

    def describe(self, as_python: bool, then: Callable[[str], Any]) -> None:
        self._shell.tasks.start(partial(sweep_as_python if as_python else sweep_as_command, self.document.sweep), then)

    def undo(self) -> None:
        self._exchange(self._earlier, self._undone, "undo")

    def redo(self) -> None:
        self._exchange(self._undone, self._earlier, "redo")

    def _exchange(self, source: Any, keep: Any, verb: str) -> None:
        if not source:
            self._shell.notice.tell(f"There is nothing to {verb}.")
            return
        self._saved_path = None
        keep.append(self.document)
        self._show(source.pop(), run=False)

    def set_presenting(self, presenting: bool) -> None:
        for part in (self._side, self.results.runs_card):
            part.setVisible(not presenting)
        for panel in self.panels:
            panel.set_presenting(presenting)

    def shut_down(self) -> None:
        self.exporter.closing.set()
        self._painter.stop()
        was_running = self.controller.running
        self.controller.shut_down()
        if was_running:
            self.exporter.keep(self.controller.comparison, now=True)


def _first_views(sweep: Sweep) -> list[str]:
    """A study's first figures, or else the curves and the view that says most about what is varied."""
    titles = list(offered_figures(sweep))
    if len(sweep.figures) > 1:
        return titles[:2]
    return [titles[0], VIEW_TITLES["sensitivity" if sweep.vary and not sweep.figures else "distribution"]]
