"""A student's agent, as an Agent of the one loop."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import Any

import numpy as np

from mcgui.agents.copies import Copy, Generators, variables_of
from mcgui.agents.faults import fault_of
from mcgui.agents.loading import Source, load_with_modules
from mcgui.agents.task import Task, read_action
from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.records import Array, Record
from mcgui.core.space import State
from mcgui.learners.parts.online import Step
from mcgui.training.config import Config

Code = Source | type
_turn = threading.RLock()  # The global generators serve one agent at a time.


class Activity:
    """What student code is doing in this process, for a thread that watches it."""

    step = 0  # The one being made, from 1.
    looks = 0
    heard = -1  # What it prints up to this step has been passed on already.
    quiet = False  # What it prints while it is looked at is no part of the run.


activity = Activity()


class Adapter:
    uncompiled = True

    def __init__(self, code: Code, config: Config, seed: int) -> None:
        self.file = code.path if isinstance(code, Source) else None
        self.steps = activity.step = 0
        self.spoiled = False  # Whether it was looked at directly, since it could not be copied.
        self.check_always = False  # Otherwise the weights are checked only now and then.
        self.diverges_at = 0  # A step at which they were found, in a replay, to be huge.
        self._generators = Generators.seeded(seed)
        self._modules: list[ModuleType] = []
        self._on_chain, self._ranged = Has.CHAIN in config.offers, Has.ACTION_RANGE in config.learner.requires
        self._actions, self._largest = config.env.action_count, 0.0
        learner: Any = config.learner
        self.by_action: bool = learner.by_action
        with self.running():
            kind, self._modules = load_with_modules(code) if isinstance(code, Source) else (code, [])
            self.task = Task(config, seed)
            self._take(kind(self.task, **learner.keywords(config.setup(seed))))
            self._first_size = max(float(np.abs(np.nan_to_num(self.weights, posinf=0, neginf=0)).max(initial=0)), 1.0)
        self._next_check = 1

    def _take(self, agent: Any) -> None:
        self.agent, self._learn = agent, getattr(agent, "learn", None)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Student code runs only in here: with its own global generators, and its faults told as AgentErrors."""
        with _turn:
            outside = Generators.now()
            self._generators.install()
            try:
                yield
            except (Exception, SystemExit) as error:
                raise fault_of(error, self.file, activity.step or None) from None
            finally:
                self._generators = Generators.now()
                outside.install()

    def act(self, time: int, state: State, epsilon: float) -> Any:
        activity.step = self.steps + 1
        return self.best_action(state, None)

    def learn(self, step: Step, updates: Array) -> float:
        """Returns the size of the weights, which the loop takes for the error: only divergence makes it huge."""
        activity.step = self.steps = self.steps + 1
        if self._learn:
            _, state, action, reward, next_state, terminated, ends, _, _, _ = step
            shown = self.task.space.shown
            terminated, truncated = (bool(terminated), not terminated) if ends else (False, False)
            action = int(action) if self._on_chain else action
            self._learn(shown(state), action, float(reward), shown(next_state), terminated, truncated)
        if self.steps == self.diverges_at:
            return np.inf
        if self.steps >= self._next_check:
            self._next_check = self.steps + self.check_gap
        elif not self.check_always:
            return 0.0
        return self.checked_size()

    @property
    def check_gap(self) -> int:
        return max(16, self.weights.size // 256)

    def checked_size(self) -> float:
        """Against their first size. A weight of −∞ only rules an action out."""
        weights = self.weights
        size = float(np.abs(weights).max()) if weights.size else self._largest
        if size == np.inf and weights.size:
            size = float(np.abs(weights[~np.isneginf(weights)]).max(initial=0))
        if size != size:
            raise InputError(
                "The agent's weights became NaN. That is an error and not divergence, since they had not grown "
                "large. Look for 0 / 0, inf − inf, or the logarithm or root of a negative number."
            )
        return size / self._first_size

    @property
    def weights(self) -> Array:
        """Empty if it has no such array of numbers."""
        weights = getattr(self.agent, "weights", None)
        return weights if isinstance(weights, np.ndarray) and weights.dtype.kind in "fiu" else np.zeros(0)

    def best_action(self, state: State, stream: Record) -> Any:
        action = self.agent.act(np.array(state))
        if type(action) is int and 0 <= action < self._actions and not self._ranged:
            return action
        return read_action(action, self._actions, self._ranged, "act returned")

    def values(self, state: State) -> tuple[float, ...]:
        activity.looks += 1
        given, count = self.agent.values(self.task.space.shown(state)), self._actions if self.by_action else 1
        try:
            values = np.asarray(given, float).ravel()
        except (TypeError, ValueError):
            values = np.zeros(0)
        if given is None or values.size != count:
            wanted = f"{count} numbers, one for each action" if self.by_action else "one number"
            what = f"an array of shape {given.shape}" if isinstance(given, np.ndarray) else repr(given)[:60]
            raise InputError(f"values returned {what}. It must return {wanted}.")
        row = tuple(values.tolist())
        if any(each != each for each in row) and not (self.diverges_at or np.abs(self.weights).max(initial=0) > 1e9):
            raise InputError(
                f"values returned NaN for the state {self.task.space.shown(state)}. That counts as an error. Look for "
                "0 / 0, or for a step size so large that the values overflowed."
            )
        return row

    def fill_values(self, out: Array) -> None:
        """Each state's best value, and then, if there is room, each action's values."""
        with self.looking():
            rows = np.array([self.values((state,)) for state in range(self.task.high[0] + 1)])
        out[:] = np.append(rows.max(axis=1), rows.T)[: len(out)]
        self._largest = float(np.abs(out).max())

    def fill_weights(self, out: Array) -> None:
        first = self.weights.ravel()[: len(out)]
        out[: len(first)], out[len(first) :] = first, np.nan

    def copy(self) -> Copy | None:
        """None if the agent holds something that cannot be copied."""
        with suppress(Exception):
            counts = self.steps, self._next_check, self._largest
            return Copy((self.agent, self.task, variables_of(self._modules), counts))
        return None

    def memento(self) -> tuple[Copy, Generators] | None:
        copy = self.copy()
        return (copy, self._generators) if copy and copy.exact and not self.spoiled else None

    def return_to(self, copy: Copy, generators: Generators) -> None:
        self._generators, self.spoiled = generators, False
        self.steps, self._next_check, self._largest = self._become(*copy.fresh())

    def _become(self, agent: Any, task: Task, variables: list[tuple[Any, str, Any]], counts: Any = None) -> Any:
        self._take(agent)
        self.task = task
        for owner, name, value in variables:
            setattr(owner, name, value)
        return counts

    @contextmanager
    def looking(self, at: Copy | None = None) -> Iterator[None]:
        """Within `running`, a throw-away twin takes the agent's place, so nothing that it does has any effect."""
        real, generators, quiet = (self.agent, self.task, variables_of(self._modules)), Generators.now(), activity.quiet
        if copy := at or self.copy():
            self._become(*copy.fresh())
        else:
            self.spoiled = True
        activity.quiet = True
        try:
            yield
        finally:
            activity.quiet = quiet
            self._become(*real)
            generators.install()
