"""OnlineRun: the training of an agent that learns as it acts, logged with a row for each episode."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mcgui.core.capabilities import Has
from mcgui.core.random import Purpose, new_stream
from mcgui.core.records import Array
from mcgui.core.space import State
from mcgui.envs.base import HeadStart, Problem
from mcgui.jit.decorators import kernel
from mcgui.learners.parts.base import Setup
from mcgui.learners.parts.derivation import UpdatedPair, number
from mcgui.learners.parts.online import TRAIL_LENGTH, FinishedStep, OnlineSettings, Policy, Trail
from mcgui.learners.parts.weights import WeightStore
from mcgui.training.budgets import FOREVER, RunSettings
from mcgui.training.config import Config, OnlineConfig
from mcgui.training.evaluation import Drive, values_of
from mcgui.training.loop import (
    NO_PATHS,
    NO_VISITS,
    LoopSettings,
    Machine,
    PathBuffer,
    Recorder,
    Visits,
    advance,
    new_clock,
)
from mcgui.training.run import Outcome, Run, StepReport, value_ceiling

VISIT_BINS = 60
EPISODE = np.dtype(
    [
        ("steps", np.int32),
        ("return", np.float64),
        ("final_position", np.float64),  # Along the first axis.
        ("reached_goal", np.uint8),
        ("epsilon", np.float32),
        ("step_size", np.float32),
    ]
)
EPISODE_WITH_ENTROPY = np.dtype([*EPISODE.descr, ("entropy", np.float32)])
EPISODE_OR_TEST = np.dtype([*EPISODE.descr, ("test", np.uint8)])  # In a test episode, a script learned nothing.
FIRST_ROWS = 1000  # Of a table whose length is unknown. It grows as needed.


def training_rows(rows: Array) -> Array:
    """A log without a script's test episodes, unless it has no others."""
    has_tests = "test" in (rows.dtype.names or ()) and 0 < np.count_nonzero(rows["test"]) < len(rows)
    return rows[rows["test"] == 0] if has_tests else rows


class EpisodeRecorder(NamedTuple):
    """Writes a row of the run's log at the end of each episode."""

    never: int = FOREVER

    @kernel
    def due(self) -> int:
        return self.never

    @kernel
    def record(self, machine: Machine, log: Array) -> None:
        clock = machine.clock
        if not clock.under_way:
            row = log[clock.rows]
            row["steps"], row["return"], row["reached_goal"] = clock.time, clock.episode_return, clock.terminated
            row["final_position"] = machine.state_at(clock.time)[0]
            row["step_size"], row["epsilon"] = machine.rates(clock.episodes - 1, clock.steps - 1)
            clock.rows += 1


class EntropyRecorder(NamedTuple):
    """Writes a row for each episode, with the policy's mean entropy over its steps."""

    plain: EpisodeRecorder

    @kernel
    def due(self) -> int:
        return self.plain.due()

    @kernel
    def record(self, machine: Any, log: Array) -> None:
        if not machine.clock.under_way:
            log[machine.clock.rows]["entropy"] = machine.agent.actor.entropy_sum() / machine.clock.time
        self.plain.record(machine, log)


class _SharedParts(NamedTuple):
    """The parts of an online run that no seed changes. A configuration's runs share them, to start sooner."""

    problem: Problem
    recorder: Recorder
    settings: LoopSettings
    head_start: HeadStart
    action_type: type
    advance: Callable[[Machine, Array, PathBuffer, int, int], None]


@functools.lru_cache(maxsize=4096)  # More than a sweep has configurations.
def _shared_parts(config: OnlineConfig) -> _SharedParts:
    env, learner = config.env, config.learner
    ranged, ceiling = Has.ACTION_RANGE in learner.requires, value_ceiling(env, learner.initial_scale)
    return _SharedParts(
        env.build_with_range() if ranged else env.build(),
        EntropyRecorder(EpisodeRecorder()) if Has.ENTROPY in config.offers else EpisodeRecorder(),
        LoopSettings(env.step_limit, ceiling, learner.schedules(config.setup()), learner.limit_is_terminal),
        env.head_start(),
        np.float64 if ranged else np.int64,
        advance.for_fixed_types(),  # The configuration decides them all.
    )


