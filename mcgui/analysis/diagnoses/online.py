"""Why an agent that learns action values fails."""

from typing import Any

import numpy as np

from mcgui.analysis.diagnoses.base import Check, Diagnosis, suited_step_size
from mcgui.analysis.diagnoses.causes import (
    OF_THE_PROBLEM,
    Cause,
    car_of,
    explained,
    is_table,
    short_discount,
    short_limit,
    unexplained,
    usual_features,
)
from mcgui.analysis.diagnoses.exploring import goal_unseen, standing_still, unsuited
from mcgui.analysis.diagnoses.failing import Symptom, drive_length, online_failure, recent_episodes
from mcgui.analysis.diagnoses.traps import trap
from mcgui.analysis.diagnoses.yardsticks import rocking
from mcgui.core.capabilities import Has, narrowed
from mcgui.core.derivation import number
from mcgui.core.records import Array
from mcgui.learners.parts.action_values import ActionValueSettings
from mcgui.training.online import OnlineRun

_SETTLED = 400  # Visits to each weight. A table on `gymnasium` needs about this many.


def _learner(run: OnlineRun) -> ActionValueSettings:
    return narrowed(run.current.learner, ActionValueSettings)


def _recent(run: OnlineRun) -> Array:
    return recent_episodes(run.config, run.rows, run.step, run.time if run.under_way else 0)


def _level(run: OnlineRun, name: str, value: float) -> dict[str, Any]:
    """The keys that hold ε or α at one value, with no schedule."""
    now = run.learner.values()
    level = {f"{name}_decay": 1.0, f"{name}_episodes": 0, f"{name}_steps": 0}
    keys = {name: value} | {key: each for key, each in level.items() if now.get(key, each) != each}
    return {f"learner.{key}": each for key, each in keys.items()}


def _visits(run: OnlineRun) -> float:
    """To each weight, on average. Where every step moves them all, it is the steps for each."""
    features = run.current.features
    return run.step * (features.step_size_divisor if features else 1) / run.current.weight_count


def _largest_step_size(run: OnlineRun) -> float:
    """So far, under the present values. A schedule's line may rise."""
    learner = run.learner
    done = min(run.row_count / learner.step_size_episodes, 1) if learner.step_size_episodes else 0
    return learner.step_size + max(learner.step_size_final - learner.step_size, 0) * done


def _smaller_step_size(run: OnlineRun) -> Diagnosis:
    size, suited = _largest_step_size(run), suited_step_size(run)
    smaller = float(f"{min(suited, size / 3):.1g}")
    keys = {"learner.step_size": smaller}
    if run.learner.step_size_final > smaller:
        keys["learner.step_size_final"] = smaller
    evidence = f"α has been as high as {size:.3g}" + (
        f", where {suited:g} suits this learner." if size > suited else "."
    )
    return Diagnosis("step-size", "The step size is too large", evidence, f"Use α = {smaller:g}", keys)


def _damaged(run: OnlineRun) -> Diagnosis | None:
    """The step size was lowered in mid-run, but too late."""
    size, suited, env = _largest_step_size(run), suited_step_size(run), run.current.env
    sizes = [each.value for each in run.config.edits if each.key == "learner.step_size" and each.step <= run.step]
    earlier = max([run.config.learner.values()["step_size"], *sizes])
    if size > 1.5 * suited or earlier <= 2 * suited:
        return None
    values = run.action_values(run.plane.grid(30))
    furthest = values.flat[np.abs(values).argmax()]
    if abs(furthest - run.learner.initial_scale) < 10 * drive_length(env) * env.reward_scale:
        return None
    evidence = (
        f"α was {earlier:g} before it was lowered, and some values are as far out as {number(furthest, 2)}. "
        "Rewind further, or start again."
    )
    keys = {"learner.step_size": run.learner.step_size}
    return Diagnosis("damaged", "The earlier step size has damaged the weights", evidence, "Start again", keys)


def _exploding(run: OnlineRun) -> Diagnosis | None:
    if damaged := _damaged(run):
        return damaged
    learner, size, suited = _learner(run), _largest_step_size(run), suited_step_size(run)
    shares_weights = run.current.features and not is_table(run)
    if learner.off_policy and shares_weights and size <= suited and max(learner.epsilon, learner.epsilon_final) > 0:
        evidence = "The targets follow the greedy policy, the states follow the exploring one, and they share weights."
        keys = {"learner.kind": "sarsa", "learner.epsilon": min(learner.epsilon, 0.1)}
        return Diagnosis("off-policy", "Off-policy bootstrapping is diverging", evidence, "Use Sarsa", keys)
    return _smaller_step_size(run) if run.outcome == "diverged" or size > suited else None


def _step_size(run: OnlineRun) -> Diagnosis | None:
    recent, suited, features = _recent(run), suited_step_size(run), run.current.features
    if not len(recent):
        return None
    size = float(recent["step_size"][-1]) * (features.step_size_divisor if features else 1)
    if size > 3 * suited:
        return _smaller_step_size(run)
    if size > suited / 15 or not features:  # The networks' own schedules end very low.
        return None
    evidence = f"In the last episode α was {size:.2g}, where {suited:g} suits this learner."
    keys = _level(run, "step_size", suited)
    return Diagnosis("small-steps", "The step size is too small", evidence, f"Use α = {suited:g}", keys)


