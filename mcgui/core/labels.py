"""A setting as it is written in labels."""

from fractions import Fraction
from typing import Any


def value_label(value: Any) -> str:
    if isinstance(value, tuple):
        return "[" + ", ".join(map(value_label, value)) + "]"
    if not isinstance(value, float):
        return str(value).lower() if type(value) is bool else str(value)
    text = f"{value:.12g}"
    recurs = abs(value) < 10 and float(text) != value == float(Fraction(value).limit_denominator(100))
    return f"{value:.4g}" if recurs else text
