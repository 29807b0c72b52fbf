"""Exercises: a configuration's title, instructions and pass mark for students. They do not affect training."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from mcgui.core.errors import InputError

KEYS = ("title", "about", "pass")


@dataclass(frozen=True)
class Exercise:
    """A configuration's title, instructions and pass mark. It counts as false if it has none of them."""

    title: str = ""
    about: str = ""
    pass_mark: float | None = None

    def __bool__(self) -> bool:
        return bool(self.keys())

    def keys(self) -> dict[str, object]:
        """The parts that are set, under the keys that a file gives them."""
        values = zip(KEYS, (self.title, self.about, self.pass_mark), strict=True)
        return {key: value for key, value in values if value not in ("", None)}

    def changed(self, keys: Mapping[str, object]) -> "Exercise":
        """This exercise with a file's `title`, `about` and `pass` on top."""
        title, about = keys.get("title", self.title), keys.get("about", self.about)
        if not (isinstance(title, str) and isinstance(about, str)):
            raise InputError(f"{'about' if isinstance(title, str) else 'title'} must be text, in quotes.")
        return Exercise(title, about, _read_pass_mark(keys["pass"]) if "pass" in keys else self.pass_mark)


def _read_pass_mark(given: object) -> float:
    try:
        mark = float(str(given).replace("−", "-"))
    except ValueError:
        mark = math.nan
    if not math.isfinite(mark):
        raise InputError(f"pass cannot be {str(given)[:60]}. It must be a number, such as -130.")
    return mark


def against_pass_mark(mean_return: float, mark: float) -> str:
    """Words that say whether a return meets the pass mark, with enough digits to show a near miss."""
    digits = next((each for each in range(1, 9) if round(mean_return, each) != mark), 1)
    verb = "meets" if mean_return >= mark else "misses"
    return f"greedy return {mean_return:.{digits}f} {verb} the pass mark of {mark:g}"
