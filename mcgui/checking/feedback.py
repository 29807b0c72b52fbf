"""The table of marks, and a page of feedback for each file."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, StrictUndefined
from markupsafe import Markup, escape

from mcgui.checking.results import Check, Difference
from mcgui.learners.parts.derivation import fill_in, number
from mcgui.plots.palette import DARK, LIGHT
from mcgui.storage.files import write_bytes
from mcgui.storage.results_folders import ResultsFolder
from mcgui.storage.tables import write_csv
from mcgui.training.config import Config

MARKS = "marks.csv"


def short_names(files: Sequence[str]) -> list[str]:
    """Without the folders that all share, which are the lecturer's own."""
    paths = [Path(each).absolute() for each in files]
    levels = zip(*(each.parent.parts for each in paths), strict=False)
    shared = len(list(itertools.takewhile(lambda names: len(set(names)) == 1, levels)))
    return ["/".join(each.parts[shared:]) for each in paths]


def page_names(files: Sequence[str]) -> list[str]:
    """The row's number keeps them apart, whatever is lost of a name."""
    stems = (re.sub(r"[^\w\-]+", "-", each.rpartition(".")[0]).strip("-")[:50] for each in short_names(files))
    return [f"feedback/{row:0{len(str(len(files)))}}-{stem}.html" for row, stem in enumerate(stems, 1)]


def publish(folder: ResultsFolder, source: Config | None, checks: Sequence[Check]) -> None:
    files = [each.file for each in checks]
    pages = page_names(files)
    records = [_row(each) | {"feedback": page} for each, page in zip(checks, pages, strict=True)]
    columns = sorted(records[0], key=lambda name: name in ("message", "feedback"))
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(typeset=_typeset, cell=_cell)
    template = environment.from_string(Path(__file__).with_name("feedback.html.jinja").read_text("utf-8"))
    with folder.publishing() as fresh:
        write_csv(fresh / MARKS, {name: np.array([_clean(each[name]) for each in records], object) for name in columns})
        (fresh / "feedback").mkdir()
        for check, name, page in zip(checks, short_names(files), pages, strict=True):
            equations = _equations(check.difference) if check.difference else []
            text = template.render(check=check, name=name, source=source, equations=equations, light=LIGHT, dark=DARK)
            write_bytes(fresh / page, _clean(text).encode())


def _row(check: Check) -> dict[str, Any]:
    """A check's cells in the table of marks."""
    return {name: value for name, value in check.record().items() if name not in ("mistakes", "notes", "found")}


def _clean(value: Any) -> Any:
    """A file's name may hold bytes that are not text."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def _equations(difference: Difference) -> list[tuple[str, ...]]:
    """For each of a step's equations: its name, its formula in symbols and in numbers, its value and its note."""
    return [
        (each.name, fill_in(each.formula, str), _with_numbers(each.formula, each.terms), number(each.value), each.note)
        for each in difference.derivation.equations
    ]


def _with_numbers(formula: str, terms: Any) -> str:
    return fill_in(formula, lambda name: f"({number(terms[name])})" if terms[name] < 0 else number(terms[name]))


def _typeset(text: str) -> Markup:
    lowered = re.sub(r"_\{([^}]*)\}", r"<sub>\1</sub>", str(escape(text)))
    return Markup(re.sub(r"\^\{([^}]*)\}", r"<sup>\1</sup>", lowered))


def _cell(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_cell, value))}]"
    return number(value, 6) if isinstance(value, float) else str(value)
