"""Views (functions that plot a run), and the snapshot of the run that they are given."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, Literal, TypeVar

from mcgui.analysis.digest import Blocks, Digest
from mcgui.analysis.optimum import Optimum
from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.core.space import State
from mcgui.plots.model import Axis, Layer, Line, Plot, RunPosition
from mcgui.runs.timeline import WatchedStep
from mcgui.training.config import Config
from mcgui.training.run import Run
from mcgui.training.series import TimeSeries

Branch = Mapping[str, Sequence[Line]]  # The main lines of an earlier run, by view.
Group = Literal["map", "curve", "sketch"]  # Any panel can show a sketch.
Needs = Literal["", "optimum", "step", "timeline"]  # What a view draws on besides the run.
RunType = TypeVar("RunType", bound=Run, covariant=True)


@dataclass
class Snapshot(Generic[RunType]):
    """A run at one moment, with cached data such as its value map, from which its plots are made."""

    run: RunType
    rows: Array  # The whole table, including what lies ahead of a rewound run.
    digest: Digest = field(default_factory=Digest)
    optimum: Optimum | None = None
    series: Sequence[TimeSeries] = ()
    watched: WatchedStep | None = None
    branches: Sequence[Branch] = ()
    path: Array | None = None  # To draw over maps.
    pointer: tuple[float, float] | None = None  # The state being pointed at.
    head: int = 0  # The furthest step reached, if the run has been rewound.
    forks: Sequence[int] = ()  # The steps at which it left an earlier branch.
    optimum_of: Callable[[Config], Optimum | None] = lambda _: None  # For the problem as it was before an edit.

    @property
    def state(self) -> State:
        """The car's state: where the path ends, or else the usual start. It needs `Has.PLANE`."""
        return self.run.current.env.usual_start if self.path is None else tuple(self.path[-1, :2].tolist())

    @cached_property
    def latest_values(self) -> tuple[int, Array]:
        """A step, and the action values over a grid of states then. For a rewound user's program it may be earlier."""
        step, values = self.run.latest_value_map()
        assert values is not None
        return step, values

    @property
    def values(self) -> Array:
        """The action values over a grid of states. They need `Has.ACTION_VALUES`, or a script."""
        return self.latest_values[1]

    @property
    def values_are_earlier(self) -> bool:
        """Whether `values` are of an earlier step, since a program's values at this one were not recorded."""
        return self.latest_values[0] != self.run.step

    def blocks(self, column: str) -> Blocks:
        """A column of the episode log, summed over blocks of rows so that it is quick to plot."""
        return self.digest.blocks(self.rows, column)


@dataclass(frozen=True)
class View:
    """A named way to plot a run. Call it with a snapshot to get the plot."""

    key: str
    title: str
    group: Group
    requires: Has
    draw: "Draw"
    needs: Needs = ""

    def applies(self, config: Config) -> bool:
        """Whether runs of this configuration have what the view requires."""
        return self.requires in config.offers

    def plot(self, x: Axis, y: Axis, layers: Sequence[Layer] = (), note: str = "") -> Plot:
        """Make a Plot from these fields, with this view's key and title filled in."""
        return Plot(self.key, self.title, x, y, layers, note)

    def __call__(self, snapshot: Snapshot[Run]) -> Plot:
        run = snapshot.run
        moment = None if self.group == "curve" else RunPosition(run.step, run.step_name, run.episode)
        plot = self.draw(self, snapshot)
        return replace(plot, method=method_label(run), moment=plot.moment or moment)


def method_label(run: Run) -> str:
    """The subtitle of an exported plot: the run's method, problem and seed."""
    return f"{run.config.title()}, {run.config.variant}, seed {run.seed}"


VIEWS: dict[str, View] = {}
Draw = Callable[[View, Snapshot[Any]], Plot]  # Each takes the kind of run that its view's `requires` promises.


def view(key: str, title: str, group: Group, requires: Has, needs: Needs = "") -> Callable[[Draw], Draw]:
    """A decorator that registers a function as a view of the runs that offer what it `requires`."""

    def register(draw: Draw) -> Draw:
        VIEWS[key] = View(key, title, group, requires, draw, needs)
        return draw

    return register
