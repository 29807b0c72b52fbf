import re
import shlex
import tomllib
from pathlib import Path

import pytest

from docs.generate import with_tables
from mcgui.cli.main import main
from mcgui.learners.parts.base import learner_kinds
from mcgui.storage.configs import load_config

ROOT = Path(__file__).parent.parent
PAGES = sorted([ROOT / "README.md", *(ROOT / "docs").rglob("*.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


@each_page
def test_tables_are_current_and_links_lead_somewhere(page):
    text = page.read_text("utf-8")
    assert text == with_tables(page), "run python -m docs.generate tables"
    for target in re.findall(r"]\((?!https?:|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target


@each_page
def test_commands_and_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, block in re.findall(r"```(\w+)\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        if language == "console":
            for line in re.findall(r"^\$ mcgui (.*)", block.replace("\\\n", " "), re.MULTILINE):
                assert main(shlex.split(line, comments=True)) == 0, line
        elif language == "python":
            exec(block, names)
        elif language == "toml" and page.stem == "files":
            assert load_config(tomllib.loads(block)).edits


def test_method_pages_are_of_methods_that_exist():
    assert {page.stem for page in (ROOT / "docs" / "methods").iterdir()} <= {*learner_kinds(), "q-learning-on-a-chain"}
