"""Moodle's grading worksheet and Canvas's gradebook: finding each student's cell, and changing nothing else."""

import codecs
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from mcgui.core.errors import InputError
from mcgui.marking.submissions import Submission, System
from mcgui.storage.files import file_errors, refuse_foreign

MAX_BYTES = 2**24
_LEADING_ROWS = 10  # Titles and the header are within these.
_ASSIGNMENT_NUMBER = re.compile(r"\s*\(\d+\)$")  # Canvas puts it after the title of each assignment.


class ColumnNeededError(InputError):
    """A gradebook has several assignments, and the user must say which one is meant."""

    def __init__(self, message: str, columns: Sequence[str]) -> None:
        super().__init__(message)
        self.columns = list(columns)


class _Cell(NamedTuple):
    """A cell's value, and where it stands in the file's text."""

    text: str
    start: int
    end: int


class _StudentRow(NamedTuple):
    """A student's row of a gradebook."""

    name: str
    id: str
    group: str
    status: str
    grade: _Cell


class Gradebook:
    """An exported gradebook. `column` is the heading to fill in, or else `titles` are the exercise's names."""

    def __init__(self, path: Path, column: str | None, titles: Sequence[str]) -> None:
        self._path = path
        self._text, self._encoding = _read_text(path)
        self._delimiter, header, rows = self._table()
        headings = [each.text.casefold() for each in header]
        self.system: System = "Moodle" if "identifier" in headings else "Canvas"

        def cell(row: list[_Cell], *names: str) -> str:
            """A row's text under those of the headings that the gradebook has."""
            indices = (headings.index(name) for name in names if name in headings)
            return " ".join(row[index].text for index in indices if index < len(row))

        if self.system == "Moodle":
            if "maximum grade" not in headings and "scale" in headings:
                raise InputError(f"{path} is graded on a scale. In Moodle, set the assignment's grade type to Point.")
            index = headings.index("grade")
            maxima = [cell(row, "maximum grade") for row in rows if re.search(r"\d", cell(row, "identifier"))]
        else:
            possible = next((row for row in rows if any(each.text.lower() == "points possible" for each in row)), [])
            if not possible:
                raise InputError(f"{path} has no row Points Possible, which gives the maximum. Export it again.")
            index = self._canvas_column([each.text for each in header], possible, column, titles)
            maxima = [each.text for each in possible[index : index + 1]]
        self.column, maximum = header[index].text, next(filter(None, maxima), "")
        self._maximum = _number(maximum)
        if maximum and self._maximum is None:
            raise InputError(f"{path}: the maximum grade, {maximum[:30]!r}, is not a number.")
        numbers = [maximum, *(each.text for row in rows for each in row if re.fullmatch(r"\d+[.,]\d+", each.text))]
        marks = (mark for text in numbers for mark in re.findall(r"[.,](?=\d+$)", text))
        self._decimal_mark = next(marks, "," if self._delimiter == ";" else ".")
        self._student_rows: list[_StudentRow] = []
        for row in rows:
            if number := re.search(r"\d+(?=([.,]0+)?$)", cell(row, "identifier" if self.system == "Moodle" else "id")):
                name = cell(row, "full name", "student", "firstname", "lastname") or f"Participant {number[0]}"
                if index >= len(row):
                    raise InputError(f"{path}: the row of {name} ends before the column {self.column}.")
                if any(each.text for each in row[len(header) :]):
                    raise InputError(f"{path}: the row of {name} has more cells than there are headings.")
                self._student_rows.append(
                    _StudentRow(name, number[0].lstrip("0"), cell(row, "group"), cell(row, "status"), row[index])
                )

    def refuse_other_class(self, submissions: Sequence[Submission]) -> None:
        """Refuse the gradebook of another class, or of another system."""
        if not any(self._rows_of(submissions)):
            raise InputError(
                f"None of the students who handed in work, such as {submissions[0].student}, is in {self._path}. "
                "Export the gradebook from the same assignment as the submissions."
            )

    def note_lateness(self, submissions: Sequence[Submission]) -> None:
        """Mark as late those whose status in Moodle says so, since its files' names do not."""
        for submission, people in zip(submissions, self._rows_of(submissions), strict=True):
            submission.late |= any("late" in each.status.casefold().split() for each in people)

    def filled(
        self, submissions: Sequence[Submission], points: Sequence[float | None], full_points: float
    ) -> tuple[bytes, list[str]]:
        """The file with each submission's points in it, and sentences on what the lecturer should know of that."""
        matches, maximum = self._rows_of(submissions), self._maximum or full_points
        grades: dict[_StudentRow, str] = {}
        for people, earned in zip(matches, points, strict=True):
            for person in people:
                if earned is not None and person.grade.text.upper() != "EX":  # Canvas's word for excused.
                    grades[person] = f"{earned * maximum / (full_points or 1):.2f}".replace(".", self._decimal_mark)
        text = self._text
        for person in sorted(grades, key=lambda each: -each.grade.start):
            needs_quotes = self._delimiter in grades[person] or text.startswith('"', person.grade.start)
            written = f'"{grades[person]}"' if needs_quotes else grades[person]
            text = text[: person.grade.start] + written + text[person.grade.end :]

        found = {person for people in matches for person in people}
        lists = {
            "Not in the gradebook": [each.label for each, rows in zip(submissions, matches, strict=True) if not rows],
            "In the gradebook, but handed in nothing": [each.name for each in self._student_rows if each not in found],
            "Excused, and left so": [each.name for each in self._student_rows if each.grade.text.upper() == "EX"],
            "Had another grade in the gradebook, which the points replace": [
                f"{each.name} ({each.grade.text})"
                for each, new in grades.items()
                if _number(each.grade.text) not in (None, _number(new))
            ],
        }
        scaled = f", scaled from {full_points:g} to its maximum of {maximum:g}" if maximum != full_points else ""
        remarks = [f"The gradebook has the points under “{self.column}”{scaled}."]
        remarks += [f"{label}: {'; '.join(names)}." for label, names in lists.items() if names]
        return text.encode(self._encoding, "surrogateescape"), remarks

    def _rows_of(self, submissions: Sequence[Submission]) -> list[list[_StudentRow]]:
        """Each submission's rows: by the system's ID, or else by a name that only one on each side has."""
        names = Counter(_comparable_name(each.student) for each in submissions)
        taken = {each.id.lstrip("0") for each in submissions if each.system}
        by_name: dict[str, list[_StudentRow]] = {}
        by_group, by_id = defaultdict(list), defaultdict(list)
        for person in self._student_rows:
            by_group[person.group].append(person)
            by_id[person.id].append(person)
            for key in {_comparable_name(person.name), person.id} if person.id not in taken else ():
                by_name.setdefault(key, []).append(person)

        def rows(submission: Submission) -> list[_StudentRow]:
            if not submission.system:
                named = by_name.get(key := _comparable_name(submission.student), [])
                return named if len(named) == names[key] == 1 else []
            # A group's folder in Moodle has the group's ID, which may also be some participant's.
            own = by_group[submission.student] or by_id[submission.id.lstrip("0")]
            return own if submission.system == self.system else []

        return list(map(rows, submissions))

    def _table(self) -> tuple[str, list[_Cell], list[list[_Cell]]]:
        """Parse the gradebook's CSV text into its delimiter, its header and the rows below it."""
        for delimiter in ",;\t":
            rows = _rows(self._text, delimiter)
            for _, row in zip(range(_LEADING_ROWS), rows, strict=False):
                headings = {each.text.casefold() for each in row}
                if any(headings >= each for each in ({"identifier", "grade"}, {"student", "id"}, {"lastname", "id"})):
                    return delimiter, row, list(rows)
        raise InputError(
            f"{self._path} is not a gradebook that mcgui knows. Moodle's grading worksheet has the columns Identifier "
            "and Grade, and Canvas's export has Student and ID. Download it in English, as CSV."
        )

    def _canvas_column(
        self, headings: list[str], possible: list[_Cell], column: str | None, titles: Sequence[str]
    ) -> int:
        """The index of the Canvas column to fill in. It is never guessed from the grades that are there."""
        indices = [
            index
            for index, heading in enumerate(headings)
            if _ASSIGNMENT_NUMBER.search(heading) or (index < len(possible) and _number(possible[index].text))
        ]
        if not indices:
            raise InputError(f"{self._path} has no column for an assignment. Publish it in Canvas, and export again.")
        if len(indices) == 1 and not column:
            return indices[0]
        wanted = [words for each in ([column] if column else titles) if (words := _title_words(each))]
        own = {index: _title_words(_ASSIGNMENT_NUMBER.sub("", headings[index])) for index in indices}
        equal = [index for index in indices if own[index] in wanted or _title_words(headings[index]) in wanted]
        # "Homework 3" is the start of "Homework 3: Sarsa", but not of "Homework 30".
        alike = [
            index
            for index, words in own.items()
            if words and any(each[: len(words)] == words[: len(each)] for each in wanted)
        ]
        if len(found := equal or alike) == 1:
            return found[0]
        columns = [headings[index] for index in indices]
        raise ColumnNeededError(
            f"Which column of {self._path} is for this exercise? Name it with --column: {'; '.join(columns)}.", columns
        )


