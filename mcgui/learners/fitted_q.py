"""Fitted-Q iteration with linear regression (Ernst, Geurts and Wehenkel, 2005)."""

from typing import ClassVar

import numpy as np

from mcgui.core.records import Array
from mcgui.core.space import ACTION_NAMES
from mcgui.core.working import Equation, Table, WeightRule, Working
from mcgui.learners.parts.batch import Batch, BatchSettings, Solution, with_ridge


class FittedQSettings(BatchSettings):
    kind: ClassVar[str] = "fitted-q"
    title: ClassVar[str] = "Fitted-Q iteration"
    idea: ClassVar[str] = "Each round is a regression on r + γ max q(s′, ·), and so looks one step further ahead."
    default_run: ClassVar[dict[str, int]] = {"iterations": 200}

    def improve(self, batch: Batch, weights: Array, first_policy: Array | None) -> Solution:
        targets = [samples.rewards + self.discount * samples.best_next_values(weights) for samples in batch.actions]
        right = [
            target @ samples.features / batch.states for samples, target in zip(batch.actions, targets, strict=True)
        ]
        inverses, conditions = zip(*batch.regressions, strict=True)
        fitted = np.column_stack([inverse @ side for inverse, side in zip(inverses, right, strict=True)])
        return Solution(fitted, max(conditions), False, with_ridge(batch.actions[0].gram, self.ridge), right[0])

    def explain(self, batch: Batch, before: Array, solution: Solution) -> Working:
        rows = []
        for action, samples in enumerate(batch.actions):
            best = samples.best_next_values(before)[:3]
            fits = samples.features[:3] @ solution.weights[:, action]
            rows += [
                (ACTION_NAMES[action], reward, value, reward + self.discount * value, fit)
                for reward, value, fit in zip(samples.rewards, best, fits, strict=False)
            ]
        _, reward, value, target, _ = rows[0]
        terms = {"r": reward, "γ": self.discount, "max q(s′, ·)": value}
        note = (
            f"For each action, A = ΦᵀΦ / N + ridge × I and b = Φᵀy / N, with N = {batch.states:,} states. "
            f"The condition number of A is {solution.condition:.3g}."
        )
        return Working(
            [
                Equation(
                    "y", "[r] + [γ] × [max q(s′, ·)]", terms, target, "The regression's target for the first sample."
                )
            ],
            WeightRule("[A^{−1}b] − [w]", {"A^{−1}b": solution.weights.ravel(), "w": before.ravel()}),
            [
                Table("The first samples of each action", ("a", "r", "max q(s′, ·)", "y", "fit"), rows),
                solution.corner(),
            ],
            [note],
        )
