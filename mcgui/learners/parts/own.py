"""The settings of an agent that a user wrote. They hold none of its code, so they are safe to load from any file."""

import ast
import functools
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError, unknown
from mcgui.core.parameters import Parameter
from mcgui.core.records import Array
from mcgui.envs.base import variant_defaults
from mcgui.envs.chain import ChainModel
from mcgui.learners.parts.base import LearnerSettings, Setup, all_learner_kinds
from mcgui.learners.parts.online import OnlineSettings
from mcgui.learners.parts.prediction import PredictionSettings
from mcgui.learners.parts.schedules import Schedules

KIND = "agent"
KEY = "learner.agent"  # Its value is a Description, as JSON.
SHIFT_KEY = "shift_seeds"
_OF_THE_QUESTION = ("discount", "on_policy")  # On a chain these say which values are true, so they are always keys.
OTHER_NAMES = {  # What people call the built-in learners' settings.
    "step_size": r"step_size|alpha|α|lr|learning_rate",
    "discount": r"gamma|γ|discount(_factor|_rate)?",
    "epsilon": r"eps(ilon)?|ε|exploration(_rate)?",
    "trace_decay": r"lam(b|bd|bda|da)?|lmbda?|lbda?|λ|trace_decay",
    "n": r"n|n_?steps?|steps_ahead",
    "secondary_step_size": r"beta|β|secondary_step_size",
}
_REAL_NAMES = "|".join(names for setting, names in OTHER_NAMES.items() if setting != "n")


