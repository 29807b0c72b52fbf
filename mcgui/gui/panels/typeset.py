"""Typesetting the step inspector's equations and tables as rich text."""

import html
import re
from collections.abc import Mapping, Sequence

import numpy as np

from mcgui.checking.results import Check, Difference
from mcgui.core.records import Array
from mcgui.learners.parts.derivation import Equation, Inspection, Table, WeightRule, fill_in, number, terms_of

_DIGITS = 6
_MOST_ROWS = 8
_LONGEST_SUM = 10
_MOST_VALUES = 3  # In the table that sets an agent's values beside the method's.
_NO_COLUMN = ("w", "new w", "α", "A^{−1}b")  # The table shows these already, or they hardly vary.
_MEANINGS = {
    "U": "the target", "G": "the n-step return", "δ": "the TD error", "α": "this weight's step size",
    "γ": "the discount", "ε": "the probability of a random action", "x": "the weight's feature",
    "x′": "its feature in the next state", "z": "the weight's eligibility trace", "M": "the emphasis",
    "ρ": "the importance ratio π / b",
}  # fmt: skip


def maths(text: str) -> str:
    """A formula as rich text, with single letters in italics, and with sub- and superscripts."""
    text = re.sub(r"(?<![^\W\d_])([A-Za-zα-ω])(?![^\W\d_])", r"<i>\1</i>", html.escape(text))
    text = text.replace("′", "<b>\u200a′</b>")  # Close up, a thin prime is lost in the slant of its letter.
    return re.sub(r"\^\{([^}]*)}", r"<sup>\1</sup>", re.sub(r"_\{([^}]*)}", r"<sub>\1</sub>", text))


def _row_name(text: str) -> str:
    """A table's cell as rich text. S′ and A′ are also called "next", since a prime is hard to see from afar."""
    return f"next&nbsp;{maths(text)}" if text in ("S′", "A′") else maths(text)


def in_symbols(formula: str) -> str:
    """A formula as rich text, with its terms written as their symbols."""
    return maths(fill_in(formula, str).replace(" × ", "\u2009"))


def in_numbers(formula: str, terms: Mapping[str, float]) -> str:
    """A formula as plain arithmetic, with the terms' numbers in place of their symbols."""
    text = fill_in(
        formula, lambda name: f"({number(terms[name], _DIGITS)})" if terms[name] < 0 else number(terms[name], _DIGITS)
    )
    return re.sub(r"^\((−[^()]*)\)", r"\1", text)


def changed_rows(inspection: Inspection) -> Array:
    """The indices of the inspected weights that changed by more than rounding error, largest change first."""
    change = np.abs(inspection.after - inspection.before)
    moved = np.flatnonzero(~(change <= 1e-11 * np.abs(inspection.before)))
    return moved[np.argsort(-np.round(change[moved], 12), kind="stable")]


def leading_row(inspection: Inspection, rule: WeightRule) -> int:
    """The index, among an update's inspected weights, of the one that changed most, or else has the largest feature."""
    rows = changed_rows(inspection)
    return int(rows[0] if len(rows) else np.argmax(rule.terms.get("x", 0)))


def weight_equation(inspection: Inspection, rule: WeightRule, row: int) -> Equation:
    """The update rule as an equation with the real numbers of one weight, the one in this row of the inspector."""
    terms = {name: value[row] if np.ndim(value) else value for name, value in rule.terms.items()}
    note = f"For weight {inspection.name_weight(int(inspection.indices[row]))}. {rule.note}"
    return Equation("Δw", rule.formula, terms, inspection.after[row] - inspection.before[row], note)


