"""Training an agent in this process, to judge it by its result."""

import functools
import threading
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from mcgui.analysis.optimum import find_optimum
from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.learners.parts.derivation import number
from mcgui.students.agent_classes import AgentCode
from mcgui.students.agent_player import new_adapted_run
from mcgui.students.describing import describe_agent, with_description
from mcgui.students.guest.server import activity
from mcgui.training.budgets import FOREVER
from mcgui.training.config import Config

_solving = threading.Lock()


class Score(NamedTuple):
    mean_return: float | None  # None if it diverged.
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


def try_out(code: AgentCode, own: Config) -> None:
    """A few steps, to raise what would go wrong at once."""
    run = new_adapted_run(code, own, own.run.seed)
    with run.adapter.running():
        run.advance(20)
        if Has.ACTION_VALUES in own.offers:
            run.action_values(own.env.usual_start)


def score(source: Config, code: AgentCode, yardstick: Yardstick | None, most_steps: int | None) -> Score:
    """The greedy return after training, as the window shows it, and as a mean over SOURCE's runs."""
    own, returns, errors, cut_short = with_description(source, describe_agent(code, source)), [], [], False
    for seed in range(own.run.seed, own.run.seed + own.run.runs):
        activity.quiet = False
        run = new_adapted_run(code, own, seed)
        with run.adapter.running(), np.errstate(all="ignore"):
            run.advance(most_steps or FOREVER)
            if run.outcome == "diverged":
                return Score(None, f"In training it diverged at step {run.step:,}.")
            cut_short, activity.quiet = cut_short or run.outcome is None, True
            returns.append(run.metrics()["greedy_return"])
            if yardstick and Has.ACTION_VALUES in own.offers:
                gaps = run.action_values(yardstick.states).max(axis=1) - yardstick.values
                errors.append(np.sqrt(np.mean(gaps**2)))
    seeds = f", as a mean over {len(returns)} seeds," if len(returns) > 1 else ""
    sentence = f"Its greedy return after training{seeds} is {number(fmean(returns), 4)}."
    if cut_short:
        sentence = f"Training was stopped after {most_steps:,} steps. {sentence}"
    if errors:
        sentence += f" Along optimal drives, its values have an RMS error of {number(fmean(errors), 3)}."
    return Score(fmean(returns), sentence)
