"""Copies of all that a student's agent can change: itself, its file's variables, and the global generators."""

import io
import pickle
import random
import threading
from collections.abc import Sequence
from types import BuiltinFunctionType, FunctionType, GeneratorType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from mcgui.agents.task import Space

_SHARED = (type, ModuleType, FunctionType, Space, io.IOBase, type(threading.Lock()), type(threading.RLock()))
_PLAIN = (int, float, str, tuple, list, dict)
_CLASS_DATA = (int, float, list, dict, set, np.ndarray, np.random.Generator, random.Random)


class Generators(NamedTuple):
    """The state of the global ones, of `random` and numpy."""

    python: Any
    numpy: Any

    @staticmethod
    def now() -> "Generators":
        return Generators(random.getstate(), np.random.get_state())

    @staticmethod
    def seeded(seed: int) -> "Generators":
        words = divmod(seed, 2**32)[::-1] if seed >= 2**32 else seed
        return Generators(random.Random(seed).getstate(), np.random.RandomState(words).get_state())

    def install(self) -> None:
        random.setstate(self.python)
        np.random.set_state(self.numpy)


def variables_of(modules: Sequence[ModuleType]) -> list[tuple[Any, str, Any]]:
    """The owner, name and value of each piece of data in these modules and their classes."""
    found: list[tuple[Any, str, Any]] = []
    for module in modules:
        for name, value in vars(module).items():
            if isinstance(value, type) and value.__module__ == module.__name__:
                members = vars(value).items()
                found += [(value, key, each) for key, each in members if type(each) in _CLASS_DATA and key[0] != "_"]
            elif not (name.startswith("__") or isinstance(value, ModuleType | type) or _is_borrowed(value, modules)):
                found.append((module, name, value))
    return found


def _is_borrowed(value: Any, modules: Sequence[ModuleType]) -> bool:
    """A function, or something else that is called and whose class is not the student's."""
    return callable(value) and type(value).__module__ not in {module.__name__ for module in modules}


class Copy(pickle.Pickler):
    """A deep copy, held in memory as bytes and never written. Unlike `deepcopy`, it can tell when it is not exact."""

    def __init__(self, original: Any) -> None:
        self._bytes = io.BytesIO()
        super().__init__(self._bytes, pickle.HIGHEST_PROTOCOL)
        self.exact = True  # Whether the copy would go on learning just as the original does.
        self._shared: list[Any] = []
        self._views: dict[int, np.ndarray] = {}
        self.dump(original)
        self.clear_memo()
        self._views.clear()

    @property
    def size(self) -> int:
        return self._bytes.getbuffer().nbytes

    def persistent_id(self, part: Any) -> int | None:
        if type(part) in _PLAIN:
            return None
        if isinstance(part, np.ndarray):
            owner = part.base if isinstance(part.base, np.ndarray) else part
            if self._views.setdefault(id(owner), part) is not part:  # The copies would no longer share memory.
                self.exact = False
            return None
        if isinstance(part, GeneratorType) or (isinstance(part, FunctionType) and part.__closure__):
            self.exact = False
        elif not (isinstance(part, _SHARED) or _is_global_generator(part)):
            return None
        self._shared.append(part)
        return len(self._shared) - 1

    def fresh(self) -> Any:
        reader = _Reader(io.BytesIO(self._bytes.getvalue()))
        reader.shared = self._shared
        return reader.load()


class _Reader(pickle.Unpickler):
    shared: list[Any]

    def persistent_load(self, number: int) -> Any:
        return self.shared[number]


def _is_global_generator(part: Any) -> bool:
    owner = part.__self__ if isinstance(part, BuiltinFunctionType) else part
    return owner is random.random.__self__ or owner is np.random.random.__self__  # type: ignore[attr-defined]
