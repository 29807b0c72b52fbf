"""Results folders that have no list of their files, as release 0.1 wrote them.

Only an archive shows by its content that it is mcgui's. A table, a picture or a configuration may look like mcgui's and
still hold a user's edits, so it is never deleted. The times of files prove nothing, since copying changes them.
"""

import logging
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import numpy as np
import tomli_w

from mcgui.core.errors import InputError
from mcgui.core.records import Array
from mcgui.plots.views import ALL_VIEWS
from mcgui.storage.archives import Archive, archive_kind, is_archive, read_archive
from mcgui.storage.configs import read_toml
from mcgui.storage.exports import COMPARISON, CONFIG, LIST, MEAN_CURVE, PICTURE_FORMS, REPORT, START_FILE, WEIGHTS_FILE
from mcgui.storage.migrations import Contents
from mcgui.storage.migrations.results_1 import CellAndRun
from mcgui.storage.swaps import checksum
from mcgui.storage.weights import read_weights
from mcgui.training.config import Config
from mcgui.training.runs import RunResult

_SUMMARY = rb"\A.*measure,runs,scored,mean,"
_LATEX = rb"\A% Needs .usepackage"
_MARKS = {
    "episodes.csv": rb"\Arun,episode,steps,return,final_position,reached_goal[^\r\n]*\n",
    "iterations.csv": rb"\Arun,iteration,[^\r\n]*\n",
    "errors.csv": rb"\Arun,step,rms_ve,[^\r\n]*\n",
    "runs.csv": rb"\A.*run,seed,outcome,[^\r\n]*\n",
    "summary.csv": _SUMMARY,
    "paper-table.tex": _LATEX,
    "paper-table.md": rb"\A\| [\s\S]*\nTable: ",
    REPORT: rb"<p>Written by mcgui\.[\s\S]*</html>\s*\Z",
}
_SWEEP_VIEWS = ("curves", "sensitivity", "heat-map", "distribution", "differences")
_PICTURE = rb"Matplotlib v"
Sweep = TypeVar("Sweep")  # The class itself is in a higher layer.


class UnlistedFiles:
    """The result files in an old folder with no list of files. Any that may hold edits are renamed, not replaced."""

    def __init__(self, folder: Path, names: Iterable[str] = ()) -> None:
        self._folder = folder
        self.checksums = {name: checksum(folder / name) for name in names}
        self._unproven = {name for name in self.checksums if not is_archive(folder / name)}  # They may hold edits.

    def as_listed(self, staying: Mapping[str, str]) -> dict[str, str]:
        """The entries for an old results folder's files in its new list of files. Unproven ones count as edited."""
        return {name: "" if name in self._unproven else each for name, each in staying.items()}

    def to_keep(self, new: Mapping[str, str]) -> set[str]:
        """The old files of a results folder that must be kept under other names, since the new ones differ."""
        return {name for name in self._unproven if self.checksums[name] != new.get(name)}

    def warn_of_renames(self, renamed: Mapping[str, str]) -> dict[str, str]:
        """Warn the user of those of these files that were kept under new names, and return the other renames."""
        if old := ", ".join(renamed[name] for name in sorted(renamed.keys() & self._unproven)):
            message = "The earlier files in %s may hold edits of yours, so they are kept as %s."
            logging.getLogger("mcgui").warning(message, self._folder, old)
        return {name: target for name, target in renamed.items() if name not in self._unproven}


