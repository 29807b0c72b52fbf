"""n-step semi-gradient Sarsa: Sutton and Barto, section 10.2."""

from typing import ClassVar, NamedTuple

import numpy as np

from mcgui.core.parameters import parameter
from mcgui.core.records import Array, Record
from mcgui.core.space import State
from mcgui.jit.branches import rarely
from mcgui.jit.decorators import kernel
from mcgui.learners.parts.base import Setup, discount
from mcgui.learners.parts.derivation import Derivation, Equation, Table, UpdatedPair, WeightRule
from mcgui.learners.parts.linear import LinearQ, LinearSettings, along_gradient, step_sizes
from mcgui.learners.parts.online import FinishedStep, Step, record_error
from mcgui.learners.parts.policy import EpsilonGreedy


class NStepWindow(NamedTuple):
    """The estimate and the discounted rewards of one n-step Sarsa update, without the value that it bootstraps from."""

    time: int
    action: int
    estimate: float
    rewards: float  # Discounted and summed.
    next_weight: float  # γ to the power of their number.


class Sarsa(NamedTuple):
    """The compiled agent that acts and learns by n-step Sarsa."""

    q: LinearQ
    policy: EpsilonGreedy
    discount: float
    n: int

    @kernel
    def act(self, time: int, state: State, epsilon: float) -> int:
        return self.policy.act(self.q, time, state, epsilon)

    @kernel
    def learn(self, step: Step, updates: Array) -> float:
        """Update the action value of n steps ago and, at an episode's end, those of all the later steps too."""
        oldest = step.time + 1 - self.n
        window = self.window_from(step, max(oldest, 0))
        next_value = self.policy.next_value(self.q, step)
        error = 0.0 if rarely(oldest < 0) else self.update(step, window, next_value, updates[0])
        if rarely(step.ends_episode):
            for time in range(max(oldest + 1, 0), step.time + 1):
                error = self.update(step, self.window_from(step, time), next_value, updates[time - oldest])
        return error

    @kernel
    def window_from(self, step: Step, time: int) -> NStepWindow:
        """Gather the estimate at `time` and the discounted rewards since, for an n-step update."""
        rewards, weight, later = step.reward, self.discount, step.time
        while later > time:
            rewards = step.trail.reward(later) + self.discount * rewards
            weight *= self.discount
            later -= 1
        action = step.trail.action(time)
        return NStepWindow(time, action, self.q.value(time, action), rewards, weight)

    @kernel
    def update(self, step: Step, window: NStepWindow, next_value: float, record: Record) -> float:
        """Move the value of the window's first state and action toward the n-step return."""
        target = window.rewards + window.next_weight * next_value
        error = record_error(record, window.estimate, next_value, target)
        self.q.add_to_weights(window.time, window.action, step.step_size * error)
        return error


class SarsaSettings(LinearSettings):
    """The parameters of n-step Sarsa, and how to build and explain it."""

    kind: ClassVar[str] = "sarsa"
    title: ClassVar[str] = "Sarsa (n-step)"
    idea: ClassVar[str] = "Move each action value toward the next n rewards plus the value of the action taken then."

    n: int = parameter(
        1, "Steps ahead", "The number of rewards in the n-step return, before it bootstraps.", symbol="n", ge=1, le=512
    )
    discount: float = discount(1.0)

    @property
    def updates_per_step(self) -> int:
        return self.n

    @property
    def credited_steps(self) -> float:
        return self.n

    def build(self, setup: Setup) -> Sarsa:
        return Sarsa(self.build_q(setup), self.build_policy(setup), self.discount, self.n)

    def explain(self, finished: FinishedStep) -> Derivation:
        if self.n == 1:
            return along_gradient(finished, self.one_step_equations(finished, "q(S′, A′)"))
        step = finished.step
        oldest = step.time + 1 - self.n
        window = range(max(oldest, 0), step.time + 1)
        trail, names = step.trail, finished.env.action_names
        rows = [
            (time, *trail.state(time, step.state), names[trail.action(time)], trail.reward(time + 1)) for time in window
        ]
        tables = [Table(f"The {self.n}-step window", ("t", *finished.env.axis_names, "A_{t}", "R_{t+1}"), rows)]
        if oldest < 0 and not step.ends_episode:
            return Derivation([], None, tables, [f"No update yet: the window holds {len(window)} of {self.n} rewards."])

        made = {time: finished.updates[time - oldest] for time in (window if step.ends_episode else window[:1])}
        gradients = [finished.weights.gradient(time, trail.action(time), finished.indices) for time in made]
        equations = self._equations(step, window[0], made[window[0]])
        terms = {"α": step_sizes(finished), "δ": made[window[0]].error, "x": gradients[0]}
        pair = UpdatedPair(trail.state(window[0], step.state), trail.action(window[0]))
        if len(made) == 1:
            return Derivation(equations, WeightRule("[α] × [δ] × [x]", terms), tables, pair=pair)
        updates = [(time, update.target, update.estimate, update.error) for time, update in made.items()]
        tables.insert(0, Table("The updates, in order", ("t", "G", "q(S_{t}, A_{t})", "δ"), updates))
        terms["Σ δx"] = np.array([update.error for update in made.values()]) @ gradients
        note = (
            f"The episode is over, so all {len(made)} waiting updates are made; δ above is the first's. "
            "Σ δx is the sum over those updates of δ times this weight's feature."
        )
        return Derivation(equations, WeightRule("[α] × [Σ δx]", terms, note), tables, pair=pair)

    def _equations(self, step: Step, time: int, update: Record) -> list[Equation]:
        """The inspector's equations for the n-step return and the error of the update at `time`."""
        span = step.time + 1 - time
        estimate, following = f"q(S_{{{time}}}, A_{{{time}}})", f"q(S_{{{time + span}}}, A_{{{time + span}}})"
        addends = {f"R_{{{t}}}": step.trail.reward(t) for t in range(time + 1, time + span + 1)}
        if not step.terminated:
            addends[following] = update.next_value
        formula = " + ".join(
            f"[γ]^{{{power}}} × [{name}]" if power and self.discount != 1 else f"[{name}]"
            for power, name in enumerate(addends)
        )
        return [
            Equation("G", formula, addends | {"γ": self.discount}, update.target),
            Equation("δ", f"[G] − [{estimate}]", {"G": update.target, estimate: update.estimate}, update.error),
        ]
