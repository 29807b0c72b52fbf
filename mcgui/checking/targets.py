"""Fitting the target of a checked program's updates, with its γ, α and rewards, by least squares."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from mcgui.checking.credit import Credit
from mcgui.checking.evidence import Evidence
from mcgui.checking.fitting import minimised, one_hot, solved
from mcgui.core.records import Array

# The value that follows. The first three are those of Sarsa, Q-learning and Expected Sarsa.
Following = Literal[
    "taken", "best", "expected", "redrawn", "same action", "worst", "index", "taken in S", "best in S", "none"
]
_FOLLOWING: tuple[Following, ...] = (
    "taken",
    "best",
    "expected",
    "same action",
    "worst",
    "index",
    "taken in S",
    "best in S",
)
COSTS = range(5), range(5, 10)  # Those of the rules that are quickly tried, and of the rest.
_SPARE_ROWS = 8  # A fit counts only with so many more equations than unknowns.


@dataclass(frozen=True, eq=False)
class FittedRule:
    """The update rule that was fitted to a checked program: its target, γ, step sizes and rewards."""

    credit: Credit
    following: Following
    discount: float
    rewards: Array  # Those that it learns from.
    rates: Array  # α, as a factor on the Gram matrix.
    epsilons: Array  # Of Expected Sarsa's target.
    is_shaped: bool = False
    weight: float = np.nan  # Of the value that follows, as measured. It should be γⁿ.
    corrects: bool = True  # With dutch traces: whether it has true online Sarsa(λ)'s terms with the old value.
    misfit: float = 0.0  # The largest that the fit left, in tolerances.

    @property
    def is_exact(self) -> bool:
        """Whether the fit left no more than the rounding of 64-bit numbers."""
        return self.misfit < 1e-6

    def is_closer_than(self, other: "FittedRule") -> bool:
        """Whether this rule fits so much better than another that it must be the true one, though both are near."""
        return not other.is_exact and self.misfit < 0.03 * other.misfit


class _Basis(NamedTuple):
    """A linear model of one quantity, such as the reward. A higher `cost` marks a freer model, which is tried later."""

    cost: int
    columns: Array


def rule_of(evidence: Evidence, credit: Credit, preferred: Following, costs: range) -> FittedRule | None:
    """Find the simplest update rule that gives a checked program's measured errors. A tie goes to `preferred`."""
    rows = evidence.ordinary & (evidence.time >= credit.n - 1) & np.isfinite(credit.amount)
    rows &= np.cumsum(rows & (evidence.time > 100)) * (evidence.time > 100) < 100
    targets = [
        _following(evidence, each) for each in dict.fromkeys([preferred, *_FOLLOWING[: 3 if credit.n > 1 else None]])
    ]
    options = [
        (target.cost + rewards.cost + rates.cost, name, target, rewards, rates)
        for (name, target), rewards, rates in product(
            [each for found in targets for each in found], _rewards(evidence), _rates(evidence, credit)
        )
    ]
    for cost, name, target, rewards, rates in sorted(options, key=lambda each: (each[0], each[1] == "redrawn")):
        if cost in costs and (rule := _Fit(evidence, credit, rows, name, target, rewards, rates).rule()):
            # With a small ε, the wrong one of Sarsa, Q-learning and Expected Sarsa may fit too, but far less exactly.
            twins = [each for found in targets for each in found if each[0] in _FOLLOWING[:3] and each[1].cost < 5]
            for twin in () if rule.is_exact else twins:
                other = _Fit(evidence, credit, rows, *twin, rewards, rates).rule()
                rule = other if other and other.is_closer_than(rule) else rule
            return rule
    return None


