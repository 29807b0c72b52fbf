"""Exercises: a configuration's title, instructions, pass mark and points. They do not affect training."""

import math
import re
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from mcgui.core.errors import InputError, unknown

KEYS = ("title", "about", "pass", "points")
MOST_POINTS = 1_000_000
# The names that a check can give, each of which may have a price.
MISTAKES = (
    *("no-learning", "step-size-not-divided", "wrong-step-size", "wrong-sign", "bootstraps-at-goal"),
    *("goal-value-constant", "stops-at-limit", "skips-update-at-limit", "ignores-discount", "ignores-keyword"),
    *("wrong-target", "next-action-redrawn", "wrong-action", "wrong-state", "state-not-advanced", "wrong-n"),
    *("last-updates-missing", "episodes-joined", "wrong-traces", "wrong-trace-decay", "traces-kept"),
    *("dutch-without-old-value", "learns-during-tests", "wrong-policy-gradient", "wrong-exploration"),
    *("wrong-first-action", "missing-ratio", "wrong-initial-weights", "wrong-method", "stale-value"),
)
NOTES = ("first-tie", "own-rewards", "own-settings", "step-size-varies", "drops-small-traces", "fails-later")
_LINE = re.compile(r"(\s*)((?:[-*+•]|\d{1,3}[.)]|\(?[a-z]\))\s+)?(.*)")


@dataclass(frozen=True)
class MarkingScheme:
    """An exercise's `[points]` table."""

    rule: float = 6  # For `matches`.
    result: float = 4  # For `passed`.
    mistake: float = 2  # Taken from `rule` for each named mistake that has no price of its own.
    prices: tuple[tuple[str, float], ...] = ()  # Of mistakes and notes, by name. Other notes are free.

    @property
    def total(self) -> float:
        """The most points that can be earned."""
        return self.rule + self.result

    def as_table(self) -> dict[str, float]:
        """The scheme as a dict, with the keys of an exercise file's `[points]` table."""
        return {"rule": self.rule, "result": self.result, "mistake": self.mistake, **dict(self.prices)}

    def changed(self, table: object) -> "MarkingScheme":
        """A copy of the scheme with the values of an exercise file's `[points]` table on top."""
        if not isinstance(table, Mapping):
            raise InputError("points must be a table, headed [points], with keys such as rule and result.")
        given: dict[str, float] = {}
        for key, value in table.items():
            name = str(key).strip().lower().replace("_", "-")
            if name not in (allowed := ("rule", "result", "mistake", *MISTAKES, *NOTES)):
                raise unknown("key in [points]", key, allowed)
            if name in given:
                raise InputError(f"[points] gives {name} twice.")
            if not 0 <= (amount := _read_number(value)) <= MOST_POINTS:
                raise InputError(f"points.{name} cannot be {str(value)[:60]}. It must be from 0 to {MOST_POINTS:,}.")
            given[name] = int(amount) if amount.is_integer() else amount
        merged = self.as_table() | given
        rule, result, mistake = (merged.pop(name) for name in ("rule", "result", "mistake"))
        prices = sorted((name, price) for name, price in merged.items() if price or name not in NOTES)
        return MarkingScheme(rule, result, mistake, tuple(prices))


class Paragraph(NamedTuple):
    """A paragraph or a list's item in an exercise's text. One with no text is a blank line."""

    indent: int  # In spaces.
    bullet: str  # Such as "- " or "2. ". Empty outside lists.
    text: str


@dataclass(frozen=True)
class Exercise:
    """A configuration's title, instructions, pass mark and points. It counts as false if it has none of them."""

    title: str = ""
    about: str = ""
    pass_mark: float | None = None
    points: MarkingScheme = MarkingScheme()

    def __bool__(self) -> bool:
        return bool(self.keys())

    def keys(self) -> dict[str, object]:
        """The parts that are set, under the keys that a file gives them."""
        points = None if self.points == MarkingScheme() else self.points.as_table()
        values = zip(KEYS, (self.title, self.about, self.pass_mark, points), strict=True)
        return {key: value for key, value in values if value not in ("", None)}

    def changed(self, keys: Mapping[str, object]) -> "Exercise":
        """This exercise with a file's `title`, `about`, `pass` and `points` on top."""
        title, about = keys.get("title", self.title), keys.get("about", self.about)
        if not (isinstance(title, str) and isinstance(about, str)):
            raise InputError(f"{'about' if isinstance(title, str) else 'title'} must be text, in quotes.")
        mark = _read_number(keys["pass"]) if "pass" in keys else self.pass_mark
        if mark is not None and not math.isfinite(mark):
            raise InputError(f"pass cannot be {str(keys['pass'])[:60]}. It must be a number, such as -130.")
        return Exercise(title, about, mark, self.points.changed(keys.get("points", {})))


def _read_number(given: object) -> float:
    """A number as a file or a command gives it, or NaN."""
    try:
        return float(str(given).replace("−", "-"))
    except ValueError:
        return math.nan


def paragraphs(text: str) -> list[Paragraph]:
    """The paragraphs, list items and blank lines of a text. Lines that only continue one of them are joined to it."""
    found: list[Paragraph] = []
    for line in textwrap.dedent(text.expandtabs(4)).strip("\n").splitlines():
        spaces, bullet, words = (each or "" for each in _LINE.findall(line.rstrip())[0])
        last = found[-1] if found else Paragraph(0, "", "")
        continues = len(spaces) > last.indent if last.bullet else not (spaces or last.indent)
        if words and last.text and continues and not bullet:
            found[-1] = last._replace(text=f"{last.text} {words}")
        else:
            found.append(Paragraph(len(spaces), bullet and f"{bullet.strip()} ", words))
    return found


def against_pass_mark(mean_return: float, mark: float) -> str:
    """Words that say whether a return meets the pass mark, with enough digits to show a near miss."""
    digits = next((each for each in range(1, 9) if round(mean_return, each) != mark), 1)
    verb = "meets" if mean_return >= mark else "misses"
    return f"greedy return {mean_return:.{digits}f} {verb} the pass mark of {mark:g}"
