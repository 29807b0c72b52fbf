"""The scheduler that hands a sweep's runs to workers in blocks, and gathers their results."""

import math
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from numbers import Real

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.storage.migrations.results_1 import measured_alike
from mcgui.students.guests import stop_when
from mcgui.students.programs import require_program
from mcgui.sweeps.blocks import (
    BLOCK_SECONDS,
    Block,
    BlockResult,
    RunOptions,
    code_digest,
    run_block,
    run_block_elsewhere,
)
from mcgui.sweeps.comparison import Comparison, warnings_of
from mcgui.sweeps.plan import Results, RunId, Sweep
from mcgui.training.config import Config
from mcgui.training.run import Run, Weights

MAX_JOBS = 1024
LIVE_BYTES = 3 * 2**29  # For the runs that are under way at one time.

Progress = Callable[[float], object]  # Is called with the share of the work that is done.
SaveRuns = Callable[[Results, Mapping[RunId, Weights]], None]


def checked_jobs(jobs: object) -> int:
    """The number of parallel jobs that a user asked for, if it is a whole number within the limit."""
    if not (isinstance(jobs, Real) and 1 <= float(jobs) <= MAX_JOBS and jobs % 1 == 0):
        raise InputError(f"jobs cannot be {jobs}. It must be a whole number from 1 to {MAX_JOBS}.")
    return int(float(jobs))


