"""The Run of a student's agent. It mirrors the loop's state, and asks a Stage for whatever needs the agent."""

import itertools
import sys
import threading
import weakref
from collections import deque
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mcgui.agents.child import MAX_LINES, Printed
from mcgui.agents.hosted import weight_name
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
from mcgui.training.run import Account, Run

_NEEDS_CODE = Has.POLICY | Has.ACTION_VALUES | Has.STATE_VALUES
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

    def ask(self, *arguments: Any) -> Any:
        if not isinstance(self._code, Source):
            answer, self.weight_shape = self._stage.ask(*arguments)
            return answer
        making = None
        if not (self._child and self._child.is_alive):
            self._child, making = own_child(), self._making
            weakref.finalize(self, self._child.dropped.append, self._number)
        answer, self.weight_shape = self._child.call(self._number, (making, *arguments), self._code.path, self._hear)
        return answer

    def _hear(self, printed: list[Printed]) -> None:
        self.printed.extend(printed)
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
    _widened: tuple[Config, Config] | None = None

    def __init__(self, config: Config, seed: int | None = None, start: Weights | None = None) -> None:
        super().__init__(config, seed, start)
        self._connect()

    @property
    def offers(self) -> Has:
        return self.current.offers & ~_NEEDS_CODE if needs_agent(self.config) else self.current.offers

    @property
    def printed(self) -> list[Printed]:
        """The latest lines that a file's agent printed, with their steps. Replays and looks add none."""
        return list(self.link.printed) if self.link else []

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
        return self.ask("weights")

    def read_weights(self, indices: Array) -> Array:
        return np.full(np.shape(indices), np.nan) if needs_agent(self.config) else self.ask("read_weights", indices)

    def changeable(self) -> Array:
        return self.ask("changeable")

    def telling_weights(self) -> Array:
        return np.zeros((0, 1), np.int64) if needs_agent(self.config) else self.ask("telling_weights")

    def account(self, indices: Array, before: Array) -> Account:
        return self.ask("account", indices, before)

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
        advanced = self.ask("advance", state, last_step, last_row)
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
        if needs_agent(self.config):
            return np.full((*np.shape(states)[:-1], self.current.env.action_count), np.nan)
        return self.ask("action_values", states)

    def drive(self, start: State | None = None, limit: int = EVALUATION_STEPS) -> Drive:
        return self.ask("drive", start, limit)

    def metrics(self) -> dict[str, float]:
        return self.ask("metrics")


class AgentRunOnChain(AgentRun, ChainRun):
    def __init__(self, config: Config, seed: int | None = None, start: Weights | None = None) -> None:
        super().__init__(config, seed, start)
        self._present = np.zeros(1, self.log.dtype)

    def state(self) -> dict[str, Array]:
        return super().state() | {"present": self._present}

    def state_values(self) -> Array:
        return self.ask("state_values")

    def _note(self, present: Array) -> None:
        self._present[:] = present

    def _row_now(self) -> Array:
        if not self.row_count:
            self.advance(0)
        return self._present.copy()


def new_agent_run(config: Config, seed: int | None = None, start: Weights | None = None) -> AgentRun:
    return (AgentRunOnChain if Has.CHAIN in config.offers else AgentRunOnPlane)(config, seed, start)
