"""Reading a script's values, by evaluating an expression of `state` where the script calls `step`."""

from __future__ import annotations

import functools
import itertools
import math
import random
import sys
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext, suppress
from types import FrameType, FunctionType, MethodType, ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import files
from .cars import Env, StepFunction
from .imports import patch
from .server import activity
from .undo import is_users_class

MAP_SIDE = 120
_MAP_SECONDS = 0.15  # Of processor time. A slower map is sampled more coarsely.
_LARGEST_FINGERPRINT = 20_000_000  # Numbers. Reading more in each episode would slow the script.
if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array = NDArray[Any]
    State = Sequence[float]


class Candidate(NamedTuple):
    """A guess at a Python expression of `state` that gives a script's learned values."""

    expression: str
    cell: str = ""  # For a table, an expression of `state` that is the same throughout one cell.
    function: str = ""  # The function whose names it uses. By default, the one that calls `step`.
    of_state: bool = False  # Whether it gives the state's value, and not one for each action.


class Caller:
    """The user's stack frames at a call of `env.step`. They keep their variables even after returning."""

    def __init__(self, env: Env) -> None:
        self.env, self.first_state = env, tuple(env.state)  # A table that grows has an entry for the first.
        self.frames: list[FrameType] = []  # The user's, innermost first.
        self.wrappers: list[Env] = []  # Innermost first.
        frame: FrameType | None = sys._getframe(1)
        while frame:
            code = frame.f_code
            if _is_users(code.co_filename):
                self.frames.append(frame)
            if code.co_name.endswith("step") and code.co_argcount:
                owner = frame.f_locals.get(code.co_varnames[0])
                if hasattr(type(owner), "unwrapped") and owner is not env and owner not in self.wrappers:
                    self.wrappers.append(owner)
            frame = frame.f_back
        self.key = tuple(each.f_code for each in self.frames)

    def holdings(self) -> list[object]:
        """The objects that an expression evaluated in these frames could change, apart from modules' variables."""
        return [self.env, *self.wrappers, *(dict(frame.f_locals) for frame in self.frames)]

    def lookup(self, name: str) -> object:
        """The value of a variable in the user's call stack, from the innermost function that has it, or None."""
        for frame in self.frames:
            for scope in (frame.f_locals, frame.f_globals):
                if name in scope:
                    return scope[name]
        return None

    def scope(self, function: str, modules: Sequence[ModuleType] = ()) -> dict[str, object]:
        """All names that an expression may use. Those of the named function come before its callers' and modules'."""
        names = [each.f_code.co_name for each in self.frames]
        frames = self.frames[names.index(function) :] if function else self.frames
        scope: dict[str, object] = {"np": np, "torch": sys.modules.get("torch")}
        for module in modules or users_modules():
            scope.update(vars(module))
        for frame in reversed(frames):
            scope.update(frame.f_globals)
        for frame in reversed(frames):
            scope.update(frame.f_locals)
        return scope


_is_users = functools.lru_cache(None)(files.is_users)


def users_modules() -> list[ModuleType]:
    """The imported modules that the user wrote."""
    modules = [each for each in list(sys.modules.values()) if type(each) is ModuleType]
    return [each for each in modules if _is_users(vars(each).get("__file__") or "")]


