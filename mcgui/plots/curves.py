"""Learning curves and other plots of a run over time: by episode, by iteration or by step."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from mcgui.analysis.digest import MAX_POINTS, Blocks, Digest, spaced_indices
from mcgui.analysis.optimum import Optimum
from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.learners.parts.derivation import number
from mcgui.learners.parts.schedules import Schedule
from mcgui.plots.edits import edit_marks, optimum_level
from mcgui.plots.model import Axis, Band, Layer, Level, Line, Plot, Points
from mcgui.plots.palette import action_colours, series_colour
from mcgui.plots.snapshot import Snapshot, View, view
from mcgui.training.batch import BatchRun
from mcgui.training.online import OnlineRun, training_rows
from mcgui.training.run import Run

_SCHEDULE_POINTS = 200


def curve(
    view: View, snapshot: Snapshot[Run], x: Axis, y: Axis, layers: Sequence[Layer], now: float, note: str = ""
) -> Plot:
    """A plot of `layers` over time, with earlier runs' lines behind, edits marked and, if rewound, a line at `now`."""
    behind = _earlier_lines(view, snapshot, x, layers)
    rewound = len(snapshot.rows) > len(snapshot.run.rows)
    mark = [Level("now", now, "ink", upright=True, in_legend=False)] if rewound else []
    edits = edit_marks(snapshot, x) if layers else []
    if not layers and not behind:
        note = f"This fills in as {snapshot.run.config.table_name} finish."
    return view.plot(x, y, [*behind, *layers, *edits, *mark], note)


def _earlier_lines(view: View, snapshot: Snapshot[Run], x: Axis, own: Sequence[Layer]) -> list[Line]:
    """The faint lines of earlier runs behind a learning curve, clipped so that they do not stretch its axes."""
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


def _has_nothing_to_draw(view: View, snapshot: Snapshot[Run]) -> bool:
    return not len(snapshot.rows) and not any(
        len(line.x) for branch in snapshot.branches for line in branch.get(view.key, ())
    )


def _empty_axes(view: View, snapshot: Snapshot[Run], across: str, y: Axis, layers: Sequence[Layer] = ()) -> Plot:
    """A placeholder plot, with only axes and reference lines, for a run that has no results yet."""
    budget = snapshot.run.config.run
    x = Axis(across, limits=(0, 100 if budget.is_open else budget.budget), whole=True)
    nothing = Line(y.label, np.zeros(0), np.zeros(0), in_legend=False)
    return view.plot(x, y, [nothing, *layers], f"This fills in as {snapshot.run.config.table_name} finish.")


def _episode_curve(view: View, snapshot: Snapshot[OnlineRun], y: Axis, layers: Sequence[Layer], note: str = "") -> Plot:
    """A plot of these layers against the episode."""
    if _has_nothing_to_draw(view, snapshot):
        return _empty_axes(view, snapshot, "Episode", y)
    if not len(snapshot.rows):
        layers = [each for each in layers if isinstance(each, Level)]
    return curve(view, snapshot, Axis("Episode", whole=True, unit="episodes"), y, layers, snapshot.run.episode, note)


def _raw_and_smoothed(snapshot: Snapshot[Run], column: str) -> list[Layer]:
    """A column of the episode log as a faint line, or a band if there are many episodes, under its smoothed line."""
    blocks, numbers = _training_blocks(snapshot, column)
    x, y = numbers(blocks.ends), blocks.total
    raw: Layer = Line("each episode", x, y, weight="faint", role="episodes")
    if blocks.size > 1:
        raw = Band(f"range of {blocks.size:,} episodes", x, blocks.low, blocks.high, in_legend=True, role="episodes")
    first = [Points("first episode", x, y, in_legend=False, role="episodes")] if len(x) == 1 else []
    ends, means = blocks.smoothed()
    return [raw, Line("smoothed", numbers(ends), means, role="result"), *first, *_test_points(snapshot, column)]


def _training_blocks(snapshot: Snapshot[Run], column: str) -> tuple[Blocks, Callable[[Array], Array]]:
    """A column of the episode log without a script's test episodes, and a function that renumbers its episodes."""
    if len(rows := training_rows(snapshot.rows)) == len(snapshot.rows):
        return snapshot.blocks(column), lambda counts: counts
    numbers = np.flatnonzero(snapshot.rows["test"] == 0) + 1
    return Digest().blocks(rows, column), lambda counts: numbers[counts - 1]


