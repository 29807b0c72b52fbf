"""The one scheduler: it hands out blocks of a sweep's runs, and gathers what comes back."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

from mcgui.agents.naming import require_agent
from mcgui.agents.processes import stop_agents
from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.sweeps.blocks import BLOCK_SECONDS, Block, Done, Recipe, code_digest, run_block, run_block_elsewhere
from mcgui.sweeps.judging.comparison import Comparison, Place, Results
from mcgui.sweeps.kept_runs import Keep
from mcgui.sweeps.outcomes import fitting_in_memory
from mcgui.sweeps.outdated import measured_alike
from mcgui.sweeps.plan import Sweep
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
        recipe: Recipe = Recipe(),  # noqa: B008  It is a tuple.
        keep: Keep | None = None,
        ended: Callable[[Place, Run], Any] | None = None,
    ) -> None:
        """`keep` gets each block's runs before they count. `ended` sees each run on its thread, but no executor's."""
        self.sweep, self._keep, self._ended = sweep, keep, ended
        self._recipe = recipe._replace(evaluate=recipe.evaluate or sweep.evaluates)
        self.results = measured_alike(sweep, finished or {})
        self.cancelled = threading.Event()
        everything = (Place(cell, run) for run in range(sweep.runs) for cell in range(len(sweep.cells)))
        self._waiting = deque(place for place in everything if place not in self.results)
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
        """The wall time, less the share of it that went to evaluating."""
        return self._wall * self._training / self._busy if self._busy else 0.0

    @property
    def progress(self) -> float:
        return min((len(self.results) + sum(self._under_way.copy().values())) / self.sweep.total_runs, 1.0)

    def so_far(self, *, with_optimum: bool = True) -> Comparison:
        return Comparison(self.sweep, self.results.copy(), with_optimum=with_optimum)

    def run(
        self, workers: int, executor: Executor | None = None, progress: Callable[[float], Any] | None = None
    ) -> Comparison:
        """Until every run has ended, or it is cancelled. An executor should be able to run `workers` blocks at once."""
        self._check_agents(elsewhere=bool(executor))
        workers = workers if executor else fitting_in_memory(workers, (cell.config for cell in self.sweep.cells))
        pool = executor or ThreadPoolExecutor(workers, "mcgui-sweep")
        out: dict[Future[Done], Block] = {}
        try:
            while out or (self._waiting and not self.cancelled.is_set()):
                # Twice as many as can run, so that no worker waits while results are written.
                while self._waiting and len(out) < 2 * workers and not self.cancelled.is_set():
                    block = self._next_block(workers)
                    if executor:
                        out[executor.submit(run_block_elsewhere, block, code_digest())] = block
                    else:
                        out[pool.submit(self._run_here, block)] = block
                self._gather(out, wait(out, 0.1, FIRST_COMPLETED).done, elsewhere=bool(executor))
                self._stop_agents()
                if progress:
                    progress(self.progress)
        except KeyboardInterrupt:
            self.cancelled.set()
            self._stop_agents()
            with suppress(InputError):  # Ctrl-C may have reached the executor's processes too.
                self._gather(out, wait(out, 3 * BLOCK_SECONDS).done, elsewhere=bool(executor))
            raise
        finally:
            if out:
                self.cancelled.set()
                self._stop_agents()
            for future in out:
                future.cancel()
            if not executor:
                pool.shutdown(wait=not out)  # A thread that is compiling cannot be stopped.
        # In the sweep's order, whichever thread finished first.
        return Comparison(self.sweep, {place: self.results[place] for place in sorted(self.results)})

    def _check_agents(self, *, elsewhere: bool) -> None:
        for config in (self.sweep.cells[cell].config for cell in {place.cell for place in self._waiting}):
            require_agent(config)
            if elsewhere and Has.OWN_CODE in config.offers:
                raise InputError("Your own agent runs on this computer only. Leave out the scheduler or executor.")

    def _stop_agents(self) -> None:
        """A user's agent may never come back to see that the sweep is cancelled."""
        for worker in self._under_way.copy() if self.cancelled.is_set() else ():
            stop_agents(worker)

    def _next_block(self, workers: int) -> Block:
        """Blocks shrink toward the end, so that the workers finish together."""
        size = min(int(BLOCK_SECONDS / self._seconds_per_run), len(self._waiting) // (2 * workers))
        places = [self._waiting.popleft() for _ in range(max(size, 1))]
        configs = {cell: self.sweep.cells[cell].config for cell, _ in places}
        return Block(places, configs, self._recipe)

    def _run_here(self, block: Block) -> Done:
        worker = threading.current_thread()
        self._under_way[worker] = 0.0

        def between(run: Run) -> None:
            if self.cancelled.is_set():
                raise CancelledError
            self._under_way[worker] = run.progress

        try:
            return Done({}, {}, 0.0) if self.cancelled.is_set() else run_block(block, between, self._ended)
        finally:
            self._under_way.pop(worker, None)

    def _gather(self, out: dict[Future[Done], Block], returned: Iterable[Future[Done]], *, elsewhere: bool) -> None:
        trouble, now = None, time.perf_counter()
        for future in returned:
            try:
                done = future.result()
            except Exception as error:  # The others are kept first.
                trouble = error
                continue
            self._take(done, now)
            self._waiting.extendleft(reversed(out.pop(future).places[len(done.results) :]))
        if trouble and elsewhere and not isinstance(trouble, InputError):
            resume = " The finished runs are kept: start again to resume." if self._keep else ""
            raise InputError(f"The executor lost some runs ({type(trouble).__name__}: {trouble}).{resume}") from trouble
        if trouble:
            raise trouble

    def _take(self, done: Done, now: float) -> None:
        """A run counts as finished only once it is kept."""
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
