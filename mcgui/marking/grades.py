"""The result of marking a class: a row for each student, with the check of each of their programs."""

import math
import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from mcgui.checking.mistakes import NO_LEARNING
from mcgui.checking.results import Check
from mcgui.marking.submissions import Submission, SubmittedFile

_WORST_FIRST = ("error", "timeout", "differs", "unchecked", "matches")
_MOST_NAMED = 20


class MarkedFile(NamedTuple):
    """A student's program and its check. `path` is None if the student handed in no program."""

    name: str
    path: Path | None  # One from a zip lasts as long as this process.
    check: Check


@dataclass(frozen=True)
class Student:
    """One student's row of the grades. There is always at least one of `files`."""

    submission: Submission
    files: tuple[MarkedFile, ...]

    @staticmethod
    def without_program(submission: Submission, *, has_pass_mark: bool) -> "Student":
        """The row of a student who handed in nothing that can be run."""
        why = f"no .py or .ipynb file with a program is among {_listed(submission.unmarked)}"
        review = f"Nothing could be marked: {why if submission.unmarked else 'the submission is empty'}."
        first = submission.unmarked[0] if submission.unmarked else SubmittedFile("", submission.origin, Path())
        check = Check(str(first.origin), "error", review, passed=False if has_pass_mark else None, review=review)
        return Student(submission, (MarkedFile(first.name, None, check),))

    @property
    def name(self) -> str:
        return self.submission.student

    @property
    def id(self) -> str:
        return self.submission.id

    @property
    def late(self) -> bool:
        return self.submission.late

    @cached_property
    def best(self) -> MarkedFile:
        """The file that counts. One that a person should look at comes before one that has earned nothing."""

        def rank(file: MarkedFile) -> tuple[float, bool, int, float]:
            check = file.check
            mean = -math.inf if check.mean_return is None else check.mean_return
            return check.points or 0, bool(check.review), _WORST_FIRST.index(check.verdict), mean

        return max(self.files, key=rank)

    @property
    def points(self) -> float | None:
        return self.best.check.points

    @property
    def review(self) -> str:
        return self.best.check.review

    @property
    def note(self) -> str:
        """Sentences on the student's other files."""
        sentences = []
        if others := [f"{each.name} ({each.check.verdict})" for each in self.files if each is not self.best]:
            best = f"The best of {len(self.files)} programs counts: {self.best.name}."
            sentences.append(f"{best} Also checked: {', '.join(others)}.")
        if self.best.path and self.submission.unmarked:
            sentences.append(f"Not marked: {_listed(self.submission.unmarked)}.")
        return " ".join(sentences)

    def record(self) -> dict[str, object]:
        """The student's row of grades.csv."""
        check = self.best.check
        return {
            "student": self.name,
            "id": self.id,
            "file": self.best.name,
            "late": self.late,
            "verdict": check.verdict,
            "mistakes": [each.name for each in check.mistakes],
            "mean_return": check.mean_return,
            "passed": check.passed,
            "points": self.points,
            "review": self.review,
            "note": self.note,
        }


@dataclass(frozen=True)
class Marks:
    """A marked class. `remarks` are sentences for the lecturer, such as who is not in the gradebook."""

    students: list[Student]
    full_points: float
    remarks: list[str]

    @property
    def checks(self) -> list[Check]:
        """The check of every file."""
        return [file.check for student in self.students for file in student.files]

    @property
    def is_fine(self) -> bool:
        """Whether no program differs, fails or misses the pass mark. An untouched starter beside a solution may."""
        return all(
            file.check.is_fine or (file is not student.best and file.check.mistake == NO_LEARNING.name)
            for student in self.students
            for file in student.files
        )

    def summary(self) -> str:
        """One line on the whole class."""
        checks = [each.best.check for each in self.students]
        verdicts = Counter(each.verdict for each in checks)
        parts = [", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())]
        if any(each.passed is not None for each in checks):
            parts.append(f"{sum(bool(each.passed) for each in checks)} passed")
        if points := [each.points for each in checks if each.points is not None]:
            parts.append(f"mean points {fmean(points):.1f} of {self.full_points:g}")
        return f"{len(checks)} student{'s' * (len(checks) != 1)}: {'; '.join(parts)}."

    def lines(self, *, in_full: bool = False) -> list[str]:
        """Lines for a terminal: one for each student, or `in_full` each file's message, and then the summary."""
        lines, width = [], min(max(len(each.submission.label) for each in self.students), 40)
        for student in self.students:
            check = student.best.check
            if in_full:
                lines += [str(file.check) for file in student.files] + [f"    {student.note}"] * bool(student.note)
                continue
            points = "review" if check.points is None else f"{check.points:g}"
            facts = [check.verdict, *(each.name for each in check.mistakes)]
            facts += ["misses the pass mark"] * (check.passed is False and not check.review) + ["late"] * student.late
            lines.append(
                f"{student.submission.label:{width}}  {points:>6}  {', '.join(facts)}. {student.note}".rstrip()
            )
        lines += ["", self.summary()]
        if mistakes := Counter(each.name for student in self.students for each in student.best.check.mistakes):
            lines.append(f"Mistakes: {', '.join(f'{name} ({count})' for name, count in mistakes.most_common())}.")
        if waiting := [each for each in self.students if each.review]:
            lines.append("These have no points, and need a look:")
        for each in waiting:
            cause = textwrap.shorten(each.best.check.message, 160, placeholder=" …") if each.best.path else ""
            lines.append(f"    {each.submission.label}: {each.review} {cause}".rstrip())
        return lines + self.remarks

    def __repr__(self) -> str:
        return "\n".join(self.lines())


def _listed(files: Sequence[SubmittedFile]) -> str:
    """Some files' names, each with any reason why it could not be opened."""
    in_order = sorted(files, key=lambda each: (not each.problem, each.name.count("/")))
    names = [f"{each.name} ({each.problem})" if each.problem else each.name for each in in_order]
    rest = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")
