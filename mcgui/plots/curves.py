"""Learning, episode by episode or round by round."""

from collections.abc import Callable, Sequence

import numpy as np

from mcgui.analysis.optimum import Optimum
from mcgui.core.capabilities import Has
from mcgui.core.derivation import number
from mcgui.core.records import Array
from mcgui.envs.car import CarSettings
from mcgui.plots.edits import marks, optimum_level
from mcgui.plots.model import Axis, Band, Layer, Level, Line, Plot, Points
from mcgui.plots.palette import action_colours, series_colour
from mcgui.plots.snapshot import Snapshot, View, view
from mcgui.training.batch import BatchRun
from mcgui.training.config import narrowed
from mcgui.training.control import ControlRun
from mcgui.training.online import OnlineRun
from mcgui.training.run import Run


def curve(
    view: View,
    snapshot: Snapshot[Run],
    x: Axis,
    y: Axis,
    layers: Sequence[Layer],
    now: float | None = None,
    note: str = "",
) -> Plot:
    """These layers over the earlier runs' lines, with a mark at `now` if the run has been rewound."""
    behind = _earlier_lines(view, snapshot, x, layers)
    rewound = now is not None and len(snapshot.rows) > len(snapshot.run.rows)
    mark = [Level("now", now or 0, "ink", upright=True, in_legend=False)] if rewound else []
    edits = marks(snapshot, x) if layers else []
    if not layers and not behind:
        note = f"This fills in as {snapshot.run.config.table_name} finish."
    return Plot(view.key, view.title, x, y, [*behind, *layers, *edits, *mark], note)


def _earlier_lines(view: View, snapshot: Snapshot[Run], x: Axis, own: Sequence[Layer]) -> list[Line]:
    """Cut off where they would squash this run's lines: past its budget, and far outside its range."""
    name = "earlier branches" if len(snapshot.branches) > 1 else "previous run"
    budget = snapshot.run.config.run
    reach = budget.last_step if x.unit == "steps" else budget.budget
    heights = np.concatenate([[], *(layer.y for layer in own if isinstance(layer, Line | Points))])
    heights, lines = heights[np.isfinite(heights)], []
    for line in (line for branch in snapshot.branches for line in branch.get(view.key, ())):
        x_values, y_values = line.x[line.x <= reach], line.y[line.x <= reach]
        if Has.ERRORS in snapshot.run.offers and heights.size:
            y_values = np.where(np.abs(y_values) <= 2 * np.abs(heights).max(), y_values, np.nan)
        if len(x_values):
            lines.append(Line(name, x_values, y_values, "previous", "thin", earlier=True))
    return lines


def _is_waiting(view: View, snapshot: Snapshot[Run]) -> bool:
    return not len(snapshot.rows) and not any(
        len(line.x) for branch in snapshot.branches for line in branch.get(view.key, ())
    )


def _waiting(view: View, snapshot: Snapshot[Run], across: str, y: Axis, layers: Sequence[Layer] = ()) -> Plot:
    """Axes that are ready for the first result."""
    x = Axis(across, limits=(0, snapshot.run.config.run.budget), whole=True)
    nothing = Line(y.label, np.zeros(0), np.zeros(0), in_legend=False)
    return Plot(
        view.key, view.title, x, y, [nothing, *layers], f"This fills in as {snapshot.run.config.table_name} finish."
    )


def episode_curve(view: View, snapshot: Snapshot[OnlineRun], y: Axis, layers: Sequence[Layer], note: str = "") -> Plot:
    if _is_waiting(view, snapshot):
        return _waiting(view, snapshot, "Episode", y)
    return curve(
        view,
        snapshot,
        Axis("Episode", whole=True, unit="episodes"),
        y,
        layers if len(snapshot.rows) else [each for each in layers if isinstance(each, Level)],
        snapshot.run.episode,
        note,
    )


def raw_and_smoothed(snapshot: Snapshot[Run], column: str) -> list[Layer]:
    blocks = snapshot.blocks(column)
    raw: Layer = Line("each episode", blocks.ends, blocks.total, weight="faint")
    if blocks.size > 1:
        raw = Band(f"range of {blocks.size:,} episodes", blocks.ends, blocks.low, blocks.high, in_legend=True)
    first = [Points("first episode", blocks.ends, blocks.total, in_legend=False)] if len(blocks.ends) == 1 else []
    return [raw, Line("smoothed", *blocks.smoothed()), *first]


