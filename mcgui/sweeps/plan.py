"""The plan of a sweep: some configurations, over the values of up to three keys, all on the same seeds."""

import functools
import itertools
import math
import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError, unknown
from mcgui.core.labels import value_label
from mcgui.core.parameters import AUTO
from mcgui.learners.parts.own import SHIFT_KEY
from mcgui.sweeps.measures import Measure, Quantity, measures_for, quantities_for
from mcgui.sweeps.statistics import CONFIDENCE
from mcgui.training.budgets import SHARED_KEYS
from mcgui.training.config import Config
from mcgui.training.runs import RunResult

MAX_KEYS = 3
MAX_CELLS = 2500
MAX_SWEEP_RUNS = 250_000
CONFIGURATION = "configuration"  # The column that names the configuration, beside those of the varied keys.
NO_GRID = "none"  # In place of the key that goes across a table, for a row per cell.
# The statistics that a table for a paper can have, with their headings.
TABLE_COLUMNS = {
    "mean": "Mean", "interval": f"{CONFIDENCE:.0%} interval", "median": "Median", "success": "Success",
    "over-optimum": "Over optimum", "difference": "Paired difference", "time": "Time", "runs": "Runs",
    "stopped": "Stopped early", "expected-update": "Expected update", "error-grew": "Error grew",
}  # fmt: skip

Values = Mapping[str, object]  # Settings by their dotted keys.
T = TypeVar("T")


class FigureSpec(BaseModel):
    """A request for one plot of a comparison, as a `[[figure]]` table of a sweep file gives it."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    view: str = "curves"  # A view of the comparison or, with `run`, of one run.
    key: str = Field(default="", pattern=r"^[a-z0-9-]{0,60}$")  # The name of its files.
    title: str = ""
    note: str = ""
    cells: tuple[int, ...] = ()  # Those to show, by number; otherwise as many as can be told apart.
    measure: str = ""
    quantity: str = ""
    against: Literal["episodes", "steps"] = "episodes"
    band: Literal["interval", "spread", "none"] = "interval"
    singles: bool = False
    limits: tuple[float, float] | None = None
    book: dict[str, tuple[tuple[float, float], ...]] = {}  # Points read off the book, by the name of their line.
    run: int | Literal["best", "median"] | None = None
    step: int | None = Field(default=None, ge=1)  # Where to stop that run; otherwise at its end.
    episode: int | None = Field(default=None, ge=1)
    surface: bool = False


class TableSpec(BaseModel):
    """How a comparison's table for a paper is laid out, as the `[table]` of a sweep file gives it."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    columns: tuple[str, ...] = ()  # Of TABLE_COLUMNS.
    across: str = ""  # A varied key, CONFIGURATION or NO_GRID.
    label: str = Field(default="", pattern=r"^[A-Za-z0-9:._-]{0,100}$")


class Contender(NamedTuple):
    """One of the named configurations that a sweep compares."""

    name: str
    config: Config
    held: tuple[str, ...] = ()  # Keys that keep their values when a varied kind or variant brings its own.


class Cell(NamedTuple):
    """One point of a sweep's grid: a configuration with one value of each varied key, which is run on every seed."""

    label: str
    values: Mapping[str, Any]  # By varied key, and under CONFIGURATION if there are several.
    config: Config


class RunId(NamedTuple):
    """Identifies one run of a sweep: the index of its configuration ("cell"), and its number among those seeds."""

    cell: int
    run: int

    @property
    def name(self) -> str:
        """What the run's files are called in a results folder."""
        return f"cell-{self.cell}-run-{self.run}"


Results = Mapping[RunId, RunResult]


@dataclass(frozen=True)
class SweepDraft:
    """The fields of a sweep before they are checked, as they were read from a file."""

    contenders: tuple[Contender, ...]
    vary: Mapping[str, Sequence[Any]]
    measure: str = ""
    title: str = ""
    about: str = ""
    figures: tuple[FigureSpec, ...] = ()
    defaults: Values = field(default_factory=dict)  # For keys that a varied learner brings with it.
    table: TableSpec = field(default_factory=TableSpec)


