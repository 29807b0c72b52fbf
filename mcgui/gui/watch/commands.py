"""Watch's commands, with their keys and their menus."""

from collections.abc import Callable

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QInputDialog, QMenu, QWidget

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.gui.shared.widgets import action
from mcgui.gui.watch.controller import Controller

Commands = dict[str, QAction]
_RUN_MENU = (
    ("preset",),
    ("run", "step", "back", "episode", "reset"),
    ("faster", "slower", "flat out"),
    ("go", "start", "end"),
    ("check",),
)


def make_commands(
    parent: QWidget, controller: Controller, nudge_speed: Callable[[int], object], check: Callable[[], object]
) -> Commands:
    """Watch's actions by name, with their keys. Those that only call `bool` are for their signals."""
    commands = {
        "preset": action(parent, "Choose a &preset…", bool, "P"),
        "run": action(parent, "&Run or pause", controller.toggle, "Space"),
        "step": action(parent, "&Step", controller.step, "Right"),
        "back": action(parent, "Step &back", controller.step_back, "Left"),
        "episode": action(parent, "One &episode", controller.episode, "E"),
        "reset": action(parent, "Rese&t", controller.reset, "Ctrl+R"),
        "faster": action(parent, "&Faster", lambda: nudge_speed(5), "]"),
        "slower": action(parent, "S&lower", lambda: nudge_speed(-5), "["),
        "flat out": action(parent, "Flat &out", lambda: nudge_speed(1000), "F"),
        "go": action(parent, "&Go to…", lambda: _ask_where_to_go(parent, controller), "Ctrl+G"),
        "start": action(parent, "Go to the st&art", lambda: controller.seek(0), "Home"),
        "end": action(parent, "Go to the e&nd", lambda: controller.seek(10**18), "End"),
        "check": action(parent, "&Check your program", check, "Ctrl+K"),
        "unpin": action(parent, "&Unpin all", controller.unpin_all),
        "inspector": action(parent, "&Inspector", bool, "I", checkable=True),
        "test": action(parent, "&Test drive (or drag the car)", controller.test_drive, "T"),
        "race": action(parent, "&Drive it yourself", controller.race, "D"),
        "ghost": action(parent, "Show the &optimal ghost car", bool, "G", checkable=True),
        "learned": action(parent, "Show what was &learned", bool, "V", checkable=True),
    }
    commands["learned"].setChecked(True)
    parent.addActions(list(commands.values()))
    return commands


def fill_run_menu(menu: QMenu, commands: Commands, drive_menu: QMenu) -> None:
    for group in _RUN_MENU:
        menu.addActions([commands[name] for name in group])
        menu.addSeparator()
    menu.addMenu(drive_menu)
    menu.addAction(commands["unpin"])


def _ask_where_to_go(parent: QWidget, controller: Controller) -> None:
    """Ask for the number of a step or an episode, and seek to it."""
    has_episodes = Has.EPISODES in controller.offers
    units = "Step number, or e and an episode's number, such as e37:" if has_episodes else "Number:"
    typed, accepted = QInputDialog.getText(parent, "Go to", units)
    text = "".join(typed.lower().replace(",", "").split())
    if accepted and text.isdecimal():
        controller.seek(int(text[:18]))
    elif accepted and has_episodes and text[:1] == "e" and text[1:].isdecimal():
        controller.seek_episode(int(text[1:18]))
    elif accepted:
        raise InputError(f"Cannot go to {typed!r}. {units[:-1]}.")
