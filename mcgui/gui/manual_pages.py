"""The manual's pages: where they are, their sections, and searching them."""

import functools
import re
from pathlib import Path
from typing import NamedTuple

from mcgui.gui.shared.key_names import with_key_names

_PACKAGE = Path(__file__).parent.parent
# Builds put a copy in the package. A checkout has the source beside it.
FOLDER = _PACKAGE / "manual" / "docs" if (_PACKAGE / "manual").is_dir() else _PACKAGE.parent / "docs"
_FIRST_PAGES = (
    "start",
    "tour",
    "programs",
    "own-agents",
    "checking",
    "lecturing",
    "exercises",
    "marking",
    "mechanisms",
    "methods",
    "diagnoses",
    "problems",
    "chains",
    "comparing",
    "exporting",
    "commands",
    "evaluating",
    "results",
    "files",
)
_LAST_PAGES = ("installing", "performance", "architecture")


class Section(NamedTuple):
    """The text under one heading of the manual, without its Markdown."""

    page: str  # Its path in the manual, without ".md".
    heading: str
    text: str

    @property
    def address(self) -> str:
        """The link to this section, as `page#anchor`."""
        return f"{self.page}#{anchor_of(self.heading)}"


def anchor_of(heading: str) -> str:
    """The anchor of a heading, made as GitHub makes it, so that the same links work there."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def markdown_of(page: str) -> str:
    """The Markdown of a page of the manual, without its comments, and with this system's names for keys."""
    text = re.sub(r"^<!--.*-->$", "", (FOLDER / f"{page}.md").read_text("utf-8"), flags=re.MULTILINE)
    # Code stays as it is, and so does a sentence that compares the systems.
    parts = re.split(r"(```.*?```|`[^`]*`|On macOS[^.]*)", text, flags=re.DOTALL)
    return "".join(part if index % 2 else with_key_names(part) for index, part in enumerate(parts))


@functools.cache
def pages() -> dict[str, list[Section]]:
    """The sections of every page of the manual, by page, in reading order. A page's first section has its title."""
    names = sorted(path.relative_to(FOLDER).with_suffix("").as_posix() for path in FOLDER.rglob("*.md"))
    order = dict.fromkeys([*_FIRST_PAGES, *(name for name in names if name not in _LAST_PAGES), *_LAST_PAGES])
    return {name: _sections(name) for name in order if name in names}


def _sections(page: str) -> list[Section]:
    """Split a page of the manual at its headings."""
    parts: list[list[str]] = []
    in_code = False
    for line in markdown_of(page).splitlines():
        if line.startswith("```"):
            in_code = not in_code
        elif not parts or (line.startswith("#") and not in_code):
            parts.append([line.lstrip("# ")])
        else:
            parts[-1].append(line)
    return [Section(page, _plain(heading), _plain(" ".join(lines))) for heading, *lines in parts]


def _plain(markdown: str) -> str:
    """The words of some Markdown, without its links' addresses and its marks."""
    return " ".join(re.sub(r"!?\[([^]]*)]\([^)]*\)|\*\*|[`|\\]|-{3,}", r"\1", markdown).split())


def search(query: str) -> list[Section]:
    """The manual's sections that hold every word: first those with the whole phrase, and headings before text."""
    words = query.casefold().split()
    found = [
        section
        for sections in pages().values()
        for section in sections
        if all(word in f"{section.heading} {section.text}".casefold() for word in words)
    ]
    terms = [" ".join(words), *words]
    return sorted(
        found, key=lambda each: [-part.casefold().count(term) for term in terms for part in (each.heading, each.text)]
    )
