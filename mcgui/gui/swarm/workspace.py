"""The swarm: its hill, its curves, and the controls that play it."""

import time
from collections.abc import Callable

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QCheckBox, QLayout, QMenu, QProgressBar

from mcgui.core.errors import InputError
from mcgui.envs.car import CarSettings
from mcgui.gui.panels.maximising import Maximiser
from mcgui.gui.panels.plot_panel import PlotPanel
from mcgui.gui.shared.theme import icon, theme
from mcgui.gui.shared.widgets import Slider, action, button, column, holder, label, row, shrinkable, splitter, tooltip
from mcgui.gui.shared.workspace import Shell, Workspace
from mcgui.gui.swarm.canvas import SwarmCanvas
from mcgui.gui.swarm.seeds import SEEDS, Seeds, WindowPriority
from mcgui.storage import configs
from mcgui.training.config import Config
from mcgui.training.run import Weights

_FRAMES_PER_SECOND = 70
_LINGER = 1.0  # Seconds after the last car has stopped.
_PROGRESS_SECONDS, _PLOT_SECONDS = 0.4, 0.1
_SKIP = 1.6  # Each episode that is played is this many times as late as the one before.


class Swarm(Workspace):
    """The workspace that plays a hundred seeds on one hill. A click gives `open_seed` a seed and an episode."""

    main_keys = "Space plays, ← and → change the episode, S goes back"

    def __init__(
        self, shell: Shell, leave: Callable[[], object], open_seed: Callable[[Seeds, int, int], object]
    ) -> None:
        super().__init__(shell)
        self._open_seed = open_seed
        self.seeds: Seeds | None = None
        self.training = shell.jobs.queue("swarm")
        self.index, self.playing, self._clock = 0, False, 0.0
        self._ticked = self._progress_due = self._plot_due = 0.0
        self._recorded, self._priority = 0, WindowPriority(self)
        self._plotted: tuple[int, int, int | None] | None = None
        self.canvas, self.plot = SwarmCanvas(), PlotPanel(shell, "Seeds")
        Maximiser(self.canvas)
        self.canvas.picked.connect(self._open)
        self.plot.picked.connect(lambda episode, _: self.go_to_episode(round(episode)))
        self._before_click = 0, 0.0
        self.plot.click_filter.delays_clicks = False
        self.plot.click_filter.pressed.connect(self._remember_before_click)
        self.plot.click_filter.doubled.connect(lambda: self.show_episode(*self._before_click))
        self._make_toolbar(leave)
        rows = splitter(self.canvas, self.plot, upright=True, sizes=(660, 340))
        self.setLayout(column(rows, self._make_playback_bar(), gap=6, stretch=(1,)))
        keys: dict[str, Callable[[], object]] = {
            "Space": self.toggle,
            "Right": lambda: self.show_episode(self.index + 1),
            "Left": lambda: self.show_episode(self.index - 1),
            "Home": lambda: self.show_episode(0),
            "End": lambda: self.show_episode(self.episodes.maximum()),
            "Down": lambda: self.canvas.point_at_next(1),
            "Up": lambda: self.canvas.point_at_next(-1),
            "Return": lambda: self._open(self.canvas.pointed),
            "Enter": lambda: self._open(self.canvas.pointed),  # The keypad's.
        }
        self.addActions([action(self, key, command, key) for key, command in keys.items()])
        self.timer = QTimer(self, interval=16, timerType=Qt.TimerType.PreciseTimer)
        self.timer.timeout.connect(self._tick)
        theme().changed.connect(self._update_play_button)

    def _make_toolbar(self, leave: Callable[[], object]) -> None:
        self._title, self.status = shrinkable(label(style="title")), label(style="muted")
        self._progress = QProgressBar(textVisible=False, maximum=1000)
        self._progress.setFixedWidth(120)
        self._progress.setAccessibleName("Training the seeds")
        self.stop = button("Stop", self._stop_or_resume, name="Stop training more seeds, or go on")
        back = button("Back", leave, picture="back", name="Back to the single run (S)")
        self.toolbar = holder(row(back, self._title, self.status, self._progress, self.stop, gap=12, stretch=(0, 1)))

    def _make_playback_bar(self) -> QLayout:
        self.play = button("Play", self.toggle, style="primary", name="Play or pause (Space)")
        self.episodes, self.frames = Slider("Episode (← and →)", 0), Slider("Step of the episode", 0)
        self.episodes.valueChanged.connect(self.show_episode)
        self.frames.valueChanged.connect(self._scrub)
        self.skip = QCheckBox("Skip ahead")
        self.skip.setChecked(True)
        self.skip.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.skip.setToolTip(tooltip("Play episodes 1, 2, 3, 5, 8 and so on, since later ones change less."))
        parts = self.play, label("EPISODE", "section"), self.episodes, self.skip, label("STEP", "section"), self.frames
        return row(*parts, gap=12, margins=(0, 0, 6, 2), stretch=(0, 0, 3, 0, 0, 1))

    def show_run(self, config: Config, start: Weights | None, episode: int) -> None:
        """Play the swarm of a watched run. The present seeds are kept if that run is one of them."""
        if self.seeds is None or not self.seeds.holds(config, start):
            seeds = Seeds(config, start, self._priority.give_way, episode)
            self.pause_and_autosave()
            self.seeds, self._plotted, episode = seeds, None, 1
            self.canvas.car = CarSettings.build(config.car)
            self.canvas.by_return, self.canvas.pointed = seeds.by_return, None
            self.plot.chooser.offer({"seeds": seeds.plot(0, None).title})
            self._title.setText(self.headline())
            self.setWindowTitle(self.headline())
            self._train()
        self.go_to_episode(episode)
        self._set_playing(True)

    def go_to_episode(self, episode: int) -> None:
        """Show the episode with this number, or the nearest one that is recorded."""
        assert self.seeds
        self.show_episode(int(np.abs(self.seeds.episodes - episode).argmin()))

    def show_episode(self, index: int, clock: float = 0.0) -> None:
        """Show the episode with this index among those recorded, from the frame `clock` on."""
        assert self.seeds
        last = len(self.seeds.episodes) - 1
        self.index, self._clock = min(max(index, 0), last), clock
        self.episodes.show_value(self.index, last)
        self.canvas.episode = self.seeds.episode_at(self.index)
        self._show_frame()

    def _remember_before_click(self) -> None:
        self._before_click = self.index, self._clock

    def toggle(self) -> None:
        if not self.playing and self._is_over and self.index == self.episodes.maximum():
            self.show_episode(0)
        self._set_playing(not self.playing)

    def _set_playing(self, playing: bool) -> None:
        self.playing = playing
        self._update_play_button()

    def _update_play_button(self) -> None:
        self.play.setText("Pause" if self.playing else "Play")
        self.play.setIcon(icon("pause" if self.playing else "run", "on_accent"))
        self.play.setFixedWidth(round(100 * theme().scale))

    def _scrub(self, frame: int) -> None:
        """Pause, and show the frame that the user has dragged the step slider to."""
        self._set_playing(False)
        self._clock = frame
        self._show_frame()

    def _show_frame(self) -> None:
        last = len(self.canvas.episode.times) - 1
        self.canvas.frame = min(self._clock, last)
        self.frames.show_value(int(self.canvas.frame), last)
        self.canvas.update()

    @property
    def _is_over(self) -> bool:
        return self._clock > self.frames.maximum() + _LINGER * _FRAMES_PER_SECOND

    def _tick(self) -> None:
        """Move the cars on. The progress and the plot are redrawn in different ticks, so that none is long."""
        self._priority.claim()
        seeds, episode, now = self.seeds, self.canvas.episode, time.perf_counter()
        assert seeds
        seconds, self._ticked = min(now - self._ticked, 0.1), now
        if self.playing and len(episode.seeds):
            self._clock += seconds * _FRAMES_PER_SECOND
            self._play_next_episode(seeds) if self._is_over and not self.episodes.isSliderDown() else self._show_frame()
        if now > self._progress_due:
            self._progress_due = now + _PROGRESS_SECONDS
            self._show_progress(seeds)
        elif now > self._plot_due and self._plotted != (wanted := (self._recorded, self.index, self.canvas.pointed)):
            self._plot_due, self._plotted = now + _PLOT_SECONDS, wanted
            self.plot.show_plot(seeds.plot(self.index, self.canvas.pointed))

    def _play_next_episode(self, seeds: Seeds) -> None:
        episodes, index = seeds.episodes, self.index + 1
        if index >= len(episodes):
            self._set_playing(False)
            return
        if self.skip.isChecked():
            index = max(index, int(episodes.searchsorted(round(_SKIP * episodes[self.index]))))
        self.show_episode(index)

    def _show_progress(self, seeds: Seeds) -> None:
        training, parts = seeds.is_training, [f"{seeds.finished} of {seeds.wanted} trained"]
        if diverged := seeds.diverged:
            parts.append(f"{diverged} diverged")
        if seeds.episodes[-1] == seeds.config.run.budget < seeds.origin.run.budget:
            parts.append(f"the first {seeds.config.run.budget:,} episodes")
        self.status.setText("  ·  ".join(parts))
        self._progress.setValue(round(1000 * seeds.progress))
        self._progress.setVisible(training)
        self.stop.setText("Stop" if training else "Train the rest")
        self.stop.setVisible(seeds.finished < seeds.wanted)
        if self._recorded != (recorded := seeds.recorded_count()):
            self._recorded = recorded
            self.show_episode(self.index, self._clock)

    def _train(self) -> None:
        assert self.seeds
        self._priority.claim()
        self.seeds.train(self.training)
        self._recorded, self._progress_due = -1, 0.0

    def _stop_or_resume(self) -> None:
        assert self.seeds
        self.seeds.cancel() if self.seeds.is_training else self._train()

    def _open(self, seed: int | None) -> None:
        if self.seeds and seed is not None:
            self._open_seed(self.seeds, seed, self.canvas.episode.number)

    def showEvent(self, event: QShowEvent) -> None:
        self.timer.start()
        self.canvas.setFocus()

    def hideEvent(self, event: QHideEvent) -> None:
        self.timer.stop()

    def headline(self) -> str:
        if self.seeds is None:
            return ""
        config, first = self.seeds.config, self.seeds.first
        return f"{config.problem_title}: {config.title()}, seeds {first} to {first + SEEDS - 1}"

    def save(self, ask: bool = False) -> None:
        raise InputError("A swarm is not saved, since its seeds reproduce it. Click a car to open and save that run.")

    def fill_export_menu(self, menu: QMenu) -> None:
        self.plot.fill_export_menu(menu)

    def describe(self, as_python: bool, then: Callable[[str], object]) -> None:
        assert self.seeds
        if self.seeds.start is not None:
            raise InputError("These seeds begin from loaded weights. Click a car, and copy that run's command.")
        then((configs.as_python if as_python else configs.as_command)(self.seeds.config))

    def set_presenting(self, presenting: bool) -> None:
        self.plot.set_presenting(presenting)

    def pause_and_autosave(self) -> None:
        if self.seeds:
            self.seeds.cancel()

    def shut_down(self) -> None:
        self.timer.stop()
        self.pause_and_autosave()
