import tempfile
from pathlib import Path

import pytest

from mcgui import InputError
from mcgui.marking import trees
from mcgui.marking.submissions import find_submissions
from tests.marking.downloads import encrypted, saved, with_directory_bytes, zipped

A = "class Agent:\n    def __init__(self, task): pass"
NOTEBOOK = '{"cells": [{"cell_type": "code", "source": "class Agent: pass"}]}'


@pytest.fixture
def find(tmp_path):
    def find(*places, **options):
        reader = trees.TreeReader(Path(tempfile.mkdtemp(dir=tmp_path)))
        return find_submissions([tmp_path / each for each in places], reader, **options)

    return find


@pytest.fixture(params=["folder", "zip", "folder in a zip", "zip in a folder"])
def download(request, tmp_path, find):
    def download(files, **options):
        place, content = {
            "folder": ("hw3", {f"hw3/{name}": each for name, each in files.items()}),
            "zip": ("hw3.zip", {"hw3.zip": zipped(files)}),
            "folder in a zip": ("hw3.zip", {"hw3.zip": zipped({f"hw3/{name}": each for name, each in files.items()})}),
            "zip in a folder": ("hw3", {"hw3/hw3.zip": zipped(files)}),
        }[request.param]
        saved(tmp_path, content)
        return find(place, **options)

    return download


def programs(found):
    rows = {each.label: [file.name for file in each.programs] for each in found.submissions}
    assert len(rows) == len(found.submissions)
    return rows


@pytest.mark.parametrize("end", ["", "_"])
def test_moodle_has_a_row_for_each_student_whatever_they_handed_in(download, end):
    handed_in = {
        "Ann Lee_11_assignsubmission_file{}/agent.py": A,
        "Ann Lee_11_assignsubmission_onlinetext{}/onlinetext.html": "",
        "Ann Lee_12_assignsubmission_file{}/hw.zip": zipped({"hw/agent.py": A, "__MACOSX/hw/._agent.py": "\0"}),
        "Bo_13_assignsubmission_file{}/agent.py.txt": A,
        "Cy_14_assignsubmission_file{}/": "",
        "Di_15_assignsubmission_file{}/hw.zip": b"PK broken",
        "Ed_16_assignsubmission_file{}/hw.zip": encrypted({"agent.py": A}),
        "Flo_17_assignsubmission_onlinetext{}/onlinetext.html": A,
        ". Gus_18_assignsubmission_file{}/.DS_Store": "",
        "rubric.pdf": "",
    }
    found = download({name.format(end): each for name, each in handed_in.items()})
    assert {name: len(each) for name, each in programs(found).items()} == {
        "Ann Lee (11)": 1,
        "Ann Lee (12)": 1,
        **dict.fromkeys(["Bo (13)", "Cy (14)", "Di (15)", "Ed (16)", "Flo (17)", ". Gus (18)"], 0),
    }
    by_id = {each.id: each for each in found.submissions}
    assert by_id["11"].feedback_name == f"Ann Lee_11_assignsubmission_file{end}/feedback.html"
    assert [by_id[each].unmarked[0].problem for each in ("15", "16")] == [
        "it is damaged, or is not a zip",
        "it needs a password",
    ]
    assert [Path(each).name for each in found.unowned] == ["rubric.pdf"]


def test_moodles_files_without_folders_get_their_own_names_back(download):
    prefix = "Ann Lee_11_assignsubmission_file_"
    (ann,) = download({f"{prefix}agent.py": f"import my_tiles\n{A}", f"{prefix}my_tiles.py": ""}).submissions
    assert sorted(each.path.name for each in ann.files) == ["agent.py", "my_tiles.py"]
    assert (len(ann.programs), ann.unmarked, ann.feedback_name) == (1, [], f"{prefix}/feedback.html")


def test_canvas_files_import_each_other_by_their_original_names(download):
    found = download(
        {
            "leeann_LATE_11_901_agent-1.py": f"import tiles\n{A}",
            "leeann_LATE_11_99_tiles.py": "OLD = 1",
            "leeann_LATE_11_902_tiles-2.py": "NEW = 1",
            "leeann_12_903_hw_3_1_final.py": A,
            "de_la_cruzbo_13_904_hw.zip": zipped({"agent.py": A}),
            "ngcy_14_text.html": "",
            "odi_15_906_agent": A,
            "late_16_907_agent.py": A,
            "LATE_anon_aB3x9_905_agent.py": A,
        }
    )
    rows = {each.id: each for each in found.submissions}
    assert {number: (each.student, each.late, len(each.programs)) for number, each in rows.items()} == {
        "11": ("leeann", True, 1),
        "12": ("leeann", False, 1),
        "13": ("de_la_cruzbo", False, 1),
        "14": ("ngcy", False, 0),
        "15": ("odi", False, 0),
        "16": ("late", False, 1),
        "anon_aB3x9": ("anon_aB3x9", True, 1),
    }
    assert rows["11"].programs[0].path.with_name("tiles.py").read_text() == "NEW = 1"
    assert [each.name for each in rows["11"].unmarked] == ["leeann_LATE_11_99_tiles.py"]
    assert (rows["11"].feedback_name, rows["14"].feedback_name) == (
        "leeann_LATE_11_902_feedback.html",
        "ngcy_14_feedback.html",
    )