def _optimal_steps(
    snapshot: Snapshot[Run], unit: str, count: Callable[[Optimum], float], digits: int
) -> tuple[list[Layer], str]:
    def read(optimum: Optimum) -> tuple[str, float] | None:
        return ("near-optimal" if optimum.mean_steps else "fastest", count(optimum)) if optimum.steps else None

    note = snapshot.optimum.verdict if snapshot.optimum and snapshot.optimum.steps is None else ""
    return optimum_level(snapshot, unit, read, digits), note


@view("steps", "Steps per episode", "curve", Has.EPISODES)
def steps(view: View, snapshot: Snapshot[OnlineRun]) -> Plot:
    level, note = _optimal_steps(snapshot, "episodes", lambda optimum: optimum.steps or 0, 1)
    if _is_waiting(view, snapshot):
        return _waiting(view, snapshot, "Episode", Axis("Steps", log=True, limits=(50, 3000)), level)
    if cut := len(snapshot.rows) - int(snapshot.blocks("reached_goal").total.sum()):
        were = "was" if cut == 1 else "were"
        note = note or f"{cut:,} of {len(snapshot.rows):,} {were} cut off at the step limit, and did not arrive."
    return episode_curve(view, snapshot, Axis("Steps", log=True), [*raw_and_smoothed(snapshot, "steps"), *level], note)


@view("return", "Return per episode", "curve", Has.EPISODES)
def returns(view: View, snapshot: Snapshot[OnlineRun]) -> Plot:
    layers, shaped = raw_and_smoothed(snapshot, "return"), snapshot.run.current.flat().get("env.shaping")
    if shaped:
        layers.append(Line("−(true steps), smoothed", *_negated(snapshot.blocks("steps").smoothed()), "series1"))
    layers += _return_levels(snapshot)
    return episode_curve(view, snapshot, Axis("Shaped return" if shaped else "Return"), layers)


def _return_levels(snapshot: Snapshot[OnlineRun]) -> list[Layer]:
    levels = optimum_level(
        snapshot, "episodes", lambda best: None if best.mean_return is None else ("near-optimal", best.mean_return)
    )
    if (mark := snapshot.run.current.pass_mark) is not None:
        levels.append(Level(f"pass mark {number(mark)}", mark))
    return levels


def _negated(line: tuple[Array, Array]) -> tuple[Array, Array]:
    return line[0], -line[1]


@view("final-position", "Final position", "curve", Has.EPISODES | Has.HILL)
def final_position(view: View, snapshot: Snapshot[OnlineRun]) -> Plot:
    goal = Level("goal", narrowed(snapshot.run.current.env, CarSettings).goal, "optimum")
    return episode_curve(view, snapshot, Axis("Position"), [*raw_and_smoothed(snapshot, "final_position"), goal])


@view("success-rate", "Success rate", "curve", Has.EPISODES)
def success_rate(view: View, snapshot: Snapshot[OnlineRun]) -> Plot:
    line = Line("smoothed", *snapshot.blocks("reached_goal").smoothed(), in_legend=False)
    return episode_curve(view, snapshot, Axis("Share reaching the goal", limits=(-0.04, 1.04)), [line])


def _from_zero(running_totals: Array) -> Array:
    """Thinned to as many points as a bold line can have."""
    totals = np.append(0, running_totals)
    return totals[np.unique(np.linspace(0, len(totals) - 1, 250).round().astype(int))]


def _cumulative(snapshot: Snapshot[Run], column: str) -> Array:
    return _from_zero(np.cumsum(snapshot.blocks(column).total))


@view("successes-by-step", "Successes by step", "curve", Has.EPISODES)
def successes_by_step(view: View, snapshot: Snapshot[OnlineRun]) -> Plot:
    line = Line("this run", _cumulative(snapshot, "steps"), _cumulative(snapshot, "reached_goal"), in_legend=False)
    return curve(
        view,
        snapshot,
        Axis("Training step", unit="steps"),
        Axis("Successes so far"),
        [line] if len(snapshot.rows) else [],
        snapshot.run.step,
    )


@view("successes", "Successes by episode", "curve", Has.EPISODES)
def successes(view: View, snapshot: Snapshot[OnlineRun]) -> Plot:
    episodes = _from_zero(snapshot.blocks("reached_goal").ends)
    line = Line("this run", episodes, _cumulative(snapshot, "reached_goal"), in_legend=False)
    return episode_curve(view, snapshot, Axis("Successes so far"), [line])


