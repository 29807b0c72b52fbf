"""Least-squares policy iteration: LSTD on action values, then the greedy policy (Lagoudakis and Parr, 2003)."""

from typing import ClassVar

import numpy as np

from mcgui.core.records import Array
from mcgui.core.space import ACTIONS
from mcgui.core.working import WeightRule, Working
from mcgui.learners.parts.batch import Batch, BatchSettings, Solution, invert, with_ridge


class LspiSettings(BatchSettings):
    kind: ClassVar[str] = "lspi"
    title: ClassVar[str] = "LSTD policy iteration"
    idea: ClassVar[str] = "Each round solves A w = b for the current policy's values, and then acts greedily on them."
    default_run: ClassVar[dict[str, int]] = {"iterations": 20}

    def improve(self, batch: Batch, weights: Array, first_policy: Array | None) -> Solution:
        """A = Σ φ (φ − γ φ′)ᵀ and b = Σ φ r, built in blocks: φ is zero outside its own action's."""
        policy = batch.greedy_policy(weights) if first_policy is None else batch.split(first_policy)
        size = len(weights)
        blocks = np.zeros((ACTIONS, size, ACTIONS, size))
        for action, samples in enumerate(batch.actions):
            blocks[action, :, action] = samples.gram
            for next_action in range(ACTIONS):
                leads_to = np.flatnonzero(policy[action] == next_action)
                overlap = samples.features[leads_to].T @ samples.next_features[leads_to]
                blocks[action, :, next_action] -= self.discount * overlap / batch.states
        matrix = with_ridge(blocks.reshape(ACTIONS * size, -1), self.ridge)
        right = np.concatenate([samples.rewards @ samples.features for samples in batch.actions]) / batch.states
        inverse, condition = invert(matrix)
        solved = (inverse @ right).reshape(ACTIONS, size).T
        return Solution(solved, condition, all(map(np.array_equal, policy, batch.greedy_policy(solved))), matrix, right)

    def explain(self, batch: Batch, before: Array, solution: Solution) -> Working:
        notes = [
            f"A = Σ φ (φ − γ φ′)ᵀ / N + ridge × I and b = Σ φ r / N, with N = {batch.states:,} states, where φ′ takes "
            f"the current policy's action. The condition number of A is {solution.condition:.3g}.",
            "The new greedy policy is the same, so this is the last round."
            if solution.settled
            else "The new greedy policy differs, so it is evaluated next.",
        ]
        rule = WeightRule("[A^{−1}b] − [w]", {"A^{−1}b": solution.weights.ravel(), "w": before.ravel()})
        return Working([], rule, [solution.corner()], notes)
