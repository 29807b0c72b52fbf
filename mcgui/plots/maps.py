"""Heat maps of a run over the two-dimensional state space, such as its values, policy and visits."""

import functools
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from mcgui.analysis.generalisation import overlap, trace_strength
from mcgui.analysis.optimum import SIDE, Optimum
from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.core.space import State
from mcgui.envs.car import ACTION_NAMES
from mcgui.features.encoding import activation
from mcgui.learners.parts.derivation import number
from mcgui.plots.model import Axis, Image, Layer, Level, Line, Outlines, Plot, Points, RunPosition, Text
from mcgui.plots.palette import action_colours
from mcgui.plots.snapshot import Snapshot, View, view
from mcgui.students.errors import NO_ANSWER
from mcgui.students.script_runs import ScriptRun
from mcgui.training.batch import BatchRun
from mcgui.training.online import OnlineRun
from mcgui.training.run import Run

MOST_OUTLINES = 400
MOST_SAMPLES = 2000
_POLICY_SIDE = 120  # Cells along each axis of an actor's or a critic's map.


def _map(view: View, snapshot: Snapshot[Run], layers: Sequence[Layer], note: str = "") -> Plot:
    """A plot of these layers over the state space, under the car's path, pinned states and the pointer's features."""
    plane, names = snapshot.run.plane, snapshot.run.current.env.axis_names
    x, y = (Axis(names[axis].capitalize(), limits=(plane.low[axis], plane.high[axis])) for axis in (0, 1))
    if not layers:
        return view.plot(x, y, note=note)
    over: list[Layer] = []
    ink = "ink"
    if isinstance(layers[0], Image) and layers[0].opacity is None:
        ink = "dark_path" if layers[0].shading == "signed" else "path"
    if snapshot.path is not None:
        across, up = snapshot.path[:, :2].T
        over.append(Line("path", across, up, ink, "thin", in_legend=False, role="path"))
        over.append(Points("car", across[-1:], up[-1:], "car", 9, in_legend=False, role="car"))
    if states := [pin.state for pin in snapshot.series if pin.state]:
        across, up = np.array(states).T
        over.append(Points("pinned", across, up, "pin", in_legend=False))
    if snapshot.pointer:
        outlines, note = _describe_state(snapshot.run, snapshot.pointer)
        over.append(replace(outlines, colour=ink))
    return view.plot(x, y, [*layers, *over], note)


def _value_map(view: View, snapshot: Snapshot[Run], image: Image, note: str) -> Plot:
    """A heat map made from the snapshot's action values, with a note if those are from an earlier step."""
    plot = _map(view, snapshot, [image], note)
    if not snapshot.values_are_earlier:
        return plot
    moment = RunPosition(snapshot.latest_values[0])
    note = f"These are the values of {moment}. Those of step {snapshot.run.step:,} were not recorded."
    return replace(plot, moment=moment, note=note)


def _describe_values(run: Run, state: State) -> list[str]:
    """What a run has learned about a state, as names with numbers."""
    facts = []
    if Has.ACTION_VALUES in run.offers:
        values = zip(run.current.env.action_names, run.action_values(state), strict=True)
        facts = [f"{name} {'no value' if np.isnan(value) else number(value, 4)}" for name, value in values]
    if Has.PROBABILITIES in run.offers:
        chances = zip(run.current.env.action_names, run.probabilities(state), strict=True)
        facts += [f"{name} {chance:.0%}" for name, chance in chances]
    if Has.MEAN_ACTION in run.offers:
        facts.append(f"mean {number(float(run.mean_actions(state)), 3)}")
    if Has.STATE_VALUES in run.offers:
        facts.append(f"v {number(float(run.state_values(state)), 4)}")
    return facts


def _describe_state(run: Run, state: State) -> tuple[Outlines, str]:
    """The outlines of a state's active features, and its values in words."""
    facts, shapes = [], []
    with suppress(*NO_ANSWER):
        facts = _describe_values(run, state)
    if (visits := run.visits) is not None:
        count = visits[run.plane.cell_of(state, len(visits))]
        facts.append("1 visit" if count == 1 else f"{count:,} visits")
    if settings := run.config.features:
        features, strengths = activation(settings, run.features, state)
        strong = features[np.abs(strengths) >= 0.3 * np.abs(strengths).max()][:64]
        shapes = list(filter(None, (settings.outline(run.features, int(feature)) for feature in strong)))
        if not shapes:
            facts.append(" ".join(f"x{i}={number(x, 2)}" for i, x in zip(features[:3], strengths, strict=False)))
    return Outlines("active features", shapes), " · ".join(facts)


