"""The car's learning, episode by episode or round by round."""

from collections.abc import Sequence

import numpy as np

from mcgui.core.records import Array
from mcgui.core.space import ACTION_NAMES, ACTIONS
from mcgui.core.working import number
from mcgui.plots.look import Look, View, batch, car, online, prediction, view
from mcgui.plots.model import Axis, Band, Layer, Level, Line, Plot, Points
from mcgui.plots.palette import series_colour
from mcgui.training.config import Config
from mcgui.training.evaluation import greedy_drive


def curve(
    view: View, look: Look, x: Axis, y: Axis, layers: Sequence[Layer], now: float | None = None, note: str = ""
) -> Plot:
    """These layers over the earlier runs' lines, with a mark at `now` if the run has been rewound."""
    behind = _earlier_lines(view, look, x, layers)
    rewound = now is not None and len(look.rows) > len(look.run.rows)
    mark = [Level("now", now or 0, "ink", upright=True, in_legend=False)] if rewound else []
    if not layers and not behind:
        note = f"This fills in as {look.run.table_name} finish."
    return Plot(view.key, view.title, x, y, [*behind, *layers, *mark], note)


def _earlier_lines(view: View, look: Look, x: Axis, own: Sequence[Layer]) -> list[Line]:
    """Cut off where they would squash this run's lines: past its budget, and far outside its range."""
    name = "earlier branches" if len(look.branches) > 1 else "previous run"
    reach = np.inf if x.label == "Training step" else look.run.config.run.budget
    heights = np.concatenate([[], *(layer.y for layer in own if isinstance(layer, Line | Points))])
    heights, lines = heights[np.isfinite(heights)], []
    for line in (line for branch in look.branches for line in branch.get(view.key, ())):
        x_values, y_values = line.x[line.x <= reach], line.y[line.x <= reach]
        if prediction(look.run.config) and heights.size:
            y_values = np.where(np.abs(y_values) <= 2 * np.abs(heights).max(), y_values, np.nan)
        lines += [Line(name, x_values, y_values, "previous", "thin")] * bool(len(x_values))
    return lines


def _is_waiting(view: View, look: Look) -> bool:
    return not len(look.rows) and not any(len(line.x) for branch in look.branches for line in branch.get(view.key, ()))


def _waiting(view: View, look: Look, across: str, y: Axis, layers: Sequence[Layer] = ()) -> Plot:
    """Axes that are ready for the first result."""
    x = Axis(across, limits=(0, look.run.config.run.budget), whole=True)
    nothing = Line(y.label, np.zeros(0), np.zeros(0), in_legend=False)
    return Plot(view.key, view.title, x, y, [nothing, *layers], f"This fills in as {look.run.table_name} finish.")


def _episode_curve(view: View, look: Look, y: Axis, layers: Sequence[Layer], note: str = "") -> Plot:
    if _is_waiting(view, look):
        return _waiting(view, look, "Episode", y)
    return curve(
        view,
        look,
        Axis("Episode", whole=True),
        y,
        layers if len(look.rows) else [each for each in layers if isinstance(each, Level)],
        look.run.episode,
        note,
    )


def _raw_and_smoothed(look: Look, column: str) -> list[Layer]:
    blocks = look.blocks(column)
    raw: Layer = Line("each episode", blocks.ends, blocks.total, weight="faint")
    if blocks.size > 1:
        raw = Band(f"range of {blocks.size:,} episodes", blocks.ends, blocks.low, blocks.high, in_legend=True)
    first = [Points("first episode", blocks.ends, blocks.total, in_legend=False)] * (len(blocks.ends) == 1)
    return [raw, Line("smoothed", *blocks.smoothed()), *first]


def _optimum_level(look: Look) -> tuple[list[Layer], str]:
    if look.optimum is None:
        return [], ""
    if look.optimum.steps is None:
        return [], look.optimum.verdict
    name = "near-optimal" if look.optimum.mean_steps else "fastest"
    return [Level(f"{name} {look.optimum.steps:.1f}", look.optimum.steps, "optimum")], ""


@view("steps", "Steps per episode", "curve", online)
def steps(view: View, look: Look) -> Plot:
    level, note = _optimum_level(look)
    if _is_waiting(view, look):
        return _waiting(view, look, "Episode", Axis("Steps", log=True, limits=(50, 3000)), level)
    return _episode_curve(view, look, Axis("Steps", log=True), [*_raw_and_smoothed(look, "steps"), *level], note)


@view("return", "Return per episode", "curve", online)
def returns(view: View, look: Look) -> Plot:
    layers, shaped = _raw_and_smoothed(look, "return"), look.run.current.env.shaping
    if shaped:
        layers.append(Line("−(true steps), smoothed", *_negated(look.blocks("steps").smoothed()), "series1"))
    return _episode_curve(view, look, Axis("Shaped return" if shaped else "Return"), layers)


def _negated(line: tuple[Array, Array]) -> tuple[Array, Array]:
    return line[0], -line[1]


@view("final-position", "Final position", "curve", online)
def final_position(view: View, look: Look) -> Plot:
    goal = Level("goal", look.run.car.goal, "optimum")
    return _episode_curve(view, look, Axis("Position"), [*_raw_and_smoothed(look, "final_position"), goal])


@view("success-rate", "Success rate", "curve", online)
def success_rate(view: View, look: Look) -> Plot:
    line = Line("smoothed", *look.blocks("reached_goal").smoothed(), in_legend=False)
    return _episode_curve(view, look, Axis("Share reaching the goal", limits=(-0.04, 1.04)), [line])


