"""Why a batch method fails."""

import numpy as np

from mcgui.analysis.diagnoses.base import Check, Diagnosis, short_discount
from mcgui.core.capabilities import Has
from mcgui.features.encoding import feature_matrix
from mcgui.training.batch import BatchRun


def _drive_fails(run: BatchRun) -> bool:
    return run.outcome is not None and (run.outcome != "finished" or run.metrics()["greedy_success"] < 1)


def _singular(run: BatchRun) -> Diagnosis | None:
    learner, condition = run.learner, run.rows[-1]["condition"]
    from_drives = learner.sampling == "trajectories"
    if not (
        run.outcome == "singular" or (not learner.ridge and condition > 1e7) or (from_drives and _drive_fails(run))
    ):
        return None
    if from_drives:
        cells = np.column_stack([*run.plane.to_unit_square(run.samples["state"].T)]) * 9.999
        seen = len(np.unique(cells.astype(int) @ [30, 3] + run.samples["action"])) / 300
        cause = (
            f"The drives tried only {seen:.0%} of the states and actions, so nothing but the ridge decides the rest."
        )
    else:
        cause = "Some features are nearly alike, or never active, and the ridge is too small to choose between them."
    title = "The system is singular" if run.outcome == "singular" else "The system is nearly singular"
    keys = {"learner.sampling": "uniform", "learner.ridge": max(learner.ridge, 1e-5)}
    remedy = "Sample uniformly" if from_drives else "Use a ridge of 10⁻⁵"
    return Diagnosis("singular", title, f"{cause} Its condition number is {condition:.2g}.", remedy, keys)


def _batch_failure(run: BatchRun) -> Diagnosis | None:
    learner, features, change = run.learner, run.current.features, run.rows[-1]["change"]
    assert features is not None
    scarce = learner.samples < 6 * features.size
    if not (_drive_fails(run) or (scarce and run.outcome)):
        return None
    strength = np.abs(feature_matrix(features, run.q.features, run.plane.grid(25).reshape(-1, 2))).sum(axis=1)
    if (bare := np.mean(strength < 0.3 * strength.max())) > 0.2:
        evidence = (
            f"In {bare:.0%} of the state space hardly any feature is active, so values there stay near zero and "
            "look best."
        )
        keys = {f"features.{name}": value for name, value in type(features)().values().items()}
        return Diagnosis("narrow", "The features are too narrow", evidence, "Use the usual features", keys)
    if scarce:
        enough = min(max(20 * features.size, 5000), max(learner.suited_to(run.setup).get("samples", 0), 25_000))
        evidence = (
            f"{learner.samples:,} states for {features.size:,} features leave the fit to chance: many seeds fail."
        )
        return Diagnosis(
            "samples", "There are too few samples", evidence, f"Use {enough:,}", {"learner.samples": enough}
        )
    rounds = learner.default_run["iterations"]
    if run.outcome == "finished" and run.step == run.config.run.budget < rounds:
        evidence = (
            f"After {run.step} rounds the values still change by {change:.2g} a round: news of the goal has not "
            "reached the start."
        )
        return Diagnosis("rounds", "There were too few rounds", evidence, f"Make {rounds}", {"run.iterations": rounds})
    evidence = (
        f"The greedy car does not arrive from every start, and the last round changed the values by {change:.2g}."
    )
    keys = {
        "features.kind": "gaussian",
        "features.count": 64,
        "features.width": 0.15,
        "features.scaling": "sum",
        "learner.discount": 0.99,
    }
    if run.current.changed(keys) == run.current:
        return None
    return Diagnosis(
        "fit", "Errors of the fit feed back into its targets", evidence, "Use the usual Gaussians and γ", keys
    )


CHECKS = [Check(Has.ITERATIONS | Has.HILL, find) for find in (_singular, short_discount, _batch_failure)]
