"""What agents share that learn a policy, the actor, with the help of state values, the critic."""

from typing import Any, ClassVar

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.derivation import Equation, Table, WeightRule, number
from mcgui.core.errors import InputError
from mcgui.core.parameters import parameter
from mcgui.core.records import Array
from mcgui.learners.parts.base import Setup, step_size
from mcgui.learners.parts.joint_weights import JointWeights
from mcgui.learners.parts.linear import InitialValue, LinearQ, linear_q, middle
from mcgui.learners.parts.linear_weights import linear_weights
from mcgui.learners.parts.online import FinishedStep, OnlineSettings


def critic_step_size(default: float) -> Any:
    return step_size(default, "How far an update moves the state value. It is divided by the number of tilings.")


def actor_step_size(default: float) -> Any:
    help = "How far an update moves the policy. It is divided by the number of tilings, and follows α's schedule."
    return parameter(default, "Actor step size", help, symbol="αθ", live=True, gt=0, le=1000)


def initial_value(default: float) -> Any:
    help = "Every state value starts here. An optimistic one pushes the policy toward states that are new."
    help += " With a range, each of the critic's weights is drawn from it and divided by the number of tilings."
    return parameter(default, "Initial value", help, ge=-1e6, le=1e6)


class PolicyGradientSettings(OnlineSettings):
    """Its agents have the fields `actor` and `critic`. The actor is a softmax, unless a subclass says otherwise."""

    default_features: ClassVar[str | None] = "tiles"

    step_size: float = critic_step_size(0.2)
    actor_step_size: float = actor_step_size(0.05)
    initial_value: InitialValue = initial_value(0.0)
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
        return middle(self.initial_value)

    @property
    def actor_share(self) -> float:
        """The actor's step size as a multiple of the critic's, so that one schedule serves both."""
        return self.actor_step_size / self.step_size

    def actor_outputs(self, setup: Setup) -> tuple[str, ...]:
        return setup.env.action_names

    def weight_count(self, setup: Setup) -> int:
        return setup.features.size * (len(self.actor_outputs(setup)) + 1)

    def step_sizes_for(self, setup: Setup, critic: float, actor: float) -> dict[str, Any]:
        """From multiples of the step size at which one-step methods learn well on these features."""
        usual = setup.features.suggested_step_size(setup.plane)
        return {"step_size": float(f"{critic * usual:.1g}"), "actor_step_size": float(f"{actor * usual:.1g}")}

    def build_critic(self, setup: Setup) -> LinearQ:
        return linear_q(setup, outputs=1, traces=Has.TRACES in self.offers, initial=self.initial_value)

    def weights_of(self, agent: Any, setup: Setup) -> JointWeights:
        actor = linear_weights(agent.actor.linear, setup.features, self.actor_outputs(setup))
        return JointWeights({"actor": actor, "critic": linear_weights(agent.critic, setup.features, ("critic",))})

    def best_policy(self, agent: Any) -> Any:
        return agent.actor

    def step_sizes(self, finished: FinishedStep) -> Array:
        """α for each weight of interest: the actor's or the critic's."""
        weights, indices = finished.weights, finished.indices
        shares = weights.gather(indices, lambda name, _: self.actor_share if name == "actor" else 1.0)
        return finished.step.step_size * shares * weights.step_size_factors(indices)

    def actor_equation(self, finished: FinishedStep, rule: WeightRule) -> Equation:
        """A rule that is a product, for the actor's weight that moved most. The critic's usually move more."""
        weights, indices = finished.weights, finished.indices
        changes = np.prod(np.broadcast_arrays(*rule.terms.values()), axis=0)
        row = np.where(weights.gather(indices, lambda name, _: name == "actor"), np.abs(changes), -1).argmax()
        terms = {name: value[row] if np.ndim(value) else value for name, value in rule.terms.items()}
        return Equation(
            "Δθ", rule.formula, terms, changes[row], f"For weight {weights.name(indices[row])}, of the actor."
        )

    def chances_when_chosen(self, finished: FinishedStep) -> Array:
        return finished.agent.actor.chances

    def explain_choices(self, finished: FinishedStep) -> tuple[dict[str, str], list[Table]]:
        names, action, chances = finished.env.action_names, finished.step.action, self.chances_when_chosen(finished)
        reason = f"{names[action]}: drawn with probability {number(chances[action], 3)}"
        return {"A": reason}, [Table("Probabilities, at the time of choosing", ("", *names), [("π(· | S)", *chances)])]
