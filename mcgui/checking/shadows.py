"""The built-in rule, run as plain Python on the agent's transitions and actions.

Styles and mistakes change its settings or what it is given. The rule itself is never written a second time.
"""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from mcgui.checking.driving import Moment, Recording
from mcgui.checking.seen_features import SeenFeatures
from mcgui.checking.stand_ins import AVERAGE, BEST, Misdirected, Replay, Unfinished, misdiscounted
from mcgui.core.capabilities import Has
from mcgui.core.records import Array, state_arrays
from mcgui.learners.parts.derivation import Derivation
from mcgui.learners.parts.online import TRAIL_LENGTH, FinishedStep, Step, Trail
from mcgui.learners.parts.policy import EXPLORED, GREEDY
from mcgui.learners.parts.prediction import FinishedPrediction, VectorWeights
from mcgui.learners.parts.predictor import PREDICTION
from mcgui.learners.sarsa import Sarsa
from mcgui.training.config import Config

NEAR = 1e-5  # Values this close, as a share of their size, may be in either order in float32.


@dataclass(frozen=True)
class Quirks:
    """How a shadow departs from the built-in loop."""

    greedy_by: int = 0  # Which of a moment's `chosen_from` says whether its action was greedy.
    even_step_sizes: bool = False
    own_epsilon: int | None = None  # Follow the agent's attribute, as it was before the step (0) or after it (1).
    own_step_size: int | None = None
    drops_traces: bool = False  # Small ones. Values then agree only roughly, once an episode has some.
    bootstraps_at_goal: bool = False
    next_action: Literal["taken", "best", "mean", "any"] = "taken"
    cuts_at_will: bool = False
    keeps_traces: bool = False
    flushes_at_goal: bool = True
    flushes_at_limit: bool = True
    flushes_newest: bool = True
    runs_on: Literal["", "at the limit", "always"] = ""  # Where it does not notice that an episode has ended,
    sees_next_start: bool = False  # and whether it then takes the next one's first state for S′.
    skips_at_goal: bool = False
    skips_at_limit: bool = False
    stays: bool = False  # S is taken for S′.
    updates: Literal["own", "next action", "all actions", "next state"] = "own"
    redraws_at_limit: bool = False  # Each waiting n-step update has an A′ of its own.
    undiscounted: Literal["", "value", "power", "full", "rewards"] = ""  # Which power of γ is wrong.
    ratio_on_error_alone: bool = False  # Δv = β (ρ δ − x·v) x.
    ratio_on_features_alone: bool = False  # z = γλ z + ρ x.
    without_ratio: tuple[str, ...] = ()  # Of w, v and carried.


class Way(NamedTuple):
    """What the agent may have done in a step without showing it."""

    next_action: int = 0
    greedy: bool = True
    # At the step limit, n-step updates share one bootstrap, or each looks it up afresh, or the short ones are let go.
    ending: Literal["flush", "afresh", "oldest", "one", "nothing"] = "flush"
    old_traces: Literal["cleared", "decayed", "whole", "alone"] = "cleared"  # Alone: Q_old is reset.
    redrawn: tuple[int, ...] = ()  # With "afresh": A′ for each update, from the newest to the oldest.


class Shadow:
    agent: Any
    store: Any
    updates: Array

    def __init__(self, recording: Recording, features: SeenFeatures, learner: Any, quirks: Quirks) -> None:
        self.recording, self.features, self.learner, self.quirks = recording, features, learner, quirks
        self.config = recording.trial.config
        self.trail = empty_trail(self.config)
        self.latest: Step

    def weights(self) -> Array:
        """A row for each feature, and a column for each action if it has action values."""
        raise NotImplementedError

    def start_from(self, weights: Array) -> None:
        raise NotImplementedError

    def state(self) -> list[Array]:
        return [array for _, array in state_arrays(self.agent)]

    def ways(self, step: int) -> list[Way]:
        """The likeliest comes first."""
        raise NotImplementedError

    def learn(self, step: int, way: Way) -> None:
        raise NotImplementedError

    def explain(self, before: Array) -> tuple[Derivation, list[str]]:
        """Of the latest step, given the weights before it. With the names of the weights that it is about."""
        raise NotImplementedError

    def _given(self, moment: Moment, time: int, terminated: bool, rates: tuple[float, float]) -> Step:
        if moment.time == 0:
            self.trail.states[0] = moment.state
        self.trail.note(moment.time, moment.action, moment.reward, moment.next_state)
        next_state = moment.state if self.quirks.stays and not terminated else moment.next_state
        transition = moment.state, moment.action, moment.reward, next_state
        self.latest = Step(time, *transition, terminated, moment.ends_episode, *rates, self.trail)
        return self.latest

    def _old_traces(self, moment: Moment) -> list[Any]:
        is_open = self.quirks.keeps_traces and moment.time == 0 and moment.episode > 0
        if not is_open:
            return ["cleared"]
        return ["decayed", "alone", "cleared"] if hasattr(self.agent, "memory") else ["decayed", "whole", "cleared"]


