"""A diagnosis, with the button that applies its remedy."""

import time

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from mcgui.analysis.diagnoses import Diagnosis
from mcgui.gui.shared.refresh_rate import OLDEST
from mcgui.gui.shared.widgets import button, column, holder, label, row, tooltip
from mcgui.gui.watch.frames import Frame

_STOPPED = {"diverged": "Diverged at {}. ", "singular": "Stopped at {}. "}
_SAID_BY_TRIAD = {("off-policy", "diverges"), ("step-size", "overshoots")}  # A diagnosis, and a fate.


class DiagnosisBanner(QFrame):
    remedy_chosen = Signal(dict)

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.title, self.evidence = label(style="heading", wrap=True), label(wrap=True)
        self.remedy = button("", self._apply, name="Restart with the remedy. Undo brings this run back.")
        close = button("", self._dismiss, style="quiet", picture="close", name="Hide this diagnosis")
        self._offer = holder(row(self.remedy))  # The button itself is hidden while presenting.
        layout = row(column(self.title, self.evidence, gap=0), self._offer, close, margins=(12, 6, 6, 6))
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.diagnosis: Diagnosis | None = None
        self._dismissed, self._seen_at = "", 0.0
        self._presenting = False
        self._lineage = object()
        self._fate: str | None = None
        self.hide()

    def set_presenting(self, presenting: bool) -> None:
        self._presenting = presenting
        self._fit()

    def _fit(self) -> None:
        """Large type leaves room for one explanation, so beside the triad's this has only what is news."""
        is_brief = self._presenting and self._fate is not None
        self.evidence.setVisible(not is_brief)
        self.setToolTip(tooltip(self.evidence.text() if is_brief else ""))
        name = self.diagnosis.name if self.diagnosis else self._dismissed
        self.setVisible(name != self._dismissed and not (is_brief and (name, self._fate) in _SAID_BY_TRIAD))

    def show_frame(self, frame: Frame) -> None:
        """While the run goes on a diagnosis lingers, so that one at the edge of its evidence does not flicker."""
        now = time.perf_counter()
        if frame.details.diagnosis:
            self.diagnosis, self._seen_at = frame.details.diagnosis, now
        elif not frame.running or frame.state == "preparing" or now > self._seen_at + OLDEST:
            self.diagnosis = None
        if frame.head == 0 or frame.lineage is not self._lineage:
            self._dismissed, self._lineage = "", frame.lineage
        if self.diagnosis:
            stopped = _STOPPED.get(frame.state, "").format(f"{frame.step_name} {frame.step:,}")
            self.title.setText(f"{stopped}{self.diagnosis.title}.")
            self.evidence.setText(self.diagnosis.evidence)
            self.remedy.setText(self.diagnosis.remedy)
            self._offer.setVisible(bool(self.diagnosis.remedy))
            self.setAccessibleName(self.title.text())
        self._fate = frame.details.triad.fate if frame.details.triad else None
        self._fit()

    def _apply(self) -> None:
        if self.diagnosis:
            self.remedy_chosen.emit(dict(self.diagnosis.keys))

    def _dismiss(self) -> None:
        self._dismissed = self.diagnosis.name if self.diagnosis else ""
        self.hide()
