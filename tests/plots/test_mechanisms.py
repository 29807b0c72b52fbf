import re

import numpy as np
import pytest

from mcgui.analysis.generalisation import overlap
from mcgui.plots.figure import render
from mcgui.plots.mechanisms import StateBox
from mcgui.plots.shapes import Picture, Words
from mcgui.plots.snapshot import VIEWS, Snapshot
from mcgui.plots.views import views_for
from mcgui.training.presets import preset
from tests.watching import watched

STATE = (-0.47, 0.006)
TILINGS = [
    {},
    {"features.tilings": 1},
    {"features.tilings": 5, "features.tiles": [3, 11], "features.offsets": "uniform"},
    {"features.tilings": 256, "features.tiles": [4, 30]},
]


def look(key, name, keys=None, pointer=None):
    run = watched(preset(name).config.changed(keys or {}), 1500).run
    return run, VIEWS[key](Snapshot(run, run.rows, path=np.array([STATE]), pointer=pointer))


def words(plot, size=(530, 250)):
    return [each.text for each in plot.sketch(*size) if isinstance(each, Words)]


@pytest.mark.parametrize("name, keys", [*(("sarsa", each) for each in TILINGS), ("sarsa-lambda", {}), ("double-q", {})])
def test_the_tiles_weights_add_up_to_q(name, keys):
    run, plot = look("tilings", name, keys)
    values = run.action_values(STATE)
    shares = [plot.numbers()[f"share of q({action})"].sum() for action in run.current.env.action_names]
    assert values.max() < 0 and shares == pytest.approx(values)
    for size in ((400, 150), (530, 250), (900, 450)):
        written = words(plot, size)
        terms = [each for each in written[: written.index("Stacked, close up")] if not each.endswith("more")]
        assert sum(float(each.replace("−", "-").replace(" ", "")) for each in terms) == pytest.approx(
            values.max(), rel=1e-3
        )
        left_out = sum(int(each.split()[0]) - 1 for each in written if each.endswith("more"))
        assert len(terms) + left_out == run.config.features.tilings


def test_a_critics_weights_add_up_to_v():
    run, plot = look("tilings", "actor-critic")
    assert plot.numbers()["share of value v"].sum() == pytest.approx(run.state_values(STATE)) != 0


@pytest.mark.parametrize("keys", TILINGS)
def test_the_tiles_drawn_hold_the_state_and_are_shared_as_updates_spread(keys):
    other = (-0.42, 0.008)
    run, plot = look("tilings", "sarsa", keys, other)
    for state in np.random.default_rng(0).uniform(run.plane.low, run.plane.high, (50, 2)):
        inside = (state - plot.sketch.active_corners(state)) / plot.sketch.tile_size
        assert inside.min() >= 0 and inside.max() < 1
    spread = overlap(run.linear_weights, STATE, np.array([other, STATE]))
    assert plot.numbers()["shared"].mean() == pytest.approx(spread[0] / spread[1])


def test_the_sentence_says_how_far_an_update_generalises():
    assert "share 8 of 8 tiles" in look("tilings", "sarsa", {}, STATE)[1].sketch.sentence()
    assert "share no tiles" in look("tilings", "sarsa", {}, (0.4, -0.06))[1].sketch.sentence()


def test_it_follows_the_car_only_where_it_holds_the_weights():
    far = (0.2, 0.04)
    run, plot = look("tilings", "sarsa")
    assert plot.sketch.at(far).active_weights(far).sum(axis=0) == pytest.approx(run.action_values(far))
    assert look("tilings", "sarsa", TILINGS[-1])[1].sketch.at(far).state == STATE


@pytest.mark.parametrize(
    "name, keys", [("neural-q", {}), ("dqn", {}), ("dqn", {"learner.inputs": "raw", "learner.hidden": 3})]
)
def test_the_network_drawn_is_the_one_that_acts(name, keys):
    run, plot = look("network", name, keys)
    table, hidden = plot.numbers(), run.config.learner.hidden
    assert table["response"][-3:] == pytest.approx(run.action_values(STATE), rel=1e-4)
    assert np.sum(table["layer"] == 1) == hidden
    corner = run.plane.grid(24)[20, 3]
    for responses, maps in zip(plot.sketch.responses(corner)[:-1], plot.sketch.maps, strict=False):
        assert maps[20, 3] == pytest.approx(responses[:10])
    pictures = sum(isinstance(each, Picture) for each in plot.sketch(530, 250))
    shown = (pictures - 5) // table["layer"][-4]
    assert (f"{shown} of {hidden} units" if shown < hidden else f"{hidden} units") in words(plot)


