"""The size and row type of a configuration's log, and what is kept of a run that has ended."""

from dataclasses import dataclass, field

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.training.batch import BatchRun
from mcgui.training.chains import ChainRun
from mcgui.training.config import Config
from mcgui.training.online import OnlineRun
from mcgui.training.run import Run

RUN_TYPES: dict[Has, type[Run]] = {kind.table_kind: kind for kind in (OnlineRun, BatchRun, ChainRun)}


def row_type(config: Config) -> np.dtype:
    """The record type of a row in the table of a run with this configuration."""
    return RUN_TYPES[config.table_kind].row_type_of(config)


def table_bytes(config: Config) -> int:
    """The most memory that one run's log can take."""
    return RUN_TYPES[config.table_kind].row_capacity(config) * row_type(config).itemsize


@dataclass(frozen=True)
class RunResult:
    """The log, outcome and metrics of a run that has ended, without its weights."""

    seed: int
    outcome: str  # finished, diverged or singular; in a sweep also failed, after an error in the program.
    steps: int
    seconds: float  # Setting up and training, without the final evaluation.
    rows: Array = field(repr=False)  # A structured array: episodes, iterations, or Baird's errors and weights.
    metrics: dict[str, float]
    message: str = ""  # Why it stopped early.
    warning: str = ""  # Why a user's program gets no runs on other seeds.
    inputs: str = field(default="", repr=False)  # Checksums of files that a user's program read, as JSON.
