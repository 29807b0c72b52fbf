"""Features for the states of a chain: a matrix with a row for each state."""

from typing import ClassVar

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.parameters import parameter
from mcgui.core.records import Array
from mcgui.features.base import FeatureSettings


class ChainFeatureSettings(FeatureSettings):
    requires: ClassVar[Has] = Has.CHAIN

    def matrix(self, given: Array) -> Array:
        """`given` is the problem's own."""
        raise NotImplementedError

    def matching_weights(self, given: Array, weights: Array) -> Array:
        """Those that come nearest to the values which the given features have with these weights."""
        members = self.matrix(given)
        return members.T @ (given @ weights) / members.sum(axis=0)


class GivenSettings(ChainFeatureSettings):
    kind: ClassVar[str] = "given"
    title: ClassVar[str] = "Given features"

    def matrix(self, given: Array) -> Array:
        return given

    def matching_weights(self, given: Array, weights: Array) -> Array:
        return weights


class StateTableSettings(ChainFeatureSettings):
    kind: ClassVar[str] = "table"
    title: ClassVar[str] = "Table"

    def matrix(self, given: Array) -> Array:
        return np.eye(len(given))


class GroupSettings(ChainFeatureSettings):
    kind: ClassVar[str] = "groups"
    title: ClassVar[str] = "Groups"

    groups: int = parameter(
        10, "Groups", "Neighbouring states share a weight. There is at most one group for each state.", ge=1, le=1000
    )

    def matrix(self, given: Array) -> Array:
        states = len(given)
        groups = min(self.groups, states)
        return np.eye(groups)[np.arange(states) * groups // states]