def test_any_other_class_has_a_folder_or_a_file_each(download):
    found = download(
        {
            "ann/agent.py": "from base import Base\nimport tiles.coder\nclass Agent(Base): pass",
            "ann/base.py": "class Base:\n    def act(self, state): pass",
            "ann/tiles/coder.py": "",
            "ann/plot.py": "import agent",
            "ann/.ipynb_checkpoints/agent-checkpoint.py": A,
            "ann/env/pyvenv.cfg": "",
            "ann/env/bin/agent.py": A,
            "bea/work.ipynb": NOTEBOOK,
            "bea/agent.py": A,
            "bea/pyvenv.cfg": "",
            "bo/empty.PY": "",
            "cy.py": "def broken(:",
            "cy.pdf": "",
            "di.rar": "",
            "ed.py.txt": A,
            "flo/": "",
            "gus.lee.py": f"import shared\n{A}",
            "shared.py": "",
            "hal.py": A,
            "drive.py": "import hal",
            "notes.txt": "",
            "ida.txt": A,
        }
    )
    assert programs(found) == {
        "ann": ["agent.py"],
        "bea": ["agent.py", "work.ipynb"],
        "bo": ["empty.PY"],
        "cy": ["cy.py"],
        "di": [],
        "ed": [],
        "flo": [],
        "gus.lee": ["gus.lee.py"],
        "hal": ["hal.py"],
        "ida": [],
    }
    assert [each.name for each in found.submissions[0].unmarked] == ["plot.py"]
    assert [Path(each).name for each in found.unowned] == ["drive.py", "notes.txt"]


@pytest.mark.parametrize(
    ("names", "students"),
    [
        ("ann.py agent.py", "agent ann"),
        ("sarsa.py test.py final/a.py hw1.pdf my.py run.py", "final hw1 my run sarsa test"),
        ("agent.py agent.ipynb agent.pdf", "agent"),
        ("ann/agent.py", "ann"),
        ("hw/ann.py hw/bob.pdf", "ann bob"),
        ("hw/leeann_11_901_agent.py", "leeann_(11)"),
        ("ann/agent.py ann/solved.py bob/report.pdf", "ann bob"),
        ("ann/part1/a.py ann/part2/a.py bob/part1/a.py bob/part2/a.py", "ann bob"),
        ("ann/src/a.py ann/old/a.py bob/agent.py", "ann bob"),
        ("all/ann/a.py all/bob/a.py all/cy/a.py solution.py", "ann bob cy solution"),
        ("mon/a.py mon/b.py mon/c.py mon/d.py mon/e.py fay/agent.py", "fay a b c d e"),
        ("mon/ann/a.py mon/bob/a.py tue/ann/a.py tue/cy/a.py", "ann_(mon) bob ann_(tue) cy"),
        ("ann/hw_3_1_agent.py bob/hw_3_2_agent.py", "ann bob"),
        ("ann/agent.py ann/solved.py bob.pdf cy.pdf", "ann bob cy"),
        (" ".join(f"cs_1_{n}_x.py" for n in range(1, 6)), " ".join(f"cs_1_{n}_x" for n in range(1, 6))),
        ("hw_3_1_a.py hw_3_1_b.py", "hw_3_1_a hw_3_1_b"),
        ("ann/hw_3_1_agent.py bob/hw_3_1_agent.py", "ann bob"),
        ("2024_10_15_ann.py 2024_10_15_bob.py", "2024_10_15_ann 2024_10_15_bob"),
        ("cs_1_24_ann.py cs_1_24_bob.py cs_1_24_cy.py", "cs_1_24_ann cs_1_24_bob cs_1_24_cy"),
        ("ann.py bob.pdf", "ann bob"),
        ("1.py 2.py agent.py", "1 2 agent"),
        ("CS101/ann.py CS101/bob.py CS101/cy.py rubric.pdf", "ann bob cy rubric"),
        ("mon/ann/agent.py mon/bob/agent.py tue/cy/agent.py tue/di/agent.py", "ann bob cy di"),
    ],
)
def test_students_are_told_apart_by_folders_and_not_by_words(tmp_path, find, names, students):
    saved(tmp_path, {"hw3.zip": zipped(dict.fromkeys(names.split(), A))})
    assert [each.replace(" ", "_") for each in programs(find("hw3.zip"))] == students.split()


