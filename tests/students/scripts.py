"""Small scripts in the shapes that students write, and ways to run them in mcgui and under plain Python."""

import subprocess
import sys
from textwrap import dedent

from mcgui.runs.starting import new_run
from mcgui.students.describing import ProgramFile, with_program
from mcgui.training.presets import preset

CAR = """\
import gymnasium as gym, numpy as np
env = gym.make("MountainCar-v0", max_episode_steps=20)
"""
ONE_STEP = CAR + "env.reset()\nenv.step(0)\n"


def write(path, *texts):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(map(dedent, texts)), encoding="utf-8")
    return path


def described(path, changes=None, **options):
    return with_program(preset("sarsa").config, ProgramFile.of(path, **options), changes)


def finished(path, changes=None, **options):
    run = new_run(described(path, changes, **options))
    run.advance()
    return run


def printed(run):
    return [each.text for each in run.printed]


def printed_by_python(path, python=sys.executable):
    return subprocess.check_output([python, "-B", path], cwd=path.parent, encoding="utf-8").splitlines()


def transitions(run):
    return run.recording.transitions.read(0, run.step).tobytes()


def contents(folder):
    return {each: each.is_file() and each.read_bytes() for each in folder.rglob("*")}
