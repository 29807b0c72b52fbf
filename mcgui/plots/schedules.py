"""How ε and the step size have changed, and how they will."""

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.learners.parts.schedules import Schedule
from mcgui.plots.model import Axis, Line, Plot
from mcgui.plots.palette import series_colour
from mcgui.plots.snapshot import Snapshot, View, view
from mcgui.training.online import OnlineRun

_POINTS = 200


@view("schedule", "Schedules of ε and α", "curve", Has.EPISODES)
def schedule(view: View, snapshot: Snapshot[OnlineRun]) -> Plot:
    run = snapshot.run
    schedules, features = run.learner.schedules(run.setup), run.current.features
    divisor, by_step = features.step_size_divisor if features else 1, schedules.epsilon.steps > 0
    if Has.OWN_CODE in run.offers:  # Its attributes are recorded as they are, and its plans are unknown.
        divisor = 1
    past = np.cumsum(snapshot.blocks("steps").total) if by_step else snapshot.blocks("steps").ends
    shown = np.unique(np.linspace(0, len(past) - 1, _POINTS).round().astype(int))
    ahead = _moments_ahead(run, schedules.epsilon, by_step)
    lines = []
    for colour, (column, name, scale) in enumerate((("epsilon", "ε", 1), ("step_size", "α", divisor))):
        own: Schedule = getattr(schedules, column)
        recorded = snapshot.blocks(column).total
        if not (own.first or own.final or recorded.any()) or np.isnan(recorded).any():
            continue
        if len(past):
            lines.append(Line(name, past[shown], scale * snapshot.blocks(column).mean[shown], series_colour(colour)))
        if len(ahead) and not (by_step and (own.episodes or own.decay < 1)):  # Episodes' lengths are not known yet.
            moments = (np.full(len(ahead), run.row_count), ahead) if by_step else (ahead - 1, np.zeros(len(ahead)))
            planned, title = scale * run.rates_ahead(column, *moments), f"{name}, to come" if len(past) else name
            lines.append(Line(title, ahead, planned, series_colour(colour), "bold", True, not len(past)))
    notes = ["Dashed is still to come."] if len(ahead) and lines else []
    if schedules.after_success_only:
        notes.append("Only an episode that reaches the goal decays them.")
    if divisor > 1:
        notes.append(f"α is as typed; each of the {divisor} tilings gets its share.")
    x = Axis("Training step", unit="steps") if by_step else Axis("Episode", whole=True, unit="episodes")
    note = " ".join(notes) if lines else "This learner has no schedules."
    return Plot(view.key, view.title, x, _value_axis(lines), lines, note)


def _moments_ahead(run: OnlineRun, epsilon: Schedule, by_step: bool) -> Array:
    if run.outcome or Has.OWN_CODE in run.offers:
        return np.zeros(0)
    first, last = run.row_count + 1, run.config.run.budget
    if by_step:
        first, last = run.step, run.config.flat()["run.steps"] or max(epsilon.steps * 5 // 4, run.step)
    return np.unique(np.linspace(first, last, _POINTS).round())


def _value_axis(lines: list[Line]) -> Axis:
    """Logarithmic only where one line would otherwise lie on the axis."""
    tops = [float(line.y.max()) for line in lines if line.name in ("ε", "α")] or [1.0]
    if max(tops) > 50 * min(tops) and all(line.y.min() > 0 for line in lines):
        return Axis("Value", log=True)
    top = max([float(line.y.max()) for line in lines] + [0.0]) or 1.0
    return Axis("Value", limits=(-0.04 * top, 1.08 * top))
