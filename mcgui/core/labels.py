"""Writing a parameter's value in labels."""

from fractions import Fraction


def value_label(value: object) -> str:
    """A parameter's value as short text. A recurring fraction, such as 1/3, is cut to four digits."""
    if isinstance(value, tuple):
        return "[" + ", ".join(map(value_label, value)) + "]"
    if not isinstance(value, float):
        return str(value).lower() if type(value) is bool else str(value)
    text = f"{value:.12g}"
    recurs = abs(value) < 10 and float(text) != value == float(Fraction(value).limit_denominator(100))
    return f"{value:.4g}" if recurs else text
