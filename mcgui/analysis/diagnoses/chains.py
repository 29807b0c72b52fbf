"""Why the errors on a chain grow."""

import numpy as np

from mcgui.analysis.diagnoses.base import Check, Diagnosis, smaller_step_size
from mcgui.analysis.stability import growth_rate
from mcgui.core.capabilities import Has
from mcgui.training.chains import ChainRun


def _growing_weights(run: ChainRun) -> Diagnosis | None:
    # What grew before the latest edit is no evidence against the values that are now in force.
    since = max((edit.step for edit in run.config.edits if edit.step <= run.step), default=0)
    first = run.rows["rms_ve"].take([0, int(np.searchsorted(run.rows["step"], since))]).max()
    now, learner = run.metrics()["rms_ve"], run.learner
    evidence = f"The value error has grown from {first:.3g} to {now:.3g}."
    if now < 3 * first:
        return None
    if (rate := growth_rate(run.current)) > 0 and not learner.evaluates_behaviour:
        evidence += f" The expected update has an eigenvalue of +{rate:.2g}, so no step size would help."
        return Diagnosis(
            "off-policy", "Off-policy bootstrapping is diverging", evidence, "Use TDC", {"learner.kind": "tdc"}
        )
    if now < 100 * first:  # Stable methods swing this far on their way.
        return None
    if learner.parameters()["expected"].default and not learner.expected:
        evidence += " The expected update is stable, but products of ρ make single updates enormous."
        return Diagnosis(
            "variance", "The variance is too large", evidence, "Use expected updates", {"learner.expected": True}
        )
    return smaller_step_size(run, evidence)


CHECKS = [Check(Has.EXPECTED_UPDATE, _growing_weights)]
