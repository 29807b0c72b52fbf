import itertools

import numpy as np
import pytest

from mcgui.core.random import Purpose, new_stream
from mcgui.learners.parts.policy import EXPLORED, choose
from mcgui.runs.starting import new_run
from mcgui.training.config import Config
from tests.reference.episodes import record_episodes


@pytest.mark.parametrize("epsilon", [0, 0.3, 1])
@pytest.mark.parametrize("values", list(itertools.product([0.0, 1.0], repeat=3))[:-1], ids=str)
def test_choices_are_epsilon_greedy_with_ties_broken_uniformly(values, epsilon):
    keys = {"features.kind": "table", "features.bins": 1, "env.force": 0, "env.max_steps": 1000, "run.episodes": 10}
    # A step size that is lost in rounding keeps the values as they are.
    config = Config.of(keys | {"learner.epsilon": epsilon, "learner.step_size": 1e-30})
    run = new_run(config, start={"weights": np.array([values]) - 5})
    choices = np.concatenate([episode.choices for episode in record_episodes(run)])
    best = np.array(values) == max(values)
    expected = epsilon / 3 + (1 - epsilon) * best / best.sum()
    shares = np.bincount(choices["action"], minlength=3) / len(choices)
    assert (np.abs(shares - expected) <= 4 * np.sqrt(expected * (1 - expected) / len(choices))).all()
    assert np.array_equal(choices["reason"] != EXPLORED, best[choices["action"]])  # A tied action counts as greedy.


def test_values_that_are_not_numbers_still_give_an_action():
    stream, strange = new_stream(0, Purpose.CHOICES), itertools.product([np.nan, np.inf, 0.0], repeat=3)
    with np.errstate(over="ignore"):
        actions = {choose(values, 0.0, stream)[0] for values in strange}
    assert actions == {0, 1, 2}
