"""The points that a checked program earns in an exercise, or the reason why a person should look."""

from dataclasses import replace

from mcgui.checking.mistakes import NO_LEARNING
from mcgui.checking.results import Check
from mcgui.checking.trials import why_unchecked
from mcgui.training.config import Config
from mcgui.training.exercises import Exercise

OUT_OF_TIME = "Time ran out."


def with_points(check: Check, exercise: Exercise, source: Config | None) -> Check:
    """A check's result with the points that it earns in the exercise, or else why a person should review it.

    Where only one of the rule and the result can be judged, it carries the other's points too.
    """
    points, has_mark = exercise.points, exercise.pass_mark is not None
    has_rule = source is None or not why_unchecked(source, has_actor=True, has_values=True)
    check = replace(check, full_points=points.total if exercise else None)
    if review := _review(check, has_rule, has_mark):
        return replace(check, points=None, review=review)
    for_rule = (points.rule if has_mark else points.total) if has_rule else 0
    for_result = points.total - for_rule
    prices = {NO_LEARNING.name: for_rule} | dict(points.prices)
    costs = {each.name: prices.get(each.name, points.mistake) for each in check.mistakes}
    costs |= {each.name: prices.get(each.name, 0) for each in check.notes}
    if check.verdict == "differs" and not (check.mistakes and check.is_explained):
        costs = {"an update that no rule explains": for_rule}
    earned = max(for_rule - sum(costs.values()), 0), for_result if check.passed else 0
    lost = ", ".join(f"−{cost:g} for {name}" for name, cost in costs.items() if cost)
    parts = [f"{earned[0]:g} of {for_rule:g} for the rule{f' ({lost})' if lost else ''}"] * has_rule
    parts += [f"{earned[1]:g} of {for_result:g} for the result"] * has_mark
    return replace(check, points=round(sum(earned), 6), scoring=f"{', and '.join(parts)}.")


def _review(check: Check, has_rule: bool, has_mark: bool) -> str:
    """Why a program can be given no points, or nothing if it can."""
    if check.verdict == "timeout":
        return OUT_OF_TIME
    if check.verdict == "error":
        return "Nothing could be marked: it stopped with an error."
    if check.review:
        return check.review
    if has_rule and check.verdict == "unchecked":
        return "The method can be checked, and this program could not be."
    if not (has_rule or has_mark):
        return "Nothing could be marked: the method cannot be checked, and there is no pass mark."
    return ""
