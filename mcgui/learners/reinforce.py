"""REINFORCE, with and without a baseline: Sutton and Barto, sections 13.3 and 13.4."""

import math
from typing import ClassVar, NamedTuple

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.parameters import parameter
from mcgui.core.records import Array, Record
from mcgui.core.space import State
from mcgui.jit.decorators import kernel, large_kernel
from mcgui.learners.parts.base import Setup
from mcgui.learners.parts.derivation import Derivation, Equation, Table, UpdatedPair, WeightRule
from mcgui.learners.parts.episode_memory import ACTION, BASELINE, GRADIENTS, RETURN, REWARD, Episode, EpisodeWeights
from mcgui.learners.parts.linear import LinearQ
from mcgui.learners.parts.online import FinishedStep, Step, record_error
from mcgui.learners.parts.policy_gradient import PolicyGradientSettings, SoftmaxActor, actor_step_size, critic_step_size
from mcgui.learners.parts.schedules import decayed


class Reinforce(NamedTuple):
    """The compiled agent that acts and learns by REINFORCE."""

    actor: SoftmaxActor
    critic: LinearQ
    episode: Episode
    last_chances: Array  # Of the episode's last choice, for the inspector. The updates overwrite the actor's.
    discount: float
    actor_share: float
    baseline: bool
    discount_updates: bool

    @kernel
    def act(self, time: int, state: State, epsilon: float) -> int:
        return self.actor.act(time, state)

    @kernel
    def learn(self, step: Step, updates: Array) -> float:
        self.episode.add(step)
        return self.learn_from_episode(step, updates[0]) if step.ends_episode else 0.0

    @large_kernel
    def learn_from_episode(self, last: Step, record: Record) -> float:
        """Make REINFORCE's update for each step of the episode in turn. Returns the error of largest magnitude."""
        actor, critic, episode, step_size = self.actor, self.critic, self.episode, last.step_size
        for action in range(len(self.last_chances)):
            self.last_chances[action] = actor.chances[action]
        # The baseline's value completes the returns of an episode that was cut off.
        final_value = critic.values(last.next_state)[0] if self.baseline and not last.terminated else 0.0
        episode.find_returns(self.discount, final_value)

        factor, largest_error = 1.0, 0.0
        for time in range(episode.length()):
            state, target, baseline = episode.state(time), episode.return_from(time), 0.0
            if self.baseline:
                critic.see(time, state)
                baseline = critic.value(time, 0)
            error = target - baseline  # δ ← G − v(S)
            if self.baseline:
                critic.add_to_weights(time, 0, step_size * error)  # w ← w + α δ ∇v(S)
            self.update_actor(time, self.actor_share * step_size, factor * error)  # θ ← θ + αθ γᵗ δ ∇ln π(A | S)
            if self.discount_updates:
                factor = decayed(factor, self.discount)

            episode.record(time, BASELINE, baseline)
            if time == 0 or abs(error) > abs(largest_error) or math.isnan(error):
                largest_error = record_error(record, baseline, final_value, target)
        return largest_error

    @kernel
    def update_actor(self, time: int, step_size: float, error: float) -> None:
        """Move the actor's weights by step_size × error × ∇ln π(A_t | S_t), one action's preference at a time."""
        actor, episode = self.actor, self.episode
        actor.compute_probabilities(time, episode.state(time))
        for action in range(len(actor.linear.zeros)):
            gradient = error * actor.score(episode.action(time), action)
            actor.linear.add_to_weights(time, action, step_size * gradient)
            episode.record(time, GRADIENTS + action, gradient)


