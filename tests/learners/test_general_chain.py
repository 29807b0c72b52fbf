"""The rules on a chain with rewards, endings and policies that differ by state, against plain linear algebra."""

from dataclasses import replace

import numpy as np
import pytest

from mcgui.envs.chain import ChainModel, ChainSettings
from mcgui.runs.starting import new_run
from mcgui.training.config import Config
from mcgui.training.expected import mean_update
from tests.figures import assert_mean
from tests.small_runs import finished

GAMMA = 0.8
# By action, state and next state. The last column is the end.
P = np.array(
    [
        [[0.1, 0.9, 0, 0], [0.3, 0, 0.5, 0.2], [0, 0.4, 0, 0.6]],
        [[0, 0.2, 0.7, 0.1], [0.6, 0.4, 0, 0], [0.5, 0, 0.2, 0.3]],
    ]
)
REWARDS, ENDING_REWARDS = np.array([[1.0, -2, 0.5], [0, 3, -1]]), np.array([[0.0, 4, -3], [2, 0, 5]])
B, PI = np.array([[0.5, 0.5], [0.7, 0.3], [0.4, 0.6]]), np.array([[0.6, 0.4], [0.5, 0.5], [0.2, 0.8]])
X, START = np.array([[1.0, 0], [0.5, 1], [-0.5, 1]]), np.array([0.75, 0.25, 0])
KINDS = ["td", "tdc", "emphatic-td"]


class SmallChain(ChainSettings):
    @property
    def action_names(self):
        return "this", "that"

    def model(self):
        return ChainModel(P[..., :3], REWARDS, B, PI, X, START, np.zeros(2), ending_rewards=ENDING_REWARDS)


def configured(kind, steps, **keys):
    config = Config.of({"env.variant": "baird", "learner.kind": kind, "learner.discount": GAMMA, "run.steps": steps})
    return replace(config, env=SmallChain(), learner=config.learner.model_copy(update=keys))


def under(policy):
    return sum(policy[:, [action]] * P[action, :, :3] for action in range(2))


VISITS = np.linalg.solve(np.eye(3) - under(B).T, START)  # In an episode.
D = VISITS / VISITS.sum()
R = (PI.T * ((1 - P[..., 3]) * REWARDS + P[..., 3] * ENDING_REWARDS)).sum(axis=0)
BACKUP = np.eye(3) - GAMMA * under(PI)


def system(kind):
    """A and b of Sutton and Barto's section 9.4. Emphatic TD weights the states by their follow-on."""
    weighting = np.linalg.solve(BACKUP.T, D) if kind == "emphatic-td" else D
    return X.T * weighting @ BACKUP @ X, X.T * weighting @ R


def test_the_errors_of_any_weights():
    w = np.array([2.0, -1])
    A, b = system("td")
    value_error = D @ (X @ w - np.linalg.solve(BACKUP, R)) ** 2
    bellman_error = (b - A @ w) @ np.linalg.solve(X.T * D @ X, b - A @ w)
    metrics = new_run(configured("td", 1), start={"weights": w}).metrics()
    assert (metrics["rms_ve"] ** 2, metrics["rms_pbe"] ** 2) == pytest.approx((value_error, bellman_error))


@pytest.mark.parametrize("kind", KINDS)
def test_expected_sweeps_reach_the_fixed_point(kind):
    run = finished(configured(kind, 20_000, expected=True, step_size=0.1))
    assert run.weights()["weights"] == pytest.approx(np.linalg.solve(*system(kind)), abs=1e-9)
    if kind != "tdc":
        np.testing.assert_allclose(mean_update(run.learner, run.setup)[0], -0.1 * system(kind)[0], atol=1e-12)


@pytest.mark.parametrize("kind", KINDS)
def test_sampled_steps_come_near_the_fixed_point(kind):
    config = configured(kind, 500_000, expected=False, step_size=0.0002, secondary_step_size=0.002)
    weights = np.array([finished(config, seed).weights()["weights"] for seed in range(30)])
    for values, figure in zip(weights.T, np.linalg.solve(*system(kind)), strict=True):
        assert values.std() < 0.1
        assert_mean(values, figure)


def test_sampled_td_follows_its_rule_through_ends_and_new_starts():
    run, w, starts = new_run(configured("td", 2000, step_size=0.05)), np.zeros(2), []
    while run.outcome is None:
        run.advance(1)
        step = run.latest_step()
        s, a, following = int(step.state[0]), step.action, int(step.next_state[0])
        assert P[a, s, following] > 0 and step.terminated == (following == 3)
        target = ENDING_REWARDS[a, s] if step.terminated else REWARDS[a, s] + GAMMA * X[following] @ w
        w += 0.05 * PI[s, a] / B[s, a] * (target - X[s] @ w) * X[s]
        if step.time == 0:
            starts.append(s)
    assert run.weights()["weights"] == pytest.approx(w, abs=1e-12)
    assert set(starts) == {0, 1}
    assert_mean(starts, 0.25)