def _following(evidence: Evidence, name: Following) -> list[tuple[Following, _Basis]]:
    """The regression columns for the next-state value in a target of this name, such as Sarsa's."""
    steps = np.arange(len(evidence))
    values = evidence.before[steps, evidence.state if name.endswith(" in S") else evidence.next_state]
    best, shortfall = values.max(axis=1), values.mean(axis=1) - values.max(axis=1)
    if evidence.actions == 1 and name not in ("taken", "taken in S"):
        return []
    if name == "expected":
        epsilons = [
            _Basis(1, np.ones((len(steps), 1))),
            *(_Basis(2, each[:, None]) for each in evidence.series("epsilon")),
        ]
        epsilons.append(_Basis(5, one_hot(evidence.episode)))
        return [(name, _Basis(cost, np.column_stack([best, shortfall[:, None] * each]))) for cost, each in epsilons]
    action = evidence.action if name == "same action" else evidence.next_action
    value = best if name.startswith("best") else values.min(axis=1) if name == "worst" else values[steps, action]
    value = values.argmax(axis=1) + 0 * best if name == "index" else value
    found: list[tuple[Following, _Basis]] = [
        (name, _Basis(0 if name in ("taken", "best") else 2 if name == "index" else 4, value[:, None]))
    ]
    return [*found, ("redrawn", _Basis(4, values))] if name == "best" else found


def _rewards(evidence: Evidence) -> Iterator[_Basis]:
    """The candidate models of a checked program's rewards: the car's, a variable's, or any by move and action."""
    yield _Basis(0, evidence.reward[:, None])
    yield from (_Basis(1, each[:, None]) for each in evidence.series("reward")[1::2])
    moves = one_hot(evidence.state * len(evidence.states) + evidence.next_state)
    yield _Basis(3, moves)
    yield _Basis(5, np.column_stack([moves, evidence.time]))
    yield _Basis(5, one_hot((evidence.state * len(evidence.states) + evidence.next_state) * 3 + evidence.action))


