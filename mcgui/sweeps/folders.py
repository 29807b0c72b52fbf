"""Writing a sweep's results folder, and resuming or extending the sweep that is in it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from mcgui.storage.exports import COMPARISON, CONFIG, REPORT, table_file, with_run_axis, write_plots
from mcgui.storage.files import file_errors, write_bytes
from mcgui.storage.migrations.results_1 import measured_alike
from mcgui.storage.results_folders import PLANNED, ResultsFolder, locked_folder
from mcgui.storage.tables import TABLE_TYPES, write_csv, write_table
from mcgui.storage.weights import write_weights
from mcgui.sweeps.blocks import RunOptions
from mcgui.sweeps.comparison import Comparison
from mcgui.sweeps.figures import figures_of, plots_of
from mcgui.sweeps.files import load_sweep, sweep_text
from mcgui.sweeps.kept_runs import WEIGHTS, KeptRuns
from mcgui.sweeps.paper_tables import results_table
from mcgui.sweeps.plan import Results, Sweep
from mcgui.sweeps.report import ReportSection, write_report
from mcgui.sweeps.saved import write_comparison
from mcgui.sweeps.scheduler import Scheduler
from mcgui.sweeps.summary import log_parts, runs_table, summary
from mcgui.sweeps.written_files import FILES

REPORT_FORMS = ("png", "csv")
SUMMARY, RUNS = "summary.csv", "runs.csv"
PAPER_TABLES = [f"paper-table.{form}" for form in TABLE_TYPES]


class SweepFolder:
    """A results folder that a sweep is to be written to, with the runs that it has already. See `sweep_folder`."""

    def __init__(self, folder: ResultsFolder, sweep: Sweep, forms: Sequence[str], overwrite: bool) -> None:
        self._folder, self._sweep, self._text = folder, sweep, sweep_text(sweep)
        self._forms = sorted({*REPORT_FORMS, *forms}) if forms else []
        self._tables = {config.table_name: table_file(config) for config in sweep.configs}
        self.kept = KeptRuns(folder)
        self._has_others_runs = bool(self.kept.count_beyond(sweep))
        self._finished = [name for name in folder.present() if name != CONFIG and not name.startswith(f"{WEIGHTS}/")]
        self._published = published = None if overwrite else self.kept.take_published()
        self._is_repeat = bool(published and published.complete and sweep_text(published.sweep) == self._text)
        self._is_repeat &= not self.kept.has_outdated_runs

    def check_nothing_is_lost(self, resuming: bool) -> None:
        """Refuse if writing the sweep would drop the folder's results. Adding runs, values or figures drops none."""
        folder = self._folder
        if self._is_repeat or (resuming and self._is_planned()):
            return
        described = folder.describes_result(CONFIG)
        if self._finished and not (COMPARISON in folder.files and (self._published or described)):
            raise folder.refusal(self._finished[0])
        if not (folder.files or folder.has_list or folder.unfinished() or resuming) and described:
            raise folder.refusal(CONFIG)
        if self._finished or not described:  # Otherwise, runs that do not fit were edited out of the configuration.
            self.kept.check_part_of(self._sweep)

    def check_free(self) -> None:
        """Refuse if one of the sweep's files would replace a file of the user's."""
        names = [CONFIG, COMPARISON, SUMMARY, RUNS, *PAPER_TABLES, *self._tables.values()]
        if self._forms:
            keys = [figure.key or figure.view for figure in figures_of(self._sweep)]
            names += [REPORT, *(f"{key}.{form}" for key in keys for form in self._forms)]
        self._folder.check_free(names)

    def begin(self, finished: Results, keep_weights: bool) -> Scheduler:
        """Make a scheduler for the runs that the folder lacks. If the folder has weights, new runs save theirs too."""
        sweep = self._sweep
        keep_weights = keep_weights or bool(self.kept.weights_of(sweep))
        finished = {**finished, **self.kept.runs_for(sweep, evaluated=sweep.evaluates, with_weights=keep_weights)}
        if not Comparison(sweep, finished).complete:
            self._is_repeat = False
        if not self._is_repeat:
            self._write_plan()
        options = RunOptions(keep_weights=keep_weights)
        return Scheduler(sweep, finished, options, self.kept.saver(sweep), self.kept.files.collect)

    def publish(self, comparison: Comparison) -> None:
        """Replace the folder's result with this comparison's tables, weights, plots and report."""
        folder = self._folder
        spent = [] if self._is_repeat and self._has_others_runs else folder.unfinished()
        with folder.publishing(adding=self._is_repeat, spent=spent) as fresh:
            write_bytes(fresh / CONFIG, self._text.encode())
            write_comparison(fresh / COMPARISON, comparison)
            write_csv(fresh / SUMMARY, summary(comparison))
            write_csv(fresh / RUNS, runs_table(comparison))
            paper_table = results_table(comparison)
            for name in PAPER_TABLES:
                write_table(fresh / name, paper_table)
            for table, file in self._tables.items():
                write_csv(fresh / file, log_parts(comparison, table))
            for run_id, weights in self.kept.read_weights(self._sweep):
                (fresh / WEIGHTS).mkdir(exist_ok=True)
                name = f"{run_id.name}.npz"
                write_weights(fresh / WEIGHTS / name, self._sweep.config_of(run_id), with_run_axis(weights))
            for run_id, run in comparison.results.items():
                self.kept.files.copy(self._sweep.configs[run_id.cell], run.seed, fresh / FILES / run_id.name)
            if self._forms:
                plots = write_plots(fresh, plots_of(comparison), self._forms)
                write_report(fresh, self._sweep.heading, "", [ReportSection(comparison, plots, CONFIG)])
        if not folder.unfinished():
            self.kept.files.clear()

    def _write_plan(self) -> None:
        """Write down which sweep is under way, so that the folder can be the source for resuming it."""
        folder = self._folder
        if set(folder.present()) - {CONFIG} or (folder.unfinished() and not folder.has_list):
            with file_errors(folder.path, "write to"):
                (folder.path / PLANNED).parent.mkdir(exist_ok=True)
            write_bytes(folder.path / PLANNED, self._text.encode())
        else:
            with folder.publishing(spent=[name for name in folder.unfinished() if name == PLANNED]) as fresh:
                write_bytes(fresh / CONFIG, self._text.encode())

    def _is_planned(self) -> bool:
        """Whether this very sweep was begun in the results folder before, and interrupted."""
        planned = self._folder.path / PLANNED
        return planned.exists() and repeats_sweep(planned, self._sweep)


