"""Training one configuration on one seed or many."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from mcgui.analysis.diagnoses.diagnosis import QUICK_SECONDS, Diagnosis, diagnose
from mcgui.analysis.optimum import Optimum, find_optimum
from mcgui.checking.pages import results_html
from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError, unknown
from mcgui.core.records import Array
from mcgui.experiments.origins import Origin, PathLike, load_origin, with_run_keys
from mcgui.plots.model import Plot
from mcgui.plots.snapshot import Snapshot
from mcgui.plots.views import all_plots
from mcgui.storage import exports
from mcgui.storage.archives import check_room
from mcgui.storage.configs import Source
from mcgui.storage.results_folders import ResultsFolder, locked_folder, repeats_training
from mcgui.storage.tables import joined, run_columns
from mcgui.students.errors import ProgramError
from mcgui.students.options import GIVE_VALUES, with_options
from mcgui.students.programs import AgentSource
from mcgui.students.repeatability import seed_warning
from mcgui.students.script_runs import ScriptRun
from mcgui.sweeps.blocks import RunOptions, run_to_end
from mcgui.sweeps.comparison import Comparison
from mcgui.sweeps.figures import draw_comparison
from mcgui.sweeps.kept_runs import KeptRuns
from mcgui.sweeps.measures import measures_for
from mcgui.sweeps.plan import Contender, FigureSpec, Results, RunId, Sweep
from mcgui.sweeps.scheduler import Progress, Scheduler, worker_count
from mcgui.sweeps.written_files import FILES, WrittenFiles
from mcgui.training.config import Config
from mcgui.training.run import Run, Weights
from mcgui.training.runs import RunResult, table_bytes


@dataclass(frozen=True)
class Result:
    """The runs of one trained configuration, with their logs and weights: what `mcgui.train` returns."""

    origin: Origin = field(repr=False)
    runs: list[RunResult]
    weights: Weights = field(repr=False)  # The first axis is the run.
    steps_made: int  # By this call: a resumed folder or a saved run had some already.
    seconds: float  # The wall time of those steps, without compiling and the final evaluation.
    _first_run: Run | None = field(repr=False)
    _files: WrittenFiles = field(repr=False)
    _failures: dict[int, ProgramError] = field(repr=False)  # By run. `train` raises the first once the rest is kept.

    @property
    def config(self) -> Config:
        return self.origin.config

    @property
    def steps(self) -> int:
        return sum(run.steps for run in self.runs)

    @property
    def steps_per_second(self) -> float:
        return self.steps_made / self.seconds if self.seconds else 0.0

    @cached_property
    def first_run(self) -> Run:
        """The first run in its final state. A results folder lacks that, so after resuming it is trained again."""
        config, begin = self.config, self.origin.begin
        return self._first_run or run_to_end(config, config.run.seed, begin=begin)[0]

    @property
    def table(self) -> dict[str, Array]:
        """The columns of the CSV file, with all runs one after another."""
        return joined(run_columns(index, run.rows) for index, run in enumerate(self.runs))

    def files(self, run: int = 0) -> dict[str, Path]:
        """Where the files are that your program wrote in a run, by the names that it gave them."""
        return self._files.of(self.config, self.runs[run].seed)

    def findings(self) -> list[str]:
        """Sentences about your program's result: why it has only one run, how its values were read, what it wrote."""
        sentences = [self.runs[0].warning] if self.runs[0].warning else []
        if Has.SCRIPT in self.config.offers and isinstance(run := self.first_run, ScriptRun):
            expression, _, error = run.value_source()
            if expression and not error:
                kind = "" if Has.ACTION_VALUES in run.offers else ", one for each state, so there is no greedy policy"
                sentences.append(f"Its values were read as {expression}{kind}")
            else:
                sentences.append(
                    f"{error or 'Its values were not found.'} So there is no map or greedy policy. {GIVE_VALUES}"
                )
        return [*sentences, *self._files.describe(self.config, self.runs[0].seed)]

    @property
    def main_column(self) -> str:
        """The name of the log's column by which the runs are judged."""
        if Has.ERRORS in self.config.offers:
            return "rms_ve"
        return "return" if (Has.JUDGED_BY_RETURN | Has.EPISODES) in self.config.offers else "steps"

    def curves(self, column: str = "") -> np.ma.MaskedArray:
        """A column of the table with a row per run, masked where a run had stopped. By default, the main one."""
        table, column = self.table, column or self.main_column
        if column not in table:
            raise unknown("column", column, table)
        lengths = np.array([len(run.rows) for run in self.runs])
        missing = np.arange(lengths.max()) >= lengths[:, None]
        values = np.zeros(missing.shape)
        values[~missing] = table[column]
        return np.ma.masked_array(values, missing)

    def diagnose(self, seconds: float = QUICK_SECONDS) -> Diagnosis | None:
        """Why the first run failed, or None if it did not. Remedies are tried for about this many seconds at most."""
        return diagnose(self.first_run, seconds)

    def plots(self) -> list[Plot]:
        """The main plots of the first run and, if there are several, the mean curve with its band."""
        run = self.first_run

        def optimum_of(config: Config) -> Optimum | None:
            return find_optimum(config.env, config.learner.discount) if Has.MODEL in config.offers else None

        with np.errstate(all="ignore"):
            snapshot = Snapshot(run, run.rows, optimum=optimum_of(run.current), optimum_of=optimum_of)
            plots = all_plots(snapshot, brief=True)
        if len(self.runs) > 1:
            comparison = Comparison(
                _as_sweep(self.config), {RunId(0, number): each for number, each in enumerate(self.runs)}
            )
            plots.append(draw_comparison(comparison, FigureSpec(key=exports.MEAN_CURVE)).plot)
        return [plot for plot in plots if plot.layers]

    def _repr_html_(self) -> str:
        """How Jupyter and Colab show it: a table of the runs, and the plots."""
        runs, measures = self.runs, measures_for(self.config.offers)
        columns = {"Seed": [str(run.seed) for run in runs], "Outcome": [run.outcome for run in runs]}
        columns[f"{self.first_run.step_name.capitalize()}s"] = [f"{run.steps:,}" for run in runs]
        for name in dict.fromkeys(name for run in runs for name in run.metrics):
            scores = [run.metrics.get(name, np.nan) for run in runs]
            columns[measures[name.replace("_", "-")].label] = [
                "" if np.isnan(each) else f"{each:.5g}" for each in scores
            ]
        sentences = [*dict.fromkeys(run.message for run in runs if run.message)][:3]
        if (mark := self.first_run.current.pass_mark) is not None:
            met = sum(run.metrics.get("greedy_return", -np.inf) >= mark for run in runs)
            sentences.append(f"Runs whose greedy return meets the pass mark of {mark:g}: {met:,} of {len(runs):,}.")
        title = f"{self.config.title()}, on {self.config.variant}"
        return results_html(title, "After training", columns, [*sentences, *self.findings()], self.plots())

    def save(self, folder: PathLike, *, plots: bool = True, overwrite: bool = False) -> None:
        if not self.weights and Has.WEIGHTS in self.config.offers:
            raise InputError("This result has no weights to save. Train with keep_weights=True.")
        with locked_folder(Path(folder), repeats_training(self.config, self.origin.start)) as results:
            _check_folder(results, self.origin, overwrite)
            self._publish(results, plots)

    def _publish(self, folder: ResultsFolder, plots: bool) -> None:
        """Write the result's files into a locked folder, in place of the earlier result."""
        with folder.publishing(spent=folder.unfinished()) as fresh:
            exports.write_result(fresh, self.config, [run.rows for run in self.runs], self.weights, self.origin.start)
            for number, run in enumerate(self.runs):
                self._files.copy(self.config, run.seed, fresh / self._files_folder(number))
            if plots:
                exports.write_plots(fresh, self.plots(), ["png"])

    def _files_folder(self, run: int) -> str:
        """Where in a results folder a run's own files go."""
        return FILES if len(self.runs) == 1 else f"{FILES}/run-{run}"

    def _leave_files_to(self, folder: Path) -> None:
        """Delete the temporary copies of the files that the runs wrote, now that this results folder has them."""
        for number, run in enumerate(self.runs):
            self._files.note_published(self.config, run.seed, folder / self._files_folder(number), self.files(number))
        self._files.clear()


