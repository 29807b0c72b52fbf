"""Configurations and sweep files of version 1."""

from collections.abc import Mapping
from typing import Any

_OLD_ORDER = {"learner.choice": "before"}
_OLD_DRIVES = {"learner.drive_past_limit": True}
_CHOSE_BEFORE = ("q-learning", "expected-sarsa", "neural-q", "neural-q-shaped", "dqn")  # Kinds, and their presets.
_IN_BATCHES = ("fitted-q", "lspi")
_ON_BAIRD = ("td", "tdc", "emphatic-td")
_CUT_AT_200 = ("gymnasium", "gymnasium-shaped", "neural-q", "neural-q-shaped", "dqn")  # Variants, and presets on them.
# Baird's defaults were written as numbers, and now follow the number of states.
_FOLLOW_THE_STATES: dict[str, tuple[Any, Any]] = {
    "env.behaviour_solid": (1 / 7, "auto"),
    "learner.initial_weights": ([1, 1, 1, 1, 1, 1, 10, 1], []),
}
_LIMIT_VARIES = "limit_varies"  # What a sweep tells its configurations.


def _plain(name: object) -> str:
    return "".join(str(name).split()).lower().replace("_", "-")


def _dotted(tables: object) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    for name, value in tables.items() if isinstance(tables, Mapping) else ():
        inner = {f"{name}.{key}": each for key, each in value.items()} if isinstance(value, Mapping) else {name: value}
        keys |= {_plain(key).replace("-", "_"): each for key, each in inner.items()}
    return keys


def _may_cut_drives(keys: Mapping[str, Any]) -> bool:
    """Whether the step limit may be under the 1000 steps that every greedy drive had."""
    usual = 200 if _plain(keys.get("env.variant", keys.get("preset"))) in _CUT_AT_200 else 100_000
    limit = keys.get("env.max_steps", usual)
    return not isinstance(limit, int | float) or limit < 1000 or "max-steps" in _plain(keys.get("edits"))


def configuration_1(keys: dict[str, Any]) -> dict[str, Any]:
    """Write out what was implied: the order of choosing, drives past the limit, and the problem that a kind brought."""
    kind, preset = _plain(keys.get("learner.kind", "")), _plain(keys.get("preset", ""))
    limit_varies, implied = keys.pop(_LIMIT_VARIES, False), dict[str, Any]()
    if (kind or preset) in _CHOSE_BEFORE:
        implied |= _OLD_ORDER
    if (kind or preset) in _IN_BATCHES and (limit_varies or _may_cut_drives(keys)):
        implied |= _OLD_DRIVES
    if kind and preset and (kind in _ON_BAIRD) != preset.startswith("baird"):
        implied["env.variant"] = "baird" if kind in _ON_BAIRD else "textbook"
    followers = {key: now for key, (then, now) in _FOLLOW_THE_STATES.items() if key in keys and keys[key] == then}
    return implied | keys | followers


def sweep_1(tables: dict[str, Any]) -> dict[str, Any]:
    """Each of its configurations is of version 1, and is migrated once the shared keys have been laid under it."""
    varied, entries = _dotted(tables.get("vary")), tables["compare"] or [{}]
    limit_varies = "env.max_steps" in varied or "env.variant" in varied
    implied = {}
    if "learner.kind" in varied:
        kinds, defaults = _plain(varied["learner.kind"]), dict[str, Any]()
        if any(kind in kinds for kind in _CHOSE_BEFORE):
            defaults |= _OLD_ORDER
        may_cut = limit_varies or any(_may_cut_drives(_dotted(tables) | _dotted(entry)) for entry in entries)
        if may_cut and any(kind in kinds for kind in _IN_BATCHES):
            defaults |= _OLD_DRIVES
        implied["defaults"] = defaults
    return implied | tables | {"compare": [{"format": 1, _LIMIT_VARIES: limit_varies, **entry} for entry in entries]}
