"""The dialog in which a chain of the user's own is typed in."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QBoxLayout, QDialog, QPushButton, QSpinBox, QWidget

from mcgui.gui.forms.chain_draft import LIMIT_WORDS, LIMITS, PARAMETERS, WEIGHTS, ChainDraft, DraftError, is_editable
from mcgui.gui.forms.chain_table import ChainTable
from mcgui.gui.panels.sketches import ChainCanvas
from mcgui.gui.shared.theme import theme
from mcgui.gui.shared.widgets import button, column, holder, label, row, shrinkable
from mcgui.plots.diagram.picture import Diagram
from mcgui.training.config import Config

_NOTES = {
    "transitions": "If a row adds up to less than 1, the rest is the probability of ending.",
    "rewards": "The reward for taking the action.",
    "behaviour": "The policy that acts.",
    "target": "The policy being evaluated.",
    "start": "",
    "features": "",
    WEIGHTS: "",
}
_HELP = (
    "Type 0.25, 0,25 or 1/4, or paste from a spreadsheet. An empty cell shows its default in grey. "
    "Right-click to remove a state, an action or a feature."
)


class ChainEditor(QDialog):
    """The dialog in which a chain is edited as tables, beside its diagram. Closing it keeps what was typed."""

    applied = Signal(dict)

    def __init__(self, parent: QWidget, config: Config) -> None:
        super().__init__(parent.window())  # In a scroll area, its buttons would lose their frames.
        self.setWindowTitle("A chain of your own")
        self.draft, self.preview = ChainDraft(config), ChainCanvas()
        self.tables = {name: ChainTable(name, self.draft) for name in _NOTES}
        self.counts = {axis: QSpinBox(minimum=1, maximum=most) for axis, most in LIMITS.items()}
        self.message = shrinkable(label(wrap=True))
        self.message.setMinimumHeight(round(36 * theme().scale))
        self.again = button("Start from the chain that is running", self._start_again, name="Discard what was typed")
        self.use = button("Use this chain", self._apply, style="primary")
        for table in self.tables.values():
            table.changed.connect(self._show_draft)
            table.refused.connect(partial(self._show_message, problem=True))
        for axis, count in self.counts.items():
            count.setAccessibleName(f"Number of {axis}s")
            count.valueChanged.connect(partial(self._resize, axis))
        self._lay_out()
        self._show_draft()

    def _lay_out(self) -> None:
        def card(*names: str) -> QWidget:
            parts = column(gap=2, margins=(9, 7, 7, 7))
            for name in names:
                title = label(PARAMETERS[name].caption, "heading")
                title.setToolTip(_NOTES[name])
                note = shrinkable(label(_NOTES[name] if name == "transitions" else "", "note"))
                parts.addLayout(row(title, note, stretch=(0, 1)))
                parts.addWidget(self.tables[name])
            return holder(parts, "card")

        self.tables[WEIGHTS].setFixedHeight(round(60 * theme().scale))
        self.tables[WEIGHTS].verticalHeader().hide()
        counts = [_counter(axis, count) for axis, count in self.counts.items()]
        head = row(*counts, label(f"A chain can have {LIMIT_WORDS}.", "muted"), None, self.again, gap=20)
        top = row(card("transitions"), self.preview, stretch=(6, 5))
        cards = card("rewards"), card("behaviour"), card("target"), card("start"), card("features", WEIGHTS)
        bottom = row(*cards, stretch=(8, 8, 8, 6, 17))
        foot = row(self.message, button("Close", self.reject), self.use, stretch=(1,))
        self.setLayout(column(head, top, bottom, foot, margins=(12, 10, 12, 10), stretch=(0, 1, 1)))
        for each in self.findChildren(QPushButton):
            each.setFocusPolicy(Qt.FocusPolicy.StrongFocus)  # So a click first ends the cell that is being typed in.
        self.resize(1200, 660)

    def begin(self, config: Config) -> None:
        """Open the dialog. What was typed earlier stays, unless the running chain has changed since."""
        if _chain_in(config) != _chain_in(self.draft.config):
            self.draft = ChainDraft(config)
        self.draft.config = config
        self.again.setEnabled(is_editable(config))
        self._show_draft()
        if not is_editable(config) and self.preview.isEnabled():
            self._show_message("The chain that is running is too large for tables, so this is a small one.")
        self.open()
        self.tables["transitions"].setFocus()

    def _start_again(self) -> None:
        self.draft = ChainDraft(self.draft.config)
        self._show_draft()

    def _resize(self, axis: str, size: int) -> None:
        if size != self.draft.size(axis):
            self.draft.resize(axis, size)
            self._show_draft()

    def _show_draft(self) -> None:
        result = self.draft.read()
        for table in self.tables.values():
            table.show_draft(self.draft, result if isinstance(result, DraftError) else DraftError(""))
        for axis, count in self.counts.items():
            count.setValue(self.draft.size(axis))
        self.preview.setEnabled(not isinstance(result, DraftError))
        if isinstance(result, DraftError):
            self._show_message(result.message, problem=True)
        else:
            self._show_message(_HELP)
            self.preview.show_scene(Diagram.of_problem(result[1]))

    def _show_message(self, text: str, problem: bool = False) -> None:
        self.message.setText(text)
        self.message.setStyleSheet(f"color: {theme().colours['danger' if problem else 'muted']}")

    def _apply(self) -> None:
        if isinstance(result := self.draft.read(), DraftError):
            for table in self.tables.values():
                table.scroll_to_error()
            return
        self.accept()
        self.applied.emit(result[0])


def _chain_in(config: Config) -> tuple[object, object]:
    """The problem settings and initial weights, which the editor compares to tell whether the chain has changed."""
    return config.env, config.flat().get(PARAMETERS[WEIGHTS].key)


def _counter(axis: str, count: QSpinBox) -> QBoxLayout:
    """A row with a spin box for the number of states, actions or features, between − and + buttons."""
    count.setKeyboardTracking(False)
    count.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
    count.setAlignment(Qt.AlignmentFlag.AlignCenter)
    fewer = button("−", partial(count.stepBy, -1), name=f"Remove the last {axis}")
    more = button("+", partial(count.stepBy, 1), name=f"Add one {axis}")
    return row(label(f"{axis.capitalize()}s ", "heading"), fewer, count, more, gap=3)
