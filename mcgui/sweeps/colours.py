"""The colours of a comparison. They follow from the sweep alone, so a value has one colour in all its plots."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from mcgui.plots.model import Series
from mcgui.plots.palette import MOST_SHADES, ordered_colour, series_colour
from mcgui.plots.series import shared_colours
from mcgui.sweeps.plan import Sweep

MOST_LINES = 8  # In one plot: as many as there are colours.


def main_key(sweep: Sweep) -> str | None:
    """The varied key for the x axis of a sweep's plots: a numeric key if there is one, with the most values."""
    return max(sweep.vary, key=lambda key: (sweep.is_numeric(key), len(sweep.axes[key])), default=None)


def _coloured_keys(sweep: Sweep) -> list[str]:
    """The varied keys that a sweep's plots show by colour: all but the one on the x axis, unless it is the only one."""
    differing = [key for key, values in sweep.axes.items() if len(values) > 1]
    keys = [key for key in differing if key != main_key(sweep)] or differing
    if math.prod(len(sweep.axes[key]) for key in keys) > MOST_LINES:  # Then shades of one key's colours show the rest.
        return [max(keys, key=lambda key: len(sweep.axes[key]))]
    return keys


def _is_ordered(sweep: Sweep) -> bool:
    """Whether a sweep's colours stand for the values of one numeric key, and so should form a ramp."""
    keys = _coloured_keys(sweep)
    return len(keys) == 1 and sweep.is_numeric(keys[0])


def series_by_cell(sweep: Sweep) -> list[Series]:
    """The plot series (name and colour) of each configuration of a sweep. Numeric values get ordered colours."""
    keys = _coloured_keys(sweep)
    values = [tuple(cell.values[key] for key in keys) for cell in sweep.cells]
    distinct = list(dict.fromkeys(values))
    if _is_ordered(sweep):
        colours = {each: ordered_colour(rank, len(distinct)) for rank, each in enumerate(sorted(distinct))}
    else:
        colours = {each: series_colour(order) for order, each in enumerate(distinct)}
    names = {each: sweep.label(dict(zip(keys, each, strict=True))) or sweep.cells[0].label for each in distinct}
    return [Series(names[each], colours[each]) for each in values]


def series_of(sweep: Sweep, cells: Sequence[int]) -> list[Series]:
    """The names and colours of a sweep's configurations in one plot. Those that share a colour get shades of it."""
    everyone = series_by_cell(sweep)
    found = {cell: everyone[cell] for cell in cells}
    # A line has one shade, whichever of its cells stands for it.
    others = [key for key in sweep.axes if key != main_key(sweep)]
    ordered = sorted(
        found, key=lambda cell: ([sweep.axes[key].index(sweep.cells[cell].values[key]) for key in others], cell)
    )
    for series in set(found.values()):
        members = [cell for cell in ordered if everyone[cell] == series]
        if len(members) > 1:
            reach = min(len(members), MOST_SHADES)
            steps = np.linspace(-reach, reach, len(members)).round().astype(int).tolist()
            found |= {cell: series._replace(shade=step) for cell, step in zip(members, steps, strict=True)}
    return [found[cell] for cell in cells]


def study_colours(sweeps: Iterable[Sweep]) -> dict[str, str]:
    """One colour for each series of a study, by name. Parts with ordered values choose first, to keep their order."""
    ordered_first = sorted(sweeps, key=lambda sweep: not _is_ordered(sweep))
    groups = ({each.name: each.colour for each in series_by_cell(sweep)} for sweep in ordered_first)
    return shared_colours(groups, reuse=True)
