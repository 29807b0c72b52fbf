"""Each fires on runs that fail, and its remedy helps."""

import math

import pytest

from mcgui.analysis.diagnoses.diagnosis import diagnose
from mcgui.analysis.diagnoses.symptoms import find_failure
from mcgui.runs.starting import new_run
from mcgui.training.presets import preset
from tests.small_runs import finished

TIMID = {"sigma": 0.3, "step_size": 0.2, "actor_step_size": 0.01, "trace_decay": 0.8, "discount": 0.99}
TIMID = {f"learner.{name}": value for name, value in (TIMID | {"initial_value": 0}).items()}


@pytest.mark.parametrize(
    ("name", "keys"), [("continuous-actor-critic", TIMID), ("q-learning", {"env.variant": "continuous"})]
)
def test_a_car_that_stands_still(name, keys):
    config = preset(name).config.changed(keys)
    for seed in range(3):
        run = finished(config, seed)
        assert not run.rows["reached_goal"].any()
        assert (diagnosis := diagnose(run)).symptom == "standing-still"
        assert finished(config.changed(diagnosis.keys), seed).metrics()["greedy_return"] > 85


def test_a_frozen_policy():
    config = preset("actor-critic").config.changed({"learner.actor_step_size": 0.5, "run.steps": 200_000})
    frozen = 0
    for seed in range(20):
        run = finished(config, seed)
        if diagnosis := diagnose(run):
            assert (diagnosis.cause, run.row_count < 500) == ("actor-step-size", True)
            assert finished(config.changed(diagnosis.keys), seed).rows["steps"][-50:].mean() < 150
            frozen += diagnosis.symptom == "frozen"
    assert frozen


def test_reinforce_without_a_baseline_is_given_one():
    keys = {"learner.baseline": False, "learner.actor_step_size": 1e-4, "run.episodes": 20}
    assert diagnose(finished(preset("reinforce").config.changed(keys)), math.inf).keys["learner.baseline"] is True


@pytest.mark.parametrize(("name", "keys"), [("reinforce", {}), ("sarsa", {"learner.kind": "reinforce"})])
def test_turning_the_baseline_off_does_not_freeze_most_runs(name, keys):
    config = preset(name).config.changed(keys).changed({"learner.baseline": False, "run.steps": 500_000})
    assert sum(finished(config, seed).rows["entropy"][-1] > 0.5 for seed in range(6)) >= 5


@pytest.mark.parametrize(
    ("name", "keys", "cause"),
    [
        ("actor-critic", {"env.force": 0.0001}, "engine"),
        ("actor-critic", {"env.max_steps": 60}, "limit"),
        ("actor-critic", {"learner.discount": 0.5}, "discount"),
        ("actor-critic", {"features.kind": "polynomial"}, "feature-kind"),
        ("continuous-actor-critic", {"env.max_steps": 60, "learner.initial_value": 0, "run.episodes": 600}, "limit"),
        ("q-learning", {"env.variant": "continuous", "env.max_steps": 60, "run.episodes": 600}, "limit"),
    ],
    ids=str,
)
def test_standing_still_and_freezing_hide_no_deeper_cause(name, keys, cause):
    config = preset(name).config.changed(keys | {"run.steps": 600_000})
    assert (diagnosis := diagnose(finished(config))).cause == cause
    assert finished(config.changed(diagnosis.keys)).metrics()["greedy_success"] == 1


def test_reinforce_is_given_shorter_episodes():
    config = preset("sarsa").config.changed({"learner.kind": "reinforce", "run.steps": 1_500_000})
    stuck = [run for seed in range(10) if not (run := finished(config, seed)).rows["reached_goal"][-5:].any()]
    assert stuck
    # Some runs of REINFORCE fail at any setting, and a trial that meets one offers nothing.
    remedies = [(run.seed, found.keys) for run in stuck if (found := diagnose(run)).remedy]
    assert remedies and all(keys["env.max_steps"] == 5000 for _, keys in remedies)
    assert all(finished(config.changed(keys), seed).rows["reached_goal"][-5:].all() for seed, keys in remedies)


def test_a_critic_that_diverges():
    config = preset("actor-critic").config.changed({"learner.step_size": 3, "run.steps": 200_000})
    assert (run := finished(config)).outcome == "diverged"
    assert finished(config.changed(diagnose(run).keys)).row_count == 500


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("actor-critic", {}),
        ("actor-critic", {"env.variant": "gymnasium"}),
        ("continuous-actor-critic", {}),
        ("continuous-actor-critic", {"learner.initial_value": 0}),
    ],
    ids=str,
)
def test_runs_that_learn_are_never_diagnosed(name, keys):
    for seed in range(3):
        run = new_run(preset(name).config.changed(keys), seed)
        while run.outcome is None:
            run.advance(5000)
            assert find_failure(run) is None
