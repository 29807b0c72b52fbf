"""ε-greedy action selection, with ties broken at random."""

from mcgui.core.compiled import kernel
from mcgui.core.random import uniform
from mcgui.core.records import Record
from mcgui.core.space import ACTIONS, COAST, FORWARD, REVERSE, ActionValues

# Why an action was taken. The last is exploration that happened on a best action.
GREEDY, TIE, EXPLORED, EXPLORED_BEST = 0, 1, 2, 3
REASONS = ("greedy", "a tie, broken at random", "exploration", "exploration, but a best action")


@kernel
def best_value(values: ActionValues) -> float:
    larger = values[0] if values[0] > values[1] else values[1]
    return larger if larger > values[2] else values[2]


@kernel
def value_of(values: ActionValues, action: int) -> float:
    return values[0] if action == REVERSE else values[1] if action == COAST else values[2]


@kernel
def choose(values: ActionValues, epsilon: float, stream: Record) -> tuple[int, int]:
    """An action, and the reason for it."""
    if epsilon > 0 and uniform(stream) < epsilon:
        action = int(uniform(stream) * ACTIONS)
        return action, EXPLORED_BEST if value_of(values, action) == best_value(values) else EXPLORED
    reverse, coast, forward = values
    if forward > reverse and forward > coast:
        return FORWARD, GREEDY
    if reverse > forward and reverse > coast:
        return REVERSE, GREEDY
    if coast > forward and coast > reverse:
        return COAST, GREEDY
    return _break_tie(values, uniform(stream)), TIE


@kernel
def _break_tie(values: ActionValues, draw: float) -> int:
    """Two or three values are equal and best. NaN gives some action too, and the loop then reports divergence."""
    reverse, coast, forward = values
    if reverse < forward:
        return COAST if draw < 0.5 else FORWARD
    if coast < forward:
        return REVERSE if draw < 0.5 else FORWARD
    if forward < coast:
        return REVERSE if draw < 0.5 else COAST
    return int(draw * ACTIONS)
