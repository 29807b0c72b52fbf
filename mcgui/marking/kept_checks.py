"""The finished checks in a results folder, each under the digest of all that made it. They are JSON: no code runs."""

import dataclasses
import functools
import hashlib
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from mcgui.checking import results
from mcgui.checking.results import Check
from mcgui.learners.parts import derivation
from mcgui.storage.files import file_errors, write_bytes
from mcgui.storage.results_folders import UNFINISHED, ResultsFolder

KEPT = ".mcgui-checks.json"
_PARTS = f"{UNFINISHED}/check-{'[0-9a-f]' * 32}.json"
# A failure that may lie with the marker's computer, and be gone by the next marking.
_PASSING_FAULT = re.compile(
    "ModuleNotFoundError|ImportError|MemoryError|OSError|Its process ended|[Cc]annot (run|start)"
)
_CONTAINERS: dict[str, type] = {"tuple": tuple, "list": list, "dict": dict}
_RECORDS: dict[str, type] = {
    name: kind
    for module in (results, derivation)
    for name, kind in vars(module).items()
    if isinstance(kind, type) and (dataclasses.is_dataclass(kind) or issubclass(kind, tuple))
}
_UNREADABLE = OSError, ValueError, LookupError, TypeError, AttributeError


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


@functools.cache
def _version() -> str:
    """A digest of mcgui's own code, which changes more often than its version's number."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return digest(np.__version__, hashlib.sha256(b"".join(each.read_bytes() for each in files)).hexdigest())


class KeptChecks:
    """The checks of a folder's earlier and unfinished markings. A damaged one costs only the time to make it again.

    `settings` is a digest of the exercise and the options.
    """

    def __init__(self, folder: ResultsFolder, settings: str) -> None:
        self._folder, self._settings = folder, settings
        self._earlier: dict[str, object] = {}
        self._used: dict[str, object] = {}
        self._earlier_settings, self._earlier_students = "", list[str]()
        with suppress(*_UNREADABLE):
            kept = json.loads((folder.path / KEPT).read_bytes())
            self._earlier = dict(kept["results"])
            self._earlier_settings, self._earlier_students = kept["settings"], list(map(str, kept["students"]))
        for path in folder.path.glob(_PARTS):
            with suppress(*_UNREADABLE):
                self._earlier |= json.loads(path.read_bytes())

    def check_continued_by(self, students: Iterable[str]) -> None:
        """Refuse to replace results, unless they are those of the same marking with no other students."""
        if not self._earlier_settings:
            self._folder.check_empty()
        elif self._earlier_settings != self._settings:
            raise self._folder.refusal("marks for another exercise, or with other options")
        elif dropped := sorted(set(self._earlier_students) - set(students)):
            raise self._folder.refusal(f"marks of students who are not among these, such as {dropped[0]}")

    def get(self, inputs: str) -> object:
        """The result that was kept for these inputs, or None."""
        key = digest(_version(), self._settings, inputs)
        with suppress(*_UNREADABLE):
            result = _from_json(self._earlier[key])
            self._used[key] = self._earlier[key]
            return result
        return None

    def keep(self, inputs: str, result: Check | str) -> None:
        """Write a result to disk at once. Any thread may call this."""
        if isinstance(result, Check) and _PASSING_FAULT.search(f"{result.message} {result.result}"):
            return
        key = digest(_version(), self._settings, inputs)
        self._used[key] = _to_json(result)
        path = self._folder.path / UNFINISHED / f"check-{key}.json"
        with file_errors(path.parent, "write to"):
            path.parent.mkdir(exist_ok=True)
        write_bytes(path, json.dumps({key: self._used[key]}).encode())

    def unfinished(self) -> list[str]:
        """The names of the files that `write` makes needless."""
        parts = (path.relative_to(self._folder.path).as_posix() for path in self._folder.path.glob(_PARTS))
        return [*parts, *(name for name in self._folder.unfinished() if name.endswith(".partial"))]

    def write(self, fresh: Path, students: Iterable[str]) -> None:
        """Write this marking's results as one file, into the folder that is about to be published."""
        kept = {"settings": self._settings, "students": list(students), "results": dict(sorted(self._used.items()))}
        write_bytes(fresh / KEPT, json.dumps(kept).encode())


def _to_json(value: object) -> object:
    """Plain data in JSON's terms. Each dict that is returned has one key, which names the type that it stands for."""
    if isinstance(value, np.ndarray):
        return {"array": [value.tolist(), value.dtype.str]}
    if dataclasses.is_dataclass(value):
        return {type(value).__name__: [_to_json(getattr(value, each.name)) for each in dataclasses.fields(value)]}
    if isinstance(value, tuple | list):
        return {type(value).__name__: list(map(_to_json, value))}
    if isinstance(value, dict):
        return {"dict": list(map(_to_json, value.items()))}
    return value.item() if isinstance(value, np.generic) else value


def _from_json(value: object) -> object:
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind == "array":
        return np.array(*content)
    parts = list(map(_from_json, content))
    return _RECORDS[kind](*parts) if kind in _RECORDS else _CONTAINERS[kind](parts)
