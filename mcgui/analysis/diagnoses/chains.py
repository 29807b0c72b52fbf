"""Why the errors on a chain grow. A rise that the expected update takes back is no failure."""

from typing import Any

import numpy as np

from mcgui.analysis.diagnoses.base import Check, Diagnosis
from mcgui.analysis.solutions import solutions
from mcgui.analysis.stability import ExpectedUpdate, clean_eigenvalues, expected_update, is_stable
from mcgui.analysis.triad import protection
from mcgui.core.capabilities import Has, narrowed
from mcgui.learners.parts.prediction import PredictionSettings
from mcgui.learners.parts.predictor import by_action
from mcgui.training.chains import ChainRun, chain_model
from mcgui.training.config import Config

_GROWN = 3  # Times what is harmless, where the expected update is known to be unstable.
_BLOWN_UP = 100  # The same, where the run is the only evidence.
_RUNAWAY = 1e6  # Past any rise that passes.


def _growing_error(run: ChainRun) -> Diagnosis | None:
    rows, config = run.rows, run.current
    # What grew before the latest edit is no evidence against the values that are now in force.
    since = max((edit.step for edit in run.config.edits if edit.step <= run.step), default=0)
    first, at_edit, now = rows["rms_ve"].take([0, int(np.searchsorted(rows["step"], since)), -1])
    harmless = max(first, at_edit, np.abs(run.true_values).max(), np.abs(run.model.mean_rewards).max(), 1e-9)
    if now <= _GROWN * harmless:
        return None
    evidence, update = f"The value error has grown from {first:.3g} to {now:.3g}.", expected_update(config)
    if update and update.growth_rate > 0:
        return _unstable(config, update, evidence)
    if update and not update.is_stable:
        evidence += f" The expected update is stable only below α = {update.largest_step_size:.2g}."
        return _too_large(config, evidence)
    if fixed_point := solutions(config).fixed_point:
        harmless = max(harmless, fixed_point.rms_ve)
    if update:  # An edit starts the expected course again, from larger errors.
        harmless = max(harmless, update.course[1].max() * max(at_edit / first if first else 1, 1))
    if now <= _BLOWN_UP * harmless or (update and run.learner.expected):
        return None
    return _blown_up(run, evidence, now / harmless, known_stable=update is not None)


def _unstable(config: Config, update: ExpectedUpdate, evidence: str) -> Diagnosis:
    learner = update.learner
    evidence += f" The expected update has an eigenvalue of +{update.growth_rate:.2g}"
    kept = {f"learner.{name}": learner.values()[name] for name in ("discount", "expected", "initial_weights")}
    for kind in ("tdc", "gtd2"):  # GTD2 is stable whatever β is to α.
        brought = config.changed({"learner.kind": kind}).flat()
        keys = {"learner.kind": kind} | {key: value for key, value in kept.items() if value != brought[key]}
        keys = _with_safe_step_sizes(config, keys)
        if is_stable(config.changed(keys)):
            break
    ending = (
        ": the second weights correct too little." if learner.has_second_weights else ", so no step size would help."
    )
    remedy = f"Use {config.changed(keys).learner.title}"
    return Diagnosis("off-policy", "Off-policy bootstrapping is diverging", evidence + ending, remedy, keys)


def _blown_up(run: ChainRun, evidence: str, growth: float, known_stable: bool) -> Diagnosis | None:
    config, learner = run.current, run.learner
    if known_stable and (learner.carried_count(0) or (learner.has_trace and run.model.chain.ratios.max() > 1)):
        return _noisy(f"{evidence} The expected update is stable, but products of ρ make single updates enormous.")
    if _overshoot(config) > 2:
        return _too_large(config, f"{evidence} An update can overshoot its target by more than it mends.")
    if known_stable:
        return _noisy(f"{evidence} The expected update is stable, but the noise of single updates builds up.")
    if protection(config):
        return _too_large(config, f"{evidence} With small enough steps this would be stable.")
    rate = _greedy_growth_rate(run) if learner.by_action else 0.0
    if rate > 0:
        evidence += f" While the greedy actions stay as they are, the expected update has an eigenvalue of +{rate:.2g}."
    elif growth < _RUNAWAY:
        return None
    keys = _with_safe_step_sizes(config, {"features.kind": "table"})
    return Diagnosis("off-policy", "Off-policy bootstrapping is diverging", evidence, "Use a table", keys)


def _noisy(evidence: str) -> Diagnosis:
    return Diagnosis(
        "variance", "The variance is too large", evidence, "Use expected updates", {"learner.expected": True}
    )


def _too_large(config: Config, evidence: str) -> Diagnosis:
    keys = _smaller_step_sizes(config)
    remedy = " and ".join(f"{config.parameters()[key].symbol} = {size:g}" for key, size in keys.items())
    return Diagnosis("step-size", "The step size is too large", evidence, f"Use {remedy}", keys)


def _step_sizes(config: Config) -> dict[str, float]:
    return {key: size for key, size in config.flat().items() if key.endswith("step_size")}


def _overshoot(config: Config) -> float:
    """How far the largest update moves a state's value, in TD errors."""
    learner, model = narrowed(config.learner, PredictionSettings), chain_model(config)
    lengths = (model.features**2).sum(axis=1)
    if learner.expected:
        weighted = np.sqrt(model.shares)[:, None] * model.features
        reach = (weighted**2).sum(axis=0).max() if model.averages else np.linalg.norm(weighted, 2) ** 2
    else:
        reach = (lengths * learner.inputs(model).ratios.max(axis=1))[model.shares > 0].max()
    return max(_step_sizes(config).values()) * float(reach)


def _with_safe_step_sizes(config: Config, keys: dict[str, Any]) -> dict[str, Any]:
    changed = config.changed(keys)
    is_safe = _overshoot(changed) < 2 and is_stable(changed) is not False
    return keys if is_safe else keys | _smaller_step_sizes(changed)


def _smaller_step_sizes(config: Config) -> dict[str, Any]:
    """All scaled by one factor, which leaves the eigenvalues as they are."""
    sizes, values, update = _step_sizes(config), config.learner.values(), expected_update(config)
    memory = max(1 - config.learner.discount * values.get("trace_decay", 0.0), 0.02)
    factor = min(1 / 3, 0.1 * memory / max(_overshoot(config), 1e-300))
    if update and update.largest_step_size > 0:
        factor = min(factor, update.largest_step_size / values["step_size"] / 4)
    return {key: float(f"{size * factor:.2g}") for key, size in sizes.items()}


def _greedy_growth_rate(run: ChainRun) -> float:
    model, actions = run.model, run.current.env.action_count
    features, states = by_action(model.features, actions), len(model.start)
    greedy = (features @ run.weights()["weights"]).reshape(actions, states).argmax(axis=0)
    following = model.action_moves @ features[greedy * states + np.arange(states)]
    matrix = features.T * model.action_shares @ (run.learner.discount * following - features)
    return float(clean_eigenvalues(matrix).real.max())


CHECKS = [Check(Has.CHAIN | Has.LINEAR, _growing_error)]
