"""What was set up or trained comes back whole, and nothing of one document leaks into the next."""

from pathlib import Path

import numpy as np
import pytest

from mcgui.core.errors import InputError
from mcgui.gui.shared import documents
from mcgui.plots.model import Line
from mcgui.storage.saved_runs import capture, read_run, write_run
from mcgui.sweeps.files import load_sweep
from mcgui.training.presets import preset
from tests.gui.controls import button, choose
from tests.gui.driver import wait_until
from tests.gui.test_compare import settled
from tests.gui.test_rival import abreast, alone, moments
from tests.sweeps import SHORT, STEP_SIZES
from tests.watching import watched

RELEASED = Path(__file__).parents[1] / "fixtures" / "rivals-2"
RELEASED_STEPS = [600, 497, 549, 600, 389, 294, 302, 282]  # The rival's, with gravity changed in episode 5.


@pytest.fixture
def app(launch, tmp_path):
    (source := tmp_path / "short.toml").write_text('preset = "sarsa"\nenv.max_steps = 600\nrun.episodes = 8\n')
    app = launch(source)
    yield app
    assert not app.problems


def rival_steps(app):
    abreast(app)
    return app.ask(lambda session: session.rival and session.rival.timeline.all_rows["steps"].tolist())


def on_screen(app):
    """Each panel's view, whether it is in 3D and on a log scale, and how far the named curves reach."""
    abreast(app)
    panels = app.grid.panels
    wait_until(lambda: [panel.plot.key for panel in panels] == list(app.grid.views))
    curves = {line.name: line.x.tolist() for line in app.grid.curve.plot.of_type(Line) if line.weight == "bold"}
    return [(panel.plot.key, panel.shown.surface, panel.shown.y.log) for panel in panels], curves


def set_up_a_rewound_race(app):
    choose(app, "Run ▸ Drive ▸ Race a rival ▸ 8-step Sarsa")
    app.finish_running()
    app.watch.controller.seek_episode(5)
    abreast(app)
    app.type("env.gravity", "0.002")
    app.press("Space")
    abreast(app)
    app.watch.controller.seek_episode(3)
    app.click(button(app.grid.map, "3D"))
    app.choose(app.grid.second_curve.chooser, "return")
    app.click(button(app.grid.curve, "Log"))


@pytest.mark.parametrize("way", ["file", "recent work", "undo", "undo from disk"])
def test_a_rewound_race_and_its_views_come_back_and_leave_nothing_behind(app, answer, tmp_path, monkeypatch, way):
    write_run(other := tmp_path / "other.mcgui", capture(watched(preset("q-learning").config, 3000)))
    usual_views = on_screen(app)[0]
    set_up_a_rewound_race(app)
    before = on_screen(app), rival_steps(app), moments(app)
    assert before[0][0] != usual_views and len(before[0][1]) >= 2 and len(before[1]) == 8
    path = answer(tmp_path / "race.mcgui")
    if way != "recent work":  # What is in the user's own file is not autosaved again.
        app.press("Ctrl+S")

    app.grid.curve.plot_2d.zoom_by(2)
    app.window.open(other)
    assert rival_steps(app) is None and on_screen(app)[0] == usual_views and not app.grid.curve.plot_2d.zoomed
    assert not app.window.autosaver.unsaved_work()
    if way == "undo from disk":
        monkeypatch.setattr(documents, "UNDO_BYTES", 0)
        app.press("Ctrl+R", "Ctrl+Z")
    app.window.open(path) if way == "file" else app.reopen("Sarsa") if way == "recent work" else app.press("Ctrl+Z")
    assert (on_screen(app), rival_steps(app), moments(app)) == before

    app.press("End", "Space")
    assert len(rival_steps(app)) == 16
    rival = app.ask(lambda session: session.rival.run)
    assert len(rival.config.edits) == 1 and np.array_equal(rival.rows, alone(rival.config).rows)


def test_a_file_holds_the_rivals_episodes_and_a_damaged_rival_is_noticed(app, tmp_path):
    set_up_a_rewound_race(app)
    steps, entries = rival_steps(app), app.ask(lambda session: capture(session.timeline, (), session.rival))
    write_run(path := tmp_path / "race.mcgui", entries)
    assert read_run(path).rival.timeline.all_rows["steps"].tolist() == steps
    for damage in ({"rival/head": 1}, {"display": "[]"}):
        write_run(path, entries | damage)
        with pytest.raises(InputError, match="damaged"):
            read_run(path)


