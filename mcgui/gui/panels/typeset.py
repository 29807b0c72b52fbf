"""An update's working as rich text. Every number shown is one that the Inspection holds."""

import html
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mcgui.learners.parts.derivation import Equation, Inspection, Table, WeightRule, fill_in, number, terms_of

DIGITS = 6
MOST_ROWS = 8
_LONGEST_SUM = 10
_NO_COLUMN = ("w", "new w", "α", "A^{−1}b")  # The table shows these already, or they hardly vary.
_MEANINGS = {
    "U": "the target", "G": "the n-step return", "δ": "the error", "α": "this weight's step size", "γ": "the discount",
    "ε": "the chance of exploring", "x": "the weight's feature", "x′": "its next feature", "z": "the weight's trace",
    "ρ": "how much likelier the action is under the target policy", "M": "the emphasis",
}  # fmt: skip


def maths(text: str) -> str:
    """Single letters in italics, with sub- and superscripts."""
    text = re.sub(r"(?<![^\W\d_])([A-Za-zα-ω])(?![^\W\d_])", r"<i>\1</i>", html.escape(text))
    return re.sub(r"\^\{([^}]*)}", r"<sup>\1</sup>", re.sub(r"_\{([^}]*)}", r"<sub>\1</sub>", text))


def in_symbols(formula: str) -> str:
    return maths(fill_in(formula, str).replace(" × ", "\u2009"))


def in_numbers(formula: str, terms: Mapping[str, Any]) -> str:
    """The formula with its numbers in it, as plain arithmetic."""
    text = fill_in(
        formula, lambda name: f"({number(terms[name], DIGITS)})" if terms[name] < 0 else number(terms[name], DIGITS)
    )
    return re.sub(r"^\((−[^()]*)\)", r"\1", text)


def changed_rows(inspection: Inspection) -> np.ndarray:
    """Places in the inspection's arrays, largest change first. Rounding in lazily kept weights is no change."""
    change = np.abs(inspection.after - inspection.before)
    moved = np.flatnonzero(~(change <= 1e-11 * np.abs(inspection.before)))
    return moved[np.argsort(-np.round(change[moved], 12), kind="stable")]


def leading_row(inspection: Inspection, rule: WeightRule) -> int:
    """The weight that changed most or, if none did, the one with the largest feature."""
    rows = changed_rows(inspection)
    return int(rows[0] if len(rows) else np.argmax(rule.terms.get("x", 0)))


def weight_equation(inspection: Inspection, rule: WeightRule, row: int) -> Equation:
    terms = {name: value[row] if np.ndim(value) else value for name, value in rule.terms.items()}
    note = f"For weight {inspection.name_weight(int(inspection.indices[row]))}. {rule.note}"
    return Equation("Δw", rule.formula, terms, inspection.after[row] - inspection.before[row], note)


