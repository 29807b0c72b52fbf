"""Where the words inside a plot go, so that none covers another. Both renderers measure their own text."""

import re
import textwrap
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mcgui.plots.model import Level, Line, Listed, Plot

Measure = Callable[[str], float]  # The width of one line of text.
_Range = tuple[float, float] | None
_MOST_MARK_ROWS = 3
LEADER_ROOM = 1.5  # Between a plot's edge and the labels beside it, in ems.


class EndLabel(NamedTuple):
    lines: list[str]
    colour: str
    # The line's last point in sight. None if a zoom has left none: the label keeps its room, so the plot stays put.
    end: tuple[float, float] | None


def wrapped(text: str, width: float, measure: Measure) -> list[str]:
    """Lines no wider than `width`, whatever the script. A symbol stays with its value, as in "α = 0.1"."""
    letters, glued = len(text), re.sub(r"\b(\w) = ", "\\1\xa0=\xa0", text)
    while True:
        lines = textwrap.wrap(glued, max(letters, 1), break_on_hyphens=False)
        lines = [line.replace("\xa0", " ") for line in lines]
        widest = max(map(measure, lines), default=0)
        if widest <= width or letters <= 1:
            return lines
        letters = min(letters - 1, int(max(map(len, lines)) * width / widest))


def end_labels(plot: Plot, width: float, rows: float, measure: Measure) -> tuple[list[EndLabel], list[Listed]]:
    """The names at the lines' ends, in a margin `width` wide and `rows` high, and what is left for the legend."""
    labels, legend = [], []
    for layer in plot.legend():
        if plot.direct_labels and _last_point(plot, layer, plot.x.limits, plot.y.limits) is not None:
            end = _last_point(plot, layer, plot.x.zoom or plot.x.limits, plot.y.zoom or plot.y.limits)
            labels.append(EndLabel(wrapped(layer.name, width, measure) or [""], layer.colour, end))
        else:
            legend.append(layer)
    return (labels, legend) if sum(len(label.lines) for label in labels) <= rows else ([], plot.legend())


def _last_point(plot: Plot, layer: Listed, across: _Range, up: _Range) -> tuple[float, float] | None:
    """The last point of a line within these ranges. A level runs on to an infinite x."""
    if isinstance(layer, Level) and not layer.upright:
        x, y, across = np.array([np.inf]), np.array([layer.value]), None
    elif isinstance(layer, Line):
        after = plot.layers[next(index for index, each in enumerate(plot.layers) if each is layer) + 1 :][:1]
        # A line may go on as a dashed one of the same colour, which has no name of its own in the legend.
        rest = [each for each in after if isinstance(each, Line) and each.dashed and not each.in_legend]
        pieces = [layer, *(each for each in rest if each.colour == layer.colour)]
        x, y = np.concatenate([each.x for each in pieces]), np.concatenate([each.y for each in pieces])
    else:
        return None
    shown = np.isfinite(y) & (x <= (across or (0, np.inf))[1])
    if up:
        shown &= (y >= up[0]) & (y <= up[1])
    if plot.y.log:
        shown &= y > 0
    return (float(x[shown][-1]), float(y[shown][-1])) if shown.any() else None


def leader(end: complex, edge: float, label: complex) -> list[complex]:
    """The corners of the line that ties a label to the `end` of its curve: level as far as the plot's `edge`."""
    return [complex(min(end.real, edge), end.imag), complex(edge, end.imag), label]


def spread(wanted: Sequence[float], sizes: Sequence[float], low: float, high: float) -> list[float]:
    """The centres nearest to those wanted that keep things of these sizes apart, in order, and between two ends."""
    order = np.argsort(wanted, kind="stable")
    heights = np.array(sizes, float)[order]
    packed = np.cumsum(heights) - heights / 2
    groups: list[list[float]] = []  # Neighbours that would overlap move as one, to the mean of their wishes.
    for shift in np.clip(np.array(wanted, float)[order], low, high) - packed:
        groups.append([shift])
        while len(groups) > 1 and np.mean(groups[-2]) > np.mean(groups[-1]):
            groups[-2:] = [groups[-2] + groups[-1]]
    shifts = np.clip([np.mean(group) for group in groups for _ in group], low, high - heights.sum())
    return (packed + shifts)[np.argsort(order)].tolist()


def mark_places(places: Sequence[float], widths: Sequence[float], end: float) -> dict[int, tuple[float, int]]:
    """By a mark's index, the left edge and the row of its name, between 0 and `end`. The last marks choose first."""
    edges, found = [np.inf] * _MOST_MARK_ROWS, {}
    for index in np.argsort(places)[::-1].tolist():
        place, width = places[index], widths[index]
        left = place if place + width <= end else max(place - width, 0)
        row = next((row for row, edge in enumerate(edges) if left + width <= edge), None)
        if row is not None and 0 <= place <= end:
            edges[row], found[index] = left, (left, row)
    return found
