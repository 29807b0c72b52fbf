"""What courses and tutorials set: pairs, ranges and chosen terms."""

import numpy as np
import pytest

import mcgui
from mcgui.analysis.optimum import find_optimum
from mcgui.core.errors import InputError
from mcgui.core.random import Purpose, uniforms
from mcgui.features.encoding import feature_matrix
from mcgui.runs.starting import new_run
from mcgui.storage.configs import config_text, parse_value
from mcgui.training.presets import preset
from tests.figures import assert_mean, episode_steps, over
from tests.reference.features import features_of

SARSA, TUTORIAL = preset("sarsa").config, preset("tutorial-table").config
ANYWHERE = {"env.start": [-1.2, 0.5], "env.start_velocity": [-0.07, 0.07]}
FEATURES = [
    {"kind": "table", "bins": [18, 14]},
    {"kind": "table", "bins": [1, 5]},
    {"kind": "tiles", "tiles": [3, 11]},
    {"kind": "tiles", "tiles": [9, 2], "tilings": 5, "offsets": "uniform"},
    {"kind": "polynomial", "order": 7},
    {"kind": "polynomial", "terms": [[0, 3], [0, 4], [2, 5], [0, 0], [1, 0], [1, 1]]},
    {"kind": "fourier", "terms": [[0, 0], [60, 1], [2, 7]]},
]


def with_features(keys):
    return SARSA.changed({f"features.{name}": value for name, value in keys.items()})


def test_the_tutorial_table_has_its_figures():
    steps = episode_steps("tutorial-table", 12)
    assert_mean(over(steps, 4901, 5000), 195.2, 0.6)
    assert_mean(over(steps, 9901, 10_000), 169.7, 1.5)
    assert_mean(over(steps, 24_001, 25_000), 132.8, 2.3)


@pytest.mark.parametrize("keys", FEATURES, ids=str)
def test_features_match_the_reference_and_their_outlines(keys):
    config = with_features(keys)
    settings, plane, reference = config.features, config.env.plane, features_of(config)
    states = np.vstack([np.random.default_rng(0).uniform(plane.low, plane.high, (200, 2)), plane.low, plane.high])
    built = settings.build(plane, 0)
    matrix = feature_matrix(settings, built, states)
    np.testing.assert_allclose(matrix, reference.matrix(*states.T), atol=1e-12)
    if settings.sparse:
        for feature, active in enumerate(matrix[:200].T):
            box = settings.outline(built, feature)
            inside = np.abs(states[:200] - [box.across, box.up]) < [box.half_width, box.half_height]
            assert np.array_equal(inside.all(axis=1), active)
    elif (rates := settings.relative_step_sizes()) is not None:
        np.testing.assert_allclose(rates, reference.rates)


@pytest.mark.parametrize(
    ("key", "typed", "value"),
    [
        *(("features.bins", each, (18, 14)) for each in ("[18, 14]", "18, 14", "18,14", "(18,14)", "18 × 14", "18x14")),
        *(("features.bins", each, 20) for each in ("20", "20.0", "20,0", "[20, 20]", "2e1")),
        *(("learner.initial_value", each, (-2.0, 0.0)) for each in ("[-2,0]", "−2, 0", "-2; 0", "(-2,0)")),
        ("learner.initial_value", "-2,5; 0,5", (-2.5, 0.5)),
        ("learner.initial_value", "-2,-1", (-2.0, -1.0)),
        ("learner.initial_value", "-2,5", -2.5),
        ("learner.initial_value", "-3", -3.0),
    ],
)
def test_one_number_or_a_pair_as_people_type_it(key, typed, value):
    for given in (typed, parse_value(typed)):
        assert repr(TUTORIAL.changed({key: given}).flat()[key]) == repr(value)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"features.bins": [1, 2, 3]}, "or a pair"),
        ({"features.bins": [20, 4001]}, "at most 4000"),
        ({"features.bins": [20, 2.5]}, "whole number"),
        ({"features.bins": "1,000"}, "ambiguous"),
        ({"learner.initial_value": "-2,0"}, "ambiguous"),
        ({"learner.initial_value": [0, -2]}, "lower end"),
        ({"env.start_velocity": [0.01, 0]}, "lower end"),
        ({"env.start_velocity": [0, 0.08]}, "at most 0.07"),
        ({"features.kind": "fourier", "features.terms": [[1]]}, "is a pair"),
        ({"features.kind": "polynomial", "features.terms": "(1,0), (1,0)"}, "twice"),
    ],
)
def test_refusals(keys, words):
    with pytest.raises(InputError, match=words):
        TUTORIAL.changed(keys)


