"""Training one configuration on one seed or many."""

import os
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from mcgui.analysis.comparison import Comparison, Place
from mcgui.analysis.optimum import find_optimum
from mcgui.analysis.results import RunResult
from mcgui.analysis.sweep import Contender, Figure, Sweep
from mcgui.core.errors import InputError, unknown
from mcgui.core.records import Array
from mcgui.experiments.outcomes import CHUNK_SECONDS, carry_out, fitting_in_memory, worker_count
from mcgui.plots.comparisons import draw
from mcgui.plots.look import Look
from mcgui.plots.model import Plot
from mcgui.plots.views import all_plots
from mcgui.storage import exports
from mcgui.storage.archives import check_room
from mcgui.storage.configs import Source, load_config
from mcgui.storage.files import claim_folder
from mcgui.storage.tables import joined, run_columns
from mcgui.storage.weights import read_weights
from mcgui.training.car_run import CarRun
from mcgui.training.chunks import Chunks
from mcgui.training.config import Config
from mcgui.training.run import Run, Weights
from mcgui.training.runs import table_bytes, warmed_up

Progress = Callable[[float], Any]
PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Result:
    config: Config
    runs: list[RunResult]
    weights: Weights = field(repr=False)  # The first axis is the run.
    seconds: float  # The wall time of training, without compiling and the final evaluation.
    first_run: Run = field(repr=False)

    @property
    def steps(self) -> int:
        return sum(run.steps for run in self.runs)

    @property
    def steps_per_second(self) -> float:
        return self.steps / self.seconds

    @property
    def table(self) -> dict[str, Array]:
        """The columns of the CSV file, with all runs one after another."""
        return joined(run_columns(index, run.rows) for index, run in enumerate(self.runs))

    def curves(self, column: str = "") -> np.ma.MaskedArray:
        """A column of the table with a row per run, masked where a run had stopped. By default, steps or rms_ve."""
        table, column = self.table, column or ("rms_ve" if self.config.family == "prediction" else "steps")
        if column not in table:
            raise unknown("column", column, table)
        lengths = np.array([len(run.rows) for run in self.runs])
        missing = np.arange(lengths.max()) >= lengths[:, None]
        values = np.zeros(missing.shape)
        values[~missing] = table[column]
        return np.ma.masked_array(values, missing)

    def plots(self) -> list[Plot]:
        """The main plots of the first run and, if there are several, the mean curve with its band."""
        run = self.first_run
        optimum = find_optimum(run.current.env, run.current.learner.discount) if isinstance(run, CarRun) else None
        with np.errstate(all="ignore"):
            plots = all_plots(Look(run, run.rows, optimum=optimum), brief=True)
        if len(self.runs) > 1:
            sweep = Sweep((Contender(self.config.title(), self.config),), {})
            comparison = Comparison(sweep, {Place(0, number): each for number, each in enumerate(self.runs)})
            plots.append(draw(comparison, Figure(key=exports.MEAN_CURVE)).plot)
        return [plot for plot in plots if plot.layers]

    def save(self, folder: PathLike, *, plots: bool = True, overwrite: bool = False) -> None:
        if not self.weights:
            raise InputError("This result has no weights to save. Train with keep_weights=True.")
        folder, names = Path(folder), exports.RESULT_NAMES
        claim_folder(folder, names, overwrite)
        with exports.replacing_results(folder, names):
            exports.write_result(
                folder, self.config, [run.rows for run in self.runs], self.weights, self.first_run.start
            )
            if plots:
                exports.write_plots(folder, self.plots(), ["png"])


def with_run_keys(changes: Mapping[str, Any] | None, runs: Any, seed: Any) -> dict[str, Any]:
    if not isinstance(changes or {}, Mapping):
        raise InputError('Changes must be a dict, such as {"learner.n": 4}.')
    return {
        **(changes or {}),
        **{key: value for key, value in (("run.runs", runs), ("run.seed", seed)) if value is not None},
    }


