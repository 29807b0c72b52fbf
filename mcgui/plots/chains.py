"""A chain: weights, errors, and the eigenvalues that decide their fate."""

from dataclasses import replace

import numpy as np

from mcgui.analysis.stability import eigenvalues
from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.envs.baird import WEIGHTS
from mcgui.plots.curves import curve
from mcgui.plots.model import Axis, Layer, Level, Line, Plot, Points
from mcgui.plots.palette import series_colour
from mcgui.plots.snapshot import Snapshot, View, view
from mcgui.training.chains import ChainRun

_SUBSCRIPTS = "₁₂₃₄₅₆₇₈"


def _over_time(view: View, snapshot: Snapshot[ChainRun], y: Axis, columns: dict[str, Array]) -> Plot:
    log_time, steps = view.key.endswith("log-time"), snapshot.rows["step"]
    x = Axis("Sweep" if snapshot.run.learner.expected else "Step", log=log_time, whole=True, unit="steps")
    if len(steps) < 2:
        first = [
            Points(name, steps + log_time, values, series_colour(i)) for i, (name, values) in enumerate(columns.items())
        ]
        return curve(view, snapshot, replace(x, limits=(0.8 if log_time else -0.3, 10)), y, first)
    wanted = np.geomspace(1, steps[-1], 1001) if log_time else np.linspace(0, steps[-1], 1001)
    shown = np.unique(np.minimum(np.searchsorted(steps, wanted), len(steps) - 1))
    lines = [
        Line(name, steps[shown], values[shown], series_colour(i), "bold" if len(shown) < 200 else "thin")
        for i, (name, values) in enumerate(columns.items())
    ]
    return curve(view, snapshot, x, y, lines, max(snapshot.run.step, log_time))


@view("rms-errors-log-time", "Errors, log time", "curve", Has.ERRORS)
@view("rms-errors", "Errors", "curve", Has.ERRORS)
def errors(view: View, snapshot: Snapshot[ChainRun]) -> Plot:
    columns = {"value error (VE)": snapshot.rows["rms_ve"], "projected Bellman error (PBE)": snapshot.rows["rms_pbe"]}
    return _over_time(
        view, snapshot, Axis("RMS error", log=bool(snapshot.rows["rms_ve"].max(initial=0) > 1e4)), columns
    )


@view("eight-weights-log-time", "Weights, log time", "curve", Has.ERRORS | Has.WEIGHTS)
@view("eight-weights", "Weights", "curve", Has.ERRORS | Has.WEIGHTS)
def weights(view: View, snapshot: Snapshot[ChainRun]) -> Plot:
    return _over_time(
        view, snapshot, Axis("Weight"), {f"w{_SUBSCRIPTS[i]}": snapshot.rows["w"][:, i] for i in range(WEIGHTS)}
    )


@view("eigenvalues", "Eigenvalues of the expected update", "map", Has.EXPECTED_UPDATE)
def spectrum(view: View, snapshot: Snapshot[ChainRun]) -> Plot:
    values = eigenvalues(snapshot.run.current)[0]
    growing, reach = values.real > 0, 1.25 * np.abs(values).max() or 1.0
    layers: list[Layer] = [Level("edge of stability", 0.0, upright=True, in_legend=False)]
    for name, chosen, colour in (("shrinks or stays", ~growing, "series0"), ("grows", growing, "danger")):
        if chosen.any():
            layers.append(Points(name, values[chosen].real, values[chosen].imag, colour, 11))
    note = "None lies right of zero: small expected updates are stable."
    if growing.any():
        note = f"One has a real part of +{values.real.max():.4g}: the weights grow along it, however small α is."
    note += " They are shown without α."
    limits = (-reach, reach)
    return Plot(
        view.key, view.title, Axis("Real part", limits=limits), Axis("Imaginary part", limits=limits), layers, note
    )


@view("stability", "Growth against γ", "map", Has.EXPECTED_UPDATE)
def stability(view: View, snapshot: Snapshot[ChainRun]) -> Plot:
    config, discounts = snapshot.run.current, np.linspace(0.5, 1, 101)
    values = eigenvalues(config, discounts)
    # Without the eigenvalues that are always zero, the curve is seen to cross it.
    largest = np.where(values == 0, -np.inf, values.real).max(axis=1)
    layers: list[Layer] = [
        Level("zero", 0.0, in_legend=False),
        Level(f"γ = {config.learner.discount:g}", config.learner.discount, "ink", upright=True),
        Line("largest real part", discounts, largest),
    ]
    plot = Plot(view.key, view.title, Axis("Discount γ"), Axis("Growth rate, without α"), layers)
    unstable = discounts[largest > 0]
    if len(unstable):
        return replace(plot, note=f"The expected update is unstable from γ = {unstable[0]:g} up.")
    return replace(plot, note="Small expected updates are stable for every γ shown.")
