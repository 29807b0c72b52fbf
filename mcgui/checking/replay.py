"""Redoing a checked program's steps with the built-in update rules, from the program's own values."""

import copy
import math
from collections.abc import Iterator
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple

import numpy as np

from mcgui.checking.differences import error_equations
from mcgui.checking.evidence import Evidence
from mcgui.checking.targets import FittedRule
from mcgui.core.records import Array
from mcgui.learners.expected_sarsa import ExpectedSarsa
from mcgui.learners.parts.derivation import Equation
from mcgui.learners.parts.online import Step
from mcgui.learners.q_lambda import QLambda
from mcgui.learners.q_learning import QLearning
from mcgui.learners.sarsa import Sarsa
from mcgui.learners.sarsa_lambda import SarsaLambda
from mcgui.learners.true_online_sarsa import TrueOnlineSarsa

# In place of A′'s value: the largest or the least, the policy's mean, or the index of the largest.
BEST, WORST, AVERAGE, INDEX = -1, -2, -3, -4
# Which of the updates that wait at an episode's end are made. The first two are right: with the last value looked up
# once, or for each.
Flush = Literal["all", "afresh", "oldest", "one", "nothing", "not newest", "full power", "oldest bootstraps"]


_CARRIED_TRACES = "decayed", "whole", "without old value"  # How the last episode's traces may live on.


class StepVariant(NamedTuple):
    """One way in which a checked program may have made a step's update, such as which A′ it used."""

    next_action: int = BEST
    terminated: bool = False
    flush: Flush = "all"
    carries_over: str = ""  # An episode's start is not noticed.
    cut: bool = False
    next_state: int | None = None  # In place of S′.
    bonus: float = 0.0  # On top of the reward.
    later: int = 0  # 1 if it has the step size and ε of the step after.


