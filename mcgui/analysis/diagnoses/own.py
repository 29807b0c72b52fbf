"""What can be said of a run whose rule is a user's own, and so unknown."""

from mcgui.analysis.diagnoses.base import Check, Diagnosis
from mcgui.core.capabilities import Has
from mcgui.training.run import Run


def _diverged(run: Run) -> Diagnosis | None:
    if run.outcome != "diverged":
        return None
    size, title = run.current.learner.values().get("step_size"), "The agent's weights have grown without bound"
    evidence = "Look for a step size that is too large or not divided by the tilings, and for a wrong sign."
    if Has.CHAIN in run.offers:
        evidence = "Off-policy bootstrapping can do that by itself. So can a large step size, or a wrong sign."
    if not isinstance(size, float):
        return Diagnosis("own-diverged", title, evidence, "Start again", {})
    smaller = float(f"{size / 10:.1g}")
    return Diagnosis("own-diverged", title, evidence, f"Use α = {smaller:g}", {"learner.step_size": smaller})


CHECKS = [Check(Has.OWN_CODE, _diverged)]
