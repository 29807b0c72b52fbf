"""CSV files."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mcgui.core.records import Array
from mcgui.storage.files import writing

Columns = Mapping[str, Array]
_EPISODE_COLUMNS = ("steps", "return", "final_position", "reached_goal", "entropy")
_ROWS_AT_ONCE = 20_000
_FORMULA = re.compile(r"(?![+-]?[\d.]+(e[+-]?\d+)?$)[=+\-@\t\r]")


def write_csv(path: Path, *parts: Columns) -> None:
    write_csv_parts(path, parts)


def write_csv_parts(path: Path, parts: Iterable[Columns]) -> None:
    """Parts with the same columns, one below the other. They are taken one at a time, to spare memory."""
    with writing(path) as file:
        has_bom = False
        for text in _pieces(parts):
            if not (has_bom or text.isascii()):  # Excel reads UTF-8 only after a BOM.
                file.flush()
                so_far, has_bom = Path(file.name).read_bytes(), True
                file.seek(0)
                file.writelines([codecs.BOM_UTF8, so_far])
            file.write(text.encode())


def _pieces(parts: Iterable[Columns]) -> Iterator[str]:
    for index, columns in enumerate(parts):
        if index == 0:
            yield _lines([map(_as_text, columns)])
        for first in range(0, len(next(iter(columns.values()))), _ROWS_AT_ONCE):
            cells = (_cells(np.asarray(column[first : first + _ROWS_AT_ONCE])) for column in columns.values())
            yield _lines(zip(*cells, strict=True))


def _lines(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _cells(column: Array) -> list[Any]:
    if column.dtype.kind in "UO":
        return [_as_text(cell) if isinstance(cell, str) else cell for cell in column.tolist()]
    if column.dtype.kind == "f" and np.isnan(column).any():
        return np.where(np.isnan(column), "", column.astype(object)).tolist()
    return (column.astype(int) if column.dtype.kind == "b" else column).tolist()


def _as_text(text: str) -> str:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def run_columns(run: int, rows: Array) -> dict[str, Array]:
    """A run's table, as it is written to files."""
    columns = {"run": np.full(len(rows), run)}
    names = rows.dtype.names or ()
    if "return" in names:
        episodes = {name: rows[name] for name in _EPISODE_COLUMNS if name in names}
        return columns | {"episode": np.arange(1, len(rows) + 1)} | episodes
    for name in names:
        values = rows[name]
        columns |= {name: values} if values.ndim == 1 else {f"{name}{i}": each for i, each in enumerate(values.T, 1)}
    return columns


def joined(parts: Iterable[Columns]) -> dict[str, Array]:
    """Parts with the same columns, one below the other."""
    listed = list(parts)
    return {name: np.concatenate([part[name] for part in listed]) for name in listed[0]}
