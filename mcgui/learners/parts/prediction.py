"""The settings base classes of learners on a Markov chain, which also explain their updates to the inspector."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError, TableError
from mcgui.core.parameters import parameter
from mcgui.core.records import Array
from mcgui.core.space import State
from mcgui.envs.chain import ChainModel, model_of
from mcgui.learners.parts.base import LearnerSettings, Setup, discount, step_size
from mcgui.learners.parts.derivation import Derivation, Equation, Table, WeightRule
from mcgui.learners.parts.predictor import Inputs, NoDraw, Predictor, Rule, SecondDraw, Transition, Vectors, inputs_of
from mcgui.learners.parts.weights import Weights

_SHOWN_ROWS = 100  # Of a table in the inspector.


@functools.lru_cache(maxsize=4)
def _as_learned(model: ChainModel, features: Any, on_policy: bool) -> ChainModel:
    """A Markov chain's model as the learner sees it: with the chosen features, and the evaluated policy as target."""
    matrix, target = features.matrix(model.features), model.behaviour if on_policy else model.target
    return model if matrix is model.features and not on_policy else replace(model, features=matrix, target=target)


class VectorWeights(NamedTuple):
    """The WeightStore of a learner on a Markov chain, whose weights are one vector."""

    w: Array

    def export(self) -> Weights:
        return {"weights": self.w.copy()}

    def load(self, arrays: Weights) -> None:
        self.w[:] = arrays["weights"]

    def read(self, indices: Array) -> Array:
        return self.w[indices]

    def changeable(self, state: State) -> Array:
        return np.arange(len(self.w))

    def active_in(self, state: State) -> Array:
        return self.changeable(state)[:, None]

    def name(self, index: int) -> str:
        return f"w{index + 1}"


@dataclass(frozen=True)
class FinishedPrediction:
    """The latest step or expected update on a Markov chain, with the numbers that the inspector needs to explain it."""

    predictor: Predictor
    transitions: list[Transition]
    records: Array
    swept_change: Array  # Of w.


