"""Why a batch method fails."""

from typing import Any

import numpy as np

from mcgui.analysis.diagnoses.base import Check, Diagnosis
from mcgui.analysis.diagnoses.causes import (
    OF_THE_PROBLEM,
    Cause,
    explained,
    short_discount,
    unexplained,
    usual_features,
)
from mcgui.analysis.diagnoses.failing import Symptom, batch_failure
from mcgui.core.blas import single_threaded
from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.features.encoding import feature_matrix
from mcgui.training.batch import BatchRun

_CELLS = 10  # Along each axis, for measuring what the drives covered.


def _suited(run: BatchRun, name: str) -> float:
    return run.learner.suited_to(run.setup)[name]


def _on_a_grid(run: BatchRun) -> Array:
    return feature_matrix(run.setup.features, run.features, run.plane.grid(25).reshape(-1, 2))


def _singular(run: BatchRun) -> Diagnosis | None:
    ridge, condition = _suited(run, "ridge"), run.rows[-1]["condition"]
    if run.learner.ridge >= ridge or (run.outcome != "singular" and condition < 1e7):
        return None
    title = "The system is singular" if run.outcome == "singular" else "The system is nearly singular"
    evidence = f"Some features are nearly alike, or never active, and a ridge of {run.learner.ridge:g} is no help."
    return Diagnosis("singular", title, evidence, f"Use a ridge of {ridge:g}", {"learner.ridge": ridge})


def _light_ridge(run: BatchRun) -> Diagnosis | None:
    ridge = _suited(run, "ridge")
    if run.learner.ridge > ridge / 10 or _singular(run):
        return None
    evidence = f"A ridge of {run.learner.ridge:g} does little to hold the weights back."
    return Diagnosis("light-ridge", "The ridge is too small", evidence, f"Use {ridge:g}", {"learner.ridge": ridge})


def _heavy_ridge(run: BatchRun) -> Diagnosis | None:
    ridge = _suited(run, "ridge")
    if run.learner.ridge < 30 * ridge:
        return None
    evidence = f"A ridge of {run.learner.ridge:g} pulls every value toward zero, as a short discount would."
    return Diagnosis("ridge", "The ridge is too large", evidence, f"Use {ridge:g}", {"learner.ridge": ridge})


def _uncovered(run: BatchRun) -> Diagnosis | None:
    if run.learner.sampling != "trajectories":
        return None
    tried = np.zeros((_CELLS, _CELLS, run.current.env.action_count), bool)
    tried[(*run.plane.cell_of(run.samples["state"], _CELLS), run.samples["action"])] = True
    if tried.mean() > 0.9:
        return None
    evidence = f"The last round's drives tried {tried.mean():.0%} of the states and actions. The rest is guessed."
    keys = {"learner.sampling": "uniform"}
    return Diagnosis("coverage", "The drives cover too little", evidence, "Sample uniformly", keys)


def _narrow(run: BatchRun) -> Diagnosis | None:
    strength = np.abs(_on_a_grid(run)).sum(axis=1)
    if (bare := np.mean(strength < 0.3 * strength.max())) <= 0.2 or not (keys := usual_features(run)):
        return None
    evidence = f"In {bare:.0%} of the state space hardly any feature is active, so values there stay near zero."
    return Diagnosis("narrow", "The features are too narrow", evidence, "Use the usual features", keys)


def _blunt(run: BatchRun) -> Diagnosis | None:
    if run.setup.features.size > 200 or not (keys := usual_features(run)):
        return None
    with single_threaded():
        strengths = np.linalg.svd(_on_a_grid(run), compute_uv=False)
    if (shapes := int(np.sum(strengths > 0.01 * strengths[0]))) >= 20:
        return None
    evidence = f"Between them they make only about {shapes} different shapes."
    return Diagnosis("blunt", "The features are too few or too wide", evidence, "Use the usual features", keys)


def _scarce(run: BatchRun) -> Diagnosis | None:
    samples, size, enough = run.learner.samples, run.setup.features.size, int(_suited(run, "samples"))
    if samples >= min(20 * size, enough / 2):
        return None
    evidence = f"{samples:,} states for {size:,} features leave the fit to chance."
    return Diagnosis("samples", "There are too few samples", evidence, f"Use {enough:,}", {"learner.samples": enough})


def _few_rounds(run: BatchRun) -> Diagnosis | None:
    rounds, change = run.learner.default_run["iterations"], run.rows[-1]["change"]
    if run.outcome != "finished" or not run.step == run.config.run.budget <= rounds / 2 or not change:
        return None
    evidence = f"Round {run.step}, the last, still changed the values by {change:.2g}."
    return Diagnosis("rounds", "There were too few rounds", evidence, f"Make {rounds}", {"run.iterations": rounds})


def _poor_fit(run: BatchRun) -> Diagnosis | None:
    """What is left when all else is in order."""
    keys: dict[str, Any] = {"features.kind": "tiles"} if run.setup.features.kind != "tiles" else usual_features(run)
    if run.learner.discount > 0.99:
        keys["learner.discount"] = 0.99
    if not keys:
        return None
    evidence = "Each round's targets come from the fit before, so what these features cannot express is fed back."
    remedy = "Use the usual tiles" + (" and γ" if "learner.discount" in keys else "")
    return Diagnosis("fit", "Errors of the fit feed back into its targets", evidence, remedy, keys)


_OF_THE_FIT: tuple[Cause, ...] = (_uncovered, _singular, _scarce, _narrow, _blunt, _light_ridge)


def _diagnose(run: BatchRun) -> Diagnosis | None:
    failure = batch_failure(run)
    if failure is None:
        return None
    if Has.HILL not in run.offers:  # Nothing says how well another problem can be done.
        if failure.symptom is Symptom.POOR:
            return None
        return explained(run, failure, _OF_THE_FIT) or unexplained(run, failure)
    others = (*OF_THE_PROBLEM, short_discount, _few_rounds)
    if failure.symptom is Symptom.POOR:
        return explained(run, failure, (*others, *_OF_THE_FIT, _heavy_ridge)) or explained(run, failure, [_poor_fit])
    if any(cause(run) for cause in _OF_THE_FIT):
        return explained(run, failure, (*_OF_THE_FIT, *others))
    return explained(run, failure, (_poor_fit, *others)) or unexplained(run, failure)


CHECKS = [Check(Has.ITERATIONS, _diagnose)]
