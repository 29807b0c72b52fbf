import numpy as np
import pytest

from mcgui.runs.starting import new_run
from mcgui.training.config import Config
from mcgui.training.expected import mean_update
from tests.reference.baird import Learner
from tests.small_runs import finished

CASES = [
    *({"learner.kind": kind} for kind in ("td", "tdc", "emphatic-td")),
    {"learner.kind": "td", "learner.on_policy": True},
]
OTHER_PROBLEM = {
    "env.behaviour_solid": 0.4,
    "env.target_solid": 0.7,
    "learner.discount": 0.8,
    "learner.initial_weights": (3, -1, 4, 1, -5, 9, 2, -6),
}


@pytest.mark.parametrize("expected", [False, True], ids=["sampled", "expected"])
@pytest.mark.parametrize("problem", [{}, OTHER_PROBLEM], ids=["book", "other"])
@pytest.mark.parametrize("keys", CASES, ids=str)
def test_every_step_matches_the_reference(keys, problem, expected):
    config = Config.of(keys | problem | {"learner.expected": expected, "run.steps": 40 if expected else 200})
    run, naive, state = new_run(config), Learner(config), None
    while run.outcome is None:
        run.advance(1)
        if expected:
            naive.sweep()
        else:
            step = run.latest_step()
            assert state in (None, step.state)
            state = step.next_state
            naive.sample(int(step.state[0]), int(state[0]))
        assert np.abs(run.rows["w"][-1] - naive.w).max() <= 1e-11 * np.abs(naive.w).max()
    assert np.array_equal(run.weights()["weights"], run.rows["w"][-1])
    assert {name: run.metrics()[name] for name in naive.errors()} == pytest.approx(naive.errors(), rel=1e-8)


def test_one_expected_td_sweep_by_hand():
    # The upper states are worth 3 and the lower 12, so δ is 8.88 above and -0.12 below. Each has a share of 1/7.
    weights = finished(Config.of({"learner.kind": "td", "learner.expected": True, "run.steps": 1})).weights()["weights"]
    changes = np.array([2 * 8.88] * 6 + [-0.12, 6 * 8.88 - 2 * 0.12]) * 0.01 / 7
    assert weights - [1, 1, 1, 1, 1, 1, 10, 1] == pytest.approx(changes)


@pytest.mark.parametrize("problem", [{"learner.discount": 0.9}, OTHER_PROBLEM], ids=["book", "other"])
@pytest.mark.parametrize("keys", CASES, ids=str)
def test_the_matrix_of_the_expected_update_is_what_a_sweep_does(keys, problem):
    # Small steps leave something to learn once the emphasis has reached its limit.
    run = new_run(Config.of(keys | problem | {"learner.expected": True, "learner.step_size": 1e-4}))
    weights = run.machine.agent.predictor.weights
    run.advance(400)
    before = np.concatenate(weights)
    run.advance(1)
    change = mean_update(run.learner, run.setup)[0] @ before
    np.testing.assert_allclose(np.concatenate(weights) - before, change, rtol=0, atol=1e-13)


@pytest.mark.parametrize("problem", [{}, OTHER_PROBLEM, {"learner.discount": 1}], ids=["book", "other", "undiscounted"])
@pytest.mark.parametrize("keys", CASES, ids=str)
def test_the_matrix_of_the_expected_update_has_its_closed_form(keys, problem):
    run = new_run(Config.of(keys | problem))
    expected = Learner(run.config).update_matrix()
    np.testing.assert_allclose(mean_update(run.learner, run.setup)[0], expected, atol=1e-10 * np.abs(expected).max())
