"""Telling whether a program learned its result, or had the answer written into it.

A learner also learns a car whose reverse and forward are swapped, where "push along the velocity" only brakes.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from math import ceil, inf
from statistics import fmean
from typing import NamedTuple

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.random import stream_from_zero
from mcgui.envs.car import COAST
from mcgui.students.agent_player import AdaptedRun
from mcgui.students.errors import NoAnswerError
from mcgui.training.config import Config
from mcgui.training.evaluation import EVALUATION_STEPS
from mcgui.training.run import Run

Begin = Callable[[Config], AbstractContextManager[Run]]  # Gives a new run of the program, in which it may be called.
_TESTS, _STARTS = 16, 3  # Of the greedy policy, while it trains on the swapped car.
_SHARE = 0.25  # Of a program's gain over coasting. So little counts as learning, so that bad luck fails no learner.
_NOT_LEARNED = "It does not pass, since that needs learning:"


class Trained(NamedTuple):
    """What is known of a program's run after training."""

    config: Config
    episodes: int
    steps: int
    greedy_return: float  # On the car that it trained on.
    start_values: list[float]

    @staticmethod
    def of(run: Run, greedy_return: float) -> "Trained":
        """Summarise a trained run of a student's program, with the greedy return that counts for the exercise."""
        own_return = run.metrics()["greedy_return"] if Has.SCRIPT in run.offers else greedy_return
        return Trained(run.config, run.row_count, run.step, own_return, _start_values(run))


def why_not_learned(begin: Begin, trained: Trained, *, is_verified: bool) -> str:
    """A sentence if a program's result does not come from learning. `is_verified`: its updates follow a known rule."""
    config, idle = trained.config, idle_return(trained.config)
    if Has.HILL not in config.offers:
        return ""
    with begin(config) as untrained:
        if trained.greedy_return <= idle:  # There is no gain to explain.
            has_changed = is_verified or _start_values(untrained) != trained.start_values
            return "" if has_changed else f"{_NOT_LEARNED} it is as it began, and no better than coasting."
        enough, swapped = idle + _SHARE * (trained.greedy_return - idle), _swapped(trained)
        knows_already = _brief_return(untrained) >= enough
        if knows_already and _looks_ahead(untrained, swapped, trained.greedy_return):
            return f"{_NOT_LEARNED} it does as well with no training."
    if is_verified and not knows_already:
        return ""
    with begin(swapped) as run:
        while run.outcome is None:
            run.advance(rows=run.row_count + ceil(swapped.run.budget / _TESTS))
            if run.outcome != "diverged" and _brief_return(run) >= enough:
                return ""
    return f"{_NOT_LEARNED} it fails to learn the car when reverse and forward are swapped."


def _swapped(trained: Trained) -> Config:
    """Train a student's program again with reverse and forward swapped, to test that it really learns."""
    config = replace(trained.config, edits=())
    episodes = min(2 * max(trained.episodes, 1), config.run.largest_budget)
    config = config.changed({"run.episodes": episodes, "run.steps": 2 * trained.steps})
    # This passes over the setting's limits: no user may give a negative force.
    return replace(config, env=config.env.model_copy(update={"force": -config.env.values()["force"]}))


def _looks_ahead(untrained: Run, swapped: Config, trained_return: float) -> bool:
    """Whether a student's Agent drives as well untrained as trained, as it can by planning with `task.simulate`."""
    if Has.SCRIPT in untrained.offers:
        return False
    for config in (untrained.config, swapped):
        untrained.reconfigure(config)
        if untrained.metrics()["greedy_return"] < trained_return - 0.1 * abs(trained_return):
            return False
    return True


def _start_values(run: Run) -> list[float]:
    """The action values where the car starts. Empty if the program has none."""
    with suppress(NoAnswerError):
        if Has.ACTION_VALUES in run.offers:
            return run.action_values(run.config.env.usual_start).tolist()
    return []


def _brief_return(run: Run) -> float:
    """The greedy return from a few starts, found without changing the program. −∞ if it has no values yet."""

    def drive() -> float:
        return fmean(run.drive(tuple(each)).episode_return for each in run.config.env.spread_starts(_STARTS).tolist())

    with suppress(NoAnswerError):
        return run.adapter.isolated(drive) if isinstance(run, AdaptedRun) else drive()
    return -inf


def idle_return(config: Config) -> float:
    """The mean return of a few test drives in which the car only coasts. −∞ on other problems."""
    if Has.HILL not in config.offers:
        return -inf
    ranged = Has.ACTION_RANGE in config.env.offers
    car, total, stream = config.env.build_with_range() if ranged else config.env.build(), 0.0, stream_from_zero()
    with np.errstate(over="ignore"):
        for state in config.env.spread_starts(_STARTS).tolist():
            for _ in range(min(config.env.step_limit, EVALUATION_STEPS)):
                state, reward, terminated = car.step(state, 0.0 if ranged else COAST, stream)
                total += reward
                if terminated:
                    break
    return total / _STARTS