def test_all_is_one_students_if_the_caller_says_so(download):
    (only,) = download({"a.py": A, "old/b/a.py": A, "old/c/a.py": A, "report.pdf": ""}, one_student=True).submissions
    assert (len(only.programs), len(only.unmarked)) == (3, 1)


def test_canvas_files_that_a_shell_names_one_by_one_keep_their_students(tmp_path, find):
    files = {"ann_11_1_agent.py": f"import tiles\n{A}", "ann_11_2_tiles.py": "", "bo_12_3_report.pdf": ""}
    saved(tmp_path, files)
    assert programs(find(*files)) == {"ann (11)": ["ann_11_1_agent.py"], "bo (12)": []}


def test_a_student_in_two_downloads_has_one_row(tmp_path, find):
    folder = "Ann_11_assignsubmission_file"
    saved(tmp_path, {"a.zip": zipped({f"{folder}/a.py": A}), f"{folder}/b.py": A})
    assert programs(find("a.zip", folder, f"{folder}/b.py")) == {"Ann (11)": ["a.py", "b.py"]}


@pytest.mark.parametrize("written", ["Zoë".encode(), "Zoe\u0308".encode(), "Zoë".encode("cp437")])
def test_a_name_is_read_however_the_zip_spells_it(tmp_path, find, written):
    stand_in = "x" * len(written)
    saved(tmp_path, {"in.zip": zipped({f"{stand_in}/agent.py": A, "bo.py": A}).replace(stand_in.encode(), written)})
    assert list(programs(find("in.zip"))) == ["bo", "Zoë"]


def test_files_are_unpacked_only_inside_and_under_names_that_windows_allows(tmp_path, find):
    names = ["../../ann/agent.py", "/bo/agent.py", "cy\\..\\agent.py", "C:/con.py", "d?i./a<b>.py", f"{'e' * 300}.py"]
    saved(tmp_path, {"in.zip": zipped(dict.fromkeys(names, A))})
    found = find("in.zip").submissions
    assert [each.student for each in found] == ["ann", "bo", "C:", "cy", "d?i.", "e" * 300]
    for path in (each.programs[0].path for each in found):
        inside = path.resolve().relative_to(tmp_path.resolve()).as_posix()
        assert (path.read_text(), len(inside) < 40) == (A, True)
        assert not set(inside) & set("<>:?\\")
        assert path.stem != "con"


def test_a_zip_past_a_limit_costs_only_its_students_row(tmp_path, find, monkeypatch):
    monkeypatch.setattr(trees, "MAX_INNER_FILES", 5)
    deep = zipped({"agent.py": A})
    for _ in range(4):
        deep = zipped({"in.zip": deep})
    huge = (2**30).to_bytes(4, "little")
    files = {
        "ann.zip": with_directory_bytes(zipped({"agent.py": A, "film.mp4": ""}), 24, huge),
        "bo.zip": with_directory_bytes(zipped({"more.zip": ""}), 24, huge),
        "cy.zip": deep,
        "di.zip": zipped({f"{each}.py": A for each in range(6)}),
    }
    saved(tmp_path / "in", files)
    assert [(len(each.programs), each.unmarked[0].problem) for each in find("in").submissions] == [
        (1, "it is larger than 128 MB"),
        (0, "it unpacks to more than 256 MB"),
        (0, "zips are opened only 4 deep"),
        (0, "it holds more than 5 files"),
    ]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("in.zip", b"<html>Please log in", "damaged, or is not a zip"),
        ("in.zip", zipped({"ann.py": A})[:-30], "damaged"),
        ("in.zip", with_directory_bytes(zipped({"ann.py": A}), 16, b"\0\0\0\0"), "damaged"),
        ("in.zip", encrypted({"ann.py": A}), "needs a password"),
        ("in.zip", zipped({}), "holds no .py or .ipynb file"),
        ("in.zip", with_directory_bytes(zipped({"a.zip": ""}), 24, b"\0\0\0\xf0"), "more than 2,048 MB"),
        ("in.rar", b"Rar!", "Unpack"),
    ],
    ids=range(7),
)
def test_a_bad_download_gets_one_message(tmp_path, find, name, content, cause):
    saved(tmp_path, {name: content})
    with pytest.raises(InputError, match=cause):
        find(name)
