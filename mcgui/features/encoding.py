"""The features of many states at once, for batch methods and plots. States are the rows of an array."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mcgui.core.records import Array, aligned_zeros
from mcgui.features.base import DenseFeatures, FeatureSettings, SparseFeatures
from mcgui.jit.decorators import entry


def active_features(built: SparseFeatures, states: ArrayLike) -> Array:
    """The indices of the sparse features that are on, with a row for each state."""
    states = np.array(states, float, order="C", ndmin=2)
    out = np.empty((len(states), built.active_count()), np.uint32)
    _write_active_features(built, states, out)
    return out


def feature_matrix(settings: FeatureSettings, built: Any, states: ArrayLike) -> Array:
    """The feature matrix Φ, with a row for each state and a column for each feature."""
    states = np.array(states, float, order="C", ndmin=2)
    matrix = aligned_zeros((len(states), settings.size))
    if settings.sparse:
        np.put_along_axis(matrix, active_features(built, states), 1.0, axis=1)
    else:
        _write_feature_values(built, states, matrix)
    return matrix


def activation(settings: FeatureSettings, built: Any, state: ArrayLike) -> tuple[Array, Array]:
    """The indices and values of a state's features, largest first. Of sparse features, only the active ones."""
    if settings.sparse:
        features = active_features(built, state)[0].astype(np.int64)
        return features, np.ones(len(features))
    values = feature_matrix(settings, built, state)[0]
    order = np.argsort(-np.abs(values), kind="stable")
    return order, values[order]


@entry
def _write_active_features(features: SparseFeatures, states: Array, out: Array) -> None:
    for i in range(len(states)):
        features.find_active((states[i, 0], states[i, 1]), 1, out[i])


@entry
def _write_feature_values(features: DenseFeatures, states: Array, out: Array) -> None:
    for i in range(len(states)):
        features.encode((states[i, 0], states[i, 1]), out[i])
