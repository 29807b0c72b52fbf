"""Starting the right kind of run for a configuration, and what is kept of a run that has ended."""

from dataclasses import dataclass, field

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.training.batch import BatchRun
from mcgui.training.chains import ChainRun
from mcgui.training.config import Config
from mcgui.training.online import OnlineRun
from mcgui.training.run import Run, Weights

_RUN_TYPES = {kind.table_kind: kind for kind in (OnlineRun, BatchRun, ChainRun)}


def new_run(config: Config, seed: int | None = None, start: Weights | None = None) -> Run:
    """A run at step 0, from its usual first weights or from `start`."""
    if Has.OWN_CODE in config.offers:
        # The one import up the layers: a program's run is built on those here, and timelines must be able to start it.
        from mcgui.students.runs import new_program_run

        return new_program_run(config, seed, start)
    return _RUN_TYPES[config.table_kind](config, seed, start)


def warmed_up(config: Config) -> Run:
    """A throw-away run that has made a step, so that the kernels are ready."""
    if Has.OWN_CODE in config.offers:  # A user's program has no kernels.
        return new_run(config)
    fewer = {"learner.samples": 10} if "learner.samples" in config.parameters() else {}
    run = new_run(config.changed(fewer))
    run.advance(1)
    run.metrics()
    return run


def row_type(config: Config) -> np.dtype:
    """The record type of a row in the table of a run with this configuration."""
    return _RUN_TYPES[config.table_kind].row_type_of(config)


def table_bytes(config: Config) -> int:
    """The most memory that one run's table can take."""
    return _RUN_TYPES[config.table_kind].row_capacity(config) * row_type(config).itemsize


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
