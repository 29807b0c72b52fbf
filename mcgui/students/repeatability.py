"""Whether a program's runs on different seeds are independent, and whether a stored run is still what it would make."""

import ast
import json
import os
import re
import threading
import weakref

from mcgui.core.capabilities import Has
from mcgui.learners.parts.own import SHIFT_KEY
from mcgui.students.errors import ProgramError
from mcgui.students.guest.advice import Advice
from mcgui.students.instances import Instance
from mcgui.students.programs import Program, program_of
from mcgui.students.snapshots import Snapshot
from mcgui.training.budgets import FOREVER
from mcgui.training.config import Config

COMPARED_STEPS = 200
SEARCHED_STEPS = 5000  # For a seed that is set late, as after a notebook's first few episodes at random.

Seeds = dict[tuple[str, int], int]  # Those that a program has set itself, by file and line.


class _Answer:
    """One configuration's cached seed warning, with a lock so that one thread computes it while others wait."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.warning: str | None = None


_answers: "weakref.WeakKeyDictionary[Program, dict[Config, _Answer]]" = weakref.WeakKeyDictionary()


def seed_warning(config: Config) -> str:
    """Why more seeds would not give independent runs of a user's program, or "" if they would.

    The first call starts the program two or three times, unseen, and raises its error if it hangs or crashes.
    """
    program = program_of(config)
    if not program:
        return ""
    answer = _answers.setdefault(program, {}).setdefault(config.changed({"run.runs": 1}), _Answer())
    with answer.lock:
        # A class runs in this process, where a trial start could change it. That is not worth it for a single run.
        if answer.warning is None and (program.snapshot or config.run.runs > 1):
            answer.warning = _find_warning(program, config)
        return answer.warning or ""


def _find_warning(program: Program, config: Config) -> str:
    seed, snapshot = config.run.seed, program.snapshot
    is_shifted = config.learner.values().get(SHIFT_KEY)
    searching = bool(snapshot and not is_shifted and _mentions_seeds(snapshot))
    transitions, seeds = _trial(program, config, seed, searching=searching)
    if transitions != _trial(program, config, seed, searching=False)[0]:
        return (
            f"{config.learner.title} does not repeat itself on the same seed, so its runs cannot be counted by seed. "
            "Look for the clock, `secrets`, `os.urandom` or numba's own generator."
        )
    if is_shifted or not (snapshot and seeds):
        return ""
    # A seed that it draws from the run's own generator differs from run to run.
    fixed = seeds.items() & _trial(program, config, seed + 1, searching=True)[1].items()
    for (file, line), value in (each for each in seeds.items() if each in fixed):
        reason = f"It fixes its own seed ({value}), so runs on other seeds would not be independent."
        place = snapshot.placed(ProgramError(reason, file, line))
        advice = Advice.SHIFT_SCRIPT_SEEDS if Has.SCRIPT in config.offers else Advice.SHIFT_AGENT_SEEDS
        return f"{place.summary} For independent runs, {advice}."
    return ""


def _trial(program: Program, config: Config, seed: int, *, searching: bool) -> tuple[bytes, Seeds]:
    """Run a user's program briefly to test its seeding, and return its first transitions and the seeds that it set."""
    instance, budget = Instance(program, config, seed, None), config.run
    last_row = budget.budget if Has.EPISODES in config.offers else FOREVER
    progress, transitions, rows = instance.first_progress, b"", 0
    try:
        while not progress.ending and rows < last_row and (before := instance.step) < budget.last_step:
            if before >= COMPARED_STEPS and (not searching or instance.own_seeds or before >= SEARCHED_STEPS):
                break
            last_step = min(before - before % COMPARED_STEPS + COMPARED_STEPS, budget.last_step)
            progress = instance.advance(config, last_step, last_row)
            transitions += progress.transitions if before < COMPARED_STEPS else b""
            rows += len(progress.rows)
        return transitions, dict(instance.own_seeds)
    finally:
        instance.end()


def _mentions_seeds(snapshot: Snapshot) -> bool:
    """Whether a program has a call that looks as if it set a seed."""
    calls = (each for each in snapshot.nodes() if isinstance(each, ast.Call) and (each.args or each.keywords))
    return any(re.search(r"seed[(=]|default_rng\(|Random(State)?\(", ast.unparse(each)) for each in calls)


def other_inputs(config: Config) -> str:
    """Checksums, as JSON, of the extra files that a user's program read while running, to notice later changes."""
    program = program_of(config)
    if not (program and program.snapshot and program.reads_other_files):
        return ""
    return json.dumps(program.snapshot.versions())


def inputs_have_changed(config: Config, inputs: str) -> bool:
    """Whether any of the extra files that a user's program read in a stored run has changed since."""
    program = program_of(config) if inputs else None
    if not (program and (snapshot := program.snapshot)):
        return False
    recorded = json.loads(inputs)
    snapshot.add(os.path.normpath(snapshot.path.parent / name) for name in recorded)
    return not recorded.items() <= snapshot.versions().items()
