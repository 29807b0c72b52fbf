"""Plots of one number a run: against a parameter, against two, run by run, and as differences."""

import textwrap
from dataclasses import replace
from typing import Any

import numpy as np

from mcgui.core.labels import value_label
from mcgui.core.records import Array
from mcgui.plots.model import Axis, Band, Image, Layer, LegendLayer, Level, Line, Plot, Points
from mcgui.sweeps.judging.comparison import Comparison, Judgement, Place
from mcgui.sweeps.judging.summary import INTERVAL, cut_off_notes, key_columns
from mcgui.sweeps.plan import Figure, Sweep
from mcgui.sweeps.plots.colours import main_key, series_by_cell, series_of
from mcgui.sweeps.plots.mean_curves import BANDS, Drawing, optimum_level, runs_in_words

MOST_LINES = 8
MOST_DOTS = 1200  # In one plot.
_STOPPED = "some runs stopped early"
_LETTERS = 70  # That fit along the bottom of a plot.
_LETTERS_IN_A_NARROW_PLOT = 48


def series(sweep: Sweep) -> dict[str, list[int]]:
    """The cells that differ only in the main key, in its order, by the name of what they share."""
    key, groups = main_key(sweep), dict[str, list[int]]()
    for number, cell in enumerate(sweep.cells):
        shared = {other: value for other, value in cell.values.items() if other != key}
        groups.setdefault(sweep.label(shared) or sweep.contenders[0].name, []).append(number)
    if key and sweep.is_numeric(key):
        return {name: sorted(cells, key=lambda cell: sweep.cells[cell].values[key]) for name, cells in groups.items()}
    return groups


def evenly(items: list[Any], most: int) -> list[Any]:
    return [items[i] for i in np.unique(np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int))]


def sensitivity(comparison: Comparison, figure: Figure) -> Drawing:
    sweep, judged = comparison.sweep, comparison.judged(figure.measure)
    groups, mean, (_, low, high, _) = series(sweep), judged.telling_means, judged.estimate
    axis, x = _main_axis(sweep, next(iter(groups.values())))
    spoiled, shown = judged.spoiled | judged.cut_sooner, evenly(list(groups), MOST_LINES)
    layers: list[Layer] = []
    marks: list[Layer] = []
    by_cell = series_by_cell(sweep)
    # A single line runs through all the values, so it takes the colour of none.
    single = "accent" if sweep.is_numeric(main_key(sweep) or "") else "ink"
    for name in shown:
        cells, own = np.array(groups[name]), list[LegendLayer]()
        whole, partial = np.isfinite(mean[cells]) & ~spoiled[cells], np.isfinite(mean[cells]) & spoiled[cells]
        if (banded := whole & np.isfinite(low[cells])).any():
            own.append(Band(f"{name}: {INTERVAL}", x[banded], low[cells][banded], high[cells][banded]))
        if partial.any():
            doubt = "finished runs only" if judged.spoiled[cells].any() else "cut off sooner"
            own.append(Line(f"{name}: {doubt}", x, mean[cells], weight="thin", dashed=True, in_legend=False))
        marks += _marks(judged, cells, x, mean[cells], np.isfinite(mean[cells]))
        own.append(Line(name, x, np.where(whole, mean[cells], np.nan), in_legend=len(groups) > 1))
        own.append(Points(name, x[whole], mean[cells][whole], size=6, in_legend=False))
        layers += by_cell[cells[0]].owning(own) if len(groups) > 1 else [replace(each, colour=single) for each in own]
    everyone = range(len(sweep.cells))
    sentences = [f"Mean of {runs_in_words(comparison, everyone)}. Band: {BANDS['interval']}.", *judged.edges()]
    sentences += cut_off_notes(judged)
    if len(shown) < len(groups):
        sentences.append(f"{len(shown)} of {len(groups)} lines are shown.")
    if stops := comparison.stops(everyone):
        sentences.append(f"Runs: {stops}.")
    if judged.spoiled.any():
        sentences.append("A line ends where most runs stopped. Grey: the mean of those that finished.")
    up = _score_axis(judged, figure, mean)
    plot = Plot(
        "sensitivity", sweep.heading, axis, up, layers + marks, " ".join(sentences), table=_means(comparison, judged)
    )
    spots = [(cell, x[i : i + 1], mean[cell : cell + 1]) for name in shown for i, cell in enumerate(groups[name])]
    return Drawing(plot, cells=spots)


