"""Configurations and sweep files of version 1."""

from collections.abc import Mapping
from typing import Any

_OLD_ORDER = {"learner.choice": "before"}
_CHOSE_BEFORE = ("q-learning", "expected-sarsa", "neural-q", "neural-q-shaped", "dqn")  # Kinds, and their presets.
_ON_BAIRD = ("td", "tdc", "emphatic-td")
# Baird's defaults were written as numbers, and now follow the number of states.
_FOLLOW_THE_STATES: dict[str, tuple[Any, Any]] = {
    "env.behaviour_solid": (1 / 7, "auto"),
    "learner.initial_weights": ([1, 1, 1, 1, 1, 1, 10, 1], []),
}


def _normalised_name(name: object) -> str:
    return "".join(str(name).split()).lower().replace("_", "-")


def dotted_keys(tables: object) -> dict[str, Any]:
    """Nested tables as dotted keys, in lower case."""
    keys: dict[str, Any] = {}
    for name, value in tables.items() if isinstance(tables, Mapping) else ():
        inner = {f"{name}.{key}": each for key, each in value.items()} if isinstance(value, Mapping) else {name: value}
        keys |= {_normalised_name(key).replace("-", "_"): each for key, each in inner.items()}
    return keys


def configuration_1(keys: dict[str, Any]) -> dict[str, Any]:
    """Migrate a configuration of version 1, by stating what it implied: when actions are chosen, and the problem."""
    kind, preset = _normalised_name(keys.get("learner.kind", "")), _normalised_name(keys.get("preset", ""))
    implied = dict(_OLD_ORDER) if (kind or preset) in _CHOSE_BEFORE else {}
    if kind and preset and (kind in _ON_BAIRD) != preset.startswith("baird"):
        implied["env.variant"] = "baird" if kind in _ON_BAIRD else "textbook"
    followers = {key: now for key, (then, now) in _FOLLOW_THE_STATES.items() if key in keys and keys[key] == then}
    return implied | keys | followers


def sweep_1(tables: dict[str, Any]) -> dict[str, Any]:
    """Migrate a sweep file of version 1. Its configurations are migrated later, once they have the shared keys."""
    kinds = _normalised_name(dotted_keys(tables.get("vary")).get("learner.kind", ""))
    implied = {"defaults": _OLD_ORDER} if any(kind in kinds for kind in _CHOSE_BEFORE) else {}
    return implied | tables | {"compare": [{"format": 1, **entry} for entry in tables["compare"] or [{}]]}
