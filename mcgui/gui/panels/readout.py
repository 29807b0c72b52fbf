"""The numbers under the pointer."""

import numpy as np

from mcgui.learners.parts.derivation import number
from mcgui.plots.model import Image, Line, Plot, Points


def cell_at(plot: Plot, image: Image, x: float, y: float) -> tuple[tuple[int, int], tuple[float, float]]:
    """The index and the centre of the cell that holds a point."""
    across, up = plot.cell_centres(image)
    column, row = int(np.abs(across - x).argmin()), int(np.abs(up - y).argmin())
    return (column, row), (float(across[column]), float(up[row]))


def readout(plot: Plot, x: float, y: float) -> str:
    """The numbers under the pointer: a cell's value, or the nearest line's."""
    if images := plot.of_type(Image):
        cell_index, centre = cell_at(plot, images[0], x, y)
        value = images[0].values[cell_index]
        text = (
            "none"
            if np.isnan(value)
            else list(images[0].actions)[int(value)]
            if images[0].shading == "actions"
            else number(value, 4)
        )
        place = (
            axis.ticks.get(cell, "") if axis.ticks else number(at, 3)
            for axis, cell, at in zip((plot.x, plot.y), centre, (x, y), strict=True)
        )
        return f"{images[0].name} at ({', '.join(place)}): {text}"
    nearest = []
    for layer in plot.layers:
        if isinstance(layer, Line | Points) and len(layer.x):
            gaps = np.abs(layer.x - x)
            index = np.where(gaps == gaps.min(), np.abs(layer.y - y), np.inf).argmin()
            distance = gaps[index], np.nan_to_num(abs(layer.y[index] - y), nan=np.inf)
            nearest.append((distance, layer.name, layer.x[index], layer.y[index]))
    if not nearest:
        return ""
    _, name, x, y = min(nearest)
    return f"{plot.x.label} {(plot.x.ticks or {}).get(x) or number(x, 9 if x % 1 == 0 else 4)} · {name}: {number(y)}"
