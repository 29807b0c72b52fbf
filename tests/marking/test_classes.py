import csv
import json
import shutil
import subprocess
import sys
import zipfile
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import replace
from unittest.mock import patch

import pytest

import mcgui
from mcgui.checking.marking import Marker
from mcgui.checking.results import Check
from mcgui.cli.main import main
from mcgui.marking.grades import MarkedFile, Student
from mcgui.students.snapshots import temporary_folder
from tests.checking.students import SARSA, edited
from tests.marking.downloads import saved, zipped

ACT = "    def act(self, state):\n"
WRONG = edited(SARSA, ("step_size / task.tilings", "step_size"))
SOLVED = json.dumps({"cells": [{"cell_type": "code", "source": SARSA}]})
CRASH = edited(SARSA, (ACT, f"{ACT}        import os, helper; print(os.getcwd(), os.__file__); helper.fail()\n"))
CLASS = {
    "Ann Lee_11_assignsubmission_file/agent.py": WRONG,
    "Ann Lee_11_assignsubmission_file/solved.ipynb": SOLVED,
    "Ann Lee_11_assignsubmission_file/report.pdf": "",
    "Ann Lee_12_assignsubmission_file/hw.zip": zipped(
        {"agent.py": CRASH, "helper.py": "def fail(): open(__file__ + 'x')"}
    ),
    "=Bo<b>_13_assignsubmission_file/agent.py.txt": SARSA,
}
WORKSHEET = "Identifier,Full name,Grade,Maximum Grade\n" + "".join(
    f"Participant {n},P{n},,20.00\n" for n in (11, 12, 14)
)


@contextmanager
def checks_made(check=None):
    """The names of the programs that are checked, by a stand-in that starts no process."""
    names = []

    def record(_, file):
        names.append(file.path.replace("\\", "/").rpartition("/")[2])
        return check or Check(file.path, "matches", "It matches.", points=10)

    with patch.object(Marker, "check", record):
        yield names


