"""What a check finds. It is plain data, so it can pass between processes."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from mcgui.learners.parts.derivation import Derivation, Table, fill_in, number

Verdict = Literal["matches", "differs", "unchecked", "error", "timeout"]


class Mistake(NamedTuple):
    """A named mistake that a check has found in a program, or a note on something that is no mistake."""

    name: str
    sentence: str


class Found(NamedTuple):
    """The method that a program's updates are, and its settings as they were measured."""

    method: str | None  # A `learner.kind`. None for a mixture that is not built in.
    discount: float
    trace_decay: float | None
    n: int | None
    step_size: float | None = None  # For a table, at the start.
    traces: str = ""

    @staticmethod
    def rounded(
        method: str,
        discount: float,
        trace_decay: float | None,
        n: int | None,
        step_size: float | None = None,
        traces: str = "",
    ) -> "Found":
        """The method found in a program, with its measured settings rounded as far as their precision allows."""

        def short(value: float) -> float:
            roundings = (round(float(value), digits) for digits in range(1, 9))
            return next((each for each in roundings if abs(each - value) < 2e-5 * (abs(value) + 0.02)), 0.0)

        return Found(
            method or None,
            short(discount),
            trace_decay and short(trace_decay),
            n,
            step_size and short(step_size),
            traces,
        )


@dataclass(frozen=True)
class Difference:
    """The first step at which a program departs from the method.

    A run of the program on SOURCE with `keys` on top, on this `seed`, makes this very step. On the car they include the
    route through the small world.
    """

    keys: dict[str, Any]
    seed: int
    step: int  # Of the run, from 1.
    title: str  # The episode, and the step within it.
    facts: list[tuple[str, str]]  # The transition.
    derivation: Derivation  # The built-in rule's account of the step.
    values: Table  # What the rule has, and the program's numbers beside it.

    @property
    def settings(self) -> dict[str, Any]:
        """The settings under which the program makes this wrong step, without the check's list of states."""
        return {key: value for key, value in self.keys.items() if "." in key}


@dataclass(frozen=True)
class Check:
    """The verdict on one program."""

    file: str
    verdict: Verdict
    message: str
    mistakes: tuple[Mistake, ...] = ()
    difference: Difference | None = None
    notes: tuple[Mistake, ...] = ()
    found: Found | None = None
    line: int | None = None  # Of the update that is wrong, in a notebook's own cell.
    traceback: str = ""
    printed: str = ""  # The end of what the agent printed.
    mean_return: float | None = None
    passed: bool | None = None  # None without a pass mark.
    result: str = ""  # A sentence on how it did in training.
    is_explained: bool = True  # False if it differs, and no rule gives its updates even with the named mistakes.
    points: float | None = None  # None if a person should look.
    review: str = ""  # Why a person should look.
    scoring: str = ""  # A sentence on how its points add up.
    full_points: float | None = None  # None unless the source is an exercise or has a pass mark.
    pass_mark: float | None = None
    curve: tuple[tuple[int, float], ...] = field(default=(), repr=False)  # Episodes of its training, and their returns.
    line_text: str = field(default="", repr=False)  # Empty if `line` is in a notebook's cell or another module.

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
        """The check's result as an entry of `--json`, which is also its row of marks.csv."""
        record = {name: getattr(self, name) for name in ("file", "verdict", "mistake", "first_step")}
        record["message"] = f"{self.message} {self.result}".strip()
        record |= {"mistakes": [each.name for each in self.mistakes], "notes": [each.name for each in self.notes]}
        record["found"] = self.found and {
            name: value for name, value in self.found._asdict().items() if name != "traces"
        }
        return record if self.passed is None else record | {"mean_return": self.mean_return, "passed": self.passed}

    def __str__(self) -> str:
        mistake = f" ({self.mistake})" if self.mistake else ""
        return f"{self.file}: {self.verdict}{mistake}. {self.record()['message']}"

    def _repr_html_(self) -> str:
        """The check's result as HTML, for Jupyter and Colab."""
        from mcgui.checking.pages import check_html  # That module builds on this one.

        return check_html(self)

    def details(self) -> list[str]:
        """The check's result as lines for a terminal, with the numbers of the first wrong step."""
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
