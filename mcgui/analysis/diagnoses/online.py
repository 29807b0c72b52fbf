"""Why an agent that learns action values fails on the car."""

import numpy as np

from mcgui.analysis.diagnoses.base import Check, Diagnosis, short_discount, smaller_step_size, suited_step_size
from mcgui.core.capabilities import Has
from mcgui.envs.car import CarSettings
from mcgui.learners.parts.action_values import ActionValueSettings
from mcgui.training.config import narrowed
from mcgui.training.online import OnlineRun


def _learner(run: OnlineRun) -> ActionValueSettings:
    return narrowed(run.current.learner, ActionValueSettings)


def _recent_steps(run: OnlineRun) -> float:
    """The mean length of the latest episodes, or the present one's if that is longer."""
    return max(float(run.rows["steps"][-10:].mean()) if run.row_count else 0.0, float(run.time))


def _exploding(run: OnlineRun) -> Diagnosis | None:
    error, learner = run.latest_error, _learner(run)
    if run.outcome != "diverged" and error < run.error_ceiling * 1e-5:
        bold = learner.step_size > 3 * suited_step_size(run) and run.row_count >= 30 and _recent_steps(run) > 600
        return smaller_step_size(run, f"Episodes still take {_recent_steps(run):,.0f} steps.") if bold else None
    evidence = f"The error δ has grown to {error:.2g}."
    if (
        learner.off_policy
        and run.current.features
        and learner.step_size <= suited_step_size(run)
        and learner.epsilon > 0
    ):
        evidence += (
            " The targets follow the greedy policy, the states follow the exploring one, and they share weights."
        )
        keys = {"learner.kind": "sarsa", "learner.epsilon": min(learner.epsilon, 0.1)}
        return Diagnosis("off-policy", "Off-policy bootstrapping is diverging", evidence, "Use Sarsa", keys)
    return smaller_step_size(run, evidence)


def _damaged(run: OnlineRun) -> Diagnosis | None:
    """The step size was lowered in mid-run, but too late."""
    first, env = narrowed(run.config.learner, ActionValueSettings).step_size, narrowed(run.current.env, CarSettings)
    if run.outcome == "diverged" or first <= max(_learner(run).step_size, 3 * suited_step_size(run)):
        return None
    values = run.action_values(run.plane.grid(30)) - _learner(run).initial_scale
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
    env, learner = narrowed(run.current.env, CarSettings), _learner(run)
    optimistic = env.step_reward - 0.5 * abs(env.shaping) < (1 - learner.discount) * learner.initial_scale - 1e-9
    stuck = run.successes <= run.row_count / 2 or _recent_steps(run) > 2000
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


def _unsuited_features(run: OnlineRun) -> Diagnosis | None:
    features = run.current.features
    if (
        not (features and features.learns_only_in_batches)
        or run.step < 50_000
        or run.rows["reached_goal"][-10:].sum() > 5
    ):
        return None
    evidence = (
        f"The car has reached the goal {run.successes:,} times in {run.step:,} steps. These features overlap so much "
        "that an update lowers the values of states never seen, so optimism does not lead there."
    )
    keys = {"features.kind": "fourier"}
    return Diagnosis("unsuited-features", "These features seldom learn online", evidence, "Use the Fourier basis", keys)


def _too_fine(run: OnlineRun) -> Diagnosis | None:
    features = run.current.features
    if not (features and features.sparse and run.progress >= 0.2 and _recent_steps(run) > 1000):
        return None
    usual = type(features)()
    updates = run.step * features.step_size_divisor / run.current.weight_count
    if features.size <= 2 * usual.size or updates / run.progress > 100:
        return None
    evidence = (
        f"Its {run.current.weight_count:,} weights have had {updates:.2g} updates each on average, "
        f"and episodes still take {_recent_steps(run):,.0f} steps."
    )
    keys = {f"features.{name}": value for name, value in usual.values().items()}
    return Diagnosis("too-fine", "The table is too fine for the budget", evidence, "Use coarser cells", keys)


def _goal_unseen(run: OnlineRun) -> Diagnosis | None:
    if run.successes or run.progress < 0.5 or not run.row_count:
        return None
    env = narrowed(run.current.env, CarSettings)
    furthest = run.plane.high[0] - run.plane.length[0] * np.argmax(run.visits[::-1].any(axis=1)) / len(run.visits)
    evidence = (
        f"All {run.row_count:,} episodes were cut off at {env.max_steps:,} steps, and the car got no further than "
        f"{furthest:.2f}. Until it arrives once, nothing says that the goal is worth reaching."
    )
    remedy, keys = "Restore the usual engine", {"env.force": 0.001, "env.gravity": 0.0025}
    if env.max_steps < 100_000 or (env.force, env.gravity) == tuple(keys.values()):
        limit = min(max(10 * env.max_steps, 5000), 10_000_000)
        remedy, keys = f"Allow {limit:,} steps", {"env.max_steps": limit}
    return Diagnosis("goal-unseen", "The goal was never seen within the step limit", evidence, remedy, keys)


CHECKS = [
    Check(Has.EPISODES | Has.ACTION_VALUES | Has.HILL, find)
    for find in (_damaged, _exploding, _no_exploration, _unsuited_features, short_discount, _too_fine, _goal_unseen)
]