def table(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private")
    saved(
        folder,
        {"in.zip": zipped({f"secret course/{name}": each for name, each in CLASS.items()}), "book.csv": WORKSHEET},
    )
    return folder, mcgui.mark("sarsa", folder / "in.zip", folder / "marks", folder / "book.csv")


def test_each_student_has_one_row_and_the_best_program_counts(marked):
    folder, marks = marked
    bo, ann, namesake = rows = table(folder / "marks/grades.csv")
    assert [(each["student"], each["id"], each["points"]) for each in rows] == [
        ("'=Bo<b>", "13", ""),
        ("Ann Lee", "11", "10"),
        ("Ann Lee", "12", ""),
    ]
    assert (ann["file"], ann["verdict"], ann["review"]) == ("solved.ipynb", "matches", "")
    assert ",".join(ann) == "student,id,file,late,verdict,mistakes,mean_return,passed,points,review,note"
    assert all(each in ann["note"] for each in ("best of 2", "agent.py (differs)", "Not marked: report.pdf"))
    assert "agent.py.txt" in bo["review"]
    assert namesake["review"]
    assert [each["verdict"] for each in table(folder / "marks/marks.csv")] == ["error", "differs", "matches", "error"]
    assert [each["Grade"] for each in table(folder / "marks/gradebook.csv")] == ["20.00", "", ""]
    assert marks.students[1].files[0].path.read_text() == WRONG


def test_feedback_is_named_for_moodle_and_holds_nothing_of_the_markers(marked):
    folder, _ = marked
    with zipfile.ZipFile(folder / "marks/feedback.zip") as archive:
        pages = {name: archive.read(name).decode() for name in archive.namelist()}
    assert set(pages) == {f"{name.partition('/')[0]}/feedback.html" for name in CLASS}
    bo, ann, crashed = pages.values()
    assert ("=Bo&lt;b&gt;" in bo, "Ann" in bo, "<b>10</b> of 10" in ann) == (True, False, True)
    assert "helper.pyx" in crashed
    assert "os.py" in crashed
    for private in (folder.name, "secret", temporary_folder().name, str(mcgui.__path__[0]), shutil.__file__[:-10]):
        assert private not in "".join(pages.values())


def test_marking_again_does_only_what_is_new_and_keeps_edits(marked, tmp_path, capsys):
    first, out = marked[0] / "marks", shutil.copytree(marked[0] / "marks", tmp_path / "marks")
    saved(tmp_path, {"again.zip": zipped(dict(reversed(CLASS.items())))})
    with checks_made() as names:
        mcgui.mark("sarsa", tmp_path / "again.zip", out, jobs=1)
        for name in ("grades.csv", "feedback.zip"):
            assert (out / name).read_bytes() == (first / name).read_bytes()
        saved(tmp_path, {"late.zip": zipped(CLASS | {"Di_15_assignsubmission_file/late.py": SARSA})})
        (out / "grades.csv").write_text("my edits")
        assert main(["check", "sarsa", str(tmp_path / "late.zip"), "--out", str(out), "--json"]) == 1
    assert names == ["late.py"]
    assert (out / "grades-edited.csv").read_text() == "my edits"
    assert [each["points"] for each in json.loads(capsys.readouterr().out)["students"]] == [None, 10, None, 10]


def test_a_kept_check_is_the_check_that_was_made(marked):
    folder, marks = marked
    with checks_made() as names:
        again = mcgui.mark("sarsa", folder / "in.zip", folder / "marks", folder / "book.csv")
    assert (names, repr(again.checks)) == ([], repr(marks.checks))


def test_an_interrupted_marking_resumes(tmp_path):
    folder, out = saved(tmp_path / "in", {f"{name}.py": SARSA for name in ("ann", "bo", "cy")}), tmp_path / "in/marks"

    def cancel(_):
        raise CancelledError

    with checks_made() as names:
        with pytest.raises(CancelledError):
            mcgui.mark("sarsa", folder, out, jobs=1, finished=cancel)
        assert not (out / "grades.csv").exists()
        with (out / ".mcgui-checks.jsonl").open("a") as cache:
            cache.write('\n{"cut short by a kill')
        assert len(mcgui.mark("sarsa", folder, out).students) == 3
    assert sorted(names) == ["ann.py", "bo.py", "cy.py"]
    assert "cut short" not in (out / ".mcgui-checks.jsonl").read_text()


def test_results_among_the_submissions_are_no_students(tmp_path):
    folder = saved(tmp_path, {"ann.py": SARSA, "bo.py": SARSA})
    with checks_made():
        first, second = (mcgui.mark("sarsa", folder, folder).lines() for _ in range(2))
    assert first == second


def test_a_changed_helper_or_exercise_is_marked_afresh_and_other_marks_are_not_dropped(tmp_path):
    files = {"ann.py": f"import tiles\n{SARSA}", "bo.py": SARSA, "tiles.py": ""}
    folder, out = saved(tmp_path / "in", files), tmp_path / "marks"
    with checks_made() as names:
        mcgui.mark("sarsa", folder, out, jobs=1)
        mcgui.mark("sarsa", saved(folder, {"tiles.py": "N = 8"}), out)
        with pytest.raises(mcgui.InputError, match="another exercise"):
            mcgui.mark("q-learning", folder, out)
        with pytest.raises(mcgui.InputError, match="such as bo"):
            mcgui.mark("sarsa", folder / "ann.py", out)
        mcgui.mark("q-learning", folder, out, jobs=1, overwrite=True)
    assert names == ["ann.py", "bo.py", "ann.py", "ann.py", "bo.py"]


def test_a_missing_library_is_not_held_against_a_student_next_time(tmp_path):
    folder = saved(tmp_path / "in", {"ann.py": SARSA})
    with checks_made(Check("", "error", "ModuleNotFoundError: No module named 'torch'")) as names:
        for _ in range(2):
            mcgui.mark("sarsa", folder, tmp_path / "marks")
    assert names == ["ann.py"] * 2


def test_an_attempt_that_needs_a_look_counts_before_one_with_nothing(marked):
    starter, attempt = Check("", "differs", "", points=0), Check("", "timeout", "", review="Time ran out.")
    for other, best in ((starter, attempt), (replace(starter, points=2), replace(starter, points=2))):
        files = tuple(MarkedFile("", None, each) for each in (other, attempt))
        assert Student(marked[1].students[0].submission, files).best.check == best


def test_gradescope_gets_the_results_of_one_submission(marked, tmp_path):
    results = tmp_path / "results/results.json"
    with checks_made():
        mcgui.mark("sarsa", saved(tmp_path / "submission", {"a.py": SARSA, "b.py": SARSA}), gradescope=results)
    (test,) = (written := json.loads(results.read_text()))["tests"]
    assert (written["score"], test["score"], test["max_score"]) == (10, 10, 10)
    assert tmp_path.name not in results.read_text()
    mcgui.mark("sarsa", saved(tmp_path / "other", {"a.pdf": ""}), gradescope=results)
    assert "not your mark" in json.loads(results.read_text())["output"]
    with pytest.raises(mcgui.InputError, match="one student's"):
        mcgui.mark("sarsa", marked[0] / "in.zip", gradescope=results)


def test_a_bad_gradebook_is_refused_before_any_marking(marked, tmp_path):
    saved(tmp_path, {"book.csv": "Identifier,Grade\nParticipant 99,\n"})
    with checks_made() as names, pytest.raises(mcgui.InputError, match="None of the students"):
        mcgui.mark("sarsa", marked[0] / "in.zip", tmp_path / "marks", tmp_path / "book.csv")
    assert (names, (tmp_path / "marks").exists()) == ([], False)


def test_a_students_process_does_not_wait_for_numba():
    code = "import sys, mcgui.checking.trials, mcgui.checking.training; sys.exit('numba' in sys.modules)"
    assert subprocess.call([sys.executable, "-c", code]) == 0
