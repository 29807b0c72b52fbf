"""The light and dark themes: colours, fonts and icons."""

import functools
import re
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import Literal

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QPalette, QPixmap
from PySide6.QtWidgets import QApplication, QWidget

from mcgui.plots.palette import DARK, FONT_FAMILY, FONT_FILES, LIGHT

ICONS = Path(__file__).parents[1] / "icons"
ThemeChoice = Literal["system", "light", "dark"]
_FONT_PIXELS = {"small": 11, "table": 12, "size": 13, "large": 16}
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
        app.styleHints().colorSchemeChanged.connect(lambda: self.apply())

    @property
    def is_presenting(self) -> bool:
        """Whether type is enlarged for a presentation, which leaves room for fewer details."""
        return self.scale > 1

    def apply(self, choice: str | None = None) -> None:
        """Restyle the app with this theme, or else with the one that was chosen last."""
        self.choice = choice or self.choice
        system_is_dark = self._app.styleHints().colorScheme() == Qt.ColorScheme.Dark
        self.colours = DARK if self.choice == "dark" or (self.choice == "system" and system_is_dark) else LIGHT
        sheet = self._style_sheet(1.0)
        if sheet != self._app.styleSheet():
            palette = QPalette(self.colour("card"), self.colour("window"))
            for role, name in _ROLES.items():
                palette.setColor(QPalette.ColorRole[role], self.colour(name))
            self._app.setPalette(palette)
            self._app.setStyleSheet(sheet)
            self.changed.emit()

    def scale_type(self, scale: float, *widgets: QWidget) -> None:
        """Make the type in these widgets, and in all that is painted by hand, this many times its usual size.

        The sizes go in the widgets' own style sheets. For a change to the app's, Qt restyles every widget, once for
        each of its ancestors: those of every page that was ever opened, and sixty that pyqtgraph hides in each plot.
        """
        rules = re.findall(r"^(.+?) \{[^}]*(font-size: \d+px)", self._style_sheet(scale), re.MULTILINE)
        sheet = "\n".join(f"{selector} {{ {size} }}" for selector, size in rules if scale != 1)
        if (stale := [each for each in widgets if each.styleSheet() != sheet]) or scale != self.scale:
            self.scale = scale
            for widget in stale:
                widget.setStyleSheet(sheet)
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

    def _style_sheet(self, scale: float) -> str:
        sizes = {name: round(pixels * scale) for name, pixels in _FONT_PIXELS.items()}
        template = Template((ICONS.parent / "style.qss").read_text("utf-8"))
        return template.safe_substitute(self.colours | sizes, icons=ICONS.as_posix())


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
