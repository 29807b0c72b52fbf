"""Finding the A′ that an n-step agent drew, unseen, for each update that was waiting at the step limit."""

import functools
from collections.abc import Callable

import numpy as np

from mcgui.checking.shadows import Way
from mcgui.checking.stand_ins import BEST
from mcgui.core.records import Array

_MOST_WAITING, _ROUNDS, _BEAM, _TRIED = 32, 12, 2000, 8
_MOST_EXPLORING = 3
Draws = tuple[int, ...]


def may_be_missed(waiting: int, epsilon: float) -> bool:
    """Whether so many draws can be other than greedy that the search may not find them."""
    return waiting > _MOST_WAITING or waiting * epsilon > _MOST_EXPLORING


def best_redraws(misfit: Callable[[Way], Array], waiting: int, actions: int, close: float) -> Way:
    """There are too many to try. Changes of single draws nearly add up, which tells what combinations are worth it."""

    @functools.cache
    def misfit_of(draws: Draws) -> Array:
        return np.nan_to_num(misfit(Way(ending="afresh", redrawn=draws)))

    def size(draws: Draws) -> float:
        return float(np.square(misfit_of(draws)).sum())

    centres: list[Draws] = [(BEST,) * waiting]
    while waiting <= _MOST_WAITING and len(centres) <= _ROUNDS and np.abs(misfit_of(centres[-1])).max() > close:
        centre = centres[-1]
        singles = [[(*centre[:at], each, *centre[at + 1 :]) for each in range(actions)] for at in range(waiting)]
        effects = np.array([[misfit_of(each) for each in row] for row in singles]) - misfit_of(centre)
        fresh = [each for each in _likeliest(misfit_of(centre), effects) if each not in centres][:_TRIED]
        if not fresh:
            break
        centres.append(min(fresh, key=size))
    return Way(ending="afresh", redrawn=min(centres, key=size))


def _likeliest(misfit: Array, effects: Array) -> list[Draws]:
    """A beam search over the updates. `effects` has what each draw for each would add to the misfit."""
    waiting, actions, _ = effects.shape
    basis = np.linalg.qr(effects.reshape(waiting * actions, -1).T)[0]  # Nothing else of the misfit can change.
    misfits, draws = (misfit @ basis)[None], np.zeros((1, 0), int)
    for row in effects @ basis:
        misfits = (misfits[:, None] + row).reshape(-1, row.shape[1])
        kept = np.argsort(np.square(misfits).sum(axis=1), kind="stable")[:_BEAM]
        misfits, draws = misfits[kept], np.column_stack([draws[kept // actions], kept % actions])
    return [tuple(each) for each in draws[: _ROUNDS + _TRIED].tolist()]
