"""Training a program on an exercise's budget, to judge it by its result."""

import functools
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from mcgui.analysis.optimum import find_optimum
from mcgui.checking.learning import Begin, Trained, why_not_learned
from mcgui.checking.mistakes import NO_LEARNING
from mcgui.checking.results import Check
from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.learners.parts.derivation import number
from mcgui.runs.starting import new_run
from mcgui.students.agent_classes import AgentCode
from mcgui.students.agent_player import new_adapted_run
from mcgui.students.describing import describe_agent, with_description, with_script
from mcgui.students.errors import ProgramError
from mcgui.students.guest.server import activity
from mcgui.students.options import GIVE_VALUES
from mcgui.students.programs import Program
from mcgui.students.script_runs import ScriptRun
from mcgui.training.budgets import FOREVER
from mcgui.training.config import Config
from mcgui.training.run import Run

_solving = threading.Lock()
_STEPS_PER_WEIGHT_CHECK = 16  # The very step of a divergence does not matter here.


class Score(NamedTuple):
    """How a program did in training."""

    mean_return: float | None  # None if it diverged, or has no values to drive by.
    passed: bool
    sentence: str
    review: str = ""  # Why it could not be judged.
    curve: tuple[tuple[int, float], ...] = ()  # Some episodes of its first run, and their returns.


class TrainingPlan(NamedTuple):
    """How to train a checked program: its limit of steps, and whether its updates were found to be right."""

    mark: float
    is_verified: bool  # Whether a known rule, with or without named mistakes, gives its updates.
    most_steps: int = FOREVER
    most_without_goal: int = FOREVER  # Steps in a row.


class Yardstick(NamedTuple):
    """The states along some optimal episodes, with their optimal values, for measuring a program's value error."""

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
    """Run a user's Agent for a few steps, so that any error that it has at once is raised."""
    run = new_adapted_run(code, own, own.run.seed)
    with run.adapter.running():
        run.advance(20)
        if Has.ACTION_VALUES in own.offers:
            run.action_values(own.env.usual_start)


