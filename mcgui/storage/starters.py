"""Writing the starter file from which a student builds an agent."""

from pathlib import Path

from mcgui.core.errors import InputError
from mcgui.storage.files import file_errors
from mcgui.students.starters import starter
from mcgui.training.config import Config


def write_starter(path: Path, config: Config, source: str) -> Path:
    """Write a starter agent for a configuration's method, and return its path. No file is ever replaced."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file, such as agent.py.")
    path = path if path.suffix.lower() == ".py" else path.with_name(f"{path.name}.py")
    text = starter(config, source).replace("THIS_FILE", quoted("".join(filter(str.isprintable, path.name))))
    with file_errors(path, "write"):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            path.touch(exist_ok=False)  # Takes the name, in one step that fails if another has it.
        except FileExistsError:
            raise InputError(f"{path} exists already, and is left as it is. Choose another name.") from None
        try:
            path.write_text(text, "utf-8")
        except BaseException:
            path.unlink()
            raise
    return path


def quoted(name: str) -> str:
    """A file's name in double quotes if it has spaces, as every system's shell takes it."""
    return f'"{name}"' if " " in name else name
