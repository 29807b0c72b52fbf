"""Features see two axes, so a problem with another number is refused."""

import pytest

import mcgui
from mcgui.core.space import Plane
from mcgui.envs.car import CarSettings


@pytest.mark.parametrize(
    ("member", "value", "words"),
    [
        ("axis_names", ("x", "x_dot", "angle", "angle_dot"), "4 axes"),
        ("axis_names", ("x",), "1 axis"),
        ("plane", Plane.between((0, 0, 0, 0), (1, 1, 1, 1)), "4 axes"),
        ("usual_start", (0.0, 0.0, 0.0), "3 axes"),
    ],
)
def test_a_problem_without_two_axes_is_refused(monkeypatch, member, value, words):
    monkeypatch.setattr(CarSettings, member, value, raising=False)
    with pytest.raises(mcgui.InputError, match=f"gymnasium have {words}"):
        mcgui.train({"env": {"variant": "gymnasium"}})
