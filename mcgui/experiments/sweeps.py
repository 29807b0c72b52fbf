"""Comparing configurations over many seeds, from Python and for the command line."""

import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from mcgui.analysis.comparison import Comparison, Judgement, Results
from mcgui.analysis.results import RunResult
from mcgui.analysis.summary import findings, summary
from mcgui.analysis.sweep import Sweep
from mcgui.core.errors import InputError
from mcgui.core.records import Array
from mcgui.experiments.figures import Check, check_figure, figures_of, plots_of
from mcgui.experiments.outcomes import MAX_JOBS, checked_jobs, worker_count
from mcgui.experiments.report import Section, write_report
from mcgui.experiments.sweeping import Sweeping
from mcgui.experiments.training import PathLike, Progress, with_run_keys
from mcgui.plots.model import Plot
from mcgui.plots.scores import every_run
from mcgui.storage.comparisons import read_comparison, table_parts
from mcgui.storage.exports import CONFIG, PLOT_FORMS, RESULT_NAMES, write_plots
from mcgui.storage.saved_runs import SUFFIX
from mcgui.storage.sweep_folders import SweepFolder
from mcgui.storage.sweeps import SweepSource, load_sweep
from mcgui.storage.tables import joined, write_csv, write_csv_parts
from mcgui.training.presets import presets
from mcgui.training.runs import RUN_TYPES

CONNECT_SECONDS = 5
BLOCKS_ON_AN_EXECUTOR = 32  # At once, unless `jobs` says how many it can run.


class SweepResult(Comparison):
    steps_per_second = 0.0  # Of all workers together, over the runs that this call made.

    @property
    def runs(self) -> list[list[RunResult]]:
        """By cell, in the order of the summary's rows, and then by run."""
        return [tally.runs for tally in self.tallies]

    @property
    def table(self) -> dict[str, Array]:
        """The columns of the CSV file, with all runs one after another."""
        return joined(table_parts(self))

    def scores(self, measure: str = "") -> Array:
        """By cell and run. NaN for a run that stopped early."""
        return self.judged(measure).scores.copy()

    def summary(self, measure: str = "", reference: int | None = None) -> dict[str, Array]:
        """A row per cell. Differences are paired by seed, from the `reference` row or else from the best."""
        if reference is not None and reference not in range(len(self.sweep.cells)):
            raise InputError(f"reference cannot be {reference}. The rows are 0 to {len(self.sweep.cells) - 1}.")
        return summary(self, measure, reference)

    def findings(self, measure: str = "") -> list[str]:
        return findings(self, measure)

    def plots(self) -> list[Plot]:
        return plots_of(self)

    def save(self, folder: PathLike, *, plots: bool = True, overwrite: bool = False) -> None:
        save_comparison(Path(folder), self, ["png"] * plots, overwrite)

    def judged(self, measure: str = "") -> Judgement:
        if measure.startswith("greedy") and not self.sweep.evaluates:
            raise InputError(f"This sweep did not drive its final policies. Run it with measure={measure!r}.")
        return super().judged(measure)

    def __repr__(self) -> str:
        return f"<SweepResult: {self.sweep.heading}, {len(self.results):,} runs>"


def sweep(
    source: SweepSource = "sarsa",
    changes: Mapping[str, Any] | None = None,
    *,
    vary: Mapping[str, Any] | None = None,
    runs: int | None = None,
    seed: int | None = None,
    measure: str | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    out: PathLike | None = None,
    plots: bool = True,
    overwrite: bool = False,
    keep_weights: bool = False,
    progress: Progress | None = None,
) -> SweepResult:
    """Run a preset, a TOML file, a dict of tables or a list of these, over the values that `vary` gives for its keys.

    Values are a list, "FROM:TO:COUNT" or "FROM:TO:COUNT:log". Run i of every combination uses `seed` + i. `out` is a
    folder for the results, from which an interrupted sweep resumes; that folder, or a saved comparison, can also be
    the source. Runs go to `executor` if there is one, and otherwise to `jobs` threads.
    """
    saved = None
    if isinstance(source, str | Path) and source not in presets():
        if os.path.isdir(source):  # noqa: PTH112  It never raises.
            source, out = Path(source) / CONFIG, out or source
        elif Path(source).suffix.lower() == SUFFIX:
            saved = read_comparison(Path(source))
    plan = load_sweep(saved.sweep if saved else source, with_run_keys(changes, runs, seed), vary, measure)
    for figure in plan.figures:
        check_figure(plan, figure)
    workers = checked_jobs(jobs or BLOCKS_ON_AN_EXECUTOR) if executor else worker_count(jobs)
    if keep_weights and out is None:
        raise InputError("A sweep writes weights to its folder, and holds none in memory. Name a folder to keep them.")
    finished: Results = saved.results_for(plan) if saved else {}
    folder = None if out is None else SweepFolder(Path(out), plan)
    with folder.claimed(sweep_names(plan), overwrite) if folder else nullcontext():
        if folder:
            finished = {**finished, **folder.finished_runs()}
            finished = {at: run for at, run in finished.items() if not keep_weights or folder.weights_path(at).exists()}
        sweeping = Sweeping(plan, finished, folder, keep_weights)
        result = SweepResult(plan, sweeping.run(workers, executor, progress).results)
        result.steps_per_second = sweeping.steps_per_second
        if folder:
            _write_results(folder, result, ["png"] * plots)
    return result


def save_comparison(
    path: Path, comparison: Comparison, forms: Sequence[str], overwrite: bool = False, check: Check = bool
) -> None:
    """As the folder that `mcgui sweep --out` writes, with pictures in these forms."""
    folder = SweepFolder(path, comparison.sweep)
    with folder.claimed(sweep_names(comparison.sweep), overwrite):
        results = {**folder.finished_runs(), **comparison.results}
        whole = comparison if len(results) == len(comparison.results) else Comparison(comparison.sweep, results)
        _write_results(folder, whole, forms, check)


def sweep_names(plan: Sweep) -> list[str]:
    """Every file that the results of this sweep might have."""
    keys = sorted({figure.key or figure.view for figure in figures_of(plan)})
    return [*RESULT_NAMES, *(f"{key}.{form}" for key in keys for form in PLOT_FORMS)]


def _write_results(folder: SweepFolder, comparison: Comparison, forms: Sequence[str], check: Check = bool) -> None:
    path = folder.path
    folder.finish(comparison)
    write_csv(path / "summary.csv", summary(comparison))
    write_csv(path / "runs.csv", every_run(comparison))
    write_csv_parts(path / f"{RUN_TYPES[comparison.sweep.family].table_name}.csv", table_parts(comparison))
    if forms:
        plots = plots_of(comparison, check=check)
        write_plots(path, plots, sorted({"png", "csv", *forms}))
        write_report(path, comparison.sweep.heading, "", [Section(comparison, plots, CONFIG)])


@contextmanager
def dask_executor(address: str) -> Iterator[tuple[Executor, int]]:
    """An executor on the Dask scheduler at this address, and the number of threads that its workers have."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask, which is an extra. In a checkout: pip install ".[dask]"') from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        if not (threads := sum(client.nthreads().values())):
            raise InputError(f"The Dask scheduler at {address} has no workers. Start one with `dask worker {address}`.")
        yield client.get_executor(pure=False), min(threads, MAX_JOBS)
