"""Task: the description of a problem and its features that a student's Agent is constructed with."""

import operator
from typing import Any

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.random import Purpose, new_stream
from mcgui.core.records import Array
from mcgui.core.space import State
from mcgui.features.encoding import feature_matrix
from mcgui.training.config import ChainConfig, Config, is_on_chain

_REMEMBERED = 64  # States. An agent asks about the same two several times in a step.
_FLOAT = np.dtype(float)


class Task:
    """An Agent's problem and features. Every array that it returns is the caller's own.

    Its only state is `rng` and the noise of `simulate`.
    """

    def __init__(self, config: Config, seed: int) -> None:
        env, features = config.env, config.features
        self.rng = np.random.default_rng(seed)
        self._noise = np.array([new_stream(seed, Purpose.REPLAY)])
        self._ranged = Has.ACTION_RANGE in config.learner.requires
        self.action_count = env.action_count
        self.tilings = 1
        self.space: _Points | _States
        if is_on_chain(config):
            self.space = _States(config)
        else:
            self.space = _Points(config, seed, self._ranged)
            self.tilings = features.step_size_divisor if features else 1
        self.low, self.high, self.feature_count = self.space.low, self.space.high, self.space.size
        self._sparse = self.space.sparse

    def active(self, state: Any) -> Array:
        """The indices of the features that are 1, for tiles and tables."""
        if self._sparse:
            return self.space.encoded(state).copy()
        return self.space.active(self.space.read(state))

    def features(self, state: Any) -> Array:
        """The feature vector. Where none is configured, as for a network, it is the state scaled to [−1, 1]."""
        if not self._sparse:
            return self.space.encoded(state).copy()
        vector = np.zeros(self.feature_count)
        vector[self.space.encoded(state)] = 1.0
        return vector

    def simulate(self, state: Any, action: Any) -> tuple[Any, float, bool]:
        """The next state, the reward, and whether the episode ends, from any state. The run does not move."""
        state, action = self.space.read(state), self._action(action, "task.simulate was given")
        with np.errstate(over="ignore"):
            next_state, reward, terminated = self.space.problem.step(state, action, self._noise[0])
        return self.space.shown(next_state), float(reward), bool(terminated)

    def ratio(self, state: Any, action: Any) -> float:
        """ρ: how much likelier the target policy is to take this action than the behaviour policy."""
        if not isinstance(self.space, _States):
            raise InputError("task.ratio is for chains, where a behaviour policy acts. Here the agent does.")
        index = int(self.space.read(state)[0])
        return float(self.space.problem.ratios[index, self._action(action, "task.ratio was given")])

    def _action(self, action: Any, what: str) -> Any:
        return read_action(action, self.action_count, self._ranged, what)


def read_action(action: Any, count: int, ranged: bool, what: str) -> Any:
    """Validate an agent's action as an index, or a number if `ranged`. `what` begins the error message."""
    try:
        number = np.asarray(action).item() if type(action) not in (int, np.int64) else int(action)
        if ranged and np.isfinite(number):
            return float(number)
        if not isinstance(number, bool) and number in range(count):
            return int(number)
    except (TypeError, ValueError):
        pass
    allowed = "a finite number" if ranged else f"a whole number from 0 to {count - 1}"
    shown = repr(action) if isinstance(action, str) else str(action)
    raise InputError(f"{what} {shown[:60]}, which is not an action. It must be {allowed}.")


class Space:
    """The base class that validates a problem's states and computes their features for a student's Agent."""

    problem: Any
    sparse: bool

    def __init__(self) -> None:
        self.known: dict[Any, Array] = {}

    def encoded(self, state: Any) -> Array:
        """A state's active feature indices or feature vector, cached since agents spend most of their time here."""
        key = state.tobytes() if type(state) is np.ndarray and state.dtype is _FLOAT else self.read(state)
        found = self.known.get(key)
        if found is None:
            if len(self.known) >= _REMEMBERED:
                self.known.clear()
            state = self.read(state)
            found = self.known[key] = self.active(state) if self.sparse else self.encode(state)
        return found

    def read(self, state: Any) -> State:
        raise NotImplementedError

    def active(self, state: State) -> Array:
        raise NotImplementedError

    def encode(self, state: State) -> Array:
        raise NotImplementedError

    def __deepcopy__(self, memo: object) -> "Space":
        return self


class _Points(Space):
    """Validates states and computes their features for a problem with two continuous axes, such as the car."""

    shown: Any = staticmethod(np.array)

    def __init__(self, config: Config, seed: int, ranged: bool) -> None:
        super().__init__()
        self.plane, self.settings = config.env.plane, config.features
        self.problem = config.env.build_with_range() if ranged else config.env.build()
        self.low, self.high = np.array(self.plane.low), np.array(self.plane.high)
        self._bounds = *self.plane.low, *self.plane.high
        self.built: Any = self.settings.build(self.plane, seed) if self.settings else None
        self.size = self.settings.size if self.settings else len(self.low)
        self.sparse = bool(self.settings and self.settings.sparse)
        self.find: Any = self.settings.uncompiled_encoder(self.built) if self.settings and self.sparse else None

    def read(self, state: Any) -> State:
        try:
            across, up = state.tolist() if type(state) is np.ndarray else map(float, state)
            if (across + up) * 0 == 0:  # Not so for NaN, infinity or lists.
                return across, up
        except (TypeError, ValueError):
            pass
        raise InputError(f"The task was given {str(state)[:60]} as a state. It must be two finite numbers.")

    def active(self, state: State) -> Array:
        if not self.sparse:
            raise InputError("task.active is for tiles and tables. These features are dense: use task.features.")
        (left, bottom, right, top), (across, up) = self._bounds, state
        if not (left <= across <= right and bottom <= up <= top):
            state = min(max(across, left), right), min(max(up, bottom), top)
        return self.find(state)

    def encode(self, state: State) -> Array:
        if self.settings is None:
            return 2 * np.array(self.plane.to_unit_square(state)) - 1
        return feature_matrix(self.settings, self.built, state)[0]


class _States(Space):
    """Validates states and computes their features for a Markov chain, whose states are indices."""

    sparse = False

    def __init__(self, config: ChainConfig) -> None:
        super().__init__()
        model = config.learned_chain
        self.problem, (count, self.size) = model.chain, model.features.shape
        self.rows = np.vstack([model.features, np.zeros(self.size)])
        self.low, self.high = np.array([0]), np.array([count - 1])

    @staticmethod
    def shown(state: State) -> int:
        return int(state[0])

    def read(self, state: Any) -> State:
        try:
            if (index := operator.index(state)) in range(len(self.rows)):
                return (index,)
        except TypeError:
            pass
        raise InputError(f"The task was given {str(state)[:60]} as a state. It must be from 0 to {self.high[0]}.")

    def active(self, state: State) -> Array:
        row = self.encode(state)
        if not np.isin(row, (0, 1)).all():
            raise InputError("task.active is for features that are 0 or 1. These are not: use task.features.")
        return np.flatnonzero(row)

    def encode(self, state: State) -> Array:
        return self.rows[int(state[0])]
