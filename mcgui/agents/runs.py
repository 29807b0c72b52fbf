"""The Run of a student's agent. It mirrors the loop's state, and asks a Stage for whatever needs the agent."""

import itertools
import sys
import threading
import time
import weakref
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mcgui.agents.child import MAX_LINES, Printed
from mcgui.agents.faults import AgentError
from mcgui.agents.hosted import weight_name, weights_at
from mcgui.agents.loading import Source
from mcgui.agents.naming import Named, named_code, needs_agent, require_agent
from mcgui.agents.processes import Child, own_child
from mcgui.agents.stage import Stage
from mcgui.core.capabilities import Has
from mcgui.core.records import Array, Record
from mcgui.core.space import State
from mcgui.learners.parts.policy import Greedy
from mcgui.learners.parts.weights import Weights
from mcgui.training.chains import ChainRun
from mcgui.training.config import Config
from mcgui.training.evaluation import EVALUATION_STEPS, Drive
from mcgui.training.online import OnlineRun
from mcgui.training.run import Run, StepReport

_MOST_TRACED = 256
_numbers = itertools.count()
_links: "weakref.WeakValueDictionary[Any, Link]" = weakref.WeakValueDictionary()


class Link:
    """The way to a Stage: in this process for a class, and in a child for a file. A lost child is replaced."""

    def __init__(self, named: Named, seed: int, start: Weights | None) -> None:
        self.printed: deque[Printed] = deque(maxlen=MAX_LINES)
        self.weight_shape: tuple[int, ...] = ()
        self._code, self._making, self._echoes = named.code, (named.code, seed, start), MAX_LINES if named.echo else 0
        self._stage, self._number = Stage(*self._making), next(_numbers)
        self._child: Child | None = None
        self.fault: AgentError | None = None  # The latest in training, or else the first in a look.
        self.halted = False  # The fault cost the child. Asking again would replay the run, and might hang again.
        self._furthest = self._latest = -1  # The steps of lines heard: ever, and in this call.

    def ask(self, config: Config, step: int, name: str, *arguments: Any) -> Any:
        if not isinstance(self._code, Source):
            answer, self.weight_shape = self._stage.ask(config, step, name, *arguments)
            return answer
        if self.halted and self.fault:
            raise replace(self.fault)
        making, self._latest = None, -1
        if not (self._child and self._child.is_alive):
            self._child, making = own_child(), self._making
            weakref.finalize(self, self._child.dropped.append, self._number)
        try:
            question = making, config, step, name, *arguments
            answer, self.weight_shape = self._child.call(self._number, question, self._code.path, self._hear)
        except AgentError as fault:
            self.halted = not self._child.is_alive
            if self.halted or name == "advance" or not self.fault:
                self.fault = replace(fault)  # Without the frames, which hold runs.
            raise
        return answer

    def _hear(self, printed: list[Printed]) -> None:
        if not printed:
            return
        # What a step prints when it is made again takes the place of what it printed before.
        if again := {step for step, _ in printed if self._latest < step <= self._furthest}:
            self.printed = deque((each for each in self.printed if each.step not in again), MAX_LINES)
        self.printed.extend(printed)
        self._latest, self._furthest = printed[-1].step, max(self._furthest, printed[-1].step)
        for step, text in printed[: self._echoes]:
            self._echoes -= 1
            print(f"[step {step}] {text}", file=sys.stderr)
            if not self._echoes:
                print(f"What this run prints after {MAX_LINES:,} lines is not shown.", file=sys.stderr)


class Remote(NamedTuple):
    """The agent's values, policy and weights, for code that asks for them one at a time."""

    run: "AgentRun"
    uncompiled: bool = True

    def values(self, state: State) -> tuple[float, ...]:
        return tuple(self.run.action_values(state))

    def best_action(self, state: State, stream: Record) -> Any:
        return self.run.ask("act_in", state)

    def name(self, index: int) -> str:
        return weight_name(index, self.run.link.weight_shape if self.run.link else ())


