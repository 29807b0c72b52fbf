"""The lists from which the plots or the table for a paper are chosen. Long names wrap."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from string import ascii_lowercase
from typing import NamedTuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QLineEdit, QListWidget, QScrollArea, QWidget

from mcgui.gui.shared.theme import theme
from mcgui.gui.shared.widgets import column, holder, label
from mcgui.plots.labels import wrapped
from mcgui.plots.model import DEFAULT_ANGLES, Angles, Plot
from mcgui.sweeps.judging.wording import numbered

SIDE_WIDTH = 280
_BESIDE_A_NAME = 62  # Margins, the box and the scroll bar.


class Offer(NamedTuple):
    plot: Plot
    angles: Angles = DEFAULT_ANGLES
    chosen: bool = False
    settings: str = ""  # In words. The parts of a study each have their own.
    part: str = ""  # The heading of the part that it is from.


def told_apart(offers: Sequence[Offer]) -> list[Offer]:
    """The parts of one figure, each with a title of its own."""
    titles = []
    for offer in offers:
        namesakes = [each for each in offers if each.plot.title == offer.plot.title]
        part = offer.part if any(each.part != offer.part for each in namesakes) else ""
        in_3d = "3D" if offer.plot.surface and not all(each.plot.surface for each in namesakes) else ""
        titles.append(", ".join(filter(None, [offer.plot.title, part, in_3d])))
    return [
        offer._replace(plot=replace(offer.plot, title=title))
        for offer, title in zip(offers, numbered(titles), strict=True)
    ]


class PlotList(QScrollArea):
    """A box for each offer, under its part's heading if there are several."""

    def __init__(self, offers: Sequence[Offer]) -> None:
        super().__init__(widgetResizable=True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.boxes = [_box(offer.plot) for offer in offers]
        parts: dict[str, list[QWidget]] = {}
        for offer, box in zip(offers, self.boxes, strict=True):
            parts.setdefault(offer.part, []).append(box)
        if len(parts) > 1:
            parts = {part: [label(part, "note", wrap=True), *boxes] for part, boxes in parts.items()}
        self.setWidget(holder(column(*(column(*each, gap=6) for each in parts.values()), None, gap=12)))


class TitleFields(QWidget):
    """A field for each chosen plot's title. What is typed stays while the plot is unticked."""

    edited = Signal()

    def __init__(self, offers: Sequence[Offer]) -> None:
        super().__init__()
        self._offers, self._grid = offers, QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self.fields = [QLineEdit(self) for _ in offers]
        for field in self.fields:
            field.textEdited.connect(self.edited)

    def show_fields(self, order: Sequence[int]) -> None:
        for field in self.fields:
            self._grid.removeWidget(field)
            field.hide()
        for place, index in enumerate(order):
            field, name = self.fields[index], f"Title of ({ascii_lowercase[place]})"
            field.setAccessibleName(name)
            field.setPlaceholderText(f"{name}: {self._offers[index].plot.title}")
            self._grid.addWidget(field, *divmod(place, 3))
            field.show()

    def titled(self, index: int) -> Offer:
        offer, title = self._offers[index], self.fields[index].text().strip()
        return offer._replace(plot=replace(offer.plot, title=title)) if title else offer


def _box(plot: Plot) -> QCheckBox:
    box, name = QCheckBox(), f"{plot.title}, 3D" if plot.surface else plot.title
    box.setText(_fitted(name, box).replace("&", "&&"))
    return box


def table_list(names: Iterable[str]) -> QListWidget:
    listed = QListWidget()
    listed.setAccessibleName("Tables")
    listed.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    listed.setSpacing(1)
    listed.addItems([_fitted(name, listed) for name in names])
    listed.setCurrentRow(0)
    return listed


def _fitted(name: str, widget: QWidget) -> str:
    widget.ensurePolished()
    width = SIDE_WIDTH * theme().scale - _BESIDE_A_NAME
    return "\n".join(wrapped(name, width, widget.fontMetrics().horizontalAdvance))