def worker_count(jobs: int | None) -> int:
    """How many threads to train on: one for each core that this process may use, or `jobs` if that is fewer."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return cores if jobs is None else min(checked_jobs(jobs), cores)


def _workers_that_fit(workers: int, configs: Iterable[Config]) -> int:
    """How many of the workers fit in memory, each with the weights and traces of the largest configuration."""
    largest = max(20 * config.weight_count for config in configs)
    return max(min(workers, LIVE_BYTES // largest), 1)


class Scheduler:
    """Makes the runs that a sweep lacks, on threads or on an executor.

    One thread calls `run`. Any may look at `results` and `progress`, or cancel.

    Runs go out seed by seed across all cells. So the curves fill in together, a cancelled sweep is still paired, and
    the share that is done says how long the rest will take.
    """

    def __init__(
        self,
        sweep: Sweep,
        finished: Results | None = None,
        options: RunOptions = RunOptions(),  # noqa: B008  It is a tuple.
        keep: SaveRuns | None = None,
        ended: Callable[[RunId, Run], object] | None = None,
    ) -> None:
        """Queue a sweep's missing runs. The callback `keep` saves each finished batch; `ended` gets each local run."""
        self.sweep, self._keep, self._ended = sweep, keep, ended
        self._options = options._replace(evaluate=options.evaluate or sweep.evaluates)
        results = measured_alike(sweep, finished or {})
        self.results = {run_id: run for run_id, run in results.items() if not (run.warning and run_id.run)}
        self.warnings: dict[int, str] = {}  # By cell: why its program gets only one run.
        self.cancelled = threading.Event()
        everything = (RunId(cell, run) for run in range(sweep.runs) for cell in range(len(sweep.cells)))
        self._waiting = deque(run_id for run_id in everything if run_id not in self.results)
        self._drop_runs(warnings_of(results))
        self._under_way: dict[threading.Thread, float] = {}
        self._seconds_per_run = BLOCK_SECONDS
        # Of the runs made here. They are timed from the first results, since those wait for the kernels.
        self._began, self._wall, self._busy, self._training = math.inf, 0.0, 0.0, 0.0
        self.steps_made = 0

    @property
    def steps_per_second(self) -> float:
        return self.steps_made / self._wall if self._wall else 0.0

    @property
    def training_seconds(self) -> float:
        """The wall time of the runs, less the share of it that went to evaluating."""
        return self._wall * self._training / self._busy if self._busy else 0.0

    @property
    def total_runs(self) -> int:
        """How many runs there will be in the end, as far as is known."""
        return self.sweep.total_runs - len(self.warnings) * (self.sweep.runs - 1)

    @property
    def progress(self) -> float:
        return min((len(self.results) + sum(self._under_way.copy().values())) / self.total_runs, 1.0)

    def so_far(self, *, with_optimum: bool = True) -> Comparison:
        """A comparison of the runs that have ended by now."""
        return Comparison(self.sweep, self.results.copy(), with_optimum=with_optimum)

    def run(self, workers: int, executor: Executor | None = None, progress: Progress | None = None) -> Comparison:
        """Make runs until all have ended or it is cancelled. An executor should take `workers` blocks at once."""
        self._check_agents(elsewhere=bool(executor))
        workers = workers if executor else _workers_that_fit(workers, self.sweep.configs)
        pool = executor or ThreadPoolExecutor(workers, "mcgui-sweep")
        pending: dict[Future[BlockResult], Block] = {}
        try:
            while pending or (self._waiting and not self.cancelled.is_set()):
                # Twice as many as can run, so that no worker waits while results are written.
                while self._waiting and len(pending) < 2 * workers and not self.cancelled.is_set():
                    block = self._next_block(workers)
                    if executor:
                        pending[executor.submit(run_block_elsewhere, block, code_digest())] = block
                    else:
                        pending[pool.submit(self._run_here, block)] = block
                self._gather(pending, wait(pending, 0.1, FIRST_COMPLETED).done, elsewhere=bool(executor))
                if progress:
                    progress(self.progress)
        except KeyboardInterrupt:
            self.cancelled.set()
            with suppress(InputError):  # Ctrl-C may have reached the executor's processes too.
                self._gather(pending, wait(pending, 3 * BLOCK_SECONDS).done, elsewhere=bool(executor))
            raise
        finally:
            if pending:
                self.cancelled.set()
            for future in pending:
                future.cancel()
            if not executor:
                pool.shutdown(wait=not pending)  # A thread that is compiling cannot be stopped.
        # In the sweep's order, whichever thread finished first.
        return Comparison(self.sweep, {run_id: self.results[run_id] for run_id in sorted(self.results)})

    def _check_agents(self, *, elsewhere: bool) -> None:
        """Refuse users' agents that are not loaded, or that would have to run on another machine."""
        for config in (self.sweep.configs[cell] for cell in {run_id.cell for run_id in self._waiting}):
            require_program(config)
            if elsewhere and Has.OWN_CODE in config.offers:
                raise InputError("Your own agent runs on this computer only. Leave out the scheduler or executor.")

    def _next_block(self, workers: int) -> Block:
        """Take the next runs from the queue. Blocks shrink toward the end, so that the workers finish together."""
        size = min(int(BLOCK_SECONDS / self._seconds_per_run), len(self._waiting) // (2 * workers))
        run_ids = [self._waiting.popleft() for _ in range(max(size, 1))]
        configs = {cell: self.sweep.configs[cell] for cell, _ in run_ids}
        return Block(run_ids, configs, self._options)

    def _run_here(self, block: Block) -> BlockResult:
        """Train a batch of runs on this thread, noting its progress and stopping at a cancel."""
        worker = threading.current_thread()
        self._under_way[worker] = 0.0
        stop_when(lambda _: self.cancelled.is_set())  # A user's program that is stuck would never reach `between`.

        def between(run: Run) -> None:
            if self.cancelled.is_set():
                raise CancelledError
            self._under_way[worker] = run.progress

        try:
            return BlockResult({}, {}, 0.0) if self.cancelled.is_set() else run_block(block, between, self._ended)
        finally:
            self._under_way.pop(worker, None)

    def _gather(
        self, pending: dict[Future[BlockResult], Block], returned: Iterable[Future[BlockResult]], *, elsewhere: bool
    ) -> None:
        """Record the batches of runs that workers have returned, queue their unmade runs again, and raise any error."""
        failure, now = None, time.perf_counter()
        for future in returned:
            try:
                done = future.result()
            except Exception as error:  # The others are kept first.
                failure = error
                continue
            self._record(done, now)
            self._waiting.extendleft(reversed(pending.pop(future).run_ids[len(done.results) :]))
            self._drop_runs({**done.warnings, **warnings_of(done.results)})
        if failure and elsewhere and not isinstance(failure, InputError):
            resume = " The finished runs are kept: start again to resume." if self._keep else ""
            raise InputError(f"The executor lost some runs ({type(failure).__name__}: {failure}).{resume}") from failure
        if failure:
            raise failure

    def _drop_runs(self, warnings: Mapping[int, str]) -> None:
        """Cancel all but the first run of these configurations, whose programs ignore the seed."""
        if warnings:
            self.warnings = self.warnings | dict(warnings)
            self._waiting = deque(each for each in self._waiting if not (each.run and each.cell in self.warnings))

    def _record(self, done: BlockResult, now: float) -> None:
        """Save a finished batch of runs, and only then count them as done and update the timings."""
        if not done.results:
            return
        if self._keep:
            self._keep(done.results, done.weights)
        self.results.update(done.results)
        self._seconds_per_run = max(done.seconds / len(done.results), self._seconds_per_run / 8, 1e-5)
        self.steps_made += sum(run.steps for run in done.results.values())
        self._training += sum(run.seconds for run in done.results.values())
        self._busy += done.seconds
        self._began = min(self._began, now - done.seconds)
        self._wall = now - self._began
