"""Means over runs, with their confidence intervals.

The first axis is always the run. NaN marks a run that has no value there: it is left out, and never filled in.
"""

import functools
import math
from collections.abc import Iterable, Iterator
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from mcgui.core.blas import single_threaded
from mcgui.core.records import Array

CONFIDENCE = 0.95
RESAMPLES = 2000
MOST_RESAMPLED = 1000  # With more runs the resampled means are as good as normal, and their spread has a formula.
SPREAD = (0.1, 0.9)
_NORMAL = NormalDist()
_Z = _NORMAL.inv_cdf((1 + CONFIDENCE) / 2)


class Estimate(NamedTuple):
    """A mean over runs with its interval, each in the shape of one run's values. The ends need two runs, or are NaN."""

    mean: Array
    low: Array
    high: Array
    runs: Array


def mean_of(values: Array) -> tuple[Array, Array]:
    """The mean over the runs that have a value, and how many do."""
    present = np.isfinite(values)
    runs = present.sum(axis=0)
    with np.errstate(all="ignore"):
        return np.where(present, values, 0.0).sum(axis=0) / runs, runs


def mean_interval(values: Array) -> Estimate:
    """The mean with its bootstrap interval. Whole runs are resampled, with fixed random numbers."""
    mean, runs = mean_of(values)
    columns = values.reshape(len(values), mean.size)
    present, counts = np.isfinite(columns), np.ravel(runs)
    with np.errstate(all="ignore"):
        deviations = np.where(present, columns - np.ravel(mean), 0.0)
        half_width = _Z * np.sqrt((deviations**2).sum(axis=0) / (counts * (counts - 1.0)))
    ends = np.where(counts > 1, [-half_width, half_width], np.nan)
    resampled = (counts > 1) & (counts <= MOST_RESAMPLED) & (half_width > 0)
    for count in np.unique(counts[resampled]):
        chosen = resampled & (counts == count)
        ends[:, chosen] = _resampled_ends(deviations.T[chosen][present.T[chosen]].reshape(-1, count))
    low, high = (mean + end.reshape(mean.shape) for end in ends)
    # An end that is zero but for rounding would be printed as 1e-18.
    low, high = (np.where(abs(end) < 1e-12 * abs(mean), 0.0, end) for end in (low, high))
    return Estimate(mean, low, high, runs)


def mean_spread(values: Array) -> Estimate:
    """The mean, with the range that holds the middle 80% of single runs."""
    mean, runs = mean_of(values)
    low, high = (np.where(runs > 1, each, np.nan) for each in quantiles(values, SPREAD))
    return Estimate(mean, low, high, runs)


def paired_difference(first: Array, second: Array) -> Estimate:
    """The mean of `first` minus `second`, with its interval, over the seeds on which both have a value."""
    with np.errstate(all="ignore"):
        return mean_interval(first - second)


def median_of_all(values: Array, worst: float) -> float:
    """The median, where a run without a value ranks as the `worst`. NaN if half of the runs have none."""
    median = float(np.median(np.where(np.isfinite(values), values, worst))) if len(values) else math.nan
    return median if math.isfinite(median) else math.nan


def quantiles(values: Array, shares: Iterable[float]) -> Iterator[Array]:
    """Quantiles over the runs that have a value. It is faster than numpy's nanquantile, which loops in Python."""
    present = np.isfinite(values)
    ordered = np.sort(np.where(present, values, np.nan), axis=0)
    for share in shares:
        rank = np.asarray(share * np.maximum(present.sum(axis=0) - 1, 0))
        below, above = (np.take_along_axis(ordered, end(rank).astype(int)[None], 0)[0] for end in (np.floor, np.ceil))
        yield below + (rank % 1) * (above - below)


def _resampled_ends(samples: Array) -> Array:
    """The ends of the bootstrap interval for each row of samples. One matrix product gives all resampled means."""
    count = samples.shape[1]
    with single_threaded():
        means = samples @ _resample_weights(count)
    means.sort(axis=1)
    rank = int(_tail_share(count) * RESAMPLES)
    return means[:, [rank, -1 - rank]].T


@functools.lru_cache(maxsize=4)
def _resample_weights(count: int) -> Array:
    """How much each run weighs in each bootstrap resample."""
    drawn = np.random.default_rng(count).integers(count, size=(RESAMPLES, count), dtype=np.int32)
    indices = drawn + np.arange(RESAMPLES)[:, None] * count
    return (np.bincount(indices.ravel(), minlength=drawn.size).reshape(drawn.shape) / count).T


def _tail_share(count: int) -> float:
    """The share of resamples to leave out at each end of a bootstrap interval.

    Plain percentiles are too narrow for few runs. This is the expanded percentile interval, which reaches as far as
    Student's t does; t comes from its series in the normal quantile.
    """
    freedom = count - 1
    t = _Z + (_Z**3 + _Z) / (4 * freedom) + (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / (96 * freedom**2)
    return _NORMAL.cdf(-t * math.sqrt(count / freedom))
