"""Parameter declarations. One declaration gives the validation, the form field, the TOML key and the manual's row."""

import contextlib
import functools
import importlib
import math
import pkgutil
import re
import tomllib
import typing
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Final, Literal, Self, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError, unknown

AUTO: Final = "auto"
Auto = Literal["auto"]  # In `float | Auto`: the value follows from others, unless a number is given.
Number = TypeVar("Number", int, float)


def parameter(
    default: object,
    label: str,
    help: str,
    *,
    symbol: str = "",
    live: bool = False,
    longest: tuple[int, ...] = (),
    if_empty: str = "",
    **limits: float,
) -> Any:
    """Declare a parameter of a settings class.

    A `live` one can change in mid-run. Limits are ge, gt, le and lt, and hold for each element.
    A list of any length is a `tuple[float, ...]`, and lists may nest. `longest` has the most items at each level.
    Whether the rows' lengths agree is for the settings' `check`. `int | tuple[int, int]` is one number or a pair.
    `if_empty` says in a few words what an empty list stands for.
    """
    extra: dict[str, Any] = {"symbol": symbol, "live": live, "limits": limits, "longest": longest, "if_empty": if_empty}
    description = f"{help} If empty, {if_empty}." if if_empty else help
    return Field(default, title=label, description=description, json_schema_extra=extra)


