"""Saving and opening .mcgui files, which hold a run so completely that it continues bit for bit."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.plots.model import Angles, Line
from mcgui.plots.snapshot import Branch
from mcgui.runs.checkpoints import Checkpoint, Packed
from mcgui.runs.rivals import Rival, problem_edits, rival_config
from mcgui.runs.timeline import Timeline
from mcgui.storage.archives import Archive, read_archive, with_dtype, with_prefix, write_archive
from mcgui.storage.configs import config_text, stored_config
from mcgui.storage.migrations import migrated
from mcgui.training.config import Config
from mcgui.training.run import Run
from mcgui.training.series import TimeSeries

SUFFIX = ".mcgui"
Entries = dict[str, Array | str | int]  # What an archive is written from, by name.
Zoom = tuple[tuple[float, float], tuple[float, float]]  # The ranges of a plot's x and y.


class PanelChoice(BaseModel, frozen=True):
    """What the user has chosen to see in one plot panel."""

    view: str = ""  # Empty for the view that the method opens with.
    in_3d: bool = False
    log_scales: dict[str, dict[str, bool]] = {}  # By view, the axes ("x", "y") whose scale was switched.
    sketch_value: str = ""  # The value whose weights a sketch shows, if one was chosen.
    switches: dict[str, bool] = {}  # Those of a comparison's curves, such as the one that draws single runs.


class Arrangement(BaseModel, frozen=True, allow_inf_nan=False):
    """How the window was set up around a saved run: its inspector, speed, zoom, panels and sliders."""

    inspector: bool = False
    ghost: bool = False
    learned: bool = True
    speed: int | None = None  # The speed slider's notch, or None for the automatic pace.
    maximised: int | None = None
    presented: tuple[int, ...] = ()  # The panels that a presentation shows.
    sliders: tuple[str, ...] = ()  # The keys that have a slider in a presentation.
    viewpoints: tuple[tuple[Angles, Zoom | None], ...] = ()  # Of each plot panel.


class Display(BaseModel):
    """The optional `display` entry of a saved run or comparison: how the window showed it."""

    preset: str = ""
    panels: tuple[PanelChoice, ...] = ()
    exercise: str = ""  # The TOML of the exercise that the run is for, whose settings may since have been changed.
    arrangement: Arrangement | None = None

    @staticmethod
    def read(archive: Archive) -> "Display":
        return Display.model_validate_json(archive.text("display")) if "display" in archive.names else Display()

    def entries(self) -> dict[str, str]:
        """The `display` entry for an archive, or nothing if the user chose no preset or view."""
        return {"display": self.model_dump_json()} if self != Display() else {}


class SavedRun(NamedTuple):
    """The contents of a saved run's file, in the order of `capture`'s arguments."""

    timeline: Timeline
    branches: list[Branch]
    rival: Rival | None
    panels: tuple[PanelChoice, ...]
    preset: str  # The name of the preset that it began from, if that is known.
    exercise: Config | None  # The exercise that it is for, as that was set.
    arrangement: Arrangement | None


def capture(
    timeline: Timeline,
    branches: Sequence[Branch] = (),
    rival: Rival | None = None,
    panels: tuple[PanelChoice, ...] = (),
    preset: str = "",
    exercise: Config | None = None,
    arrangement: Arrangement | None = None,
) -> Entries:
    """A run's state and log as the named arrays of a .mcgui file, which another thread can write as it goes on."""
    run = timeline.run
    entries: Entries = {
        "config": config_text(run.config),
        "head": timeline.head,
        "table": run.log[: timeline.head_rows],
    }
    here, checkpoints = timeline.states_to_save()
    entries |= _checkpoint_entries(here, "")
    for index, checkpoint in enumerate(checkpoints):
        entries |= _checkpoint_entries(checkpoint, f"checkpoint/{index}/")
    if here.step == run.step:
        entries |= {f"looks/{name}": array for name, array in run.outputs_to_save().items()}
    entries |= {f"start/{name}": array for name, array in (run.start or {}).items()}
    for index, series in enumerate(timeline.series):
        entries[f"trace/{index}"] = np.column_stack([series.steps, series.values])
    lines = [(index, key, line) for index, branch in enumerate(branches) for key in branch for line in branch[key]]
    entries |= {f"branch/{number}": np.array([line.x, line.y], float) for number, (_, _, line) in enumerate(lines)}
    entries["history"] = json.dumps(
        {
            "traces": [{"weights": series.weights, "state": series.state} for series in timeline.series],
            "branches": [{"branch": index, "view": key} for index, key, _ in lines],
            "forks": timeline.forks,
        }
    )
    if rival:
        entries |= {"rival": config_text(rival.learner), "rival_edits": len(rival.edits_copied)}
        entries |= {f"rival/{name}": entry for name, entry in capture(rival.timeline).items()}
    exercise_text = config_text(exercise) if exercise else ""
    entries |= Display(preset=preset, panels=panels, exercise=exercise_text, arrangement=arrangement).entries()
    return entries


