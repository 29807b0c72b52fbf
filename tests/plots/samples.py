"""Plots that use every kind of layer."""

import numpy as np

from mcgui.plots.model import Axis, Image, Level, Line, Mark, Plot, Points, Text
from mcgui.plots.palette import action_colours, series_colour

X = np.arange(1.0, 201)


def curves(count=4, **changes):
    lines = [
        Line(f"α = {i + 1}/8", X, 120 + i + 900 * np.exp(-X / (15 * i + 15)), series_colour(i)) for i in range(count)
    ]
    layers = [
        Line("previous run", X, 300 + 700 / X, "previous", "thin", earlier=True),
        *lines,
        Level("near-optimal", 102, "optimum"),
        Mark("α → 0.5", 60),
        Mark("fork", 64),
        Text("best", 120, 130),
    ]
    fields = {"note": "Mean of 10 runs.", "method": "Sarsa", "direct_labels": True} | changes
    return Plot("steps", "Steps per episode", Axis("Episode", whole=True), Axis("Steps", log=True), layers, **fields)


def named_points():
    x = Axis("Action", ticks={0: "left", 1: "stay", 2: "right"})
    return Plot(
        "points", "Values", x, Axis("q"), [Points("q", np.arange(3), np.array([2.0, -1, 3])), Text("greedy", 2, 3)]
    )


def state_map(image=None, **changes):
    x, v = np.meshgrid(np.linspace(-1, 1, 80), np.linspace(-1, 1, 80), indexing="ij")
    image = image or Image("Cost-to-go", 110 * np.exp(-2 * ((x + 0.2) ** 2 + v**2)) + 8 * np.sin(5 * x) + 8)
    return Plot(
        "map", "Map", Axis("Position", limits=(-1.2, 0.5)), Axis("Velocity", limits=(-0.07, 0.07)), [image], **changes
    )


def two_actions():
    return state_map(Image("Greedy action", np.eye(4), "actions", actions=action_colours(["left", "right"])))