def _test_points(snapshot: Snapshot[Run], column: str) -> list[Layer]:
    """A script's test episodes as dots, thinned if there are many."""
    if Has.SCRIPT not in snapshot.run.offers or not len(tests := np.flatnonzero(snapshot.rows["test"])):
        return []
    tests = tests[:: -(-len(tests) // MAX_POINTS)]
    return [Points("test episodes", tests + 1, snapshot.rows[column][tests].astype(float), "series1", 5)]


def _optimal_steps(
    snapshot: Snapshot[Run], unit: str, count: Callable[[Optimum], float], digits: int
) -> tuple[list[Layer], str]:
    """A reference line at the optimal number of steps, and a note if the goal cannot be reached."""

    def read(optimum: Optimum) -> tuple[str, float] | None:
        return ("near-optimal" if optimum.mean_steps else "fastest", count(optimum)) if optimum.steps else None

    note = snapshot.optimum.verdict if snapshot.optimum and snapshot.optimum.steps is None else ""
    return optimum_level(snapshot, unit, read, digits), note


@view("steps", "Steps per episode", "curve", Has.EPISODES)
def steps(view: View, snapshot: Snapshot[OnlineRun]) -> Plot:
    level, note = _optimal_steps(snapshot, "episodes", lambda optimum: optimum.steps or 0, 1)
    if _has_nothing_to_draw(view, snapshot):
        return _empty_axes(view, snapshot, "Episode", Axis("Steps", log=True, limits=(50, 3000)), level)
    if cut := len(snapshot.rows) - int(snapshot.blocks("reached_goal").total.sum()):
        were = "was" if cut == 1 else "were"
        where = "" if Has.SCRIPT in snapshot.run.offers else " at the step limit"  # A script may reset at any time.
        note = note or f"{cut:,} of {len(snapshot.rows):,} {were} cut off{where}, and did not arrive."
    return _episode_curve(
        view, snapshot, Axis("Steps", log=True), [*_raw_and_smoothed(snapshot, "steps"), *level], note
    )


@view("return", "Return per episode", "curve", Has.EPISODES)
def returns(view: View, snapshot: Snapshot[OnlineRun]) -> Plot:
    layers, shaped = _raw_and_smoothed(snapshot, "return"), snapshot.run.current.flat().get("env.shaping")
    if shaped:
        episodes, true_steps = snapshot.blocks("steps").smoothed()
        layers.append(Line("−(true steps), smoothed", episodes, -true_steps, "series1"))
    layers += _return_levels(snapshot)
    return _episode_curve(view, snapshot, Axis("Shaped return" if shaped else "Return"), layers)


def _return_levels(snapshot: Snapshot[OnlineRun]) -> list[Layer]:
    """The reference lines at the near-optimal return and at the pass mark."""
    levels = optimum_level(
        snapshot, "episodes", lambda best: None if best.mean_return is None else ("near-optimal", best.mean_return)
    )
    if (mark := snapshot.run.current.pass_mark) is not None:
        levels.append(Level(f"pass mark {number(mark)}", mark))
    return levels


@view("final-position", "Final position", "curve", Has.EPISODES | Has.HILL)
def final_position(view: View, snapshot: Snapshot[OnlineRun]) -> Plot:
    goal = Level("goal", snapshot.run.current.car.goal, "optimum")
    return _episode_curve(view, snapshot, Axis("Position"), [*_raw_and_smoothed(snapshot, "final_position"), goal])


@view("success-rate", "Success rate", "curve", Has.EPISODES)
def success_rate(view: View, snapshot: Snapshot[OnlineRun]) -> Plot:
    blocks, numbers = _training_blocks(snapshot, "reached_goal")
    (ends, means), tests = blocks.smoothed(), _test_points(snapshot, "reached_goal")
    line = Line("smoothed", numbers(ends), means, in_legend=bool(tests), role="result")
    return _episode_curve(view, snapshot, Axis("Share reaching the goal", limits=(-0.04, 1.04)), [line, *tests])


def _thinned_from_zero(running_totals: Array) -> Array:
    """Running totals with a zero before them, thinned to as many points as a bold line can have."""
    totals = np.append(0, running_totals)
    return totals[spaced_indices(len(totals), 250)]


def _cumulative(snapshot: Snapshot[Run], column: str) -> Array:
    """The running total of a column of the episode log."""
    return _thinned_from_zero(np.cumsum(snapshot.blocks(column).total))


@view("successes-by-step", "Successes by step", "curve", Has.EPISODES)
def successes_by_step(view: View, snapshot: Snapshot[OnlineRun]) -> Plot:
    x, y = _cumulative(snapshot, "steps"), _cumulative(snapshot, "reached_goal")
    lines = [Line("this run", x, y, in_legend=False, role="result")] if len(snapshot.rows) else []
    return curve(
        view, snapshot, Axis("Training step", unit="steps"), Axis("Successes so far"), lines, snapshot.run.step
    )


@view("successes", "Successes by episode", "curve", Has.EPISODES)
def successes(view: View, snapshot: Snapshot[OnlineRun]) -> Plot:
    episodes = _thinned_from_zero(snapshot.blocks("reached_goal").ends)
    line = Line("this run", episodes, _cumulative(snapshot, "reached_goal"), in_legend=False, role="result")
    return _episode_curve(view, snapshot, Axis("Successes so far"), [line])


def _iteration_curve(
    view: View, snapshot: Snapshot[Run], y: str, column: str, extra: Sequence[Layer] = (), note: str = ""
) -> Plot:
    """A plot of one column of a batch method's log against the iteration."""
    if _has_nothing_to_draw(view, snapshot):
        return _empty_axes(view, snapshot, "Iteration", Axis(y, True, (50, 1200) if extra else (0.01, 100)), extra)
    blocks = snapshot.blocks(column)
    count = len(blocks.ends)
    layers: list[Layer] = [Line(y, blocks.ends, blocks.mean, weight="bold" if count < 300 else "thin", in_legend=False)]
    if count <= 20:
        layers.append(Points(y, blocks.ends, blocks.mean, in_legend=False))
    up = Axis(y, log=bool(np.any((blocks.low > 0) & np.isfinite(blocks.high))))
    layers = [*layers, *extra] if len(snapshot.rows) else []
    return curve(view, snapshot, _step_axis(snapshot), up, layers, snapshot.run.step, note)


@view("drive", "Steps of each policy", "curve", Has.ITERATIONS)
def drive(view: View, snapshot: Snapshot[BatchRun]) -> Plot:
    start, seed = snapshot.run.current.env.usual_start, snapshot.run.seed
    level, note = _optimal_steps(snapshot, "steps", lambda optimum: optimum.drive(start, seed).steps, 0)
    cut_off = snapshot.rows["steps"][snapshot.rows["reached_goal"] == 0]
    limit = " or ".join(map(str, np.unique(cut_off).tolist() or [snapshot.run.drive_limit]))
    note = note or f"From the middle start; {limit} means that it was cut off."
    return _iteration_curve(view, snapshot, "Steps", "steps", level, note)


@view("change", "Change per iteration", "curve", Has.ITERATIONS)
def change(view: View, snapshot: Snapshot[BatchRun]) -> Plot:
    return _iteration_curve(view, snapshot, "RMS change in q", "change")


@view("conditioning", "Conditioning", "curve", Has.ITERATIONS)
def conditioning(view: View, snapshot: Snapshot[BatchRun]) -> Plot:
    note = (
        "In the ∞-norm; for LSPI and trajectories, an estimate. "
        "Each power of ten costs a digit of accuracy, and past 10¹² "
        "the system counts as singular."
    )
    return _iteration_curve(view, snapshot, "Condition number", "condition", note=note)


def _step_axis(snapshot: Snapshot[Run]) -> Axis:
    return Axis("Iteration" if Has.ITERATIONS in snapshot.run.offers else "Training step", whole=True, unit="steps")


@view("weights", "Weights over time", "curve", Has.PLANE | Has.WEIGHTS, "timeline")
def weights(view: View, snapshot: Snapshot[Run]) -> Plot:
    layers: list[Layer] = []
    run = snapshot.run
    actions = list(action_colours(run.current.env.action_names).items())
    if Has.LINEAR in run.offers:
        own, columns = dict(actions), run.linear_weights.action_names
        actions = [(name, own.get(name, series_colour(i % 3))) for i, name in enumerate(columns)]
    for history in snapshot.series[:1]:
        x, y = history.up_to_now(snapshot.run)
        if len(x) == 1:  # Before the first step, a level line shows where each starts.
            x, y = np.arange(2), y.repeat(2, axis=0)
        for column, index in enumerate(history.weights):
            action, colour = actions[column % len(actions)]
            name = action if column < len(actions) else f"weight {snapshot.run.weight_store.name(index)}"
            layers.append(Line(name, x, y[:, column], colour, "thin", in_legend=column < len(actions)))
    note = (
        "The weights of the features that are active in the starting state."
        if snapshot.run.config.features
        else "Weights into the outputs."
    )
    return curve(view, snapshot, _step_axis(snapshot), Axis("Weight"), layers, snapshot.run.step, note)


@view("pinned", "Pinned states and weights", "curve", Has.PLANE, "timeline")
def pinned(view: View, snapshot: Snapshot[Run]) -> Plot:
    layers: list[Line] = []
    run = snapshot.run
    for order, pin in enumerate(snapshot.series[1:]):
        if pin.state is None:
            name = f"weight {run.weight_store.name(pin.weights[0])}"
        else:
            value = "max q" if Has.ACTION_VALUES in run.offers else "v"
            name = f"{value}({number(pin.state[0], 2)}, {number(pin.state[1], 2)})"
        x, y = pin.up_to_now(run)
        layers.append(Line(name, x, y.max(axis=1), series_colour(order), "thin"))
    if not layers:
        note = "Click a state on the map, or a weight in the inspector, to plot it here."
        return view.plot(_step_axis(snapshot), Axis("Value"), note=note)
    has_gaps = run.is_recorded and any(np.isnan(line.y).any() for line in layers)
    note = "A gap is where the program had no value, or its values were not recorded." if has_gaps else ""
    return curve(view, snapshot, _step_axis(snapshot), Axis("Value"), layers, run.step, note)


@view("entropy", "Entropy of the policy", "curve", Has.EPISODES | Has.ENTROPY)
def entropy(view: View, snapshot: Snapshot[OnlineRun]) -> Plot:
    most = math.log(snapshot.run.current.env.action_count)
    layers = [*_raw_and_smoothed(snapshot, "entropy"), Level("uniform policy", most)]
    note = "The mean over each episode's steps. At 0 the policy no longer explores."
    return _episode_curve(view, snapshot, Axis("Entropy (nats)", limits=(0, 1.3 * most)), layers, note)


@view("schedule", "Schedules of ε and α", "curve", Has.EPISODES)
def schedule(view: View, snapshot: Snapshot[OnlineRun]) -> Plot:
    run = snapshot.run
    schedules, features = run.learner.schedules(run.setup), run.current.features
    divisor, by_step = features.step_size_divisor if features else 1, schedules.epsilon.steps > 0
    if Has.OWN_CODE in run.offers:  # A user's agent's α is recorded as the agent holds it.
        divisor = 1
    past = np.cumsum(snapshot.blocks("steps").total) if by_step else snapshot.blocks("steps").ends
    shown = spaced_indices(len(past), _SCHEDULE_POINTS)
    future = _times_to_come(run, schedules.epsilon, by_step)
    lines = []
    rates = ("epsilon", "ε", schedules.epsilon, 1), ("step_size", "α", schedules.step_size, divisor)
    for colour, (column, name, own, scale) in enumerate(rates):
        recorded = snapshot.blocks(column).total
        if not (own.first or own.final or recorded.any()) or np.isnan(recorded).any():
            continue
        if len(past):
            lines.append(Line(name, past[shown], scale * snapshot.blocks(column).mean[shown], series_colour(colour)))
        if len(future) and not (by_step and (own.episodes or own.decay < 1)):  # Episodes' lengths are not known yet.
            moments = (np.full(len(future), run.row_count), future) if by_step else (future - 1, np.zeros(len(future)))
            planned, title = scale * run.scheduled_values(column, *moments), f"{name}, to come" if len(past) else name
            line = Line(title, future, planned, series_colour(colour), dashed=True)
            lines.append(replace(line, in_legend=False, role="continuation") if len(past) else line)
    notes = ["The dashed part is still to come."] if len(future) and lines else []
    if schedules.after_success_only:
        notes.append("They decay only after an episode that reaches the goal.")
    if divisor > 1:
        notes.append(f"α is shown before it is divided by the {divisor} tilings.")
    x = Axis("Training step", unit="steps") if by_step else Axis("Episode", whole=True, unit="episodes")
    note = " ".join(notes) if lines else "This learner has no schedules."
    return view.plot(x, _schedule_axis(lines), lines, note)


def _times_to_come(run: OnlineRun, epsilon: Schedule, by_step: bool) -> Array:
    """Evenly spaced future episodes, or steps, at which to plot the rest of the schedules of ε and α."""
    if run.outcome or Has.OWN_CODE in run.offers:
        return np.zeros(0)
    first, last = run.row_count + 1, run.config.run.budget
    if by_step:
        first, last = run.step, run.config.flat()["run.steps"] or max(epsilon.steps * 5 // 4, run.step)
    return np.unique(np.linspace(first, last, _SCHEDULE_POINTS).round())


def _schedule_axis(lines: list[Line]) -> Axis:
    """The y axis for ε and α. It is logarithmic only where one line would otherwise lie on the axis."""
    tops = [float(line.y.max()) for line in lines if line.in_legend] or [1.0]
    if max(tops) > 50 * min(tops) and all(line.y.min() > 0 for line in lines):
        return Axis("Value", log=True)
    top = max([float(line.y.max()) for line in lines] + [0.0]) or 1.0
    return Axis("Value", limits=(-0.04 * top, 1.08 * top))