@pytest.mark.parametrize("key, name", [("tilings", "sarsa"), ("network", "neural-q")])
def test_a_sketch_exports_and_its_windows_point_at_states(key, name):
    _, plot = look(key, name)
    assert render(plot, "pdf").startswith(b"%PDF")
    windows = [each for each in plot.sketch.parts(530, 250) if isinstance(each, StateBox)]
    assert windows and all(each.state_at(each.place(STATE)) == pytest.approx(STATE) for each in windows)
    assert all(each.describe(STATE) for each in windows)


def test_each_is_offered_only_where_it_applies():
    def sketches(name):
        return [view.key for view in views_for(preset(name).config) if view.group == "sketch"]

    assert [sketches(name) for name in ("sarsa", "dqn", "fourier", "baird-td")] == [["tilings"], ["network"], [], []]


@pytest.mark.parametrize("key, name, step_size", [("tilings", "sarsa", 50), ("network", "neural-q", 1000)])
def test_a_run_that_diverged_can_still_be_drawn(key, name, step_size):
    with np.errstate(all="ignore"):
        run, plot = look(key, name, {"learner.step_size": step_size})
    assert run.outcome == "diverged" and render(plot, "svg")


def after_a_step(key, name, steps, keys=None):
    """The inspection of a watched step, and the sketch that is shown beside it."""
    timeline = watched(preset(name).config.changed(keys or {}), steps)
    timeline.watch_step()
    run = timeline.run
    snapshot = Snapshot(run, run.rows, watched=timeline.watched, path=run.episode_so_far().path)
    return run, timeline.watched.inspect(), VIEWS[key](snapshot).sketch


@pytest.mark.parametrize(
    "name, steps, keys",
    [
        ("sarsa", 0, {}),
        ("sarsa", 700, TILINGS[-1]),
        ("n-step-sarsa", 7, {}),
        ("n-step-sarsa", 199, {"env.max_steps": 200}),
        ("sarsa-lambda", 300, {}),
        *(("double-q", steps, {}) for steps in range(100, 106)),
        ("actor-critic", 300, {}),
        ("reinforce", 199, {"env.max_steps": 200}),
    ],
)
def test_the_tiles_show_the_update_that_the_inspector_describes(name, steps, keys):
    run, inspection, sketch = after_a_step("tilings", name, steps, keys)
    error = next(each for each in inspection.derivation.equations if each.name.startswith("δ"))
    estimate, terms = list(error.terms.values())[1], sketch.active_weights(sketch.state)[:, sketch.column]
    assert set(terms) <= set(inspection.after[inspection.after != inspection.before])
    old, new = re.search(r"from (\S+) to (\S+)\.(?: |$)", sketch.sentence().replace("−", "-")).groups()
    assert (float(old), float(new)) == pytest.approx((estimate, terms.sum()), rel=1e-4, abs=1e-12)
    driven_on = sketch.at(tuple(run.episode_so_far().path[-2, :2]))
    assert driven_on.sentence().startswith("The car is at") and driven_on.at(sketch.car).state == sketch.state


def test_another_action_can_be_chosen_and_a_step_without_an_update_shows_the_car():
    sketch = after_a_step("tilings", "sarsa", 0)[2]
    other = sketch.choosing((sketch.column + 1) % 3)
    assert other.sentence().endswith(f"{other.choices[other.column]} stayed at 0. 8 other weights changed.")
    assert after_a_step("tilings", "n-step-sarsa", 2)[2].sentence().startswith("The car is at")


def test_without_a_baseline_the_tiles_show_the_actor():
    sketch = after_a_step("tilings", "reinforce", 199, {"env.max_steps": 200, "learner.baseline": False})[2]
    assert sketch.choices == ["h(reverse)", "h(coast)", "h(forward)"] and "went from 0 to" in sketch.sentence()


def test_the_network_is_shown_at_the_state_that_was_updated():
    run, _, sketch = after_a_step("network", "neural-q", 20)
    *state, action = run.episode_so_far().path[-2]
    assert (list(sketch.state), sketch.update.pair.action) == (state, action)
    _, inspection, sketch = after_a_step("network", "dqn", 199, {"learner.warm_up": 150, "learner.update_every": 1})
    assert sketch.state == inspection.derivation.tables[0].rows[0][:2] != sketch.car
