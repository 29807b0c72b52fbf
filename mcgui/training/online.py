"""The loop of every online learner. Training calls it for millions of steps, and the Step button for one."""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from mcgui.core.arithmetic import unsigned
from mcgui.core.compiled import entry, kernel
from mcgui.core.random import Purpose, new_stream
from mcgui.core.records import Array, Record, new_record, record_type
from mcgui.core.space import ACTIONS, COAST, LEFT_WALL, TOP_SPEED, ActionValues
from mcgui.envs.car import Car
from mcgui.learners.parts.online import MOMENT, TRAIL_LENGTH, UPDATE, OnlineLearner, Schedule, Step, moment_at
from mcgui.learners.parts.policy import EXPLORED, GREEDY, choose
from mcgui.training.car_run import CarRun, value_ceiling
from mcgui.training.config import Config
from mcgui.training.evaluation import Drive
from mcgui.training.run import Outcome

VISIT_BINS = 60
EPISODE = np.dtype(
    [
        ("steps", np.int32),
        ("return", np.float64),
        ("final_position", np.float64),
        ("reached_goal", np.uint8),
        ("epsilon", np.float32),
        ("step_size", np.float32),
    ]
)
CLOCK = record_type(
    steps=np.int64,
    rows=np.int64,
    time=np.int64,
    successes=np.int64,
    episode_return=np.float64,
    epsilon_factor=np.float64,
    step_size_factor=np.float64,
    under_way=np.bool_,
    terminated=np.bool_,
    diverged=np.bool_,
)


class OnlineMachine(NamedTuple):
    car: Car
    learner: OnlineLearner
    schedule: Schedule
    error_ceiling: float
    clock: Record
    trail: Array
    updates: Array
    visits: Array
    world: Record
    choices: Record

    def is_sound(self) -> bool:
        positions, actions = self.trail["position"], self.trail["action"]
        on_track = (positions >= LEFT_WALL) & ((positions <= self.car.track.right_bound) | (positions == 0))
        possible = on_track & (np.abs(self.trail["velocity"]) <= TOP_SPEED) & (actions >= 0) & (actions < ACTIONS)
        now = moment_at(self.trail, self.clock.time).position
        return bool(
            possible.all() and self.clock.time >= 0 and (now <= self.car.track.right_bound or not self.clock.under_way)
        )


@entry
def advance(machine: OnlineMachine, log: Array, last_step: int, last_episode: int) -> None:
    """An episode begins only when it is needed, so that the end of the one before stays in view."""
    clock = machine.clock
    while True:
        if not clock.under_way:
            _begin_episode(machine)
        _drive(machine, last_step - clock.steps)
        if not clock.under_way:
            _log_episode(machine, log[clock.rows])
        if clock.steps >= last_step or clock.rows >= last_episode or clock.diverged:
            return


@kernel
def _begin_episode(machine: OnlineMachine) -> None:
    clock, schedule = machine.clock, machine.schedule
    if clock.rows == 0:
        clock.epsilon_factor = clock.step_size_factor = 1.0
    elif clock.terminated or not schedule.after_success_only:
        clock.epsilon_factor = _decayed(clock.epsilon_factor, schedule.epsilon_decay)
        clock.step_size_factor = _decayed(clock.step_size_factor, schedule.step_size_decay)
    clock.time, clock.episode_return, clock.under_way, clock.terminated = 0, 0.0, True, False
    position = machine.car.draw_start(machine.world)
    values = machine.learner.q.observe(0, position, 0.0)
    action, reason = choose(values, schedule.epsilon * clock.epsilon_factor, machine.choices)
    _note(machine.trail[0], position, 0.0, 0.0, values, action, reason)


@kernel
def _decayed(factor: float, decay: float) -> float:
    """Zero in place of a vanishing factor, whose denormal products would slow every step."""
    return factor * decay if factor > 1e-25 else 0.0


@kernel
def _drive(machine: OnlineMachine, steps: int) -> None:
    """Drive and learn for this many steps, or to the end of the episode."""
    car, learner, clock, trail = machine.car, machine.learner, machine.clock, machine.trail
    epsilon, step_size = (
        machine.schedule.epsilon * clock.epsilon_factor,
        machine.schedule.step_size * clock.step_size_factor,
    )
    time, episode_return, now = clock.time, clock.episode_return, moment_at(trail, clock.time)
    position, velocity, action, reason = now.position, now.velocity, now.action, now.reason
    # Just under the number of bins, so that the top edge falls in the last one.
    across, up = VISIT_BINS * 0.999999 / car.track.length, VISIT_BINS * 0.999999 / (2 * TOP_SPEED)
    for _ in range(steps):
        cell = int((position - LEFT_WALL) * across) * VISIT_BINS + int((velocity + TOP_SPEED) * up)
        machine.visits[unsigned(cell)] += 1
        position, velocity, reward, terminated = car.move(position, velocity, action, car.draw_noise(machine.world))
        episode_return += reward
        if terminated:
            values, next_action, next_reason = (0.0, 0.0, 0.0), COAST, GREEDY
        else:
            values = learner.q.observe(time + 1, position, velocity)
            next_action, next_reason = choose(values, epsilon, machine.choices)
        _note(moment_at(trail, time + 1), position, velocity, reward, values, next_action, next_reason)
        ends = terminated or time + 1 >= car.max_steps
        step = Step(
            time, action, reason != EXPLORED, reward, values, next_action, terminated, ends, step_size, epsilon, trail
        )
        healthy = abs(learner.learn(step, machine.updates)) < machine.error_ceiling
        time, action, reason = time + 1, next_action, next_reason
        if ends or not healthy:
            clock.under_way, clock.terminated, clock.diverged = not ends, terminated, not healthy
            break
    clock.steps += time - clock.time
    clock.time, clock.episode_return = time, episode_return


