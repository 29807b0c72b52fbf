"""mcgui's NPZ files, which state their kind and format version and are checked before any array is allocated."""

import io
import math
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from mcgui.core.errors import InputError
from mcgui.core.records import Array, save_arrays
from mcgui.storage.files import file_errors, refuse_foreign, writing
from mcgui.storage.migrations import checked_version, current_version, migrated

MAX_BYTES = 2 * 2**30  # Packed or unpacked.
MAX_TEXT_BYTES = 16 * 2**20
DAMAGE = (
    zipfile.BadZipFile, zlib.error, EOFError, tokenize.TokenError, SyntaxError,
    LookupError, ValueError, TypeError, AttributeError, OverflowError, RuntimeError,
)  # fmt: skip
_BEST_RATIOS = {zipfile.ZIP_STORED: 1, zipfile.ZIP_DEFLATED: 1032}  # The two ways in which numpy packs.
_DIRECTORY_ENTRY = b"PK\x01\x02"


def check_room(runs: int, size: int) -> None:
    """Refuse, before training, runs whose results would take more bytes than can be held in memory and saved."""
    if size > MAX_BYTES * 0.95:
        raise InputError(
            f"run.runs: the results of these {runs:,} runs would take {size / 2**30:.1f} GiB. "
            f"The limit is {MAX_BYTES >> 30} GiB: use fewer or shorter runs."
        )


def write_archive(path: Path, kind: str, arrays: Mapping[str, ArrayLike]) -> None:
    """Write arrays as an NPZ file that also states its kind and its format's version."""
    contents: dict[str, ArrayLike] = {"kind": kind, "format": current_version(kind), **arrays}
    if (size := sum(np.asarray(array).nbytes for array in contents.values())) > MAX_BYTES * 0.999:
        raise InputError(
            f"Cannot write {path}: it would take {size / 2**30:.1f} GiB, and the limit is {MAX_BYTES >> 30} GiB."
        )
    with writing(path) as file:
        save_arrays(file, contents)


class Archive:
    """An open NPZ file of mcgui's, whose arrays are migrated to today's format as they are read."""

    def __init__(self, path: Path, packed: zipfile.ZipFile) -> None:
        self.path = path
        self._packed = packed
        self.version, self.kind = self._read("format.npy").item(), str(self._read("kind.npy").item())

    @property
    def names(self) -> list[str]:
        return list(self._arrays)

    def __getitem__(self, name: str) -> Array:
        return self._arrays[name]

    def text(self, name: str) -> str:
        return str(self[name].item())

    def under(self, prefix: str) -> dict[str, Array]:
        """The file's arrays whose names begin with `prefix`, by the rest of their names."""
        return with_prefix(prefix, self._arrays)

    @cached_property
    def _arrays(self) -> dict[str, Array]:
        """Every array by name. All are read, so that one whose name is damaged is not just missed."""
        arrays = {member.removesuffix(".npy"): self._read(member) for member in self._packed.namelist()}
        return migrated(self.kind, arrays | {"format": self.version}, self.path)

    def _read(self, member: str) -> Array:
        """Read one array of the ZIP file, after checking its checksum and size."""
        content = self._packed.read(member)  # Whole, since only that tests its checksum.
        file = io.BytesIO(content)
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        # numpy allocates whatever a header asks for, before it finds that the data are not there.
        if math.prod(shape) * max(dtype.itemsize, 1) > len(content) or dtype.itemsize > MAX_TEXT_BYTES:
            raise ValueError(member)
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False)


def with_dtype(stored: Array, dtype: np.dtype) -> Array:
    """A stored array converted to today's dtype. Fields are matched by name; numpy would go by position."""
    if stored.dtype == dtype and not dtype.isalignedstruct:  # Whose padding numpy would leave uninitialised.
        return stored
    if set(stored.dtype.names or ()) != set(dtype.names or ()):
        raise ValueError("fields")
    if not dtype.names:
        return stored.astype(dtype, casting="safe")
    records = np.zeros(stored.shape, dtype)
    for name in dtype.names:
        if stored[name].shape != records[name].shape:
            raise ValueError(name)
        records[name] = with_dtype(stored[name], records[name].dtype)
    return records


@contextmanager
def read_archive(path: Path, *kinds: str) -> Iterator[Archive]:
    """Open an NPZ file of one of these kinds. Within the block, any sign of damage becomes an `InputError`."""
    wanted = " or ".join(kinds)
    try:
        with file_errors(path, "read"):
            check_limit(path, path.stat().st_size)
            with zipfile.ZipFile(path) as packed:
                _check_directory(packed)
                check_limit(path, sum(member.file_size for member in packed.infolist()))
                archive = Archive(path, packed)
                if archive.kind not in kinds:
                    raise InputError(f"{path} is a {archive.kind[:30]} file, but a {wanted} file is needed here.")
                checked_version(archive.kind, archive.version, path)
                yield archive
    except InputError:
        raise
    except DAMAGE as error:
        refuse_foreign(path)
        raise InputError(f"{path} is damaged, cut short, or not a {wanted} file written by mcgui.") from error


def is_archive(path: Path) -> bool:
    """Whether a file's name ends in .mcgui or .npz. Going by the name lets a damaged one be reported as such."""
    return path.suffix.lower() in (".mcgui", ".npz")


def archive_kind(path: Path) -> str:
    """What a saved file holds: "run", "comparison" or "weights"."""
    with read_archive(path, "run", "comparison", "weights") as archive:
        return archive.kind


def _check_directory(packed: zipfile.ZipFile) -> None:
    """Raise if a ZIP file's directory is damaged. No checksum covers it, and a wrong length can hide entries."""
    for member in packed.infolist():
        most = member.compress_size * _BEST_RATIOS[member.compress_type]
        if member.file_size > most or member.header_offset < 0 or _DIRECTORY_ENTRY in member.extra + member.comment:
            raise ValueError(member.filename)


def check_limit(path: Path, size: int) -> None:
    """Refuse a file of `size` bytes if that is more than mcgui reads."""
    if size > MAX_BYTES:
        raise InputError(
            f"{path} holds {size / 2**30:.1f} GiB. The limit is {MAX_BYTES >> 30} GiB, packed or unpacked."
        )


def has_config(path: Path) -> bool:
    """Whether a file is one of mcgui's own archives, which hold a configuration. If damaged, its suffix decides."""
    with suppress(OSError, *DAMAGE):
        if signature(path) == np.lib.format.MAGIC_PREFIX:
            return False
        with zipfile.ZipFile(path) as packed:
            return path.suffix.lower() == ".mcgui" or bool({"kind.npy", "format.npy"} & set(packed.namelist()))
    return is_archive(path)


def signature(path: Path) -> bytes:
    """A file's first bytes, which tell its format."""
    with path.open("rb") as file:
        return file.read(len(np.lib.format.MAGIC_PREFIX))


def with_prefix(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """The arrays whose names begin with `prefix`, by the rest of their names."""
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
