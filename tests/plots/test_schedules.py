"""The plot of ε and α promises what the run then does."""

import numpy as np
import pytest

from mcgui.plots.model import Line
from mcgui.plots.snapshot import Snapshot
from mcgui.plots.views import VIEWS
from mcgui.runs.starting import new_run
from mcgui.training.presets import preset

BRIEF = preset("q-learning").config.changed({"run.episodes": 40, "env.max_steps": 50, "learner.epsilon": 0.8})


def lines(run, dashed):
    plot = VIEWS["schedule"](Snapshot(run, run.rows))
    return {line.name[0]: line for line in plot.of_type(Line) if line.dashed == dashed}


@pytest.mark.parametrize(
    "keys",
    [
        {"epsilon_episodes": 25, "epsilon_final": 0.1, "step_size_decay": 0.9, "step_size_final": 0.05},
        {"epsilon_decay": 0.8, "epsilon_episodes": 30, "step_size_episodes": 10, "step_size_final": 0.9},
    ],
    ids=str,
)
@pytest.mark.parametrize("steps", [0, 500, 520])
def test_what_is_to_come_is_what_happens_with_alpha_as_typed(keys, steps):
    run = new_run(BRIEF.changed({f"learner.{name}": value for name, value in keys.items()}))
    run.advance(steps)
    planned, done = lines(run, dashed=True), run.row_count
    run.advance()
    actual = lines(run, dashed=False)
    assert actual["α"].y[0] == 0.5 and not lines(run, dashed=True)
    for name in "εα":
        np.testing.assert_array_equal(planned[name].x, actual[name].x[done:])
        np.testing.assert_allclose(planned[name].y, actual[name].y[done:], rtol=1e-6)


def test_a_line_over_steps_is_drawn_against_steps():
    line = lines(new_run(BRIEF.changed({"learner.epsilon_steps": 800})), dashed=True)["ε"]
    np.testing.assert_allclose(line.y, np.interp(line.x, [0, 800], [0.8, 0]), atol=1e-12)
    assert line.x[-1] > 800
