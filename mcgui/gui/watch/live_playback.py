"""A drive that is shown while training goes on. Each newer policy takes the wheel from the one before."""

import time

import numpy as np

from mcgui.gui.panels.scenes import CarScene
from mcgui.gui.panels.shows import playing_time, shown_steps, steps_since
from mcgui.training.control import ControlRun
from mcgui.training.evaluation import Drive

REPLAY_STEPS = 300
_LEAD = 8  # Steps that the car may make before the frame reaches the screen.


def began_at(old: CarScene | None) -> float:
    """When the drive that is now to be shown began: that of `old`, unless it is over."""
    if old and old.began and steps_since(old.began) < playing_time(old.drive, old.rival):
        return old.began
    return time.perf_counter()


def taken_over(run: ControlRun, old: Drive | None, began: float) -> Drive:
    """The old drive as far as it has been shown, and then the run's policy. It has no one return."""
    limit, shown = shown_steps(run, REPLAY_STEPS), int(steps_since(began)) + _LEAD
    if old is None:
        return run.drive(limit=limit)._replace(judged_by_return=False)
    if shown >= old.steps:
        return old
    position, velocity = old.path[shown, :2].tolist()
    # With one seed, every stretch would meet the same few draws of noise.
    rest = run.drive((position, velocity), max(min(limit, run.drive_limit) - shown, 0), seed=shown)
    whole = Drive(np.concatenate([old.path[:shown], rest.path]), rest.reached_goal, ranged=rest.ranged)
    return run.described(whole)._replace(judged_by_return=False)
