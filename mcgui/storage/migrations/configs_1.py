"""Configurations and sweep files of version 1."""

from collections.abc import Mapping
from typing import Any

_OLD_ORDER = {"learner.choice": "before"}
_CHOSE_BEFORE = ("q-learning", "expected-sarsa", "neural-q", "dqn")
_PRESETS_THAT_CHOSE_BEFORE = (*_CHOSE_BEFORE, "neural-q-shaped")
_ON_BAIRD = ("td", "tdc", "emphatic-td")


def _plain(name: object) -> str:
    return "".join(str(name).split()).lower().replace("_", "-")


def configuration_1(keys: dict[str, Any]) -> dict[str, Any]:
    """The next action was chosen before the update, and a learner of the other problem brought that problem."""
    kind, preset = _plain(keys.get("learner.kind", "")), _plain(keys.get("preset", ""))
    implied = {}
    if kind in _CHOSE_BEFORE or (not kind and preset in _PRESETS_THAT_CHOSE_BEFORE):
        implied |= _OLD_ORDER
    if kind and preset and (kind in _ON_BAIRD) != preset.startswith("baird"):
        implied["env.variant"] = "baird" if kind in _ON_BAIRD else "textbook"
    return implied | keys


def sweep_1(tables: dict[str, Any]) -> dict[str, Any]:
    """Each of its configurations is of version 1, and is migrated once the shared keys have been laid under it."""
    implied = {"defaults": _OLD_ORDER} if _varies_learner(tables.get("vary")) else {}
    return implied | tables | {"compare": [{"format": 1, **entry} for entry in tables["compare"] or [{}]]}


def _varies_learner(vary: object, prefix: str = "") -> bool:
    return isinstance(vary, Mapping) and any(
        _plain(f"{prefix}{key}") == "learner.kind" or _varies_learner(values, f"{key}.") for key, values in vary.items()
    )
