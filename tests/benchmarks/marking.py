"""Marking a class of 120 from Moodle's zip, and the share of that which is the students' own code."""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from mcgui.sweeps.scheduler import worker_count
from tests.benchmarks.commands import timed
from tests.checking.students import N_STEP, N_STEP_IN_ACT, edited
from tests.marking.downloads import zipped

TICK = 0.01
# Each agent imports this. At every tick of processor time with the agent's file on the stack, it adds a byte to a file.
SAMPLER = """
import posix, signal

log = posix.open({log!r}, posix.O_WRONLY | posix.O_APPEND)

def sample(_, frame):
    while frame and not frame.f_code.co_filename.endswith("/agent.py"):
        frame = frame.f_back
    if frame:
        posix.write(log, b".")

signal.signal(signal.SIGPROF, sample)
signal.setitimer(signal.ITIMER_PROF, {tick}, {tick})
"""


def sparse(text):
    return edited(
        text,
        ("self.task.features(state) @ self.weights", "self.weights[self.task.active(state)].sum(axis=0)"),
        ("self.weights[:, action] +=", "self.weights[self.task.active(state), action] +="),
        ("[action]) * self.task.features(state)", "[action])"),
    )


KINDS = [
    *(sparse(N_STEP), sparse(N_STEP_IN_ACT), N_STEP) * 2,
    sparse(edited(N_STEP, ("step_size / task.tilings", "step_size"))),
    sparse(edited(N_STEP, ("0.0 if terminated else", ""))),
    sparse(edited(N_STEP, (">= self.n or", "> self.n or"))),
    sparse(edited(N_STEP, (" or (self.window and (terminated or truncated))", ""))),
    sparse(edited(N_STEP, ("self.move(*self.window.pop(0)[:2], target)", "self.window.pop(0)"))),
    edited(N_STEP, ("* ahead", "* max(self.values(next_state)) * (not terminated)")),
]


def marking(folder, count, sampler=SAMPLER):
    """The seconds that marking so many students into the folder takes, and their rows."""
    files = {}
    for number in range(count):
        own = f"Student {number}_{1000 + number}_assignsubmission_file"
        files[f"{own}/agent.py"] = f"import sampler  # {number}\n{KINDS[number % len(KINDS)]}"
        files[f"{own}/sampler.py"] = sampler.format(log=str(folder / "ticks"), tick=TICK)
    (folder / "class.zip").write_bytes(zipped(files))
    (folder / "ticks").write_bytes(b"")
    command = [sys.executable, "-m", "mcgui", "check", "exercise-n-step-sarsa", folder / "class.zip", "--json"]
    done = []
    seconds = timed(lambda: done.append(subprocess.run([*command, "--out", folder / "marks"], stdout=subprocess.PIPE)))
    return seconds, json.loads(done[0].stdout)["students"]


def measure():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        seconds, students = marking(folder, 120)
        verdicts = Counter(each["verdict"] for each in students)
        share = TICK * (folder / "ticks").stat().st_size / (seconds * worker_count(None))
        yield "120 submissions of `exercise-n-step-sarsa`", f"{seconds:.0f} s", "90 s on two cores"
        yield "their verdicts", ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items()), "60 of each"
        yield "the cores' time in the students' code, with their calls of `task`", f"{share:.0%}", "67%"
        yield "the same class and one late student", f"{marking(folder, 121)[0]:.1f} s", ""
