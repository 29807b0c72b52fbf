"""Expected sweeps over a chain: the rule is applied in every state at once, each weighted by its share of visits."""

import functools
from typing import NamedTuple

import numpy as np

from mcgui.core.arithmetic import add_scaled, fill
from mcgui.core.compiled import entry, kernel
from mcgui.core.records import Array, constant
from mcgui.envs.chain import ChainModel
from mcgui.learners.parts.prediction import PREDICTION, PredictionSettings, Predictor, Transition, Vectors
from mcgui.training.loop import Machine


class Means(NamedTuple):
    """By state, under the target policy."""

    rewards: Array
    next_features: Array
    shares: Array
    arrivals: Array  # How much of what each state carries on, times ρ, arrives in this one.


@functools.lru_cache(maxsize=8)
def _means(model: ChainModel) -> Means:
    shares = model.shares[:, None]
    arrivals = np.divide(
        (shares * model.target_moves).T, shares, out=np.zeros(model.target_moves.shape), where=shares > 0
    )
    return Means(*map(constant, (model.target_rewards, model.target_moves @ model.features, model.shares, arrivals)))


class Sweeper(NamedTuple):
    means: Means
    changes: Vectors  # That the latest sweep made.
    departing: Array  # What each state carries on.

    @staticmethod
    def new(model: ChainModel, predictor: Predictor) -> "Sweeper":
        return Sweeper(_means(model), Vectors(*map(np.zeros_like, predictor.weights)), np.zeros_like(predictor.carried))

    @kernel
    def transition(self, predictor: Predictor, state: int) -> Transition:
        means, features = self.means, predictor.features[state]
        return Transition(
            features, means.rewards[state], means.next_features[state], 1.0, means.shares[state], self.departing[state]
        )

    @kernel
    def find_changes(self, predictor: Predictor, records: Array) -> float:
        """Returns the sum of the errors' sizes."""
        fill(self.changes.w, 0.0)
        fill(self.changes.v, 0.0)
        total_error = 0.0
        for state in range(len(records)):
            for i in range(self.departing.shape[1]):
                self.departing[state, i] = predictor.carried[state, i]
            transition = self.transition(predictor, state)
            total_error += abs(predictor.rule.update(transition, predictor.weights, self.changes, records[state]))
        return total_error

    @kernel
    def apply_changes(self, predictor: Predictor) -> None:
        add_scaled(predictor.weights.w, 1.0, self.changes.w)
        add_scaled(predictor.weights.v, 1.0, self.changes.v)
        for state in range(len(self.departing) if self.departing.size else 0):
            fill(predictor.carried[state], 0.0)
            for earlier in range(len(self.departing)):
                add_scaled(predictor.carried[state], self.means.arrivals[state, earlier], self.departing[earlier])


@entry
def sweep_until(machine: Machine, predictor: Predictor, sweeper: Sweeper, log: Array, last_step: int) -> None:
    clock = machine.clock
    while True:
        machine.recorder.record(machine, log)
        if clock.steps >= last_step or clock.diverged:
            return
        clock.diverged = not sweeper.find_changes(predictor, machine.updates) < machine.rules.error_ceiling
        sweeper.apply_changes(predictor)
        clock.steps += 1


@entry
def _find_changes(sweeper: Sweeper, predictor: Predictor, records: Array) -> None:
    sweeper.find_changes(predictor, records)


def update_matrix(learner: PredictionSettings, model: ChainModel) -> Array:
    """The matrix K for which a sweep changes the weights, w and then v, by K times them plus a constant.

    It is found by trying the rule itself on each unit vector, with what the rule carries at its limit.
    """
    if learner.carried_count:  # At γ = 1 there may be no limit, so γ = 0.999 stands in.
        learner = learner.model_copy(update={"discount": min(learner.discount, 0.999)})
    predictor = learner.model_copy(update={"expected": True}).build(model)
    sweeper, records = Sweeper.new(model, predictor), np.zeros(len(model.start), PREDICTION)

    def changes_at(weights: Array) -> Array:
        predictor.weights.w[:], predictor.weights.v[:] = np.split(weights, [len(predictor.weights.w)])
        _find_changes(sweeper, predictor, records)
        return np.concatenate(sweeper.changes)

    units = np.eye(sum(map(len, predictor.weights)))
    if learner.carried_count:  # What departs is a constant plus a factor times what was carried in.
        changes_at(0 * units[0])
        added, arrivals = sweeper.departing.copy(), sweeper.means.arrivals
        predictor.carried[:] = 1.0
        changes_at(0 * units[0])
        factors = (sweeper.departing - added)[:, 0]
        predictor.carried[:] = np.linalg.solve(np.eye(len(arrivals)) - arrivals * factors, arrivals @ added)
    constant_part = changes_at(0 * units[0])
    return np.column_stack([changes_at(unit) - constant_part for unit in units])