class ReferenceLearner:
    """The state on which a built-in rule redoes a checked program's updates: its values, traces and last steps."""

    def __init__(self, evidence: Evidence, rule: FittedRule) -> None:
        self.evidence, self.rule, self.credit = evidence, rule, rule.credit
        self.values, self.traces = np.full(evidence.before.shape[1:], np.nan), rule.credit.no_traces(evidence)
        self.memory, self.updates = SimpleNamespace(old_value=0.0), [SimpleNamespace()] * rule.credit.n
        self._overlaps = rule.credit.gram[:: evidence.actions, :: evidence.actions]
        self._states, self._actions = evidence.state.tolist(), evidence.action.tolist()
        self._step, self._time, self._variant, self._next_value = 0, -1, StepVariant(), 0.0

    def after(self, step: int, variant: StepVariant) -> "ReferenceLearner":
        """A copy of the learner that has learned from one more step, starting from the program's own values."""
        new, evidence, rule = copy.copy(self), self.evidence, self.rule
        new.values = (self.values if math.isnan(evidence.before[step, 0, 0]) else evidence.before[step]).copy()
        new.traces, new.memory = self.traces.copy(), SimpleNamespace(old_value=self.memory.old_value)
        new.updates = [SimpleNamespace(), *self.updates[1:]]
        is_first = evidence.time[step] == 0 and not variant.carries_over
        new._step, new._variant, new._time = (
            step,
            variant,
            0 if is_first else self._time + step - self._step + (step == 0),
        )
        if variant.carries_over == "without old value":
            new.memory.old_value = 0.0
        if variant.carries_over == "whole":
            new.traces /= self.credit.fading or 1
        at = min(step + variant.later, len(evidence) - 1)
        reward, rate, epsilon = rule.rewards[step] + variant.bonus, rule.rates[at], rule.epsilons[at]
        ends = bool(evidence.ends[step])
        new._learn(Step(new._time, (), self._actions[step], reward, (), variant.terminated, ends, rate, epsilon, new))  # type: ignore[arg-type]
        return new

    def gap(self) -> float:
        """How far the built-in rule's values are from the checked program's after the latest step, in tolerances."""
        evidence, step = self.evidence, self._step
        tolerance = evidence.tolerance[step]
        if math.isnan(evidence.before[step, 0, 0]):
            tolerance = (
                1e-3 * np.abs(evidence.after[step] - evidence.before[step - 1]).max() + evidence.tolerance[step - 1]
            )
        return float(np.abs(self.values - evidence.after[step]).max() / tolerance / 4 / math.sqrt(self.credit.n))

    def equations(self) -> list[Equation]:
        """The target and the error of the latest step's first update."""
        names = {"best": "max q(S′, ·)", "expected": "V(S′)"}
        following, estimate = names.get(self.rule.following, "q(S′, A′)"), "q(S, A)"
        if self.evidence.actions == 1:
            following, estimate = "V(S′)", "V(S)"
        return error_equations(self.updates[0], self.rule.discount, following, estimate, self.credit.n)

    def _learn(self, step: Step) -> None:
        """Have the built-in agent learn from a step, and make the waiting updates that the variant allows."""
        agent, flush, n = self._agent(), self._variant.flush, self.credit.n
        if flush == "nothing":
            return
        self._next_value = self._bootstrap_value(step)
        if flush == "all" or n == 1:
            agent.learn(step, self.updates)
            return
        waiting, first = range(min(n, step.time + 1), 0, -1), self._next_value
        spans = {"oldest": waiting[: waiting[0] == n], "one": waiting[:1], "not newest": waiting[:-1]}
        for span in spans.get(flush, waiting):
            self._next_value = self._bootstrap_value(step) if flush == "afresh" else first
            self._next_value *= self.rule.discount ** (n - span) if flush == "full power" else 1
            self._next_value *= flush != "oldest bootstraps" or span == n
            agent._replace(n=span).learn(step._replace(ends_episode=False), self.updates)

    def _agent(self) -> Any:
        """The built-in agent whose update rule redoes the checked program's steps."""
        credit, rule, me = self.credit, self.rule, self
        given: tuple[Any, Any, float] = me, me, rule.discount
        is_own = self._variant.next_action == BEST and rule.following == "best"
        if credit.traces:
            trace_decay = credit.fading / (rule.discount or 1)
            if credit.traces == "dutch" and rule.corrects:
                return TrueOnlineSarsa(*given, trace_decay, self.memory)
            if is_own:
                return QLambda(*given, trace_decay, 0, True)
            return SarsaLambda(*given, trace_decay, 0)
        if credit.n == 1 and (is_own or self._variant.next_action == AVERAGE):
            return QLearning(*given) if is_own else ExpectedSarsa(*given)
        return Sarsa(*given, credit.n)

    def _bootstrap_value(self, step: Step) -> float:
        """The next value in the update's target, as the variant that is being tried finds it, mistakes included."""
        values, action = self.look_ahead(self, step), self._variant.next_action
        if action == INDEX:
            return values.index(max(values))
        if action == AVERAGE:
            return (1 - step.epsilon) * max(values) + step.epsilon * sum(values) / len(values)
        return max(values) if action == BEST else min(values) if action == WORST else values[action]

    # What the built-in rules ask of a policy and a trail.

    def look_ahead(self, q: object, step: Step) -> list[float]:
        state = self.evidence.next_state[self._step] if self._variant.next_state is None else self._variant.next_state
        return (
            [0.0]
            if step.terminated and self._variant.next_action < 0
            else (self.values[state] * (not step.terminated)).tolist()
        )

    def next_value(self, q: object, step: Step) -> float:
        return self._next_value

    def was_greedy(self, time: int) -> bool:
        return True  # `decay_traces` makes the cuts, for every rule alike.

    def action(self, time: int) -> int:
        return self._actions[self._step - self._time + time]

    def reward(self, time: int) -> float:
        return self.rule.rewards[self._step - self._time + time - 1]

    # What they ask of a value function.

    def _place(self, time: int, action: int) -> tuple[int, int]:
        """The state and action whose value the checked program updates for this time step."""
        if self.credit.place == "own":
            return self._states[self._step - self._time + time], action
        return divmod(self.credit.pair[self._step], self.evidence.actions)

    def value(self, time: int, action: int) -> float:
        place = (self._states[self._step], action) if self.credit.reads == "own" else self._place(time, action)
        return (self.evidence.before[self._step - 1] if self.credit.reads == "stale" and time else self.values)[place]

    def add_to_weights(self, time: int, action: int, amount: float) -> None:
        state, action = self._place(time, action)
        self.values += amount * self.credit.gram[state * self.evidence.actions + action].reshape(self.values.shape)

    def decay_traces(self, factor: float) -> None:
        self.traces = self.traces * factor if factor and not self._variant.cut else np.zeros(self.traces.shape)
        self.credit.drop_small(self.traces, self._step)

    def mark_eligible(self, time: int, action: int, kind: int) -> None:
        scale = self.rule.rates[self._step] if self.credit.traces == "dutch" else 1.0
        self.credit.mark(self.traces, *self._place(time, action), scale * self._overlaps)

    def add_to_traces(self, time: int, action: int, amount: float) -> None:
        self.traces[self._place(time, action)] += amount

    def trace_overlap(self, time: int, action: int) -> float:
        return float(self._overlaps[:, self._place(time, action)[0]] @ self.traces[:, action])

    def add_along_traces(self, amount: float) -> None:
        self.values += amount * self.credit.spread(self.traces, self._overlaps)


