"""ComparisonDocument: the comparison or study that Compare has open, with its results and where it is saved."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Self

from mcgui.experiments.study import Study, studies
from mcgui.gui.shared.documents import Document
from mcgui.storage.archives import is_archive
from mcgui.storage.history import About, Entry, Writer
from mcgui.storage.saved_runs import PanelChoice
from mcgui.sweeps.comparison import Comparison
from mcgui.sweeps.files import load_sweep
from mcgui.sweeps.plan import Sweep
from mcgui.sweeps.saved import read_with_panels, write_comparison
from mcgui.sweeps.scheduler import worker_count


@dataclass
class ComparisonDocument(Document):
    """What Compare has open: the comparisons that are a study's parts, or a single comparison as the only part."""

    parts: Mapping[str, Comparison]
    study: Study | None = None
    panels: Mapping[str, tuple[PanelChoice, ...]] = field(default_factory=dict)  # The user's chosen views, by part.
    is_new: bool = False  # Whether it was made from settings, and so begins to run when it is opened.

    @staticmethod
    def of_sweep(sweep: Sweep) -> "ComparisonDocument":
        return ComparisonDocument({"": Comparison(sweep, {})}, is_new=True)

    @staticmethod
    def of_study(study: Study) -> "ComparisonDocument":
        parts = {name: Comparison(sweep, {}) for name, sweep in study.sweeps.items()}
        return ComparisonDocument(parts, study, shown=next(iter(parts)))

    @classmethod
    def from_file(cls, path: Path) -> "ComparisonDocument":
        if not is_archive(path):
            return cls.of_sweep(load_sweep(path))
        comparison, panels = read_with_panels(path)
        document = cls({"": comparison}, panels={"": panels})
        document.save_state.safe_version = document.version
        return document

    @classmethod
    def read_entry(cls, entry: Entry) -> Self:
        read = zip(*map(read_with_panels, entry.files), strict=True)
        parts, panels = (dict(zip(entry.about.parts, each, strict=True)) for each in read)
        return cls(parts, studies().get(entry.about.study), panels, shown=entry.about.shown)

    @property
    def sweep(self) -> Sweep:
        return self.parts[self.shown].sweep

    @property
    def is_as_published(self) -> bool:
        """Whether the document is a shipped study with no part edited, so that the study's text still applies."""
        return bool(self.study and self.study.sweeps == {name: part.sweep for name, part in self.parts.items()})

    @property
    def version(self) -> object:
        parts = [(part.sweep, len(part.results)) for part in self.parts.values()]
        return (parts, self.panels) if any(count for _, count in parts) else None

    @property
    def seconds(self) -> float:
        """About how many seconds the document's runs take on this computer, using all cores."""
        times = [run.seconds for part in self.parts.values() for run in part.results.values()]
        return sum(times) / max(min(worker_count(None), len(times)), 1)

    @property
    def fits_one_file(self) -> bool:
        return not any(part.results for name, part in self.parts.items() if name != self.shown)

    @property
    def file_stem(self) -> str:
        if self.study:  # A file holds one part.
            return f"{self.study.name}-{self.shown}" if len(self.parts) > 1 else self.study.name
        return "-".join(re.findall("[a-z0-9]+", self.sweep.heading.lower())[:6]) or "comparison"

    def edited(self, sweep: Sweep) -> "ComparisonDocument":
        """A copy of the document whose shown part is this sweep, keeping the finished runs that still apply."""
        kept = Comparison(sweep, self.parts[self.shown].results_for(sweep))
        panels = {**self.panels, self.shown: ()}  # They were choices among the old sweep's figures.
        return replace(self, parts={**self.parts, self.shown: kept}, panels=panels)

    def holds_work_of(self, original: Self) -> bool:
        return len(self.parts[self.shown].results) >= len(original.parts[self.shown].results)

    def size(self) -> int:
        return sum(run.rows.nbytes for part in self.parts.values() for run in part.results.values())

    def about(self) -> About:
        done = sum(len(part.results) for part in self.parts.values())
        total = sum(part.total_runs for part in self.parts.values())
        return About(
            kind="comparison",
            title=self.study.title if self.study and len(self.parts) > 1 else self.sweep.heading,
            extent=f"{done:,} of {total:,} runs",
            share=done / total,
            seconds=self.seconds,
            study=self.study.name if self.study else "",
            shown=self.shown,
        )

    def writers(self) -> dict[str, Writer]:
        return {
            name: partial(write_comparison, comparison=part, panels=self.panels.get(name, ()))
            for name, part in self.parts.items()
        }
