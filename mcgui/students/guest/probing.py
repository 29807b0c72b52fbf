"""Putting a script's car into the small world of a check, and reading the script's variables at each step."""

from __future__ import annotations

import ast
import builtins
import functools
import math
import os
import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from types import CodeType, FrameType, ModuleType
from typing import Any, NoReturn

import numpy as np

from . import cars, files
from .cars import Env, StepFunction
from .imports import patch
from .script import Script, ScriptPlayer, run_script
from .server import Progress, Server, activity, failure_of, undone
from .small_world import GOAL, Episode, Move, Plan, SmallWorld, State, states_for
from .undo import Undo
from .values import Caller, Candidate, Values, users_modules

_NUMBERS = frozenset({int, float, np.float32, np.float64, np.int64})
_TEST, _TRAINING = (
    re.compile(r"(?i)(?<![a-z])(test|eval|demo|simulat)"),
    re.compile(r"(?i)(is_|do_)?(train|learn)(ing)?"),
)
_EPSILON = re.compile(r"(?i)epsilon|^eps$")
_LARGEST_UNDO = 2000  # In the units of `Undo.work`. With more data, the values are read without putting anything back.
_HURRIED_STEPS = 110, 2000  # After the first count, training is cut short. After the second, no tests are looked for.
_TEST_STEPS = 8  # Of each test episode.
_is_users = functools.lru_cache(None)(files.is_users)


def numbers_in(scopes: Iterable[Mapping[str, object]]) -> dict[str, float]:
    """The numeric variables of these scopes, and the numbers in the objects and small dicts that they hold."""
    numbers: dict[str, Any] = {}
    kind: Any
    for scope in scopes:
        for name, value in scope.items():
            if (kind := type(value)) in _NUMBERS:
                numbers[name] = value
            elif _holds_settings(kind) and name[:2] != "__":
                inner = value if isinstance(value, dict) else vars(value)
                if len(inner) < 60 and (kind is not ModuleType or _is_users(inner.get("__file__") or "")):
                    numbers.update(
                        {f"{name}.{k}": v for k, v in inner.items() if type(v) in _NUMBERS and type(k) is str}
                    )
    return {name: float(value) for name, value in numbers.items()}


@functools.lru_cache(None)
def _holds_settings(kind: Any) -> bool:
    """Whether objects of this type may hold a program's settings as their entries or attributes."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None) or ""
    is_plain = kind in (dict, ModuleType) or kind.__name__ in ("Namespace", "SimpleNamespace")
    return is_plain or (_is_users(file) and kind.__dictoffset__ != 0)


class LineTracer:
    """Notes the lines that the user's code runs after a few moves, so that the line of the update can be told."""

    def __init__(self) -> None:
        self._lines: dict[tuple[str, int], None] = {}
        self._move: Move | None = None
        self._ends, self._has_seen_update = 0, False

    def start(self, move: Move, is_last: bool, frames: Sequence[FrameType] = ()) -> None:
        """Trace an episode's last move, or any other until one has been seen to make an update."""
        if (earlier := self._move) and earlier.time and earlier.after is not None and earlier.next_state != GOAL:
            self._has_seen_update |= not np.array_equal(earlier.before, earlier.after, equal_nan=True)  # type: ignore[arg-type]
        self._move, self._ends = None, self._ends + (move.next_state == GOAL)
        is_wanted = is_last or (self._ends < 6 if move.next_state == GOAL else not self._has_seen_update)
        if is_wanted and move.before is not None and move.time < 70 + 1e9 * is_last and not sys.gettrace():
            self._move, self._lines = move, {}
            for frame in frames:
                frame.f_trace = self._trace
            sys.settrace(self._trace)

    def stop(self) -> None:
        if self._move and sys.gettrace() == self._trace:
            sys.settrace(None)
            self._move.lines = [(files.original(file), line) for file, line in self._lines]

    def _trace(self, frame: FrameType, event: str, _: object) -> Any:
        if not _is_users(frame.f_code.co_filename):
            return None
        self._lines[frame.f_code.co_filename, frame.f_lineno] = None
        return self._trace


