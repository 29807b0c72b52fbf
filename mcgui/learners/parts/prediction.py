"""What learners share that evaluate a fixed policy on a chain. One rule serves sampled steps and expected sweeps."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from mcgui.core.arithmetic import dot, fill, unsigned
from mcgui.core.capabilities import Has
from mcgui.core.compiled import kernel
from mcgui.core.derivation import Derivation, Equation, Table, WeightRule
from mcgui.core.parameters import parameter
from mcgui.core.records import Array, Record, constant, record_type
from mcgui.core.space import State
from mcgui.envs.chain import ChainModel
from mcgui.learners.parts.base import LearnerSettings, Setup, discount, step_size
from mcgui.learners.parts.online import Step
from mcgui.learners.parts.weights import Weights

PREDICTION = record_type(
    estimate=np.float64,
    next_value=np.float64,
    error=np.float64,
    extra=np.float64,  # What the rule adds to TD: x·v in TDC, the emphasis in emphatic TD.
)


class Transition(NamedTuple):
    """A sampled transition, or in an expected sweep all those from one state.

    The rules are linear in R and x′, so the latter is a transition to their means under the target policy, with ρ = 1.
    """

    features: Array
    reward: float
    next_features: Array  # Zero if the episode has ended.
    ratio: float
    share: float  # 1 for a sample; in a sweep, how often the behaviour policy is in the state.
    carried: Array  # What the rule passes from one step to the next. It is zero when an episode begins.


class Vectors(NamedTuple):
    """In the book's names."""

    w: Array
    v: Array  # Empty unless the rule has second weights.


class Rule(Protocol):
    def update(self, transition: Transition, weights: Vectors, changes: Vectors, record: Record) -> float:
        """A kernel that reads the weights, then adds to `changes`, which may be the same arrays. It returns δ."""


@kernel
def td_error(w: Array, discount: float, transition: Transition, record: Record) -> float:
    """δ = R + γ v̂(S′) − v̂(S)."""
    estimate, next_value = dot(w, transition.features), dot(w, transition.next_features)
    error = transition.reward + discount * next_value - estimate
    record.estimate, record.next_value, record.error = estimate, next_value, error
    return error


class Predictor(NamedTuple):
    """A rule with its weights. The chain's behaviour policy does the acting."""

    rule: Rule
    features: Array  # By state, with a last row of zeros for the end.
    ratios: Array
    weights: Vectors
    carried: Array  # A row for the sampled path, or one for each state.

    @kernel
    def transition(self, step: Step) -> Transition:
        state, next_state = unsigned(int(step.state[0])), unsigned(int(step.next_state[0]))
        ratio = self.ratios[state, unsigned(step.action)]
        return Transition(self.features[state], step.reward, self.features[next_state], ratio, 1.0, self.carried[0])

    @kernel
    def learn(self, step: Step, updates: Array) -> float:
        if step.time == 0:
            fill(self.carried[0], 0.0)
        return self.rule.update(self.transition(step), self.weights, self.weights, updates[0])

    @kernel
    def fill_weights(self, out: Array) -> None:
        for i in range(len(out)):
            out[i] = self.weights.w[i]

    @kernel
    def fill_values(self, out: Array) -> None:
        for state in range(len(out)):
            out[state] = dot(self.weights.w, self.features[state])


class VectorWeights(NamedTuple):
    """A predictor's WeightStore."""

    w: Array

    def export(self) -> Weights:
        return {"weights": self.w.copy()}

    def load(self, arrays: Weights) -> None:
        self.w[:] = arrays["weights"]

    def read(self, indices: Array) -> Array:
        return self.w[indices]

    def changeable(self, state: State) -> Array:
        return np.arange(len(self.w))

    def telling(self, state: State) -> Array:
        return self.changeable(state)[:, None]

    def name(self, index: int) -> str:
        return f"w{index + 1}"