def _cost_to_go(snapshot: Snapshot[OnlineRun]) -> Image:
    return Image("Cost-to-go", 0.0 - snapshot.values.max(axis=2))  # Plain negation would give −0.


@view("cost-to-go", "Cost-to-go", "map", Has.EPISODES | Has.ACTION_VALUES)
def cost_to_go(view: View, snapshot: Snapshot[OnlineRun]) -> Plot:
    note = "The cost still to come, as the learner expects it: −max q."
    return _value_map(view, snapshot, _cost_to_go(snapshot), note)


@view("value", "Value V", "map", Has.ITERATIONS)
def value(view: View, snapshot: Snapshot[BatchRun]) -> Plot:
    note = "V = max q, the return that the learner expects from each state."
    return _map(view, snapshot, [Image("V = max q", snapshot.values.max(axis=2))], note)


@view("policy", "Greedy action", "map", Has.PLANE | Has.ACTION_VALUES)
def policy(view: View, snapshot: Snapshot[Run]) -> Plot:
    undecided = ~(np.ptp(snapshot.values, axis=2) > 0)  # Or unknown, as where a program's table has no entry.
    best = np.where(undecided, np.nan, snapshot.values.argmax(axis=2))
    note = "Empty where all values are equal." if undecided.any() else ""
    colours = action_colours(snapshot.run.current.env.action_names)
    return _value_map(view, snapshot, Image("Greedy action", best, "actions", actions=colours), note)


@view("visits", "Visits", "map", Has.EPISODES)
def visits(view: View, snapshot: Snapshot[OnlineRun]) -> Plot:
    note = f"{np.mean(snapshot.run.visits > 0):.0%} of the state space has been visited."
    return _map(view, snapshot, [Image("Visits", snapshot.run.visits.copy(), log=True)], note)


@view("actions", "Actions taken", "map", Has.SCRIPT)
def actions(view: View, snapshot: Snapshot[ScriptRun]) -> Plot:
    run, note = snapshot.run, "The action that it last took in each state. Empty where it has not been."
    if Has.ACTION_RANGE in run.current.learner.requires:
        image = Image("Throttle", run.last_actions.clip(-1, 1), "signed", limits=(-1, 1))
    else:
        image = Image(
            "Action", run.last_actions.copy(), "actions", actions=action_colours(run.current.env.action_names)
        )
    return _map(view, snapshot, [image], note)


@view("traces", "Traces on cost-to-go", "map", Has.EPISODES | Has.ACTION_VALUES | Has.LINEAR | Has.TRACES)
def traces(view: View, snapshot: Snapshot[OnlineRun]) -> Plot:
    run, side = snapshot.run, 60
    glow = trace_strength(run.linear_weights, run.plane.grid(side).reshape(-1, 2)).reshape(side, side)
    # Cells finer than this grid would be missed, and the traces lie along the path.
    path = run.episode_so_far().path[-200:, :2]
    np.maximum.at(glow, run.plane.cell_of(path, side), trace_strength(run.linear_weights, path))
    layers = [_cost_to_go(snapshot), Image("Trace", glow, "glow", limits=(0, max(glow.max(), 1)))]
    note = "White cells have eligibility traces, so the next TD error updates them too."
    return _map(view, replace(snapshot, path=path[-1:]), layers, note)


@view("last-update", "What the last update did", "map", Has.PLANE | Has.ACTION_VALUES, "step")
def last_update(view: View, snapshot: Snapshot[Run]) -> Plot:
    if snapshot.watched is None:
        return _map(view, snapshot, [], "Pause, slow down or step to see what one update does to every state.")
    if snapshot.watched.map_before is None or snapshot.values_are_earlier:
        return _map(view, snapshot, [], "The program's values before and after this step were not recorded.")
    change = snapshot.values - snapshot.watched.map_before
    largest = np.take_along_axis(change, np.abs(change).argmax(axis=2)[..., None], axis=2)[..., 0]
    note = f"This update moved the values of {np.mean(np.abs(largest) > 1e-9):.1%} of all states."
    return _map(view, snapshot, [Image("Change in q", largest, "signed")], note)


