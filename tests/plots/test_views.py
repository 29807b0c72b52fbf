import io
import xml.etree.ElementTree as ElementTree

import numpy as np
import pytest
from PIL import Image as Pillow

from mcgui.analysis.chains import expected_update
from mcgui.plots.figure import render
from mcgui.plots.model import Axis, Image, Line, Outlines, Plot
from mcgui.plots.snapshot import VIEWS, Snapshot
from mcgui.plots.views import as_surface, first_views, views_for
from mcgui.training.presets import preset
from tests.small_runs import PAIRS, small
from tests.watching import state_of, watched


def look_at(timeline, **extras):
    return Snapshot(timeline.run, timeline.all_rows, series=timeline.series, watched=timeline.watched, **extras)


@pytest.mark.parametrize("pair", PAIRS)
def test_every_view_has_numbers_or_says_why_not_and_changes_nothing(pair):
    timeline = watched(small(pair), 0)
    assert set(first_views(timeline.config)) <= {view.key for view in views_for(timeline.config)}
    for _ in range(2):
        before = state_of(timeline.run)
        for view in views_for(timeline.config):
            plot = view(look_at(timeline, pointer=(-0.6, 0.01)))
            assert len({len(column) for column in plot.numbers().values()}) == 1 if plot.layers else plot.note
        assert state_of(timeline.run) == before
        timeline.advance()
        timeline.seek(timeline.head)


def test_a_map_has_position_across_and_velocity_up():
    timeline = watched(preset("sarsa").config)
    table = VIEWS["policy"](look_at(timeline)).numbers()
    middle = np.abs(table["Position"] + 0.4) < 0.2
    assert np.nanmean(table["value"][middle & (np.abs(table["Velocity"] - 0.03) < 0.01)]) > 1.8
    assert np.nanmean(table["value"][middle & (np.abs(table["Velocity"] + 0.03) < 0.01)]) < 0.2


@pytest.mark.parametrize("keys", [{}, {"features.tilings": 5, "features.tiles": 7}, {"features.kind": "table"}])
def test_the_outlined_tiles_hold_the_pointer(keys):
    plot = VIEWS["cost-to-go"](look_at(watched(preset("sarsa").config.changed(keys), 10), pointer=(0.11, -0.033)))
    shapes = plot.of_type(Outlines)[0].shapes
    assert len(set(shapes)) == keys.get("features.tilings", 1 if keys else 8)
    assert all(
        abs(0.11 - each.across) <= each.half_width and abs(-0.033 - each.up) <= each.half_height for each in shapes
    )


def test_the_last_update_is_largest_where_it_was_made():
    timeline = watched(preset("sarsa").config, 3000)
    timeline.watch_step()
    change = VIEWS["last-update"](look_at(timeline)).of_type(Image)[0].values
    assert np.abs(change).max() == pytest.approx(0.5 * timeline.run.latest_error, rel=0.13)
    assert 0 < np.mean(change != 0) < 0.07


def test_td_turns_unstable_just_past_a_discount_of_088():
    rates = [
        expected_update(preset("baird-td").config.changed({"learner.discount": each})).growth_rate
        for each in (0.88, 0.89)
    ]
    assert rates[0] == 0 < rates[1]
    assert all(
        expected_update(preset(name).config).growth_rate == 0
        for name in ("baird-on-policy", "baird-tdc", "baird-emphatic")
    )


def test_each_form_renders_and_text_stays_text():
    plot = Plot(
        "p", r"$\frac{ <b>&", Axis("$x^$"), Axis("y", log=True), [Line("_a $", np.arange(3), np.array([0, 1, np.inf]))]
    )
    assert Pillow.open(io.BytesIO(render(plot, "png"))).width == 1280
    assert ElementTree.fromstring(render(plot, "svg")).tag.endswith("svg")
    surface = as_surface(VIEWS["cost-to-go"](look_at(watched(preset("sarsa").config, 0))))
    assert render(surface, "pdf").startswith(b"%PDF")
