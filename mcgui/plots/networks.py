"""A network's units, each as its response over the state space, and the weights between them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from mcgui.core.blas import single_threaded
from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.core.space import State
from mcgui.learners.parts.derivation import number
from mcgui.learners.parts.network import Wiring
from mcgui.plots.mechanisms import Mechanism, StateBox, latest_update, state_label
from mcgui.plots.model import Image, Plot
from mcgui.plots.palette import action_colours
from mcgui.plots.shapes import Box, Pane, Picture, Segments, Shape, Words
from mcgui.plots.snapshot import Snapshot, View, view
from mcgui.training.run import Run

MOST_UNITS = 10  # In a layer.
SIDE = 24
_SIGNS = {"negative": "series0", "positive": "series1"}
_SMALLEST_ROW, _HEAD = 32, 19
_STRENGTHS = 4  # Links are drawn in this many widths.


@dataclass(frozen=True, eq=False)
class NetworkDiagram(Mechanism):
    """A diagram of a neural network: each unit's response over the state space, and the weights between units."""

    wiring: Wiring
    inputs: Sequence[str]
    actions: Mapping[str, str]  # With their colours.
    maps: Sequence[Array]  # For each layer, from inputs to action values: its first units over a grid of states.

    def responses(self, state: State) -> list[Array]:
        """The units' responses to a state, for every layer from the inputs to the action values."""
        return [*self.wiring.responses(np.array(state)), self.wiring.values(np.array(state))]

    def numbers(self) -> dict[str, Array]:
        responses = self.responses(self.pointer or self.state)
        return {
            "layer": np.repeat(range(len(responses)), [len(each) for each in responses]),
            "unit": np.concatenate([np.arange(len(each)) for each in responses]),
            "response": np.concatenate(responses),
        }

    def parts(self, width: float, height: float) -> list[Shape | StateBox]:
        columns = self._columns(width, height)
        parts: list[Shape | StateBox] = []
        for matrix, (sources, targets) in zip(self.wiring.matrices, pairwise(columns), strict=True):
            parts += _links(matrix[: len(sources), : len(targets)], sources, targets)
        for depth, boxes in enumerate(columns):
            parts.append(Words(self._heading(depth, len(boxes)), boxes[0].at(0.5, 0).real + 9j, "muted"))
            for unit, box in enumerate(boxes):
                area = StateBox(box, self.plane, partial(self._describe, depth, unit))
                parts += [area, Picture(box, self._image(depth, unit)), Pane(box, "muted", 0, 0.6)]
                parts += self.dots(area, 2.8)
        parts += [Words(name, box.at(0.5, 1) + 9j) for name, box in zip(self.inputs, columns[0], strict=True)]
        values, update = self.responses(self.pointer or self.state)[-1], None if self.pointer else self.shown_update
        for action, ((name, colour), box) in enumerate(zip(self.actions.items(), columns[-1], strict=True)):
            place, best = box.at(1, 0.5) + 6, bool(action == (update.pair.action if update else values.argmax()))
            if update and best:
                parts += [Pane(box.scaled(1.14), "accent", 0, 1), Words("updated", box.at(0.5, 0) - 9j, "accent", 10)]
            parts += [
                Words(name, place - 8j, colour, bold=True, align="left"),
                Words(number(values[action], 4), place + 8j, "ink" if best else "muted", bold=best, align="left"),
            ]
        return parts

    def _columns(self, width: float, height: float) -> list[list[Box]]:
        """The squares in which units are drawn, a column for each layer."""
        room, last = max(height - _HEAD, 24), len(self.maps) - 1
        rows = max(int(room / _SMALLEST_ROW), 2)
        counts = [each.shape[2] if depth == last else min(each.shape[2], rows) for depth, each in enumerate(self.maps)]
        large = max(min(room / max(counts[last], 3) - 8, width / 9), 8)
        columns = []
        for depth, count in enumerate(counts):
            x = np.interp(depth, (0, last), (max(large / 2, 24) + 5, width - large / 2 - 68))
            pitch = min(room / count, large + 26)
            side, top = min(0.87 * pitch, large), _HEAD + (room - count * pitch) / 2
            columns.append([Box(x - side / 2, top + (i + 0.5) * pitch - side / 2, side, side) for i in range(count)])
        return columns

    def _heading(self, depth: int, shown: int) -> str:
        """The words over a layer's column."""
        if depth == 0:
            return "inputs"
        if depth == len(self.wiring.matrices):
            return "q at the pointer" if self.pointer else "q after the update" if self.shown_update else "q at the car"
        units = len(self.wiring.biases[depth - 1])
        return f"{shown} of {units:,} units" if shown < units else f"{units} unit{'s' if units > 1 else ''}"

    def _image(self, depth: int, unit: int) -> Image:
        """One unit's response over the state space."""
        layer = self.maps[depth]
        values = layer[..., unit]
        if depth == len(self.wiring.matrices):
            return Image("q", values, limits=(float(layer.min()), float(layer.max())))
        strength = np.abs(values) / (np.abs(values).max() or 1)
        return Image("response", (values >= 0).astype(float), "actions", actions=_SIGNS, opacity=strength)

    def _describe(self, depth: int, unit: int, state: State) -> str:
        """The text shown when the user points at a state in the picture of one of the network's units."""
        name = f"Unit {unit} of layer {depth}" if depth else f"The input {self.inputs[unit]}"
        if depth == len(self.wiring.matrices):
            name = f"q({list(self.actions)[unit]})"
        response = number(self.responses(state)[depth][unit], 4)
        return f"{name} at {state_label(state)}: {response}"


