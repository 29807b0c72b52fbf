"""A comparison, or the parts of a study, with all that belongs to it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from mcgui.core.errors import InputError
from mcgui.experiments.study import Study, studies
from mcgui.gui.shared.autosave import Contents, Slot
from mcgui.storage.history import About, Entry
from mcgui.sweeps.judging.comparison import Comparison
from mcgui.sweeps.outcomes import worker_count
from mcgui.sweeps.plan import Sweep
from mcgui.sweeps.saved import read_comparison, write_comparison


@dataclass(frozen=True)
class Document:
    """A study has several parts; any other comparison is one."""

    parts: Mapping[str, Comparison]
    shown: str = ""
    study: Study | None = None
    slot: Slot = field(default_factory=Slot)
    saved_paths: dict[str, Path] = field(default_factory=dict)  # Where Save may write each part without asking.

    @staticmethod
    def of_sweep(sweep: Sweep) -> "Document":
        return Document({"": Comparison(sweep, {})})

    @staticmethod
    def of_study(study: Study) -> "Document":
        parts = {name: Comparison(sweep, {}) for name, sweep in study.sweeps.items()}
        return Document(parts, next(iter(parts)), study)

    @staticmethod
    def read(path: Path) -> "Document":
        document = Document({"": read_comparison(path)})
        document.slot.elsewhere = document.version
        return document

    @staticmethod
    def from_history(entry: Entry) -> "Document":
        about = entry.about
        if not entry.exists:
            raise InputError(f"{about.title} is no longer in the history.")
        parts = dict(zip(about.parts, map(read_comparison, entry.files), strict=True))
        document = Document(parts, about.shown, studies().get(about.study))
        return replace(document, slot=Slot(entry, document.version))

    @property
    def sweep(self) -> Sweep:
        return self.parts[self.shown].sweep

    @property
    def is_as_published(self) -> bool:
        """Whether it is a study with no part edited, so that the study's words are true of it."""
        return bool(self.study and self.study.sweeps == {name: part.sweep for name, part in self.parts.items()})

    @property
    def version(self) -> Any:
        parts = [(part.sweep, len(part.results)) for part in self.parts.values()]
        return parts if any(count for _, count in parts) else None

    @property
    def seconds(self) -> float:
        """About how long its runs take here, on all cores."""
        times = [run.seconds for part in self.parts.values() for run in part.results.values()]
        return sum(times) / max(min(worker_count(None), len(times)), 1)

    def holding(self, comparison: Comparison) -> "Document":
        return replace(self, parts={**self.parts, self.shown: comparison})

    def size(self) -> int:
        return sum(run.rows.nbytes for part in self.parts.values() for run in part.results.values())

    def contents(self) -> Contents:
        done = sum(len(part.results) for part in self.parts.values())
        total = sum(part.sweep.total_runs for part in self.parts.values())
        about = About(
            kind="comparison",
            title=self.study.title if self.study and len(self.parts) > 1 else self.sweep.heading,
            extent=f"{done:,} of {total:,} runs",
            share=done / total,
            seconds=self.seconds,
            study=self.study.name if self.study else "",
            shown=self.shown,
        )
        return Contents(about, {name: partial(write_comparison, comparison=part) for name, part in self.parts.items()})

    def reader(self) -> Callable[[], "Document"] | None:
        entry = self.slot.entry
        return partial(Document.from_history, entry) if entry and self.slot.holds(self.version) else None
