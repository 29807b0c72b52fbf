"""The actors (softmax and Gaussian policies) and the settings base class of policy-gradient methods."""

import math
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.parameters import parameter
from mcgui.core.random import Purpose, new_stream, normal, uniform
from mcgui.core.records import Array, Record, new_record, record_type
from mcgui.core.space import State
from mcgui.jit.arithmetic import clip
from mcgui.jit.decorators import kernel
from mcgui.jit.rows import Row, item, largest, store_row, with_item
from mcgui.learners.parts.base import Setup, discount, step_size
from mcgui.learners.parts.derivation import Equation, Table, WeightRule, number
from mcgui.learners.parts.linear import InitialValue, LinearQ, linear_q, midpoint
from mcgui.learners.parts.online import FinishedStep, OnlineSettings, Policy
from mcgui.learners.parts.policy import choose
from mcgui.learners.parts.weights import JointWeights, linear_weights


@kernel
def softmax(preferences: Row) -> tuple[Row, float]:
    """The softmax probabilities of these action preferences, and their entropy in nats."""
    top, total, weighted, shares = largest(preferences), 0.0, 0.0, preferences
    for action in range(len(preferences)):
        below = item(preferences, action) - top
        share = math.exp(below)
        shares, total, weighted = with_item(shares, action, share), total + share, weighted + share * below
    for action in range(len(preferences)):
        shares = with_item(shares, action, item(shares, action) / total)
    return shares, math.log(total) - weighted / total


class SoftmaxActor(NamedTuple):
    """A policy that is a softmax over linear action preferences: Sutton and Barto, section 13.1."""

    linear: LinearQ  # The preference for each action.
    chances: Array  # Of each action, in the state last given to `compute_probabilities`.
    episode: Record
    stream: Record

    @staticmethod
    def new(setup: Setup, traces: bool) -> "SoftmaxActor":
        episode, stream = new_record(record_type(entropy=np.float64)), new_stream(setup.seed, Purpose.CHOICES)
        return SoftmaxActor(linear_q(setup, traces=traces), np.zeros(setup.env.action_count), episode, stream)

    @kernel
    def compute_probabilities(self, time: int, state: State) -> float:
        """Compute the actions' probabilities in this state, store them in `chances`, and return their entropy."""
        self.linear.see(time, state)
        chances, entropy = softmax(self.linear.values_at(time))
        store_row(self.chances, chances)
        return entropy

    @kernel
    def act(self, time: int, state: State) -> int:
        self.episode.entropy = self.compute_probabilities(time, state) + (self.episode.entropy if time > 0 else 0.0)
        left, action = uniform(self.stream), 0
        for passed in range(len(self.linear.zeros) - 1):
            left -= self.chances[passed]
            action += left >= 0
        return action

    @kernel
    def score(self, action: int, output: int) -> float:
        """The derivative of ln π(action | S) with respect to the preference for `output`."""
        return (1.0 if output == action else 0.0) - self.chances[output]

    @kernel
    def entropy_sum(self) -> float:
        """The policy's entropy, summed over the steps of the current episode."""
        return self.episode.entropy

    @kernel
    def values(self, state: State) -> Row:
        """The actions' probabilities in any state."""
        return softmax(self.linear.values(state))[0]

    @kernel
    def best_action(self, state: State, stream: Record) -> int:
        return choose(self.linear.values(state), 0.0, stream)[0]


class GaussianActor(NamedTuple):
    """A Gaussian policy with a linear mean and a fixed width: Sutton and Barto, section 13.7."""

    linear: LinearQ  # The mean.
    sigma: float
    latest: Record
    stream: Record

    @staticmethod
    def new(setup: Setup, sigma: float) -> "GaussianActor":
        latest = new_record(record_type(mean=np.float64, drawn=np.float64))
        mean = linear_q(setup, outputs=1, traces=True)
        return GaussianActor(mean, sigma, latest, new_stream(setup.seed, Purpose.CHOICES))

    @kernel
    def act(self, time: int, state: State) -> float:
        self.linear.see(time, state)
        self.latest["mean"] = mean = self.linear.value(time, 0)
        self.latest["drawn"] = drawn = mean + self.sigma * normal(self.stream)
        return _within_range(drawn)

    @kernel
    def score(self, action: float, output: int) -> float:
        """The derivative of ln π with respect to the mean, at the latest sampled action before it was clipped."""
        return (self.latest["drawn"] - self.latest["mean"]) / (self.sigma * self.sigma)

    @kernel
    def values(self, state: State) -> Row:
        """The policy's mean action in any state."""
        return self.linear.values(state)

    @kernel
    def best_action(self, state: State, stream: Record) -> float:
        return _within_range(self.linear.values(state)[0])


@kernel
def _within_range(number: float) -> float:
    """Clip a throttle to [-1, 1]. NaN becomes 0, since it would pass into the state and be used as an index."""
    return 0.0 if math.isnan(number) else clip(number, -1.0, 1.0)


Actor = SoftmaxActor | GaussianActor