class PredictionSettings(LearnerSettings):
    """The base of the settings of learners on a Markov chain."""

    requires: ClassVar[Has] = Has.CHAIN
    default_features: ClassVar[str | None] = "given"
    has_second_weights: ClassVar[bool] = False
    draws_twice: ClassVar[bool] = False
    by_action: ClassVar[bool] = False
    value_names: ClassVar[tuple[str, str]] = "V(S)", "V(S′)"
    extra_name: ClassVar[str] = ""
    safeguard: ClassVar[str] = ""  # What it does against divergence.

    step_size: float = step_size(0.01)
    discount: float = discount(0.99)
    expected: bool = parameter(
        False,
        "No sampling",
        "Make the expected update in all states at each step (a sweep), in place of one sampled transition.",
    )
    initial_weights: tuple[float, ...] = parameter(
        (),
        "Initial weights",
        "One number for each feature, or one for all.",
        if_empty="the problem's own",
        longest=(1000,),
        ge=-1e6,
        le=1e6,
    )

    @property
    def offers(self) -> Has:
        return Has.ERRORS | Has.STATE_VALUES | Has.WEIGHTS | Has.LINEAR | Has.EXPECTED_UPDATE

    @property
    def is_deterministic(self) -> bool:
        return self.expected

    @property
    def evaluates_behaviour(self) -> bool:
        """Whether the policy that is evaluated is the one that acts."""
        return False

    @property
    def bootstraps(self) -> bool:
        """Whether the rule's targets depend on its own estimates."""
        return True

    @property
    def has_trace(self) -> bool:
        """Whether the rule keeps an eligibility trace, which expected sweeps take at its long-run mean."""
        return False

    def carried_count(self, weights: int) -> int:
        """The length of the trace or emphasis that the update rule carries from one step to the next."""
        return 0

    def rule(self, model: ChainModel) -> Rule:
        """The compiled update rule, with this learner's parameters."""
        raise NotImplementedError

    def formula(self) -> str:
        """The inspector's formula for the change of the weights w, divided by α."""
        raise NotImplementedError

    def note(self) -> str:
        """A sentence for the inspector on the terms of the rule's formula."""
        return ""

    def model(self, setup: Setup) -> ChainModel:
        """The chain's model with the chosen features, and with the policy that is evaluated as its target."""
        return _as_learned(model_of(setup.env), setup.features, self.evaluates_behaviour)

    def inputs(self, model: ChainModel) -> Inputs:
        return inputs_of(model, self.by_action)

    def followed_policy(self, model: ChainModel) -> Array:
        """The policy whose actions decide the true values on the chain: by default, the target policy."""
        return model.target

    def weight_count(self, setup: Setup) -> int:
        return self.model(setup).features.shape[1] * (setup.env.action_count if self.by_action else 1)

    def first_weights(self, setup: Setup) -> Array:
        """The initial weights for the chosen features.

        Weights that fit the problem's own features are for those, so every kind starts from the same values.
        """
        own, size = model_of(setup.env), self.model(setup).features.shape[1]
        weights, own_size = np.array(self.initial_weights or own.weights), len(own.weights)
        if len(weights) in (1, own_size):
            features: Any = setup.features
            weights = features.matching_weights(own.features, np.resize(weights, own_size))
        elif len(weights) != size:
            raise InputError(
                f"learner.initial_weights has {len(weights)} numbers. It needs {size} numbers, one for each feature, "
                "or one for all, or [] for the problem's own."
            )
        return np.tile(weights, self.weight_count(setup) // size)

    def check_setup(self, setup: Setup) -> None:
        self.first_weights(setup)
        model = self.model(setup)
        if self.discount == 1 and model.must_end:
            for state in np.flatnonzero(model.endless_under(self.followed_policy(model)) & model.reachable):
                raise TableError(
                    f"learner.discount is 1, but the target policy has no way to end from state {state + 1}. "
                    f"Lower the discount, or let row {state + 1} of env.transitions add up to less than 1.",
                    "transitions",
                    [None, int(state)],
                )

    def build(self, setup: Setup) -> Predictor:
        model, w = self.model(setup), self.first_weights(setup)
        return Predictor(
            self.rule(model),
            self.inputs(model),
            SecondDraw.new(model, setup.seed) if self.draws_twice and not self.expected else NoDraw(),
            Vectors(w, np.zeros(len(w) if self.has_second_weights else 0)),
            np.zeros((len(model.start) if self.expected else 1, self.carried_count(len(w)))),
        )

    def explain(self, finished: FinishedPrediction) -> Derivation:
        """The equations and numbers of a step or a sweep, for the inspector."""
        equations, rule, tables, notes = self._sweep(finished) if self.expected else self._sample(finished)
        if self.has_second_weights:
            rows = [(f"v{index}", value) for index, value in enumerate(finished.predictor.weights.v.tolist(), 1)]
            tables.append(_shortened("The second weight vector, after this step", ("", "value"), rows))
        return Derivation(equations, rule, tables, [*notes, self.note()] if self.note() else notes)

    def _sample(self, finished: FinishedPrediction) -> tuple[list[Equation], WeightRule, list[Table], list[str]]:
        """The inspector's equations, rule, tables and notes for one sampled step."""
        transition, record, size = finished.transitions[0], finished.records[0], len(finished.predictor.weights.w)
        value, next_value = self.value_names
        terms: dict[str, Any] = {
            "α": self.step_size, "γ": self.discount, "ρ": transition.ratio, "R": transition.reward,
            value: record.estimate, next_value: record.next_value, "δ": record.error, self.extra_name: record.extra,
            "x": transition.features.dense(size),
        }  # fmt: skip
        if self.has_trace:
            terms["z"] = transition.carried.copy()
        if not self.by_action:
            terms |= {"x′": transition.next_features.dense(size), "x″": transition.other_next_features.dense(size)}
        error = Equation("δ", f"[R] + [γ] × [{next_value}] − [{value}]", terms, record.error)
        return [error], WeightRule(f"[α] × {self.formula()}", terms), [], []

    def _sweep(self, finished: FinishedPrediction) -> tuple[list[Equation], WeightRule, list[Table], list[str]]:
        """The inspector's equations, rule, tables and notes for one expected sweep."""
        states = len(finished.predictor.inputs.ratios)
        place = ("action", "state") if self.by_action else ("state",)
        columns = (*place, "d", *self.value_names, "δ", *filter(None, [self.extra_name]))
        rows = [
            (*(row // states + 1, row % states + 1)[-len(place) :], transition.share, *record.tolist())[: len(columns)]
            for row, (transition, record) in enumerate(zip(finished.transitions, finished.records, strict=True))
        ]
        name = f"Σ d {self.formula().replace('[ρ] × ', '').replace(' × ', ' ').replace('[', '').replace(']', '')}"
        rule = WeightRule(f"[α] × [{name}]", {"α": self.step_size, name: finished.swept_change / self.step_size})
        note = (
            f"d is how often the behaviour policy visits each row, and {self.value_names[1]} is a mean over the "
            "next states."
        )
        return [], rule, [_shortened("The expected sweep", columns, rows)], [note]


def _shortened(title: str, columns: tuple[str, ...], rows: Sequence[Sequence[float | str]]) -> Table:
    """A table for the inspector, thinned to about a hundred rows."""
    stride = -(-len(rows) // (_SHOWN_ROWS + 1))
    return Table(title if stride == 1 else f"{title}: one row in {stride}", columns, rows[::stride])


class EvaluationSettings(PredictionSettings):
    """The base of the settings of methods that learn a fixed policy's state values."""

    on_policy: bool = parameter(
        False, "On-policy", "Evaluate the behaviour policy itself, so that ρ is always 1.", live=True
    )

    @property
    def evaluates_behaviour(self) -> bool:
        return self.on_policy


def secondary_step_size(default: float) -> float:
    """Declare β, the step size of a gradient-TD method's second weights."""
    return parameter(
        default,
        "Second step size",
        "The step size of the second weight vector v, which learns to predict δ.",
        symbol="β",
        live=True,
        gt=0,
        le=1000,
    )


class GradientSettings(EvaluationSettings):
    """The base of the settings of gradient-TD methods, which have a second vector of weights."""

    has_second_weights: ClassVar[bool] = True
    extra_name: ClassVar[str] = "(x·v)"
    safeguard: ClassVar[str] = "a second weight vector corrects the update"

    step_size: float = step_size(0.005)
    secondary_step_size: float = secondary_step_size(0.05)

    def note(self) -> str:
        return "v is a second weight vector, which learns so that x·v predicts δ. It moves by β ρ (δ − x·v) x."
