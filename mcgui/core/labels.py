"""A setting as it is written in labels."""

from typing import Any


def value_label(value: Any) -> str:
    if isinstance(value, tuple):
        return "[" + ", ".join(map(value_label, value)) + "]"
    return f"{value:.12g}" if isinstance(value, float) else str(value).lower() if type(value) is bool else str(value)
