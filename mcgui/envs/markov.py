"""The long-run behaviour of a Markov chain. `moves` is its transition matrix, by state and next state."""

import numpy as np

from mcgui.core.blas import single_threaded
from mcgui.core.records import Array


def reachable_from(moves: Array, seeds: Array) -> Array:
    """A mask of the states that a Markov chain can reach from those where `seeds` is positive, themselves included."""
    found = frontier = seeds > 0
    while frontier.any():
        frontier = moves[frontier].any(axis=0) & ~found
        found = found | frontier
    return found


def closed_classes(moves: Array) -> list[Array]:
    """A Markov chain's closed classes, as masks: sets of states that all lead to each other, and to no other state."""
    states, classes = np.arange(len(moves)), []
    candidates = np.ones(len(moves), bool)
    while candidates.any():
        seed = states == candidates.argmax()
        successors, predecessors = reachable_from(moves, seed), reachable_from(moves.T, seed)
        if not (successors & ~predecessors).any():
            classes.append(successors)
        candidates &= ~predecessors
    return classes


def discounted_sums(moves: Array, amounts: Array) -> Array:
    """The sum amounts + moves @ amounts + moves² @ amounts + ..., which must converge."""
    if not (moves.any() and amounts.any()):
        return amounts.copy()
    with single_threaded():
        return np.linalg.solve(np.eye(len(moves)) - moves, amounts)


def long_run_shares(moves: Array, start: Array) -> Array:
    """A Markov chain's long-run fraction of time in each state, which exists even if the chain is periodic.

    Each closed class counts by the chance of falling into it. All other states have a share of exactly zero.
    """
    classes, shares = closed_classes(moves), np.zeros(len(start))
    transient = ~np.any(classes, axis=0)
    entries = start + discounted_sums(moves[np.ix_(transient, transient)].T, start[transient]) @ moves[transient]
    for members in classes:
        # The visits to the others between two visits to one member.
        anchor, *others = np.flatnonzero(members)
        visits = np.append(1.0, discounted_sums(moves[np.ix_(others, others)].T, moves[anchor, others]))
        shares[members] = entries[members].sum() * visits / visits.sum()
    return shares
