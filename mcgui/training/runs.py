"""Starting the right kind of run for a configuration."""

from mcgui.training.batch import BatchRun
from mcgui.training.config import Config
from mcgui.training.online import OnlineRun
from mcgui.training.prediction import PredictionRun
from mcgui.training.run import Run, Weights

RUN_TYPES: dict[str, type[Run]] = {"online": OnlineRun, "batch": BatchRun, "prediction": PredictionRun}


def new_run(config: Config, seed: int | None = None, start: Weights | None = None) -> Run:
    """A run at step 0, from its usual first weights or from `start`."""
    return RUN_TYPES[config.family](config, seed, start)


def warmed_up(config: Config, start: Weights | None = None) -> Run:
    """A throw-away run that has made a step, so that the kernels are ready."""
    run = new_run(config.changed({"learner.samples": 10}) if config.family == "batch" else config, start=start)
    run.advance(1)
    run.metrics()
    return run


def table_bytes(config: Config) -> int:
    """The most memory that one run's table can take."""
    kind = RUN_TYPES[config.family]
    return kind.row_capacity(config) * kind.row_type.itemsize
