import numpy as np
import pytest

from mcgui.envs.baird import BairdSettings
from mcgui.training.config import Config
from mcgui.training.runs import new_run
from tests.reference.baird import X


def test_the_default_problem_is_the_books():
    problem = BairdSettings().build()
    assert np.array_equal(problem.features, X)
    assert problem.behaviour == pytest.approx([1 / 7] * 7)
    assert [problem.importance_ratio(state) for state in range(7)] == pytest.approx([0] * 6 + [7])


@pytest.mark.parametrize("solid", [0.001, 1 / 7, 0.999])
def test_the_features_can_represent_every_value_function(solid):
    np.testing.assert_allclose(BairdSettings(behaviour_solid=solid).build().projection, np.eye(7), atol=1e-9)


def test_states_are_visited_as_the_behaviour_policy_says():
    run, states = new_run(Config.of({"learner.kind": "tdc", "env.behaviour_solid": 0.4, "run.steps": 3000})), []
    while run.outcome is None:
        run.advance(1)
        states.append(run.machine.clock.state)
    expected = np.array([0.1] * 6 + [0.4])
    assert (np.abs(np.bincount(states) / 3000 - expected) < 4 * np.sqrt(expected * (1 - expected) / 3000)).all()
