"""Possible causes of a growing error on a chain, each with its remedy.

Smaller steps slow any divergence, and so would fool a trial. They are proposed only where theory says that they help.
"""

from collections.abc import Iterator

import numpy as np

from mcgui.analysis.diagnoses.causes import Cause, Keys
from mcgui.analysis.stability import expected_update, is_stable
from mcgui.analysis.triad import protection
from mcgui.core.capabilities import narrowed
from mcgui.learners.parts.prediction import PredictionSettings
from mcgui.training.chains import chain_model
from mcgui.training.config import Config

_OFF_POLICY = "Off-policy bootstrapping is diverging"


def chain_causes(config: Config) -> Iterator[Cause]:
    """All that might explain a growing error on a chain, likeliest first."""
    learner, update = narrowed(config.learner, PredictionSettings), expected_update(config)
    if update and update.growth_rate > 0:
        ending = "the second weights correct too little" if learner.has_second_weights else "no step size would help"
        reason = f"The expected update has an eigenvalue of +{update.growth_rate:.2g}: {ending}."
        kept = {f"learner.{name}": learner.values()[name] for name in ("discount", "expected", "initial_weights")}
        for kind in ("tdc", "gtd2"):  # GTD2 is stable whatever β is to α.
            brought = config.changed({"learner.kind": kind}).flat()
            keys = {"learner.kind": kind} | {key: value for key, value in kept.items() if value != brought[key]}
            safe = _with_safe_step_sizes(config, keys)
            if is_stable(changed := config.changed(safe)):
                yield Cause("off-policy", _OFF_POLICY, f"Use {changed.learner.title}", safe, True, reason)
    elif update and not update.is_stable:
        yield _too_large(config, f"The expected update is stable only below α = {update.largest_step_size:.2g}.")
    else:
        overshoots = _overshoot(config) > 2
        if overshoots or update or protection(config):
            yield _too_large(config, "", is_likely=overshoots or not update)
        if update:
            reason = "The expected update is stable, but single updates scatter widely around it."
            expected = {"learner.expected": True}
            yield Cause("variance", "The variance is too large", "Use expected updates", expected, True, reason)
    if not protection(config):
        safe = _with_safe_step_sizes(config, {"features.kind": "table"})
        yield Cause("off-policy", _OFF_POLICY, "Use a table", safe, not update)


def _too_large(config: Config, reason: str, is_likely: bool = True) -> Cause:
    keys = _smaller_step_sizes(config)
    sizes = " and ".join(f"{config.parameters()[key].symbol} = {size:g}" for key, size in keys.items())
    return Cause("step-size", "The step size is too large", f"Use {sizes}", keys, is_likely, reason)


def _step_sizes(config: Config) -> dict[str, float]:
    return {key: size for key, size in config.flat().items() if key.endswith("step_size")}


def _overshoot(config: Config) -> float:
    """How far the largest update moves a state's value, in TD errors. Above 2, it leaves a larger error behind."""
    learner, model = narrowed(config.learner, PredictionSettings), chain_model(config)
    lengths = (model.features**2).sum(axis=1)
    if learner.expected:
        weighted = np.sqrt(model.shares)[:, None] * model.features
        reach = (weighted**2).sum(axis=0).max() if model.averages else np.linalg.norm(weighted, 2) ** 2
    else:
        reach = (lengths * learner.inputs(model).ratios.max(axis=1))[model.shares > 0].max()
    return max(_step_sizes(config).values()) * float(reach)


def _with_safe_step_sizes(config: Config, keys: Keys) -> Keys:
    """The keys of a change, with smaller step sizes added if the changed configuration needs them."""
    changed = config.changed(keys)
    is_safe = _overshoot(changed) < 2 and is_stable(changed) is not False
    return keys if is_safe else {**keys, **_smaller_step_sizes(changed)}


def _smaller_step_sizes(config: Config) -> dict[str, float]:
    """Keys that scale all step sizes down by one factor, which leaves the eigenvalues as they are."""
    sizes, values, update = _step_sizes(config), config.learner.values(), expected_update(config)
    memory = max(1 - config.learner.discount * values.get("trace_decay", 0.0), 0.02)
    factor = min(1 / 3, 0.1 * memory / max(_overshoot(config), 1e-300))
    if update and update.largest_step_size > 0:
        factor = min(factor, update.largest_step_size / values["step_size"] / 4)
    return {key: float(f"{size * factor:.2g}") for key, size in sizes.items()}
