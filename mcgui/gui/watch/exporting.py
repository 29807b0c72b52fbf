"""Watch's Export menu. The worker copies the data and a background job writes it, so the run goes on."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QMenu

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.gui.panels.plot_panel import PlotPanel, export_for_paper
from mcgui.gui.shared.exports import LOG_EXPORTS, Export, fill_export_menu
from mcgui.gui.shared.paper import PaperContents, run_for_paper
from mcgui.gui.shared.workspace import Shell
from mcgui.gui.watch import animations
from mcgui.gui.watch.session import Session
from mcgui.gui.watch.worker import Worker
from mcgui.plots.diagram.picture import diagram_plot
from mcgui.plots.views import all_plots
from mcgui.runs.timeline import Timeline
from mcgui.storage import exports
from mcgui.storage.configs import write_config
from mcgui.storage.files import file_errors
from mcgui.storage.history import Writer
from mcgui.storage.results_folders import locked_folder, repeats_training, same_weights
from mcgui.storage.tables import run_columns, write_csv
from mcgui.storage.weights import weights_for, write_weights, write_weights_csv
from mcgui.students.runs import ProgramRun
from mcgui.sweeps.plan import RunId
from mcgui.sweeps.written_files import FILES, WrittenFiles
from mcgui.training.chains import ChainRun
from mcgui.training.config import Config

_NEEDS_START = (
    "This run began from loaded weights. Export everything: the folder then holds all that is needed to repeat it."
)
_Prepare = Callable[[Session], Writer]  # It runs on the worker's thread, and returns what writes its copy to a path.


def first_weights_file(session: Session) -> Path | None:
    """The file that the run's first weights were loaded from, if they were, and it still holds them."""
    start, path = session.run.start, session.document.weights_path
    if start is None:
        return None
    with suppress(InputError):
        if path and same_weights(weights_for(path, session.timeline.config)[1], start):
            return path
    raise InputError(_NEEDS_START)


class Exporter:
    """Fills Watch's Export menu."""

    def __init__(self, shell: Shell, worker: Worker, panels: Sequence[PlotPanel]) -> None:
        self._shell, self._worker, self._panels = shell, worker, panels
        for panel in panels:
            panel.to_paper = partial(self._for_paper, panel)

    def fill_menu(self, menu: QMenu, config: Config) -> None:
        in_3d, angles = self._panels[0].in_3d.isChecked(), self._panels[0].surface.angles
        needs: dict[Export, tuple[Has, _Prepare]] = {
            Export.RUN: (Has(0), self._everything),
            Export.FILES: (Has.OWN_CODE, _files),
            Export.DIAGRAM: (Has.CHAIN, _diagram),
            LOG_EXPORTS[config.table_name]: (Has(0), _log),
            Export.WEIGHTS: (Has.WEIGHTS, _weights),
            Export.WEIGHTS_CSV: (Has.WEIGHTS, _weights_csv),
            Export.CONFIG: (Has(0), _config),
            Export.EPISODE_GIF: (Has.HILL | Has.EPISODES, _episode_gif),
            Export.VALUES_GIF: (Has.PLANE | Has.ACTION_VALUES, partial(_values_gif, in_3d, angles)),
        }
        offered = {export: prepare for export, (needed, prepare) in needs.items() if needed in config.offers}
        fill_export_menu(menu, self._shell.dialogs, offered, self._export, self._panels, self._for_paper)

    def _export(self, prepare: _Prepare, path: Path) -> None:
        self._worker.send(prepare, lambda write: self._shell.export(path, partial(write, path)))

    def _everything(self, session: Session) -> Writer:
        """Prepare the export of the run's whole results folder, with its weights and every plot."""
        run, snapshot = session.run, self._worker.frame_builder.snapshot()
        if run.step < session.timeline.head:  # The folder holds the run up to here, so its plots stop here too.
            so_far = replace(session.document.fork(), branches=session.document.branches)
            whole, snapshot = snapshot, so_far.snapshot()
            snapshot.optimum, snapshot.path, snapshot.watched = whole.optimum, whole.path, whole.watched
        config, rows, weights, start = session.timeline.config_so_far(), run.rows, run.weights(), run.start
        plots = all_plots(snapshot)
        files, run_key = WrittenFiles(), (run.config, run.seed)
        if run.step == session.timeline.head:  # A program's files are those of its furthest step.
            files.collect(RunId(0, 0), run)

        def write(path: Path) -> None:
            with (
                locked_folder(path, repeats_training(config, start)) as folder,
                folder.publishing(spent=folder.unfinished()) as fresh,
            ):
                exports.write_result(fresh, config, [rows], exports.with_run_axis(weights), start)
                if weights:
                    write_weights_csv(fresh / "weights.csv", config, weights)
                exports.write_plots(fresh, plots, exports.PLOT_FORMS)
                files.copy(*run_key, fresh / FILES)

        return write

    def _for_paper(self, first: PlotPanel | None = None) -> None:
        """Open the dialog for a paper's figure, with the plot of `first`, or else of every panel."""

        def gather(session: Session) -> PaperContents:
            timeline, plots = session.timeline, all_plots(self._worker.frame_builder.snapshot())
            # The curves of a rewound run go on past where it stands, and so must its edits.
            config = timeline.config if session.run.step < timeline.head else timeline.config_so_far()
            return run_for_paper(config, plots, session.run.start is not None)

        self._worker.send(gather, partial(export_for_paper, self._shell, self._panels, first))


