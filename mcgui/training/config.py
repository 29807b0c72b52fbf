"""Config, a complete and valid configuration, and the code that applies a user's dotted keys to one."""

import contextlib
import functools
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeGuard

from typing_extensions import TypeVar

from mcgui.core.capabilities import ANY_TABLE, TABLE_NAMES, Has
from mcgui.core.errors import InputError, unknown
from mcgui.core.parameters import Kind, Parameter, Settings
from mcgui.envs.base import ProblemSettings, problem_variants, variant_defaults
from mcgui.envs.car import CarSettings
from mcgui.envs.chain import ChainModel, model_of
from mcgui.features.base import FeatureSettings, feature_kinds
from mcgui.learners.parts.base import MAX_WEIGHTS, LearnerSettings, Setup, all_learner_kinds, learner_kinds
from mcgui.learners.parts.online import OnlineSettings
from mcgui.learners.parts.own import KIND, Description, OwnSettings, own_settings
from mcgui.learners.parts.prediction import PredictionSettings
from mcgui.training.budgets import BUDGETS, MAX_STEPS, RunSettings, ScriptBudget
from mcgui.training.exercises import Exercise

TABLES = ("env", "features", "learner", "program", "run")
MAX_EDITS = 1000
LearnerType = TypeVar("LearnerType", bound=LearnerSettings, default=LearnerSettings, covariant=True)


class Edit(NamedTuple):
    """A change of one parameter in mid-run, which takes effect once `step` steps have been made."""

    step: int
    key: str
    value: Any


