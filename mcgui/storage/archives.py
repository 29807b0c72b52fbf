"""NPZ files that say what they hold and in which format, and that are checked before anything is allocated."""

import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from mcgui.core.errors import InputError
from mcgui.core.records import Array
from mcgui.storage.files import FORMAT, check_format, naming, writing

MAX_BYTES = 2 * 2**30  # Packed or unpacked.
MAX_TEXT_BYTES = 16 * 2**20
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError, IndexError, RuntimeError)


def check_room(runs: int, size: int) -> None:
    """Refuse, before they are made, results that could not be held and saved."""
    if size > MAX_BYTES * 0.95:
        raise InputError(
            f"run.runs: the results of these {runs:,} runs would take {size / 2**30:.1f} GiB. "
            f"The limit is {MAX_BYTES >> 30} GiB: use fewer or shorter runs."
        )


def write_archive(path: Path, kind: str, arrays: Mapping[str, Any]) -> None:
    contents: dict[str, Any] = {"kind": kind, "format": FORMAT, **arrays}
    if (size := sum(np.asarray(array).nbytes for array in contents.values())) > MAX_BYTES * 0.999:
        raise InputError(
            f"Cannot write {path}: it would take {size / 2**30:.1f} GiB, and the limit is {MAX_BYTES >> 30} GiB."
        )
    with writing(path) as file:
        np.savez(file, allow_pickle=False, **contents)


class Archive:
    def __init__(self, path: Path, packed: zipfile.ZipFile) -> None:
        self.path = path
        self._packed = packed
        self.names = [name.removesuffix(".npy") for name in packed.namelist()]

    def __getitem__(self, name: str) -> Array:
        self._check_size(name)
        with self._packed.open(f"{name}.npy") as file:
            return np.lib.format.read_array(file, allow_pickle=False)

    def shape(self, name: str) -> tuple[int, ...]:
        return self._check_size(name)

    def text(self, name: str) -> str:
        if self._packed.getinfo(f"{name}.npy").file_size > MAX_TEXT_BYTES:
            raise ValueError(name)
        return str(self[name].item())

    def under(self, prefix: str) -> dict[str, Array]:
        return {name.removeprefix(prefix): self[name] for name in self.names if name.startswith(prefix)}

    def _check_size(self, name: str) -> tuple[int, ...]:
        """numpy allocates whatever a header asks for, before it finds that the data are not there."""
        with self._packed.open(f"{name}.npy") as file:
            np.lib.format.read_magic(file)
            shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        if math.prod(shape) * max(dtype.itemsize, 1) > self._packed.getinfo(f"{name}.npy").file_size:
            raise ValueError(name)
        return shape


@contextmanager
def read_archive(path: Path, *kinds: str) -> Iterator[Archive]:
    """Within the block, whatever is missing or malformed becomes one message about the file."""
    wanted = " or ".join(kinds)
    try:
        with naming(path, "read"):
            _check_limit(path, path.stat().st_size)
            with zipfile.ZipFile(path) as packed:
                _check_limit(path, sum(member.file_size for member in packed.infolist()))
                archive = Archive(path, packed)
                check_format(archive["format"].item(), path)
                if (kind := archive.text("kind")) not in kinds:
                    raise InputError(f"{path} is a {kind[:30]} file, but a {wanted} file is needed here.")
                yield archive
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged, cut short, or not a {wanted} file written by mcgui.") from error


def is_archive(path: Path) -> bool:
    """By its name, so that a damaged one is reported as what it was meant to be."""
    return path.suffix.lower() in (".mcgui", ".npz")


def archive_kind(path: Path) -> str:
    with read_archive(path, "run", "comparison", "weights") as archive:
        return archive.text("kind")


def _check_limit(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{path} holds {size / 2**30:.1f} GiB. The limit is {MAX_BYTES >> 30} GiB, packed or unpacked."
        )
