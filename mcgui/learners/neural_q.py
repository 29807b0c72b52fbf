"""Online Q-learning with a 2-n-3 network that has no biases and no activation, and so is a linear function."""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from mcgui.core.compiled import kernel, summing_kernel
from mcgui.core.parameters import parameter
from mcgui.core.random import Purpose, uniforms
from mcgui.core.records import Array, aligned_zeros
from mcgui.core.space import ACTION_NAMES, ACTIONS, ActionValues, Track
from mcgui.core.working import Equation, WeightRule, Working
from mcgui.learners.parts.base import discount, step_size
from mcgui.learners.parts.online import OnlineSettings, Schedule, Seen, Step, epsilon, moment_at, record_error
from mcgui.learners.parts.policy import best_value

# The weights have a column per hidden unit. The first three rows lead to the actions; these two come from the inputs.
POSITION, VELOCITY = 3, 4
LOSS_FACTOR = 2 / 3  # The loss is the mean of three squared errors, of which two are zero.


@summing_kernel
def forward(weights: Array, position: float, velocity: float) -> ActionValues:
    reverse = coast = ahead = 0.0
    for unit in range(weights.shape[1]):
        hidden = weights[POSITION, unit] * position + weights[VELOCITY, unit] * velocity
        reverse += weights[0, unit] * hidden
        coast += weights[1, unit] * hidden
        ahead += weights[2, unit] * hidden
    return reverse, coast, ahead


@summing_kernel
def forward_one(weights: Array, position: float, velocity: float, action: int) -> float:
    output, total = weights[action], 0.0
    for unit in range(len(output)):
        total += output[unit] * (weights[POSITION, unit] * position + weights[VELOCITY, unit] * velocity)
    return total


class LinearNetwork(NamedTuple):
    weights: Array

    @kernel
    def observe(self, time: int, position: float, velocity: float) -> ActionValues:
        return forward(self.weights, position, velocity)

    @kernel
    def values(self, position: float, velocity: float) -> ActionValues:
        return forward(self.weights, position, velocity)

    @kernel
    def climb_gradient(self, position: float, velocity: float, action: int, amount: float) -> None:
        """Both layers' gradients use the old weights."""
        output, from_position, from_velocity = self.weights[action], self.weights[POSITION], self.weights[VELOCITY]
        for unit in range(len(output)):
            hidden, outgoing = from_position[unit] * position + from_velocity[unit] * velocity, output[unit]
            from_position[unit] += amount * position * outgoing
            from_velocity[unit] += amount * velocity * outgoing
            output[unit] = outgoing + amount * hidden

    def export(self) -> dict[str, Array]:
        return {"hidden_weights": self.weights[ACTIONS:].copy(), "output_weights": self.weights[:ACTIONS].T.copy()}

    def load(self, arrays: dict[str, Array]) -> None:
        self.weights[:] = np.vstack([arrays["output_weights"].T, arrays["hidden_weights"]])

    def read(self, indices: Array) -> Array:
        return self.weights.ravel()[indices]

    def changeable(self) -> Array:
        return np.arange(self.weights.size)

    def telling_weights(self, position: float, velocity: float) -> Array:
        return self.changeable().reshape(self.weights.shape)[:ACTIONS].T

    def weight_name(self, index: int) -> str:
        row, unit = divmod(index, self.weights.shape[1])
        return f"{unit}→{ACTION_NAMES[row]}" if row < ACTIONS else f"{('position', 'velocity')[row - ACTIONS]}→{unit}"


class NeuralQ(NamedTuple):
    q: LinearNetwork
    discount: float

    @kernel
    def learn(self, step: Step, updates: Array) -> float:
        state, next_value = moment_at(step.trail, step.time), best_value(step.next_values)
        estimate = forward_one(self.q.weights, state.position, state.velocity, step.action)
        error = record_error(updates[0], estimate, next_value, step.reward + self.discount * next_value)
        self.q.climb_gradient(state.position, state.velocity, step.action, step.step_size * LOSS_FACTOR * error)
        return error


class NeuralQSettings(OnlineSettings):
    kind: ClassVar[str] = "neural-q"
    title: ClassVar[str] = "Linear network"
    first_views: ClassVar[tuple[str, ...]] = ("policy", "final-position")
    idea: ClassVar[str] = "Q-learning on a network with no biases and no activation. It is only a linear function."
    default_run: ClassVar[dict[str, int]] = {"episodes": 3000}

    hidden: int = parameter(200, "Hidden units", "However many there are, the function stays linear.", ge=1, le=100_000)
    step_size: float = step_size(0.001, "The learning rate of plain gradient descent.")
    epsilon: float = epsilon(0.3)
    discount: float = discount(0.99)
    epsilon_decay: float = parameter(
        0.99, "ε decay", "The factor on ε after each successful episode.", live=True, ge=0, le=1
    )
    step_size_decay: float = parameter(
        0.9, "α decay", "The factor on α after each successful episode.", live=True, ge=0, le=1
    )

    def weight_count(self, features: Any) -> int:
        return (2 + ACTIONS) * self.hidden

    def schedule(self, features: Any) -> Schedule:
        return Schedule(self.epsilon, self.step_size, self.epsilon_decay, self.step_size_decay, after_success_only=True)

    def build(self, features: Any, track: Track, seed: int) -> NeuralQ:
        weights = aligned_zeros((2 + ACTIONS, self.hidden))
        fan_in = np.array([[self.hidden]] * ACTIONS + [[2], [2]])
        weights[:] = (2 * uniforms(seed, Purpose.WEIGHTS, weights.size).reshape(weights.shape) - 1) / np.sqrt(fan_in)
        return NeuralQ(LinearNetwork(weights), self.discount)

    def explain(self, seen: Seen) -> Working:
        step, old = seen.step, seen.before.reshape(2 + ACTIONS, self.hidden)
        state = moment_at(step.trail, step.time)
        gradient = np.zeros_like(old)
        gradient[step.action] = old[POSITION] * state.position + old[VELOCITY] * state.velocity
        gradient[ACTIONS:] = np.outer([state.position, state.velocity], old[step.action])
        terms = {"α": step.step_size, "δ": seen.updates[0].error, "∂q/∂w": gradient.ravel()}
        equations: list[Equation] = seen.one_step_equations(self.discount, "max q(S′, ·)")
        note = "The 2/3 comes from averaging the squared error over the three outputs."
        return Working(equations, WeightRule("[α] × 2 / 3 × [δ] × [∂q/∂w]", terms), notes=[note])
