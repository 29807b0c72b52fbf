import numpy as np
import pytest

from mcgui.features.encoding import feature_matrix
from mcgui.features.gaussian import Gaussians
from mcgui.training.config import Config


@pytest.mark.parametrize("scaling", ["sum", "peak", "density"])
@pytest.mark.parametrize("width", [0.005, 0.15, 10])
@pytest.mark.parametrize("side", [2, 3, 8, 22])
def test_the_product_of_the_axes_is_the_bump(side, width, scaling):
    keys = {"kind": "gaussian", "count": side**2, "width": width, "scaling": scaling}
    config = Config.of({f"features.{name}": value for name, value in keys.items()})
    plane, settings = config.env.plane, config.features
    grid, states = settings.build(plane, 0), [*plane.grid(7).reshape(-1, 2), plane.low, plane.high]
    expected = feature_matrix(settings, Gaussians(*grid[:-1]), states)
    np.testing.assert_allclose(feature_matrix(settings, grid, states), expected, rtol=1e-10, atol=1e-15)
