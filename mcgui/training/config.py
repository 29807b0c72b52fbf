"""A complete, valid configuration, and how users' keys are laid over one."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from mcgui.core.errors import InputError, unknown
from mcgui.core.parameters import Parameter, Settings
from mcgui.envs.baird import BairdSettings
from mcgui.envs.car import VARIANTS, CarSettings
from mcgui.features.base import FeatureSettings, feature_kinds
from mcgui.learners.parts.base import MAX_WEIGHTS, Family, LearnerSettings, learner_kinds
from mcgui.training.budgets import BUDGETS, MAX_STEPS, RunSettings

TABLES = ("env", "features", "learner", "run")
BAIRD = "baird"
MAX_EDITS = 1000


class Edit(NamedTuple):
    """A live parameter's new value, in force once `step` steps have been made."""

    step: int
    key: str
    value: Any


@dataclass(frozen=True)
class Config:
    variant: str
    env: Any  # CarSettings or BairdSettings.
    features: FeatureSettings | None
    learner: Any  # A LearnerSettings of some family.
    run: RunSettings
    edits: tuple[Edit, ...] = ()

    @staticmethod
    def of(keys: Mapping[str, Any]) -> "Config":
        """The configuration with these dotted keys, and defaults for the rest."""
        return _resolve(None, keys)

    @property
    def family(self) -> Family:
        return self.learner.family

    @property
    def parts(self) -> list[Settings]:
        return [part for part in (self.env, self.features, self.learner, self.run) if part is not None]

    def parameters(self) -> dict[str, Parameter]:
        return {each.key: each for part in self.parts for each in part.parameters().values()}

    def choices(self) -> dict[str, list[str]]:
        """The keys that choose a whole part, and what may be chosen from here."""
        choices = {"env.variant": [BAIRD] if self.variant == BAIRD else [*VARIANTS], "learner.kind": [*learner_kinds()]}
        return choices | ({"features.kind": [*feature_kinds()]} if self.features else {})

    def flat(self) -> dict[str, Any]:
        """Every key and value. `Config.of` gives this configuration back, but for its edits."""
        keys = {"env.variant": self.variant, "learner.kind": self.learner.kind}
        keys |= {"features.kind": self.features.kind} if self.features else {}
        keys |= {f"{part.table}.{name}": value for part in self.parts for name, value in part.values().items()}
        return dict(sorted(keys.items(), key=lambda item: TABLES.index(item[0].partition(".")[0])))

    def changed(self, keys: Mapping[str, Any]) -> "Config":
        """With these dotted keys on top. A variant or a kind first brings its own values."""
        if not keys:
            return self
        config = _resolve(self, keys)
        return config.with_edits(self.edits) if self.edits else config

    def differences(self, base: "Config") -> dict[str, Any]:
        """Few keys that, laid over `base`, give this configuration."""
        base, keys = replace(base, edits=()), self.flat()
        for key in reversed(list(keys)):
            fewer = {other: value for other, value in keys.items() if other != key}
            with contextlib.suppress(InputError):
                if base.changed(fewer).flat() == self.flat():
                    keys = fewer
        return keys

    def with_edits(self, edits: Any) -> "Config":
        """With these edits in place of its own. Each is checked, and its value made clean."""
        if len(edits) > MAX_EDITS:
            raise InputError(f"A run can hold {MAX_EDITS} edits at most.")
        live = {key: each for key, each in self.parameters().items() if each.live and not key.startswith("run.")}
        current, clean = replace(self, edits=()), []
        for step, key, value in edits:
            if isinstance(step, bool) or not isinstance(step, int | float) or not 1 <= step <= MAX_STEPS or step % 1:
                raise InputError(f"The step of an edit cannot be {step}. It must be a whole number, at least 1.")
            if (name := plain_key(key)) not in live:
                raise unknown("key for an edit in mid-run", key, live)
            clean.append(Edit(int(step), name, current.changed({name: value}).flat()[name]))
        return replace(self, edits=tuple(sorted(clean, key=lambda edit: edit.step)))

    def at_step(self, step: int) -> "Config":
        """The values in force once `step` steps have been made."""
        if not self.edits:
            return self
        return replace(self, edits=()).changed({edit.key: edit.value for edit in self.edits if edit.step <= step})

    def weight_meaning(self) -> tuple[Any, ...]:
        """Weights can be carried from one configuration to another only if this is the same in both."""
        if self.features:
            return self.features, self.env.track, self.features.is_random and self.run.seed
        if self.family == "prediction":
            return (BAIRD,)
        return self.learner.kind, self.env.track, self.learner.weight_count(None)

    def title(self) -> str:
        return f"{self.learner.title} · {self.features.title}" if self.features else self.learner.title