def _links(weights: Array, sources: Sequence[Box], targets: Sequence[Box]) -> Iterator[Shape]:
    """The weights between two layers, as curves that leave and arrive level, with the strongest on top."""
    starts, stops = np.array([box.at(1, 0.5) for box in sources]), np.array([box.at(0, 0.5) for box in targets])
    along = np.linspace(0, 1, 15)
    gaps = (stops - starts[:, None])[..., None]
    points = starts[:, None, None] + gaps.real * along + 1j * gaps.imag * along**2 * (3 - 2 * along)
    strengths = np.ceil(_STRENGTHS * np.abs(weights) / (np.abs(weights).max() or 1))
    for strength in range(1, _STRENGTHS + 1):
        for colour, signed in zip(_SIGNS.values(), (weights < 0, weights > 0), strict=True):
            share, chosen = strength / _STRENGTHS, points[signed & (strengths == strength)]
            width, chosen = (2.8 * share**2, chosen) if share > 0.5 else (0, chosen[:, ::2])  # Hairlines are many.
            ends = np.stack([chosen[:, :-1], chosen[:, 1:]], axis=-1).reshape(-1, 2)
            yield Segments(ends, colour, 0.05 + 0.75 * share, width)


@view("network", "Inside the network", "sketch", Has.PLANE | Has.ACTION_VALUES | Has.NETWORK)
def network(view: View, snapshot: Snapshot[Run]) -> Plot:
    run, env = snapshot.run, snapshot.run.current.env
    wiring: Wiring = run.q.wiring()
    with single_threaded():
        flat = wiring.responses(run.plane.grid(SIDE).reshape(-1, 2), MOST_UNITS)
    maps = [*(each.reshape(SIDE, SIDE, -1) for each in flat), snapshot.values]
    colours = action_colours(env.action_names)
    sketch = NetworkDiagram(
        run.plane, snapshot.state, snapshot.pointer, latest_update(snapshot), wiring, env.axis_names, colours, maps
    )
    note = "Each square is a unit over the state space, and each line a weight: orange above zero, blue below."
    note += (
        " An empty square is a unit that is always zero."
        if wiring.rectified
        else " With no activation, every unit is linear."
    )
    return sketch.plot(view, note)
