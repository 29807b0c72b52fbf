"""The gallery of studies, which is the Compare workspace's first page."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtSvgWidgets import QSvgWidget
from PySide6.QtWidgets import QGridLayout, QLabel, QLayout, QPushButton, QScrollArea, QSizePolicy

from mcgui.experiments.study import Study, studies
from mcgui.gui.shared.theme import ICONS
from mcgui.gui.shared.widgets import button, column, holder, label, row

_COLUMNS, _WIDEST = 3, 1120


def _tile(name: str, content: QLayout, clicked: Callable[[], object], style: str = "tile") -> QPushButton:
    """A large button of the gallery of studies, with a layout of labels on it."""
    made = button("", clicked, style=style)
    made.setAccessibleName(name)
    made.setAutoDefault(True)  # So that Enter presses it.
    made.setCursor(Qt.CursorShape.PointingHandCursor)
    made.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
    made.setLayout(content)
    return made


class Gallery(QScrollArea):
    """Compare's first page: a tile for each study, for the watched run, and for the last comparison."""

    def __init__(
        self, read: Callable[[str], object], watched: Callable[[], object], last: Callable[[], object]
    ) -> None:
        super().__init__(widgetResizable=True)
        self.setAccessibleName("Studies")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._watching, self._last_title = label(style="muted", wrap=True), label(style="muted", wrap=True)
        self.watched = _wide_tile("Compare what I am watching", self._watching, watched, "invitation")
        self.last = _wide_tile("Back to the last comparison", self._last_title, last, "tile")
        self.tiles = {name: _study_tile(study, partial(read, name)) for name, study in studies().items()}
        grid = QGridLayout()
        grid.setSpacing(12)
        for index, tile in enumerate(self.tiles.values()):
            grid.addWidget(tile, *divmod(index, _COLUMNS))
            grid.setColumnStretch(index % _COLUMNS, 1)
        welcome = column(
            label("One run proves nothing", "title"),
            label(
                "A hundred runs take only a moment, and show which differences are real and which are luck.", "muted"
            ),
            gap=3,
        )
        starts = row(self.watched, self.last, gap=12, stretch=(2, 1))
        classics = column(label("OR REPRODUCE A CLASSIC STUDY", "section"), grid, gap=8)
        page = holder(column(None, welcome, starts, classics, None, gap=18, margins=(16, 8, 16, 20)))
        page.setMaximumWidth(_WIDEST)
        self.setWidget(page)
        self.setAlignment(Qt.AlignmentFlag.AlignHCenter)

    def show_subjects(self, watching: str, last: str | None) -> None:
        self._watching.setText(f"{watching}, over many seeds. Then vary any setting, or add other methods.")
        self.watched.setAccessibleDescription(self._watching.text())
        self._last_title.setText(last or "")
        self.last.setVisible(last is not None)


def _wide_tile(title: str, detail: QLabel, clicked: Callable[[], object], style: str) -> QPushButton:
    """A gallery button with a heading and one line of detail."""
    content = column(None, label(f"{title}  →", "heading"), detail, None, gap=3, margins=(18, 8, 18, 8))
    tile = _tile(title, content, clicked, style)
    tile.setMinimumHeight(74)
    return tile


def _study_tile(study: Study, clicked: Callable[[], object]) -> QPushButton:
    emblem = QSvgWidget(str(ICONS / "studies" / f"{study.name}.svg"))
    emblem.setFixedSize(64, 52)
    words = label(study.title, "heading"), label(study.source, "note"), label(study.summary, "muted", wrap=True)
    content = row(emblem, column(*words, None, gap=3), gap=14, margins=(14, 14, 12, 6))
    tile = _tile(study.title, content, clicked)
    tile.setAccessibleDescription(study.summary)
    tile.setMinimumHeight(122)
    return tile