def train(
    source: Source = "sarsa",
    changes: Mapping[str, object] | None = None,
    *,
    agent: AgentSource | None = None,
    values: str | None = None,
    python: PathLike | None = None,
    arguments: Sequence[str] = (),
    runs: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    weights: PathLike | None = None,
    fastest: str | None = None,
    binning: str | None = None,
    out: PathLike | None = None,
    plots: bool = True,
    overwrite: bool = False,
    keep_weights: bool = True,
    progress: Progress | None = None,
) -> Result:
    """Train a preset, a TOML file or a dict of tables, with the dotted keys of `changes` on top; or a saved run.

    Run i uses `seed` + i. `weights` is an exported file or a plain table to start from, with `fastest` and `binning`
    as in `evaluate`. `out` is a folder for the results, from which interrupted training resumes. `progress` is called
    now and then with the share that is done. `agent` is the file or class of your own agent, which takes the place of
    the source's learner. The source may also be your own script or notebook: `values` is an expression for its action
    values in `state`, `python` is the Python to run it with, and `arguments` are its own.
    """
    workers = worker_count(jobs)
    (source,), (agent,) = with_options([source], [agent], values, python, arguments)
    origin = load_origin(source, with_run_keys(changes, runs, seed), weights, agent, fastest=fastest, binning=binning)
    if (asked := origin.config.run.runs) > 1 and (warning := seed_warning(origin.config)):
        logging.getLogger("mcgui").warning("Only one of the %d runs is made. %s", asked, warning)
        origin = origin._replace(config=origin.config.changed({"run.runs": 1}))
    config, keep_weights = origin.config, keep_weights or out is not None
    kept_bytes = 8 * config.weight_count if keep_weights else 0
    check_room(config.run.runs, config.run.runs * (table_bytes(config) + kept_bytes))
    with nullcontext() if out is None else locked_folder(Path(out), repeats_training(config, origin.start)) as folder:
        result = _train(
            origin, _check_folder(folder, origin, overwrite) if folder else None, keep_weights, workers, progress
        )
        if folder:
            has_crashed = isinstance(first := result._first_run, ScriptRun) and not first.answers
            result._publish(folder, plots and not has_crashed)
            if Has.OWN_CODE in config.offers:
                result._leave_files_to(folder.path)
    if result._failures:
        number, failure = min(result._failures.items())
        seed, count = result.runs[number].seed, len(result._failures)
        notes = [f"{count:,} of {len(result.runs):,} runs failed, first on seed {seed}."] if result.runs[1:] else []
        notes += [f"The episodes so far are kept in {out}.", *result._files.describe(config, seed)]
        raise _with_notes(failure, notes)
    return result


