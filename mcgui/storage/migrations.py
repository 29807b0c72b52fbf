"""The version of each kind of file, and the steps that bring an older one up to date.

A step is a function from one version's contents to the next's. It never imports what it describes: live code
changes, and an old file does not. Text inside an archive carries a version of its own, and is migrated as it is read.
"""

import tomllib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from mcgui.core.errors import InputError
from mcgui.core.records import Array

# An archive's arrays by name, a configuration's dotted keys (with `preset` and `edits`), or a sweep file's tables.
Contents = dict[str, Any]


def _layout(**fields: Any) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


def _floats(*names: str) -> dict[str, str]:
    return dict.fromkeys(names, "<f8")


def _integers(*names: str) -> dict[str, str]:
    return dict.fromkeys(names, "<i8")


def _flags(*names: str) -> dict[str, str]:
    return dict.fromkeys(names, "?")


def _records_1(learner: str) -> dict[str, np.dtype]:
    """Version 1 stored the records of the state as raw bytes, in these layouts."""
    transition, stream = _floats("position", "velocity", "next_position", "next_velocity"), _layout(counter="<u8")
    streams = {"world": stream, "choices": stream}
    if learner in ("td", "tdc", "emphatic-td"):
        return streams | {
            "clock": _layout(**_integers("steps", "rows", "next_row_at", "state", "last_state"), diverged="?"),
            "records": _layout(**_floats("estimate", "next_value", "error", "ratio", "share", "extra")),
            "latest": _layout(step="<i8", rms_ve="<f8", rms_pbe="<f8", w=("<f8", 8)),
            "learner.follow_on": _layout(**_floats("previous", "gathered")),
        }
    if learner in ("fitted-q", "lspi"):
        return streams | {
            "clock": _layout(**_integers("steps", "rows"), **_flags("settled", "singular", "diverged")),
            "samples": _layout(**transition, reward="<f8", action="u1", terminated="?"),
        }
    experience = _layout(**transition, **_floats("rewards", "next_weight"), action="<i8")
    return streams | {
        "clock": _layout(
            **_integers("steps", "rows", "time", "successes"),
            **_floats("episode_return", "epsilon_factor", "step_size_factor"),
            **_flags("under_way", "terminated", "diverged"),
        ),
        "trail": _layout(
            **_floats("position", "velocity", "reward", "reverse", "coast", "forward"), **_integers("action", "reason")
        ),
        "updates": _layout(**_floats("estimate", "next_value", "target", "error")),
        "learner.q.traces.totals": _layout(**_floats("scale", "owed"), live_count="<i8"),
        "learner.memory": experience if learner == "dqn" else _layout(**_floats("old_value", "drift")),
        "learner.counts": _layout(**_integers("steps", "stored", "updates"), updated="?"),
        "learner.stream": stream,
    }


def _spread_out_1(values: Array, places: Array, features: Mapping[str, Any]) -> Array:
    """An array with an element for each weight of a table or of tiles, from the part of it that was not zero."""
    count = features["bins"] ** 2 if features["kind"] == "table" else features["tilings"] * (features["tiles"] + 1) ** 2
    whole = np.zeros(3 * count, values.dtype)
    whole[places] = values
    return whole


def _state_1(state: dict[str, Array], config: Mapping[str, Any]) -> dict[str, Array]:
    """`state` has whole arrays by their paths, and `config` the tables that version 1 wrote, with every value."""
    records = _records_1(config["learner"]["kind"])
    return {name: array.view(records[name]) if name in records else array for name, array in state.items()}


def _run_1(arrays: Contents) -> Contents:
    config = tomllib.loads(arrays["config"].item())
    state = {name.removeprefix("state/"): array for name, array in arrays.items() if name.startswith("state/")}
    for name, values in state.items():
        if f"places/{name}" in arrays:
            state[name] = _spread_out_1(values, arrays[f"places/{name}"], config["features"])
    rest = {name: array for name, array in arrays.items() if not name.startswith(("state/", "places/"))}
    return rest | {f"state/{name}": array for name, array in _state_1(state, config).items()}


def _results_1(arrays: Contents) -> Contents:
    return arrays | {"outcomes": np.array(["finished", "diverged", "singular", "failed"])}


def _configuration_1(keys: Contents) -> Contents:
    """Every key means what it did."""
    return keys


def _sweep_1(tables: Contents) -> Contents:
    """Each of its configurations is of version 1, and is migrated once the shared keys have been laid under it."""
    return tables | {"compare": [{"format": 1, **entry} for entry in tables["compare"] or [{}]]}


# To change a format, add a step to its list.
STEPS: dict[str, list[Callable[[Contents], Contents]]] = {
    "configuration": [_configuration_1],
    "sweep": [_sweep_1],
    "weights": [],
    "run": [_run_1],
    "comparison": [_results_1],
    "runs": [_results_1],  # Those that an unfinished sweep has kept.
    "settings": [],
}


def current_version(kind: str) -> int:
    return len(STEPS.get(kind, ())) + 1


def checked_version(kind: str, version: object, source: object) -> int:
    newest = current_version(kind)
    if isinstance(version, bool) or not isinstance(version, int | float) or not version >= 1 or version % 1:
        raise InputError(f"{source}: format cannot be {version!r}. It must be a whole number, {newest} at most.")
    if version > newest:
        raise InputError(
            f"{source} is in format {version:g}, from a newer release of mcgui. This one reads up to format "
            f"{newest}: please upgrade."
        )
    return int(version)


def migrated(kind: str, contents: Mapping[str, Any], source: object) -> Contents:
    """The contents as this release would write them, less `format`. Without that key they count as current."""
    contents = dict(contents)
    version = checked_version(kind, contents.pop("format", current_version(kind)), source)
    for step in STEPS.get(kind, [])[version - 1 :]:
        contents = step(contents)
    return contents
