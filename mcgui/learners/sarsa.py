"""n-step semi-gradient Sarsa: Sutton and Barto, section 10.2."""

from typing import ClassVar, NamedTuple

import numpy as np

from mcgui.core.compiled import kernel
from mcgui.core.parameters import parameter
from mcgui.core.records import Array, Record
from mcgui.core.space import ACTION_NAMES, Track
from mcgui.core.working import Equation, Table, WeightRule, Working
from mcgui.features.base import FeatureSettings
from mcgui.learners.parts.linear import LinearQ, LinearSettings, gradient_working, step_sizes
from mcgui.learners.parts.online import Seen, Step, moment_at, record_error
from mcgui.learners.parts.policy import value_of


class Sarsa(NamedTuple):
    q: LinearQ
    discount: float
    n: int

    @kernel
    def learn(self, step: Step, updates: Array) -> float:
        """Update the state n steps back; at an episode's end, also all those after it."""
        oldest = step.time + 1 - self.n
        next_value = value_of(step.next_values, step.next_action)
        error = self.update(step, oldest, next_value, updates[0]) if oldest >= 0 else 0.0
        if step.ends_episode:
            for time in range(max(oldest + 1, 0), step.time + 1):
                error = self.update(step, time, next_value, updates[time - oldest])
        return error

    @kernel
    def update(self, step: Step, time: int, next_value: float, record: Record) -> float:
        target = step.reward + self.discount * next_value
        for later in range(step.time, time, -1):
            target = moment_at(step.trail, later).reward + self.discount * target
        action = moment_at(step.trail, time).action
        error = record_error(record, self.q.value(time, action), next_value, target)
        self.q.add_to_weights(time, action, step.step_size * error)
        return error


class SarsaSettings(LinearSettings):
    kind: ClassVar[str] = "sarsa"
    title: ClassVar[str] = "Sarsa (n-step)"
    idea: ClassVar[str] = "Move each action value toward the next n rewards plus the value of the action taken then."

    n: int = parameter(
        1, "Steps ahead", "Real rewards in each target, before the estimate takes over.", symbol="n", ge=1, le=512
    )

    @property
    def updates_per_step(self) -> int:
        return self.n

    @property
    def reach(self) -> float:
        return self.n

    def build(self, features: FeatureSettings, track: Track, seed: int) -> Sarsa:
        return Sarsa(self.build_q(features, track, seed), self.discount, self.n)

    def explain(self, seen: Seen) -> Working:
        if self.n == 1:
            return gradient_working(seen, seen.one_step_equations(self.discount, "q(S′, A′)"))
        step = seen.step
        oldest = step.time + 1 - self.n
        window = range(max(oldest, 0), step.time + 1)
        moments = {time: moment_at(step.trail, time) for time in (*window, step.time + 1)}
        rows = [
            (
                time,
                moments[time].position,
                moments[time].velocity,
                ACTION_NAMES[moments[time].action],
                moments[time + 1].reward,
            )
            for time in window
        ]
        tables = [Table(f"The {self.n}-step window", ("t", "position", "velocity", "A_{t}", "R_{t+1}"), rows)]
        if oldest < 0 and not step.ends_episode:
            return Working([], None, tables, [f"No update yet: the window holds {len(window)} of {self.n} rewards."])

        made = {time: seen.updates[time - oldest] for time in (window if step.ends_episode else window[:1])}
        gradients = [seen.learner.q.gradient(time, moments[time].action, seen.indices) for time in made]
        equations = self._equations(step, window[0], made[window[0]])
        terms = {"α": step_sizes(seen), "δ": made[window[0]].error, "x": gradients[0]}
        if len(made) == 1:
            return Working(equations, WeightRule("[α] × [δ] × [x]", terms), tables)
        updates = [(time, update.target, update.estimate, update.error) for time, update in made.items()]
        tables.insert(0, Table("The updates, in order", ("t", "G", "q(S_{t}, A_{t})", "δ"), updates))
        terms["Σ δx"] = np.array([update.error for update in made.values()]) @ gradients
        note = (
            f"The episode is over, so all {len(made)} waiting updates are made; δ above is the first's. "
            "Σ δx adds up each one's δ, listed below, times this weight's feature in its state."
        )
        return Working(equations, WeightRule("[α] × [Σ δx]", terms, note), tables)

    def _equations(self, step: Step, time: int, update: Record) -> list[Equation]:
        span = step.time + 1 - time
        estimate, ahead = f"q(S_{{{time}}}, A_{{{time}}})", f"q(S_{{{time + span}}}, A_{{{time + span}}})"
        addends = {f"R_{{{t}}}": moment_at(step.trail, t).reward for t in range(time + 1, time + span + 1)}
        if not step.terminated:
            addends[ahead] = update.next_value
        formula = " + ".join(
            f"[γ]^{{{power}}} × [{name}]" if power and self.discount != 1 else f"[{name}]"
            for power, name in enumerate(addends)
        )
        return [
            Equation("G", formula, addends | {"γ": self.discount}, update.target),
            Equation("δ", f"[G] − [{estimate}]", {"G": update.target, estimate: update.estimate}, update.error),
        ]