class Description(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    name: str = Field(max_length=300)  # Of the file or the class.
    digest: str = Field(max_length=64)  # Of its text.
    like: str  # The kind of learner that it stands in for.
    requires: str  # What that learner requires of a problem, since two may share a kind.
    has: tuple[str, ...]  # Of learn, values and weights.
    keywords: dict[str, str] = Field(max_length=200)  # Their defaults, as Python writes them.
    discount: float = Field(ge=0, le=1)  # For the optimum, if no keyword gives one.
    others: dict[str, str] = Field(
        default={}, max_length=200
    )  # That learner's values that are no keywords, and no defaults.


class ScriptDescription(Description):
    """The description of a user's script or notebook. Its keywords are the numbers assigned at its top level."""

    digest: str = Field(default="", max_length=64)
    like: str = "q-learning"
    requires: str = str(Has.PLANE.name)
    has: tuple[str, ...] = ("values",)  # Or state_values.
    discount: float = Field(default=1.0, ge=0, le=1)
    car: dict[str, int | float] = Field(default={}, max_length=10)  # The values of `env` that it gives its car.
    # The user's options, for the record. They are never used from here.
    values: str = Field(default="", max_length=10_000)
    arguments: tuple[str, ...] = ()


@dataclass(frozen=True)
class Keyword(Parameter):
    """A user's parameter that no built-in learner declares. A default of None or a tuple is edited and kept as text."""

    is_literal: bool = False
    surely_whole: ClassVar[bool] = False  # A default of 2 may be a count, or a real number without its point.

    @staticmethod
    def of(name: str, written: str, table: str = "learner") -> "Keyword":
        default = _literal(written)
        if type(default) is int and re.fullmatch(_REAL_NAMES, name.lower().strip("_")):
            default = float(default)
        is_literal = default is None or isinstance(default, tuple)
        return Keyword(
            key=f"{table}.{name.lower()}",
            label=name.replace("_", " ").strip().capitalize() if len(name) > 1 and table == "learner" else name,
            help=f"The agent's keyword {name}." if table == "learner" else f"The program's constant {name}.",
            symbol="",
            live=False,
            default=written if is_literal else default,
            limits={},
            type=str if is_literal else type(default),
            length=0,
            longest=(),
            choices=(),
            automatic=False,
            is_literal=is_literal,
        )

    @property
    def allowed(self) -> str:
        return "true or false" if self.type is bool else "a number"

    def read(self, value: Any) -> Any:
        if isinstance(value, np.generic | np.ndarray):
            value = value.tolist()
        if self.is_literal:
            return repr(_literal(value if isinstance(value, str) else repr(value)))
        if self.type is str:
            return str(value)
        if self.type is float and _literal(str(value)) in (np.inf, -np.inf):
            return float(value)
        if self.type is int:
            number = Parameter.read(self, value)
            return number if number % 1 else int(number)
        return _typed(self, value)


def _literal(text: str) -> Any:
    """Parse text as a Python literal, with a list as a tuple. Text that is no literal is returned unchanged."""
    words = {"none": None, "": None, "true": True, "false": False, "inf": np.inf, "-inf": -np.inf}
    try:
        value = words[word] if (word := text.strip().lower()) in words else ast.literal_eval(text.strip()[:10_000])
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text
    return tuple(value) if isinstance(value, list) else value


def _typed(declared: Parameter, given: Any) -> Any:
    """Convert and check a value for a parameter of a user's agent, as pydantic does for a built-in learner."""
    value = Parameter.read(declared, given)
    if declared.type is bool:
        if value not in (True, False, "true", "false"):
            raise declared.refusal(given)
        return value in (True, "true")
    if declared.length and len(value) != declared.length:
        raise declared.refusal(given)
    if not isinstance(value, int | float):
        return value
    if declared.type is int and value % 1:
        raise declared.refusal(given)
    return declared.type(value)


_SHIFT = replace(
    Keyword.of(SHIFT_KEY, "False", "program"),
    label="Shift its seeds",
    help="Move each seed that the program sets itself by the run's seed, so that its runs differ.",
)


class OwnSettings(LearnerSettings):
    """The settings base class of a user's agent. `own_settings` makes a subclass for each description."""

    idea: ClassVar[str] = "Your own agent. Its keywords are the fields below."
    about: ClassVar[Description]
    like: ClassVar[type[LearnerSettings]]
    declared: ClassVar[dict[str, Parameter]]

    given: tuple[tuple[str, Any], ...] = ()

    @classmethod
    def parameters(cls) -> dict[str, Parameter]:
        return cls.declared

    @classmethod
    def read(cls, values: Mapping[str, Any]) -> Self:
        for name in values.keys() - cls.declared:
            keys = [each.key for each in cls.declared.values()] or ["none"]
            raise unknown(f"setting of {cls.about.name}:", f"{cls.table}.{name}", keys)
        clean = {
            name: each.read(value) if isinstance(each, Keyword) else _typed(each, value)
            for name, each in cls.declared.items()
            for value in [values.get(name, each.default)]
        }
        shared = {name: value for name, value in clean.items() if not isinstance(cls.declared[name], Keyword)}
        fields = {"discount": cls.about.discount} | {name: shared[name] for name in shared if name in cls.model_fields}
        return cls.model_construct(None, given=tuple(clean.items()), **fields)

    def values(self) -> dict[str, Any]:
        return dict(self.given)

    def method_values(self) -> dict[str, Any]:
        """The parameter values of the built-in learner that the user's agent imitates, with the user's own on top."""
        theirs = self.like.parameters()
        shared = {name: value for name, value in self.given if not isinstance(self.declared[name], Keyword)}
        others = {name: _literal(written) for name, written in self.about.others.items() if name in theirs}
        return {name: each.default for name, each in theirs.items()} | others | shared

    @property
    def stands_in_for(self) -> type[LearnerSettings]:
        return self.like

    @property
    def identity(self) -> dict[str, Any]:
        return {"learner.kind": KIND, KEY: self.about.model_dump_json()}

    def keywords(self, setup: Setup) -> dict[str, Any]:
        """The keyword arguments with which the user's agent class is called."""
        literal = {name for name, each in self.declared.items() if isinstance(each, Keyword) and each.is_literal}
        values = {name: _literal(value) if name in literal else value for name, value in self.given}
        values |= self._worked_out(setup)
        return {name: values[name.lower()] for name in self.about.keywords}

    def _worked_out(self, setup: Setup) -> dict[str, Any]:
        """The values of a user's agent's keywords, such as the step size, that by default follow from the problem."""
        return {}

    def suited_to(self, setup: Setup) -> dict[str, Any]:
        return {name: value for name, value in self.like().suited_to(setup).items() if name in self.declared}

    def build(self, *anything: Any) -> Any:
        """Return no compiled agent, since a user's agent is plain Python that the run creates later."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _remade, (self.identity[KEY], self.values())

    def _offering(self, values: Has) -> Has:
        flags = {"values": values, "weights": Has.WEIGHTS}
        return functools.reduce(Has.__or__, (flags.get(each, Has.NOTHING) for each in self.about.has), Has.OWN_CODE)


class OwnOnPlane(OwnSettings, OnlineSettings):
    @property
    def offers(self) -> Has:
        ranged = Has.ACTION_RANGE in self.requires
        return Has.EPISODES | Has.POLICY | self._offering(Has.NOTHING if ranged else Has.ACTION_VALUES)

    def weight_count(self, setup: Setup) -> int:
        """An estimate of the number of weights in the user's agent, for planning memory."""
        return (setup.chosen_features.size if setup.chosen_features else 1) * setup.env.action_count

    def schedules(self, setup: Setup) -> Schedules:
        return Schedules()

    @classmethod
    def read(cls, values: Mapping[str, Any]) -> Self:
        # The agent is told the truth about the step limit. A keyword of this name is for it to act on.
        return super().read(values).model_copy(update={"limit_is_terminal": False})


class ScriptSettings(OwnOnPlane):
    """The settings of a user's script or notebook, which makes its own environment and features."""

    table: ClassVar[str] = "program"
    idea: ClassVar[str] = "Your own program. The numbers that it assigns at its top level are the fields below."
    about: ClassVar[ScriptDescription]

    @property
    def offers(self) -> Has:
        values = Has.ACTION_VALUES | Has.POLICY if "values" in self.about.has else Has.STATE_VALUES
        return Has.EPISODES | Has.OWN_CODE | Has.SCRIPT | values

    def check_setup(self, setup: Setup) -> None:
        usual = variant_defaults("continuous" if Has.ACTION_RANGE in self.requires else "gymnasium").values()
        for name, value in setup.env.values().items():
            if self.about.car and name not in self.about.car and value != usual.get(name):
                keys = ", ".join(f"env.{each}" for each in self.about.car)
                raise InputError(
                    f"{self.title} makes Gymnasium's car, in which env.{name} is fixed. These can change: {keys}."
                )


class OwnOnChain(OwnSettings, PredictionSettings):
    like: ClassVar[type[PredictionSettings]]

    @property
    def offers(self) -> Has:
        return Has.ERRORS | self._offering(Has.STATE_VALUES)

    def followed_policy(self, model: ChainModel) -> Array:
        return self.like().followed_policy(model)

    def _worked_out(self, setup: Setup) -> dict[str, Any]:
        return {"initial_weights": tuple(self.first_weights(setup)[: self.model(setup).features.shape[1]].tolist())}

    @property
    def evaluates_behaviour(self) -> bool:
        return self.values().get("on_policy") is True

    @classmethod
    def read(cls, values: Mapping[str, Any]) -> Self:
        return super().read(values).model_copy(update={"expected": False})  # It is always given sampled steps.


def own_settings(description: Any) -> type[OwnSettings]:
    try:
        return _own_settings(_read_description(description).model_dump_json())
    except (ValidationError, StopIteration):
        raise InputError(f"{KEY} is damaged. mcgui writes it: to choose an agent, use --agent FILE.") from None


def _read_description(text: str) -> Description:
    with suppress(ValidationError):
        return Description.model_validate_json(text)
    return ScriptDescription.model_validate_json(text)


@functools.cache
def _own_settings(description: str) -> type[OwnSettings]:
    about = _read_description(description)
    like = next(each for each in all_learner_kinds() if (each.kind, each.requires.name) == (about.like, about.requires))
    theirs = {name: replace(each, live=False) for name, each in like.parameters().items()}
    shared = {name: each for name, each in theirs.items() if not each.automatic}
    declared = {
        name.lower(): shared.get(name.lower()) or Keyword.of(name, each) for name, each in about.keywords.items()
    }
    if chain := Has.CHAIN in like.requires:
        declared |= {name: theirs[name] for name in _OF_THE_QUESTION if name in theirs}
    declared.setdefault(SHIFT_KEY, replace(_SHIFT, key=f"learner.{SHIFT_KEY}"))
    budget = like.default_run
    members = {
        "kind": KIND,
        "title": about.name,
        "about": about,
        "like": like,
        "declared": declared,
        "requires": like.requires,
        "by_action": like.by_action,  # Whether `values` has one for each action.
        "default_features": like.default_features,
        "default_run": {"episodes": budget["iterations"]} if "iterations" in budget else budget,
    }
    base: type[OwnSettings] = OwnOnChain if chain else OwnOnPlane
    if isinstance(about, ScriptDescription):
        constants = {name.lower(): Keyword.of(name, each, "program") for name, each in about.keywords.items()}
        members |= {"declared": constants | {SHIFT_KEY: _SHIFT}, "default_features": None, "default_run": {}}
        base = ScriptSettings
    namespace = {"__module__": __name__, "__annotations__": dict.fromkeys(members, ClassVar[Any])}
    return type("OwnAgentSettings", (base,), namespace | members)


def _remade(description: str, values: Mapping[str, Any]) -> OwnSettings:
    return own_settings(description).read(values)
