"""Expected updates on a Markov chain: the rule is applied in all states at once, weighted by their visit shares."""

import functools
from typing import NamedTuple

import numpy as np

from mcgui.core.records import Array, constant
from mcgui.envs.chain import ChainModel
from mcgui.envs.markov import discounted_sums
from mcgui.jit.arithmetic import unsigned
from mcgui.jit.decorators import entry, kernel
from mcgui.learners.parts.banded import Banded
from mcgui.learners.parts.base import Setup
from mcgui.learners.parts.prediction import PredictionSettings
from mcgui.learners.parts.predictor import PREDICTION, Predictor, Transition, Vectors
from mcgui.training.chain_metrics import RawTable
from mcgui.training.loop import Machine


class ExpectedTransitions(NamedTuple):
    """A chain's mean rewards and next features: by state under the target policy, or by action and state."""

    rewards: Array
    next_features: Banded
    shares: Array
    arrivals: Banded  # How much of what each state carries on, times ρ, arrives in this one.


def _arrivals(model: ChainModel) -> Array:
    """For each state of a chain, the probability of having come from each state, times the importance ratio."""
    shares, moves = model.shares[:, None], model.target_moves
    return np.divide((shares * moves).T, shares, out=np.zeros(moves.shape), where=shares > 0)


@functools.lru_cache(maxsize=4)
def _means(model: ChainModel, by_action: bool) -> ExpectedTransitions:
    """A chain's mean transitions, by state or, with `by_action`, by action and state."""
    if by_action:
        rewards, following, shares = model.mean_rewards.ravel(), model.action_moves, model.action_shares
    else:
        rewards, following, shares = model.target_rewards, model.target_moves @ model.features, model.shares
    return ExpectedTransitions(constant(rewards), Banded.of(following), constant(shares), Banded.of(_arrivals(model)))


class Sweeper(NamedTuple):
    """Makes expected updates on a chain, by applying a rule to every state's mean transition."""

    means: ExpectedTransitions
    changes: Vectors  # That the latest sweep made.
    departing: Array  # What each state carries on.
    traces: Array  # The long-run mean of the trace that arrives in each state, if the rule has one.
    trace: Array  # Room for the rule to work on one of them.

    @staticmethod
    def new(learner: PredictionSettings, setup: Setup, predictor: Predictor) -> "Sweeper":
        sweeper = _without_traces(learner, setup, predictor)
        if learner.has_trace:
            return sweeper._replace(traces=_long_run_carried(learner, setup._replace(seed=0), len(sweeper.trace)))
        return sweeper

    @kernel
    def transition(self, predictor: Predictor, row: int, carried: Array) -> Transition:
        """The mean transition from the state, or the action and state, with this row number."""
        means, following = self.means, self.means.next_features.row(row)
        reward, share = means.rewards[unsigned(row)], means.shares[unsigned(row)]
        return Transition(predictor.inputs.features.row(row), reward, following, following, 1.0, share, carried)

    @kernel
    def find_changes(self, predictor: Predictor, records: Array) -> float:
        """Work out one sweep's changes of the weights without making them, and return the sum of the errors' sizes."""
        changes, total_error = self.changes, 0.0
        changes.w[:] = 0.0
        changes.v[:] = 0.0
        for row in range(len(records)):
            carried = self.trace
            if self.departing.shape[1]:
                carried = self.departing[row]
                carried[0] = predictor.carried[row, 0]
            elif len(self.traces):
                for i in range(len(carried)):
                    carried[i] = self.traces[row, i]
            transition = self.transition(predictor, row, carried)
            total_error += abs(predictor.rule.update(transition, predictor.weights, changes, records[row]))
        return total_error

    @kernel
    def apply_changes(self, predictor: Predictor) -> None:
        """Add the weight changes from `find_changes`, and pass each state's emphasis on to its successors."""
        for i in range(len(self.changes.w)):
            predictor.weights.w[i] += self.changes.w[i]
        for i in range(len(self.changes.v)):
            predictor.weights.v[i] += self.changes.v[i]
        if self.departing.shape[1]:
            for state in range(len(self.departing)):
                predictor.carried[state, 0] = self.means.arrivals.row(state).dot(self.departing[:, 0])


