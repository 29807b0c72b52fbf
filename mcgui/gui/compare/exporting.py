"""Compare's exports."""

import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QMenu

from mcgui.experiments.study import Study, run_study
from mcgui.gui.compare.documents import Document
from mcgui.gui.panels.plot_panel import PlotPanel, export_for_paper
from mcgui.gui.shared.paper import summary_table
from mcgui.gui.workspace import Shell
from mcgui.storage.exports import PICTURE_FORMS
from mcgui.storage.files import write_bytes
from mcgui.storage.paper_tables import TABLE_TYPES, write_table
from mcgui.storage.tables import write_csv, write_csv_parts
from mcgui.sweeps.files import sweep_text
from mcgui.sweeps.folders import save_comparison
from mcgui.sweeps.judging.comparison import Comparison
from mcgui.sweeps.judging.summary import summary
from mcgui.sweeps.outcomes import worker_count
from mcgui.sweeps.plots.scores import every_run
from mcgui.sweeps.saved import table_parts

_CSV = {"csv": "CSV table"}


class Exporter:
    def __init__(self, shell: Shell) -> None:
        self._shell, self._running_study = shell, False
        self.closing = threading.Event()

    def fill_menu(
        self,
        menu: QMenu,
        document: Callable[[], Document],
        panels: Mapping[str, Sequence[PlotPanel]],
        reference: int | None,
    ) -> None:
        """`panels` are those on show, by part. Several parts get a menu each."""
        every_panel = [panel for each in panels.values() for panel in each]
        menu.addAction("For a paper…", lambda: export_for_paper(self._shell, every_panel))
        menu.addSeparator()
        for name, each in panels.items():
            own = menu.addMenu(document().parts[name].sweep.heading.replace("&", "&&")) if len(panels) > 1 else menu
            self._fill_for_part(own, partial(lambda name: document().parts[name], name), each, reference)

    def _fill_for_part(
        self, menu: QMenu, shown: Callable[[], Comparison], panels: Sequence[PlotPanel], reference: int | None
    ) -> None:
        def offer(text: str, stem: str, types: Mapping[str, str], write: Callable[[Path, Comparison], Any]) -> None:
            ask = partial(self._shell.dialogs.save_path, "Export", stem, types)
            menu.addAction(text, lambda: self._write(ask(), partial(_with, write, shown())))

        menu.addAction("This comparison, with its runs and a report, to a folder…", lambda: self.everything(shown()))
        menu.addSeparator()
        for panel in panels:
            panel.fill_export_menu(menu.addMenu(panel.chooser.currentText().replace("&", "&&")))
        menu.addSeparator()
        offer("Summary as CSV…", "summary", _CSV, lambda path, each: write_csv(path, summary(each, "", reference)))
        offer(
            "Summary as LaTeX or Markdown…", "summary", TABLE_TYPES,
            lambda path, each: write_table(path, *summary_table(each, reference)),
        )  # fmt: skip
        offer("Single runs as CSV…", "runs", _CSV, lambda path, each: write_csv(path, every_run(each)))
        for table in shown().sweep.table_names:
            offer(f"{table.capitalize()} as CSV…", table, _CSV, partial(_write_rows, table))
        offer(
            "Configuration as TOML…", "config", {"toml": "TOML configuration"},
            lambda path, each: write_bytes(path, sweep_text(each.sweep).encode()),
        )  # fmt: skip

    def everything(self, comparison: Comparison) -> None:
        folder = self._shell.dialogs.results_folder("Export everything to")
        self._write(folder, lambda path: save_comparison(path, comparison, PICTURE_FORMS, True))

    def whole_study(self, study: Study, parts: Mapping[str, Comparison]) -> None:
        """Parts that have not been looked at yet are run first."""

        def check(_: float = 0.0) -> None:
            if self.closing.is_set():
                raise CancelledError

        def write(folder: Path) -> None:
            run_study(study, parts, worker_count(None), check, folder, PICTURE_FORMS, overwrite=True)

        self._write(self._shell.dialogs.results_folder("Export the study to"), write)
        self._running_study = True
        self._shell.jobs.files.start(bool, lambda _: setattr(self, "_running_study", False))

    def under_way(self) -> str:
        return "The study is still being run for its export." if self._running_study else ""

    def stop_study(self) -> None:
        if self._running_study:
            self.closing.set()
            self._shell.jobs.files.start(self.closing.clear)

    def _write(self, path: Path | None, write: Callable[[Path], Any]) -> None:
        if path:
            self._shell.export(path, partial(write, path))


def _write_rows(table: str, path: Path, comparison: Comparison) -> None:
    write_csv_parts(path, table_parts(comparison, table))


def _with(write: Callable[[Path, Comparison], Any], comparison: Comparison, path: Path) -> None:
    write(path, comparison)