def _moved(env: Env, state: State, result: Any) -> tuple[Any, ...]:
    """Put the car into a state, and return what `step` would have, had it led there."""
    env.state = np.array(state) if isinstance(env.state, np.ndarray) else state
    terminated, is_continuous = bool(state[0] >= env.goal_position), "power" in vars(env)
    reward = result[1] + 100.0 * is_continuous * (terminated - bool(result[2]))
    return np.array(state, result[0].dtype), reward, terminated, *result[3:]


def _placed(env: Env, state: State, result: Any) -> object:
    """Put the car into a state, and return what `reset` would have, had it begun there."""
    env.state = np.array(state)
    if isinstance(result, tuple):
        return np.array(state, result[0].dtype), *result[1:]
    return np.array(state, result.dtype)


def follow_route(route: Sequence[State]) -> None:
    """Take the next script's cars through the states of a check's run again. After the last, they move as usual."""
    states = iter(route)
    routed: list[Env] = []

    def changed(step: StepFunction, reset: Callable[..., Any]) -> tuple[StepFunction, Callable[..., Any]]:
        def routed_step(env: Env, action: Any) -> tuple[Any, ...]:
            result, is_spare = step(env, action), not any(each is env for each in routed)
            return result if is_spare or not (state := next(states, None)) else _moved(env, state, result)

        @functools.wraps(reset)
        def routed_reset(env: Env, *arguments: object, **keywords: object) -> object:
            result, state = reset(env, *arguments, **keywords), next(states, None)
            routed.extend([env] if state and env not in routed else [])
            return _placed(env, state, result) if state else result

        return routed_step, routed_reset

    cars.changes.append(changed)