def test_a_single_number_stays_one_and_both_forms_can_be_swept():
    assert {"tiles = 8", "initial_value = 0.0"} <= set(config_text(SARSA).splitlines())
    brief = {"run.episodes": 2}
    assert mcgui.sweep("tutorial-table", brief, vary={"features.bins": "10,20"}, runs=1).sweep.is_numeric(
        "features.bins"
    )
    mixed = mcgui.sweep("tutorial-table", brief, vary={"features.bins": "10,[18,14]"}, runs=1)
    assert [cell.label for cell in mixed.sweep.cells] == ["bins = 10", "bins = [18, 14]"]
    terms = mcgui.sweep("fourier", brief, vary={"features.terms": "[[0,0], [1,0]], [[1,1]]"}, runs=1)
    assert terms.sweep.axes["features.terms"] == [((0, 0), (1, 0)), ((1, 1),)]


@pytest.mark.parametrize(("keys", "divisor"), [({"kind": "table", "bins": 400}, 1), ({}, 8), ({"kind": "fourier"}, 1)])
def test_each_initial_weight_is_drawn_from_the_range_and_divided_by_the_tilings(keys, divisor):
    config = with_features(keys).changed({"learner.initial_value": [-3, 1]})
    weights = new_run(config, 5).weights()["weights"].ravel()
    drawn = (-3 + 4 * uniforms(5, Purpose.WEIGHTS, weights.size)) / divisor
    np.testing.assert_allclose(np.sort(weights), np.sort(drawn), atol=1e-15)


def test_two_estimates_are_drawn_apart_and_an_actor_is_not_drawn():
    drawn = {"learner.initial_value": [-8, 0]}
    first, second = new_run(SARSA.changed({"learner.kind": "double-q"} | drawn)).weights().values()
    assert (first != second).all()
    weights = new_run(SARSA.changed({"learner.kind": "actor-critic"} | drawn)).weights()
    assert not weights["actor"].any() and 0.98 < np.ptp(weights["critic"]) < 1


def test_a_start_draws_a_velocity_only_from_a_range():
    drawn = uniforms(3, Purpose.EVALUATION, 20)
    moving = SARSA.changed({"env.start_velocity": 0.01}).env.drawn_starts(20, 3)
    np.testing.assert_allclose(moving, np.column_stack([-0.6 + 0.2 * drawn, np.full(20, 0.01)]))
    anywhere = SARSA.changed(ANYWHERE).env.drawn_starts(10, 3)
    np.testing.assert_allclose(anywhere, [-1.2, -0.07] + drawn.reshape(10, 2) * [1.7, 0.14])


def test_the_greedy_metrics_and_the_optimum_start_where_training_does():
    config = SARSA.changed(ANYWHERE | {"run.episodes": 3000})
    starts = config.env.spread_starts(20)
    assert np.histogram2d(*starts.T, bins=2)[0].min() >= 4
    optimum, run = find_optimum(config.env, 1.0), new_run(config)
    assert_mean([optimum.drive(tuple(each), 0).steps for each in config.env.drawn_starts(2000, 0)], optimum.steps)
    run.advance()
    assert run.metrics()["greedy_steps"] == np.mean([run.drive(tuple(each)).steps for each in starts])
    assert optimum.steps < run.rows["steps"][-1000:].mean() < 1.25 * optimum.steps


def test_a_car_that_fails_on_polynomials_is_told_why_and_the_remedy_works():
    config = with_features({"kind": "polynomial"}).changed({"run.steps": 300_000})
    found = mcgui.train(config).diagnose()
    assert found.title.endswith("These features do worse here than tiles")
    assert mcgui.train(config, found.keys | {"run.steps": 0}).runs[0].metrics["greedy_steps"] < 200
