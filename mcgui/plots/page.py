"""How large an exported figure is, and what it includes."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Page:
    """The size and font size of an exported figure, and which extras it includes."""

    width: float = 6.4  # In inches.
    height: float | None = None  # Without one, the plots decide.
    font_size: float = 10.0  # In points.
    titles: bool = True
    notes: bool = True
    earlier_runs: bool = True

    def rows_for(self, plots: int) -> int:
        """The number of rows that so many plots are laid out in."""
        return math.ceil(plots / (1 if self.width < 5 else 3 if self.height and plots > 4 else 2))

    def font_for(self, plots: int) -> float:
        """The suggested font size for so many plots. On a page of fixed height it shrinks as rows are added."""
        rows = self.rows_for(plots)
        return self.font_size if rows < 2 or not self.height else min(self.font_size, 12 if rows == 2 else 9)


# What a paper or a talk starts from. Its own caption does the work of titles and notes.
SIZES = {
    "One column": Page(3.25, None, 8, titles=False, notes=False, earlier_runs=False),
    "Two columns": Page(6.75, None, 9, titles=False, notes=False, earlier_runs=False),
    "A slide": Page(40 / 3, 7.5, 18, titles=False, notes=False, earlier_runs=False),
}
