"""How large an exported figure is, and what it includes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Page:
    width: float = 6.4  # In inches.
    height: float | None = None  # Without one, the plots decide.
    font_size: float = 10.0  # In points.
    titles: bool = True
    notes: bool = True
    earlier_runs: bool = True


# What a paper or a talk starts from. Its own caption does the work of titles and notes.
SIZES = {
    "One column": Page(3.25, None, 8, titles=False, notes=False, earlier_runs=False),
    "Two columns": Page(6.75, None, 9, titles=False, notes=False, earlier_runs=False),
    "A slide": Page(40 / 3, 7.5, 18, titles=False, notes=False, earlier_runs=False),
}
