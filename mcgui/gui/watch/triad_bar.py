"""The bar above a chain's plots: a switch for each element of the deadly triad, and whether learning is stable."""

from functools import partial

from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QFontMetrics, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractButton, QFrame, QSizePolicy

from mcgui.analysis.triad import Element, Triad
from mcgui.gui.shared.theme import theme
from mcgui.gui.shared.widgets import button, column, commit_typing, label, row, tooltip

_VERDICTS = {
    "diverges": ("Diverges", "danger"),
    "overshoots": ("Overshoots", "warning"),
    "rises": ("Rises,\nthen falls", "warning"),
    "scatters": ("Stable on average", "warning"),
    "settles": ("Stable", "accent"),
    "unknown": ("", "muted"),
}


class Switch(QAbstractButton):
    """The on-off switch of one element of the triad. It shows the run's setting, so a click only asks for a change."""

    def __init__(self) -> None:
        super().__init__()
        self.setCheckable(True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.detail = ""

    def show_element(self, element: Element) -> None:
        self.detail = element.detail
        self.setText(element.label)
        self.setChecked(element.on)
        self.setEnabled(element.keys is not None)
        self.setAccessibleDescription(element.help)
        self.setToolTip(tooltip(element.help))
        self.update()

    def nextCheckState(self) -> None:
        """Leave the switch as it is when it is clicked, until the run has changed."""

    def sizeHint(self) -> QSize:
        return QSize(150, 44) * theme().scale

    def paintEvent(self, event: QPaintEvent) -> None:
        style, on = theme(), self.isChecked()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.scale(style.scale, style.scale)
            painter.setPen(QPen(style.colour("ink"), 1.5) if self.hasFocus() else QPen(Qt.PenStyle.NoPen))
            painter.setBrush(style.colour("accent" if on else "previous", 1 if self.isEnabled() else 0.35))
            painter.drawRoundedRect(QRectF(2, 13, 32, 18), 9, 9)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(style.colour("card"))
            painter.drawEllipse(QPointF(25 if on else 11, 22), 6.5, 6.5)
            for text, size, colour, baseline in (
                (self.text(), 13, "ink" if self.isEnabled() else "muted", 19),
                (self.detail, 11, "muted", 34),
            ):
                painter.setFont(font := style.font(size / style.scale, bold=size > 11))
                painter.setPen(style.colour(colour))
                painter.drawText(41, baseline, QFontMetrics(font).elidedText(text, Qt.TextElideMode.ElideRight, 109))


class TriadBar(QFrame):
    """Switches for off-policy learning, bootstrapping and approximation, beside the verdict on stability."""

    switched = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        self.setAccessibleName("The deadly triad")
        self.switches = [Switch() for _ in range(3)]
        for element, switch in enumerate(self.switches):
            switch.clicked.connect(partial(self._ask_to_switch, element))
        self.verdict, self.sentence = label(style="heading"), label(wrap=True)
        self.sweep_button = button("Turn sampling off", style="offer", name="Start again with the expected update")
        verdict = column(None, self.verdict, self.sweep_button, None, gap=2)
        layout = row(*self.switches, verdict, self.sentence, gap=10, margins=(10, 3, 10, 3), stretch=(0, 0, 0, 0, 1))
        self.setLayout(layout)
        self.triad: Triad | None = None
        theme().changed.connect(self._restyle)
        self._restyle()

    def show_triad(self, triad: Triad | None) -> None:
        """Set the switches and the verdict. `triad` is None while the worker is still working it out."""
        if triad is self.triad:
            return
        self.triad = triad
        if triad:
            for switch, element in zip(self.switches, triad.elements, strict=True):
                switch.show_element(element)
        self.sentence.setText(triad.sentence if triad else "")
        self.sentence.setToolTip(tooltip(self.sentence.text()))
        self._restyle()

    def _ask_to_switch(self, element: int) -> None:
        commit_typing()
        self.switched.emit(element)

    def _restyle(self) -> None:
        """Write the verdict, in the theme's present colours and size."""
        style = theme()
        text, colour = _VERDICTS[self.triad.stability if self.triad else "unknown"]
        self.verdict.setText(text)
        self.verdict.setVisible(bool(text))
        self.sweep_button.setVisible(self.triad is not None and self.triad.stability == "scatters")
        self.verdict.setStyleSheet(f"color: {style.colours[colour]}")
        self.sentence.setStyleSheet(f"font-size: {round(12 * style.scale)}px")
        self.sentence.setMinimumHeight(round(48 * style.scale))
        for switch in self.switches:
            switch.updateGeometry()