def unlisted_results(folder: Path) -> list[str]:
    """The names of the files that look like a result of mcgui's, in a folder without a list."""
    tables = [path.name for path in folder.glob("*-summary.csv") if _matches(path, _SUMMARY)]
    parts = [name.removesuffix("-summary.csv") for name in tables]
    archives = [folder / name for name in (COMPARISON, WEIGHTS_FILE, START_FILE)]
    archives += folder.glob("weights/cell-*-run-*.npz")
    names = [path.relative_to(folder).as_posix() for path in archives if _is_archive(path)]
    configs = {f"{part}.toml": _as_written(folder / f"{part}.toml") for part in parts}
    configs = {name: config for name, config in configs.items() if config}
    names += [name for name in tables if name.replace("-summary.csv", ".toml") in configs]
    under_way = list(folder.glob("unfinished/runs-*.npz"))
    if not (names or under_way) or not (configs or (folder / CONFIG).exists()):
        return []
    if config := _as_written(folder / CONFIG):
        configs[CONFIG] = config
    names += [*configs, *(name for name, mark in _MARKS.items() if _matches(folder / name, mark))]
    names += [name for part in parts if _matches(folder / (name := f"{part}-table.tex"), _LATEX)]
    keys = {*ALL_VIEWS, *(f"{key}-3d" for key in ALL_VIEWS), *_SWEEP_VIEWS, MEAN_CURVE}
    keys |= {f"{part}-{view}" for part in parts for view in _SWEEP_VIEWS}
    keys |= {figure.get("key") for config in configs.values() for figure in config.get("figure", [])}
    for picture in folder.glob("*.png"):
        if picture.stem in keys and _matches(picture, _PICTURE):
            marks = dict.fromkeys(PICTURE_FORMS, _PICTURE) | {"csv": rb"\A[^\r\n]*,[^\r\n]*\n"}
            names += [
                f"{picture.stem}.{form}" for form in marks if _matches(picture.with_suffix(f".{form}"), marks[form])
            ]
    return names


def unnamed_runs(
    files: Sequence[Path],
    sweep: Sweep,
    unpack: Callable[[Sweep, Archive], Mapping[CellAndRun, RunResult]],
    make: Callable[[Sweep, CellAndRun], RunResult],
) -> dict[CellAndRun, RunResult]:
    """The runs of `sweep` in unfinished files that do not name their sweep. A cell's count if its first one repeats."""
    stored: dict[CellAndRun, RunResult] = {}
    for path in files:
        with suppress(InputError), read_archive(path, "runs") as archive:
            if "sweep" not in archive.names:
                stored |= unpack(sweep, archive)
    firsts = {run_id[0]: run_id for run_id in sorted(stored, reverse=True)}
    again = {run_id: make(sweep, run_id) for run_id in firsts.values()}
    cells = {run_id[0] for run_id, run in again.items() if _same_rows(run.rows, stored[run_id].rows)}
    return {run_id: again.get(run_id, run) for run_id, run in stored.items() if run_id[0] in cells}


def _same_rows(today: Array, stored: Array) -> bool:
    """Whether a run's log is the one that release 0.1 stored, apart from rounding."""
    columns = stored.dtype.names or ()
    return len(today) == len(stored) and all(
        np.allclose(today[name], stored[name], rtol=1e-9, equal_nan=True) for name in columns
    )


def _matches(path: Path, mark: bytes) -> bool:
    """Whether a file's text has a pattern that marks it as mcgui's. Of a CSV file, only the headings count."""
    with suppress(OSError), path.open("rb") as file:
        return bool(re.search(mark, file.readline(2**16) if path.suffix == ".csv" else file.read(2**26)))
    return False


def _is_archive(path: Path) -> bool:
    with suppress(InputError):
        return bool(archive_kind(path))
    return False


def _as_written(path: Path) -> Contents:
    """A TOML file's tables if mcgui wrote it (complete, with no person's comments or layout), and otherwise {}."""
    with suppress(InputError, OSError, tomllib.TOMLDecodeError):
        tables = read_toml(path)
        complete = "format" in tables and ("compare" in tables or "variant" in tables.get("env", ()))
        if complete and tomli_w.dumps(tables).encode() == path.read_bytes():
            return tables
    return {}


def unnamed_start(path: Path, config: Config) -> Path | None:
    """The file of initial weights that matches a config.toml of release 0.1, which did not name it, or None."""
    if path.name == CONFIG and not path.with_name(LIST).exists():
        with suppress(InputError):
            if read_weights(start := path.with_name(START_FILE))[0] == config.changed({"run.runs": 1}):
                return start
    return None
