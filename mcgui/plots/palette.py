"""Colours and type, for the window and for exports. The hues of data are Okabe and Ito's colour-blind-safe set."""

from pathlib import Path

FONT_FAMILY = "Inter"
FONT_FILES = sorted((Path(__file__).parent / "fonts").glob("*.otf"))

_SHARED = {
    "reverse": "#2f8fd0",
    "coast": "#a9adb5",
    "forward": "#e69f00",
    "path": "#ffffff",
    "dark_path": "#30343f",
    "glow": "#ffe9a8",
    "pin": "#ff7ab8",
}
_LIGHT_SERIES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a5cc6", "#3d4451")
_DARK_SERIES = ("#4aa8ec", "#f5853f", "#2fc79b", "#e291c0", "#f0b429", "#9ad4f5", "#a78bfa", "#d5d9e0")

LIGHT = _SHARED | {f"series{i}": colour for i, colour in enumerate(_LIGHT_SERIES)}
LIGHT |= {
    "window": "#eef0f4", "card": "#ffffff", "field": "#f5f6f9", "border": "#d9dde5", "grid": "#e9ebf0",
    "ink": "#1b2130", "muted": "#626b7d", "accent": "#3b5bdb", "on_accent": "#ffffff", "accent_wash": "#e6ebfd",
    "optimum": "#00875f", "previous": "#a3aab8", "danger": "#c4372d", "warning_wash": "#fff4dc", "warning": "#8a5a00",
    "sky_top": "#c9e2fb", "sky_low": "#f6f3ea", "far_hill": "#c3d6e6", "hill_top": "#86bf92", "hill_low": "#3f8a6a",
    "road": "#33404f", "car": "#e0483c",
}  # fmt: skip
DARK = _SHARED | {f"series{i}": colour for i, colour in enumerate(_DARK_SERIES)}
DARK |= {
    "window": "#101319", "card": "#1a1e27", "field": "#242935", "border": "#323949", "grid": "#272c39",
    "ink": "#e7eaf0", "muted": "#9aa3b5", "accent": "#7c9bff", "on_accent": "#0d1226", "accent_wash": "#273156",
    "optimum": "#3ed6a4", "previous": "#69728a", "danger": "#ff8a80", "warning_wash": "#3a2f16", "warning": "#f3c969",
    "sky_top": "#141c38", "sky_low": "#3b3f68", "far_hill": "#2b3358", "hill_top": "#2f6b5e", "hill_low": "#16332f",
    "road": "#b9c3d6", "car": "#ff6252",
}  # fmt: skip


def series_colour(index: int) -> str:
    return f"series{index % len(_LIGHT_SERIES)}"
