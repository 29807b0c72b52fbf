"""The version of each kind of file, and the steps that bring an older one up to date.

A step is a function from one version's contents to the next's. It never imports what it describes: live code
changes, and an old file does not. Text inside an archive carries a version of its own, and is migrated as it is read.
"""

import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from mcgui.core.errors import InputError
from mcgui.storage.migrations import drive_past_limit
from mcgui.storage.migrations.configs_1 import configuration_1, sweep_1
from mcgui.storage.migrations.runs_1 import run_1

# An archive's arrays by name, a configuration's dotted keys (with `preset` and `edits`), or a sweep file's tables.
Contents = dict[str, Any]


def _results_1(arrays: Contents) -> Contents:
    """Migrate a sweep's results of version 1, which did not store the names of their outcomes."""
    return arrays | {"outcomes": np.array(["finished", "diverged", "singular", "failed"])}


def _with_forks(arrays: Contents) -> Contents:
    """Migrate a run that was saved before the steps of forks were stored, by giving its `history` an empty list."""
    return arrays | {"history": np.array(json.dumps({"forks": []} | json.loads(arrays["history"].item())))}


# To change a format, add a step to its list.
STEPS: dict[str, list[Callable[[Contents], Contents]]] = {
    "configuration": [configuration_1],
    "sweep": [sweep_1],
    "weights": [],
    "run": [run_1],
    "comparison": [_results_1],
    "runs": [_results_1],  # Those that an unfinished sweep has kept.
    "settings": [],
}
# After those steps come the changes that needed no new version: a key that is no longer written, or a new one.
_WITHIN_VERSION: dict[str, Callable[[Contents], Contents]] = {
    "configuration": drive_past_limit.configuration,
    "sweep": drive_past_limit.sweep,
    "run": _with_forks,
    "comparison": drive_past_limit.results,
    "runs": drive_past_limit.results,
}


def current_version(kind: str) -> int:
    return len(STEPS.get(kind, ())) + 1


def checked_version(kind: str, version: object, source: object) -> int:
    """A file's `format` as a whole number. Raises if it is none, or is newer than this release reads."""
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
    """A file's contents brought up to today's format, less the key `format`. Without that key they count as current."""
    contents = dict(contents)
    if "format" not in contents:
        return contents
    version = checked_version(kind, contents.pop("format"), source)
    for step in STEPS.get(kind, [])[version - 1 :]:
        contents = step(contents)
    return _WITHIN_VERSION.get(kind, dict)(contents)
