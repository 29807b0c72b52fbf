"""The document that Watch has open: a run with all that belongs to it, and the ways to open one."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from mcgui import folders
from mcgui.analysis.digest import Digest
from mcgui.checking.results import Check
from mcgui.core.capabilities import Has
from mcgui.core.labels import value_label
from mcgui.gui.shared.documents import Document, SaveState
from mcgui.gui.watch.exercises import baseline, exercise_preset, file_preset
from mcgui.plots.model import Line
from mcgui.plots.snapshot import Branch, Snapshot
from mcgui.plots.views import first_views, views_for
from mcgui.runs.rivals import Rival
from mcgui.runs.timeline import Timeline
from mcgui.storage.archives import archive_kind, is_archive
from mcgui.storage.configs import is_file_name
from mcgui.storage.history import About, Entry, Writer
from mcgui.storage.results_folders import config_and_start
from mcgui.storage.saved_runs import Arrangement, PanelChoice, capture, read_run, write_run
from mcgui.storage.weights import read_weights, weights_for
from mcgui.students.describing import preset_of, unloaded_script
from mcgui.students.errors import NO_ANSWER
from mcgui.training.config import Config
from mcgui.training.presets import Preset, nearest_preset, preset, presets
from mcgui.training.run import Run, Weights

MOST_BRANCHES = 4
_differences = lru_cache(maxsize=4)(Config.differences)  # Every automatic save needs them, and a Pause waits for it.


class AgentFinding(NamedTuple):
    """The result of checking a user's agent against the built-in method, as the watched run shows it."""

    check: Check
    step: int | None = None  # The first step that differs from the built-in method's, if it is in this run.
    changes: Mapping[str, object] = {}  # The other settings that it took to show a mistake.
    left: "RunDocument | None" = None  # The user's own run, if the check left it for those settings.


