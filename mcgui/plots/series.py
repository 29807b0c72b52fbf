"""One colour for each series, in all the plots that are seen together."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from mcgui.plots.model import Layer, LegendLayer, Plot
from mcgui.plots.palette import series_colour


def shared_colours(groups: Iterable[Mapping[str, str]], *, reuse: bool) -> dict[str, str]:
    """Merge the name-to-colour maps of several plots into one. The first map that has a name decides.

    No two names of a group get one colour, and without `reuse` no two names at all.
    """
    shared: dict[str, str] = {}
    for group in groups:
        taken = {colour for name, colour in shared.items() if name in group or not reuse}
        new = {name: colour for name, colour in group.items() if name not in shared}
        if taken & set(new.values()):
            free = (colour for colour in map(series_colour, range(len(taken) + len(new))) if colour not in taken)
            new |= zip(list(new), free, strict=False)
        shared |= new
    return shared


def recoloured(plot: Plot, colours: Mapping[str, str]) -> Plot:
    """The plot with these colours for its series, by their names."""
    layers: list[Layer] = []
    for layer in plot.layers:
        if isinstance(layer, LegendLayer) and layer.series and layer.series.name in colours:
            layers += layer.series._replace(colour=colours[layer.series.name]).owning([layer])
        else:
            layers.append(layer)
    return replace(plot, layers=layers)


def with_shared_colours(plots: Sequence[Plot]) -> list[Plot]:
    """The subplots of one figure, recoloured so that each series has one colour in all of them."""
    groups = ({each.series.name: each.series.colour for each in plot.layers if each.series} for plot in plots)
    colours = shared_colours(groups, reuse=False)
    return [recoloured(plot, colours) for plot in plots]
