"""The plots of many runs: mean learning curves, and scores by parameter, run by run, and as differences."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from mcgui.analysis.digest import spaced_indices
from mcgui.core.errors import unknown
from mcgui.core.labels import value_label
from mcgui.core.records import Array
from mcgui.plots.model import Axis, Band, Image, Layer, LegendLayer, Level, Line, Plot, Points
from mcgui.sweeps.colours import MOST_LINES, main_key, series_of
from mcgui.sweeps.comparison import Comparison, Standings
from mcgui.sweeps.measures import Quantity
from mcgui.sweeps.plan import FigureSpec, RunId, Sweep
from mcgui.sweeps.statistics import CONFIDENCE, SPREAD, mean_interval, mean_spread
from mcgui.sweeps.summary import INTERVAL, cut_off_notes, key_columns, runs_table

T = TypeVar("T")

MOST_DOTS = 1200  # In one plot.
_STOPPED = "some runs stopped early"
_LETTERS = 70  # That fit along the bottom of a plot.
_LETTERS_IN_A_NARROW_PLOT = 48
MOST_SINGLES = 60  # In one plot.
BANDS = {
    "interval": f"{CONFIDENCE:.0%} bootstrap interval of the mean",
    "spread": f"middle {SPREAD[1] - SPREAD[0]:.0%} of single runs",
}


class ClickablePlot(NamedTuple):
    """A plot of a comparison, with the runs and cells that can be clicked in it, each with its x and y."""

    plot: Plot
    runs: Sequence[tuple[RunId, Array, Array]] = ()
    cells: Sequence[tuple[int, Array, Array]] = ()
    lines: Sequence[str] = ()  # The cells, or groups of cells, that have a line, as a figure's `book` names them.


def mean_curves(comparison: Comparison, figure: FigureSpec, cells: list[int], points: int) -> ClickablePlot:
    """Plot the mean learning curve of each configuration of a sweep, with its band and any single runs."""
    sweep, quantity = comparison.sweep, _quantity(comparison, figure)
    has_episodes, rows_name = comparison.by_cell[0].has_episodes, sweep.cells[0].config.run.budget_name
    by_step = figure.against == "steps" and has_episodes
    limits = _limits_reached(comparison, cells) if quantity.column in ("steps", "return") else {}
    longest = max(comparison.by_cell[cell].step_limit() for cell in cells)
    behind: list[Layer] = []
    lines: list[Layer] = []
    singles, means = [], []
    for cell, series in zip(cells, series_of(sweep, cells), strict=True):
        group, label = comparison.by_cell[cell], sweep.cells[cell].label
        x, values = (group.by_step if by_step else group.by_row)(quantity, points)
        if not len(x):
            continue
        mean, low, high, runs = (mean_interval if figure.band == "interval" else mean_spread)(values)
        if figure.band != "none" and (banded := np.isfinite(low) & ((low > 0) | (not quantity.log))).any():
            behind += series.owning([Band(f"{label}: {BANDS[figure.band]}", x[banded], low[banded], high[banded])])
        for number, y in list(zip(group.numbers.tolist(), values, strict=True))[: _single_run_count(figure, cells)]:
            behind += series.owning(
                [Line(f"{label}: seed {sweep.seed + number}", x, y, weight="faint", in_legend=False)]
            )
            singles.append((RunId(cell, number), x, y))
        means.append((cell, x, mean))
        needs_remark = limits.get(cell, longest) < longest and "env.max_steps" not in sweep.vary
        sooner = f"cut off at {limits[cell]:,} steps" if needs_remark else ""
        stops = ", ".join(filter(None, [comparison.stops([cell]), sooner]))
        lines += series.owning(_mean_line(f"{label} ({stops})" if stops else label, x, mean, runs == len(values)))
    if lines and comparison.has_optimum_of(quantity.column) and has_episodes:  # The optimum is a mean over all starts.
        lines += shared_optimum_level(comparison, cells)
    across = "Training step" if by_step else rows_name.removesuffix("s").capitalize()
    if all(sweep.cells[cell].config.learner.is_deterministic for cell in cells):
        across = "Sweep"
    up = Axis(quantity.label, quantity.log, figure.limits)
    note = _caption(comparison, figure, cells, lines)
    drawn = {cell for cell, _, _ in means}
    for cell in cells if lines else ():
        if cell not in drawn and (stops := comparison.stops([cell])):
            note += f" {sweep.cells[cell].label} has no line: {stops}."
    if any(comparison.by_cell[cell].has_tests for cell in cells):
        note += " Test episodes are left out."
    if limits and quantity.column == "steps":
        note += " Cut-off episodes give lower bounds."
    elif limits:
        note += " An episode that was cut off has only the rewards up to there."
    plot = Plot("curves", sweep.heading, Axis(across, rows_name == "iterations"), up, [*behind, *lines], note)
    return ClickablePlot(plot, singles, means, [sweep.cells[cell].label for cell in drawn])


def shared_optimum_level(comparison: Comparison, cells: Sequence[int]) -> list[Layer]:
    """A horizontal line at the near-optimal score, if it is the same for all these configurations."""
    steps = np.unique(comparison.optima[list(cells)])
    shared = len(steps) == 1 and np.isfinite(steps[0])
    return [Level(f"near-optimal {steps[0]:.1f}", float(steps[0]), "optimum")] if shared else []


def runs_in_words(comparison: Comparison, cells: Sequence[int]) -> str:
    """How many runs each of these configurations has, such as "30 runs" or "12 to 13 runs"."""
    counts = [len(comparison.by_cell[cell].runs) for cell in cells]
    fewest, most = min(counts), max(counts)
    return f"{fewest:,} to {most:,} runs" if fewest < most else "1 run" if most == 1 else f"{most:,} runs"


def _limits_reached(comparison: Comparison, cells: Sequence[int]) -> dict[int, int]:
    """The step limit of each configuration in which an episode was cut off."""
    return {
        cell: group.step_limit()
        for cell in cells
        if (group := comparison.by_cell[cell]).has_column("reached_goal") and not group.rows["reached_goal"].all()
    }


def _quantity(comparison: Comparison, figure: FigureSpec) -> Quantity:
    """The quantity whose curves a figure shows."""
    quantities = comparison.sweep.quantities
    name = figure.quantity or next(iter(quantities))
    if name not in quantities:
        raise unknown("quantity", name, quantities)
    return quantities[name]


def _single_run_count(figure: FigureSpec, cells: list[int]) -> int:
    """How many single runs of each configuration to draw beside the mean curves."""
    return max(MOST_SINGLES // len(cells), 1) if figure.singles else 0


def _mean_line(name: str, x: Array, mean: Array, everyone: Array) -> list[LegendLayer]:
    """A mean curve, dashed from where some runs have ended, since it is then the mean of the others."""
    whole = len(x) if everyone.all() else int(everyone.argmin())
    layers: list[LegendLayer] = [Line(name, x[:whole], mean[:whole])]
    if whole < len(x):
        rest = slice(max(whole - 1, 0), None)
        layers.append(
            Line(
                f"{name}: runs still going",
                x[rest],
                mean[rest],
                weight="thin",
                dashed=True,
                in_legend=False,
                role="continuation",
            )
        )
    if len(x) == 1:
        layers.append(Points(name, x, mean, in_legend=False))
    return layers


def _caption(comparison: Comparison, figure: FigureSpec, cells: list[int], lines: list[Layer]) -> str:
    """The sentences under a plot of mean curves."""
    if not lines:
        return "The curves appear as runs finish." if not comparison.complete else "No run lasted long enough to plot."
    most = max(len(comparison.by_cell[cell].runs) for cell in cells)
    sentences = [f"Mean of {runs_in_words(comparison, cells)}." if most > 1 else "One run each."]
    if figure.band != "none" and most > 1:
        sentences.append(f"Band: {BANDS[figure.band]}.")
    if shown := _single_run_count(figure, cells):
        sentences.append(f"Faint: single runs, the first {shown} of each." if shown < most else "Faint: single runs.")
    if any(line.role == "continuation" for line in lines):
        sentences.append("Dashed: some runs have ended, and the mean is of the rest.")
    return " ".join(sentences)


def plot_view(comparison: Comparison, figure: FigureSpec, points: int) -> ClickablePlot:
    """The plot of the view that a figure names, with at most `points` points on a curve."""
    if figure.view in ("sensitivity", "heat-map"):
        return (sensitivity if figure.view == "sensitivity" else heat_map)(comparison, figure)
    cells, how_picked = shown_cells(comparison, figure)
    if figure.view == "curves":
        drawing = mean_curves(comparison, figure, cells, points)
    else:
        drawing = (distribution if figure.view == "distribution" else differences)(comparison, figure, cells)
    return drawing._replace(plot=replace(drawing.plot, note=f"{drawing.plot.note} {how_picked}"))


def shown_cells(comparison: Comparison, figure: FigureSpec) -> tuple[list[int], str]:
    """The configurations that a figure shows, thinned if too many for the colours, and a sentence that says so."""
    sweep, everyone = comparison.sweep, list(range(len(comparison.sweep.cells)))
    if asked := [cell for cell in figure.cells if cell in everyone]:
        return asked[:MOST_LINES], f"The first {MOST_LINES} chosen are shown." if len(asked) > MOST_LINES else ""
    if len(everyone) <= MOST_LINES:
        return everyone, ""
    groups = list(cells_by_line(sweep).values())
    if len(groups) in (1, len(everyone)):
        return evenly_spaced(everyone, MOST_LINES), f"{MOST_LINES} of {len(everyone):,} are shown."
    best, are_leading = _shown_lines(comparison.standings(figure.measure))
    along = sweep.caption(main_key(sweep) or "")
    which = (
        f": the leading combinations, each at its best {along[0].lower()}{along[1:]}"
        if are_leading
        else ", each at its best value"
    )
    return list(best.values()), f"{len(best)} of {len(everyone):,} are shown{which}."


def _shown_lines(standings: Standings) -> tuple[dict[str, int], bool]:
    """The lines of a sensitivity plot that are shown, each with its best cell, and whether they were picked by rank."""
    rank = dict.fromkeys(range(len(standings.scores)), math.inf) | {cell: i for i, cell in enumerate(standings.ranking)}
    best = {name: min(cells, key=rank.__getitem__) for name, cells in cells_by_line(standings.sweep).items()}
    if len(standings.sweep.axes) < 3 or len(best) <= MOST_LINES:
        return dict(evenly_spaced(list(best.items()), MOST_LINES)), False
    # Lines that differ in several keys have no order to space them along.
    leading = sorted(best.values(), key=rank.__getitem__)[:MOST_LINES]
    return {name: cell for name, cell in best.items() if cell in leading}, True


def cells_by_line(sweep: Sweep) -> dict[str, list[int]]:
    """A sweep's configurations grouped into the lines of a sensitivity plot, each in the order of the x axis."""
    key, groups = main_key(sweep), dict[str, list[int]]()
    for number, cell in enumerate(sweep.cells):
        shared = {other: value for other, value in cell.values.items() if other != key}
        groups.setdefault(sweep.label(shared) or sweep.contenders[0].name, []).append(number)
    if key and sweep.is_numeric(key):
        return {name: sorted(cells, key=lambda cell: sweep.cells[cell].values[key]) for name, cells in groups.items()}
    return groups


