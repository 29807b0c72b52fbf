"""Runs kept by release 0.1, which drove the final policy for 1000 steps whatever the limit, and took no return."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

from mcgui.core.capabilities import Has
from mcgui.sweeps.judging.results import RunResult
from mcgui.sweeps.plan import Sweep
from mcgui.training.config import Config

OLD_DRIVE_LIMIT = 1000

Place = TypeVar("Place", bound=tuple[int, int])  # A cell, and a run of it.


def is_outdated(run: RunResult) -> bool:
    return "greedy_steps" in run.metrics and "greedy_return" not in run.metrics


def measured_alike(sweep: Sweep, results: Mapping[Place, RunResult]) -> dict[Place, RunResult]:
    """Those that can stand beside new runs. Outdated ones stay as they are only if they serve the sweep alone."""
    if len({id(run) for run in results.values()}) < sweep.total_runs:  # Some place has no run of its own.
        results = {place: run for place, run in results.items() if not _drove_past(run, sweep.cells[place[0]].config)}
    outdated = [place for place, run in results.items() if is_outdated(run)]
    alike = dict(results)
    if not outdated or (len(outdated) == _evaluated_in_full(sweep, results) and not _wants_return(sweep)):
        return alike
    for place in outdated:
        metrics = _present_metrics(results[place], sweep.cells[place[0]].config)
        alike[place] = replace(results[place], metrics=metrics)
        if not metrics and sweep.evaluates:
            del alike[place]
    return alike


def _drove_past(run: RunResult, config: Config) -> bool:
    """Whether an iteration's test drive passed the step limit, which earlier releases allowed."""
    return Has.ITERATIONS in config.offers and run.rows["steps"].max(initial=0) > config.longest_episode


def _evaluated_in_full(sweep: Sweep, results: Mapping[Place, RunResult]) -> int:
    """How many runs have metrics, or 0 if any run is still to be made."""
    return sum(bool(run.metrics) for run in results.values()) if len(results) == sweep.total_runs else 0


def _wants_return(sweep: Sweep) -> bool:
    return "greedy-return" in (sweep.measure, *(figure.measure for figure in sweep.figures))


def _present_metrics(run: RunResult, config: Config) -> dict[str, float]:
    """What the run would score today, where its old scores tell. Otherwise none."""
    car = config.at_step(run.steps).env.values()
    if car["max_steps"] < OLD_DRIVE_LIMIT or car["shaping"]:
        return {}
    steps, success = run.metrics["greedy_steps"], run.metrics["greedy_success"]
    return run.metrics | {"greedy_return": car["step_reward"] * (steps - success) + car["goal_reward"] * success}
