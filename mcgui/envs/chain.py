"""A finite chain: a problem that holds its transitions, rewards, policies and features."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.random import uniform
from mcgui.core.records import Array, Record, constant
from mcgui.core.space import State
from mcgui.envs.base import ProblemSettings
from mcgui.envs.markov import discounted_sums, long_run_shares, reached
from mcgui.jit.arithmetic import unsigned
from mcgui.jit.decorators import kernel

ENDLESS = 2**62


class Lotteries(NamedTuple):
    """Many distributions, of which only the possible results are listed."""

    firsts: Array  # Where each one's results begin, and where the last one's end.
    results: Array
    bounds: Array  # The chance of each result or one before it.

    @staticmethod
    def of(chances: Array, order: Array | None = None) -> "Lotteries":
        """A distribution for each row. Its results are the columns' numbers, and are listed in `order`."""
        order = np.arange(chances.shape[1]) if order is None else order
        rows, columns = np.nonzero(chances[:, order])
        firsts = np.searchsorted(rows, np.arange(len(chances) + 1))
        bounds = np.cumsum(chances[:, order], axis=1)[rows, columns]
        bounds[firsts[1:] - 1] = 1.0
        return Lotteries(constant(firsts, np.int64), constant(order[columns], np.int64), constant(bounds))

    @kernel
    def draw(self, row: int, stream: Record) -> int:
        place, end = self.firsts[unsigned(row)], self.firsts[unsigned(row + 1)]
        if end - place == 2:  # Without a branch, which the processor could not foresee.
            place += self.bounds[unsigned(place)] <= uniform(stream)
        elif end - place > 1:
            first, chance = place, uniform(stream)
            place += int(chance * (end - first))  # Right at once if the chances are equal.
            while self.bounds[unsigned(place)] <= chance:
                place += 1
            while place > first and self.bounds[unsigned(place - 1)] > chance:
                place -= 1
        return self.results[unsigned(place)]


class OneLottery(NamedTuple):
    """For rows that are all alike. The processor can then draw before it knows the row."""

    lotteries: Lotteries

    @kernel
    def draw(self, row: int, stream: Record) -> int:
        return self.lotteries.draw(0, stream)


class Chain(NamedTuple):
    """A state is its index. The index after the last stands for the end of an episode."""

    starts: Lotteries
    lead_in: int  # Steps of the behaviour policy between the drawn start and the episode's first state.
    behaviour: Lotteries | OneLottery  # By state.
    moves: Lotteries  # By action and state.
    rewards: Array  # By action and state.
    ending_rewards: Array  # The same, for a step that ends the episode.
    ratios: Array  # ρ by state and action.

    @kernel
    def start(self, stream: Record) -> State:
        state: State = (float(self.starts.draw(0, stream)),)
        for _ in range(self.lead_in):
            state = self.step(state, self.behave(state, stream), stream)[0]
        return state

    @kernel
    def behave(self, state: State, stream: Record) -> int:
        return self.behaviour.draw(int(state[0]), stream)

    @kernel
    def step(self, state: State, action: int, stream: Record) -> tuple[State, float, bool]:
        index, count = int(state[0]), len(self.ratios)
        following = self.moves.draw(action * count + index, stream)
        rewards = self.ending_rewards if following == count else self.rewards
        return (float(following),), rewards[unsigned(action), unsigned(index)], following == count


def _by_state(policy: Array, amounts: Array) -> Array:
    """The policy's mean of something that is given by action and state."""
    return (policy * amounts.T).sum(axis=1)


