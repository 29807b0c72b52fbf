"""A map before the first step, when it would be one flat colour."""

from dataclasses import replace

import numpy as np

from mcgui.core.capabilities import Has, narrowed
from mcgui.envs.car import CarSettings
from mcgui.plots.model import Image, Layer, Level, Line, Outlines, Plot, Text
from mcgui.plots.snapshot import Snapshot
from mcgui.training.run import Run


def inviting(plot: Plot, snapshot: Snapshot[Run]) -> Plot:
    """With the task drawn on it: the start, the goal and the best way between them. Other plots stay as they are."""
    run, images = snapshot.run, plot.of_type(Image)
    if run.step or run.start or Has.HILL not in run.offers or len(images) != 1 or np.ptp(images[0].values) != 0:
        return plot
    env, blank = narrowed(run.current.env, CarSettings), images[0]
    task: list[Layer] = [Level("goal", env.goal, "optimum", upright=True, in_legend=False)]
    note = "Nothing is learned yet, so all states look alike. Each is a position and a velocity of the car."
    if snapshot.optimum and snapshot.optimum.steps:
        across, up = snapshot.optimum.drive(snapshot.state, run.seed).path[:, :2].T
        task += [
            Line("best drive", across, up, "optimum", in_legend=False),
            Text("goal", across[-1], up[-1], "optimum"),
        ]
        note = "Nothing is learned yet, so all states look alike. Green is the swing that the car has to find."
    over = [replace(each, colour="ink") if isinstance(each, Outlines) else each for each in plot.layers[1:]]
    faint = replace(blank, opacity=np.full(blank.values.shape, 0.04))
    layers = [faint, *task, Text("start", snapshot.state[0], snapshot.state[1], "car"), *over]
    return replace(plot, layers=layers, note=plot.note if snapshot.pointer else note)
