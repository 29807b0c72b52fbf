"""The dialog in which a chain is edited as tables, beside its diagram."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QBoxLayout, QDialog, QPushButton, QSpinBox, QWidget

from mcgui.gui.forms.chain_draft import LIMIT_WORDS, LIMITS, PARAMETERS, WEIGHTS, Draft, Fault, fits
from mcgui.gui.forms.chain_table import ChainTable
from mcgui.gui.panels.sketches import ChainCanvas
from mcgui.gui.shared.theme import theme
from mcgui.gui.shared.widgets import button, column, holder, label, row, shrinkable
from mcgui.plots.diagram.picture import Diagram
from mcgui.training.config import Config

_NOTES = {
    "transitions": "What a row lacks of 1 ends the episode.",
    "rewards": "For taking the action.",
    "behaviour": "The policy that acts.",
    "target": "The policy that is learned.",
    "start": "",
    "features": "",
    WEIGHTS: "",
}
_HELP = (
    "Type 0.25, 0,25 or 1/4, or paste from a spreadsheet. Grey is what an empty cell stands for. "
    "Right-click to remove a state, an action or a feature."
)


class ChainEditor(QDialog):
    """Closing it keeps what was typed."""

    applied = Signal(dict)

    def __init__(self, parent: QWidget, config: Config) -> None:
        super().__init__(parent.window())  # In a scroll area, its buttons would lose their frames.
        self.setWindowTitle("A chain of your own")
        self.draft, self.preview = Draft(config), ChainCanvas()
        self.tables = {name: ChainTable(name, self.draft) for name in _NOTES}
        self.counts = {axis: QSpinBox(minimum=1, maximum=most) for axis, most in LIMITS.items()}
        self.message = shrinkable(label(wrap=True))
        self.message.setMinimumHeight(round(36 * theme().scale))
        self.again = button("Start from the chain that is running", self._start_again, name="Discard what was typed")
        self.use = button("Use this chain", self._apply, style="primary")
        for table in self.tables.values():
            table.changed.connect(self._check)
            table.refused.connect(partial(self._say, problem=True))
        for axis, count in self.counts.items():
            count.setAccessibleName(f"Number of {axis}s")
            count.valueChanged.connect(partial(self._resize, axis))
        self._lay_out()
        self._check()

    def _lay_out(self) -> None:
        def card(*names: str) -> QWidget:
            parts = column(gap=2, margins=(9, 7, 7, 7))
            for name in names:
                title = label(PARAMETERS[name].caption, "heading")
                title.setToolTip(_NOTES[name])
                heading = row(title, shrinkable(label(_NOTES[name] if name == "transitions" else "", "note")))
                heading.setStretch(1, 1)
                parts.addLayout(heading)
                parts.addWidget(self.tables[name])
            return holder(parts, "card")

        self.tables[WEIGHTS].setFixedHeight(round(60 * theme().scale))
        self.tables[WEIGHTS].verticalHeader().hide()
        counts = [_counter(axis, count) for axis, count in self.counts.items()]
        top = row(card("transitions"), self.preview)
        bottom = row(card("rewards"), card("behaviour"), card("target"), card("start"), card("features", WEIGHTS))
        close = button("Close", self.reject)
        foot = row(self.message, close, self.use)
        head = row(*counts, label(f"A chain can have {LIMIT_WORDS}.", "muted"), None, self.again, gap=20)
        layout = column(head, top, bottom, foot, margins=(12, 10, 12, 10))
        self.setLayout(layout)
        for box, shares in ((top, (6, 5)), (bottom, (8, 8, 8, 6, 17)), (foot, (1,)), (layout, (0, 1, 1))):
            for place, share in enumerate(shares):
                box.setStretch(place, share)
        for each in self.findChildren(QPushButton):
            each.setAutoDefault(False)
            each.setFocusPolicy(Qt.FocusPolicy.StrongFocus)  # So a click first ends the cell that is being typed in.
        self.resize(1200, 660)

    def begin(self, config: Config) -> None:
        """What was typed stays for as long as the chain that it began from does."""
        if _chain_in(config) != _chain_in(self.draft.config):
            self.draft = Draft(config)
        self.draft.config = config
        self.again.setEnabled(fits(config))
        self._check()
        if not fits(config) and self.preview.isEnabled():
            self._say("The chain that is running is too large for tables, so this is a small one.")
        self.open()
        self.tables["transitions"].setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter ends a cell, and not the dialog."""
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)

    def _start_again(self) -> None:
        self.draft = Draft(self.draft.config)
        self._check()

    def _resize(self, axis: str, size: int) -> None:
        if size != self.draft.size(axis):
            self.draft.resize(axis, size)
            self._check()

    def _check(self) -> None:
        result = self.draft.read()
        for table in self.tables.values():
            table.show_draft(self.draft, result if isinstance(result, Fault) else Fault(""))
        for axis, count in self.counts.items():
            count.setValue(self.draft.size(axis))
        self.preview.setEnabled(not isinstance(result, Fault))
        if isinstance(result, Fault):
            self._say(result.message, problem=True)
        else:
            self._say(_HELP)
            self.preview.show_scene(Diagram.of_problem(result[1]))

    def _say(self, text: str, problem: bool = False) -> None:
        self.message.setText(text)
        self.message.setStyleSheet(f"color: {theme().colours['danger' if problem else 'muted']}")

    def _apply(self) -> None:
        if isinstance(result := self.draft.read(), Fault):
            for table in self.tables.values():
                table.show_fault()
            return
        self.accept()
        self.applied.emit(result[0])


def _chain_in(config: Config) -> tuple[object, object]:
    return config.env, config.flat().get(PARAMETERS[WEIGHTS].key)


def _counter(axis: str, count: QSpinBox) -> QBoxLayout:
    count.setKeyboardTracking(False)
    count.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
    count.setAlignment(Qt.AlignmentFlag.AlignCenter)
    fewer = button("−", partial(count.stepBy, -1), name=f"Remove the last {axis}")
    more = button("+", partial(count.stepBy, 1), name=f"Add one {axis}")
    return row(label(f"{axis.capitalize()}s ", "heading"), fewer, count, more, gap=3)