class Values:
    """Reads a user's script's learned values by evaluating one Python expression, which may have side effects."""

    def __init__(self, candidate: Candidate, caller: Caller, dtype: type, actions: Sequence[int] | None) -> None:
        """Prepare to read a script's values. `actions` are those that it has taken, since it may use only two.

        They are None for the continuous car, where the best of any number of action values is the state's value.
        """
        self.candidate, self._caller, self._dtype, self._actions = candidate, caller, dtype, actions
        scope = self._scope = caller.scope(candidate.function)
        self._evaluate, self._cell = (
            eval(f"lambda state: ({text or None}\n)", scope) for text in (candidate.expression, candidate.cell)
        )
        self._observers = [each.observation for each in caller.wrappers if hasattr(type(each), "observation")]
        self._count = 1 if candidate.of_state or actions is None else 3
        for wrapper in caller.wrappers:
            if "_update_running_mean" in vars(wrapper):  # Gymnasium's NormalizeObservation would learn from each state.
                patch(wrapper, _update_running_mean=False)

    def follow(self, caller: Caller, modules: Sequence[ModuleType]) -> None:
        """Switch to the script's variables as they are at a later call of `step` from the same line."""
        self._scope.update(caller.scope(self.candidate.function, modules))

    def at(self, state: State, gaps: type[Exception] = LookupError) -> list[float]:
        """The script's values in a state, or NaN if reading them raises `gaps`, as where a table has no entry."""
        activity.queries += 1
        torch = sys.modules.get("torch")
        try:
            with torch.no_grad() if torch else nullcontext():
                return self._numbers(self._evaluate(self._observed(state)))
        except gaps:
            return [math.nan] * self._count

    def works_at(self, states: Sequence[State], *, tolerates_gaps: bool) -> bool:
        """Whether the expression gives plausible action values in a state: the same twice, and not the state itself."""
        first, again = ([self.at(each) for each in states] for _ in range(2))
        is_the_state = np.allclose([each for each in first[0] if each != -math.inf][:2], states[0])
        return repr(first) == repr(again) and not is_the_state and (tolerates_gaps or not np.isnan(first).all())

    def map(self, low: State, high: State) -> tuple[list[int], list[int], list[list[list[float]]]]:
        """The values over a grid: the cell index of each position, that of each velocity, and each cell's values."""
        points = [(low[i] + (np.arange(MAP_SIDE) + 0.5) / MAP_SIDE * (high[i] - low[i])).tolist() for i in (0, 1)]
        middle, began = [each[MAP_SIDE // 2] for each in points], time.process_time()
        for position in points[0][::20]:
            self.at((position, middle[1]), Exception)
        affordable = _MAP_SECONDS * 6 / max(time.process_time() - began, 1e-6)
        cells = [self.cells([(x, middle[1]) for x in points[0]]), self.cells([(middle[0], v) for v in points[1]])]
        if not self.candidate.cell or (cells[0][-1] + 1) * (cells[1][-1] + 1) > max(affordable, 2500):
            side = next((each for each in (60, 40, 30, 20) if each**2 <= affordable), 12)
            cells = [[index * side // MAP_SIDE for index in range(MAP_SIDE)]] * 2
        positions, velocities = (
            [along[(of.index(cell) * 2 + of.count(cell)) // 2] for cell in range(of[-1] + 1)]
            for along, of in zip(points, cells)
        )
        return cells[0], cells[1], [[self.at((x, v), Exception) for v in velocities] for x in positions]

    def rollout(self, step: StepFunction, env: Env, start: State, limit: int, rng: random.Random) -> tuple[Any, ...]:
        """Run one greedy episode in a copy of the environment.

        Returns the path, whether it ended, the return, and whether any state on the way had a value.
        """
        path: list[tuple[float, float, float]] = []
        env.state, total, reached_goal, found_values = tuple(start), 0.0, False, False
        while len(path) < limit and not reached_goal:
            values = [each if each == each else -math.inf for each in self.at(env.state, Exception)]
            found_values |= (best := max(values)) > -math.inf
            action = rng.choice([index for index, value in enumerate(values) if value == best])
            path.append((float(env.state[0]), float(env.state[1]), action))
            _, reward, reached_goal, *_ = step(env, action)
            total += reward
        path.append((float(env.state[0]), float(env.state[1]), math.nan))
        return path, bool(reached_goal), float(total), found_values

    def _observed(self, state: State) -> object:
        """What the program would get from `step` in this state. Some programs read the car's own `state` instead."""
        self._caller.env.state = np.float64(state[0]), np.float64(state[1])
        observation: object = np.array(state, self._dtype)
        for observe in self._observers:
            observation = observe(observation)
        return observation

    def cells(self, states: Sequence[State]) -> list[int]:
        """For a sequence of states, numbers that go up by one whenever the script's Q-table puts one in a new bin."""
        numbers, last = [-1], None
        for state in states:
            key = "outside"
            with suppress(Exception):
                key = repr(self._cell(self._observed(state)))
            numbers.append(numbers[-1] + (key != last))
            last = key
        return numbers[1:]

    def _numbers(self, given: Any) -> list[float]:
        """Convert what the user's expression returned to a list with one number for each action."""
        if isinstance(given, dict):
            given = [given[key] for key in sorted(given)]
        array = np.asarray(given.cpu() if hasattr(given, "cpu") else given, float)
        values = array.ravel().tolist()
        if self._actions is None:
            values = values if self.candidate.of_state else [max(values)] * (len(values) > 1)
        elif len(values) == 2 and self._count == 3 and len(self._actions) <= 2:
            taken = self._actions if len(self._actions) == 2 else (0, 2)
            values = [values[taken.index(action)] if action in taken else -math.inf for action in range(3)]
        if given is None or len(values) != self._count:
            wanted = "one number" if self._count == 1 else "3 numbers, one for each action"
            raise ValueError(f"it gave {'None' if given is None else f'the shape {array.shape}'}, and not {wanted}")
        return values


def fingerprint(lookup: Callable[[str], object], names: Collection[str]) -> int | None:
    """A hash of the floating-point data that these variables and `.attributes` reach, to tell if learning occurred.

    A table that only grows by zeros keeps its number. It is None if there is no such data, or it cannot all be seen.
    """
    variables, attributes = [each for each in names if each[0] != "."], [each[1:] for each in names if each[0] == "."]
    arrays: list[Array] = []
    waiting, seen = [lookup(name) for name in variables], set()
    while waiting:
        if (part := waiting.pop()) is None or id(part) in seen:
            continue
        seen.add(id(part))
        if isinstance(part, np.ndarray):
            arrays.append(part)
        elif isinstance(part, (dict, list)):
            entries = list(part.values()) if isinstance(part, dict) else part
            if (joined := _joined(entries)) is None:
                waiting += entries
            else:
                arrays.append(joined)
        elif isinstance(part, MethodType):
            waiting += [part.__self__, part.__func__]
        elif isinstance(part, FunctionType):
            if _is_users(part.__code__.co_filename):
                waiting += [
                    *map(part.__globals__.get, variables),
                    *(each.cell_contents for each in part.__closure__ or ()),
                ]
        elif hasattr(type(part), "named_parameters"):  # A PyTorch module.
            arrays += [each.detach().cpu().numpy() for each in part.parameters()]  # type: ignore[attr-defined]
        elif hasattr(type(part), "detach"):  # A tensor.
            arrays.append(part.detach().cpu().numpy())  # type: ignore[attr-defined]
        elif type(part).__module__.startswith("pandas"):
            arrays.append(np.asarray(part))
        elif type(part).__module__.startswith("sklearn") and hasattr(part, "coef_"):
            arrays.append(part.coef_)
        elif hasattr(type(part), "predict") and not is_users_class(type(part)):  # Some other library's model.
            return None
        elif hasattr(part, "__dict__") and not (
            isinstance(part, ModuleType) and not _is_users(vars(part).get("__file__") or "")
        ):
            waiting += [*map(vars(part).get, attributes), *([type(part)] if is_users_class(type(part)) else [])]
    arrays = [each for each in arrays if each.dtype.kind == "f"]
    if not arrays or sum(each.size for each in arrays) > _LARGEST_FINGERPRINT:
        return None
    return sum(int(each.view(f"u{each.itemsize}").sum(dtype=np.uint64)) for each in arrays) % 2**64


def _joined(entries: list[Any]) -> Array | None:
    """A dict's entries as one array, for hashing, or None if they must be searched one by one."""
    first = entries[0] if entries else 0
    if isinstance(first, (float, int, np.number)):
        values = np.array(entries)  # Whole numbers, such as a tile coder's, are not learned. But a table may begin so.
        return values if values.any() else values.astype(float)
    if isinstance(first, np.ndarray) and first.size < 100:
        return np.frombuffer(b"".join(entries), first.dtype)
    if isinstance(first, (list, dict)) and len(entries) > 50:
        rows = map(dict.values, entries) if isinstance(first, dict) else entries
        return _joined(list(itertools.chain.from_iterable(rows)))
    return None
