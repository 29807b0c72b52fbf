"""Results as HTML: in a notebook, and as the parts of a page of feedback."""

import base64
import functools
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from mcgui.checking.results import Check, Difference
from mcgui.learners.parts.derivation import Table, fill_in, number
from mcgui.plots.model import Axis, Level, Line, Plot
from mcgui.plots.page import Page
from mcgui.plots.palette import DARK, LIGHT

_MOST_ROWS = 20  # In a notebook.
_HEADINGS = {
    "matches": "It matches the method",
    "differs": "It differs from the method",
    "unchecked": "It could not be compared with the method",
    "error": "It stopped with an error",
    "timeout": "It ran out of time",
}


@functools.cache
def templates() -> Environment:
    """The Jinja environment for the HTML of results and feedback. It escapes all text."""
    loader = FileSystemLoader(Path(__file__).parents[1])
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(typeset=_typeset, cell=_cell, equations=_equations)
    environment.globals.update(light=LIGHT, dark=DARK, headings=_HEADINGS)
    return environment


def check_html(check: Check) -> str:
    """The HTML that shows a check's result in a notebook, with the learning curve if the program was trained."""
    plots = []
    if check.curve and check.pass_mark is not None:
        episodes, returns = np.transpose(check.curve)
        layers = Line("return", episodes, returns, weight="thin"), Level("pass mark", check.pass_mark, "optimum")
        plots.append(Plot("return", "Return in training", Axis("Episode", whole=True), Axis("Return"), layers))
    return _render("check_in_notebook", check, _pictures(plots))


def results_html(
    title: str, caption: str, columns: Mapping[str, Sequence[str]], sentences: Iterable[str], plots: Sequence[Plot]
) -> str:
    """The result of training or of a sweep in a notebook: a table of text by columns, and plots."""
    rows = list(zip(*columns.values(), strict=True))
    caption += f" (the first {_MOST_ROWS} of {len(rows):,} rows)" if len(rows) > _MOST_ROWS else ""
    table = Table(caption, tuple(columns), rows[:_MOST_ROWS])
    return _render("results_in_notebook", title, table, sentences, _pictures(plots))


def _render(macro: str, *arguments: object) -> str:
    return str(vars(templates().get_template("checking/pages.html.jinja").module)[macro](*arguments))


def _pictures(plots: Sequence[Plot]) -> list[tuple[str, str]]:
    """Each plot's title, and its PNG in base 64."""
    from mcgui.plots.figure import render_figure  # Marking a class need not wait for matplotlib.

    pictures = (render_figure([plot], "png", Page(4.6, font_size=9), dpi=170) for plot in plots)
    return [(plot.title, base64.b64encode(each).decode()) for plot, each in zip(plots, pictures, strict=True)]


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
