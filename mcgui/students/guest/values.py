"""Reading a script's values, by evaluating an expression of `state` where the script calls `step`."""

from __future__ import annotations

import functools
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
from .server import activity
from .undo import is_users_class

MAP_SIDE = 120
_MAP_SECONDS = 0.15  # Of processor time. A slower map is sampled more coarsely.
_LARGEST_FINGERPRINT = 2_000_000  # Numbers.
if TYPE_CHECKING:
    State = Sequence[float]


class Candidate(NamedTuple):
    """An expression of `state` that may give the values."""

    expression: str
    cell: str = ""  # For a table, an expression of `state` that is the same throughout one cell.
    function: str = ""  # The function whose names it uses. By default, the one that calls `step`.
    of_state: bool = False  # Whether it gives the state's value, and not one for each action.


class Caller:
    """The calls that led to a `step`. Their frames keep their variables, even once they have returned."""

    def __init__(self, env: Env) -> None:
        self.env, self.first_state = env, tuple(env.state)  # A table that grows has an entry for the first.
        self.frames: list[FrameType] = []  # The user's, innermost first.
        self.wrappers: list[Env] = []  # Innermost first.
        frame: FrameType | None = sys._getframe(1)
        while frame:
            code = frame.f_code
            if _is_users(code.co_filename):
                self.frames.append(frame)
            elif code.co_name == "step" and code.co_argcount and not self.frames:
                owner = frame.f_locals[code.co_varnames[0]]
                if owner is not env and owner not in self.wrappers:
                    self.wrappers.append(owner)
            frame = frame.f_back
        self.key = tuple(each.f_code for each in self.frames)

    def lookup(self, name: str) -> object:
        """The value of a variable as the innermost function that has it sees it, or None."""
        for frame in self.frames:
            for scope in (frame.f_locals, frame.f_globals):
                if name in scope:
                    return scope[name]
        return None

    def scope(self, function: str) -> dict[str, object]:
        """All names that an expression may use. Those of the named function come before its callers' and modules'."""
        names = [each.f_code.co_name for each in self.frames]
        frames = self.frames[names.index(function) :] if function else self.frames
        scope: dict[str, object] = {"np": np, "torch": sys.modules.get("torch")}
        for module in users_modules():
            scope.update(vars(module))
        for frame in reversed(frames):
            scope.update(frame.f_globals)
        for frame in reversed(frames):
            scope.update(frame.f_locals)
        return scope


_is_users = functools.lru_cache(None)(files.is_users)


def users_modules() -> list[ModuleType]:
    modules = [each for each in list(sys.modules.values()) if type(each) is ModuleType]
    return [each for each in modules if _is_users(vars(each).get("__file__") or "")]


