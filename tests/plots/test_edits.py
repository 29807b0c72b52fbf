import numpy as np
import pytest

from mcgui.analysis.optimum import find_optimum
from mcgui.plots.model import Level, Line, Mark
from mcgui.plots.snapshot import VIEWS, Snapshot
from mcgui.training.presets import preset
from tests.watching import watched


def optimum_of(config):
    return find_optimum(config.env, config.learner.discount)


def curve(key, timeline):
    run = timeline.run
    optimum = optimum_of(run.current)
    return VIEWS[key](Snapshot(run, timeline.all_rows, optimum=optimum, head=timeline.head, optimum_of=optimum_of))


@pytest.mark.parametrize("episodes", [200, 5000])
def test_an_edit_is_marked_in_the_episode_in_which_it_was_made(episodes):
    config = preset("sarsa").config.changed({"run.episodes": episodes})
    timeline = watched(config.with_edits([(20_000, "learner.step_size", 0.1), (10**9, "learner.epsilon", 0.5)]))
    (mark,) = curve("steps", timeline).of_type(Mark)
    assert mark.name == "α = 0.1" and curve("steps", timeline).of_type(Level)
    assert int(mark.x) == np.sum(np.cumsum(timeline.all_rows["steps"]) <= 20_000)
    assert curve("successes-by-step", timeline).of_type(Mark)[0].x == 20_000


def test_the_optimum_changes_where_the_physics_did_even_when_rewound():
    config = preset("sarsa").config.with_edits([(20_000, "env.force", 0.0015)])
    timeline, (before, after) = watched(config), (optimum_of(config.at_step(step)).steps for step in (0, 20_000))
    assert after < before - 10
    for step in (timeline.head, 100):
        timeline.seek(step)
        plot = curve("steps", timeline)
        (line,), edit = [each for each in plot.of_type(Line) if each.colour == "optimum"], plot.of_type(Mark)[0].x
        assert list(line.x) == [0, edit, edit, 500] and list(line.y) == [before, before, after, after]
