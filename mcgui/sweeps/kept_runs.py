"""The finished runs stored in a results folder, identified by their configuration, seed and initial weights."""

import itertools
import secrets
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mcgui.core.errors import InputError
from mcgui.core.records import Array
from mcgui.storage.archives import read_archive, write_archive
from mcgui.storage.configs import parse_toml, read_toml
from mcgui.storage.exports import COMPARISON, CONFIG
from mcgui.storage.files import file_errors
from mcgui.storage.migrations.folders_1 import unnamed_runs
from mcgui.storage.migrations.results_1 import metrics_rank
from mcgui.storage.results_folders import PARTS, UNFINISHED, ResultsFolder
from mcgui.storage.weights import read_weights
from mcgui.students.repeatability import inputs_have_changed
from mcgui.sweeps.blocks import run_to_end
from mcgui.sweeps.comparison import Comparison, reusable
from mcgui.sweeps.files import sweep_from, sweep_text
from mcgui.sweeps.plan import Results, RunId, Sweep, settings_key
from mcgui.sweeps.saved import pack_results, read_comparison, unpack_results
from mcgui.sweeps.scheduler import SaveRuns
from mcgui.sweeps.written_files import FILES, WrittenFiles
from mcgui.training.run import Weights
from mcgui.training.runs import RunResult

WEIGHTS = "weights"


class WeightsLocation(NamedTuple):
    """Where on disk a finished run's weights are: in a file of their own, or in one row of a shared file."""

    path: Path
    cell: int = 0
    row: int = 0