def _read_text(path: Path) -> tuple[str, str]:
    """A file's text with any BOM, and an encoding that gives the same bytes back."""
    refuse_foreign(path)
    with file_errors(path, "read"), path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is too large for a gradebook, which may have {MAX_BYTES // 2**20} MB.")
    encoding = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}.get(content[:2], "utf-8")
    try:
        return content.decode(encoding), encoding
    except UnicodeDecodeError:  # As Excel saves plain "CSV". Only IDs matter, and they are ASCII in any code page.
        return content.decode("latin-1"), "latin-1"


def _rows(text: str, delimiter: str) -> Iterator[list[_Cell]]:
    """The rows of a CSV text. The csv module would not say where a cell stands, nor write the others back unchanged."""
    pattern = re.compile(rf'(?: *"((?:[^"]|"")*+)" *|([^{delimiter}\r\n]*))({delimiter}|\r\n?|\n|\Z)')
    row = []
    for match in pattern.finditer(text, text.startswith("\ufeff")):
        quoted, plain, ending = match.groups()
        value = plain if quoted is None else quoted.replace('""', '"')
        row.append(_Cell(" ".join(value.split()), match.start(), match.start(3)))
        if ending != delimiter:
            yield row
            row = []


def _number(text: str) -> float | None:
    """A grade as a number. Its last point or comma is the decimal mark, as both systems write two decimals."""
    if not (parts := re.fullmatch(r"(\d[\d.,' ]*?)(?:[.,](\d+))?", text)):
        return None
    return float(f"{re.sub('[^0-9]', '', parts[1])}.{parts[2] or 0}")


def _title_words(title: str) -> list[str]:
    """A title's words and numbers, such that HW03 equals Homework 3, and "Exercise: Sarsa" equals Sarsa."""
    plain = re.sub(r"^exercise(?=\W+[^\W\d])", "", title.casefold()).replace("homework", "hw")
    return [each.lstrip("0") for each in re.findall(r"\d+|[^\W\d_]+", plain)]


def _comparable_name(name: str) -> str:
    """A name in a form that is the same for "Lee, Zoë" and zoe_lee."""
    plain = "".join(each for each in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(each))
    return " ".join(sorted(re.findall(r"[^\W_]+", plain)))
