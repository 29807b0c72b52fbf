"""Features for the states of a chain: a matrix with a row for each state."""

from typing import ClassVar

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.parameters import parameter
from mcgui.core.records import Array
from mcgui.features.base import FeatureSettings


class ChainFeatureSettings(FeatureSettings):
    """The base class of features for the states of a chain."""

    requires: ClassVar[Has] = Has.CHAIN

    def matrix(self, given: Array) -> Array:
        """The feature matrix, by state and feature. `given` is the problem's own feature matrix."""
        raise NotImplementedError

    def matching_weights(self, given: Array, weights: Array) -> Array:
        """Convert `weights` for the `given` features to the weights for these features with the nearest values."""
        members = self.matrix(given)
        return members.T @ (given @ weights) / members.sum(axis=0)


class GivenSettings(ChainFeatureSettings):
    """A chain's own features, as the problem gives them."""

    kind: ClassVar[str] = "given"
    title: ClassVar[str] = "Given features"

    def matrix(self, given: Array) -> Array:
        return given

    def matching_weights(self, given: Array, weights: Array) -> Array:
        return weights


class StateTableSettings(ChainFeatureSettings):
    """A table for a chain: one weight for each state."""

    kind: ClassVar[str] = "table"
    title: ClassVar[str] = "Table"

    def matrix(self, given: Array) -> Array:
        return np.eye(len(given))


class GroupSettings(ChainFeatureSettings):
    """State aggregation for a chain: neighbouring states share a weight."""

    kind: ClassVar[str] = "groups"
    title: ClassVar[str] = "Groups"

    groups: int = parameter(
        10, "Groups", "Neighbouring states share a weight. There is at most one group for each state.", ge=1, le=1000
    )

    def matrix(self, given: Array) -> Array:
        states = len(given)
        groups = min(self.groups, states)
        return np.eye(groups)[np.arange(states) * groups // states]