class ControlShadow(Shadow):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        learner, setup = self.learner, self.config.setup()._replace(chosen_features=self.features)  # type: ignore[arg-type]
        agent = learner.model_copy(update={"initial_value": 0.0}).build(setup)
        self.agent = agent._replace(policy=Replay(*agent.policy))
        if self.quirks.even_step_sizes:
            self.agent = self.agent._replace(q=agent.q._replace(rates=np.ones(self.features.size)))
        if self.quirks.undiscounted and isinstance(agent, Sarsa):
            self.agent = misdiscounted(self.agent, self.quirks.undiscounted)
        self.store, self.schedules = learner.weights_of(self.agent, setup), learner.schedules(setup)
        self.updates = np.zeros(learner.updates_per_step, learner.update_type)
        self.has_traces = Has.TRACES in learner.offers

    def weights(self) -> Array:
        return self.store.export()["weights"]

    def start_from(self, weights: Array) -> None:
        self.store.load({"weights": weights})

    def ways(self, step: int) -> list[Way]:
        moments, quirks = self.recording.moments, self.quirks
        moment, actions = moments[step], list(range(self.config.env.action_count))
        if moment.ends_episode:
            following = [BEST, *actions, AVERAGE]
        elif quirks.next_action in ("best", "mean"):
            following = [BEST if quirks.next_action == "best" else AVERAGE]
        else:
            following = [moments[step + 1].action]
            if quirks.next_action == "any":
                following += actions
        endings: list[Any] = ["flush"]
        if self._runs_on(moment):
            endings = ["oldest"]
        elif moment.ends_episode and (quirks.skips_at_goal if moment.terminated else quirks.skips_at_limit):
            endings = ["nothing"]
        elif moment.ends_episode and self.learner.updates_per_step > 1:
            flushes = quirks.flushes_at_goal if moment.terminated else quirks.flushes_at_limit
            endings = ["flush", "afresh"] if flushes else ["oldest", "one", "nothing"]
        return [
            Way(action, greedy, ending, old)
            for ending in endings
            for old in self._old_traces(moment)
            for greedy in self._greedy(moment)
            for action in following
        ]

    def _runs_on(self, moment: Moment) -> bool:
        return moment.ends_episode and self.quirks.runs_on in ("always", None if moment.terminated else "at the limit")

    def _as_taken(self, step: int) -> Moment:
        """The step as an agent takes it that lets episodes run together."""
        moments, first = self.recording.moments, step - self.recording.moments[step].time
        while first and self._runs_on(moments[first - 1]):
            first -= moments[first - 1].time + 1
        moment = moments[step]._replace(time=step - first)
        if self.quirks.sees_next_start and self._runs_on(moment):
            return moment._replace(next_state=moments[step + 1].state, terminated=False)
        return moment

    def _greedy(self, moment: Moment) -> list[bool]:
        if not self.has_traces:
            return [True]
        values = moment.chosen_from[self.quirks.greedy_by].tolist()
        own = values.pop(moment.action)
        is_open = self.quirks.cuts_at_will or abs(own - max(values)) < NEAR * abs(own)
        return [own >= max(values), own < max(values)] if is_open else [own >= max(values)]

    def learn(self, step: int, way: Way) -> None:
        moment = self._as_taken(step) if self.quirks.runs_on else self.recording.moments[step]
        agent, policy = self.agent, self.agent.policy
        time = moment.time if way.old_traces == "cleared" else 2  # Rules clear their traces at time 0.
        if way.old_traces == "whole" and agent.discount:
            agent = agent._replace(trace_decay=1 / agent.discount)
        if way.old_traces == "alone":
            agent.memory["old_value"] = 0.0
        if self.quirks.updates != "own":
            agent.q.see(time + 1, moment.next_state)  # The rule does not look beyond the goal.
            agent = agent._replace(q=Misdirected(agent.q, policy, self.quirks.updates))
        if moment.ends_episode and not self.quirks.flushes_newest:
            agent = agent._replace(q=Unfinished(agent.q, time))
        terminated = moment.terminated and not self.quirks.bootstraps_at_goal
        if moment.ends_episode and not moment.terminated:
            terminated = self.learner.limit_is_terminal
        given = self._given(moment, time, terminated, self._rates(step))
        agent.q.see(time, moment.state)
        choice, policy.told = policy.choice(time), way.next_action
        choice["values"], choice["action"] = moment.chosen_from[0 if policy.chooses_first else 1], moment.action
        choice["reason"] = GREEDY if way.greedy or way.old_traces != "cleared" else EXPLORED
        if way.ending == "flush":
            agent.learn(given, self.updates)
        elif way.ending == "oldest":
            agent.learn(given._replace(ends_episode=False), self.updates)
        elif way.ending == "one":
            agent._replace(n=min(agent.n, time + 1)).learn(given._replace(ends_episode=False), self.updates)
        elif way.ending == "afresh":
            for n in range(min(agent.n, time + 1), 0, -1):
                policy.told = way.redrawn[n - 1] if way.redrawn else way.next_action
                agent._replace(n=n).learn(given._replace(ends_episode=False), self.updates)

    def _rates(self, step: int) -> tuple[float, float]:
        episode, rates, quirks = self.recording.moments[step].episode, self.recording.rates, self.quirks
        step_size, epsilon = (each.value(episode, step, each.decay**episode) for each in self.schedules[:2])
        if quirks.own_step_size is not None and (first := rates[0][0]):
            step_size *= (rates[step + quirks.own_step_size][0] or 0.0) / first
        if quirks.own_epsilon is not None and rates[0][1]:
            epsilon = rates[step + quirks.own_epsilon][1] or 0.0
        return step_size, epsilon

    def explain(self, before: Array) -> tuple[Derivation, list[str]]:
        indices, actions = np.flatnonzero(self.weights() != before), before.shape[1]
        arrived = self.latest.terminated and not self.learner.limit_is_terminal
        finished = FinishedStep(
            self.config.env, self.agent, self.store, self.latest, self.updates, indices, before.flat[indices], arrived
        )
        originals = self.features.originals[indices // actions] * actions + indices % actions
        return self.learner.explain(finished), [self.store.name(each) for each in originals]


class ChainShadow(Shadow):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.agent = agent = self.learner.build(self.config.setup())
        self._on_policy = agent._replace(inputs=agent.inputs._replace(ratios=np.ones_like(agent.inputs.ratios)))
        self.store, self.updates = VectorWeights(agent.weights.w), np.zeros(1, PREDICTION)
        self._by_feature = agent.weights.w.reshape(-1, self.features.size).T

    def weights(self) -> Array:
        return self._by_feature.copy()

    def start_from(self, weights: Array) -> None:
        self._by_feature[:] = weights

    def ways(self, step: int) -> list[Way]:
        return [Way(old_traces=each) for each in self._old_traces(self.recording.moments[step])]

    def learn(self, step: int, way: Way) -> None:
        moment = self.recording.moments[step]
        given = self._given(moment, moment.time if way.old_traces == "cleared" else 1, moment.terminated, (0.0, 0.0))
        if moment.terminated and self.quirks.skips_at_goal:
            return
        parts, unweighted = self.agent.weights._asdict() | {"carried": self.agent.carried}, {}
        if self.quirks.without_ratio:
            before = {name: each.copy() for name, each in parts.items()}
            self._on_policy.learn(given, self.updates)
            unweighted = {name: parts[name].copy() for name in self.quirks.without_ratio}
            for name, each in before.items():
                parts[name][:] = each
        earlier = self.weights()
        if self.quirks.ratio_on_features_alone:
            self._on_policy.learn(given, self.updates)
            transition = self.agent.transition(given)
            transition.features.add_to(transition.carried, transition.ratio - 1)
            excess = self.learner.step_size * (transition.ratio - 1) * self.updates[0]["error"]
            transition.features.add_to(parts["w"], excess)
        else:
            self.agent.learn(given, self.updates)
        if self.quirks.updates == "all actions":
            self.start_from(earlier + (self.weights() - earlier).sum(axis=1, keepdims=True))
        if self.quirks.ratio_on_error_alone and len(parts["v"]):
            transition = self.agent.transition(given)
            excess = self.learner.secondary_step_size * (transition.ratio - 1) * self.updates[0]["extra"]
            transition.features.add_to(parts["v"], excess)
        for name, each in unweighted.items():
            parts[name][:] = each

    def explain(self, before: Array) -> tuple[Derivation, list[str]]:
        finished = FinishedPrediction(self.agent, [self.agent.transition(self.latest)], self.updates, np.zeros(0))
        return self.learner.explain(finished), [self.store.name(each) for each in range(before.size)]


def empty_trail(config: Config) -> Trail:
    states = np.zeros((TRAIL_LENGTH, len(config.env.axis_names)))
    return Trail(states, np.zeros(TRAIL_LENGTH, int), np.zeros(TRAIL_LENGTH))


def new_shadow(recording: Recording, features: SeenFeatures, learner: Any, quirks: Quirks) -> Shadow:
    kind = ChainShadow if Has.CHAIN in recording.trial.config.offers else ControlShadow
    return kind(recording, features, learner, quirks)
