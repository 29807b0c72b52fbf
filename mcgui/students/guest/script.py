"""Running a user's script as `__main__`. It runs its own loop, and is paused inside `env.step` for the host."""

from __future__ import annotations

import atexit
import builtins
import copy
import math
import os
import random
import struct
import sys
import threading
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from numbers import Real
from types import CodeType, ModuleType
from typing import Any, NamedTuple, NoReturn

import numpy as np

from . import cars, files, headless, workers
from .cars import Env, StepFunction
from .imports import patch
from .server import Progress, Server, activity, failure_of, isolated
from .values import Caller, Candidate, Values, fingerprint, users_modules

_EPSILON_NAMES = ("epsilon", "eps", "EPSILON", "exploration_rate")
_STEP_SIZE_NAMES = ("alpha", "learning_rate", "lr", "step_size", "ALPHA", "LEARNING_RATE", "LR")
_MOST_CALLERS = 8
_MOST_QUESTIONS = 20  # Calls of `input` without a step between them. More show a menu that is waiting for a choice.
_NO_INPUT = "Nobody can answer input() here, so it gives an empty text. Write the answer in place of that call."


class Script(NamedTuple):
    """A user's script as it is sent to the process that runs it: its text, arguments and guesses at its values."""

    path: str
    text: str
    arguments: list[str]
    is_notebook: bool
    imports_gym: bool
    step_returns: int
    candidates: list[Any]  # The fields of each Candidate, the likeliest first.
    learned_names: list[str]  # The variables, and after a dot the attributes, that the values may depend on.


class Episode:
    """The episode under way in one of the environments that a user's script has made."""

    def __init__(self, caller: Caller | None, learned: int | None = None) -> None:
        self.caller, self.thread = caller, threading.current_thread()
        self.env: Env = caller and caller.env
        self.time, self.total, self.reached_goal = 0, 0.0, False
        self.first_step, self.left_at = activity.step, math.inf  # Another car took over at `left_at`.
        self.samples_before = activity.samples - 1  # Its first action has been drawn already.
        self.learned_before = learned  # The fingerprint of what the script has learned.
        self.learned_after: int | None = None  # Only while another part of the script drives.