@dataclass(frozen=True)
class Config(Generic[LearnerType]):
    """A complete and valid configuration: problem, features, learner, budget, and edits in mid-run."""

    variant: str
    env: ProblemSettings
    features: FeatureSettings | None
    learner: LearnerType
    run: RunSettings
    edits: tuple[Edit, ...] = ()
    exercise: Exercise = field(default=Exercise(), compare=False)

    @staticmethod
    def of(keys: Mapping[str, object]) -> "Config":
        """The configuration with these dotted keys, and defaults for the rest."""
        return _resolve(None, keys)

    @cached_property
    def offers(self) -> Has:
        return self.env.offers | self.learner.offers | (self.features.offers if self.features else Has.NOTHING)

    @cached_property
    def table_kind(self) -> Has:
        """The flag that says what a row of the run's log is: an episode, an iteration or a chain's errors."""
        return self.offers & ANY_TABLE

    @property
    def table_name(self) -> str:
        return TABLE_NAMES[self.table_kind]

    @property
    def pass_mark(self) -> float | None:
        """The greedy return that counts as solved: the file's own `pass`, or else the problem's, if it has one."""
        own = self.exercise.pass_mark
        return self.env.pass_mark if own is None else own

    @property
    def weight_count(self) -> int:
        return self.learner.weight_count(self.setup())

    @cached_property
    def longest_episode(self) -> int:
        """The highest step limit that is ever in force, live edits included."""
        return max([self.env.step_limit, *(edit.value for edit in self.edits if edit.key == "env.max_steps")])

    @property
    def car(self) -> CarSettings:
        """The problem's settings, as those of a car. Needs `Has.HILL`."""
        assert isinstance(self.env, CarSettings)
        return self.env

    @property
    def given_chain(self) -> ChainModel:
        """The problem's Markov chain, with its own features and policies. Needs `Has.CHAIN`."""
        return model_of(self.env)

    @property
    def learned_chain(self: "ChainConfig") -> ChainModel:
        """The Markov chain with the chosen features, and the evaluated policy as its target."""
        return self.learner.model(self.setup())

    @property
    def description(self) -> Description | None:
        """The description of the user's agent or script that is the learner. None for a built-in method."""
        return self.learner.about if isinstance(self.learner, OwnSettings) else None

    @property
    def program_name(self) -> str:
        """The name of the user's file or class that is the learner. Empty for a built-in method."""
        return self.description.name if self.description else ""

    @property
    def program_digest(self) -> str:
        """The digest of the user's program that is the learner. Empty for a built-in method."""
        return self.description.digest if self.description else ""

    def setup(self, seed: int | None = None) -> Setup:
        return Setup(self.env, self.features, self.run.seed if seed is None else seed)

    @property
    def parts(self) -> list[Settings]:
        """The settings of the problem, the features if there are any, the learner and the run."""
        return [part for part in (self.env, self.features, self.learner, self.run) if part is not None]

    def parameters(self) -> dict[str, Parameter]:
        return {each.key: each for part in self.parts for each in part.parameters().values()}

    def choices(self) -> dict[str, list[str]]:
        """The allowed values of `env.variant`, `learner.kind` and `features.kind`, given the other settings."""
        variants = [each for each in problem_variants() if self.learner.kind in _learners_on(each, type(self.learner))]
        choices = {"env.variant": variants, "learner.kind": [*_learners_on(self.variant, type(self.learner))]}
        return choices | ({"features.kind": [*feature_kinds(self.env.offers)]} if self.features else {})

    def flat(self) -> dict[str, Any]:
        """Every dotted key with its value. `Config.of` gives this configuration back, but for its edits."""
        return dict(self._flat)

    @cached_property
    def _flat(self) -> dict[str, Any]:
        keys = {"env.variant": self.variant} | self.learner.identity
        keys |= {"features.kind": self.features.kind} if self.features else {}
        keys |= {f"{part.table}.{name}": value for part in self.parts for name, value in part.values().items()}
        return dict(sorted(keys.items(), key=lambda item: TABLES.index(item[0].partition(".")[0])))

    def changed(self, keys: Mapping[str, object]) -> "Config":
        """A copy with these dotted keys changed. A new variant or kind first resets its section to its own defaults."""
        if not keys:
            return self
        config = _resolve(self, keys).as_exercise(self.exercise)
        return config.with_edits(self.edits) if self.edits else config

    def as_exercise(self, exercise: Exercise) -> "Config":
        return replace(self, exercise=exercise) if exercise != self.exercise else self

    def keys_for_variant(self, variant: str) -> dict[str, object]:
        """The keys that switch to a problem variant, and reset the learner, initial weights or γ if they do not fit."""
        keys: dict[str, object] = {"env.variant": variant}
        problem, declared = problem_variants()[variant], self.learner.parameters()
        if self.learner.kind not in _learners_on(variant, type(self.learner)):
            return keys | {"learner.kind": problem.usual_learner}
        weights: dict[str, object] = {"learner.initial_weights": ()} if "initial_weights" in declared else {}
        usual = {f"learner.{name}": value for name, value in problem.usual_learning.items() if name in declared}
        for resets in ({}, weights, usual):
            with contextlib.suppress(InputError):
                self.changed(keys | resets)
                return keys | resets
        return keys | weights | usual

    def differences(self, base: "Config") -> dict[str, object]:
        """A small set of dotted keys and values that turns `base` into this configuration."""
        base, usual = replace(base, edits=()), base.flat()
        keys = wanted = self.flat()
        # Each try reads all the keys, and a script may have hundreds of constants. So its unchanged ones go together.
        unchanged = {key for key in keys if key.startswith("program.") and keys[key] == usual.get(key)}
        for dropped in (unchanged, *({key} for key in reversed(wanted))):
            fewer = {key: value for key, value in keys.items() if key not in dropped}
            with contextlib.suppress(InputError):
                if len(fewer) < len(keys) and base.changed(fewer).flat() == wanted:
                    keys = fewer
        return keys

    def with_edits(self, edits: Sequence[tuple[object, object, object]]) -> "Config":
        """A copy whose mid-run edits are replaced by these, each validated and normalised."""
        if len(edits) > MAX_EDITS:
            raise InputError(f"A run can hold {MAX_EDITS} edits at most.")
        live = {key: each for key, each in self.parameters().items() if each.live and not key.startswith("run.")}
        by_step: dict[int, dict[str, object]] = {}
        for step, key, value in edits:
            if isinstance(step, bool) or not isinstance(step, int | float) or not 1 <= step <= MAX_STEPS or step % 1:
                raise InputError(f"The step of an edit cannot be {step}. It must be a whole number, at least 1.")
            if (name := plain_key(key)) not in live:
                raise unknown("key for an edit in mid-run", key, live)
            by_step.setdefault(int(step), {})[name] = value
        current: Config = replace(self, edits=())
        clean = []
        for step, keys in sorted(by_step.items()):  # In order, since some values are allowed only without others.
            current = current.changed(keys)
            clean += [Edit(step, name, current.flat()[name]) for name in keys]
        return replace(self, edits=tuple(clean))

    def at_step(self, step: int) -> "Config":
        """The configuration in force once `step` steps have been made, with the edits so far applied."""
        if not self.edits:
            return self
        return replace(self, edits=()).changed({edit.key: edit.value for edit in self.edits if edit.step <= step})

    def weight_meaning(self) -> tuple[object, ...]:
        """A key that is equal for two configurations if the weights of one can be loaded into the other."""
        states: object = self.variant
        if Has.PLANE in self.offers:
            states = self.env.plane
        elif Has.CHAIN in self.offers:
            states = self.variant, len(self.given_chain.start)
        if self.features:
            return states, self.weight_count, self.features, self.features.is_random and self.run.seed
        return states, self.weight_count, Has.CHAIN in self.offers or self.learner.weight_meaning

    @property
    def method(self) -> tuple[object, object]:
        """A key that is equal for two configurations with the same learner and kind of features, at any values."""
        return self.program_name or type(self.learner), type(self.features)

    def title(self) -> str:
        return f"{self.learner.title} · {self.features.title}" if self.features else self.learner.title

    @property
    def problem_title(self) -> str:
        return self.env.title or self.variant


