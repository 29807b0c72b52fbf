"""One parameter's row in a form."""

import re
from typing import Any

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QCheckBox, QGridLayout, QLineEdit, QWidget

from mcgui.core.parameters import Parameter
from mcgui.gui.shared.theme import theme
from mcgui.gui.shared.widgets import Chooser, button, column, holder, label, row, set_flag, tooltip


def field_text(value: object) -> str:
    """A parameter's value as a form shows it: six digits for a number, and "on" or "off" for a switch."""
    if isinstance(value, tuple):
        return ", ".join(f"[{field_text(each)}]" if isinstance(each, tuple) else field_text(each) for each in value)
    if isinstance(value, bool):
        return "on" if value else "off"
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _list_text(items: tuple[object, ...]) -> str:
    """A list of numbers, or of such lists, as text with every digit."""
    return ", ".join(
        f"[{_list_text(each)}]" if isinstance(each, tuple) else repr(each).removesuffix(".0") for each in items
    )


def _editors_width(parameter: Parameter) -> int:
    """The width in pixels of the boxes in a parameter's row."""
    if parameter.length or parameter.choices:
        return 130 if parameter.length else 116
    return 24 if parameter.type is bool else 84


class NumberEdit(QLineEdit):
    """A text box for a number, in which Esc discards what was typed and does not reach the window's shortcut."""

    escaped = Signal()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape:
            if event.type() == QEvent.Type.KeyPress:
                self.setModified(False)
                self.escaped.emit()
            event.accept()
            return True
        return super().event(event)


class Field(QWidget):
    """One parameter's row in a form. `edited` gives its key and what was typed, which only Config validates."""

    edited = Signal(str, object)
    entered = Signal()

    def __init__(self, parameter: Parameter, marks_restart: bool) -> None:
        super().__init__()
        self.parameter, self._value, self._usual = parameter, parameter.default, parameter.default
        mark = "\u00a0↻" if marks_restart and not parameter.live else ""
        # A program's long name for a constant may break between its words, and never widens the form.
        self.caption = label(re.sub(r"(?<=_)|(?<=[a-z])(?=[A-Z])", "\u200b", parameter.caption) + mark, wrap=True)
        name = f"Reset {parameter.label}"
        self.revert = button("", lambda: self._emit(self._usual), style="quiet", picture="close", name=name)
        self.revert.setFixedSize(20, 20)
        self._usual_remark = ""
        self.remark = label(style="note", wrap=True)
        self.editors = [self._editor(index) for index in range(max(parameter.length, 1))]
        self.caption.setMinimumSize(1, 20)
        self.caption.setBuddy(self.editors[0])
        boxes = QGridLayout()
        boxes.setContentsMargins(0, 0, 0, 0)
        boxes.setSpacing(3)
        for index, editor in enumerate(self.editors):
            boxes.addWidget(editor, *divmod(index, 4))
        editors, top = holder(boxes), row(self.caption, self.revert, gap=2, stretch=(1,))
        if parameter.length > 2 or parameter.longest:
            self.setLayout(column(top, editors, self.remark, gap=2))
        else:
            self._boxes = editors
            self._fit_boxes()
            theme().changed.connect(self._fit_boxes)
            editors.setMinimumHeight(26)
            top.addWidget(editors)
            self.setLayout(column(top, self.remark, gap=1))
        help = f"{parameter.help}\n{parameter.key}: {parameter.allowed}."
        if marks_restart:
            help += " Acts at once." if parameter.live else " Restarts the run."
        self.setToolTip(tooltip(help))
        for editor in self.editors:
            editor.setAccessibleDescription(help)

    def _fit_boxes(self) -> None:
        """Give the row's boxes their width at the present size of text, which is larger in a presentation."""
        self._boxes.setFixedWidth(round(_editors_width(self.parameter) * theme().scale))

    @property
    def differs(self) -> bool:
        return self._value != self._usual

    def show_value(self, value: Any, usual: object, remark: str = "") -> None:
        """Show a value, marked if it differs from the preset's `usual` one. Text that is being typed stays."""
        moved, self._value, self._usual = value != self._value, value, usual
        for editor, part in zip(self.editors, value if self.parameter.length else [value], strict=True):
            if isinstance(editor, QCheckBox):
                editor.setChecked(part)
            elif isinstance(editor, Chooser):
                editor.choose(part)
            elif moved or not (editor.hasFocus() and editor.isModified()):
                editor.setText(self._text(part))
                editor.setCursorPosition(0)
            set_flag(editor, "changed", self.differs)
        self.revert.setVisible(self.differs)
        self.revert.setToolTip(tooltip(f"It has been changed. Go back to {field_text(usual)[:200] or 'none'}."))
        self._usual_remark = remark
        self.show_remark(remark)

    def show_remark(self, text: str, problem: bool = False) -> None:
        self.remark.setText(text.replace(self.parameter.key, self.parameter.label))
        self.remark.setVisible(bool(text))
        self.remark.setObjectName("problem" if problem else "note")
        self.remark.setAlignment(Qt.AlignmentFlag.AlignLeft if problem else Qt.AlignmentFlag.AlignRight)
        for widget in (self.remark, *self.editors):
            set_flag(widget, "invalid", problem)

    def _text(self, value: Any) -> str:
        """A value as the text of its box. A list is edited as one text, so it has every digit."""
        return _list_text(value) if self.parameter.longest else field_text(value)

    def _editor(self, index: int) -> Chooser | QCheckBox | NumberEdit:
        parameter = self.parameter
        name = f"{parameter.label} {index + 1}" if parameter.length else parameter.label
        if parameter.choices:
            chooser = Chooser(name)
            chooser.offer({choice: choice for choice in parameter.choices})
            chooser.activated.connect(lambda: self._emit(chooser.currentData()))
            return chooser
        editor = QCheckBox() if parameter.type is bool else NumberEdit(alignment=Qt.AlignmentFlag.AlignRight)
        editor.setAccessibleName(name)
        if isinstance(editor, QCheckBox):
            editor.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            editor.setLayoutDirection(Qt.LayoutDirection.RightToLeft)
            editor.clicked.connect(self._emit)
        else:
            editor.setMaxLength(2**24)
            if parameter.longest:
                editor.setAlignment(Qt.AlignmentFlag.AlignLeft)
                editor.setPlaceholderText(parameter.if_empty or "none")
            editor.editingFinished.connect(self._emit_typed)
            editor.returnPressed.connect(self.entered)
            editor.escaped.connect(lambda: self.show_value(self._value, self._usual, self._usual_remark))
            editor.escaped.connect(self.entered)
        return editor

    def _emit_typed(self) -> None:
        values = self._value if self.parameter.length else [self._value]
        boxes = [editor for editor in self.editors if isinstance(editor, NumberEdit)]
        # Text that was not touched stands for its exact value, of which only some digits are shown.
        typed = [old if box.text() == self._text(old) else box.text() for box, old in zip(boxes, values, strict=True)]
        if any(box.isModified() for box in boxes):
            for box in boxes:
                box.setModified(False)
            self._emit(typed if self.parameter.length else typed[0])

    def _emit(self, value: object) -> None:
        self.edited.emit(self.parameter.key, value)
