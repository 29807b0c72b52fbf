"""Saving finished checks, so that marking again does only what is new. They are JSON, so reading them runs no code."""

import dataclasses
import functools
import hashlib
import json
import re
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from mcgui.checking import results
from mcgui.checking.results import Check
from mcgui.learners.parts import derivation
from mcgui.marking.feedback import GRADES
from mcgui.storage.files import file_errors, write_bytes
from mcgui.storage.results_folders import ResultsFolder

_NAME, _LAST_MARKING = ".mcgui-checks.jsonl", "last marking"
# A failure that may lie with the marker's computer, and be gone by the next marking.
_MARKERS_FAULT = re.compile(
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
    """A short hash of some values' text."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


@functools.cache
def _code_version() -> str:
    """A digest of mcgui's own code, which changes more often than its version's number."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return digest(np.__version__, hashlib.sha256(b"".join(each.read_bytes() for each in files)).hexdigest())


class CheckCache:
    """The finished checks that are stored in a marks folder, so that marking again can reuse them.

    `settings` is a digest of the exercise and the options. The file has a line for each check.
    """

    def __init__(self, folder: ResultsFolder, settings: str) -> None:
        self._folder, self._path, self._settings = folder, folder.path / _NAME, settings
        # Lines by their keys. Parsed, a large class's are so many objects that collecting garbage stalls the window.
        self._earlier, self._used = dict[str, bytes](), dict[str, bytes]()
        self._writing = threading.Lock()
        with suppress(OSError):
            for line in self._path.read_bytes().splitlines():
                with suppress(*_UNREADABLE):
                    self._earlier |= dict.fromkeys(json.loads(line).keys(), line)

    def refuse_other_marks(self, students: Iterable[str]) -> None:
        """Raise an InputError if the folder's results are not those of the same marking, or have other students."""
        last = json.loads(self._earlier.get(_LAST_MARKING, b"{}"))
        match last.get(_LAST_MARKING) if GRADES in self._folder.present() else None:
            case [self._settings, list(earlier)]:
                if dropped := sorted(set(map(str, earlier)) - set(students)):
                    raise self._folder.refusal(f"marks of students who are not among these, such as {dropped[0]}")
            case [_, _]:
                raise self._folder.refusal("marks for another exercise, or with other options")
            case _:
                self._folder.check_empty()

    def get(self, inputs: str) -> object:
        """The stored check of a program with these inputs, or None."""
        key = digest(_code_version(), self._settings, inputs)
        with suppress(*_UNREADABLE):
            result = _from_json(json.loads(self._earlier[key])[key])
            self._used[key] = self._earlier[key]
            return result
        return None

    def keep(self, inputs: str, result: Check | str) -> None:
        """Store a finished check on disk at once. Any thread may call this."""
        if isinstance(result, Check) and _MARKERS_FAULT.search(f"{result.message} {result.result}"):
            return
        key = digest(_code_version(), self._settings, inputs)
        self._used[key] = json.dumps({key: _to_json(result)}).encode()
        with self._writing, file_errors(self._path, "write"), self._path.open("ab") as file:
            file.write(b"\n" + self._used[key])  # A line that was cut short spoils no other.

    def finish(self, students: Iterable[str]) -> None:
        """Record whose marks the folder now holds, and drop the checks that this marking did not use."""
        last = json.dumps({_LAST_MARKING: [self._settings, list(students)]}).encode()
        write_bytes(self._path, b"\n".join([*sorted(self._used.values()), last]))


def _to_json(value: object) -> object:
    """Convert a check's plain data to JSON, with each tuple or dataclass wrapped in a dict that names its type."""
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
