"""Causes that online and batch runs share, and how several make one diagnosis."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from mcgui.analysis.diagnoses.base import Diagnosis
from mcgui.analysis.diagnoses.failing import Failure
from mcgui.analysis.diagnoses.yardsticks import LONGEST_ROCKING, rocking
from mcgui.core.capabilities import Has, narrowed
from mcgui.core.derivation import number
from mcgui.envs.base import variant_defaults
from mcgui.envs.car import CarSettings
from mcgui.training.control import ControlRun

Cause = Callable[[Any], Diagnosis | None]


def explained(run: ControlRun, failure: Failure, causes: Iterable[Cause]) -> Diagnosis | None:
    """The first cause that holds. Mending it alone would seldom help if others hold too, so the remedy mends all."""
    found = list(filter(None, (cause(run) for cause in causes)))
    if not found:
        return None
    first, others = found[0], [each for each in found[1:] if not each.keys.items() <= found[0].keys.items()]
    evidence = f"{failure.evidence} {first.evidence}".strip()
    if not (others and first.keys):
        return replace(first, evidence=evidence)
    also = "; ".join(each.title[0].lower() + each.title[1:] for each in others)
    keys = {key: value for each in (*reversed(others), first) for key, value in each.keys.items()}
    if "features.kind" in keys:  # Other features bring the values that suit them.
        keys = next(dict(each.keys) for each in found if "features.kind" in each.keys) | {
            key: value for key, value in keys.items() if not key.startswith(("features.", "learner.step_size"))
        }
    remedy = "Mend both" if len(others) == 1 else "Mend them all"
    return replace(first, evidence=f"{evidence} Also, {also}.", remedy=remedy, keys=keys)


def car_of(run: ControlRun) -> CarSettings:
    """With `Has.HILL`."""
    return narrowed(run.current.env, CarSettings)


def is_table(run: ControlRun) -> bool:
    """Whether each state has one weight for each action, which it shares only with its cell."""
    features = run.current.features
    return bool(features and features.sparse and features.step_size_divisor == 1)


def usual_values(run: ControlRun, *names: str) -> dict[str, Any]:
    """The keys that give these parameters of the problem their variant's values back."""
    usual, now = variant_defaults(run.current.variant).values(), run.current.env.values()
    return {f"env.{name}": usual[name] for name in names if now[name] != usual[name]}


def usual_features(run: ControlRun) -> dict[str, Any]:
    features = run.setup.features
    usual = type(features)().values()
    return {f"features.{name}": usual[name] for name, value in features.values().items() if value != usual[name]}


def weak_engine(run: ControlRun) -> Diagnosis | None:
    drive, keys = rocking(run.current.env), usual_values(run, "force", "gravity", "noise")
    if (drive and drive.steps < 500) or not keys:
        return None
    rocked = f"takes {drive.steps:,} steps" if drive else f"does not arrive in {LONGEST_ROCKING:,} steps"
    evidence = f"Even rocking the car at full throttle {rocked}."
    return Diagnosis("engine", "The car is too weak for this hill", evidence, "Use the usual car", keys)


def arriving_does_not_pay(run: ControlRun) -> Diagnosis | None:
    env, discount = car_of(run), run.current.learner.discount
    keys = usual_values(run, "step_reward", "goal_reward", "shaping")
    gain = (1 - discount) * env.goal_reward - env.step_reward  # From arriving a step sooner.
    pays = gain > 0 or (gain == 0 and (discount == 0 or (discount == 1 and env.goal_reward > 0)))
    if pays or env.shaping or not keys:
        return None
    evidence = (
        f"A step pays {number(env.step_reward)} and the goal {number(env.goal_reward)}, so at γ = {discount:g} "
        "never arriving is worth at least as much."
    )
    return Diagnosis("rewards", "Arriving does not pay", evidence, "Use the usual rewards", keys)


def short_discount(run: ControlRun) -> Diagnosis | None:
    env, discount, drive = car_of(run), run.current.learner.discount, rocking(run.current.env)
    # A table that learns online keeps tiny differences apart. A fit blurs them.
    faintest = 1e-10 if is_table(run) and Has.EPISODES in run.offers else 0.005
    if not drive or discount >= 0.99 or (weight := discount**drive.steps) > faintest:
        return None
    evidence = (
        f"Rocking the car takes {drive.steps:,} steps, and at γ = {discount:g} a reward that far away counts for "
        f"{weight:.1g}."
    )
    # Smooth features can settle at the value of never arriving under any discount, unless they are fitted in batches.
    features = run.current.features
    endless = Has.EPISODES in run.offers and features and not features.sparse and env.haste_pays(1)
    longer = 1.0 if endless else 0.99
    title = "The discount is too short to see the goal"
    return Diagnosis("discount", title, evidence, f"Use γ = {longer:g}", {"learner.discount": longer})


def longer_limit(run: ControlRun, steps: int) -> tuple[str, dict[str, Any]]:
    limit = min(int(float(f"{steps:.1g}")), int(run.current.parameters()["env.max_steps"].limits["le"]))
    return f"Allow {limit:,} steps", {"env.max_steps": limit}


def short_limit(run: ControlRun) -> Diagnosis | None:
    engine, limit = weak_engine(run), run.current.env.step_limit
    drive = rocking(run.current.changed(engine.keys if engine else {}).env)
    if not drive or limit > 1.3 * drive.steps:
        return None
    evidence = f"The limit is {limit:,}, and rocking the car at full throttle takes {drive.steps:,} steps."
    return Diagnosis("limit", "The step limit is too short", evidence, *longer_limit(run, 40 * drive.steps))


def unexplained(run: ControlRun, failure: Failure) -> Diagnosis:
    """Of values that have gone wrong for no known cause."""
    if run.outcome == "singular":
        return Diagnosis("singular", "The system is singular", failure.evidence)
    return Diagnosis("impossible", "The values are impossible", failure.evidence)


OF_THE_PROBLEM: tuple[Cause, ...] = (weak_engine, arriving_does_not_pay, short_limit)