def _iteration_curve(
    view: View, snapshot: Snapshot[Run], y: str, column: str, extra: Sequence[Layer] = (), note: str = ""
) -> Plot:
    if _is_waiting(view, snapshot):
        return _waiting(view, snapshot, "Iteration", Axis(y, True, (50, 1200) if extra else (0.01, 100)), extra)
    blocks = snapshot.blocks(column)
    layers: list[Layer] = [
        Line(y, blocks.ends, blocks.mean, "accent", "bold" if len(blocks.ends) < 300 else "thin", in_legend=False)
    ]
    if len(blocks.ends) <= 20:
        layers.append(Points(y, blocks.ends, blocks.mean, in_legend=False))
    return curve(
        view,
        snapshot,
        Axis("Iteration", whole=True, unit="steps"),
        Axis(y, log=bool(np.any((blocks.low > 0) & np.isfinite(blocks.high)))),
        [*layers, *extra] if len(snapshot.rows) else [],
        snapshot.run.step,
        note,
    )


@view("drive", "Steps of each policy", "curve", Has.ITERATIONS)
def drive(view: View, snapshot: Snapshot[BatchRun]) -> Plot:
    start, seed = snapshot.run.current.env.usual_start, snapshot.run.seed
    level, note = _optimal_steps(snapshot, "steps", lambda optimum: optimum.drive(start, seed).steps, 0)
    cut_off = snapshot.rows["steps"][snapshot.rows["reached_goal"] == 0]
    limit = " or ".join(map(str, np.unique(cut_off).tolist() or [snapshot.run.drive_limit]))
    return _iteration_curve(
        view,
        snapshot,
        "Steps",
        "steps",
        level,
        note or f"From the middle start; {limit} means that it was cut off.",
    )


@view("change", "Change per iteration", "curve", Has.ITERATIONS)
def change(view: View, snapshot: Snapshot[BatchRun]) -> Plot:
    return _iteration_curve(view, snapshot, "RMS change in q", "change")


@view("conditioning", "Conditioning", "curve", Has.ITERATIONS)
def conditioning(view: View, snapshot: Snapshot[BatchRun]) -> Plot:
    note = (
        "In the ∞-norm; for LSPI and trajectories, an estimate. Each power of ten costs a digit, and past 10¹² "
        "the system counts as singular."
    )
    return _iteration_curve(view, snapshot, "Condition number", "condition", note=note)


def _step_axis(snapshot: Snapshot[Run]) -> Axis:
    return Axis("Training step" if snapshot.run.step_name == "step" else "Iteration", whole=True, unit="steps")


@view("weights", "Weight traces", "curve", Has.PLANE | Has.WEIGHTS, "timeline")
def weights(view: View, snapshot: Snapshot[Run]) -> Plot:
    layers: list[Layer] = []
    run = snapshot.run
    actions = list(action_colours(run.current.env.action_names).items())
    if Has.LINEAR in run.offers:
        own, columns = dict(actions), narrowed(run, ControlRun).linear_weights.action_names
        actions = [(name, own.get(name, series_colour(i % 3))) for i, name in enumerate(columns)]
    for trace in snapshot.traces[:1]:
        x, y = trace.up_to_now(snapshot.run)
        if len(x) == 1:  # Before the first step, a level line shows where each starts.
            x, y = np.arange(2), y.repeat(2, axis=0)
        for column, index in enumerate(trace.weights):
            action, colour = actions[column % len(actions)]
            name = action if column < len(actions) else f"weight {snapshot.run.weight_store.name(index)}"
            layers.append(Line(name, x, y[:, column], colour, "thin", in_legend=column < len(actions)))
    note = "The weights that matter at the start." if snapshot.run.config.features else "Weights into the outputs."
    return curve(view, snapshot, _step_axis(snapshot), Axis("Weight"), layers, snapshot.run.step, note)


@view("pinned", "Pinned states and weights", "curve", Has.PLANE | Has.WEIGHTS, "timeline")
def pinned(view: View, snapshot: Snapshot[Run]) -> Plot:
    layers: list[Layer] = []
    for colour, trace in enumerate(snapshot.traces[1:]):
        x, y = trace.up_to_now(snapshot.run)
        if trace.state is None:
            layers.append(
                Line(
                    f"weight {snapshot.run.weight_store.name(trace.weights[0])}",
                    x,
                    y[:, 0],
                    series_colour(colour),
                    "thin",
                )
            )
        else:
            state = f"({number(trace.state[0], 2)}, {number(trace.state[1], 2)})"
            name = "max q" if Has.ACTION_VALUES in snapshot.run.offers else "v"
            layers.append(Line(f"{name}{state}", x, y.max(axis=1), series_colour(colour), "thin"))
    if not layers:
        return Plot(
            view.key,
            view.title,
            _step_axis(snapshot),
            Axis("Value"),
            note="Click a state on the map, or a weight in the inspector, to trace it here.",
        )
    return curve(view, snapshot, _step_axis(snapshot), Axis("Value"), layers, snapshot.run.step)
