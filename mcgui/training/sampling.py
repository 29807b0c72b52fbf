"""Sampling transitions for the batch methods: from uniformly drawn states, or from ε-greedy episodes."""

import numpy as np

from mcgui.core.random import uniform
from mcgui.core.records import Array, Record, record_type
from mcgui.core.space import Plane, State
from mcgui.envs.base import Problem
from mcgui.jit.decorators import entry, kernel
from mcgui.jit.rows import store_row
from mcgui.learners.parts.online import ValueFunction
from mcgui.learners.parts.policy import choose

SAMPLE = record_type(
    state=(np.float64, (2,)), next_state=(np.float64, (2,)), reward=np.float64, action=np.uint8, terminated=np.bool_
)


@kernel
def _try_action(problem: Problem, state: State, action: int, world: Record, sample: Record) -> State:
    """Take one action in a state, write the transition to `sample`, and return the next state."""
    next_state, sample.reward, sample.terminated = problem.step(state, action, world)
    sample.action = action
    store_row(sample.state, state)
    store_row(sample.next_state, next_state)
    return next_state


@entry
def sample_uniformly(problem: Problem, plane: Plane, actions: int, world: Record, samples: Array) -> None:
    """Fill `samples` with transitions from uniformly drawn states, trying every action in each."""
    for first in range(0, len(samples), actions):
        state = plane.from_unit_square(uniform(world), uniform(world))
        for action in range(actions):
            _try_action(problem, state, action, world, samples[first + action])


@entry
def sample_drives(
    problem: Problem, limit: int, q: ValueFunction, epsilon: float, world: Record, choices: Record, samples: Array
) -> None:
    """Fill `samples` with the transitions of ε-greedy episodes, for a batch method."""
    state, time = problem.start(world), 0
    for i in range(len(samples)):
        action, _ = choose(q.values(state), epsilon, choices)
        state, time = _try_action(problem, state, action, world, samples[i]), time + 1
        if samples[i].terminated or time >= limit:
            state, time = problem.start(world), 0