@contextmanager
def sweep_folder(
    path: Path, sweep: Sweep, forms: Sequence[str], overwrite: bool, resuming: bool = False
) -> Iterator[SweepFolder]:
    """Lock and check a folder for a sweep. `forms` are the pictures' formats. `resuming`: it is also the source."""
    with locked_folder(path, lambda config: repeats_sweep(config, sweep)) as results:
        folder = SweepFolder(results, sweep, forms, overwrite)
        if not overwrite:
            folder.check_nothing_is_lost(resuming)
        folder.check_free()
        yield folder


def save_comparison(path: Path, comparison: Comparison, forms: Sequence[str], overwrite: bool = False) -> None:
    """Write a comparison as the folder that `mcgui sweep --out` writes, with pictures in these formats."""
    sweep = comparison.sweep
    with sweep_folder(path, sweep, forms, overwrite) as folder:
        results = {**folder.kept.runs_for(sweep, evaluated=sweep.evaluates), **comparison.results}
        if len(results) > len(comparison.results):
            comparison = Comparison(sweep, measured_alike(sweep, results))
        folder.publish(comparison)


def repeats_sweep(path: Path, sweep: Sweep) -> bool:
    """Whether a configuration file describes this sweep."""
    return sweep_text(load_sweep(path)) == sweep_text(load_sweep(sweep))
