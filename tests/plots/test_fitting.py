from dataclasses import replace
from itertools import pairwise

import matplotlib as mpl
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from mcgui.plots.figure import _figure, _matplotlib_settings
from mcgui.plots.model import DEFAULT_ANGLES, Axis
from mcgui.plots.page import SIZES
from tests.plots.samples import named_points


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(
    "names", [["accumulating", "true online", "replacing"] * 2, [f"0.{n}5" for n in range(10, 26)]]
)
def test_long_labels_stay_beside_their_axes_and_ticks_stay_apart(size, names):
    x = Axis("", ticks=dict(enumerate(names)), limits=(-0.5, len(names) - 0.5))
    plots = [replace(named_points(), x=x, y=Axis("RMS projected Bellman error, over the whole run"))] * 4
    page = replace(SIZES[size], font_size=SIZES[size].font_for(4))
    with mpl.rc_context(_matplotlib_settings(plots, page, "png")):
        figure = _figure(plots, page, [DEFAULT_ANGLES] * 4)
        FigureCanvasAgg(figure).draw()
        label = figure.axes[0].yaxis.label.get_window_extent()
        ticks = [each.get_window_extent() for each in figure.axes[0].get_xticklabels()]
    assert label.x0 >= 0 and not label.overlaps(figure.texts[0].get_window_extent())
    assert label.height < 1.2 * figure.axes[0].bbox.height
    assert len(ticks) > 3 and not any(left.overlaps(right) for left, right in pairwise(ticks))
