import itertools
from dataclasses import replace

import numpy as np
import pytest

from mcgui.plots.diagram.layouts import layout
from mcgui.plots.diagram.picture import Diagram, Move
from mcgui.plots.shapes import Patch, Words
from mcgui.plots.snapshot import Snapshot
from mcgui.plots.views import all_plots
from mcgui.runs.timeline import Timeline
from mcgui.training.presets import preset


def random_chain(actions, states):
    dice = np.random.default_rng(states)
    chances = dice.random((actions, states, states + 1)) * (dice.random((actions, states, states + 1)) < 0.4) + 1e-300
    chances = np.where(chances > 1e-9, chances / chances.sum(axis=2, keepdims=True), 0)
    rewards = dice.integers(-1, 2, (actions, states))
    return {"env.variant": "chain", "env.transitions": chances[..., :-1], "env.rewards": rewards}


CHAINS = [
    *({"env.states": states} for states in (2, 3, 7, 15, 16, 100)),
    *({"env.variant": name} for name in ("w-to-2w", "tsitsiklis-van-roy", "random-walk")),
    *(random_chain(*size) for size in ((1, 1), (8, 1), (3, 2), (2, 3), (2, 6), (8, 12), (2, 13), (8, 50))),
]


@pytest.mark.parametrize("keys", CHAINS)
@pytest.mark.parametrize("size", [(400, 170), (500, 250)])
def test_any_chain_fits_with_its_circles_apart(keys, size):
    diagram = Diagram.of_problem(preset("baird-td").config.changed(keys))
    model = diagram.model
    placed = layout(model, size[0], size[1] - 20)
    for first, second in itertools.combinations(placed.centres[placed.bars :], 2):
        assert abs(first - second) > 2 * placed.radius
    moves = np.argwhere(np.concatenate([model.transitions, model.endings[..., None]], axis=2))
    for action, state, following in moves[:: len(moves) // 12 + 1].tolist():
        for shape in replace(diagram, move=Move(state, action, following, 0.0)).shapes(*size, 0.5):
            points = np.array([shape.place]) if isinstance(shape, Words) else shape.points
            assert (np.abs(points.real - size[0] / 2) <= size[0] / 2 + 8).all()
            assert (np.abs(points.imag - size[1] / 2) <= size[1] / 2 + 8).all()


@pytest.mark.parametrize("state", [0, 3])
def test_a_dense_chain_has_arrowheads_only_on_the_moves_from_one_state(state):
    model = Diagram.of_problem(preset("baird-td").config.changed(random_chain(1, 8))).model
    placed = layout(model, 500, 230)
    faint, full = (
        [each.points[0] for each in shapes if isinstance(each, Patch) and len(each.points) == 3]
        for shapes in (placed.shapes, placed.leaving(state))
    )
    reached = np.flatnonzero(np.append(model.transitions[0, state], model.endings[0, state]))
    assert not faint and full == [placed.route(state, 0, following)[-1] for following in reached]


def test_everything_holds_the_diagram_and_q_learning_has_no_ratio():
    timeline = Timeline(preset("baird-q-learning").config)
    timeline.advance(5)
    [plot] = [plot for plot in all_plots(Snapshot(timeline.run, timeline.all_rows)) if plot.key == "diagram"]
    assert "→" in plot.title and "ρ" not in plot.title
    assert (plot.numbers()["value"] == timeline.run.all_state_values()).all()
