import numpy as np
import pytest

from mcgui.jit.arithmetic import cosine, decaying_exp
from mcgui.jit.decorators import entry
from mcgui.jit.rows import dot_rows


@entry
def cosines(angles, out):
    for i in range(len(angles)):
        out[i] = cosine(angles[i])


@pytest.mark.parametrize("function", [cosines, cosines.__wrapped__], ids=["compiled", "plain"])
@pytest.mark.parametrize(("reach", "error"), [(3.6, 1e-14), (12, 1e-14), (1000, 1e-12), (1e6, 1e-9)])
def test_cosine_is_accurate_over_the_whole_track_and_beyond(function, reach, error):
    angles, out = np.linspace(-reach, reach, 100_001), np.zeros(100_001)
    function(angles, out)
    assert np.abs(out - np.cos(angles)).max() < error


def test_decaying_exp_is_accurate():
    powers = np.concatenate([np.linspace(0, 40, 4001), np.geomspace(1e-18, 1e9, 500)])
    values = np.array([decaying_exp(power) for power in powers])
    assert np.abs(values - np.exp(-powers)).max() < 1e-12
    np.testing.assert_allclose(values[powers < 200], np.exp(-powers[powers < 200]), rtol=1e-7)


def test_decaying_exp_is_one_at_zero_and_never_vanishes():
    assert decaying_exp(0.0) == 1
    assert 0 < decaying_exp(np.inf) < 1e-80


def test_dot_rows_is_a_matrix_product():
    random = np.random.default_rng(0)
    rows, vector = random.normal(size=(3, 11)), random.normal(size=11)
    assert dot_rows((0.0,) * 3, rows, vector) == pytest.approx(rows @ vector)
