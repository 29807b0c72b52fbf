"""Writing without ever losing what was there."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from mcgui.core.errors import InputError


@contextmanager
def naming(path: Path, action: str) -> Iterator[None]:
    """Turn the system's complaints into a message that names the file."""
    try:
        yield
    except OSError as error:
        locked = isinstance(error, PermissionError) and os.path.isfile(path)  # noqa: PTH113  It never raises.
        advice = " If another program has it open, close it and try again." if locked else ""
        raise InputError(f"Cannot {action} {path}: {error.strerror or error}.{advice}") from error


@contextmanager
def writing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole and on disk."""
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".mcgui-{secrets.token_hex(6)}.partial")
    try:
        with naming(path, "write"):
            with partial.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
    finally:
        with suppress(OSError):
            partial.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    with writing(path) as file:
        file.write(content)
