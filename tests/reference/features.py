"""Each kind of features as a dense vector."""

from fractions import Fraction
from math import floor

import numpy as np


def per_axis(count):
    return count if isinstance(count, tuple) else (count, count)


def terms_of(settings):
    return settings.terms or [(i, j) for i in range(settings.order + 1) for j in range(settings.order + 1)]


class Features:
    """Call it with a state. `rates` is each feature's factor on the step size."""

    rates = 1.0

    def __init__(self, settings, plane, seed):
        self.settings, self.length = settings, plane.length[0]

    def unit_square(self, x, v):
        return np.array([(x + 1.2) / self.length, (v + 0.07) / 0.14])

    def matrix(self, xs, vs):
        return np.array([self(x, v) for x, v in zip(xs, vs, strict=True)])


class Tiles(Features):
    @property
    def rates(self):
        return 1 / self.settings.tilings

    def cells(self, x, v):
        tilings, (columns, rows) = self.settings.tilings, per_axis(self.settings.tiles)
        offset = 3 if self.settings.offsets == "asymmetric" else 1
        # In exact decimals: 36 × -1.2 / 1.8 is -24, which floating point would round to just below.
        x, v, length = (Fraction(str(each)) for each in (x, v, round(self.length, 12)))
        qx, qv = floor(columns * tilings * x / length), floor(rows * tilings * v / Fraction("0.14"))
        return np.array([((qx + t) // tilings, (qv + offset * t) // tilings) for t in range(tilings)])

    def __call__(self, x, v):
        tilings, (columns, rows) = self.settings.tilings, per_axis(self.settings.tiles)
        grids = np.zeros((tilings, columns + 1, rows + 1))
        across, up = (self.cells(x, v) - self.cells(-1.2, -0.07)).T
        grids[np.arange(tilings), across, up] = 1
        return grids.ravel()


class Table(Features):
    def cell(self, x, v):
        axes = zip(self.unit_square(x, v), per_axis(self.settings.bins), strict=True)
        return tuple(min(int(share * bins), bins - 1) for share, bins in axes)

    def __call__(self, x, v):
        grid = np.zeros(per_axis(self.settings.bins))
        grid[self.cell(x, v)] = 1
        return grid.ravel()


class Gaussians(Features):
    def __init__(self, settings, plane, seed):
        """Centres and widths may be random, so they are read from the exported table, in the state's own units."""
        super().__init__(settings, plane, seed)
        table = settings.describe(settings.build(plane, seed), ("position", "velocity"))
        self.centres = np.column_stack([table["position"], table["velocity"]])
        self.widths = np.column_stack([table["position_width"], table["velocity_width"]])

    def __call__(self, x, v):
        bumps = np.exp(-0.5 * ((([x, v] - self.centres) / self.widths) ** 2).sum(axis=1))
        divisors = {"sum": bumps.sum(), "peak": 1, "density": 2 * np.pi * self.widths.prod(axis=1)}
        return bumps / divisors[self.settings.scaling]


class Fourier(Features):
    def __init__(self, settings, plane, seed):
        super().__init__(settings, plane, seed)
        self.c = np.array(terms_of(settings))
        self.rates = np.array([1 / np.linalg.norm(c) if c.any() else 1.0 for c in self.c])

    def __call__(self, x, v):
        return np.cos(np.pi * self.c @ self.unit_square(x, v))


class Polynomial(Features):
    def __call__(self, x, v):
        across, up = self.unit_square(x, v)
        return np.array([across**i * up**j for i, j in terms_of(self.settings)])


KINDS = {"tiles": Tiles, "table": Table, "gaussian": Gaussians, "fourier": Fourier, "polynomial": Polynomial}


def features_of(config, seed=0):
    return KINDS[config.features.kind](config.features, config.env.plane, seed)
