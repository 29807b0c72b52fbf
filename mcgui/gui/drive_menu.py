"""The entries of Run ▸ Drive that put more cars on the hill: a rival, or a swarm of a hundred seeds."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from mcgui.gui.shared.widgets import action, button, with_menu
from mcgui.gui.shared.workspace import Shell
from mcgui.gui.watch.rival_menu import RivalMenu
from mcgui.gui.watch.session import Session
from mcgui.gui.watch.workspace import Watch
from mcgui.runs.rivals import DRIVES_EPISODES
from mcgui.training.config import Config
from mcgui.training.run import Weights

if TYPE_CHECKING:
    from mcgui.gui.swarm.seeds import Seeds
    from mcgui.gui.swarm.workspace import Swarm


class DriveMenu(QObject):
    """Gives the rival and the swarm their menu entries and buttons, and takes the user between Watch and the swarm."""

    def __init__(self, watch: Watch, shell: Shell, go_to: Callable[[str], object]) -> None:
        super().__init__(watch)
        self._watch, self._shell, self._go_to = watch, shell, go_to
        self.swarm: Swarm | None = None
        self._weights_path: Path | None = None
        self.rivals = RivalMenu(watch, lambda: go_to("Watch"))
        self.swarm_action = action(self, "A hundred &seeds at once", self._toggle_swarm, "S")
        watch.drive_menu.addSeparator()
        watch.drive_menu.addMenu(self.rivals)
        watch.drive_menu.addAction(self.swarm_action)
        watch.addAction(self.swarm_action)
        rival = button("Race a rival", style="hill", picture="down", name="Put a second learner on the hill (R)")
        with_menu(rival, self.rivals)
        about = "Train a hundred seeds, and show their cars at once (S)"
        self._buttons = rival, button("100 seeds", self.swarm_action.trigger, style="hill", picture="run", name=about)
        for index, each in enumerate(self._buttons):
            watch.grid.hill_buttons.insertWidget(index, each)
        watch.config_shown.connect(self._enable_for)
        self._enable_for(watch.config)

    def _enable_for(self, config: Config) -> None:
        """Enable the entries if the watched run drives episodes on the hill."""
        self.rivals.offer(DRIVES_EPISODES in config.offers)
        self.swarm_action.setEnabled(DRIVES_EPISODES in config.offers)
        for each in self._buttons:
            each.setVisible(DRIVES_EPISODES in config.offers)

    def _toggle_swarm(self) -> None:
        def gather(session: Session) -> tuple[Config, Weights | None, int, Path | None]:
            session.pause()
            return session.timeline.config, session.run.start, session.run.episode or 1, session.document.weights_path

        if self.swarm and self.swarm.isVisible():
            self._go_to("Watch")
        else:
            self._watch.worker.send(gather, lambda found: self._show_swarm(*found))

    def _show_swarm(self, config: Config, start: Weights | None, episode: int, weights_path: Path | None) -> None:
        if DRIVES_EPISODES not in config.offers:
            return
        if self.swarm is None:  # Made on first use, so that it costs nothing at launch.
            from mcgui.gui.swarm.workspace import Swarm

            self.swarm = Swarm(self._shell, lambda: self._go_to("Watch"), self._open_seed)
            self.swarm.addAction(self.swarm_action)
        self.swarm.show_run(config, start, episode)
        self._weights_path = weights_path
        self._go_to("Swarm")
        self._shell.notice.tell("Point at a car to name its seed, and click it to open that run. S goes back.")

    def _open_seed(self, seeds: "Seeds", seed: int, episode: int) -> None:
        """Open one of the swarm's seeds in Watch, and play this episode of it."""
        config, worker, path = seeds.origin.changed({"run.seed": seed}), self._watch.worker, self._weights_path
        self._go_to("Watch")
        worker.send(
            lambda session: session.start_anew(config, session.document.preset, seeds.start, path, related=True)
        )
        worker.send(lambda session: session.play_episode(episode))
        self._shell.notice.tell(f"Seed {seed}, episode {episode:,}. S goes back to the swarm.")
