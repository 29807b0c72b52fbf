"""The files that a marking writes: the tables, the pages of feedback, and Gradescope's results."""

import json
import re
import zipfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mcgui.checking.pages import templates
from mcgui.core.errors import InputError
from mcgui.marking.grades import MarkedFile, Marks, Student
from mcgui.marking.submissions import Submission
from mcgui.storage.files import file_errors, write_bytes, writing
from mcgui.storage.tables import write_csv
from mcgui.training.config import Config

MARKS, GRADES, FEEDBACK, GRADEBOOK = "marks.csv", "grades.csv", "feedback.zip", "gradebook.csv"
OUTPUTS = MARKS, GRADES, FEEDBACK, GRADEBOOK, "feedback"
_MARKS_COLUMNS = ("file", "verdict", "mistake", "first_step", "mean_return", "passed", "message", "feedback")


def file_names(submissions: Sequence[Submission], *, with_gradebook: bool) -> list[str]:
    """The names of all the files that `write_results` will write."""
    return [MARKS, GRADES, FEEDBACK, *[GRADEBOOK] * with_gradebook, *_page_names(submissions)]


def write_results(folder: Path, source: Config | None, marks: Marks, gradebook: bytes) -> None:
    """Write the tables, a page for each file, a zip with a page for each student, and any gradebook."""
    submissions = [each.submission for each in marks.students]
    names, rows, best_pages = iter(_page_names(submissions)), [], []
    (folder / "feedback").mkdir()
    for student in marks.students:
        for file in student.files:
            rows.append(file.check.record() | {"feedback": next(names)})
            page = _page(student, file, source, marks.full_points)
            (folder / rows[-1]["feedback"]).write_bytes(page)
            best_pages += [page] if file is student.best else []
    _write_table(folder / MARKS, rows, [name for name in _MARKS_COLUMNS if any(name in row for row in rows)])
    grades = [each.record() for each in marks.students]
    _write_table(folder / GRADES, grades, list(grades[0]))
    with writing(folder / FEEDBACK) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, page in zip(_upload_names(submissions), best_pages, strict=True):
            member = zipfile.ZipInfo(name)  # It has no date, so that the same marks give the same zip.
            member.external_attr = 0o644 << 16
            archive.writestr(member, page, zipfile.ZIP_DEFLATED)
    if gradebook:
        write_bytes(folder / GRADEBOOK, gradebook)


def check_gradescope(path: Path, submissions: Sequence[Submission]) -> None:
    """Refuse to write Gradescope's results for a class, or over a file of another kind."""
    if len(submissions) > 1:
        names = f"{submissions[0].student} and {submissions[1].student}"
        raise InputError(f"--gradescope is for one student's submission, but there are several, such as {names}.")
    if path.is_dir() or (path.exists() and path.suffix.lower() != ".json"):
        raise InputError(f"{path} would be replaced. Give --gradescope a file's name, such as results.json.")
    with file_errors(path, "write"):
        path.parent.mkdir(parents=True, exist_ok=True)


def write_gradescope(path: Path, marks: Marks) -> None:
    """Write one student's result as Gradescope's results.json. That needs a score, so a review has 0 and says so."""
    (student,) = marks.students
    check, score = student.best.check, student.points or 0
    waiting = f"A person must look at this, so the 0 is not your mark. {student.review}"
    output = f"{waiting if student.review else check.scoring} {student.note}".strip()
    details = "\n".join(replace(check, file=student.best.name or student.name).details())
    test = {
        "name": student.best.name or "Submission",
        "score": score,
        "max_score": marks.full_points,
        "output": details,
    }
    results = {"score": score, "output": output, "tests": [test], "extra_data": {"review": student.review}}
    # Gradescope reads the outer output as HTML unless it is told otherwise.
    write_bytes(path, json.dumps(results | {"output_format": "text", "test_output_format": "text"}, indent=1).encode())


def _page_names(submissions: Sequence[Submission]) -> list[str]:
    """A page's name for each file. The row's number keeps them apart, whatever is lost of a name."""
    stems = [
        _plain("-".join(dict.fromkeys([each.student, name.rpartition(".")[0]])))
        for each in submissions
        for name in [file.name for file in each.programs] or [""]
    ]
    return [f"feedback/{row:0{len(str(len(stems)))}}-{stem}.html" for row, stem in enumerate(stems, 1)]


def _upload_names(submissions: Sequence[Submission]) -> list[str]:
    """Each student's name in the zip of feedback: the one that the system takes back, or else the student's own."""
    names, used = [], Counter[str]()
    for each in submissions:
        name = each.feedback_name or f"{_plain(each.student)}-feedback.html"
        used[name.casefold()] += 1
        names.append(name if (count := used[name.casefold()]) == 1 else f"{name.removesuffix('.html')}-{count}.html")
    return names


def _plain(name: str) -> str:
    """A student's name, reduced to characters that every system allows in a file's name."""
    return re.sub(r"[^\w\-]+", "-", name).strip("-")[:50]


def _write_table(path: Path, rows: Sequence[Mapping[str, object]], columns: Sequence[str]) -> None:
    def cell(value: object) -> object:
        if isinstance(value, list):
            return " ".join(value)
        # A file's name may hold bytes that are not text.
        return value.encode(errors="replace").decode() if isinstance(value, str) else value

    write_csv(path, {name: np.array([cell(row.get(name)) for row in rows], object) for name in columns})


def _page(student: Student, file: MarkedFile, source: Config | None, full_points: float) -> bytes:
    template = templates().get_template("marking/feedback.html.jinja")
    text = template.render(student=student, file=file, check=file.check, source=source, full_points=full_points)
    return text.encode(errors="replace")
