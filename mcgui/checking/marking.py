"""Checking one agent or a folder of them, each file in a process of its own."""

import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from pathlib import Path
from typing import Any

from mcgui.agents.adapter import Code
from mcgui.agents.faults import AgentError
from mcgui.agents.loading import read_source
from mcgui.agents.naming import AgentSource
from mcgui.agents.processes import AgentStoppedError, Child, many_children, stop_agents, take_spare
from mcgui.checking.results import Check
from mcgui.checking.training import score, yardstick_of
from mcgui.checking.verdicts import judge
from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.learners.parts.derivation import number
from mcgui.learners.parts.own import OwnSettings
from mcgui.storage.configs import Source, load_config
from mcgui.training.config import Config

CHECK_SECONDS, TRAINING_SECONDS = 30.0, 300.0
_LONGEST = 1e6  # Seconds.
_PRINTED_LINES = 30


def check(
    source: Source,
    agent: AgentSource,
    changes: Mapping[str, Any] | None = None,
    *,
    pass_mark: float | None = None,
    timeout: float | None = None,
) -> Check:
    """Whether the agent, a path or a class, is the source's method. A class runs in this process, with no time limit.

    With a pass mark, given or the exercise's own, the agent is also trained.
    """
    if not isinstance(agent, str | os.PathLike | type):
        raise InputError(f"The agent must be a class or the path of a file, not a {type(agent).__name__}.")
    if not isinstance(agent, type) and not Path(agent).expanduser().is_file():
        raise InputError(f"There is no file {agent}.")
    return Marker(load_config(source, changes), pass_mark, timeout).check(agent)


class Marker:
    def __init__(self, source: Config, pass_mark: Any = None, timeout: float | None = None) -> None:
        if isinstance(source.learner, OwnSettings):
            raise InputError("The source's learner is itself an agent. A check needs the built-in method.")
        if timeout is not None and not 0 < timeout <= _LONGEST:
            raise InputError(f"The time limit cannot be {timeout:g}. It must be above 0 and at most {_LONGEST:,.0f} s.")
        exercise = source.exercise if pass_mark is None else source.exercise.changed({"pass": pass_mark})
        if exercise.pass_mark is not None and Has.POLICY not in source.offers:
            raise InputError("A pass mark is a return, and on a chain the agent does not act. Leave it out.")
        self.source, self.pass_mark, self.timeout = source, exercise.pass_mark, timeout

    def check_all(self, files: Sequence[Path], progress: Callable[[float], Any] = id) -> list[Check]:
        new_child = many_children() if len(files) > 2 else take_spare
        pool = ThreadPoolExecutor(getattr(os, "process_cpu_count", os.cpu_count)())
        try:
            pending = [pool.submit(self.check, each, new_child) for each in files]
            for done, _ in enumerate(as_completed(pending), 1):
                progress(done / len(files))
            return [each.result() for each in pending]
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            stop_agents()
            raise
        finally:
            pool.shutdown()

    def check(self, agent: AgentSource | Code, new_child: Callable[[], Child] = take_spare) -> Check:
        """`stop_agents` ends it with an AgentStoppedError."""
        file = agent.__name__ if isinstance(agent, type) else str(getattr(agent, "path", agent))
        sitting, found = Sitting(file, self.timeout, new_child), None
        try:
            code = read_source(agent) if isinstance(agent, str | os.PathLike) else agent
            found = sitting.call(code, CHECK_SECONDS, judge, self.source, code, file)
            if self.pass_mark is not None:
                found = self._trained(found, code, sitting, self.pass_mark)
        except InputError as error:
            if isinstance(error, AgentStoppedError) and not sitting.overran:
                raise
            found = self._failed(file, found, error, sitting.overran)
        finally:
            sitting.end()
        return replace(found, printed="\n".join(sitting.printed))

    def _trained(self, found: Check, code: Code, sitting: "Sitting", mark: float) -> Check:
        # A wrong agent may never reach the goal. It gets five times the steps that passing episodes would take.
        most_steps = 5 * self.source.run.budget * max(math.ceil(abs(mark)), 200) if found.verdict == "differs" else None
        yardstick = yardstick_of(self.source) if found.verdict == "unchecked" else None
        mean, sentence = sitting.call(code, TRAINING_SECONDS, score, self.source, code, yardstick, most_steps)
        result = f"{sentence} The pass mark is {number(mark)}."
        return replace(found, mean_return=mean, passed=mean is not None and mean >= mark, result=result)

    def _failed(self, file: str, found: Check | None, error: InputError, overran: float) -> Check:
        fault = error if isinstance(error, AgentError) else AgentError(str(error))
        if overran:
            fault = replace(fault, reason=f"The agent was stopped here, at the time limit of {overran:g} s.")
        passed = None if self.pass_mark is None else False
        if found and found.verdict == "differs":  # The mistake is the likely cause, and says more.
            return replace(found, passed=passed, result=f"In training: {fault.summary}", traceback=fault.traceback)
        message = f"{found.message} In training: {fault.summary}" if found else fault.summary
        return Check(file, "timeout" if overran else "error", message, traceback=fault.traceback, passed=passed)


class Sitting:
    """The process that one file has to itself, and the time that it has left."""

    def __init__(self, file: str, timeout: float | None, new_child: Callable[[], Child]) -> None:
        self.file, self.timeout, self.spent, self._new_child = file, timeout, 0.0, new_child
        self.overran = 0.0  # The limit, once it is reached.
        self.printed: deque[str] = deque(maxlen=_PRINTED_LINES)
        self._child: Child | None = None

    def call(self, code: Code, usual_limit: float, *job: Any) -> Any:
        if isinstance(code, type):
            return job[0](*job[1:])
        if not self._child:
            self._child = self._new_child()
            self._child.call(None, (_ready,), self.file, id)  # Starting Python is not the student's time.
        limit, began = self.timeout or usual_limit, time.monotonic()
        timer = threading.Timer(limit - self.spent, self._stop, (limit, threading.current_thread()))
        timer.start()
        try:
            return self._child.call(None, job, code.path, self._hear, math.inf)
        finally:
            timer.cancel()
            self.spent += time.monotonic() - began

    def end(self) -> None:
        if self._child:
            self._child.end()

    def _stop(self, limit: float, thread: threading.Thread) -> None:
        self.overran = limit
        time.sleep(0.01)  # With no time left, the call may not have begun yet.
        stop_agents(thread)

    def _hear(self, printed: list[Any]) -> None:
        self.printed.extend(each.text for each in printed)


def _ready() -> None:
    """Unpickling this imports all that a check needs."""
