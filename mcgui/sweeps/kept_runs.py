"""The finished runs in a results folder. Each is known by what made it: its configuration, its seed and its origin."""

import itertools
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from mcgui.core.errors import InputError
from mcgui.core.records import Array
from mcgui.storage.archives import Archive, read_archive, write_archive
from mcgui.storage.configs import parse_toml, read_toml
from mcgui.storage.exports import COMPARISON, CONFIG
from mcgui.storage.files import naming
from mcgui.storage.migrations.folders_1 import same_rows
from mcgui.storage.results_folders import PARTS, UNFINISHED, ResultsFolder
from mcgui.storage.weights import read_weights
from mcgui.sweeps.files import sweep_from, sweep_text
from mcgui.sweeps.judging.comparison import Comparison, Place, Results
from mcgui.sweeps.judging.results import RunResult
from mcgui.sweeps.outcomes import CHUNK_SECONDS, carry_out
from mcgui.sweeps.outdated import is_outdated, measured_alike
from mcgui.sweeps.plan import Sweep
from mcgui.sweeps.saved import pack, read_comparison, unpack
from mcgui.training.budgets import SHARED_KEYS
from mcgui.training.chunks import Chunks
from mcgui.training.config import Config
from mcgui.training.run import Weights

WEIGHTS = "weights"

T = TypeVar("T")
Keep = Callable[[Results, Mapping[Place, Weights]], None]


class Stored(NamedTuple):
    """Where a run's weights are: in a file of their own, or in a part, among those of their cell."""

    path: Path
    cell: int = 0
    row: int = 0


class Maker(NamedTuple):
    config: Config  # With the same `run.seed` and `run.runs` for all.
    origin: str  # Empty for runs from the usual first weights; otherwise a digest of what they began from.


