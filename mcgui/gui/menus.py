"""The menu bar."""

from functools import partial
from typing import Any

from PySide6.QtCore import QUrl
from PySide6.QtGui import QActionGroup, QDesktopServices
from PySide6.QtWidgets import QMenu, QMessageBox

from mcgui.agents.describing import built_in
from mcgui.core.capabilities import Has
from mcgui.gui.manual import open_manual
from mcgui.gui.shared.jobs import log_path
from mcgui.gui.shared.theme import CHOICES
from mcgui.gui.shared.widgets import action

_GUIDE = """<h3>mcgui</h3><p>A laboratory for classic reinforcement learning.</p>
<p><b>Point</b> at any setting or plot to see what it means and its numbers.<br>
<b>Click the map</b> to pin a state, and <b>click a curve</b> to replay that episode.<br>
<b>Drag the car</b> to let the policy drive from there.<br>
<b>Drag the timeline</b> back and change a setting to fork the run.<br>
<b>Double-click a panel</b> to maximise it. <b>The wheel</b> zooms a plot.<br>
<b>Each plot's title</b> is a menu of other views.</p>
<p><b>Tab</b> reaches every control. On a plot, <b>Shift and the arrows</b> move the pointer and <b>Enter</b> clicks.
The menus list the other keys.</p>
<p>S, A and R are the state, action and reward; a prime (′) marks the next one. q is an action's estimated value,
cost-to-go is −max q, and δ is the error that an update mends.</p>"""


def build_menus(window: Any) -> None:
    def add(menu: QMenu, text: str, triggered: Any, keys: str = "") -> None:
        menu.addAction(made := action(window, text, triggered, keys))
        window.addAction(made)  # So that its key works while the menu bar is hidden.

    bar = window.menuBar()
    file = bar.addMenu("&File")
    add(file, "&Open…", window.open, "Ctrl+O")
    file.addMenu(window.live_menu("Open &recent", window.fill_recent_menu))
    add(file, "&Save", window.save, "Ctrl+S")
    add(file, "Save &as…", lambda: window.save(ask=True), "Ctrl+Shift+S")
    file.addMenu(window.live_menu("&Export", lambda menu: window.workspace.fill_export_menu(menu)))
    file.addSeparator()
    file.addMenu(window.live_menu("&New agent", window.fill_new_agent_menu))
    add(file, "Open a&gent…", window.open_agent, "Ctrl+Shift+O")
    file.addSeparator()
    add(file, "&Quit", window.close, "Ctrl+Q")

    edit = bar.addMenu("&Edit")
    add(edit, "&Undo", lambda: window.workspace.undo(), "Ctrl+Z")
    add(edit, "&Redo", lambda: window.workspace.undo(redo=True), "Ctrl+Shift+Z")
    edit.addSeparator()
    add(edit, "Copy as &command", lambda: window.copy_description(False), "Ctrl+Shift+C")
    add(edit, "Copy as &Python", lambda: window.copy_description(True), "Ctrl+Shift+P")

    window.watch.fill_run_menu(bar.addMenu("&Run"))

    view = bar.addMenu("&View")
    add(view, "&Watch", lambda: window.go_to("Watch"), "Ctrl+1")
    add(view, "&Compare", lambda: window.go_to("Compare"), "Ctrl+2")
    view.addSeparator()
    view.addAction(window.watch.commands["inspector"])
    add(view, "&Presentation", lambda: window.set_presenting(not window.presenting), "F5")
    window.addAction(action(window, "Cancel a seek, or leave the presentation", window.escape, "Esc"))
    themes, group = view.addMenu("&Theme"), QActionGroup(window)
    for choice in CHOICES:
        chosen = action(group, f"&{choice.capitalize()}", partial(window.choose_theme, choice), checkable=True)
        chosen.setChecked(choice == window.preferences.theme)
        themes.addAction(group.addAction(chosen))
    add(view, "Reset the &layout", lambda: _reset_layout(window.watch))

    help = bar.addMenu("&Help")
    add(help, "&Manual", lambda: open_manual(window, _page_for(window)), "F1")
    add(help, "This m&ethod", lambda: open_manual(window, _method_page(window)), "Shift+F1")
    add(help, "A &tour", lambda: open_manual(window, "tour"))
    add(help, "&Quick guide", lambda: QMessageBox.about(window, "Quick guide", _GUIDE))
    add(help, "Show the &log's folder", lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(str(log_path().parent))))


def _page_for(window: Any) -> str:
    if window.workspace is window.company.swarm:
        return "lecturing"
    if window.workspace is window.watch and window.watch.agent_panel.isVisible():
        return "own-agents"
    return _method_page(window) if window.workspace is window.watch else "comparing"


def _method_page(window: Any) -> str:
    """For a user's agent, that of the method which it stands in for."""
    config = window.watch.config
    return f"methods/{(built_in(config) if Has.OWN_CODE in config.offers else config).learner.kind}"


def _reset_layout(watch: Any) -> None:
    watch.stage.restore()
    watch.set_splits({})
