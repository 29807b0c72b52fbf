"""Why a learned policy stops trying: it has frozen, or it has found that standing still is free."""

from typing import Any

import numpy as np

from mcgui.analysis.diagnoses.base import Check, Diagnosis, smaller_step_size
from mcgui.core.capabilities import Has, narrowed
from mcgui.envs.car import COAST, CarSettings
from mcgui.training.online import OnlineRun

_LONG_ENOUGH = 30_000  # Steps without an arrival.


def _since_last_arrival(run: OnlineRun) -> int:
    """In steps. It looks back only so far, since it is asked many times a second."""
    rows = run.rows[-100_000:]
    arrivals = np.flatnonzero(rows["reached_goal"])
    failed = rows["steps"][arrivals[-1] + 1 if len(arrivals) else 0 :]
    return int(failed.sum()) + (run.time if run.under_way else 0)


def _critic_diverged(run: OnlineRun) -> Diagnosis | None:
    if run.outcome != "diverged":
        return None
    return smaller_step_size(run, f"The critic's error δ has grown to {run.latest_error:.2g}.")


def _standing_still(run: OnlineRun) -> Diagnosis | None:
    env, learner = narrowed(run.current.env, CarSettings), run.learner
    if env.shaping or env.step_reward < 0 or run.outcome == "diverged":
        return None
    worth_going = env.goal_reward > 100 * env.step_reward_scale
    if not worth_going or learner.initial_scale > env.goal_reward / 2 or run.setup.features.learns_only_in_batches:
        return None
    # Noise may still carry the car to the goal, so a run that goes on is given longer.
    if _since_last_arrival(run) < (_LONG_ENOUGH if run.outcome else 3 * _LONG_ENOUGH):
        return None
    if (chances := run.episode_so_far().chances) is not None and chances[:, COAST].mean() < 0.8:
        return None
    drive = run.drive()
    throttle = np.abs(drive.path[:-1, 2] - (0 if drive.ranged else COAST)).mean()
    if drive.reached_goal or throttle > 0.15:
        return None
    evidence = (
        f"The throttle costs fuel, and the goal has paid in only {run.successes:,} of {run.row_count:,} episodes. "
        f"The best policy now uses {throttle:.0%} of its throttle, and never arrives."
    )
    keys = {"learner.initial_value": env.goal_reward}
    if not drive.ranged:  # Coasting is free, so only a discount can wear the optimism down.
        keys["learner.discount"] = min(learner.discount, 0.99)
    return Diagnosis("standing-still", "The car has learned to stand still", evidence, "Start optimistic", keys)


def _frozen(run: OnlineRun) -> Diagnosis | None:
    if (stuck := _since_last_arrival(run)) < _LONG_ENOUGH or run.setup.features.learns_only_in_batches:
        return None
    lately, drive = run.episode_so_far().chances, run.drive()
    assert lately is not None
    # A policy with some doubt left may yet break free, so it is given far longer.
    certainty = lately.max(axis=1).mean()
    if drive.reached_goal or certainty < (0.75 if stuck >= 15 * _LONG_ENOUGH else 0.999):
        return None
    values, likeliest = run.learner.values(), run.current.env.action_names[lately[-1].argmax()]
    size = values["actor_step_size"]
    evidence = (
        f"The car has not arrived for {stuck:,} steps, and the policy is {certainty:.1%} certain of its actions: "
        f"here, of {likeliest}. Large updates made it certain too soon, and now it hardly tries others."
    )
    # The seed is named so that the run starts again: smaller steps cannot thaw it.
    keys: dict[str, Any] = {"run.seed": run.seed}
    if not values.get("baseline", True):
        keys["learner.baseline"], size = True, 5 * size
    suited = run.current.changed(keys).learner.suited_to(run.setup)["actor_step_size"]
    keys["learner.actor_step_size"] = smaller = float(f"{min(suited, size / 5):.1g}")
    remedy = "Use a baseline" if "learner.baseline" in keys else f"Start again with αθ = {smaller:g}"
    return Diagnosis("frozen", "The policy has frozen on a bad action", evidence, remedy, keys)


CHECKS = [
    Check(Has.EPISODES | Has.LINEAR | Has.STATE_VALUES, _critic_diverged),
    Check(Has.EPISODES | Has.LINEAR | Has.HILL | Has.JUDGED_BY_RETURN, _standing_still),
    Check(Has.EPISODES | Has.PROBABILITIES | Has.ENTROPY | Has.HILL, _frozen),
]
