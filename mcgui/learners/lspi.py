"""Least-squares policy iteration: LSTD on action values, then the greedy policy (Lagoudakis and Parr, 2003)."""

from typing import ClassVar

import numpy as np

from mcgui.core.records import Array
from mcgui.learners.parts.batch import BatchSettings, Solution
from mcgui.learners.parts.derivation import Derivation
from mcgui.learners.parts.linear_systems import add_ridge, solve
from mcgui.learners.parts.samples import Batch


class LspiSettings(BatchSettings):
    """The parameters of least-squares policy iteration, and its update of the weights."""

    kind: ClassVar[str] = "lspi"
    title: ClassVar[str] = "LSTD policy iteration"
    idea: ClassVar[str] = (
        "Each iteration solves A w = b for the current policy's values, and then acts greedily on them."
    )
    default_run: ClassVar[dict[str, int]] = {"iterations": 20}

    def improve(self, batch: Batch, weights: Array, first_policy: Array | None) -> Solution:
        """Solve A w = b for the action values of the greedy policy.

        A = Σ φ (φ − γ φ′)ᵀ and b = Σ φ r, where φ′ takes the policy's action.
        """
        policy = batch.greedy_policy(weights) if first_policy is None else first_policy
        matrix = add_ridge(batch.mean_products(policy, -self.discount), self.ridge)
        right = batch.mean_reward_features()
        flat, condition = solve(matrix, right[None], batch.order_by_position)
        solved = flat.reshape(-1, len(weights)).T
        # In a table many actions tie, and rounding would keep swapping them although no value changes.
        same_values = first_policy is None and np.allclose(solved, weights, rtol=1e-9, atol=0)
        settled = same_values or np.array_equal(policy, batch.greedy_policy(solved))
        return Solution(solved, condition, settled, matrix, right)

    def explain(self, batch: Batch, before: Array, solution: Solution) -> Derivation:
        notes = [
            f"A = Σ φ (φ − γ φ′)ᵀ / N + ridge × I and b = Σ φ r / N, with N = {batch.states:,} states, where φ′ takes "
            f"the current policy's action. The condition number of A is about {solution.condition:.1g}.",
            "The new greedy policy is the same, so this is the last iteration."
            if solution.settled
            else "The new greedy policy differs, so it is evaluated next.",
        ]
        return Derivation([], solution.change_from(before), [solution.first_rows()], notes)
