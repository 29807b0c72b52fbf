"""The state space: position across, velocity up."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mcgui.analysis.optimum import SIDE, Optimum
from mcgui.core.derivation import number
from mcgui.core.records import Array
from mcgui.core.space import ACTION_NAMES, ACTIONS, LEFT_WALL, TOP_SPEED
from mcgui.plots.model import Axis, Image, Layer, Line, Outlines, Plot, Points
from mcgui.plots.snapshot import Snapshot, View, batch, car, online, view
from mcgui.training.config import Config
from mcgui.training.evaluation import action_values, state_grid

MOST_OUTLINES = 400
MOST_SAMPLES = 2000


def _map(view: View, snapshot: Snapshot, layers: Sequence[Layer], note: str = "") -> Plot:
    x = Axis("Position", limits=(LEFT_WALL, snapshot.run.car.track.right_bound))
    y = Axis("Velocity", limits=(-TOP_SPEED, TOP_SPEED))
    if not layers:
        return Plot(view.key, view.title, x, y, note=note)
    over: list[Layer] = []
    ink = "ink" if not isinstance(layers[0], Image) else "dark_path" if layers[0].shading == "signed" else "path"
    if snapshot.path is not None:
        over.append(Line("path", snapshot.path[:, 0], snapshot.path[:, 1], ink, "thin", in_legend=False))
        over.append(Points("car", snapshot.path[-1:, 0], snapshot.path[-1:, 1], "car", 9, in_legend=False))
    if states := [trace.state for trace in snapshot.traces if trace.state]:
        over.append(Points("pinned", *np.array(states).T, colour="pin", in_legend=False))  # type: ignore[misc]
    if snapshot.pointer:
        outlines, note = _pointed_at(snapshot, *snapshot.pointer)
        over.append(replace(outlines, colour=ink))
    return Plot(view.key, view.title, x, y, [*layers, *over], note)


def _cell_of(snapshot: Snapshot, positions: Any, velocities: Any, side: int) -> tuple[Any, Any]:
    across, up = snapshot.run.car.track.to_unit_square(positions, velocities)
    return np.clip(np.int64(across * side), 0, side - 1), np.clip(np.int64(up * side), 0, side - 1)


def _pointed_at(snapshot: Snapshot, position: float, velocity: float) -> tuple[Outlines, str]:
    """A state's active features, and its numbers in words."""
    run, settings = snapshot.run, snapshot.run.config.features
    values = action_values(run.q, np.array([position]), np.array([velocity]))[0]
    facts = [f"{name} {number(value, 4)}" for name, value in zip(ACTION_NAMES, values, strict=True)]
    if online(run.config):
        facts.append(f"{run.visits[_cell_of(snapshot, position, velocity, len(run.visits))]:,} visits")
    shapes = []
    if settings:
        features, strengths = run.q.activation(position, velocity)
        strong = features[np.abs(strengths) >= 0.3 * np.abs(strengths).max()][:64]
        shapes = list(filter(None, (settings.outline(run.q.features, int(feature)) for feature in strong)))
        if not shapes:
            facts.append(" ".join(f"x{i}={number(x, 2)}" for i, x in zip(features[:3], strengths, strict=False)))
    return Outlines("active features", shapes), " · ".join(facts)


@view("cost-to-go", "Cost-to-go", "map", online)
def cost_to_go(view: View, snapshot: Snapshot) -> Plot:
    return _map(
        view,
        snapshot,
        [Image("Cost-to-go", 0.0 - snapshot.values.max(axis=2))],
        "The cost still to come, as the learner expects it: −max q.",
    )


@view("value", "Value V", "map", batch)
def value(view: View, snapshot: Snapshot) -> Plot:
    return _map(
        view,
        snapshot,
        [Image("V = max q", snapshot.values.max(axis=2))],
        "V = max q, the return that the learner expects from each state.",
    )


@view("policy", "Greedy action", "map", car)
def policy(view: View, snapshot: Snapshot) -> Plot:
    undecided = np.ptp(snapshot.values, axis=2) == 0
    best = np.where(undecided, np.nan, snapshot.values.argmax(axis=2))
    note = "Empty where all three values are equal." * bool(undecided.any())
    return _map(view, snapshot, [Image("Greedy action", best, "actions", limits=(-0.5, ACTIONS - 0.5))], note)


@view("visits", "Visits", "map", online)
def visits(view: View, snapshot: Snapshot) -> Plot:
    note = f"{np.mean(snapshot.run.visits > 0):.0%} of the state space has been visited."
    return _map(view, snapshot, [Image("Visits", snapshot.run.visits.copy(), log=True)], note)


def _has_traces(config: Config) -> bool:
    return "learner.trace_decay" in config.parameters()


@view("traces", "Traces on cost-to-go", "map", _has_traces)
def traces(view: View, snapshot: Snapshot) -> Plot:
    run, side = snapshot.run, 60
    glow = run.q.trace_strength(*(axis.ravel() for axis in state_grid(run.car.track, side))).reshape(side, side)
    # Cells finer than this grid would be missed, and the traces lie along the car's path.
    positions, velocities = run.episode_so_far().path[-200:, :2].T.copy()
    np.maximum.at(glow, _cell_of(snapshot, positions, velocities, side), run.q.trace_strength(positions, velocities))
    layers = [
        Image("Cost-to-go", 0.0 - snapshot.values.max(axis=2)),
        Image("Trace", glow, "glow", limits=(0, max(glow.max(), 1))),
    ]
    return _map(
        view,
        replace(snapshot, path=run.episode_so_far().path[-1:]),
        layers,
        "Cells that glow white have traces, and share in the next error.",
    )


