"""The presets under their headings: as a drop-down list in columns, and as entries of a menu."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QMenu, QPushButton, QWidgetAction

from mcgui.gui.shared.widgets import Chooser, action, button, column, holder, label, menu_text, row, set_flag, tooltip
from mcgui.training.presets import presets, presets_by_heading

_COLUMNS = 3


class PresetChooser(Chooser):
    """The drop-down list of presets. It opens in columns, so that all of them are in sight on a small screen."""

    def __init__(self) -> None:
        super().__init__("Preset", "preset")
        self.offer({each.name: each.title for listed in presets_by_heading().values() for each in listed})

    def showPopup(self) -> None:
        groups = {heading: [each.name for each in listed] for heading, listed in presets_by_heading().items()}
        if self.itemData(0) not in presets():
            groups = {"Your own": [self.itemData(0)]} | groups
        columns = [column(gap=0) for _ in range(_COLUMNS)]
        popup = holder(row(*columns, gap=14, margins=(10, 2, 10, 8)), "popup")
        popup.setParent(self, Qt.WindowType.Popup)
        popup.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        rows_before, all_rows = 0, self.count() + len(groups)
        for heading, names in groups.items():
            # A group is never split: it goes in the column in which its middle row falls.
            its_column = columns[_COLUMNS * (rows_before + (1 + len(names)) // 2) // all_rows]
            its_column.addWidget(label(heading, "group"))
            for name in names:
                its_column.addWidget(entry := self._entry(name, popup.close))
                if entry.isChecked():
                    entry.setFocus()
            rows_before += 1 + len(names)
        for each in columns:
            each.addStretch()
        popup.adjustSize()
        screen, below = self.screen().geometry(), self.mapToGlobal(QPoint(0, self.height() + 2))
        top = (
            below.y()
            if below.y() + popup.height() < screen.bottom()
            else below.y() - self.height() - popup.height() - 4
        )
        popup.move(max(min(below.x(), screen.right() - popup.width()), screen.left()), max(top, screen.top()))
        popup.show()

    def _entry(self, name: str, close: Callable[[], object]) -> QPushButton:
        """The button in the drop-down list that chooses one preset."""
        index = self.findData(name)

        def choose() -> None:
            close()
            self.setCurrentIndex(index)
            self.activated.emit(index)

        entry = button(menu_text(self.itemText(index)), choose, style="entry")
        entry.setToolTip(tooltip(presets()[name].watch if name in presets() else ""))
        entry.setAutoDefault(True)  # So that Enter presses it.
        entry.setCheckable(True)
        entry.setChecked(index == self.currentIndex())
        return entry


def add_presets(menu: QMenu, commands: Mapping[str, Callable[[], object]]) -> None:
    """Add to a menu, under their headings, the presets that have a command in `commands`, which is by name."""
    set_flag(menu, "tight", True)
    for heading, listed in presets_by_heading().items():
        if offered := [each for each in listed if each.name in commands]:
            title = QWidgetAction(menu)  # Under a style sheet, Qt's own sections have no text.
            title.setDefaultWidget(holder(row(label(heading, "group"), margins=(6, 0, 6, 0))))
            title.setEnabled(False)
            menu.addActions([title, *(action(menu, each.title, commands[each.name]) for each in offered)])
