"""Compare's part of the window's header."""

from collections.abc import Callable
from typing import Any

from PySide6.QtWidgets import QProgressBar, QWidget

from mcgui.gui.compare.controller import Controller
from mcgui.gui.recent import duration_text
from mcgui.gui.theme import icon
from mcgui.gui.widgets import Chooser, button, holder, label, row, shrinkable, tooltip


class Toolbar(QWidget):
    def __init__(self, back: Callable[[], Any], toggle: Callable[[], Any]) -> None:
        super().__init__()
        self.back = button("Studies", back, picture="back", name="Back to the studies (Alt+Left)")
        self.parts = Chooser("The study's parts", "preset")
        self.parts.setSizeAdjustPolicy(Chooser.SizeAdjustPolicy.AdjustToContents)
        self.parts.setToolTip(tooltip("This study has several parts."))
        self.title, self.status = label(style="heading"), shrinkable(label(style="muted"))
        self.title.setMaximumWidth(420)
        self.run = button("", toggle, style="primary", name="Cancel or continue (Space)")
        self.run.setFixedWidth(108)
        self.bar = QProgressBar(maximum=1000, textVisible=False)
        self.bar.setAccessibleName("Progress")
        self.bar.setFixedWidth(140)
        layout = row(self.back, self.parts, self.title, self.run, self.bar, self.status, gap=12)
        layout.setStretchFactor(self.status, 1)
        self.controls = holder(layout)
        self.setLayout(row(self.controls))

    def show_parts(self, titles: dict[str, str], chosen: str) -> None:
        numbered = {name: f"{order}/{len(titles)}  {title}" for order, (name, title) in enumerate(titles.items(), 1)}
        self.parts.offer(numbered, chosen)
        self.parts.setVisible(len(titles) > 1)
        self.title.setText(titles[chosen])
        self.title.setVisible(len(titles) == 1)

    def show_state(self, controller: Controller) -> None:
        assert controller.sweeping
        sweeping, running = controller.sweeping, controller.running
        done, total = len(sweeping.results), sweeping.sweep.total_runs
        words = f"{done:,} of {total:,} runs" if done < total else f"{total:,} run{'s' if total > 1 else ''}, all done"
        if running and sweeping.cancelled.is_set():
            words += " · stopping"
        elif running and (left := controller.seconds_left) is not None:
            words += f" · {duration_text(left)} left"
        self.status.setText(words)
        self.bar.setValue(round(1000 * sweeping.progress))
        for part in (self.bar, self.run):
            part.setVisible(done < total)
        if (text := "Cancel" if running else "Continue") != self.run.text():
            self.run.setText(text)
            self.run.setIcon(icon("pause" if running else "run", "on_accent"))
