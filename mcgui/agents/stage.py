"""Where a student's agent is run. It follows from the configuration, seed and step, so any step can be had again."""

import time
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from mcgui.agents.adapter import Adapter, Code, activity
from mcgui.agents.copies import Copy, Generators
from mcgui.agents.faults import AgentError
from mcgui.agents.hosted import Hosted, HostedOnChain, HostedOnPlane
from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.learners.parts.weights import Weights
from mcgui.training.checkpoints import Checkpoint
from mcgui.training.config import Config

MAX_COPIES, MAX_BYTES = 64, 2**28
_HARMLESS = ("weights", "read_weights", "changeable", "weights_to_plot", "report_step")  # They need no twin.


class Kept(NamedTuple):
    loop: Checkpoint
    agent: tuple[Copy, Generators]


class Advanced(NamedTuple):
    state: dict[str, Array]
    rows: Array  # The new ones.
    present: Array | None  # On a chain, the row of the present step.
    traced: Array  # The weights that were asked for.
    seconds: float


class Stage:
    def __init__(self, code: Code, seed: int, start: Weights | None) -> None:
        self._code, self._seed, self._start = code, seed, start
        self._run: Hosted | None = None
        self._sound = False  # False in mid-step, and so after a fault.
        self._config: Config | None = None
        self._kept: dict[int, Kept] = {}
        self._fault: AgentError | None = None
        self._furthest = -1  # What was printed up to this step has been heard.
        self._worked, self._gap, self._diverges_at = 0.0, 0.1, 0

    def ask(self, config: Config, step: int, name: str, *arguments: Any) -> tuple[Any, tuple[int, ...]]:
        """What a method of the run returns at this step, and the shape of the weights."""
        self._configure(config)
        activity.quiet, activity.heard = False, self._furthest
        run = self._seek(step)
        activity.step, run.adapter.diverges_at = step, self._diverges_at
        if name == "advance":
            activity.heard = step  # A step that is made again prints again.
            answer = self._advance(run, *arguments)
        else:
            with run.adapter.running(), nullcontext() if name in _HARMLESS else run.adapter.looking():
                answer = getattr(run, name)(*arguments)
        return answer, run.adapter.weights.shape

    def _configure(self, config: Config) -> None:
        old, self._config = self._config, config
        if old and (changed := set(old.edits) ^ set(config.edits)):
            first, self._fault, self._diverges_at = min(edit.step for edit in changed), None, 0
            self._kept = {step: kept for step, kept in self._kept.items() if step <= first}
            self._furthest = min(self._furthest, first)
            self._sound = self._sound and self._run is not None and self._run.step <= first
        if self._run and self._run.config != config:
            self._run.reconfigure(config)

    def _seek(self, step: int) -> Hosted:
        run = self._run
        usable = run and self._sound and not run.adapter.spoiled
        if run and usable and run.step == step:
            return run
        if run and usable and run.step > max(self._kept, default=0):
            self._keep(run)
        latest = max((each for each in self._kept if each <= step), default=0)
        if not (run and usable and latest <= run.step < step):
            run = self._return_to(latest)
        if run.step < step:
            self._furthest = activity.heard = max(self._furthest, step)
            self._sound = False
            with run.adapter.running():
                run.advance(step - run.step)
            self._sound = True
        return run

    def _return_to(self, step: int) -> Hosted:
        assert self._config
        if self._run and step:
            self._run.adapter.return_to(*self._kept[step].agent)
            self._kept[step].loop.restore(self._run)
        else:
            self._kept.clear()  # They belong to the classes of the earlier loading.
            self._furthest = max(self._furthest, 0)
            kind = HostedOnChain if Has.CHAIN in self._config.offers else HostedOnPlane
            self._run = kind(Adapter(self._code, self._config, self._seed), self._config, self._seed, self._start)
        self._sound = True
        return self._run

    def _advance(self, run: Hosted, state: dict[str, Array], last_step: int, last_row: int, traced: Array) -> Advanced:
        """If the agent fails on the way, this stops just before that step, and the next call raises."""
        first = run.step
        if self._fault and self._fault.step:
            if first + 1 == self._fault.step and last_step > first:
                raise self._fault
            last_step = min(last_step, self._fault.step - 1)
        if self._worked > self._gap and first:
            self._keep(run)
        live = run.state()
        for name, array in live.items():
            array[...] = state[name]
        first_row = run.row_count
        try:
            self._sound, run.adapter.diverges_at = False, self._diverges_at
            with run.adapter.running():
                began = time.perf_counter()
                run.advance(last_step - first, rows=last_row)
                seconds, weights = time.perf_counter() - began, run.read_weights(traced)
                if run.outcome != "diverged":
                    run.adapter.checked_size()
                present = run.rows[-1:].copy() if Has.CHAIN in run.offers else None
            self._sound, self._furthest = True, max(self._furthest, run.step)
        except AgentError as fault:
            if self._fault or self._diverges_at or not fault.step or fault.step <= first:
                raise
            self._furthest = activity.heard = max(self._furthest, fault.step)
            self._fault = self._first_nan(fault, first) if np.isnan(run.adapter.weights).any() else fault
            return self._advance(self._seek(first), state, last_step, last_row, traced)
        self._worked += seconds
        return Advanced(live, run.log[first_row : run.row_count], present, weights, seconds)

    def _first_nan(self, fault: AgentError, reached: int) -> AgentError | None:
        """The last steps are made again with a check after each. None if the weights diverged before they were NaN."""
        assert self._run and fault.step
        run = self._seek(max(fault.step - self._run.adapter.check_gap - 1, 0))
        run.adapter.check_always, self._sound = True, False
        try:
            with run.adapter.running():
                run.advance(fault.step - run.step)
        except AgentError as earlier:
            return earlier
        finally:
            run.adapter.check_always = False
        if run.outcome != "diverged":
            return fault
        self._diverges_at = max(run.step, reached + 1)
        return None

    def _keep(self, run: Hosted) -> None:
        began = time.perf_counter()
        if agent := run.adapter.memento():
            self._kept[run.step] = Kept(Checkpoint.of(run), agent)
        while len(self._kept) > MAX_COPIES or sum(each.agent[0].size for each in self._kept.values()) > MAX_BYTES:
            steps = [0, *sorted(self._kept), 2 * max(self._kept)]
            del self._kept[steps[1 + int(np.argmin(np.subtract(steps[2:], steps[:-2])))]]
        self._worked, self._gap = 0.0, max(0.1, 30 * (time.perf_counter() - began))
