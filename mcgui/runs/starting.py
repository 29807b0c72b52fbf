"""Starting the right kind of run for a configuration."""

from mcgui.core.capabilities import Has
from mcgui.students.runs import ProgramRunOnChain, ProgramRunOnPlane
from mcgui.students.script_runs import ScriptRun
from mcgui.training.config import Config
from mcgui.training.run import Run, Weights
from mcgui.training.runs import RUN_TYPES


def new_run(config: Config, seed: int | None = None, start: Weights | None = None) -> Run:
    """A run at step 0, from its usual first weights or from `start`."""
    kind = RUN_TYPES[config.table_kind]
    if Has.SCRIPT in config.offers:
        kind = ScriptRun
    elif Has.OWN_CODE in config.offers:
        kind = ProgramRunOnChain if Has.CHAIN in config.offers else ProgramRunOnPlane
    return kind(config, seed, start)


def warmed_up(config: Config) -> Run:
    """A throw-away run that has made a step, so that the kernels are ready."""
    if Has.OWN_CODE in config.offers:  # A user's program has no kernels.
        return new_run(config)
    fewer = {"learner.samples": 10} if "learner.samples" in config.parameters() else {}
    run = new_run(config.changed(fewer))
    run.advance(1)
    run.metrics()
    return run
