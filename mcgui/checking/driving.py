"""The agent drives a trial, and all that it does and all that its `values` say is written down."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mcgui.checking.own_settings import numbers_of, rates_of
from mcgui.checking.trials import Trial
from mcgui.core.capabilities import Has
from mcgui.core.random import Purpose, new_stream
from mcgui.core.records import Array
from mcgui.core.space import State
from mcgui.learners.parts.online import UPDATE, Step, Trail
from mcgui.students.adapter import Adapter
from mcgui.students.agent_classes import AgentCode
from mcgui.training.config import Config

_CEILING = 1e8  # Values that have grown this many times over say nothing more, and would soon overflow.
_NO_TRAIL = Trail(*np.zeros((3, 0)))


class Moment(NamedTuple):
    """A step. States are referred to by the number of the step that was made from them."""

    episode: int
    time: int
    state: State
    action: int
    reward: float
    next_state: State
    terminated: bool
    ends_episode: bool
    chosen_from: Array  # The state's values before the last update, before `act`, and after it.
    probes: list[int]
    seen: Array  # The probes' values after the next `act`, where some correct agents update.


@dataclass
class Recording:
    trial: Trial
    states: list[State] = field(default_factory=list)  # That of each step, and then each episode's last.
    moments: list[Moment] = field(default_factory=list)
    first_values: Array | None = None  # Of `states`, before any learning. None if they cannot be known.
    spread: list[State] = field(default_factory=list)  # Some states near the first, and some far from it.
    spread_change: Array | None = None  # What the first update did to them,
    spread_step: int = 0  # and how many steps that took.
    numbers: list[dict[str, float]] = field(default_factory=list)  # The agent's named numbers, before and after.
    rates: list[tuple[float | None, float | None]] = field(default_factory=list)  # Before each shadowed step learns.
    uses_task_features: bool = True


def record(code: AgentCode, own: Config, trial: Trial) -> Recording:
    """`own` is SOURCE with the agent as its learner."""
    arguments = code, own.with_edits(()).changed(trial.keys), trial.config.run.seed
    adapter = Adapter(*arguments)
    with adapter.running(), np.errstate(all="ignore"):
        made = Recording(trial, numbers=[numbers_of(adapter.agent)])
        untrained = _drive(adapter, made)
        made.numbers.append(numbers_of(adapter.agent))
        made.uses_task_features = bool(adapter.task.space.known)
        if (untrained == untrained[0]).all():
            made.first_values = np.tile(untrained[0], (len(made.states), 1))
    if made.first_values is None:
        with (twin := Adapter(*arguments)).running():
            made.first_values = _first_values(twin, made, untrained)
    return made


def _drive(adapter: Adapter, made: Recording) -> Array:
    """Chance is drawn as in the training loop, so a run makes the same steps. It returns the spread's first values."""
    config, on_chain = made.trial.config, Has.CHAIN in made.trial.config.offers
    problem, world = config.env.build(), new_stream(config.run.seed, Purpose.WORLD)
    reach, updates = config.learner.updates_per_step, np.zeros(1, UPDATE)
    furthest = made.trial.steps if made.trial.shadowed else 0

    def act(time: int, state: State) -> int:
        return int(problem.behaviour_action(state, world)) if on_chain else adapter.act(time, state, 0.0)

    state, episode, time = problem.start(world), 0, 0
    made.states, made.spread = [state], _spread(made.trial, state)
    untrained, latest = _values(adapter, made.spread), adapter.values(state)
    ceiling = _CEILING * max(1.0, config.env.reward_scale, np.abs(untrained).max())
    action = act(time, state)
    chosen_from = np.array([latest, latest, adapter.values(state)])
    for step in range(made.trial.steps + 1):
        next_state, reward, terminated = problem.step(state, action, world)
        ends = bool(terminated or time + 1 >= config.env.step_limit)
        transition = time, state, action, float(reward), next_state, bool(terminated), ends
        state, next_time = (problem.start(world), 0) if ends else (next_state, time + 1)
        made.states.append(state)
        earlier = adapter.values(state)
        if made.trial.shadowed or step in (0, made.trial.steps):
            made.rates.append(rates_of(adapter.agent))
        adapter.learn(Step(*transition, 0.0, 0.0, _NO_TRAIL), updates)
        latest = adapter.values(state)
        action = act(next_time, state)
        lags = range(min(time, reach + 30) + 1) if ends else (0, 1, 2, 4, 8, reach - 1, reach, time)
        probes = [step + 1, *sorted({step - lag for lag in lags if lag <= min(step, furthest)}, reverse=True)]
        seen = _values(adapter, [made.states[each] for each in probes])
        made.moments.append(Moment(episode, *transition, chosen_from, probes, seen))
        if made.spread_change is None and step in (0, 1, reach - 1, reach, reach + 1):
            change = _values(adapter, made.spread) - untrained
            made.spread_change, made.spread_step = change if change.any() else None, step + 1
        if not np.abs(seen).max() <= ceiling:
            break
        chosen_from, episode, time = np.array([latest if ends else earlier, latest, seen[0]]), episode + ends, next_time
    if not on_chain:
        made.states += [each.next_state for each in made.moments if each.ends_episode]
    return untrained


def _values(adapter: Adapter, states: list[State]) -> Array:
    return np.array([adapter.values(each) for each in states])


def _first_values(twin: Adapter, made: Recording, untrained: Array) -> Array | None:
    """From a twin that has not learned. It is asked in reverse, in case it draws a value when first asked."""
    is_true_twin = np.array_equal(_values(twin, made.spread[::-1])[::-1], untrained)
    return _values(twin, made.states) if is_true_twin else None


def _spread(trial: Trial, start: State) -> list[State]:
    config = trial.config
    if Has.CHAIN in config.offers:
        count = len(config.env.build().ratios)
        return [(float(each),) for each in np.unique(np.linspace(0, count - 1, 30).round())]
    plane, turns = config.env.plane, 2.4 * np.arange(30)
    offsets = np.geomspace(0.004, 0.6, 30)[:, None] * np.column_stack([np.cos(turns), np.sin(turns)])
    margin = 0.01 * np.array(plane.length)
    states = np.clip(start + offsets * plane.length, plane.low + margin, plane.high - margin)
    return [tuple(each) for each in states.tolist()]
