"""Transitions for the batch methods: from uniform states, or from ε-greedy drives."""

from typing import Any

import numpy as np

from mcgui.core.compiled import entry, kernel
from mcgui.core.random import uniform
from mcgui.core.records import Array, Record, record_type
from mcgui.core.space import ACTIONS, LEFT_WALL, TOP_SPEED
from mcgui.envs.car import Car
from mcgui.learners.parts.policy import choose

SAMPLE = record_type(
    position=np.float64,
    velocity=np.float64,
    next_position=np.float64,
    next_velocity=np.float64,
    reward=np.float64,
    action=np.uint8,
    terminated=np.bool_,
)


@kernel
def _try_action(car: Car, position: float, velocity: float, action: int, world: Record, sample: Record) -> None:
    sample.position, sample.velocity, sample.action = position, velocity, action
    moved = car.move(position, velocity, action, car.draw_noise(world))
    sample.next_position, sample.next_velocity, sample.reward, sample.terminated = moved


@entry
def sample_uniformly(car: Car, world: Record, samples: Array) -> None:
    """Three samples in a row share a state, one for each action."""
    for first in range(0, len(samples), ACTIONS):
        position, velocity = LEFT_WALL + car.track.length * uniform(world), TOP_SPEED * (2 * uniform(world) - 1)
        for action in range(ACTIONS):
            _try_action(car, position, velocity, action, world, samples[first + action])


@entry
def sample_drives(car: Car, q: Any, epsilon: float, world: Record, choices: Record, samples: Array) -> None:
    position, velocity, time = car.draw_start(world), 0.0, 0
    for i in range(len(samples)):
        sample = samples[i]
        _try_action(car, position, velocity, choose(q.values(position, velocity), epsilon, choices)[0], world, sample)
        position, velocity, time = sample.next_position, sample.next_velocity, time + 1
        if sample.terminated or time >= car.max_steps:
            position, velocity, time = car.draw_start(world), 0.0, 0
