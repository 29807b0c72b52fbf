import numpy as np
import pytest

from mcgui.envs.baird import BairdSettings
from mcgui.runs.starting import new_run
from mcgui.training.chain_metrics import projector
from mcgui.training.config import Config
from tests.reference.baird import X


def test_the_default_problem_is_the_books():
    model = BairdSettings().model()
    assert np.array_equal(model.features, X)
    assert model.shares == pytest.approx([1 / 7] * 7)
    np.testing.assert_allclose(model.moves_under(model.behaviour), 1 / 7)
    np.testing.assert_allclose(model.chain.ratios, [[0, 7]] * 7)


@pytest.mark.parametrize("solid", [0.001, 1 / 7, 0.999])
def test_the_features_can_represent_every_value_function(solid):
    """So projecting leaves the length of any Bellman error as it is."""
    model = BairdSettings(behaviour_solid=solid).model()
    projected = projector(model.features, model.shares)
    np.testing.assert_allclose(projected.T @ projected, np.diag(model.shares), atol=1e-9)


def test_states_are_visited_as_the_behaviour_policy_says():
    run, states = new_run(Config.of({"learner.kind": "tdc", "env.behaviour_solid": 0.4, "run.steps": 3000})), []
    while run.outcome is None:
        run.advance(1)
        states.append(int(run.latest_step().next_state[0]))
    expected = np.array([0.1] * 6 + [0.4])
    assert (np.abs(np.bincount(states) / 3000 - expected) < 4 * np.sqrt(expected * (1 - expected) / 3000)).all()