def evenly_spaced(items: list[T], most: int) -> list[T]:
    """At most this many of the items, evenly spaced from the first to the last."""
    return [items[i] for i in spaced_indices(len(items), most)]


def sensitivity(comparison: Comparison, figure: FigureSpec) -> ClickablePlot:
    """Plot the mean score against the main varied key, with a line for each value of the rest."""
    sweep, standings = comparison.sweep, comparison.standings(figure.measure)
    groups, mean, (_, low, high, _) = cells_by_line(sweep), standings.plotted_means, standings.estimate
    axis, x = _main_axis(sweep, next(iter(groups.values())))
    has_stops, (shown, are_leading) = standings.has_stops | standings.cut_sooner, _shown_lines(standings)
    layers: list[Layer] = []
    marks: list[Layer] = []
    # A single line runs through all the values, so it takes the colour of none.
    single = "accent" if sweep.is_numeric(main_key(sweep) or "") else "ink"
    for name, series in zip(shown, series_of(sweep, list(shown.values())), strict=True):
        cells, own = np.array(groups[name]), list[LegendLayer]()
        whole, partial = np.isfinite(mean[cells]) & ~has_stops[cells], np.isfinite(mean[cells]) & has_stops[cells]
        if (banded := whole & np.isfinite(low[cells])).any():
            own.append(Band(f"{name}: {INTERVAL}", x[banded], low[cells][banded], high[cells][banded]))
        if partial.any():
            doubt = "finished runs only" if standings.has_stops[cells].any() else "cut off sooner"
            own.append(Line(f"{name}: {doubt}", x, mean[cells], weight="thin", dashed=True, in_legend=False))
        marks += _warning_dots(standings, cells, x, mean[cells], np.isfinite(mean[cells]))
        own.append(Line(name, x, np.where(whole, mean[cells], np.nan), in_legend=len(groups) > 1))
        own.append(Points(name, x[whole], mean[cells][whole], size=6, in_legend=False))
        layers += series.owning(own) if len(groups) > 1 else [replace(each, colour=single) for each in own]
    everyone = range(len(sweep.cells))
    sentences = [f"Mean of {runs_in_words(comparison, everyone)}. Band: {BANDS['interval']}."]
    if len(shown) < len(groups):
        sentences.append(f"{len(shown)} of {len(groups)} lines are shown{': the leading ones' * are_leading}.")
    sentences += [*standings.edge_notes(), *cut_off_notes(standings)]
    if stops := comparison.stops(everyone):
        sentences.append(f"Runs: {stops}.")
    if standings.has_stops.any():
        sentences.append("A line ends where most runs stopped. Grey: the mean of those that finished.")
    up = _score_axis(standings, figure, mean)
    plot = Plot(
        "sensitivity",
        sweep.heading,
        axis,
        up,
        layers + marks,
        " ".join(sentences),
        table=_table_of_means(comparison, standings),
    )
    spots = [(cell, x[i : i + 1], mean[cell : cell + 1]) for name in shown for i, cell in enumerate(groups[name])]
    return ClickablePlot(plot, cells=spots, lines=list(shown))