def critic_step_size(default: float) -> float:
    """Declare the critic's step size α."""
    return step_size(default, "How far an update moves the state value. It is divided by the number of tilings.")


def actor_step_size(default: float) -> float:
    """Declare the actor's step size αθ."""
    help = "How far an update moves the policy. It is divided by the number of tilings, and follows α's schedule."
    return parameter(default, "Actor step size", help, symbol="αθ", live=True, gt=0, le=1000)


def initial_value(default: float) -> InitialValue:
    """Declare the value that the critic starts from."""
    help = "Every state value starts here. An optimistic one pushes the policy toward states that are new."
    help += " With a range, each of the critic's weights is drawn from it and divided by the number of tilings."
    return parameter(default, "Initial value", help, ge=-1e6, le=1e6)


class PolicyGradientSettings(OnlineSettings):
    """The base of the settings of policy-gradient learners.

    Its agents have the fields `actor` and `critic`. The actor is a softmax, unless a subclass says otherwise.
    """

    default_features: ClassVar[str | None] = "tiles"

    step_size: float = critic_step_size(0.2)
    actor_step_size: float = actor_step_size(0.05)
    initial_value: InitialValue = initial_value(0.0)
    discount: float = discount(1.0)
    discount_updates: bool = parameter(
        True,
        "Discount the updates",
        "Multiply the actor's update at step t by γᵗ, as the book does. Most programs leave that factor out. "
        "With it, and γ below 1, little is learned from late in an episode.",
        live=True,
    )

    def check(self) -> None:
        self.check_ranges("initial_value")
        if self.actor_share > 1e100:
            raise InputError("learner.actor_step_size may be at most 1e100 times learner.step_size.")

    @property
    def offers(self) -> Has:
        return super().offers | Has.LINEAR | Has.STATE_VALUES | Has.PROBABILITIES | Has.ENTROPY

    @property
    def initial_scale(self) -> float:
        return midpoint(self.initial_value)

    @property
    def actor_share(self) -> float:
        """The actor's step size as a multiple of the critic's, so that one schedule serves both."""
        return self.actor_step_size / self.step_size

    def actor_outputs(self, setup: Setup) -> tuple[str, ...]:
        """The names of the actor's outputs, each of which has a weight per feature."""
        return setup.env.action_names

    def weight_count(self, setup: Setup) -> int:
        return setup.features.size * (len(self.actor_outputs(setup)) + 1)

    def step_sizes_for(self, setup: Setup, critic: float, actor: float) -> dict[str, float]:
        """The critic's and actor's step sizes: the features' suggested step size times `critic` and times `actor`."""
        usual = setup.features.suggested_step_size(setup.plane)
        return {"step_size": float(f"{critic * usual:.1g}"), "actor_step_size": float(f"{actor * usual:.1g}")}

    def build_critic(self, setup: Setup) -> LinearQ:
        return linear_q(setup, outputs=1, traces=Has.TRACES in self.offers, initial=self.initial_value)

    def weights_of(self, agent: Any, setup: Setup) -> JointWeights:
        actor = linear_weights(agent.actor.linear, setup.features, self.actor_outputs(setup))
        return JointWeights({"actor": actor, "critic": linear_weights(agent.critic, setup.features, ("critic",))})

    def best_policy(self, agent: Any) -> Policy:
        return agent.actor

    def step_sizes(self, finished: FinishedStep) -> Array:
        """The step size, the actor's or the critic's, that a step used for each weight that it might have changed."""
        weights, indices = finished.weights, finished.indices
        shares = weights.gather(indices, lambda name, _: self.actor_share if name == "actor" else 1.0)
        return finished.step.step_size * shares * weights.step_size_factors(indices)

    def actor_equation(self, finished: FinishedStep, rule: WeightRule) -> Equation:
        """The inspector's equation for the actor's weight that moved most, under a rule that is a product of terms."""
        weights, indices = finished.weights, finished.indices
        changes = np.prod(np.broadcast_arrays(*rule.terms.values()), axis=0)
        row = np.where(weights.gather(indices, lambda name, _: name == "actor"), np.abs(changes), -1).argmax()
        terms = {name: value[row] if np.ndim(value) else value for name, value in rule.terms.items()}
        return Equation(
            "Δθ", rule.formula, terms, changes[row], f"For weight {weights.name(indices[row])}, of the actor."
        )

    def probabilities_when_chosen(self, finished: FinishedStep) -> Array:
        """The actions' probabilities at the moment when the step's action was drawn."""
        return finished.agent.actor.chances

    def explain_choices(self, finished: FinishedStep) -> tuple[dict[str, str], list[Table]]:
        names, action, chances = (
            finished.env.action_names,
            finished.step.action,
            self.probabilities_when_chosen(finished),
        )
        reason = f"{names[action]}: drawn with probability {number(chances[action], 3)}"
        return {"A": reason}, [Table("Probabilities, at the time of choosing", ("", *names), [("π(· | S)", *chances)])]
