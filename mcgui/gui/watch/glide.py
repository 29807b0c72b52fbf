"""Eigenvalues that move to their new places, so that the eye can follow one across the axis."""

import time

import numpy as np

from mcgui.core.records import Array
from mcgui.plots.chains import spectrum_plot
from mcgui.plots.model import Plot, Points

SECONDS = 0.8


class Glide:
    def __init__(self) -> None:
        self._from = self._to = np.zeros(0, complex)
        self._since = 0.0

    def forget(self) -> None:
        self._to = np.zeros(0, complex)

    def adapted(self, plot: Plot) -> Plot:
        """The plot itself, unless its points are still on their way."""
        values = np.sort_complex(np.concatenate([[], *(each.x + 1j * each.y for each in plot.of_type(Points))]))
        if not np.array_equal(values, self._to):
            moves = len(values) and len(self._to)
            # They are paired in order of their real parts, so the rightmost stays the rightmost.
            pairs = np.linspace(len(self._to) - 1, 0, len(values)).round().astype(int)[::-1]
            self._from, self._since = (self._now()[pairs], time.perf_counter()) if moves else (values, 0.0)
            self._to = values
        if time.perf_counter() - self._since >= SECONDS:
            return plot
        return spectrum_plot(plot, self._now(), named=False)

    def _now(self) -> Array:
        share = min((time.perf_counter() - self._since) / SECONDS, 1.0)
        return self._from + (self._to - self._from) * share**2 * (3 - 2 * share)