def _checkpoint_entries(checkpoint: Checkpoint, prefix: str) -> dict[str, Array]:
    """The named arrays that store one checkpoint in a saved run's file, with names that begin with `prefix`."""
    arrays = checkpoint.arrays.items()
    places = {f"{prefix}places/{name}": packed.places for name, packed in arrays if packed.places is not None}
    return {f"{prefix}state/{name}": packed.values for name, packed in arrays} | places


def write_run(path: Path, contents: Entries) -> None:
    write_archive(path, "run", contents)


def read_run(path: Path) -> SavedRun:
    """Read a saved run from its .mcgui file."""
    with read_archive(path, "run") as archive:
        arrays = archive.under("")
        timeline = _read_timeline(arrays, path)
        branches: dict[int, dict[str, list[Line]]] = {}
        for number, line in enumerate(json.loads(archive.text("history"))["branches"]):
            x, y = archive[f"branch/{number}"]
            branches.setdefault(line["branch"], {}).setdefault(line["view"], []).append(Line("earlier", x, y))
        rival = _read_rival(archive, timeline) if "rival" in arrays else None
        display = Display.read(archive)
        exercise = stored_config(np.array(display.exercise), path) if display.exercise else None
    return SavedRun(
        timeline, list(branches.values()), rival, display.panels, display.preset, exercise, display.arrangement
    )


def _read_rival(archive: Archive, leader: Timeline) -> Rival:
    """A saved run's rival. If the file has only its settings, it is untrained, and will make its episodes again."""
    learner = stored_config(archive["rival"], archive.path)
    if not (arrays := archive.under("rival/")):
        return Rival.beside(leader, learner)
    timeline = _read_timeline(migrated("run", arrays | {"format": archive.version}, archive.path), archive.path)
    rival_config(leader.config, timeline.config)  # Raises if the two cannot run side by side.
    return Rival(learner, timeline, problem_edits(leader.config)[: int(archive["rival_edits"])])


def _read_timeline(arrays: Mapping[str, Array], path: Path) -> Timeline:
    """Rebuild a run with its log, checkpoints and weight histories from the arrays of a saved run's file."""
    timeline = Timeline(stored_config(arrays["config"], path), with_prefix("start/", arrays) or None)
    _read_log_and_states(arrays, timeline)
    timeline.run.load_saved_outputs(with_prefix("looks/", arrays))
    history = json.loads(arrays["history"].item())
    timeline.forks = tuple(int(step) for step in history["forks"] if 0 <= step <= timeline.head)
    for index, pinned in enumerate(history["traces"]):
        timeline.series.append(_read_series(arrays[f"trace/{index}"], pinned["weights"], pinned["state"], timeline.run))
    return timeline


def _read_series(samples: Array, weights: list[int], state: list[float] | None, run: Run) -> TimeSeries:
    """The stored history of some weights, or of a pinned state's values. Raises if it does not fit the run."""
    series = TimeSeries(tuple(weights), (float(state[0]), float(state[1])) if state else None)
    series.steps, series.values = samples[:, 0].astype(np.int64).tolist(), list(samples[:, 1:])
    is_offered = run.offers & (Has.ACTION_VALUES | Has.STATE_VALUES if state else Has.WEIGHTS) or not (state or weights)
    # Reading raises if there is no such weight.
    if not (is_offered and series.values[0].shape == series.read(run).shape and series.steps == sorted(series.steps)):
        raise ValueError("trace")
    return series


def _read_log_and_states(arrays: Mapping[str, Array], timeline: Timeline) -> None:
    """Give a new timeline its stored log and checkpoints, and leave its run where it stood when it was saved."""
    run = timeline.run
    table = with_dtype(arrays["table"], run.log.dtype)
    run.reserve_rows(len(table))
    run.log[: len(table)] = table
    timeline.head, timeline.head_rows = int(arrays["head"]), len(table)
    numbers = {int(name.partition("/")[0]) for name in with_prefix("checkpoint/", arrays)}
    for prefix in [*(f"checkpoint/{number}/" for number in sorted(numbers)), ""]:
        _read_state(with_prefix(prefix, arrays), run)
        # Kernels do not check their indices, so the file's must be right.
        if not (0 <= run.step <= timeline.head and 0 <= run.row_count <= len(table) and run.is_sound()):
            raise ValueError("state")
        if run.step < timeline.head:
            timeline.checkpoints.take(run)
        elif run.step:
            timeline.at_head = Checkpoint.of(run)
    run.restored()


def _read_state(arrays: Mapping[str, Array], run: Run) -> None:
    """Overwrite a run's state with one stored checkpoint."""
    for name, array in run.state().items():
        values = with_dtype(arrays[f"state/{name}"], array.dtype)
        if f"places/{name}" in arrays:
            Packed(values, arrays[f"places/{name}"]).unpack(array)
        elif values.shape == array.shape:
            Packed.of(values).unpack(array)  # Which leaves the untouched part of a large table unallocated.
        else:
            raise ValueError(name)
