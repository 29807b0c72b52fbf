"""Following a recording with a shadow, to the first step at which their values part."""

import math
from typing import Any, NamedTuple

import numpy as np

from mcgui.checking.driving import Recording
from mcgui.checking.redraws import best_redraws
from mcgui.checking.results import Difference
from mcgui.checking.seen_features import SeenFeatures
from mcgui.checking.shadows import NEAR, Quirks, Shadow, Way, new_shadow
from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.core.space import State
from mcgui.learners.parts.derivation import Table, number

TOLERANCE = 1e-4  # Of what has been learned. It is far above float32's rounding, and far below any mistake.
SMALL_TRACE = 0.05  # An agent may drop traces below this, which changes its values by about as much.
_SHOWN_ROWS = 8


class Gap(NamedTuple):
    step: int  # From 0.
    size: float
    ratio: float | None  # If it is the first update: how many times further the agent moved.


class Evidence:
    """A recording, ready to be shadowed."""

    starts_as_usual = True

    def __init__(self, recording: Recording, features: SeenFeatures, start: Array) -> None:
        self.recording, self.features, self.start = recording, features, start
        self.first_values = features.matrix @ start
        self.steps = len(recording.moments) - 1  # The last only shows what a late update did.
        self.work, self._on_chain = 0, Has.CHAIN in recording.trial.config.offers
        self._probes = [features.matrix[each.probes] for each in recording.moments]
        changes = [np.abs(each.seen - self.first_values[each.probes]).max() for each in recording.moments]
        self.learned = np.maximum.accumulate(changes)
        self._floor = NEAR * np.abs(self.first_values).max() + 1e-30
        self._known: dict[Any, Gap | None] = {}

    def first_gap(self, learner: Any, quirks: Quirks) -> Gap | None:
        if (learner, quirks) not in self._known:
            with np.errstate(all="ignore"):
                self._known[learner, quirks] = self._follow(self.shadow(learner, quirks))
        return self._known[learner, quirks]

    def shadow(self, learner: Any, quirks: Quirks) -> Shadow:
        shadow = new_shadow(self.recording, self.features, learner, quirks)
        shadow.start_from(self.start)
        self.work += 3
        return shadow

    def _follow(self, shadow: Shadow) -> Gap | None:
        fading = shadow.learner.discount * getattr(shadow.learner, "trace_decay", 0)
        moments, tolerance, excused, has_moved = self.recording.moments, TOLERANCE, None, False
        for step in range(self.steps):
            # Dense features leave small traces from the start.
            is_old = fading ** moments[step].time < SMALL_TRACE or not (self.features.sparse or self._on_chain)
            if shadow.quirks.drops_traces and fading and is_old:
                tolerance = SMALL_TRACE
            size, weights = self._make_step(shadow, step, shadow.ways(step)), shadow.weights()
            if size <= tolerance * self.learned[step + 1] + self._floor:
                excused, has_moved = None, has_moved or self.learned[step] > self._floor
                continue
            gap = Gap(step, size, None if has_moved else self._ratio(step, weights))
            # An agent that updates a step late makes an episode's last two updates at once.
            if excused or not moments[step + 1].ends_episode:
                return excused or gap
            excused = gap
        return None

    def _make_step(self, shadow: Shadow, step: int, ways: list[Way]) -> float:
        """In the way that fits best. It returns what is left of the gap."""
        state = shadow.state() if len(ways) > 1 else []
        saved, sizes = [each.copy() for each in state], []

        def attempt(way: Way) -> float:
            for array, copy in zip(state, saved, strict=True):
                array[...] = copy
            shadow.learn(step, way)
            self.work += 1
            return self._size(step, shadow.weights())

        for way in ways:
            sizes.append(attempt(way))
            if len(ways) == 1 or sizes[-1] <= 0.01 * (TOLERANCE * self.learned[step] + self._floor):
                return sizes[-1]
        best = ways[int(np.argmin(sizes))]
        if shadow.quirks.redraws_at_limit and any(each.ending == "afresh" for each in ways):
            moment = self.recording.moments[step]

            def misfit(way: Way) -> Array:
                attempt(way)
                return (self._probes[step] @ shadow.weights() - moment.seen).ravel()

            waiting = min(shadow.learner.updates_per_step, moment.time + 1)
            close = 0.01 * (TOLERANCE * self.learned[step + 1] + self._floor)
            best = min(best, best_redraws(misfit, waiting, moment.seen.shape[1], close), key=attempt)
        return attempt(best)

    def _size(self, step: int, weights: Array) -> float:
        """An update may show at once, or a step later if the agent waits for `learn` to tell it A′."""
        moments = self.recording.moments
        size = min(np.abs(self._probes[each] @ weights - moments[each].seen).max() for each in (step, step + 1))
        return math.inf if math.isnan(size) else float(size)

    def _shown_at(self, step: int) -> int:
        """The step after which the agent shows this step's update."""
        first = int(np.argmax(self.learned > self._floor))
        rule = self.recording.trial.config.learner.updates_per_step
        is_late = not self._on_chain and first == rule
        return step + (is_late and not self.recording.moments[step].ends_episode)

    def _ratio(self, step: int, weights: Array) -> float | None:
        for each in (step, step + 1):
            moment = self.recording.moments[each]
            expected = self._probes[each] @ weights - self.first_values[moment.probes]
            if np.abs(expected).max() > self._floor and self.learned[each] > self._floor:
                return float(np.sum((moment.seen - self.first_values[moment.probes]) * expected) / np.sum(expected**2))
        return None

    def difference(self, learner: Any, quirks: Quirks, step: int, of_choice: bool = False) -> Difference:
        """Both sides' numbers at a step, up to which they agree."""
        shadow, moment, trial = self.shadow(learner, quirks), self.recording.moments[step], self.recording.trial
        with np.errstate(all="ignore"):
            for earlier in range(step):
                self._make_step(shadow, earlier, shadow.ways(earlier))
            before = shadow.weights()
            shadow.learn(step, shadow.ways(step)[0])
            derivation, names = shadow.explain(before)
        actions = trial.config.env.action_names
        facts = [("S", self._written(moment.state)), ("A", actions[moment.action]), ("R", number(moment.reward))]
        facts.append(("S′", self._written(moment.next_state)))
        if moment.ends_episode:
            facts.append(("The episode", "is terminated" if moment.terminated else "is truncated"))
        elif Has.POLICY in trial.config.offers:
            facts.append(("A′", actions[self.recording.moments[step + 1].action]))
        if of_choice:
            values = Table("The values that it chose from", ("", *actions), [("S", *moment.chosen_from[1].tolist())])
        else:
            values = self._values(self._shown_at(step), step, before, shadow.weights())
        title = f"Episode {moment.episode + 1:,}, step {moment.time + 1:,}"
        return Difference(trial.keys, trial.config.run.seed, step + 1, title, facts, derivation, names, values)

    def _values(self, shown_at: int, step: int, before: Array, after: Array) -> Table:
        """The values that differ most come first."""
        moment, probes = self.recording.moments[shown_at], self._probes[shown_at]
        old, expected, actions = (
            probes @ before,
            probes @ after,
            self.recording.trial.config.env.action_names,
        )
        gaps = np.abs(expected - moment.seen)
        rows: dict[Any, tuple[Any, ...]] = {}
        for place in zip(
            *np.unravel_index(np.argsort(-gaps.astype(np.float32), None, "stable"), gaps.shape), strict=True
        ):
            probe, column = moment.probes[place[0]], place[1]
            numbers = float(old[place]), float(expected[place]), float(moment.seen[place])
            if gaps[place] > TOLERANCE * self.learned[shown_at] + self._floor or not rows:
                state = self._written(self.recording.states[probe])
                name = f"q({state}, {actions[column]})" if gaps.shape[1] > 1 else f"V({state})"
                when = {0: "S", 1: "S′"}.get(probe - step, f"{step - probe} back" if probe < step else "later")
                if numbers not in rows or probe == step:
                    rows[numbers] = (name, when, *numbers)
        columns = ("value", "state", "before", "expected", "yours")
        return Table("The values after this step", columns, list(rows.values())[:_SHOWN_ROWS])

    def _written(self, state: State) -> str:
        config = self.recording.trial.config
        if Has.CHAIN in config.offers:
            return f"index {state[0]:.0f}" if state[0] < len(config.env.build().ratios) else "the end"
        return f"[{number(state[0], 4)}, {number(state[1], 3)}]"


def evidence_of(recording: Recording) -> Evidence | None:
    """With weights that give the agent's own first values. None if the task's features cannot give them."""
    features, config = SeenFeatures(recording), recording.trial.config
    usual = new_shadow(recording, features, config.learner, Quirks()).weights()
    as_usual = Evidence(recording, features, usual)
    if recording.first_values is None:
        return None
    if np.allclose(as_usual.first_values, recording.first_values, rtol=1e-6, atol=0):
        return as_usual
    if (change := features.fit(recording.first_values - as_usual.first_values)) is None:
        return None
    evidence = Evidence(recording, features, usual + change if recording.first_values.any() else 0 * usual)
    evidence.starts_as_usual = False
    return evidence
