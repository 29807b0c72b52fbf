"""The command that opens the window. It checks its arguments and the system before it loads Qt."""

from pathlib import Path

from mcgui.gui.system import check_system
from mcgui.gui.watch.documents import open_document
from mcgui.storage.configs import is_comparison, is_file_name, is_plain
from mcgui.students.snapshots import read_code


def launch(source: str | None, agent: str | None = None) -> int:
    """Open the window on a preset or a file, with a user's agent if one is named. Returns the exit code."""
    # The arguments are read first, so that a bad one is named even where there is no display.
    path = Path(source) if source and is_file_name(source) else None
    opens_later = path is not None and (is_comparison(path) or is_plain(path))
    document = open_document(source if source and not opens_later else "sarsa")
    agent_path = None if agent is None else Path(agent).expanduser().absolute()
    if agent_path:
        read_code(agent_path)  # A file that cannot be read is refused before a window opens.
    check_system()

    from mcgui.gui.app import start_app  # Qt is imported only once it is known to load.

    app, window = start_app(document)

    def open_agent() -> None:
        if agent_path:
            window.open_agent(agent_path)

    if path and opens_later:
        window.open(path, open_agent)
    else:
        if path:
            window.preferences.note_recent(path)
        open_agent()
    return app.exec()
