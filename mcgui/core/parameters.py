"""Parameter declarations. One declaration gives the validation, the form field, the TOML key and the manual's row."""

import contextlib
import functools
import importlib
import pkgutil
import re
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError, unknown


def parameter(default: Any, label: str, help: str, *, symbol: str = "", live: bool = False, **limits: float) -> Any:
    """Declare a field. A `live` one can change in mid-run. Limits are ge, gt, le and lt, and hold for each element."""
    extra: dict[str, Any] = {"symbol": symbol, "live": live, "limits": limits}
    return Field(default, title=label, description=help, json_schema_extra=extra)


@dataclass(frozen=True)
class Parameter:
    """A declaration, as forms, sweeps and docs read it."""

    key: str
    label: str
    help: str
    symbol: str
    live: bool
    default: Any
    limits: Mapping[str, float]
    type: type  # Of the value, or of each element if there are several.
    length: int  # The number of elements; 0 for a single value.
    choices: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.key.partition(".")[2]

    @property
    def caption(self) -> str:
        return f"{self.label} {self.symbol}".strip()

    @property
    def allowed(self) -> str:
        if self.choices:
            return "one of " + ", ".join(self.choices)
        if self.type is bool:
            return "true or false"
        words = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}
        limits = " and ".join(f"{words[kind]} {limit:.12g}" for kind, limit in self.limits.items())
        if self.length:
            return f"{self.length} numbers, each {limits}"
        return f"{'a whole number' if self.type is int else 'a number'}, {limits}"

    def refusal(self, value: Any) -> InputError:
        return InputError(f"{self.key} cannot be {str(value)[:60] or 'empty'}. It must be {self.allowed}.")

    def read(self, value: Any) -> Any:
        """A value as people type it, made ready for validation."""
        if isinstance(value, np.generic | np.ndarray):
            value = value.tolist()
        if self.choices or self.type is bool:
            value = value.strip().lower() if isinstance(value, str) else value
            if self.choices and value not in self.choices:
                raise unknown(self.key, value, self.choices)
            return value
        if not self.length:
            return self._read_number(value)
        if isinstance(value, list | tuple):
            return tuple(map(self._read_number, value))
        return (self._read_number(value),) * self.length

    def _read_number(self, value: Any) -> Any:
        number = self._parse(value) if isinstance(value, str) else value
        if isinstance(number, bool) or not isinstance(number, int | float):
            raise self.refusal(value)
        limit = self.limits.get
        inside = limit("ge", -np.inf) <= number <= limit("le", np.inf)
        if not (inside and limit("gt", -np.inf) < number < limit("lt", np.inf)):
            raise self.refusal(value)
        return number

    def _parse(self, typed: str) -> float:
        # Spaces may group thousands, but "1 2 4" is not 124.
        text = re.sub(r"(?<=\d)\s(?=\d{3}\b)|\s+(?=/)|(?<=[-+/])\s+", "", typed.strip().replace("−", "-"))
        if fraction := re.fullmatch("([^/]+)/([^/]+)", text):
            with contextlib.suppress(ZeroDivisionError, InputError):
                return self._parse(fraction[1]) / self._parse(fraction[2])
        if re.fullmatch(rf"[+-]?[1-9]\d{{0,2}}({'[,.]' if self.type is int else ','}\d{{3}})+", text):
            readings = [re.sub("[,.]", "", text)]
            if self.type is float and text.count(",") == 1:
                readings.append(text.replace(",", "."))
            raise InputError(f"{self.key}: {text} is ambiguous. Write {' or '.join(readings)}.")
        try:
            return float(text.replace(",", "."))
        except ValueError:
            raise self.refusal(typed) from None


class Settings(BaseModel):
    """One table of a configuration."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    table: ClassVar[str]

    @classmethod
    def parameters(cls) -> dict[str, Parameter]:
        return _declared(cls)

    @classmethod
    def read(cls, values: Mapping[str, Any]) -> Self:
        """Validate what a user gave, or raise an InputError about the first thing that is wrong."""
        declared = cls.parameters()
        for name in values:
            if name not in declared:
                raise unknown("key", f"{cls.table}.{name}", (each.key for each in declared.values()))
        try:
            settings = cls(**{name: declared[name].read(value) for name, value in values.items()})
        except ValidationError as error:
            name = str(error.errors()[0]["loc"][0])
            raise declared[name].refusal(values[name]) from None
        settings.check()
        return settings

    def check(self) -> None:
        """Refuse values that are allowed singly but not together."""

    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.parameters()}

    def check_ranges(self, *names: str) -> None:
        for name in names:
            low, high = getattr(self, name)
            if low > high:
                raise InputError(f"{self.table}.{name} is [{low:g}, {high:g}]. The lower end must come first.")


class Kind(Settings):
    """Settings of one kind of learner or features. Two may share a `kind` if no problem suits both."""

    kind: ClassVar[str]
    title: ClassVar[str]
    requires: ClassVar[Has] = Has.PLANE  # Of the problem.


AnySettings = TypeVar("AnySettings", bound=Settings)


def find_settings(package: str, base: type[AnySettings], marker: str) -> list[type[AnySettings]]:
    """Every subclass of `base` that a module of the package defines, and that gives a value to `marker`."""
    modules = (f"{package}.{each.name}" for each in pkgutil.iter_modules(importlib.import_module(package).__path__))
    return [
        member
        for module in modules
        for member in vars(importlib.import_module(module)).values()
        if isinstance(member, type)
        and base in member.__mro__
        and member.__module__ == module
        and marker in vars(member)
    ]


@functools.cache
def _declared(settings: type[Settings]) -> dict[str, Parameter]:
    # A class's own fields come before those it inherits: the particular before the general.
    order = [name for owner in settings.__mro__ for name in getattr(owner, "__annotations__", {})]
    fields = sorted(settings.model_fields.items(), key=lambda item: order.index(item[0]))
    return {name: _describe(f"{settings.table}.{name}", field) for name, field in fields}


def _describe(key: str, field: FieldInfo) -> Parameter:
    origin, arguments = typing.get_origin(field.annotation), typing.get_args(field.annotation)
    extra: Any = field.json_schema_extra
    return Parameter(
        key=key,
        label=field.title or key,
        help=field.description or "",
        default=field.default,
        type=str if origin is Literal else arguments[0] if origin is tuple else field.annotation,  # type: ignore[arg-type]
        length=len(arguments) if origin is tuple else 0,
        choices=arguments if origin is Literal else (),
        **extra,
    )
