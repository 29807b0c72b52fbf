import numpy as np
import pytest

from mcgui.core.errors import InputError
from mcgui.features.encoding import feature_matrix
from mcgui.students.task import Task
from mcgui.training.config import Config


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"features.tilings": 5, "features.tiles": (3, 11), "env.variant": "gymnasium"},
        {"features.kind": "table"},
        {"features.kind": "fourier"},
    ],
)
def test_features_are_those_of_the_built_in_learners(keys):
    config = Config.of(keys)
    task, features = Task(config, 3), config.features
    states = [task.low, task.high, *task.rng.uniform(task.low, task.high, (300, 2))]
    expected = feature_matrix(features, features.build(config.env.plane, 3), states)
    for state, row in zip(states, expected, strict=True):
        task.features(state)[:] = 9
        assert np.array_equal(task.features(state), row)
        if features.sparse:
            task.active(state)[:] = 0
            assert np.array_equal(task.active(state), np.flatnonzero(row))


def test_states_off_the_plane_are_at_its_edge_and_others_are_refused():
    task = Task(Config.of({}), 0)
    assert np.array_equal(task.active([9, -9]), task.active([task.high[0], task.low[1]]))
    for state in ([np.nan, 0], np.zeros((2, 2)), 3, None):
        with pytest.raises(InputError, match="two finite numbers"):
            task.active(state)
