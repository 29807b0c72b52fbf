import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from mcgui.features.base import feature_kinds
from mcgui.features.encoding import activation, active_features, feature_matrix
from mcgui.runs.starting import new_run
from mcgui.training.config import Config
from tests.reference.features import KINDS, features_of

SETTINGS = [
    *({"kind": kind} for kind in KINDS),
    {"kind": "tiles", "tilings": 5, "tiles": 7},
    {"kind": "tiles", "tilings": 12, "tiles": 3, "offsets": "uniform"},
    {"kind": "tiles", "tilings": 1, "tiles": 1},
    {"kind": "tiles", "tilings": 2, "tiles": 17},
    {"kind": "table", "bins": 1},
    {"kind": "table", "bins": 37},
    {"kind": "gaussian", "count": 1, "scaling": "peak"},
    {"kind": "gaussian", "count": 25, "width": 0.05},
    *(
        {"kind": "gaussian", "count": 13, "layout": "random", "width": (0.08, 0.4), "scaling": scaling}
        for scaling in ("sum", "peak", "density")
    ),
    {"kind": "fourier", "order": 1},
    {"kind": "fourier", "order": 60},
]


def configured(variant="textbook", **features):
    return Config.of({"env.variant": variant} | {f"features.{name}": value for name, value in features.items()})


def states(config, count=100):
    """Random ones, and the corners, edges and usual starts."""
    right, random = config.env.plane.high[0], np.random.default_rng(0)
    x, v = np.meshgrid([-1.2, -0.52, -0.5, 0.0, right], [-0.07, 0.0, 0.07])
    return np.append(x, random.uniform(-1.2, right, count)), np.append(v, random.uniform(-0.07, 0.07, count))


def encoded(run, x, v):
    return feature_matrix(run.config.features, run.q.features, np.column_stack([x, v]))


def described(seed=0, **features):
    config = configured(kind="gaussian", **features)
    return config.features.describe(config.features.build(config.env.plane, seed), config.env.axis_names)


@pytest.mark.parametrize("variant", ["textbook", "lagged"])
@pytest.mark.parametrize("features", SETTINGS, ids=lambda features: "-".join(map(str, features.values())))
def test_features_and_values_follow_the_formulas(features, variant):
    config = configured(variant, **features)
    weights = np.random.default_rng(1).normal(size=(config.features.size, 3))
    run, (x, v) = new_run(config, 5, {"weights": weights}), states(config)
    expected = features_of(config, 5).matrix(x, v)
    np.testing.assert_allclose(encoded(run, x, v), expected, rtol=1e-10, atol=1e-10)
    np.testing.assert_allclose(run.action_values(np.column_stack([x, v])), expected @ weights, rtol=1e-9, atol=1e-8)


def test_the_default_tiles():
    config = configured()
    cells = [[1, 2], [1, 3], [1, 3], [1, 3], [1, 4], [2, 4], [2, 5], [2, 5]]
    assert features_of(config).cells(0.3, 0.05).tolist() == cells
    run = new_run(config)
    assert list(activation(config.features, run.q.features, (0.3, 0.05))[0]) == list(
        np.flatnonzero(features_of(config)(0.3, 0.05))
    )
    assert run.weights()["weights"].size == 1944


@pytest.mark.parametrize("bins", [20, 200, 2000])
def test_table_cells_with_the_top_edge_clamped(bins):
    config = configured("fixed-start", kind="table", bins=bins)
    x, v = states(config)
    expected = [
        min(int((position + 1.2) / 1.7 * bins), bins - 1) * bins + min(int((speed + 0.07) / 0.14 * bins), bins - 1)
        for position, speed in zip(x, v, strict=True)
    ]
    assert active_features(new_run(config).q.features, np.column_stack([x, v])).ravel().tolist() == expected


def test_the_gaussian_grid_includes_the_edges():
    table = described(count=9)
    assert table["position"] == pytest.approx(np.repeat([-1.2, -0.35, 0.5], 3))
    assert table["velocity"] == pytest.approx([-0.07, 0, 0.07] * 3)
    assert table["position_width"] == pytest.approx(0.15 * 1.7)
    assert table["velocity_width"] == pytest.approx(0.15 * 0.14)


def test_random_gaussians_fill_their_ranges_independently_and_follow_the_seed():
    keys = {"count": 2000, "layout": "random", "width": (0.1, 0.3)}
    table = described(**keys)
    ranges = {"position": (-1.2, 0.5), "velocity": (-0.07, 0.07)}
    ranges |= {"position_width": (0.17, 0.51), "velocity_width": (0.014, 0.042)}
    shares = np.array([(table[name] - low) / (high - low) for name, (low, high) in ranges.items()])
    assert ((shares >= 0) & (shares <= 1)).all()
    assert np.abs(np.sort(shares) - np.linspace(0, 1, 2000)).max() < 2.3 / np.sqrt(2000)
    assert np.abs(np.corrcoef(shares) - np.eye(4)).max() < 4 / np.sqrt(2000)
    assert not np.array_equal(table["position"], described(1, **keys)["position"])


def test_the_narrowest_gaussians_still_sum_to_one():
    config = configured(kind="gaussian", count=4, width=0.005)
    assert encoded(new_run(config), *states(config)).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("features", [{"kind": "tiles"}, {"kind": "tiles", "tilings": 5}, {"kind": "table"}])
def test_a_state_lies_in_the_outlines_of_its_active_features_and_no_others(features):
    config = configured(**features)
    run = new_run(config)
    x, v = (axis[-100:] for axis in states(config))
    for feature, active in enumerate(encoded(run, x, v).T):
        box = config.features.outline(run.q.features, feature)
        inside = (np.abs(x - box.across) < box.half_width) & (np.abs(v - box.up) < box.half_height)
        assert np.array_equal(inside, active)


@pytest.mark.parametrize("kind", feature_kinds())
def test_every_action_value_starts_at_the_initial_value(kind):
    config = configured(kind=kind).changed({"learner.initial_value": -40})
    np.testing.assert_allclose(new_run(config).action_values(np.column_stack(states(config))), -40, rtol=1e-6)


def test_initial_weights_do_not_depend_on_the_number_of_threads():
    config = configured(kind="gaussian", count=400).changed({"learner.initial_value": -50})
    with threadpool_limits(1):
        on_one = new_run(config).weights()["weights"]
    assert np.array_equal(new_run(config).weights()["weights"], on_one)