ChainConfig = Config[PredictionSettings]
OnlineConfig = Config[OnlineSettings]


def is_on_chain(config: Config) -> TypeGuard[ChainConfig]:
    """Whether a configuration learns values on a Markov chain."""
    return Has.CHAIN in config.offers


def is_online(config: Config) -> TypeGuard[OnlineConfig]:
    """Whether a configuration learns while it acts, in episodes."""
    return Has.EPISODES in config.offers


def plain_key(key: object) -> str:
    """Normalise a typed dotted key: no spaces, lower case, and underscores for hyphens."""
    return "".join(str(key).split()).lower().replace("-", "_")


def _by_table(keys: Mapping[str, object], base: Config | None) -> dict[str, dict[str, object]]:
    """Sort dotted keys into the four tables, and refuse a key that belongs to none."""
    tables: dict[str, dict[str, object]] = {table: {} for table in TABLES}
    for key, value in keys.items():
        table, _, name = plain_key(key).partition(".")
        if table not in tables or not name:
            known = (base or Config.of({})).flat()
            same_name = [each for each in known if each.endswith(f".{name or table}")]
            raise unknown("key", key, same_name or known)
        tables[table][name] = value
    return tables


def _chosen(given: dict[str, object], table: str, name: str, allowed: Collection[str]) -> str | None:
    """Take a key that chooses a kind or variant out of `given`, and return its checked value, or None."""
    if name not in given:
        return None
    choice = plain_key(given.pop(name)).replace("_", "-")
    if choice not in allowed:
        raise unknown(f"{table}.{name}", choice, allowed)
    return choice


@functools.lru_cache(256)
def _learners_on(variant: str, own: type[LearnerSettings] | None) -> Mapping[str, type[LearnerSettings]]:
    """The learners that suit a problem, by kind, including a user's learner `own` from outside `learners/`."""
    offered = variant_defaults(variant).offers
    if own and own not in all_learner_kinds() and own.requires in offered:
        return learner_kinds(offered) | {own.kind: own}
    return learner_kinds(offered)


