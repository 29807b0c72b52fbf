"""Reading numbers that come without a configuration: an NPY file, an NPZ file of one array, or a CSV file."""

import math
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np

from mcgui.core.errors import InputError
from mcgui.core.records import Array
from mcgui.learners.parts.base import MAX_WEIGHTS
from mcgui.storage.archives import DAMAGE, check_limit, is_archive
from mcgui.storage.files import naming
from mcgui.storage.foreign_files import refuse_foreign
from mcgui.storage.headings import action_columns
from mcgui.storage.sheets import Sheet, read_sheet

_PLAIN_ENDINGS = (".npy", ".npz", ".csv", ".tsv", ".txt")
_MOST_NUMBERS = 4 * MAX_WEIGHTS  # A CSV file may have three more for each weight, which say where it belongs.


def has_config(path: Path) -> bool:
    """Whether it is one of mcgui's own archives. A damaged one is known by its name."""
    with suppress(OSError, *DAMAGE):
        if _signature(path) == np.lib.format.MAGIC_PREFIX:
            return False
        with zipfile.ZipFile(path) as packed:
            return path.suffix.lower() == ".mcgui" or bool({"kind.npy", "format.npy"} & set(packed.namelist()))
    return is_archive(path)


def is_plain(path: Path) -> bool:
    """Whether it is meant as a table or weights, and has no configuration."""
    return path.suffix.lower() in _PLAIN_ENDINGS and not has_config(path)


def read_plain(path: Path) -> Array | Sheet:
    with naming(path, "read"):
        check_limit(path, size := path.stat().st_size)
        signature = _signature(path)
        try:
            if signature == np.lib.format.MAGIC_PREFIX:
                with path.open("rb") as file:
                    return _read_array(path, file, size)
            refuse_foreign(path)
            if signature.startswith(b"PK"):
                return _read_only_member(path)
        except InputError:
            raise
        except DAMAGE as error:
            raise InputError(f"{path} is damaged or cut short.") from error
    return read_sheet(path, _MOST_NUMBERS)


def _signature(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(len(np.lib.format.MAGIC_PREFIX))


def _read_only_member(path: Path) -> Array:
    with zipfile.ZipFile(path) as packed:
        members = packed.infolist()
        if not all(member.filename.endswith(".npy") for member in members):
            raise InputError(f"{path} is a ZIP archive, but not of numpy's arrays. If it holds a table, unpack that.")
        if len(members) != 1:
            names = ", ".join(member.filename.removesuffix(".npy")[:30] for member in members[:6]) or "none"
            raise InputError(f"{path} holds {len(members)} arrays ({names}). Save the table alone, with numpy.save.")
        with packed.open(members[0]) as file:
            return _read_array(path, file, members[0].file_size)


def _read_array(path: Path, file: IO[bytes], size: int) -> Array:
    """numpy allocates whatever a header asks for, so that is checked first."""
    formats = np.lib.format
    read_header = formats.read_array_header_1_0 if formats.read_magic(file) == (1, 0) else formats.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        raise InputError(
            f"{path} holds Python objects, such as a dict, which could run code when they are opened. "
            "Save the table as an array of numbers."
        )
    if dtype.kind not in "fiu":
        raise InputError(f"{path} holds values of the type {str(dtype)[:60]}. Action values are floats or integers.")
    if (count := math.prod(shape)) > MAX_WEIGHTS:
        raise InputError(f"{path} has {count:,} values. The limit is {MAX_WEIGHTS:,}.")
    if count * dtype.itemsize > size:
        raise EOFError
    file.seek(0)
    with np.errstate(over="ignore"):
        values = formats.read_array(file, allow_pickle=False).astype(float, order="C", copy=False)
    if not np.isfinite(values).all():
        place = [int(each) for each in np.unravel_index(np.isfinite(values).argmin(), values.shape)]
        raise InputError(f"{path} has {values[tuple(place)]} at {place}. Every value must be finite.")
    return values


def sheet_values(path: Path, sheet: Sheet, action_names: tuple[str, ...]) -> Array:
    """A sheet's numbers, with rows sorted by its index column, if any, and actions sorted by its headings, if any."""
    numbers, actions = sheet.numbers, len(action_names)
    if numbers.shape[1] == actions + 1:
        numbers = in_index_order(path, numbers)
    elif len(numbers) > 3 and numbers.shape[1] == actions and (np.diff(numbers[:, 0]) == 1).all():
        raise InputError(f"The first column of {path} numbers the rows, which leaves too few for {actions} actions.")
    elif {"position", "velocity"} <= set(sheet.header):
        raise InputError(
            f"{path} has columns for the state. A table has a row per cell, and a column per action alone."
        )
    headings = sheet.header[-actions:]
    if not numbers.shape[1] == len(headings) == actions or len(sheet.header) > actions + 1:
        return numbers
    if columns := action_columns(headings, action_names):
        return numbers[:, columns]
    if sheet.is_header_a_comment:
        return numbers
    raise InputError(
        f"{path} has the headings {', '.join(headings)[:100]}, which do not say which action is which. "
        f"Head its columns {', '.join(action_names)}, in any order."
    )


def in_index_order(path: Path, numbers: Array) -> Array:
    """The other columns, sorted by the first."""
    index = numbers[:, 0]
    order = np.argsort(index, kind="stable")
    if index.min() not in (0, 1) or not np.array_equal(index[order] - index.min(), np.arange(len(index))):
        raise InputError(
            f"{path} has {numbers.shape[1]} columns, so the first must number the rows from 0 or 1, with none "
            "missing or repeated. It does not."
        )
    return numbers[order, 1:]
