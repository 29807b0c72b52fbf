"""Configurations that finish in a millisecond, for every learner on every kind of features."""

import functools

import numpy as np

from mcgui.features.base import feature_kinds
from mcgui.learners.parts.base import learner_kinds
from mcgui.training.config import Config
from mcgui.training.runs import new_run

PAIRS = [
    f"{kind}/{features}" if features else kind
    for kind, learner in learner_kinds().items()
    for features in (feature_kinds() if learner.default_features else [None])
]

# A near goal, so that some episodes reach it and others the step limit. Each key applies wherever it exists.
SMALL = {
    "env.goal": -0.3,
    "env.right_bound": -0.3,
    "env.max_steps": 30,
    "env.noise": (-0.01, 0.01),
    "env.lagged": True,
    "env.goal_reward": 2.0,
    "env.shaping": 0.5,
    "env.behaviour_solid": 0.3,
    "env.target_solid": 0.6,
    "features.tilings": 3,
    "features.tiles": 4,
    "features.bins": 7,
    "features.count": 16,
    "features.order": 3,
    "learner.discount": 0.95,
    "learner.epsilon": 0.3,
    "learner.n": 3,
    "learner.hidden": 10,
    "learner.batch_size": 5,
    "learner.memory": 50,
    "learner.update_every": 2,
    "learner.target_every": 7,
    "learner.samples": 300,
    "learner.sampling": "trajectories",
    "learner.ridge": 1e-3,
    "learner.expected": False,
    "run.episodes": 16,
    "run.iterations": 6,
}


def kinds_of(pair):
    return dict(zip(("learner.kind", "features.kind"), pair.split("/"), strict=False))


@functools.cache
def small(pair):
    known = Config.of(kinds_of(pair))
    keys = kinds_of(pair) | {key: value for key, value in SMALL.items() if key in known.parameters()}
    return Config.of(keys | ({"run.steps": 200} if known.family == "prediction" else {}))


def finished(config, seed=None, start=None):
    run = new_run(config, seed, start)
    run.advance()
    return run


def result(run):
    """What a user gets from a run, in a form that == compares bit for bit."""
    arrays = {f"rows.{name}": run.rows[name] for name in run.rows.dtype.names} | run.weights()
    return {"step": run.step, "outcome": run.outcome} | {
        name: np.array(each).tobytes() for name, each in arrays.items()
    }
