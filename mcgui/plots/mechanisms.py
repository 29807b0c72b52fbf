"""The base of the interactive diagrams that show how tile coding or a network computes one state's value."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.core.space import Plane, State
from mcgui.learners.parts.derivation import UpdatedPair, number
from mcgui.plots.model import Axis, Plot
from mcgui.plots.shapes import Box, Dot, Shape
from mcgui.plots.snapshot import Snapshot, View
from mcgui.training.run import Run


class StateBox(NamedTuple):
    """A rectangle in a diagram that stands for a region of the state space, and that the user can point at."""

    box: Box
    states: Plane
    describe: Callable[[State], str]

    def place(self, state: State | Array) -> complex:
        """The point in the diagram at which a state is drawn."""
        across, up = self.states.to_unit_square(state)
        return self.box.at(across, 1 - up)

    def around(self, low: Array, size: Array) -> Box:
        """The rectangle in the diagram that covers the states from the corner `low` to `low + size`."""
        first, last = self.place(low), self.place(low + size)
        return Box(first.real, last.imag, last.real - first.real, first.imag - last.imag)

    def state_at(self, place: complex) -> State | None:
        """The state at a point of the diagram, or None outside this box."""
        box = self.box
        across, up = (place.real - box.left) / box.width, 1 - (place.imag - box.top) / box.height
        state = np.add(self.states.low, np.multiply((across, up), self.states.length))
        return tuple(state.tolist()) if 0 <= across <= 1 and 0 <= up <= 1 else None


class Update(NamedTuple):
    """The latest update as a diagram shows it: its state and action, and the weights that it changed."""

    pair: UpdatedPair
    car: State  # Where the step left the car. Once it drives on, a sketch follows it again.
    indices: Array  # Of the weights that changed, in order,
    changes: Array  # and by how much.


def latest_update(snapshot: Snapshot[Run]) -> Update | None:
    """The update of the latest step, if that step was watched and made one."""
    if snapshot.watched is None or Has.EPISODES not in snapshot.run.offers:
        return None
    inspection = snapshot.watched.inspect()
    if inspection.derivation.pair is None:
        return None
    car = tuple(snapshot.run.episode_so_far().path[-1, :2].tolist())
    changed = np.flatnonzero(inspection.after != inspection.before)
    changed = changed[np.argsort(inspection.indices[changed])]
    changes = inspection.after[changed] - inspection.before[changed]
    return Update(inspection.derivation.pair, car, inspection.indices[changed], changes)


@dataclass(frozen=True, eq=False)
class Mechanism:
    """The base class of diagrams that show how tile coding or a network computes one state's value.

    It holds copies of the weights, so the window can move the car without asking the run.
    """

    plane: Plane
    car: State
    pointer: State | None  # The state that is pointed at.
    update: Update | None

    @property
    def shown_update(self) -> Update | None:
        """The latest weight update, to highlight in the diagram, unless the car has since been moved elsewhere."""
        return self.update if self.update and self.update.car == self.car else None

    @property
    def state(self) -> State:
        """The state that is drawn: the one that was just updated, or else the car's."""
        return update.pair.state if (update := self.shown_update) else self.car

    @property
    def choices(self) -> Sequence[str]:
        """The names of the outputs, such as actions, that the user can choose from if only one is drawn at a time."""
        return ()

    def choosing(self, choice: int | None) -> Self:
        """A copy of this diagram that shows the output (such as an action) with this index, or else the default."""
        return self

    def __call__(self, width: float, height: float) -> list[Shape]:
        return [each for each in self.parts(width, height) if not isinstance(each, StateBox)]

    def parts(self, width: float, height: float) -> list[Shape | StateBox]:
        """The diagram's shapes, from back to front, and the boxes that can be pointed at. More room shows more."""
        raise NotImplementedError

    def numbers(self) -> dict[str, Array]:
        """The diagram's numbers, as a table for CSV export."""
        raise NotImplementedError

    @property
    def hint(self) -> str:
        """A hint on what pointing at the diagram shows. It is for the window alone, and not for exports."""
        return ""

    def at(self, car: State) -> Self:
        """A copy of this diagram that shows another state of the car."""
        return replace(self, car=car)

    def holds(self, state: State) -> bool:
        """Whether a state lies within the bounds of the state space. A close-up may reach past them."""
        return all(low <= each <= high for low, each, high in zip(self.plane.low, state, self.plane.high, strict=True))

    def plot(self, view: View, note: str) -> Plot:
        return replace(view.plot(Axis(""), Axis(""), note=note), sketch=self, table=self.numbers())

    def dots(self, area: StateBox, radius: float) -> list[Dot]:
        """The dots that mark, in one box of the diagram, the state on show and the state under the pointer."""
        marked = (self.pointer, "ink"), (self.state, "car")
        dots = [Dot(area.place(state), radius, colour) for state, colour in marked if state is not None]
        return [dot for dot in dots if area.box.holds(dot.place)]


def state_label(state: State) -> str:
    return f"({number(round(state[0], 2))}, {number(round(state[1], 3))})"
