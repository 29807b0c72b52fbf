"""Whether the agent's actions are ε-greedy on its own values, with ties broken at random."""

import math
from typing import NamedTuple

import numpy as np

from mcgui.checking.driving import Recording
from mcgui.checking.results import Mistake
from mcgui.checking.shadows import NEAR
from mcgui.core.records import Array
from mcgui.learners.parts.derivation import number

FALSE_ALARM = 1e-9  # For each count. A check makes fewer than a thousand.
ORDERS = range(3)  # Of a moment's `chosen_from`. An agent may choose before its update or after it.


class BadChoice(NamedTuple):
    mistake: Mistake
    step: int | None  # From 0. None if only the counts are wrong.


def strays(recording: Recording, order: int) -> int:
    """The number of its actions that were not greedy."""
    return int(_choices(recording, order)[1].sum())


def bad_exploration(recording: Recording, order: int, least: float, most: float) -> BadChoice | None:
    """ε is between `least` and `most`."""
    worse, explored = _choices(recording, order)
    return _bad_firsts(recording, worse, explored, most) or _bad_counts(recording, worse, explored, least, most)


def _choices(recording: Recording, order: int) -> tuple[Array, Array]:
    """For each step and action: whether it was not greedy, and whether it was taken all the same."""
    actions = np.array([each.action for each in recording.moments])
    values = np.array([each.chosen_from for each in recording.moments])
    unit = min(recording.trial.config.env.reward_scale, 1.0)  # np.isclose, or a little noise, ties values near zero.
    by_order = values.max(axis=2, keepdims=True) - values > NEAR * (np.abs(values).max(axis=2, keepdims=True) + unit)
    # An episode's first choice may come on either side of the last one's final update, in any style.
    firsts = np.array([[each.time == 0] for each in recording.moments])
    worse = np.where(firsts, by_order.all(axis=1), by_order[:, order])
    return worse, worse & (actions[:, None] == np.arange(worse.shape[1]))


def _bad_firsts(recording: Recording, worse: Array, explored: Array, most: float) -> BadChoice | None:
    """Episodes' first actions are few, so they are counted apart, by how the episode before ended."""

    def is_too_many(steps: Array, chance: float = FALSE_ALARM) -> bool:
        counts, expected = explored[steps].sum(axis=0), most * worse[steps].sum(axis=0) / worse.shape[1]
        pairs = zip([counts.sum(), *counts], [expected.sum(), *expected], strict=True)  # In all, and of each action.
        return any(_too_many(int(count), int(steps.sum()), mean, chance) for count, mean in pairs)

    firsts = np.array([each.time == 0 for each in recording.moments])
    after_goal = np.array([False, *(each.terminated for each in recording.moments[:-1])])
    if is_too_many(~firsts, 1e-3):  # Then it explores too much everywhere.
        return None
    for when, steps in {"": firsts, " after a cut-off": firsts & ~after_goal, " after the goal": after_goal}.items():
        if is_too_many(steps):
            sentence = (
                f"An episode's first action{when} is not chosen for its own state: it was not greedy in "
                f"{explored[steps].sum()} of {steps.sum()} episodes. Do not carry A′ over from the episode before, "
                "whether that was terminated or truncated."
            )
            step = None if most else int((explored.any(axis=1) & steps).argmax())
            return BadChoice(Mistake("wrong-first-action", sentence), step)
    return None


def _bad_counts(recording: Recording, worse: Array, explored: Array, least: float, most: float) -> BadChoice | None:
    steps, actions = worse.shape
    count, chances = int(explored.sum()), worse.sum() / actions
    epsilon = f"ε = {number(most, 3)}" if least == most else f"ε from {number(least, 3)} to {number(most, 3)}"
    if _too_many(count, steps, most * chances) or _too_few(count, steps, least * chances):
        expected = chances * (most if count > most * chances else least)
        sentence = f"It took an action that was not greedy in {count} of {steps} steps, where {epsilon} gives "
        sentence += f"about {expected:.0f}." if expected else "none."
        if not count:
            sentence = f"It never explores. {sentence}"
        return BadChoice(Mistake("wrong-exploration", sentence), None if most else int(explored.any(axis=1).argmax()))
    for action, name in enumerate(recording.trial.config.env.action_names):
        count, steps = int(explored[:, action].sum()), int(worse[:, action].sum())
        if _too_many(count, steps, most * steps / actions) or _too_few(count, steps, least * steps / actions):
            sentence = (
                f"Its random actions are not equally likely. In {steps} steps where {name} was not greedy, it took it "
                f"{count} times, and {epsilon} gives about {most * steps / actions:.0f}."
            )
            return BadChoice(Mistake("wrong-exploration", sentence), None)
    return None


def bad_ties(recording: Recording) -> BadChoice | None:
    moments, names = recording.moments, recording.trial.config.env.action_names
    tied = [step for step, each in enumerate(moments) if (each.chosen_from == each.chosen_from[0, 0]).all()]
    counts = np.bincount(np.array([moments[step].action for step in tied], int), minlength=len(names))
    if not _too_many(int(counts.max()), len(tied), len(tied) / len(names)):
        return None
    sentence = (
        f"Ties are not broken at random: it chose {names[counts.argmax()]} in {counts.max()} of {len(tied)} steps "
        "where all actions tied. np.argmax always gives the first."
    )
    return BadChoice(Mistake("first-tie", sentence), tied[0])


def _too_many(count: int, steps: int, expected: float, chance: float = FALSE_ALARM) -> bool:
    """By the Chernoff-Hoeffding bound, which also holds where each step has a chance of its own."""
    if count <= expected or expected <= 0:
        return count > max(expected, 0)
    surprise = count * math.log(count / expected)
    if count < steps:
        surprise += (steps - count) * math.log((steps - count) / (steps - expected))
    return surprise > -math.log(chance)


def _too_few(count: int, steps: int, expected: float) -> bool:
    return _too_many(steps - count, steps, steps - expected)
