"""The equations and numbers of one update, as data that the inspector typesets and that tests recompute.

In a formula, [name] stands for a term. Names may hold _{subscripts} and ^{superscripts}.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mcgui.core.records import Array
from mcgui.core.space import State

_TERM = re.compile(r"\[([^]]+)]")


@dataclass(frozen=True)
class Equation:
    """One line of an update, shown as name = formula = value. The value is the one that the kernel recorded."""

    name: str
    formula: str
    terms: Mapping[str, float]
    value: float
    note: str = ""


@dataclass(frozen=True)
class WeightRule:
    """The formula by which an update changes each weight. A term is a number, or an array with one per weight."""

    formula: str
    terms: Mapping[str, Any]
    note: str = ""


@dataclass(frozen=True)
class Table:
    """A small table of numbers or words that the inspector shows beside an update."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[float | int | str]]


class UpdatedPair(NamedTuple):
    """The state and action whose value an update moved."""

    state: State
    action: float  # An index, unless actions come from a range.
    estimate: int = 0  # Which one learned, of a method that keeps several.


@dataclass(frozen=True)
class Derivation:
    """A learning rule's explanation of one update: its equations, its change of the weights, tables and notes."""

    equations: Sequence[Equation]
    rule: WeightRule | None
    tables: Sequence[Table] = ()
    notes: Sequence[str] = ()
    pair: UpdatedPair | None = None  # The pair that the equations are about, if it is not the latest step's.


@dataclass(frozen=True)
class Inspection:
    """What the inspector shows of one step: what happened, how the update was derived, and the weights changed."""

    title: str
    facts: Sequence[tuple[str, str]]
    derivation: Derivation
    indices: Array
    before: Array
    after: Array
    name_weight: Callable[[int], str]
    choices: Sequence[Table] = field(default=())


def fill_in(formula: str, write: Callable[[str], str]) -> str:
    """A formula with each [term] replaced by what `write` makes of its name, such as its symbol or its number."""
    return _TERM.sub(lambda match: write(match[1]), formula)


def terms_of(formula: str) -> list[str]:
    """The names of the [terms] in a formula, in order and once each."""
    return list(dict.fromkeys(_TERM.findall(formula)))


def number(value: float, digits: int = 5) -> str:
    """A number as text for people, to so many significant digits and with a real minus sign."""
    return f"{value + 0.0:.{digits}g}".replace("-", "−")
