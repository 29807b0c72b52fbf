"""What the toys must do besides keeping the contracts. test_toys.py runs this."""

import numpy as np
import pytest

from mcgui.core.random import Purpose, new_stream, uniform
from mcgui.learners.parts.base import learner_kinds
from mcgui.runs.starting import new_run
from mcgui.training.config import Config
from mcgui.training.loop import NO_PATHS, advance
from tests.small_runs import EVERY_PAIRING, finished, small

TOYS = {"env.variant": "toy-raft", "learner.kind": "toy-softmax"}
ON_THE_RAFT = [pair for pair in EVERY_PAIRING if pair.endswith("@toy-raft")]


def test_the_contracts_pair_the_toys_with_everything():
    suited = learner_kinds(Config.of(TOYS).env.offers)
    assert {small(pair).learner.kind for pair in ON_THE_RAFT} == set(suited) >= {"sarsa", "lspi", "dqn", "toy-softmax"}
    assert "toy-softmax/fourier" in EVERY_PAIRING


@pytest.mark.parametrize("pair", ON_THE_RAFT)
def test_a_learner_knows_two_actions_and_lands_the_raft_at_times(pair):
    run = finished(small(pair))
    assert run.rows["reached_goal"].any() and set(run.drive().path[:-1, 2]) <= {0, 1}


def test_the_toy_agent_learns_the_toy_problem():
    config = Config.of(TOYS)
    assert new_run(config).metrics()["greedy_success"] < 0.8
    assert finished(config).metrics()["greedy_success"] == 1


class PlainSoftmax:
    """The toy agent on a table of 5 × 5 cells, as anyone would write it."""

    uncompiled = True

    def __init__(self, settings, seed):
        self.settings, self.table, self.stream = settings, np.zeros((5, 5, 2)), new_stream(seed, Purpose.CHOICES)

    def values(self, state):
        return self.table[min(int((state[0] - 2) / 10 * 5), 4), min(int((state[1] - 10) / 6 * 5), 4)]

    def act(self, time, state, epsilon):
        noise = -np.log(-np.log([uniform(self.stream), uniform(self.stream)]))
        return int(np.argmax(self.values(state) + self.settings.temperature * noise))

    def learn(self, step, updates):
        ahead = 0 if step.terminated else self.values(step.next_state).max()
        error = step.reward + self.settings.discount * ahead - self.values(step.state)[step.action]
        self.values(step.state)[step.action] += step.step_size * error
        return error


@pytest.mark.parametrize("chunk", [7, 10**6])
def test_the_loop_runs_a_plain_python_agent_through_the_same_episodes(chunk):
    keys = {"features.kind": "table", "features.bins": 5, "learner.step_size_decay": 0.97, "run.episodes": 60}
    config = Config.of(TOYS | keys | {"env.patience": 16, "learner.discount": 0.9})
    compiled, run, agent = finished(config, 3), new_run(config, 3), PlainSoftmax(config.learner, 3)
    machine = run.machine._replace(agent=agent)
    with np.errstate(over="ignore"):
        while run.outcome is None:
            advance(machine, run.log, NO_PATHS, run.step + chunk, 60)
    assert set(run.rows["reached_goal"]) == {0, 1} and np.array_equal(run.visits, compiled.visits)
    for name in run.rows.dtype.names:
        np.testing.assert_allclose(run.rows[name], compiled.rows[name], rtol=1e-12)
    np.testing.assert_allclose(agent.table.reshape(-1, 2), compiled.weights()["weights"], rtol=1e-12)
