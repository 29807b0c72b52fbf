"""Finding the window's menu entries and buttons as a user does: by their words."""

from PySide6.QtWidgets import QAbstractButton, QMenu


def words(control):
    """What a menu entry or a button says, without its mnemonic and its closing dots or arrow."""
    return control.text().replace("&", "").rstrip("…→ ")


def entries(menu):
    """A menu's entries by their words, as they are when it opens."""
    if hasattr(menu, "aboutToShow"):  # The menu bar is always open.
        menu.aboutToShow.emit()
    return {words(entry): entry for entry in menu.actions() if entry.text()}


def submenu(entry, window):
    """The menu that an entry opens, or None. `QAction.menu` would hand the menu to Python, which then deletes it."""
    return next((menu for menu in window.findChildren(QMenu) if menu.menuAction() is entry), None)


def choose(app, path):
    """Choose an entry of the menu bar, such as "File ▸ Open"."""
    menu = app.window.menuBar()
    for name in path.split(" ▸ "):
        entry = entries(menu)[name]
        assert entry.isEnabled(), f"{name} is greyed out"
        menu = submenu(entry, app.window)
    entry.trigger()
    return app.settle()


def button(within, text):
    """The first button on show that has these words."""
    found = [each for each in within.findChildren(QAbstractButton) if each.isVisible() and words(each) == text]
    assert found and found[0].isEnabled(), f"no button says {text}"
    return found[0]