def heat_map(comparison: Comparison, figure: Figure) -> Drawing:
    sweep, judged, key = comparison.sweep, comparison.judged(figure.measure), main_key(comparison.sweep) or ""
    groups = series(sweep)
    grid = np.array(list(groups.values())).T
    others = [other for other in sweep.axes if other != key]
    rows = [", ".join(value_label(sweep.cells[cell].values[other]) for other in others) for cell in grid[0]]
    columns = [value_label(sweep.cells[cell].values[key]) for cell in grid[:, 0]]
    means = np.where(judged.flattered, np.nan, judged.telling_means)[grid]
    layers: list[Layer] = [
        Image(judged.measure.label, means, log=_is_wide(means) and not figure.limits, limits=figure.limits)
    ]
    across_at, up_at = np.indices(grid.shape).reshape(2, -1)
    layers += _marks(judged, grid.ravel(), across_at, up_at, np.full(grid.size, True))
    if judged.best is not None:
        best = np.nonzero(grid == judged.best)
        layers.append(Points(f"best: {sweep.cells[judged.best].label}", best[0], best[1], "pin", 10))
    sentences = [f"Mean of {runs_in_words(comparison, grid.ravel().tolist())}.", *judged.edges()]
    sentences += cut_off_notes(judged)
    if judged.flattered.any():
        sentences.append("No colour is given where being cut off sooner would look like doing better.")
    if judged.spoiled.any():
        stops = comparison.stops(range(len(sweep.cells)))
        sentences.append(f"Runs: {stops}. Colour is the mean of the runs that finished, if most did.")
    if figure.limits and (means > figure.limits[1]).any():
        sentences.append(f"The scale stops at {figure.limits[1]:g}.")
    across = _named_axis(sweep.caption(key), columns, _LETTERS - 12)
    up = _named_axis(", ".join(map(sweep.caption, others)), rows, None)
    note = " ".join(sentences)
    spots = [(int(cell), np.array([x]), np.array([y])) for (x, y), cell in np.ndenumerate(grid)]
    return Drawing(
        Plot("heat-map", sweep.heading, across, up, layers, note, table=_means(comparison, judged)), (), spots
    )


def distribution(comparison: Comparison, figure: Figure, cells: list[int]) -> Drawing:
    sweep, judged = comparison.sweep, comparison.judged(figure.measure)
    most = MOST_DOTS // len(cells)
    layers: list[Layer] = []
    dots, owners = [], series_of(sweep, cells)
    for order, cell in enumerate(cells):
        label = sweep.cells[cell].label
        runs = np.flatnonzero(np.isfinite(judged.scores[cell]))[:most]
        # Multiples of the golden ratio spread the dots evenly, and each run keeps its place as others arrive.
        x, y = order + 0.56 * ((runs * 0.618034 + 0.5) % 1 - 0.5), judged.scores[cell, runs]
        layers += owners[order].owning([Points(label, x, y, size=6 if len(runs) <= 100 else 4, in_legend=False)])
        layers += _mean_mark(order, *(each[cell] for each in judged.estimate[:3]))
        dots += [(Place(cell, run), x[i : i + 1], y[i : i + 1]) for i, run in enumerate(runs.tolist())]
    sentences = [f"A dot is a run (the first {most:,} of each)." if sweep.runs > most else "A dot is a run."]
    sentences += [f"The bar is the mean, with its {INTERVAL}.", *cut_off_notes(judged, cells)]
    if judged.stopped[cells].any():
        sentences.append("Runs that stopped early have no score, and are counted below.")
    note = " ".join(sentences)
    comparable = comparison.has_optimum_of(judged.measure.name) and judged.measure.source != "rows"
    level = optimum_level(comparison, cells) if comparable else []
    remarks = [comparison.stops([cell]) or _bound_name(judged, cell) for cell in cells]
    across, up = _cell_axis(sweep, cells, remarks), _score_axis(judged, figure, judged.scores[cells])
    table = every_run(comparison, figure.measure)
    return Drawing(Plot("distribution", sweep.heading, across, up, [*layers, *level], note, table=table), dots)


def differences(comparison: Comparison, figure: Figure, cells: list[int]) -> Drawing:
    sweep, judged = comparison.sweep, comparison.judged(figure.measure)
    reference = next((cell for cell in judged.ranking if cell in cells), cells[0])
    estimate = judged.differences(reference)
    owners = series_of(sweep, cells)
    layers: list[Layer] = [Level("no difference", 0.0, in_legend=False)]
    for order, cell in enumerate(cells):
        layers += owners[order].owning(_mean_mark(order, *(each[cell] for each in estimate[:3])))
    note = (
        f"{judged.measure.label}: each minus {sweep.cells[reference].label}, seed by seed, with the {INTERVAL}. "
        "An interval that crosses zero leaves the order open."
    )
    if judged.stopped[cells].any():
        note += " A seed is left out where either run stopped early, as counted below."
    if judged.bounded[cells].any():
        note += " Episodes that were cut off count only as far as they got."
    if judged.cut_sooner[cells].any():
        note += " A difference that a shorter step limit could explain is left out."
    table = key_columns(comparison) | dict(zip(("difference", "low", "high", "pairs"), estimate, strict=True))
    remarks = [comparison.stops([cell]) or ("cut short" if judged.cut_sooner[cell] else "") for cell in cells]
    across = _cell_axis(sweep, cells, remarks)
    return Drawing(Plot("differences", sweep.heading, across, Axis("Paired difference"), layers, note, table=table))


