"""What a diagnosis is, and the parts that several share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from mcgui.core.capabilities import Has
from mcgui.envs.car import CarSettings
from mcgui.training.config import narrowed
from mcgui.training.control import ControlRun
from mcgui.training.run import Run

TYPICAL_DRIVE = 100  # Steps from the start to the goal.


@dataclass(frozen=True)
class Diagnosis:
    name: str
    title: str
    evidence: str
    remedy: str
    keys: Mapping[str, Any]  # Laid over the configuration, they carry out the remedy.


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


def short_discount(run: ControlRun) -> Diagnosis | None:
    env, discount = narrowed(run.current.env, CarSettings), run.current.learner.discount
    if discount**TYPICAL_DRIVE > 0.01 or env.shaping or not (run.progress > 0.1 or run.outcome):
        return None
    never = env.step_reward / (1 - discount)
    value = run.action_values(env.usual_start).max()
    if abs(value - never) > 0.05 * max(abs(never), abs(env.goal_reward)):
        return None
    evidence = (
        f"At γ = {discount:g} a goal {TYPICAL_DRIVE} steps away counts for {discount**TYPICAL_DRIVE:.1g}. "
        f"The start is valued at {value:.3g}, and never arriving at {never:.3g}."
    )
    return Diagnosis(
        "discount", "The discount is too short to see the goal", evidence, "Use γ = 0.99", {"learner.discount": 0.99}
    )
