"""Registering the cars with Gymnasium, without importing it for those who never use it."""

import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType


class DefaultLimit(int):
    """The registered step limit, whose type tells it from a `max_episode_steps` that the user gave.

    Gymnasium registers one limit for a name, and ours depends on the variant. So `apply_variant` replaces this one.
    """


def _register() -> None:
    from gymnasium.envs.registration import WrapperSpec, register

    register(
        "mcgui/MountainCar-v0",
        "mcgui.students.environment:MountainCar",
        max_episode_steps=DefaultLimit(100_000),  # That of the default variant.
        additional_wrappers=(WrapperSpec("apply_variant", "mcgui.students.environment:apply_variant", {}),),
    )


class _RegisterOnImport:
    """An import hook that registers the cars as soon as Gymnasium has been imported.

    `gymnasium.make` imports mcgui to register it, which does nothing if mcgui was imported before Gymnasium.
    """

    searching = False

    def find_spec(self, name: str, *rest: object) -> ModuleSpec | None:
        if name != "gymnasium" or self.searching:
            return None
        self.searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.searching = False
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_register(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == name:  # A loader may serve other modules too.
                    _register()

            spec.loader.exec_module = execute_and_register  # type: ignore[method-assign]
        return spec


def register_with_gymnasium() -> None:
    """Register the cars now if Gymnasium is imported, and otherwise when it is."""
    if sys.modules.get("gymnasium"):
        _register()
    else:
        sys.meta_path.insert(0, _RegisterOnImport())
