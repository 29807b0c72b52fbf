"""Facts about a problem that need no learning: bounds on its values, and how a simple rocking policy does."""

import functools
import math
from typing import NamedTuple

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.random import Purpose, new_stream
from mcgui.envs.base import ProblemSettings
from mcgui.envs.car import FORWARD, REVERSE
from mcgui.training.sampling import SAMPLE, sample_uniformly

LONGEST_ROCKING = 5000
_SAMPLED_STATES = 5000


class Rocking(NamedTuple):
    """The result of one episode of the baseline policy that always accelerates in the direction of motion."""

    steps: int
    episode_return: float


@functools.lru_cache(maxsize=64)
def rocking(env: ProblemSettings) -> Rocking | None:
    """Run one episode that always accelerates in the direction of motion. None if there is no car or it fails."""
    if Has.HILL not in env.offers:
        return None
    problem, state, stream, total = env.build(), env.usual_start, new_stream(0, Purpose.EVALUATION), 0.0
    with np.errstate(over="ignore"):
        for step in range(1, LONGEST_ROCKING + 1):
            state, reward, arrived = problem.step(state, FORWARD if state[1] >= 0 else REVERSE, stream)
            total += reward
            if arrived:
                return Rocking(step, total)
    return None


def drive_length(env: ProblemSettings) -> int:
    """The length of a good episode: the steps of always accelerating along the velocity (at least 50), or 125."""
    drive = rocking(env)
    return max(drive.steps, 50) if drive else 125  # A start beside the goal does not shorten the first wanderings.


@functools.lru_cache(maxsize=64)
def possible_values(env: ProblemSettings, discount: float) -> tuple[float, float]:
    """The lowest and highest value that any policy could have, from the problem's rewards. The range includes zero."""
    samples = np.zeros(_SAMPLED_STATES * env.action_count, SAMPLE)
    sample_uniformly(env.build(), env.plane, env.action_count, new_stream(0, Purpose.EVALUATION), samples)
    rewards, ends = samples["reward"], samples["terminated"]
    last = rewards[ends] if ends.any() else np.array([-env.reward_scale, env.reward_scale])

    def furthest(sign: int) -> float:
        each = float((sign * rewards[~ends]).max(initial=0))
        forever = each / (1 - discount) if discount < 1 else math.inf if each else 0.0
        return sign * max(forever, float((sign * last).max()))

    return furthest(-1), furthest(1)