@dataclass(frozen=True, eq=False)
class ChainModel:
    """A chain as matrices, and what follows from them."""

    transitions: Array  # By action, state and next state. What a row lacks of 1 ends the episode.
    rewards: Array  # By action and state.
    behaviour: Array  # By state and action.
    target: Array  # The same, for the policy that is evaluated.
    features: Array  # By state and feature.
    start: Array
    weights: Array  # Where those of the problem's own features start.
    lead_in: int = 0
    ending_rewards: Array | None = None  # In place of `rewards` on a step that ends the episode.
    must_end: bool = False  # Whether γ = 1 needs a way to end. A chain that never rewards does without.

    def moves_under(self, policy: Array) -> Array:
        """The chance of each next state, by state."""
        return np.einsum("sa,asn->sn", policy, self.transitions)

    @property
    def action_moves(self) -> Array:
        """The same, with a row for each action and state."""
        return self.transitions.reshape(-1, len(self.start))

    @cached_property
    def endings(self) -> Array:
        """The chance that a step ends the episode, by action and state."""
        lacking = 1 - self.transitions.sum(axis=2)
        return np.where(lacking > 1e-9, lacking, 0.0)

    @cached_property
    def target_moves(self) -> Array:
        return self.moves_under(self.target)

    @cached_property
    def mean_rewards(self) -> Array:
        """By action and state."""
        extra = 0.0 if self.ending_rewards is None else self.endings * (self.ending_rewards - self.rewards)
        return self.rewards + extra

    @cached_property
    def target_rewards(self) -> Array:
        """The mean reward in each state."""
        return _by_state(self.target, self.mean_rewards)

    @cached_property
    def averages(self) -> bool:
        """Whether the features only group states: each has one at most, which is the same in all of its group."""
        used = self.features != 0
        alike = np.where(used, self.features, np.inf).min(axis=0) >= np.where(used, self.features, -np.inf).max(axis=0)
        return bool(used.sum(axis=1).max() <= 1 and alike.all())

    @cached_property
    def is_tabular(self) -> bool:
        """Whether each state has a weight of its own."""
        used = self.features != 0
        return bool((used.sum(axis=1) == 1).all() and used.sum(axis=0).max() == 1)

    @cached_property
    def reachable(self) -> Array:
        return reached(self.moves_under(self.behaviour), self.start)

    @cached_property
    def shares(self) -> Array:
        """d: the behaviour policy's share of visits to each state, when every end leads to a new start."""
        restarts = np.outer(_by_state(self.behaviour, self.endings), self.start)
        return long_run_shares(self.moves_under(self.behaviour) + restarts, self.start)

    @property
    def action_shares(self) -> Array:
        """The same for each action and state, in one row."""
        return (self.behaviour.T * self.shares).ravel()

    def endless_under(self, policy: Array) -> Array:
        """The states from which no path leads to an end."""
        return ~reached(self.moves_under(policy).T, _by_state(policy, self.endings))

    @cached_property
    def endless(self) -> Array:
        return self.endless_under(self.target)

    def values_under(self, policy: Array, discount: float) -> Array:
        """At γ = 1, a state with no way to end counts as an end."""
        moves, rewards = discount * self.moves_under(policy), _by_state(policy, self.mean_rewards)
        if discount == 1:
            endless = self.endless_under(policy)
            moves[endless], rewards[endless] = 0.0, 0.0
        return discounted_sums(moves, rewards)

    def best_policy(self, discount: float) -> Array:
        """By policy iteration. At γ = 1 it has a way to end wherever there is one, unless never ending pays."""
        actions = self.behaviour.shape[1]
        policy = np.full(self.behaviour.shape, 1 / actions)
        hopeless = self.endless_under(policy)
        while actions > 1 and (discount < 1 or not (self.endless_under(policy) & ~hopeless & self.reachable).any()):
            values = self.mean_rewards + discount * self.transitions @ self.values_under(policy, discount)
            gaining = values.max(axis=0) - _by_state(policy, values) > 1e-11 * np.abs(values).max()
            if discount == 1:  # What is never reached may have no best value.
                gaining &= ~self.endless_under(policy)
            if not gaining.any():
                break
            policy[gaining] = np.eye(actions)[values.argmax(axis=0)[gaining]]
        return policy

    @cached_property
    def target_lotteries(self) -> Lotteries:
        """Of the next state, by state."""
        return Lotteries.of(np.column_stack([self.target_moves, _by_state(self.target, self.endings)]))

    @cached_property
    def chain(self) -> Chain:
        count, actions = self.behaviour.shape
        moves = np.concatenate([self.transitions, self.endings[..., None]], axis=2).reshape(-1, count + 1)
        behaviour = Lotteries.of(self.behaviour, np.arange(actions)[::-1])
        return Chain(
            Lotteries.of(self.start[None]),
            self.lead_in,
            OneLottery(behaviour) if (self.behaviour == self.behaviour[0]).all() else behaviour,
            Lotteries.of(moves),
            constant(self.rewards),
            constant(self.rewards if self.ending_rewards is None else self.ending_rewards),
            constant(np.divide(self.target, self.behaviour, out=np.zeros((count, actions)), where=self.behaviour > 0)),
        )


class ChainSettings(ProblemSettings):
    axis_names: ClassVar[tuple[str, ...]] = ("state",)
    usual_learning: ClassVar[dict[str, Any]] = {"discount": 0.99}
    usual_learner: ClassVar[str] = "td"

    @property
    def offers(self) -> Has:
        return Has.CHAIN

    @property
    def step_limit(self) -> int:
        return ENDLESS

    def model(self) -> ChainModel:
        raise NotImplementedError

    def build(self) -> Chain:
        return model_of(self).chain


@lru_cache(maxsize=4)
def model_of(env: ChainSettings) -> ChainModel:
    return env.model()
