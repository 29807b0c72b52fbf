"""The values of a varied key, as people type them."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from mcgui.core.errors import InputError
from mcgui.core.parameters import Parameter
from mcgui.storage.configs import (
    parse_value,
    split_assignment,
    value_text,
)
from mcgui.sweeps.plan import MAX_CELLS


def read_values(key: str, values: Any, declared: Parameter | None = None) -> tuple[Any, ...]:
    """A list, or text: "1,2,4", the range "FROM:TO:COUNT", or "FROM:TO:COUNT:log"."""
    if isinstance(values, str) and ":" in values:
        return _read_range(key, values, declared)
    if isinstance(values, str):
        # Semicolons leave the comma free to be a decimal mark. Brackets hold one value.
        if ";" not in values and re.search(r"\d,\d+,?\s", re.sub(r"\[.*?]", "", values[: 40 * MAX_CELLS].strip())):
            raise InputError(f"vary: the commas in {values[:60]} are ambiguous. Write 0.1, 0.5 or 0,1; 0,5.")
        separator = ";" if ";" in values else r"[,\s]"
        pieces = _split_outside_brackets(values[: 40 * MAX_CELLS].strip(), separator)
        values = [parse_value(piece) for piece in pieces if piece.strip()] if len(pieces) <= MAX_CELLS else pieces
    if not isinstance(values, list | tuple | range | np.ndarray) or getattr(values, "ndim", 1) == 0:
        values = [values]
    if len(values) > MAX_CELLS:
        raise InputError(f"vary: {key} has more than {MAX_CELLS:,} values, which is the limit.")
    return tuple(each.tolist() if isinstance(each, np.generic | np.ndarray) else each for each in values)


def _split_outside_brackets(text: str, separator: str) -> list[str]:
    pieces, depth = [""], 0
    for letter in text:
        depth += (letter in "[(") - (letter in "])")
        if depth <= 0 and re.fullmatch(separator, letter):
            pieces.append("")
        else:
            pieces[-1] += letter
    return pieces


def _read_range(key: str, text: str, declared: Parameter | None) -> tuple[Any, ...]:
    words = [word.strip().lower() for word in text.split(":")]
    log = words[-1] == "log"
    try:
        first, last, count = (float(word.replace(",", ".")) for word in words[: len(words) - log])
    except ValueError:
        raise InputError(f"vary: a range for {key} is FROM:TO:COUNT or FROM:TO:COUNT:log, not {text[:60]}.") from None
    if not 2 <= count <= MAX_CELLS or count % 1:
        raise InputError(f"vary: a range for {key} cannot have {count:g} values. It must have 2 to {MAX_CELLS:,}.")
    if not np.isfinite(last - first) or first == last or (log and min(first, last) <= 0):
        numbers = "numbers above zero" if log else "numbers"
        raise InputError(f"vary: the ends of a range for {key} must be two different {numbers}.")
    exact = (np.geomspace if log else np.linspace)(first, last, int(count)).tolist()
    asks_for_fractions = first % 1 or last % 1 or count > abs(last - first) + 1
    if declared and declared.type is int and (declared.surely_whole or not asks_for_fractions):
        return tuple(dict.fromkeys(map(round, exact)))
    # Short numbers make better labels, so long as they keep the spacing.
    slack = min(np.abs(np.diff(exact))) / 100
    short = ([float(f"{value:.{digits}g}") for value in exact] for digits in range(3, 18))
    close = (each for each in short if np.allclose(each, exact, rtol=0.005 * log, atol=slack * (not log)))
    return tuple(
        next(each for each in close if len(set(each)) == len(set(exact)) and (each[0], each[-1]) == (first, last))
    )


def parse_vary(assignments: Iterable[str]) -> dict[str, str]:
    vary: dict[str, str] = {}
    for key, values in (split_assignment(each, "--vary") for each in assignments):
        if key in vary:
            raise InputError(f"--vary gives {key} twice. Put all its values in one list.")
        vary[key] = values
    return vary


def values_text(values: Iterable[Any], separator: str = ",") -> str:
    return separator.join(map(value_text, values))
