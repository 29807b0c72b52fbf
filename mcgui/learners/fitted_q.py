"""Fitted-Q iteration with linear regression (Ernst, Geurts and Wehenkel, 2005)."""

from typing import ClassVar

import numpy as np

from mcgui.core.records import Array
from mcgui.core.space import ACTION_NAMES
from mcgui.core.working import Equation, Table, WeightRule, Working
from mcgui.learners.parts.batch import Batch, BatchSettings, Solution


class FittedQSettings(BatchSettings):
    kind: ClassVar[str] = "fitted-q"
    title: ClassVar[str] = "Fitted-Q iteration"
    idea: ClassVar[str] = "Each round is a regression on r + γ max q(s′, ·), and so looks one step further ahead."
    default_run: ClassVar[dict[str, int]] = {"iterations": 200}

    def improve(self, batch: Batch, weights: Array, first_policy: Array | None) -> Solution:
        fitted, conditions, sides = np.empty_like(weights), [], []
        for group, regression in zip(batch.groups, batch.regressions, strict=True):
            targets = group.rewards + self.discount * group.look_ahead(weights)[0]
            right = group.features.weighted_sums(targets) / batch.states
            fitted.T[group.actions], condition = regression.fit(right)
            conditions.append(condition)
            sides.append(right)
        return Solution(fitted, float(np.max(conditions)), False, batch.regressions[0].matrix, sides[0][0])

    def explain(self, batch: Batch, before: Array, solution: Solution) -> Working:
        rows, by_action = [], np.array(solution.weights.T, order="C")
        for group in batch.groups:
            for action, rewards, best in zip(group.actions, group.rewards, group.look_ahead(before)[0], strict=True):
                for i, (reward, value) in enumerate(zip(rewards[:3], best, strict=False)):
                    fit = group.features.row_values(by_action, i)[action]
                    rows.append((ACTION_NAMES[action], reward, value, reward + self.discount * value, fit))
        _, reward, value, target, _ = rows[0]
        terms = {"r": reward, "γ": self.discount, "max q(s′, ·)": value}
        note = (
            f"For each action, A = ΦᵀΦ / N + ridge × I and b = Φᵀy / N, with N = {batch.states:,} states. "
            f"The condition number of A is about {solution.condition:.1g}."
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
