"""Labels for the window and for exports alike: the text of ticks, and where words go so that none covers another."""

import math
import re
import textwrap
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mcgui.plots.model import LegendLayer, Level, Line, Plot

TextWidth = Callable[[str], float]  # The width of one line of text.
_Range = tuple[float, float] | None
_MOST_MARK_ROWS = 3
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
# The leading digits that a log axis labels, from the most room to the least.
LOG_MULTIPLES = ((1, 2, 3, 5), (1, 2, 5), (1, 3), (1,))
LEADER_ROOM = 1.5  # Between a plot's edge and the labels beside it, in ems.


class EndLabel(NamedTuple):
    """A line's name, to be written in the margin beside the line's end."""

    lines: list[str]
    colour: str
    # The line's last point in sight. None if a zoom has left none: the label keeps its room, so the plot stays put.
    end: tuple[float, float] | None


def rows_with_room(rows: list[float], row_height: float) -> list[float]:
    """The rows of a heat map to label: all, or every nth if a row is lower than a label, whose height is 1."""
    return rows[:: math.ceil(1 / max(row_height, 1e-3))]


def wrapped(text: str, width: float, text_width: TextWidth) -> list[str]:
    """Text broken into lines no wider than `width`, in any script. A symbol stays with its value: "α = 0.1"."""
    letters, glued = len(text), re.sub(r"\b(\w) = ", "\\1\xa0=\xa0", text)
    while True:
        lines = textwrap.wrap(glued, max(letters, 1), break_on_hyphens=False)
        lines = [line.replace("\xa0", " ") for line in lines]
        widest = max(map(text_width, lines), default=0)
        if widest <= width or letters <= 1:
            return lines
        letters = min(letters - 1, int(max(map(len, lines)) * width / widest))


def end_labels(
    plot: Plot, width: float, rows: float, text_width: TextWidth
) -> tuple[list[EndLabel], list[LegendLayer]]:
    """Split a plot's legend into labels at the lines' ends, in a margin `width` by `rows`, and the entries left."""
    labels, legend = [], []
    for layer in plot.legend():
        if plot.direct_labels and _last_point(plot, layer, plot.x.limits, plot.y.limits) is not None:
            end = _last_point(plot, layer, plot.x.zoom or plot.x.limits, plot.y.zoom or plot.y.limits)
            labels.append(EndLabel(wrapped(layer.name, width, text_width) or [""], layer.colour, end))
        else:
            legend.append(layer)
    return (labels, legend) if sum(len(label.lines) for label in labels) <= rows else ([], plot.legend())


def _last_point(plot: Plot, layer: LegendLayer, across: _Range, up: _Range) -> tuple[float, float] | None:
    """The last point of a plotted line that lies within these axis ranges, where its label goes."""
    if isinstance(layer, Level) and not layer.upright:
        x, y, across = np.array([np.inf]), np.array([layer.value]), None
    elif isinstance(layer, Line):
        after = plot.layers[next(index for index, each in enumerate(plot.layers) if each is layer) + 1 :][:1]
        pieces = [layer, *(each for each in after if isinstance(each, Line) and each.role == "continuation")]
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
    """The points of the leader line from a curve's `end`, horizontally to the plot's `edge`, and on to its label."""
    return [complex(min(end.real, edge), end.imag), complex(edge, end.imag), label]


def spread(wanted: Sequence[float], sizes: Sequence[float], low: float, high: float) -> list[float]:
    """Positions along one axis for labels of these sizes, as near to those wanted as they can be without overlap.

    They keep their order, and stay between `low` and `high`.
    """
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
    """Where to write the names of a plot's vertical marker lines: a left edge and a row each, with no overlap.

    All lie between 0 and `end`. The last marks choose first.
    """
    edges, found = [np.inf] * _MOST_MARK_ROWS, {}
    for index in np.argsort(places)[::-1].tolist():
        place, width = places[index], widths[index]
        left = place if place + width <= end else max(place - width, 0)
        row = next((row for row, edge in enumerate(edges) if left + width <= edge), None)
        if row is not None and 0 <= place <= end:
            edges[row], found[index] = left, (left, row)
    return found


def tick_label(value: float) -> str:
    """A number as it is written beside an axis, such as 0.5, 20k or 10⁻⁶."""
    size = abs(value)
    if not math.isfinite(size):  # A locator may step past the largest number.
        return ""
    if size < 1e-300:
        return "0"
    if 1e-3 <= size < 1e4:
        text = f"{value:.6g}"
    elif 1e4 <= size < 1e9:
        text = f"{value / 1e3:.6g}k" if size < 1e6 else f"{value / 1e6:.6g}M"
    else:
        mantissa, exponent = f"{value:.2e}".split("e")
        text = f"{float(mantissa):g}×10{str(int(exponent)).translate(_SUPERSCRIPTS)}".removeprefix("1×")
    return text.replace("-", "−")
