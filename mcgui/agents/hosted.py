"""The runs that hold a student's agent itself. They live wherever its code does, and only a Stage uses them."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from mcgui.agents.adapter import Adapter
from mcgui.agents.copies import Copy
from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.core.space import State
from mcgui.learners.parts.derivation import Derivation, Table, WeightRule, number
from mcgui.learners.parts.policy import Greedy
from mcgui.learners.parts.weights import Weights
from mcgui.training.budgets import FOREVER
from mcgui.training.chains import ChainRun
from mcgui.training.config import Config
from mcgui.training.loop import Machine
from mcgui.training.online import EpisodeRecorder, OnlineRun
from mcgui.training.run import Run, StepReport


def weight_name(index: int, shape: tuple[int, ...]) -> str:
    """As the student would index it."""
    place = np.unravel_index(index, shape) if index < np.prod(shape) else (index,)
    return f"[{', '.join(map(str, place))}]"


def weights_at(weights: Array, indices: Array) -> Array:
    """NaN for those that the array does not have at present."""
    values, there = np.full(np.shape(indices), np.nan), indices < weights.size
    values[there] = weights.flat[indices[there].astype(np.intp)]
    return values


class OwnWeights(NamedTuple):
    """The WeightStore of the array named `weights`, which may have any shape, and be replaced by another."""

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


class Hosted(Run):
    before: Copy | None = None  # The agent before the step that is being watched.

    def __init__(self, adapter: Adapter, config: Config, seed: int, start: Weights | None) -> None:
        self.adapter = adapter
        super().__init__(config, seed, start)

    @property
    def weight_store(self) -> Any:
        return OwnWeights(self.adapter)

    def changeable(self) -> Array:
        self.before = self.adapter.copy()
        return np.arange(self.adapter.weights.size)

    def restored(self) -> None:
        super().restored()
        self.before = None

    def _follow_edits(self) -> None:
        super()._follow_edits()
        self.adapter.task.space.problem = self.machine.problem

    def _account(self, title: str, facts: dict[str, str], columns: Any, indices: Array, before: Array) -> StepReport:
        """Its rule is unknown, so this is what went in, and what changed."""
        step, tables = self.machine.latest_step(), []
        states = {"S": step.state} if step.terminated else {"S": step.state, "S′": step.next_state}
        for when, copy in (("before", self.before), ("after", self.adapter.copy())):
            if copy and self.offers & (Has.ACTION_VALUES | Has.STATE_VALUES):
                with self.adapter.looking(copy):
                    rows: Any = [(name, *self.adapter.values(state)) for name, state in states.items()]
                tables.append(Table(f"The agent's values, {when} this step", ("", *columns), rows))
        terms = {"new w": self.read_weights(indices), "w": before}
        rule = WeightRule("[new w] − [w]", terms) if len(indices) else None
        notes = []
        if step.ends_episode:
            notes.append(f"The episode ends here, with {'terminated' if step.terminated else 'truncated'} true.")
        return StepReport(title, list(facts.items()), Derivation([], rule, notes=notes), tables)


class OwnRecorder(NamedTuple):
    """The agent keeps its own ε and step size, so the table has its attributes of those names, if any."""

    adapter: Adapter

    def due(self) -> int:
        return FOREVER

    def record(self, machine: Machine, log: Array) -> None:
        row = int(machine.clock.rows)
        EpisodeRecorder().record(machine, log)
        for name in ("epsilon", "step_size") if machine.clock.rows > row else ():
            value = getattr(self.adapter.agent, name, None)
            log[name][row] = value if isinstance(value, Real) else np.nan


class HostedOnPlane(Hosted, OnlineRun):
    @property
    def q(self) -> Any:
        return self.adapter

    @property
    def policy(self) -> Any:
        return Greedy(self.adapter) if Has.ACTION_VALUES in self.offers else self.adapter

    def act_in(self, state: State) -> Any:
        return self.adapter.best_action(state, None)

    def report_step(self, indices: Array, before: Array) -> StepReport:
        step, names = self.machine.latest_step(), self.current.env.action_names
        state, next_state = (f"({number(each[0], 4)}, {number(each[1], 3)})" for each in (step.state, step.next_state))
        facts = {
            "S": state,
            "A": number(step.action) if isinstance(step.action, float) else f"{step.action}: {names[step.action]}",
            "R": number(step.reward),
            "S′": f"{next_state}: the goal" if step.terminated else next_state,
        }
        return self._account(f"Episode {self.episode:,}, step {step.time + 1:,}", facts, names, indices, before)

    def _build(self, config: Config) -> Machine:
        return super()._build(config)._replace(agent=self.adapter, recorder=OwnRecorder(self.adapter))


class HostedOnChain(Hosted, ChainRun):
    def report_step(self, indices: Array, before: Array) -> StepReport:
        step = self.machine.latest_step()
        facts = {
            "S": f"index {step.state[0]:.0f}",
            "A": f"{step.action}: {self.current.env.action_names[step.action]}",
            "R": number(step.reward),
            "S′": "the end" if step.terminated else f"index {step.next_state[0]:.0f}",
            "ρ": number(self.adapter.task.ratio(int(step.state[0]), step.action)),
        }
        columns = self.current.env.action_names if self.adapter.by_action else ("value",)
        return self._account(f"Step {self.step:,}", facts, columns, indices, before)

    def _build(self, config: Config) -> Machine:
        machine: Any = super()._build(config)
        return machine._replace(agent=machine.agent._replace(predictor=self.adapter))
