"""The views of a learned policy show the run's own numbers."""

import numpy as np
import pytest

import mcgui
from mcgui.plots.model import Image, Level
from mcgui.plots.snapshot import VIEWS, Snapshot
from mcgui.plots.views import first_views, views_for
from mcgui.training.presets import preset
from tests.reference.features import features_of
from tests.reference.policy_gradient import pi
from tests.small_runs import finished


def shown(name, key):
    """The plot, a cell of it that the car has visited, the features there, and the weights."""
    run = finished(preset(name).config.changed({"run.episodes": 5}))
    plot, cell = VIEWS[key](Snapshot(run, run.rows)), (45, 70)
    across, up = plot.cell_centres(image := plot.of_type(Image)[0])
    return image, cell, features_of(run.config)(across[cell[0]], up[cell[1]]), run.weights()


def test_the_map_of_probabilities():
    image, cell, x, weights = shown("actor-critic", "probabilities")
    chances = pi(x, weights["actor"])
    assert image.values[cell] == chances.argmax()
    assert image.opacity[cell] ** 2 == pytest.approx((chances.max() - 1 / 3) * 1.5)
    assert shown("actor-critic", "probability-coast")[0].values[cell] == pytest.approx(chances[1])


@pytest.mark.parametrize(("key", "array"), [("mean-throttle", "actor"), ("critic", "critic")])
def test_the_maps_of_the_mean_and_the_critic(key, array):
    image, cell, x, weights = shown("continuous-actor-critic", key)
    assert image.values[cell] == pytest.approx((x @ weights[array])[0])
    assert image.values[cell] != 0


def test_each_method_opens_on_views_that_mean_something():
    assert first_views(preset("actor-critic").config) == ["probabilities", "steps", "entropy"]
    assert first_views(preset("continuous-actor-critic").config)[:2] == ["mean-throttle", "return"]
    plain = {view.key for view in views_for(preset("reinforce").config.changed({"learner.baseline": False}))}
    assert not plain & {"critic", "cost-to-go", "mean-throttle"}


def test_entropy_is_a_column_and_a_curve_over_many_seeds():
    entropy = mcgui.train("actor-critic", {"run.episodes": 30}, runs=3).curves("entropy")
    assert ((entropy[:, -1] < entropy[:, 0]) & (entropy[:, 0] < np.log(3))).all()
    assert "entropy" in mcgui.sweep("actor-critic", {"run.episodes": 2}, runs=2).sweep.quantities


def test_the_continuous_car_is_judged_by_its_return():
    result = mcgui.train("continuous-actor-critic", {"run.episodes": 20}, runs=2)
    plots = {plot.key: plot for plot in result.plots()}
    assert [level.name for level in plots["return"].of_type(Level)] == ["near-optimal 99.5", "pass mark 90"]
    assert plots["mean-curve"].y.label == "Return per episode"
    assert [level.name for level in plots["mean-curve"].of_type(Level)] == ["near-optimal 99.5"]
    assert result.curves()[0].tolist() == result.runs[0].rows["return"].tolist()
    assert mcgui.sweep("continuous-actor-critic", {"run.episodes": 2}, runs=2).sweep.measure_name == "return"
