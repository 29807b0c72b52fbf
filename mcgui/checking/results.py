"""What a check finds. It is plain data, so it can pass between processes."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from mcgui.learners.parts.derivation import Derivation, Table, fill_in, number

Verdict = Literal["matches", "differs", "unchecked", "error", "timeout"]


class Mistake(NamedTuple):
    name: str
    sentence: str


@dataclass(frozen=True)
class Difference:
    """The first step at which the agent departs from the method.

    An ordinary run of the agent on SOURCE with `keys` on top, on this `seed`, makes this very step.
    """

    keys: dict[str, Any]
    seed: int
    step: int  # Of the run, from 1.
    title: str  # The episode, and the step within it.
    facts: list[tuple[str, str]]  # The transition.
    derivation: Derivation  # The built-in rule's account of the step.
    weights: list[str]  # The weights that the arrays in the derivation's rule belong to.
    values: Table  # What the rule has, and the agent's numbers beside it.


@dataclass(frozen=True)
class Check:
    file: str
    verdict: Verdict
    message: str
    mistakes: tuple[Mistake, ...] = ()
    difference: Difference | None = None
    traceback: str = ""
    printed: str = ""  # The end of what the agent printed.
    mean_return: float | None = None
    passed: bool | None = None  # None without a pass mark.
    result: str = ""  # A sentence on how it did in training.

    @property
    def mistake(self) -> str | None:
        return self.mistakes[0].name if self.mistakes else None

    @property
    def first_step(self) -> int | None:
        return self.difference.step if self.difference else None

    @property
    def is_fine(self) -> bool:
        return self.verdict in ("matches", "unchecked") and self.passed is not False

    def record(self) -> dict[str, Any]:
        """Its entry in JSON, and its row of the marks."""
        record = {name: getattr(self, name) for name in ("file", "verdict", "mistake", "first_step")}
        record["message"] = f"{self.message} {self.result}".strip()
        return record if self.passed is None else record | {"mean_return": self.mean_return, "passed": self.passed}

    def __str__(self) -> str:
        mistake = f" ({self.mistake})" if self.mistake else ""
        return f"{self.file}: {self.verdict}{mistake}. {self.record()['message']}"

    def details(self) -> list[str]:
        """Lines for a terminal."""
        lines = [str(self), *self.traceback.splitlines()]
        if found := self.difference:
            lines += ["", f"{found.title}: {', '.join(f'{name} {fact}' for name, fact in found.facts)}"]
            lines += [
                f"  {each.name} = {fill_in(each.formula, str)} = {number(each.value)}"
                for each in found.derivation.equations
            ]
            rows = [
                [each if isinstance(each, str) else number(each, 6) for each in row]
                for row in (found.values.columns, *found.values.rows)
            ]
            widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
            lines += [
                f"{found.values.title}:",
                *("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows),
            ]
        return lines
