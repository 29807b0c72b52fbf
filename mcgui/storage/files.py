"""Writing without ever losing what was there."""

import os
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from mcgui.core.errors import InputError


@contextmanager
def naming(path: Path, action: str) -> Iterator[None]:
    """Turn the system's complaints into a message that names the file."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot {action} {path}: {error.strerror or error}.") from error


@contextmanager
def writing(path: Path, *, text: bool = False) -> Iterator[IO[Any]]:
    """A file that takes the place of `path` only once it is whole and on disk."""
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".mcgui-{secrets.token_hex(6)}.partial")
    try:
        with naming(path, "write"):
            with partial.open("x", encoding="utf-8", newline="") if text else partial.open("xb") as file:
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


def claim_folder(folder: Path, names: Iterable[str], overwrite: bool = False) -> None:
    """Make sure, before any work is done, that these files can be written there and would replace nothing."""
    with naming(folder, "write to"):
        taken = sorted(name for name in names if (folder / name).exists())
        if taken and not overwrite:
            raise InputError(
                f"{folder} already holds results ({taken[0]}). Choose another folder, or ask to overwrite them."
            )
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
