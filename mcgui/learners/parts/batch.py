"""The base class of batch methods, which solve for all the weights at once from a batch of samples."""

from typing import ClassVar, Literal, NamedTuple

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.parameters import parameter
from mcgui.core.records import Array
from mcgui.learners.parts.base import LearnerSettings, Setup, discount, epsilon
from mcgui.learners.parts.derivation import Derivation, Table, WeightRule
from mcgui.learners.parts.samples import Batch

MAX_FEATURES = 1000
MAX_MATRIX_ENTRIES = 25_000_000


class Solution(NamedTuple):
    """The result of one iteration of a batch method: the new weights, and the system A w = b that gave them."""

    weights: Array  # Feature by action.
    condition: float
    settled: bool
    matrix: Array  # The system that was solved, or the first of them.
    right: Array

    def first_rows(self) -> Table:
        """The inspector's table of the first few elements of A and b."""
        size = min(3, len(self.right))
        rows = [(*self.matrix[row, :size], "…", self.right[row]) for row in range(size)]
        return Table(
            "The first rows of A and b", (*(f"A_{{i{column + 1}}}" for column in range(size)), "", "b_{i}"), rows
        )

    def change_from(self, before: Array) -> WeightRule:
        """The inspector's rule for how each weight changed from `before` to this solution."""
        return WeightRule("[A^{−1}b] − [w]", {"A^{−1}b": self.weights.ravel(), "w": np.ravel(before)})


class BatchSettings(LearnerSettings):
    """The base class of the settings of batch methods, which solve for all the weights from a batch of samples."""

    default_features: ClassVar[str | None] = "gaussian"

    samples: int = parameter(5000, "Samples", "The number of states in the batch.", ge=1, le=500_000)
    sampling: Literal["uniform", "trajectories"] = parameter(
        "uniform",
        "Sampling",
        "Either uniform random states, drawn once and tried with every action, or new ε-greedy trajectories "
        "in each iteration.",
    )
    epsilon: float = epsilon(0.5, "The probability of a random action in sampled trajectories.")
    discount: float = discount(0.99)
    ridge: float = parameter(
        1e-5,
        "Ridge",
        "L2 regularisation: added to the diagonal of A, after A is divided by the number of samples.",
        live=True,
        ge=0,
        le=1000,
    )

    @property
    def offers(self) -> Has:
        return Has.ITERATIONS | Has.POLICY | Has.ACTION_VALUES | Has.WEIGHTS | Has.LINEAR

    def suited_to(self, setup: Setup) -> dict[str, float]:
        """A number of samples and a ridge that suit these features.

        Each binary feature sees only a small share of the states, so it needs more of them and a weaker ridge.
        """
        if setup.features.sparse:
            return {"samples": 50_000, "ridge": 1e-6}
        return {name: self.parameters()[name].default for name in ("samples", "ridge")}

    def weight_count(self, setup: Setup) -> int:
        return setup.features.size * setup.env.action_count

    def check_setup(self, setup: Setup) -> None:
        features = setup.features
        if features.size > MAX_FEATURES:
            raise InputError(
                f"features: {features.size:,} features are too many for {self.title}, which solves a system with a "
                f"row and a column for each. The limit is {MAX_FEATURES:,}."
            )
        active = features.build(setup.plane, 0).active_count() if features.sparse else features.size
        if active * self.samples > MAX_MATRIX_ENTRIES:
            raise InputError(
                f"learner.samples: {self.samples:,} samples of {active:,} active features need too much memory. "
                f"Their product may be {MAX_MATRIX_ENTRIES:,} at most."
            )

    def improve(self, batch: Batch, weights: Array, first_policy: Array | None) -> Solution:
        """Compute the next weights from a batch. `first_policy`, a random action per sample, is for iteration 1."""
        raise NotImplementedError

    def explain(self, batch: Batch, before: Array, solution: Solution) -> Derivation:
        """The equations and numbers of an iteration, for the inspector."""
        raise NotImplementedError
