"""Running a user's Agent in mcgui's training loop: in a child process for a file, and in this one for a class."""

from array import array
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from numbers import Real
from typing import Any, NamedTuple, NoReturn

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.records import Array, Record
from mcgui.core.space import State
from mcgui.envs.base import NoHeadStart
from mcgui.learners.parts.online import TRAIL_LENGTH, Step, Trail
from mcgui.learners.parts.policy import Greedy
from mcgui.learners.parts.weights import Weights
from mcgui.students.adapter import Adapter
from mcgui.students.agent_classes import AgentCode
from mcgui.students.errors import ProgramError
from mcgui.students.guest import files
from mcgui.students.guest.server import Progress, activity, server
from mcgui.training.budgets import FOREVER
from mcgui.training.chains import ChainRun
from mcgui.training.config import Config
from mcgui.training.loop import NO_VISITS, Machine
from mcgui.training.online import EpisodeRecorder, OnlineRun
from mcgui.training.run import Run

_HARMLESS = ("weights", "read_weights", "weights_to_plot", "weight_shape")  # These queries call none of its code.


def weight_name(index: int, shape: tuple[int, ...]) -> str:
    """The name of the weight at a flat index, as the student would index the array."""
    place = np.unravel_index(index, shape) if index < np.prod(shape) else (index,)
    return f"[{', '.join(map(str, place))}]"


def weights_at(weights: Array, indices: Array) -> Array:
    """The weights at these flat indices. NaN for those that the array does not have at present."""
    values, there = np.full(np.shape(indices), np.nan), indices < weights.size
    values[there] = weights.flat[indices[there].astype(np.intp)]
    return values


class OwnWeights(NamedTuple):
    """Access by flat index to a user's agent's array `weights`, which may have any shape and may be replaced."""

    adapter: Adapter

    def export(self) -> Weights:
        return {"weights": weights.astype(float)} if (weights := self.adapter.weights).size else {}

    def load(self, arrays: Weights) -> None:
        self.adapter.weights[...] = arrays["weights"]

    def read(self, indices: Array) -> Array:
        return weights_at(self.adapter.weights, indices)

    def changeable(self, state: State) -> Array:
        return np.arange(self.adapter.weights.size)

    def active_in(self, state: State) -> Array:
        task, places = self.adapter.task, self.changeable(state).reshape(self.adapter.weights.shape)
        for by_feature in (places, places.T):
            if by_feature.shape == (task.feature_count, task.action_count):
                strengths = np.abs(task.features(state))
                return by_feature[np.argsort(-strengths, kind="stable")[: np.count_nonzero(strengths)]]
        return places.reshape(-1, 1)[:64]

    def name(self, index: int) -> str:
        return weight_name(index, self.adapter.weights.shape)


class OwnRecorder(NamedTuple):
    """Logs the episodes of a user's Agent, with its attributes `epsilon` and `step_size` if it has them."""

    adapter: Adapter

    def due(self) -> int:
        return FOREVER

    def record(self, machine: Machine, log: Array) -> None:
        row = int(machine.clock.rows)
        EpisodeRecorder().record(machine, log)
        for name in ("epsilon", "step_size") if machine.clock.rows > row else ():
            value = getattr(self.adapter.agent, name, None)
            log[name][row] = value if isinstance(value, Real) else np.nan


class StatesOnlyTrail(Trail):
    """A buffer of recent steps that holds only states, since nothing in an Agent's process reads the rest."""

    def note(self, time: int, action: float, reward: float, next_state: State) -> None:
        slot, states = (time + 1) % TRAIL_LENGTH, self.states
        states[slot, 0], states[slot, 1] = next_state


class RoutedCar(NamedTuple):
    """A car that is moved through a fixed list of states, to repeat the run in which a user's agent was checked."""

    car: Any
    route: Iterator[State]
    world: Record  # The run's own stream. Drives and `task.simulate` have others, and move as usual.

    def __getattr__(self, name: str) -> Any:
        return getattr(self.car, name)

    def start(self, stream: Record) -> State:
        return (stream is self.world and next(self.route, None)) or self.car.start(stream)

    def step(self, state: State, action: int, stream: Record) -> tuple[State, float, bool]:
        if stream is self.world and (next_state := next(self.route, None)):
            return next_state, *arrival(self.car, next_state)
        return self.car.step(state, action, stream)


def arrival(car: Any, state: State) -> tuple[float, bool]:
    """The reward of a step that leaves the car in this state, and whether the episode terminates there."""
    return car._replace(gravity=0.0, lagged=False).move((state[0] - state[1], state[1]), 0.0, 0.0)[1:]


class AdaptedRun(Run):
    """The base class of runs that train a user's Agent, through an Adapter, in the process that has its code."""

    def __init__(self, adapter: Adapter, config: Config, seed: int, start: Weights | None) -> None:
        self.adapter = adapter
        super().__init__(config, seed, start)

    @property
    def weight_store(self) -> Any:
        return OwnWeights(self.adapter)

    def weight_shape(self) -> tuple[int, ...]:
        return self.adapter.weights.shape

    def values(self, states: list[State]) -> list[tuple[float, ...]]:
        return [self.adapter.values(each) for each in states]

    def _follow_edits(self) -> None:
        super()._follow_edits()
        self.adapter.task.space.problem = self.machine.problem


