"""Tile coding as a sum: the tilings pulled apart, each with its active tile and that tile's weight."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.parameters import as_pair
from mcgui.core.records import Array
from mcgui.core.space import Plane, State
from mcgui.features.encoding import active_features
from mcgui.features.tiles import Tiles, TileSettings
from mcgui.learners.parts.derivation import number
from mcgui.plots.labels import wrapped
from mcgui.plots.mechanisms import Mechanism, StateBox, Update, latest_update, state_label
from mcgui.plots.model import Plot
from mcgui.plots.palette import action_colours, ordered_colour, series_colour
from mcgui.plots.shapes import WORD_SIZE, Box, Dot, Pane, Segments, Shape, Words, rough_width
from mcgui.plots.snapshot import Snapshot, View, view
from mcgui.training.run import Run

MOST_COPIED = 30_000  # Tiles. Of more, only those along the car's path are copied.
MOST_DRAWN = 32
FEW_TILINGS = 8  # So many tilings have colours of their own, and may be drawn smaller to show them all.
_GAP, _CAPTION, _LINE, _TEXT_LINE = 8, 20, 16, 14
_USUAL_TERM = "− 0.01234"  # Shorter terms are set no larger, so that a sum has one size of type.
_FINEST_GRID = 3  # Closer lines would be a smear.


@dataclass(frozen=True, eq=False)
class Tilings(Mechanism):
    """A diagram of tile coding: each tiling with its active tile's weight, and the sum of those weights."""

    features: Tiles
    counts: tuple[int, int]  # The tiles that span each axis. A tiling has one more, since it is shifted.
    corners: Array
    copied_tiles: Array  # Tiles, in order, and for each a row of weights.
    weights: Array
    sums: Mapping[str, str]  # What each column of weights adds up to, and its colour.
    changes: Array  # Of `weights`, in the latest update.
    usual_column: int | None  # Drawn while there is no update. None stands for the largest sum.
    updated_column: int
    chosen_column: int | None = None

    @property
    def choices(self) -> Sequence[str]:
        return list(self.sums)

    def choosing(self, choice: int | None) -> "Tilings":
        return replace(self, chosen_column=choice)

    @property
    def column(self) -> int:
        """The index of the output, such as an action, whose weights are written under the tilings."""
        wanted = self.chosen_column, self.updated_column if self.shown_update else self.usual_column
        largest = int(self.active_weights(self.state).sum(axis=0).argmax())
        return next((each for each in wanted if each is not None), largest)

    def at(self, car: State) -> "Tilings":
        """A copy of this diagram for another state of the car, if it has that state's weights."""
        active = self.active(car)
        found = self.copied_tiles[np.searchsorted(self.copied_tiles, active) % len(self.copied_tiles)]
        return super().at(car) if np.array_equal(found, active) else self

    def active(self, state: State) -> Array:
        """The index of the tile that holds a state, in each tiling."""
        return active_features(self.features, np.clip(state, self.plane.low, self.plane.high))[0].astype(np.int64)

    def active_weights(self, state: State) -> Array:
        """The weights of a state's active tiles, with a row for each tiling."""
        return self.weights[np.searchsorted(self.copied_tiles, self.active(state))]

    @property
    def tile_size(self) -> Array:
        return np.divide(self.plane.length, self.counts)

    def active_corners(self, state: State) -> Array:
        """The lowest corner of a state's active tile, in each tiling."""
        columns, rows = np.add(self.counts, 1)
        return self.corners + self.tile_size * np.column_stack(np.divmod(self.active(state) % (columns * rows), rows))

    def shared(self) -> Array:
        """For each tiling, whether the drawn state and the state under the pointer lie in the same tile."""
        return self.active(self.state) == self.active(self.pointer or self.state)

    def numbers(self) -> dict[str, Array]:
        table = {"tiling": np.arange(len(self.corners)), "active tile": self.active(self.state)}
        table |= zip([f"share of {name}" for name in self.sums], self.active_weights(self.state).T, strict=True)
        return table | ({"shared": self.shared()} if self.pointer else {})

    def parts(self, width: float, height: float) -> list[Shape | StateBox]:
        count, weights = len(self.corners), self.active_weights(self.state)
        column, side = self.column, max(0.24 * width, 134)
        text = wrapped(self.sentence(), width - 10, partial(rough_width, size=0.9 * WORD_SIZE))
        room = Box(4, 2, width - side - 24, height - 6 - _TEXT_LINE * len(text))
        cells = _tiling_boxes(room, count)
        shown = np.linspace(0, count, len(cells) - (len(cells) < count), endpoint=False).astype(int).tolist()
        colours = [
            series_colour(i) if len(shown) <= FEW_TILINGS else ordered_colour(i, len(shown)) for i in range(len(shown))
        ]
        lows, others = self.active_corners(self.state), self.active_corners(self.pointer or self.state)
        shared = self.shared()
        parts: list[Shape | StateBox] = []
        for tiling, colour, cell in zip(shown, colours, cells, strict=False):
            parts += self._one_tiling(cell, tiling, colour, lows[tiling], None if shared[tiling] else others[tiling])
            parts.append(_weight_label(weights[tiling, column], cell, colour, first=tiling == 0))
        if len(shown) < count:
            last, rest = cells[-1], np.delete(weights[:, column], shown)
            parts += [
                Pane(last.scaled(0.85), "muted", 0.08, 0.3),
                Words(f"{len(rest)} more", last.at(0.5, 0.5), "muted", 11),
                _weight_label(rest.sum(), last, "ink", first=False),
            ]
        spare = room.height - _LINE * (len(self.sums) + 1.5)
        tall = max(min(side, spare), 12)
        box = Box(width - side - 4, _LINE + 2 + max(spare - tall, 0) / 2, side, tall)
        parts += self._close_up(box, lows[shown], colours, shared[shown])
        parts += self._totals(box, weights.sum(axis=0), column)
        ink, first = "ink" if self.pointer or self.shown_update else "muted", height + 5 - _TEXT_LINE * len(text)
        return parts + [
            Words(line, complex(5, first + _TEXT_LINE * i), ink, align="left") for i, line in enumerate(text)
        ]

    @property
    def hint(self) -> str:
        return "Point at a second state." if self.pointer is None else ""

    def sentence(self) -> str:
        """The line under the picture, which says what state is drawn."""
        if self.pointer is not None:
            shared = self.shared()
            if not shared.any():
                return "The two states share no tiles, so updating one does not change the other."
            tiles = f"The two states share {shared.sum()} of {len(shared)} tiles"
            return f"{tiles}, so updating one changes the other's value by {shared.mean():.0%} as much."
        if (update := self.shown_update) is None:
            return f"The car is at {state_label(self.state)}."
        changes = self.changes[np.searchsorted(self.copied_tiles, self.active(self.state)), self.column]
        after = self.active_weights(self.state)[:, self.column]
        old, new = number((after - changes).sum()), number(after.sum())
        moved = f"went from {old} to {new}" if changes.any() else f"stayed at {new}"
        others = len(update.indices) - np.count_nonzero(changes)
        elsewhere = f" {others:,} other weight{'s' if others > 1 else ''} changed." if others else ""
        return f"Update at {state_label(self.state)}: {self.choices[self.column]} {moved}.{elsewhere}"

    def _one_tiling(
        self, cell: Box, tiling: int, colour: str, low: Array, other: Array | None
    ) -> Iterator[Shape | StateBox]:
        """The shapes that draw one tiling's grid over a fixed frame of the state space, so that its offset shows.

        `low` is the active tile's corner, and `other` that of the pointer's tile, if it is another.
        """
        size, (columns, rows) = self.tile_size, self.counts
        area = StateBox(
            cell.scaled(columns / (columns + 2), rows / (rows + 2)), self.plane, partial(self._describe, tiling)
        )
        whole = area.around(self.corners[tiling], size * (columns + 1, rows + 1))
        yield from (area, Pane(whole, colour, 0.08, 0.4), Segments(_grid_lines(whole, self.counts), colour, 0.3))
        yield Pane(area.box, "ink", 0, 0.5)
        yield Pane(_large_enough_to_see(area.around(low, size)), colour, 1 if other is None else 0.2, 1)
        if other is not None:
            yield Pane(_large_enough_to_see(area.around(other, size)), "ink", 0, 1)
        if area.box.width / max(self.counts) > 11:  # In a smaller tile, a dot would hide it.
            yield from self.dots(area, 2.6)

    def _close_up(self, box: Box, lows: Array, colours: list[str], shared: Array) -> Iterator[Shape | StateBox]:
        """The shapes of a close-up in which all of a state's active tiles lie on top of each other."""
        size = self.tile_size
        area = StateBox(
            box, Plane.between(tuple(self.state - 1.05 * size), tuple(self.state + 1.05 * size)), state_label
        )
        yield from (area, Pane(box, "field"), Words("Stacked, close up", box.at(0.5, 0) - 9j, "muted"))
        for corner, colour, both in zip(lows, colours, shared.tolist(), strict=True):
            yield Pane(area.around(corner, size), colour, 0.7 / (len(lows) + 1) if both else 0, 1 if both else 0.2)
        yield from self.dots(area, 4.3)

    def _totals(self, above: Box, totals: Array, shown: int) -> Iterator[Shape]:
        """The shapes that list each output's sum of weights under the close-up, with the `shown` one first."""
        names, first = list(self.sums), above.at(0, 1) + 13j
        yield Words("=", first - 9, bold=True)
        for line, column in enumerate([shown, *(each for each in range(len(names)) if each != shown)]):
            place, ink = first + _LINE * line * 1j, "muted" if line else "ink"
            yield Dot(place + 4, 3.8, self.sums[names[column]])
            yield Words(names[column], place + 11, ink, bold=not line, align="left")
            yield Words(number(totals[column], 4), place + above.width, ink, bold=not line, align="right")

    def _describe(self, tiling: int, state: State) -> str:
        """The readout for pointing at a state in one tiling: its tile and that tile's weights."""
        tile = self.active(state)[tiling]
        rows = self.weights[self.copied_tiles == tile]
        facts = [f"{number(weight, 4)} for {name}" for row in rows for name, weight in zip(self.sums, row, strict=True)]
        return " · ".join([f"Tiling {tiling}, tile {tile}", *facts])


