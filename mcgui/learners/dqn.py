"""A deep Q-network (Mnih and others, 2015) with replay, a target network and n-step returns."""

from dataclasses import replace
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.parameters import parameter
from mcgui.core.random import Purpose, new_stream, uniform
from mcgui.core.records import Array, Record, new_record, record_type
from mcgui.core.space import Plane, State
from mcgui.jit.arithmetic import clip
from mcgui.jit.decorators import kernel
from mcgui.jit.rows import largest, store_row
from mcgui.learners.parts import network
from mcgui.learners.parts.action_values import ActionValueSettings, Choice, choice
from mcgui.learners.parts.base import Setup, discount, epsilon, step_size
from mcgui.learners.parts.derivation import Derivation, Equation, Table, UpdatedPair, WeightRule, number
from mcgui.learners.parts.network import Activations, Gradients, LayerWeights, ReluNetwork
from mcgui.learners.parts.online import FinishedStep, Step, record_error
from mcgui.learners.parts.policy import EpsilonGreedy
from mcgui.learners.parts.schedules import Schedules, decay

EXPERIENCE = record_type(
    state=(np.float64, (2,)),
    next_state=(np.float64, (2,)),
    rewards=np.float64,
    next_weight=np.float64,
    action=np.int64,
)
COUNTS = record_type(steps=np.int64, stored=np.int64, updates=np.int64, updated=np.bool_)
UNSCALED = Plane.between((-2, -2), (2, 2))  # The input box that leaves a state as it is.


class Dqn(NamedTuple):
    """The compiled agent that acts and learns with a deep Q-network."""

    q: ReluNetwork
    policy: EpsilonGreedy
    discount: float
    n: int
    warm_up: int
    update_every: int
    updates_per_round: int
    target_every: int
    target_steps: int
    gradient_limit: float
    memory: Array
    drawn: Array  # Where in the memory the latest minibatch came from.
    batch: Activations
    ahead: Activations  # Of the target network, in the states that followed.
    slopes: Gradients
    counts: Record
    stream: Record

    def is_sound(self) -> bool:
        actions, counts = self.memory["action"], self.counts
        return actions.min() >= 0 and actions.max() < len(self.q.zeros) and min(counts.stored, counts.updates) >= 0

    @kernel
    def act(self, time: int, state: State, epsilon: float) -> int:
        return self.policy.act(self.q, time, state, epsilon)

    @kernel
    def learn(self, step: Step, updates: Array) -> float:
        if self.policy.chooses_first:
            self.policy.look_ahead(self.q, step)
        else:
            self.q.see(step.time + 1, step.next_state)
        oldest, counts = step.time + 1 - self.n, self.counts
        for time in range(max(oldest, 0), step.time + 1 if step.ends_episode else oldest + 1):
            self.remember(step, time)
        counts.steps += 1
        if self.target_steps and counts.steps % self.target_steps == 0:
            network.refresh_target(self.q.layers)
        is_ready = counts.steps > self.warm_up and counts.stored >= len(self.drawn)
        counts.updated = is_ready and counts.steps % self.update_every == 0
        error = 0.0
        for _ in range(self.updates_per_round if counts.updated else 0):
            error = self.replay(step.step_size, updates)
        return error

    @kernel
    def replay(self, step_size: float, updates: Array) -> float:
        """Make one gradient update on a minibatch drawn from the replay memory, and return its first error."""
        self.draw_minibatch()
        network.run_forward(self.q.layers, network.TARGET, self.ahead)
        network.run_forward(self.q.layers, network.WEIGHTS, self.batch)
        error = self.find_errors(updates)
        self.counts.updates += 1
        network.backpropagate(self.q.layers, self.batch, self.slopes)
        if self.gradient_limit:
            network.clip_gradient(self.q.layers, self.gradient_limit)
        network.adam_step(self.q.layers, step_size, self.counts.updates)
        if not self.target_steps and self.counts.updates % self.target_every == 0:
            network.refresh_target(self.q.layers)
        return error

    @kernel
    def remember(self, step: Step, time: int) -> None:
        """Store the n-step transition from `time` to the latest step in the replay memory."""
        kept = self.memory[self.counts.stored % len(self.memory)]
        self.counts.stored += 1
        kept.action = step.trail.action(time)
        store_row(kept.state, step.trail.state(time, step.state))
        store_row(kept.next_state, step.next_state)
        kept.rewards, kept.next_weight = 0.0, 0.0 if step.terminated else 1.0
        for later in range(step.time + 1, time, -1):
            kept.rewards = step.trail.reward(later) + self.discount * kept.rewards
            kept.next_weight *= self.discount

    @kernel
    def draw_minibatch(self) -> None:
        """Draw transitions from the replay memory, and make their states the two networks' inputs."""
        for i in range(len(self.drawn)):
            self.drawn[i] = int(uniform(self.stream) * min(self.counts.stored, len(self.memory)))
            kept = self.memory[self.drawn[i]]
            self.q.set_input(self.batch.inputs[i], kept.state)
            self.q.set_input(self.ahead.inputs[i], kept.next_state)

    @kernel
    def find_errors(self, updates: Array) -> float:
        """Find each replayed step's error, and from it the gradient of the mean Huber loss at the outputs.

        δ = Σ γR + γⁿ max q_target(S′, ·) − q(S, A). The first step's is returned.
        """
        error = 0.0
        for i in range(len(self.drawn) - 1, -1, -1):  # Backwards, to end with the first.
            kept, next_value = self.memory[self.drawn[i]], largest(self.q.output_values(self.ahead.outputs[i]))
            estimate = self.q.value_scale * self.batch.outputs[i, kept.action]
            error = record_error(updates[i], estimate, next_value, kept.rewards + kept.next_weight * next_value)
            slope = -clip(error, -1.0, 1.0) * self.q.value_scale / len(self.drawn)
            for action in range(len(self.q.zeros)):
                self.slopes.outputs[i, action] = slope if action == kept.action else 0.0
        return error