class AdaptedRunOnPlane(AdaptedRun, OnlineRun):
    """The run, inside the agent's process, of an Agent on the car or another problem with two axes."""

    @property
    def q(self) -> Any:
        return self.adapter

    @property
    def policy(self) -> Any:
        return Greedy(self.adapter) if Has.ACTION_VALUES in self.offers else self.adapter

    def act_in(self, state: State) -> Any:
        return self.adapter.best_action(state, None)

    def _build(self) -> Machine:
        machine = super()._build()._replace(agent=self.adapter, recorder=OwnRecorder(self.adapter))
        # To save time. The host counts visits from the recording, and Python would do a head start's work twice.
        machine = machine._replace(visits=NO_VISITS, trail=StatesOnlyTrail(*machine.trail), head_start=NoHeadStart())
        if route := self.adapter.route:
            return machine._replace(problem=RoutedCar(machine.problem, route, machine.world))
        return machine


class AdaptedRunOnChain(AdaptedRun, ChainRun):
    """The run, inside the agent's process, of an Agent on a chain."""

    def _build(self) -> Machine:
        machine: Any = super()._build()
        return machine._replace(agent=machine.agent._replace(predictor=self.adapter))


def new_adapted_run(
    code: AgentCode, config: Config, seed: int, start: Weights | None = None, route: Sequence[State] = ()
) -> Any:
    """A run of a new instance of the Agent, in this process."""
    kind = AdaptedRunOnChain if Has.CHAIN in config.offers else AdaptedRunOnPlane
    return kind(Adapter(code, config, seed, route), config, seed, start)


class AgentPlayer:
    """Trains a user's Agent on request, records each transition, and answers queries about it between steps."""

    def __init__(
        self, code: AgentCode, config: Config, seed: int, start: Weights | None, route: Sequence[State]
    ) -> None:
        self._run = new_adapted_run(code, config, seed, start, route)
        self._run.adapter.before_learning = self._note
        self._transitions: list[float] = []
        self._explains, self._values_before = False, None

    def advance(self, last_step: int, last_row: int) -> Progress:
        """Train up to this step or log row, and return the Progress, with the steps before any failure."""
        run, first_step, first_row, failure = self._run, self._run.step, self._run.row_count, None
        has_values = bool(run.offers & (Has.ACTION_VALUES | Has.STATE_VALUES))
        self._explains, self._values_before, activity.quiet = has_values and last_step == first_step + 1, None, False
        try:
            with run.adapter.running():
                run.advance(last_step - first_step, rows=last_row)
        except ProgramError as error:
            failure = error
        transitions, self._transitions = array("f", self._transitions[: 8 * (run.adapter.steps - first_step)]), []
        rows = run.log[first_row : run.row_count]
        ends = rows["step"] if Has.CHAIN in run.offers else np.flatnonzero(np.array(transitions[7::8])) + first_step + 1
        ending = "failed" if failure else "diverged" if run.outcome == "diverged" else ""
        state = run.machine.state_at(run.machine.clock["time"])
        new_rows = list(zip(ends.tolist(), rows.tolist(), strict=False))
        return Progress(transitions.tobytes(), new_rows, (*state, 0.0)[:2], self._values_before, ending, failure)

    def query(self, name: str, *arguments: Any) -> Any:
        """Call the run's method with this name and return its result, without letting the agent change."""
        run = self._run
        if name == "configure":
            return run.reconfigure(*arguments)
        if name == "written":
            return files.mirror.written() if files.mirror else []
        activity.step, method = run.step, partial(getattr(run, name), *arguments)
        if name in _HARMLESS:
            return method()
        with run.adapter.running():
            return run.adapter.isolated(method)

    def _note(self, step: Step) -> None:
        """Record a transition just before the user's agent learns from it."""
        time, state, action, reward, next_state, terminated, ends, _, _, _ = step
        ending = 1 if terminated else 2 * ends
        if len(state) == 1:
            self._transitions += state[0], 0, action, reward, next_state[0], 0, time + 1, ending
        else:
            self._transitions += *state, action, reward, *next_state, time + 1, ending
        if self._explains:
            with suppress(Exception):  # One that fails at these states can still make its step.
                states = [state] if terminated else [state, next_state]
                self._values_before = self._run.adapter.isolated(lambda: self._run.values(states))


def play_agent(code: AgentCode, config: Config, seed: int, start: Weights | None, route: Sequence[State]) -> NoReturn:
    """The main loop of the child process that trains a user's Agent, pausing between the main process's requests."""
    player, limits = AgentPlayer(code, config, seed, start, route), (0, FOREVER)
    while True:
        limits = server().pause(player.advance(*limits), player)
