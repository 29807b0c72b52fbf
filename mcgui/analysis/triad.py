"""The deadly triad (Sutton and Barto, section 11.3): which of its legs a configuration has, and what comes of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from mcgui.analysis.stability import ExpectedUpdate, expected_update
from mcgui.core.capabilities import narrowed
from mcgui.core.derivation import number
from mcgui.core.errors import InputError
from mcgui.envs.chain import ChainSettings, model_of
from mcgui.learners.parts.prediction import PredictionSettings
from mcgui.training.chains import chain_model
from mcgui.training.config import Config

# Of the expected update. It "overshoots" if only the step size is to blame, and "rises" if the error comes down again.
Fate = Literal["diverges", "overshoots", "rises", "settles", "unknown"]
_NOTABLE_RISE = 2.0


@dataclass(frozen=True)
class Leg:
    label: str
    on: bool
    keys: Mapping[str, Any] | None  # Laid over the configuration, they switch it. None if nothing can.


@dataclass(frozen=True)
class Triad:
    off_policy: Leg
    bootstrapping: Leg
    approximation: Leg
    fate: Fate
    sentence: str

    @property
    def legs(self) -> tuple[Leg, Leg, Leg]:
        return self.off_policy, self.bootstrapping, self.approximation


def triad(config: Config) -> Triad:
    """For a configuration with `Has.CHAIN`."""
    learner = narrowed(config.learner, PredictionSettings)
    states = len(model_of(narrowed(config.env, ChainSettings)).start)
    on = legs_on(config)
    coarser: list[dict[str, Any]] = [
        {"features.kind": "given"},
        {"features.kind": "groups", "features.groups": max(states // 2, 1)},
    ]
    ways: dict[str, list[dict[str, Any]]] = {
        "Off-policy": [{"learner.on_policy": not learner.evaluates_behaviour}],
        "Bootstrapping": [{"learner.trace_decay": 1.0 if learner.bootstraps else 0.0}],
        "Approximation": [{"features.kind": "table"}] if on[2] else coarser,
    }
    off_policy, bootstrapping, approximation = (
        Leg(label, on[leg], next((keys for keys in candidates if _switches(config, keys, leg)), None))
        for leg, (label, candidates) in enumerate(ways.items())
    )
    return Triad(off_policy, bootstrapping, approximation, *fate_of(config))


def legs_on(config: Config) -> tuple[bool, bool, bool]:
    learner, model = narrowed(config.learner, PredictionSettings), chain_model(config)
    differs = np.abs(model.target - model.behaviour)[model.shares > 0].max() > 1e-12
    off_policy = config.env.action_count > 1 if learner.by_action else bool(differs)
    return off_policy, learner.bootstraps and learner.discount > 0, not model.is_tabular


def _switches(config: Config, keys: Mapping[str, Any], leg: int) -> bool:
    try:
        return legs_on(config.changed(keys))[leg] != legs_on(config)[leg]
    except InputError:
        return False


def protection(config: Config) -> str:
    """What stands against divergence, if anything does."""
    off_policy, bootstrapping, approximation = legs_on(config)
    learner = narrowed(config.learner, PredictionSettings)
    if not approximation:
        return "Each state has a weight of its own, so no update can push another state's value."
    if not bootstrapping:
        return "Without bootstrapping, the targets do not move with the weights."
    if not off_policy:
        return "On-policy, a state is corrected as often as it is entered."
    if chain_model(config).averages:
        return "All three legs are on, but groups only average values, and never push them further out."
    return f"All three legs are on, but {learner.safeguard}." if learner.safeguard else ""


def fate_of(config: Config) -> tuple[Fate, str]:
    update, reason = expected_update(config), protection(config)
    if update is None:
        if reason:
            return "unknown", f"{reason} The expected update is stable if α is small enough."
        return "unknown", "All three legs are on, so the weights can diverge. No one matrix says whether they will."
    if update.growth_rate > 0:
        return "diverges", _divergence(update)
    if not update.is_stable:
        scaled = ", with β in proportion" if update.learner.has_second_weights else ""
        return "overshoots", (
            f"No eigenvalue is right of zero, but at α = {update.learner.step_size:g} the expected update overshoots, "
            f"and grows. It is stable below α = {update.largest_step_size:.3g}{scaled}."
        )
    reason = reason or "All three legs are on, but on this chain no eigenvalue is right of zero."
    sweeps, errors = update.course
    # The course takes the emphasis at its limit, which a run reaches only in time.
    if update.learner.carried_count(0) or not errors.max() > _NOTABLE_RISE * max(errors[0], errors[-1], 1e-9):
        return "settles", f"{reason} The expected update is stable."
    return "rises", (
        f"{reason} The error's rise passes: it peaks at about {errors.max():.3g} near sweep "
        f"{float(f'{sweeps[errors.argmax()]:.2g}'):,.0f} of the expected update, and then falls."
    )


def _divergence(update: ExpectedUpdate) -> str:
    eigenvalue = f"an eigenvalue has a real part of +{number(update.growth_rate, 3)}"
    if update.learner.has_second_weights:
        return f"The second weights correct too little: {eigenvalue}, so the expected update diverges."
    return f"All three legs are on, and {eigenvalue}: the expected update diverges, however small α is."
