"""Switching the learner or the features brings values that learn."""

import pytest

from mcgui.features.base import feature_kinds
from mcgui.learners.parts.base import learner_kinds
from mcgui.learners.parts.batch import BatchSettings
from mcgui.learners.parts.linear import LinearSettings
from mcgui.runs.starting import new_run
from mcgui.training.presets import preset

ON_THE_CAR = learner_kinds(preset("sarsa").config.env.offers)
LINEAR = [kind for kind, settings in ON_THE_CAR.items() if issubclass(settings, LinearSettings)]
BATCH = [kind for kind, settings in ON_THE_CAR.items() if issubclass(settings, BatchSettings)]
FEATURES = [kind for kind, settings in feature_kinds().items() if not settings.learns_only_in_batches]


def assert_learns(config):
    # The step limit makes a car that never arrives fail quickly.
    run = new_run(config.changed({"run.episodes": 500, "run.steps": 1_500_000}), 0)
    run.advance()
    assert (run.outcome, run.row_count) == ("finished", 500)
    assert run.rows["steps"][-50:].mean() < 300  # An untrained car takes thousands.


@pytest.mark.parametrize("features", FEATURES)
@pytest.mark.parametrize("learner", LINEAR)
def test_every_linear_pair_learns(learner, features):
    assert_learns(preset("sarsa").config.changed({"learner.kind": learner, "features.kind": features}))


@pytest.mark.parametrize("features", FEATURES)
@pytest.mark.parametrize("name", ["n-step-sarsa", "sarsa-exploring", "q-lambda", "fourier"])
def test_a_preset_learns_on_other_features_and_back_on_its_own(name, features):
    config = preset(name).config
    switched = config.changed({"features.kind": features})
    assert_learns(switched)
    assert_learns(switched.changed({"features.kind": config.features.kind}))


@pytest.mark.parametrize("scaling", ["peak", "density"])
def test_the_step_size_follows_the_scaling_of_gaussians(scaling):
    gaussians = preset("sarsa").config.changed({"features.kind": "gaussian"})
    assert_learns(gaussians.changed({"features.scaling": scaling}))


@pytest.mark.parametrize("features", feature_kinds())
@pytest.mark.parametrize("learner", BATCH)
def test_every_batch_pair_learns(learner, features):
    run = new_run(preset("fitted-q").config.changed({"learner.kind": learner, "features.kind": features}), 0)
    run.advance()
    assert run.outcome == "finished"
    assert run.metrics()["greedy_steps"] < 150


@pytest.mark.parametrize("name", ["fitted-q", "lspi"])
def test_switching_back_restores_a_batch_preset(name):
    config = preset(name).config
    assert config.changed({"features.kind": "table"}).changed({"features.kind": "gaussian"}) == config