def train(
    source: Source = "sarsa",
    changes: Mapping[str, Any] | None = None,
    *,
    runs: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    weights: PathLike | None = None,
    out: PathLike | None = None,
    plots: bool = True,
    overwrite: bool = False,
    keep_weights: bool = True,
    progress: Progress | None = None,
) -> Result:
    """Train a preset, a TOML file or a dict of tables, with the dotted keys of `changes` on top.

    Run i uses `seed` + i. `weights` is an exported file to start from. `out` is a folder for the results.
    `progress` is called now and then with the share that is done.
    """
    config, workers = load_config(source, with_run_keys(changes, runs, seed)), worker_count(jobs)
    keep_weights = keep_weights or out is not None
    kept_bytes = keep_weights * 8 * config.learner.weight_count(config.features)
    check_room(config.run.runs, config.run.runs * (table_bytes(config) + kept_bytes))
    start = None if weights is None else _first_weights(weights, config)
    if out is not None:
        claim_folder(Path(out), exports.RESULT_NAMES, overwrite)
    result = _Training(config, start, keep_weights).on_threads(
        fitting_in_memory(min(workers, config.run.runs), [config]), progress
    )
    if out is not None:
        result.save(out, plots=plots, overwrite=overwrite)
    return result


def _first_weights(path: PathLike, config: Config) -> Weights:
    if not isinstance(path, str | os.PathLike):
        raise InputError("weights must be the path of an exported NPZ file.")
    theirs, weights = read_weights(Path(path))
    for seed in {config.run.seed, config.run.seed + config.run.runs - 1}:
        if config.changed({"run.seed": seed}).weight_meaning() != theirs.weight_meaning():
            raise InputError(
                f"The weights in {path} do not fit this configuration. They need the features or network, and the "
                f"track, that they were trained with; random features also need their seed, {theirs.run.seed}."
            )
    return weights


class _Training:
    def __init__(self, config: Config, start: Weights | None, keep_weights: bool) -> None:
        self.config, self.start, self.keep_weights = config, start, keep_weights
        self.waiting = iter(range(config.run.runs))
        self.results: dict[int, RunResult] = {}
        self.weights: Weights = {}
        self.under_way: dict[int, float] = {}
        self.cancelled = threading.Event()

    def on_threads(self, workers: int, progress: Progress | None) -> Result:
        """Even one worker gets a thread, so that Ctrl-C reaches the caller at once and never lands in the compiler."""
        pool = ThreadPoolExecutor(workers, "mcgui")
        try:
            pool.submit(self._prepare).result()
            began = time.perf_counter()
            futures = [pool.submit(self._work, worker) for worker in range(workers)]
            while (state := wait(futures, 0.1, FIRST_EXCEPTION)).not_done:
                for future in state.done:
                    future.result()
                if progress:
                    progress((len(self.results) + sum(self.under_way.copy().values())) / self.config.run.runs)
            wall, busy = time.perf_counter() - began, sum(future.result() for future in futures)
        finally:
            self.cancelled.set()
            pool.shutdown(wait=False)
        runs = [self.results[index] for index in range(self.config.run.runs)]
        return Result(self.config, runs, self.weights, wall * sum(run.seconds for run in runs) / busy, self.first_run)

    def _prepare(self) -> None:
        example = warmed_up(self.config, self.start)
        if self.keep_weights:
            runs = self.config.run.runs
            self.weights = {name: np.empty((runs, *each.shape), each.dtype) for name, each in example.weights().items()}

    def _work(self, worker: int) -> float:
        def between(run: Run) -> None:
            if self.cancelled.is_set():
                raise CancelledError
            self.under_way[worker] = run.progress

        began, chunks = time.perf_counter(), Chunks(CHUNK_SECONDS)
        for index in self.waiting:
            if self.cancelled.is_set():
                break
            run, result = carry_out(self.config, self.config.run.seed + index, chunks, between, start=self.start)
            for name, array in run.weights().items() if self.keep_weights else ():
                self.weights[name][index] = array
            self.results[index], self.under_way[worker] = result, 0.0
            if index == 0:
                self.first_run = run
            del run  # Before the next one is made.
        return time.perf_counter() - began
