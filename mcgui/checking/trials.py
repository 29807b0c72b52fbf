"""The short runs on which an Agent is checked: at the exercise's settings, and at others that reveal more.

They are made where the Agent's code is: in a guest for a file, and in this process for a class.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from mcgui.checking.chains import ChainEvidence
from mcgui.checking.choices import bad_exploration
from mcgui.checking.evidence import Evidence, evidence_of, means
from mcgui.checking.mistakes import Expectation
from mcgui.checking.training import try_out
from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.random import Purpose, new_stream
from mcgui.core.records import Array
from mcgui.learners.parts.online import UPDATE, Step, Trail
from mcgui.learners.parts.own import Description
from mcgui.students.adapter import Adapter
from mcgui.students.agent_classes import AgentCode, load_agent
from mcgui.students.agent_player import arrival
from mcgui.students.describing import ROUTE_KEY, describe_agent, with_description
from mcgui.students.guest.advice import Advice
from mcgui.students.guest.probing import LineTracer, numbers_in
from mcgui.students.guest.server import activity
from mcgui.students.guest.small_world import GOAL, WORK, Episode, Move, Plan, SmallWorld, states_for, work_of
from mcgui.students.guest.undo import Undo
from mcgui.training.config import ChainConfig, Config, is_on_chain
from mcgui.training.presets import preset

_SUSPICIOUS = 0.1  # A short run's counts are less likely than this, by the bound that judges them.
_NO_TRAIL = Trail(*np.zeros((3, 0)))
_OTHER_NAMES = "discount", "epsilon", "trace_decay", "n"  # Those of α and β may mean it before or after a division.
_UNPAID = {"env.step_reward": 0.0, "env.goal_reward": 0.0, "env.shaping": 0.0}
_READ_STATES = 12  # On a chain: those that were last visited.


class CheckRun(NamedTuple):
    """One short run of an Agent in a check, with what was expected of it."""

    evidence: Evidence
    task: Expectation
    chain: ChainEvidence | None
    shows_updates: bool  # Otherwise only its choices are counted.


class AgentTrials(NamedTuple):
    """All the short runs that a check makes of an Agent."""

    trials: list[CheckRun]
    has_actor: bool = False
    reason: str = ""  # Why it has no trials.


def run_trials(asked_for: Config | None, code: AgentCode, changes: Mapping[str, Any]) -> AgentTrials:
    """Make all the short runs on which an Agent is checked. With no source, a preset gives the features."""
    source, is_asked = asked_for or _likely_source(code, changes), asked_for is not None
    about = describe_agent(code, source)
    own = with_description(source.with_edits(()), about)
    if not is_asked:
        own = own.changed(_own_defaults(own, about)).changed(changes)
    adapter, activity.quiet = Adapter(code, own, own.run.seed), False
    has_actor = adapter.has_actor
    if reason := why_unchecked(source, has_actor, "values" in about.has):
        try_out(code, own)
        return AgentTrials([], reason=reason)
    keywords = {name.lower(): own.learner.values()[name.lower()] for name in about.keywords}
    names = {name: name for name in keywords if name in source.learner.parameters() or name in _OTHER_NAMES}
    for setting in (each for each in _OTHER_NAMES if each not in names):
        found = [name for name, value in keywords.items() if means(setting, name) and type(value) in (int, float)]
        names |= {setting: found[0]} if len(found) == 1 and not 0 < keywords[found[0]] < 1e-4 else {}
    usual = {setting: keywords[name] for setting, name in names.items()}
    asked = (
        Expectation(source.learner.kind, source.learner.title, source.learner.values()) if is_asked else Expectation()
    )
    asked = replace(asked, names=_names_in(type(adapter.agent)))

    def trial(planned: dict[str, Any], plan: Plan, shows_updates: bool) -> CheckRun:
        changes = {setting: value for setting, value in planned.items() if setting in names and value != usual[setting]}
        keys = {f"learner.{names[setting]}": value for setting, value in changes.items()} | {"run.seed": plan.seed}
        keys |= {key: value for key, value in planned.items() if key.startswith("env.")}
        adapter, chain = Adapter(code, config := own.changed(keys), plan.seed), None
        with adapter.running(), np.errstate(all="ignore"):
            if is_on_chain(config):
                evidence, chain = _on_chain(adapter, config, plan)
            else:
                evidence = _on_car(adapter, config, plan, has_actor, shows_updates)
            task = replace(asked, given=usual | changes, usual=usual)
            if is_asked and not chain and config.features and adapter.task.space.known:
                evidence = replace(evidence, features=_features(adapter, config, evidence))
                grams = tuple(weighted @ rows.T for rows, weighted in evidence.features)
                task = replace(
                    task, grams=grams, tilings=adapter.task.tilings, is_table=config.features.kind == "table"
                )
        return CheckRun(replace(evidence, keys=keys | evidence.keys), task, chain, shows_updates)

    trials = [trial(settings, plan, True) for settings, plan in _update_runs(source, usual, has_actor)]
    for settings, plan in () if has_actor or trials[0].chain else _choice_runs(usual):
        short = trial(settings, plan._replace(steps=max(plan.steps // 3, 40)), False)
        is_doubtful = len(short.evidence) < plan.steps and bad_exploration(short.evidence, short.task, _SUSPICIOUS)
        trials.append(trial(settings, plan, False) if is_doubtful else short)
    return AgentTrials(trials, has_actor)


def _likely_source(code: AgentCode, changes: Mapping[str, Any]) -> Config:
    """The default configuration for checking an Agent: `actor-critic`, `sarsa` or `baird-td`, by its methods."""
    kind = load_agent(code).kind
    name = "actor-critic" if hasattr(kind, "probabilities") else "sarsa" if hasattr(kind, "act") else "baird-td"
    return preset(name).config.changed({key: value for key, value in changes.items() if not key.startswith("learner.")})


def _own_defaults(own: Config, about: Description) -> dict[str, Any]:
    """The Agent's own default values, by dotted key, for those of its keywords that the source would set."""
    defaults = {name.lower(): written for name, written in about.keywords.items()}
    usable: dict[str, Any] = {}
    for name, parameter in own.learner.parameters().items():
        with suppress(InputError, KeyError):
            own.changed(key := {f"learner.{name}": parameter.read(defaults[name])})
            usable |= key
    return usable