@view("last-update", "What the last update did", "map", car, "step")
def last_update(view: View, snapshot: Snapshot) -> Plot:
    if snapshot.watched is None:
        return _map(view, snapshot, [], "Pause, slow down or step to see what one update does to every state.")
    change = snapshot.values - snapshot.watched.map_before
    largest = np.take_along_axis(change, np.abs(change).argmax(axis=2)[..., None], axis=2)[..., 0]
    note = f"This update moved the values of {np.mean(np.abs(largest) > 1e-9):.1%} of all states."
    return _map(view, snapshot, [Image("Change in q", largest, "signed")], note)


@view("samples", "Samples", "map", batch)
def samples(view: View, snapshot: Snapshot) -> Plot:
    every = snapshot.run.samples
    if not len(every):
        return _map(view, snapshot, [], "The samples are drawn in the first iteration.")
    uniform = snapshot.run.current.learner.sampling == "uniform"
    groups = (
        {"states": every[::ACTIONS]}
        if uniform
        else {name: every[every["action"] == i] for i, name in enumerate(ACTION_NAMES)}
    )
    stride = -(-sum(map(len, groups.values())) // MOST_SAMPLES)
    layers = [
        Points(
            name,
            group["position"][::stride].copy(),
            group["velocity"][::stride].copy(),
            "accent" if uniform else name,
            3,
        )
        for name, group in groups.items()
    ]
    note = "Each state is tried with all three actions. " * uniform + f"One in {stride} is shown." * (stride > 1)
    table = {name: every[name].copy() for name in every.dtype.names}
    return replace(_map(view, replace(snapshot, path=None), layers, note), table=table)


def _has_features(config: Config) -> bool:
    return config.features is not None


@view("features", "Features", "map", _has_features)
def features(view: View, snapshot: Snapshot) -> Plot:
    run, settings = snapshot.run, snapshot.run.config.features
    shown = range(min(settings.size // settings.step_size_divisor, MOST_OUTLINES + 1))
    shapes = list(filter(None, (settings.outline(run.q.features, feature) for feature in shown)))
    table = settings.describe(run.q.features)
    if table:
        table = (
            {"feature": np.arange(settings.size)}
            | table
            | dict(zip(ACTION_NAMES, run.weights()["weights"].T, strict=True))
        )
    # How much an update at one state moves every other: the overlap of their features.
    centre, side = snapshot.pointer or (run.car.middle_start, 0.0), 60
    overlap = run.q.overlap(*centre, *(axis.ravel() for axis in state_grid(run.car.track, side))).reshape(side, side)
    layers: list[Layer] = [
        Image("Overlap", overlap),
        Outlines("features", shapes if len(shapes) <= MOST_OUTLINES else []),
    ]
    note = "Colour: how far an update at the start spreads."
    return replace(_map(view, replace(snapshot, path=None), layers, note), table=table or None)


@functools.lru_cache(maxsize=2)
def _optimal_values(optimum: Optimum, side: int) -> Array:
    return action_values(optimum.q, *state_grid(optimum.q.car.track, side))


def _against_optimum(view: View, snapshot: Snapshot, draw: Any) -> Plot:
    if snapshot.optimum is None:
        return _map(view, snapshot, [], "Working out the optimum…")
    if snapshot.optimum.fewest_steps is None:
        return _map(view, snapshot, [], snapshot.optimum.verdict)
    if not snapshot.optimum.converged and snapshot.optimum.q.discount == 1:
        return _map(view, snapshot, [], "With these rewards and γ = 1, the optimal values are not finite.")
    return _map(view, snapshot, *draw(_optimal_values(snapshot.optimum, len(snapshot.values))))


@view("optimal-value", "Optimal value V*", "map", car, "optimum")
def optimal_value(view: View, snapshot: Snapshot) -> Plot:
    return _against_optimum(
        view,
        snapshot,
        lambda optimal: (
            [Image("V*", optimal.max(axis=2))],
            f"Near-optimal: value iteration on a {SIDE} × {SIDE} grid. It can be a few steps off where V* jumps.",
        ),
    )


@view("value-error", "Error against V*", "map", car, "optimum")
def value_error(view: View, snapshot: Snapshot) -> Plot:
    def draw(optimal: Array) -> tuple[list[Layer], str]:
        error = snapshot.values.max(axis=2) - optimal.max(axis=2)
        return [
            Image("max q − V*", error, "signed")
        ], f"RMS error {number(np.sqrt(np.mean(error**2)), 3)}. Red is too hopeful."

    return _against_optimum(view, snapshot, draw)


@view("regret", "Cost of the greedy action", "map", car, "optimum")
def regret(view: View, snapshot: Snapshot) -> Plot:
    def draw(optimal: Array) -> tuple[list[Layer], str]:
        taken = np.take_along_axis(optimal, snapshot.values.argmax(axis=2)[..., None], axis=2)[..., 0]
        lost = optimal.max(axis=2) - taken
        image = Image("Value lost", lost, limits=(0, float(np.quantile(lost, 0.99))))
        return [image], "What the learner's action loses against the best, if all after it are optimal."

    return _against_optimum(view, snapshot, draw)