class ScriptPlayer(cars.Observer):
    """Runs inside a script's process: records its calls of `step` and `reset`, pauses it, and answers queries."""

    def __init__(self, server: Server, script: Script) -> None:
        self._server, self._script = server, script
        self._candidates = [Candidate(*each) for each in script.candidates]
        self._expression = ""  # The user's own, which takes the place of the candidates.
        self._transitions = bytearray()  # Since the last pause.
        self._rows: list[tuple[int, tuple[float, ...]]] = []
        self._row_count = 0
        self._actions: set[float] = set()  # Those that it has taken.
        self._episode = Episode(None)  # The latest step's.
        self._open: dict[int, Episode] = {}  # By the id of the car.
        self._callers: dict[object, Caller] = {}  # The latest last.
        self._learned: tuple[object, int | None] = (
            None,
            None,
        )  # The latest fingerprint, after its caller's key and step.
        self._models: weakref.WeakSet[Env] = weakref.WeakSet()  # Copies of a car that have not been reset.
        self._turn = threading.RLock()  # Of the script's threads, one at a time talks to the host.
        self._questions: list[int] = []  # The step of each of the latest calls of `input`.
        self._last_step = self._last_row = self._stop = 0  # `_stop` is the one number that each step looks at.
        self._edits: list[tuple[int, Mapping[str, float]]] = []
        self._plain_steps: dict[bool, StepFunction] = {}  # By whether the car is continuous.
        self._continuous = self._explains = self._querying = self._of_state = False
        self._values_before: list[list[float]] | None = None
        self._dtype: type = np.float32
        self._process = os.getpid()
        activity.on_tick = self._pause_soon
        if sys.platform != "win32":
            os.register_at_fork(after_in_child=lambda: patch(self, _stop=0))  # So that a worker's steps are noticed.

    def compiled(self, path: str) -> CodeType:
        """The script's code, ready to run."""
        return compile(self._script.text, path, "exec", dont_inherit=True)

    def watching(self, step: StepFunction, continuous: bool) -> StepFunction:
        self._plain_steps[continuous], note, pack = step, self._transitions.extend, struct.Struct("8f").pack

        def watched_step(env: Env, action: Any) -> tuple[Any, ...]:
            episode = self._episode
            if episode.env is not env or activity.step >= self._stop:
                if env in self._models or (os.getpid() != self._process and not self._querying):
                    activity.queries += 1  # The script plans with a copy, or this is a worker that it started.
                    return step(env, action)
                with self._turn:
                    episode = self._before_step(env, action, continuous)
            position, velocity = env.state
            result = step(env, action)
            next_position, next_velocity = env.state
            activity.step += 1
            episode.time = time = episode.time + 1
            episode.total += (reward := result[1])
            if terminated := result[2]:
                episode.reached_goal = True
            taken = action[0] if continuous else action
            note(pack(position, velocity, taken, reward, next_position, next_velocity, time, terminated))
            return result

        return watched_step

    def before_reset(self, env: Env) -> None:
        """End the running episode when the script calls `reset`, which is the one signal that all scripts give."""
        self._models.discard(env)
        if os.getpid() != self._process and not self._querying:
            return
        with self._turn:
            if self._querying:
                raise RuntimeError("it resets the environment")
            is_new = getattr(env, "state", None) is None
            for episode in list(self._open.values()):
                if episode.env is env or _is_over(episode) or (is_new and _has_replaced(self._episode, episode)):
                    self._close(episode)

    def before_close(self, env: Env) -> None:
        if os.getpid() == self._process and not self._querying and (episode := self._open.get(id(env))):
            with self._turn:
                self._close(episode)

    def after_copy(self, env: Env) -> None:
        self._models.add(env)

    def answer_input(self, prompt: object = "") -> str:
        """Takes the place of `input`, as if Enter were pressed. A menu that keeps asking ends the script."""
        print(prompt)
        self._questions = [*self._questions[-_MOST_QUESTIONS:], activity.step]
        if self._questions.count(activity.step) > _MOST_QUESTIONS:
            raise SystemExit if activity.step else EOFError("it keeps asking")
        return ""

    def end(self, error: BaseException | None) -> NoReturn:
        """Report that the script has returned or failed, and keep answering queries on its variables."""
        if os.getpid() != self._process:
            os._exit(0)
        failure = error and failure_of(error)
        if failure and activity.step in self._questions:
            failure = failure._replace(reason=f"{failure.reason.rstrip('.')}. {_NO_INPUT}")
        with self._turn:
            for episode in list(self._open.values()):
                if not failure or _is_over(episode):
                    self._close(episode)
            while True:
                self._pause("failed" if failure else "finished", failure and tuple(failure))

    def query(self, name: str, *arguments: Any) -> Any:
        if name == "configure":
            self._edits, self._expression, self._of_state = arguments
            return None
        if name == "written":
            return files.mirror.written() if files.mirror else []
        if name == "car":
            return self._car()
        self._querying, stop, self._stop = True, self._stop, 0
        roots = [*users_modules(), *(part for each in self._callers.values() for part in each.holdings())]
        try:
            return isolated(lambda: self._answer(name, *arguments), roots)
        finally:
            self._querying, self._stop = False, stop

    def _before_step(self, env: Env, action: object, continuous: bool) -> Episode:
        """Before a script's step: pause if mcgui has asked for that, and find or begin the environment's episode."""
        if self._querying:
            raise RuntimeError("it steps the environment")
        caller, self._continuous = Caller(env), continuous
        caller.first_state = self._callers.pop(caller.key, caller).first_state
        self._callers[caller.key] = caller
        if len(self._callers) > _MOST_CALLERS:
            del self._callers[next(iter(self._callers))]
        if not activity.step:
            self._dtype = self._spare_step(env, action)[1][0].dtype.type
        if activity.step >= self._stop:
            while not self._pause():
                pass
        self._apply_edits(caller, 0 if id(env) not in self._open else activity.step)
        if (left := self._episode).caller and left.env is not env:
            left.left_at = activity.step
            if left.caller.key != caller.key:  # What is learned from now on is no part of that episode.
                left.learned_after = self._fingerprint(left.caller)
        if id(env) not in self._open:
            is_known = self._learned[0] == (caller.key, activity.step)
            self._open[id(env)] = Episode(caller, self._learned[1] if is_known else self._fingerprint(caller))
        self._episode = self._open[id(env)]
        self._episode.left_at, self._episode.learned_after = math.inf, None
        if self._explains:
            self._explains = False
            with suppress(Exception):
                states = [tuple(env.state), tuple(self._spare_step(env, action)[0].state)]
                self._values_before = self.query("values", states)
        return self._episode

    def _latest_caller(self) -> Caller:
        return list(self._callers.values())[-1]

    def _spare_step(self, env: Env, action: object) -> tuple[Env, tuple[Any, ...]]:
        """Step a copy of the car with this action, unrecorded, and return the copy and the step's result."""
        spare = _spare(env)
        return spare, self._plain_steps[self._continuous](spare, action)

    def _pause(self, ending: str = "", failure: Any = None) -> bool:
        """Send the new steps and episodes to mcgui, and wait to be told to go on. Returns whether to step."""
        transitions = bytes(self._transitions)
        del self._transitions[: len(transitions)]  # Another thread may be adding to them.
        if len(self._actions) < 3 and not self._continuous:
            self._actions.update(memoryview(transitions).cast("f")[2::8])
        state = tuple(map(float, self._latest_caller().env.state)) if self._callers else ()
        progress = Progress(transitions, self._rows, state, self._values_before, ending, failure)
        self._rows, self._values_before = [], None
        self._last_step, self._last_row = self._server.pause(progress, self)
        self._explains = self._last_step == activity.step + 1
        self._stop = min([self._last_step, *(step for step, _ in self._edits if step > activity.step)])
        return activity.step < self._last_step and self._row_count < self._last_row

    def _pause_soon(self) -> None:
        """Make the script pause at its next step, so that the window is never kept waiting for many slow steps."""
        if self._transitions:
            self._stop = 0

    def _apply_edits(self, caller: Caller, since: int) -> None:
        """Give the car the settings that the user has changed from step `since` until now."""
        due = (changes for step, changes in self._edits if since <= step <= activity.step)
        for name, value in (each for changes in due for each in changes.items()):
            for owner in (caller.env, *caller.wrappers):
                if name in vars(owner):
                    setattr(owner, name, value)

    def _close(self, episode: Episode) -> None:
        """End an episode and log its row, marked as a test episode if the script's values did not change in it."""
        assert episode.caller
        del self._open[id(episode.env)]
        if (learned := episode.learned_after) is None:
            self._learned = (episode.caller.key, activity.step), (learned := self._fingerprint(episode.caller))
        # A demonstration with random actions often comes before the script has made its values.
        is_demo = bool(self._script.learned_names) and activity.samples - episode.samples_before >= episode.time > 1
        is_demo &= episode.learned_before is None and not learned  # By now it may have made a table of zeros.
        is_test = is_demo or (learned is not None and learned == episode.learned_before)
        rates = (_rate(episode.caller, names) for names in (_EPSILON_NAMES, _STEP_SIZE_NAMES))
        row = episode.time, float(episode.total), float(episode.env.state[0]), episode.reached_goal, *rates, is_test
        self._rows.append((activity.step, row))
        self._episode, self._row_count = (
            Episode(None) if episode is self._episode else self._episode,
            self._row_count + 1,
        )
        if self._row_count >= self._last_row:
            self._stop = 0

    def _fingerprint(self, caller: Caller) -> int | None:
        with suppress(TypeError, ValueError, OverflowError, RuntimeError):  # Its containers hold more than numbers.
            return fingerprint(caller.lookup, self._script.learned_names)
        return None

    def _car(self) -> dict[str, Any] | None:
        """The settings of the environment that the script has made. None before it has called `step`."""
        if not self._callers:
            return None
        caller = self._latest_caller()
        numbers = {name: float(value) for name, value in vars(caller.env).items() if isinstance(value, Real)}
        return {**numbers, "continuous": self._continuous, "_max_episode_steps": _step_limit(caller)}

    def _answer(self, name: str, *arguments: Any) -> Any:
        """Answer mcgui's query about the script's learned values. None if they cannot be found."""
        with np.errstate(all="ignore"):
            if name == "expressions":
                own = [Candidate(each, of_state=of_state) for each in arguments for of_state in (False, True)]
                working = self._working(own or self._candidates, is_users=bool(own))
                return [(each.candidate.expression, each.candidate.of_state or self._continuous) for each in working]
            candidates = [each for each in self._candidates if each.of_state == self._of_state or self._continuous]
            if self._expression:
                same = [each for each in candidates if each.expression == self._expression]
                kinds = (True, False) if self._continuous else (self._of_state,)
                candidates = same or [Candidate(self._expression, of_state=each) for each in kinds]
            if not (values := next(self._working(candidates, is_users=bool(self._expression)), None)):
                return None
            if name == "values":
                return [values.at(state) for state in arguments[0]]
            if name == "map":
                return values.candidate.expression, *values.map(*arguments)
            starts, limit, seed = arguments
            step, env, rng = self._plain_steps[False], _spare(self._latest_caller().env), random.Random(seed)
            if name == "scores":
                drives = (values.rollout(step, env, s, limit, random.Random(i)) for i, s in enumerate(starts, seed))
                return [(len(path) - 1, total, reached_goal) for path, reached_goal, total, _ in drives]
            return [values.rollout(step, env, start, limit, rng) for start in starts]

    def _working(self, candidates: list[Candidate], is_users: bool) -> Iterator[Values]:
        """Yield the guessed expressions for the script's values that can be evaluated where it last called `step`."""
        first_error, actions, found = None, sorted(map(int, self._actions)), False
        for caller in reversed(list(self._callers.values())):
            for candidate in candidates:
                if self._continuous and not (is_users or candidate.of_state or candidate.cell):
                    continue  # Only a table is likely to have values for the continuous car's actions.
                try:
                    values = Values(candidate, caller, self._dtype, None if self._continuous else actions)
                    if values.works_at([tuple(caller.env.state), caller.first_state], tolerates_gaps=is_users):
                        found = True
                        yield values
                except Exception as error:
                    first_error = first_error or error
            if found:
                return
        if is_users and first_error:
            raise ExpressionError(f"{type(first_error).__name__}: {first_error}")


