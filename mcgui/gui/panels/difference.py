"""The step at which a check found an agent to differ, as rich text: the method's working beside the agent's numbers."""

import html

from mcgui.checking.results import Check, Difference
from mcgui.gui.panels.typeset import DIGITS, Typesetter, in_symbols, maths
from mcgui.learners.parts.derivation import number

_MOST_VALUES = 3


class DifferenceTypesetter(Typesetter):
    def difference_page(self, check: Check, difference: Difference) -> str:
        working = difference.derivation
        sentence = " ".join(each.sentence for each in check.mistakes) or check.message
        parts = [f"<p style='margin: 0; color: {self._colours['danger']}'>{html.escape(sentence)}</p>"]
        is_of_update = isinstance(difference.values.rows[0][1], str)  # A choice has only the values that it came from.
        parts.append(self._side_by_side(difference) if is_of_update else self._table(difference.values))
        if working.equations or working.rule:
            parts += [self._heading("The method's update"), *map(self._equation, working.equations)]
        if working.rule:
            rule = f"{maths('Δw')} = {in_symbols(working.rule.formula)}"
            parts += [f"<p style='margin: 0; {self._maths}'>{rule}</p>", self._note(working.rule.note)]
        parts += [self._heading("What happened"), self._facts(difference.facts)]
        return "".join([*parts, *map(self._note, working.notes), *map(self._table, working.tables)])

    def _side_by_side(self, difference: Difference) -> str:
        colours, table = self._colours, difference.values
        heads = "".join(f"<td align=right style='{self._small}'>{html.escape(name)}</td>" for name in table.columns[2:])
        lines = [f"<tr style='color: {colours['muted']}; background: {colours['field']}'>{heads}</tr>"]
        for name, state, *numbers in table.rows[:_MOST_VALUES]:
            caption = html.escape(f"{state}: {name}")
            cells = "".join(
                f"<td width=33% align=right style='{self._maths}; color: {colours[colour]}'>"
                f"{number(float(value), DIGITS)}</td>"
                for value, colour in zip(numbers, ("muted", "optimum", "danger"), strict=True)
            )
            lines.append(
                f"<tr><td colspan=3 style='{self._small}; padding-top: 3px'>{caption}</td></tr><tr>{cells}</tr>"
            )
        return f"{self._heading(table.title)}<table width=100% cellspacing=0 cellpadding=1>{''.join(lines)}</table>"
