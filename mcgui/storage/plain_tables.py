"""Tables of action values from other programs: an NPY file, an NPZ file of one array, or a CSV file."""

import math
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from mcgui.core.errors import InputError
from mcgui.core.records import Array
from mcgui.learners.parts.base import MAX_WEIGHTS
from mcgui.storage.archives import DAMAGE, check_limit, is_archive
from mcgui.storage.files import naming
from mcgui.storage.sheets import Sheet, read_sheet

PLAIN_ENDINGS = (".npy", ".csv", ".tsv", ".txt", ".pkl", ".pickle", ".xlsx")  # The last three get advice.
Bins = tuple[int, int]
_MOST_NUMBERS = 4 * MAX_WEIGHTS  # A CSV file may have three more for each weight, which say where it belongs.
_SHAPES = "A table of action values is position × velocity × action, or cells × actions"


class PlainTable(NamedTuple):
    path: Path
    values: Array  # The last axis is the action.

    @staticmethod
    def of(path: Path, contents: Array | Sheet, action_names: tuple[str, ...]) -> "PlainTable":
        values = _sheet_values(path, contents, action_names) if isinstance(contents, Sheet) else contents
        shape, actions = " × ".join(map(str, values.shape)) or "one number", len(action_names)
        if values.ndim not in (2, 3) or not values.size:
            raise InputError(f"{path} has the shape {shape}. {_SHAPES}.")
        if values.shape[-1] != actions:
            advice = " Here the action seems to come first: move that axis last." if len(values) == actions else ""
            raise InputError(f"{path} has the shape {shape}. {_SHAPES}, with {actions} actions.{advice}")
        if not np.isfinite(values).all():
            place = [int(each) for each in np.unravel_index(np.isfinite(values).argmin(), values.shape)]
            raise InputError(f"{path} has {values[tuple(place)]} at {place}. Every action value must be finite.")
        # One run of a result's weights has a first axis of 1, and is no table of one position.
        return PlainTable(path, values[0] if values.ndim == 3 and len(values) == 1 else values)

    @property
    def is_flat(self) -> bool:
        return self.values.ndim == 2

    @property
    def cells(self) -> int:
        return math.prod(self.values.shape[:-1])

    def grid(self, bins: Bins, first_is_fastest: bool) -> Array:
        """A flat table as position × velocity × action."""
        if first_is_fastest:
            return self.values.reshape(bins[1], bins[0], -1).transpose(1, 0, 2)
        return self.values.reshape(*bins, -1)


def is_plain(path: Path) -> bool:
    """Whether it lacks the configuration that mcgui's own NPZ files have. A damaged archive counts as mcgui's."""
    if not is_archive(path):
        return path.suffix.lower() in PLAIN_ENDINGS
    with suppress(OSError, *DAMAGE):
        if _signature(path) == np.lib.format.MAGIC_PREFIX:
            return True
        with zipfile.ZipFile(path) as packed:
            return path.suffix.lower() == ".npz" and not {"kind.npy", "format.npy"} & set(packed.namelist())
    return False


def read_plain(path: Path) -> Array | Sheet:
    with naming(path, "read"):
        check_limit(path, size := path.stat().st_size)
        signature = _signature(path)
        try:
            if signature == np.lib.format.MAGIC_PREFIX:
                with path.open("rb") as file:
                    return _read_array(path, file, size)
            if signature.startswith(b"PK"):
                return _read_only_member(path)
        except InputError:
            raise
        except DAMAGE as error:
            raise InputError(f"{path} is damaged or cut short.") from error
    if signature.startswith(b"\x80") or path.suffix.lower() in (".pkl", ".pickle"):
        raise InputError(f"{path} is a pickle, which could run code when it is opened. Save the table with numpy.save.")
    return read_sheet(path, _MOST_NUMBERS)


def _signature(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(len(np.lib.format.MAGIC_PREFIX))


def _read_only_member(path: Path) -> Array:
    with zipfile.ZipFile(path) as packed:
        members = packed.infolist()
        if not all(member.filename.endswith(".npy") for member in members):
            raise InputError(f"{path} is not a file of numpy's arrays. Save the table as CSV, or with numpy.save.")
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
        return formats.read_array(file, allow_pickle=False).astype(float, order="C", copy=False)


def _sheet_values(path: Path, sheet: Sheet, action_names: tuple[str, ...]) -> Array:
    """Without the index, if there is one, and in its order; with the actions in ours, if the header names them."""
    numbers, actions = sheet.numbers, len(action_names)
    if numbers.shape[1] == actions + 1:
        numbers = in_index_order(path, numbers)
    elif len(numbers) > 3 and numbers.shape[1] == actions and (np.diff(numbers[:, 0]) == 1).all():
        raise InputError(f"The first column of {path} numbers the rows, which leaves too few for {actions} actions.")
    elif {"position", "velocity"} <= set(sheet.header):
        raise InputError(
            f"{path} has columns for the state. A table has a row per cell, and a column per action alone."
        )
    named = sheet.header[-actions:]
    if numbers.shape[1] == actions and sorted(named) == sorted(action_names):
        return numbers[:, [named.index(name) for name in action_names]]
    return numbers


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
