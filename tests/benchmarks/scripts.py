"""Table-based scripts through mcgui, against the same files under plain Python, and the memory of a long run."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from mcgui.runs.starting import new_run
from mcgui.students.describing import with_program
from mcgui.training.presets import preset

EPISODES, ROUNDS, LONG_RUN = 500, 3, 10_000_000
SCRIPT = """\
import random, time
from collections import defaultdict
import gymnasium as gym
import numpy as np

EPISODES = {episodes}
env = gym.make("MountainCar-v0")
low, high = env.observation_space.low, env.observation_space.high
{table}
steps, began = 0, time.{clock}()
for episode in range(EPISODES):
    state, done = cell(env.reset()[0]), False
    while not done:
        action = env.action_space.sample() if random.random() < 0.1 else np.argmax(Q[state])
        observation, reward, terminated, truncated, _ = env.step(action)
        next_state, done = cell(observation), terminated or truncated
        Q[state][action] += 0.1 * (reward + 0.95 * {best}(Q[next_state]) * (not terminated) - Q[state][action])
        state, steps = next_state, steps + 1
print(steps / (time.{clock}() - began))
"""
TABLES = {
    "An array, as in the tutorials": (
        "Q = np.zeros((21, 21, 3))\nwidth = (high - low) / 20\n"
        "def cell(s): return tuple(((s - low) / width).astype(int))",
        "np.max",
    ),
    "A dict": (
        "Q = defaultdict(lambda: np.zeros(3))\ndef cell(s): return int(s[0] * 20), int(s[1] * 300)",
        "max",
    ),
}
# On a busy computer, set this to process_time. That leaves out the host's own share, which is reported beside it.
CLOCK = os.environ.get("MCGUI_BENCHMARK_CLOCK", "perf_counter")


def through_mcgui(path):
    """The script's steps a second, and the host's processor time for each step."""
    run = new_run(with_program(preset("sarsa").config, path))
    began = time.process_time()
    run.advance()
    return float(run.printed[-1].text), (time.process_time() - began) / run.step


def megabytes():
    host = psutil.Process()
    return sum(each.memory_info().rss for each in [host, *host.children(recursive=True)]) / 2**20


def measure():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.py")
        for name, (table, best) in TABLES.items():
            path.write_text(SCRIPT.format(episodes=EPISODES, table=table, best=best, clock=CLOCK))
            rounds = [
                (*through_mcgui(path), float(subprocess.check_output([sys.executable, path]))) for _ in range(ROUNDS)
            ]
            ours, hosts, plain = zip(*rounds, strict=True)
            speed = f"{max(ours):,.0f} steps/s, {max(ours) / max(plain):.2f} times as fast"
            yield f"{name}, against Gymnasium", f"{speed}; the host takes {1e6 * min(hosts):.2f} µs a step", "1.7 times"
        path.write_text(SCRIPT.format(episodes=10**6, table=table, best=best, clock=CLOCK))
        run = new_run(with_program(preset("sarsa").config, path))
        run.advance(LONG_RUN // 10)
        early = megabytes()
        run.advance(LONG_RUN - run.step)
        yield "Memory of all processes after 1 and 10 million steps", f"{early:.0f} and {megabytes():.0f} MB", "bounded"
