"""Least-squares policy iteration: LSTD on action values, then the greedy policy (Lagoudakis and Parr, 2003)."""

from typing import ClassVar

import numpy as np

from mcgui.core.records import Array
from mcgui.core.space import ACTIONS
from mcgui.core.working import WeightRule, Working
from mcgui.learners.parts.batch import Batch, BatchSettings, Solution, add_ridge, solve


class LspiSettings(BatchSettings):
    kind: ClassVar[str] = "lspi"
    title: ClassVar[str] = "LSTD policy iteration"
    idea: ClassVar[str] = "Each round solves A w = b for the current policy's values, and then acts greedily on them."
    default_run: ClassVar[dict[str, int]] = {"iterations": 20}

    def improve(self, batch: Batch, weights: Array, first_policy: Array | None) -> Solution:
        """A = Σ φ (φ − γ φ′)ᵀ and b = Σ φ r, built in blocks: φ is zero outside its own action's."""
        policy = batch.greedy_policy(weights) if first_policy is None else first_policy
        size = len(weights)
        blocks, sides = np.zeros((ACTIONS, size, ACTIONS, size)), np.zeros((ACTIONS, size))
        for group, choices in zip(batch.groups, batch.split(policy), strict=True):
            sides[group.actions] = group.features.weighted_sums(group.rewards) / batch.states
            for action, next_features, chosen in zip(group.actions, group.next_features, choices, strict=True):
                blocks[action, :, action] = group.gram
                for next_action in range(ACTIONS):
                    rows, block = np.flatnonzero(chosen == next_action), blocks[action, :, next_action]
                    group.features.select(rows).add_overlap(
                        next_features.select(rows), -self.discount / batch.states, block
                    )
        matrix, right = add_ridge(blocks.reshape(ACTIONS * size, -1), self.ridge), sides.ravel()
        flat, condition = solve(matrix, right[None])
        solved = flat.reshape(ACTIONS, size).T
        # In a table many actions tie, and rounding would keep swapping them although no value changes.
        same_values = first_policy is None and np.allclose(solved, weights, rtol=1e-9, atol=0)
        settled = same_values or np.array_equal(policy, batch.greedy_policy(solved))
        return Solution(solved, condition, settled, matrix, right)

    def explain(self, batch: Batch, before: Array, solution: Solution) -> Working:
        notes = [
            f"A = Σ φ (φ − γ φ′)ᵀ / N + ridge × I and b = Σ φ r / N, with N = {batch.states:,} states, where φ′ takes "
            f"the current policy's action. The condition number of A is about {solution.condition:.1g}.",
            "The new greedy policy is the same, so this is the last round."
            if solution.settled
            else "The new greedy policy differs, so it is evaluated next.",
        ]
        rule = WeightRule("[A^{−1}b] − [w]", {"A^{−1}b": solution.weights.ravel(), "w": before.ravel()})
        return Working([], rule, [solution.corner()], notes)
