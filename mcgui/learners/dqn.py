"""A deep Q-network (Mnih and others, 2015) with replay, a target network and n-step returns."""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from mcgui.core.arithmetic import clip
from mcgui.core.compiled import kernel
from mcgui.core.parameters import parameter
from mcgui.core.random import Purpose, new_stream, uniform
from mcgui.core.records import Array, Record, new_record, record_type
from mcgui.core.space import ACTION_NAMES, ACTIONS, Track
from mcgui.core.working import Equation, Table, WeightRule, Working
from mcgui.learners.parts import network
from mcgui.learners.parts.base import discount, step_size
from mcgui.learners.parts.network import (
    Activations,
    ReluNetwork,
    Slopes,
    adam_step,
    backpropagate,
    refresh_target,
    run_forward,
)
from mcgui.learners.parts.online import OnlineSettings, Schedule, Seen, Step, epsilon, moment_at, record_error
from mcgui.learners.parts.policy import best_value

EXPERIENCE = record_type(
    position=np.float64,
    velocity=np.float64,
    next_position=np.float64,
    next_velocity=np.float64,
    rewards=np.float64,
    next_weight=np.float64,
    action=np.int64,
)
COUNTS = record_type(steps=np.int64, stored=np.int64, updates=np.int64, updated=np.bool_)
VALUE_SCALE = 10.0


class Dqn(NamedTuple):
    q: ReluNetwork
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
        return actions.min() >= 0 and actions.max() < ACTIONS and min(counts.stored, counts.updates) >= 0

    @kernel
    def learn(self, step: Step, updates: Array) -> float:
        oldest = step.time + 1 - self.n
        for time in range(max(oldest, 0), step.time + 1 if step.ends_episode else oldest + 1):
            self.remember(step, time)
        self.counts.steps += 1
        self.counts.updated = self.counts.steps % self.update_every == 0 and self.counts.stored >= len(self.drawn)
        if not self.counts.updated:
            return 0.0
        # The network is called from here, not from helpers: each level above it compiles its code once more.
        self.draw_minibatch()
        run_forward(self.q.layers, np.int64(network.TARGET), self.ahead)
        run_forward(self.q.layers, np.int64(network.WEIGHTS), self.batch)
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
        first, last = moment_at(step.trail, time), moment_at(step.trail, step.time + 1)
        kept.position, kept.velocity, kept.action = first.position, first.velocity, first.action
        kept.next_position, kept.next_velocity = last.position, last.velocity
        kept.rewards, kept.next_weight = 0.0, 0.0 if step.terminated else 1.0
        for later in range(step.time + 1, time, -1):
            kept.rewards = moment_at(step.trail, later).reward + self.discount * kept.rewards
            kept.next_weight *= self.discount

    @kernel
    def draw_minibatch(self) -> None:
        for i in range(len(self.drawn)):
            self.drawn[i] = int(uniform(self.stream) * min(self.counts.stored, len(self.memory)))
            kept = self.memory[self.drawn[i]]
            self.q.set_input(self.batch.inputs[i], kept.position, kept.velocity)
            self.q.set_input(self.ahead.inputs[i], kept.next_position, kept.next_velocity)

    @kernel
    def find_errors(self, updates: Array) -> None:
        """δ = Σ γR + γⁿ max q_target(S′, ·) − q(S, A), and the slope of the mean Huber loss."""
        for i in range(len(self.drawn)):
            kept, next_value = self.memory[self.drawn[i]], best_value(self.q.output_values(self.ahead.outputs[i]))
            estimate = self.q.value_scale * self.batch.outputs[i, kept.action]
            error = record_error(updates[i], estimate, next_value, kept.rewards + kept.next_weight * next_value)
            slope = -clip(error, -1.0, 1.0) * self.q.value_scale / len(self.drawn)
            for action in range(ACTIONS):
                self.slopes.outputs[i, action] = slope if action == kept.action else 0.0


class DqnSettings(OnlineSettings):
    kind: ClassVar[str] = "dqn"
    title: ClassVar[str] = "DQN"
    idea: ClassVar[str] = (
        "Q-learning on a ReLU network, steadied by replaying old steps against a frozen copy of itself."
    )
    default_run: ClassVar[dict[str, int]] = {"episodes": 1500}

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
    epsilon_decay: float = parameter(0.999, "ε decay", "The factor on ε after each episode.", live=True, ge=0, le=1)
    step_size_decay: float = parameter(0.998, "α decay", "The factor on α after each episode.", live=True, ge=0, le=1)

    @property
    def updates_per_step(self) -> int:
        return self.batch_size

    def weight_count(self, features: Any) -> int:
        return 3 * self.hidden + (self.hidden + 1) * (self.hidden + ACTIONS)

    def schedule(self, features: Any) -> Schedule:
        return Schedule(self.epsilon, self.step_size, self.epsilon_decay, self.step_size_decay)

    def build(self, features: Any, track: Track, seed: int) -> Dqn:
        return Dqn(
            ReluNetwork.random(track, self.hidden, VALUE_SCALE, seed),
            self.discount,
            self.n,
            self.update_every,
            self.target_every,
            np.zeros(self.memory, EXPERIENCE),
            np.zeros(self.batch_size, np.int64),
            Activations.ones(self.batch_size, self.hidden),
            Activations.ones(self.batch_size, self.hidden),
            Slopes.zeros(self.batch_size, self.hidden),
            new_record(COUNTS),
            new_stream(seed, Purpose.REPLAY),
        )

    def explain(self, seen: Seen) -> Working:
        dqn: Dqn = seen.learner
        if not dqn.counts.updated:
            note = (
                f"This step was only remembered. The network learns every {self.update_every} steps, from a minibatch."
            )
            return Working([], None, notes=[note])
        batch, first = dqn.memory[dqn.drawn], seen.updates[0]
        terms = {"Σ γR": batch[0].rewards, "γ^{n}": batch[0].next_weight, "max q_{target}": first.next_value}
        equations = [
            Equation("U", "[Σ γR] + [γ^{n}] × [max q_{target}]", terms, first.target, "For the first step replayed."),
            Equation("δ", "[U] − [q]", {"U": first.target, "q": first.estimate}, first.error),
        ]
        rows = [
            (kept.position, kept.velocity, ACTION_NAMES[kept.action], update.target, update.error)
            for kept, update in zip(batch, seen.updates, strict=True)
        ]
        adam = {
            "α": seen.step.step_size,
            "m": dqn.q.flat(network.MEAN) / (1 - network.MEAN_DECAY**dqn.counts.updates),
            "√v": np.sqrt(dqn.q.flat(network.SQUARE) / (1 - network.SQUARE_DECAY**dqn.counts.updates)),
            "η": network.ADAM_FLOOR,
        }
        return Working(
            equations,
            WeightRule("−[α] × [m] / ([√v] + [η])", adam),
            [Table("The minibatch", ("position", "velocity", "A", "U", "δ"), rows)],
            ["m and v are Adam's running means of the loss's gradient and of its square."],
        )
