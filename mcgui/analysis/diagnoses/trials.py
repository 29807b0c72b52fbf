"""Testing a remedy for a failing run, by training fresh runs with it on a few seeds.

Their time is estimated from steps and sizes, and never read from a clock, so that a diagnosis repeats exactly.
"""

import math
from collections.abc import Callable
from enum import IntEnum
from statistics import fmean
from typing import NamedTuple

import numpy as np

from mcgui.analysis.chains import is_stable
from mcgui.analysis.diagnoses.problem_facts import drive_length
from mcgui.analysis.diagnoses.symptoms import (
    PATIENCE,
    SLOW,
    Failure,
    Figures,
    drives_clearly_better,
    find_symptom,
    harmless_error,
    performance_of,
    poor_driving,
)
from mcgui.analysis.triad import protection
from mcgui.core.capabilities import Has
from mcgui.runs.starting import new_run
from mcgui.training.chains import ChainRun
from mcgui.training.chunks import Chunks
from mcgui.training.config import Config, is_on_chain
from mcgui.training.run import Run

_MARGIN = 0.85  # Tried runs must clear a higher bar than others, so that luck does not pass for a remedy.


class Effect(IntEnum):
    """How much a remedy helped a failing run: not at all, partly or fully."""

    NONE = 0
    HELPED = 1
    MENDED = 2


class Trial(NamedTuple):
    """The result of trying a remedy on several seeds: its worst effect on any, and the runs' summary statistics."""

    effect: Effect
    seeds: range
    figures: Figures


class TrialTimeError(Exception):
    """Raised when trying another remedy for a failing run would take more time than is allowed."""


class Trials:
    """Tests remedies for one failure by training fresh runs, within a total budget of estimated seconds."""

    def __init__(self, failure: Failure, seconds: float, between: Callable[[], object]) -> None:
        """Prepare to test remedies. The callback `between` is called many times a second, and may raise to cancel."""
        self._failure, self._seconds_left, self._between = failure, seconds, between

    def run(self, config: Config, first_seed: int) -> Trial:
        """Try a configuration on up to eight seeds, fewer if it is slow. Stop at the first seed that is not helped."""
        seconds = _seconds_per_step(config) * _usual_steps(config)
        has_own_features = self._failure.start is not None and config.features and config.features.is_random
        count = 1 if config.learner.is_deterministic or has_own_features else min(max(int(0.6 / seconds), 3), 8)
        if count * seconds > self._seconds_left:
            raise TrialTimeError
        seeds, effect, figures = range(first_seed, first_seed + count), Effect.MENDED, []
        for seed in seeds:
            run = self._train(config, seed)
            with np.errstate(all="ignore"):
                if not (effect := min(effect, self._effect(run))):
                    return Trial(effect, seeds, {})
                figures.append(performance_of(run))
        shared = [name for name in figures[0] if all(name in each for each in figures)]
        summaries = {"longest": max, "highest_value": max, "lowest_value": min}
        return Trial(
            effect, seeds, {name: summaries.get(name, fmean)([each[name] for each in figures]) for name in shared}
        )

    def _train(self, config: Config, seed: int) -> Run:
        run, chunks, cost = new_run(config, seed, self._failure.start), Chunks(0.02), _seconds_per_step(config)
        # A run that needs more steps than this is driving poorly, and could take minutes to finish.
        most = (2 * SLOW * config.run.budget + PATIENCE) * drive_length(config.env)
        last_step = int(min(most, self._seconds_left / cost)) if self._seconds_left < math.inf else most
        while run.outcome is None and run.step < last_step:
            self._between()
            chunks.advance(run, last_step - run.step)
        if run.outcome is None and last_step < most:
            raise TrialTimeError
        if self._seconds_left < math.inf:
            self._seconds_left -= run.step * cost + 0.002
        return run

    def _effect(self, run: Run) -> Effect:
        failure = self._failure
        if run.outcome != "finished" or ((symptom := find_symptom(run)) and symptom.is_numerical):
            return Effect.NONE
        figures = performance_of(run)
        # Slower growth is no remedy, but a rise that theory says will pass is allowed.
        if isinstance(run, ChainRun) and is_on_chain(run.config):
            allowed = harmless_error(run) * (3 if is_stable(run.config) or protection(run.config) else 1)
            return Effect.MENDED if figures["rms_ve"] <= allowed else Effect.NONE
        has_driven = figures.get("success", 0) > 0 or Has.HILL not in run.offers
        if has_driven and not (symptom or poor_driving(run.config, run.rows, run.step, run.metrics, _MARGIN)):
            return Effect.MENDED
        if failure.symptom.is_numerical:  # Sound values are a gain, unless they cost arrivals.
            return Effect(figures.get("success", 0) >= failure.figures.get("success", 0))
        return Effect(drives_clearly_better(figures, failure.figures))


def _usual_steps(config: Config) -> int:
    """An estimate of the training steps in a whole run of this configuration, if it learns well."""
    if Has.EPISODES not in config.offers:
        return config.run.budget
    return min(config.run.budget * min(config.env.step_limit, 2 * drive_length(config.env)), config.run.last_step)


def _seconds_per_step(config: Config) -> float:
    """About how long a step takes on one ordinary core. The factors were fitted to timings of the presets."""
    learner, features, weights = config.learner, config.features, config.weight_count
    if Has.OWN_CODE in config.offers:  # A user's code may do anything, so it is run again only when the user asks.
        return math.inf
    if Has.CHAIN in config.offers:
        return 1e-9 * (30 + 3 * weights * (weights if learner.values()["expected"] else 1))
    if not features:
        return 1e-9 * (40 + 0.022 * weights * learner.updates_per_step)
    active = features.step_size_divisor if features.sparse else features.size
    if Has.ITERATIONS in config.offers:  # The fewer rounds a method usually needs, the more each one costs.
        entries = learner.values()["samples"] * active
        sampling = 0 if learner.values()["sampling"] == "uniform" else 7  # Drives are sampled anew in each round.
        return 1e-9 * entries * (sampling + (300 + 1.3 * features.size) / learner.default_run["iterations"])
    return 1e-9 * (20 + 1.4 * active) * (1 if Has.ACTION_VALUES in config.offers else 3)
