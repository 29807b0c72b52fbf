"""Training an agent in this process, to judge it by its result."""

import functools
import threading
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from mcgui.agents.adapter import Adapter, Code, activity
from mcgui.agents.describing import describe
from mcgui.agents.hosted import HostedOnChain, HostedOnPlane
from mcgui.analysis.optimum import find_optimum
from mcgui.core.capabilities import Has
from mcgui.core.derivation import number
from mcgui.core.records import Array
from mcgui.training.budgets import FOREVER
from mcgui.training.config import Config

_solving = threading.Lock()


class Score(NamedTuple):
    mean_return: float | None  # None if it did not get to the end.
    sentence: str


class Yardstick(NamedTuple):
    """The states on some optimal drives, and their values."""

    states: Array
    values: Array


def yardstick_of(source: Config) -> Yardstick | None:
    if Has.MODEL not in source.offers or Has.ACTION_RANGE in source.learner.requires:
        return None
    with _solving:
        return _yardstick(source.env, source.learner.discount)


@functools.lru_cache(maxsize=1)
def _yardstick(env: Any, discount: float) -> Yardstick:
    optimum = find_optimum(env, discount)
    states = np.concatenate([optimum.drive(tuple(each), 0).path[:-1, :2] for each in env.spread_starts(5)])
    return Yardstick(states, optimum.values(states).max(axis=1))


def try_out(code: Code, own: Config) -> None:
    """A few steps, to raise what would go wrong at once."""
    run = _new_run(code, own, own.run.seed)
    with run.adapter.running():
        run.advance(20)
        if Has.ACTION_VALUES in own.offers:
            run.action_values(own.env.usual_start)


def score(source: Config, code: Code, greedily: bool, yardstick: Yardstick | None, most_steps: int | None) -> Score:
    """The mean over SOURCE's runs of the return in the last tenth of the episodes, or of the greedy return."""
    own, returns, errors = describe(code, source), [], []
    for seed in range(own.run.seed, own.run.seed + own.run.runs):
        activity.quiet = False
        run = _new_run(code, own, seed)
        with run.adapter.running(), np.errstate(all="ignore"):
            run.advance(most_steps or FOREVER)
            if run.outcome == "diverged":
                return Score(None, f"In training it diverged at step {run.step:,}.")
            if run.outcome is None or not run.row_count:
                return Score(None, f"Training ended after {run.step:,} steps, still in episode {run.episode:,}.")
            last = max(run.row_count // 10, 1)
            returns.append(run.metrics()["greedy_return"] if greedily else run.rows["return"][-last:].mean())
            if yardstick and Has.ACTION_VALUES in own.offers:
                gaps = run.action_values(yardstick.states).max(axis=1) - yardstick.values
                errors.append(np.sqrt(np.mean(gaps**2)))
    what = "greedy return after training" if greedily else f"mean return over the last {last:,} episodes of training"
    sentence = f"Its {what} is {number(fmean(returns), 4)}."
    if errors:
        sentence += f" Along optimal drives, its values have an RMS error of {number(fmean(errors), 3)}."
    return Score(fmean(returns), sentence)


def _new_run(code: Code, own: Config, seed: int) -> Any:
    kind = HostedOnChain if Has.CHAIN in own.offers else HostedOnPlane
    return kind(Adapter(code, own, seed), own, seed, None)
