"""Putting a program's data back as it was, in place. Nothing is replaced by a copy, so all references stay true."""

from __future__ import annotations

import functools
import operator
import random
import sys
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from types import FunctionType, MethodType, ModuleType

import numpy as np

from . import files
from .imports import patch
from .seeds import RandomState

_LONGEST_SEARCHED = 10_000  # A longer container, such as a replay buffer, is put back but not searched.
_SEARCHED = ("gym", "types", "argparse")  # Environments, spaces and namespaces.
_UNCHANGING = frozenset({int, float, bool, str, bytes, type(None)})


class Undo:
    """A backup, restorable in place, of all arrays, containers, generators and objects reachable from `roots`."""

    def __init__(self, roots: Iterable[object], *, with_generators: bool = True) -> None:
        self._steps: list[Callable[[], object]] = []
        self.work = 0  # About as many lines of Python take as long as saving all this, or one pass over it.
        waiting, seen = list(roots), {}
        if with_generators:
            generators = RandomState.now()
            self._steps.append(generators.install)
            waiting.append(getattr(generators.entropy, "__self__", None))
        while waiting:
            if type(part := waiting.pop()) not in _UNCHANGING and id(part) not in seen:
                seen[id(part)] = part  # Holding it keeps its id from being used again.
                inner = self._save(part)
                self.work += 2 + len(inner) // 8 + (part.nbytes // 4096 if isinstance(part, np.ndarray) else 0)
                waiting += inner if len(inner) <= _LONGEST_SEARCHED else []

    def __call__(self) -> None:
        """Restore all the saved contents in place. This can be repeated."""
        for step in self._steps:
            step()

    def _save(self, part: object) -> list[object]:
        """Note how to restore one object, and return those that it holds."""
        later = lambda *call, **keywords: self._steps.append(functools.partial(*call, **keywords))  # noqa: E731
        if isinstance(part, np.ndarray):
            if part.flags.writeable:
                later(np.copyto, part, part.copy())
        elif isinstance(part, (dict, set)):
            later(_refill, part, part.update, dict(part) if isinstance(part, dict) else set(part))
            return list(part.values()) if isinstance(part, dict) else []
        elif isinstance(part, (list, deque)):
            later(_refill, part, part.extend, list(part))
            return list(part)
        elif isinstance(part, tuple):
            return list(part)
        elif isinstance(part, np.random.Generator):
            later(patch, part.bit_generator, state=part.bit_generator.state)
        elif isinstance(part, np.random.RandomState):
            later(part.set_state, part.get_state())
        elif type(part) is random.Random:
            later(part.setstate, part.getstate())
        elif isinstance(part, MethodType):
            return [part.__self__]
        elif isinstance(part, FunctionType):
            contents = []
            for cell in part.__closure__ or () if files.is_users(part.__code__.co_filename) else ():
                with suppress(ValueError):  # It is still empty.
                    contents.append(cell.cell_contents)
                    later(patch, cell, cell_contents=cell.cell_contents)
            return contents
        elif isinstance(part, ModuleType):
            if files.is_users(getattr(part, "__file__", None) or ""):
                later(vars(part).update, dict(vars(part)))
                return [value for name, value in vars(part).items() if not name.startswith("__")]
        elif isinstance(part, type):
            if is_users_class(part):
                data = {name: value for name, value in vars(part).items() if not name.startswith("_")}
                later(patch, part, **{name: value for name, value in data.items() if type(value) in _UNCHANGING})
                return list(data.values())
        elif hasattr(type(part), "named_buffers"):  # A PyTorch module. `data` is hidden from the gradients' checks.
            for buffer in part.buffers(recurse=False):  # type: ignore[attr-defined]
                later(buffer.data.copy_, buffer.data.clone())
            return [vars(part)]
        elif (is_users_class(type(part)) or type(part).__module__.startswith(_SEARCHED)) and hasattr(part, "__dict__"):
            return [vars(part), type(part)]
        return []


def is_users_class(kind: type) -> bool:
    """Whether the class, or one of its methods, was written in a user's file or notebook."""
    paths = [each.__code__.co_filename for each in vars(kind).values() if isinstance(each, FunctionType)]
    paths.append(getattr(sys.modules.get(kind.__module__), "__file__", None) or "")
    return kind.__module__ == "__main__" or any(map(files.is_users, paths))


def _refill(container: dict | set | list | deque, add: Callable[..., None], contents: dict | set | list) -> None:
    """Put a container's contents back. An unchanged one is left alone, since the program may be iterating over it."""
    if isinstance(container, dict) and isinstance(contents, dict):
        is_same = all(map(operator.is_, container.values(), contents.values()))
    else:
        is_same = container == contents if isinstance(container, set) else all(map(operator.is_, container, contents))
    if not (is_same and len(container) == len(contents)):
        container.clear()
        add(contents)