class KeptRuns:
    """A file that is damaged costs only the time to make its runs again. So does a run that failed."""

    def __init__(self, folder: ResultsFolder, origin: str = "") -> None:
        self._folder, self._origin = folder, origin
        self._runs: dict[Maker, dict[int, RunResult]] = defaultdict(dict)  # Then by seed.
        self._weights: dict[Maker, dict[int, Stored]] = defaultdict(dict)
        self._parsed: dict[str, tuple[Sweep, list[Config]]] = {}
        self._cell_fits: dict[int, bool] = {}
        for part in sorted(folder.path.glob(PARTS)):
            with suppress(InputError):
                self._read_part(part)

    def take_published(self) -> Comparison | None:
        """Also count the runs and weights of the sweep that the folder holds. Returns it, if it can be read."""
        for name in self._folder.files:
            if name.startswith(f"{WEIGHTS}/"):
                with suppress(InputError):
                    config, _ = read_weights(path := self._folder.path / name)
                    self._weights[Maker(_seedless(config), "")][config.run.seed] = Stored(path)
        with suppress(InputError):
            comparison = read_comparison(self._folder.path / COMPARISON)
            self._note(_configs(comparison.sweep), "", comparison.results)
            return comparison
        return None

    def count_beyond(self, *sweeps: Sweep) -> int:
        """How many of the runs are part of none of these sweeps."""
        wanted: dict[Maker, set[int]] = defaultdict(set)
        for sweep in sweeps:
            for config in _configs(sweep):
                wanted[Maker(config, self._origin)].update(range(sweep.seed, sweep.seed + sweep.runs))
        return sum(len(runs.keys() - wanted[maker]) for maker, runs in self._runs.items())

    def check_part_of(self, *sweeps: Sweep) -> None:
        """Refuse if writing these sweeps' results would drop any of the runs."""
        if count := self.count_beyond(*sweeps):
            raise self._folder.refusal(f"finished runs that this would drop: {count:,}")

    def runs_for(self, sweep: Sweep, *, evaluated: bool, with_weights: bool = False) -> dict[Place, RunResult]:
        runs = {place: run for place, run in self._placed(self._runs, sweep) if run.metrics or not evaluated}
        runs = measured_alike(sweep, runs)
        return {place: runs[place] for place in self.places_with_weights(sweep) & set(runs)} if with_weights else runs

    def places_with_weights(self, sweep: Sweep) -> set[Place]:
        return {place for place, _ in self._placed(self._weights, sweep)}

    def weights_for(self, sweep: Sweep) -> Iterator[tuple[Place, Weights]]:
        """One file's worth is in memory at a time."""
        stored = sorted(self._placed(self._weights, sweep), key=lambda item: item[1])
        for path, group in itertools.groupby(stored, lambda item: item[1].path):
            if path.parent.name == WEIGHTS:
                yield from ((place, read_weights(path)[1]) for place, _ in group)
                continue
            with read_archive(path, "runs") as archive:
                stacked = cache(archive.under)
                found = [(place, stacked(f"{WEIGHTS}/{each.cell}/"), each.row) for place, each in group]
            yield from ((place, {name: array[row] for name, array in arrays.items()}) for place, arrays, row in found)

    def keeper(self, sweep: Sweep) -> Keep:
        """A function that writes some of the sweep's runs, with any weights, as one more part."""
        text, configs = sweep_text(sweep), _configs(sweep)

        def keep(results: Results, weights: Mapping[Place, Weights]) -> None:
            results = {place: run for place, run in results.items() if run.outcome != "failed"}
            if not results:
                return
            arrays: dict[str, list[Array]] = defaultdict(list)
            for place in results if weights else ():
                for name, array in weights[place].items():
                    arrays[f"{WEIGHTS}/{place.cell}/{name}"].append(array)
            path = self._folder.path / UNFINISHED / f"runs-{secrets.token_hex(8)}.npz"
            with naming(path.parent, "write to"):
                path.parent.mkdir(exist_ok=True)
            stacked = {name: np.stack(each) for name, each in arrays.items()}
            write_archive(path, "runs", {"sweep": text, "origin": self._origin, **pack(sweep, results), **stacked})
            self._note(configs, self._origin, results, path if weights else None)

        return keep

    def _read_part(self, part: Path) -> None:
        with read_archive(part, "runs") as archive:
            if "sweep" not in archive.names:
                self._adopt(archive)
                return
            if (text := archive.text("sweep")) not in self._parsed:
                sweep = sweep_from(parse_toml(text, part), part)
                self._parsed[text] = sweep, _configs(sweep)
            sweep, configs = self._parsed[text]
            has_weights = bool(archive.under(f"{WEIGHTS}/"))
            self._note(configs, archive.text("origin"), unpack(sweep, archive), part if has_weights else None)

    def _adopt(self, archive: Archive) -> None:
        """Take runs from a file that does not name their sweep, if `config.toml` repeats each cell's first one."""
        path = self._folder.path / CONFIG
        sweep = sweep_from(read_toml(path), path)
        configs, results = _configs(sweep), unpack(sweep, archive)
        for place, run in results.items():
            if place.cell not in self._cell_fits:
                config, chunks = configs[place.cell], Chunks(CHUNK_SECONDS)
                _, results[place] = carry_out(config, run.seed, chunks, id, evaluate=sweep.evaluates)
                self._cell_fits[place.cell] = same_rows(results[place].rows, run.rows)
        self._note(configs, "", {place: run for place, run in results.items() if self._cell_fits[place.cell]})

    def _note(self, configs: list[Config], origin: str, results: Results, weights_in: Path | None = None) -> None:
        runs = {cell: self._runs[Maker(configs[cell], origin)] for cell in {place.cell for place in results}}
        weights = {cell: self._weights[Maker(configs[cell], origin)] for cell in runs}
        rows = {cell: itertools.count() for cell in runs}
        for (cell, _), run in results.items():
            known = runs[cell].get(run.seed)
            if run.outcome != "failed" and (known is None or _worth(run) >= _worth(known)):
                runs[cell][run.seed] = run
            if weights_in:
                weights[cell][run.seed] = Stored(weights_in, cell, next(rows[cell]))

    def _placed(self, kept: Mapping[Maker, Mapping[int, T]], sweep: Sweep) -> Iterator[tuple[Place, T]]:
        first, runs = sweep.seed, sweep.runs
        for cell, config in enumerate(_configs(sweep) if kept else ()):
            for seed, each in kept.get(Maker(config, self._origin), {}).items():
                if 0 <= seed - first < runs:
                    yield Place(cell, seed - first), each


def _worth(run: RunResult) -> tuple[bool, bool]:
    return bool(run.metrics), not is_outdated(run)


def _seedless(config: Config) -> Config:
    return config.changed(dict(zip(SHARED_KEYS, (0, 1), strict=True)))


def _configs(sweep: Sweep) -> list[Config]:
    return [_seedless(cell.config) for cell in sweep.cells]