class Values:
    """One candidate, ready to be evaluated. Use it only where the program's data can be put back."""

    def __init__(self, candidate: Candidate, caller: Caller, dtype: type, actions: Sequence[int]) -> None:
        """`actions` are those that the program has taken, since it may keep values for only two."""
        self.candidate, self._caller, self._dtype, self._actions = candidate, caller, dtype, actions
        scope = caller.scope(candidate.function)
        self._evaluate, self._cell = (
            eval(f"lambda state: ({text or None}\n)", scope) for text in (candidate.expression, candidate.cell)
        )
        self._observers = [each.observation for each in caller.wrappers if hasattr(type(each), "observation")]
        self._count = 1 if candidate.of_state else 3

    def at(self, state: State) -> list[float]:
        """Not a number where a table has no entry."""
        activity.queries += 1
        torch = sys.modules.get("torch")
        try:
            with torch.no_grad() if torch else nullcontext():
                return self._numbers(self._evaluate(self._observed(state)))
        except LookupError:
            return [math.nan] * self._count

    def works_at(self, states: Sequence[State], *, tolerates_gaps: bool) -> bool:
        """Whether it gives the same proper numbers twice."""
        first, again = ([self.at(each) for each in states] for _ in range(2))
        is_the_state = np.allclose([each for each in first[0] if each != -math.inf][:2], states[0])
        return repr(first) == repr(again) and not is_the_state and (tolerates_gaps or not np.isnan(first).all())

    def map(self, low: State, high: State) -> tuple[list[int], list[int], list[list[list[float]]]]:
        """The values on a grid, as a table's cells or as samples: the cell of each row and column, and the cells'."""
        points = [(low[i] + (np.arange(MAP_SIDE) + 0.5) / MAP_SIDE * (high[i] - low[i])).tolist() for i in (0, 1)]
        middle, began = [each[MAP_SIDE // 2] for each in points], time.process_time()
        for position in points[0][::20]:
            self.at((position, middle[1]))
        affordable = _MAP_SECONDS * 6 / max(time.process_time() - began, 1e-6)
        cells = [self._cells([(x, middle[1]) for x in points[0]]), self._cells([(middle[0], v) for v in points[1]])]
        if not self.candidate.cell or (cells[0][-1] + 1) * (cells[1][-1] + 1) > max(affordable, 2500):
            side = next((each for each in (60, 40, 30, 20) if each**2 <= affordable), 12)
            cells = [[index * side // MAP_SIDE for index in range(MAP_SIDE)]] * 2
        positions, velocities = (
            [along[(of.index(cell) * 2 + of.count(cell)) // 2] for cell in range(of[-1] + 1)]
            for along, of in zip(points, cells)
        )
        return cells[0], cells[1], [[self.at((x, v)) for v in velocities] for x in positions]

    def rollout(self, step: StepFunction, env: Env, start: State, limit: int, rng: random.Random) -> tuple[Any, ...]:
        """Drive greedily in a spare car. Returns the path, whether it reached the goal, and the return."""
        path: list[tuple[float, float, float]] = []
        env.state, total, reached_goal = tuple(start), 0.0, False
        while len(path) < limit and not reached_goal:
            values = [each if each == each else -math.inf for each in self.at(env.state)]
            action = rng.choice([index for index, value in enumerate(values) if value == max(values)])
            path.append((float(env.state[0]), float(env.state[1]), action))
            _, reward, reached_goal, *_ = step(env, action)
            total += reward
        return [*path, (float(env.state[0]), float(env.state[1]), math.nan)], bool(reached_goal), float(total)

    def _observed(self, state: State) -> object:
        observation: object = np.array(state, self._dtype)
        for observe in self._observers:
            observation = observe(observation)
        return observation

    def _cells(self, states: Sequence[State]) -> list[int]:
        """Number the runs of states that share a table's cell."""
        numbers, last = [-1], None
        for state in states:
            key = "outside"
            with suppress(Exception):
                key = repr(self._cell(self._observed(state)))
            numbers.append(numbers[-1] + (key != last))
            last = key
        return numbers[1:]

    def _numbers(self, given: Any) -> list[float]:
        if isinstance(given, dict):
            given = [given[key] for key in sorted(given)]
        array = np.asarray(given.cpu() if hasattr(given, "cpu") else given, float)
        values = array.ravel().tolist()
        if len(values) == 2 and self._count == 3 and len(self._actions) <= 2:
            taken = self._actions if len(self._actions) == 2 else (0, 2)
            values = [values[taken.index(action)] if action in taken else -math.inf for action in range(3)]
        if given is None or len(values) != self._count:
            wanted = "one number" if self.candidate.of_state else "3 numbers, one for each action"
            raise ValueError(f"it gave {'None' if given is None else f'the shape {array.shape}'}, and not {wanted}")
        return values


def fingerprint(lookup: Callable[[str], object], names: Collection[str]) -> list[float]:
    """Sums over the floating-point data that these names and attributes reach. Empty if they cannot all be seen."""
    sums: list[float] = []
    waiting, seen = [lookup(name) for name in names], set()
    while waiting:
        if (part := waiting.pop()) is None or id(part) in seen:
            continue
        seen.add(id(part))
        if isinstance(part, np.ndarray):
            if part.size > _LARGEST_FINGERPRINT:
                return []
            sums += [float(np.vdot(part, part))] if part.dtype.kind == "f" else []
        elif isinstance(part, (dict, list)):
            entries = list(part.values()) if isinstance(part, dict) else part
            if entries and isinstance(entries[0], (float, int)):
                sums += [math.fsum(entries)] if float in map(type, entries) or np.float64 in map(type, entries) else []
            elif len(entries) > 50 and isinstance(entries[0], (np.ndarray, list)):
                sums.append(math.fsum(np.concatenate(entries, axis=None).tolist()))
            else:
                waiting += entries
        elif isinstance(part, MethodType):
            waiting += [part.__self__, part.__func__]
        elif isinstance(part, FunctionType):
            waiting += [part.__globals__.get(name) for name in names] if _is_users(part.__code__.co_filename) else []
        elif hasattr(type(part), "named_parameters"):  # A PyTorch module.
            sums += [float(each.detach().double().square().sum()) for each in part.parameters()]  # type: ignore[attr-defined]
        elif hasattr(type(part), "predict") and not is_users_class(type(part)):  # Some other library's model.
            return []
        elif isinstance(part, ModuleType) and not _is_users(vars(part).get("__file__") or ""):
            continue
        elif hasattr(part, "__dict__") and not isinstance(part, type):
            waiting += [vars(part).get(name) for name in names]
    return sorted(sums)
