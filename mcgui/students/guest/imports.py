"""Import hooks: changing a library once the program imports it, and giving the program one that its Python lacks."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from collections.abc import Callable, Mapping
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

lent: dict[str, str] = {}  # The host's folder for each package that this Python may lack.


class Finder:
    """An entry of `sys.meta_path` that asks a function for the spec of a module's name."""

    def __init__(self, find: Callable[[str], ModuleSpec | None]) -> None:
        self._find = find

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return self._find(name)


def after_import(name: str, change: Callable[[ModuleType], object]) -> None:
    """Call `change` with this module as soon as it has been imported, or now if it has been."""
    if module := sys.modules.get(name):
        change(module)
        return
    searching = False

    def find(wanted: str) -> ModuleSpec | None:
        nonlocal searching
        if wanted != name or searching:
            return None
        searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            searching = False
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_change(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == name:  # A loader may serve other modules too.
                    change(module)

            spec.loader.exec_module = execute_and_change  # type: ignore[method-assign]
        return spec

    sys.meta_path.insert(0, Finder(find))


def lend(folders: Mapping[str, str]) -> None:
    """Make each named package importable from mcgui's own installation, if the user's Python does not have it."""
    lent.update(folders)
    if sys.version_info >= (3, 10):  # Gymnasium needs that.
        sys.meta_path.append(Finder(lambda name: PathFinder.find_spec(name, [lent[name]]) if name in lent else None))


def alias(name: str, real: str) -> None:
    """Make `import name`, and the import of its submodules, give the package `real` and its own."""

    class Alias:
        def create_module(self, spec: ModuleSpec) -> None: ...

        def exec_module(self, module: ModuleType) -> None:
            sys.modules[module.__name__] = importlib.import_module(real + module.__name__[len(name) :])

    def find(wanted: str) -> ModuleSpec | None:
        return ModuleSpec(wanted, Alias()) if f"{wanted}.".startswith(f"{name}.") else None  # type: ignore[arg-type]

    sys.meta_path.insert(0, Finder(find))


def patch(owner: object, **members: object) -> None:
    """Set attributes of a library's module or class."""
    for name, member in members.items():
        setattr(owner, name, member)
