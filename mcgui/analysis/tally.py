"""The runs of one cell side by side: a score for each, and their curves on a common axis."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from mcgui.analysis.measures import Measure, Quantity
from mcgui.analysis.results import RunResult
from mcgui.core.records import Array
from mcgui.training.config import Config
from mcgui.training.runs import RUN_TYPES

CUT_OFF = "cut off"
STOPS = ("diverged", CUT_OFF, "singular", "failed")


def joined_rows(tables: list[Array], row_type: np.dtype) -> Array:
    """np.concatenate would compare the fields of every pair of tables."""
    return np.frombuffer(b"".join([table.tobytes() for table in tables]), row_type)


class Tally:
    def __init__(self, config: Config, results: Mapping[int, RunResult]) -> None:
        self.config = config
        self.numbers = np.array(sorted(results), int)
        self.runs = [results[number] for number in self.numbers.tolist()]
        self.lengths = np.array([len(run.rows) for run in self.runs], int)
        self.starts = np.cumsum(self.lengths) - self.lengths

    @cached_property
    def rows(self) -> Array:
        """All the runs' tables, one after another."""
        return joined_rows([run.rows for run in self.runs], RUN_TYPES[self.config.family].row_type)

    @cached_property
    def endings(self) -> Array:
        """Each run's outcome, or "cut off" if the step budget stopped it short of its episodes."""
        outcomes = np.array([run.outcome for run in self.runs], "U8")
        short = (self.lengths < self.config.run.budget) & (self.config.family == "online")
        return np.where(short & (outcomes == "finished"), CUT_OFF, outcomes)

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(self.endings.tolist())

    def scores(self, measure: Measure) -> Array:
        """One number for each run, however it ended. NaN if it has none."""
        if measure.source == "metrics":
            return np.array([run.metrics.get(measure.name, np.nan) for run in self.runs], float)
        if measure.name == "seconds":
            return np.array([run.seconds for run in self.runs], float)
        if measure.name == "megabytes":
            return np.full(len(self.runs), 8e-6 * self.config.learner.weight_count(self.config.features))
        if measure.name == "iterations":
            return self.lengths.astype(float)
        counted = self.lengths if measure.source == "rows" else -(-self.lengths // 10)
        ends = self.starts + self.lengths
        return self._means(measure.name, np.column_stack([ends - counted, ends]))[:, 0]

    def by_row(self, quantity: Quantity, points: int) -> tuple[Array, Array]:
        """The axis, and a row of values per run. Long runs are averaged over blocks that widen as they go."""
        longest = int(self.lengths.max(initial=0))
        edges = np.arange(longest + 1)
        if longest > points:
            edges = np.unique(np.ceil(np.linspace(0, 1, points + 1) ** 1.3 * longest).astype(int))
        reached = edges[1:] <= self.lengths[:, None]
        bounds = self.starts[:, None] + np.minimum(edges, self.lengths[:, None])
        if self.config.family == "prediction":
            return self._sampled(quantity, bounds[:, 1:] - 1, reached)
        if quantity.cumulative:
            totals = np.append(0, np.cumsum(self.rows[quantity.column], dtype=float))
            return edges[1:], np.where(reached, totals[bounds[:, 1:]] - totals[bounds[:, :1]], np.nan)
        return (edges[:-1] + 1 + edges[1:]) / 2, np.where(reached, self._means(quantity.column, bounds), np.nan)

    def by_step(self, quantity: Quantity, points: int) -> tuple[Array, Array]:
        """At each training step, the value of the episode under way; as far as half the runs get."""
        clock = np.append(0, np.cumsum(self.rows["steps"], dtype=np.int64))
        began, ends = clock[self.starts], self.starts + self.lengths
        totals = clock[ends] - began
        if not totals.any():
            return self.by_row(quantity, points)
        x = np.unique(np.linspace(1, np.median(totals[totals > 0]), points).astype(int))
        column, moments = self.rows[quantity.column], began[:, None] + x
        if quantity.cumulative:
            sums = np.append(0, np.cumsum(column, dtype=float))
            values = sums[np.searchsorted(clock, moments, "right") - 1] - sums[self.starts, None]
        else:
            values = column[np.minimum(np.searchsorted(clock, moments) - 1, len(column) - 1)]
        return x, np.where(x <= totals[:, None], values, np.nan)

    def _means(self, column: str, bounds: Array) -> Array:
        """The mean of the rows between each bound and the next. NaN where there are none."""
        # No running total: one run's infinity would spoil those after it.
        sums = np.add.reduceat(np.append(self.rows[column], 0.0), bounds.ravel()).reshape(bounds.shape)[:, :-1]
        sizes = np.diff(bounds, axis=1)
        return np.where(sizes > 0, sums / np.maximum(sizes, 1), np.nan)

    def _sampled(self, quantity: Quantity, places: Array, reached: Array) -> tuple[Array, Array]:
        """Baird's rows are moments, shared by all runs but for the last one of a run that diverged."""
        if not places.size:
            return np.zeros(0), np.zeros(places.shape)
        steps = np.where(reached, self.rows["step"][places], -1)
        x = steps.max(axis=0)
        return x, np.where(steps == x, self.rows[quantity.column][places], np.nan)
