import numpy as np
import pytest

from mcgui.core.arithmetic import cosine, decaying_exp, three_dots


def test_cosine_is_accurate_over_the_whole_track():
    angles = np.linspace(-3.6, 3.6, 100_001)
    assert np.abs(cosine(angles) - np.cos(angles)).max() < 1e-14


def test_decaying_exp_is_accurate():
    powers = np.concatenate([np.linspace(0, 40, 4001), np.geomspace(1e-18, 1e9, 500)])
    values = np.array([decaying_exp(power) for power in powers])
    assert np.abs(values - np.exp(-powers)).max() < 1e-12
    np.testing.assert_allclose(values[powers < 200], np.exp(-powers[powers < 200]), rtol=1e-7)


def test_decaying_exp_is_one_at_zero_and_never_vanishes():
    assert decaying_exp(0.0) == 1
    assert 0 < decaying_exp(np.inf) < 1e-80


def test_three_dots_is_a_matrix_product():
    random = np.random.default_rng(0)
    rows, vector = random.normal(size=(3, 11)), random.normal(size=11)
    assert three_dots(rows, vector) == pytest.approx(rows @ vector)