def _tiling_boxes(room: Box, count: int) -> list[Box]:
    """Squares in rows, as large as can be: one for each tiling, or as many as stay legible."""

    def side(cells: int, columns: int) -> float:
        return min(room.width / columns - _GAP, room.height / math.ceil(cells / columns) - _CAPTION)

    smallest = 44 if count <= FEW_TILINGS else 66
    fitting = int(room.width / (smallest + _GAP)) * int(room.height / (smallest + _CAPTION))
    count = min(count, max(fitting, 2), MOST_DRAWN)
    columns = max(range(1, count + 1), key=partial(side, count))
    length, rows = max(side(count, columns), 12), math.ceil(count / columns)
    left = room.left + (room.width - columns * (length + _GAP) + _GAP) / 2
    top = room.top + (room.height - rows * (length + _CAPTION)) / 2
    return [
        Box(left + i % columns * (length + _GAP), top + i // columns * (length + _CAPTION), length, length)
        for i in range(count)
    ]


def _grid_lines(box: Box, counts: tuple[int, int]) -> Array:
    """The lines inside a tiling."""
    (columns, rows), lines = np.add(counts, 1).tolist(), []
    if box.width / columns >= _FINEST_GRID:
        lines += [(box.at(i / columns, 0), box.at(i / columns, 1)) for i in range(1, columns)]
    if box.height / rows >= _FINEST_GRID:
        lines += [(box.at(0, i / rows), box.at(1, i / rows)) for i in range(1, rows)]
    return np.reshape(lines, (-1, 2))


def _large_enough_to_see(box: Box) -> Box:
    """A box, enlarged about its centre if it is too small to see."""
    return box.scaled(max(_FINEST_GRID / box.width, 1), max(_FINEST_GRID / box.height, 1))


def _weight_label(weight: float, above: Box, colour: str, first: bool) -> Words:
    """A tile's weight, written under its tiling as a term of a sum."""
    text = number(weight, 4) if first else f"{'−' if weight < 0 else '+'} {number(abs(weight), 4)}"
    widest = max(rough_width(each, 1) for each in (text, _USUAL_TERM))
    return Words(text, above.at(0.5, 1) + 8j, colour, min(WORD_SIZE, (above.width + _GAP / 2) / widest), bold=True)


@view("tilings", "Tile coding, pulled apart", "sketch", Has.PLANE | Has.LINEAR | Has.TILINGS)
def tilings(view: View, snapshot: Snapshot[Run]) -> Plot:
    run, update = snapshot.run, latest_update(snapshot)
    settings, store = run.setup.features, run.linear_weights
    assert isinstance(settings, TileSettings)
    copied_tiles = _tiles_to_copy(snapshot, settings, update)
    indices = store.of_features(copied_tiles)
    weights, changes = store.read(indices), np.zeros(indices.shape)
    if update:
        changes[np.isin(indices, update.indices)] = update.changes[np.isin(update.indices, indices)]
    colours = action_colours(run.current.env.action_names)
    action, usual_column = int(update.pair.action) if update else 0, None
    if Has.ACTION_VALUES in run.offers:
        estimates, estimates_changes = (
            each.reshape(len(copied_tiles), -1, len(colours)) for each in (weights, changes)
        )
        symbol, note = "q", "Each tiling has one active tile, and their weights add up to q."
        estimate = update.pair.estimate if update else 0
        weights, changes = estimates[:, estimate], estimates_changes[:, estimate]
        if estimates.shape[1] > 1 and update:
            symbol, note = f"q{'₁₂'[estimate]}", f"{note} The weights are those of the estimate that was last updated."
        elif estimates.shape[1] > 1:
            weights, note = estimates.mean(axis=1), f"{note} Each weight is the mean of the two estimates' weights."
        sums = {f"{symbol}({name})": colour for name, colour in colours.items()}
    else:  # An actor's outputs, and then the critic's.
        outputs, note = store.action_names[:-1], "Each tiling has one active tile. The actor's weights add up to "
        sums = {f"h({name})" if name in colours else name: colours.get(name, "series2") for name in outputs}
        note += "its preferences h" if Has.PROBABILITIES in run.offers else "its mean action"
        if Has.STATE_VALUES in run.offers:
            sums["value v"], note = "accent", f"{note}, and the critic's to v."
            action = usual_column = len(outputs)
        else:
            weights, note = weights[:, :-1], f"{note}."
    sketch = Tilings(
        run.plane, snapshot.state, snapshot.pointer, update, run.features, as_pair(settings.tiles),
        settings.corners(run.plane), copied_tiles, weights, sums, changes, usual_column, action,
    )  # fmt: skip
    return sketch.plot(view, note)


def _tiles_to_copy(snapshot: Snapshot[Run], settings: TileSettings, update: Update | None) -> Array:
    """The indices of the tiles whose weights are copied for the tile-coding diagram: all, or those near the car."""
    if settings.size <= MOST_COPIED:
        return np.arange(settings.size)
    states = [snapshot.state, snapshot.pointer or snapshot.state, *([update.pair.state, update.car] if update else [])]
    if snapshot.path is not None:
        states += list(snapshot.path[-MOST_COPIED // settings.tilings :, :2])
    plane = snapshot.run.plane
    return np.unique(active_features(snapshot.run.features, np.clip(states, plane.low, plane.high))).astype(np.int64)
