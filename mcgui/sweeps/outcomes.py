"""Carrying one run to its end without a window, and what is kept of it."""

import os
import time
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any

from mcgui.analysis.diagnoses.diagnosis import outcome_message
from mcgui.core.errors import InputError
from mcgui.sweeps.judging.results import RunResult
from mcgui.training.chunks import Chunks
from mcgui.training.config import Config
from mcgui.training.run import Run
from mcgui.training.runs import new_run

CHUNK_SECONDS = 0.05
MAX_JOBS = 1024
LIVE_BYTES = 3 * 2**29  # For the runs that are under way at one time.

PathLike = str | os.PathLike[str]
Progress = Callable[[float], Any]
Begin = Callable[[Config, int], Run]  # Makes the run of a configuration and a seed.


def carry_out(
    config: Config,
    seed: int,
    chunks: Chunks,
    between: Callable[[Run], Any],
    *,
    begin: Begin = new_run,
    evaluate: bool = True,
) -> tuple[Run, RunResult]:
    """`between` is called between chunks, to note progress or to raise."""
    began = time.perf_counter()
    run = begin(config, seed)
    chunks.advance(run)
    while (outcome := run.outcome) is None:
        between(run)
        chunks.advance(run)
    seconds = time.perf_counter() - began
    rows = run.rows if 2 * run.row_count > len(run.log) else run.rows.copy()
    message = "" if outcome == "finished" else outcome_message(run)
    return run, RunResult(seed, outcome, run.step, seconds, rows, dict(run.metrics()) if evaluate else {}, message)


def checked_jobs(jobs: Any) -> int:
    if not (isinstance(jobs, Real) and 1 <= float(jobs) <= MAX_JOBS and jobs % 1 == 0):
        raise InputError(f"jobs cannot be {jobs}. It must be a whole number from 1 to {MAX_JOBS}.")
    return int(float(jobs))


def worker_count(jobs: int | None) -> int:
    """All the cores that this process may use, or fewer if told so. More threads would only take more memory."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return cores if jobs is None else min(checked_jobs(jobs), cores)


def fitting_in_memory(workers: int, configs: Iterable[Config]) -> int:
    """Fewer workers for huge tables, each of which has its weights, traces and their list."""
    largest = max(20 * config.weight_count for config in configs)
    return max(min(workers, LIVE_BYTES // largest), 1)


def with_run_keys(changes: Mapping[str, Any] | None, runs: Any, seed: Any) -> dict[str, Any]:
    if not isinstance(changes or {}, Mapping):
        raise InputError('Changes must be a dict, such as {"learner.n": 4}.')
    return {
        **(changes or {}),
        **{key: value for key, value in (("run.runs", runs), ("run.seed", seed)) if value is not None},
    }
