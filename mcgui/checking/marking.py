"""Checking one agent or a folder of them, each file in a process of its own."""

import math
import os
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from pathlib import Path
from typing import Any

from mcgui.checking.results import Check
from mcgui.checking.training import score, yardstick_of
from mcgui.checking.verdicts import judge
from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.learners.parts.derivation import number
from mcgui.learners.parts.own import OwnSettings
from mcgui.storage.configs import Source, load_config
from mcgui.students.agent_classes import AgentCode
from mcgui.students.errors import ProgramError, ProgramStoppedError
from mcgui.students.guests import Guest, OutOfTimeError, Printed, stop_programs
from mcgui.students.programs import AgentSource, Program
from mcgui.students.script_kinds import script_text
from mcgui.students.snapshots import Snapshot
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
        pool = ThreadPoolExecutor(getattr(os, "process_cpu_count", os.cpu_count)())
        try:
            pending = [pool.submit(self.check, each) for each in files]
            for done, _ in enumerate(as_completed(pending), 1):
                progress(done / len(files))
            return [each.result() for each in pending]
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            stop_programs()
            raise
        finally:
            pool.shutdown()

    def check(self, agent: AgentSource | Snapshot) -> Check:
        """`stop_programs` ends it with a ProgramStoppedError."""
        file = agent.__name__ if isinstance(agent, type) else str(agent.path if isinstance(agent, Snapshot) else agent)
        guest, found, printed = None, None, deque[Printed](maxlen=_PRINTED_LINES)

        def call(usual_limit: float, function: Callable[..., Any], *arguments: object) -> Any:
            if not guest:
                return function(*arguments)
            guest.time_limit = self.timeout or usual_limit
            return guest.call(function, *arguments, patience=math.inf)

        try:
            program = Program(Snapshot(agent) if isinstance(agent, str | os.PathLike) else agent)
            if program.snapshot:
                if script_text(program.snapshot) is not None:
                    raise ProgramError("This is a script, and a check needs a class named Agent.", file)
                guest = Guest()
                guest.hear = printed.extend
                guest.enter(program.snapshot, self.source.run.seed)
            found = call(CHECK_SECONDS, judge, self.source, program.agent_code, file)
            if self.pass_mark is not None:
                found = self._trained(found, program.agent_code, call, self.pass_mark)
        except ProgramStoppedError:
            raise
        except InputError as error:
            found = self._failed(file, found, error)
        finally:
            if guest:
                guest.end()
        return replace(found, printed="\n".join(each.text for each in printed))

    def _trained(self, found: Check, code: AgentCode, call: Callable[..., Any], mark: float) -> Check:
        # A wrong agent may never reach the goal. It gets five times the steps that passing episodes would take.
        most_steps = 5 * self.source.run.budget * max(math.ceil(abs(mark)), 200) if found.verdict == "differs" else None
        yardstick = yardstick_of(self.source) if found.verdict == "unchecked" else None
        mean, sentence = call(TRAINING_SECONDS, score, self.source, code, yardstick, most_steps)
        result = f"{sentence} The pass mark is {number(mark)}."
        return replace(found, mean_return=mean, passed=mean is not None and mean >= mark, result=result)

    def _failed(self, file: str, found: Check | None, error: InputError) -> Check:
        fault = error if isinstance(error, ProgramError) else ProgramError(str(error))
        overran = isinstance(error, OutOfTimeError)
        passed = None if self.pass_mark is None else False
        if found and found.verdict == "differs":  # The mistake is the likely cause, and says more.
            return replace(found, passed=passed, result=f"In training: {fault.summary}", traceback=fault.traceback)
        message = f"{found.message} In training: {fault.summary}" if found else fault.summary
        return Check(file, "timeout" if overran else "error", message, traceback=fault.traceback, passed=passed)