def _files(session: Session) -> Writer:
    """Prepare to export the files that a user's program has written, without replacing any of the user's own."""
    session.revive_agent()
    files, run_key = WrittenFiles(), (session.run.config, session.run.seed)
    files.collect(RunId(0, 0), session.run)
    if not (names := files.of(*run_key)):
        raise InputError(f"{session.run.config.learner.title} has written no files so far.")

    def write(path: Path) -> None:
        for name in names:
            if (path / name).exists():
                raise InputError(f"{path / name} exists already, so nothing was exported. Choose another folder.")
        with file_errors(path, "write to"):
            files.copy(*run_key, path)

    return write


def _diagram(session: Session) -> Writer:
    """Prepare the export of a chain's diagram."""
    if not isinstance(session.run, ChainRun):  # Another run was opened while the file was being named.
        raise InputError("Only a run on a chain has a diagram.")
    plot = diagram_plot(session.run)
    return lambda path: exports.write_plot(path, plot)


def _log(session: Session) -> Writer:
    """Prepare the export of the run's episodes, iterations or errors as CSV."""
    rows = session.timeline.all_rows
    return lambda path: write_csv(path, run_columns(0, rows))


def _weights(session: Session) -> Writer:
    """Prepare the export of the run's weights as NPZ."""
    config, weights = session.timeline.config_so_far(), session.run.weights()
    return lambda path: write_weights(path, config, exports.with_run_axis(weights))


def _weights_csv(session: Session) -> Writer:
    """Prepare the export of the run's weights as CSV."""
    config, weights = session.timeline.config_so_far(), session.run.weights()
    return lambda path: write_weights_csv(path, config, weights)


def _config(session: Session) -> Writer:
    """Prepare the export of the run's configuration as TOML."""
    if session.run.start is not None:
        raise InputError(_NEEDS_START)
    config = session.timeline.config
    return lambda path: write_config(path, config)


def _episode_gif(session: Session) -> Writer:
    """Prepare the export of the present episode as a GIF."""
    timeline = _timeline_to_animate(session)

    def write(path: Path) -> None:
        pictures = animations.episode_pictures(animations.episode_scene(timeline))
        exports.write_gif(path, pictures, animations.EPISODE_MILLISECONDS)

    return write


def _values_gif(in_3d: bool, angles: tuple[float, float], session: Session) -> Writer:
    """Prepare the export of the value map over training as a GIF: flat, or as a surface seen from these angles."""
    timeline = _timeline_to_animate(session)
    return lambda path: exports.write_plot_gif(path, animations.value_plots(timeline, in_3d), angles=angles)


def _timeline_to_animate(session: Session) -> Timeline:
    """A copy of the run's timeline, which a job may replay."""
    if not session.timeline.head:
        raise InputError("There is nothing to animate yet. Run first.")
    session.revive_agent()
    clone = session.timeline.clone()
    if isinstance(clone.run, ProgramRun):
        clone.run.detach_program()
    clone.run.detach_log(clone.head_rows)  # It may run past the head, while the run itself takes another way.
    return clone
