"""A comparison's results as a table for a paper: a grid of its varied keys, or a list of its cells."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from mcgui.core.labels import value_label
from mcgui.storage.tables import Bold, PaperTable
from mcgui.sweeps.comparison import Comparison
from mcgui.sweeps.plan import NO_GRID, TABLE_COLUMNS, Sweep, TableSpec
from mcgui.sweeps.plots import runs_in_words
from mcgui.sweeps.summary import NOTHING, best_cell_notes, best_in_words, cut_off_notes, readable_summary
from mcgui.sweeps.wording import numbered

_MOST_ACROSS = 8  # Values that fit across a column of text.


def key_across(sweep: Sweep) -> str:
    """The key whose values go across a sweep's grid, unless the user names one. NO_GRID if a list is enough."""
    counts = {key: len(sweep.axes[key]) for key in sweep.vary}
    fitting = [key for key in counts if counts[key] <= _MOST_ACROSS]
    if len(sweep.axes) < 2:
        return NO_GRID
    return max(fitting, key=counts.__getitem__) if fitting else min(counts, key=counts.__getitem__)


def table_label(sweep: Sweep, kind: str) -> str:
    """A LaTeX label for one of a sweep's tables, such as "tab:sarsa-n-step-size-return-grid"."""
    subject = sweep.title or " ".join([sweep.config.learner.kind, *(key.partition(".")[2] for key in sweep.vary)])
    return "tab:" + "-".join([*re.findall("[a-z0-9]+", subject.lower())[:12], sweep.measure_name, kind])


def results_table(comparison: Comparison, spec: TableSpec | None = None, reference: int | None = None) -> PaperTable:
    """The table that `spec`, or else the sweep, asks for. Differences are from cell `reference`, or from the best."""
    sweep, spec = comparison.sweep, spec or comparison.sweep.table
    across = spec.across or key_across(sweep)
    chosen = chosen_columns(sweep, spec)
    texts = _statistics(comparison, chosen, reference)
    down = [key for key in sweep.axes if key != across]
    # The cells' numbers, with a row for each combination of the keys that go down.
    cells = np.arange(len(sweep.cells)).reshape([len(sweep.contenders), *map(len, sweep.vary.values())])
    if across == NO_GRID:
        cells = cells.reshape(-1, 1)
    else:
        axis = list(sweep.vary).index(across) + 1 if across in sweep.vary else 0
        cells = np.moveaxis(cells, axis, -1).reshape(-1, cells.shape[axis])

    def value(cell: int, key: str) -> str:
        given = sweep.cells[cell].values[key]
        return given if isinstance(given, str) else value_label(given).replace("-", "−")

    names = [(sweep.caption(key), [value(cell, key) for cell in cells[:, 0]]) for key in down]
    names = names or [("Configuration", [sweep.contenders[0].name])]
    values = list(texts.items())
    if across != NO_GRID:  # Each statistic has a line of its own.
        names = [(heading, [name for name in column for _ in texts]) for heading, column in names]
        names += [("Statistic", list(texts) * len(cells))] if len(texts) > 1 else []
        values = [(value(its[0], across), [each[cell] for cell in its for each in texts.values()]) for its in cells.T]
    headings, columns = zip(*names, *values, strict=True)
    return PaperTable(
        dict(zip(numbered(headings), columns, strict=True)),
        _caption(comparison, chosen),
        spec.label or table_label(sweep, "list" if across == NO_GRID else "grid"),
        len(names),
        "" if across == NO_GRID else sweep.caption(across),
    )


def chosen_columns(sweep: Sweep, spec: TableSpec) -> Sequence[str]:
    """The statistics that a table has: those that `spec` names, or else the few that suit its layout."""
    return spec.columns or (
        ("mean", "interval", "median") if (spec.across or key_across(sweep)) == NO_GRID else ("mean",)
    )


def _best_cells(comparison: Comparison) -> list[int]:
    """The cells to set in bold: the best and any that tie with it. Empty if none is best."""
    standings = comparison.standings()
    return standings.leaders if standings.best is not None and len(comparison.sweep.cells) > 1 else []


def _statistics(comparison: Comparison, chosen: Sequence[str], reference: int | None) -> dict[str, list[str]]:
    """Each cell's text for the chosen statistics, by heading. The mean, or else the first, is bold where it is best."""
    cells, runs = range(len(comparison.sweep.cells)), comparison.sweep.runs
    found = readable_summary(comparison, reference=reference)
    found[TABLE_COLUMNS["stopped"]] = [comparison.stops([cell]) or "0" for cell in cells]
    texts = {TABLE_COLUMNS[name]: found.get(TABLE_COLUMNS[name], [NOTHING] * len(cells)) for name in chosen}
    main = texts[TABLE_COLUMNS["mean" if "mean" in chosen else chosen[0]]]
    for cell, scored in enumerate(comparison.standings().estimate.runs.tolist()):
        if scored < runs and "runs" not in chosen:  # A mean of the survivors must not pass for that of all.
            main[cell] += f" ({scored}/{runs})"
    for cell in _best_cells(comparison):
        main[cell] = Bold(main[cell])
    return texts


def _caption(comparison: Comparison, chosen: Sequence[str]) -> str:
    """A results table's caption: what the numbers are, and what their marks mean."""
    sweep, standings = comparison.sweep, comparison.standings()
    statistic = f": {TABLE_COLUMNS[chosen[0]].lower()}" if len(chosen) == 1 else ","
    runs = runs_in_words(comparison, range(len(sweep.cells)))
    sentences = [f"{sweep.heading.rstrip('.')}.", f"{standings.measure.label}{statistic} over {runs}."]
    notes = best_cell_notes(comparison)
    if best := _best_cells(comparison):  # Bold type names the best, in place of the first note.
        doubts = notes[1:] if len(best) == 1 else []
        by_mean = "" if "mean" in chosen else ", by the mean of that measure"
        notes = [f"Bold: the {best_in_words(comparison).lower()}{by_mean}.", *doubts]
    if "interval" in chosen and ("mean", "interval") not in pairwise(chosen):  # It would pass for its neighbour's.
        notes.append("Intervals are of the mean.")
    if standings.estimate.runs.min() < sweep.runs and "runs" not in chosen:
        stops = comparison.stops(range(len(sweep.cells)))
        notes.append(f"In brackets: the runs that have a score{f'; in all, {stops}' if stops else ''}.")
    return " ".join([*sentences, *notes, *cut_off_notes(standings)])
