"""A finite chain: a problem that holds its transitions, rewards, policies and features."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import ClassVar, NamedTuple

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.random import uniform
from mcgui.core.records import Array, Record, constant
from mcgui.core.space import State
from mcgui.envs.base import ProblemSettings
from mcgui.envs.markov import discounted_sums, long_run_shares, reachable_from
from mcgui.jit.arithmetic import unsigned
from mcgui.jit.decorators import kernel

ENDLESS = 2**62  # A step limit that is never reached.


class Distributions(NamedTuple):
    """Many discrete probability distributions, stored sparsely so that a kernel can draw from any of them."""

    firsts: Array  # Where each distribution's results begin, and where the last one's end.
    results: Array
    bounds: Array  # The cumulative chance, up to and including each result.

    @staticmethod
    def of(chances: Array, order: Array | None = None) -> "Distributions":
        """A distribution over column indices for each row of probabilities. `order` is the order of the columns."""
        order = np.arange(chances.shape[1]) if order is None else order
        rows, columns = np.nonzero(chances[:, order])
        firsts = np.searchsorted(rows, np.arange(len(chances) + 1))
        bounds = np.cumsum(chances[:, order], axis=1)[rows, columns]
        bounds[firsts[1:] - 1] = 1.0
        return Distributions(constant(firsts, np.int64), constant(order[columns], np.int64), constant(bounds))

    @kernel
    def draw(self, row: int, stream: Record) -> int:
        """A random result from the distribution of one row."""
        position, end = self.firsts[unsigned(row)], self.firsts[unsigned(row + 1)]
        if end - position == 2:  # Without a branch, which the processor could not predict.
            position += self.bounds[unsigned(position)] <= uniform(stream)
        elif end - position > 1:
            first, chance = position, uniform(stream)
            position += int(chance * (end - first))  # A first guess, which is right if the chances are equal.
            while self.bounds[unsigned(position)] <= chance:
                position += 1
            while position > first and self.bounds[unsigned(position - 1)] > chance:
                position -= 1
        return self.results[unsigned(position)]


class SharedDistribution(NamedTuple):
    """One discrete distribution used for every row: a faster stand-in for Distributions whose rows are all equal."""

    distributions: Distributions

    @kernel
    def draw(self, row: int, stream: Record) -> int:
        return self.distributions.draw(0, stream)


class Chain(NamedTuple):
    """A finite Markov chain as a compiled environment. A state is an index; one past the last ends the episode."""

    starts: Distributions
    lead_in: int  # Steps of the behaviour policy between the drawn start and the episode's first state.
    behaviour: Distributions | SharedDistribution  # By state.
    moves: Distributions  # By action and state.
    rewards: Array  # By action and state.
    ending_rewards: Array  # The same, for a step that ends the episode.
    ratios: Array  # ρ by state and action.

    @kernel
    def start(self, stream: Record) -> State:
        state: State = (float(self.starts.draw(0, stream)),)
        for _ in range(self.lead_in):
            state = self.step(state, self.behaviour_action(state, stream), stream)[0]
        return state

    @kernel
    def behaviour_action(self, state: State, stream: Record) -> int:
        """An action drawn from the behaviour policy."""
        return self.behaviour.draw(int(state[0]), stream)

    @kernel
    def step(self, state: State, action: int, stream: Record) -> tuple[State, float, bool]:
        index, count = int(state[0]), len(self.ratios)
        following = self.moves.draw(action * count + index, stream)
        rewards = self.ending_rewards if following == count else self.rewards
        return (float(following),), rewards[unsigned(action), unsigned(index)], following == count


def _by_state(policy: Array, amounts: Array) -> Array:
    """Each state's mean, under a policy, of amounts that are given by action and state."""
    return (policy * amounts.T).sum(axis=1)


