"""Baird's counterexample against figures from an independent, plain implementation.

The settings are those of Figures 11.2, 11.5 and 11.6 in Sutton and Barto. A pair is a mean and its standard error.
"""

import numpy as np
import pytest

from mcgui.training.expected import mean_update
from mcgui.training.presets import preset
from tests.figures import assert_digits, assert_mean, runs
from tests.reference.baird import X
from tests.small_runs import finished


def swept(name, keys=None):
    return finished(preset(name).config.changed({"learner.expected": True} | (keys or {})))


@pytest.mark.parametrize(
    ("name", "upper", "others", "errors"),
    [
        ("baird-td", "114.4337", "6.8500 335.0012", "581.355 98.3695"),
        ("baird-tdc", "2.1353", "6.6281 -2.3380", "1.93546 0.00738"),
        ("baird-emphatic", "1.6923", "6.7692 -3.3846", "0.0000 0.0000"),
    ],
)
def test_expected_sweeps(name, upper, others, errors):
    first, last = swept(name).rows[[0, 1000]]
    assert_digits([first["rms_ve"], first["rms_pbe"]], "5.3184 8.2214")
    assert_digits(last["w"], f"{upper} " * 6 + others)
    assert_digits([last["rms_ve"], last["rms_pbe"]], errors)


@pytest.mark.parametrize(
    ("name", "weights", "roundings", "errors"),
    [
        ("baird-td", (114, 6.8, 334), (0.5, 0.05, 0.5), {"rms_ve": (581, 3), "rms_pbe": (102.4, 0.5)}),
        ("baird-on-policy", (1.993, 6.767, -2.487), [0.0005] * 3, {"rms_ve": (1.544, 0.001)}),
        ("baird-tdc", (2.135, 6.628, -2.338), [0.0005] * 3, {"rms_ve": (1.9375, 0.0002), "rms_pbe": (0.081, 0.001)}),
    ],
)
def test_sampled_steps(name, weights, roundings, errors):
    last = np.array([run.rows[1000] for run in runs(name, 300)])
    columns = last["w"][:, :6].mean(axis=1), last["w"][:, 6], last["w"][:, 7]
    for column, figure, rounding in zip(columns, weights, roundings, strict=True):
        assert_mean(column, figure, reading=rounding)
    for error, figure in errors.items():
        assert_mean(last[error], *figure)


def test_td_is_stable_up_to_a_discount_of_088():
    stable, unstable = (swept("baird-td", {"learner.discount": each, "run.steps": 500_000}) for each in (0.88, 0.89))
    assert stable.metrics()["rms_ve"] < 0.01 and unstable.metrics()["rms_ve"] > 1e6


def test_tdc_stalls_and_nears_its_limit_only_after_a_hundred_million_sweeps():
    run = swept("baird-tdc", {"run.steps": 1_000_000})
    assert_digits([run.metrics()["rms_ve"]], "1.72")
    # A sweep is linear, so a power of its matrix stands in for the rest of them.
    sweep = np.eye(16) + mean_update(run.learner, run.setup)[0]
    now = np.concatenate(run.machine.agent.predictor.weights)
    sooner, later = ((np.linalg.matrix_power(sweep, sweeps - 10**6) @ now)[:8] for sweeps in (10**7, 10**8))
    assert np.abs(X @ sooner).max() > 0.5
    assert later == pytest.approx(np.array([1, 1, 1, 1, 1, 1, 4, -2]) * 22 / 13, abs=1e-4)


def test_emphatic_td_is_expected_by_default_and_its_error_peaks_at_sweep_26():
    assert finished(preset("baird-emphatic").config).rows["rms_ve"].argmax() == 26