class Typesetter:
    def __init__(self, colours: Mapping[str, str], family: str, scale: float) -> None:
        self._colours = colours
        self._small = f"font-size: {11 * scale:.0f}px"
        self._maths = f"font-family: {family}; font-size: {16 * scale:.0f}px"

    def page(self, inspection: Inspection, pinnable: bool) -> str:
        working, rows = inspection.derivation, changed_rows(inspection)
        parts = [self._facts(inspection.facts), *map(self._table, inspection.choices)]
        equations = list(working.equations)
        if working.rule:
            equations.append(weight_equation(inspection, working.rule, leading_row(inspection, working.rule)))
        if equations:
            parts += [self._heading("The update"), *map(self._equation, equations)]
        if working.rule and not len(rows):
            parts.append(self._note("No weight changed in this step."))
        elif working.rule:
            parts.append(self._weights(inspection, working.rule, rows, pinnable))
        parts += [*map(self._note, working.notes), *map(self._table, working.tables)]
        used = [name for equation in equations for name in (equation.name, *terms_of(equation.formula))]
        key = "; ".join(f"{name} is {_MEANINGS[name]}" for name in dict.fromkeys(used) if name in _MEANINGS)
        if key:
            parts.append(self._note(f"{key}."))
        return "".join(parts)

    def _facts(self, facts: Sequence[tuple[str, str]]) -> str:
        muted = f"padding-right: 10px; color: {self._colours['muted']}"
        rows = (f"<tr><td style='{muted}'>{maths(name)}</td><td>{html.escape(text)}</td></tr>" for name, text in facts)
        return f"<table cellspacing=0>{''.join(rows)}</table>" if facts else ""

    def _heading(self, text: str) -> str:
        style = f"margin: 9px 0 1px 0; font-weight: 600; color: {self._colours['muted']}; {self._small}"
        return f"<p style='{style}'>{html.escape(text)}</p>"

    def _note(self, text: str) -> str:
        return f"<p style='margin: 4px 0 0 0; color: {self._colours['muted']}; {self._small}'>{html.escape(text)}</p>"

    def _equation(self, equation: Equation) -> str:
        value = f"<span style='color: {self._colours['accent']}'>{number(equation.value, DIGITS)}</span>"
        symbols, numbers = (
            _shortened(text)
            for text in (in_symbols(equation.formula), maths(in_numbers(equation.formula, equation.terms)))
        )
        second = value if len(terms_of(equation.formula)) == 1 else f"{numbers} =&nbsp;{value}"
        cell = f"<td style='{self._maths}'>"
        name, equals = maths(equation.name).replace(" ", "&nbsp;"), f"{cell}&nbsp;=&nbsp;</td>"
        lines = f"<tr>{cell}{name}</td>{equals}{cell}{symbols}</td></tr><tr><td></td>{equals}{cell}{second}</td></tr>"
        note = self._note(equation.note) if equation.note else ""
        return f"<table cellspacing=0 style='margin-bottom: 3px'>{lines}</table>{note}"

    def _weights(self, inspection: Inspection, rule: WeightRule, rows: np.ndarray, pinnable: bool) -> str:
        varying = [name for name in terms_of(rule.formula) if np.ndim(rule.terms[name]) and name not in _NO_COLUMN]
        # There is room for one column of factors, and for more only if they are small whole numbers.
        varying[1:] = [name for name in varying[1:] if not np.any(rule.terms[name] % 1)]
        cells = []
        for row in rows[:MOST_ROWS].tolist():
            index = int(inspection.indices[row])
            name = html.escape(inspection.name_weight(index)).replace(" ", "&nbsp;")
            link = f"<a href='{index}' style='text-decoration: none'>{name}</a>" if pinnable else name
            factors = [number(rule.terms[term][row], 3) for term in varying]
            cells.append([link, *factors, number(inspection.before[row]), number(inspection.after[row])])
        title = f"{len(rows):,} weights changed" if len(rows) > 1 else "One weight changed"
        grid = self._grid(title, ["weight", *varying, "before", "after"], cells)
        return grid + self._note("Click a name to trace it.") if pinnable else grid

    def _table(self, table: Table) -> str:
        rows = table.rows if len(table.rows) <= MOST_ROWS else [*table.rows[: MOST_ROWS - 2], ["⋮"], table.rows[-1]]
        cells = [
            [maths(cell) if isinstance(cell, str) else number(cell, 9 if isinstance(cell, int) else 4) for cell in row]
            for row in rows
        ]
        return self._grid(table.title, table.columns, cells)

    def _grid(self, title: str, columns: Sequence[str], cells: Sequence[Sequence[str]]) -> str:
        def line(row: Sequence[str], style: str) -> str:
            aligned = (
                f"<td align={'right' if i else 'left'} style='{self._small}; {style}'>{cell}</td>"
                for i, cell in enumerate(row)
            )
            return f"<tr>{''.join(aligned)}</tr>"

        head = line(list(map(maths, columns)), f"color: {self._colours['muted']}; background: {self._colours['field']}")
        body = "".join(line(row, "white-space: nowrap") for row in cells)
        return f"{self._heading(title)}<table width=100% cellspacing=0 cellpadding=1>{head}{body}</table>"


def _shortened(text: str) -> str:
    addends = text.split(" + ")
    return text if len(addends) <= _LONGEST_SUM else " + ".join([*addends[:3], "…", *addends[-2:]])
