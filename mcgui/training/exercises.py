"""What makes a configuration an exercise: words for the student, and a pass mark. None of it changes a run."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from mcgui.core.errors import InputError

KEYS = ("title", "about", "pass")


@dataclass(frozen=True)
class Exercise:
    """It is false if it has nothing to say."""

    title: str = ""
    about: str = ""
    pass_mark: float | None = None

    def __bool__(self) -> bool:
        return bool(self.keys())

    def keys(self) -> dict[str, Any]:
        """As a file has them."""
        values = zip(KEYS, (self.title, self.about, self.pass_mark), strict=True)
        return {key: value for key, value in values if value not in ("", None)}

    def changed(self, keys: Mapping[str, Any]) -> "Exercise":
        words = {name: keys[name] for name in ("title", "about") if name in keys}
        for name, text in words.items():
            if not isinstance(text, str):
                raise InputError(f"{name} must be text, in quotes.")
        return replace(self, **words, pass_mark=_mark(keys["pass"]) if "pass" in keys else self.pass_mark)


def _mark(given: Any) -> float:
    try:
        mark = float(str(given).replace("−", "-"))
    except ValueError:
        mark = math.nan
    if not math.isfinite(mark):
        raise InputError(f"pass cannot be {str(given)[:60]}. It must be a number, such as -130.")
    return mark
