"""Registering the cars with Gymnasium, without importing it for those who never use it."""

import importlib.util
import sys
from importlib.machinery import ModuleSpec
from typing import Any


def _register(gymnasium: Any) -> None:
    gymnasium.register("mcgui/MountainCar-v0", "mcgui.agents.environment:MountainCar")


class _AfterImport:
    """`gymnasium.make` imports mcgui to register it, which does nothing if mcgui was imported before Gymnasium."""

    searching = False

    def find_spec(self, name: str, *rest: Any) -> ModuleSpec | None:
        if name != "gymnasium" or self.searching:
            return None
        self.searching = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self.searching = False
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_register(module: Any) -> None:
                execute(module)
                if module.__name__ == name:  # A loader may serve other modules too.
                    _register(module)

            spec.loader.exec_module = execute_and_register
        return spec


def register_with_gymnasium() -> None:
    if gymnasium := sys.modules.get("gymnasium"):
        _register(gymnasium)
    else:
        sys.meta_path.insert(0, _AfterImport())