def why_unchecked(source: Config, has_actor: bool, has_values: bool) -> str:
    """The reason why an Agent cannot be compared with a source's method. Empty if it can."""
    title, advice = source.learner.title, f"Only its result can be judged, by {Advice.PASS_MARK}."
    if Has.ITERATIONS in source.offers:
        return f"{title} learns from a batch of samples that each agent draws for itself. {advice}"
    if not source.offers & (Has.CHAIN | Has.HILL) or Has.ACTION_RANGE in source.learner.requires:
        return f"Only methods on a chain, or on a car with three actions, can be checked. {advice}"
    if source.learner.kind in ("double-q", "residual-gradient"):
        return f"{title} draws random numbers in its update, which `values` does not show. {advice}"
    if Has.CHAIN not in source.offers and Has.ACTION_VALUES not in source.offers:
        return "" if has_actor else f"{title} learns a policy. To have it checked, add probabilities(self, state)."
    if Has.LINEAR not in source.offers:
        return f"{title} learns a network, whose updates cannot be told from its values. {advice}"
    return "" if has_values or has_actor else "It has no method values(self, state), so its updates cannot be seen."


def _gentler(usual: Mapping[str, Any]) -> dict[str, Any]:
    """Smaller step sizes than an Agent's usual ones, with which its other runs do not diverge."""
    names = "step_size", "secondary_step_size"
    return {name: float(f"{0.6 * usual[name]:.3g}") for name in names if isinstance(usual.get(name), float)}