def heat_map(comparison: Comparison, figure: FigureSpec) -> ClickablePlot:
    """Plot the mean score of each cell as a colour, on a grid of the varied keys."""
    sweep, standings, key = comparison.sweep, comparison.standings(figure.measure), main_key(comparison.sweep) or ""
    groups = cells_by_line(sweep)
    grid = np.array(list(groups.values())).T
    others = [other for other in sweep.axes if other != key]
    rows = [", ".join(value_label(sweep.cells[cell].values[other]) for other in others) for cell in grid[0]]
    columns = [value_label(sweep.cells[cell].values[key]) for cell in grid[:, 0]]
    means = np.where(standings.looks_too_good, np.nan, standings.plotted_means)[grid]
    log = _needs_log_scale(means, 8) and not figure.limits  # Colours are harder to tell apart than heights.
    layers: list[Layer] = [Image(standings.measure.label, means, log=log, limits=figure.limits)]
    if len(others) > 1:  # A line parts the blocks of rows that differ only in their last key.
        block = len(sweep.axes[others[-1]])
        for edge in np.arange(block, len(rows), block) - 0.5:
            ends = np.array([-0.5, len(columns) - 0.5])
            layers.append(Line("", ends, np.full(2, edge), "card", in_legend=False))
    across_at, up_at = np.indices(grid.shape).reshape(2, -1)
    layers += _warning_dots(standings, grid.ravel(), across_at, up_at, np.full(grid.size, True))
    if standings.best is not None:
        best = np.nonzero(grid == standings.best)
        layers.append(Points(f"best: {sweep.cells[standings.best].label}", best[0], best[1], "pin", 10))
    sentences = [f"Mean of {runs_in_words(comparison, grid.ravel().tolist())}.", *standings.edge_notes()]
    sentences += cut_off_notes(standings)
    if standings.looks_too_good.any():
        sentences.append("A cell is blank if its shorter step limit would make it look better.")
    if standings.has_stops.any():
        stops = comparison.stops(range(len(sweep.cells)))
        sentences.append(f"Runs: {stops}. Colour is the mean of the runs that finished, if most did.")
    if figure.limits and (means > figure.limits[1]).any():
        sentences.append(f"The scale stops at {figure.limits[1]:g}.")
    across = _named_axis(sweep.caption(key), columns, _LETTERS - 12)
    up = Axis(", ".join(map(sweep.caption, others)), limits=(-0.5, len(rows) - 0.5), ticks=dict(enumerate(rows)))
    note = " ".join(sentences)
    spots = [(int(cell), np.array([x]), np.array([y])) for (x, y), cell in np.ndenumerate(grid)]
    return ClickablePlot(
        Plot("heat-map", sweep.heading, across, up, layers, note, table=_table_of_means(comparison, standings)),
        (),
        spots,
    )


