"""Running copies of a user's program: in a child process, or in this process for an Agent class."""

import threading
import time
import weakref
from collections.abc import Callable, Mapping
from typing import Any

from mcgui.core.capabilities import Has
from mcgui.learners.parts.own import SHIFT_KEY, ScriptSettings
from mcgui.learners.parts.weights import Weights
from mcgui.students.agent_player import AgentPlayer, play_agent
from mcgui.students.errors import NoAnswerError, ProgramError
from mcgui.students.guest.server import Progress
from mcgui.students.guests import Guest, Printed
from mcgui.students.programs import Program
from mcgui.training.budgets import FOREVER
from mcgui.training.config import Config

MOST_IDLE = 8  # Processes that wait to be asked. Beyond these, the one that has waited longest is ended.
_IDLE_SECONDS = 5.0
_TRANSITION_BYTES = 32
# Gymnasium's names for the settings of the car that a script can be given.
_CAR_ATTRIBUTES = {
    "force": ("force", "power"),
    "gravity": ("gravity",),
    "goal": ("goal_position",),
    "max_steps": ("_max_episode_steps",),
}

Hear = Callable[[list[Printed]], object]
_instances: "weakref.WeakSet[Instance]" = weakref.WeakSet()
_started: list["Instance"] = []  # The script that was last started to describe it.
_lock = threading.Lock()
_next_look: threading.Timer | None = None


class Instance:
    """A running copy of a user's program: a guest process or an Agent object. It begins paused before step 1."""

    def __init__(
        self, program: Program, config: Config, seed: int, start: Weights | None, hear: Hear | None = None
    ) -> None:
        self.step, self.seconds, self.used_at = 0, 0.0, time.monotonic()  # The seconds are the processor's.
        self.began_as = program, config.learner.values(), seed  # All that a script depends on before its first step.
        self.unheard: list[Printed] = []  # What it printed before its first step, if nobody was listening.
        self.program, self._settings = program, object()
        self._guest: Guest | None = None
        with _lock:
            _instances.add(self)
        _end_idle()
        if not program.snapshot:
            self._player = AgentPlayer(program.agent_code, config, seed, start, program.route)
            self.first_progress = self.advance(config, 0, FOREVER)
            return
        self._guest = Guest(program.options.python, "mcgui" if program.script_text is None else "script")
        self._guest.hear, self._guest.time_limit = hear or self.unheard.extend, program.time_limit
        self._guest.enter(program.snapshot, seed, shift_own_seeds=bool(config.learner.values().get(SHIFT_KEY)))
        if program.script_text is None:
            fields = self._guest.call(play_agent, program.agent_code, config, seed, start, program.route)
        else:
            if program.route:
                self._guest.ask("route", program.route)
            fields = self._guest.ask("script", tuple(program.script(config.learner.values())))
        self._guest.hear = id
        self.first_progress = self._progress(fields)

    @property
    def is_alive(self) -> bool:
        return not self._guest or self._guest.is_alive

    @property
    def own_seeds(self) -> dict[tuple[str, int], int]:
        """The seeds that the program has set itself, by file and line."""
        return self._guest.own_seeds if self._guest else {}

    def hear(self, hear: Hear) -> None:
        """Set the callback that gets the program's printed lines from now on."""
        if self._guest:
            self._guest.hear = hear

    def advance(self, config: Config, last_step: int, last_row: int) -> Progress:
        """Run the program up to this step or log row, and return its Progress. A slow script may stop sooner."""
        self._configure(config)
        if self._guest:
            return self._progress(self._ask("advance", last_step, last_row))
        began = time.thread_time()
        progress = self._player.advance(last_step, last_row)
        self.seconds += time.thread_time() - began
        return self._progress(progress)

    def query(self, config: Config, name: str, *arguments: Any) -> Any:
        """The program's answer to a question, such as "values" or "map", at the step where it stands."""
        self._configure(config)
        try:
            return self._ask(name, *arguments)
        except ProgramError as error:
            if self.program.script_text is None or not self.is_alive:
                raise
            # A script runs as well without its values, so this is no fault of the run.
            raise NoAnswerError(f"The expression for the values failed. {error.reason}") from None

    def end(self) -> None:
        if self._guest:
            self._guest.end()

    def _ask(self, name: str, *arguments: Any) -> Any:
        self.used_at = FOREVER
        try:
            return self._guest.ask(name, *arguments) if self._guest else self._player.query(name, *arguments)
        finally:
            self.used_at = time.monotonic()

    def _configure(self, config: Config) -> None:
        """Send the running program the edits, the budget and the expression for its values, if they have changed."""
        if self._settings != (settings := (config, self.program.options.values)):
            self._settings = settings
            if isinstance(config.learner, ScriptSettings):
                edits = _car_edits(config, config.learner.about.car)
                self._ask("configure", edits, settings[1], Has.STATE_VALUES in config.offers)
            else:
                self._ask("configure", config)

    def _progress(self, fields: Any) -> Progress:
        """Convert a report from the program's process to a Progress, with any failure as a ProgramError."""
        progress = Progress(*fields)
        self.step += len(progress.transitions) // _TRANSITION_BYTES
        if not self._guest:
            return progress
        self.seconds = self._guest.processor_seconds
        self.program.reads_other_files |= bool(self._guest.other_reads)
        if progress.ending:
            self._guest.end_descendants()
        if isinstance(progress.failure, ProgramError) and self.program.snapshot:
            return progress._replace(failure=self.program.snapshot.placed(progress.failure))
        return progress._replace(failure=progress.failure and self._guest.error(*progress.failure))


