"""A table's rules for finding a bin, against the lines that tutorials write."""

import numpy as np
import pytest

from mcgui.features.encoding import active_features
from mcgui.training.presets import preset

LOW, HIGH = (-1.2, -0.07), (0.6, 0.07)
RULES = {
    "floor": lambda value, low, high, n: int((value - low) / round(high - low, 9) * n),
    "digitize": lambda value, low, high, n: np.digitize(value, np.linspace(low, high, n)),
    "digitize-1": lambda value, low, high, n: np.digitize(value, np.linspace(low, high, n)) - 1,
    "round": lambda value, low, high, n: round((value - low) / (high - low) * (n - 1)),
}


@pytest.mark.parametrize("binning", RULES)
@pytest.mark.parametrize("bins", [(20, 20), (19, 15), (12, 21), (40, 30), (7, 10), (1, 2)], ids=str)
def test_a_state_is_in_the_tutorials_cell_and_within_its_outline(binning, bins):
    config = preset("tutorial-table").config.changed({"features.bins": bins, "features.binning": binning})
    built = config.features.build(config.env.plane, 0)
    states = [*np.random.default_rng(0).uniform(LOW, HIGH, (200, 2)), LOW, HIGH, (-0.52, 0.0)]
    for state, [feature] in zip(states, active_features(built, states), strict=True):
        cell = [min(RULES[binning](*axis), axis[-1] - 1) for axis in zip(state, LOW, HIGH, bins, strict=True)]
        assert feature == np.ravel_multi_index(cell, bins), state
        box = config.features.outline(built, feature)
        assert (
            np.abs(np.subtract(state, (box.across, box.up))) <= np.add((box.half_width, box.half_height), 1e-12)
        ).all()
