"""Tile coding as a sum: the tilings pulled apart, each with its active tile and that tile's weight."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mcgui.core.capabilities import Has, narrowed
from mcgui.core.derivation import number
from mcgui.core.parameters import as_pair
from mcgui.core.records import Array
from mcgui.core.space import Plane, State
from mcgui.features.encoding import active_features
from mcgui.features.tiles import Tiles, TileSettings
from mcgui.plots.mechanisms import Mechanism, Update, Window, latest_update, written
from mcgui.plots.model import Plot
from mcgui.plots.palette import action_colours, ordered_colour, series_colour
from mcgui.plots.shapes import WORD_SIZE, Box, Dot, Pane, Segments, Shape, Words, rough_width
from mcgui.plots.snapshot import Snapshot, View, view
from mcgui.training.control import ControlRun

MOST_COPIED = 30_000  # Tiles. Of more, only those along the car's path are copied.
MOST_SHEETS = 32
FEW = 8  # So many tilings have colours of their own, and may be drawn smaller to show them all.
_GAP, _CAPTION, _LINE = 8, 20, 16
_USUAL_TERM = "− 0.01234"  # Shorter terms are set no larger, so that a sum has one size of type.
_FINEST_GRID = 3  # Closer lines would be a smear.


@dataclass(frozen=True, eq=False)
class Tilings(Mechanism):
    built: Tiles
    counts: tuple[int, int]  # The tiles that span each axis. A tiling has one more, since it is shifted.
    corners: Array
    known: Array  # Tiles, in order, and for each a row of weights.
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
        """The column of weights that is written under the tilings."""
        wanted = self.chosen_column, self.updated_column if self.shown_update else self.usual_column
        largest = int(self.active_weights(self.state).sum(axis=0).argmax())
        return next((each for each in wanted if each is not None), largest)

    def at(self, car: State) -> "Tilings":
        active = self.active(car)
        found = self.known[np.searchsorted(self.known, active) % len(self.known)]
        return super().at(car) if np.array_equal(found, active) else self

    def active(self, state: State) -> Array:
        return active_features(self.built, np.clip(state, self.plane.low, self.plane.high))[0].astype(np.int64)

    def active_weights(self, state: State) -> Array:
        """A row for each tiling."""
        return self.weights[np.searchsorted(self.known, self.active(state))]

    @property
    def tile_size(self) -> Array:
        return np.divide(self.plane.length, self.counts)

    def active_corners(self, state: State) -> Array:
        columns, rows = np.add(self.counts, 1)
        return self.corners + self.tile_size * np.column_stack(np.divmod(self.active(state) % (columns * rows), rows))

    def shared(self) -> Array:
        """Whether each tiling has the same tile for both states."""
        return self.active(self.state) == self.active(self.other or self.state)

    def numbers(self) -> dict[str, Array]:
        table = {"tiling": np.arange(len(self.corners)), "active tile": self.active(self.state)}
        table |= {
            f"share of {name}": each for name, each in zip(self.sums, self.active_weights(self.state).T, strict=True)
        }
        return table | ({"shared": self.shared()} if self.other else {})

    def parts(self, width: float, height: float) -> list[Shape | Window]:
        count, weights = len(self.corners), self.active_weights(self.state)
        best, side = self.column, max(0.24 * width, 134)
        room = Box(4, 2, width - side - 24, height - 20)
        cells = _cells(room, count)
        shown = np.linspace(0, count, len(cells) - (len(cells) < count), endpoint=False).astype(int).tolist()
        colours = [series_colour(i) if len(shown) <= FEW else ordered_colour(i, len(shown)) for i in range(len(shown))]
        lows, others, shared = (
            self.active_corners(self.state),
            self.active_corners(self.other or self.state),
            self.shared(),
        )
        parts: list[Shape | Window] = []
        for tiling, colour, cell in zip(shown, colours, cells, strict=False):
            parts += self._sheet(cell, tiling, colour, lows[tiling], None if shared[tiling] else others[tiling])
            parts.append(_term(weights[tiling, best], cell, colour, first=tiling == 0))
        if len(shown) < count:
            last, rest = cells[-1], np.delete(weights[:, best], shown)
            parts += [
                Pane(last.scaled(0.85), "muted", 0.08, 0.3),
                Words(f"{len(rest)} more", last.at(0.5, 0.5), "muted", 11),
                _term(rest.sum(), last, "ink", first=False),
            ]
        spare = room.height - _LINE * (len(self.sums) + 1.5)
        tall = max(min(side, spare), 12)
        box = Box(width - side - 4, _LINE + 2 + max(spare - tall, 0) / 2, side, tall)
        parts += self._overlay(box, lows[shown], colours, shared[shown])
        parts += self._totals(box, weights.sum(axis=0), best)
        sentence, ink = self.sentence(), "ink" if self.other or self.shown_update else "muted"
        size = min(WORD_SIZE, (width - 10) / rough_width(sentence, 0.93))
        return [*parts, Words(sentence, complex(5, height - 9), ink, size, align="left")]

    @property
    def hint(self) -> str:
        return "Point at a second state." if self.other is None else ""

    def sentence(self) -> str:
        """The line under the picture, which says what state is drawn."""
        if self.other is not None:
            shared = self.shared()
            tiles = f"{shared.sum()} of {len(shared)} tiles are shared"
            return f"{tiles}, so the second state gets {shared.mean():.0%} of each update."
        if (update := self.shown_update) is None:
            return f"The car is at {written(self.state)}."
        changes = self.changes[np.searchsorted(self.known, self.active(self.state)), self.column]
        after = self.active_weights(self.state)[:, self.column]
        old, new = number((after - changes).sum()), number(after.sum())
        moved = f"went from {old} to {new}" if changes.any() else f"stayed at {new}"
        others = len(update.indices) - np.count_nonzero(changes)
        elsewhere = f" {others:,} other weight{'s' if others > 1 else ''} changed." if others else ""
        return f"Update at {written(self.state)}: {self.choices[self.column]} {moved}.{elsewhere}"

    def _sheet(self, cell: Box, tiling: int, colour: str, low: Array, other: Array | None) -> Iterator[Shape | Window]:
        """The plane stays put from sheet to sheet, so the shifts show. `other` is the second state's own tile."""
        size, (columns, rows) = self.tile_size, self.counts
        window = Window(
            cell.scaled(columns / (columns + 2), rows / (rows + 2)), self.plane, partial(self._about, tiling)
        )
        whole = window.around(self.corners[tiling], size * (columns + 1, rows + 1))
        yield from (window, Pane(whole, colour, 0.08, 0.4), Segments(_grid(whole, self.counts), colour, 0.3))
        yield Pane(window.box, "ink", 0, 0.5)
        yield Pane(_visible(window.around(low, size)), colour, 1 if other is None else 0.2, 1)
        if other is not None:
            yield Pane(_visible(window.around(other, size)), "ink", 0, 1)
        if window.box.width / max(self.counts) > 11:  # In a smaller tile, a dot would hide it.
            yield from self.dots(window, 2.6)

    def _overlay(self, box: Box, lows: Array, colours: list[str], shared: Array) -> Iterator[Shape | Window]:
        """Every active tile lies within a tile's length of the state."""
        size = self.tile_size
        window = Window(box, Plane.between(tuple(self.state - 1.05 * size), tuple(self.state + 1.05 * size)), written)
        yield from (window, Pane(box, "field"), Words("Stacked, close up", box.at(0.5, 0) - 9j, "muted"))
        for corner, colour, both in zip(lows, colours, shared.tolist(), strict=True):
            yield Pane(window.around(corner, size), colour, 0.7 / (len(lows) + 1) if both else 0, 1 if both else 0.2)
        yield from self.dots(window, 4.3)

    def _totals(self, above: Box, totals: Array, best: int) -> Iterator[Shape]:
        names, first = list(self.sums), above.at(0, 1) + 13j
        yield Words("=", first - 9, bold=True)
        for line, column in enumerate([best, *(each for each in range(len(names)) if each != best)]):
            place, ink = first + _LINE * line * 1j, "muted" if line else "ink"
            yield Dot(place + 4, 3.8, self.sums[names[column]])
            yield Words(names[column], place + 11, ink, bold=not line, align="left")
            yield Words(number(totals[column], 4), place + above.width, ink, bold=not line, align="right")

    def _about(self, tiling: int, state: State) -> str:
        tile = self.active(state)[tiling]
        rows = self.weights[self.known == tile]
        facts = [f"{number(weight, 4)} for {name}" for row in rows for name, weight in zip(self.sums, row, strict=True)]
        return " · ".join([f"Tiling {tiling}, tile {tile}", *facts])


