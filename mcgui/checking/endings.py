"""Whether a program's last updates are right: those at the goal, and those at the step limit."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mcgui.checking.mistakes import BOOTSTRAPS, JOINS, SKIPS_AT_GOAL, SKIPS_AT_LIMIT, STOPS, Judgement
from mcgui.checking.replay import BEST, WORST, Ending, right_variants
from mcgui.checking.results import Mistake
from mcgui.learners.parts.derivation import number

_MOST_REDRAWS = 32
_Case = tuple[Mistake | None, dict[str, Any]]  # The fields of a Variant, with the mistake that they are.


def judge_endings(endings: list[Ending], judgement: Judgement, limit_is_terminal: bool) -> int | None:
    """Check a program's updates at the goal and at the step limit. Returns the first wrong step, if any."""
    wrong = []
    for at_goal in (False, True):
        group = [each for each in endings if each.learner.evidence.terminated[each.step] == at_goal]
        group = [each for each in group if np.isfinite(each.best().gap())][:12]
        if group and (mistake := _mistake_of(group, at_goal, judgement, limit_is_terminal)):
            judgement.mistakes.append(mistake)
            wrong += [each.step for each in group if each.best().gap() > 1]
    return min(wrong, default=None)


def _mistake_of(group: list[Ending], at_goal: bool, judgement: Judgement, limit_is_terminal: bool) -> Mistake | None:
    """The mistake that explains all of a program's updates at the goal, or all those at the step limit."""
    evidence, n = group[0].learner.evidence, group[0].learner.credit.n
    cases = list(_cases(at_goal, n, limit_is_terminal))
    joined = [each for each in group if each.step + 1 < len(evidence)]
    for mistake, how in cases if JOINS not in judgement.mistakes else ():
        if all(each.best(**how).gap() <= 1 for each in group):
            return mistake
    if joined and all(_joined(each).gap() <= 1 for each in joined):
        return None if JOINS in judgement.mistakes else JOINS
    if JOINS in judgement.mistakes:  # It does so only at the step limit.
        return _mistake_of(group, at_goal, Judgement(notes=judgement.notes), limit_is_terminal)
    if at_goal and (constant := _constant_at_goal(group)) is not None:
        sentence = f"At the goal it sets a value to {number(constant)}. It should move Q(S, A) toward the reward."
        return Mistake("goal-value-constant", sentence)
    place = "the goal" if at_goal else "the step limit"
    note = Mistake("own-rewards", f"It has a reward of its own at {place}.")
    for mistake, how in cases[: 2 + 2 * (n > 1)]:
        for bonus in _bonuses(group[0], how):
            is_credible = len(group) > 1 or abs(bonus - round(bonus, 2)) < 1e-5
            if is_credible and all(each.best(**how, bonus=bonus).gap() <= 1 for each in group):
                judgement.notes.append(note)
                return mistake
    if at_goal and _depends_on_time_alone(group):
        judgement.notes.append(note)
        return None
    if not at_goal and n > 1 and all(map(_may_be_redrawn, group)):
        if n > _MOST_REDRAWS:
            judgement.doubt = (
                "It agrees until the step limit. It may draw an A′ for each update that waits there, and they are "
                "too many to find."
            )
        return None
    return Mistake("", f"Its update at {place} is not the method's.")


def _cases(at_goal: bool, n: int, limit_is_terminal: bool) -> Iterator[_Case]:
    """The known ways of making an episode's last update, each with its mistake. The right ones come first."""
    flushes = ("all", "afresh") if n > 1 else ("all",)
    yield from ((None, {"flush": each}) for each in flushes)
    other = BOOTSTRAPS if at_goal else None if limit_is_terminal else STOPS
    yield from ((other, {"flush": each, "terminated": not at_goal}) for each in flushes)
    if n == 1:
        yield SKIPS_AT_GOAL if at_goal else SKIPS_AT_LIMIT, {"flush": "nothing"}
        return
    which = "reaches the goal" if at_goal else "is cut off at the step limit"
    missing = Mistake("last-updates-missing", f"Not all the updates that wait are made when an episode {which}.")
    for flush in ("oldest", "one", "nothing", "not newest"):
        yield from ((missing, {"flush": flush, "terminated": each}) for each in (at_goal, not at_goal))
    yield BOOTSTRAPS if at_goal else STOPS, {"flush": "oldest bootstraps", "terminated": False}
    sentence = "A target with fewer than n rewards still has its last value multiplied by γⁿ."
    yield Mistake("ignores-discount", sentence), {"flush": "full power"}


def _joined(ending: Ending) -> Any:
    """Replay an episode's last update as if the next episode's first state and action were its S′ and A′."""
    evidence, step = ending.learner.evidence, ending.step
    return ending.best(terminated=False, flush="oldest", next_state=int(evidence.state[step + 1]))


def _constant_at_goal(group: list[Ending]) -> float | None:
    """The constant to which a checked program sets a value on reaching the goal, if it always does."""
    evidence, steps = group[0].learner.evidence, [each.step for each in group]
    updated, actions = np.divmod(group[0].learner.credit.pair[steps], evidence.actions)
    for states in (updated, evidence.next_state[steps]):
        before, after = evidence.before[steps, states, actions], evidence.after[steps, states, actions]
        is_step_size_one = np.allclose(group[0].learner.rule.rates[steps], 1, atol=1e-3)
        if len(steps) > 1 and np.ptp(after) == 0 and (before != after).any() and not is_step_size_one:
            return float(after[0])
    return None


def _bonuses(ending: Ending, how: dict[str, Any]) -> list[float]:
    """For each possible A′, the bonus reward that best explains a program's last update of an episode."""
    learner, bonuses = ending.learner, []
    for variant in right_variants(learner.evidence, learner.rule, ending.step):
        without, with_one = (
            learner.after(ending.step, variant._replace(**how, bonus=each)).values for each in (0.0, 1.0)
        )
        slope = with_one - without
        bonuses.append(float(np.sum((learner.evidence.after[ending.step] - without) * slope) / np.sum(slope**2)))
    return [each for each in dict.fromkeys(bonuses) if np.isfinite(each)]


def _depends_on_time_alone(group: list[Ending]) -> bool:
    """Whether a program's bonus at the goal depends only on the episode's length, or on the action."""
    evidence, steps = group[0].learner.evidence, [each.step for each in group]
    bonuses = np.array([[*_bonuses(each, {}), 0.0][0] for each in group])
    if not all(each.best(bonus=bonus).gap() <= 1 for each, bonus in zip(group, bonuses, strict=True)):
        return False
    gaps, slack = bonuses[:, None] - bonuses, 1e-4 * np.abs(bonuses).max()
    times, actions = evidence.time[steps], evidence.action[steps]
    later = gaps[times[:, None] >= times]
    return bool(later.max() < slack or later.min() > -slack or gaps[actions[:, None] == actions].max() < slack)


def _may_be_redrawn(ending: Ending) -> bool:
    """Whether an n-step program's last updates are consistent with drawing a new A′ for each of them."""
    least, most = (ending.best(flush="afresh", next_action=each).values for each in (WORST, BEST))
    evidence, middle = ending.learner.evidence, (least + most) / 2
    slack = 0.6 * np.abs(most - least) + 10 * evidence.tolerance[ending.step]
    return bool((np.abs(evidence.after[ending.step] - middle) <= slack).all())
