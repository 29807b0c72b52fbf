"""Logging the errors and weights of a run on a Markov chain, at ever longer intervals of steps."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from mcgui.core.blas import single_threaded
from mcgui.core.records import Array, Record, constant, new_record, record_type
from mcgui.envs.chain import ChainModel
from mcgui.jit.arithmetic import square
from mcgui.jit.decorators import entry, kernel, large_kernel
from mcgui.learners.parts.banded import Banded
from mcgui.learners.parts.predictor import by_action
from mcgui.training.loop import Machine

# Every one of the first 1000 steps gets a row. After that rows thin out evenly on a log axis, so memory is bounded.
ROW_SPACING = 500
MOST_LOGGED_WEIGHTS = 256  # With more, the table holds none.
NEXT_ROW = record_type(step=np.int64)


@functools.cache
def error_row_type(weights: int) -> np.dtype:
    """The record type of a chain run's log: the step, the two errors, and the weights unless they are many."""
    logged = weights if weights <= MOST_LOGGED_WEIGHTS else 0
    return np.dtype([("step", np.int64), ("rms_ve", np.float64), ("rms_pbe", np.float64), ("w", np.float64, (logged,))])


def mean_over_steps(rows: Array, column: str) -> float:
    """A column's mean over every step up to the last row's, taking it to be linear between two rows."""
    values = rows[column]
    with np.errstate(over="ignore"):  # A run that diverged.
        return float((np.trapezoid(values, rows["step"]) + (values[0] + values[-1]) / 2) / (rows["step"][-1] + 1))


def most_rows(steps: int) -> int:
    """An upper bound on the rows that a chain run's log needs for this many steps."""
    # Past the first rows, each is further on than the last by at least 1 / (2 × ROW_SPACING) of its step.
    return 2 + min(steps, int(2 * ROW_SPACING * (2 + math.log(max(steps / ROW_SPACING, 1)))))


@kernel
def next_row_step(step: int) -> int:
    """The step of the table's next row, after one at this step."""
    return step + max(step // ROW_SPACING, 1)


class RawTable(NamedTuple):
    """The log of a run on a Markov chain, viewed as a plain 2-D array so that numba compiles for only one type."""

    integers: Array  # For the step.
    floats: Array  # For the other columns.

    @staticmethod
    def of(table: Array) -> "RawTable":
        return RawTable(table.view(np.int64).reshape(len(table), -1), table.view(np.float64).reshape(len(table), -1))


class ErrorReference(NamedTuple):
    """The true values, visit shares and Bellman operator that learned values on a chain are measured against."""

    shares: Array
    true_values: Array
    # The projected Bellman error of the values v is the length of bellman_matrix @ v + bellman_offset.
    bellman_matrix: Banded
    bellman_offset: Array


def projector(features: Array, shares: Array) -> Array:
    """A matrix P for which ‖P v‖ is the norm of v's projection onto the features, with states weighted by `shares`."""
    roots = np.sqrt(shares)
    weighted = roots[:, None] * features
    lengths = np.linalg.norm(weighted, axis=0)
    basis = weighted[:, lengths > 0] / lengths[lengths > 0]
    if np.count_nonzero(basis, axis=1).max() > 1:  # Features overlap, and there may be more than they span.
        basis, strengths, _ = np.linalg.svd(basis, full_matrices=False)
        basis = basis[:, strengths > 1e-9 * strengths[0]]
        if basis.shape[1] == np.count_nonzero(shares):
            return np.diag(roots)
    return basis.T * roots


@functools.lru_cache(maxsize=4)
@single_threaded()
def error_reference(model: ChainModel, discount: float, optimal: bool = False) -> ErrorReference:
    """Build a chain's ErrorReference, for the target policy or, with `optimal`, for the optimal policy.

    For the best policy, the measured vector also has the value of each action and state.
    """
    states, actions = model.behaviour.shape
    if optimal:
        policy, rewards = model.best_policy(discount), model.mean_rewards.ravel()
        project = projector(by_action(model.features, actions), model.action_shares)
        backup = np.hstack([discount * project @ model.action_moves, -project])
    else:
        policy, rewards, project = model.target, model.target_rewards, projector(model.features, model.shares)
        backup = project @ (discount * model.target_moves - np.eye(states))
    true_values = constant(model.values_under(policy, discount))
    return ErrorReference(constant(model.shares), true_values, Banded.of(backup), constant(project @ rewards))


class ErrorRecorder(NamedTuple):
    """Writes the rows of a chain run's log.

    The agent must have the kernels `fill_values(out)` and `fill_weights(out)`.
    """

    reference: ErrorReference
    values: Array
    next_row: Record

    @staticmethod
    def new(model: ChainModel, discount: float, optimal: bool = False) -> "ErrorRecorder":
        values = np.zeros(len(model.start) + (model.behaviour.size if optimal else 0))
        return ErrorRecorder(error_reference(model, discount, optimal), values, new_record(NEXT_ROW))

    @kernel
    def due(self) -> int:
        return self.next_row.step

    @kernel
    def record(self, machine: Machine, log: RawTable) -> None:
        clock = machine.clock
        if clock.steps == self.next_row.step:
            _measure(self, machine.agent, clock.steps, log, clock.rows)
            clock.rows += 1
            self.next_row.step = next_row_step(clock.steps)

    def fits(self, clock: Record) -> bool:
        """Whether the recorder's next logging step agrees with a run's counters, as a check of loaded state."""
        rows, due = 0, 0
        while rows < clock.rows and due <= clock.steps:
            rows, due = rows + 1, next_row_step(due)
        return (rows, due) == (clock.rows, self.next_row.step) and (due > clock.steps or not due)


@large_kernel
def _measure(recorder: ErrorRecorder, agent: Any, step: int, log: RawTable, row: int) -> None:
    """Write one row of the table: the RMS value error, the RMS projected Bellman error, and the weights."""
    reference, values = recorder.reference, recorder.values
    agent.fill_values(values)
    value_error = bellman_error = 0.0
    for state in range(len(reference.shares)):
        value_error += reference.shares[state] * square(values[state] - reference.true_values[state])
    for part in range(len(reference.bellman_offset)):
        bellman_error += square(reference.bellman_matrix.row(part).dot(values) + reference.bellman_offset[part])
    log.integers[row, 0], log.floats[row, 1], log.floats[row, 2] = (
        step,
        math.sqrt(value_error),
        math.sqrt(bellman_error),
    )
    agent.fill_weights(log.floats[row, 3:])


@entry
def measure_now(agent: Any, recorder: ErrorRecorder, step: int, log: RawTable) -> None:
    """Write the agent's present errors and weights to the first row of `log`."""
    _measure(recorder, agent, step, log, 0)
