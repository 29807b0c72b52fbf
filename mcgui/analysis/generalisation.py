"""Generalisation of a linear function: how much an update or a trace at one state affects other states."""

import numpy as np

from mcgui.core.records import Array
from mcgui.core.space import State
from mcgui.features.encoding import active_features, feature_matrix
from mcgui.learners.parts.weights import LinearWeights


def overlap(weights: LinearWeights, state: State, others: Array) -> Array:
    """How much an update at one state changes others: x · x′ / x · x, each feature weighted by its step size."""
    settings, built = weights.features, weights.q.features
    if settings.sparse:
        return (active_features(built, others) == active_features(built, state)).mean(axis=1)
    matrix = feature_matrix(settings, built, np.vstack([state, others]))
    products = matrix @ (weights.q.rates * matrix[0])
    return products[1:] / products[0]


def trace_strength(weights: LinearWeights, states: Array) -> Array:
    """How eligible each state is: z · x / x · x, for the action where that is largest."""
    settings, built = weights.features, weights.q.features
    if settings.sparse:
        traces = weights.eligibility(weights.of_features(active_features(built, states)))
        return np.abs(traces).max(axis=2).mean(axis=1)
    matrix = feature_matrix(settings, built, states)
    return np.abs(matrix @ weights.q.traces.T).max(axis=1) / (matrix**2).sum(axis=1)
