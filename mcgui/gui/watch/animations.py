"""The pictures that make up exported GIFs: one episode on the hill, or the value map over training."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtGui import QImage, QPainter

from mcgui.gui.panels.landscape import Landscape
from mcgui.gui.panels.playback import CarScene, car_of, pose_at
from mcgui.learners.parts.online import TRAIL_LENGTH
from mcgui.plots.model import Image, Plot
from mcgui.plots.snapshot import VIEWS, Snapshot
from mcgui.plots.views import as_surface
from mcgui.runs.timeline import Timeline

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

EPISODE_MILLISECONDS = 40
_SIZE = 640, 360
_MOST_FRAMES = 250
_MAP_FRAMES = 30
_VALUE_MAPS = ("cost-to-go", "value", "critic", "probability-forward", "visits")


def episode_scene(timeline: Timeline) -> CarScene:
    """The hill's animation of the whole episode that a run is in. This seeks in the timeline, so pass a clone."""
    episode = timeline.run.episode
    timeline.seek(timeline.episode_span(episode)[0] + 1)
    run = timeline.run
    paths = [run.episode_so_far().path]
    while run.row_count < episode and run.outcome is None:
        first = run.step
        timeline.advance(TRAIL_LENGTH - 1, rows=episode)
        paths[-1:] = paths[-1][:-1], run.episode_so_far().path[first - run.step - 1 :]
    whole = run.episode_so_far()._replace(path=np.concatenate(paths), chances=None)
    return CarScene(car_of(run), f"Episode {episode:,}", whole)


def episode_pictures(scene: CarScene) -> list["Picture"]:
    """Pictures of the car along a drive, spaced for natural speed, or further apart if the drive is long."""
    from PIL import Image as Pillow

    landscape, drive, pictures = Landscape(scene.car, *_SIZE), scene.drive, []
    scenery = QImage(*_SIZE, QImage.Format.Format_RGBX8888)
    with QPainter(scenery) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        landscape.paint_scenery(painter)
    for step in (*range(0, drive.steps, max(math.ceil(drive.steps / _MOST_FRAMES), 2)), drive.steps):
        picture, pose = scenery.copy(), pose_at(drive, step)
        with QPainter(picture) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            landscape.paint_flag(painter, drive.reached_goal and step == drive.steps)
            landscape.paint_car(painter, pose)
            landscape.paint_dashboard(painter, pose, f"{scene.caption}, step {step:,}")
        pictures.append(Pillow.frombytes("RGB", _SIZE, bytes(picture.constBits()), "raw", "RGBX"))
    return pictures


def value_plots(timeline: Timeline, in_3d: bool) -> list[Plot]:
    """The value map at 30 steps of a run, densest early on. This moves the timeline, so give it a clone."""
    view, plots = next(VIEWS[key] for key in _VALUE_MAPS if VIEWS[key].applies(timeline.config)), []
    for step in np.unique(np.ceil(timeline.head * np.linspace(0, 1, _MAP_FRAMES + 1)[1:] ** 2.5).astype(int)).tolist():
        timeline.seek(step)
        run = timeline.run
        plot = view(Snapshot(run, run.rows))
        plots.append(as_surface(plot) if in_3d else plot)
    scales = np.array([plot.of_type(Image)[0].shades()[1:] for plot in plots])
    limits = float(scales.min()), float(scales.max())
    return [replace(plot, layers=[replace(plot.of_type(Image)[0], limits=limits)]) for plot in plots]
