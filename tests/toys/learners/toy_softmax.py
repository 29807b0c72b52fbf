"""Q-learning that acts by a softmax over its values, and so has no ε."""

from typing import ClassVar, NamedTuple

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.parameters import parameter
from mcgui.core.random import Purpose, new_stream, uniform
from mcgui.core.records import Record
from mcgui.jit.decorators import kernel
from mcgui.jit.rows import item, largest
from mcgui.learners.parts.base import discount
from mcgui.learners.parts.derivation import Equation
from mcgui.learners.parts.linear import LinearQ, along_gradient, linear_q
from mcgui.learners.parts.online import OnlineSettings, record_error
from mcgui.learners.parts.policy import Greedy
from mcgui.learners.parts.weights import linear_weights


class ToySoftmax(NamedTuple):
    q: LinearQ
    temperature: float
    discount: float
    stream: Record

    @kernel
    def act(self, time, state, epsilon):
        """The best value after Gumbel noise is a draw from the softmax."""
        self.q.see(time, state)
        values, best, chosen = self.q.values_at(time), -np.inf, 0
        for action in range(len(values)):
            score = item(values, action) - self.temperature * np.log(-np.log(uniform(self.stream)))
            if score > best:
                best, chosen = score, action
        return chosen

    @kernel
    def learn(self, step, updates):
        next_value = 0.0 if step.terminated else largest(self.q.values(step.next_state))
        target = step.reward + self.discount * next_value
        error = record_error(updates[0], self.q.value(step.time, step.action), next_value, target)
        self.q.add_to_weights(step.time, step.action, step.step_size * error)
        return error


class ToySoftmaxSettings(OnlineSettings):
    kind: ClassVar[str] = "toy-softmax"
    title: ClassVar[str] = "Softmax Q-learning"
    idea: ClassVar[str] = "Better actions are taken more often."
    default_features: ClassVar[str | None] = "tiles"

    temperature: float = parameter(0.5, "Temperature", "Higher is more random.", live=True, gt=0, le=100)
    discount: float = discount(1.0)

    @property
    def offers(self):
        return super().offers | Has.ACTION_VALUES | Has.LINEAR

    def suited_to(self, setup):
        return {"step_size": setup.features.suggested_step_size(setup.plane)}

    def weight_count(self, setup):
        return setup.features.size * setup.env.action_count

    def build(self, setup):
        return ToySoftmax(linear_q(setup), self.temperature, self.discount, new_stream(setup.seed, Purpose.CHOICES))

    def weights_of(self, agent, setup):
        return linear_weights(agent.q, setup.features, setup.env.action_names)

    def best_policy(self, agent):
        return Greedy(agent.q)

    def explain(self, finished):
        update = finished.updates[0]
        terms = {"U": update.target, "q(S, A)": update.estimate}
        return along_gradient(finished, [Equation("δ", "[U] − [q(S, A)]", terms, update.error)])
