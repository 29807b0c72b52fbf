"""Whether a program's actions are ε-greedy on its own values, and how it breaks ties."""

import math
from typing import NamedTuple

import numpy as np

from mcgui.checking.evidence import NEAR, Evidence
from mcgui.checking.mistakes import Expectation
from mcgui.checking.results import Mistake
from mcgui.core.records import Array
from mcgui.learners.parts.derivation import number

FALSE_ALARM = 1e-9  # For each count. A check makes fewer than a thousand.
_MOST_UNNAMED = 0.5  # An ε that has no name. A larger number is more likely a comparison the wrong way round.


class BadChoice(NamedTuple):
    """A mistake in how a checked program chooses its actions."""

    mistake: Mistake
    step: int | None  # From 0. None if only the counts are wrong.


def bad_exploration(evidence: Evidence, task: Expectation, chance: float = FALSE_ALARM) -> BadChoice | None:
    """The mistake in a program's choices, if a count of them is less likely than `chance` for an ε-greedy policy.

    They may be made before the last update, or after it.
    """
    evidence = evidence.where(np.isfinite(evidence.before.sum(axis=(1, 2))))
    values, found = np.array(evidence.choice_values), []
    # np.isclose, or a little noise, ties values near zero.
    by_order = values.max(axis=2, keepdims=True) - values > NEAR * (np.abs(values).max(axis=2, keepdims=True) + 1)
    # An episode's first choice may come on either side of the last one's final update, in any style.
    by_order = np.where(evidence.time[:, None] == 0, by_order.all(axis=0), by_order)
    strays = by_order & (evidence.action[:, None] == np.arange(evidence.actions))
    explores = strays.any(axis=(1, 2))
    least, most = _epsilons(evidence, task, bool(explores.all()))
    orders = explores if explores.all() else ~explores  # An order that makes every action greedy is the true one.
    for worse, explored in zip(by_order[orders], strays[orders], strict=True):
        bad = _bad_firsts(evidence, worse, explored, most, chance)
        bad = bad or _bad_counts(evidence, worse, explored, least, most, chance)
        if not bad:
            return None
        found.append((explored.sum(), bad))
    return min(found, key=lambda each: each[0])[1]


def _epsilons(evidence: Evidence, task: Expectation, explores: bool) -> tuple[float, float]:
    """The least and the greatest ε that a program may have, by its keyword, its variables or any decay."""
    own = [each[np.isfinite(each)] for each in evidence.like("epsilon")]
    moving = [each for each in own if each.size and np.ptp(each) > 0 and each.max() <= 1]
    has_schedule = task.has_schedule("epsilon")
    if moving:
        return min(map(np.min, moving)), max(map(np.max, moving))
    named = [task.given["epsilon"]] if "epsilon" in task.given else [*evidence.named("epsilon").values()]
    has_own_schedule = has_schedule or any("decay" in name and "trace" not in name for name in evidence.numbers)
    if named and 0 <= min(named) <= max(named) <= 1:
        return 0.0 if has_own_schedule else min(named), max(named)
    decays = any(0 < each[-1] < each[0] <= 1 and (np.diff(each) <= 0).all() for each in evidence.numbers.values())
    return min(task.asked.get("epsilon", 0), 0.05) * (
        not decays and not explores
    ), 1.0 if decays or has_schedule else _MOST_UNNAMED


def _bad_firsts(evidence: Evidence, worse: Array, explored: Array, most: float, chance: float) -> BadChoice | None:
    """The mistake, if a checked program's first actions of episodes are too often not greedy."""

    def is_too_many(steps: Array, chance: float) -> bool:
        counts, expected = explored[steps].sum(axis=0), most * worse[steps].sum(axis=0) / worse.shape[1]
        pairs = zip([counts.sum(), *counts], [expected.sum(), *expected], strict=True)  # In all, and of each action.
        return any(_too_many(int(count), int(steps.sum()), mean, chance) for count, mean in pairs)

    firsts = evidence.time == 0
    after_goal = np.append(False, evidence.terminated[:-1])
    if is_too_many(~firsts, 1e-3):  # Then it explores too much everywhere.
        return None
    for when, steps in {"": firsts, " after a cut-off": firsts & ~after_goal, " after the goal": after_goal}.items():
        if is_too_many(steps, chance):
            sentence = (
                f"An episode's first action{when} is not chosen for its own state: it was not greedy in "
                f"{explored[steps].sum()} of {steps.sum()} episodes. Do not carry A′ over from the episode before, "
                "whether that was terminated or truncated."
            )
            step = None if most else int((explored.any(axis=1) & steps).argmax())
            return BadChoice(Mistake("wrong-first-action", sentence), step)
    return None


def _bad_counts(
    evidence: Evidence, worse: Array, explored: Array, least: float, most: float, chance: float
) -> BadChoice | None:
    """Whether the actions that are not greedy are too many, too few, or unevenly shared."""
    steps, actions = worse.shape
    count, chances = int(explored.sum()), worse.sum() / actions
    epsilon = f"ε = {number(most, 3)}" if least == most else f"ε from {number(least, 3)} to {number(most, 3)}"
    if _too_many(count, steps, most * chances, chance) or _too_many(
        steps - count, steps, steps - least * chances, chance
    ):
        expected = chances * (most if count > most * chances else least)
        sentence = f"It took an action that was not greedy in {count} of {steps} steps, where {epsilon} gives "
        sentence += f"about {expected:.0f}." if expected else "none."
        if not count:
            sentence = f"It never explores. {sentence}"
        return BadChoice(Mistake("wrong-exploration", sentence), None if most else int(explored.any(axis=1).argmax()))
    for action, name in enumerate(evidence.action_names):
        # Whatever ε is, two actions that are both not greedy are taken equally often.
        both = worse[:, action] & (worse.sum(axis=1) == 2)
        count, strays = int(explored[both, action].sum()), int(explored[both].sum())
        if _too_many(max(count, strays - count), strays, strays / 2, chance):
            sentence = f"Its random actions are not equally likely: {name} was {count} of {strays} where half would be."
            return BadChoice(Mistake("wrong-exploration", sentence), None)
    return None


def first_tie(evidence: Evidence, chance: float = 1e-6) -> Mistake | None:
    """The note for a program that takes the first of the actions that tie for the best, more than by `chance`."""
    values = evidence.choice_values[1]
    best = values == values.max(axis=1, keepdims=True)
    tied = (best.sum(axis=1) > 1) & evidence.is_greedy(values) & (values == evidence.choice_values[0]).all(axis=1)
    count = int((evidence.action == best.argmax(axis=1))[tied].sum())
    if not _too_many(count, int(tied.sum()), float((1 / best[tied].sum(axis=1)).sum()), chance):
        return None
    return Mistake("first-tie", "Of actions that tie it takes the first, as np.argmax does. The book allows that.")


def _too_many(count: int, steps: int, expected: float, chance: float) -> bool:
    """Whether a count is so high that its probability is below `chance`.

    It uses the Chernoff-Hoeffding bound, which also holds where each step has a probability of its own.
    """
    if count <= expected or expected <= 0:
        return count > max(expected, 0)
    surprise = count * math.log(count / expected)
    if count < steps:
        surprise += (steps - count) * math.log((steps - count) / (steps - expected))
    return surprise > -math.log(chance)
