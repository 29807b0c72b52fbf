"""Fitted-Q iteration with linear regression (Ernst, Geurts and Wehenkel, 2005)."""

from typing import ClassVar

import numpy as np

from mcgui.core.records import Array
from mcgui.learners.parts.batch import BatchSettings, Solution
from mcgui.learners.parts.derivation import Derivation, Equation, Table
from mcgui.learners.parts.samples import Batch


class FittedQSettings(BatchSettings):
    """The parameters of fitted-Q iteration, and its update of the weights."""

    kind: ClassVar[str] = "fitted-q"
    title: ClassVar[str] = "Fitted-Q iteration"
    idea: ClassVar[str] = "Each iteration is a regression on r + γ max q(s′, ·), and so looks one step further ahead."
    default_run: ClassVar[dict[str, int]] = {"iterations": 200}

    def improve(self, batch: Batch, weights: Array, first_policy: Array | None) -> Solution:
        """Fit each action's weights by regression on the targets r + γ max q(s′, ·)."""
        fitted, conditions, sides = np.empty_like(weights), [], []
        for group, regression in zip(batch.groups, batch.regressions, strict=True):
            targets = group.rewards + self.discount * group.best_next(weights)[0]
            right = group.features.weighted_sums(targets) / batch.states
            fitted.T[group.actions], condition = regression.fit(right)
            conditions.append(condition)
            sides.append(right)
        return Solution(fitted, float(np.max(conditions)), False, batch.regressions[0].matrix, sides[0][0])

    def explain(self, batch: Batch, before: Array, solution: Solution) -> Derivation:
        rows, by_action = [], np.array(solution.weights.T, order="C")
        for group in batch.groups:
            for action, rewards, best in zip(group.actions, group.rewards, group.best_next(before)[0], strict=True):
                for i, (reward, value) in enumerate(zip(rewards[:3], best, strict=False)):
                    fit = group.features.row_values((0.0,) * len(by_action), by_action, i)[action]
                    rows.append((batch.action_names[action], reward, value, reward + self.discount * value, fit))
        _, reward, value, target, _ = rows[0]
        terms = {"r": reward, "γ": self.discount, "max q(s′, ·)": value}
        note = (
            f"For each action, A = ΦᵀΦ / N + ridge × I and b = Φᵀy / N, with N = {batch.states:,} states. "
            f"The condition number of A is about {solution.condition:.1g}."
        )
        return Derivation(
            [
                Equation(
                    "y", "[r] + [γ] × [max q(s′, ·)]", terms, target, "The regression's target for the first sample."
                )
            ],
            solution.change_from(before),
            [
                Table("The first samples of each action", ("a", "r", "max q(s′, ·)", "y", "fit"), rows),
                solution.first_rows(),
            ],
            [note],
        )