@dataclass
class RunDocument(Document):
    """What Watch has open: a run's timeline, with its rival, its earlier branches and the user's chosen views."""

    timeline: Timeline
    preset: Preset
    branches: list[Branch] = field(default_factory=list)
    weights_path: Path | None = None  # Where its first weights came from.
    digest: Digest = field(default_factory=Digest)
    seconds: float = 0.0  # Of training.
    finding: AgentFinding | None = None
    flat_out: bool = False  # Whether the automatic pace is flat out from the start.
    rival: Rival | None = None
    panels: tuple[PanelChoice, ...] = ()  # Empty until the user chooses what a plot panel shows.
    arrangement: Arrangement | None = None  # As it was when the run was last saved, or left for another scene.
    lineage: object = field(default_factory=object)  # Shared by the documents that edits and restarts make of one.

    def __post_init__(self) -> None:
        """Give the run its exercise as its preset. Without one, a script has its own, and others a shipped one."""
        if self.preset.exercise:
            return
        if self.timeline.config.exercise:
            self.preset = exercise_preset(self.timeline.config)
        elif Has.SCRIPT in self.timeline.config.offers or self.preset.name not in presets():
            self.preset = preset_of(self.timeline.config)

    @staticmethod
    def read(path: Path, saved_path: Path | None = None) -> "RunDocument":
        """Read a saved run. `saved_path` is where Save may then write it without asking."""
        timeline, branches, rival, panels, name, exercise, arrangement = read_run(path)
        preset = exercise_preset(exercise, name) if exercise else presets().get(name) or nearest_preset(timeline.config)
        document = RunDocument(timeline, preset, branches, rival=rival, panels=panels, arrangement=arrangement)
        document.save_state = SaveState(safe_version=document.version, paths={"": saved_path} if saved_path else {})
        return document

    @classmethod
    def from_file(cls, path: Path) -> "RunDocument":
        if not is_archive(path):
            config, start = config_and_start(path)
            timeline = Timeline(*weights_for(start, single_run(config))) if start else Timeline(single_run(config))
            return cls(timeline, file_preset(config, path), weights_path=start and start.absolute())
        if archive_kind(path) == "weights":
            return loaded_document(*read_weights(path), path)
        is_ours = path.is_relative_to(folders.state_folder())  # The app's own copies get replaced.
        return cls.read(path, None if is_ours else path.absolute())

    @classmethod
    def read_entry(cls, entry: Entry) -> "RunDocument":
        return replace(cls.read(entry.files[0]), seconds=entry.about.seconds)

    @property
    def version(self) -> object:
        """What the document holds, for telling whether it has changed. The step it is rewound to does not count."""
        timeline = self.timeline
        pins = [(series.weights, series.state) for series in timeline.series[1:]]
        rival = self.rival and (self.rival.learner, self.rival.timeline.head)
        return (timeline.head, timeline.config, pins, rival, self.panels) if timeline.head else None

    @property
    def is_placeholder(self) -> bool:
        return is_awaited(self.timeline.config)

    def holds_work_of(self, original: "RunDocument") -> bool:
        rival_steps = self.rival.timeline.head if self.rival else 0
        holds_rival = not original.rival or rival_steps >= original.rival.timeline.head
        return holds_rival and self.timeline.head >= original.timeline.head

    def size(self) -> int:
        return self.timeline.size() + (self.rival.timeline.size() if self.rival else 0)

    def about(self) -> About:
        timeline, budget = self.timeline, self.timeline.config.run
        done = timeline.head if budget.budget_name == "steps" else timeline.head_rows
        extent, share = f"{done:,} of {budget.budget:,} {budget.budget_name}", min(done / budget.budget, 1)
        if budget.is_open:
            extent, share = f"{done:,} episode{'s' * (done != 1)}", float(timeline.run.outcome == "finished")
        if not done:
            extent = f"{timeline.run.step_name} {timeline.head:,}"
        return About(kind="run", title=self._title(), extent=extent, share=share, seconds=self.seconds)

    def writers(self) -> dict[str, Writer]:
        exercise = self.preset.config if self.preset.exercise and self.preset.name not in presets() else None
        contents = capture(
            self.timeline, self.branches, self.rival, self.panels, self.preset.name, exercise, self.arrangement
        )
        return {"": partial(write_run, contents=contents)}

    def panels_for(self, config: Config) -> tuple[PanelChoice, ...]:
        """The plot panels' choices for a new run: the same, but with default views if its method's defaults differ."""
        if first_views(config) == first_views(self.timeline.config):
            return self.panels
        return tuple(panel.model_copy(update={"view": ""}) for panel in self.panels)

    def reader(self) -> Callable[[], "RunDocument"] | None:
        read, paths, weights_path = super().reader(), self.save_state.paths, self.weights_path
        if not read and self.saved_path and self.version == self.save_state.safe_version:
            read = partial(RunDocument.read, self.saved_path)

        def restored(document: RunDocument) -> RunDocument:
            document.weights_path, document.save_state.paths = weights_path, paths
            return document

        return (lambda: restored(read())) if read else None

    def _title(self) -> str:
        """A name for the run in the recent work: its preset, and the settings that differ from the preset's."""
        config = self.timeline.config.at_step(self.timeline.head)
        names = [config.learner.title] if Has.OWN_CODE in config.offers else []
        base = baseline(config, self.preset)
        usual = base.flat()
        changes = [
            f"{key.partition('.')[2].replace('_', ' ')} {value_label(value)}".removeprefix("kind ")
            for key, value in _differences(config, base).items()
            if key != f"run.{config.run.budget_name}"
            and not (names and (key in config.learner.identity or value == usual.get(key)))
        ]
        return ", ".join(dict.fromkeys([*names, self.preset.title, *changes]))

    def snapshot(self) -> Snapshot[Run]:
        """The run at this moment, as the views need it to make their plots."""
        timeline = self.timeline
        return Snapshot(
            timeline.run,
            timeline.all_rows,
            self.digest,
            series=timeline.series,
            watched=timeline.watched,
            branches=self.branches,
            head=timeline.head,
            forks=timeline.forks,
        )

    def clone(self) -> "RunDocument":
        """An independent copy of the document that is not yet saved anywhere."""
        rival = self.rival and self.rival.clone()
        return replace(
            self, timeline=self.timeline.clone(), rival=rival, digest=Digest(), save_state=SaveState(), finding=None
        )

    def fork(self) -> "RunDocument":
        """A copy of a rewound run that continues from this step. Its old later curves stay faintly on the plots."""
        fork = replace(self.clone(), branches=[*self.branches, *self.as_branch(with_weights=True)][-MOST_BRANCHES:])
        fork.seconds *= self.timeline.run.step / max(self.timeline.head, 1)
        fork.timeline.drop_future()
        head = fork.timeline.head
        fork.timeline.forks = (*(step for step in self.timeline.forks if step < head), head)
        return fork

    def as_branch(self, with_weights: bool = False) -> list[Branch]:
        """The run's main curves, to be drawn faintly behind another run. The list is empty if it never ran."""
        if not self.timeline.head:
            return []
        snapshot = replace(self.snapshot(), branches=())
        curves = [
            view
            for view in views_for(self.timeline.config)
            if view.group == "curve" and (with_weights or not view.needs)
        ]
        lines = {}
        for view in curves:
            with suppress(*NO_ANSWER):
                lines[view.key] = [each for each in view(snapshot).of_type(Line) if each.role != "episodes"]
        return [lines]


def single_run(config: Config) -> Config:
    """A configuration with its number of runs set to 1."""
    return config.changed({"run.runs": 1})


def loaded_document(config: Config, weights: Weights, path: Path) -> RunDocument:
    """A new run that begins from weights which were read from `path`."""
    config = config.changed({"run.steps": 0} if Has.EPISODES in config.offers else {}).at_step(10**18)
    return RunDocument(Timeline(config, weights), nearest_preset(config), weights_path=path.absolute())


def awaiting_document(path: Path) -> RunDocument:
    """A placeholder run under a program's name, which the window shows until that program has loaded."""
    config = unloaded_script(path.name)
    return RunDocument(Timeline(config), preset_of(config))


def is_awaited(config: Config) -> bool:
    """Whether this is the placeholder configuration that the window shows while a user's program is loading."""
    return Has.SCRIPT in config.offers and not config.program_digest


def open_document(source: str | Path) -> RunDocument:
    """Open a preset, a configuration, weights or a saved run. No kernel runs, so it is quick enough at launch."""
    if is_file_name(source):
        return RunDocument.from_file(Path(source))
    return RunDocument(Timeline(preset(source).config), preset(source))
