"""The linear online learners: against naive references, by hand, and against each other."""

import numpy as np
import pytest

from mcgui.learners.parts.traces import LazyTraces
from mcgui.runs.starting import new_run
from mcgui.training.config import Config
from tests.reference.episodes import record_episodes
from tests.reference.features import KINDS, features_of
from tests.reference.linear import LEARNERS
from tests.small_runs import finished, small

TRACES = ("replacing", "accumulating", "clearing")
CASES = [
    *(("sarsa", {"n": n}) for n in (1, 2, 4, 7, 64)),
    *((kind, {"choice": choice}) for kind in ("q-learning", "expected-sarsa") for choice in ("after", "before")),
    ("q-learning", {"initial_value": -3.0}),
    *(("sarsa-lambda", {"traces": traces}) for traces in TRACES),
    *(("q-lambda", {"traces": traces, "cut_traces": cut}) for traces in TRACES for cut in (True, False)),
    *(("true-online-sarsa", {"trace_decay": decay}) for decay in (0.4, 1.0)),
]


def learner_keys(keys):
    return {f"learner.{name}": value for name, value in keys.items()}


def assert_follows_reference(config):
    run = new_run(config)
    weights, features = run.weights()["weights"], features_of(config)
    episodes = record_episodes(run)
    for episode in episodes:
        LEARNERS[config.learner.kind](config.learner, features, weights, episode)
    assert run.outcome == "finished"
    np.testing.assert_allclose(run.weights()["weights"], weights, rtol=0, atol=1e-10 * np.abs(weights).max())
    return episodes


def test_every_reference_has_a_case():
    assert set(LEARNERS) == {kind for kind, _ in CASES}


@pytest.mark.parametrize("features", KINDS)
@pytest.mark.parametrize(("kind", "keys"), CASES, ids=str)
def test_weights_match_the_reference(kind, keys, features):
    episodes = assert_follows_reference(small(f"{kind}/{features}").changed(learner_keys(keys)))
    assert {episode.terminated for episode in episodes} == {True, False}


@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        ("sarsa", {"n": 512, "step_size": 0.01}),
        ("sarsa-lambda", {"trace_decay": 1, "traces": "clearing"}),
        ("sarsa-lambda", {"trace_decay": 0.05}),
        ("q-lambda", {"trace_decay": 0.99, "epsilon": 0.02}),
        ("true-online-sarsa", {"trace_decay": 0.95, "step_size": 1}),
    ],
    ids=str,
)
def test_long_episodes_match_the_reference(kind, keys):
    """Rings wrap around, and lazy traces are settled and forgotten many times or never."""
    config = Config.of({"learner.kind": kind, "env.max_steps": 1000, "run.episodes": 2} | learner_keys(keys))
    assert max(episode.T for episode in assert_follows_reference(config)) > 520


def by_hand(kind, **keys):
    """A run with one cell, whose three values start at 10, 20 and 40, so that it drives forward. α = γ = 1/2."""
    goal = keys.pop("goal", None)
    keys = {"learner.kind": kind, "learner.step_size": 0.5, "learner.discount": 0.5} | learner_keys(keys)
    keys |= {"features.kind": "table", "features.bins": 1, "run.episodes": 1, "env.start": -0.5, "env.goal_reward": 6}
    # Full forward from -0.5 passes -0.4995 in step 1 and -0.498 in step 2.
    keys |= {"env.goal": {1: -0.4995, 2: -0.498}[goal]} if goal else {"env.max_steps": keys.pop("learner.limit")}
    run = finished(Config.of(keys), start={"weights": np.array([[10.0, 20.0, 40.0]])})
    assert run.rows["reached_goal"][0] == bool(goal)
    return run.weights()["weights"][0].tolist()


@pytest.mark.parametrize("kind", LEARNERS)
def test_nothing_follows_the_goal(kind):
    assert by_hand(kind, goal=1) == [10, 20, 40 + (6 - 40) / 2]


@pytest.mark.parametrize("kind", LEARNERS)
def test_the_step_limit_is_not_the_goal(kind):
    assert by_hand(kind, limit=1) == [10, 20, 40 + (-1 + 40 / 2 - 40) / 2]


@pytest.mark.parametrize("kind", LEARNERS)
def test_the_mistake_of_taking_the_limit_for_the_goal(kind):
    assert by_hand(kind, limit=1, limit_is_terminal=True) == [10, 20, 40 + (-1 - 40) / 2]


