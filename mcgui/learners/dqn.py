"""A deep Q-network (Mnih and others, 2015) with replay, a target network and n-step returns."""

from typing import ClassVar, NamedTuple

import numpy as np

from mcgui.core.arithmetic import clip
from mcgui.core.compiled import kernel
from mcgui.core.derivation import Derivation, Equation, Table, WeightRule
from mcgui.core.parameters import parameter
from mcgui.core.random import Purpose, new_stream, uniform
from mcgui.core.records import Array, Record, new_record, record_type
from mcgui.core.rows import largest, store_row
from mcgui.core.space import State
from mcgui.learners.parts import network
from mcgui.learners.parts.action_values import ActionValueSettings, Choice, choice
from mcgui.learners.parts.base import Setup, discount, epsilon, step_size
from mcgui.learners.parts.network import (
    Activations,
    LayerWeights,
    ReluNetwork,
    Slopes,
    adam_step,
    backpropagate,
    refresh_target,
    run_forward,
)
from mcgui.learners.parts.online import FinishedStep, Step, record_error
from mcgui.learners.parts.policy import EpsilonGreedy
from mcgui.learners.parts.schedules import decay

EXPERIENCE = record_type(
    state=(np.float64, (2,)),
    next_state=(np.float64, (2,)),
    rewards=np.float64,
    next_weight=np.float64,
    action=np.int64,
)
COUNTS = record_type(steps=np.int64, stored=np.int64, updates=np.int64, updated=np.bool_)
VALUE_SCALE = 10.0


class Dqn(NamedTuple):
    q: ReluNetwork
    policy: EpsilonGreedy
    discount: float
    n: int
    update_every: int
    target_every: int
    memory: Array
    drawn: Array  # Where in the memory the latest minibatch came from.
    batch: Activations
    ahead: Activations  # Of the target network, in the states that followed.
    slopes: Slopes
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
        self.policy.look_ahead(self.q, step)
        oldest = step.time + 1 - self.n
        for time in range(max(oldest, 0), step.time + 1 if step.ends_episode else oldest + 1):
            self.remember(step, time)
        self.counts.steps += 1
        self.counts.updated = self.counts.steps % self.update_every == 0 and self.counts.stored >= len(self.drawn)
        if not self.counts.updated:
            return 0.0
        self.draw_minibatch()
        run_forward(self.q.layers, network.TARGET, self.ahead)
        run_forward(self.q.layers, network.WEIGHTS, self.batch)
        self.find_errors(updates)
        self.counts.updates += 1
        backpropagate(self.q.layers, self.batch, self.slopes)
        adam_step(self.q.layers, step.step_size, self.counts.updates)
        if self.counts.updates % self.target_every == 0:
            refresh_target(self.q.layers)
        return updates[0].error

    @kernel
    def remember(self, step: Step, time: int) -> None:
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
        for i in range(len(self.drawn)):
            self.drawn[i] = int(uniform(self.stream) * min(self.counts.stored, len(self.memory)))
            kept = self.memory[self.drawn[i]]
            self.q.set_input(self.batch.inputs[i], kept.state)
            self.q.set_input(self.ahead.inputs[i], kept.next_state)

    @kernel
    def find_errors(self, updates: Array) -> None:
        """δ = Σ γR + γⁿ max q_target(S′, ·) − q(S, A), and the slope of the mean Huber loss."""
        for i in range(len(self.drawn)):
            kept, next_value = self.memory[self.drawn[i]], largest(self.q.output_values(self.ahead.outputs[i]))
            estimate = self.q.value_scale * self.batch.outputs[i, kept.action]
            error = record_error(updates[i], estimate, next_value, kept.rewards + kept.next_weight * next_value)
            slope = -clip(error, -1.0, 1.0) * self.q.value_scale / len(self.drawn)
            for action in range(len(self.q.zeros)):
                self.slopes.outputs[i, action] = slope if action == kept.action else 0.0


