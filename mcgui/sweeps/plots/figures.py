"""The figures of a comparison. One that shows a single run makes that run again, since no weights are kept."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from mcgui.analysis.optimum import find_optimum
from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError, unknown
from mcgui.plots.model import Image, Plot
from mcgui.plots.snapshot import Snapshot, View
from mcgui.plots.views import as_surface, can_be_surface, views_for
from mcgui.sweeps.judging.comparison import Comparison, Place
from mcgui.sweeps.judging.summary import rounded
from mcgui.sweeps.judging.wording import numbered
from mcgui.sweeps.outcomes import CHUNK_SECONDS
from mcgui.sweeps.plan import Figure, Sweep
from mcgui.sweeps.plots.mean_curves import Drawing
from mcgui.sweeps.plots.views import EXPORT_POINTS, as_asked, draw, usual_figures
from mcgui.training.budgets import FOREVER
from mcgui.training.chunks import Chunks
from mcgui.training.config import Config
from mcgui.training.run import Run
from mcgui.training.runs import new_run

Check = Callable[[], Any]  # Called often, to raise if the work is no longer wanted.


def figures_of(sweep: Sweep) -> list[Figure]:
    return list(sweep.figures) or usual_figures(sweep)


def plots_of(comparison: Comparison, figures: Iterable[Figure] | None = None, check: Check = bool) -> list[Plot]:
    """Those that have something to show."""
    wanted = figures_of(comparison.sweep) if figures is None else figures
    plots = [plot for figure in wanted if (plot := draw_figure(comparison, figure, check=check).plot).layers]
    titles = numbered([plot.title for plot in plots])
    return [replace(plot, title=title) for plot, title in zip(plots, titles, strict=True)]


def check_figure(sweep: Sweep, figure: Figure) -> None:
    """So that a mistake in a file is found before the runs are made, and not after."""
    empty = Comparison(sweep, {}, with_optimum=False)
    empty.judged(figure.measure)
    if figure.run is None:
        draw(empty, figure)
    else:
        _view_of_run(empty.config_of(portrait_place(empty, figure)), figure)


def _view_of_run(config: Config, figure: Figure) -> View:
    views = {view.key: view for view in views_for(config) if view.needs in ("", "optimum")}
    if figure.view not in views:
        raise unknown("view of a run", figure.view, views)
    return views[figure.view]


def draw_figure(comparison: Comparison, figure: Figure, points: int = EXPORT_POINTS, check: Check = bool) -> Drawing:
    if figure.run is None:
        return draw(comparison, figure, points)
    place = portrait_place(comparison, figure)
    config = comparison.config_of(place)
    view, run, chunks = _view_of_run(config, figure), new_run(config), Chunks(CHUNK_SECONDS)
    last_step, last_row = figure.step or FOREVER, figure.episode or FOREVER
    while run.outcome is None and run.step < last_step and run.row_count < last_row:
        check()
        chunks.advance(run, last_step - run.step, last_row)
    optimum = find_optimum(config.env, config.learner.discount) if view.needs else None
    with np.errstate(all="ignore"):
        plot = view(Snapshot(run, run.rows, optimum=optimum))
    if figure.view != "optimal-value":  # Which is the same whatever the run.
        plot = replace(plot, note=f"{_which_run(comparison, figure, place, run)} {_extent(plot)} {plot.note}")
    layers = [_scaled(each, figure) for each in plot.layers]
    plot = replace(plot, note=" ".join(plot.note.split()), moment="", layers=layers)  # The note has the moment.
    plot = as_surface(plot) if figure.surface and can_be_surface(plot) else plot
    return Drawing(as_asked(plot, comparison.sweep, figure))


def portrait_place(comparison: Comparison, figure: Figure) -> Place:
    """The run that a figure of a single run shows."""
    cell, sweep = (*figure.cells, 0)[0], comparison.sweep
    if not 0 <= cell < len(sweep.cells):
        raise InputError(f"figure.cells cannot be {cell}. The cells are numbered 0 to {len(sweep.cells) - 1}.")
    if isinstance(figure.run, int):
        return Place(cell, max(figure.run, 0))
    if not comparison.tallies[cell].runs:
        return Place(cell, 0)
    return Place(cell, comparison.judged(figure.measure).ranked_run(cell, 0.5 if figure.run == "median" else 0.0))


def _which_run(comparison: Comparison, figure: Figure, place: Place, run: Run) -> str:
    config, count = run.config, len(comparison.tallies[place.cell].runs)
    rank = f", the {figure.run} of {count:,}" if isinstance(figure.run, str) and count else ""
    unit = "sweep" if config.learner.is_deterministic else run.step_name
    made = f"{run.step:,} {unit}s"
    has_episodes = comparison.tallies[place.cell].has_episodes
    if has_episodes and run.row_count:
        made = f"{run.row_count:,} episodes ({made})"
    features = ""
    if config.features and Has.ITERATIONS in config.offers:
        features = f", on {config.features.size:,} {config.features.title}"
    stopped = "" if run.outcome in (None, "finished") else f" It ended as {run.outcome}."
    return f"{comparison.sweep.cells[place.cell].label}{features}: seed {run.seed}{rank}, after {made}.{stopped}"


def _extent(plot: Plot) -> str:
    images = [image for image in plot.of_type(Image) if image.shading == "ordered" and not image.log]
    low, high = (images[0].values.min(), images[0].values.max()) if images else (math.nan, math.nan)
    return f"Values run from {rounded(low)} to {rounded(high)}." if math.isfinite(high - low) else ""


def _scaled(layer: Any, figure: Figure) -> Any:
    """Maps that are to be compared need one colour scale."""
    return replace(layer, limits=figure.limits) if isinstance(layer, Image) and figure.limits else layer
