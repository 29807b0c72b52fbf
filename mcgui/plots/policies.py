"""What an actor and its critic have learned."""

import math
from dataclasses import replace

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.envs.car import ACTION_NAMES
from mcgui.plots.curves import episode_curve, raw_and_smoothed
from mcgui.plots.maps import over_plane
from mcgui.plots.model import Axis, Image, Level, Plot
from mcgui.plots.palette import action_colours
from mcgui.plots.snapshot import Snapshot, View, view
from mcgui.training.online import OnlineRun

SIDE = 120


def _states(snapshot: Snapshot[OnlineRun]) -> Array:
    return snapshot.run.plane.grid(SIDE)


@view("probabilities", "Action probabilities", "map", Has.PLANE | Has.PROBABILITIES)
def probabilities(view: View, snapshot: Snapshot[OnlineRun]) -> Plot:
    states, env = _states(snapshot), snapshot.run.current.env
    chances, even = snapshot.run.probabilities(states), 1 / env.action_count
    sureness = (chances.max(axis=2) - even) / (1 - even)
    image = Image("Likeliest action", chances.argmax(axis=2), "actions", actions=action_colours(env.action_names))
    image = replace(image, opacity=np.sqrt(sureness.clip(0, 1)))
    note = "The likeliest action: solid where it is certain, and empty where all are alike."
    table = {name: states[..., axis].ravel() for axis, name in enumerate(env.axis_names)}
    table |= {name: chances[..., action].ravel() for action, name in enumerate(env.action_names)}
    return replace(over_plane(view, snapshot, [image], note), table=table)


def _declare_probability(action: int, name: str) -> None:
    @view(f"probability-{name}", f"Probability of {name}", "map", Has.HILL | Has.PROBABILITIES)
    def probability(view: View, snapshot: Snapshot[OnlineRun]) -> Plot:
        chances = snapshot.run.probabilities(_states(snapshot))[..., action]
        return over_plane(view, snapshot, [Image(f"π({name})", chances, limits=(0, 1))], "It begins at a third.")


for _action, _name in enumerate(ACTION_NAMES):
    _declare_probability(_action, _name)


@view("mean-throttle", "Mean throttle", "map", Has.HILL | Has.MEAN_ACTION)
def mean_throttle(view: View, snapshot: Snapshot[OnlineRun]) -> Plot:
    means = snapshot.run.mean_actions(_states(snapshot)).clip(-1, 1)
    return over_plane(view, snapshot, [Image("Mean throttle", means, "signed")], "Red is forward, and blue is reverse.")


@view("critic", "The critic's values", "map", Has.PLANE | Has.STATE_VALUES)
def state_values(view: View, snapshot: Snapshot[OnlineRun]) -> Plot:
    image = Image("State value v", snapshot.run.state_values(_states(snapshot)))
    return over_plane(view, snapshot, [image], "The return that the critic expects from each state.")


@view("entropy", "Entropy of the policy", "curve", Has.EPISODES | Has.ENTROPY)
def entropy(view: View, snapshot: Snapshot[OnlineRun]) -> Plot:
    most = math.log(snapshot.run.current.env.action_count)
    layers = [*raw_and_smoothed(snapshot, "entropy"), Level("all actions alike", most)]
    note = "The mean over each episode's steps. At 0 the policy no longer explores."
    return episode_curve(view, snapshot, Axis("Entropy (nats)", limits=(0, 1.3 * most)), layers, note)
