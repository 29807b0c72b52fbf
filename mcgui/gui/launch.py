"""The command that opens the window. It checks its arguments and the system before it loads Qt."""

import os
from collections.abc import Sequence
from pathlib import Path

from mcgui.core.errors import InputError
from mcgui.gui.system import check_system
from mcgui.gui.watch.documents import awaiting_document, open_document
from mcgui.gui.watch.lecture_files import load_program, read_scenes
from mcgui.storage.configs import is_comparison, is_file_name, is_plain, is_submissions
from mcgui.students.describing import ProgramFile
from mcgui.students.guests import launcher_for
from mcgui.students.programs import ScriptOptions
from mcgui.students.snapshots import is_program_file, read_code


def launch_lecture(sources: Sequence[str], agent: str | ProgramFile | None = None) -> int:
    """Open the window on a lecture, whose scenes that were made with `agent` can run. Returns the exit code."""
    scenes, problem = read_scenes(sources)
    if agent is not None:
        load_program(scenes, agent)
    check_system()

    from mcgui.gui.app import start_app  # Qt is imported only once it is known to load.

    app, window = start_app(scenes[0].document)
    window.lecture.begin(scenes, problem)
    return app.exec()


def launch(source: str | ProgramFile | None, agent: str | ProgramFile | None = None) -> int:
    """Open the window on a preset, a file or a program, with a user's agent if one is named. Returns the exit code."""
    # The arguments are read first, so that a bad one is named even where there is no display.
    if is_program := is_program_file(source):
        if agent is not None:
            raise InputError(f"{source} is a program already, so leave out --agent.")
        source, agent = None, source
    path = Path(source) if source and is_file_name(source) else None
    is_class = path is not None and agent is None and path.is_file() and is_submissions(path)
    opens_later = path is not None and (is_class or is_comparison(path) or is_plain(path))
    program = None if agent is None else Path(os.path.abspath(Path(agent).expanduser()))  # noqa: PTH100
    options = agent.options if isinstance(agent, ProgramFile) else ScriptOptions()
    if program:
        read_code(program)  # A file that cannot be read is refused before a window opens.
    if program and is_program:
        launcher_for(options.python, "script")  # Its Python starts while Qt does.
        document = awaiting_document(program)
    else:
        document = open_document(os.fspath(source) if source and not opens_later else "sarsa")
    check_system()

    from mcgui.gui.app import start_app  # Qt is imported only once it is known to load.

    app, window = start_app(document)

    def open_program() -> None:
        if program:
            window.shell.program_options[program] = options
            window.open_agent(program, on_shown=source is not None)
        elif source is None:
            window.offer_homework()

    if path and opens_later:
        window.open(path, open_program)
    else:
        if path:
            window.preferences.note_recent(path)
        open_program()
    return app.exec()
