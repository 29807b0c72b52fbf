"""The figures of a comparison. One that shows a single run makes that run again, since no weights are kept."""

import math
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from mcgui.analysis.optimum import find_optimum
from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError, unknown
from mcgui.plots.model import Image, Layer, Line, Plot, Points
from mcgui.plots.snapshot import Snapshot, View
from mcgui.plots.views import as_surface, can_be_surface, views_for
from mcgui.runs.starting import new_run
from mcgui.sweeps.blocks import CHUNK_SECONDS
from mcgui.sweeps.comparison import Comparison
from mcgui.sweeps.plan import FigureSpec, RunId, Sweep
from mcgui.sweeps.plots import ClickablePlot, plot_view
from mcgui.sweeps.summary import number_text
from mcgui.sweeps.wording import numbered
from mcgui.training.budgets import FOREVER
from mcgui.training.chunks import Chunks
from mcgui.training.config import Config
from mcgui.training.run import Run

CancelCheck = Callable[[], object]  # Called often, to raise if the work is no longer wanted.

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
    """The names of the views that make sense for a sweep."""
    missing = {"sensitivity": not sweep.vary, "heat-map": len(sweep.axes) < 2, "differences": len(sweep.cells) < 2}
    missing["curves"] = not sweep.quantities
    return [view for view in VIEW_TITLES if not missing.get(view)]


def title_of(sweep: Sweep, figure: FigureSpec) -> str:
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


def _title_of_run(sweep: Sweep, figure: FigureSpec) -> str:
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


def draw_comparison(comparison: Comparison, figure: FigureSpec, points: int = EXPORT_POINTS) -> ClickablePlot:
    """Plot a figure that shows many runs, with at most `points` points on a curve."""
    if figure.view not in views_of(comparison.sweep):
        raise unknown("view of this comparison", figure.view, views_of(comparison.sweep))
    with np.errstate(all="ignore"):
        drawing = plot_view(comparison, figure, points)
    plot = replace(drawing.plot, method=comparison.sweep.heading)
    return drawing._replace(plot=_with_figure_text(_with_book(plot, figure, drawing.lines), comparison.sweep, figure))


def _with_figure_text(plot: Plot, sweep: Sweep, figure: FigureSpec) -> Plot:
    """A plot with its figure's key, title and note, and with labels on the lines if there are several."""
    note = f"{figure.note} {plot.note}".strip()
    lines = [each for each in plot.legend() if isinstance(each, Line) and each.role != "episodes"]
    plot = replace(plot, direct_labels=len(lines) > 1)
    return replace(plot, key=figure.key or plot.key, title=title_of(sweep, figure), note=note)


def _with_book(plot: Plot, figure: FigureSpec, lines: Collection[str]) -> Plot:
    """A plot with the points that were read off the book for these `lines` of it."""
    read_off = {name: points for name, points in figure.book.items() if name in lines and points}
    if not read_off:
        return plot
    x, y = np.array([point for points in read_off.values() for point in points]).T
    return replace(plot, layers=[*plot.layers, Points(BOOK, x, y, "ink", 7)], table=None)


def figures_of(sweep: Sweep) -> list[FigureSpec]:
    """The figures that a sweep asks for, or else one of each view that it has."""
    return list(sweep.figures) or [FigureSpec(view=view) for view in views_of(sweep)]


def plots_of(comparison: Comparison, check: CancelCheck = bool) -> list[Plot]:
    """The plots of a comparison's figures, leaving out any that would be empty."""
    wanted = figures_of(comparison.sweep)
    plots = [plot for figure in wanted if (plot := draw_figure(comparison, figure, check=check).plot).layers]
    titles = numbered([plot.title for plot in plots])
    return [replace(plot, title=title) for plot, title in zip(plots, titles, strict=True)]


def check_figure(sweep: Sweep, figure: FigureSpec) -> None:
    """Refuse a figure that cannot be drawn, so that a mistake in a file is found before the runs are made."""
    empty = Comparison(sweep, {}, with_optimum=False)
    empty.standings(figure.measure)
    if figure.run is None:
        draw_comparison(empty, figure)
    else:
        _view_of_run(sweep.config_of(shown_run(empty, figure)), figure)


