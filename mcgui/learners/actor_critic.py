"""Actor-critic with eligibility traces: Sutton and Barto, section 13.6. At λ = 0 it is section 13.5."""

from typing import ClassVar, NamedTuple

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.records import Array, Record, new_record, record_type
from mcgui.core.space import State
from mcgui.jit.decorators import kernel
from mcgui.learners.parts.base import Setup
from mcgui.learners.parts.derivation import Derivation, Equation, WeightRule
from mcgui.learners.parts.linear import LinearQ
from mcgui.learners.parts.online import FinishedStep, Step, record_error, target_equation
from mcgui.learners.parts.policy_gradient import Actor, PolicyGradientSettings, SoftmaxActor
from mcgui.learners.parts.schedules import decayed
from mcgui.learners.parts.traces import trace_decay


class ActorCritic(NamedTuple):
    """The compiled agent that acts and learns by actor-critic."""

    actor: Actor
    critic: LinearQ
    episode: Record  # Its `weight` is the book's I, which is γ to the power of the time.
    discount: float
    trace_decay: float
    actor_share: float
    discount_updates: bool

    @kernel
    def act(self, time: int, state: State, epsilon: float) -> float:
        if time == 0:
            self.critic.see(time, state)
        self.episode.weight = decayed(self.episode.weight, self.discount) if time > 0 else 1.0
        return self.actor.act(time, state)

    @kernel
    def learn(self, step: Step, updates: Array) -> float:
        actor, critic, time = self.actor, self.critic, step.time
        critic.see(time + 1, step.next_state)
        next_value = 0.0 if step.terminated else critic.value(time + 1, 0)
        error = record_error(updates[0], critic.value(time, 0), next_value, step.reward + self.discount * next_value)

        decay = self.discount * self.trace_decay if time > 0 else 0.0
        critic.decay_traces(decay)
        critic.add_to_traces(time, 0, 1.0)
        actor.linear.decay_traces(decay)
        factor = self.episode.weight if self.discount_updates else 1.0
        for output in range(len(actor.linear.zeros)):
            actor.linear.add_to_traces(time, output, factor * actor.score(step.action, output))

        critic.add_along_traces(step.step_size * error)
        actor.linear.add_along_traces(self.actor_share * step.step_size * error)
        return error


class ActorCriticSettings(PolicyGradientSettings):
    """The parameters of actor-critic, and how to build and explain it."""

    kind: ClassVar[str] = "actor-critic"
    title: ClassVar[str] = "Actor-critic"
    idea: ClassVar[str] = "A critic learns state values, and its TD errors make recent actions more or less likely."

    trace_decay: float = trace_decay(0.8)

    @property
    def offers(self) -> Has:
        return super().offers | Has.TRACES

    def suited_to(self, setup: Setup) -> dict[str, float]:
        return self.step_sizes_for(setup, critic=0.4, actor=0.1)

    def build(self, setup: Setup) -> ActorCritic:
        actor, critic, episode = self.build_actor(setup), self.build_critic(setup), record_type(weight=np.float64)
        return ActorCritic(
            actor, critic, new_record(episode), self.discount, self.trace_decay, self.actor_share, self.discount_updates
        )

    def build_actor(self, setup: Setup) -> Actor:
        return SoftmaxActor.new(setup, traces=True)

    def explain(self, finished: FinishedStep) -> Derivation:
        update = finished.updates[0]
        equations = [
            target_equation(finished, self.discount, "v(S′)"),
            Equation("δ", "[U] − [v(S)]", {"U": update.target, "v(S)": update.estimate}, update.error),
            self.score_equation(finished),
        ]
        traces = finished.weights.eligibility(finished.indices)
        terms = {"α": self.step_sizes(finished), "δ": update.error, "z": traces}
        rule = WeightRule("[α] × [δ] × [z]", terms)
        return Derivation([*equations, self.actor_equation(finished, rule)], rule)

    def score_equation(self, finished: FinishedStep) -> Equation:
        """The inspector's equation for the score g, the factor on the features that is added to the actor's traces."""
        agent, action = finished.agent, finished.step.action
        terms = {"π(A | S)": agent.actor.chances[action]}
        note = (
            "The traces of action A grew by g times their features. "
            "For any other action b, the bracket in g is −π(b | S)."
        )
        return self.discounted(
            finished, Equation("g", "(1 − [π(A | S)])", terms, agent.actor.score(action, action), note)
        )

    def discounted(self, finished: FinishedStep, score: Equation) -> Equation:
        """The inspector's equation for the score ∇ln π, times the book's factor I = γᵗ if updates are discounted."""
        if not self.discount_updates:
            return score
        factor, note = finished.agent.episode["weight"], f"{score.note} I is γᵗ, at step t of the episode."
        return Equation("g", f"[I] × {score.formula}", {"I": factor, **score.terms}, factor * score.value, note)