class DqnSettings(ActionValueSettings):
    kind: ClassVar[str] = "dqn"
    title: ClassVar[str] = "DQN"
    idea: ClassVar[str] = (
        "Q-learning on a ReLU network, steadied by replaying old steps against a frozen copy of itself."
    )
    default_run: ClassVar[dict[str, int]] = {"episodes": 1500}
    bytes_per_weight: ClassVar[int] = 4

    step_size: float = step_size(0.002, "Adam's learning rate.")
    epsilon: float = epsilon(0.1)
    discount: float = discount(0.995)
    n: int = parameter(6, "Steps ahead", "Real rewards in each target.", symbol="n", ge=1, le=512)
    hidden: int = parameter(64, "Hidden units", "In each of the two hidden layers.", ge=1, le=512)
    batch_size: int = parameter(64, "Minibatch", "Remembered steps in each update.", ge=1, le=1024)
    memory: int = parameter(100_000, "Memory", "How many of the latest steps can be replayed.", ge=1, le=2_000_000)
    update_every: int = parameter(2, "Update every", "Steps between updates.", live=True, ge=1, le=10_000)
    # Optimism explores only while the values are still falling, and each copy lets them fall by n more steps.
    target_every: int = parameter(
        800, "Target every", "Updates between copies to the target network.", live=True, ge=1, le=1_000_000
    )
    epsilon_decay: float = decay("ε", 0.999)
    step_size_decay: float = decay("α", 0.998)
    choice: Choice = choice()

    @property
    def updates_per_step(self) -> int:
        return self.batch_size

    def weight_count(self, setup: Setup) -> int:
        return 3 * self.hidden + (self.hidden + 1) * (self.hidden + setup.env.action_count)

    def weights_of(self, agent: Dqn, setup: Setup) -> LayerWeights:
        return LayerWeights(agent.q.layers, setup.env.action_names)

    def build(self, setup: Setup) -> Dqn:
        shape = self.batch_size, self.hidden, setup.env.action_count
        return Dqn(
            ReluNetwork.random(setup, self.hidden, VALUE_SCALE),
            self.build_policy(setup),
            self.discount,
            self.n,
            self.update_every,
            self.target_every,
            np.zeros(self.memory, EXPERIENCE),
            np.zeros(self.batch_size, np.int64),
            Activations.ones(*shape),
            Activations.ones(*shape),
            Slopes.zeros(*shape),
            new_record(COUNTS),
            new_stream(setup.seed, Purpose.REPLAY),
        )

    def explain(self, finished: FinishedStep) -> Derivation:
        dqn: Dqn = finished.agent
        if not dqn.counts.updated:
            note = (
                f"This step was only remembered. The network learns every {self.update_every} steps, from a minibatch."
            )
            return Derivation([], None, notes=[note])
        batch, first = dqn.memory[dqn.drawn], finished.updates[0]
        terms = {"Σ γR": batch[0].rewards, "γ^{n}": batch[0].next_weight, "max q_{target}": first.next_value}
        equations = [
            Equation("U", "[Σ γR] + [γ^{n}] × [max q_{target}]", terms, first.target, "For the first step replayed."),
            Equation("δ", "[U] − [q]", {"U": first.target, "q": first.estimate}, first.error),
        ]
        rows = [
            (*kept.state, finished.env.action_names[kept.action], update.target, update.error)
            for kept, update in zip(batch, finished.updates, strict=True)
        ]
        adam = {
            "α": finished.step.step_size,
            "m": finished.weights.flat(network.MEAN) / (1 - network.MEAN_DECAY**dqn.counts.updates),
            "√v": np.sqrt(finished.weights.flat(network.SQUARE) / (1 - network.SQUARE_DECAY**dqn.counts.updates)),
            "η": network.ADAM_FLOOR,
        }
        return Derivation(
            equations,
            WeightRule("−[α] × [m] / ([√v] + [η])", adam),
            [Table("The minibatch", (*finished.env.axis_names, "A", "U", "δ"), rows)],
            ["m and v are Adam's running means of the loss's gradient and of its square."],
        )
