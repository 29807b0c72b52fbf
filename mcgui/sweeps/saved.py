"""Saving and opening a comparison as one file: its sweep, and every run that has ended."""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from mcgui.core.records import Array
from mcgui.storage.archives import Archive, read_archive, with_dtype, write_archive
from mcgui.storage.configs import parse_toml
from mcgui.storage.saved_runs import Display, PanelChoice
from mcgui.sweeps.cell_runs import joined_rows
from mcgui.sweeps.comparison import Comparison
from mcgui.sweeps.files import sweep_from, sweep_text
from mcgui.sweeps.plan import Results, RunId, Sweep
from mcgui.training.runs import RunResult, row_type

OUTCOMES = ("finished", "diverged", "singular", "failed")
RUN = np.dtype(
    [("cell", "i4"), ("run", "i4"), ("outcome", "u1"), ("steps", "i8"), ("seconds", "f8"), ("rows", "i8"),
     ("message", "i4"), ("evaluated", "?")]
)  # fmt: skip


def write_comparison(path: Path, comparison: Comparison, panels: tuple[PanelChoice, ...] = ()) -> None:
    runs, display = pack_results(comparison.sweep, dict(sorted(comparison.results.items()))), Display(panels=panels)
    write_archive(path, "comparison", {"sweep": sweep_text(comparison.sweep), **runs, **display.entries()})


def read_comparison(path: Path) -> Comparison:
    return read_with_panels(path)[0]


def read_with_panels(path: Path) -> tuple[Comparison, tuple[PanelChoice, ...]]:
    """A saved comparison, and what the user had chosen to see in the window's plot panels."""
    with read_archive(path, "comparison") as archive:
        sweep = sweep_from(parse_toml(archive.text("sweep"), path), path)
        return Comparison(sweep, unpack_results(sweep, archive)), Display.read(archive).panels


def pack_results(sweep: Sweep, results: Results) -> dict[str, Array]:
    """Results as arrays for an archive: only a few, however many runs there are."""
    runs = results.values()
    messages = {message: number for number, message in enumerate(dict.fromkeys(run.message for run in runs))}
    index = [
        (
            *run_id,
            OUTCOMES.index(run.outcome),
            run.steps,
            run.seconds,
            len(run.rows),
            messages[run.message],
            bool(run.metrics),
        )
        for run_id, run in results.items()
    ]
    metrics = {name: None for run in runs for name in run.metrics}
    remarks = {"warnings": [run.warning for run in runs], "inputs": [run.inputs for run in runs]}
    names, types = _log_arrays(sweep, (run_id.cell for run_id in results))
    rows: dict[str, list[Array]] = {name: [] for name in types}
    for run_id, run in results.items():
        rows[names[run_id.cell]].append(run.rows)
    return {
        "runs": np.array(index, RUN),
        **{name: joined_rows(rows[name], dtype) for name, dtype in types.items()},
        "outcomes": np.array(OUTCOMES),
        "messages": np.array([message.encode() for message in messages], bytes),
        **{name: np.array([each.encode() for each in texts], bytes) for name, texts in remarks.items() if any(texts)},
        **{f"metric/{name}": np.array([run.metrics.get(name, np.nan) for run in runs]) for name in metrics},
    }


def unpack_results(sweep: Sweep, archive: Archive) -> dict[RunId, RunResult]:
    """The results that `pack_results` put in an archive."""
    index, outcomes = with_dtype(archive["runs"], RUN), archive["outcomes"].tolist()
    names, types = _log_arrays(sweep, index["cell"].tolist())
    tables, used = {name: with_dtype(archive[name], dtype) for name, dtype in types.items()}, dict.fromkeys(types, 0)
    messages = [bytes(message).decode() for message in archive["messages"].tolist()]
    metrics = {name: values.astype(float).tolist() for name, values in archive.under("metric/").items()}
    warnings, inputs = (
        [bytes(each).decode() for each in archive[name].tolist()] if name in archive.names else [""] * len(index)
        for name in ("warnings", "inputs")
    )
    if not all(isinstance(json.loads(each), dict) for each in set(inputs) if each):
        raise ValueError("inputs")
    results, runs, seed = {}, sweep.runs, sweep.seed
    for number, (cell, run, outcome, steps, seconds, rows, message, evaluated) in enumerate(index.tolist()):
        if not (cell >= 0 and 0 <= run < runs and rows >= 0):
            raise ValueError("runs")
        scores = {name: values[number] for name, values in metrics.items()} if evaluated else {}
        table, start = tables[names[cell]], used[names[cell]]
        results[RunId(cell, run)] = RunResult(
            seed + run, outcomes[outcome], steps, seconds, table[start : start + rows], scores, messages[message],
            warnings[number], inputs[number],
        )  # fmt: skip
        used[names[cell]] += rows
    if used != {name: len(table) for name, table in tables.items()} or not set(outcomes) <= set(OUTCOMES):
        raise ValueError("table")
    return results


def _log_arrays(sweep: Sweep, cells: Iterable[int]) -> tuple[dict[int, str], dict[str, np.dtype]]:
    """For a saved comparison: which stored array holds each configuration's logs, and each array's row type."""
    types = {cell: row_type(sweep.cells[cell].config) for cell in dict.fromkeys(cells)}
    names = {each: f"table/{n}" if n else "table" for n, each in enumerate(dict.fromkeys(types.values()))}
    return {cell: names[each] for cell, each in types.items()}, {name: each for each, name in names.items()}
