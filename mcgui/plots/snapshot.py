"""All that a view may draw on, and the declaration of a view."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from mcgui.analysis.digest import Blocks, Digest
from mcgui.analysis.optimum import Optimum
from mcgui.core.records import Array
from mcgui.plots.model import Line, Plot
from mcgui.training.config import Config
from mcgui.training.series import TimeSeries
from mcgui.training.timeline import WatchedStep, value_map

Branch = Mapping[str, Sequence[Line]]  # The main lines of an earlier run, by view.


@dataclass
class Snapshot:
    """One moment of a run. Make a new one when the run moves."""

    run: Any
    rows: Array  # The whole table, including what lies ahead of a rewound run.
    digest: Digest = field(default_factory=Digest)
    optimum: Optimum | None = None
    traces: Sequence[TimeSeries] = ()
    watched: WatchedStep | None = None
    branches: Sequence[Branch] = ()
    path: Array | None = None  # To draw over maps.
    pointer: tuple[float, float] | None = None  # The state being pointed at.

    @cached_property
    def values(self) -> Array:
        return value_map(self.run)

    def blocks(self, column: str) -> Blocks:
        return self.digest.blocks(self.rows, column)


@dataclass(frozen=True)
class View:
    key: str
    title: str
    group: Literal["map", "curve"]
    applies: Callable[[Config], bool]
    draw: Callable[["View", Snapshot], Plot]
    needs: Literal["", "optimum", "step", "timeline"] = ""

    def __call__(self, snapshot: Snapshot) -> Plot:
        run = snapshot.run
        moment = f"episode {run.episode:,}, " if online(run.config) else ""
        moment += f"{run.step_name} {run.step:,}"
        method = f"{run.config.title()}, {run.config.variant}, seed {run.seed}"
        return replace(self.draw(self, snapshot), method=method, moment=moment * (self.group == "map"))


VIEWS: dict[str, View] = {}
Draw = Callable[[View, Snapshot], Plot]


def view(
    key: str, title: str, group: Any, applies: Callable[[Config], bool], needs: Any = ""
) -> Callable[[Draw], Draw]:
    def register(draw: Draw) -> Draw:
        VIEWS[key] = View(key, title, group, applies, draw, needs)
        return draw

    return register


def online(config: Config) -> bool:
    return config.family == "online"


def batch(config: Config) -> bool:
    return config.family == "batch"


def prediction(config: Config) -> bool:
    return config.family == "prediction"


def car(config: Config) -> bool:
    return config.family != "prediction"
