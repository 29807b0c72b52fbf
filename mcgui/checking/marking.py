"""Checking one program against an exercise, in a process of its own."""

import math
import os
import tempfile
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from mcgui.checking.points import OUT_OF_TIME, with_points
from mcgui.checking.results import Check
from mcgui.checking.training import plan_for, score_agent, score_script, yardstick_of
from mcgui.checking.trials import run_trials
from mcgui.checking.verdicts import check_agent, check_script
from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.storage.configs import Source, load_config
from mcgui.storage.starters import exercise_named_by
from mcgui.students.describing import ProgramFile
from mcgui.students.errors import ProgramError, ProgramStoppedError
from mcgui.students.functions import FunctionScript, globals_restored
from mcgui.students.guests import Guest, OutOfTimeError, Printed
from mcgui.students.options import with_options
from mcgui.students.programs import AgentSource, Program, ScriptOptions
from mcgui.students.script_kinds import script_text
from mcgui.students.snapshots import Snapshot
from mcgui.training.config import Config
from mcgui.training.exercises import Exercise

CHECK_SECONDS, TRAINING_SECONDS = 30.0, 300.0
_LONGEST = 1e6  # Seconds.
_PRINTED_LINES = 30


def check(
    source: Source | AgentSource | Callable[[], object],
    agent: AgentSource | Callable[[], object] | None = None,
    changes: Mapping[str, Any] | None = None,
    *,
    pass_mark: float | None = None,
    timeout: float | None = None,
    values: str | None = None,
    python: str | os.PathLike[str] | None = None,
    arguments: Sequence[str] = (),
) -> Check:
    """Which method a program is, and what is wrong with it: `check(program)`.

    `check(source, program)` also says whether it is the source's method.

    A program is a path, an Agent class, or a function that makes the car and trains on it. A class runs in this
    process, with no time limit. With a pass mark, given or the exercise's own, the program is also trained. A starter
    that is checked with no source and no changes is checked against its own exercise.
    """
    program, config = (source, None) if agent is None else (agent, load_config(source, changes))  # type: ignore[arg-type]
    if isinstance(program, str | os.PathLike):
        if not (path := Path(program).expanduser()).is_file():
            raise InputError(f"There is no file {program}.")
        config = config or (None if changes else own_exercise(path))
    elif not callable(program):
        raise InputError(f"The program must be a class, a function or a file's path, not a {type(program).__name__}.")
    marker = Marker(config, pass_mark, timeout, changes if agent is None else None)
    if isinstance(program, str | os.PathLike | type):
        with globals_restored(program) if isinstance(program, type) else nullcontext():
            return marker.check(with_options([], [program], values, python, arguments)[1][0])
    with tempfile.TemporaryDirectory() as folder:
        script = FunctionScript(program, Path(folder))
        snapshot, options = Snapshot(script.path), ProgramFile.of(script.path, values, python, arguments).options
        found = marker.check(Program(snapshot, snapshot.text, options))
    message, result, traceback = map(script.reworded, (found.message, found.result, found.traceback))
    line = script.line(found.line)
    return replace(found, file=script.name, line=line, message=message, result=result, traceback=traceback)


def own_exercise(program: Path) -> Config | None:
    """The exercise that a program's starter was made for, if it was one and not just a method."""
    named = exercise_named_by(program)
    return named.config if named and named.config.exercise else None


