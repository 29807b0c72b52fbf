"""The plane of states, with its first axis across."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mcgui.analysis.generalisation import overlap, trace_strength
from mcgui.analysis.optimum import SIDE, Optimum
from mcgui.core.capabilities import Has, narrowed
from mcgui.core.derivation import number
from mcgui.core.records import Array
from mcgui.core.space import State
from mcgui.features.encoding import activation
from mcgui.plots.model import Axis, Image, Layer, Line, Outlines, Plot, Points
from mcgui.plots.palette import action_colours
from mcgui.plots.snapshot import Snapshot, View, view
from mcgui.training.batch import BatchRun
from mcgui.training.control import ControlRun
from mcgui.training.online import OnlineRun

MOST_OUTLINES = 400
MOST_SAMPLES = 2000


def over_plane(view: View, snapshot: Snapshot[ControlRun], layers: Sequence[Layer], note: str = "") -> Plot:
    plane, names = snapshot.run.plane, snapshot.run.current.env.axis_names
    x, y = (
        Axis(name.capitalize(), limits=limits)
        for name, limits in zip(names, zip(plane.low, plane.high, strict=True), strict=True)
    )
    if not layers:
        return Plot(view.key, view.title, x, y, note=note)
    over: list[Layer] = []
    ink = "ink"
    if isinstance(layers[0], Image) and layers[0].opacity is None:
        ink = "dark_path" if layers[0].shading == "signed" else "path"
    if snapshot.path is not None:
        over.append(Line("path", snapshot.path[:, 0], snapshot.path[:, 1], ink, "thin", in_legend=False))
        over.append(Points("car", snapshot.path[-1:, 0], snapshot.path[-1:, 1], "car", 9, in_legend=False))
    if states := [trace.state for trace in snapshot.traces if trace.state]:
        over.append(Points("pinned", *np.array(states).T, colour="pin", in_legend=False))  # type: ignore[misc]
    if snapshot.pointer:
        outlines, note = _pointed_at(snapshot.run, snapshot.pointer)
        over.append(replace(outlines, colour=ink))
    return Plot(view.key, view.title, x, y, [*layers, *over], note)


def _pointed_at(run: ControlRun, state: State) -> tuple[Outlines, str]:
    """A state's active features, and its numbers in words."""
    facts, shapes = [], []
    if Has.ACTION_VALUES in run.offers:
        values = zip(run.current.env.action_names, run.action_values(state), strict=True)
        facts = [f"{name} {number(value, 4)}" for name, value in values]
    if Has.PROBABILITIES in run.offers:
        chances = zip(run.current.env.action_names, narrowed(run, OnlineRun).probabilities(state), strict=True)
        facts += [f"{name} {chance:.0%}" for name, chance in chances]
    if Has.MEAN_ACTION in run.offers:
        facts.append(f"mean {number(float(narrowed(run, OnlineRun).mean_actions(state)), 3)}")
    if Has.STATE_VALUES in run.offers:
        facts.append(f"v {number(float(narrowed(run, OnlineRun).state_values(state)), 4)}")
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


@view("cost-to-go", "Cost-to-go", "map", Has.EPISODES | Has.ACTION_VALUES)
def cost_to_go(view: View, snapshot: Snapshot[OnlineRun]) -> Plot:
    return over_plane(
        view,
        snapshot,
        [Image("Cost-to-go", 0.0 - snapshot.values.max(axis=2))],
        "The cost still to come, as the learner expects it: −max q.",
    )


@view("value", "Value V", "map", Has.ITERATIONS)
def value(view: View, snapshot: Snapshot[BatchRun]) -> Plot:
    return over_plane(
        view,
        snapshot,
        [Image("V = max q", snapshot.values.max(axis=2))],
        "V = max q, the return that the learner expects from each state.",
    )


@view("policy", "Greedy action", "map", Has.PLANE | Has.ACTION_VALUES)
def policy(view: View, snapshot: Snapshot[ControlRun]) -> Plot:
    undecided = np.ptp(snapshot.values, axis=2) == 0
    best = np.where(undecided, np.nan, snapshot.values.argmax(axis=2))
    note = "Empty where all values are equal." if undecided.any() else ""
    colours = action_colours(snapshot.run.current.env.action_names)
    return over_plane(view, snapshot, [Image("Greedy action", best, "actions", actions=colours)], note)


@view("visits", "Visits", "map", Has.EPISODES)
def visits(view: View, snapshot: Snapshot[OnlineRun]) -> Plot:
    note = f"{np.mean(snapshot.run.visits > 0):.0%} of the state space has been visited."
    return over_plane(view, snapshot, [Image("Visits", snapshot.run.visits.copy(), log=True)], note)


@view("traces", "Traces on cost-to-go", "map", Has.EPISODES | Has.ACTION_VALUES | Has.LINEAR | Has.TRACES)
def traces(view: View, snapshot: Snapshot[OnlineRun]) -> Plot:
    run, side = snapshot.run, 60
    glow = trace_strength(run.linear_weights, run.plane.grid(side).reshape(-1, 2)).reshape(side, side)
    # Cells finer than this grid would be missed, and the traces lie along the path.
    path = run.episode_so_far().path[-200:, :2]
    np.maximum.at(glow, run.plane.cell_of(path, side), trace_strength(run.linear_weights, path))
    layers = [
        Image("Cost-to-go", 0.0 - snapshot.values.max(axis=2)),
        Image("Trace", glow, "glow", limits=(0, max(glow.max(), 1))),
    ]
    return over_plane(
        view,
        replace(snapshot, path=run.episode_so_far().path[-1:]),
        layers,
        "Cells that glow white have traces, and share in the next error.",
    )


