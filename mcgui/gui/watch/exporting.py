"""Watch's exports. What is needed is copied on the worker's thread, and written on another, so the run goes on."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QMenu

from mcgui.core.capabilities import Has, narrowed
from mcgui.core.errors import InputError
from mcgui.gui.panels.plot_panel import PlotPanel, export_for_paper
from mcgui.gui.shared.dialogs import PLOT_TYPES
from mcgui.gui.shared.paper import Material, run_material
from mcgui.gui.watch import animations
from mcgui.gui.watch.session import Session
from mcgui.gui.watch.worker import Command, Worker
from mcgui.gui.workspace import Shell
from mcgui.plots.diagram.picture import diagram_plot
from mcgui.plots.views import all_plots
from mcgui.storage import exports
from mcgui.storage.configs import write_config
from mcgui.storage.results_folders import claimed
from mcgui.storage.starts import repeats_training, same_weights
from mcgui.storage.tables import run_columns, write_csv
from mcgui.storage.weights import weights_for, write_weights, write_weights_csv
from mcgui.training.chains import ChainRun
from mcgui.training.config import Config
from mcgui.training.timeline import Timeline

_NEEDS_START = "This run began from loaded weights. Export everything: the folder then holds all that repeats it."
_GIF = {"gif": "GIF animation"}


def _trained_clone(session: Session) -> Timeline:
    if not session.timeline.head:
        raise InputError("There is nothing to animate yet. Run first.")
    clone = session.timeline.clone()
    clone.run.detach_log(clone.head_rows)  # It may run past the head, while the run itself takes another way.
    return clone


def first_weights_file(session: Session) -> Path | None:
    """The file that the run's first weights were loaded from, if they were, and it still holds them."""
    start, path = session.run.start, session.document.weights_path
    if start is None:
        return None
    with suppress(InputError):
        if path and same_weights(weights_for(path, session.timeline.config)[1], start):
            return path
    raise InputError(_NEEDS_START)


def _repeatable_config(session: Session) -> Config:
    if session.run.start is not None:
        raise InputError(_NEEDS_START)
    return session.timeline.config


class Exporter:
    def __init__(self, shell: Shell, worker: Worker, panels: Sequence[PlotPanel]) -> None:
        self._shell, self._worker, self._panels = shell, worker, panels
        for panel in panels:
            panel.to_paper = partial(self.for_a_paper, panel)

    def fill_menu(self, menu: QMenu, config: Config) -> None:
        menu.addAction("Everything, to a folder…", self.everything)
        menu.addAction("For a paper…", lambda: self.for_a_paper())
        menu.addSeparator()
        if Has.CHAIN in config.offers:
            forms = menu.addMenu("The chain's diagram")
            for form in exports.PICTURE_FORMS:
                forms.addAction(f"{PLOT_TYPES[form]}…", partial(self.diagram, form))
        for panel in self._panels:
            panel.fill_export_menu(menu.addMenu(panel.chooser.currentText()))
        menu.addSeparator()
        table = config.table_name
        menu.addAction(f"{table.capitalize()} as CSV…", lambda: self.table(table))
        if Has.WEIGHTS in config.offers:
            menu.addAction("Weights as NPZ…", lambda: self.weights("npz"))
            menu.addAction("Weights as CSV…", lambda: self.weights("csv"))
        menu.addAction("Configuration as TOML…", self.configuration)
        menu.addSeparator()
        if (Has.HILL | Has.EPISODES) in config.offers:
            menu.addAction("This episode as a GIF…", self.episode_gif)
        if (Has.PLANE | Has.ACTION_VALUES) in config.offers:
            menu.addAction("The value map over training as a GIF…", self.value_gif)

    def everything(self) -> None:
        def gather(session: Session) -> Any:
            run, snapshot = session.run, self._worker.framer.snapshot()
            if run.step < session.timeline.head:  # The folder holds the run up to here, so its plots stop here too.
                so_far = replace(session.document.fork(), branches=session.document.branches)
                snapshot = replace(
                    so_far.snapshot(optimum=snapshot.optimum, path=snapshot.path), watched=snapshot.watched
                )
            return session.timeline.config_so_far(), run.rows, run.weights(), run.start, all_plots(snapshot)

        def write(path: Path, gathered: Any) -> None:
            so_far, rows, weights, start, plots = gathered
            with (
                claimed(path, repeats_training(so_far, start)) as folder,
                folder.publishing(spent=folder.unfinished()) as fresh,
            ):
                exports.write_result(fresh, so_far, [rows], exports.single(weights), start)
                if weights:
                    write_weights_csv(fresh / "weights.csv", so_far, weights)
                exports.write_plots(fresh, plots, exports.PLOT_FORMS)

        self._write(self._shell.dialogs.results_folder("Export everything to"), gather, write)

    def for_a_paper(self, first: PlotPanel | None = None) -> None:
        def gather(session: Session) -> Material:
            timeline, plots = session.timeline, all_plots(self._worker.framer.snapshot())
            # The curves of a rewound run go on past where it stands, and so must its edits.
            config = timeline.config if session.run.step < timeline.head else timeline.config_so_far()
            return run_material(config, plots, session.run.start is not None)

        self._worker.send(gather, partial(export_for_paper, self._shell, self._panels, first))

    def diagram(self, form: str) -> None:
        types = {form: PLOT_TYPES[form]} | PLOT_TYPES
        self._export(
            "diagram", types, lambda session: diagram_plot(narrowed(session.run, ChainRun)), exports.write_plot
        )

    def table(self, name: str) -> None:
        def write(path: Path, rows: Any) -> None:
            write_csv(path, run_columns(0, rows))

        self._export(name, {"csv": "CSV table"}, lambda session: session.timeline.all_rows, write)

    def weights(self, form: str) -> None:
        def write(path: Path, gathered: Any) -> None:
            config, weights = gathered
            write_weights(path, config, exports.single(weights)) if form == "npz" else write_weights_csv(
                path, config, weights
            )

        types = {form: f"{form.upper()} weights"}
        self._export("weights", types, lambda session: (session.timeline.config_so_far(), session.run.weights()), write)

    def configuration(self) -> None:
        self._export("config", {"toml": "TOML configuration"}, _repeatable_config, write_config)

    def episode_gif(self) -> None:
        def write(path: Path, timeline: Timeline) -> None:
            exports.write_gif(
                path, animations.episode_pictures(animations.episode_scene(timeline)), animations.EPISODE_MILLISECONDS
            )

        self._export("episode", _GIF, _trained_clone, write)

    def value_gif(self) -> None:
        in_3d, angles = self._panels[0].in_3d.isChecked(), self._panels[0].surface.angles

        def write(path: Path, timeline: Timeline) -> None:
            exports.write_plot_gif(path, animations.value_plots(timeline, in_3d), angles=angles)

        self._export("values", _GIF, _trained_clone, write)

    def _export(self, stem: str, types: Mapping[str, str], gather: Command, write: Callable[[Path, Any], Any]) -> None:
        self._write(self._shell.dialogs.save_path("Export", stem, types), gather, write)

    def _write(self, path: Path | None, gather: Command, write: Callable[[Path, Any], Any]) -> None:
        if path:
            self._worker.send(gather, lambda gathered: self._shell.export(path, lambda: write(path, gathered)))