def plan_for(source: Config, check: Check, mark: float, *, is_script: bool) -> TrainingPlan:
    """How to train a checked program. An Agent that differs may never reach the goal, so its steps are limited."""
    is_verified = check.verdict != "unchecked" and check.found is not None and check.is_explained
    plan = TrainingPlan(mark, is_verified and NO_LEARNING not in check.mistakes)
    if check.verdict != "differs" or Has.EPISODES not in source.offers or is_script:
        return plan
    with _solving:
        steps, without_goal = _built_in_steps(source)
    return plan._replace(most_steps=3 * steps, most_without_goal=max(5 * without_goal, steps // 3))


@functools.lru_cache(maxsize=1)
def _built_in_steps(source: Config) -> tuple[int, int]:
    """The steps that the built-in method makes in all, and the most that it makes from one goal to the next."""
    run = new_run(source)
    run.advance()
    goals = np.cumsum(run.rows["steps"])[run.rows["reached_goal"] > 0]
    return max(run.step, 100 * source.run.budget), int(np.diff([0, *goals, run.step]).max())


def score_agent(source: Config, code: AgentCode, plan: TrainingPlan, yardstick: Yardstick | None) -> Score:
    """Train an Agent in this process, and judge its greedy return."""

    @contextmanager
    def begin(config: Config) -> Iterator[Run]:
        run = new_adapted_run(code, config, config.run.seed)
        run.adapter.steps_per_check = _STEPS_PER_WEIGHT_CHECK
        with run.adapter.running(), np.errstate(all="ignore"):
            yield run

    return _score(begin, with_description(source, describe_agent(code, source)), source, plan, yardstick)


def score_script(source: Config, program: Program, plan: TrainingPlan) -> Score:
    """Run a script up to an exercise's budget, and judge the greedy return of its values."""

    @contextmanager
    def begin(config: Config) -> Iterator[Run]:
        run = ScriptRun(config)
        try:
            yield run
        finally:
            run.recording.end()

    own = with_script(source, program, {})
    if Has.ACTION_RANGE in own.env.offers or Has.ACTION_RANGE in source.env.offers:
        review = "Nothing could be marked: a script's values can be driven only on the car with three actions."
        return Score(None, False, "Its greedy return is unknown.", review)
    score = _score(begin, own, source, plan, None)
    if source.car.lagged or any(source.car.noise):
        return score._replace(sentence=f"{score.sentence} A script's car has no lag and no noise.")
    return score


def greedy_return(run: Run, source: Config) -> float:
    """The return of a run's greedy policy that counts for an exercise. NaN if a script's values are not found."""
    return run.metrics(source)["greedy_return"] if isinstance(run, ScriptRun) else run.metrics()["greedy_return"]


def _score(begin: Begin, own: Config, source: Config, plan: TrainingPlan, yardstick: Yardstick | None) -> Score:
    """Train a program on each of its seeds, and judge the mean of its greedy returns."""
    returns, errors, stops, failure, first = [], [], [], None, None
    curve: tuple[tuple[int, float], ...] = ()
    for seed in range(own.run.seed, own.run.seed + own.run.runs):
        activity.quiet = False
        with begin(own.changed({"run.seed": seed})) as run:
            try:
                stops += _train(run, plan)
            except ProgramError as error:  # What fails after a script's training is often a plot or a video.
                if not (isinstance(run, ScriptRun) and run.row_count and run.answers):
                    raise
                failure = error
                stops.append(f"After {run.row_count:,} episodes it failed: {error.summary}")
            if run.outcome == "diverged":
                return Score(None, False, f"In training it diverged at step {run.step:,}.")
            activity.quiet = True
            returns.append(greedy_return(run, source))
            first, curve = first or Trained.of(run, returns[0]), curve or _curve(run)
            if yardstick and Has.ACTION_VALUES in own.offers:
                gaps = run.action_values(yardstick.states).max(axis=1) - yardstick.values
                errors.append(np.sqrt(np.mean(gaps**2)))
    if failure and not fmean(returns) >= plan.mark:
        raise failure
    if math.isnan(mean := fmean(returns)):
        sentence = f"It has no greedy return, since its action values were not found. {GIVE_VALUES}"
        return Score(None, False, sentence, "Its values were not found, so its result could not be marked.")
    seeds = f", as a mean over {len(returns)} seeds," if len(returns) > 1 else ""
    sentences = [*stops[:1], f"Its greedy return after training{seeds} is {number(mean, 4)}."]
    if errors:
        sentences.append(f"Along optimal drives, its values have an RMS error of {number(fmean(errors), 3)}.")
    sentences.append(f"The pass mark is {number(plan.mark)}.")
    assert first
    objection = why_not_learned(begin, first, is_verified=plan.is_verified) if mean >= plan.mark else ""
    return Score(mean, mean >= plan.mark and not objection, " ".join([*sentences, objection]).strip(), curve=curve)


def _curve(run: Run) -> tuple[tuple[int, float], ...]:
    """Up to a few hundred of a run's episodes, evenly spaced, with their returns."""
    return tuple(enumerate(run.rows["return"].tolist(), 1))[:: 1 + run.row_count // 500]


def _train(run: Run, plan: TrainingPlan) -> list[str]:
    """Train a run to its end, or else to a plan's limit, and then return a sentence on that."""
    latest_goal = 0
    while run.outcome is None:
        if run.step >= plan.most_steps:
            return [f"Training was stopped after {run.step:,} steps, three times the built-in method's."]
        if run.step >= (hopeless := latest_goal + plan.most_without_goal):
            return [f"Training was stopped after {plan.most_without_goal:,} steps in which it never reached the goal."]
        run.advance(min(plan.most_steps, hopeless) - run.step)
        latest_goal = int(np.max(np.cumsum(run.rows["steps"], dtype=int) * run.rows["reached_goal"], initial=0))
    return []
