"""All that a view may draw on, and the declaration of a view."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, Literal, TypeVar

from mcgui.analysis.digest import Blocks, Digest
from mcgui.analysis.optimum import Optimum
from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.core.space import State
from mcgui.plots.model import Line, Plot
from mcgui.training.config import Config
from mcgui.training.run import Run
from mcgui.training.series import TimeSeries
from mcgui.training.timeline import WatchedStep

Branch = Mapping[str, Sequence[Line]]  # The main lines of an earlier run, by view.
Group = Literal["map", "curve", "sketch"]  # Any panel can show a sketch.
Needs = Literal["", "optimum", "step", "timeline"]  # What a view draws on besides the run.
AnyRun = TypeVar("AnyRun", bound=Run, covariant=True)


@dataclass
class Snapshot(Generic[AnyRun]):
    """One moment of a run. Make a new one when the run moves."""

    run: AnyRun
    rows: Array  # The whole table, including what lies ahead of a rewound run.
    digest: Digest = field(default_factory=Digest)
    optimum: Optimum | None = None
    traces: Sequence[TimeSeries] = ()
    watched: WatchedStep | None = None
    branches: Sequence[Branch] = ()
    path: Array | None = None  # To draw over maps.
    pointer: tuple[float, float] | None = None  # The state being pointed at.
    head: int = 0  # The furthest step reached, if the run has been rewound.
    forks: Sequence[int] = ()  # The steps at which it left an earlier branch.
    optimum_of: Callable[[Config], Optimum | None] = lambda _: None  # For the problem as it was before an edit.

    @property
    def state(self) -> State:
        """With `Has.PLANE`: where the path ends, or else the usual start."""
        return self.run.current.env.usual_start if self.path is None else tuple(self.path[-1, :2].tolist())

    @cached_property
    def values(self) -> Array:
        """With `Has.ACTION_VALUES`: over a grid of states."""
        values = self.run.value_map()
        assert values is not None
        return values

    def blocks(self, column: str) -> Blocks:
        return self.digest.blocks(self.rows, column)


@dataclass(frozen=True)
class View:
    key: str
    title: str
    group: Group
    requires: Has
    draw: Callable[["View", Snapshot[Any]], Plot]
    needs: Needs = ""

    def applies(self, config: Config) -> bool:
        return self.requires in config.offers

    def __call__(self, snapshot: Snapshot[Any]) -> Plot:
        run = snapshot.run
        moment = f"{run.step_name} {run.step:,}"
        if run.episode:
            moment = f"episode {run.episode:,}, {moment}"
        method = f"{run.config.title()}, {run.config.variant}, seed {run.seed}"
        return replace(self.draw(self, snapshot), method=method, moment=moment if self.group != "curve" else "")


VIEWS: dict[str, View] = {}
Draw = TypeVar("Draw", bound=Callable[[View, Snapshot[Any]], Plot])


def view(key: str, title: str, group: Group, requires: Has, needs: Needs = "") -> Callable[[Draw], Draw]:
    """Declare a view of the runs that offer what it `requires`."""

    def register(draw: Draw) -> Draw:
        VIEWS[key] = View(key, title, group, requires, draw, needs)
        return draw

    return register