@dataclass(frozen=True)
class Parameter:
    """One declared parameter, with its label, type and limits, as forms, sweeps and the manual read it."""

    key: str
    label: str
    help: str
    symbol: str
    live: bool
    default: Any
    limits: Mapping[str, float]
    type: type  # Of the value, or of each element if there are several.
    length: int  # The number of elements, if that is fixed; otherwise 0.
    longest: tuple[int, ...]  # For lists of any length, the most items at each level of nesting.
    choices: tuple[str, ...]
    automatic: bool  # Whether it may be AUTO.
    may_be_pair: bool = False  # Whether it may be two numbers. Two that are equal become one.
    if_empty: str = ""  # What an empty list stands for, in words.
    surely_whole: ClassVar[bool] = True  # Whether the type int rules fractions out. Not so if it was guessed.

    @property
    def name(self) -> str:
        return self.key.partition(".")[2]

    @property
    def caption(self) -> str:
        """The parameter's label and symbol, as a form shows them."""
        return f"{self.label} {self.symbol}".strip()

    @property
    def allowed(self) -> str:
        """The values that the parameter may take, in words."""
        if self.choices:
            return "one of " + ", ".join(self.choices)
        if self.type is bool:
            return "true or false"
        words = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}
        limits = " and ".join(f"{words[kind]} {limit:.12g}" for kind, limit in self.limits.items())
        if self.length:
            return f"{self.length} numbers, each {limits}"
        noun = "whole number" if self.type is int else "number"
        if self.longest:
            return f"a list of up to {' lists of up to '.join(map(str, self.longest))} {noun}s, each {limits}"
        if self.may_be_pair:
            return f"a {noun} or a pair of them, {limits}"
        return f"{AUTO} or a {noun}, {limits}" if self.automatic else f"a {noun}, {limits}"

    def place(self, indices: Iterable[int]) -> str:
        """The parameter's key with the indices of one row or element, as error messages name it: `env.start[2]`."""
        return self.key + "".join(f"[{index + 1}]" for index in indices)

    def refusal(self, value: object, indices: tuple[int, ...] = ()) -> InputError:
        """The error for a value that the parameter cannot take, which says what it can."""
        return InputError(f"{self.place(indices)} cannot be {str(value)[:60] or 'empty'}. It must be {self.allowed}.")

    def read(self, value: object) -> Any:
        """A parameter's value as people type it, converted for validation. Bad input raises InputError."""
        if isinstance(value, np.generic | np.ndarray):
            value = value.tolist()
        if self.choices or self.type is bool:
            value = value.strip().lower() if isinstance(value, str) else value
            if self.choices and value not in self.choices:
                raise unknown(self.key, value, self.choices)
            return value
        if self.longest:
            return self._read_list(self._split_list(value) if isinstance(value, str) else value, ())
        if self.automatic and isinstance(value, str) and value.strip().lower() == AUTO:
            return AUTO
        if self.may_be_pair:
            return self._read_one_or_pair(value)
        if not self.length:
            return self._read_number(value)
        if isinstance(value, list | tuple):
            return tuple(map(self._read_number, value))
        return (self._read_number(value),) * self.length

    def _read_one_or_pair(self, value: object) -> float | tuple[float, ...]:
        """One number or a pair of them, from what was typed. Two equal numbers become one."""
        items = self._split_pair(value) if isinstance(value, str) else value
        if not isinstance(items, list | tuple):
            return self._read_number(value)
        if len(items) not in (1, 2):
            raise self.refusal(value)
        numbers = tuple(map(self._read_number, items))
        return numbers[0] if numbers[0] == numbers[-1] else numbers

    def _split_pair(self, typed: str) -> list[str]:
        """Typed text, split into its one or two numbers.

        A comma between digits is a decimal mark, unless it is in brackets or cannot be one.
        """
        text = typed.strip().replace("−", "-")
        inner = text[1:-1] if re.fullmatch(r"[\[(].*[])]", text) else text
        if self.type is float and re.fullmatch(r"-\d+,0", text):
            raise InputError(f"{self.key}: {text} is ambiguous. Write {text[:-2]} or [{text[:-2]}, 0].")
        if len(items := re.split(r";|,(?!\d)|[x×]", inner, flags=re.IGNORECASE)) > 1:
            return items
        is_pair = inner != text or (self.type is int and re.fullmatch(r"\d+,[1-9]\d?", text))
        return inner.split(",") if is_pair else [text]

    def _split_list(self, typed: str) -> object:
        """Typed text as nested lists of strings. Fractions need no quotes, and the outer brackets may be left out."""
        bracketed = typed.replace("(", "[").replace(")", "]")
        text = re.sub(r"[^][,\s][^][,]*", lambda item: repr(item[0].strip().strip("'\"")), bracketed)
        if "[" not in text and re.search(r"\d,\d", typed):
            raise InputError(f"{self.key}: {typed[:60]} is ambiguous. Write a list in brackets, with decimal points.")
        try:
            items = tomllib.loads(f"items = [{text}]")["items"]
        except (ValueError, RecursionError):
            raise self.refusal(typed) from None
        inner = items[0] if len(items) == 1 else None
        has_outer = isinstance(inner, list) and (len(self.longest) == 1 or not inner or isinstance(inner[0], list))
        return inner if has_outer else items

    def _read_list(self, value: object, indices: tuple[int, ...]) -> object:
        """Nested lists as tuples of checked numbers. `indices` says where `value` lies in the whole."""
        if isinstance(value, np.generic | np.ndarray):
            value = value.tolist()
        if len(indices) == len(self.longest):
            number = self._read_number(value, indices)
            if self.type is int and number % 1:
                raise self.refusal(value, indices)
            return number
        if not isinstance(value, list | tuple):
            if len(self.longest) > 1:
                raise self.refusal(value, indices)
            return (self._read_list(value, (0,)),)
        if len(value) > (most := self.longest[len(indices)]):
            raise InputError(f"{self.place(indices)} has {len(value):,} items. The limit is {most:,}.")
        if len(indices) + 1 == len(self.longest) and self._are_valid_floats(value):
            return tuple(value)
        return tuple(self._read_list(item, (*indices, index)) for index, item in enumerate(value))

    def _are_valid_floats(self, items: Sequence[float]) -> bool:
        """Whether a row holds only floats within the limits. It spares reading a large chain number by number."""
        if self.type is not float or set(map(type, items)) != {float} or not math.isfinite(sum(items)):
            return False
        return self._is_within_limits(min(items)) and self._is_within_limits(max(items))

    def _is_within_limits(self, number: float) -> bool:
        limit = self.limits.get
        inside = limit("ge", -np.inf) <= number <= limit("le", np.inf)
        return inside and limit("gt", -np.inf) < number < limit("lt", np.inf)

    def _read_number(self, value: object, indices: tuple[int, ...] = ()) -> float:
        number = self._parse(value, indices) if isinstance(value, str) else value
        if isinstance(number, bool) or not isinstance(number, int | float) or not self._is_within_limits(number):
            raise self.refusal(value, indices)
        return number

    def _parse(self, typed: str, indices: tuple[int, ...] = ()) -> float:
        """The number in typed text, which may be a fraction or have a decimal comma. Ambiguous text is refused."""
        # Spaces may group thousands, but "1 2 4" is not 124.
        text = re.sub(r"(?<=\d)\s(?=\d{3}\b)|\s+(?=/)|(?<=[-+/])\s+", "", typed.strip().replace("−", "-"))
        if fraction := re.fullmatch("([^/]+)/([^/]+)", text):
            with contextlib.suppress(ZeroDivisionError, InputError):
                return self._parse(fraction[1]) / self._parse(fraction[2])
        if re.fullmatch(rf"[+-]?[1-9]\d{{0,2}}({'[,.]' if self.type is int else ','}\d{{3}})+", text):
            readings = [re.sub("[,.]", "", text)]
            if self.type is float and text.count(",") == 1:
                readings.append(text.replace(",", "."))
            raise InputError(f"{self.place(indices)}: {text} is ambiguous. Write {' or '.join(readings)}.")
        try:
            return float(text.replace(",", "."))
        except ValueError:
            raise self.refusal(typed, indices) from None


