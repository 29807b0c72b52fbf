"""A watched run with all that belongs to it, and the runs that Undo and Redo bring back."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mcgui.analysis.digest import Digest
from mcgui.core.errors import InputError
from mcgui.plots.look import Branch, Look
from mcgui.plots.model import Line
from mcgui.plots.views import views_for
from mcgui.training.presets import Preset
from mcgui.training.timeline import Timeline

MOST_BRANCHES = 4
MOST_UNDOS = 50
UNDO_BYTES = 200 * 2**20  # The latest is kept whatever its size.


@dataclass
class Document:
    timeline: Timeline
    preset: Preset
    branches: list[Branch] = field(default_factory=list)
    weights_path: Path | None = None  # Where its first weights came from.
    saved_path: Path | None = None  # Where Save may write without asking.
    digest: Digest = field(default_factory=Digest)

    def look(self, **extras: Any) -> Look:
        timeline = self.timeline
        return Look(
            timeline.run,
            timeline.all_rows,
            self.digest,
            traces=timeline.traces,
            watched=timeline.watched,
            branches=self.branches,
            **extras,
        )

    def twin(self) -> "Document":
        return replace(self, timeline=self.timeline.clone(), digest=Digest())

    def fork(self) -> "Document":
        """A twin whose future is dropped, and left faintly on the plots."""
        fork = replace(
            self.twin(), branches=[*self.branches, *self.as_branch(with_traces=True)][-MOST_BRANCHES:], saved_path=None
        )
        fork.timeline.drop_future()
        return fork

    def as_branch(self, with_traces: bool = False) -> list[Branch]:
        """Its main lines, to be left faintly behind another run; nothing if it never ran."""
        if not self.timeline.head:
            return []
        look = replace(self.look(), branches=())
        curves = [
            view
            for view in views_for(self.timeline.config)
            if view.group == "curve" and (with_traces or not view.needs)
        ]
        lines = {view.key: view(look).of_type(Line) for view in curves}
        return [{key: [each for each in found if each.weight == "bold"] or found for key, found in lines.items()}]


class Shelf:
    def __init__(self) -> None:
        self._earlier: list[Document] = []
        self._undone: list[Document] = []

    def put(self, document: Document) -> None:
        """Runs that were undone can no longer be redone, but those with work in them stay within reach of Undo."""
        worked = [each for each in self._undone if each.timeline.head]
        self._earlier, self._undone = [*self._earlier, *worked, document][-MOST_UNDOS:], []
        while len(self._earlier) > 1 and sum(each.timeline.size() for each in self._earlier) > UNDO_BYTES:
            del self._earlier[0]

    def exchange(self, current: Document, *, redo: bool) -> Document:
        source, keep = (self._undone, self._earlier) if redo else (self._earlier, self._undone)
        if not source:
            raise InputError(f"There is nothing to {'redo' if redo else 'undo'}.")
        keep.append(current)
        timeline = source[-1].timeline
        timeline.run.detach_log(timeline.head_rows)  # A twin of it may have gone on in the same table.
        return source.pop()
