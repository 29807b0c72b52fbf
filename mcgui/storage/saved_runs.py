"""A watched run in one file, from which it continues bit for bit."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mcgui.core.records import is_sound
from mcgui.plots.look import Branch
from mcgui.plots.model import Line
from mcgui.storage.archives import Archive, read_archive, write_archive
from mcgui.storage.configs import config_from, config_text, parse_toml
from mcgui.training.car_run import CarRun
from mcgui.training.checkpoints import Checkpoint, Packed
from mcgui.training.timeline import Timeline
from mcgui.training.traces import Trace

SUFFIX = ".mcgui"


def capture(timeline: Timeline, branches: Sequence[Branch] = ()) -> dict[str, Any]:
    """The file's contents. Another thread may write them while the run goes on, since the table only grows."""
    run = timeline.run
    contents: dict[str, Any] = {
        "config": config_text(run.config),
        "head": timeline.head,
        "table": run.log[: timeline.head_rows],
    }
    for name, packed in Checkpoint.of(run).arrays.items():
        contents[f"state/{name}"] = packed.values
        if packed.places is not None:
            contents[f"places/{name}"] = packed.places
    contents |= {f"start/{name}": array for name, array in (run.start or {}).items()}
    for index, trace in enumerate(timeline.traces):
        contents[f"trace/{index}"] = np.column_stack([trace.steps, trace.values])
    lines = [(index, key, line) for index, branch in enumerate(branches) for key in branch for line in branch[key]]
    contents |= {f"branch/{number}": np.array([line.x, line.y], float) for number, (_, _, line) in enumerate(lines)}
    contents["history"] = json.dumps(
        {
            "traces": [{"weights": trace.weights, "state": trace.state} for trace in timeline.traces],
            "branches": [{"branch": index, "view": key} for index, key, _ in lines],
        }
    )
    return contents


def write_run(path: Path, contents: dict[str, Any]) -> None:
    write_archive(path, "run", contents)


def read_run(path: Path) -> tuple[Timeline, list[Branch]]:
    with read_archive(path, "run") as archive:
        config = config_from(parse_toml(archive.text("config"), path), path)
        timeline = Timeline(config, archive.under("start/") or None)
        _read_state(archive, timeline)
        history = json.loads(archive.text("history"))
        for index, pinned in enumerate(history["traces"]):
            samples, state = archive[f"trace/{index}"], pinned["state"]
            trace = Trace(tuple(pinned["weights"]), state and (float(state[0]), float(state[1])))
            trace.steps, trace.values = samples[:, 0].astype(np.int64).tolist(), list(samples[:, 1:])
            if not isinstance(timeline.run, CarRun) or trace.values[0].shape != (len(trace.weights) or 3,):
                raise ValueError("trace")
            timeline.run.read_weights(np.array(trace.weights, np.int64))  # Raises if there is no such weight.
            timeline.traces.append(trace)
        branches: dict[int, dict[str, list[Line]]] = {}
        for number, line in enumerate(history["branches"]):
            x, y = archive[f"branch/{number}"]
            branches.setdefault(line["branch"], {}).setdefault(line["view"], []).append(Line("earlier", x, y))
    timeline.checkpoints.take(timeline.run)
    return timeline, list(branches.values())


def _read_state(archive: Archive, timeline: Timeline) -> None:
    run, places = timeline.run, archive.under("places/")
    for name, array in run.state().items():
        Packed(archive[f"state/{name}"], places.get(name)).unpack(array)
    table = archive["table"]
    if table.dtype != run.log.dtype:
        raise ValueError("table")
    run.reserve_rows(len(table))
    run.log[: len(table)] = table
    timeline.head, timeline.head_rows = int(archive["head"]), len(table)
    # Kernels do not check their indices, so the file's must be right.
    if not (0 <= run.step <= timeline.head and 0 <= run.row_count <= len(table) and is_sound(run.machine)):
        raise ValueError("state")
    run.restored()