def distribution(comparison: Comparison, figure: FigureSpec, cells: list[int]) -> ClickablePlot:
    """Plot each run's score as a dot, in a column for each cell."""
    sweep, standings = comparison.sweep, comparison.standings(figure.measure)
    most = MOST_DOTS // len(cells)
    layers: list[Layer] = []
    dots, owners = [], series_of(sweep, cells)
    for order, cell in enumerate(cells):
        label = sweep.cells[cell].label
        runs = np.flatnonzero(np.isfinite(standings.scores[cell]))[:most]
        # Multiples of the golden ratio spread the dots evenly, and each run keeps its place as others arrive.
        x, y = order + 0.56 * ((runs * 0.618034 + 0.5) % 1 - 0.5), standings.scores[cell, runs]
        layers += owners[order].owning([Points(label, x, y, size=6 if len(runs) <= 100 else 4, in_legend=False)])
        layers += _mean_mark(order, *(each[cell] for each in standings.estimate[:3]))
        dots += [(RunId(cell, run), x[i : i + 1], y[i : i + 1]) for i, run in enumerate(runs.tolist())]
    sentences = [f"A dot is a run (the first {most:,} of each)." if sweep.runs > most else "A dot is a run."]
    sentences += [f"The bar is the mean, with its {INTERVAL}.", *cut_off_notes(standings, cells)]
    if standings.stopped[cells].any():
        sentences.append("Runs that stopped early have no score, and are counted below.")
    note = " ".join(sentences)
    comparable = comparison.has_optimum_of(standings.measure.name) and standings.measure.source != "rows"
    level = shared_optimum_level(comparison, cells) if comparable else []
    remarks = [comparison.stops([cell]) or _bound_remark(standings, cell) for cell in cells]
    across, up = _cell_axis(sweep, cells, remarks), _score_axis(standings, figure, standings.scores[cells])
    table = runs_table(comparison, figure.measure)
    return ClickablePlot(Plot("distribution", sweep.heading, across, up, [*layers, *level], note, table=table), dots)