class ScriptProbe(ScriptPlayer):
    """Runs a script in the small world, and answers the host with the moves that were made."""

    def __init__(self, server: Server, script: Script, expression: str, policies: list[Candidate]) -> None:
        super().__init__(server, script)
        candidates = self._candidates
        own = [each for each in candidates if each.expression == expression]
        own += [Candidate(expression), Candidate(expression, of_state=True)]
        self._candidates = own if expression else sorted(candidates, key=lambda each: each.of_state)
        self._policies, self._has_actor = policies, False
        self._world, self._tracer = SmallWorld(Plan(seed=0), self._read, self._numbers), LineTracer()
        self._episodes: dict[int, Episode] = {}  # By the id of the car.
        self._route: list[State] = []
        self._states: list[State] = []
        self._caller: Caller | None = None
        self._readers: dict[object, Values] = {}  # By the key of the caller, and whether they read the policy.
        self._tries: Counter[object] = Counter()
        self._modules: list[ModuleType] = []
        self._readings = 0
        self._found: Candidate | None = None
        self._error = ""
        self._hurried_steps = self._final_test_steps = 0

    def compiled(self, path: str) -> CodeType:
        """The script's code, with a way out of each loop over episodes, so that the tests after it can be reached."""
        tree, resetting = ast.parse(self._script.text, path), {"reset"}

        def resets(code: ast.AST) -> bool:
            called = (each.func for each in ast.walk(code) if isinstance(each, ast.Call))
            return any(vars(each).get("attr", vars(each).get("id")) in resetting for each in called)

        for function in 2 * [each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef)]:
            resetting.update([function.name] * resets(function))
        for loop in [each for each in ast.walk(tree) if isinstance(each, (ast.For, ast.While)) and resets(each)]:
            way_out = ast.If(ast.Name("__cut_short__", ast.Load()), [ast.Break()], [])
            loop.body.append(ast.copy_location(way_out, loop))
        patch(builtins, __cut_short__=False)
        return compile(ast.fix_missing_locations(tree), path, "exec", dont_inherit=True)

    def watching(self, step: StepFunction, continuous: bool) -> StepFunction:
        return step

    def before_reset(self, env: Env) -> None:
        self._tracer.stop()

    def changed(self, step: StepFunction, reset: Callable[..., Any]) -> tuple[StepFunction, Callable[..., Any]]:
        def probed_step(env: Env, action: Any) -> tuple[Any, ...]:
            self._tracer.stop()
            if os.getpid() != self._process or id(env) not in self._episodes:
                return step(env, action)
            episode, origin, world = self._episodes[id(env)], tuple(env.state), self._world
            self._see_caller(env, episode)
            self._pause_if_done(episode)
            state = episode.state if math.dist(origin, self._states[episode.state]) < 1e-6 else -1
            result = step(env, action)
            self._continuous = "power" in vars(env)
            self._dtype, number = result[0].dtype.type, float(np.ravel(action)[0] if self._continuous else action)
            self._actions.add(int(number))
            move = world.step(episode, state, number)
            result = _moved(env, self._states[move.next_state], result)
            move.reward, activity.step = float(result[1]), activity.step + 1
            self._route.append(self._states[move.next_state])
            self._tracer.start(move, episode.time == world.limit, self._caller.frames if self._caller else ())
            return result

        @functools.wraps(reset)
        def probed_reset(env: Env, *arguments: object, **keywords: object) -> object:
            result = reset(env, *arguments, **keywords)
            if os.getpid() != self._process:
                return result
            self._states = self._states or states_for(env.goal_position, env.max_position)
            self._episodes[id(env)] = episode = self._world.start()
            self._route.append(self._states[episode.state])
            return _placed(env, self._route[-1], result)

        return probed_step, probed_reset

    def end(self, error: BaseException | None) -> NoReturn:
        """Report to the host that the script has returned or failed, and keep answering. Never returns."""
        self._tracer.stop()
        if os.getpid() != self._process:
            os._exit(0)
        while True:
            self._report("failed" if error else "finished", error and tuple(failure_of(error)))

    def query(self, name: str, *arguments: Any) -> Any:
        found = self._found
        return {
            "moves": self._world.report(),
            "states": self._states,
            "route": self._route,
            "steps": len(self._world.moves),
            "has_diverged": self._world.has_diverged,
            "expression": found.expression if found else "",
            "table": self._table_size() if found and found.cell else (),
            "is_of_state": bool(found and found.of_state),
            "has_actor": self._has_actor,
            "error": self._error,
        }

    def _table_size(self) -> tuple[int, ...]:
        """The numbers of position bins and velocity bins in the script's table, found by sampling its index."""
        values, shares = next(iter(self._readers.values())), (np.arange(1000) + 0.5) / 1000
        axes = [(1.8 * each - 1.2, 0.001) for each in shares], [(-0.5, 0.14 * each - 0.07) for each in shares]
        return undone(lambda: tuple(values.cells(each)[-1] + 1 for each in axes), self._roots())

    def _report(self, ending: str = "", failure: Any = None) -> None:
        """Hand in the moves so far, and answer the host until it says to go on."""
        self._server.pause(Progress(b"", [], (), None, ending, failure), self)

    def _pause_if_done(self, episode: Episode) -> None:
        """Report to the host once there are enough moves. If told to go on, hurry on to look for test episodes."""
        if self._world.skips_ahead:
            self._hurried_steps += not episode.length
            patch(builtins, __cut_short__=(is_cut := self._hurried_steps > _HURRIED_STEPS[0]))
            self._final_test_steps += is_cut and episode.length > 0
            if self._hurried_steps > _HURRIED_STEPS[1] or self._final_test_steps > 3 * _TEST_STEPS:
                self._report()
        elif self._world.is_done:
            self._report()
            self._world.skips_ahead = True

    def _see_caller(self, env: Env, episode: Episode) -> None:
        """Note where the script calls `step`, what its step limit is, and whether the episode is a test."""
        self._caller = caller = Caller(env)
        if not episode.time:
            episode.test_signs = _test_signs(caller)
            if self._world.skips_ahead and episode.test_signs != self._world.moves[0].test_signs and episode.test_signs:
                episode.length = _TEST_STEPS
        if not self._world.moves:
            limits = [vars(each).get("_max_episode_steps") for each in caller.wrappers]
            self._world.limit = min(filter(None, limits), default=self._world.limit)

    def _read(self) -> np.ndarray | None:
        """The values of the small world's states. None if no expression gives them.

        For an actor, each state has its critic's value, or 0, and then the actions' probabilities.
        """
        values = self._reader(self._candidates)
        may_have_actor = not self._continuous and (not values or values.candidate.of_state)
        policy = self._reader(self._policies) if may_have_actor else None
        if not (values or policy):
            return None
        self._has_actor |= bool(policy)
        # The car's own state comes last, in case the script keeps the features that it last worked out.
        order = sorted(range(len(self._states)), key=lambda each: self._states[each] == self._route[-1])

        def row(state: State) -> list[float]:
            return (values.at(state) if values else [0.0]) + (policy.at(state) if policy else [])

        def read() -> np.ndarray:
            rows = {each: row(self._states[each]) for each in order}
            return np.array([rows[each] for each in sorted(rows)])

        if self._readings % 50 == 0:  # A network's training costs far more than the lines that it runs.
            self._world.data_work = Undo(self._roots()).work + 8000 * ("torch" in sys.modules)
        self._readings += 1
        with suppress(Exception), np.errstate(all="ignore"):
            # The first reading stands, so that a table that grows when it is read keeps its entries.
            is_kept = self._readings == 1 or self._world.data_work > _LARGEST_UNDO
            return read() if is_kept else undone(read, self._roots())
        return None

    def _roots(self) -> list[object]:
        assert self._caller
        return [*self._modules, *self._caller.holdings()]

    def _reader(self, candidates: list[Candidate]) -> Values | None:
        """The first of these expressions that works, with the present variables of the latest caller of `step`."""
        if not (caller := self._caller):
            return None
        if values := self._readers.get(key := (caller.key, candidates is self._policies)):
            values.follow(caller, self._modules)
            return values
        self._tries[key] += 1
        if (count := self._tries[key]) > 20 and count % 10:  # Trying them all is slow.
            return None
        self._modules = users_modules()
        for candidate in candidates:
            try:
                values = Values(
                    candidate, caller, self._dtype, None if self._continuous else sorted(map(int, self._actions))
                )
                works = functools.partial(values.works_at, [self._route[-1], *self._states], tolerates_gaps=False)
                if undone(works, self._roots()):
                    self._readers[key], self._found = values, self._found or candidate
                    return values
            except Exception as error:
                self._error = self._error or f"{type(error).__name__}: {error}"
        return None

    def _numbers(self) -> dict[str, float]:
        frames = self._caller.frames[::-1] if self._caller else []
        scopes = {id(each): each for frame in frames for each in (frame.f_globals, frame.f_locals)}
        return numbers_in(scopes.values())


def _test_signs(caller: Caller) -> str:
    """The functions and flags that say that an episode is a test. Empty if none does."""
    signs = [each.f_code.co_name for each in caller.frames if _TEST.search(each.f_code.co_name)]
    for frame in caller.frames:
        code, variables = frame.f_code, frame.f_locals
        for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]:
            if (value := variables.get(name)) is (not _TRAINING.fullmatch(name)):
                signs += [f"{name}={value}"] if not value or _TEST.search(name) else []
            elif (
                vars(caller.env).get("render_mode") == "human"
                and _EPSILON.search(name)
                and type(value) in _NUMBERS
                and not value
            ):
                signs.append(f"{name}=0, with rendering")
    return ", ".join(signs)


def probe_script(server: Server, fields: Sequence[Any], expression: str, policies: list[Any]) -> NoReturn:
    """Run a script in the small world. It does not sleep there, since nobody watches."""
    sleep = time.sleep
    patch(time, sleep=lambda seconds: None if _is_users(sys._getframe(1).f_code.co_filename) else sleep(seconds))
    probe = ScriptProbe(server, Script(*fields), expression, [Candidate(*each) for each in policies])
    cars.changes.append(probe.changed)
    run_script(server, fields, probe)
