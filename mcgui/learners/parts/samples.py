"""A batch of samples (s, a, r, s′), and the means over it that the batch rules are written in."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mcgui.core.records import Array, aligned_zeros
from mcgui.learners.parts.designs import Design, find_best
from mcgui.learners.parts.systems import Regression, add_ridge


class StateSamples(NamedTuple):
    """States, and the actions that were each tried in all of them."""

    actions: range
    positions: Array  # Along the first axis.
    features: Design
    gram: Array  # ΦᵀΦ over the number of states in the whole batch.
    rewards: Array  # Action by state.
    next_features: list[Design]  # One per action. Zero at the goal.

    def look_ahead(self, weights: Array) -> tuple[Array, Array]:
        """The best value in each next state, and the action that has it. Both are shaped like `rewards`."""
        values, actions = np.empty(self.rewards.shape), np.empty(self.rewards.shape, np.uint8)
        by_action = aligned_zeros(weights.T.shape)
        by_action[:] = weights.T
        for i, next_features in enumerate(self.next_features):
            find_best(next_features, (0.0,) * len(by_action), by_action, values[i], actions[i])
        return values, actions


@dataclass(frozen=True)
class Batch:
    """φ(s, a) has the features of s in the block of a, and zeros elsewhere. Means divide by the number of states."""

    action_names: tuple[str, ...]
    groups: list[StateSamples]  # One if every action was tried in every state, or else one per action.
    states: int
    ridge: float
    reused: bool  # Whether later rounds get this same batch.

    def greedy_policy(self, weights: Array) -> Array:
        """The best action after each sample, in the order of the groups and of their rewards."""
        return np.concatenate([group.look_ahead(weights)[1].ravel() for group in self.groups])

    def split(self, per_sample: Array) -> list[Array]:
        parts = np.split(per_sample, np.cumsum([group.rewards.size for group in self.groups])[:-1])
        return [part.reshape(group.rewards.shape) for part, group in zip(parts, self.groups, strict=True)]

    def mean_reward_features(self) -> Array:
        """Of φ r."""
        return (
            np.concatenate([group.features.weighted_sums(group.rewards) for group in self.groups]).ravel() / self.states
        )

    def mean_products(self, policy: Array, factor: float) -> Array:
        """Of φ (φ + factor × φ′)ᵀ, where φ′ is of s′ and the action that `policy` takes after that sample."""
        actions, size = len(self.action_names), len(self.groups[0].gram)
        blocks = np.zeros((actions, size, actions, size))
        for group, choices in zip(self.groups, self.split(policy), strict=True):
            for action, next_features, chosen in zip(group.actions, group.next_features, choices, strict=True):
                blocks[action, :, action] = group.gram
                for next_action in range(actions):
                    rows, block = np.flatnonzero(chosen == next_action), blocks[action, :, next_action]
                    group.features.select(rows).add_overlap(next_features.select(rows), factor / self.states, block)
        return blocks.reshape(actions * size, -1)

    def rms_value(self, weights: Array) -> float:
        """The root mean square of these weights' action values over the samples."""
        squares = 0.0
        for group in self.groups:
            taken = weights.T[group.actions]
            squares += np.vdot(taken @ group.gram, taken)
        return float(np.sqrt(abs(squares) * self.states / sum(group.rewards.size for group in self.groups)))

    @cached_property
    def left_to_right(self) -> Array:
        """The weights, by where their features are active. A step is short, so local features meet only neighbours."""
        count, total = moments = np.zeros((2, len(self.groups[0].gram)))
        for group in self.groups:
            for design in (group.features, *group.next_features):  # Some are active only where a step can end.
                moments += design.weighted_sums(np.array([np.ones(len(group.positions)), group.positions]))
        return np.argsort(np.tile(total / np.where(count, count, np.nan), len(self.action_names)), kind="stable")

    @cached_property
    def regressions(self) -> list[Regression]:
        return [Regression(add_ridge(group.gram.copy(), self.ridge), self.reused) for group in self.groups]
