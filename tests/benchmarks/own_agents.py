"""A plain Python Sarsa agent through mcgui, against the same class in a hand-written Gymnasium loop."""

import math
import runpy
import time
from pathlib import Path

import gymnasium
import numpy as np

import mcgui

FILE = Path(__file__).parents[1] / "students" / "solutions" / "n_step_sarsa.py"
STEPS = 20_000


class DirectTask:
    """Eight offset grids, indexed by arithmetic: about as quick as a Python tile coder can be."""

    tilings, action_count, feature_count = 8, 3, 8 * 81

    def __init__(self):
        self.rng = np.random.default_rng(0)

    def active(self, state):
        position, velocity = state.tolist()
        across, up = math.floor(64 * (position + 1.2) / 1.8), math.floor(64 * (velocity + 0.07) / 0.14)
        return [81 * tiling + 9 * ((across + tiling) // 8) + (up + 3 * tiling % 8) // 8 for tiling in range(8)]


class HashingTask(DirectTask):
    """The usual kind, which takes any number of axes, and numbers each tile when it is first met."""

    def __init__(self):
        super().__init__()
        self.numbers = {}

    def active(self, state):
        quanta, found = [math.floor(64 * value / length) for value, length in zip(state, (1.8, 0.14), strict=True)], []
        for tiling in range(self.tilings):
            tile = [(quantum + (2 * axis + 1) * tiling) // self.tilings for axis, quantum in enumerate(quanta)]
            found.append(self.numbers.setdefault((tiling, *tile), len(self.numbers)))
        return found


def by_hand(task):
    env, agent = gymnasium.make("MountainCar-v0"), runpy.run_path(FILE)["Agent"](task)
    began, (state, _) = time.perf_counter(), env.reset(seed=0)
    for _ in range(STEPS):
        action = agent.act(state)
        next_state, reward, terminated, truncated, _ = env.step(action)
        agent.learn(state, action, reward, next_state, terminated, truncated)
        state = env.reset()[0] if terminated or truncated else next_state
    return STEPS / (time.perf_counter() - began)


def through_mcgui():
    return mcgui.train("sarsa", {"env.variant": "gymnasium", "run.steps": STEPS}, agent=FILE).steps_per_second


def measure():
    rounds = [(through_mcgui(), by_hand(HashingTask()), by_hand(DirectTask())) for _ in range(5)]
    ours, *theirs = np.max(rounds, axis=0)
    yield "A plain Sarsa agent through mcgui", f"{ours:,.0f} steps/s", ""
    for coder, speed in zip(("a hashing", "a directly indexed"), theirs, strict=True):
        yield f"Against a Gymnasium loop with {coder} tile coder", f"{ours / speed:.1f} times as fast", "2 times"
