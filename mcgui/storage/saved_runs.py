"""A watched run in one file, from which it continues bit for bit."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.plots.model import Line
from mcgui.plots.snapshot import Branch
from mcgui.storage.archives import Archive, fitted, read_archive, write_archive
from mcgui.storage.configs import config_from, config_text, parse_toml
from mcgui.training.checkpoints import Checkpoint, Packed
from mcgui.training.config import Config
from mcgui.training.run import Run
from mcgui.training.series import TimeSeries
from mcgui.training.timeline import Timeline

SUFFIX = ".mcgui"


def capture(timeline: Timeline, branches: Sequence[Branch] = (), rival: Config | None = None) -> dict[str, Any]:
    """The file's contents. Another thread may write them while the run goes on, since the table only grows."""
    run = timeline.run
    contents: dict[str, Any] = {
        "config": config_text(run.config),
        "head": timeline.head,
        "table": run.log[: timeline.head_rows],
    }
    if rival:
        contents["rival"] = config_text(rival)
    here, checkpoints = timeline.states_to_save()
    contents |= _entries(here, "")
    for index, checkpoint in enumerate(checkpoints):
        contents |= _entries(checkpoint, f"checkpoint/{index}/")
    if here.step == run.step:
        contents |= {f"looks/{name}": array for name, array in run.looks().items()}
    contents |= {f"start/{name}": array for name, array in (run.start or {}).items()}
    for index, trace in enumerate(timeline.traces):
        contents[f"trace/{index}"] = np.column_stack([trace.steps, trace.values])
    lines = [(index, key, line) for index, branch in enumerate(branches) for key in branch for line in branch[key]]
    contents |= {f"branch/{number}": np.array([line.x, line.y], float) for number, (_, _, line) in enumerate(lines)}
    contents["history"] = json.dumps(
        {
            "traces": [{"weights": trace.weights, "state": trace.state} for trace in timeline.traces],
            "branches": [{"branch": index, "view": key} for index, key, _ in lines],
            "forks": timeline.forks,
        }
    )
    return contents


def _entries(checkpoint: Checkpoint, prefix: str) -> dict[str, Any]:
    arrays = checkpoint.arrays.items()
    places = {f"{prefix}places/{name}": packed.places for name, packed in arrays if packed.places is not None}
    return {f"{prefix}state/{name}": packed.values for name, packed in arrays} | places


def write_run(path: Path, contents: dict[str, Any]) -> None:
    write_archive(path, "run", contents)


def read_run(path: Path) -> tuple[Timeline, list[Branch]]:
    with read_archive(path, "run") as archive:
        config = config_from(parse_toml(archive.text("config"), path), path)
        timeline = Timeline(config, archive.under("start/") or None)
        _read_record(archive, timeline)
        timeline.run.take_looks(archive.under("looks/"))
        history = json.loads(archive.text("history"))
        timeline.forks = tuple(int(step) for step in history.get("forks", ()) if 0 <= step <= timeline.head)
        for index, pinned in enumerate(history["traces"]):
            timeline.traces.append(_read_trace(archive[f"trace/{index}"], pinned, timeline.run))
        branches: dict[int, dict[str, list[Line]]] = {}
        for number, line in enumerate(history["branches"]):
            x, y = archive[f"branch/{number}"]
            branches.setdefault(line["branch"], {}).setdefault(line["view"], []).append(Line("earlier", x, y))
    return timeline, list(branches.values())


def read_rival(path: Path) -> Config | None:
    """The method that ran beside the run, if any. Its episodes follow from that, and are made again."""
    with read_archive(path, "run") as archive:
        return config_from(parse_toml(archive.text("rival"), path), path) if "rival" in archive.names else None


def _read_trace(samples: Array, pinned: dict[str, Any], run: Run) -> TimeSeries:
    state = pinned["state"]
    trace = TimeSeries(tuple(pinned["weights"]), state and (float(state[0]), float(state[1])))
    trace.steps, trace.values = samples[:, 0].astype(np.int64).tolist(), list(samples[:, 1:])
    is_offered = run.offers & (Has.ACTION_VALUES | Has.STATE_VALUES if state else Has.WEIGHTS)
    # Reading raises if there is no such weight.
    if not (is_offered and trace.values[0].shape == trace.read(run).shape and trace.steps == sorted(trace.steps)):
        raise ValueError("trace")
    return trace


def _read_record(archive: Archive, timeline: Timeline) -> None:
    run = timeline.run
    table = fitted(archive["table"], run.log.dtype)
    run.reserve_rows(len(table))
    run.log[: len(table)] = table
    timeline.head, timeline.head_rows = int(archive["head"]), len(table)
    numbers = {int(name.partition("/")[0]) for name in archive.under("checkpoint/")}
    for prefix in [*(f"checkpoint/{number}/" for number in sorted(numbers)), ""]:
        _read_state(archive, prefix, run)
        # Kernels do not check their indices, so the file's must be right.
        if not (0 <= run.step <= timeline.head and 0 <= run.row_count <= len(table) and run.is_sound()):
            raise ValueError("state")
        if run.step < timeline.head:
            timeline.checkpoints.take(run)
        elif run.step:
            timeline.at_head = Checkpoint.of(run)
    run.restored()


def _read_state(archive: Archive, prefix: str, run: Run) -> None:
    for name, array in run.state().items():
        values, places = fitted(archive[f"{prefix}state/{name}"], array.dtype), f"{prefix}places/{name}"
        if places in archive.names:
            Packed(values, archive[places]).unpack(array)
        elif values.shape == array.shape:
            Packed.of(values).unpack(array)  # Which leaves the untouched part of a large table unallocated.
        else:
            raise ValueError(name)