def plain_key(key: object) -> str:
    """A dotted key as people type it, made clean."""
    return "".join(str(key).split()).lower().replace("-", "_")


def _by_table(keys: Mapping[str, Any], base: Config | None) -> dict[str, dict[str, Any]]:
    tables: dict[str, dict[str, Any]] = {table: {} for table in TABLES}
    for key, value in keys.items():
        table, _, name = plain_key(key).partition(".")
        if table not in tables or not name:
            known = (base or Config.of({})).flat()
            same_name = [each for each in known if each.endswith(f".{name or table}")]
            raise unknown("key", key, same_name or known)
        tables[table][name] = value
    return tables


def _chosen(given: dict[str, Any], table: str, name: str, allowed: Any) -> str | None:
    if name not in given:
        return None
    choice = plain_key(given.pop(name)).replace("_", "-")
    if choice not in allowed:
        raise unknown(f"{table}.{name}", choice, allowed)
    return choice


def _resolve(base: Config | None, keys: Mapping[str, Any]) -> Config:
    given = _by_table(keys, base)
    kind = _chosen(given["learner"], "learner", "kind", learner_kinds())
    learner_type = learner_kinds()[kind or (base.learner.kind if base else "sarsa")]
    variant, env = _resolve_env(base, given["env"], learner_type)
    features = _resolve_features(base, given["features"], learner_type)

    same_learner = base is not None and type(base.learner) is learner_type
    values = base.learner.values() if base and same_learner else {}
    learner = learner_type.read(values | given["learner"])
    if features and not (same_learner and base and _same_scale(features, base.features)):
        learner = learner_type.read(values | _suited(learner, features, env) | given["learner"])

    budget = {"seed": base.run.seed, "runs": base.run.runs} if base else {}
    if base and base.family == learner.family and base.learner.default_run == learner.default_run:
        budget = base.run.values()
    run = BUDGETS[learner.family].read(learner.default_run | budget | given["run"])

    if (weights := learner.weight_count(features)) > MAX_WEIGHTS:
        raise InputError(f"features: these would need {weights:,} weights. The limit is {MAX_WEIGHTS:,}.")
    if features:
        learner.check_features(features)
    return Config(variant, env, features, learner, run)


def _suited(learner: LearnerSettings, features: FeatureSettings, env: CarSettings) -> dict[str, Any]:
    """Very faint features call for a step size past its limit, and users cannot be refused what they never gave."""
    suited = learner.suited_to(features, env.track)
    if "step_size" in suited:
        suited["step_size"] = min(suited["step_size"], learner.parameters()["step_size"].limits["le"])
    return suited


def _resolve_env(base: Config | None, given: dict[str, Any], learner: type[LearnerSettings]) -> Any:
    allowed = [BAIRD] if learner.family == "prediction" else [*VARIANTS]
    variant = _chosen(given, "env", "variant", [*VARIANTS, BAIRD])
    if variant and variant not in allowed:
        raise InputError(
            f"env.variant {variant} does not fit learner.kind {learner.kind}, which runs on {', '.join(allowed)}."
        )
    if base and not variant and base.variant in allowed:
        return base.variant, type(base.env).read(base.env.values() | given)
    variant = variant or allowed[0]
    return variant, BairdSettings.read(given) if variant == BAIRD else CarSettings.read(VARIANTS[variant] | given)


def _resolve_features(
    base: Config | None, given: dict[str, Any], learner: type[LearnerSettings]
) -> FeatureSettings | None:
    if learner.default_features is None:
        if given:
            raise InputError(
                f"features.{next(iter(given))} does not fit learner.kind {learner.kind}, which has its own features. "
                "Leave the features table empty."
            )
        return None
    kept = base.features if base and base.family == learner.family else None
    kind = _chosen(given, "features", "kind", feature_kinds()) or (kept.kind if kept else learner.default_features)
    return feature_kinds()[kind].read((kept.values() if kept and kept.kind == kind else {}) | given)


def _same_scale(features: FeatureSettings, old: FeatureSettings | None) -> bool:
    return type(features) is type(old) and all(
        getattr(features, name) == getattr(old, name) for name in features.rescaling
    )