@view("samples", "Samples", "map", Has.ITERATIONS)
def samples(view: View, snapshot: Snapshot[BatchRun]) -> Plot:
    every = snapshot.run.samples
    if not len(every):
        return _map(view, snapshot, [], "The samples are drawn in the first iteration.")
    env, notes = snapshot.run.current.env, []
    colours = action_colours(env.action_names)
    groups = {name: every[every["action"] == action] for action, name in enumerate(colours)}
    if snapshot.run.learner.sampling == "uniform":
        groups, notes = {"states": every[:: len(colours)]}, ["Each state is tried with every action."]
    if (stride := -(-sum(map(len, groups.values())) // MOST_SAMPLES)) > 1:
        notes.append(f"One in {stride} is shown.")
    shown = {name: group["state"][::stride].T.copy() for name, group in groups.items()}
    layers = [Points(name, across, up, colours.get(name, "accent"), 3) for name, (across, up) in shown.items()]
    table = {
        f"{prefix}{axis}": every[f"{prefix}state"][:, i].copy()
        for prefix in ("", "next_")
        for i, axis in enumerate(env.axis_names)
    } | {name: every[name].copy() for name in ("reward", "action", "terminated")}
    note = " ".join(notes)
    return replace(_map(view, replace(snapshot, path=None), layers, note), table=table)


@view("features", "Features", "map", Has.PLANE | Has.LINEAR)
def features(view: View, snapshot: Snapshot[Run]) -> Plot:
    run, settings, env = snapshot.run, snapshot.run.setup.features, snapshot.run.current.env
    shown = range(min(settings.size // settings.step_size_divisor, MOST_OUTLINES + 1))
    shapes = list(filter(None, (settings.outline(run.features, feature) for feature in shown)))
    table = settings.describe(run.features, env.axis_names)
    if table:
        weights = dict(zip(run.linear_weights.action_names, np.hstack([*run.weights().values()]).T, strict=True))
        table = {"feature": np.arange(settings.size)} | table | weights
    # How much an update at one state moves every other: the overlap of their features.
    centre, side = snapshot.pointer or run.current.env.usual_start, 60
    shared = overlap(run.linear_weights, centre, run.plane.grid(side).reshape(-1, 2)).reshape(side, side)
    layers: list[Layer] = [
        Image("Overlap", shared),
        Outlines("features", shapes if len(shapes) <= MOST_OUTLINES else []),
    ]
    note = "Colour: how much an update at the start state changes each state's value."
    return replace(_map(view, replace(snapshot, path=None), layers, note), table=table or None)


@functools.lru_cache(maxsize=2)
def _optimal_values(optimum: Optimum, side: int) -> Array:
    """The optimal action values over a grid of states."""
    return optimum.values(optimum.q.plane.grid(side))


def _about_optimum(snapshot: Snapshot[Run], note: str) -> str:
    """The note under a map of optimal values, which for a user's script says which γ and rewards they assume."""
    return f"{note} The optimum is for γ = 1 and the car's rewards." if Has.SCRIPT in snapshot.run.offers else note


def _why_no_optimum(optimum: Optimum | None) -> str:
    """The reason why there are no optimal values to draw. Empty if there are some."""
    if optimum is None:
        return "Working out the optimum…"
    if optimum.fewest_steps is None:
        return optimum.verdict
    is_infinite = not optimum.converged and optimum.q.discount == 1
    return "With these rewards and γ = 1, the optimal values are not finite." if is_infinite else ""


@view("optimal-value", "Optimal value V*", "map", Has.MODEL | Has.ACTION_VALUES, "optimum")
def optimal_value(view: View, snapshot: Snapshot[Run]) -> Plot:
    if reason := _why_no_optimum(snapshot.optimum):
        return _map(view, snapshot, [], reason)
    image = Image("V*", _optimal_values(snapshot.optimum, len(snapshot.values)).max(axis=2))
    note = f"Near-optimal: value iteration on a {SIDE} × {SIDE} grid. It can be a few steps off where V* jumps."
    return _map(view, snapshot, [image], _about_optimum(snapshot, note))


@view("value-error", "Error against V*", "map", Has.MODEL | Has.ACTION_VALUES, "optimum")
def value_error(view: View, snapshot: Snapshot[Run]) -> Plot:
    if reason := _why_no_optimum(snapshot.optimum):
        return _map(view, snapshot, [], reason)
    error = snapshot.values.max(axis=2) - _optimal_values(snapshot.optimum, len(snapshot.values)).max(axis=2)
    known = error[~np.isnan(error)]
    note = (
        f"RMS error {number(np.sqrt(np.mean(known**2)), 3)}. Red marks values that are too high." if known.size else ""
    )
    return _value_map(view, snapshot, Image("max q − V*", error, "signed"), _about_optimum(snapshot, note))


@view("regret", "Cost of the greedy action", "map", Has.MODEL | Has.ACTION_VALUES, "optimum")
def regret(view: View, snapshot: Snapshot[Run]) -> Plot:
    if reason := _why_no_optimum(snapshot.optimum):
        return _map(view, snapshot, [], reason)
    optimal = _optimal_values(snapshot.optimum, len(snapshot.values))
    lost = optimal.max(axis=2) - np.take_along_axis(optimal, snapshot.values.argmax(axis=2)[..., None], axis=2)[..., 0]
    note = "The return lost by taking the learner's greedy action once, and acting optimally after that."
    note = _about_optimum(snapshot, note)
    known = np.where(np.isnan(snapshot.values).any(axis=2), np.nan, lost)
    return _value_map(view, snapshot, Image("Value lost", known, limits=(0, float(np.quantile(lost, 0.99)))), note)


@view("probabilities", "Action probabilities", "map", Has.PLANE | Has.PROBABILITIES)
def probabilities(view: View, snapshot: Snapshot[OnlineRun]) -> Plot:
    states, env = snapshot.run.plane.grid(_POLICY_SIDE), snapshot.run.current.env
    chances, even = snapshot.run.probabilities(states), 1 / env.action_count
    sureness = (chances.max(axis=2) - even) / (1 - even)
    image = Image("Likeliest action", chances.argmax(axis=2), "actions", actions=action_colours(env.action_names))
    image = replace(image, opacity=np.sqrt(sureness.clip(0, 1)))
    note = "The likeliest action: solid where it is certain, and empty where all are equally likely."
    table = {name: states[..., axis].ravel() for axis, name in enumerate(env.axis_names)}
    table |= {name: chances[..., action].ravel() for action, name in enumerate(env.action_names)}
    return replace(_map(view, snapshot, [image], note), table=table)


def _declare_probability(action: int, name: str) -> None:
    """Register the heat map of one action's probability as a plot that the user can choose."""

    @view(f"probability-{name}", f"Probability of {name}", "map", Has.HILL | Has.PROBABILITIES)
    def probability(view: View, snapshot: Snapshot[OnlineRun]) -> Plot:
        chances = snapshot.run.probabilities(snapshot.run.plane.grid(_POLICY_SIDE))[..., action]
        return _map(
            view, snapshot, [Image(f"π({name})", chances, limits=(0, 1))], "Before learning it is ⅓ everywhere."
        )


for _action, _name in enumerate(ACTION_NAMES):
    _declare_probability(_action, _name)


@view("mean-throttle", "Mean throttle", "map", Has.HILL | Has.MEAN_ACTION)
def mean_throttle(view: View, snapshot: Snapshot[OnlineRun]) -> Plot:
    means = snapshot.run.mean_actions(snapshot.run.plane.grid(_POLICY_SIDE)).clip(-1, 1)
    return _map(view, snapshot, [Image("Mean throttle", means, "signed")], "Red is forward, and blue is reverse.")


@view("critic", "Value of each state", "map", Has.PLANE | Has.STATE_VALUES)
def critic(view: View, snapshot: Snapshot[OnlineRun]) -> Plot:
    if Has.SCRIPT in snapshot.run.offers:
        note = "The return that the program expects from each state."
        return _value_map(view, snapshot, Image("State value v", snapshot.values[..., 0]), note)
    image = Image("State value v", snapshot.run.state_values(snapshot.run.plane.grid(_POLICY_SIDE)))
    return _map(view, snapshot, [image], "The return that the critic expects from each state.")


def with_task_drawn(plot: Plot, snapshot: Snapshot[Run]) -> Plot:
    """The value map before any learning, which is one flat colour, with the start, goal and optimal path drawn on.

    Other plots stay as they are.
    """
    run, images = snapshot.run, plot.of_type(Image)
    if run.step or run.start or Has.HILL not in run.offers or len(images) != 1 or np.ptp(images[0].values) != 0:
        return plot
    env, blank = run.current.car, images[0]
    task: list[Layer] = [Level("goal", env.goal, "optimum", upright=True, in_legend=False)]
    note = "Nothing is learned yet, so all states look alike. Each is a position and a velocity of the car."
    if snapshot.optimum and snapshot.optimum.steps:
        across, up = snapshot.optimum.drive(snapshot.state, run.seed).path[:, :2].T
        task += [
            Line("best drive", across, up, "optimum", in_legend=False),
            Text("goal", across[-1], up[-1], "optimum"),
        ]
        note = "Nothing is learned yet, so all states look alike. Green is the swing that the car has to find."
    over = [replace(each, colour="ink") if isinstance(each, Outlines) else each for each in plot.layers[1:]]
    faint = replace(blank, opacity=np.full(blank.values.shape, 0.04))
    layers = [faint, *task, Text("start", snapshot.state[0], snapshot.state[1], "car"), *over]
    return replace(plot, layers=layers, note=plot.note if snapshot.pointer else note)
