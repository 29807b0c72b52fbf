"""The banner that says why the watched run is failing. It tests remedies in a job, and offers one that helped."""

import math
import time

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from mcgui.analysis.diagnoses.diagnosis import QUICK_SECONDS, Diagnosis, Finding, describe, investigate
from mcgui.analysis.diagnoses.symptoms import Failure
from mcgui.gui.shared.jobs import JobQueue, raise_if_cancelled
from mcgui.gui.shared.refresh_rate import OLDEST
from mcgui.gui.shared.widgets import button, column, holder, label, row, tooltip
from mcgui.gui.watch.frames import Frame

_SAID_BY_TRIAD = ("diverges", "overshoots")  # The triad's bar already explains a growing error with these fates.
_LONGEST_BUTTON = 30  # Letters. A longer remedy is named in the text alone.


class DiagnosisBanner(QFrame):
    """Shows a failure's symptom at once, and its cause and remedy when the trials have ended."""

    remedy_chosen = Signal(dict)

    def __init__(self, trials: JobQueue) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.title, self.evidence, self.trial = label(style="heading", wrap=True), label(wrap=True), label(wrap=True)
        self.remedy = button("", self._apply, name="Restart with the remedy. Undo brings this run back.")
        self.try_button = button(
            "", self._try_or_stop, name="Remedies are tried on separate runs, so this run does not change."
        )
        close = button("", self._dismiss, style="quiet", picture="close", name="Hide this diagnosis")
        self._offer = holder(row(self.remedy))  # The button itself is hidden while presenting.
        words = column(self.title, self.evidence, self.trial, gap=2)
        self.setLayout(row(words, self._offer, self.try_button, close, margins=(12, 6, 6, 6), stretch=(1,)))
        self.trials = trials
        self.diagnosis: Diagnosis | None = None
        self._failure: Failure | None = None
        self._finding = Finding()
        self._subject: tuple[object, ...] | None = None  # All that the finding depends on.
        self._dismissed, self._seen_at = "", 0.0  # The name of a dismissed symptom, and when a failure was last seen.
        self._presenting = False
        self._lineage = object()
        self._stability: str | None = None
        self.hide()

    def set_presenting(self, presenting: bool) -> None:
        self._presenting = presenting
        self._refresh()

    def show_frame(self, frame: Frame) -> None:
        """Show or hide the run's failure. While training, a failure lingers, so a borderline one does not flicker."""
        now, is_new_run = time.perf_counter(), frame.head == 0 or frame.lineage is not self._lineage
        if is_new_run:
            self._dismissed, self._lineage = "", frame.lineage
        if frame.details.failure:
            self._failure, self._seen_at = frame.details.failure, now
        elif is_new_run or not frame.running or frame.state == "preparing" or now > self._seen_at + OLDEST:
            self._failure = None
        if self._failure and (self._failure.config != frame.config or self._failure.symptom.name == self._dismissed):
            self._failure = None
        self._stability = frame.details.triad.stability if frame.details.triad else None
        self._follow_failure()

    def _follow_failure(self) -> None:
        """Start new trials of remedies if the failure is no longer the one that the last trials were for."""
        failure, subject = self._failure, None
        if failure:
            subject = self._lineage, failure.config, failure.symptom.name, failure.was_edited, failure.has_ended
        if subject != self._subject:
            self._subject, self._finding = subject, Finding()
            self._investigate(QUICK_SECONDS)
        self._refresh()

    def _investigate(self, seconds: float) -> None:
        """Start a job that tries remedies for up to this many seconds, in place of any that is under way."""
        self.trials.cancel()
        if failure := self._failure:
            self.trials.start(lambda: investigate(failure, seconds, raise_if_cancelled), self._take_finding)

    def _take_finding(self, finding: Finding) -> None:
        self._finding = finding
        self._refresh()

    def _refresh(self) -> None:
        """Write the diagnosis as far as it is known, and show or hide the banner."""
        self.diagnosis = diagnosis = describe(self._failure, self._finding) if self._failure else None
        # Large type leaves room for one explanation, so beside the triad's this has only what is news.
        is_brief = self._presenting and self._stability is not None
        if diagnosis:
            is_trying = self.trials.is_busy
            self.title.setText(f"{diagnosis.title}.")
            self.evidence.setText(diagnosis.evidence)
            self.trial.setText("Trying remedies on a few seeds…" if is_trying else diagnosis.trial)
            self.evidence.setVisible(not is_brief)
            self.trial.setVisible(bool(self.trial.text()) and not is_brief)
            self.remedy.setText(diagnosis.remedy if len(diagnosis.remedy) <= _LONGEST_BUTTON else "Apply the remedy")
            self._offer.setVisible(bool(diagnosis.remedy))
            self.try_button.setText("Stop trying" if is_trying else "Try remedies")
            self.try_button.setVisible(not diagnosis.is_complete and not self._presenting)
            self.setToolTip(tooltip(diagnosis.evidence if is_brief else ""))
            self.setAccessibleName(self.title.text())
        self.setVisible(diagnosis is not None and not (is_brief and self._stability in _SAID_BY_TRIAD))

    def _try_or_stop(self) -> None:
        """Start trying remedies with no limit of time, or stop the trials that are under way."""
        if self.trials.is_busy:
            self.trials.cancel()
        else:
            self._investigate(math.inf)
        self._refresh()

    def _apply(self) -> None:
        """Ask for the run to be restarted with the diagnosis's remedy."""
        if self.diagnosis:
            self.remedy_chosen.emit(dict(self.diagnosis.keys))

    def _dismiss(self) -> None:
        """Hide the banner until the run shows another symptom."""
        self._dismissed, self._failure = self._failure.symptom.name if self._failure else "", None
        self._follow_failure()