def differences(comparison: Comparison, figure: FigureSpec, cells: list[int]) -> ClickablePlot:
    """Plot each cell's paired difference from the best cell, with its interval."""
    sweep, standings = comparison.sweep, comparison.standings(figure.measure)
    reference = next((cell for cell in standings.ranking if cell in cells), cells[0])
    estimate = standings.differences(reference)
    owners = series_of(sweep, cells)
    layers: list[Layer] = [Level("no difference", 0.0, in_legend=False)]
    for order, cell in enumerate(cells):
        layers += owners[order].owning(_mean_mark(order, *(each[cell] for each in estimate[:3])))
    note = (
        f"{standings.measure.label}: each minus {sweep.cells[reference].label}, seed by seed, with the {INTERVAL}. "
        "Where an interval crosses zero, either may be better."
    )
    if standings.stopped[cells].any():
        note += " A seed is left out where either run stopped early, as counted below."
    if standings.bounded[cells].any():
        note += " Episodes that were cut off count only as far as they got."
    if standings.cut_sooner[cells].any():
        note += " A difference that a shorter step limit could explain is left out."
    table = key_columns(comparison) | dict(zip(("difference", "low", "high", "pairs"), estimate, strict=True))
    remarks = [comparison.stops([cell]) or ("cut short" if standings.cut_sooner[cell] else "") for cell in cells]
    across = _cell_axis(sweep, cells, remarks)
    return ClickablePlot(
        Plot("differences", sweep.heading, across, Axis("Paired difference"), layers, note, table=table)
    )


def _table_of_means(comparison: Comparison, standings: Standings) -> dict[str, Array]:
    """The numbers behind a plot of mean scores, with a row for each configuration, as its CSV file has them."""
    means = dict(zip(("mean", "low", "high", "scored"), standings.estimate, strict=True))
    doubts = {"stopped_early": standings.stopped.sum(axis=1), "mean_is_bound": standings.bounded}
    return key_columns(comparison) | means | doubts


