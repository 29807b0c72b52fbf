"""A buffer for a whole episode, for Monte Carlo updates. The loop's Trail holds only the latest steps."""

from typing import NamedTuple

import numpy as np

from mcgui.core.records import Array, GrowingArray
from mcgui.core.space import Plane, State
from mcgui.features.encoding import active_features, feature_matrix
from mcgui.jit.decorators import kernel
from mcgui.learners.parts.base import Setup
from mcgui.learners.parts.online import Step
from mcgui.learners.parts.weights import JointWeights

# The columns of time t: S_t in the first two, then A_t, R_{t+1} and G_t.
ACTION, REWARD, RETURN = 2, 3, 4
# The rest are only for the inspector: the baseline that was used, and for each action γᵗ δ times its score.
BASELINE, GRADIENTS = 5, 6


class Episode(NamedTuple):
    """The states, actions, rewards and returns of the current episode, a row for each step."""

    plane: Plane
    room: GrowingArray

    @staticmethod
    def new(setup: Setup) -> "Episode":
        columns = GRADIENTS + setup.env.action_count
        return Episode(setup.plane, GrowingArray.new(max(setup.longest_episode, setup.env.step_limit), columns))

    @kernel
    def add(self, step: Step) -> None:
        """Append a step to the episode. A step at time 0 begins a new episode."""
        self.room.used.length = length = min(step.time, self.length(), len(self.room.rows) - 1) + 1
        row = self.room.rows[length - 1]
        row[0], row[1], row[ACTION], row[REWARD] = step.state[0], step.state[1], step.action, step.reward

    @kernel
    def length(self) -> int:
        return self.room.used.length

    @kernel
    def state(self, time: int) -> State:
        return self.room.rows[time, 0], self.room.rows[time, 1]

    @kernel
    def action(self, time: int) -> int:
        return int(self.room.rows[time, ACTION])

    @kernel
    def return_from(self, time: int) -> float:
        """The return G_t from this time step, once `find_returns` has been called."""
        return self.room.rows[time, RETURN]

    @kernel
    def find_returns(self, discount: float, final_value: float) -> None:
        """Work out G_t = R_{t+1} + γ G_{t+1} backwards, where `final_value` is the return after the last step."""
        rows, following = self.room.rows, final_value
        for time in range(self.length() - 1, -1, -1):
            rows[time, RETURN] = following = rows[time, REWARD] + discount * following

    @kernel
    def record(self, time: int, column: int, value: float) -> None:
        """Store a number from this time step's update in the episode buffer, for the inspector to show."""
        self.room.rows[time, column] = value

    def is_sound(self) -> bool:
        states = self.room.filled[:, :2]
        return bool(((states >= self.plane.low) & (states <= self.plane.high)).all())


class EpisodeWeights(JointWeights):
    """Access to the weights of a Monte Carlo learner, whose update at an episode's end may change any that it used."""

    def __init__(self, weights: JointWeights, episode: Episode) -> None:
        super().__init__(weights.parts)
        self.episode = episode

    def changeable(self, state: State) -> Array:
        if not self.features.sparse:
            return super().changeable(state)
        states = np.vstack([self.episode.room.filled[:, :2], state])
        return self.of_features(np.unique(active_features(self.q.features, states))).ravel()

    def summed_along_episode(self, amounts: Array, indices: Array) -> Array:
        """For each weight, the sum over the episode's steps of its feature times that step's entry of `amounts`."""
        states, (features, columns) = self.episode.room.filled[:, :2], np.divmod(indices, self.actions)
        used, positions = np.unique(features, return_inverse=True)
        sums = np.zeros((len(used), self.actions))
        for first in range(0, len(states), 1000):
            some, own = states[first : first + 1000], amounts[first : first + 1000]
            if self.features.sparse:
                np.add.at(sums, np.searchsorted(used, active_features(self.q.features, some)), own[:, None])
            else:
                sums += feature_matrix(self.features, self.q.features, some).T @ own
        return sums[positions, columns]