@view("last-update", "What the last update did", "map", Has.PLANE | Has.ACTION_VALUES, "step")
def last_update(view: View, snapshot: Snapshot[ControlRun]) -> Plot:
    if snapshot.watched is None or snapshot.watched.map_before is None:
        return over_plane(view, snapshot, [], "Pause, slow down or step to see what one update does to every state.")
    change = snapshot.values - snapshot.watched.map_before
    largest = np.take_along_axis(change, np.abs(change).argmax(axis=2)[..., None], axis=2)[..., 0]
    note = f"This update moved the values of {np.mean(np.abs(largest) > 1e-9):.1%} of all states."
    return over_plane(view, snapshot, [Image("Change in q", largest, "signed")], note)


@view("samples", "Samples", "map", Has.ITERATIONS)
def samples(view: View, snapshot: Snapshot[BatchRun]) -> Plot:
    every = snapshot.run.samples
    if not len(every):
        return over_plane(view, snapshot, [], "The samples are drawn in the first iteration.")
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
    return replace(over_plane(view, replace(snapshot, path=None), layers, note), table=table)


@view("features", "Features", "map", Has.PLANE | Has.LINEAR)
def features(view: View, snapshot: Snapshot[ControlRun]) -> Plot:
    run, settings, env = snapshot.run, snapshot.run.setup.features, snapshot.run.current.env
    shown = range(min(settings.size // settings.step_size_divisor, MOST_OUTLINES + 1))
    shapes = list(filter(None, (settings.outline(run.features, feature) for feature in shown)))
    table = settings.describe(run.features, env.axis_names)
    if table:
        table = (
            {"feature": np.arange(settings.size)}
            | table
            | dict(zip(run.linear_weights.action_names, np.hstack([*run.weights().values()]).T, strict=True))
        )
    # How much an update at one state moves every other: the overlap of their features.
    centre, side = snapshot.pointer or run.current.env.usual_start, 60
    shared = overlap(run.linear_weights, centre, run.plane.grid(side).reshape(-1, 2)).reshape(side, side)
    layers: list[Layer] = [
        Image("Overlap", shared),
        Outlines("features", shapes if len(shapes) <= MOST_OUTLINES else []),
    ]
    note = "Colour: how far an update at the start spreads."
    return replace(over_plane(view, replace(snapshot, path=None), layers, note), table=table or None)


@functools.lru_cache(maxsize=2)
def _optimal_values(optimum: Optimum, side: int) -> Array:
    return optimum.values(optimum.q.plane.grid(side))


def _against_optimum(view: View, snapshot: Snapshot[ControlRun], draw: Any) -> Plot:
    if snapshot.optimum is None:
        return over_plane(view, snapshot, [], "Working out the optimum…")
    if snapshot.optimum.fewest_steps is None:
        return over_plane(view, snapshot, [], snapshot.optimum.verdict)
    if not snapshot.optimum.converged and snapshot.optimum.q.discount == 1:
        return over_plane(view, snapshot, [], "With these rewards and γ = 1, the optimal values are not finite.")
    return over_plane(view, snapshot, *draw(_optimal_values(snapshot.optimum, len(snapshot.values))))


@view("optimal-value", "Optimal value V*", "map", Has.MODEL | Has.ACTION_VALUES, "optimum")
def optimal_value(view: View, snapshot: Snapshot[ControlRun]) -> Plot:
    return _against_optimum(
        view,
        snapshot,
        lambda optimal: (
            [Image("V*", optimal.max(axis=2))],
            f"Near-optimal: value iteration on a {SIDE} × {SIDE} grid. It can be a few steps off where V* jumps.",
        ),
    )


@view("value-error", "Error against V*", "map", Has.MODEL | Has.ACTION_VALUES, "optimum")
def value_error(view: View, snapshot: Snapshot[ControlRun]) -> Plot:
    def draw(optimal: Array) -> tuple[list[Layer], str]:
        error = snapshot.values.max(axis=2) - optimal.max(axis=2)
        return [
            Image("max q − V*", error, "signed")
        ], f"RMS error {number(np.sqrt(np.mean(error**2)), 3)}. Red is too hopeful."

    return _against_optimum(view, snapshot, draw)


@view("regret", "Cost of the greedy action", "map", Has.MODEL | Has.ACTION_VALUES, "optimum")
def regret(view: View, snapshot: Snapshot[ControlRun]) -> Plot:
    def draw(optimal: Array) -> tuple[list[Layer], str]:
        taken = np.take_along_axis(optimal, snapshot.values.argmax(axis=2)[..., None], axis=2)[..., 0]
        lost = optimal.max(axis=2) - taken
        image = Image("Value lost", lost, limits=(0, float(np.quantile(lost, 0.99))))
        return [image], "What the learner's action loses against the best, if all after it are optimal."

    return _against_optimum(view, snapshot, draw)
