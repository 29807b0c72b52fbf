"""A laboratory for classic reinforcement learning on Mountain Car and Baird's counterexample."""

import importlib
from typing import TYPE_CHECKING, Any

from mcgui.students.registering import register_with_gymnasium

if TYPE_CHECKING:
    from mcgui.checking.marking import check
    from mcgui.core.errors import InputError
    from mcgui.experiments.evaluating import evaluate
    from mcgui.experiments.sweeps import sweep
    from mcgui.experiments.training import train
    from mcgui.marking.classes import mark
    from mcgui.storage.weights import load_policy

__all__ = ["InputError", "check", "evaluate", "load_policy", "mark", "sweep", "train"]

# Loaded on first use, so that `mcgui --help` and the window need not wait for them.
_HOMES = {
    "check": "checking.marking",
    "InputError": "core.errors",
    "evaluate": "experiments.evaluating",
    "load_policy": "storage.weights",
    "mark": "marking.classes",
    "sweep": "experiments.sweeps",
    "train": "experiments.training",
}

register_with_gymnasium()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mcgui' has no attribute {name!r}")
    return getattr(importlib.import_module(f"mcgui.{_HOMES[name]}"), name)
