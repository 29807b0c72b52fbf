"""The table of a marked class, with a row for each student."""

import math
from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal

from mcgui.gui.shared.key_names import with_key_names
from mcgui.gui.shared.text_table import TextTable
from mcgui.learners.parts.derivation import number
from mcgui.marking.grades import Student

_HEADINGS = ("Student", "Verdict", "Mistakes", "Needs a look", "Passed", "Return", "Points")
_VERDICT, _REVIEW, _RETURN, _POINTS = 1, 3, 5, 6
_MOST_LETTERS = (24, 9, 24, 34, 3, 9, 9)  # That each column makes room for. The rest is beside the table.
_VERDICT_COLOURS = {"matches": "optimum", "unchecked": "warning"}


def _cells(student: Student) -> tuple[str, ...]:
    """The texts of a student's row."""
    check = student.best.check
    return (
        f"{student.name} (late)" if student.late else student.name,
        check.verdict,
        ", ".join(each.name for each in check.mistakes),
        check.review.removeprefix("Nothing could be marked: ").rstrip("."),
        "" if check.passed is None or check.review else "yes" if check.passed else "no",
        "" if check.mean_return is None else number(check.mean_return, 4),
        "" if check.points is None else f"{check.points:g}",
    )


class ClassTable(TextTable):
    """A row for each student. It sorts by the heading that is clicked, and at first puts those to look at on top."""

    selection_changed = Signal()

    def __init__(self) -> None:
        super().__init__(with_key_names("The class. Enter opens a student's program."))
        self.students: list[Student] = []
        self._rows: dict[int, tuple[str, ...]] = {}  # By the id of each of `students`.
        self.texts.left, self.texts.colour = range(_REVIEW + 1), self._colour
        self.setSelectionMode(TextTable.SelectionMode.SingleSelection)
        header = self.horizontalHeader()
        header.setSectionsClickable(True)
        header.setSortIndicator(_REVIEW, Qt.SortOrder.DescendingOrder)
        header.sortIndicatorChanged.connect(lambda: self.show_students(self.students))
        self.selectionModel().selectionChanged.connect(lambda: self.selection_changed.emit())
        self.show_students([])

    @property
    def chosen(self) -> Student | None:
        rows = self.selectionModel().selectedRows()
        return self.students[rows[0].row()] if rows else None

    def show_students(self, students: Sequence[Student]) -> None:
        """Show these students in the chosen order. The selected one stays selected."""
        header, chosen = self.horizontalHeader(), self.chosen
        place = header.sortIndicatorSection()
        is_descending = header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder

        def key(student: Student) -> tuple[float, str]:
            if place not in (_POINTS, _RETURN):
                return 0, self._rows[id(student)][place].casefold()
            value = student.points if place == _POINTS else student.best.check.mean_return
            return -math.inf if value is None else value, ""

        self.selectionModel().clear()
        # Marking shows the whole class again several times a second, so only new students' texts are made.
        self._rows = {id(each): self._rows.get(id(each)) or _cells(each) for each in students}
        self.students = sorted(sorted(students, key=lambda each: each.name.casefold()), key=key, reverse=is_descending)
        rows = [self._rows[id(each)] for each in self.students]
        arrows = {place: " ↓" if is_descending else " ↑"}  # Qt's own would lie over a heading that is set to the right.
        longest = {
            heading + arrows.get(index, ""): max((each[index][:most] for each in rows), key=len, default="")
            for index, (heading, most) in enumerate(zip(_HEADINGS, _MOST_LETTERS, strict=True))
        }
        self.show_texts(longest, len(rows), lambda line, index: rows[line][index])
        for line, student in enumerate(self.students):
            if student is chosen:
                self.select([line])

    def _colour(self, line: int, place: int) -> str:
        verdict = self.students[line].best.check.verdict
        return {_VERDICT: _VERDICT_COLOURS.get(verdict, "danger"), _REVIEW: "warning"}.get(place, "ink")
