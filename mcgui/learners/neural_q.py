"""Online Q-learning with one hidden layer that has no biases and no activation, and so is a linear function."""

from typing import ClassVar, NamedTuple

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.parameters import parameter
from mcgui.core.random import Purpose, uniforms
from mcgui.core.records import Array, aligned_zeros
from mcgui.core.space import State
from mcgui.envs.base import ProblemSettings
from mcgui.jit.arithmetic import unsigned
from mcgui.jit.decorators import kernel, summing_kernel
from mcgui.jit.rows import Row, item, largest, store_row, with_item
from mcgui.learners.parts.action_values import ActionValueSettings, Choice, choice
from mcgui.learners.parts.base import Setup, discount, epsilon, step_size
from mcgui.learners.parts.derivation import Derivation, WeightRule
from mcgui.learners.parts.network import Wiring
from mcgui.learners.parts.online import FinishedStep, Step, record_error
from mcgui.learners.parts.policy import EpsilonGreedy
from mcgui.learners.parts.schedules import decay
from mcgui.learners.parts.weights import Weights

Sums = tuple[Row, Row]  # For each of the two inputs, a sum per action.


class LinearNetwork(NamedTuple):
    """A network with one hidden layer, no biases and no activation, that gives action values."""

    zeros: Row
    hidden_weights: Array  # Input by unit.
    output_weights: Array  # Action by unit.
    product: Array  # Input by action. With no activation, the two layers act as this one matrix.
    seen: Array  # The latest two states.

    def wiring(self) -> Wiring:
        """A copy of the layers, for drawing the network."""
        matrices = self.hidden_weights.copy(), self.output_weights.T.copy()
        return Wiring(matrices, tuple(np.zeros(each.shape[1]) for each in matrices), rectified=False)

    @kernel
    def see(self, time: int, state: State) -> None:
        store_row(self.seen[time & 1], state)

    @kernel
    def values_at(self, time: int) -> Row:
        return self.values((self.seen[time & 1, 0], self.seen[time & 1, 1]))

    @kernel
    def values(self, state: State) -> Row:
        values = self.zeros
        for action in range(len(values)):
            values = with_item(values, action, self.product[0, action] * state[0] + self.product[1, action] * state[1])
        return values

    @summing_kernel
    def backpropagate(self, state: State, action: int, amount: float) -> None:
        """Add `amount` times the gradient of q(state, action) to both layers. Both gradients use the old weights.

        With inputs x and y, a hidden unit's activation is h = w_x x + w_y y, and it adds u h to the action's value.
        """
        from_x, from_y, to_action = self.hidden_weights[0], self.hidden_weights[1], self.output_weights[action]
        x, y = amount * state[0], amount * state[1]  # Each gradient is linear in the inputs, so they carry `amount`.
        sums = self.zeros, self.zeros
        for unit in range(len(to_action)):
            w_x, w_y, u = from_x[unit], from_y[unit], to_action[unit]
            new_u = u + x * w_x + y * w_y  # ∂q/∂u = h
            new_x, new_y = w_x + x * u, w_y + y * u  # ∂q/∂w = ∂q/∂h × ∂h/∂w = u × input
            to_action[unit], from_x[unit], from_y[unit] = new_u, new_x, new_y
            sums = self.sums_with_unit(sums, action, unit, new_u, new_x, new_y)
        self.store_product(sums, action)

    @summing_kernel
    def sums_with_unit(self, sums: Sums, action: int, unit: int, u: float, w_x: float, w_y: float) -> Sums:
        """Add one hidden unit's terms to the running product of the network's two weight matrices.

        The sums begin with the updated action and wrap round, so that its new weight u need not be read from memory.
        """
        (by_x, by_y), actions = sums, len(self.zeros)
        for later in range(actions):
            weight = self.output_weights[unsigned((action + later) % actions), unit] if later else u
            by_x = with_item(by_x, later, item(by_x, later) + weight * w_x)
            by_y = with_item(by_y, later, item(by_y, later) + weight * w_y)
        return by_x, by_y

    @kernel
    def store_product(self, sums: Sums, action: int) -> None:
        """Store the product of the network's two weight matrices, which gives the action values in one step."""
        for later in range(len(self.zeros)):
            column = unsigned((action + later) % len(self.zeros))
            self.product[0, column], self.product[1, column] = item(sums[0], later), item(sums[1], later)


