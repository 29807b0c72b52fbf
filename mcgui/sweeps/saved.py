"""A comparison in one file: its sweep, and every run that has ended."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mcgui.core.records import Array
from mcgui.storage.archives import Archive, fitted, read_archive, write_archive
from mcgui.storage.configs import parse_toml
from mcgui.storage.saved_runs import Display, PanelChoice
from mcgui.storage.tables import run_columns
from mcgui.sweeps.files import sweep_from, sweep_text
from mcgui.sweeps.judging.comparison import Comparison, Place, Results
from mcgui.sweeps.judging.results import RunResult
from mcgui.sweeps.judging.summary import key_columns
from mcgui.sweeps.judging.tally import joined_rows
from mcgui.sweeps.plan import Sweep
from mcgui.training.runs import row_type

OUTCOMES = ("finished", "diverged", "singular", "failed")
RUN = np.dtype(
    [("cell", "i4"), ("run", "i4"), ("outcome", "u1"), ("steps", "i8"), ("seconds", "f8"), ("rows", "i8"),
     ("message", "i4"), ("evaluated", "?")]
)  # fmt: skip


def write_comparison(path: Path, comparison: Comparison, panels: tuple[PanelChoice, ...] = ()) -> None:
    runs, display = pack(comparison.sweep, dict(sorted(comparison.results.items()))), Display(panels=panels)
    write_archive(path, "comparison", {"sweep": sweep_text(comparison.sweep), **runs, **display.entries()})


def read_comparison(path: Path) -> Comparison:
    return read_with_panels(path)[0]


def read_with_panels(path: Path) -> tuple[Comparison, tuple[PanelChoice, ...]]:
    """A saved comparison, and what the user had chosen to see in the window's plot panels."""
    with read_archive(path, "comparison") as archive:
        sweep = sweep_from(parse_toml(archive.text("sweep"), path), path)
        return Comparison(sweep, unpack(sweep, archive)), Display.read(archive).panels


def pack(sweep: Sweep, results: Results) -> dict[str, Any]:
    """A few arrays, however many runs there are."""
    runs = results.values()
    messages = {message: number for number, message in enumerate(dict.fromkeys(run.message for run in runs))}
    index = [
        (
            *place,
            OUTCOMES.index(run.outcome),
            run.steps,
            run.seconds,
            len(run.rows),
            messages[run.message],
            bool(run.metrics),
        )
        for place, run in results.items()
    ]
    metrics = {name: None for run in runs for name in run.metrics}
    names, types = _tables(sweep, (place.cell for place in results))
    rows: dict[str, list[Array]] = {name: [] for name in types}
    for place, run in results.items():
        rows[names[place.cell]].append(run.rows)
    return {
        "runs": np.array(index, RUN),
        **{name: joined_rows(rows[name], dtype) for name, dtype in types.items()},
        "outcomes": np.array(OUTCOMES),
        "messages": np.array([message.encode() for message in messages], bytes),
        **{f"metric/{name}": np.array([run.metrics.get(name, np.nan) for run in runs]) for name in metrics},
    }


def unpack(sweep: Sweep, archive: Archive) -> dict[Place, RunResult]:
    index, outcomes = fitted(archive["runs"], RUN), archive["outcomes"].tolist()
    names, types = _tables(sweep, index["cell"].tolist())
    tables, used = {name: fitted(archive[name], dtype) for name, dtype in types.items()}, dict.fromkeys(types, 0)
    messages = [bytes(message).decode() for message in archive["messages"].tolist()]
    metrics = {name: values.astype(float).tolist() for name, values in archive.under("metric/").items()}
    results, runs, seed = {}, sweep.runs, sweep.seed
    for number, (cell, run, outcome, steps, seconds, rows, message, evaluated) in enumerate(index.tolist()):
        if not (cell >= 0 and 0 <= run < runs and rows >= 0):
            raise ValueError("runs")
        scores = {name: values[number] for name, values in metrics.items()} if evaluated else {}
        table, start = tables[names[cell]], used[names[cell]]
        results[Place(cell, run)] = RunResult(
            seed + run, outcomes[outcome], steps, seconds, table[start : start + rows], scores, messages[message]
        )
        used[names[cell]] += rows
    if used != {name: len(table) for name, table in tables.items()} or not set(outcomes) <= set(OUTCOMES):
        raise ValueError("table")
    return results


def _tables(sweep: Sweep, cells: Iterable[int]) -> tuple[dict[int, str], dict[str, np.dtype]]:
    """Runs with one type of row share a table. Gives the name of each cell's table, and the type of each table."""
    types = {cell: row_type(sweep.cells[cell].config) for cell in dict.fromkeys(cells)}
    names = {each: f"table/{n}" if n else "table" for n, each in enumerate(dict.fromkeys(types.values()))}
    return {cell: names[each] for cell, each in types.items()}, {name: each for each, name in names.items()}


def table_parts(comparison: Comparison, table: str = "") -> Iterator[dict[str, Array]]:
    """The episodes, iterations or errors of every run, cell by cell, with a column for each varied key.

    A column that only some cells have is NaN in the others. With `table`, only the cells that keep it are given.
    """
    keys = key_columns(comparison) if comparison.sweep.axes else {}
    tallies = {cell: each for cell, each in enumerate(comparison.tallies) if table in ("", each.config.table_name)}
    types = dict.fromkeys(row_type(tally.config) for tally in tallies.values())
    names = {name: None for each in types for name in run_columns(0, np.zeros(0, each))}
    for cell, tally in tallies.items():
        count = len(tally.rows)
        columns = dict.fromkeys(names, np.broadcast_to(np.nan, count)) | run_columns(0, tally.rows)
        columns["run"] = np.repeat(tally.numbers, tally.lengths)
        if "episode" in columns:
            columns["episode"] = columns["episode"] - np.repeat(tally.starts, tally.lengths)
        yield columns | {key: np.broadcast_to(values[cell], count) for key, values in keys.items()}
