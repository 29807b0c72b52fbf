"""Weights to hold a run on a chain against: the best possible ones, and the TD fixed point."""

import functools
from typing import NamedTuple

import numpy as np

from mcgui.core.blas import single_threaded
from mcgui.core.records import Array
from mcgui.envs.chain import ChainModel
from mcgui.envs.markov import discounted_sums
from mcgui.training.chain_metrics import error_reference
from mcgui.training.config import Config


class Solution(NamedTuple):
    weights: Array  # Of all that give these values, those nearest to the first weights, where learning would end.
    values: Array
    rms_ve: float


class Solutions(NamedTuple):
    best: Solution | None  # Neither is known for a learner of action values.
    fixed_point: Solution | None  # Of TD, with the learner's λ if it has one. A singular A may leave none.


def solutions(config: Config) -> Solutions:
    learner = config.chain_learner
    if learner.by_action:
        return Solutions(None, None)
    setup = config.setup(0)
    first = tuple(learner.first_weights(setup).tolist())
    return _solutions(learner.model(setup), first, learner.discount, learner.values().get("trace_decay", 0.0))


@functools.lru_cache(maxsize=4)
@single_threaded()
def _solutions(model: ChainModel, first_weights: tuple[float, ...], discount: float, trace_decay: float) -> Solutions:
    features, shares, first = model.features, model.shares, np.array(first_weights)
    truth, weighted = error_reference(model, discount).true_values, shares[:, None] * features

    def moved_by(change: Array) -> Solution:
        values = features @ (first + change)
        return Solution(first + change, values, float(np.sqrt(shares @ (values - truth) ** 2)))

    missing, roots = truth - features @ first, np.sqrt(shares)
    if model.is_aggregation:  # Each weight is then found by itself, which is quick even for a large table.
        sizes = (weighted * features).sum(axis=0)
        best = moved_by(np.divide(missing @ weighted, sizes, out=np.zeros(len(first)), where=sizes > 0))
    else:
        best = moved_by(np.linalg.lstsq(roots[:, None] * features, roots * missing)[0])
    if trace_decay == 1 or model.is_tabular:
        return Solutions(best, best)
    traces = discounted_sums(discount * trace_decay * model.target_moves.T, weighted)
    matrix = traces.T @ (features - discount * model.target_moves @ features)
    remainder = traces.T @ model.target_rewards - matrix @ first
    change = np.linalg.lstsq(matrix, remainder, rcond=1e-12)[0]
    is_exact = np.allclose(matrix @ change, remainder, atol=1e-8 * np.abs(remainder).max() + 1e-12)
    return Solutions(best, moved_by(change) if is_exact else None)