class ExpressionError(Exception):
    """The user's expression for the values has failed."""


def _spare(env: Env) -> Env:
    """A copy of the environment in the same state, whose steps are not recorded."""
    spare = object.__new__(type(env))
    vars(spare).update(vars(env), state=copy.copy(env.state))
    return spare


def _is_over(episode: Episode) -> bool:
    """Whether the car has reached the goal, or has just come to its step limit."""
    return episode.reached_goal or episode.time == _step_limit(episode.caller)


def _has_replaced(latest: Episode, earlier: Episode) -> bool:
    """Whether the script has left the `earlier` episode's environment for a new one, and is not alternating two."""
    is_alike = (
        latest.caller and earlier.caller and (latest.caller.key, latest.thread) == (earlier.caller.key, earlier.thread)
    )
    return bool(is_alike) and latest.time > 1 and earlier.left_at <= latest.first_step


def _step_limit(caller: Caller | None) -> int | None:
    limits = [vars(each).get("_max_episode_steps") for each in (caller.wrappers if caller else ())]
    return min((int(each) for each in limits if each and each < math.inf), default=None)


def _rate(caller: Caller | None, names: Sequence[str]) -> float:
    """A script's ε or step size: a number from 0 to 1 in a variable or agent attribute with one of these names."""
    assert caller
    owners = [vars(each) for each in map(caller.lookup, ("self", "agent")) if hasattr(each, "__dict__")]
    for name in names:
        for value in (*(each.get(name) for each in owners), caller.lookup(name)):
            if isinstance(value, (float, int)) and 0 <= value <= 1:
                return float(value)
    return math.nan


