"""Making recorded steps again, and telling whether they came out as recorded.

On one processor and release they always do. Elsewhere sums round differently, and a run can take another path.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from mcgui.core.records import Array
from mcgui.training.run import Run
from mcgui.training.series import TimeSeries


class Departure(NamedTuple):
    """The last place where a replay agreed with the record, and the rows that it has made since."""

    step: int
    first_row: int
    rows: tuple[Array, ...] = ()

    def keeps_the_path(self, table: Array, columns: Sequence[str]) -> bool:
        """Whether its rows have the table's counts and flags, so that only rounding tells them apart."""
        own, recorded = np.concatenate(self.rows), table[self.first_row :]
        return all(np.array_equal(own[name], recorded[name]) for name in columns if own[name].dtype.kind != "f")


@contextmanager
def scratch_table(run: Run) -> Iterator[Array]:
    """Within the block, the run writes its rows here and leaves its own table alone."""
    table, run.log = run.log, np.zeros(len(run.log), run.log.dtype)
    try:
        yield run.log
    finally:
        run.log = table


def agrees(run: Run, rows: Array, recorded: Array, traces: Sequence[TimeSeries]) -> bool:
    """Whether the rows that a replay has just made, and the weights that it has now, are the recorded ones."""
    if not all(np.array_equal(rows[name], recorded[name], equal_nan=True) for name in run.training_columns):
        return False
    return not traces or traces[0].agrees_with(run)
