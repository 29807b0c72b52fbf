"""Writing files without losing what was there, and saying clearly why a file cannot be read or written."""

import os
import re
import secrets
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from mcgui.core.errors import InputError

_USE_AN_AGENT = (
    "To watch such a model, write agent.py with a class Agent, which loads it in __init__(self, task) and returns its "
    "action from act(self, state). Then run: mcgui tutorial-table --agent agent.py"
)
_USE_NUMPY = "If it holds a table or weights, load it in Python, and save that array with numpy.save."
_USE_CSV = "Save the table as CSV UTF-8."

# What a file is, what to do next, and a pattern that the file's name, a member's name or the first bytes match.
_KINDS = (
    ("a Stable-Baselines3 model", _USE_AN_AGENT, rb"member:(.*/)?(_stable_baselines3_version|policy\.pth)$"),
    ("a Stable-Baselines model", _USE_AN_AGENT, rb"member:parameter_list$"),
    ("a PyTorch file", _USE_AN_AGENT, rb"member:.*/data\.pkl$|start:\x80.{,10}\x8a\nl\xfc\x9cF\xf9 j\xa8P\x19"),
    ("a Keras model", _USE_AN_AGENT, rb"member:model\.weights\.(h5|npz)$"),
    ("a safetensors model", _USE_AN_AGENT, rb'start:.{4}\0{4}\{"'),
    ("an ONNX model", _USE_AN_AGENT, rb"name:.*\.onnx$"),
    ("a TensorFlow model", _USE_AN_AGENT, rb"name:.*\.(pb|tflite|data-\d+-of-\d+)$"),
    ("a TensorBoard log", "It holds no weights.", rb"name:events\.out\.tfevents"),
    ("a MATLAB file", _USE_CSV, rb"start:MATLAB \d\.\d MAT-file"),
    ("an HDF5 file, as Keras writes", f"{_USE_NUMPY} {_USE_AN_AGENT}", rb"start:\x89HDF"),
    ("a spreadsheet", _USE_CSV, rb"member:xl/workbook|name:.*\.(xls|ods)$"),
    (
        "a pickle, which could run code when it is opened",
        _USE_NUMPY,
        rb"start:\x80[\2-\5]|name:.*\.(pkl|pickle|joblib)$",
    ),
    ("a JSON file", _USE_NUMPY, rb"name:.*\.json$"),
    ("a compressed file", "Unpack it first.", rb"start:\x1f\x8b"),
)


@contextmanager
def file_errors(path: Path, action: str) -> Iterator[None]:
    """A block in which any `OSError` becomes an `InputError` that says "Cannot `action` `path`", and why."""
    try:
        yield
    except OSError as error:
        locked = isinstance(error, PermissionError) and os.path.isfile(path)  # noqa: PTH113  It never raises.
        advice = " If another program has it open, close it and try again." if locked else ""
        raise InputError(f"Cannot {action} {path}: {error.strerror or error}.{advice}") from error


@contextmanager
def writing(path: Path) -> Iterator[IO[bytes]]:
    """Open a temporary file for writing, which takes the place of `path` only once it is whole and on disk."""
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".mcgui-{secrets.token_hex(6)}.partial")
    try:
        with file_errors(path, "write"):
            with partial.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
    finally:
        with suppress(OSError):
            partial.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    """Write a whole file, or leave the old one as it was."""
    with writing(path) as file:
        file.write(content)


def refuse_foreign(path: Path) -> None:
    """Refuse another program's file that mcgui cannot read, saying what it is. Nothing in it is loaded."""
    if not os.path.isfile(path):  # noqa: PTH113  It never raises. A pipe could be read only once.
        return
    clues = []
    with suppress(OSError, zipfile.BadZipFile, ValueError, NotImplementedError), path.open("rb") as file:
        clues += [b"start:" + file.read(32), b"name:" + path.name.lower().encode(errors="replace")]
        clues += [b"member:" + name.encode() for name in zipfile.ZipFile(file).namelist()]
    for kind, advice, pattern in _KINDS:
        if any(re.match(pattern, clue, re.DOTALL) for clue in clues):
            raise InputError(f"{path} is {kind}. {advice}")