def _view_of_run(config: Config, figure: FigureSpec) -> View:
    """The view that a figure of a single run names, if the run has it."""
    views = {view.key: view for view in views_for(config) if view.needs in ("", "optimum")}
    if figure.view not in views:
        raise unknown("view of a run", figure.view, views)
    return views[figure.view]


def draw_figure(comparison: Comparison, figure: FigureSpec, check: CancelCheck = bool) -> ClickablePlot:
    """Plot any figure of a comparison. For a figure of a single run, that run is made again."""
    if figure.run is None:
        return draw_comparison(comparison, figure)
    run_id = shown_run(comparison, figure)
    config = comparison.sweep.config_of(run_id)
    view, run, chunks = _view_of_run(config, figure), new_run(config), Chunks(CHUNK_SECONDS)
    last_step, last_row = figure.step or FOREVER, figure.episode or FOREVER
    while run.outcome is None and run.step < last_step and run.row_count < last_row:
        check()
        chunks.advance(run, last_step - run.step, last_row)
    optimum = find_optimum(config.env, config.learner.discount) if view.needs else None
    with np.errstate(all="ignore"):
        plot = view(Snapshot(run, run.rows, optimum=optimum))
    if figure.view != "optimal-value":  # Which is the same whatever the run.
        caption = _run_caption(comparison, figure, run_id, run)
        plot = replace(plot, note=f"{caption} {_value_range_note(plot)} {plot.note}")
    layers = [_on_figure_scale(each, figure) for each in plot.layers]
    plot = replace(plot, note=" ".join(plot.note.split()), moment=None, layers=layers)  # The note has the moment.
    plot = as_surface(plot) if figure.surface and can_be_surface(plot) else plot
    return ClickablePlot(_with_figure_text(plot, comparison.sweep, figure))


def shown_run(comparison: Comparison, figure: FigureSpec) -> RunId:
    """The run that a figure of a single run shows."""
    cell, sweep = (*figure.cells, 0)[0], comparison.sweep
    if not 0 <= cell < len(sweep.cells):
        raise InputError(f"figure.cells cannot be {cell}. The cells are numbered 0 to {len(sweep.cells) - 1}.")
    if isinstance(figure.run, int):
        return RunId(cell, max(figure.run, 0))
    if not comparison.by_cell[cell].runs:
        return RunId(cell, 0)
    return RunId(cell, comparison.standings(figure.measure).ranked_run(cell, 0.5 if figure.run == "median" else 0.0))


def _run_caption(comparison: Comparison, figure: FigureSpec, run_id: RunId, run: Run) -> str:
    """A sentence that says which run a figure shows, and how far it got."""
    config, count = run.config, len(comparison.by_cell[run_id.cell].runs)
    rank = f", the {figure.run} of {count:,}" if isinstance(figure.run, str) and count else ""
    unit = "expected sweep" if config.learner.is_deterministic else run.step_name
    made = f"{run.step:,} {unit}s"
    has_episodes = comparison.by_cell[run_id.cell].has_episodes
    if has_episodes and run.row_count:
        made = f"{run.row_count:,} episodes ({made})"
    features = ""
    if config.features and Has.ITERATIONS in config.offers:
        features = f", on {config.features.size:,} {config.features.title}"
    stopped = "" if run.outcome in (None, "finished") else f" It ended as {run.outcome}."
    return f"{comparison.sweep.cells[run_id.cell].label}{features}: seed {run.seed}{rank}, after {made}.{stopped}"


def _value_range_note(plot: Plot) -> str:
    """A sentence that gives the range of a map's values, if the plot is a map."""
    images = [image for image in plot.of_type(Image) if image.shading == "ordered" and not image.log]
    low, high = (images[0].values.min(), images[0].values.max()) if images else (math.nan, math.nan)
    return f"Values run from {number_text(low)} to {number_text(high)}." if math.isfinite(high - low) else ""


def _on_figure_scale(layer: Layer, figure: FigureSpec) -> Layer:
    """A map's layer on the figure's colour scale, so that several maps can be compared."""
    return replace(layer, limits=figure.limits) if isinstance(layer, Image) and figure.limits else layer
