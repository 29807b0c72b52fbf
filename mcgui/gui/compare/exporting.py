"""The Export menu of the Compare workspace, and the functions that write each export."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QMenu

from mcgui.experiments.study import Study, complete_study
from mcgui.gui.compare.documents import ComparisonDocument
from mcgui.gui.panels.plot_panel import PlotPanel, export_for_paper
from mcgui.gui.shared.exports import LOG_EXPORTS, Export, fill_export_menu
from mcgui.gui.shared.jobs import raise_if_cancelled
from mcgui.gui.shared.widgets import menu_text
from mcgui.gui.shared.workspace import Shell
from mcgui.storage.exports import PICTURE_FORMS
from mcgui.storage.files import write_bytes
from mcgui.storage.tables import write_csv, write_table
from mcgui.sweeps.comparison import Comparison
from mcgui.sweeps.files import sweep_text
from mcgui.sweeps.folders import save_comparison
from mcgui.sweeps.paper_tables import results_table
from mcgui.sweeps.scheduler import worker_count
from mcgui.sweeps.summary import log_parts, runs_table, summary

_Write = Callable[[Path, Comparison], object]


class Exporter:
    """Fills Compare's Export menu. `document` gives what is open, with the runs that have ended by then."""

    def __init__(self, shell: Shell, document: Callable[[], ComparisonDocument]) -> None:
        self._shell, self._document = shell, document
        self.study_queue = shell.jobs.queue("study-export")  # It may take minutes, which a save must not wait for.

    def fill_menu(self, menu: QMenu, panels: Mapping[str, Sequence[PlotPanel]], reference: int | None) -> None:
        """Fill the Export menu for the `panels` on show, by part of the study. Several parts get a submenu each."""
        document, dialogs = self._document(), self._shell.dialogs
        for_paper = partial(export_for_paper, self._shell, [panel for each in panels.values() for panel in each])
        whole = {Export.STUDY: document.study} if document.study else {}
        fill_export_menu(menu, dialogs, whole, self._export_study, for_paper=for_paper)
        for name, its_panels in panels.items():
            part = document.parts[name]
            its_menu = menu.addMenu(menu_text(part.sweep.heading)) if len(panels) > 1 else menu
            fill_export_menu(its_menu, dialogs, _writers(part, reference), partial(self._export_part, name), its_panels)

    def _export_part(self, name: str, write: _Write, path: Path) -> None:
        self._shell.export(path, partial(write, path, self._document().parts[name]))

    def _export_study(self, study: Study, folder: Path) -> None:
        """Write the whole study to a folder, after making the runs that it lacks."""
        complete = partial(complete_study, study, self._document().parts, worker_count(None), raise_if_cancelled)
        write = partial(complete, folder, PICTURE_FORMS, overwrite=True)
        self._shell.export(folder, write, self.study_queue)


def _writers(comparison: Comparison, reference: int | None) -> dict[Export, _Write]:
    """The exports that a comparison has. Its summary measures differences from the `reference` cell."""
    return {
        Export.COMPARISON: lambda path, each: save_comparison(path, each, PICTURE_FORMS, True),
        Export.SUMMARY: lambda path, each: write_csv(path, summary(each, "", reference)),
        Export.SUMMARY_FOR_PAPER: lambda path, each: write_table(path, results_table(each, reference=reference)),
        Export.RUNS: lambda path, each: write_csv(path, runs_table(each)),
        **{LOG_EXPORTS[name]: partial(_write_logs, name) for name in comparison.sweep.table_names},
        Export.CONFIG: lambda path, each: write_bytes(path, sweep_text(each.sweep).encode()),
    }


def _write_logs(name: str, path: Path, comparison: Comparison) -> None:
    write_csv(path, log_parts(comparison, name))
