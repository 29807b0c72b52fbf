"""The one table of what can be exported, and the Export menu that Watch and Compare both make from it."""

from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from functools import partial
from pathlib import Path
from typing import Protocol, TypeVar

from PySide6.QtWidgets import QMenu

from mcgui.gui.shared.dialogs import PLOT_TYPES, Dialogs
from mcgui.gui.shared.widgets import menu_text
from mcgui.storage.exports import PICTURE_FORMS
from mcgui.storage.tables import TABLE_TYPES

_CSV, _GIF = {"csv": "CSV table"}, {"gif": "GIF animation"}
Source = TypeVar("Source")


class Export(Enum):
    """Something that can be exported: its menu entry, its suggested file name, and its file types by ending.

    One without file types is written to a folder, and has its dialog's title in place of a name.
    """

    STUDY = "The whole study, with its report, to a folder…", "Export the study to"
    RUN = "Everything, to a folder…", "Export everything to"
    COMPARISON = "This comparison, with its runs and a report, to a folder…", "Export everything to"
    FILES = "The files that the program wrote, to a folder…", "Export the program's files to"
    DIAGRAM = "The chain's diagram", "diagram", PLOT_TYPES
    SUMMARY = "Summary as CSV…", "summary", _CSV
    SUMMARY_FOR_PAPER = "Summary as LaTeX or Markdown…", "summary", TABLE_TYPES
    RUNS = "Single runs as CSV…", "runs", _CSV
    EPISODES = "Episodes as CSV…", "episodes", _CSV
    ITERATIONS = "Iterations as CSV…", "iterations", _CSV
    ERRORS = "Errors as CSV…", "errors", _CSV
    WEIGHTS = "Weights as NPZ…", "weights", {"npz": "NPZ weights"}
    WEIGHTS_CSV = "Weights as CSV…", "weights", {"csv": "CSV weights"}
    CONFIG = "Configuration as TOML…", "config", {"toml": "TOML configuration"}
    EPISODE_GIF = "This episode as a GIF…", "episode", _GIF
    VALUES_GIF = "The value map over training as a GIF…", "values", _GIF

    def __init__(self, text: str, stem: str, types: Mapping[str, str] | None = None) -> None:
        self.text, self.stem, self.types = text, stem, types or {}


LOG_EXPORTS = {each.stem: each for each in (Export.EPISODES, Export.ITERATIONS, Export.ERRORS)}  # By the log's name.


class ExportablePlot(Protocol):
    """A panel whose plot has a submenu of its own in the Export menu."""

    @property
    def title(self) -> str: ...

    def fill_export_menu(self, menu: QMenu) -> None: ...


def fill_export_menu(
    menu: QMenu,
    dialogs: Dialogs,
    offered: Mapping[Export, Source],
    start: Callable[[Source, Path], object],
    plots: Sequence[ExportablePlot] = (),
    for_paper: Callable[[], object] | None = None,
) -> None:
    """Add entries for the `offered` exports. Each asks for a path, and gives it to `start` with what was offered."""

    def choose(export: Export, types: Mapping[str, str]) -> None:
        if path := dialogs.save_path("Export", export.stem, types) if types else dialogs.results_folder(export.stem):
            start(offered[export], path)

    def add(exports: Sequence[Export]) -> None:
        for export in exports:
            menu.addAction(export.text, partial(choose, export, export.types))

    files = [each for each in Export if each in offered and each.types and each is not Export.DIAGRAM]
    add([each for each in offered if not each.types])
    if for_paper:
        menu.addAction("For a paper…", lambda: for_paper())
    menu.addSeparator()  # Qt hides those that separate nothing.
    if Export.DIAGRAM in offered:
        forms = menu.addMenu(Export.DIAGRAM.text)
        for form in PICTURE_FORMS:
            forms.addAction(
                f"{PLOT_TYPES[form]}…", partial(choose, Export.DIAGRAM, {form: PLOT_TYPES[form]} | PLOT_TYPES)
            )
    for plot in plots:
        plot.fill_export_menu(menu.addMenu(menu_text(plot.title)))
    menu.addSeparator()
    add([each for each in files if each.types is not _GIF])
    menu.addSeparator()
    add([each for each in files if each.types is _GIF])