def _rates(evidence: Evidence, credit: Credit) -> Iterator[_Basis]:
    """The candidate models of a checked program's 1 / α: constant, a variable's, or varying by state or time."""
    steps, states = np.arange(len(evidence)), one_hot(credit.pair // evidence.actions)
    yield _Basis(0, np.ones((len(steps), 1)))
    series = [1 / each[:, None] for each in evidence.series("step_size")]
    yield from (_Basis(1, each) for each in series)
    if credit.traces:
        states = states[:, :0]
    yield from (_Basis(3, states * each) for each in [1.0, *series] if states.size)
    yield _Basis(4, one_hot(evidence.episode))
    for counted in (credit.pair, credit.pair // evidence.actions):
        visits = np.cumsum(one_hot(counted), axis=0)[one_hot(counted) > 0]
        yield _Basis(5, visits[:, None] ** np.array([0, 0.25, 0.5, 0.7, 0.85, 1]))
        yield _Basis(6, one_hot(np.minimum(visits, 100)))
    yield _Basis(5, np.polynomial.chebyshev.chebvander(2 * evidence.index / evidence.index.max() - 1, 7))
    if states.size:
        yield _Basis(6, one_hot(credit.pair))


class _Fit:
    """A least-squares fit of one model each of the target, the rewards and α, to a program's ordinary steps."""

    def __init__(self, evidence: Evidence, credit: Credit, rows: Array, name: Following, *free: _Basis) -> None:
        self._evidence, self._credit, self._name = evidence, credit, name
        self._target, self._rewards, self._rates = (each.columns for each in free)
        self._is_shaped, self._factors = free[1].cost > 0, [np.zeros(0)] * 3
        # Then γ discounts rewards that vary, so it is searched for. While values are small, only those rewards show it.
        self._is_tied = credit.n > 1 and self._is_shaped and name != "redrawn"
        steps = np.arange(len(evidence)) - (credit.reads == "stale") * (evidence.time > 0)
        pair = evidence.pair if credit.reads == "own" else credit.pair
        estimates = evidence.before.reshape(len(evidence), -1)[steps, pair]
        columns = np.column_stack([self._returns(1.0), self._target, self._rates, estimates])
        self._rows = rows & np.isfinite(columns).all(axis=1)
        self._is_most, self._estimates = self._rows.sum() >= 0.7 * rows.sum(), estimates[self._rows]
        self._tolerance = evidence.tolerance[self._rows] / np.fmin.reduce(
            np.abs(np.diag(credit.gram))[: -evidence.actions]
        )

    def rule(self) -> FittedRule | None:
        """The rule with the fitted factors. None if it does not agree with the steps, or they are too few."""
        if not self._is_most or self._rows.sum() < _SPARE_ROWS + 3:
            return None
        discount, n = 1.0, self._credit.n
        if self._name == "redrawn":
            self._find_draws()
        if self._is_tied:
            discount = float(minimised(lambda each: self._misfit(each[0]), np.array([0.95]), 1e-6)[0])
        for _ in range(4 if self._credit.cuts is not None and self._name == "best" else 1):
            if (misfits := np.abs(self._misfit(discount))).max() <= 2:
                break
            # A cut that did not show spoils a step's measure. The replay has the last word on it.
            kept = np.arange(len(misfits)) != misfits.argmax()
            self._rows[self._rows.copy()] = kept
            self._estimates, self._tolerance = self._estimates[kept], self._tolerance[kept]
        else:
            return None
        rewards, target, rates = self._factors
        used = [(each[self._rows] != 0).any(axis=0) for each in (self._returns(discount), self._target, self._rates)]
        if self._rows.sum() < sum(map(np.sum, used)) + _SPARE_ROWS:
            return None
        weight = float(target[0])
        if not self._is_tied:
            discount = float(np.sign(weight) * abs(weight) ** (1 / n))
            rewards = rewards * n / sum(discount**each for each in range(n))
        return FittedRule(
            self._credit,
            self._name if abs(weight) > 1e-4 else "none",
            discount,
            _summed(self._rewards, rewards, used[0]),
            1 / _summed(self._rates, rates, used[2]),
            self._epsilons(target, used[1]),
            self._is_shaped or abs(rewards[0] - 1) > 2e-3,
            weight,
            misfit=float(misfits.max()),
        )

    def _epsilons(self, factors: Array, used: Array) -> Array:
        """The ε of each step's target, from the fitted factors."""
        values = self._evidence.before[np.arange(len(self._evidence)), self._evidence.next_state]
        shortfall = values.mean(axis=1) - values.max(axis=1)
        return np.where(shortfall == 0, 0, _summed(self._target[:, 1:], factors[1:], used[1:]) / shortfall / factors[0])

    def _returns(self, discount: float) -> Array:
        """The regression columns of the rewards, summed over each update's n steps."""
        n = self._credit.n
        padded = np.pad(self._rewards, ((n - 1, 0), (0, 0))) if n > 1 else self._rewards
        return np.sum([discount**later * padded[later:][: len(self._rewards)] for later in range(n)], axis=0)

    def _misfit(self, discount: float) -> Array:
        """Solve the regression, and return how far each measured update is from the fitted one, in tolerances."""
        rows, amount = self._rows, self._credit.amount[self._rows]
        parts = [self._returns(discount)[rows], self._target[rows], -amount[:, None] * self._rates[rows]]
        matrix = np.column_stack(parts)
        known = np.zeros(matrix.shape[1])
        known[parts[0].shape[1]] = discount**self._credit.n * self._is_tied
        wanted = (self._estimates - matrix @ known) / self._tolerance
        factors = known + solved(matrix * (known == 0) / self._tolerance[:, None], wanted)
        self._factors = np.split(factors, np.cumsum([each.shape[1] for each in parts[:2]]))
        inverse_rates = self._rates[rows] @ self._factors[2]
        if inverse_rates.min() < 0 < inverse_rates.max():
            return np.full(len(amount), 1e9)
        gaps = matrix @ factors - self._estimates
        return np.where(inverse_rates == 0, 1e9 * (amount != 0), gaps / inverse_rates / self._tolerance)

    def _find_draws(self) -> None:
        """Choose for each step the next action whose value fits the program's update best, and fit again."""
        values, rows, best = self._target, self._rows, (np.inf, self._target[:, :1])
        for start in (values.max(axis=1), values.mean(axis=1)):
            self._target, cost = start[:, None].copy(), np.inf
            for _ in range(8):
                before, cost = cost, np.median(np.abs(self._misfit(1.0)))
                rewards, weight, rates = self._factors
                rest = self._estimates - self._returns(1.0)[rows] @ rewards
                rest += self._credit.amount[rows] * (self._rates[rows] @ rates)
                self._target[rows, 0] = values[rows, np.abs(weight * values[rows] - rest[:, None]).argmin(axis=1)]
                if not cost < 0.8 * before:
                    break
            best = min(best, (cost, self._target), key=lambda each: each[0])
        self._target = best[1]


def _summed(columns: Array, factors: Array, used: Array) -> Array:
    """A fitted linear model's prediction at each step. It is NaN where the fit had no data for a needed column."""
    return np.where((columns[:, ~used] != 0).any(axis=1), np.nan, columns @ factors)
