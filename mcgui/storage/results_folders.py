"""Results folders, each with one complete result and a list of its files. Any other file is the user's."""

import json
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from mcgui.core.errors import InputError
from mcgui.storage.configs import Source, config_from, is_file_name, load_config, read_toml
from mcgui.storage.exports import CONFIG, LIST, START_KEY
from mcgui.storage.files import file_errors, write_bytes
from mcgui.storage.migrations.folders_1 import UnlistedFiles, unlisted_results, unnamed_start
from mcgui.storage.swaps import JOURNAL, NEW, OLD, FileMove, checksum, free_name, is_within, swap, undo_or_clean_up
from mcgui.storage.weights import read_weights
from mcgui.students.snapshots import is_program_file
from mcgui.training.config import Config, plain_key
from mcgui.training.run import Weights

LOCK = ".mcgui-lock"
UNFINISHED = "unfinished"
PARTS = f"{UNFINISHED}/runs-{'[0-9a-f]' * 16}.npz"
PLANNED = f"{UNFINISHED}/planned-sweep.toml"  # A sweep under way, while `config.toml` is still another result's.

Repeats = Callable[[Path], bool]  # Whether the configuration in a file repeats the result that is to be written.


class HoldsResultsError(InputError):
    """A folder holds results that would be replaced. `holding` is the sentence that says which."""

    def __init__(self, holding: str) -> None:
        super().__init__(f"{holding} Choose another folder, or ask to overwrite them.")
        self.holding = holding


class ResultsFolder:
    """A results folder that this process has locked, and which of its files mcgui wrote. See `locked_folder`."""

    def __init__(self, path: Path, repeats: Repeats) -> None:
        self.path, self._repeats = path, repeats
        listed = _read_list(path)
        self.has_list = listed is not None
        self._unlisted = UnlistedFiles(path, () if self.has_list else unlisted_results(path))
        self.files = listed or self._unlisted.checksums

    def is_own(self, name: str) -> bool:
        """Whether mcgui wrote this file as part of the result, and its checksum shows no edit since."""
        return bool(self.files.get(name)) and checksum(self.path / name) == self.files[name]

    def present(self) -> list[str]:
        """The files of the folder's result, edited or not."""
        return sorted(name for name in self.files if (self.path / name).exists())

    def unfinished(self) -> list[str]:
        """The names of the folder's files that hold the completed runs of an interrupted training or sweep."""
        found = [*self.path.glob(PARTS), *self.path.glob(PLANNED), *self.path.glob(f"{UNFINISHED}/.mcgui-*.partial")]
        return [path.relative_to(self.path).as_posix() for path in found]

    def describes_result(self, name: str) -> bool:
        """Whether the folder's TOML file of this name describes the result that is about to be written."""
        with suppress(InputError):
            return self._repeats(self.path / name)
        return False

    def refusal(self, what: str) -> InputError:
        """The error that says that the folder already holds results."""
        return HoldsResultsError(f"{self.path} already holds results ({what}).")

    def check_empty(self) -> None:
        if present := self.present():
            raise self.refusal(present[0])

    def check_free(self, names: Iterable[str]) -> None:
        """Refuse if writing these files would replace one of the user's own, or a configuration that they edited."""
        for name in names:
            path = self.path / name
            if not os.path.lexists(path):
                continue
            if name.endswith(".toml"):
                if not (self.is_own(name) or self.describes_result(name)):
                    raise InputError(
                        f"{path} was written or edited by you, and does not repeat this result. mcgui never replaces "
                        "it: put the changes in that file, rename it, or choose another folder."
                    )
            elif name not in self.files:
                raise InputError(
                    f"{path} is not among the files that mcgui wrote there, so it will not be replaced. "
                    "Rename it, or choose another folder."
                )

    @contextmanager
    def publishing(self, *, adding: bool = False, spent: Iterable[str] = ()) -> Iterator[Path]:
        """A context manager that yields an empty folder, whose files then replace the old results all at once.

        With `adding` it is the same result as before, so older files stay. The `spent` files go in the same change.
        """
        fresh = self.path / NEW
        try:
            with file_errors(self.path, "write to"):
                fresh.mkdir(parents=True)
                yield fresh
            moves, files = self._plan_moves(fresh, adding, spent)
            swap(self.path, moves)
        except InputError as error:
            raise InputError(str(error).replace(str(fresh), str(self.path))) from error
        finally:
            undo_or_clean_up(self.path)
        renamed = {source: target for source, target, is_new in moves if not (is_new or OLD in target)}
        for name, target in sorted(self._unlisted.warn_of_renames(renamed).items()):
            logging.getLogger("mcgui").warning("Your edited %s is now %s.", name, self.path / target)
        self.files, self.has_list, self._unlisted = files, True, UnlistedFiles(self.path)

    def _plan_moves(self, fresh: Path, adding: bool, spent: Iterable[str]) -> tuple[list[FileMove], dict[str, str]]:
        """The moves that replace the old result's files with those in `fresh`, and the new list of files.

        All that is old leaves before anything new comes. The configuration is first to go, and last to come.
        """
        new = {path.relative_to(fresh).as_posix(): checksum(path) for path in fresh.rglob("*") if path.is_file()}
        own = {name for name in self.files if self.is_own(name)}
        taken = [name for name in new if name not in own and os.path.lexists(self.path / name)]
        own |= {name for name in taken if name in self.files and checksum(self.path / name) == new[name]}
        taken = [name for name in taken if name not in own]
        self.check_free(taken)
        new = {name: each for name, each in new.items() if not (name in taken and name.endswith(".toml"))}
        staying = {name: self.files[name] for name in own if adding and name not in new}
        files = dict(sorted((self._unlisted.as_listed(staying) | new).items()))
        write_bytes(fresh / LIST, json.dumps({"format": 1, "files": files}, indent=1).encode())
        leaving = [*spent, *sorted(own - set(staying), key=lambda name: (name != CONFIG, name))]
        if (self.path / LIST).exists():
            leaving.append(LIST)
        coming = {LIST: checksum(fresh / LIST)} | dict(sorted(new.items(), key=lambda item: item[0] == CONFIG))
        kept = self._unlisted.to_keep(new)
        moves = [
            FileMove(name, free_name(self.path, name, "old") if name in kept else f"{OLD}/{name}") for name in leaving
        ]
        moves += [FileMove(name, free_name(self.path, name)) for name in taken if name in new]
        return moves + [FileMove(f"{NEW}/{name}", name, each) for name, each in coming.items()], files


