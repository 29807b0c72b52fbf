"""What a diagnosis is, and the parts that several share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mcgui.core.capabilities import Has
from mcgui.training.run import Run


@dataclass(frozen=True)
class Diagnosis:
    name: str
    title: str
    evidence: str
    remedy: str = ""  # Empty if none is known.
    keys: Mapping[str, Any] = field(default_factory=dict)  # Laid over the configuration, they carry out the remedy.


class Check(NamedTuple):
    requires: Has
    find: Callable[[Any], Diagnosis | None]


def suited_step_size(run: Run) -> float:
    learner, features = run.current.learner, run.current.features
    suited = learner.suited_to(run.setup) if features else {}
    return suited.get("step_size", learner.parameters()["step_size"].default)


def smaller_step_size(run: Run, evidence: str) -> Diagnosis:
    size = run.current.learner.values()["step_size"]
    smaller = float(f"{min(suited_step_size(run), size / 3):.1g}")
    evidence = f"At α = {size:g} each update overshoots its target by more than it mends. {evidence}"
    return Diagnosis(
        "step-size", "The step size is too large", evidence, f"Use α = {smaller:g}", {"learner.step_size": smaller}
    )
