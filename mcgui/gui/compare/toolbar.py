"""Compare's part of the window's header."""

from collections.abc import Callable

from PySide6.QtWidgets import QProgressBar, QWidget

from mcgui.gui.compare.controller import Controller
from mcgui.gui.compare.documents import ComparisonDocument
from mcgui.gui.shared.key_names import with_key_names
from mcgui.gui.shared.recent import rough_duration
from mcgui.gui.shared.theme import icon
from mcgui.gui.shared.widgets import Chooser, ElidedLabel, button, holder, label, row, shrinkable, tooltip
from mcgui.sweeps.comparison import Comparison

ARTICLE = "/article"


class Toolbar(QWidget):
    """Compare's controls in the window's header: the way back, the study's parts, and the progress of the runs."""

    def __init__(self, back: Callable[[], object], toggle: Callable[[], object]) -> None:
        super().__init__()
        self._others: list[Comparison] = []  # The parts that an article shows besides the one that is being run.
        self.back = button("Studies", back, picture="back", name=with_key_names("Back to the studies (Alt+←)"))
        self.parts = Chooser("The study's parts", "preset")
        self.parts.setSizeAdjustPolicy(Chooser.SizeAdjustPolicy.AdjustToContents)
        self.parts.setToolTip(tooltip("Read the study as an article, or open a part beside its settings."))
        self.title, self.status = ElidedLabel("heading"), shrinkable(label(style="muted"))
        self.title.setMaximumWidth(420)
        self.run = button("", toggle, style="primary", name="Cancel or continue (Space)")
        self.run.setFixedWidth(108)
        self.bar = QProgressBar(maximum=1000, textVisible=False)
        self.bar.setAccessibleName("Progress")
        self.bar.setFixedWidth(140)
        parts = self.back, self.parts, self.title, self.run, self.bar, self.status
        self.controls = holder(row(*parts, gap=12, stretch=(0, 0, 0, 0, 0, 1)))
        self.setLayout(row(self.controls))

    def show_parts(self, document: ComparisonDocument, reading: bool) -> None:
        """List a document's parts. A study's list begins with its article, whose key is ARTICLE."""
        titles = {name: part.sweep.heading for name, part in document.parts.items()}
        if len(titles) > 1:
            titles = {name: f"{order}/{len(titles)}  {title}" for order, (name, title) in enumerate(titles.items(), 1)}
        if document.study and document.is_as_published:
            titles = {ARTICLE: f"Article: {document.study.title}"} | titles
        self.parts.offer(titles, ARTICLE if reading else document.shown)
        self.parts.setVisible(len(titles) > 1)
        self.title.setText(titles[document.shown])
        self.title.setVisible(len(titles) == 1)
        self._others = [part for name, part in document.parts.items() if reading and name != document.shown]

    def show_progress(self, controller: Controller) -> None:
        assert controller.scheduler
        scheduler, running = controller.scheduler, controller.running
        done_elsewhere = sum(len(part.results) for part in self._others)
        done = len(scheduler.results) + done_elsewhere
        total = scheduler.total_runs + sum(part.total_runs for part in self._others)
        words = f"{done:,} of {total:,} runs" if done < total else f"{total:,} run{'s' if total > 1 else ''}, all done"
        if running and scheduler.cancelled.is_set():
            words += " · stopping"
        elif running and all(part.complete for part in self._others) and (left := controller.seconds_left) is not None:
            words += f" · {rough_duration(left)} left"
        self.status.setText(words)
        self.bar.setValue(round(1000 * (scheduler.progress * scheduler.total_runs + done_elsewhere) / total))
        for part in (self.bar, self.run):
            part.setVisible(done < total)
        if (text := "Cancel" if running else "Continue") != self.run.text():
            self.run.setText(text)
            self.run.setIcon(icon("pause" if running else "run", "on_accent"))