def _warning_dots(standings: Standings, cells: Array, x: Array, y: Array, shown: Array) -> list[Layer]:
    """Dots on a plot that flag the means of configurations with stopped runs or truncated episodes."""
    has_stops = standings.has_stops[cells] & shown
    bounds = standings.cut_sooner[cells] | (standings.bounded[cells] & (not standings.bounded.all()))
    kinds = ((_STOPPED, has_stops, "muted"), ("episodes were cut off", bounds & shown & ~has_stops, "danger"))
    return [Points(name, x[marked], y[marked], colour, 6) for name, marked, colour in kinds if marked.any()]


def _bound_remark(standings: Standings, cell: int) -> str:
    """A remark such as "(at least)" for a configuration whose mean score is only a bound."""
    if standings.bounded[cell]:
        return "(at most)" if standings.measure.higher_is_better else "(at least)"
    return "(cut short)" if standings.cut_sooner[cell] else ""


def _cell_axis(sweep: Sweep, cells: list[int], remarks: list[str]) -> Axis:
    """A plot axis with a labelled tick for each configuration of a sweep."""
    caption, names = "", [sweep.cells[cell].label for cell in cells]
    if len(cells) > 4 and sum(map(len, names)) > _LETTERS_IN_A_NARROW_PLOT:
        caption = ", ".join(map(sweep.caption, sweep.axes))
        names = [", ".join(map(value_label, sweep.cells[cell].values.values())) for cell in cells]
    ticks = [f"{name}\n{remark}".strip() for name, remark in zip(names, remarks, strict=True)]
    return _named_axis(caption, ticks, _LETTERS, wrap=True)


def _mean_mark(column: int, mean: float, low: float, high: float) -> list[LegendLayer]:
    """A bar at a mean, with a whisker for its interval."""
    bar = Line("mean", column + np.array([-0.33, 0.33]), np.array([mean, mean]), "ink", in_legend=False)
    x, y = column + np.array([-0.08, 0.08, 0, 0, -0.08, 0.08]), np.repeat([low, high], 3)
    whisker = Line(INTERVAL, x, y, "ink", "thin", in_legend=False)
    return [layer for layer in (whisker, bar) if np.isfinite(layer.y).all()]


def _main_axis(sweep: Sweep, cells: list[int]) -> tuple[Axis, Array]:
    """The x axis for a sweep's main varied key, and where these configurations lie on it."""
    key = main_key(sweep) or ""
    values = [sweep.cells[cell].values[key] for cell in cells]
    if not sweep.is_numeric(key):
        names = list(map(value_label, values))
        return _named_axis(sweep.caption(key), names, _LETTERS, wrap=True), np.arange(len(names))
    x = np.array(values, float)
    # A log axis if the values are spread more evenly on it.
    log = len(x) > 2 and x[0] > 0 and x[-1] >= 10 * x[0] and _unevenness(np.log(x)) < _unevenness(x)
    ticks = {float(value): value_label(value) for value in values} if log and len(x) <= 8 else None
    return Axis(sweep.caption(key), bool(log), ticks=ticks), x


def _unevenness(x: Array) -> float:
    """The largest gap between sorted values, as a share of their range."""
    return float(np.diff(x).max() / np.ptp(x))


def _named_axis(label: str, names: list[str], letters: int, *, wrap: bool = False) -> Axis:
    """An axis with a tick for each name. `letters` is how many fit along the axis; too many names are thinned out."""
    axis = Axis(label, limits=(-0.5, len(names) - 0.5))
    if wrap and len(names) <= MOST_LINES:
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
    stride = -(-len(names) // max(letters // (max(map(len, names)) + 2), 1))
    return replace(axis, ticks=dict(list(enumerate(names))[::stride]))


def _needs_log_scale(values: Array, ratio: float = 20) -> bool:
    """Whether the values need a log scale: all are positive, and the largest is over `ratio` times the least."""
    finite = values[np.isfinite(values)]
    return bool(finite.size and finite.min() > 0 and finite.max() > ratio * finite.min())


def _score_axis(standings: Standings, figure: FigureSpec, values: Array) -> Axis:
    log = _needs_log_scale(values) and not figure.limits and not standings.measure.higher_is_better
    return Axis(standings.measure.label, log, figure.limits)
