"""Colours and fonts, for the window and for exports.

The three actions, the optimum and an earlier run each have a colour of their own: no series comes near sky blue, brown,
amber, green or grey.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

FONT_FAMILY = "Inter"
# Inter 3.19, converted to TrueType outlines with fontTools, since matplotlib embeds no other kind validly. Its
# stylistic alternates are left out: they would double the time that a PDF takes.
FONT_FILES = sorted((Path(__file__).parent / "fonts").glob("*.ttf"))

_SHARED = {
    "reverse": "#3aa5dc",
    "coast": "#97826f",
    "forward": "#e69f00",
    "path": "#ffffff",
    "dark_path": "#30343f",
    "glow": "#ffe9a8",
    "pin": "#ff7ab8",
}
_LIGHT_SERIES = ("#1f56b5", "#d9480f", "#9c4fd6", "#00808f", "#d6549b", "#7d7a00", "#8c1d40", "#3d4451")
_DARK_SERIES = ("#7c8cff", "#ff7a52", "#d08bff", "#3fd8d4", "#ff8fc4", "#d3dd55", "#e8506e", "#e4e7ec")
# From low to high, they grow steadily lighter.
_LIGHT_RAMP = ("#1c1a78", "#7a1fa2", "#cb3f7c", "#f5824f")
_DARK_RAMP = ("#5f66f0", "#b96be6", "#ff86ab", "#ffc9b0")
# For signed maps, from negative to positive: evenly spaced colours of Peter Kovesi's diverging map CET-D1.
SIGNED_RAMP = ("#2151db", "#7075e2", "#a09ce7", "#c9c5ed", "#ede7ea", "#f0beb1", "#e78c76", "#d7573f", "#c00206")
_RAMP_STEPS = 64
MOST_SHADES = 4  # Lighter than a series' colour, and as many darker.


def _data_colours(series: Sequence[str], ramp: Sequence[str], darkening: float) -> dict[str, str]:
    """The colours of series and of ordered values, each with its shades.

    A lighter shade adds a tenth of white, and a darker one `darkening` of black: less, on a dark background.
    """
    stops, own = (np.array([list(bytes.fromhex(colour[1:])) for colour in each]) for each in (ramp, series))
    along = np.linspace(0, len(ramp) - 1, _RAMP_STEPS)
    steps = np.transpose([np.interp(along, range(len(ramp)), channel) for channel in stops.T])
    names = [*(f"ordered{i}" for i in range(_RAMP_STEPS)), *(f"series{i}" for i in range(len(series)))]
    plain, colours = np.vstack([steps, own]), dict(_SHARED)
    for step in range(-MOST_SHADES, MOST_SHADES + 1):
        mixed = (plain + step * (0.1 * (255 - plain) if step > 0 else darkening * plain)).round().astype(np.uint8)
        colours |= {shaded(name, step): f"#{each.tobytes().hex()}" for name, each in zip(names, mixed, strict=True)}
    return colours


def shaded(colour: str, step: int) -> str:
    """A lighter shade of a plot colour, by so many steps. A negative number gives a darker one."""
    plain = colour.partition(" ")[0]
    return f"{plain} {step:+d}" if step else plain


LIGHT = _data_colours(_LIGHT_SERIES, _LIGHT_RAMP, 0.1)
LIGHT |= {
    "window": "#eef0f4", "card": "#ffffff", "field": "#f5f6f9", "border": "#d9dde5", "grid": "#e9ebf0",
    "ink": "#1b2130", "muted": "#626b7d", "accent": "#3b5bdb", "on_accent": "#ffffff", "accent_wash": "#e6ebfd",
    "optimum": "#12893f", "previous": "#a3aab8", "danger": "#c4372d", "warning_wash": "#fff4dc", "warning": "#8a5a00",
    "sky_top": "#c9e2fb", "sky_low": "#f6f3ea", "far_hill": "#c3d6e6", "hill_top": "#86bf92", "hill_low": "#3f8a6a",
    "road": "#33404f", "car": "#e0483c", "danger_wash": "#f0aaa2",
}  # fmt: skip
DARK = _data_colours(_DARK_SERIES, _DARK_RAMP, 0.06)
DARK |= {
    "window": "#101319", "card": "#1a1e27", "field": "#242935", "border": "#323949", "grid": "#272c39",
    "ink": "#e7eaf0", "muted": "#9aa3b5", "accent": "#7c9bff", "on_accent": "#0d1226", "accent_wash": "#273156",
    "optimum": "#4fd67a", "previous": "#69728a", "danger": "#ff8a80", "warning_wash": "#3a2f16", "warning": "#f3c969",
    "sky_top": "#141c38", "sky_low": "#3b3f68", "far_hill": "#1d2546", "hill_top": "#2f6b5e", "hill_low": "#16332f",
    "road": "#b9c3d6", "car": "#ff6252", "danger_wash": "#93504e",
}  # fmt: skip


def series_colour(index: int) -> str:
    """The categorical colour with this index. After the eighth come shades of the first eight."""
    turn, place = divmod(index, len(_LIGHT_SERIES))
    return shaded(f"series{place}", (0, -4, 4, -2, 2)[turn % 5])


def ordered_colour(rank: int, count: int) -> str:
    """The colour for one of `count` values that have an order, such as step sizes. The smallest has rank 0."""
    return f"ordered{round(rank * (_RAMP_STEPS - 1) / max(count - 1, 1))}"


def action_colours(names: Sequence[str]) -> dict[str, str]:
    """A colour for each action: those of reverse, coast and forward (no coast for two), and then series colours."""
    own = ["reverse", "forward"] if len(names) == 2 else ["reverse", "coast", "forward"]
    return dict(zip(names, [*own, *map(series_colour, range(len(names)))], strict=False))
