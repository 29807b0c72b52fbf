from pathlib import Path

import pytest

from mcgui import InputError
from mcgui.marking.gradebooks import ColumnNeededError, Gradebook
from mcgui.marking.submissions import Submission

MOODLE = """\
Identifier,"Full name",Status,Grade,"Maximum Grade","Last modified (grade)","Feedback comments"
"Participant 11","Zoë Lee","Submitted for grading - 2 hours late",{},100.00,-,"Two
lines, and ""quotes\"""
"Participant 12","Zoë Lee",Submitted,{},100.00,-,
"Participant 13",=Bo,Submitted,55.00,100.00,-,
"Participant 14",Cy,"No submission",,100.00,-,
"""
CANVAS = """\
Student,ID,SIS Login ID,Section,HW 1 (71),Homework 3: Sarsa (73),Homework 30 (74),Current Score
,,,,,Manual Posting,,
    Points Possible,,,,5.00,10.00,10.00,(read only)
"Lee, Zoë",11,007,A,4.00,{},,80.00
"Lee, Ann",12,008,A,5.00,{},,100.00
"Ng, Bo",13,009,A,,EX,,
"""


def students(system, *ids):
    return [Submission(f"s{each}", Path(), system=system, id=str(each)) for each in ids]


def book(tmp_path, text, column=None, titles=("", "hw3")):
    (tmp_path / "book.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return Gradebook(tmp_path / "book.csv", column, titles)


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace(",", ";").replace(".", ",").encode("cp1252"),
        lambda text: text.replace(",", "\t").encode("utf-16"),
        lambda text: f"Grades\n\n{text.upper()}\n,,,\n".replace("GRADE,", " GRADE ,").encode(),
    ],
)
def test_only_the_grades_change_in_moodles_worksheet(tmp_path, save):
    gradebook, handed_in = book(tmp_path, save(MOODLE.format("", "1.00"))), students("Moodle", 11, 12, 13, 99)
    content, remarks = gradebook.filled(handed_in, [7.5, 0, None, 10], 10)
    assert content == save(MOODLE.format("75.00", "0.00"))
    said = " ".join(remarks).lower()
    assert "scaled from 10 to its maximum of 100" in said
    assert "not in the gradebook: s99 (99). in the gradebook, but handed in nothing: cy." in said
    assert "replace: zoë lee (1" in said
    gradebook.note_lateness(handed_in)
    assert [each.late for each in handed_in] == [True, False, False, False]


def test_a_decimal_comma_among_commas_is_quoted(tmp_path):
    text = 'Identifier,Grade,Maximum Grade\nParticipant 1,{},"10,00"'
    content, _ = book(tmp_path, text.format("")).filled(students("Moodle", 1), [7.5], 10)
    assert content.decode() == text.format('"7,50"')


def test_a_groups_points_go_to_its_members_and_not_to_the_participant_with_its_id(tmp_path):
    text = "Identifier,Group,Grade\nParticipant 1,s2,{0}\nParticipant 2,s7,\nParticipant 3,s2,{0}\n"
    assert book(tmp_path, text.format("")).filled(students("Moodle", 2), [8], 10)[0].decode() == text.format("8.00")


def test_canvas_gets_the_column_with_the_exercises_name_and_keeps_the_excused(tmp_path):
    content, _ = book(tmp_path, CANVAS.format("", "")).filled(students("Canvas", 11, 12, 13), [8, None, 10], 10)
    assert content.decode() == CANVAS.format("8.00", "")


def test_a_column_is_never_guessed(tmp_path):
    with pytest.raises(ColumnNeededError, match="--column") as raised:
        book(tmp_path, CANVAS.format("", ""), titles=["Sarsa"])
    for column in raised.value.columns:
        assert book(tmp_path, CANVAS.format("", ""), column).column == column
    assert book(tmp_path, CANVAS.format("", ""), "hw1").column == "HW 1 (71)"
    assert (
        book(tmp_path, "ID,Student,Sarsa (1),Q (2)\n,Points Possible,5,5", titles=["Exercise: Sarsa"]).column
        == "Sarsa (1)"
    )


def test_other_students_are_found_by_a_name_that_only_one_has(tmp_path):
    handed_in = [Submission(name, Path()) for name in ("zoe_lee", "Ann Lee", "lee-ann")]
    content, _ = book(tmp_path, CANVAS.format("", "")).filled(handed_in, [1, 2, 3], 10)
    assert content.decode() == CANVAS.format("1.00", "")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a gradebook"),
        ("name,mark\nann,3", "not a gradebook"),
        ("Identifier,Grade,Scale\nParticipant 11,,Pass", "scale"),
        ("Identifier,Grade,Maximum Grade\nParticipant 11,,ten", "not a number"),
        ("Identifier,Full name,Grade\nParticipant 11,Lee, Ann,3", "more cells"),
        ("Identifier,Grade\nParticipant 5,", "None of the students"),
        (CANVAS, "None of the students"),
        ("Student,ID\nPoints Possible\nAnn,11", "no column for an assignment"),
        ("Student,ID,HW (1)\nAnn,11,", "no row Points Possible"),
    ],
)
def test_a_bad_gradebook_gets_one_message(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        book(tmp_path, text).refuse_other_class(students("Moodle", 11))