def keep_for_first_run(instance: Instance) -> None:
    """Keep a script's process, started to read its settings, for its first run, so that its top level runs once."""
    _started[:] = [instance]


def new_instance(program: Program, config: Config, seed: int, start: Weights | None, hear: Hear) -> Instance:
    """Start a user's program, or reuse the process kept for its first run. The callback `hear` gets what it prints."""
    with _lock:
        fits = _started and _started[0].is_alive and _started[0].began_as == (program, config.learner.values(), seed)
        instance = _started.pop() if fits else None
    if not instance:
        return Instance(program, config, seed, start, hear)
    hear(instance.unheard)
    return instance


def _car_edits(config: Config, own: Mapping[str, float]) -> list[tuple[int, dict[str, float]]]:
    """The user's changes to a script's `own` car, as pairs of a step and the attributes to set from that step on."""
    changed = [(0, name, value) for name, value in config.env.values().items() if own.get(name, value) != value]
    changed += [(edit.step, edit.key.removeprefix("env."), edit.value) for edit in config.edits]
    return [(step, dict.fromkeys(_CAR_ATTRIBUTES[name], value)) for step, name, value in changed]


def car_settings(attributes: dict[str, Any]) -> dict[str, float]:
    """The values of `env` that a script's car has, from its attributes."""
    found = {
        key: attributes.get(name) for key, names in _CAR_ATTRIBUTES.items() for name in names if name in attributes
    }
    return {key: value for key, value in found.items() if value is not None}


def _end_idle() -> None:
    """End the users' programs' processes that have been idle longest, since each may hold much memory."""
    global _next_look
    with _lock:
        alive = [each for each in _instances if each.is_alive and each.program.snapshot]
        waiting = [each for each in alive if each.used_at < time.monotonic() - _IDLE_SECONDS]
        for instance in sorted(waiting, key=lambda each: each.used_at)[:-MOST_IDLE]:
            instance.end()
        if _next_look:
            _next_look.cancel()
        if len(alive) > MOST_IDLE:  # Those that are in use now may be idle soon.
            _next_look = threading.Timer(_IDLE_SECONDS, _end_idle)
            _next_look.daemon = True
            _next_look.start()