class ReinforceSettings(PolicyGradientSettings):
    """The parameters of REINFORCE, and how to build and explain it."""

    kind: ClassVar[str] = "reinforce"
    title: ClassVar[str] = "REINFORCE"
    default_run: ClassVar[dict[str, int]] = {"episodes": 2000}
    rescaling: ClassVar[tuple[str, ...]] = ("baseline",)
    idea: ClassVar[str] = (
        "After each episode, make each action more or less likely, in proportion to the return that followed it."
    )

    baseline: bool = parameter(True, "Baseline", "Compare each return with a learned state value, not with zero.")
    step_size: float = critic_step_size(0.1)
    actor_step_size: float = actor_step_size(0.0001)

    @property
    def offers(self) -> Has:
        return super().offers if self.baseline else super().offers & ~Has.STATE_VALUES

    def suited_to(self, setup: Setup) -> dict[str, float]:
        """Step sizes that learn on these features and under this step limit.

        The noise of an update grows with the episode, and a large update freezes the policy.
        """
        limit = setup.env.step_limit
        if self.baseline:
            actor = 1e-4 if limit <= 1000 else 2e-5 if limit <= 5000 else 1e-5
        else:
            actor = 2e-6 if limit <= 5000 else 6e-8
        return self.step_sizes_for(setup, critic=0.3, actor=actor)

    def build(self, setup: Setup) -> Reinforce:
        actor, last_chances = SoftmaxActor.new(setup, traces=False), np.zeros(setup.env.action_count)
        parts = actor, self.build_critic(setup), Episode.new(setup), last_chances
        return Reinforce(*parts, self.discount, self.actor_share, self.baseline, self.discount_updates)

    def weights_of(self, agent: Reinforce, setup: Setup) -> EpisodeWeights:
        return EpisodeWeights(super().weights_of(agent, setup), agent.episode)

    def probabilities_when_chosen(self, finished: FinishedStep) -> Array:
        return finished.agent.last_chances if finished.step.ends_episode else finished.agent.actor.chances

    def explain(self, finished: FinishedStep) -> Derivation:
        if not finished.step.ends_episode:
            return Derivation([], None, notes=["No update yet: returns are known only when the episode ends."])
        rows, names = finished.agent.episode.room.filled, finished.env.action_names
        returns, errors = rows[:, RETURN], rows[:, RETURN] - rows[:, BASELINE]
        following = returns[1] if len(rows) > 1 else finished.updates[0].next_value
        terms = {"R_{1}": rows[0, REWARD], "γ": self.discount, "G_{1}": following}
        equations = [Equation("G_{0}", "[R_{1}] + [γ] × [G_{1}]", terms, returns[0], self._ending_note(finished))]
        terms = {"G_{0}": returns[0], "v(S_{0})": rows[0, BASELINE]}
        equations.append(Equation("δ_{0}", "[G_{0}] − [v(S_{0})]" if self.baseline else "[G_{0}]", terms, errors[0]))

        amounts = np.column_stack([rows[:, GRADIENTS:], errors if self.baseline else np.zeros(len(rows))])
        terms = {"α": self.step_sizes(finished)}
        terms["Σ δg"] = finished.weights.summed_along_episode(amounts, finished.indices)
        factor = "γᵗ times " if self.discount_updates else ""
        note = f"The sum is over all {len(rows):,} steps. In the actor, g is {factor}this weight's gradient of ln π."
        if self.baseline:
            note += " In the baseline, it is the feature."
        shown = range(len(rows)) if len(rows) <= 100 else (*range(99), len(rows) - 1)
        listed = [(t, names[int(rows[t, ACTION])], returns[t], rows[t, BASELINE], errors[t]) for t in shown]
        table = Table("The updates, in order", ("t", "A_{t}", "G_{t}", "baseline", "δ_{t}"), listed)
        rule = WeightRule("[α] × [Σ δg]", terms, note)
        first = UpdatedPair(finished.agent.episode.state(0), rows[0, ACTION])
        return Derivation([*equations, self.actor_equation(finished, rule)], rule, [table], pair=first)

    def _ending_note(self, finished: FinishedStep) -> str:
        """The inspector's sentence on how the returns were completed at the episode's end."""
        if finished.step.terminated:
            return finished.ending_note
        if self.baseline:
            return (
                "The step limit is not the goal, so the returns bootstrap from the baseline's value of the last state."
            )
        return "The step limit cut the episode off, and there is no baseline to bootstrap from."