class AgentRun(Run):
    """Its calls raise AgentError if the agent fails. Until the agent is named, it only shows what was stored."""

    link: Link | None = None
    _traced = np.zeros(
        0, np.int64
    )  # The weights that were read last. They come back with each advance, to save a call.
    _fresh: Array | None = None
    _looks: tuple[int, Mapping[str, Array]] = (-1, {})

    def __init__(self, config: Config, seed: int | None = None, start: Weights | None = None) -> None:
        super().__init__(config, seed, start)
        self._connect()
        self.revive(forget=False)

    @property
    def printed(self) -> list[Printed]:
        """The latest lines that a file's agent printed, in the order of their steps. Looks add none."""
        return sorted(self.link.printed.copy(), key=lambda each: each.step) if self.link else []

    @property
    def fault(self) -> AgentError | None:
        return self.link.fault if self.link else None

    @property
    def answers(self) -> bool:
        """False until the agent is named, and from when its process is lost until `revive`."""
        return not (needs_agent(self.config) or (self.link and self.link.halted))

    def revive(self, *, forget: bool = True) -> None:
        """Ask the agent again, even if it hung or crashed."""
        if self.link:
            self.link.halted, self.link.fault = False, None if forget else self.link.fault

    @property
    def weight_store(self) -> Any:
        return Remote(self)

    def ask(self, name: str, *arguments: Any) -> Any:
        require_agent(self.config)
        link = self.link or self._connect()
        assert link
        config = self.config
        if not self.is_within(config.run):  # The budget was lowered behind it, and a replay must still get here.
            config = config.changed(self.keys_to_stop_here())
        return link.ask(config, self.step, name, *arguments)

    def weights(self) -> Weights:
        if needs_agent(self.config) and (stored := self._stored("weights")) is not None:
            return {"weights": stored}
        return self.ask("weights") if Has.WEIGHTS in self.offers else {}

    def read_weights(self, indices: Array) -> Array:
        if needs_agent(self.config):
            stored = self._stored("weights")
            return weights_at(np.zeros(0) if stored is None else stored, indices)
        if self._fresh is not None and np.array_equal(indices, self._traced):
            return self._fresh.copy()
        if np.size(indices) <= _MOST_TRACED:
            self._traced, self._fresh = np.array(indices), None
        return self.ask("read_weights", indices)

    def restored(self) -> None:
        super().restored()
        self._fresh = None

    def outputs_to_save(self) -> dict[str, Array]:
        if needs_agent(self.config):
            return dict(self._looks[1]) if self._looks[0] == self.step else {}
        with suppress(AgentError):  # The table of a run whose agent has failed is still worth saving.
            return self.weights() | self._values()
        return {}

    def load_saved_outputs(self, looks: Mapping[str, Array]) -> None:
        self._looks = self.step, {name: np.asarray(array, float) for name, array in looks.items()}

    def _stored(self, name: str) -> Array | None:
        return self._looks[1].get(name) if self._looks[0] == self.step else None

    def _values(self) -> dict[str, Array]:
        raise NotImplementedError

    def changeable(self) -> Array:
        return self.ask("changeable")

    def weights_to_plot(self) -> Array:
        return np.zeros((0, 1), np.int64) if needs_agent(self.config) else self.ask("weights_to_plot")

    def report_step(self, indices: Array, before: Array) -> StepReport:
        return self.ask("report_step", indices, before)

    def _connect(self) -> Link | None:
        """A timeline makes several runs of one history. They share a Stage, and so what it has printed."""
        if named := named_code(self.config):
            config = self.config
            key = threading.current_thread(), replace(config, run=None, edits=()), self.seed, id(self.start)  # type: ignore[arg-type]
            self.link = _links.setdefault(key, Link(named, self.seed, self.start))
        return self.link

    def _start_from(self, start: Weights) -> None:
        """The Stage does that."""

    def _advance_to(self, last_step: int, last_row: int) -> None:
        if last_step <= self.step and needs_agent(self.config):
            return
        first_row, state = self.row_count, dict(Run.state(self))
        began = time.perf_counter()
        advanced = self.ask("advance", state, last_step, last_row, self._traced)
        self.waited += time.perf_counter() - began - advanced.seconds
        self._fresh = advanced.traced
        for name, array in state.items():
            array[...] = advanced.state[name]
        self.log[first_row : self.row_count] = advanced.rows
        self._note(advanced.present)

    def _note(self, present: Array) -> None:
        pass


class AgentRunOnPlane(AgentRun, OnlineRun):
    @property
    def q(self) -> Any:
        return Remote(self)

    @property
    def policy(self) -> Any:
        require_agent(self.config)
        return Greedy(self.q) if Has.ACTION_VALUES in self.offers else Remote(self)

    def action_values(self, states: Any) -> Array:
        if not needs_agent(self.config):
            return self.ask("action_values", states)
        stored, shape = self._stored("values"), (*np.shape(states)[:-1], self.current.env.action_count)
        if stored is None or stored.shape != (len(stored), len(stored), shape[-1]):
            return np.full(shape, np.nan)
        return stored[self.plane.cell_of(np.reshape(states, (-1, 2)), len(stored))].reshape(shape)

    def _values(self) -> dict[str, Array]:
        return {} if (values := self.value_map()) is None else {"values": values}

    def drive(self, start: State | None = None, limit: int = EVALUATION_STEPS, seed: int | None = None) -> Drive:
        return self.ask("drive", start, limit, seed)

    def metrics(self) -> dict[str, float]:
        return self.ask("metrics")


class AgentRunOnChain(AgentRun, ChainRun):
    def __init__(self, config: Config, seed: int | None = None, start: Weights | None = None) -> None:
        super().__init__(config, seed, start)
        self._present = np.zeros(1, self.log.dtype)

    def state(self) -> dict[str, Array]:
        return super().state() | {"present": self._present}

    def all_state_values(self) -> Array:
        if not needs_agent(self.config):
            return self.ask("all_state_values")
        stored, shape = self._stored("values"), self.model.start.shape
        return stored if stored is not None and stored.shape == shape else np.full(shape, np.nan)

    def _values(self) -> dict[str, Array]:
        return {"values": self.all_state_values()}

    def _note(self, present: Array) -> None:
        self._present[:] = present

    def _row_now(self) -> Array:
        if not self.row_count:
            self.advance(0)
        return self._present.copy()


def new_agent_run(config: Config, seed: int | None = None, start: Weights | None = None) -> AgentRun:
    return (AgentRunOnChain if Has.CHAIN in config.offers else AgentRunOnPlane)(config, seed, start)
