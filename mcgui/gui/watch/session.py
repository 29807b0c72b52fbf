"""The run being watched, and all that can be done to it. It lives on the worker's thread, and knows nothing of Qt."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mcgui.analysis.digest import Digest
from mcgui.core.errors import InputError
from mcgui.gui.watch.pace import FLAT_OUT, READING_LIMIT, Mode, automatic_rate, episode_rate
from mcgui.plots.look import Branch, Look
from mcgui.plots.model import Line
from mcgui.plots.views import views_for
from mcgui.training.config import Config
from mcgui.training.online import OnlineRun
from mcgui.training.presets import Preset, nearest_preset
from mcgui.training.run import FOREVER, Run, Weights
from mcgui.training.timeline import CHUNK_SECONDS, Timeline
from mcgui.training.traces import Trace

MOST_BRANCHES = 4
MOST_UNDOS = 30
UNDO_BYTES = 200 * 2**20  # The latest is kept whatever its size.
LEAPS = {"batch": 10, "prediction": 100}  # What the Episode button does where there are no episodes.
FRAME_SECONDS = 1 / 60


@dataclass
class Document:
    """What Undo brings back."""

    timeline: Timeline
    preset: Preset
    branches: list[Branch] = field(default_factory=list)
    weights_path: Path | None = None  # Where its first weights came from.
    digest: Digest = field(default_factory=Digest)

    def look(self, **extras: Any) -> Look:
        timeline = self.timeline
        return Look(
            timeline.run, timeline.all_rows, self.digest, traces=timeline.traces, watched=timeline.watched,
            branches=self.branches, **extras,
        )  # fmt: skip

    def as_branch(self) -> list[Branch]:
        """Its main lines, to be left faintly behind another run; nothing if it never ran."""
        if not self.timeline.head:
            return []
        look = replace(self.look(), branches=())
        curves = [view for view in views_for(self.timeline.config) if view.group == "curve" and not view.needs]
        lines = {view.key: view(look).of_type(Line) for view in curves}
        return [{key: [each for each in found if each.weight == "bold"] or found for key, found in lines.items()}]


class Session:
    def __init__(self, document: Document, interrupted: Callable[[], bool] = lambda: False) -> None:
        self.document = document
        self.mode = Mode.PAUSED
        self.chosen_rate: float | None = None  # None is the automatic pace.
        self.explaining = False  # Whether anything on screen needs the latest step's working.
        self.ready = False
        self.shelf: list[Document] = []
        self.revision = 0  # Counts changes that are worth saving.
        self._interrupted = interrupted
        self._last_row = FOREVER
        self._owed, self._paced_at = 0.0, 0.0

    @property
    def timeline(self) -> Timeline:
        return self.document.timeline

    @property
    def run(self) -> Run:
        return self.document.timeline.run

    @property
    def rate(self) -> float:
        if self.mode is Mode.EPISODE and isinstance(self.run, OnlineRun):
            return episode_rate(self.run)
        return self.chosen_rate or automatic_rate(self.run)

    @property
    def is_slow(self) -> bool:
        return self.mode is Mode.PAUSED or self.rate <= READING_LIMIT

    def prepare(self) -> None:
        self.timeline.prepare()
        self.ready, self._paced_at = True, time.perf_counter()

    def work(self) -> float:
        """Make the steps that are due, for a chunk's time at most. Returns how long it can then rest."""
        run, rate, now = self.run, self.rate, time.perf_counter()
        self._owed, self._paced_at = min(self._owed + rate * (now - self._paced_at + 1e-9), max(rate / 10, 1)), now
        steps, first = FOREVER if rate == FLAT_OUT else int(self._owed), run.step
        if steps == 1 and self.is_slow and self.explaining:
            self.timeline.watch_step()
        elif steps:
            self.timeline.advance(steps, rows=self._last_row, seconds=CHUNK_SECONDS)
        self._owed = 0.0 if rate == FLAT_OUT else self._owed - (run.step - first)
        self.revision += run.step > first
        if run.outcome or run.row_count >= self._last_row:
            self.mode = Mode.PAUSED
        return 0.0 if run.step - first < steps else max((1 - self._owed) / rate, FRAME_SECONDS)

    def explain(self) -> None:
        """Make the latest step again if it went by unwatched, and that is quick."""
        unwatched = self.explaining and self.mode is Mode.PAUSED and self.timeline.watched is None
        if unwatched and self.run.step and self.timeline.is_near(self.run.step):
            self.timeline.seek(self.run.step)

    def toggle(self) -> None:
        if self.mode is not Mode.PAUSED:
            self.pause()
        else:
            self.resume()

    def resume(self) -> None:
        self._begin(Mode.RUNNING)

    def pause(self) -> None:
        # One more step, watched, is much quicker than going back for the last one.
        if (
            self.mode is not Mode.PAUSED
            and self.explaining
            and not self.timeline.watched
            and self.ready
            and self.run.step
        ):
            self.timeline.watch_step()
        self.mode = Mode.PAUSED

    def step(self) -> None:
        self._begin(Mode.PAUSED)
        self.timeline.watch_step()

    def step_back(self) -> None:
        self.seek(self.run.step - 1)

    def episode(self) -> None:
        if isinstance(self.run, OnlineRun):
            self._begin(Mode.EPISODE, self.run.row_count + 1)
        else:
            self._begin(Mode.PAUSED)
            self.timeline.advance(LEAPS[self.run.config.family])

    def seek(self, step: int) -> None:
        self.mode = Mode.PAUSED
        self.timeline.seek(step, self._interrupted)
        self.revision += 1

    def seek_episode(self, episode: int, replay: bool = False) -> None:
        """Go to its first step."""
        episode = min(max(episode, 1), self.timeline.head_rows + 1)
        self.seek(self.timeline.episode_span(episode)[0] + 1)
        if replay and self.run.row_count < episode and not self._interrupted():
            self._begin(Mode.EPISODE, episode)

    def edit(self, keys: Mapping[str, Any]) -> str | None:
        """Returns what the user should be told, if anything."""
        run, parameters = self.run, self.run.config.parameters()
        live = all(key in parameters and parameters[key].live for key in keys)
        only_budget = live and all(key.startswith("run.") for key in keys)
        nothing_to_go_on = run.step == 0 or run.outcome in ("diverged", "singular")
        if not live or (nothing_to_go_on and not only_budget) or not run.is_within(run.config.changed(keys)):
            return self.restart(keys)
        if run.step < self.timeline.head:
            branches = self.document.branches if only_budget else [*self.document.branches, *self.document.as_branch()]
            fork = replace(
                self.document, timeline=self.timeline.clone(), branches=branches[-MOST_BRANCHES:], digest=Digest()
            )
            fork.timeline.edit(keys)
            self._swap(fork)
            return (
                None if only_budget else f"Forked at {run.step_name} {run.step:,}. The old branch stays on the plots."
            )
        self.timeline.edit(keys)
        self.revision += 1
        return (
            None if run.outcome is None or only_budget else "The run has finished. The new value acts if you continue."
        )

    def restart(self, keys: Mapping[str, Any] | None = None) -> str | None:
        """From step 0, with the values that are now in force and these keys on top."""
        old, keys = self.document, keys or {}
        config = (self.run.config if self.run.step == 0 and not keys else self.run.current).changed(keys)
        keeps_start = not any(key.startswith("features.") or key in _RESHAPING for key in keys)
        preset = old.preset if config.learner.kind == old.preset.config.learner.kind else nearest_preset(config)
        mode = self.mode if keys and self.mode is Mode.RUNNING else Mode.PAUSED
        dropped = self.run.start is not None and not keeps_start
        self.start_anew(config, preset, *((self.run.start, old.weights_path) if keeps_start else ()))
        self.mode = mode
        return "The loaded weights do not fit this change, so the run starts without them." if dropped else None

    def start_anew(
        self, config: Config, preset: Preset, start: Weights | None = None, path: Path | None = None
    ) -> None:
        old = self.document
        comparable = (config.family, config.variant) == (old.timeline.config.family, old.timeline.config.variant)
        branches = (old.as_branch() or old.branches[-1:]) if comparable else []
        self.open(Document(Timeline(config, start), preset, branches, path))

    def open(self, document: Document) -> None:
        self._swap(document)
        self.mode, self.ready = Mode.PAUSED, False

    def undo(self) -> None:
        if not self.shelf:
            raise InputError("There is nothing to undo.")
        self.document, self.mode, self.ready = self.shelf.pop(), Mode.PAUSED, False
        self.revision += 1

    def pin(self, trace: Trace) -> None:
        self.timeline.pin(trace)
        self.revision += 1

    def unpin_all(self) -> None:
        del self.timeline.traces[1:]

    def _swap(self, document: Document) -> None:
        self.shelf = [*self.shelf, self.document][-MOST_UNDOS:]
        while len(self.shelf) > 1 and sum(each.timeline.size() for each in self.shelf) > UNDO_BYTES:
            del self.shelf[0]
        self.document = document
        self.revision += 1

    def _begin(self, mode: Mode, last_row: int = FOREVER) -> None:
        """A finished run goes on past its budget."""
        run, self.mode = self.run, Mode.PAUSED
        if run.outcome in ("diverged", "singular"):
            raise InputError("This run cannot go on. Rewind and change a setting, or reset it.")
        if run.outcome and not self.timeline.extend():
            budget = run.config.run
            at_limit = budget.budget == budget.largest_budget
            raise InputError(
                f"A run can hold {budget.largest_budget:,} {budget.budget_name} at most." if at_limit
                else "The policy has stopped changing, so more rounds would give the same."
            )  # fmt: skip
        self.mode, self._last_row, self._owed, self._paced_at = mode, last_row, 1.0, time.perf_counter()
        self.revision += 1


_RESHAPING = ("learner.kind", "learner.hidden", "env.variant", "env.goal", "env.right_bound")
