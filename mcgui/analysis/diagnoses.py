"""Plain reasons why a run is failing, drawn from its own evidence, each with a remedy."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcgui.analysis.stability import growth_rate
from mcgui.training.batch import BatchRun
from mcgui.training.chains import ChainRun
from mcgui.training.control import ControlRun
from mcgui.training.evaluation import action_values, state_grid
from mcgui.training.online import OnlineRun
from mcgui.training.run import Run

TYPICAL_DRIVE = 100  # Steps from the start to the goal.


@dataclass(frozen=True)
class Diagnosis:
    name: str
    title: str
    evidence: str
    remedy: str
    keys: Mapping[str, Any]  # Laid over the configuration, they carry out the remedy.


def diagnose(run: Run) -> Diagnosis | None:
    """The likeliest cause first; the others are often its effects."""
    if run.step == 0:
        return None
    return next(filter(None, (check(run) for check in _CHECKS[type(run)])), None)


def outcome_message(run: Run) -> str:
    """Why a run stopped early, in a sentence or two."""
    diagnosis = diagnose(run)
    cause = f" {diagnosis.title}. {diagnosis.evidence}" if diagnosis else ""
    return f"{'Diverged' if run.outcome == 'diverged' else 'Stopped'} at {run.step_name} {run.step:,}.{cause}"


def _suited_step_size(run: Run) -> float:
    learner, features = run.current.learner, run.current.features
    suited = learner.suited_to(features, run.current.env.track) if features else {}
    return suited.get("step_size", learner.parameters()["step_size"].default)


def _smaller_step_size(run: Run, evidence: str) -> Diagnosis:
    size = run.current.learner.step_size
    smaller = float(f"{min(_suited_step_size(run), size / 3):.1g}")
    evidence = f"At α = {size:g} each update overshoots its target by more than it mends. {evidence}"
    return Diagnosis(
        "step-size", "The step size is too large", evidence, f"Use α = {smaller:g}", {"learner.step_size": smaller}
    )


def _recent_steps(run: OnlineRun) -> float:
    """The mean length of the latest episodes, or the present one's if that is longer."""
    return max(float(run.rows["steps"][-10:].mean()) if run.row_count else 0.0, float(run.machine.clock.time))


def _exploding(run: OnlineRun) -> Diagnosis | None:
    error, learner = abs(run.machine.updates["error"]).max(), run.current.learner
    if run.outcome != "diverged" and error < run.machine.error_ceiling * 1e-5:
        bold = learner.step_size > 3 * _suited_step_size(run) and run.row_count >= 30 and _recent_steps(run) > 600
        return _smaller_step_size(run, f"Episodes still take {_recent_steps(run):,.0f} steps.") if bold else None
    evidence = f"The error δ has grown to {error:.2g}."
    if (
        learner.off_policy
        and run.current.features
        and learner.step_size <= _suited_step_size(run)
        and learner.epsilon > 0
    ):
        evidence += (
            " The targets follow the greedy policy, the states follow the exploring one, and they share weights."
        )
        keys = {"learner.kind": "sarsa", "learner.epsilon": min(learner.epsilon, 0.1)}
        return Diagnosis("off-policy", "Off-policy bootstrapping is diverging", evidence, "Use Sarsa", keys)
    return _smaller_step_size(run, evidence)


def _damaged(run: OnlineRun) -> Diagnosis | None:
    """The step size was lowered in mid-run, but too late."""
    first, env = run.config.learner.step_size, run.current.env
    if run.outcome == "diverged" or first <= max(run.current.learner.step_size, 3 * _suited_step_size(run)):
        return None
    values = action_values(run.q, *state_grid(run.car.track, 30)) - run.current.learner.initial_scale
    reward = max(abs(env.step_reward), abs(env.goal_reward), abs(env.shaping))
    hopeful = values.max() > 30 * reward and max(env.step_reward, env.goal_reward, abs(env.shaping)) <= 0
    if not (hopeful or np.abs(values).max() > reward * min(run.step, 1000)):
        return None
    evidence = (
        f"At α = {first:g} some values were thrown as far as {values.flat[np.abs(values).argmax()]:.2g}, and "
        "smaller steps "
        "take very long to bring them back. Rewind further, or start again."
    )
    return Diagnosis("damaged", "The earlier step size has damaged the weights", evidence, "Start again", {})


def _no_exploration(run: OnlineRun) -> Diagnosis | None:
    env, learner = run.current.env, run.current.learner
    optimistic = env.step_reward - 0.5 * abs(env.shaping) < (1 - learner.discount) * learner.initial_scale - 1e-9
    stuck = run.machine.clock.successes <= run.row_count / 2 or _recent_steps(run) > 2000
    if learner.epsilon > 0 or optimistic or not stuck or (run.row_count < 5 and run.step < 50_000):
        return None
    evidence = (
        f"With ε = 0 only disappointment moves the car on, and here a step does not lower a value of "
        f"{learner.initial_scale:g}. The car has seen {np.mean(run.visits > 0):.0%} of the state space."
    )
    if run.current.features is None:
        return Diagnosis("exploration", "Nothing drives exploration", evidence, "Use ε = 0.3", {"learner.epsilon": 0.3})
    keys = {"learner.initial_value": 0.0}
    if env.step_reward >= 0:
        keys = {
            "learner.initial_value": min(max(env.goal_reward, 1.0) + 100 * env.step_reward, 1e6),
            "learner.discount": min(learner.discount, 0.99),
        }
    return Diagnosis("exploration", "Nothing drives exploration", evidence, "Start optimistic", keys)


