"""Stored runs that earlier releases measured in another way than new runs are.

Release 0.1 drove the final policy for 1000 steps whatever the step limit, and took no return.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Protocol, TypeVar

from mcgui.core.capabilities import Has
from mcgui.training.config import Config
from mcgui.training.runs import RunResult

OLD_DRIVE_LIMIT = 1000

CellAndRun = TypeVar("CellAndRun", bound=tuple[int, int])


class Sweep(Protocol):
    """The part of a Sweep that this migration needs. The class itself is in a higher layer."""

    @property
    def configs(self) -> Sequence[Config]: ...
    @property
    def total_runs(self) -> int: ...
    @property
    def measures_used(self) -> Sequence[str]: ...
    @property
    def evaluates(self) -> bool: ...


def is_outdated(run: RunResult) -> bool:
    """Whether a run's metrics were measured by release 0.1, which had no `greedy_return`."""
    return "greedy_steps" in run.metrics and "greedy_return" not in run.metrics


def drive_limit(runs: Sequence[RunResult], today: int) -> int:
    """The step limit that was used to evaluate stored runs' policies: `today`, unless release 0.1 evaluated them."""
    return OLD_DRIVE_LIMIT if runs and is_outdated(runs[0]) else today


def metrics_rank(run: RunResult) -> tuple[bool, bool]:
    """A rank for choosing between stored copies of a run: today's metrics beat an old release's, which beat none."""
    return bool(run.metrics), not is_outdated(run)


def measured_alike(sweep: Sweep, results: Mapping[CellAndRun, RunResult]) -> dict[CellAndRun, RunResult]:
    """Convert or drop runs stored by an older release, so that their metrics can be compared with new runs'."""
    if len({id(run) for run in results.values()}) < sweep.total_runs:  # Some run of the sweep is missing, or shared.
        results = {run_id: run for run_id, run in results.items() if not _drove_past(run, sweep.configs[run_id[0]])}
    outdated = [run_id for run_id, run in results.items() if is_outdated(run)]
    alike = dict(results)
    if not outdated or (
        len(outdated) == _evaluated_in_full(sweep, results) and "greedy-return" not in sweep.measures_used
    ):
        return alike
    for run_id in outdated:
        metrics = _present_metrics(results[run_id], sweep.configs[run_id[0]])
        alike[run_id] = replace(results[run_id], metrics=metrics)
        if not metrics and sweep.evaluates:
            del alike[run_id]
    return alike


def _drove_past(run: RunResult, config: Config) -> bool:
    """Whether an old batch run's test episodes went past the step limit, which earlier releases allowed."""
    return Has.ITERATIONS in config.offers and run.rows["steps"].max(initial=0) > config.longest_episode


def _evaluated_in_full(sweep: Sweep, results: Mapping[CellAndRun, RunResult]) -> int:
    """How many of a stored sweep's runs have final metrics, or 0 if the sweep is unfinished."""
    return sum(bool(run.metrics) for run in results.values()) if len(results) == sweep.total_runs else 0


def _present_metrics(run: RunResult, config: Config) -> dict[str, float]:
    """Convert a release 0.1 run's metrics to today's. Empty if the greedy return cannot be derived from them."""
    car = config.at_step(run.steps).env.values()
    if car["max_steps"] < OLD_DRIVE_LIMIT or car["shaping"]:
        return {}
    steps, success = run.metrics["greedy_steps"], run.metrics["greedy_success"]
    return run.metrics | {"greedy_return": car["step_reward"] * (steps - success) + car["goal_reward"] * success}
