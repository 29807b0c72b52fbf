"""The agent-environment loop, used both for millions of training steps and for the window's single Step.

It knows the kind of neither. With a plain Python agent, this same code runs uncompiled.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from mcgui.core.records import Array, Record, constant, new_record, quick_zeros, record_type
from mcgui.core.space import State
from mcgui.envs.base import HeadStart, NoHeadStart, Problem
from mcgui.jit.arithmetic import unsigned
from mcgui.jit.branches import predicted
from mcgui.jit.decorators import entry, is_uncompiled, kernel
from mcgui.jit.rows import Row, store_row
from mcgui.learners.parts.online import TRAIL_LENGTH, Agent, Step, Trail
from mcgui.learners.parts.schedules import Schedules, decayed
from mcgui.training.budgets import FOREVER

CLOCK = record_type(
    steps=np.int64,
    rows=np.int64,  # Of the run's log.
    episodes=np.int64,  # That have ended.
    successes=np.int64,
    time=np.int64,
    episode_return=np.float64,
    epsilon_factor=np.float64,
    step_size_factor=np.float64,
    under_way=np.bool_,
    terminated=np.bool_,
    diverged=np.bool_,
)


def new_clock() -> Record:
    """The loop's counters before the first episode."""
    clock = new_record(CLOCK)
    clock["epsilon_factor"] = clock["step_size_factor"] = 1.0
    return clock


class Recorder(Protocol):
    """The interface of the compiled object that writes a run's log, such as a row for each episode."""

    def due(self) -> int:
        """The step at which `record` must next be called. It is also called when an episode ends."""

    def record(self, machine: "Machine", log: Any) -> None: ...


class Visits(NamedTuple):
    """Visit counts: how many actions were taken in each cell of a grid over the state space."""

    low: Row
    cells_per_unit: Row
    side: int
    counts: Array

    @staticmethod
    def over(low: Row, length: Row, side: int) -> "Visits":
        """An empty grid of counts, with `side` cells along each axis of this box."""
        # Just under the number of cells, so that the top edge falls in the last one.
        per_unit = tuple(side * 0.999999 / each for each in length)
        return Visits(low, per_unit, side, quick_zeros((side ** len(low),), np.int64))

    @kernel
    def add(self, state: State) -> None:
        if not len(self.counts):
            return
        cell = 0
        for axis in range(len(state)):
            cell = cell * self.side + int((state[axis] - self.low[axis]) * self.cells_per_unit[axis])
        self.counts[min(unsigned(cell), unsigned(len(self.counts) - 1))] += 1


NO_VISITS = Visits.over((0.0, 0.0), (1.0, 1.0), 0)  # For a run on a plane whose visits nobody will look at.


class LoopSettings(NamedTuple):
    """When the loop ends an episode or the run, and the schedules of the step size and ε."""

    step_limit: int
    error_ceiling: float  # An error this large is divergence.
    schedules: Schedules = Schedules()
    limit_is_terminal: bool = False


class Machine(NamedTuple):
    """Everything that the compiled training loop works on: the environment, the agent, the log and the counters."""

    problem: Problem
    agent: Agent
    recorder: Recorder
    settings: LoopSettings
    visits: Visits
    world: Record
    updates: Array
    trail: Trail
    clock: Record
    head_start: HeadStart = NoHeadStart()

    @property
    def uncompiled(self) -> bool:
        """Whether the agent is plain Python, so that the loop must run uncompiled too."""
        return is_uncompiled(self.agent)

    @kernel
    def state_at(self, time: int) -> State:
        return self.trail.state(time, self.visits.low)

    @kernel
    def rates(self, episodes: int, steps: int) -> tuple[float, float]:
        """The step size and ε in this episode, once this many steps have been made."""
        schedules, clock = self.settings.schedules, self.clock
        return (
            schedules.step_size.value(episodes, steps, clock.step_size_factor),
            schedules.epsilon.value(episodes, steps, clock.epsilon_factor),
        )

    def latest_step(self) -> Step:
        """The latest transition that the agent learned from, read back from the buffer of recent steps."""
        clock, trail, time = self.clock, self.trail, int(self.clock.time) - 1
        ends = not clock.under_way
        return Step(
            time,
            self.state_at(time),
            trail.action(time).item(),
            trail.reward(time + 1),
            self.state_at(time + 1),
            bool(clock.terminated) or (ends and self.settings.limit_is_terminal),
            ends,
            *self.rates(clock.episodes - ends, clock.steps - 1),
            trail,
        )

    def is_sound(self) -> bool:
        return min(self.clock.time, self.clock.episodes) >= 0 and bool(np.isfinite(self.trail.states).all())


