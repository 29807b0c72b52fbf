"""Plain reasons why a run is failing, drawn from its own evidence, each with a remedy."""

from mcgui.analysis.diagnoses import batch, chains, online, own, policies
from mcgui.analysis.diagnoses.base import Diagnosis
from mcgui.core.capabilities import Has
from mcgui.training.run import Run

_CHECKS = (*policies.CHECKS, *online.CHECKS, *batch.CHECKS, *chains.CHECKS)


def diagnose(run: Run) -> Diagnosis | None:
    """The likeliest cause first; the others are often its effects."""
    if run.step == 0:
        return None
    checks = own.CHECKS if Has.OWN_CODE in run.offers else _CHECKS  # The others know the rule, and its keys.
    return next(filter(None, (check.find(run) for check in checks if check.requires in run.offers)), None)


def outcome_message(run: Run) -> str:
    """Why a run stopped early, in a sentence or two."""
    diagnosis = diagnose(run)
    cause = f" {diagnosis.title}. {diagnosis.evidence}" if diagnosis else ""
    return f"{'Diverged' if run.outcome == 'diverged' else 'Stopped'} at {run.step_name} {run.step:,}.{cause}"