@kernel
def _note(
    moment: Record, position: float, velocity: float, reward: float, values: ActionValues, action: int, reason: int
) -> None:
    moment.position, moment.velocity, moment.reward = position, velocity, reward
    moment.reverse, moment.coast, moment.forward = values
    moment.action, moment.reason = action, reason


@kernel
def _log_episode(machine: OnlineMachine, row: Record) -> None:
    clock = machine.clock
    row["steps"], row["return"], row["reached_goal"] = clock.time, clock.episode_return, clock.terminated
    row["final_position"] = moment_at(machine.trail, clock.time).position
    row["epsilon"] = machine.schedule.epsilon * clock.epsilon_factor
    row["step_size"] = machine.schedule.step_size * clock.step_size_factor
    clock.rows += 1
    clock.successes += clock.terminated


class OnlineRun(CarRun):
    row_type: ClassVar[np.dtype] = EPISODE
    table_name: ClassVar[str] = "episodes"

    @property
    def q(self) -> Any:
        return self.machine.learner.q

    @property
    def outcome(self) -> Outcome | None:
        clock, budget = self.machine.clock, self.config.run
        if clock["diverged"]:
            return "diverged"
        return "finished" if clock["rows"] >= budget.budget or clock["steps"] >= self._last_step else None

    @property
    def progress(self) -> float:
        return min(max(self.row_count / self.config.run.budget, self.step / self._last_step), 1.0)

    @property
    def episode(self) -> int:
        """The number, from 1, of the episode that the latest step belongs to."""
        return max(self.row_count + bool(self.machine.clock["under_way"]), 1)

    def is_within(self, budget: Any) -> bool:
        return self.episode <= budget.episodes and self.step <= budget.last_step

    def keys_to_stop_here(self) -> dict[str, int]:
        return {"run.episodes": self.episode, "run.steps": self.step if self.episode > self.row_count else 0}

    def keys_to_go_on(self) -> dict[str, int]:
        return (super().keys_to_go_on() if self.row_count == self.config.run.budget else {}) | {"run.steps": 0}

    @staticmethod
    def row_capacity(config: Any) -> int:
        return min(config.run.episodes, config.run.last_step)

    @property
    def visits(self) -> Array:
        return self.machine.visits.reshape(VISIT_BINS, VISIT_BINS)

    def changeable(self) -> Array:
        return self.q.changeable()

    def episode_so_far(self) -> Drive:
        """The current episode, or as much of its end as the trail holds."""
        clock = self.machine.clock
        moments = self.machine.trail[np.arange(max(clock.time + 1 - TRAIL_LENGTH, 0), clock.time + 1) % TRAIL_LENGTH]
        return Drive(
            np.column_stack([moments["position"], moments["velocity"], moments["action"]]), bool(clock.terminated)
        )

    def latest_step(self) -> Step:
        """The step that the rule was last given, read back from the trail."""
        clock, schedule, trail = self.machine.clock, self.machine.schedule, self.machine.trail
        before, after = moment_at(trail, clock.time - 1), moment_at(trail, clock.time)
        return Step(
            int(clock.time) - 1,
            int(before.action),
            before.reason != EXPLORED,
            after.reward,
            (after.reverse, after.coast, after.forward),
            int(after.action),
            bool(clock.terminated),
            not clock.under_way,
            schedule.step_size * clock.step_size_factor,
            schedule.epsilon * clock.epsilon_factor,
            trail,
        )

    @property
    def _last_step(self) -> int:
        return self.config.run.last_step  # type: ignore[attr-defined]

    def _build(self, config: Config) -> OnlineMachine:
        car, learner = config.env.build(), config.learner
        return OnlineMachine(
            car,
            learner.build(config.features, car.track, self.seed),
            learner.schedule(config.features),
            value_ceiling(config.env, learner.initial_scale),
            new_record(CLOCK),
            np.zeros(TRAIL_LENGTH, MOMENT),
            np.zeros(learner.updates_per_step, UPDATE),
            np.zeros(VISIT_BINS**2, np.int64),
            new_stream(self.seed, Purpose.WORLD),
            new_stream(self.seed, Purpose.CHOICES),
        )

    def _advance_to(self, last_step: int, last_row: int) -> None:
        advance(self.machine, self.log, min(last_step, self._last_step), min(last_row, self.config.run.budget))
