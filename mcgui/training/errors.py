"""The table of a run on a chain: its errors and weights, at steps that thin out as it goes."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from mcgui.core.arithmetic import dot
from mcgui.core.compiled import entry, kernel, large_kernel
from mcgui.core.records import Array, Record, constant, new_record, record_type
from mcgui.envs.chain import ChainModel
from mcgui.training.loop import Machine

# Every one of the first 1000 steps gets a row. After that rows thin out evenly on a log axis, so memory is bounded.
ROW_SPACING = 500
NEXT_ROW = record_type(step=np.int64)


@functools.cache
def error_row_type(weights: int) -> np.dtype:
    return np.dtype(
        [("step", np.int64), ("rms_ve", np.float64), ("rms_pbe", np.float64), ("w", np.float64, (weights,))]
    )


def most_rows(steps: int) -> int:
    # Past the first rows, each is further on than the last by at least 1 / (2 × ROW_SPACING) of its step.
    return 2 + min(steps, int(2 * ROW_SPACING * (2 + math.log(max(steps / ROW_SPACING, 1)))))


@kernel
def next_row_step(step: int) -> int:
    return step + max(step // ROW_SPACING, 1)


class Yardstick(NamedTuple):
    """What a vector of state values is measured against."""

    shares: Array
    true_values: Array
    # The projected Bellman error of the values v is the length of bellman_matrix @ v + bellman_offset.
    bellman_matrix: Array
    bellman_offset: Array


@functools.lru_cache(maxsize=8)
def yardstick(model: ChainModel, discount: float) -> Yardstick:
    roots = np.sqrt(model.shares)
    # There may be more features than they span, so their span's basis comes from an SVD.
    basis, strengths, _ = np.linalg.svd(roots[:, None] * model.features, full_matrices=False)
    project = basis[:, strengths > 1e-9 * strengths[0]].T * roots
    backup = discount * model.target_moves - np.eye(len(roots))
    parts = model.shares, model.true_values(discount), project @ backup, project @ model.target_rewards
    return Yardstick(*map(constant, parts))


class ErrorRecorder(NamedTuple):
    """The agent must have the kernels `fill_values(out)` and `fill_weights(out)`."""

    yardstick: Yardstick
    values: Array
    next_row: Record

    @staticmethod
    def new(model: ChainModel, discount: float) -> "ErrorRecorder":
        return ErrorRecorder(yardstick(model, discount), np.zeros(len(model.start)), new_record(NEXT_ROW))

    @kernel
    def due(self) -> int:
        return self.next_row.step

    @kernel
    def record(self, machine: Machine, log: Array) -> None:
        clock = machine.clock
        if clock.steps == self.next_row.step:
            _measure(self, machine.agent, clock.steps, log[clock.rows])
            clock.rows += 1
            self.next_row.step = next_row_step(clock.steps)

    def fits(self, clock: Record) -> bool:
        """Whether it is where a run with this clock would have it."""
        rows, due = 0, 0
        while rows < clock.rows and due <= clock.steps:
            rows, due = rows + 1, next_row_step(due)
        return (rows, due) == (clock.rows, self.next_row.step) and (due > clock.steps or not due)


@large_kernel
def _measure(recorder: ErrorRecorder, agent: Any, step: int, row: Record) -> None:
    """The root of the mean square value error, and of the projected Bellman error."""
    against, values = recorder.yardstick, recorder.values
    agent.fill_values(values)
    value_error = bellman_error = 0.0
    for state in range(len(values)):
        value_error += against.shares[state] * (values[state] - against.true_values[state]) ** 2
    for part in range(len(against.bellman_offset)):
        bellman_error += (dot(against.bellman_matrix[part], values) + against.bellman_offset[part]) ** 2
    row["step"], row["rms_ve"], row["rms_pbe"] = step, math.sqrt(value_error), math.sqrt(bellman_error)
    agent.fill_weights(row["w"])


@entry
def measure_now(agent: Any, recorder: ErrorRecorder, step: int, row: Record) -> None:
    _measure(recorder, agent, step, row)
