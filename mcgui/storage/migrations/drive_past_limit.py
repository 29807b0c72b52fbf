"""Reading files that have `learner.drive_past_limit`, a key that release 0.2 wrote for the batch methods.

It let each iteration's test drive ignore the step limit, and never changed what was learned. Files without it are
still of version 2, so they need no new version, and release 0.2 can read them.
"""

import tomllib
from collections.abc import Mapping
from typing import Any

import numpy as np

from mcgui.storage.migrations.configs_1 import dotted_keys

KEY = "learner.drive_past_limit"


def configuration(keys: dict[str, Any]) -> dict[str, Any]:
    """Migrate a saved configuration by dropping the removed key `drive_past_limit`. A typed one is refused later."""
    # Release 0.2 wrote every key of a batch method, and never a preset.
    was_saved = "learner.ridge" in keys and not keys.keys() & {"preset", "learner.agent"}
    return _without_key(keys) if was_saved else keys


def _without_key(keys: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if key != KEY}


def sweep(tables: dict[str, Any]) -> dict[str, Any]:
    """Migrate a sweep file by dropping the removed key `drive_past_limit`. Its varied values become configurations."""
    entries = [{"format": 2, **entry} for entry in tables["compare"] or [{}]]  # So that `configuration` gets each.
    if KEY in (defaults := dotted_keys(tables.get("defaults"))):
        tables = tables | {"defaults": _without_key(defaults)}
    varied = dotted_keys(tables.get("vary"))
    if KEY not in varied or "preset" in tables:
        return tables | {"compare": entries}
    numbers = dict(enumerate(_new_cell_numbers(tables)))
    figures = [
        figure | ({"cells": [numbers.get(cell, cell) for cell in figure["cells"]]} if figure.get("cells") else {})
        for figure in tables["figure"]
    ]
    named = [
        entry | {"name": ", ".join(filter(None, [entry.get("name"), f"drive past limit = {str(value).lower()}"]))}
        for entry in entries
        for value in _varied_values(varied[KEY])
    ]
    return tables | {"vary": _without_key(varied), "compare": named, "figure": figures}


def results(arrays: dict[str, Any]) -> dict[str, Any]:
    """Migrate a saved comparison's arrays, renumbering its configurations to match the migrated sweep file."""
    text = str(arrays["sweep"].item()) if "sweep" in arrays else ""
    if KEY not in text or KEY not in dotted_keys((tables := tomllib.loads(text)).get("vary")):
        return arrays
    numbers, renumbered = _new_cell_numbers(tables), {}
    for name, array in arrays.items():
        if name.startswith("weights/"):
            _, cell, rest = name.split("/", 2)
            name = f"weights/{numbers[int(cell)]}/{rest}"
        renumbered[name] = array
    renumbered["runs"]["cell"] = np.take(numbers, arrays["runs"]["cell"])
    return renumbered


def _new_cell_numbers(tables: Mapping[str, Any]) -> list[int]:
    """Each configuration's index in a sweep after the migration that drops `drive_past_limit`, by its old index."""
    varied = dotted_keys(tables["vary"])
    shape = len(tables.get("compare") or [{}]), *(len(_varied_values(values)) for values in varied.values())
    old_numbers = np.moveaxis(np.arange(np.prod(shape)).reshape(shape), 1 + list(varied).index(KEY), 1)
    return np.argsort(old_numbers.ravel()).tolist()


def _varied_values(given: object) -> list[object]:
    return given if isinstance(given, list) else [each.strip() for each in str(given).split(",")]
