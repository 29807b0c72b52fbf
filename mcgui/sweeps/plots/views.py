"""Which views a comparison has, and drawing the one that a figure asks for."""

from dataclasses import replace

import numpy as np

from mcgui.core.errors import unknown
from mcgui.plots.model import Line, Plot, Points
from mcgui.plots.views import views_for
from mcgui.sweeps.judging.comparison import Comparison
from mcgui.sweeps.plan import Figure, Sweep
from mcgui.sweeps.plots import scores
from mcgui.sweeps.plots.mean_curves import Drawing, mean_curves
from mcgui.sweeps.plots.scores import MOST_LINES, evenly, series

EXPORT_POINTS = 500
BOOK = "read off the book"
VIEW_TITLES = {
    "curves": "Learning curves",
    "sensitivity": "Sensitivity",
    "heat-map": "Heat map",
    "distribution": "Distribution",
    "differences": "Differences",
}


def views_of(sweep: Sweep) -> list[str]:
    missing = {"sensitivity": not sweep.vary, "heat-map": len(sweep.axes) < 2, "differences": len(sweep.cells) < 2}
    missing["curves"] = not sweep.quantities
    return [view for view in VIEW_TITLES if not missing.get(view)]


def usual_figures(sweep: Sweep) -> list[Figure]:
    return [Figure(view=view) for view in views_of(sweep)]


def title_of(sweep: Sweep, figure: Figure) -> str:
    """The figure's own title, or one made from what it shows."""
    if figure.title:
        return figure.title
    if figure.run is not None:
        return _title_of_run(sweep, figure)
    if figure.view == "curves" and (quantities := sweep.quantities):
        label = quantities.get(figure.quantity, next(iter(quantities.values()))).label
        return f"{label}, by step" if figure.against == "steps" else label
    title, measure = VIEW_TITLES.get(figure.view, figure.view), sweep.measures.get(figure.measure)
    return f"{title}: {measure.label[0].lower()}{measure.label[1:]}" if measure else title


def _title_of_run(sweep: Sweep, figure: Figure) -> str:
    cell = dict(enumerate(sweep.cells)).get((*figure.cells, 0)[0], sweep.cells[0])
    words = [next((view.title for view in views_for(cell.config) if view.key == figure.view), figure.view)]
    if len(sweep.cells) > 1:
        words.append(cell.label)
    if isinstance(figure.run, str):
        words.append(f"{figure.run} run")
    if figure.step:
        words.append(f"within {figure.step:,} steps")
    if figure.episode and figure.episode <= cell.config.run.budget:
        words.append(f"within {figure.episode:,} episodes")
    return ", ".join(words)


def shown_cells(comparison: Comparison, figure: Figure) -> tuple[list[int], str]:
    """No more than have colours of their own, and a sentence on how they were picked."""
    sweep, everyone = comparison.sweep, list(range(len(comparison.sweep.cells)))
    if asked := [cell for cell in figure.cells if cell in everyone]:
        return asked[:MOST_LINES], f"The first {MOST_LINES} chosen are shown." if len(asked) > MOST_LINES else ""
    if len(everyone) <= MOST_LINES:
        return everyone, ""
    groups = list(series(sweep).values())
    if len(groups) in (1, len(everyone)):
        return evenly(everyone, MOST_LINES), f"{MOST_LINES} of {len(everyone):,} are shown."
    rank = {cell: place for place, cell in enumerate(comparison.judged(figure.measure).ranking)}
    best = [min(cells, key=lambda cell: rank.get(cell, len(rank))) for cells in evenly(groups, MOST_LINES)]
    return best, f"{len(best)} of {len(everyone):,} are shown, each at its best value."


def draw(comparison: Comparison, figure: Figure, points: int = EXPORT_POINTS) -> Drawing:
    """`points` is the most that a curve gets."""
    if figure.view not in views_of(comparison.sweep):
        raise unknown("view of this comparison", figure.view, views_of(comparison.sweep))
    picked = ""
    with np.errstate(all="ignore"):
        if figure.view in ("sensitivity", "heat-map"):
            drawing = (scores.sensitivity if figure.view == "sensitivity" else scores.heat_map)(comparison, figure)
        else:
            cells, picked = shown_cells(comparison, figure)
            if figure.view == "curves":
                drawing = mean_curves(comparison, figure, cells, points)
            else:
                by_cell = scores.distribution if figure.view == "distribution" else scores.differences
                drawing = by_cell(comparison, figure, cells)
    plot = replace(drawing.plot, note=f"{drawing.plot.note} {picked}", method=comparison.sweep.heading)
    return drawing._replace(plot=as_asked(_with_book(plot, figure), comparison.sweep, figure))


def as_asked(plot: Plot, sweep: Sweep, figure: Figure) -> Plot:
    """With the figure's own name, title and note, and with names on the lines if there are several."""
    note = f"{figure.note} {plot.note}".strip()
    lines = [each for each in plot.legend() if isinstance(each, Line) and each.weight != "faint"]
    plot = replace(plot, direct_labels=len(lines) > 1)
    return replace(plot, key=figure.key or plot.key, title=title_of(sweep, figure), note=note)


def _with_book(plot: Plot, figure: Figure) -> Plot:
    """The book's points go with the lines that they are named after, so they leave when such a line does."""
    drawn = {layer.name for layer in plot.legend()}
    read_off = {name: points for name, points in figure.book.items() if name in drawn and points}
    if not read_off:
        return plot
    x, y = np.array([point for points in read_off.values() for point in points]).T
    return replace(plot, layers=[*plot.layers, Points(BOOK, x, y, "ink", 7)], table=None)