def _update_runs(source: Config, usual: Mapping[str, Any], has_actor: bool) -> list[tuple[dict[str, Any], Plan]]:
    """The settings and plans of the two runs in which an Agent's updates are judged."""
    first, second = dict[str, Any](), _gentler(usual) | {"discount": 0.9, "trace_decay": 0.8}
    if is_on_chain(source):
        plan = Plan(0, WORK // 2, 500 if source.learned_chain.endings.any() else 200, fewest_steps=60)
    else:
        n = int(usual.get("n", source.learner.values().get("n", 1)))
        limit = max(45, 2 * n + 25) if not has_actor else 8 if source.learner.kind == "reinforce" else 30
        first["env.max_steps"] = second["env.max_steps"] = limit
        lengths = limit, 3, limit // 4, 0, limit, limit // 2, 1
        plan = Plan(0, WORK // 3, max(4 * limit, 160), lengths, limit + 25)
        # While the policy is near uniform, wrong gradients are near the right one.
        bolder = {"actor_step_size": max(usual.get("actor_step_size", 0), 0.02)}
        second |= bolder if has_actor else {"epsilon": 0.3, "n": max(n, 3)}
    return [(first, plan), (second, plan._replace(seed=1))]


def _choice_runs(usual: Mapping[str, Any]) -> Iterator[tuple[dict[str, Any], Plan]]:
    """The settings and plans of the runs that count an Agent's first actions, its random ones, and its ties."""
    rarely = {"epsilon": min(usual.get("epsilon", 0), 0.1), "env.max_steps": 2}
    yield _gentler(usual) | rarely, Plan(2, WORK // 4, 600, (0, 0, 2), 5)
    steps = 250 if "epsilon" in usual else 2200  # Where ε cannot be raised, it takes many steps to tell it.
    yield _gentler(usual) | {"epsilon": 0.9, "env.max_steps": 30}, Plan(3, WORK // 2, steps, (30, 12), 5)
    yield {"epsilon": 0.0, "initial_value": 0.0, "env.max_steps": 30, **_UNPAID}, Plan(4, WORK // 8, 40, (30,), 15)


def _on_car(adapter: Adapter, config: Config, plan: Plan, has_actor: bool, is_traced: bool) -> Evidence:
    """Run an Agent in the small world, with the source's rewards, and record its steps and values."""
    env, car, tracer = config.env.values(), config.env.build(), LineTracer()
    states = states_for(env["goal"], env["right_bound"])

    def read() -> Array:
        ask = adapter.critic_and_probabilities if has_actor else adapter.values
        rows = [ask(each) for each in states[:GOAL]]
        with suppress(Exception):  # An Agent need never look beyond the flag, so its table may end there.
            return np.array([*rows, ask(states[GOAL])])
        return np.array([*rows, np.full(len(rows[0]), np.nan)])

    world, route = SmallWorld(plan, read, _numbers_of(adapter.agent)), []
    world.limit, world.data_work = config.env.step_limit, Undo([adapter.agent], with_generators=False).work
    while not world.is_done:
        episode, ends = world.start(), False
        route.append(states[episode.state])
        while not (ends or world.is_done):
            now, state = episode.time, states[episode.state]
            action = adapter.act(now, state, 0.0)
            tracer.stop()
            move = world.step(episode, episode.state, action)
            route.append(next_state := states[move.next_state])
            move.reward, terminated = arrival(car, next_state)
            ends = terminated or episode.time >= world.limit
            if adapter.file and is_traced:
                tracer.start(move, ends and not terminated)
            adapter.learn(
                Step(now, state, action, move.reward, next_state, terminated, ends, 0.0, 0.0, _NO_TRAIL),
                np.zeros(1, UPDATE),
            )
        tracer.stop()
    evidence = evidence_of([vars(each) for each in world.moves], states, config.env.action_names, GOAL)
    assert evidence
    return replace(evidence, keys={ROUTE_KEY: tuple(route)})


def _on_chain(adapter: Adapter, config: ChainConfig, plan: Plan) -> tuple[Evidence, ChainEvidence]:
    """Run an Agent on the source's own chain, with chance drawn as in training, and record its steps and values."""
    problem, stream, model = config.env.build(), new_stream(plan.seed, Purpose.WORLD), config.learned_chain
    steps, state, now = list[Step](), problem.start(stream), 0
    while len(steps) < plan.steps:
        action = int(problem.behaviour_action(state, stream))
        next_state, reward, ends = problem.step(state, action, stream)
        steps.append(Step(now, state, action, float(reward), next_state, bool(ends), bool(ends), 0.0, 0.0, _NO_TRAIL))
        state, now = (problem.start(stream), 0) if ends else (next_state, now + 1)
    states = sorted({each.state for each in steps} | {each.next_state for each in steps if not each.terminated})
    rows, numbers, tracer = {state: row for row, state in enumerate(states)}, _numbers_of(adapter.agent), LineTracer()
    first = np.array([adapter.values(each) for each in states])
    moves, episode, latest = list[Move](), Episode(-1, 0), list(range(len(states)))
    is_read = np.zeros((len(steps), len(states) + 1, first.shape[1]), bool)

    known: dict[int, tuple[float, ...]] = {}  # The values that have been read since the last update.

    def read() -> Array:
        known.update({each: adapter.values(states[each]) for each in latest if each not in known})
        values = np.zeros(is_read.shape[1:])
        values[latest] = [known[each] for each in latest]
        return values

    step_work = work_of(lambda: adapter.values(states[0])) * min(len(states), _READ_STATES)
    for index, step in enumerate(steps[: max(plan.work // step_work, plan.fewest_steps)]):
        episode.number, episode.time = episode.number + (step.time == 0), step.time
        moves.append(
            move := Move(index, episode, rows[step.state], step.action, rows.get(step.next_state, len(states)))
        )
        latest = list(dict.fromkeys([move.state, move.next_state % len(states), *latest]))[:_READ_STATES]
        move.reward, move.before, move.numbers, is_read[index, latest] = step.reward, read(), numbers(), True
        if adapter.file:
            tracer.start(move, index < 20)
        adapter.learn(step, np.zeros(1, UPDATE))
        tracer.stop()
        known.clear()
        move.after = read()
        if not np.abs(move.after).max() < 1e8 * max(np.abs(first).max(), config.env.reward_scale, 1):
            break
    evidence = evidence_of([vars(each) for each in moves], [*states, (-1.0,)], config.env.action_names, len(states))
    assert evidence
    features = model.features[[int(each[0]) for each in states]]
    ratios = [1.0 if adapter.by_action else model.chain.ratios[int(each.state[0]), each.action] for each in steps]
    # One that never asks for the features, but starts from the chain's own uneven values, has copied them.
    is_given = adapter.task.space.known or (np.ptp(first) > 0 and np.allclose(first[:, 0], features @ model.weights))
    return evidence, ChainEvidence(
        np.pad(features, ((0, 1), (0, 0))), np.array(ratios), is_read.reshape(len(steps), -1), not is_given
    )


def _features(adapter: Adapter, config: Config, evidence: Evidence) -> tuple[tuple[Array, Array], ...]:
    """The feature vectors that the source gives the test states, with and without their step-size factors."""
    rows = np.array([adapter.task.features(each) for each in evidence.states])
    relative, used = config.features and config.features.relative_step_sizes(), rows.any(axis=0)
    rates = [1.0] if relative is None else [relative, 1.0]
    return tuple((rows[:, used], (rows * each)[:, used] / adapter.task.tilings) for each in rates)


def _numbers_of(agent: object) -> Callable[[], dict[str, float]]:
    """Make a function that reads an Agent's numeric variables: its modules' constants, its attributes and ε."""
    scopes = {id(each.__globals__): each.__globals__ for each in _methods(type(agent))}
    constants = numbers_in([*scopes.values(), *map(vars, type(agent).__mro__[-2::-1])])
    properties = [name for name in ("eps", "epsilon") if isinstance(getattr(type(agent), name, None), property)]
    return lambda: (
        constants | numbers_in([getattr(agent, "__dict__", {}), {name: getattr(agent, name) for name in properties}])
    )


def _methods(kind: type) -> list[FunctionType]:
    """The methods of a class and of its bases."""
    return [each for owner in kind.__mro__ for each in vars(owner).values() if isinstance(each, FunctionType)]


def _names_in(kind: type) -> frozenset[str]:
    """The names of a class's methods, and all the names that those methods use."""
    codes = (each.__code__ for each in _methods(kind))
    return frozenset(name for each in codes for name in (each.co_name, *each.co_names, *each.co_varnames))
