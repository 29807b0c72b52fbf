"""Which views there are for a configuration, and which it opens with."""

from contextlib import suppress
from dataclasses import replace

from mcgui.core.capabilities import Has
from mcgui.plots import chains, curves, maps, networks, tilings  # noqa: F401  This declares their views.
from mcgui.plots.diagram.picture import diagram_plot
from mcgui.plots.model import Image, Plot
from mcgui.plots.snapshot import VIEWS, Snapshot, View
from mcgui.students.errors import NoAnswerError
from mcgui.training.chains import ChainRun
from mcgui.training.config import Config
from mcgui.training.run import Run

ALL_VIEWS = tuple(VIEWS)
_ALSO_AS_SURFACES = ("cost-to-go", "value", "critic", "optimal-value")  # In a full set of plots.
# For the map, the main curve and the second curve: a run opens with the first that it has.
_FIRST = (
    (
        "probabilities",
        "mean-throttle",
        "cost-to-go",
        "value",
        "eigenvalues",
        "state-values",
        "critic",
        "policy",
        "visits",
    ),
    ("steps", "drive", "eight-weights", "rms-errors"),
    ("entropy", "change", "rms-errors", "tilings", "network", "weights", "success-rate"),
)
VIEWS_WITHOUT_VALUES = ("actions", "steps", "visits")  # Take their place while a script's values cannot be found.


def views_for(config: Config) -> list[View]:
    """The views that a run with this configuration can show."""
    return [view for view in VIEWS.values() if view.applies(config)]


def _usual_views(config: Config) -> list[str]:
    """The keys of the three plots that a run opens with, unless its problem or learner names others."""
    usual = [next((key for key in keys if VIEWS[key].applies(config)), "") for keys in _FIRST]
    if (Has.JUDGED_BY_RETURN | Has.EPISODES) in config.offers:
        usual[1:] = "return", "steps"
    return usual


def first_views(config: Config) -> list[str]:
    """The keys of the views that a run opens with: the map, the main curve and the second curve."""
    keys = _usual_views(config)
    for key in (*config.env.first_views, *config.learner.first_views):
        if VIEWS[key].applies(config):
            keys[0 if VIEWS[key].group == "map" else 2] = key
    return keys


def can_be_surface(plot: Plot) -> bool:
    """Whether a plot is a map that can be drawn in 3D."""
    return any(image.shading in ("ordered", "signed") and not image.log for image in plot.of_type(Image))


def as_surface(plot: Plot) -> Plot:
    """A map as a 3D surface of its first image."""
    return replace(plot, key=f"{plot.key}-3d", surface=True, layers=plot.of_type(Image)[:1], table=None)


def all_plots(snapshot: Snapshot[Run], *, brief: bool = False) -> list[Plot]:
    """The plot of every view that has something to show. `brief` keeps to the main ones."""
    config = snapshot.run.config
    main = {
        *_usual_views(config),
        *first_views(config),
        "policy",
        "visits",
        "actions",
        "features",
        "critic",
        "state-values",
    }
    plots = []
    for view in views_for(config):
        with suppress(NoAnswerError):  # A program's values may not have been found.
            plots += [view(snapshot)] if view.key in main or not brief else []
    if isinstance(snapshot.run, ChainRun) and not brief:
        plots.append(diagram_plot(snapshot.run))
    surfaces = [as_surface(plot) for plot in plots if plot.key in _ALSO_AS_SURFACES and plot.layers]
    return [plot for plot in plots + surfaces if plot.has_data]
