"""Tick labels, the same on screen and in exports."""

import math

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def tick_label(value: float) -> str:
    size = abs(value)
    if not math.isfinite(size):  # A locator may step past the largest number.
        return ""
    if size < 1e-300:
        return "0"
    if 1e-3 <= size < 1e4:
        text = f"{value:.6g}"
    elif 1e4 <= size < 1e9:
        text = f"{value / 1e3:.6g}k" if size < 1e6 else f"{value / 1e6:.6g}M"
    else:
        mantissa, exponent = f"{value:.2e}".split("e")
        text = f"{float(mantissa):g}×10{str(int(exponent)).translate(_SUPERSCRIPTS)}".removeprefix("1×")
    return text.replace("-", "−")


# The leading digits that a log axis labels, from the most room to the least.
LOG_MULTIPLES = ((1, 2, 3, 5), (1, 2, 5), (1, 3), (1,))