class Ending(NamedTuple):
    """The last step of one of a checked program's episodes, with the built-in rule's state before it."""

    step: int
    learner: ReferenceLearner

    def best(self, **how: Any) -> ReferenceLearner:
        """Redo an episode's last update in whichever way agrees best with the program. `how` limits the ways."""
        variants = [
            each._replace(**how) for each in right_variants(self.learner.evidence, self.learner.rule, self.step)
        ]
        return _best(self.learner, self.step, list(dict.fromkeys(variants)))[1]


class Replay(NamedTuple):
    """The result of redoing all of a checked program's updates with one built-in rule."""

    wrong: list[tuple[int, ReferenceLearner]]  # The ordinary steps that it does not explain, with what it made of them.
    carries_over: list[tuple[int, ReferenceLearner]]  # Those that begin an episode as if the last had not ended.
    endings: list[Ending]
    errors: Array  # δ at each step.


def replay(evidence: Evidence, rule: FittedRule, most_wrong: int = 1, *, is_strict: bool = False) -> Replay:
    """Redo a checked program's updates with a rule. With `is_strict`, no warm-up or kept trace is allowed for."""
    # A variable is not read in the middle of a long episode, and counts there as it last was.
    latest = np.maximum.accumulate(np.isfinite(rule.rates) * np.arange(len(evidence)))
    is_unread = np.isnan(evidence.after[:, 0, 0]) | np.isnan(np.roll(evidence.after[:, 0, 0], -1))
    rule = replace(rule, rates=np.where(is_unread, rule.rates[latest], rule.rates))
    learner, wrong, carries_over, endings, errors = (
        ReferenceLearner(evidence, rule),
        [],
        [],
        [],
        np.full(len(evidence), np.nan),
    )
    is_read, first_update, is_lost = (
        np.isfinite(evidence.after[:, 0, 0]),
        0 if is_strict else evidence.changed.argmax(),
        False,
    )
    for step in _steps_to_replay(evidence, rule):
        variants = right_variants(evidence, rule, step)
        variants = [each for each in variants if each.cut == variants[0].cut or not is_strict]
        if evidence.time[step] == 0:
            is_lost, remembers = False, rule.credit.traces or rule.credit.n > 1
            variant, made = _best(learner, step, variants)
            if made.gap() > 1 and remembers and not is_strict and step and not evidence.ends[step]:
                kinds = _CARRIED_TRACES if rule.credit.traces else _CARRIED_TRACES[:1]
                _, kept = _best(
                    learner, step, [each._replace(carries_over=kind) for kind in kinds for each in variants]
                )
                if kept.gap() <= 1:
                    carries_over.append((step, made))
                    made = kept
        else:
            variant, made = _best(learner, step, variants)
        # Traces cannot be followed through a warm-up, nor through unread steps in which they may have been cut.
        is_hidden = rule.credit.cuts is not None or rule.credit.dropped is not None
        if is_lost and variant.cut and made.gap() <= 1:  # A change near rounding would fit a cut that was not made.
            is_lost = not np.abs(evidence.change[step]).max() > 1000 * evidence.tolerance[step]
        is_lost |= is_hidden and not is_read[step] and not evidence.ends[min(step + 1, len(evidence) - 1)]
        is_lost |= bool(rule.credit.traces) and step == first_update and evidence.time[step] > 1
        is_stale = (
            rule.credit.traces == "dutch"
            and not is_read[step - 1]
            and not evidence.ends[step]
            and evidence.time[step] > 0
        )
        if not (is_lost or is_stale or step < first_update):
            if evidence.ends[step]:
                endings.append(Ending(step, learner))
            elif made.gap() > 1 and step + 1 < len(evidence):
                wrong.append((step, made))
        if len(wrong) >= most_wrong:
            break
        learner, errors[step] = made, vars(made.updates[0]).get("error", np.nan)
    return Replay(wrong, carries_over, endings, errors)