def as_pair(value: Number | tuple[Number, Number]) -> tuple[Number, Number]:
    """A setting that is one number or a (low, high) range, as a pair. One number is both ends."""
    return value if isinstance(value, tuple) else (value, value)


class Settings(BaseModel):
    """The validated parameters of one section of a configuration, such as `env` or `learner`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    table: ClassVar[str]

    @classmethod
    def parameters(cls) -> dict[str, Parameter]:
        return _declared(cls)

    @classmethod
    def without_parameters(cls) -> str:
        """The message for a user who sets a parameter of a learner, features or problem that has no parameters."""
        return f"The chosen {cls.table}.kind has no settings."

    @classmethod
    def read(cls, values: Mapping[str, object]) -> Self:
        """Build settings from a user's values by name, or raise an InputError about the first that is wrong."""
        declared = cls.parameters()
        for name in values:
            if name not in declared:
                keys = [each.key for each in declared.values()]
                raise unknown("key", f"{cls.table}.{name}", keys, cls.without_parameters())
        try:
            settings = cls(**{name: declared[name].read(value) for name, value in values.items()})
        except ValidationError as error:
            name = str(error.errors()[0]["loc"][0])
            raise declared[name].refusal(values[name]) from None
        settings.check()
        return settings

    @property
    def idea(self) -> str:
        """A sentence for the settings form that explains this method, features or problem. It may be empty."""
        return ""

    def check(self) -> None:
        """Refuse values that are allowed singly but not together."""

    def values(self) -> dict[str, Any]:
        """Every parameter's value, by name."""
        return {name: getattr(self, name) for name in self.parameters()}

    def check_ranges(self, *names: str) -> None:
        """Refuse any of the named parameters that is a range whose ends are the wrong way round."""
        for name in names:
            low, high = as_pair(getattr(self, name))
            if low > high:
                raise InputError(f"{self.table}.{name} is [{low:g}, {high:g}]. The lower end must come first.")


class Kind(Settings):
    """The base class for the settings of a learner or of features, which the key `kind` chooses."""

    kind: ClassVar[str]
    title: ClassVar[str]
    requires: ClassVar[Has] = Has.PLANE  # What the problem must offer.
    rescaling: ClassVar[tuple[str, ...]] = ()  # The parameters whose change calls for another step size.


AnySettings = TypeVar("AnySettings", bound=Settings)


def find_settings(package: str, base: type[AnySettings], marker: str) -> list[type[AnySettings]]:
    """Discover settings classes: the subclasses of `base` in a package's modules that set the attribute `marker`."""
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
    """The parameters that a settings class declares, by name."""
    # A class's own fields come before those that it inherits.
    order = [name for owner in settings.__mro__ for name in getattr(owner, "__annotations__", {})]
    fields = sorted(settings.model_fields.items(), key=lambda item: order.index(item[0]))
    # A field that `parameter` did not declare is a constant: it has no key, and no form shows it.
    return {name: _describe(f"{settings.table}.{name}", field) for name, field in fields if field.json_schema_extra}


def _describe(key: str, field: FieldInfo) -> Parameter:
    """A Parameter, from the pydantic field that `parameter()` made."""
    element: Any = field.annotation
    origin, arguments = typing.get_origin(element), typing.get_args(element)
    while typing.get_args(element):
        element = typing.get_args(element)[0]
    extra: Any = field.json_schema_extra
    return Parameter(
        key=key,
        label=field.title or key,
        help=field.description or "",
        default=field.default,
        type=str if origin is Literal else element,
        length=len(arguments) if origin is tuple and not extra["longest"] else 0,
        automatic=Auto in arguments,
        may_be_pair=origin is not tuple and any(typing.get_origin(each) is tuple for each in arguments),
        choices=arguments if origin is Literal else (),
        **extra,
    )
