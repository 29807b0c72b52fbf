"""Frames that show the rival too: its car on the hill, and its curves on the plots."""

from dataclasses import replace

import numpy as np

from mcgui.analysis.digest import Digest
from mcgui.core.capabilities import Has
from mcgui.gui.lecture.duel import Duel
from mcgui.gui.panels.scenes import CarScene, Scene
from mcgui.gui.panels.shows import Rival, result_of, shown_steps
from mcgui.gui.watch.frames import Details, Framer
from mcgui.gui.watch.pace import Mode
from mcgui.gui.watch.relay import REPLAY_STEPS, taken_over
from mcgui.plots.model import Band, Layer, Line, Plot, Points
from mcgui.plots.snapshot import VIEWS, Snapshot
from mcgui.sweeps.plan import label_of
from mcgui.training.config import Config
from mcgui.training.evaluation import Drive
from mcgui.training.rivals import Follower

COLOURS = "car", "series0"  # Of the run and of its rival.
_MOST_NAMED = 2


def names_of(*configs: Config) -> list[str]:
    """What tells two learners apart."""
    if len({each.learner.title for each in configs}) > 1:
        return [each.learner.title for each in configs]
    if len({each.title() for each in configs}) > 1:
        return [each.features.title if each.features else each.title() for each in configs]
    own, other = (each.flat() for each in configs)
    keys = [key for key in own if key.startswith(("learner.", "features.")) and own[key] != other.get(key, own[key])]
    if not keys:
        return ["this run", "rival"]
    more = ", …" if len(keys) > _MOST_NAMED else ""
    return [label_of({key: each.flat()[key] for key in keys[:_MOST_NAMED]}, each) + more for each in configs]


def _owned(layers: list[Layer], name: str, colour: str) -> list[Layer]:
    """A learner's own layers in its colour, with its name on the bold line."""
    return [
        replace(layer, colour=colour, name=name if is_main else f"{name}, {layer.name}", in_legend=is_main)
        for layer in layers
        if isinstance(layer, Line | Band | Points)
        for is_main in [isinstance(layer, Line) and layer.weight == "bold"]
    ]


def _is_own(layer: Layer) -> bool:
    return isinstance(layer, Line | Band | Points) and layer.colour == "accent" and len(layer.x) > 0


def together(plots: list[Plot], names: list[str]) -> Plot:
    """The run's plot, with the rival's on it if the rival has that view."""
    owned = [
        layer
        for plot, name, colour in zip(plots, names, COLOURS, strict=False)
        for layer in _owned([*filter(_is_own, plot.layers)], name, colour)
    ]
    if not owned:
        return plots[0]
    owned.sort(key=lambda layer: getattr(layer, "in_legend", False))  # Both bold lines lie on top.
    earlier = [layer for layer in plots[0].layers if layer.earlier]
    shared = [layer for layer in plots[0].layers if not (_is_own(layer) or layer.earlier)]
    note = plots[0].note
    if note != plots[-1].note:
        note = " ".join(f"{name}: {plot.note}" for plot, name in zip(plots, names, strict=False) if plot.note)
    method = f"{plots[0].method}: {names[0]} against {names[1]}"
    return replace(plots[0], layers=[*earlier, *owned, *shared], note=note, method=method)


def _is_same(drive: Drive, other: Drive) -> bool:
    return np.array_equal(drive.path, other.path, equal_nan=True)


class DuelFramer(Framer):
    session: Duel
    _digest: tuple[object, int, Digest] = None, 0, Digest()
    _named: tuple[tuple[Config, ...], list[str]] = (), []

    def _names(self, rival: Follower) -> list[str]:
        if self._named[0] != (configs := (self.session.run.current, rival.run.current)):
            self._named = configs, names_of(*configs)
        return self._named[1]

    def _standing_note(self) -> str:
        if name := self.session.awaited_agent:
            return f"The rival is the agent {name}. It joins once you open that file, as it was when this was saved."
        return super()._standing_note()

    def _new_details(self) -> Details:
        details, rival = super()._new_details(), self.session.rival
        if rival is None:
            return details
        # After a reset its record lies ahead of the run's, and would give the race away.
        rows = rival.timeline.all_rows[: self.session.timeline.head_rows]
        table, count, digest = self._digest
        digest = digest if table is rival.run.log and count <= len(rows) else Digest()
        self._digest = rival.run.log, len(rows), digest
        snapshot, plots = Snapshot(rival.run, rows, digest), dict(details.plots)
        for view in (VIEWS[key] for key in details.plots):
            if view.group == "curve" and Has.EPISODES in view.requires:
                other = [view(snapshot)] if view.applies(rival.run.config) else []
                plots[view.key] = together([plots[view.key], *other], self._names(rival))
        return replace(details, plots=plots)

    def _replay(self) -> CarScene | None:
        scene, rival = super()._replay(), self.session.rival
        if scene is None or rival is None:
            return scene
        if self.session.mode is Mode.PAUSED and not self.session.is_abreast:
            return None
        (own, other), old = self._names(rival), self._details.replay
        if scene.began:
            so_far = old.rival.drive if old and old.rival and old.began == scene.began else None
            drive = taken_over(rival.run, so_far, scene.began)
        else:
            drive = rival.run.drive(limit=shown_steps(rival.run, REPLAY_STEPS))
        scene = replace(scene, name=own, rival=Rival(other, COLOURS[1], drive))
        if self.session.run.outcome == "finished":  # A verdict on one would seem to be on both.
            scene = replace(scene, caption="Trained: replaying both greedy policies")
        if (
            old
            and old.rival
            and not old.began
            and all(map(_is_same, (old.drive, old.rival.drive), (scene.drive, drive)))
        ):
            scene = replace(scene, drive=old.drive)  # The same drives are not played twice.
        return scene

    def _scene(self) -> Scene | None:
        scene, rival = super()._scene(), self.session.rival
        if rival is None or not self.session.ready or not isinstance(scene, CarScene) or scene.replay:
            return scene
        (own, other), run, drive = self._names(rival), rival.run, rival.run.episode_so_far()
        if self.session.run.row_count == self.session.run.episode:
            own += f": {scene.time:,} steps" if scene.drive.reached_goal else f": {result_of(scene.drive)}"
        if run.outcome == "diverged":
            other += f": diverged in episode {run.episode:,}"
        elif run.episode != self.session.run.episode:
            other += f": catching up, at episode {run.episode:,}"
        elif not run.under_way:
            other += f": {run.time:,} steps" if drive.reached_goal else f": {result_of(drive)}"
        caption = scene.caption
        if self.session.run.step:
            steps = max(scene.time, run.time) if run.episode == self.session.run.episode else scene.time
            caption = f"Episode {self.session.run.episode:,}, step {steps:,}"
        return replace(scene, caption=caption, name=own, rival=Rival(other, COLOURS[1], drive))
