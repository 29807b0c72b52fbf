"""Switching a plot's axes between linear and logarithmic."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from mcgui.core.records import Array
from mcgui.plots.model import Image, Line, Plot, Points


def _values(plot: Plot, side: str) -> list[Array]:
    """The x or y values of every line and set of points, for the `side` "x" or "y"."""
    return [layer.x if side == "x" else layer.y for layer in plot.layers if isinstance(layer, Line | Points)]


def can_switch(plot: Plot, side: str) -> bool:
    """Whether the "x" or "y" axis can switch between linear and log.

    Maps cannot, nor rows of names, nor values of which none is above zero.
    """
    axis = plot.x if side == "x" else plot.y
    if plot.of_type(Image) or (axis.ticks and not axis.log):
        return False
    return axis.log or any(np.any(values > 0) for values in _values(plot, side))


def rescaled(plot: Plot, logs: Mapping[str, bool]) -> Plot:
    """The plot with each of these axes logarithmic or not, where it can be. Its note says if that hides values."""
    hidden = False
    for side, log in logs.items():
        axis = plot.x if side == "x" else plot.y
        if log != axis.log and can_switch(plot, side):
            limits = None if log and axis.limits and axis.limits[0] <= 0 else axis.limits
            axis = replace(axis, log=log, limits=limits, ticks=None)
            plot = replace(plot, x=axis) if side == "x" else replace(plot, y=axis)
            hidden |= log and any(np.any(values <= 0) for values in _values(plot, side))
    return replace(plot, note=f"The log scale hides values of zero or less. {plot.note}".strip()) if hidden else plot