class KeptRuns:
    """The runs and weights that a results folder has on disk, so that they need not be made again.

    `origin` is a hash of the weights that the wanted runs begin from, or empty for the usual first weights.
    A damaged file costs only the time to make its runs again. So does a run that failed.
    """

    def __init__(self, folder: ResultsFolder, origin: str = "") -> None:
        self._folder, self._origin = folder, origin
        # By `settings_key`, and then by seed.
        self._runs: dict[str, dict[int, RunResult]] = defaultdict(dict)
        self._weights: dict[str, dict[int, WeightsLocation]] = defaultdict(dict)
        self.files = WrittenFiles(folder.path)
        self.has_outdated_runs = False  # Whether a user's program has read a file that has changed since.
        self._index_interrupted_work()

    def take_published(self) -> Comparison | None:
        """Add the runs and weights of the folder's completed sweep, and return its Comparison if that can be read."""
        for name in self._folder.files:
            if name.startswith(f"{WEIGHTS}/"):
                with suppress(InputError):
                    config, _ = read_weights(path := self._folder.path / name)
                    self._weights[settings_key(config)][config.run.seed] = WeightsLocation(path)
        with suppress(InputError):
            comparison = read_comparison(self._folder.path / COMPARISON)
            self._add(comparison.sweep, "", comparison.results)
            written = defaultdict(list)
            for parts in (name.split("/", 2) for name in self._folder.files if name.startswith(f"{FILES}/")):
                written[parts[1]].append(parts[-1])
            for run_id, run in comparison.results.items() if written else ():
                config, place = comparison.sweep.configs[run_id.cell], self._folder.path / FILES / run_id.name
                self.files.note_published(config, run.seed, place, written[run_id.name])
            return comparison
        return None

    def count_beyond(self, *sweeps: Sweep) -> int:
        """How many of the runs stored in a results folder belong to none of these sweeps."""
        wanted = {(each.cell_keys[cell], each.seed + run) for each in sweeps for cell, run in each.select(self._runs)}
        return sum(map(len, self._runs.values())) - len(wanted)

    def check_part_of(self, *sweeps: Sweep) -> None:
        """Refuse if writing these sweeps' results would drop any of the kept runs."""
        if count := self.count_beyond(*sweeps):
            why = ", since a file that their program reads has changed" if self.has_outdated_runs else ""
            raise self._folder.refusal(f"finished runs that this would drop: {count:,}{why}")

    def runs_for(self, sweep: Sweep, *, evaluated: bool, with_weights: bool = False) -> dict[RunId, RunResult]:
        """The runs stored in a results folder that a sweep can reuse, given whether it needs metrics or weights."""
        runs = reusable(sweep, sweep.select(self._runs), evaluated=evaluated)
        return {run_id: runs[run_id] for run_id in self.weights_of(sweep).keys() & runs} if with_weights else runs

    def weights_of(self, sweep: Sweep) -> dict[RunId, WeightsLocation]:
        return sweep.select(self._weights)

    def read_weights(self, sweep: Sweep) -> Iterator[tuple[RunId, Weights]]:
        """The kept weights of a sweep's runs. One file's worth is in memory at a time."""
        stored = sorted(self.weights_of(sweep).items(), key=lambda item: item[1])
        for path, group in itertools.groupby(stored, lambda item: item[1].path):
            if path.parent.name == WEIGHTS:
                yield from ((run_id, read_weights(path)[1]) for run_id, _ in group)
                continue
            with read_archive(path, "runs") as archive:
                stacked = cache(archive.under)
                found = [(run_id, stacked(f"{WEIGHTS}/{each.cell}/"), each.row) for run_id, each in group]
            yield from ((run_id, {name: each[row] for name, each in arrays.items()}) for run_id, arrays, row in found)

    def saver(self, sweep: Sweep) -> SaveRuns:
        """Make the callback that saves each finished batch of a sweep's runs to the folder, so that it can resume."""
        return partial(self._save, sweep, sweep_text(sweep))

    def _save(self, sweep: Sweep, text: str, results: Results, weights: Mapping[RunId, Weights]) -> None:
        """Write a finished batch of runs to a new file, with the TOML `text` of their sweep."""
        results = {run_id: run for run_id, run in results.items() if run.outcome != "failed"}
        if not results:
            return
        rows: dict[str, list[Array]] = defaultdict(list)
        for run_id in results if weights else ():
            for name, array in weights[run_id].items():
                rows[f"{WEIGHTS}/{run_id.cell}/{name}"].append(array)
        path = self._folder.path / UNFINISHED / f"runs-{secrets.token_hex(8)}.npz"
        with file_errors(path.parent, "write to"):
            path.parent.mkdir(exist_ok=True)
        arrays = pack_results(sweep, results) | {name: np.stack(each) for name, each in rows.items()}
        write_archive(path, "runs", {"sweep": text, "origin": self._origin, **arrays})
        self._add(sweep, self._origin, results, path if weights else None)

    def _index_interrupted_work(self) -> None:
        """List the finished runs that interrupted work left in `unfinished`, in today's format or an older one."""
        config, unread = self._folder.path / CONFIG, sorted(self._folder.path.glob(PARTS))
        parse = cache(lambda text: sweep_from(parse_toml(text, config), config))
        for path in list(unread):
            with suppress(InputError), read_archive(path, "runs") as archive:
                sweep, weights_in = parse(archive.text("sweep")), path if archive.under(f"{WEIGHTS}/") else None
                self._add(sweep, archive.text("origin"), unpack_results(sweep, archive), weights_in)
                unread.remove(path)
        if unread:
            with suppress(InputError):
                sweep = sweep_from(read_toml(config), config)
                self._add(sweep, "", unnamed_runs(unread, sweep, unpack_results, _make_run))

    def _add(self, sweep: Sweep, origin: str, results: Results, weights_in: Path | None = None) -> None:
        """Index some of a sweep's runs as stored on disk. Of two copies of a run, the one with better metrics stays."""
        rows: dict[int, Iterator[int]] = defaultdict(itertools.count)
        for (cell, _), run in results.items():
            # Runs from other first weights get a key that no sweep selects.
            key = sweep.cell_keys[cell] + ("" if origin == self._origin else f" from {origin}")
            if inputs_have_changed(sweep.configs[cell], run.inputs):
                key, self.has_outdated_runs = f"{key} from {run.inputs}", True
            known = self._runs[key].get(run.seed)
            if run.outcome != "failed" and (known is None or metrics_rank(run) >= metrics_rank(known)):
                self._runs[key][run.seed] = run
            if weights_in:
                self._weights[key][run.seed] = WeightsLocation(weights_in, cell, next(rows[cell]))


def _make_run(sweep: Sweep, run_id: RunId) -> RunResult:
    config = sweep.config_of(run_id)
    return run_to_end(config, config.run.seed, evaluate=sweep.evaluates)[1]