class DqnSettings(ActionValueSettings):
    """The parameters of the deep Q-network, and how to build and explain it."""

    kind: ClassVar[str] = "dqn"
    title: ClassVar[str] = "DQN"
    idea: ClassVar[str] = "Q-learning with a ReLU network, made stable by experience replay and a target network."
    default_run: ClassVar[dict[str, int]] = {"episodes": 1500}
    bytes_per_weight: ClassVar[int] = 4

    step_size: float = step_size(0.002, "Adam's learning rate.")
    epsilon: float = epsilon(0.1)
    discount: float = discount(0.995)
    n: int = parameter(6, "Steps ahead", "The number of rewards in the n-step return.", symbol="n", ge=1, le=512)
    hidden: int = parameter(64, "Hidden units", "Units in each of the two hidden layers.", ge=1, le=512)
    batch_size: int = parameter(64, "Minibatch", "The number of transitions replayed in each update.", ge=1, le=1024)
    memory: int = parameter(100_000, "Memory", "The size of the replay buffer, in transitions.", ge=1, le=2_000_000)
    update_every: int = parameter(2, "Update every", "Steps between rounds of updates.", live=True, ge=1, le=10_000)
    # Optimism explores only while the values are still falling, and each copy lets them fall by n more steps.
    target_every: int = parameter(
        800, "Target every", "The target network is refreshed after this many updates.", live=True, ge=1, le=1_000_000
    )
    target_steps: int = parameter(
        0,
        "Target steps",
        "If above 0, the target network is refreshed after this many steps, and Target every is ignored.",
        live=True,
        ge=0,
        le=10**9,
    )
    updates_per_round: int = parameter(
        1, "Updates per round", "How many minibatches each round learns from.", live=True, ge=1, le=256
    )
    warm_up: int = parameter(
        0, "Warm-up", "For this many steps at first, actions are random and nothing is learned.", ge=0, le=10**9
    )
    gradient_limit: float = parameter(
        0.0, "Gradient limit", "The gradient's norm is clipped to this. 0 turns clipping off.", live=True, ge=0, le=1e6
    )
    inputs: Literal["scaled", "raw"] = parameter(
        "scaled", "Inputs", "The network reads each axis scaled to [−2, 2], or the state as it is."
    )
    value_scale: float = parameter(10.0, "Output scale", "q is this times the network's output.", ge=0.01, le=1000)
    epsilon_decay: float = decay("ε", 0.999)
    step_size_decay: float = decay("α", 0.998)
    choice: Choice = choice()

    @property
    def offers(self) -> Has:
        return super().offers | Has.NETWORK

    @property
    def updates_per_step(self) -> int:
        return self.batch_size

    @property
    def weight_meaning(self) -> object:
        return self.kind, self.inputs, self.value_scale

    def schedules(self, setup: Setup) -> Schedules:
        usual = super().schedules(setup)
        return usual._replace(epsilon=usual.epsilon._replace(warm_up=self.warm_up))

    def weight_count(self, setup: Setup) -> int:
        return 3 * self.hidden + (self.hidden + 1) * (self.hidden + setup.env.action_count)

    def weights_of(self, agent: Dqn, setup: Setup) -> LayerWeights:
        return LayerWeights(agent.q.layers, setup.env.action_names)

    def build(self, setup: Setup) -> Dqn:
        shape = self.batch_size, self.hidden, setup.env.action_count
        input_box = setup.plane if self.inputs == "scaled" else UNSCALED
        return Dqn(
            ReluNetwork.random(setup, self.hidden, input_box, self.value_scale),
            self.build_policy(setup),
            self.discount,
            self.n,
            self.warm_up,
            self.update_every,
            self.updates_per_round,
            self.target_every,
            self.target_steps,
            self.gradient_limit,
            np.zeros(self.memory, EXPERIENCE),
            np.zeros(self.batch_size, np.int64),
            Activations.ones(*shape),
            Activations.ones(*shape),
            Gradients.zeros(*shape),
            new_record(COUNTS),
            new_stream(setup.seed, Purpose.REPLAY),
        )

    def explain(self, finished: FinishedStep) -> Derivation:
        dqn: Dqn = finished.agent
        if not dqn.counts.updated:
            return Derivation(
                [],
                None,
                notes=[f"This step was stored in the replay buffer, and made no update. {self._why_no_update(dqn)}"],
            )
        batch, first = dqn.memory[dqn.drawn], finished.updates[0]
        terms = {"Σ γR": batch[0].rewards, "γ^{n}": batch[0].next_weight, "max q_{target}": first.next_value}
        equations = [
            Equation(
                "U",
                "[Σ γR] + [γ^{n}] × [max q_{target}]",
                terms,
                first.target,
                "For the first transition of the minibatch.",
            ),
            Equation("δ", "[U] − [q]", {"U": first.target, "q": first.estimate}, first.error),
        ]
        rows = [
            (*kept.state, finished.env.action_names[kept.action], update.target, update.error)
            for kept, update in zip(batch, finished.updates, strict=True)
        ]
        adam: dict[str, Array | float] = {
            "α": finished.step.step_size,
            "m": finished.weights.flat(network.MEAN) / (1 - network.MEAN_DECAY**dqn.counts.updates),
            "√v": np.sqrt(finished.weights.flat(network.SQUARE) / (1 - network.SQUARE_DECAY**dqn.counts.updates)),
            "η": network.ADAM_FLOOR,
        }
        formula, title = "−[α] × [m] / ([√v] + [η])", "The minibatch"
        notes = ["m and v are Adam's running means of the loss's gradient and of its square."]
        if self.gradient_limit:
            notes.append(f"The gradient's norm is first clipped to {number(self.gradient_limit)}.")
        if self.updates_per_round > 1:
            last_change = -adam["α"] * adam["m"] / (adam["√v"] + adam["η"])
            adam["earlier"] = finished.weights.read(finished.indices) - finished.before - last_change
            formula, title = formula.replace("−", "[earlier] − "), "The last minibatch"
            notes.append(
                f"This step made {self.updates_per_round} updates, and the last is shown. "
                "“earlier” is the rest of the change, which the others made."
            )
        table = Table(title, (*finished.env.axis_names, "A", "U", "δ"), rows)
        pair = UpdatedPair(tuple(batch[0].state.tolist()), batch[0].action)
        return Derivation(equations, WeightRule(formula, adam), [table], notes, pair)

    def _why_no_update(self, dqn: Dqn) -> str:
        if dqn.counts.steps <= self.warm_up:
            return f"The warm-up, of random actions and no updates, lasts until step {self.warm_up:,}."
        if dqn.counts.stored < self.batch_size:
            return f"The replay buffer does not yet hold a minibatch of {self.batch_size}."
        return f"The network learns every {self.update_every} steps."

    def explain_choices(self, finished: FinishedStep) -> tuple[dict[str, str], list[Table]]:
        reasons, (values,) = super().explain_choices(finished)
        # When A′ is chosen after the update, the values of S′ are not worked out before it.
        return reasons, [values if self.choice == "before" else replace(values, rows=values.rows[:1])]