@pytest.mark.parametrize(("name", "episode"), [("rival", 8), ("rival-rewound", 3)])
def test_a_file_with_only_the_rivals_settings_gets_all_its_episodes_back(app, name, episode):
    app.window.open(RELEASED / f"{name}.mcgui")
    assert rival_steps(app) == RELEASED_STEPS and [each[0] for each in moments(app)] == [episode] * 2
    curves = on_screen(app)[1]
    assert curves["n = 4"] == curves["n = 1"] and max(curves["n = 4"]) == 8


def test_undo_brings_back_a_rival_that_was_removed_and_takes_away_one_that_was_added(app):
    choose(app, "Run ▸ Drive ▸ Race a rival ▸ 8-step Sarsa")
    app.finish_running()
    steps = rival_steps(app)
    for leave in (lambda: app.press("Shift+R"), lambda: app.preset("q-learning")):
        leave()
        assert rival_steps(app) is None
        app.press("Ctrl+Z")
        assert rival_steps(app) == steps
    app.press("Shift+R")
    app.add_rival(preset("sarsa-lambda").config)
    assert len(rival_steps(app)) == 8
    assert app.press("Ctrl+Z").state == "finished" and rival_steps(app) is None


def test_a_restart_keeps_the_rival_and_the_views_but_a_run_from_compare_has_no_rival(app):
    set_up_a_rewound_race(app)
    views = app.grid.views
    app.type("run.seed", "4")
    assert rival_steps(app) == [] and app.grid.views == views
    assert app.ask(lambda session: session.rival.run.seed) == 4
    app.window.watch_config(preset("q-learning").config)
    assert rival_steps(app) is None


def test_a_rival_that_diverges_ahead_of_a_rewound_run_is_trained_only_once(app):
    app.finish()
    app.press("Home")
    app.ask(lambda session: session.set_rival(preset("sarsa").config.changed({"learner.step_size": 50})))
    assert len(rival_steps(app)) < 8 and moments(app) == [(1, 0), (1, 0)]


def test_the_preset_is_remembered_where_another_lies_nearer(app, answer, tmp_path):
    app.type("learner.n", "8")
    app.type("learner.step_size", "0.3")
    app.press("Right")
    path = answer(tmp_path / "run.mcgui")
    app.press("Ctrl+S")
    app.preset("q-learning")
    app.window.open(path)
    assert app.settle().preset.name == "sarsa"


def test_a_comparisons_chosen_views_come_back_and_stay_out_of_the_next(app, answer, tmp_path):
    def figures():
        settled(app)
        return [(panel.plot.title, panel.plot.x.label, panel.shown.y.log) for panel in compare.panels]

    app.press("Ctrl+2")
    compare = app.window.compare
    compare.compare(load_sweep("sarsa", SHORT | {"run.runs": 2}, STEP_SIZES))
    usual = figures()
    app.choose(compare.panels[1].chooser, "distribution")
    for name in ("By step", "Log"):
        app.click(button(compare.panels[0], name))
        settled(app)
    chosen, path = figures(), answer(tmp_path / "comparison.mcgui")
    assert all(old != new for old, new in zip(usual, chosen, strict=True))
    app.press("Ctrl+S")
    for bring_back in (lambda: app.press("Ctrl+Z"), lambda: app.window.open(path)):
        compare.compare(load_sweep("sarsa", SHORT | {"run.runs": 3}, STEP_SIZES))
        assert figures() == usual
        bring_back()
        assert figures() == chosen


def test_the_value_chosen_in_a_sketch_belongs_to_its_run(app, answer, tmp_path):
    chooser = app.grid.second_curve.mechanism.value_chooser
    app.press("Right")
    app.choose(chooser, name := chooser.itemData(2))
    path = answer(tmp_path / "run.mcgui")
    app.press("Ctrl+S")
    for opened, value in ((tmp_path / "short.toml", "Auto"), (path, name)):
        app.window.open(opened)
        on_screen(app)
        assert chooser.currentText() == value