def _resolve(base: Config | None, keys: Mapping[str, object]) -> Config:
    """Lay dotted keys over a configuration, or over the defaults, and check the result."""
    given = _by_table(keys, base)
    own = type(base.learner) if base else None
    if KIND in given["learner"]:
        own = own_settings(given["learner"].pop(KIND))
    old_kind = own.kind if own else "sarsa"
    kind = _chosen(given["learner"], "learner", "kind", {**learner_kinds(), old_kind: None}) or old_kind
    variant, env = _resolve_env(base, given["env"], kind, own)
    learner_type = _learners_on(variant, own)[kind]
    for table in {"learner", "program"} - {learner_type.table}:
        for name in given[table]:
            raise unknown(
                "key", f"{table}.{name}", [each.key for each in learner_type.parameters().values()] or ["none"]
            )
    given["learner"] = given[learner_type.table]
    if "drive_past_limit" in given["learner"].keys() - learner_type.parameters():
        raise InputError(
            "learner.drive_past_limit has been removed: a test drive always stops at the step limit. "
            "Leave the key out, and for drives of up to 1000 steps set env.max_steps = 1000."
        )
    features = _resolve_features(base, given["features"], learner_type, env)
    setup = Setup(env, features, 0)

    same_learner = base is not None and type(base.learner) is learner_type
    values = base.learner.values() if base and same_learner else {}
    if not (base and same_learner and base.env.usual_learning == env.usual_learning):
        values |= {name: value for name, value in env.usual_learning.items() if name in learner_type.parameters()}
    learner = learner_type.read(values | given["learner"])
    if features and not (base and _same_scale(learner, base.learner) and _same_scale(features, base.features)):
        learner = learner_type.read(values | _suited(learner, setup) | given["learner"])
    if features:
        _refuse_dividing_twice(given["learner"], features)

    table_kind, budget = learner.offers & ANY_TABLE, {"seed": base.run.seed, "runs": base.run.runs} if base else {}
    kind_of_budget = ScriptBudget if Has.SCRIPT in learner.offers else BUDGETS[table_kind]
    if base and type(base.run) is kind_of_budget and base.learner.default_run == learner.default_run:
        budget = base.run.values()
    run = kind_of_budget.read(learner.default_run | budget | given["run"])

    if (weights := learner.weight_count(setup)) > MAX_WEIGHTS:
        raise InputError(f"features: these would need {weights:,} weights. The limit is {MAX_WEIGHTS:,}.")
    learner.check_setup(setup)
    return Config(variant, env, features, learner, run)


def _suited(learner: LearnerSettings, setup: Setup) -> dict[str, Any]:
    """The learner's parameter values that suit these features, with the step size kept within its limit.

    Very faint features call for a larger one, and users cannot be refused what they never gave.
    """
    suited = learner.suited_to(setup)
    if "step_size" in suited:
        suited["step_size"] = min(suited["step_size"], learner.parameters()["step_size"].limits["le"])
    return suited


def _refuse_dividing_twice(given: Mapping[str, object], features: FeatureSettings) -> None:
    """Refuse a step size typed as a fraction over the number of tilings, such as 0.5/8.

    The book writes that for what is 0.5 here, so it could mean either.
    """
    divisor = features.step_size_divisor
    for name, typed in given.items():
        top, _, bottom = (each.strip() for each in str(typed).partition("/"))
        if "step_size" in name and divisor > 1 and re.fullmatch(rf"\+?0*{divisor}([.,]0*)?", bottom):
            raise InputError(
                f"learner.{name} is already divided by the number of tilings: write {top}, not {top}/{bottom}. "
                "If you do mean the fraction, write it as a decimal."
            )


def _resolve_env(
    base: Config | None, given: dict[str, object], learner: str, own: type[LearnerSettings] | None
) -> tuple[str, ProblemSettings]:
    """The problem's variant and settings. Where none is given or inherited, the first that fits the learner."""
    chosen = _chosen(given, "env", "variant", problem_variants())
    suited = (each for each in problem_variants() if learner in _learners_on(each, own))
    variant = chosen or (base.variant if base else next(suited))
    if learner not in _learners_on(variant, own):
        raise InputError(
            f"env.variant {variant} does not fit learner.kind {learner}, which runs on {', '.join(suited)}. "
            "Change the two together."
        )
    if base and not (chosen or given):  # A large chain is slow to read again.
        return variant, base.env
    kind = problem_variants()[variant]
    env = kind.read((base.env.values() if base and not chosen else kind.variants[variant]) | given)
    env.check_axes(variant)
    return variant, env


def _resolve_features(
    base: Config | None, given: dict[str, object], learner: type[LearnerSettings], env: ProblemSettings
) -> FeatureSettings | None:
    """The features' settings, or None for a learner that has its own features."""
    if learner.default_features is None:
        if given:
            raise InputError(
                f"features.{next(iter(given))} does not fit learner.kind {learner.kind}, which has its own features. "
                "Leave the features table empty."
            )
        return None
    kinds = feature_kinds(env.offers)
    kept = base.features if base and base.learner.default_features == learner.default_features else None
    kind = kinds[_chosen(given, "features", "kind", kinds) or (kept.kind if kept else learner.default_features)]
    return kind.read((kept.values() if kept and type(kept) is kind else {}) | given)


def _same_scale(part: Kind, old: Kind | None) -> bool:
    """Whether two learners' or features' settings are so alike that the same step size suits both."""
    return type(old) is type(part) and all(part.values()[name] == old.values()[name] for name in part.rescaling)