def test_that_mistake_cuts_the_waiting_n_step_updates_short_too():
    # G = -1 - 1/2 takes 40 to 19.25. Then G = -1 takes it to 9.125.
    assert by_hand("sarsa", n=5, limit=2, limit_is_terminal=True) == [10, 20, 9.125]


def test_the_waiting_n_step_updates_are_made_at_the_goal():
    # G = -1 + 6/2 = 2 takes 40 to 21. Then G = 6 takes it to 13.5.
    assert by_hand("sarsa", n=5, goal=2) == [10, 20, 13.5]


def test_the_waiting_n_step_updates_bootstrap_at_the_step_limit():
    # G = -1 - 1/2 + 40/4 = 8.5 takes 40 to 24.25. Then G = -1 + 40/2 = 19 takes it to 21.625.
    assert by_hand("sarsa", n=5, limit=2) == [10, 20, 21.625]


@pytest.mark.parametrize("kind", ["sarsa-lambda", "q-lambda"])
@pytest.mark.parametrize(("traces", "trace"), [("replacing", 1), ("clearing", 1), ("accumulating", 1.25)])
def test_a_revisit_replaces_or_adds_to_the_trace(kind, traces, trace):
    # The first step takes 40 to 29.5.
    assert by_hand(kind, traces=traces, trace_decay=0.5, goal=2) == [10, 20, 29.5 + trace * (6 - 29.5) / 2]


def test_true_online_sarsa_gives_the_online_lambda_return():
    # The first state's λ-return is (-1 + 40/2) / 2 + (-1 + 6/2) / 2 = 10.5, which takes 40 to 25.25. Then G = 6.
    assert by_hand("true-online-sarsa", trace_decay=0.5, goal=2) == [10, 20, 15.625]


@pytest.mark.parametrize(
    ("kind", "keys"), [("sarsa", {}), *((kind, {"choice": "before"}) for kind in ("q-learning", "expected-sarsa"))]
)
def test_the_next_action_is_chosen_before_the_update(kind, keys):
    # The first update takes forward to 40 - 0.99 × 21, below coasting, yet the second step is forward too.
    reverse, coast, forward = by_hand(kind, step_size=0.99, goal=2, **keys)
    assert (reverse, coast, forward) == (10, 20, pytest.approx(19.21 + 0.99 * (6 - 19.21)))


@pytest.mark.parametrize("kind", ["q-learning", "expected-sarsa"])
def test_the_next_action_is_chosen_after_the_update_by_default(kind):
    # Forward falls to 19.21, so the second step coasts, and coasting is then the best next action too.
    assert by_hand(kind, step_size=0.99, limit=2) == pytest.approx([10, 20 + 0.99 * (-1 + 20 / 2 - 20), 19.21])


@pytest.mark.parametrize("features", KINDS)
@pytest.mark.parametrize(
    ("general", "keys", "special", "special_keys", "epsilon"),
    [
        ("q-lambda", {"trace_decay": 0}, "q-learning", {"choice": "before"}, 0.3),
        ("sarsa-lambda", {"trace_decay": 0}, "sarsa", {"n": 1}, 0.3),
        ("true-online-sarsa", {"trace_decay": 0}, "sarsa", {"n": 1}, 0.3),
        ("expected-sarsa", {"choice": "before"}, "sarsa", {"n": 1}, 0),
        ("q-learning", {"choice": "before"}, "sarsa", {"n": 1}, 0),
        ("expected-sarsa", {}, "q-learning", {}, 0),
        ("q-lambda", {"cut_traces": True}, "q-lambda", {"cut_traces": False}, 0),
        ("q-lambda", {}, "sarsa-lambda", {}, 0),
    ],
    ids=str,
)
def test_one_method_reduces_to_another(general, keys, special, special_keys, epsilon, features):
    shared = {"epsilon": epsilon, "step_size": 0.05}
    first = finished(small(f"{general}/{features}").changed(learner_keys(keys | shared)))
    second = finished(small(f"{special}/{features}").changed(learner_keys(special_keys | shared)))
    assert np.array_equal(first.rows, second.rows)
    np.testing.assert_allclose(first.weights()["weights"], second.weights()["weights"], rtol=0, atol=1e-11)


def test_each_live_trace_is_listed_once_even_when_all_are_live():
    traces, weights = LazyTraces.zeros(3), np.zeros(3)
    for index in (2, 2, 0, 2, 1, 0):
        traces.store(weights, index, 1.0)
        assert traces.is_sound()
    assert traces.indices().tolist() == [2, 0, 1]
