"""Learning curves over many runs: the mean of each cell, its band, and single runs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mcgui.core.errors import unknown
from mcgui.core.records import Array
from mcgui.plots.model import Axis, Band, Layer, LegendLayer, Level, Line, Plot, Points
from mcgui.sweeps.judging.comparison import Comparison, Place
from mcgui.sweeps.judging.measures import Quantity
from mcgui.sweeps.judging.statistics import CONFIDENCE, SPREAD, mean_interval, mean_spread
from mcgui.sweeps.plan import Figure
from mcgui.sweeps.plots.colours import series_of

MOST_SINGLES = 60  # In one plot.
BANDS = {
    "interval": f"{CONFIDENCE:.0%} bootstrap interval of the mean",
    "spread": f"middle {SPREAD[1] - SPREAD[0]:.0%} of single runs",
}


class Drawing(NamedTuple):
    plot: Plot
    # What can be clicked, each with its x and y.
    runs: Sequence[tuple[Place, Array, Array]] = ()
    cells: Sequence[tuple[int, Array, Array]] = ()


def mean_curves(comparison: Comparison, figure: Figure, cells: list[int], points: int) -> Drawing:
    sweep, quantity = comparison.sweep, _quantity(comparison, figure)
    has_episodes, rows_name = comparison.tallies[0].has_episodes, sweep.cells[0].config.run.budget_name
    by_step = figure.against == "steps" and has_episodes
    limits = _limits_reached(comparison, cells) if quantity.column in ("steps", "return") else {}
    longest = max(comparison.tallies[cell].step_limit() for cell in cells)
    behind: list[Layer] = []
    lines: list[Layer] = []
    singles, means = [], []
    for cell, series in zip(cells, series_of(sweep, cells), strict=True):
        tally, label = comparison.tallies[cell], sweep.cells[cell].label
        x, values = (tally.by_step if by_step else tally.by_row)(quantity, points)
        if not len(x):
            continue
        mean, low, high, runs = (mean_interval if figure.band == "interval" else mean_spread)(values)
        if figure.band != "none" and (banded := np.isfinite(low) & ((low > 0) | (not quantity.log))).any():
            behind += series.owning([Band(f"{label}: {BANDS[figure.band]}", x[banded], low[banded], high[banded])])
        for number, y in list(zip(tally.numbers.tolist(), values, strict=True))[: _singles(figure, cells)]:
            behind += series.owning(
                [Line(f"{label}: seed {sweep.seed + number}", x, y, weight="faint", in_legend=False)]
            )
            singles.append((Place(cell, number), x, y))
        means.append((cell, x, mean))
        unsaid = limits.get(cell, longest) < longest and "env.max_steps" not in sweep.vary
        sooner = f"cut off at {limits[cell]:,} steps" if unsaid else ""
        stops = ", ".join(filter(None, [comparison.stops([cell]), sooner]))
        lines += series.owning(_mean_line(f"{label} ({stops})" if stops else label, x, mean, runs == len(values)))
    if lines and comparison.has_optimum_of(quantity.column) and has_episodes:  # The optimum is a mean over all starts.
        lines += optimum_level(comparison, cells)
    across = "Training step" if by_step else rows_name.removesuffix("s").capitalize()
    if all(sweep.cells[cell].config.learner.is_deterministic for cell in cells):
        across = "Sweep"
    up = Axis(quantity.label, quantity.log, figure.limits)
    note = _note(comparison, figure, cells, lines)
    drawn = {cell for cell, _, _ in means}
    for cell in cells if lines else ():
        if cell not in drawn and (stops := comparison.stops([cell])):
            note += f" {sweep.cells[cell].label} has no line: {stops}."
    if limits and quantity.column == "steps":
        note += " Cut-off episodes give lower bounds."
    elif limits:
        note += " An episode that was cut off has only the rewards up to there."
    return Drawing(
        Plot("curves", sweep.heading, Axis(across, rows_name == "iterations"), up, [*behind, *lines], note),
        singles,
        means,
    )


def optimum_level(comparison: Comparison, cells: Sequence[int]) -> list[Layer]:
    """Only if these cells share it."""
    steps = np.unique(comparison.optima[list(cells)])
    shared = len(steps) == 1 and np.isfinite(steps[0])
    return [Level(f"near-optimal {steps[0]:.1f}", float(steps[0]), "optimum")] if shared else []


def runs_in_words(comparison: Comparison, cells: Sequence[int]) -> str:
    counts = [len(comparison.tallies[cell].runs) for cell in cells]
    fewest, most = min(counts), max(counts)
    return f"{fewest:,} to {most:,} runs" if fewest < most else "1 run" if most == 1 else f"{most:,} runs"


def _limits_reached(comparison: Comparison, cells: Sequence[int]) -> dict[int, int]:
    """The step limit of each cell in which an episode was cut off."""
    tallies = {cell: comparison.tallies[cell] for cell in cells}
    return {
        cell: tally.step_limit()
        for cell, tally in tallies.items()
        if tally.has_column("reached_goal") and not tally.rows["reached_goal"].all()
    }


def _quantity(comparison: Comparison, figure: Figure) -> Quantity:
    quantities = comparison.sweep.quantities
    name = figure.quantity or next(iter(quantities))
    if name not in quantities:
        raise unknown("quantity", name, quantities)
    return quantities[name]


def _singles(figure: Figure, cells: list[int]) -> int:
    return max(MOST_SINGLES // len(cells), 1) if figure.singles else 0


def _mean_line(name: str, x: Array, mean: Array, everyone: Array) -> list[LegendLayer]:
    """Dashed from where some runs have ended, since the mean is then of the others."""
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


def _note(comparison: Comparison, figure: Figure, cells: list[int], lines: list[Layer]) -> str:
    if not lines:
        return "The curves appear as runs finish." if not comparison.complete else "No run got as far as one point."
    most = max(len(comparison.tallies[cell].runs) for cell in cells)
    sentences = [f"Mean of {runs_in_words(comparison, cells)}." if most > 1 else "One run each."]
    if figure.band != "none" and most > 1:
        sentences.append(f"Band: {BANDS[figure.band]}.")
    if shown := _singles(figure, cells):
        sentences.append(f"Faint: single runs, the first {shown} of each." if shown < most else "Faint: single runs.")
    if any(isinstance(line, Line) and line.dashed for line in lines):
        sentences.append("Dashed: some runs have ended, and the mean is of the rest.")
    return " ".join(sentences)