class Typesetter:
    """Writes the inspector's pages as HTML, in these colours and this font for formulas."""

    def __init__(self, colours: Mapping[str, str], family: str, scale: float) -> None:
        self._colours = colours
        self._small = f"font-size: {11 * scale:.0f}px"
        self._maths = f"font-family: {family}; font-size: {16 * scale:.0f}px"

    def page(self, inspection: Inspection, *, is_brief: bool = False) -> str:
        """The page that explains one step's update. A brief one, for a presentation, has no tables and few notes."""
        derivation = inspection.derivation
        equations = list(derivation.equations)
        if derivation.rule:
            equations.append(weight_equation(inspection, derivation.rule, leading_row(inspection, derivation.rule)))
        parts = [self._facts(inspection.facts)]
        if is_brief and equations:
            return "".join([*parts, *(self._equation(each, with_note=False) for each in equations)])
        parts += map(self._table, inspection.choices)
        if equations:
            parts += [self._heading("The update"), *map(self._equation, equations)]
        parts += [*map(self._note, derivation.notes), *map(self._table, derivation.tables)]
        used = [name for equation in equations for name in (equation.name, *terms_of(equation.formula))]
        key = "; ".join(f"{name} is {_MEANINGS[name]}" for name in dict.fromkeys(used) if name in _MEANINGS)
        if key:
            parts.append(self._note(f"{key}."))
        return "".join(parts)

    def weights(self, inspection: Inspection, pinnable: bool, most: int) -> str:
        """A table of the `most` weights that an update changed most. If `pinnable`, their names are links."""
        rule, rows = inspection.derivation.rule, changed_rows(inspection)
        if not (rule and len(rows)):
            return self._note("No weight changed in this step.")
        varying = [name for name in terms_of(rule.formula) if np.ndim(rule.terms[name]) and name not in _NO_COLUMN]
        # There is room for one column of factors, and for more only if they are small whole numbers.
        varying[1:] = [name for name in varying[1:] if not np.any(rule.terms[name] % 1)]
        cells = []
        for row in rows[:most].tolist():
            index = int(inspection.indices[row])
            name = html.escape(inspection.name_weight(index)).replace(" ", "&nbsp;")
            link = f"<a href='{index}' style='text-decoration: none'>{name}</a>" if pinnable else name
            factors = [number(rule.terms[term][row], 3) for term in varying]
            cells.append([link, *factors, number(inspection.before[row]), number(inspection.after[row])])
        title = f"{len(rows):,} weights changed" if len(rows) > 1 else "One weight changed"
        if len(rows) > most:
            title += f" ({most} shown)"
        return self._titled_table(title, ["weight", *varying, "before", "after"], cells)

    def difference_page(self, check: Check, difference: Difference) -> str:
        """The page for the step at which a user's agent differs from the built-in method."""
        derivation = difference.derivation
        sentence = " ".join(each.sentence for each in check.mistakes) or check.message
        parts = [f"<p style='margin: 0; color: {self._colours['danger']}'>{html.escape(sentence)}</p>"]
        is_of_update = isinstance(difference.values.rows[0][1], str)  # A choice has only the values that it came from.
        parts.append(self._side_by_side(difference) if is_of_update else self._table(difference.values))
        if derivation.equations or derivation.rule:
            parts += [self._heading("The method's update"), *map(self._equation, derivation.equations)]
        if derivation.rule:
            rule = f"{maths('Δw')} = {in_symbols(derivation.rule.formula)}"
            parts += [f"<p style='margin: 0; {self._maths}'>{rule}</p>", self._note(derivation.rule.note)]
        parts += [self._heading("What happened"), self._facts(difference.facts)]
        return "".join([*parts, *map(self._note, derivation.notes), *map(self._table, derivation.tables)])

    def _side_by_side(self, difference: Difference) -> str:
        """A table of values before an update, after the method's update, and after the agent's."""
        colours, table = self._colours, difference.values
        heads = "".join(f"<td align=right style='{self._small}'>{html.escape(name)}</td>" for name in table.columns[2:])
        lines = [f"<tr style='color: {colours['muted']}; background: {colours['field']}'>{heads}</tr>"]
        for name, state, *numbers in table.rows[:_MOST_VALUES]:
            caption = html.escape(f"{state}: {name}")
            cells = "".join(
                f"<td width=33% align=right style='{self._maths}; color: {colours[colour]}'>"
                f"{number(float(value), _DIGITS)}</td>"
                for value, colour in zip(numbers, ("muted", "optimum", "danger"), strict=True)
            )
            lines.append(
                f"<tr><td colspan=3 style='{self._small}; padding-top: 3px'>{caption}</td></tr><tr>{cells}</tr>"
            )
        return f"{self._heading(table.title)}<table width=100% cellspacing=0 cellpadding=1>{''.join(lines)}</table>"

    def _facts(self, facts: Sequence[tuple[str, str]]) -> str:
        """An HTML table of one training step's state, action, reward and so on."""
        muted = f"padding-right: 10px; color: {self._colours['muted']}"
        rows = (
            f"<tr><td style='{muted}'>{_row_name(name)}</td><td>{html.escape(text)}</td></tr>" for name, text in facts
        )
        return f"<table cellspacing=0>{''.join(rows)}</table>" if facts else ""

    def _heading(self, text: str) -> str:
        style = f"margin: 9px 0 1px 0; font-weight: 600; color: {self._colours['muted']}; {self._small}"
        return f"<p style='{style}'>{html.escape(text)}</p>"

    def _note(self, text: str) -> str:
        return f"<p style='margin: 4px 0 0 0; color: {self._colours['muted']}; {self._small}'>{html.escape(text)}</p>"

    def _equation(self, equation: Equation, with_note: bool = True) -> str:
        """An equation on two lines: in symbols, and then in numbers with its result."""
        value = f"<span style='color: {self._colours['accent']}'>{number(equation.value, _DIGITS)}</span>"
        symbols, numbers = (
            _shortened(text)
            for text in (in_symbols(equation.formula), maths(in_numbers(equation.formula, equation.terms)))
        )
        second = value if len(terms_of(equation.formula)) == 1 else f"{numbers} =&nbsp;{value}"
        cell = f"<td style='{self._maths}'>"
        name, equals = maths(equation.name).replace(" ", "&nbsp;"), f"{cell}&nbsp;=&nbsp;</td>"
        lines = f"<tr>{cell}{name}</td>{equals}{cell}{symbols}</td></tr><tr><td></td>{equals}{cell}{second}</td></tr>"
        note = self._note(equation.note) if equation.note and with_note else ""
        return f"<table cellspacing=0 style='margin-bottom: 3px'>{lines}</table>{note}"

    def _table(self, table: Table) -> str:
        rows = table.rows if len(table.rows) <= _MOST_ROWS else [*table.rows[: _MOST_ROWS - 2], ["⋮"], table.rows[-1]]
        cells = [
            [
                _row_name(cell) if isinstance(cell, str) else number(cell, 9 if isinstance(cell, int) else 4)
                for cell in row
            ]
            for row in rows
        ]
        return self._titled_table(table.title, table.columns, cells)

    def _titled_table(self, title: str, columns: Sequence[str], cells: Sequence[Sequence[str]]) -> str:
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
    """A sum as text, with an ellipsis for its middle terms if it has too many."""
    addends = text.split(" + ")
    return text if len(addends) <= _LONGEST_SUM else " + ".join([*addends[:3], "…", *addends[-2:]])
