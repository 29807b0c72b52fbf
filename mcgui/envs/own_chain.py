"""A chain of the user's own, given as matrices."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from mcgui.core.errors import InputError, TableError
from mcgui.core.parameters import parameter
from mcgui.core.records import Array
from mcgui.envs.base import Variants
from mcgui.envs.chain import ChainModel, ChainSettings

# With every number written in full, the largest chain still fits in a configuration file.
MAX_STATES, MAX_ACTIONS, MAX_FEATURES = 50, 8, 64
_SLACK = 1e-6  # By this much a sum of rounded chances may miss 1.
AXES = {
    "transitions": ("action", "state", "next state"),
    "rewards": ("action", "state"),
    "behaviour": ("state", "action"),
    "target": ("state", "action"),
    "features": ("state", "feature"),
    "start": ("state",),
}
Matrix = tuple[tuple[float, ...], ...]


class OwnChainSettings(ChainSettings):
    """The settings of a chain that the user gives as matrices."""

    title: ClassVar[str] = "A chain of your own"
    variants: ClassVar[Variants] = {"chain": {}}
    rank: ClassVar[int] = 5

    transitions: tuple[Matrix, ...] = parameter(
        (((0.0, 0.5, 0.0), (0.5, 0.0, 0.5), (0.0, 0.5, 0.0)),),
        "Transitions",
        "Probabilities by [action][state][next state]. "
        "If a row adds up to less than 1, the rest is the probability that the episode ends.",
        longest=(MAX_ACTIONS, MAX_STATES, MAX_STATES),
        ge=0,
        le=1,
    )
    rewards: Matrix = parameter(
        (), "Rewards", "By [action][state].", if_empty="0", longest=(MAX_ACTIONS, MAX_STATES), ge=-1e6, le=1e6
    )
    behaviour: Matrix = parameter(
        (),
        "Behaviour",
        "The policy that acts: probabilities by [state][action].",
        if_empty="uniform",
        symbol="b",
        longest=(MAX_STATES, MAX_ACTIONS),
        ge=0,
        le=1,
    )
    target: Matrix = parameter(
        (),
        "Target",
        "The policy being evaluated: probabilities by [state][action].",
        if_empty="the behaviour policy",
        symbol="π",
        longest=(MAX_STATES, MAX_ACTIONS),
        ge=0,
        le=1,
    )
    features: Matrix = parameter(
        (),
        "Features",
        "By [state][feature].",
        if_empty="one for each state",
        symbol="x",
        longest=(MAX_STATES, MAX_FEATURES),
        ge=-1e6,
        le=1e6,
    )
    start: tuple[float, ...] = parameter(
        (), "Start", "The probability of starting in each state.", if_empty="uniform", longest=(MAX_STATES,), ge=0, le=1
    )

    @property
    def action_names(self) -> tuple[str, ...]:
        return tuple(f"action {number}" for number in range(1, len(self.transitions) + 1))

    def check(self) -> None:
        if not (self.transitions and self.transitions[0]):
            raise InputError("env.transitions is empty. It needs a matrix for each action, with a row for each state.")
        if self.features and not self.features[0]:
            raise InputError(f"{self._row_name('features', 0)} is empty. A state needs at least one feature.")
        states, features = len(self.transitions[0]), len(self.features[0]) if self.features else 0
        sizes = {"action": len(self.transitions), "state": states, "next state": states, "feature": features}
        for name in AXES:
            if rows := getattr(self, name):
                self._check_shape(name, rows, sizes)
        for name in ("transitions", "behaviour", "target", "start"):
            if getattr(self, name):
                self._check_sums(name)
        model = self.model()
        for state, action in np.argwhere((model.target > 0) & (model.behaviour == 0)):
            raise TableError(
                f"{self._row_name('target', state)} takes action {action + 1}, which env.behaviour never takes there. "
                "Its value could not be learned: give it a probability above 0 in env.behaviour.",
                "target",
                [state],
            )

    def model(self) -> ChainModel:
        transitions = np.array(self.transitions)
        transitions /= np.maximum(transitions.sum(axis=2, keepdims=True), 1.0)
        actions, states, _ = transitions.shape
        behaviour = _normalised(self.behaviour or np.ones((states, actions)))
        features = np.array(self.features or np.eye(states))
        return ChainModel(
            transitions,
            np.array(self.rewards or np.zeros((actions, states))),
            behaviour,
            _normalised(self.target) if self.target else behaviour,
            features,
            _normalised(self.start or np.ones(states)),
            np.zeros(features.shape[1]),
            must_end=True,
        )

    def _row_name(self, name: str, *indices: int) -> str:
        """A row of a matrix, named for a message: `env.rewards[2] (action 2)`."""
        key = self.parameters()[name].place(indices)
        words = ", ".join(f"{axis} {index + 1}" for axis, index in zip(AXES[name], indices, strict=False))
        return f"{key} ({words})" if words else key

    def _check_shape(self, name: str, rows: Sequence[Any], sizes: dict[str, int], *indices: int) -> None:
        """Refuse a matrix, or its part at `indices`, whose lengths are not the chain's numbers of states and so on."""
        axis, *inner = AXES[name][len(indices) :]
        if len(rows) != sizes[axis]:
            raise InputError(
                f"{self._row_name(name, *indices)} has a length of {len(rows)}. "
                f"It needs {sizes[axis]}: {'a row' if inner else 'a number'} for each {axis}."
            )
        if inner:
            for index, row in enumerate(rows):
                self._check_shape(name, row, sizes, *indices, index)

    def _check_sums(self, name: str) -> None:
        """Refuse probabilities whose rows do not add up to 1. Rows of transitions may add up to less."""
        sums, may_lack = np.sum(getattr(self, name), axis=-1), name == "transitions"
        for indices in np.argwhere((sums - 1 if may_lack else np.abs(sums - 1)) > _SLACK):
            raise TableError(
                f"The probabilities in {self._row_name(name, *indices)} add up to {sums[tuple(indices)]:.7g}. "
                f'They must add up to 1{" at most" if may_lack else ""}. A fraction can be written as "1/3".',
                name,
                indices,
            )


def _normalised(rows: ArrayLike) -> Array:
    """Rows of probabilities, scaled to add up to exactly 1."""
    return np.array(rows) / np.sum(rows, axis=-1, keepdims=True)
