"""The views of a run on a chain: its values, weights and errors, and the eigenvalues of its expected update."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mcgui.analysis.chains import MOST_WEIGHTS, Solution, expected_update, growth_by_discount, solutions
from mcgui.analysis.triad import stability_of
from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.learners.parts.derivation import number
from mcgui.plots.curves import curve
from mcgui.plots.diagram.picture import SUBSCRIPTS
from mcgui.plots.model import Axis, Band, Layer, Level, Line, Plot, Points, Text
from mcgui.plots.palette import series_colour
from mcgui.plots.snapshot import Snapshot, View, view
from mcgui.training.chains import ChainRun

_LOG_TIME_VIEWS = ("rms-errors-log-time", "eight-weights-log-time")
_MOST_LINES = 10
_MOST_DOTS = 30
_MOST_FULL_LEVELS = 4
_TOO_MANY = f"Eigenvalues are found for up to {MOST_WEIGHTS} weights."


class _Reference(NamedTuple):
    """An exact solution, such as the TD fixed point, that is plotted beside the learned weights, with its style."""

    name: str
    colour: str
    span: tuple[float, float]  # The part of a plot's width that its levels take, where they are many.
    solution: Solution


def _reference_solutions(run: ChainRun) -> list[_Reference]:
    """The best possible weights and the TD fixed point, where they exist. If they coincide they are one."""
    if Has.LINEAR not in run.offers:
        return []
    best, fixed_point = solutions(run.current)
    if best and fixed_point and np.allclose(best.weights, fixed_point.weights):
        return [_Reference("best possible, and TD fixed point", "optimum", (0.92, 1), best)]
    named = ("best possible", "optimum", (0.92, 1.0), best), ("TD fixed point", "muted", (0.82, 0.9), fixed_point)
    return [_Reference(name, colour, span, solution) for name, colour, span, solution in named if solution]


def _over_time(
    view: View, snapshot: Snapshot[ChainRun], y: Axis, steps: Array, columns: dict[str, Array], levels: Sequence[Layer]
) -> Plot:
    """A plot of a run on a Markov chain, with a line for each of these log columns against the step."""
    log_time = view.key in _LOG_TIME_VIEWS
    x = Axis("Sweep" if snapshot.run.learner.expected else "Step", log=log_time, whole=True, unit="steps")
    if len(steps) < 2:
        first = [Points(name, steps + log_time, columns[name], series_colour(i)) for i, name in enumerate(columns)]
        return curve(view, snapshot, replace(x, limits=(0.8 if log_time else -0.3, 10)), y, [*first, *levels], log_time)
    wanted = np.geomspace(1, steps[-1], 1001) if log_time else np.linspace(0, steps[-1], 1001)
    shown = np.unique(np.minimum(np.searchsorted(steps, wanted), len(steps) - 1))
    is_smooth = len(shown) < 200 or snapshot.run.learner.expected
    lines = [
        Line(name, steps[shown], columns[name][shown], series_colour(i), "bold" if is_smooth else "thin")
        for i, name in enumerate(columns)
    ]
    return curve(view, snapshot, x, y, [*lines, *levels], max(snapshot.run.step, log_time))


@view("rms-errors-log-time", "Errors, log time", "curve", Has.ERRORS)
@view("rms-errors", "Errors", "curve", Has.ERRORS)
def errors(view: View, snapshot: Snapshot[ChainRun]) -> Plot:
    rows = snapshot.rows
    columns = {"value error (VE)": rows["rms_ve"], "projected Bellman error (PBE)": rows["rms_pbe"]}
    levels = [
        Level(f"VE: {name}", solution.rms_ve, colour)
        for name, colour, _, solution in _reference_solutions(snapshot.run)
        if solution.rms_ve > 1e-9
    ]
    y = Axis("RMS error", log=bool(rows["rms_ve"].max(initial=0) > 1e4))
    return _over_time(view, snapshot, y, rows["step"], columns, levels)


@view("eight-weights-log-time", "Weights, log time", "curve", Has.ERRORS | Has.WEIGHTS)
@view("eight-weights", "Weights", "curve", Has.ERRORS | Has.WEIGHTS)
def weights(view: View, snapshot: Snapshot[ChainRun]) -> Plot:
    run, steps, values = snapshot.run, snapshot.rows["step"], snapshot.rows["w"]
    count = run.current.weight_count
    if values.shape[1]:
        # The last two are kept, since they are Baird's odd ones.
        spread = np.linspace(0, max(count - 2, 0), min(count, _MOST_LINES) - 1).round().astype(int).tolist()
        columns = {index: values[:, index] for index in [*spread, count - 1]}
    elif snapshot.series:
        steps, values = snapshot.series[0].up_to_now(run)
        columns = dict(zip(snapshot.series[0].weights, values.T, strict=True))
    else:
        return view.plot(Axis("Step"), Axis("Weight"), note="There are too many weights to record.")
    levels = [
        Level(name, level, colour, in_legend=place == 0, span=span)
        for name, colour, span, solution in _reference_solutions(run)
        for place, level in enumerate(np.unique(solution.weights[list(columns)].round(9)).tolist())
    ]
    if len(levels) <= _MOST_FULL_LEVELS:  # More would hide the curves, so they stand side by side at the right.
        levels = [replace(each, span=(0, 1)) for each in levels]
    named = {f"w{index + 1}".translate(SUBSCRIPTS): column for index, column in columns.items()}
    note = f"{len(columns)} of the {count:,} weights." if len(columns) < count else ""
    return replace(_over_time(view, snapshot, Axis("Weight"), steps, named, levels), note=note)


@view("state-values", "Values against the true ones", "map", Has.CHAIN | Has.STATE_VALUES)
def state_values(view: View, snapshot: Snapshot[ChainRun]) -> Plot:
    run = snapshot.run
    states, learned = np.arange(1, len(run.true_values) + 1), run.all_state_values()
    truth = "optimal" if run.learner.by_action else "true"
    layers: list[Layer] = [Line(truth, states, run.true_values, "ink", "thin")]
    layers += [
        Line(name, states, solution.values, colour, "thin", dashed=True)
        for name, colour, _, solution in _reference_solutions(run)
        if solution.rms_ve > 1e-9
    ]
    if len(states) <= _MOST_DOTS:
        layers.append(Points("learned", states, learned, "accent", 10))
    else:
        is_staircase = len(np.unique(learned)) <= 100
        layers.append(Line("learned", states, learned, "accent", "bold" if is_staircase else "thin"))
    margin = 0.4 if len(states) <= _MOST_DOTS else 0.0
    x = Axis("State", limits=(1 - margin, len(states) + margin), whole=True)
    return view.plot(x, Axis("Value"), layers)


@view("eigenvalues", "Eigenvalues of the expected update", "map", Has.EXPECTED_UPDATE)
def spectrum(view: View, snapshot: Snapshot[ChainRun]) -> Plot:
    update, (_, sentence) = expected_update(snapshot.run.current), stability_of(snapshot.run.current)
    x, y = Axis("Real part, without α"), Axis("Imaginary part")
    if update is None:
        return view.plot(x, y, note=f"{_TOO_MANY} {sentence}")
    return spectrum_plot(view.plot(x, y, note=sentence), update.eigenvalues)


def spectrum_plot(plot: Plot, values: Array, named: bool = True) -> Plot:
    """A plot of these eigenvalues in the complex plane.

    The rightmost is `named`, since it decides stability and may be too near zero to tell its side.
    """
    growing, reach = values.real > 0, 1.25 * np.abs(values).max() or 1.0
    edge = np.full(2, reach)
    layers: list[Layer] = [
        Band("unstable side", np.array([0, reach]), -edge, edge, "danger_wash"),
        Level("edge of stability", 0.0, upright=True, in_legend=False),
    ]
    for name, chosen, colour in (("shrinks or stays", ~growing, "series0"), ("grows", growing, "danger")):
        if chosen.any():
            layers.append(Points(name, values[chosen].real, values[chosen].imag, colour, 11))
    if named and values.any():
        leading = max(values[values != 0], key=lambda value: (value.real, value.imag))
        name = ("+" if leading.real > 0 else "") + number(leading.real, 3)
        name += f" ± {number(leading.imag, 3)}i" if leading.imag > 1e-9 * reach else ""
        layers.append(Text(name, leading.real, leading.imag + 0.05 * reach, "danger" if leading.real > 0 else "ink"))
    limits = (-reach, reach)
    table = {"real part": values.real, "imaginary part": values.imag}
    return replace(plot, x=replace(plot.x, limits=limits), y=replace(plot.y, limits=limits), layers=layers, table=table)


@view("stability", "Growth against γ", "map", Has.EXPECTED_UPDATE)
def stability(view: View, snapshot: Snapshot[ChainRun]) -> Plot:
    config = snapshot.run.current
    plot = view.plot(Axis("Discount γ"), Axis("Growth rate, without α"), note=_TOO_MANY)
    if config.weight_count > MOST_WEIGHTS:
        return plot
    discounts, largest = growth_by_discount(snapshot.run.learner, config.setup(0))
    layers: list[Layer] = [
        Level("zero", 0.0, in_legend=False),
        Level(f"γ = {config.learner.discount:g}", config.learner.discount, "ink", upright=True),
        Line("largest real part", discounts, largest),
    ]
    unstable, note = discounts[largest > 0], "With a small α, the expected update is stable for every γ shown."
    if len(unstable):
        note = f"Of the γ shown, {unstable[0]:g} is the lowest at which the expected update is unstable."
    return replace(plot, layers=layers, note=note)
