"""The controls that say how a user's program is run and read: its Python, its arguments, and its values' expression."""

import os
import shlex
from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QDialog, QFileDialog, QLineEdit, QSizePolicy, QStyledItemDelegate, QWidget

from mcgui.core.errors import InputError
from mcgui.gui.forms.fields import NumberEdit
from mcgui.gui.shared.key_names import with_key_names
from mcgui.gui.shared.theme import fixed_family, theme
from mcgui.gui.shared.widgets import button, column, label, row, set_flag, tooltip
from mcgui.students.describing import checked_expression
from mcgui.students.guests import find_python
from mcgui.students.programs import ScriptOptions
from mcgui.students.script_runs import ValueSource

_HELP = (
    "A Python expression of `state` that gives a value for each action, or one for the state. It is worked out where "
    "the program calls step, as a debugger's watch is, and never changes the run. Empty it, and mcgui chooses."
)
_FOUND = "Its values are read with this expression. Type or choose another: the run goes on."
_NOT_FOUND = with_key_names(
    "mcgui has not found its values, so the maps show its actions and visits. "
    "Type an expression of state that gives a value for each action, and press Enter."
)


class ValuesField(QWidget):
    """The field for the expression that gives a script's values, with the likely ones in its list."""

    chosen = Signal(str)
    entered = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.box, self.editor, self.remark = QComboBox(), NumberEdit(), label(style="note", wrap=True)
        self.box.setObjectName("expression")
        self.box.setItemDelegate(QStyledItemDelegate(self.box))  # The default one ignores the style sheet.
        self.box.setLineEdit(self.editor)
        self.box.setCompleter(None)  # type: ignore[arg-type]
        self.box.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.box.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.box.setAccessibleName("The expression for the values")
        self.box.setStyleSheet(f"font-family: {fixed_family()}")
        self.editor.setPlaceholderText("such as Q[to_cell(state)]")
        self.editor.setMaxLength(10_000)
        self.box.textActivated.connect(self._choose)
        self.editor.returnPressed.connect(self._enter)
        self.editor.escaped.connect(self._write)
        self.editor.escaped.connect(self.entered)
        self.setLayout(column(row(label("VALUES", "section"), self.box, stretch=(0, 1)), self.remark, gap=3))
        self._source = ValueSource()
        self._write()

    def show_source(self, source: ValueSource) -> None:
        """Show the expression in use. Text that is being typed, and an open list, are left alone."""
        if source != self._source and not self.box.view().isVisible():
            self._source = source
            if not self.editor.isModified():
                self._write()

    def _write(self) -> None:
        source = self._source
        self.box.clear()
        self.box.addItems(source.likely)
        self.box.setCurrentIndex(self.box.findText(source.expression))
        self.editor.setText(source.expression)
        self.editor.setCursorPosition(0)
        self.box.setToolTip(tooltip(f"{source.expression}\n{_HELP}".strip()))
        self._remark(source.error or (_FOUND if source.expression else _NOT_FOUND), problem=bool(source.error))

    def _enter(self) -> None:
        self._choose(self.editor.text()) if self.editor.isModified() else self.entered.emit()

    def _choose(self, text: str) -> None:
        try:
            expression = checked_expression(text)
        except InputError as error:
            self._remark(str(error), problem=True)
        else:
            self.editor.setModified(False)
            self._source = ValueSource(expression)  # So that the next frame's is written, even if it is the same.
            self.chosen.emit(expression)
            self.entered.emit()

    def _remark(self, text: str, *, problem: bool) -> None:
        self.remark.setText(text)
        self.remark.setObjectName("problem" if problem else "note")
        for widget in (self.remark, self.box):
            set_flag(widget, "invalid", problem)


class OptionsDialog(QDialog):
    """Asks for the Python that runs a program, and for the program's arguments."""

    def __init__(
        self, parent: QWidget, name: str, options: ScriptOptions, chosen: Callable[[ScriptOptions], object]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"How to run {name}")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._options, self._chosen = options, chosen
        self.python = QLineEdit(options.python or "", placeholderText="mcgui's own")
        self.arguments = QLineEdit(shlex.join(options.arguments), placeholderText="none")
        self.python.setAccessibleName("Python")
        self.arguments.setAccessibleName("Arguments")
        self.problem = label(style="problem", wrap=True)
        browse, cancel = button("Browse…", self._browse), button("Cancel", self.reject)
        self.start = button("Run it", self._start, style="primary")
        self.start.setDefault(True)
        python = "The one that has its packages, such as PyTorch, or the folder of that environment. It needs no mcgui."
        arguments = f"As you would type them after {name}, such as --episodes 500."
        layout = column(
            column(label("Python", "heading"), row(self.python, browse), label(python, "note", wrap=True), gap=4),
            column(label("Arguments", "heading"), self.arguments, label(arguments, "note", wrap=True), gap=4),
            row(self.problem, cancel, self.start, stretch=(1,)),
            gap=12,
            margins=(16, 14, 16, 14),
        )
        self.setLayout(layout)
        self.setMinimumWidth(round(460 * theme().scale))

    def _browse(self) -> None:
        # A dialog for files may follow the link that makes a Python an environment's, so it asks for the folder.
        if folder := QFileDialog.getExistingDirectory(self, "The folder of a Python environment", self.python.text()):
            self.python.setText(folder)

    def _start(self) -> None:
        """Close the dialog and pass on the options, unless they are invalid."""
        python, typed = self.python.text().strip().strip("\"'"), self.arguments.text()
        try:
            arguments = shlex.split(typed.replace("\\", "\\\\") if os.name == "nt" else typed)
            options = replace(self._options, python=find_python(python) if python else None, arguments=tuple(arguments))
        except InputError as error:
            self.problem.setText(str(error))
        except ValueError as error:
            self.problem.setText(f"The arguments cannot be read: {str(error).lower()}.")
        else:
            self.accept()
            self._chosen(options)