def every_run(comparison: Comparison, measure: str = "") -> dict[str, Array]:
    """A row per run that has ended."""
    tallies, judged = comparison.tallies, comparison.judged(measure)
    cells = np.repeat(np.arange(len(tallies)), [len(tally.runs) for tally in tallies])
    runs = np.concatenate([tally.numbers for tally in tallies])
    return {key: column[cells] for key, column in key_columns(comparison).items()} | {
        "run": runs,
        "seed": comparison.sweep.seed + runs,
        "outcome": np.concatenate([tally.endings for tally in tallies]),
        measure or comparison.sweep.measure_name: judged.scores[cells, runs],
    }


def _means(comparison: Comparison, judged: Judgement) -> dict[str, Array]:
    columns = dict(zip(("mean", "low", "high", "scored"), judged.estimate, strict=True))
    return (
        key_columns(comparison)
        | columns
        | {"stopped_early": judged.stopped.sum(axis=1), "mean_is_bound": judged.bounded}
    )


def _marks(judged: Judgement, cells: Array, x: Array, y: Array, shown: Array) -> list[Layer]:
    """Dots on the means that are not what they seem. If all are bounds under one limit, the note says enough."""
    spoiled = judged.spoiled[cells] & shown
    bounds = judged.cut_sooner[cells] | (judged.bounded[cells] & (not judged.bounded.all()))
    kinds = ((_STOPPED, spoiled, "muted"), ("episodes were cut off", bounds & shown & ~spoiled, "danger"))
    return [Points(name, x[marked], y[marked], colour, 6) for name, marked, colour in kinds if marked.any()]


def _bound_name(judged: Judgement, cell: int) -> str:
    if judged.bounded[cell]:
        return "(at most)" if judged.measure.higher_is_better else "(at least)"
    return "(cut short)" if judged.cut_sooner[cell] else ""


def _cell_axis(sweep: Sweep, cells: list[int], remarks: list[str]) -> Axis:
    """Each cell's name above its remark. Where names would not fit, their values alone, and the axis says of what."""
    caption, names = "", [sweep.cells[cell].label for cell in cells]
    if len(cells) > 4 and sum(map(len, names)) > _LETTERS_IN_A_NARROW_PLOT:
        caption = ", ".join(map(sweep.caption, sweep.axes))
        names = [", ".join(map(value_label, sweep.cells[cell].values.values())) for cell in cells]
    ticks = [f"{name}\n{remark}".strip() for name, remark in zip(names, remarks, strict=True)]
    return _named_axis(caption, ticks, _LETTERS, wrap=True)


def _mean_mark(place: int, mean: float, low: float, high: float) -> list[LegendLayer]:
    bar = Line("mean", place + np.array([-0.33, 0.33]), np.array([mean, mean]), "ink", in_legend=False)
    x, y = place + np.array([-0.08, 0.08, 0, 0, -0.08, 0.08]), np.repeat([low, high], 3)
    whisker = Line(INTERVAL, x, y, "ink", "thin", in_legend=False)
    return [layer for layer in (whisker, bar) if np.isfinite(layer.y).all()]


def _main_axis(sweep: Sweep, cells: list[int]) -> tuple[Axis, Array]:
    key = main_key(sweep) or ""
    values = [sweep.cells[cell].values[key] for cell in cells]
    if not sweep.is_numeric(key):
        return _named_axis(sweep.caption(key), list(map(value_label, values)), _LETTERS, wrap=True), np.arange(
            len(values)
        )
    x = np.array(values, float)
    # A log axis if the values are spread more evenly on it.
    log = len(x) > 2 and x[0] > 0 and x[-1] >= 10 * x[0] and _unevenness(np.log(x)) < _unevenness(x)
    ticks = {float(value): value_label(value) for value in values} if log and len(x) <= 8 else None
    return Axis(sweep.caption(key), bool(log), ticks=ticks), x


def _unevenness(x: Array) -> float:
    return float(np.diff(x).max() / np.ptp(x))


def _named_axis(label: str, names: list[str], letters: int | None, *, wrap: bool = False) -> Axis:
    """A place for each name. `letters` is how many fit along the axis; too many names are thinned out."""
    axis = Axis(label, limits=(-0.5, len(names) - 0.5))
    if wrap and letters and len(names) <= MOST_LINES:
        width = max(_LETTERS_IN_A_NARROW_PLOT // len(names) - 1, 11)
        # No-break spaces keep "α = 0.5" on one line.
        lines = ([name.replace(" = ", "\xa0=\xa0") for name in each.splitlines()] for each in names)
        wrapped = (
            "\n".join(
                [*textwrap.wrap(name, width, max_lines=3 - len(rest), placeholder="…", break_long_words=False), *rest]
            )
            for name, *rest in lines
        )
        return replace(axis, ticks=dict(enumerate(wrapped)))
    stride = -(-len(names) // (max(letters // (max(map(len, names)) + 2), 1) if letters else 14))
    return replace(axis, ticks=dict(list(enumerate(names))[::stride]))


def _is_wide(values: Array) -> bool:
    finite = values[np.isfinite(values)]
    return bool(finite.size and finite.min() > 0 and finite.max() > 20 * finite.min())


def _score_axis(judged: Judgement, figure: Figure, values: Array) -> Axis:
    log = _is_wide(values) and not figure.limits and not judged.measure.higher_is_better
    return Axis(judged.measure.label, log, figure.limits)
