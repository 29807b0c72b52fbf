"""A whole episode, for rules that wait for its end. The trail holds only its latest moments."""

from typing import NamedTuple

import numpy as np

from mcgui.core.records import Array, GrowingArray
from mcgui.core.space import Plane, State
from mcgui.features.encoding import active_features, feature_matrix
from mcgui.jit.decorators import kernel
from mcgui.learners.parts.base import Setup
from mcgui.learners.parts.joint_weights import JointWeights
from mcgui.learners.parts.online import Step

# The columns of time t: S_t, A_t, R_{t+1}, and then whatever the rule works out.
ACTION, REWARD, FIRST_FREE = 2, 3, 4


class Episode(NamedTuple):
    plane: Plane
    room: GrowingArray

    @staticmethod
    def new(setup: Setup, columns: int) -> "Episode":
        return Episode(setup.plane, GrowingArray.new(max(setup.longest_episode, setup.env.step_limit), columns))

    @kernel
    def note(self, step: Step) -> None:
        self.room.used.length = length = min(step.time, self.length(), len(self.room.rows) - 1) + 1
        row = self.room.rows[length - 1]
        row[0], row[1], row[ACTION], row[REWARD] = step.state[0], step.state[1], step.action, step.reward

    @kernel
    def length(self) -> int:
        return self.room.used.length

    @kernel
    def state(self, time: int) -> State:
        return self.room.rows[time, 0], self.room.rows[time, 1]

    def is_sound(self) -> bool:
        states = self.room.filled[:, :2]
        return bool(((states >= self.plane.low) & (states <= self.plane.high)).all())


class EpisodeWeights(JointWeights):
    """Any weight that the episode has used might change at its end."""

    def __init__(self, weights: JointWeights, episode: Episode) -> None:
        super().__init__(weights.parts)
        self.episode = episode

    def changeable(self, state: State) -> Array:
        if not self.features.sparse:
            return super().changeable(state)
        states = np.vstack([self.episode.room.filled[:, :2], state])
        return self.of_features(np.unique(active_features(self.q.features, states))).ravel()

    def summed_along_episode(self, amounts: Array, indices: Array) -> Array:
        """For each weight, the sum over time of its feature times `amounts`, which is time by column."""
        states, (features, columns) = self.episode.room.filled[:, :2], np.divmod(indices, self.actions)
        used, places = np.unique(features, return_inverse=True)
        sums = np.zeros((len(used), self.actions))
        for first in range(0, len(states), 1000):
            some, own = states[first : first + 1000], amounts[first : first + 1000]
            if self.features.sparse:
                np.add.at(sums, np.searchsorted(used, active_features(self.q.features, some)), own[:, None])
            else:
                sums += feature_matrix(self.features, self.q.features, some).T @ own
        return sums[places, columns]