def _from_zero(running_totals: Array) -> Array:
    """Thinned to as many points as a bold line can have."""
    totals = np.append(0, running_totals)
    return totals[np.unique(np.linspace(0, len(totals) - 1, 250).round().astype(int))]


def _cumulative(look: Look, column: str) -> Array:
    return _from_zero(np.cumsum(look.blocks(column).total))


@view("successes-by-step", "Successes by step", "curve", online)
def successes_by_step(view: View, look: Look) -> Plot:
    line = Line("this run", _cumulative(look, "steps"), _cumulative(look, "reached_goal"), in_legend=False)
    return curve(
        view, look, Axis("Training step"), Axis("Successes so far"), [line] * bool(len(look.rows)), look.run.step
    )


@view("successes", "Successes by episode", "curve", online)
def successes(view: View, look: Look) -> Plot:
    episodes = _from_zero(look.blocks("reached_goal").ends)
    line = Line("this run", episodes, _cumulative(look, "reached_goal"), in_legend=False)
    return _episode_curve(view, look, Axis("Successes so far"), [line])


def _has_schedule(config: Config) -> bool:
    return "learner.epsilon_decay" in config.parameters()


@view("schedule", "ε and learning rate", "curve", _has_schedule)
def schedule(view: View, look: Look) -> Plot:
    lines: list[Layer] = []
    for colour, (column, name) in enumerate((("epsilon", "ε"), ("step_size", "learning rate α"))):
        blocks = look.blocks(column)
        lines.append(Line(name, blocks.ends, blocks.mean, series_colour(colour), "thin"))
    return _episode_curve(view, look, Axis("Value", log=True), lines)


def _iteration_curve(view: View, look: Look, y: str, column: str, extra: Sequence[Layer] = (), note: str = "") -> Plot:
    if _is_waiting(view, look):
        return _waiting(view, look, "Iteration", Axis(y, True, (50, 1200) if extra else (0.01, 100)), extra)
    blocks = look.blocks(column)
    layers: list[Layer] = [
        Line(y, blocks.ends, blocks.mean, "accent", "bold" if len(blocks.ends) < 300 else "thin", in_legend=False)
    ]
    layers += [Points(y, blocks.ends, blocks.mean, in_legend=False)] * (len(blocks.ends) <= 20)
    return curve(
        view,
        look,
        Axis("Iteration", whole=True),
        Axis(y, log=bool(np.any((blocks.low > 0) & np.isfinite(blocks.high)))),
        [*layers, *extra] * bool(len(look.rows)),
        look.run.step,
        note,
    )


@view("drive", "Steps of each policy", "curve", batch)
def drive(view: View, look: Look) -> Plot:
    level, note = _optimum_level(look)
    if level and look.optimum:
        best = greedy_drive(look.optimum.driver, look.run.car, look.run.car.middle_start, seed=look.run.seed).steps
        level = [Level(f"near-optimal {best}", best, "optimum")]
    return _iteration_curve(
        view, look, "Steps", "steps", level, note or "From the middle start; 1000 means that it did not arrive."
    )


@view("change", "Change per iteration", "curve", batch)
def change(view: View, look: Look) -> Plot:
    return _iteration_curve(view, look, "RMS change in q", "change")


@view("conditioning", "Conditioning", "curve", batch)
def conditioning(view: View, look: Look) -> Plot:
    note = (
        "In the ∞-norm; for LSPI and trajectories, an estimate. Each power of ten costs a digit, and past 10¹² "
        "the system counts as singular."
    )
    return _iteration_curve(view, look, "Condition number", "condition", note=note)


def _step_axis(look: Look) -> Axis:
    return Axis("Training step" if look.run.step_name == "step" else "Iteration", whole=True)


@view("weights", "Weight traces", "curve", car, "timeline")
def weights(view: View, look: Look) -> Plot:
    layers: list[Layer] = []
    for trace in look.traces[:1]:
        x, y = trace.up_to_now(look.run)
        if len(x) == 1:  # Before the first step, a level line shows where each starts.
            x, y = np.arange(2), y.repeat(2, axis=0)
        for column, index in enumerate(trace.weights):
            action = ACTION_NAMES[column % ACTIONS]
            name = action if column < ACTIONS else f"weight {look.run.q.weight_name(index)}"
            layers.append(Line(name, x, y[:, column], action, "thin", in_legend=column < ACTIONS))
    note = (
        "The weights that value the start, by action."
        if look.run.config.features
        else "Weights into the three outputs."
    )
    return curve(view, look, _step_axis(look), Axis("Weight"), layers, look.run.step, note)


@view("pinned", "Pinned states and weights", "curve", car, "timeline")
def pinned(view: View, look: Look) -> Plot:
    layers: list[Layer] = []
    for colour, trace in enumerate(look.traces[1:]):
        x, y = trace.up_to_now(look.run)
        if trace.state is None:
            layers.append(
                Line(f"weight {look.run.q.weight_name(trace.weights[0])}", x, y[:, 0], series_colour(colour), "thin")
            )
        else:
            state = f"({number(trace.state[0], 2)}, {number(trace.state[1], 2)})"
            layers.append(Line(f"max q{state}", x, y.max(axis=1), series_colour(colour), "thin"))
    if not layers:
        return Plot(
            view.key,
            view.title,
            _step_axis(look),
            Axis("Value"),
            note="Click a state on the map, or a weight in the inspector, to trace it here.",
        )
    return curve(view, look, _step_axis(look), Axis("Value"), layers, look.run.step)
