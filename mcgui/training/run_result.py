"""RunResult: the log, outcome and metrics of a finished run."""

from dataclasses import dataclass, field

from mcgui.core.records import Array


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