@dataclass(frozen=True)
class FinishedPrediction:
    """A finished step or sweep, as `explain` gets it: the one transition, or one for each state."""

    predictor: Predictor
    transitions: list[Transition]
    records: Array
    swept_change: Array  # Of w.


class PredictionSettings(LearnerSettings):
    requires: ClassVar[Has] = Has.CHAIN
    has_second_weights: ClassVar[bool] = False
    formula: ClassVar[str]  # The change of w, over α.
    extra_name: ClassVar[str] = ""
    note: ClassVar[str] = ""

    step_size: float = step_size(0.01)
    discount: float = discount(0.99)
    expected: bool = parameter(False, "Expected", "Sweep all states with the expected update, and sample nothing.")
    initial_weights: tuple[float, float, float, float, float, float, float, float] = parameter(
        (1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 10.0, 1.0), "Initial weights", "Where the eight weights start.", ge=-1e6, le=1e6
    )

    @property
    def offers(self) -> Has:
        return Has.ERRORS | Has.STATE_VALUES | Has.WEIGHTS | Has.EXPECTED_UPDATE

    @property
    def is_deterministic(self) -> bool:
        return self.expected

    @property
    def evaluates_behaviour(self) -> bool:
        return False

    @property
    def carried_count(self) -> int:
        """How many numbers the rule passes from one step to the next."""
        return 0

    def weight_count(self, setup: Setup) -> int:
        return len(self.initial_weights)

    def rule(self) -> Rule:
        raise NotImplementedError

    def build(self, model: ChainModel) -> Predictor:
        states, size = model.features.shape
        return Predictor(
            self.rule(),
            constant(np.vstack([model.features, np.zeros(size)])),
            model.chain.ratios,
            Vectors(np.array(self.initial_weights), np.zeros(size if self.has_second_weights else 0)),
            np.zeros((states if self.expected else 1, self.carried_count)),
        )

    def explain(self, finished: FinishedPrediction) -> Derivation:
        equations, rule, tables, notes = self._sweep(finished) if self.expected else self._sample(finished)
        if self.has_second_weights:
            rows = [(f"v{index}", value) for index, value in enumerate(finished.predictor.weights.v.tolist(), 1)]
            tables.append(Table("The second weights, after this step", ("", "value"), rows))
        return Derivation(equations, rule, tables, [*notes, self.note] if self.note else notes)

    def _sample(self, finished: FinishedPrediction) -> tuple[list[Equation], WeightRule, list[Table], list[str]]:
        transition, record = finished.transitions[0], finished.records[0]
        terms: dict[str, Any] = {
            "α": self.step_size, "γ": self.discount, "ρ": transition.ratio, "R": transition.reward,
            "V(S)": record.estimate, "V(S′)": record.next_value, "δ": record.error, self.extra_name: record.extra,
            "x": transition.features, "x′": transition.next_features,
        }  # fmt: skip
        error = Equation("δ", "[R] + [γ] × [V(S′)] − [V(S)]", terms, record.error)
        return [error], WeightRule(f"[α] × {self.formula}", terms), [], []

    def _sweep(self, finished: FinishedPrediction) -> tuple[list[Equation], WeightRule, list[Table], list[str]]:
        columns = ("state", "d", "V(S)", "V(S′)", "δ", *filter(None, [self.extra_name]))
        rows = [
            (state, transition.share, *record.tolist())[: len(columns)]
            for state, (transition, record) in enumerate(zip(finished.transitions, finished.records, strict=True), 1)
        ]
        name = f"Σ d {self.formula.replace('[ρ] × ', '').replace(' × ', ' ').replace('[', '').replace(']', '')}"
        rule = WeightRule(f"[α] × [{name}]", {"α": self.step_size, name: finished.swept_change / self.step_size})
        note = "d is the share of time in each state, and V(S′) the mean next value under the evaluated policy."
        return [], rule, [Table("The sweep", columns, rows)], [note]
