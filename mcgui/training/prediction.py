"""The loop of every learner on Baird's counterexample. A step is one sampled transition or one expected sweep."""

import math
from typing import ClassVar, NamedTuple

import numpy as np

from mcgui.core.arithmetic import dot
from mcgui.core.compiled import entry, kernel, large_kernel
from mcgui.core.random import Purpose, new_stream
from mcgui.core.records import Array, Record, new_record, record_type
from mcgui.envs.baird import STATES, WEIGHTS, Baird
from mcgui.learners.parts.prediction import PREDICTION, Predictor, Transition
from mcgui.training.config import Config
from mcgui.training.run import Outcome, Run, Weights

ERRORS = np.dtype([("step", np.int64), ("rms_ve", np.float64), ("rms_pbe", np.float64), ("w", np.float64, WEIGHTS)])
CLOCK = record_type(
    steps=np.int64, rows=np.int64, next_row_at=np.int64, state=np.int64, last_state=np.int64, diverged=np.bool_
)
# Every one of the first 1000 steps gets a row. After that rows thin out evenly on a log axis, so memory is bounded.
ROW_SPACING = 500
ERROR_CEILING = 1e100  # Growth is what this problem is for, so it may go on until squares would overflow.


class PredictionMachine(NamedTuple):
    problem: Baird
    learner: Predictor
    discount: float
    expected: bool
    clock: Record
    records: Array  # One per state; a sampled step uses the first.
    latest: Array  # A single row, for the present step.
    world: Record

    def is_sound(self) -> bool:
        clock, rows, due = self.clock, 0, 0
        while rows < clock.rows and due <= clock.steps:
            rows, due = rows + 1, next_row_step(due)
        return (
            0 <= clock.state < STATES
            and (rows, due) == (clock.rows, clock.next_row_at)
            and (due > clock.steps or not due)
        )


@kernel
def next_row_step(step: int) -> int:
    return step + max(step // ROW_SPACING, 1)


@entry
def advance(machine: PredictionMachine, log: Array, last_step: int) -> None:
    problem, learner, clock = machine.problem, machine.learner, machine.clock
    if clock.rows == 0:
        clock.state = clock.last_state = problem.draw_state(machine.world)
    while True:
        if clock.steps == clock.next_row_at:
            _measure(problem, learner.weights, machine.discount, clock.steps, log[clock.rows])
            clock.rows += 1
            clock.next_row_at = next_row_step(clock.steps)
        if clock.steps >= last_step or clock.diverged:
            break
        total_error = 0.0
        for row in range(STATES if machine.expected else 1):
            learner.gather(_next_transition(machine, row), machine.records[row])
            total_error += abs(machine.records[row].error)
        learner.apply()
        clock.steps += 1
        clock.diverged = not total_error < ERROR_CEILING
    _measure(problem, learner.weights, machine.discount, clock.steps, machine.latest[0])


@kernel
def _next_transition(machine: PredictionMachine, swept: int) -> Transition:
    problem, clock = machine.problem, machine.clock
    if machine.expected:
        arrival = problem.importance_ratio(swept)
        return Transition(
            arrival, problem.features[swept], problem.expected_next_features, 1.0, problem.behaviour[swept]
        )
    state, next_state = clock.state, problem.draw_state(machine.world)
    clock.last_state, clock.state = state, next_state
    arrival, ratio = problem.importance_ratio(state), problem.importance_ratio(next_state)
    return Transition(arrival, problem.features[state], problem.features[next_state], ratio, 1.0)


@large_kernel
def _measure(problem: Baird, weights: Array, discount: float, step: int, row: Record) -> None:
    """The root of the mean square value error, and of the projected Bellman error."""
    next_value = dot(weights, problem.expected_next_features)
    value_error = bellman_error = 0.0
    for state in range(STATES):
        projected = 0.0
        for other in range(STATES):
            projected += problem.projection[state, other] * (
                discount * next_value - dot(weights, problem.features[other])
            )
        value_error += problem.behaviour[state] * dot(weights, problem.features[state]) ** 2
        bellman_error += problem.behaviour[state] * projected**2
    row["step"], row["rms_ve"], row["rms_pbe"] = step, math.sqrt(value_error), math.sqrt(bellman_error)
    for i in range(WEIGHTS):
        row["w"][i] = weights[i]


@entry
def _measure_once(problem: Baird, weights: Array, discount: float, row: Record) -> None:
    _measure(problem, weights, discount, 0, row)


class PredictionRun(Run):
    row_type: ClassVar[np.dtype] = ERRORS
    table_name: ClassVar[str] = "errors"

    @property
    def outcome(self) -> Outcome | None:
        if self.machine.clock["diverged"]:
            return "diverged"
        return "finished" if self.step >= self.config.run.budget else None

    @property
    def rows(self) -> Array:
        """The table, ending with the present step."""
        rows = super().rows
        return rows if not len(rows) or rows[-1]["step"] == self.step else np.concatenate([rows, self.machine.latest])

    def weights(self) -> Weights:
        return {"weights": self.machine.learner.weights.copy()}

    def read_weights(self, indices: Array) -> Array:
        return self.machine.learner.weights[indices]

    def metrics(self) -> dict[str, float]:
        machine, row = self.machine, self.machine.latest[0]
        if not self.row_count:  # The loop has measured nothing yet.
            row = new_record(ERRORS)
            _measure_once(machine.problem, machine.learner.weights, machine.discount, row)
        return {name: float(row[name]) for name in ("rms_ve", "rms_pbe")}

    def _build(self, config: Config) -> PredictionMachine:
        learner = config.learner
        return PredictionMachine(
            config.env.build(learner.evaluates_behaviour),
            learner.build(),
            learner.discount,
            learner.expected,
            new_record(CLOCK),
            np.zeros(STATES, PREDICTION),
            np.zeros(1, ERRORS),
            new_stream(self.seed, Purpose.WORLD),
        )

    @staticmethod
    def row_capacity(config: Config) -> int:
        # Past the first rows, each is further on than the last by at least 1 / (2 × ROW_SPACING) of its step.
        steps = config.run.budget
        return 2 + min(steps, int(2 * ROW_SPACING * (2 + math.log(max(steps / ROW_SPACING, 1)))))

    def _advance_to(self, last_step: int, last_row: int) -> None:
        advance(self.machine, self.log, min(last_step, self.config.run.budget))

    def _load_weights(self, weights: Weights) -> None:
        self.machine.learner.weights[:] = weights["weights"]
