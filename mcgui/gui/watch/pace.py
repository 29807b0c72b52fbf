"""The pace of a watched run: how many steps it makes in a second."""

import math
from enum import Enum

from mcgui.core.capabilities import Has
from mcgui.training.run import Run

FLAT_OUT = math.inf
FASTEST_SET = 1e6  # The highest rate, short of flat out, that the slider offers.
FASTEST_VISIBLE = 500  # Past this the canvas replays the greedy policy.
FASTEST_EXPLAINED = 30  # Up to this, every step shown is also explained.

# The automatic pace starts at these rates and doubles every six seconds, so that any preset is seen from its first
# steps and still finishes in about a minute.
_FIRST_RATES = {Has.EPISODES: 120.0, Has.ITERATIONS: 0.5, Has.ERRORS: 2.0}
_GROWTH = math.log(2) / 6


class Mode(Enum):
    """The watched run's mode: paused, running, or running to the end of one episode."""

    PAUSED = "paused"
    RUNNING = "running"
    EPISODE = "episode"  # Running to the end of one episode, which is shown live.


def automatic_rate(run: Run) -> float:
    """Steps a second for a run whose speed the user has not set: slow at first, and in the end flat out."""
    rate = _FIRST_RATES[run.config.table_kind] + _GROWTH * run.step
    return rate if rate <= FASTEST_SET else FLAT_OUT


def episode_rate(run: Run) -> float:
    """Steps a second for showing one episode. The rate rises as it goes, so that even a very long one takes seconds."""
    return 60.0 + run.time if run.under_way else 60.0
