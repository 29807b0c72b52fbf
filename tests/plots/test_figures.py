import io
import re
import shutil
import subprocess
from dataclasses import replace
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from PIL import Image as Pillow

from mcgui.core.errors import InputError
from mcgui.plots.figure import render, render_figure
from mcgui.plots.labels import end_labels, mark_places, spread, wrapped
from mcgui.plots.lettering import fonts_for
from mcgui.plots.model import Axis, Line, Series
from mcgui.plots.page import SIZES
from mcgui.plots.palette import DARK, LIGHT, ordered_colour, series_colour
from mcgui.plots.series import with_shared_colours
from tests.plots.samples import X, curves, named_points, state_map, two_actions


def words(svg):
    return [each.text for each in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


def test_labels_move_no_further_than_they_must():
    assert spread([50, 10, 50], [10, 10, 10], 0, 100) == [45, 10, 55]
    assert spread([99, 100, -40], [10, 20, 10], 0, 100) == [75, 90, 5]


def test_labels_never_overlap_or_leave_the_plot():
    random = np.random.default_rng(0)
    for _ in range(100):
        sizes = random.choice([5, 10], 9)
        centres = np.array(spread(random.normal(50, 40, 9), sizes, 0, 100))
        edges = np.array(sorted(zip(centres - sizes / 2, centres + sizes / 2, strict=True))).ravel()
        assert np.diff([0, *edges, 100]).min() > -1e-9


def test_the_legend_keeps_what_has_no_end_and_everything_if_there_is_no_room():
    plot = curves()
    plot = replace(plot, layers=[*plot.layers, Line("diverged", X, X * np.nan), *named_points().layers])
    labels, legend = end_labels(plot, 40, 20, len)
    assert [label.end[1] for label in labels[1:]] == [*(line.y[-1] for line in plot.layers[1:5]), 102]
    assert [layer.name for layer in legend] == ["diverged", "q"]
    zoomed = replace(plot, y=replace(plot.y, zoom=(110, 500)))
    assert end_labels(zoomed, 40, 20, len)[0][-1] == (["near-optimal"], "optimum", None)
    assert "near-optimal" not in words(render(zoomed, "svg"))
    assert end_labels(plot, 40, 3, len) == ([], plot.legend())


def test_names_of_marks_take_rows_and_stay_inside():
    assert mark_places([10, 12, 95, 200], [20, 20, 20, 20], 100) == {2: (75, 0), 1: (12, 0), 0: (10, 1)}
    assert wrapped("学习率" * 4, 10, lambda text: 2 * len(text)) == ["学习率学习", "率学习率学", "习率"]


def test_marks_bars_and_texts_are_drawn_and_in_the_csv():
    table = curves().numbers()
    assert table["Episode"][table["series"] == "fork"] == 64
    assert table["Steps"][table["series"] == "best"] == 130
    assert named_points().numbers()["q"].tolist() == [2, -1, 3, 3]
    assert {"fork", "best", "α = 4/8", "near-optimal"} <= set(words(render(curves(), "svg")))
    assert {"left", "right"} <= set(words(render(two_actions(), "svg")))


def test_a_figure_for_a_paper_has_its_size_and_letters_and_leaves_things_out():
    plots, page = [curves(), state_map(surface=True)], SIZES["Two columns"]
    extras = {"(a) Steps per episode", "Mean of 10 runs.", "previous run"}
    plain = set(words(render_figure(plots, "svg", page)))
    assert {"(a)", "(b)"} <= plain and not plain & extras
    assert extras <= set(words(render_figure(plots, "svg", replace(page, titles=True, notes=True, earlier_runs=True))))
    assert Pillow.open(io.BytesIO(render_figure(plots, "png", SIZES["A slide"], dpi=144))).size == (1920, 1080)
    with pytest.raises(InputError, match="smaller font"):
        render_figure(plots, "png", replace(page, font_size=60))


@pytest.mark.parametrize("limits", [(101, 140), (90, 400), (50, 3000), (1e-3, 1e4), (1e-20, 1e140)])
def test_a_log_axis_has_a_few_round_ticks(limits):
    plot = replace(named_points(), y=Axis("", log=True, limits=limits), layers=[Line("", X, X, in_legend=False)])
    assert 2 <= len([text for text in words(render(plot, "svg")) if text[0].isdigit()]) <= 10


def test_a_pdf_embeds_truetype_fonts(tmp_path):
    pdf = render(curves(), "pdf")
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf
    if shutil.which("pdffonts"):
        (tmp_path / "plot.pdf").write_bytes(pdf)
        found = subprocess.run(["pdffonts", tmp_path / "plot.pdf"], capture_output=True, encoding="utf-8")
        assert re.search(r"Inter-Regular +CID TrueType", found.stdout) and not found.stderr


@pytest.mark.filterwarnings("error:Glyph")
@pytest.mark.parametrize("name", ["学习率", "सीखने की दर"])
def test_other_scripts_use_the_systems_fonts(name):
    if fonts_for(name) == fonts_for(""):
        pytest.skip("This system has no font for the script.")
    for form in ("png", "pdf"):
        assert render(replace(curves(), title=name, layers=[Line(name, X, X)]), form)


def lab(colour):
    """CIELAB under D65, where a distance of about 2 can just be seen."""
    rgb = np.array(to_rgb(colour))
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    x, y, z = np.cbrt([[0.4339, 0.3762, 0.1899], [0.2126, 0.7152, 0.0722], [0.0177, 0.1095, 0.8728]] @ linear)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize("colours", [LIGHT, DARK], ids=["light", "dark"])
def test_reserved_colours_stand_apart_and_ordered_ones_grow_lighter(colours):
    reserved = ["reverse", "coast", "forward", "optimum", "previous"]
    ordered = [ordered_colour(rank, 12) for rank in range(12)]
    for name in reserved:
        for other in {*reserved, *map(series_colour, range(8)), *ordered, "accent", "pin", "car", "danger"} - {name}:
            assert np.linalg.norm(lab(colours[name]) - lab(colours[other])) > 20, (name, other)
    assert all(lab(colours[a])[0] < lab(colours[b])[0] for a, b in pairwise(ordered))


def test_a_label_is_tied_to_the_end_of_its_own_line():
    short, long = Line("short", X[:10], np.full(10, 2.0), "series0"), Line("long", X, np.full(len(X), 2.0), "series1")
    plot = replace(curves(), layers=[short, long])
    assert [label.end for label in end_labels(plot, 40, 20, len)[0]] == [(X[9], 2.0), (X[-1], 2.0)]
    leaders = re.findall(r"stroke-dasharray[^>]*stroke: (#\w+)", render(plot, "svg").decode())
    assert leaders == [LIGHT["series0"], LIGHT["series1"]]


def test_the_parts_of_a_figure_share_their_series_colours():
    def part(*names):
        lines = [Series(name, series_colour(order)).owning([Line(name, X, X)])[0] for order, name in enumerate(names)]
        return replace(curves(), layers=lines)

    parts = with_shared_colours([part("a", "b"), part("c", "a"), part("b")])
    pairs = {(line.name, line.colour) for each in parts for line in each.layers}
    assert len(pairs) == len(dict(pairs)) == len({colour for _, colour in pairs}) == 3
