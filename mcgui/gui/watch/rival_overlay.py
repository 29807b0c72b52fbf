"""What the rival adds to a frame: its car on the hill, and its curves on the plots."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from mcgui.analysis.digest import Digest
from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.gui.panels.scenes import CarScene
from mcgui.gui.panels.shows import Rival, result_of, shown_steps
from mcgui.gui.watch.live_playback import REPLAY_STEPS, taken_over
from mcgui.gui.watch.pace import Mode
from mcgui.gui.watch.session import Session
from mcgui.plots.model import Band, Layer, Line, Plot, Points
from mcgui.plots.snapshot import VIEWS, Snapshot
from mcgui.sweeps.plan import label_of
from mcgui.training.config import Config
from mcgui.training.evaluation import Drive

COLOURS = "car", "series0"  # Of the run and of its rival.
_MOST_NAMED = 2


@lru_cache(maxsize=1)  # Every frame asks.
def names_of(*configs: Config) -> list[str]:
    """Short names for two runs, made of what tells their learners apart."""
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
    """A learner's own layers in its colour, with its name on the main line."""
    return [
        replace(layer, colour=colour, name=name if is_main else f"{name}, {layer.name}", in_legend=is_main)
        for layer in layers
        if isinstance(layer, Line | Band | Points)
        for is_main in [layer.role == "result"]
    ]


def _is_own(layer: Layer) -> bool:
    return isinstance(layer, Line | Band | Points) and layer.role in ("result", "episodes") and len(layer.x) > 0


def together(plots: list[Plot], names: list[str]) -> Plot:
    """The run's plot, with the rival's on it if the rival has that view."""
    owned = [
        layer
        for plot, name, colour in zip(plots, names, COLOURS, strict=False)
        for layer in _owned([*filter(_is_own, plot.layers)], name, colour)
    ]
    if not owned:
        return plots[0]
    owned.sort(key=lambda layer: layer.role == "result")  # Both main lines lie on top.
    earlier = [layer for layer in plots[0].layers if layer.earlier]
    shared = [layer for layer in plots[0].layers if not (_is_own(layer) or layer.earlier)]
    note = plots[0].note
    if note != plots[-1].note:
        note = " ".join(f"{name}: {plot.note}" for plot, name in zip(plots, names, strict=False) if plot.note)
    method = f"{plots[0].method}: {names[0]} against {names[1]}"
    return replace(plots[0], layers=[*earlier, *owned, *shared], note=note, method=method)


def _is_same(drive: Drive, other: Drive) -> bool:
    return np.array_equal(drive.path, other.path, equal_nan=True)


class RivalOverlay:
    """Adds a session's rival to the plots and scenes that were made of its run. Without a rival they are unchanged."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._digest: tuple[Array | None, int, Digest] = None, 0, Digest()  # Of this log, up to this many rows.

    def on_plots(self, plots: dict[str, Plot]) -> dict[str, Plot]:
        """The plots, with the rival's curves on those that go by episode."""
        if not (rival := self._session.rival):
            return plots
        # After a fork its log may reach further than the run's, and would give the race away.
        rows = rival.timeline.all_rows[: self._session.timeline.head_rows]
        log, count, digest = self._digest
        digest = digest if log is rival.run.log and count <= len(rows) else Digest()
        self._digest = rival.run.log, len(rows), digest
        snapshot, plots = Snapshot(rival.run, rows, digest), dict(plots)
        for view in (VIEWS[key] for key in plots):
            if view.group == "curve" and Has.EPISODES in view.requires:
                other = [view(snapshot)] if view.applies(rival.run.config) else []
                names = names_of(self._session.run.current, rival.run.current)
                plots[view.key] = together([plots[view.key], *other], names)
        return plots

    def on_playback(self, scene: CarScene, old: CarScene | None) -> CarScene | None:
        """A scene of the run's greedy policy, with the rival's driving too. `old` is the one being played."""
        session, rival = self._session, self._session.rival
        if rival is None:
            return scene
        if session.mode is Mode.PAUSED and not rival.is_caught_up:
            return None
        own, other = names_of(session.run.current, rival.run.current)
        if scene.began:
            so_far = old.rival.drive if old and old.rival and old.began == scene.began else None
            drive = taken_over(rival.run, so_far, scene.began)
        else:
            drive = rival.run.drive(limit=shown_steps(rival.run, REPLAY_STEPS))
        scene = replace(scene, name=own, rival=Rival(other, COLOURS[1], drive))
        if session.run.outcome == "finished":  # A verdict on one would seem to be on both.
            scene = replace(scene, caption="Trained: replaying both greedy policies")
        if (
            old
            and old.rival
            and not old.began
            and _is_same(old.drive, scene.drive)
            and _is_same(old.rival.drive, drive)
        ):
            scene = replace(scene, drive=old.drive)  # The same drives are not played twice.
        return scene

    def on_episode(self, scene: CarScene) -> CarScene:
        """A scene of the run's training episode, with the rival's car in it."""
        leader, rival = self._session.run, self._session.rival
        if rival is None:
            return scene
        run, drive = rival.run, rival.run.episode_so_far()
        own, other = names_of(leader.current, run.current)
        if leader.row_count == leader.episode:
            own += f": {scene.time:,} steps" if scene.drive.reached_goal else f": {result_of(scene.drive)}"
        if run.outcome == "diverged":
            other += f": diverged in episode {run.episode:,}"
        elif run.episode != leader.episode:
            other += f": catching up, at episode {run.episode:,}"
        elif not run.under_way:
            other += f": {run.time:,} steps" if drive.reached_goal else f": {result_of(drive)}"
        caption = scene.caption
        if leader.step:
            steps = max(scene.time, run.time) if run.episode == leader.episode else scene.time
            caption = f"Episode {leader.episode:,}, step {steps:,}"
        return replace(scene, caption=caption, name=own, rival=Rival(other, COLOURS[1], drive))
