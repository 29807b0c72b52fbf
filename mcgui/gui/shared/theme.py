"""The light and dark themes: colours, fonts and icons."""

import functools
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import Literal

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QPalette, QPixmap
from PySide6.QtWidgets import QApplication

from mcgui.plots.palette import DARK, FONT_FAMILY, FONT_FILES, LIGHT

ICONS = Path(__file__).parents[1] / "icons"
ThemeChoice = Literal["system", "light", "dark"]
_ROLES = {  # The palette's colour for each of Qt's colour roles.
    "Window": "window", "WindowText": "ink", "Base": "card", "AlternateBase": "field", "Text": "ink", "Button": "card",
    "ButtonText": "ink", "Highlight": "accent", "HighlightedText": "on_accent", "Link": "accent",
    "PlaceholderText": "muted", "ToolTipBase": "card", "ToolTipText": "ink",
}  # fmt: skip


class Theme(QObject):
    """The app's current colours and type size. Widgets that paint themselves read them, and repaint on `changed`."""

    changed = Signal()

    def __init__(self, app: QApplication) -> None:
        super().__init__(app)
        self._app, self.choice, self.scale, self.colours = app, "system", 1.0, LIGHT
        for path in FONT_FILES:
            QFontDatabase.addApplicationFont(str(path))
        app.setStyle("Fusion")
        app.setFont(self.font())
        app.setWindowIcon(QIcon(str(ICONS / "app.svg")))
        app.styleHints().colorSchemeChanged.connect(self._follow_system)

    def apply(self, choice: str | None = None, scale: float | None = None) -> None:
        """Restyle the app with this theme and scale of type. Either stays as it is if it is not given."""
        self.choice, self.scale = choice or self.choice, scale or self.scale
        system_is_dark = self._app.styleHints().colorScheme() == Qt.ColorScheme.Dark
        self.colours = DARK if self.choice == "dark" or (self.choice == "system" and system_is_dark) else LIGHT
        sizes = {
            name: round(pixels * self.scale)
            for name, pixels in (("small", 11), ("table", 12), ("size", 13), ("large", 16))
        }
        template = Template((ICONS.parent / "style.qss").read_text("utf-8"))
        sheet = template.safe_substitute(self.colours | sizes, icons=ICONS.as_posix())
        if sheet != self._app.styleSheet():
            palette = QPalette(self.colour("card"), self.colour("window"))
            for role, name in _ROLES.items():
                palette.setColor(QPalette.ColorRole[role], self.colour(name))
            self._app.setPalette(palette)
            self._app.setStyleSheet(sheet)
            self.changed.emit()

    def colour(self, name: str, alpha: float = 1.0) -> QColor:
        """The colour with this name in the current theme, such as "ink" or "accent"."""
        colour = QColor(self.colours[name])
        colour.setAlphaF(alpha)
        return colour

    def font(self, pixels: float = 13, *, bold: bool = False) -> QFont:
        """The app's font at this size, enlarged in a presentation."""
        font = QFont(FONT_FAMILY)
        font.setPixelSize(max(round(pixels * self.scale), 1))
        font.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
        return font

    def _follow_system(self) -> None:
        self.apply()


@functools.cache
def theme() -> Theme:
    """The app's one Theme, made on first use."""
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    return Theme(app)


def icon(name: str, colour: str | None = None) -> QIcon:
    """The icon with this name, in a grey that suits both themes unless a palette colour is named."""
    if colour is None:
        return QIcon(str(ICONS / f"{name}.svg"))
    drawing = (ICONS / f"{name}.svg").read_text("utf-8").replace("#808898", theme().colours[colour])
    picture = QPixmap()
    picture.loadFromData(drawing.replace("<svg", '<svg width="64" height="64"').encode())
    return QIcon(picture)


def maths_family() -> str:
    """The name of the font family for formulas."""
    return _matplotlib_family("STIXGeneral.ttf", "STIXGeneralItalic.ttf")


def fixed_family() -> str:
    """The name of the fixed-width font family, for code."""
    return _matplotlib_family("DejaVuSansMono.ttf")


@functools.cache
def _matplotlib_family(*files: str) -> str:
    """Load font files that come with matplotlib, and return their family. It avoids the slow import of matplotlib."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    folder = Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf"
    added = [QFontDatabase.addApplicationFont(str(folder / name)) for name in files]
    return QFontDatabase.applicationFontFamilies(added[0])[0]
