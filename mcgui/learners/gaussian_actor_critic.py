"""Actor-critic with a Gaussian policy over continuous actions: Sutton and Barto, section 13.7."""

from typing import ClassVar

from mcgui.core.capabilities import Has
from mcgui.core.parameters import parameter
from mcgui.learners.actor_critic import ActorCriticSettings
from mcgui.learners.parts.base import Setup
from mcgui.learners.parts.derivation import Equation, Table, number
from mcgui.learners.parts.linear import InitialValue
from mcgui.learners.parts.online import FinishedStep
from mcgui.learners.parts.policy_gradient import GaussianActor, actor_step_size, critic_step_size, initial_value
from mcgui.learners.parts.traces import trace_decay


class GaussianActorCriticSettings(ActorCriticSettings):
    """The parameters of actor-critic with a Gaussian policy.

    It shares its kind with the softmax actor-critic, and takes that one's place where actions are a range.
    """

    kind: ClassVar[str] = "actor-critic"
    title: ClassVar[str] = "Gaussian actor-critic"
    requires: ClassVar[Has] = Has.PLANE | Has.ACTION_RANGE
    idea: ClassVar[str] = (
        "Sample the throttle from a Gaussian, and move its mean toward throttles that did better than expected."
    )

    sigma: float = parameter(
        0.5, "Spread", "The standard deviation of the sampled throttle.", symbol="σ", live=True, ge=1e-3, le=100
    )
    trace_decay: float = trace_decay(0.9)
    step_size: float = critic_step_size(0.1)
    actor_step_size: float = actor_step_size(0.002)
    initial_value: InitialValue = initial_value(100.0)

    @property
    def offers(self) -> Has:
        return super().offers & ~(Has.PROBABILITIES | Has.ENTROPY) | Has.MEAN_ACTION

    def suited_to(self, setup: Setup) -> dict[str, float]:
        return self.step_sizes_for(setup, critic=0.2, actor=0.004)

    def actor_outputs(self, setup: Setup) -> tuple[str, ...]:
        return ("mean",)

    def build_actor(self, setup: Setup) -> GaussianActor:
        return GaussianActor.new(setup, self.sigma)

    def score_equation(self, finished: FinishedStep) -> Equation:
        actor = finished.agent.actor
        terms = {"a": actor.latest["drawn"], "μ(S)": actor.latest["mean"], "σ": self.sigma}
        note = "The actor's traces grew by g times their features. a is the sampled throttle, before clipping."
        score = actor.score(finished.step.action, 0)
        return self.discounted(finished, Equation("g", "([a] − [μ(S)]) / [σ]^{2}", terms, score, note))

    def explain_choices(self, finished: FinishedStep) -> tuple[dict[str, str], list[Table]]:
        latest, action = finished.agent.actor.latest, finished.step.action
        how = "drawn" if action == latest["drawn"] else "the sampled throttle, clipped"
        row = (latest["mean"], self.sigma, latest["drawn"])
        return {"A": f"{number(action, 3)}: {how}"}, [Table("The sampled throttle", ("μ(S)", "σ", "a"), [row])]
