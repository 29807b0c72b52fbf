"""Marks for a run's mid-run edits and forks, and reference lines for an optimum that changes at those edits."""

from collections.abc import Callable
from itertools import groupby
from typing import NamedTuple

import numpy as np

from mcgui.analysis.optimum import Optimum
from mcgui.core.labels import value_label
from mcgui.plots.model import Axis, Layer, Level, Line, Mark
from mcgui.plots.snapshot import Snapshot
from mcgui.training.config import Config
from mcgui.training.run import Run

ReadOptimum = Callable[[Optimum], tuple[str, float] | None]  # Gives a level's name and height, if there is one.
MOST_MARKS = 40
MOST_PROBLEMS = 6  # Each optimum takes a second to find, so a level goes back no further.


class SettingChange(NamedTuple):
    """A step at which settings were edited or the run was forked, with a label that says how."""

    step: int
    words: str
    is_fork: bool

    @property
    def colour(self) -> str:
        return "warning" if self.is_fork else "muted"


def setting_changes(snapshot: Snapshot[Run]) -> list[SettingChange]:
    """A run's latest edits and forks, in order. Edits from a file that it has not yet reached are left out."""
    config, reached = snapshot.run.config, max(snapshot.head, snapshot.run.step)
    if not (config.edits or snapshot.forks):
        return []
    parameters = config.parameters()
    words: dict[int, list[str]] = {step: [] for step in snapshot.forks}
    for step, key, value in config.edits:
        name = parameters[key].symbol or parameters[key].label.lower()
        words.setdefault(step, []).append(f"{name} = {value_label(value)}")
    found = []
    for step in sorted(step for step in words if step <= reached)[-MOST_MARKS:]:
        edits, is_fork = ", ".join(words[step]), step in snapshot.forks
        found.append(SettingChange(step, f"fork: {edits}".rstrip(": ") if is_fork else edits, is_fork))
    return found


def _x_of_step(snapshot: Snapshot[Run], step: int, unit: str) -> float:
    """The x coordinate of a training step on an axis that counts `unit`, such as episodes.

    In episodes: those that were over by then, and the share of the next. The one under way has no length yet.
    """
    if unit != "episodes":
        return step
    blocks = snapshot.blocks("steps")
    totals, ends = np.append(0, np.cumsum(blocks.total)), np.append(0, blocks.ends)
    block = int(np.searchsorted(totals, step, "right")) - 1
    lengths = snapshot.rows["steps"][ends[block] : ends[block] + blocks.size]
    within = np.append(0, np.cumsum(lengths, dtype=np.int64))
    return float(ends[block] + np.interp(step - totals[block], within, np.arange(len(within))))


def edit_marks(snapshot: Snapshot[Run], x: Axis) -> list[Layer]:
    """A mark for each edit and fork, on an axis that counts a run's episodes or steps."""
    return [
        Mark(each.words, _x_of_step(snapshot, each.step, x.unit), each.colour) for each in setting_changes(snapshot)
    ]


def optimum_level(snapshot: Snapshot[Run], unit: str, read: ReadOptimum, digits: int = 1) -> list[Layer]:
    """A reference line at the optimal score, which steps up or down at each edit of the problem.

    It has gaps where there is no optimum.
    """
    run, reached = snapshot.run, max(snapshot.head, snapshot.run.step)
    edited = sorted({each.step for each in run.config.edits if _moves_optimum(each.key) and each.step <= reached})
    if not edited:
        found = read(snapshot.optimum) if snapshot.optimum else None
        return [Level(f"{found[0]} {found[1]:.{digits}f}", found[1], "optimum")] if found else []
    starts = [0, *edited][-MOST_PROBLEMS:]
    readings = [_optimum_for(snapshot, run.config.at_step(step), read) for step in starts]
    if not any(readings):
        return []
    places = [_x_of_step(snapshot, step, unit) for step in (*starts, reached)]
    heights = np.array([each[1] if each else np.nan for each in readings])
    known = [each for each in readings if each]
    latest = [text for text, _ in groupby(f"{height:.{digits}f}" for _, height in known)][-2:]
    name = f"{known[-1][0]} {', then '.join(latest)}"
    return [Line(name, np.repeat(places, 2)[1:-1], heights.repeat(2), "optimum", "thin", dashed=True)]


def _moves_optimum(key: str) -> bool:
    """Whether changing the setting with this key changes the problem's optimal policy or score."""
    return key.startswith("env.") or key == "learner.discount"


def _optimum_for(snapshot: Snapshot[Run], config: Config, read: ReadOptimum) -> tuple[str, float] | None:
    """The label and height of the reference line for the optimal score, under this configuration's problem."""
    now = snapshot.run.current
    is_present = (config.env, config.learner.discount) == (now.env, now.learner.discount)
    optimum = snapshot.optimum if is_present else snapshot.optimum_of(config)
    return read(optimum) if optimum else None