def _cells(room: Box, count: int) -> list[Box]:
    """Squares in rows, as large as can be: one for each tiling, or as many as stay legible."""

    def side(cells: int, columns: int) -> float:
        return min(room.width / columns - _GAP, room.height / math.ceil(cells / columns) - _CAPTION)

    smallest = 44 if count <= FEW else 66
    fitting = int(room.width / (smallest + _GAP)) * int(room.height / (smallest + _CAPTION))
    count = min(count, max(fitting, 2), MOST_SHEETS)
    columns = max(range(1, count + 1), key=partial(side, count))
    length, rows = max(side(count, columns), 12), math.ceil(count / columns)
    left = room.left + (room.width - columns * (length + _GAP) + _GAP) / 2
    top = room.top + (room.height - rows * (length + _CAPTION)) / 2
    return [
        Box(left + i % columns * (length + _GAP), top + i // columns * (length + _CAPTION), length, length)
        for i in range(count)
    ]


def _grid(box: Box, counts: tuple[int, int]) -> Array:
    """The lines inside a tiling."""
    (columns, rows), lines = np.add(counts, 1).tolist(), []
    if box.width / columns >= _FINEST_GRID:
        lines += [(box.at(i / columns, 0), box.at(i / columns, 1)) for i in range(1, columns)]
    if box.height / rows >= _FINEST_GRID:
        lines += [(box.at(0, i / rows), box.at(1, i / rows)) for i in range(1, rows)]
    return np.reshape(lines, (-1, 2))


def _visible(box: Box) -> Box:
    return box.scaled(max(_FINEST_GRID / box.width, 1), max(_FINEST_GRID / box.height, 1))


def _term(weight: float, above: Box, colour: str, first: bool) -> Words:
    text = number(weight, 4) if first else f"{'−' if weight < 0 else '+'} {number(abs(weight), 4)}"
    widest = max(rough_width(each, 1) for each in (text, _USUAL_TERM))
    return Words(text, above.at(0.5, 1) + 8j, colour, min(WORD_SIZE, (above.width + _GAP / 2) / widest), bold=True)


@view("tilings", "Tile coding, pulled apart", "sketch", Has.PLANE | Has.LINEAR | Has.TILINGS)
def tilings(view: View, snapshot: Snapshot[ControlRun]) -> Plot:
    run, update = snapshot.run, latest_update(snapshot)
    settings, store = narrowed(run.setup.features, TileSettings), run.linear_weights
    known = _tiles_to_copy(snapshot, settings, update)
    indices = store.of_features(known)
    weights, changes = store.read(indices), np.zeros(indices.shape)
    if update:
        changes[np.isin(indices, update.indices)] = update.changes[np.isin(update.indices, indices)]
    colours = action_colours(run.current.env.action_names)
    action, usual_column = int(update.pair.action) if update else 0, None
    if Has.ACTION_VALUES in run.offers:
        estimates, estimates_changes = (each.reshape(len(known), -1, len(colours)) for each in (weights, changes))
        symbol, note = "q", "Each tiling has one active tile, and their weights add up to q."
        estimate = update.pair.estimate if update else 0
        weights, changes = estimates[:, estimate], estimates_changes[:, estimate]
        if estimates.shape[1] > 1 and update:
            symbol, note = f"q{'₁₂'[estimate]}", f"{note} These are of the estimate that learned last."
        elif estimates.shape[1] > 1:
            weights, note = estimates.mean(axis=1), f"{note} Each weight is a mean over the estimates."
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
        settings.corners(run.plane), known, weights, sums, changes, usual_column, action,
    )  # fmt: skip
    return sketch.plot(view.key, view.title, note)


def _tiles_to_copy(snapshot: Snapshot[ControlRun], settings: TileSettings, update: Update | None) -> Array:
    """All tiles, in order. If they are too many, those of the states that the sketch is likely to show."""
    if settings.size <= MOST_COPIED:
        return np.arange(settings.size)
    states = [snapshot.state, snapshot.pointer or snapshot.state, *([update.pair.state, update.car] if update else [])]
    if snapshot.path is not None:
        states += list(snapshot.path[-MOST_COPIED // settings.tilings :, :2])
    plane = snapshot.run.plane
    return np.unique(active_features(snapshot.run.features, np.clip(states, plane.low, plane.high))).astype(np.int64)
