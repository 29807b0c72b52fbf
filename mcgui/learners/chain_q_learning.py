"""Semi-gradient Q-learning on a chain, while the behaviour policy acts: Sutton and Barto, exercise 11.3."""

from typing import ClassVar, NamedTuple

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.records import Array, Record
from mcgui.envs.chain import ChainModel
from mcgui.jit.decorators import kernel
from mcgui.learners.parts.banded import Banded
from mcgui.learners.parts.base import Setup
from mcgui.learners.parts.prediction import PredictionSettings
from mcgui.learners.parts.predictor import Transition, Vectors, best_value, record_td_error


class ChainQLearning(NamedTuple):
    """The compiled update rule of Q-learning on a Markov chain."""

    step_size: float
    discount: float
    features: Banded  # By action and state.
    states: int

    @kernel
    def update(self, transition: Transition, weights: Vectors, changes: Vectors, record: Record) -> float:
        x, next_value = transition.features, 0.0
        for i in range(transition.next_features.size()):
            next_state, chance = transition.next_features.item(i)
            if chance > 0:
                next_value += chance * best_value(weights.w, self.features, next_state, self.states)
        error = record_td_error(record, x.dot(weights.w), transition.reward, self.discount, next_value)
        x.add_to(changes.w, transition.share * self.step_size * error)
        return error


class ChainQLearningSettings(PredictionSettings):
    """The parameters of Q-learning on a Markov chain."""

    kind: ClassVar[str] = "q-learning"
    title: ClassVar[str] = "Q-learning"
    idea: ClassVar[str] = (
        "Q-learning learns the greedy policy's values while another policy acts. That is off-policy, and can diverge."
    )
    off_policy: ClassVar[bool] = True
    by_action: ClassVar[bool] = True
    value_names: ClassVar[tuple[str, str]] = "q(S, A)", "max q(S′, ·)"

    @property
    def offers(self) -> Has:
        """This learner's capabilities. `EXPECTED_UPDATE` is left out, since the max over actions is not linear."""
        return super().offers & ~Has.EXPECTED_UPDATE

    def followed_policy(self, model: ChainModel) -> Array:
        return np.full(model.behaviour.shape, 1 / model.behaviour.shape[1])

    def check_setup(self, setup: Setup) -> None:
        super().check_setup(setup)
        model = self.model(setup)
        if self.discount == 1 and model.rewards.any():
            for state in np.flatnonzero(model.endless_under(model.best_policy(1.0)) & model.reachable):
                raise InputError(
                    f"learner.discount is 1, but from state {state + 1} a policy can collect rewards for "
                    "ever, so the optimal values are infinite. Lower the discount, or change env.rewards."
                )

    def rule(self, model: ChainModel) -> ChainQLearning:
        return ChainQLearning(self.step_size, self.discount, self.inputs(model).features, len(model.start))

    def formula(self) -> str:
        return "[δ] × [x]"

    def note(self) -> str:
        return "Each action has a copy of the features. No ρ is needed, since the target does not use the next action."
