"""The derivation of one update, as data: what the inspector typesets and what tests redo.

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
    """name = formula = value, where the value is the one that the kernel recorded."""

    name: str
    formula: str
    terms: Mapping[str, Any]
    value: float
    note: str = ""


@dataclass(frozen=True)
class WeightRule:
    """The change of each weight. A term is a number, or an array with an element per weight."""

    formula: str
    terms: Mapping[str, Any]
    note: str = ""


@dataclass(frozen=True)
class Table:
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
    """A rule's own account of an update."""

    equations: Sequence[Equation]
    rule: WeightRule | None
    tables: Sequence[Table] = ()
    notes: Sequence[str] = ()
    pair: UpdatedPair | None = None  # That the equations are about. A rule need not give the latest step's own.


@dataclass(frozen=True)
class Inspection:
    """All that is known of one step: what happened, the rule's derivation, and the weights that changed."""

    title: str
    facts: Sequence[tuple[str, str]]
    derivation: Derivation
    indices: Array
    before: Array
    after: Array
    name_weight: Callable[[int], str]
    choices: Sequence[Table] = field(default=())


def fill_in(formula: str, write: Callable[[str], str]) -> str:
    """The formula with each term written as its symbol or as its number."""
    return _TERM.sub(lambda match: write(match[1]), formula)


def terms_of(formula: str) -> list[str]:
    return list(dict.fromkeys(_TERM.findall(formula)))


def number(value: float, digits: int = 5) -> str:
    return f"{value + 0.0:.{digits}g}".replace("-", "−")
