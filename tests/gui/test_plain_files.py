"""Plain tables in the window, and pairs and terms in its form."""

import numpy as np
import pytest

from mcgui.gui.compare.sidebar import suggested_values
from mcgui.gui.watch.plain_files import BinningDialog, OrderDialog
from mcgui.storage.weights import write_weights_csv
from mcgui.training.presets import presets

GRID = np.random.default_rng(0).normal(size=(6, 4, 3))


def loaded(app):
    app.settle()
    return app.ask(lambda session: session.run.weights()["weights"])


def test_either_form_and_terms_can_be_typed(launch):
    app = launch("tutorial-table")
    assert app.type("features.bins", "18, 14").config.features.bins == (18, 14)
    assert app.type("features.bins", "30").config.features.bins == 30
    app.click(app.watch.form.sections["learner"].more)
    assert app.type("learner.initial_value", "-5, -1.5").config.learner.initial_value == (-5, -1.5)
    assert app.watch.form.field("learner.initial_value").editors[0].text() == "-5, -1.5"
    app.choose(app.watch.form.sections["features"].chooser, "polynomial")
    assert app.type("features.terms", "(0,0), (1,0), (0,1)").config.features.terms == ((0, 0), (1, 0), (0, 1))


def test_a_pair_is_scaled_for_a_comparison():
    config = presets()["tutorial-table"].config.changed({"features.bins": [20, 12]})
    assert suggested_values(config, "features.bins") == [(5, 3), (10, 6), (20, 12), (40, 24)]


def test_every_presets_form_fits_without_scrolling(app):
    form = app.watch.form
    for name, each in presets().items():
        form.show_config(each.config, each.config)
        app.settle()
        assert form.widget().heightForWidth(form.viewport().width()) <= form.viewport().height(), name


def test_nothing_under_more_is_cut_off_at_the_side(app):
    form = app.watch.form
    for section in form.sections.values():
        app.click(section.more)
    app.type("env.start_velocity", "-0.07")
    for name, each in presets().items():
        form.show_config(each.config, app.frame.config)
        app.settle()
        assert form.widget().width() <= form.viewport().width(), name


def test_a_table_opens_on_gymnasiums_track(app, tmp_path):
    np.save(tmp_path / "q.npy", GRID)
    app.window.open(tmp_path / "q.npy")
    assert np.array_equal(loaded(app), GRID.reshape(-1, 3))
    assert (app.frame.config.variant, app.frame.config.features.bins) == ("gymnasium", (6, 4))
    assert app.frame.scene.caption == "Loaded: greedy return −200.0 misses the pass mark of −110"
    replay = app.grid.car.showing
    replay.advance(60)
    assert replay.caption == app.frame.scene.caption


@pytest.mark.parametrize(("fastest", "axes"), [("velocity", (0, 1, 2)), ("position", (1, 0, 2))])
def test_a_flat_table_is_asked_about(app, tmp_path, fastest, axes):
    np.savetxt(tmp_path / "q.csv", GRID.transpose(axes).reshape(-1, 3))
    app.window.open(tmp_path / "q.csv")
    assert app.settle().config.variant == "textbook"
    dialog = app.window.findChild(OrderDialog)
    app.choose(dialog.bins, "6 × 4")
    app.click(dialog.buttons[fastest])
    assert np.array_equal(loaded(app), GRID.reshape(-1, 3))


def test_our_own_csv_opens_on_the_settings_that_are_shown(app, tmp_path):
    weights = np.random.default_rng(0).normal(size=(648, 3))
    write_weights_csv(tmp_path / "w.csv", app.frame.config, {"weights": weights})
    app.window.open(tmp_path / "w.csv")
    assert np.array_equal(loaded(app), weights)


@pytest.mark.parametrize("binning", ["floor", "digitize"])
def test_a_table_with_signs_of_another_binning_is_asked_about(app, tmp_path, binning):
    grid = np.pad(GRID, [(1, 0), (1, 0), (0, 0)])
    np.save(tmp_path / "q.npy", grid)
    app.window.open(tmp_path / "q.npy")
    assert app.settle().config.variant == "textbook"
    dialog = app.window.findChild(BinningDialog)
    assert list(dialog.maps) == ["floor", "digitize"]
    app.click(dialog.buttons[binning])
    assert np.array_equal(loaded(app), grid.reshape(-1, 3))
    assert app.frame.config.features.binning == binning


def test_the_binning_on_screen_is_offered_and_not_assumed(launch, tmp_path):
    app = launch("tutorial-table")
    app.choose(app.watch.form.field("features.binning").editors[0], "round")
    np.save(tmp_path / "q.npy", GRID)
    app.window.open(tmp_path / "q.npy")
    app.settle()
    assert list(app.window.findChild(BinningDialog).buttons) == ["floor", "round"]


def test_an_array_that_fits_the_features_on_screen_opens_as_their_weights(app, tmp_path):
    weights = np.random.default_rng(0).normal(size=(648, 3))
    np.save(tmp_path / "w.npy", weights.T)
    app.window.open(tmp_path / "w.npy")
    assert np.array_equal(loaded(app), weights) and app.frame.config.features.kind == "tiles"