def _too_random(run: OnlineRun) -> Diagnosis | None:
    recent = _recent(run)
    if not len(recent) or (epsilon := float(recent["epsilon"].min())) < 0.4:
        return None
    evidence = f"ε was {epsilon:.2g} or more, and random actions undo the swing that the car needs."
    return Diagnosis(
        "too-random", "Too many actions are random", evidence, "Use ε = 0.05", _level(run, "epsilon", 0.05)
    )


def _no_optimism(run: OnlineRun) -> Diagnosis | None:
    env, learner = car_of(run), _learner(run)
    initial, discount = learner.initial_scale, learner.discount
    if "initial_value" not in learner.parameters() or run.start is not None or env.shaping:
        return None
    if env.step_reward < (1 - discount) * initial - 1e-9:
        return None
    hopeful = max(env.goal_reward, 0.0)
    keys: dict[str, Any] = {"learner.initial_value": hopeful}
    if env.step_reward >= 0:  # Then only a discount makes a step lower a value.
        keys["learner.discount"] = min(discount, 0.99)
    if env.step_reward >= (1 - keys.get("learner.discount", discount)) * hopeful:
        return None
    evidence = (
        f"The values started at about {number(initial)}, and at γ = {discount:g} standing still does not lower them. "
        f"The car has seen {np.mean(run.visits > 0):.0%} of the state space."
    )
    return Diagnosis("exploration", "Nothing draws the car to new states", evidence, "Start optimistic", keys)


def _unexplored(run: OnlineRun) -> Diagnosis | None:
    return standing_still(run) or _no_optimism(run)


def _resolution(run: OnlineRun) -> Diagnosis | None:
    features = run.current.features
    if not (features and features.sparse):
        return None
    cells, usual = (each.size / each.step_size_divisor for each in (features, type(features)()))
    if features.size < type(features)().size / 4 and cells < 100:
        evidence = f"With only {features.size:,} features, states that need different actions look the same."
        return Diagnosis("too-coarse", "The cells are too coarse", evidence, "Use finer cells", usual_features(run))
    if cells <= 3 * usual or _visits(run) / run.progress > 200:
        return None
    evidence = f"Its {run.current.weight_count:,} weights have had {_visits(run):.3g} visits each on average."
    title = "The cells are too fine for the budget"
    return Diagnosis("too-fine", title, evidence, "Use coarser cells", usual_features(run))


def _limit_taken_for_goal(run: OnlineRun) -> Diagnosis | None:
    recent, env = _recent(run), car_of(run)
    if not run.learner.limit_is_terminal or env.step_reward >= 0 or recent["reached_goal"].all():
        return None
    evidence = "Wherever an episode is cut off, the learner is told that no more cost follows, so it is drawn there."
    keys = {"learner.limit_is_terminal": False}
    return Diagnosis("limit-as-goal", "The step limit is mistaken for the goal", evidence, "Look past the limit", keys)


def _short_budget(run: OnlineRun) -> Diagnosis | None:
    budget = run.config.run
    if not run.outcome or not run.current.features or _visits(run) > _SETTLED or run.row_count < budget.budget:
        return None
    episodes = min(max(10 * budget.budget, 500), budget.largest_budget)
    evidence = f"It has had {run.step:,} steps for {run.current.weight_count:,} weights."
    keys = {"run.episodes": episodes} | ({"run.steps": 0} if run.current.flat()["run.steps"] else {})
    return Diagnosis("budget", "The run was too short", evidence, f"Make {episodes:,} episodes", keys)


def _too_short_when_mended(run: OnlineRun) -> Diagnosis | None:
    """Under a tight limit, even sound values need many episodes before any arrives."""
    features, env = run.current.features, run.current.env
    if not (features and features.sparse) or short_limit(run) or env.step_limit > 3 * drive_length(env):
        return None
    usual = type(features)()
    needed = _SETTLED / 4 * usual.size * env.action_count / usual.step_size_divisor
    return _short_budget(run) if run.step < needed else None


_OF_THE_LEARNER: tuple[Cause, ...] = (
    _damaged,
    unsuited,
    _unexplored,
    short_discount,
    _step_size,
    _too_random,
    _resolution,
)


def _of_poor_episodes(run: OnlineRun) -> list[Cause]:
    """The causes to look for, with the likeliest first."""
    drive, limit = rocking(run.current.env), run.current.env.step_limit
    causes = [*OF_THE_PROBLEM, *_OF_THE_LEARNER]
    # The mistake does its harm where the values have settled, and the goal could be reached in time.
    if drive and drive.steps <= limit and (_visits(run) > _SETTLED / 3 or run.step > 300_000):
        is_alone = not any(cause(run) for cause in _OF_THE_LEARNER)
        causes.insert(0 if is_alone else len(causes), _limit_taken_for_goal)
    return causes


def _diagnose(run: OnlineRun) -> Diagnosis | None:
    trapped = trap(run)
    failure = online_failure(run, trapped is not None)
    if failure and failure.symptom is not Symptom.POOR:
        return explained(run, failure, [_exploding]) or trapped or unexplained(run, failure)
    if not failure or Has.HILL not in run.offers:
        return trapped
    causes = _of_poor_episodes(run)
    if any(cause(run) for cause in causes):
        return explained(run, failure, [*causes, _too_short_when_mended])
    causes = [_short_budget, _limit_taken_for_goal] if _short_budget(run) else [goal_unseen]
    return trapped or explained(run, failure, causes)


CHECKS = [Check(Has.EPISODES | Has.ACTION_VALUES, _diagnose)]
