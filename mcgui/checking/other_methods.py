"""Recognising sound methods that the check cannot follow, such as replay, from how their values change.

A program that follows no built-in rule is `unchecked` if it has one of these marks, and otherwise it `differs`.
"""

from itertools import combinations_with_replacement

import numpy as np

from mcgui.checking.credit import Credit
from mcgui.checking.evidence import Evidence
from mcgui.checking.fitting import one_hot, solved
from mcgui.core.records import Array


def other_method(evidence: Evidence, credit: Credit | None) -> str:
    """A sentence on the kind of method that a program's updates look like. Empty if they look like none."""
    if not (evidence.changed & ~evidence.ends).any() and (np.abs(evidence.change) > 0).sum(axis=1).max() > 1:
        return "It learns only when an episode ends, as Monte Carlo and batch methods do."
    if not (credit and credit.n > 1) and _moves_untaken_actions(evidence):
        return "It moves the values of actions that the episode has not taken, as networks, replay and planning do."
    if not credit and _has_drifting_features(evidence):
        return "Its updates spread between states in a way that slowly changes, as a network's do."
    if credit and not credit.traces and (credit.n, credit.place) == (1, "own") and _has_random_errors(evidence, credit):
        return "Its errors have a random part, as those of Double Q-learning or of random rewards do."
    return ""


def _cosines(first: Array, second: Array) -> Array:
    """How nearly parallel two arrays' rows are, from 0 to 1."""
    lengths = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return np.abs(np.sum(first * second, axis=1)) / (lengths + 1e-300)


def _moves_untaken_actions(evidence: Evidence) -> bool:
    """Whether many of a program's updates change actions that their episode has not yet taken, as replay does."""
    taken = np.cumsum(np.eye(evidence.actions)[np.append(0, evidence.action)], axis=0)
    is_untaken = np.append(taken[2:], taken[-1:], axis=0) == taken[np.searchsorted(evidence.episode, evidence.episode)]
    change = np.nan_to_num(evidence.after - evidence.before)
    stray, earlier = ((each * is_untaken[:, None]).reshape(len(change), -1) for each in (change, np.roll(change, 1, 0)))
    is_stray = stray.any(axis=1)
    is_stray &= _cosines(stray, earlier) < 1 - 1e-7  # Traces that were kept move them as they did a step before.
    is_stray &= np.ptp(change, axis=2).max(axis=1) > evidence.tolerance  # A slip may move all actions alike.
    is_wiped = ((evidence.after == 0) & (np.abs(evidence.before) > 0)).any()
    chances = evidence.changed & is_untaken.any(axis=1)
    reached = (change.any(axis=1) & is_untaken)[is_stray].any(axis=0).sum()  # A slip may always move the same action.
    return bool(not is_wiped and reached > 1 and is_stray.sum() > 2 + 0.2 * chances.sum())


def _has_drifting_features(evidence: Evidence) -> bool:
    """Whether the direction of a state's updates slowly turns, as it does when a network learns its features."""
    rows = evidence.ordinary & evidence.changed
    pair = np.bincount(evidence.pair[rows], minlength=1).argmax()
    changes = evidence.change[rows & (evidence.pair == pair)]
    if len(changes) < 6 or (changes != 0).any(axis=0).sum() != len(evidence.states):
        return False
    rank = np.linalg.matrix_rank(changes / np.abs(changes).max(axis=1, keepdims=True), 1e-5)
    return bool(rank > 3 and np.median(_cosines(changes[1:], changes[:-1])) > 0.98)


def _has_random_errors(evidence: Evidence, credit: Credit) -> bool:
    """Whether a program's errors are TD errors only on average, as they are with two tables or a target network.

    A faulty formula is a smooth function of the values. Two hidden estimates differ by about the size of an update.
    """
    all_steps, past = np.arange(len(evidence)), np.roll(evidence.before, 1, axis=0)
    rows = evidence.ordinary & (evidence.time > 0) & np.isfinite(past[:, 0, 0])
    here, following = (evidence.before[all_steps, each] for each in (evidence.state, evidence.next_state))
    estimate, best = here[all_steps, evidence.action], following.max(axis=1)
    usual = np.column_stack([estimate, best, one_hot(evidence.state * len(evidence.states) + evidence.next_state)])
    terms = [estimate, best, following[all_steps, evidence.next_action], *evidence.series("reward")[1:2]]
    slips = [
        usual,
        here,
        following,
        following[all_steps, evidence.action],
        past[all_steps, evidence.state, evidence.action],
    ]
    slips += [*terms, *(first * second for first, second in combinations_with_replacement(terms, 2))]
    scatters = []
    for rate in [np.ones(len(evidence)), *evidence.series("step_size")]:
        columns = np.column_stack(slips) * rate[:, None]
        kept = rows & np.isfinite(columns).all(axis=1)
        scatters.append(
            np.median(np.abs(columns[kept] @ solved(columns[kept], credit.amount[kept]) - credit.amount[kept]))
        )
    own, ahead = solved(usual[rows], credit.amount[rows])[:2]
    size = -own * np.median(np.abs(evidence.change[rows, evidence.pair[rows]]))
    return bool(rows.sum() > 40 and 0 < -0.35 * own < ahead < -1.6 * own and np.nanmin(scatters) > 0.5 * size)
