"""Describing a checked program's first wrong step, with the correct method's numbers beside its own."""

from types import SimpleNamespace

import numpy as np

from mcgui.checking.evidence import Evidence
from mcgui.checking.results import Difference
from mcgui.core.records import Array
from mcgui.learners.parts.derivation import Derivation, Equation, Table, number
from mcgui.training.online import state_text

_SHOWN_ROWS = 8


def difference_at(
    evidence: Evidence, step: int, expected: Array | None, equations: list[Equation], symbol: str = ""
) -> Difference:
    """Describe a checked program's wrong step, given the values that it should have left."""
    names, state, next_state = evidence.action_names, evidence.state[step], evidence.next_state[step]
    facts = [("S", _state_name(evidence, state))]
    facts += [("A", names[evidence.action[step]])] if evidence.actions > 1 else []
    facts += [("R", number(evidence.reward[step])), ("S′", _state_name(evidence, next_state))]
    if evidence.ends[step]:
        facts.append(("End", "terminated" if evidence.terminated[step] else "truncated"))
    elif evidence.actions > 1:
        facts.append(("A′", names[evidence.next_action[step]]))
    if expected is None:
        values = Table("The values that it chose from", ("", *names), [("S", *evidence.before[step, state].tolist())])
    else:
        gaps, rows = np.abs(expected - evidence.after[step]), list[tuple[str | float, ...]]()
        before = evidence.before[step - np.isnan(evidence.before[step, 0, 0])]
        for place in sorted(np.ndindex(gaps.shape), key=lambda each: (-np.float32(gaps[each]), each[0] != state)):
            if gaps[place] > evidence.tolerance[step] or not rows:
                written = _state_name(evidence, place[0])
                name = f"{symbol or 'q'}({written}, {names[place[1]]})" if evidence.actions > 1 else f"V({written})"
                role = {next_state: "S′", state: "S"}.get(place[0], "other")
                rows.append((name, role, *(float(each[place]) for each in (before, expected, evidence.after[step]))))
        values = Table(
            "The values after this step", ("value", "state", "before", "expected", "yours"), rows[:_SHOWN_ROWS]
        )
    title = f"Episode {evidence.episode[step] + 1:,}, step {evidence.time[step] + 1:,}"
    seed = evidence.keys.get("run.seed", 0)
    return Difference(
        evidence.keys, seed, int(evidence.index[step]) + 1, title, facts, Derivation(equations, None), values
    )


def error_equations(
    update: SimpleNamespace, discount: float, following: str, estimate: str, n: int = 1
) -> list[Equation]:
    """The target and the error, from what a built-in rule recorded. With n steps, R is their discounted sum."""
    if "error" not in vars(update):
        return []
    old, next_value, error = float(update.estimate), float(update.next_value), float(update.error)
    power, weight, note = (
        ("γ", discount, "")
        if n == 1
        else (f"γ^{{{n}}}", discount**n, f"S is {n - 1} steps back, and R sums {n} discounted rewards.")
    )
    terms = {"R": error + old - weight * next_value, power: weight, following: next_value}
    return [
        Equation("U", f"[R] + [{power}] × [{following}]", terms, error + old, note),
        Equation("δ", f"[U] − [{estimate}]", {"U": error + old, estimate: old}, error),
    ]


def _state_name(evidence: Evidence, index: int) -> str:
    """One of the states of a car or a chain, as text."""
    state = evidence.states[index]
    if len(state) == 1:
        return "the end" if index == len(evidence.states) - 1 else f"index {state[0]:.0f}"
    return state_text(state)
