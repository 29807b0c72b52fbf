import numpy as np
import pytest

from mcgui.sweeps import statistics
from mcgui.sweeps.statistics import mean_interval, mean_spread, median_of_all, paired_difference


@pytest.mark.parametrize("runs", [10, 100, 2000])
def test_the_interval_holds_the_true_mean_95_times_in_100(runs):
    trials = 4000
    estimate = mean_interval(np.random.default_rng(0).normal(5, 2, (runs, trials)))
    held = np.mean((estimate.low <= 5) & (estimate.high >= 5))
    assert abs(held - 0.95) < 4 * np.sqrt(0.95 * 0.05 / trials)


def test_the_interval_agrees_with_a_plain_bootstrap_on_skewed_scores():
    generator = np.random.default_rng(1)
    scores = generator.lognormal(0, 1.5, 200)
    means = generator.choice(scores, (20_000, len(scores))).mean(axis=1)
    estimate = mean_interval(scores)
    assert [estimate.low, estimate.high] == pytest.approx(np.quantile(means, [0.025, 0.975]), abs=0.25 * means.std())
    assert estimate.high - estimate.mean > estimate.mean - estimate.low


def test_the_formula_takes_over_where_the_resampling_leaves_off():
    scores = np.random.default_rng(2).normal(size=statistics.MOST_RESAMPLED + 1)
    resampled, formula = mean_interval(scores[:-1]), mean_interval(scores)
    assert resampled.high - resampled.low == pytest.approx(formula.high - formula.low, rel=0.1)


def test_a_missing_value_is_left_out_and_not_filled_in():
    values = np.array([[1, 1, np.nan, np.nan], [2, np.nan, np.nan, np.inf], [6, 3, 7, np.nan]])
    for estimate in (mean_interval(values), mean_spread(values)):
        np.testing.assert_array_equal(estimate.mean, [3, 2, 7, np.nan])
        assert estimate.runs.tolist() == [3, 2, 1, 0]
        assert np.isnan(estimate.low).tolist() == np.isnan(estimate.high).tolist() == [False, False, True, True]
    assert mean_interval(values).low[1] == mean_interval(np.array([1.0, 3.0])).low


def test_equal_runs_have_an_interval_of_no_width():
    assert mean_interval(np.full(5, 200.0))[:3] == (200, 200, 200)


def test_the_spread_is_numpys_quantiles():
    values = np.random.default_rng(3).normal(size=(40, 6))
    values[::3, 2] = np.nan
    np.testing.assert_allclose(mean_spread(values)[1:3], np.nanquantile(values, [0.1, 0.9], axis=0))


def test_pairing_removes_the_luck_that_two_configurations_share():
    generator = np.random.default_rng(4)
    luck = generator.normal(0, 100, 30)
    first, second = luck + 1 + generator.normal(0, 0.1, 30), luck.copy()
    second[0] = np.nan
    difference = paired_difference(first, second)
    assert 0.9 < difference.low < difference.high < 1.1
    assert difference.runs == 29


def test_the_median_ranks_stopped_runs_last():
    assert median_of_all(np.array([1, 2, 3, np.nan, np.nan]), np.inf) == 3
    assert median_of_all(np.array([1, 2, 3, np.nan, np.nan]), -np.inf) == 1
    assert np.isnan(median_of_all(np.array([1, np.nan, np.nan]), np.inf))