class OnlineRun(Run):
    """A run of an agent that learns as it acts in a two-dimensional state space, logged with a row per episode."""

    table_kind: ClassVar[Has] = Has.EPISODES
    current: OnlineConfig
    machine: Machine
    _paths = NO_PATHS

    @property
    def learner(self) -> OnlineSettings:
        return self.current.learner

    @property
    def agent(self) -> Any:
        """The compiled agent, of the class that the learner builds."""
        return self.machine.agent

    @property
    def q(self) -> Any:
        return self.learner.action_values(self.agent)

    @property
    def policy(self) -> Policy:
        return self.learner.best_policy(self.agent)

    def state_values(self, states: ArrayLike) -> Array:
        """With `Has.STATE_VALUES`: the value of one state, or of each in an array."""
        return values_of(self.learner.state_values(self.agent), states, 1)[..., 0]

    def probabilities(self, states: ArrayLike) -> Array:
        """The policy's action probabilities in these states, along a last axis. Needs `Has.PROBABILITIES`."""
        return values_of(self.learner.learned_policy(self.agent), states, self.current.env.action_count)

    def mean_actions(self, states: ArrayLike) -> Array:
        """The Gaussian policy's mean in these states, which may lie outside the range. Needs `Has.MEAN_ACTION`."""
        return values_of(self.learner.learned_policy(self.agent), states, 1)[..., 0]

    @property
    def weight_store(self) -> WeightStore:
        return self.learner.weights_of(self.agent, self.setup)

    @property
    def outcome(self) -> Outcome | None:
        clock, budget = self.machine.clock, self.config.run
        if clock["diverged"]:
            return "diverged"
        return "finished" if clock["rows"] >= budget.budget or clock["steps"] >= budget.last_step else None

    @property
    def progress(self) -> float:
        if self.config.run.is_open:  # A script's length is not known until it ends.
            return 1.0 if self.outcome else 0.0
        return min(max(self.row_count / self.config.run.budget, self.step / self.config.run.last_step), 1.0)

    @property
    def episode(self) -> int:
        return max(self.row_count + self.under_way, 1)

    @property
    def visits(self) -> Array:
        return self.machine.visits.counts.reshape(VISIT_BINS, VISIT_BINS)

    def stop_counting_visits(self) -> None:
        self.machine = self.machine._replace(visits=NO_VISITS)

    def scheduled_values(self, name: str, episodes: Array, steps: Array) -> Array:
        """The future values of "epsilon" or "step_size" at these episodes and steps, if no more episodes succeed."""
        schedules, clock = self.machine.settings.schedules, self.machine.clock
        schedule = schedules.epsilon if name == "epsilon" else schedules.step_size
        decay = 1.0 if schedules.after_success_only else schedule.decay
        factors = clock[f"{name}_factor"] * decay ** (episodes - (self.episode - 1))  # It decays as an episode begins.
        return np.array(list(map(schedule.value, episodes.tolist(), steps.tolist(), factors.tolist())))

    def is_within(self, budget: RunSettings) -> bool:
        return self.episode <= budget.budget and self.step <= budget.last_step

    def keys_to_stop_here(self) -> dict[str, int]:
        return {"run.episodes": self.episode, "run.steps": self.step if self.episode > self.row_count else 0}

    def keys_to_go_on(self) -> dict[str, int]:
        return (super().keys_to_go_on() if self.row_count == self.config.run.budget else {}) | {"run.steps": 0}

    @staticmethod
    def row_type_of(config: Config) -> np.dtype:
        if Has.SCRIPT in config.offers:
            return EPISODE_OR_TEST
        return EPISODE_WITH_ENTROPY if Has.ENTROPY in config.offers else EPISODE

    @staticmethod
    def row_capacity(config: Config) -> int:
        return FIRST_ROWS if config.run.is_open else min(config.run.budget, config.run.last_step)

    def changeable(self) -> Array:
        return self.weight_store.changeable(self.machine.state_at(self.time))

    def episode_so_far(self) -> Drive:
        """The path of the current training episode, or its last TRAIL_LENGTH states if it is longer."""
        clock, trail = self.machine.clock, self.machine.trail
        slots = np.arange(max(self.time + 1 - TRAIL_LENGTH, 0), self.time + 1) % TRAIL_LENGTH
        path = np.column_stack([trail.states[slots], np.append(trail.actions[slots[:-1]], np.nan)])
        return self.with_details(Drive(path, bool(clock.terminated), float(clock.episode_return)))

    def with_details(self, drive: Drive) -> Drive:
        chances = self.probabilities(drive.path[:, :2]) if Has.PROBABILITIES in self.offers else None
        return super().with_details(drive)._replace(chances=chances)

    def report_step(self, indices: Array, before: Array) -> StepReport:
        machine, step = self.machine, self.machine.latest_step()
        arrived = bool(machine.clock.terminated)
        finished = FinishedStep(
            self.current.env, self.agent, self.weight_store, step, machine.updates, indices, before, arrived
        )
        actions, choices = self.learner.explain_choices(finished)
        facts = {
            "S": state_text(step.state),
            "A": "",
            "R": number(step.reward),
            "S′": state_text(step.next_state),
        } | actions
        if arrived:
            facts["S′"] += ": the goal"
        title = f"Episode {self.episode:,}, step {step.time + 1:,}"
        derivation = self.learner.explain(finished)
        if derivation.rule and not derivation.pair:
            derivation = replace(derivation, pair=UpdatedPair(step.state, step.action))
        return StepReport(title, list(facts.items()), derivation, choices)

    def is_sound(self) -> bool:
        actions, states, plane = self.machine.trail.actions, self.machine.trail.states, self.plane
        possible = ((states >= plane.low) & (states <= plane.high)) | (states == 0)
        known = actions.dtype.kind == "f" or np.isin(actions, range(self.current.env.action_count)).all()
        return super().is_sound() and bool(possible.all() and known)

    def _build(self) -> Machine:
        config, learner, plane = self.current, self.learner, self.plane
        self._shared = shared = _shared_parts(config)
        return Machine(
            shared.problem,
            learner.build(Setup(config.env, config.features, self.seed, self.config.longest_episode)),
            shared.recorder,
            shared.settings,
            Visits.over(plane.low, plane.length, VISIT_BINS),
            new_stream(self.seed, Purpose.WORLD),
            np.zeros(learner.updates_per_step, learner.update_type),
            Trail.new(len(plane.low), shared.action_type),
            new_clock(),
            shared.head_start,
        )

    def _advance_to(self, last_step: int, last_row: int) -> None:
        budget = self.config.run
        last_step, last_row = min(last_step, budget.last_step), min(last_row, budget.budget)
        self._shared.advance(self.machine, self.log, self._paths, last_step, last_row)


def state_text(state: State) -> str:
    """A position and a velocity as text for people."""
    return f"({number(state[0], 4)}, {number(state[1], 3)})"