@dataclass(frozen=True, eq=False)
class ChainModel:
    """A finite Markov decision process as matrices, from which true values and state distributions are computed."""

    transitions: Array  # By action, state and next state. What a row lacks of 1 ends the episode.
    rewards: Array  # By action and state.
    behaviour: Array  # By state and action.
    target: Array  # The same, for the policy that is evaluated.
    features: Array  # By state and feature.
    start: Array  # The chance of starting in each state.
    weights: Array  # The starting weights, for the problem's own features.
    lead_in: int = 0
    ending_rewards: Array | None = None  # In place of `rewards` on a step that ends the episode.
    must_end: bool = False  # Whether γ = 1 needs a way to end. A chain that never rewards does without.

    def moves_under(self, policy: Array) -> Array:
        """The chain's transition matrix under a policy, by state and next state."""
        return np.einsum("sa,asn->sn", policy, self.transitions)

    @property
    def action_moves(self) -> Array:
        """The transition probabilities, with a row for each action and state and a column for each next state."""
        return self.transitions.reshape(-1, len(self.start))

    @cached_property
    def endings(self) -> Array:
        """The probability that a step ends the episode, by action and state."""
        lacking = 1 - self.transitions.sum(axis=2)
        return np.where(lacking > 1e-9, lacking, 0.0)

    @cached_property
    def target_moves(self) -> Array:
        """The chain's transition matrix under the target policy."""
        return self.moves_under(self.target)

    @cached_property
    def mean_rewards(self) -> Array:
        """The expected reward of a step, by action and state."""
        extra = 0.0 if self.ending_rewards is None else self.endings * (self.ending_rewards - self.rewards)
        return self.rewards + extra

    @cached_property
    def target_rewards(self) -> Array:
        """The expected reward in each state, under the target policy."""
        return _by_state(self.target, self.mean_rewards)

    @cached_property
    def is_aggregation(self) -> bool:
        """Whether the features are a state aggregation: at most one is nonzero per state, and each has one value."""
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
        """A mask of the states that the behaviour policy can reach from a start."""
        return reachable_from(self.moves_under(self.behaviour), self.start)

    @cached_property
    def shares(self) -> Array:
        """The behaviour policy's stationary distribution over states, d, when each episode is followed by a new one."""
        restarts = np.outer(_by_state(self.behaviour, self.endings), self.start)
        return long_run_shares(self.moves_under(self.behaviour) + restarts, self.start)

    @property
    def action_shares(self) -> Array:
        """The behaviour policy's stationary distribution over pairs of action and state, as one flat array."""
        return (self.behaviour.T * self.shares).ravel()

    def endless_under(self, policy: Array) -> Array:
        """A mask of the states from which a policy can never end the episode."""
        return ~reachable_from(self.moves_under(policy).T, _by_state(policy, self.endings))

    @cached_property
    def endless(self) -> Array:
        """A mask of the states from which the target policy can never end the episode."""
        return self.endless_under(self.target)

    def values_under(self, policy: Array, discount: float) -> Array:
        """The true value of each state under a policy. At γ = 1, a state with no way to end counts as an end."""
        moves, rewards = discount * self.moves_under(policy), _by_state(policy, self.mean_rewards)
        if discount == 1:
            endless = self.endless_under(policy)
            moves[endless], rewards[endless] = 0.0, 0.0
        return discounted_sums(moves, rewards)

    def best_policy(self, discount: float) -> Array:
        """An optimal policy, by policy iteration. At γ = 1 it ends episodes where it can, unless never ending pays."""
        actions = self.behaviour.shape[1]
        policy = np.full(self.behaviour.shape, 1 / actions)
        never_ending = self.endless_under(policy)
        while actions > 1 and (discount < 1 or not (self.endless_under(policy) & ~never_ending & self.reachable).any()):
            values = self.mean_rewards + discount * self.transitions @ self.values_under(policy, discount)
            gaining = values.max(axis=0) - _by_state(policy, values) > 1e-11 * np.abs(values).max()
            if discount == 1:  # A state that is never reached may have no best value.
                gaining &= ~self.endless_under(policy)
            if not gaining.any():
                break
            policy[gaining] = np.eye(actions)[values.argmax(axis=0)[gaining]]
        return policy

    @cached_property
    def target_distributions(self) -> Distributions:
        """The distribution of the next state under the target policy, for each state."""
        return Distributions.of(np.column_stack([self.target_moves, _by_state(self.target, self.endings)]))

    @cached_property
    def chain(self) -> Chain:
        """Build the compiled environment, a Chain, that samples from these matrices."""
        count, actions = self.behaviour.shape
        moves = np.concatenate([self.transitions, self.endings[..., None]], axis=2).reshape(-1, count + 1)
        behaviour = Distributions.of(self.behaviour, np.arange(actions)[::-1])
        return Chain(
            Distributions.of(self.start[None]),
            self.lead_in,
            SharedDistribution(behaviour) if (self.behaviour == self.behaviour[0]).all() else behaviour,
            Distributions.of(moves),
            constant(self.rewards),
            constant(self.rewards if self.ending_rewards is None else self.ending_rewards),
            constant(np.divide(self.target, self.behaviour, out=np.zeros((count, actions)), where=self.behaviour > 0)),
        )


class ChainSettings(ProblemSettings):
    """The base class of the settings of a finite chain. A subclass gives its matrices in `model`."""

    axis_names: ClassVar[tuple[str, ...]] = ("state",)
    usual_learning: ClassVar[dict[str, object]] = {"discount": 0.99}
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
    """A chain's matrices, cached so that what follows from them is worked out once."""
    return env.model()
