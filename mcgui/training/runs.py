"""Starting the right kind of run for a configuration."""

import pkgutil

import numpy as np

from mcgui.training.batch import BatchRun
from mcgui.training.chains import ChainRun
from mcgui.training.config import Config
from mcgui.training.online import OnlineRun
from mcgui.training.run import Run, Weights

_RUN_TYPES = {kind.table_kind: kind for kind in (OnlineRun, BatchRun, ChainRun)}


def new_run(config: Config, seed: int | None = None, start: Weights | None = None) -> Run:
    """A run at step 0, from its usual first weights or from `start`."""
    maker = config.learner.run_maker
    return (pkgutil.resolve_name(maker) if maker else _RUN_TYPES[config.table_kind])(config, seed, start)


def warmed_up(config: Config, start: Weights | None = None) -> Run:
    """A throw-away run that has made a step, so that the kernels are ready."""
    if config.learner.run_maker:  # It has none.
        return new_run(config, start=start)
    fewer = {"learner.samples": 10} if "learner.samples" in config.parameters() else {}
    run = new_run(config.changed(fewer), start=start)
    run.advance(1)
    run.metrics()
    return run


def row_type(config: Config) -> np.dtype:
    """The record type of a row in the table of a run with this configuration."""
    return _RUN_TYPES[config.table_kind].row_type_of(config)


def table_bytes(config: Config) -> int:
    """The most memory that one run's table can take."""
    return _RUN_TYPES[config.table_kind].row_capacity(config) * row_type(config).itemsize