def _with_notes(failure: ProgramError, notes: list[str]) -> ProgramError:
    """Add a line to the error from a user's program that says where its finished runs and files were kept."""
    return replace(failure, traceback=f"{failure.traceback}\n{' '.join(notes)}".strip("\n"))


def _as_sweep(config: Config) -> Sweep:
    """Wrap one configuration as a sweep, so that the sweep scheduler can train its seeds."""
    return Sweep((Contender(config.title(), config),), {})


def _check_folder(folder: ResultsFolder, origin: Origin, overwrite: bool) -> KeptRuns:
    """Refuse a folder whose results or user's files training would replace. Returns its finished runs."""
    kept = KeptRuns(folder, origin.digest)
    if not overwrite:
        folder.check_empty()
        kept.check_part_of(_as_sweep(origin.config))
    folder.check_free(exports.result_names(origin.config, origin.start))
    return kept


def _train(
    origin: Origin, kept: KeptRuns | None, keep_weights: bool, workers: int, progress: Progress | None
) -> Result:
    """Train the runs that are not among those `kept`, and gather all runs into a result."""
    sweep, stacked, first = _as_sweep(origin.config), Weights(), list[Run]()
    write, files = (kept.saver(sweep), kept.files) if kept else (None, WrittenFiles())
    failures: dict[int, ProgramError] = {}

    def stack(run_id: RunId, weights: Weights) -> None:
        for name, array in weights.items():
            if name not in stacked:
                stacked[name] = np.empty((sweep.runs, *array.shape), array.dtype)
            if array.shape != stacked[name].shape[1:]:  # Only a user's agent can do this.
                raise InputError(
                    f"The runs' {name} differ in shape, so one file cannot hold them. Make one run at a time."
                )
            stacked[name][run_id.run] = array

    def keep(results: Results, weights: Mapping[RunId, Weights]) -> None:
        if write:
            write(results, weights)
        for run_id, each in weights.items():
            stack(run_id, each)

    def ended(run_id: RunId, run: Run) -> None:
        if run_id.run == 0:
            first.append(run)
        failure = run.fault if isinstance(run, ScriptRun) and run.outcome is None else None
        if keep_weights or run_id.run == 0 or failure:
            files.collect(run_id, run)
        if failure and not kept:  # Nothing would be kept of the other runs.
            raise _with_notes(failure, files.describe(run.config, run.seed))
        if failure:
            failures[run_id.run] = failure

    finished = kept.runs_for(sweep, evaluated=True, with_weights=Has.WEIGHTS in origin.config.offers) if kept else {}
    for run_id, weights in kept.read_weights(sweep) if kept else ():
        stack(run_id, weights)
    options = RunOptions(origin.begin, evaluate=True, keep_weights=keep_weights, stop_at_failure=True, keep_failed=True)
    scheduler = Scheduler(sweep, finished, options, keep, ended)
    results = scheduler.run(min(workers, sweep.runs), progress=progress).results
    runs = list(results.values())
    steps_made = max(scheduler.steps_made - origin.steps, 0)
    first_run = first[0] if first else None
    return Result(origin, runs, stacked, steps_made, scheduler.training_seconds, first_run, files, failures)
