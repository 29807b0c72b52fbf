"""Holding the files that users' programs write in their runs, until they go to a results folder's `files/`."""

import hashlib
import shutil
import tempfile
import uuid
import weakref
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mcgui.core.capabilities import Has
from mcgui.storage.files import file_errors
from mcgui.storage.results_folders import UNFINISHED
from mcgui.students.runs import ProgramRun
from mcgui.sweeps.plan import RunId, settings_key
from mcgui.training.config import Config
from mcgui.training.run import Run

FILES = "files"
_MOST_NAMES = 5  # In one sentence.


class WrittenFiles:
    """Each run's files, held beside a results folder's unfinished runs so that they outlast an interruption."""

    def __init__(self, results: Path | None = None) -> None:
        self._results = results
        self._folder = Path(tempfile.gettempdir(), f"mcgui-files-{uuid.uuid4().hex}")
        if results:
            self._folder = results / UNFINISHED / ".mcgui-files"
        else:
            weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        self._published: dict[str, dict[str, Path]] = {}

    def collect(self, _: RunId, run: Run) -> None:
        """Take the files of a run that has just ended."""
        if isinstance(run, ProgramRun):
            with file_errors(place := self._folder / _name(run.config, run.seed), "write to"):
                shutil.rmtree(place, ignore_errors=True)
                self._folder.mkdir(0o700, parents=True, exist_ok=True)
                place.mkdir()
                if run.answers:  # Otherwise its process is lost, and its files with it.
                    run.save_files(place)

    def note_published(self, config: Config, seed: int, folder: Path, names: Iterable[str]) -> None:
        """Record that the files which a program wrote in one run are now in the results folder, under these names."""
        self._published[_name(config, seed)] = {name: folder / name for name in names if (folder / name).is_file()}

    def of(self, config: Config, seed: int) -> dict[str, Path]:
        """Where each of a run's files is, by the name that the program gave it."""
        if Has.OWN_CODE not in config.offers:
            return {}
        if not (place := self._folder / _name(config, seed)).is_dir():
            return self._published.get(place.name, {})
        return {path.relative_to(place).as_posix(): path for path in sorted(place.rglob("*")) if path.is_file()}

    def describe(self, config: Config, seed: int) -> list[str]:
        """A sentence on which files a run wrote, and where they are or how to keep them. Empty if it wrote none."""
        names = list(self.of(config, seed))
        more = f" and {len(names) - _MOST_NAMES:,} more" if names[_MOST_NAMES:] else ""
        fate = f"See {self._results / FILES}." if self._results else "To keep what it writes, add --out DIR."
        return [f"It wrote {', '.join(names[:_MOST_NAMES])}{more}. {fate}"] if names else []

    def copy(self, config: Config, seed: int, folder: Path) -> None:
        """Copy a run's files into a folder, which is made only if there are any."""
        for name, path in self.of(config, seed).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, folder / name)

    def clear(self) -> None:
        """Delete the files that were held in the results folder, once it has published them."""
        with suppress(OSError):
            shutil.rmtree(self._folder)
            self._folder.parent.rmdir()


def _name(config: Config, seed: int) -> str:
    """The name of the folder in which a run's files are held."""
    return f"{hashlib.sha256(settings_key(config).encode()).hexdigest()[:16]}-{seed}"
