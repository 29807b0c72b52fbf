"""A sweep under way: handing out blocks of runs, and gathering what comes back."""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, ThreadPoolExecutor, wait
from typing import Any

from mcgui.analysis.comparison import Comparison, Place, Results
from mcgui.analysis.sweep import Sweep
from mcgui.core.errors import InputError
from mcgui.experiments.blocks import BLOCK_SECONDS, Block, Done, run_block
from mcgui.experiments.outcomes import fitting_in_memory
from mcgui.storage.sweep_folders import SweepFolder
from mcgui.training.run import Run


class Sweeping:
    """One thread calls `run`. Any may look at `results` and `progress`, or cancel.

    Runs go out seed by seed across all cells. So the curves fill in together, a cancelled sweep is still paired, and
    the share that is done says how long the rest will take.
    """

    def __init__(
        self,
        sweep: Sweep,
        finished: Results | None = None,
        folder: SweepFolder | None = None,
        keep_weights: bool = False,
    ) -> None:
        self.sweep, self.folder, self.keep_weights = sweep, folder, keep_weights
        self.results = dict(finished or {})
        self.cancelled = threading.Event()
        everything = (Place(cell, run) for run in range(sweep.runs) for cell in range(len(sweep.cells)))
        self._waiting = deque(place for place in everything if place not in self.results)
        self._under_way: dict[int, float] = {}
        self._seconds_per_run = BLOCK_SECONDS
        # Timed from the first results, since those wait for the kernels.
        self._first_results_at: float | None = None
        self._steps_made = 0
        self.steps_per_second = 0.0

    @property
    def progress(self) -> float:
        return min((len(self.results) + sum(self._under_way.copy().values())) / self.sweep.total_runs, 1.0)

    def so_far(self, *, with_optimum: bool = True) -> Comparison:
        return Comparison(self.sweep, self.results.copy(), with_optimum=with_optimum)

    def run(
        self, workers: int, executor: Executor | None = None, progress: Callable[[float], Any] | None = None
    ) -> Comparison:
        """Until every run has ended, or it is cancelled. An executor should be able to run `workers` blocks at once."""
        workers = workers if executor else fitting_in_memory(workers, (cell.config for cell in self.sweep.cells))
        pool = executor or ThreadPoolExecutor(workers, "mcgui-sweep")
        out: dict[Future[Done], Block] = {}
        try:
            while out or (self._waiting and not self.cancelled.is_set()):
                # Twice as many as can run, so that no worker waits while results are written.
                while self._waiting and len(out) < 2 * workers and not self.cancelled.is_set():
                    block = self._next_block(workers)
                    out[executor.submit(run_block, block) if executor else pool.submit(self._run_here, block)] = block
                self._gather({future: out.pop(future) for future in wait(out, 0.1, FIRST_COMPLETED).done})
                if progress:
                    progress(self.progress)
        except KeyboardInterrupt:
            self.cancelled.set()
            self._gather({future: out.pop(future) for future in wait(out, 3 * BLOCK_SECONDS).done})
            raise
        finally:
            if out:
                self.cancelled.set()
            for future in out:
                future.cancel()
            if not executor:
                pool.shutdown(wait=not out)  # A thread that is compiling cannot be stopped.
        return self.so_far()

    def _next_block(self, workers: int) -> Block:
        """Blocks shrink toward the end, so that the workers finish together."""
        size = min(int(BLOCK_SECONDS / self._seconds_per_run), len(self._waiting) // (2 * workers))
        places = [self._waiting.popleft() for _ in range(max(size, 1))]
        configs = {cell: self.sweep.cells[cell].config for cell, _ in places}
        return Block(places, configs, self.sweep.evaluates, self.keep_weights)

    def _run_here(self, block: Block) -> Done:
        worker = threading.get_ident()

        def between(run: Run) -> None:
            if self.cancelled.is_set():
                raise CancelledError
            self._under_way[worker] = run.progress

        try:
            return Done({}, {}) if self.cancelled.is_set() else run_block(block, between)
        finally:
            self._under_way.pop(worker, None)

    def _gather(self, returned: dict[Future[Done], Block]) -> None:
        """A run counts as finished only once it is on disk."""
        fresh, trouble = Done({}, {}), None
        for future, block in returned.items():
            try:
                results, weights = future.result()
            except Exception as error:  # Not a run's failure, which is a result, but a lost process or machine.
                trouble = error
                continue
            self._waiting.extendleft(reversed(block.places[len(results) :]))
            fresh.results.update(results)
            fresh.weights.update(weights)
        if fresh.results:
            mean = sum(run.seconds for run in fresh.results.values()) / len(fresh.results)
            self._seconds_per_run = max(mean, self._seconds_per_run / 8, 1e-5)
            if self.folder:
                self.folder.add_weights(fresh.weights)
                self.folder.add(fresh.results)
            self.results.update(fresh.results)
            self._first_results_at = self._first_results_at or time.perf_counter() - mean
            self._steps_made += sum(run.steps for run in fresh.results.values())
            self.steps_per_second = self._steps_made / max(time.perf_counter() - self._first_results_at, 1e-9)
        if trouble:
            kept = f" The finished runs are in {self.folder.path}: start again to resume." if self.folder else ""
            raise InputError(f"The executor lost some runs ({type(trouble).__name__}: {trouble}).{kept}") from trouble