@dataclass(frozen=True)
class Sweep(SweepDraft):
    """A checked plan of many runs: each configuration with each combination of the varied values, on each seed."""

    def __post_init__(self) -> None:
        self._check_size()
        self._check_keys()
        labels = [cell.label for cell in self.cells]
        if len(set(labels)) < len(labels):
            twice = next(label for label in labels if labels.count(label) > 1)
            raise InputError(f"{twice} comes twice. Each value and each configuration's name must be given once.")
        if self.measure_name not in self.measures:
            raise unknown("measure", self.measure, self.measures)
        if stray := [name for name in self.table.columns if name not in TABLE_COLUMNS]:
            raise unknown("column", stray[0], TABLE_COLUMNS)
        if self.table.across not in ("", NO_GRID, *self.cells[0].values):
            raise unknown("key to go across", self.table.across, [*self.axes, NO_GRID])

    @property
    def config(self) -> Config:
        """The first configuration."""
        return self.contenders[0].config

    @cached_property
    def table_names(self) -> list[str]:
        """The kinds of log that the runs keep: one, unless batch methods are compared with others."""
        return list(dict.fromkeys(config.table_name for config in self.configs))

    @cached_property
    def offers(self) -> Has:
        """The capability flags that all of the sweep's configurations share."""
        return functools.reduce(operator.and_, (config.offers for config in self.configs))

    @cached_property
    def measures(self) -> dict[str, Measure]:
        return measures_for(self.offers)

    @cached_property
    def quantities(self) -> dict[str, Quantity]:
        return quantities_for(self.offers)

    @property
    def runs(self) -> int:
        """The number of runs (seeds) for each of the sweep's configurations."""
        return self.config.run.runs

    @property
    def seed(self) -> int:
        return self.config.run.seed

    @property
    def total_runs(self) -> int:
        return self.runs * len(self.contenders) * math.prod(map(len, self.vary.values()))

    @property
    def measure_name(self) -> str:
        return self.measure or next(iter(self.measures))

    @property
    def measures_used(self) -> list[str]:
        return [self.measure, *(figure.measure for figure in self.figures)]

    @property
    def evaluates(self) -> bool:
        """Whether each run's final policy is tested. That can cost more than a short run, so it is not always done."""
        return Has.EPISODES not in self.offers or any(name.startswith("greedy") for name in self.measures_used)

    @cached_property
    def heading(self) -> str:
        """The sweep's title, or one made from what it compares."""
        captions = {key: self.caption(key) for key in self.vary}  # A program's constant keeps its own spelling.
        words = [text if key.startswith("program.") else text[0].lower() + text[1:] for key, text in captions.items()]
        varied = " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
        subject = self.contenders[0].name if len(self.contenders) == 1 else f"{len(self.contenders)} configurations"
        return self.title or (f"{subject}, by {varied}" if varied else subject)

    @cached_property
    def cells(self) -> list[Cell]:
        return [
            self._cell(contender, dict(zip(self.vary, values, strict=True)))
            for contender in self.contenders
            for values in itertools.product(*self.vary.values())
        ]

    @cached_property
    def axes(self) -> dict[str, list[Any]]:
        """The values of each varied key, and the configurations' names if there are several."""
        return {key: list(dict.fromkeys(cell.values[key] for cell in self.cells)) for key in self.cells[0].values}

    def is_numeric(self, key: str) -> bool:
        return all(type(value) in (int, float) for value in self.axes[key])

    def caption(self, key: str) -> str:
        """The words for a varied key on an axis or above a column."""
        declared = self._config_with([key]).parameters().get(key)
        return declared.caption if declared else PART_CAPTIONS[key]

    def label(self, values: Values) -> str:
        """A short label, such as "n = 8", for these values of the sweep's varied keys."""
        return label_of(values, self._config_with(values))

    def _config_with(self, keys: Iterable[str]) -> Config:
        """The first configuration that has the most of these keys."""
        firsts = self.configs[:: len(self.cells) // len(self.contenders)]
        return max(firsts, key=lambda config: len(config.parameters().keys() & keys))

    def config_of(self, run_id: RunId) -> Config:
        """The configuration that repeats one run."""
        return self.cells[run_id.cell].config.changed({"run.seed": self.seed + run_id.run, "run.runs": 1})

    @cached_property
    def configs(self) -> list[Config]:
        """The configuration at each point of the sweep's grid."""
        return [cell.config for cell in self.cells]

    @cached_property
    def cell_keys(self) -> list[str]:
        """For each point of the sweep's grid, a text that identifies its settings apart from the seed."""
        return [settings_key(config) for config in self.configs]

    def select(self, stored: Mapping[str, Mapping[int, T]]) -> dict[RunId, T]:
        """Pick out this sweep's runs, by RunId, from stored items that are keyed by their settings and then by seed."""
        first, runs = self.seed, self.runs
        return {
            RunId(cell, seed - first): each
            for cell, key in enumerate(self.cell_keys if stored else ())
            for seed, each in stored.get(key, {}).items()
            if 0 <= seed - first < runs
        }

    def _cell(self, contender: Contender, values: Values) -> Cell:
        """Build one point of the sweep's grid: a configuration with these values of the varied keys."""
        own = keys_for(contender.config, values, [each.config for each in self.contenders])
        try:
            config = contender.config.changed(own)
            if config.learner.kind != contender.config.learner.kind:
                brought = self.defaults.keys() & config.parameters().keys() - values.keys()
                config = config.changed({key: self.defaults[key] for key in brought})
            keys = config.flat()
            if contender.held:
                old = contender.config.flat()
                held = {key: old[key] for key in contender.held if keys.get(key, old[key]) != old[key]}
                config = config.changed({key: value for key, value in held.items() if key not in values})
        except InputError as error:
            raise InputError(f"{contender.name}: {error}" if len(self.contenders) > 1 else str(error)) from None
        if not are_comparable(config, self.config):
            raise InputError(
                f"learner.kind {config.learner.kind} (which keeps {config.table_name}) cannot be compared with "
                f"{self.config.learner.kind} (which keeps {self.config.table_name}): "
                "their results have no common measure."
            )
        clean = {CONFIGURATION: contender.name} if len(self.contenders) > 1 else {}
        clean |= {key: keys[key] for key in own}
        label = label_of(clean, config) or contender.name
        for key in (key for key in values if key not in own):  # It is the same at each value, as a baseline.
            owner = next(each for each in self.contenders if _takes(each.config, key))
            theirs = owner.config.changed({key: values[key]})
            clean[key] = theirs.flat()[key]
            label += f", beside {label_of({key: clean[key]}, theirs)}"
        return Cell(label, {key: clean[key] for key in (CONFIGURATION, *values) if key in clean}, config)

    def _check_size(self) -> None:
        if not self.contenders:
            raise InputError("A comparison needs at least one configuration.")
        if len(self.vary) > MAX_KEYS:
            raise InputError(f"A sweep varies {MAX_KEYS} keys at most, but got {', '.join(self.vary)}.")
        if (cells := self.total_runs // self.runs) > MAX_CELLS:
            raise InputError(f"vary: this sweep has {cells:,} combinations. The limit is {MAX_CELLS:,}.")
        if self.total_runs > MAX_SWEEP_RUNS:
            raise InputError(
                f"run.runs: {self.runs:,} runs of {cells:,} combinations make {self.total_runs:,} runs. "
                f"The limit for a sweep is {MAX_SWEEP_RUNS:,}."
            )

    def _check_keys(self) -> None:
        """Refuse keys that cannot be varied or have no values, and configurations whose seeds differ."""
        for key, values in self.vary.items():
            if key in SHARED_KEYS:
                raise InputError(f"{key} cannot be varied: all combinations share their seeds. Set the number of runs.")
            if not values:
                raise InputError(f"vary: {key} has no values. Give a list such as 0.1,0.2,0.5.")
        for contender in self.contenders:
            if (contender.config.run.seed, contender.config.run.runs) != (self.seed, self.runs):
                raise InputError(f"{contender.name}: run.seed and run.runs must be the same in every configuration.")


PART_CAPTIONS = {
    CONFIGURATION: "Configuration",
    "env.variant": "Variant",
    "learner.kind": "Algorithm",
    "features.kind": "Features",
}


def keys_for(config: Config, keys: Values, everyone: Sequence[Config]) -> dict[str, object]:
    """The changed keys that apply to one of a sweep's configurations, since users' scripts have keys of their own."""
    return {
        key: value
        for key, value in keys.items()
        if _takes(config, key) or not any(_takes(other, key) for other in everyone)  # Then it is refused.
    }


def _takes(config: Config, key: str) -> bool:
    """Whether a changed key applies to this configuration, since users' scripts have keys of their own."""
    if key.startswith("program.") or key == f"learner.{SHIFT_KEY}":
        return key in config.parameters()
    return Has.SCRIPT not in config.offers or not key.startswith(("learner.", "features.", "env.variant"))


def settings_key(config: Config) -> str:
    """Text that is equal for two configurations if they make the same run from the same seed."""
    return repr([{key: value for key, value in config.flat().items() if key not in SHARED_KEYS}, config.edits])


def label_of(values: Values, config: Config) -> str:
    """A short label for some settings, such as "n = 8, replacing"."""
    return ", ".join(_setting_label(key, value, config) for key, value in values.items())


def _setting_label(key: str, value: object, config: Config) -> str:
    if key in PART_CAPTIONS or (isinstance(value, str) and value != AUTO):
        return str(value)
    name = key.partition(".")[2]
    if value == ():
        return f"usual {name.replace('_', ' ')}"
    declared = config.parameters().get(key)
    called = (declared and declared.symbol) or name.replace("_", " ")
    return f"{called} = {value_label(value).replace('-', '−')}"


def are_comparable(first: Config, other: Config) -> bool:
    """Whether two configurations have a measure in common: one of their logs, or of their final policies."""
    return first.table_kind == other.table_kind or Has.POLICY in first.offers & other.offers
