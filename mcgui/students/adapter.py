"""A user's Agent, with the methods that mcgui's training loop calls."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.records import Array, Record
from mcgui.core.space import State
from mcgui.learners.parts.online import Step
from mcgui.students.agent_classes import AgentCode, AgentFile, load_agent
from mcgui.students.errors import ProgramError
from mcgui.students.guest.seeds import RandomState
from mcgui.students.guest.server import activity, failure_of, isolated, undone
from mcgui.students.task import Task, read_action
from mcgui.training.config import Config

Answer = TypeVar("Answer")
_WEIGHTS_PER_STEP = 8192  # So many are checked for NaN and divergence in each step, on average.
_turn = threading.RLock()  # The global generators serve one agent at a time.


class Adapter:
    """Wraps a new instance of a user's Agent class for the training loop, and checks what its methods return."""

    uncompiled = True
    steps_per_check = 1  # Of the weights, at the least.

    def __init__(self, code: AgentCode, config: Config, seed: int, route: Sequence[State] = ()) -> None:
        self.route = iter(route) if route else None  # The states to come, in a run that repeats a check's.
        self.file = code.path if isinstance(code, AgentFile) else None
        self.steps = activity.step = 0
        self.before_learning: Callable[[Step], object] = id
        with _turn:  # Making numpy's generator draws a seed, which must not come from another thread's run.
            self._generators = RandomState.seeded(seed)
        self._on_chain, self._ranged = Has.CHAIN in config.offers, Has.ACTION_RANGE in config.learner.requires
        self._actions, self._largest, self._next_check = config.env.action_count, 0.0, 1
        learner: Any = config.learner
        self.by_action: bool = learner.by_action
        with self.running():
            kind, self._modules, reset = load_agent(code)
            reset()
            self.task = Task(config, seed)
            self.agent = kind(self.task, **learner.keywords(config.setup(seed)))
            self._first_size = max(float(np.abs(np.nan_to_num(self.weights, posinf=0, neginf=0)).max(initial=0)), 1.0)
        self._learn = getattr(self.agent, "learn", None)

    @contextmanager
    def running(self) -> Iterator[None]:
        """The context for all calls of the user's code: its own random generators, and errors as ProgramErrors."""
        with _turn:
            outside = RandomState.now()
            self._generators.install()
            try:
                yield
            except ProgramError as error:
                error.file, error.step = error.file or self.file, error.step or activity.step or None
                raise
            except (Exception, SystemExit) as error:
                raise ProgramError.at(*failure_of(error), self.file) from None
            finally:
                self._generators = RandomState.now()
                outside.install()

    def isolated(self, function: Callable[[], Answer]) -> Answer:
        """Call a function that queries the user's agent, and then restore the agent's state and random numbers."""
        return isolated(function, self._holdings())

    def act(self, time: int, state: State, epsilon: float) -> Any:
        activity.step = self.steps + 1
        return self.best_action(state, None)

    def learn(self, step: Step, updates: Array) -> float:
        """Call the agent's `learn`. Returns the weights' growth, which the loop tests for divergence in place of δ."""
        activity.step = self.steps + 1
        self.before_learning(step)
        if self._learn:
            _, state, action, reward, next_state, terminated, ends, _, _, _ = step
            shown = self.task.space.shown
            terminated, truncated = (bool(terminated), not terminated) if ends else (False, False)
            action = int(action) if self._on_chain else action
            self._learn(shown(state), action, float(reward), shown(next_state), terminated, truncated)
        size = self._weight_growth() if activity.step >= self._next_check else 0.0
        self.steps += 1
        return size

    def _weight_growth(self) -> float:
        """The largest weight relative to the initial ones, or 0 while small. −∞ only bars an action, so is ignored."""
        weights = self.weights
        self._next_check = activity.step + self.steps_per_check + weights.size // _WEIGHTS_PER_STEP
        if not weights.size:
            return self._largest
        if np.vdot(weights, weights) < 1e16:  # Much quicker than what follows.
            return 0.0
        if np.isnan(size := float(np.abs(weights[~np.isneginf(weights)]).max(initial=0))):
            raise InputError(
                "The agent's weights became NaN. That is an error and not divergence, since they had not grown "
                "large. Look for 0 / 0, inf − inf, or the logarithm or root of a negative number."
            )
        return size / self._first_size

    @property
    def weights(self) -> Array:
        """The agent's attribute `weights`, or an empty array if that is not a numpy array of numbers."""
        weights = getattr(self.agent, "weights", None)
        return weights if isinstance(weights, np.ndarray) and weights.dtype.kind in "fiu" else np.zeros(0)

    def best_action(self, state: State, stream: Record) -> Any:
        action = self.agent.act(np.array(state))
        if type(action) is int and 0 <= action < self._actions and not self._ranged:
            return action
        return read_action(action, self._actions, self._ranged, "act returned")

    def values(self, state: State) -> tuple[float, ...]:
        activity.queries += 1
        given, count = self.agent.values(self.task.space.shown(state)), self._actions if self.by_action else 1
        values = _numbers(given)
        if values.size == 1 and self.has_actor:  # A critic's value is shown as that of the likeliest action.
            chances = self._probabilities(state)
            values = values + chances - chances.max()
        if given is None or values.size != count:
            wanted = f"{count} numbers, one for each action" if self.by_action else "one number"
            what = f"an array of shape {given.shape}" if isinstance(given, np.ndarray) else repr(given)[:60]
            raise InputError(f"values returned {what}. It must return {wanted}.")
        row = tuple(values.tolist())
        if any(each != each for each in row) and not np.abs(self.weights).max(initial=0) > 1e9:
            raise InputError(
                f"values returned NaN for the state {self.task.space.shown(state)}. That counts as an error. Look for "
                "0 / 0, or for a step size so large that the values overflowed."
            )
        return row

    @property
    def has_actor(self) -> bool:
        """Whether the agent has a learned policy whose action probabilities it reports."""
        return not self._on_chain and callable(getattr(self.agent, "probabilities", None))

    def critic_and_probabilities(self, state: State) -> Array:
        """The state's value, or 0 if `values` gives none, and then each action's probability."""
        value = _numbers(self.agent.values(np.array(state))) if hasattr(self.agent, "values") else np.zeros(1)
        return np.append(value[0] if value.size and not np.ptp(value) else 0.0, self._probabilities(state))

    def _probabilities(self, state: State) -> Array:
        activity.queries += 1
        chances = _numbers(self.agent.probabilities(np.array(state)))
        if chances.size != self._actions or not abs(chances.sum() - 1) < 1e-3:
            raise InputError(
                f"probabilities returned {chances}. It must return {self._actions} numbers whose sum is 1."
            )
        return chances

    def fill_values(self, out: Array) -> None:
        """Write to `out` each chain state's best value and then, if there is room, each action's values."""
        states = range(self.task.high[0] + 1)
        # This is done at most steps, watched or not, and a fork for each would take too long.
        rows = np.array(undone(lambda: [self.values((state,)) for state in states], self._holdings()))
        out[:] = np.append(rows.max(axis=1), rows.T)[: len(out)]
        self._largest = float(np.abs(out).max())

    def fill_weights(self, out: Array) -> None:
        first = self.weights.ravel()[: len(out)]
        out[: len(first)], out[len(first) :] = first, np.nan

    def _holdings(self) -> list[object]:
        """The objects that the user's agent can change, which are restored after mcgui has queried it."""
        return [self.agent, vars(self.task), *self._modules]


def _numbers(given: Any) -> Array:
    """A result of one of the agent's methods as a flat array, or an empty one if it is not numeric."""
    try:
        return np.asarray(given.detach() if hasattr(given, "detach") else given, float).ravel()
    except (TypeError, ValueError):
        return np.zeros(0)