class PathBuffer(NamedTuple):
    """The positions at chosen steps of chosen episodes, one path after another. It is no part of a run's state."""

    episodes: Array  # Counted from 1. This and `times` end with a number that is never reached.
    times: Array
    positions: Array
    bounds: Array  # Path i lies from bounds[i] to bounds[i + 1], and ends with the episode's last position.
    filled: Record

    @staticmethod
    def new(episodes: Sequence[int], times: Sequence[int]) -> "PathBuffer":
        return PathBuffer(
            constant([*episodes, FOREVER], np.int64),
            constant([*times, FOREVER], np.int64),
            np.empty(len(episodes) * (len(times) + 1), np.float32),
            np.zeros(len(episodes) + 1, np.int64),
            new_record(record_type(paths=np.int64, frames=np.int64)),
        )

    @kernel
    def copy_from_trail(self, machine: Machine) -> None:
        """Add the positions since the last call, which must be fewer than TRAIL_LENGTH steps ago in this episode."""
        clock, path = machine.clock, self.filled.paths
        if clock.rows + clock.under_way != self.episodes[path]:
            return
        first, frame, time, states = self.bounds[path], self.filled.frames, clock.time, machine.trail.states
        while self.times[frame] < time:
            self.positions[first + frame] = states[self.times[frame] % TRAIL_LENGTH, 0]
            frame += 1
        self.filled.frames = frame
        if not clock.under_way:
            self.positions[first + frame] = states[time % TRAIL_LENGTH, 0]
            self.bounds[path + 1], self.filled.paths, self.filled.frames = first + frame + 1, path + 1, 0


NO_PATHS = PathBuffer.new((), ())  # Of the same type as any other, so that recording paths compiles nothing more.


@entry
def advance(machine: Machine, log: Any, paths: PathBuffer, last_step: int, last_row: int) -> None:
    """Run the training loop until this step, this number of rows, or divergence.

    An episode begins only when it is needed, so that the end of the one before stays in view.
    """
    clock = machine.clock
    while True:
        if not clock.under_way:
            _begin_episode(machine)
        steps = min(min(last_step, machine.recorder.due()) - clock.steps, TRAIL_LENGTH - 1)
        epsilon = machine.settings.schedules.epsilon
        if clock.steps < max(epsilon.steps, epsilon.warm_up):  # ε may change with any step.
            steps = min(steps, 1)
        _make_steps(machine, steps)
        machine.recorder.record(machine, log)
        paths.copy_from_trail(machine)
        if clock.steps >= last_step or clock.rows >= last_row or clock.diverged:
            return


@kernel
def _begin_episode(machine: Machine) -> None:
    clock, schedules = machine.clock, machine.settings.schedules
    if clock.episodes > 0 and (clock.terminated or not schedules.after_success_only):
        clock.epsilon_factor = decayed(clock.epsilon_factor, schedules.epsilon.decay)
        clock.step_size_factor = decayed(clock.step_size_factor, schedules.step_size.decay)
    clock.time, clock.episode_return, clock.under_way, clock.terminated = 0, 0.0, True, False
    store_row(machine.trail.states[0], machine.problem.start(machine.world))


@kernel
def _make_steps(machine: Machine, steps: int) -> None:
    """Act, step and learn this many times, or to the end of the episode."""
    problem, agent, settings, trail, clock = (
        machine.problem,
        machine.agent,
        machine.settings,
        machine.trail,
        machine.clock,
    )
    step_size, epsilon = machine.rates(clock.episodes, clock.steps)
    time, episode_return = int(clock.time), float(clock.episode_return)
    state, action, misses, stop = machine.state_at(time), trail.action(time - 1), 0, time + steps
    while time < stop:
        machine.head_start.begin(state)
        action, misses = predicted(agent.act(time, state, epsilon), action, misses)  # Most actions repeat the last.
        next_state, reward, terminated = problem.step(state, action, machine.world)
        machine.visits.add(state)
        trail.note(time, action, reward, next_state)
        ends = terminated or time + 1 >= settings.step_limit
        final = terminated or (ends and settings.limit_is_terminal)
        step = Step(time, state, action, reward, next_state, final, ends, step_size, epsilon, trail)
        healthy = abs(agent.learn(step, machine.updates)) < settings.error_ceiling
        time, state, episode_return = time + 1, next_state, episode_return + reward
        if ends or not healthy:
            clock.under_way, clock.terminated, clock.diverged = not ends, terminated, not healthy
            clock.episodes += ends
            clock.successes += terminated
            break
    clock.steps += time - clock.time
    clock.time, clock.episode_return = time, episode_return