def run_script(server: Server, fields: Sequence[Any], player: ScriptPlayer | None = None) -> NoReturn:
    """Run a user's script, given as the fields of a Script, and then keep answering the host's queries."""
    script = Script(*fields)
    player, path = player or ScriptPlayer(server, script), os.path.abspath(os.path.basename(script.path))
    assert files.mirror
    files.mirror.replace(path, script.text)  # Tracebacks, numba and multiprocessing read it from there.
    cars.provide(player, script.imports_gym, script.step_returns)
    headless.never_wait()
    workers.setups.append(headless.never_wait)
    if script.is_notebook:
        headless.stand_in_for_jupyter()
    patch(builtins, input=player.answer_input, exit=sys.exit, quit=sys.exit)
    sys.modules["__main__"] = main = ModuleType("__main__")
    main.__file__, sys.argv = path, [path, *script.arguments]
    sys.path.insert(0, os.path.dirname(path))
    try:
        try:
            exec(player.compiled(path), vars(main))
        except SystemExit as exiting:
            if exiting.code:
                raise
        for thread in threading.enumerate():  # As Python does at its end. An idle executor's threads would never end.
            if not thread.daemon and thread is not threading.current_thread() and "Executor" not in repr(thread):
                thread.join()
        atexit._run_exitfuncs()
    except BaseException as error:
        player.end(error)
    player.end(None)