class TwoLayerWeights(NamedTuple):
    """The WeightStore of the linear network: its weights by flat index, those of the output layer first."""

    network: LinearNetwork
    env: ProblemSettings

    def export(self) -> Weights:
        network = self.network
        return {"hidden_weights": network.hidden_weights.copy(), "output_weights": network.output_weights.T.copy()}

    def load(self, arrays: Weights) -> None:
        network = self.network
        network.hidden_weights[:], network.output_weights[:] = arrays["hidden_weights"], arrays["output_weights"].T
        network.product[:] = np.einsum("iu,au->ia", network.hidden_weights, network.output_weights)

    def read(self, indices: Array) -> Array:
        return np.append(self.network.output_weights, self.network.hidden_weights)[indices]

    def changeable(self, state: State) -> Array:
        return np.arange(self.network.output_weights.size + self.network.hidden_weights.size)

    def active_in(self, state: State) -> Array:
        return np.arange(self.network.output_weights.size).reshape(self.env.action_count, -1).T

    def name(self, index: int) -> str:
        (row, unit), actions = divmod(index, self.network.hidden_weights.shape[1]), self.env.action_names
        if row < len(actions):
            return f"unit {unit}→{actions[row]}"
        return f"{self.env.axis_names[row - len(actions)]}→unit {unit}"


class NeuralQ(NamedTuple):
    """The compiled agent that acts and learns by Q-learning on a linear network."""

    q: LinearNetwork
    policy: EpsilonGreedy
    discount: float

    @kernel
    def act(self, time: int, state: State, epsilon: float) -> int:
        return self.policy.act(self.q, time, state, epsilon)

    @kernel
    def learn(self, step: Step, updates: Array) -> float:
        values, next_value = self.q.values(step.state), largest(self.policy.look_ahead(self.q, step))
        target = step.reward + self.discount * next_value
        error = record_error(updates[0], item(values, step.action), next_value, target)
        # The loss is the mean of the outputs' squared errors, of which all but one are zero.
        self.q.backpropagate(step.state, step.action, step.step_size * (2 / len(values)) * error)
        return error


class NeuralQSettings(ActionValueSettings):
    """The parameters of Q-learning on a linear network, and how to build and explain it."""

    kind: ClassVar[str] = "neural-q"
    title: ClassVar[str] = "Linear network"
    first_views: ClassVar[tuple[str, ...]] = ("policy", "final-position")
    idea: ClassVar[str] = "Q-learning on a network with no biases and no activation. It is only a linear function."
    default_run: ClassVar[dict[str, int]] = {"episodes": 3000}
    decays_after_success_only: ClassVar[bool] = True

    hidden: int = parameter(
        200, "Hidden units", "The size of the hidden layer. At any size, the function is linear.", ge=1, le=100_000
    )
    step_size: float = step_size(0.001, "The learning rate of plain gradient descent.")
    epsilon: float = epsilon(0.3)
    discount: float = discount(0.99)
    epsilon_decay: float = decay("ε", 0.99, "each successful episode")
    step_size_decay: float = decay("α", 0.9, "each successful episode")
    choice: Choice = choice()

    @property
    def offers(self) -> Has:
        return super().offers | Has.NETWORK

    def weight_count(self, setup: Setup) -> int:
        return (2 + setup.env.action_count) * self.hidden

    def build(self, setup: Setup) -> NeuralQ:
        actions = setup.env.action_count
        hidden, output = aligned_zeros((2, self.hidden)), aligned_zeros((actions, self.hidden))
        network = LinearNetwork(setup.zeros, hidden, output, np.zeros((2, actions)), np.zeros((2, 2)))
        draws = 2 * uniforms(setup.seed, Purpose.WEIGHTS, self.weight_count(setup)).reshape(-1, self.hidden) - 1
        first = {
            "hidden_weights": draws[actions:] / np.sqrt(2),
            "output_weights": draws[:actions].T / np.sqrt(self.hidden),
        }
        TwoLayerWeights(network, setup.env).load(first)
        return NeuralQ(network, self.build_policy(setup), self.discount)

    def weights_of(self, agent: NeuralQ, setup: Setup) -> TwoLayerWeights:
        return TwoLayerWeights(agent.q, setup.env)

    def explain(self, finished: FinishedStep) -> Derivation:
        step, actions, old = finished.step, finished.env.action_count, finished.before.reshape(-1, self.hidden)
        gradient = np.zeros_like(old)
        gradient[step.action], gradient[actions:] = step.state @ old[actions:], np.outer(step.state, old[step.action])
        terms = {"α": step.step_size, "δ": finished.updates[0].error, "∂q/∂w": gradient.ravel()}
        return Derivation(
            self.one_step_equations(finished, "max q(S′, ·)"),
            WeightRule(f"[α] × 2 / {actions} × [δ] × [∂q/∂w]", terms),
            notes=[f"The 2/{actions} comes from averaging the squared error over the outputs."],
        )
