"""Which methods can be shadowed."""

from typing import Any

import numpy as np

from mcgui.checking.shadows import empty_trail
from mcgui.checking.stand_ins import Replay
from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.random import STREAM
from mcgui.core.records import state_arrays
from mcgui.features.table import TableSettings
from mcgui.learners.parts.online import Step
from mcgui.training.config import Config


def why_not_shadowed(source: Config) -> str | None:
    title = source.learner.title
    if Has.ITERATIONS in source.offers:
        return f"{title} learns from a batch of samples that each agent draws for itself, so it cannot be shadowed."
    if not source.offers & (Has.CHAIN | Has.HILL):
        return "Only methods on a car or a chain can be shadowed."
    if Has.CHAIN not in source.offers:
        if Has.ACTION_VALUES not in source.offers:
            return f"{title} learns a policy, which `values` does not show, so it cannot be shadowed."
        if Has.LINEAR not in source.offers or not source.features:
            return f"{title} starts from weights that `values` does not show, so it cannot be shadowed."
    if _draws_numbers(source):
        return f"{title} draws random numbers in its update, which `values` does not show, so it cannot be shadowed."
    return None


def other_methods(source: Config) -> list[Any]:
    """The settings of the other methods that can be shadowed on this problem and these features."""
    others = []
    for kind in source.choices()["learner.kind"]:
        try:
            other = source.with_edits(()).changed({"learner.kind": kind})
        except InputError:
            continue
        is_alike = other.features == source.features and other.weight_count == source.weight_count
        if kind != source.learner.kind and is_alike and not why_not_shadowed(other):
            others.append(other.learner)
    return others


def _draws_numbers(source: Config) -> bool:
    """Whether the rule uses a random stream, when the choosing is done for it."""
    learner: Any = source.learner
    if Has.CHAIN in source.offers:
        return bool(_streams(learner.model_copy(update={"expected": False}).build(source.setup())))
    setup, state = source.setup()._replace(chosen_features=TableSettings(bins=1)), source.env.usual_start
    agent = learner.model_copy(update={"initial_value": 0.0}).build(setup)
    agent, before = agent._replace(policy=Replay(*agent.policy)), _streams(agent)
    step = Step(0, state, 0, 0.0, state, False, False, 0.0, 0.0, empty_trail(source))
    with np.errstate(over="ignore"):
        agent.learn(step, np.zeros(learner.updates_per_step, learner.update_type))
    return _streams(agent) != before


def _streams(agent: Any) -> list[bytes]:
    return [array.tobytes() for _, array in state_arrays(agent) if array.dtype == STREAM]