class Marker:
    """Checks programs against a source's method, or against all methods. `changes` are for the latter case."""

    def __init__(
        self,
        source: Config | None,
        pass_mark: Any = None,
        timeout: float | None = None,
        changes: Mapping[str, Any] | None = None,
    ) -> None:
        if source and source.description:
            raise InputError("The source's learner is itself a program. Name a built-in method, or no source.")
        if timeout is not None and not 0 < timeout <= _LONGEST:
            raise InputError(f"The time limit cannot be {timeout:g}. It must be above 0 and at most {_LONGEST:,.0f} s.")
        if pass_mark is not None and not source:
            raise InputError("A pass mark needs a source, which gives the budget. Name one before the programs.")
        exercise = source.exercise if source else Exercise()
        exercise = exercise if pass_mark is None else exercise.changed({"pass": pass_mark})
        if source and exercise.pass_mark is not None and Has.POLICY not in source.offers:
            raise InputError("A pass mark is a return, and on a chain the agent does not act. Leave it out.")
        self.exercise = exercise
        self.source, self.pass_mark, self.timeout, self._changes = source, exercise.pass_mark, timeout, changes or {}

    def check(self, named: AgentSource | Program) -> Check:
        """Check one program, and train it if there is a pass mark. `stop_when` can interrupt this."""
        origin = named.origin if isinstance(named, Program) else named
        file = (
            origin.__name__
            if isinstance(origin, type)
            else str(origin.path if isinstance(origin, Snapshot) else origin)
        )
        guest, found, printed = None, None, deque[Printed](maxlen=_PRINTED_LINES)

        def call(usual_limit: float, function: Callable[..., Any], *arguments: object) -> Any:
            if not guest:
                return function(*arguments)
            guest.time_limit = self.timeout or usual_limit
            return guest.call(function, *arguments, patience=math.inf)

        try:
            program = named if isinstance(named, Program) else _program(named)
            if program.snapshot:
                guest = Guest(program.options.python, "mcgui" if program.script_text is None else "script")
                guest.hear, guest.time_limit = printed.extend, self.timeout or CHECK_SECONDS
                guest.enter(program.snapshot, self.source.run.seed if self.source else 0)
            if guest and program.script_text is not None:
                found = check_script(guest, program, self.source, self._changes, file)
                guest.end()
            else:
                trials = call(CHECK_SECONDS, run_trials, self.source, program.agent_code, self._changes)
                found = check_agent(trials, program, file)
            if self.source and self.pass_mark is not None:
                found = self._trained(self.source, self.pass_mark, found, program, call)
        except ProgramStoppedError:
            raise
        except InputError as error:
            found = self._failed(file, found, error)
        except (ArithmeticError, LookupError, ValueError) as error:  # One program's odd numbers must cost only its row.
            reason = f"No rule could be fitted to its values ({type(error).__name__}: {error}). Judge it by its result."
            found = Check(file, "unchecked", reason)
        finally:
            if guest:
                guest.end()
        found = replace(found, printed="\n".join(each.text for each in printed))
        return with_points(found, self.exercise, self.source)

    def _trained(self, source: Config, mark: float, found: Check, program: Program, call: Callable[..., Any]) -> Check:
        """Train a checked program, and add its return and whether it passed to the check's result."""
        plan = plan_for(source, found, mark, is_script=program.script_text is not None)
        if program.script_text is None:
            yardstick = yardstick_of(source) if found.verdict == "unchecked" else None
            score = call(TRAINING_SECONDS, score_agent, source, program.agent_code, plan, yardstick)
        else:
            limited = replace(program, time_limit=self.timeout or TRAINING_SECONDS)
            score = score_script(source.as_exercise(self.exercise), limited, plan)
        found = replace(found, pass_mark=mark, curve=score.curve)
        return replace(
            found, mean_return=score.mean_return, passed=score.passed, result=score.sentence, review=score.review
        )

    def _failed(self, file: str, found: Check | None, error: InputError) -> Check:
        fault = error if isinstance(error, ProgramError) else ProgramError(str(error))
        overran = isinstance(error, OutOfTimeError)
        passed = None if self.pass_mark is None else False
        if found and found.verdict == "differs":  # The mistake is the likely cause, and says more.
            result, review = f"In training: {fault.summary}", OUT_OF_TIME if overran else ""
            return replace(found, passed=passed, result=result, review=review, traceback=fault.traceback)
        message = f"{found.message} In training: {fault.summary}" if found else fault.summary
        return Check(file, "timeout" if overran else "error", message, traceback=fault.traceback, passed=passed)


def _program(named: AgentSource) -> Program:
    if isinstance(named, type):
        return Program(named)
    snapshot = Snapshot(named)
    return Program(
        snapshot, script_text(snapshot), named.options if isinstance(named, ProgramFile) else ScriptOptions()
    )
