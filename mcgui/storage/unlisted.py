"""Recognising, by what they hold, the files of results that have no list. Release 0.1 wrote none."""

import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomli_w

from mcgui.core.errors import InputError
from mcgui.plots.views import ALL_VIEWS
from mcgui.storage.archives import archive_kind
from mcgui.storage.configs import read_toml
from mcgui.storage.exports import COMPARISON, CONFIG, MEAN_CURVE, PICTURE_FORMS, REPORT, START_FILE, WEIGHTS_FILE

_WRITING_SECONDS = 600  # A file that was changed later than this, after its result's own, was changed by someone else.
_SUMMARY = rb"\A.*measure,runs,scored,mean,.*,failed\n"
_MARKS = {
    "episodes.csv": rb"\Arun,episode,steps,return,final_position,reached_goal[^\r\n]*\n",
    "iterations.csv": rb"\Arun,iteration,[^\r\n]*\n",
    "errors.csv": rb"\Arun,step,rms_ve,[^\r\n]*\n",
    "runs.csv": rb"\A.*run,seed,outcome,[^\r\n]*\n",
    "summary.csv": _SUMMARY,
    REPORT: rb"<p>Written by mcgui\.[\s\S]*</html>\s*\Z",
}
_SWEEP_VIEWS = ("curves", "sensitivity", "heat-map", "distribution", "differences")
_PICTURE = rb"Matplotlib v"


def unlisted_results(folder: Path) -> list[str]:
    """In doubt, a file is the user's."""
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
    latest = max(path.stat().st_mtime for path in [*under_way, *(folder / name for name in names)]) + _WRITING_SECONDS
    if config := _as_written(folder / CONFIG):
        configs[CONFIG] = config
    names += [*configs, *(name for name, mark in _MARKS.items() if _matches(folder / name, mark))]
    keys = {*ALL_VIEWS, *(f"{key}-3d" for key in ALL_VIEWS), *_SWEEP_VIEWS, MEAN_CURVE}
    keys |= {f"{part}-{view}" for part in parts for view in _SWEEP_VIEWS}
    keys |= {figure.get("key") for config in configs.values() for figure in config.get("figure", [])}
    for picture in folder.glob("*.png"):
        if picture.stem in keys and _matches(picture, _PICTURE):
            marks = dict.fromkeys(PICTURE_FORMS, _PICTURE) | {"csv": rb"\A[^\r\n]*,[^\r\n]*\n"}
            names += [
                f"{picture.stem}.{form}" for form in marks if _matches(picture.with_suffix(f".{form}"), marks[form])
            ]
    return [name for name in names if (folder / name).stat().st_mtime <= latest]


def _matches(path: Path, mark: bytes) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return bool(re.search(mark, file.readline(2**16) if path.suffix == ".csv" else file.read(2**26)))
    return False


def _is_archive(path: Path) -> bool:
    with suppress(InputError):
        return bool(archive_kind(path))
    return False


def _as_written(path: Path) -> dict[str, Any]:
    """A configuration's tables, if it is complete and has no comments or layout of a person's."""
    with suppress(InputError, OSError, tomllib.TOMLDecodeError):
        tables = read_toml(path)
        complete = "format" in tables and ("compare" in tables or "variant" in tables.get("env", ()))
        if complete and tomli_w.dumps(tables).encode() == path.read_bytes():
            return tables
    return {}