@contextmanager
def locked_folder(path: Path, repeats: Repeats = lambda _: False) -> Iterator[ResultsFolder]:
    """Lock a results folder for this process, making it if need be. A new one that stays empty is removed again."""
    lock = FileLock(path / LOCK, timeout=0)
    with file_errors(path, "write to"):
        is_new = not path.exists()
        path.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"Another mcgui is writing to {path}. Wait, or choose another folder.") from None
    try:
        undo_or_clean_up(path)
        with file_errors(path, "read"):
            folder = ResultsFolder(path, repeats)
        yield folder
    finally:
        with suppress(OSError):  # While it is held, or it might be the next holder's file that goes.
            (path / LOCK).unlink()
        lock.release()
        if is_new:
            with suppress(OSError):
                path.rmdir()


def make_whole(config: Path) -> None:
    """Repair a results folder's configuration file, if a process was killed while replacing the folder's files."""
    if config.suffix == ".toml" and not os.path.lexists(config) and os.path.lexists(config.parent / JOURNAL):
        with locked_folder(config.parent):
            pass


def holds_results(path: Path) -> bool:
    """Whether a folder holds results of mcgui's, whole or unfinished."""
    with file_errors(path, "read"):
        listed = _read_list(path)
        names = unlisted_results(path) if listed is None else listed
        return any((path / name).exists() for name in [*names, JOURNAL]) or any(path.glob(PARTS))


def planned_sweep(path: Path) -> Path | None:
    """The TOML file that describes a results folder's interrupted sweep, for resuming it. None if there is none."""
    if (path / PLANNED).exists() and (not (path / CONFIG).exists() or ResultsFolder(path, bool).is_own(CONFIG)):
        return path / PLANNED
    return None


def _read_list(path: Path) -> dict[str, str] | None:
    """The checksums of the files that mcgui wrote in a folder, by name. None if there is no list that can be read."""
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        files = json.loads((path / LIST).read_bytes())["files"]
        return {name: str(each) for name, each in files.items() if is_within(name)}
    return None


def config_and_start(source: Source, changes: Mapping[str, object] | None = None) -> tuple[Config, Path | None]:
    """A source's configuration, and the file of initial weights if the source names one."""
    if not isinstance(source, str | os.PathLike) or not is_file_name(source) or is_program_file(source):
        return load_config(source, changes), None
    path = Path(source)
    tables = read_toml(path)
    named = [tables.pop(key) for key in list(tables) if plain_key(key) == START_KEY]
    if len(named) > 1 or not all(isinstance(name, str) and name.isprintable() for name in named):
        raise InputError(f"{path}: {START_KEY} must be the name of one file, in quotes.")
    config = config_from(tables, source)
    return load_config(config, changes), path.parent / named[0] if named else unnamed_start(path, config)


def same_weights(first: Weights, second: Weights) -> bool:
    return first.keys() == second.keys() and all(np.array_equal(first[name], second[name]) for name in first)


def repeats_training(config: Config, start: Weights | None) -> Repeats:
    """Make a predicate that tells whether a TOML file describes this configuration with these initial weights."""

    def repeats(path: Path) -> bool:
        theirs, their_start = config_and_start(path)
        return theirs == config and same_weights(read_weights(their_start)[1] if their_start else {}, start or {})

    return repeats