def _short_discount(run: ControlRun) -> Diagnosis | None:
    env, discount = run.current.env, run.current.learner.discount
    if discount**TYPICAL_DRIVE > 0.01 or env.shaping or not (run.progress > 0.1 or run.outcome):
        return None
    never = env.step_reward / (1 - discount)
    value = action_values(run.q, np.array([run.car.middle_start]), np.zeros(1)).max()
    if abs(value - never) > 0.05 * max(abs(never), abs(env.goal_reward)):
        return None
    evidence = (
        f"At γ = {discount:g} a goal {TYPICAL_DRIVE} steps away counts for {discount**TYPICAL_DRIVE:.1g}. "
        f"The start is valued at {value:.3g}, and never arriving at {never:.3g}."
    )
    return Diagnosis(
        "discount", "The discount is too short to see the goal", evidence, "Use γ = 0.99", {"learner.discount": 0.99}
    )


def _too_fine(run: OnlineRun) -> Diagnosis | None:
    features = run.current.features
    if not (features and features.sparse and run.progress >= 0.2 and _recent_steps(run) > 1000):
        return None
    usual = type(features)()
    updates = run.step * features.step_size_divisor / run.current.learner.weight_count(features)
    if features.size <= 2 * usual.size or updates / run.progress > 100:
        return None
    evidence = (
        f"Its {run.current.learner.weight_count(features):,} weights have had {updates:.2g} updates each on average, "
        f"and episodes still take {_recent_steps(run):,.0f} steps."
    )
    keys = {f"features.{name}": value for name, value in usual.values().items()}
    return Diagnosis("too-fine", "The table is too fine for the budget", evidence, "Use coarser cells", keys)


def _goal_unseen(run: OnlineRun) -> Diagnosis | None:
    if run.machine.clock.successes or run.progress < 0.5 or not run.row_count:
        return None
    env = run.current.env
    furthest = run.car.track.right_bound - run.car.track.length * np.argmax(run.visits[::-1].any(axis=1)) / len(
        run.visits
    )
    evidence = (
        f"All {run.row_count:,} episodes were cut off at {env.max_steps:,} steps, and the car got no further than "
        f"{furthest:.2f}. Until it arrives once, nothing says that the goal is worth reaching."
    )
    remedy, keys = "Restore the usual engine", {"env.force": 0.001, "env.gravity": 0.0025}
    if env.max_steps < 100_000 or (env.force, env.gravity) == tuple(keys.values()):
        limit = min(max(10 * env.max_steps, 5000), 10_000_000)
        remedy, keys = f"Allow {limit:,} steps", {"env.max_steps": limit}
    return Diagnosis("goal-unseen", "The goal was never seen within the step limit", evidence, remedy, keys)


def _drive_fails(run: BatchRun) -> bool:
    return run.outcome is not None and (run.outcome != "finished" or run.metrics()["greedy_success"] < 1)


def _singular(run: BatchRun) -> Diagnosis | None:
    learner, condition = run.current.learner, run.rows[-1]["condition"]
    from_drives = learner.sampling == "trajectories"
    if not (
        run.outcome == "singular" or (not learner.ridge and condition > 1e7) or (from_drives and _drive_fails(run))
    ):
        return None
    if from_drives:
        cells = (
            np.column_stack([*run.car.track.to_unit_square(run.samples["position"], run.samples["velocity"])]) * 9.999
        )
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
    learner, features, change = run.current.learner, run.current.features, run.rows[-1]["change"]
    assert features is not None
    scarce = learner.samples < 6 * features.size
    if not (_drive_fails(run) or (scarce and run.outcome)):
        return None
    strength = np.abs(run.q.design_matrix(*(axis.ravel() for axis in state_grid(run.car.track, 25)))).sum(axis=1)
    if (bare := np.mean(strength < 0.3 * strength.max())) > 0.2:
        evidence = (
            f"In {bare:.0%} of the state space hardly any feature is active, so values there stay near zero and "
            "look best."
        )
        keys = {f"features.{name}": value for name, value in type(features)().values().items()}
        return Diagnosis("narrow", "The features are too narrow", evidence, "Use the usual features", keys)
    if scarce:
        enough = min(
            max(20 * features.size, 5000), max(learner.suited_to(features, run.car.track).get("samples", 0), 25_000)
        )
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


def _growing_weights(run: ChainRun) -> Diagnosis | None:
    # What grew before the latest edit is no evidence against the values that are now in force.
    since = max((edit.step for edit in run.config.edits if edit.step <= run.step), default=0)
    first = run.rows["rms_ve"].take([0, int(np.searchsorted(run.rows["step"], since))]).max()
    now, learner = run.metrics()["rms_ve"], run.current.learner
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
    return _smaller_step_size(run, evidence)


_CHECKS: dict[type[Run], tuple[Callable[[Any], Diagnosis | None], ...]] = {
    OnlineRun: (_damaged, _exploding, _no_exploration, _short_discount, _too_fine, _goal_unseen),
    BatchRun: (_singular, _short_discount, _batch_failure),
    ChainRun: (_growing_weights,),
}
