"""The folder of a sweep, which holds every finished run from the moment that it is handed in."""

import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from mcgui.analysis.comparison import Comparison, Place, Results
from mcgui.analysis.results import RunResult
from mcgui.analysis.sweep import Sweep
from mcgui.core.errors import InputError
from mcgui.storage.archives import read_archive, write_archive
from mcgui.storage.comparisons import pack, read_comparison, unpack, write_comparison
from mcgui.storage.configs import read_toml
from mcgui.storage.exports import COMPARISON, CONFIG, PICTURE_NAMES, single
from mcgui.storage.files import claim_folder, naming, write_bytes
from mcgui.storage.sweeps import same_runs, sweep_from, sweep_text
from mcgui.storage.weights import write_weights
from mcgui.training.run import Weights

PARTS = "unfinished"
WEIGHTS = "weights"


class SweepFolder:
    def __init__(self, path: Path, sweep: Sweep) -> None:
        self.path, self.sweep = path, sweep

    @contextmanager
    def claimed(self, names: Sequence[str], overwrite: bool = False) -> Iterator[None]:
        """Take the folder if it is free or holds this same sweep. `names` are the files that will be written."""
        earlier = self._earlier_sweep()
        claim_folder(self.path, [*names, PARTS, WEIGHTS], overwrite or bool(earlier and same_runs(earlier, self.sweep)))
        lock = FileLock(self.path / ".lock", blocking=False)
        with naming(self.path, "write to"):
            try:
                lock.acquire()
            except Timeout:
                raise InputError(f"Another sweep is writing to {self.path}. Wait, or choose another folder.") from None
        try:
            if overwrite:
                self._clear(names if (self.path / CONFIG).exists() else ())
            elif earlier and earlier.measure_name != self.sweep.measure_name:
                self._remove(self.path / name for name in PICTURE_NAMES)
            write_bytes(self.path / CONFIG, sweep_text(self.sweep).encode())
            yield
        finally:
            lock.release()
            with suppress(OSError):
                Path(lock.lock_file).unlink()

    def finished_runs(self) -> dict[Place, RunResult]:
        """A file that is damaged costs only the time to make its runs again. So does a run that failed."""
        results: dict[Place, RunResult] = {}
        with suppress(InputError):
            results |= read_comparison(self.path / COMPARISON).results_for(self.sweep)
        for part in self._parts():
            with suppress(InputError), read_archive(part, "runs") as archive:
                results |= unpack(self.sweep, archive)
        wanted = self.sweep.evaluates
        return {place: run for place, run in results.items() if run.outcome != "failed" and (run.metrics or not wanted)}

    def add(self, results: Results) -> None:
        with naming(self.path, "write to"):
            (self.path / PARTS).mkdir(exist_ok=True)
        write_archive(self.path / PARTS / f"runs-{secrets.token_hex(8)}.npz", "runs", pack(self.sweep, results))

    def weights_path(self, place: Place) -> Path:
        return self.path / WEIGHTS / f"cell-{place.cell}-run-{place.run}.npz"

    def add_weights(self, weights: Mapping[Place, Weights]) -> None:
        for place, arrays in weights.items():
            with naming(self.path, "write to"):
                (self.path / WEIGHTS).mkdir(exist_ok=True)
            write_weights(self.weights_path(place), Comparison(self.sweep, {}).config_of(place), single(arrays))

    def finish(self, comparison: Comparison) -> None:
        """One file takes the place of the parts."""
        write_comparison(self.path / COMPARISON, comparison)
        self._remove([*self._parts(), *self.path.glob(f"{PARTS}/.mcgui-*.partial")], PARTS)

    def _parts(self) -> list[Path]:
        return list(self.path.glob(f"{PARTS}/runs-*.npz"))

    def _earlier_sweep(self) -> Sweep | None:
        """The sweep whose folder this is. A file that a person wrote is theirs, even if it describes the same runs."""
        with suppress(InputError):
            tables = read_toml(self.path / CONFIG)
            if "vary" in tables and sweep_text(found := sweep_from(tables, CONFIG)) == (self.path / CONFIG).read_text(
                "utf-8"
            ):
                return found
        return None

    def _clear(self, names: Iterable[str]) -> None:
        self._remove(self._parts(), PARTS)
        self._remove(self.path.glob(f"{WEIGHTS}/cell-*-run-*.npz"), WEIGHTS)
        self._remove(self.path / name for name in names if name != CONFIG)

    def _remove(self, files: Iterable[Path], folder: str | None = None) -> None:
        """Only files that a sweep wrote. The folder goes too if that leaves it empty."""
        with naming(self.path, "tidy"):
            for file in list(files):
                file.unlink(missing_ok=True)
        if folder:
            with suppress(OSError):
                (self.path / folder).rmdir()