def _steps_to_replay(evidence: Evidence, rule: FittedRule) -> Iterator[int]:
    """The steps of a checked program to redo: those with recorded values, and earlier ones whose traces last."""
    fading, read = abs(rule.credit.fading), np.flatnonzero(np.isfinite(evidence.after[:, 0, 0]))
    reach = 2 if fading < 1e-3 else len(evidence) if fading > 0.9999 else 2 + math.log(1e-6) / math.log(fading)
    steps = np.arange(read[-1] + 1)
    return iter(steps[(read[np.searchsorted(read, steps)] - steps < reach) | (evidence.time[steps] == 0)].tolist())


def right_variants(evidence: Evidence, rule: FittedRule, step: int) -> list[StepVariant]:
    """The ways of making one step's update that are all correct for a rule, the likeliest first."""
    following, cuts, action = rule.following, rule.credit.cuts, int(evidence.next_action[step])
    named = {
        "best": BEST,
        "best in S": BEST,
        "expected": AVERAGE,
        "worst": WORST,
        "index": INDEX,
        "same action": int(evidence.action[step]),
    }
    actions = [named.get(following, action)]
    if following == "redrawn" or (evidence.ends[step] and following not in named):
        actions = [BEST, *range(evidence.actions), *[AVERAGE] * bool(np.isfinite(rule.epsilons[step]))]
    state = int(evidence.state[step]) if following.endswith(" in S") else None
    return [
        StepVariant(each, bool(evidence.terminated[step]), cut=bool(cut), next_state=state, later=later)
        for later in range(1 + evidence.ends[step])
        for cut in ((False,) if cuts is None else (cuts[step], not cuts[step]))
        for each in actions
    ]


def _best(learner: ReferenceLearner, step: int, variants: list[StepVariant]) -> tuple[StepVariant, ReferenceLearner]:
    """The way of making a step's update that agrees with the checked program, or else the first, and its result."""
    tried = []
    for variant in variants:
        tried.append((variant, made := learner.after(step, variant)))
        if len(variants) == 1 or not made.gap() > 0.1:
            return tried[-1]
    closest = min(tried, key=lambda each: each[1].gap())
    return closest if closest[1].gap() <= 1 else tried[0]