def _without_traces(learner: PredictionSettings, setup: Setup, predictor: Predictor) -> Sweeper:
    """Build the object that makes expected updates on a chain, still without the mean eligibility traces."""
    changes, size = Vectors(*map(np.zeros_like, predictor.weights)), len(predictor.weights.w)
    means = _means(learner.model(setup), learner.by_action)
    return Sweeper(means, changes, np.zeros_like(predictor.carried), constant(np.zeros((0, size))), np.zeros(size))


@entry
def sweep_until(machine: Machine, predictor: Predictor, sweeper: Sweeper, log: RawTable, last_step: int) -> None:
    """Make expected sweeps, and record the errors, until this step or divergence."""
    clock, records, ceiling = machine.clock, machine.updates, machine.settings.error_ceiling
    while True:
        machine.recorder.record(machine, log)
        steps, stop, healthy = clock.steps, min(last_step, machine.recorder.due()), not clock.diverged
        if steps >= last_step or not healthy:
            return
        while steps < stop and healthy:
            healthy = sweeper.find_changes(predictor, records) < ceiling
            sweeper.apply_changes(predictor)
            steps += 1
        clock.steps, clock.diverged = steps, not healthy


@entry
def _find_changes(sweeper: Sweeper, predictor: Predictor, records: Array) -> None:
    sweeper.find_changes(predictor, records)


@entry
def _carry(sweeper: Sweeper, predictor: Predictor, carried: Array, records: Array) -> None:
    """Advance every state's expected eligibility trace or emphasis, in `carried`, by one step of the update rule."""
    for state in range(len(carried)):
        transition = sweeper.transition(predictor, state, carried[state])
        predictor.rule.update(transition, predictor.weights, sweeper.changes, records[state])


@functools.lru_cache(maxsize=4)
def _long_run_carried(learner: PredictionSettings, setup: Setup, count: int) -> Array:
    """The long-run mean of the trace or emphasis that arrives in each state.

    What departs is a constant plus a factor times what arrived.
    """
    predictor, arrivals = learner.build(setup), _arrivals(learner.model(setup))
    sweeper, records = _without_traces(learner, setup, predictor), np.zeros(len(arrivals), PREDICTION)
    added, with_ones = np.zeros((len(arrivals), count)), np.ones((len(arrivals), count))
    _carry(sweeper, predictor, added, records)
    _carry(sweeper, predictor, with_ones, records)
    smallest = np.abs(added).argmin(axis=1, keepdims=True)  # Where the difference loses the fewest digits.
    factors = np.take_along_axis(with_ones - added, smallest, axis=1)[:, 0]
    return constant(discounted_sums(arrivals * factors, arrivals @ added))


def mean_update(learner: PredictionSettings, setup: Setup) -> tuple[Array, Array]:
    """The matrix K and vector b for which an expected sweep adds K times the weights, plus b, to them.

    The weights are w and then v. K and b are found by trying the rule itself on each unit vector, with what the rule
    carries at its limit.
    """
    learner = learner.model_copy(update={"expected": True})
    if learner.carried_count(0) and learner.discount == 1 and learner.model(setup).endless.any():
        learner = learner.model_copy(update={"discount": 0.999})  # The emphasis has no limit, so this stands in.
    predictor = learner.build(setup)
    sweeper = Sweeper.new(learner, setup, predictor)
    records = np.zeros(len(sweeper.means.shares), PREDICTION)
    if predictor.carried.size:
        predictor.carried[:] = _long_run_carried(learner, setup, 1)

    def changes_at(weights: Array, sweeper: Sweeper) -> Array:
        predictor.weights.w[:], predictor.weights.v[:] = np.split(weights, [len(predictor.weights.w)])
        _find_changes(sweeper, predictor, records)
        return np.concatenate(sweeper.changes)

    units = np.eye(sum(map(len, predictor.weights)))
    unrewarded = sweeper._replace(means=sweeper.means._replace(rewards=constant(np.zeros(len(records)))))
    return np.column_stack([changes_at(unit, unrewarded) for unit in units]), changes_at(0 * units[0], sweeper)
