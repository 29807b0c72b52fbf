"""Advancing a run a few milliseconds at a time, so that whoever drives it can be interrupted."""

import time

from mcgui.training.budgets import FOREVER
from mcgui.training.run import Run


class Chunks:
    """Advances runs in chunks of about the given time, and learns how many steps fit in one.

    One object serves all runs of a configuration.
    """

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.size = 1

    def advance(self, run: Run, steps: int = FOREVER, rows: int = FOREVER) -> float:
        """Advance a run by one chunk, within `steps` steps and `rows` log rows, and return the seconds taken."""
        first, waited, ahead, began = run.step, run.waited, run.prefetch_seconds, time.perf_counter()
        run.advance_briefly(min(steps, self.size), rows=rows)
        made, took = run.step - first, time.perf_counter() - began + run.prefetch_seconds - ahead
        if made:
            worked = took - (run.waited - waited)
            fitting = int(made * self.seconds / max(worked, 1e-7))
            # A few steps are mostly overhead: they can show that a chunk is too small, but not that it is too large.
            self.size = max(min(fitting, 64 * made), 1 if worked > self.seconds else self.size)
        return took
