"""All that Compare shows at one moment. It is worked out away from the window's thread."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from mcgui.core.errors import InputError
from mcgui.core.records import Array
from mcgui.plots.model import Axis, Image, Plot
from mcgui.sweeps.comparison import Comparison
from mcgui.sweeps.figures import draw_comparison
from mcgui.sweeps.plan import FigureSpec
from mcgui.sweeps.plots import ClickablePlot
from mcgui.sweeps.summary import findings, readable_summary

LIVE_POINTS = 100  # Bold lines are slow to draw.
_REACH = 0.04  # Of the plot's size: how near a click must be.
Target = TypeVar("Target")


class OnScreen(NamedTuple):
    figures: tuple[FigureSpec, ...] = ()
    chosen: tuple[int, ...] = ()  # The cells that are selected in the table.


class Frame(NamedTuple):
    comparison: Comparison
    on_screen: OnScreen
    drawings: Sequence[ClickablePlot]
    table: Mapping[str, Sequence[str]]
    findings: str


def make_frame(
    comparison: Comparison, on_screen: OnScreen, portraits: Mapping[int, Callable[[], ClickablePlot]]
) -> Frame:
    """`portraits` gives the figures of single runs that are ready, by their place among the figures."""
    drawings = []
    for order, figure in enumerate(on_screen.figures):
        if figure.run is None and len(on_screen.chosen) > 1:
            figure = figure.model_copy(update={"cells": on_screen.chosen})
        try:
            if figure.run is None:
                drawings.append(draw_comparison(comparison, figure, LIVE_POINTS))
            else:
                drawings.append(portraits[order]() if order in portraits else _words("Running…"))
        except InputError as error:
            drawings.append(_words(str(error)))
    table = readable_summary(comparison, reference=next(iter(on_screen.chosen), None))
    return Frame(comparison, on_screen, drawings, table, " ".join(findings(comparison)))


def _words(text: str) -> ClickablePlot:
    return ClickablePlot(Plot("", "", Axis(""), Axis(""), note=text))


def nearest(plot: Plot, targets: Sequence[tuple[Target, Array, Array]], x: float, y: float) -> Target | None:
    """The target that a click at (x, y) meant, by distance as it looks on the plot."""
    if not targets:
        return None
    owners = np.repeat(np.arange(len(targets)), [len(xs) for _, xs, _ in targets])
    squares = np.zeros(len(owners))
    with np.errstate(all="ignore"):
        for axis, click, parts in (
            (plot.x, x, [each[1] for each in targets]),
            (plot.y, y, [each[2] for each in targets]),
        ):
            scale = np.log10 if axis.log else np.asarray
            values = scale(np.concatenate(parts).astype(float))
            ends = scale(axis.limits) if axis.limits else values[np.isfinite(values)]
            squares += ((values - scale(click)) / (np.ptp(ends) if len(ends) and np.ptp(ends) else 1.0)) ** 2
    squares[np.isnan(squares)] = math.inf
    reach = math.inf if plot.of_type(Image) else _REACH  # The cells of a heat map leave no gaps.
    return targets[owners[squares.argmin()]][0] if len(squares) and squares.min() < reach**2 else None
