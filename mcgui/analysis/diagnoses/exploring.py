"""Why an online run does not find the goal, whether it learns values or a policy."""

import numpy as np

from mcgui.analysis.diagnoses.base import Diagnosis
from mcgui.analysis.diagnoses.causes import car_of, longer_limit
from mcgui.analysis.diagnoses.failing import drive_length
from mcgui.core.capabilities import Has
from mcgui.envs.car import COAST
from mcgui.training.online import OnlineRun

LONG_ENOUGH = 30_000  # Steps without an arrival.


def since_last_arrival(run: OnlineRun) -> int:
    """In steps. It looks back only so far, since it is asked many times a second."""
    rows = run.rows[-100_000:]
    arrivals = np.flatnonzero(rows["reached_goal"])
    failed = rows["steps"][arrivals[-1] + 1 if len(arrivals) else 0 :]
    return int(failed.sum()) + (run.time if run.under_way else 0)


def standing_still(run: OnlineRun) -> Diagnosis | None:
    env, learner = car_of(run), run.learner
    if (Has.LINEAR | Has.JUDGED_BY_RETURN) not in run.offers or env.shaping or env.step_reward < 0:
        return None
    worth_going = env.goal_reward > 100 * env.step_reward_scale
    if not worth_going or learner.initial_scale > env.goal_reward / 2 or since_last_arrival(run) < LONG_ENOUGH:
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


def unsuited(run: OnlineRun) -> Diagnosis | None:
    features = run.current.features
    if not (features and features.learns_only_in_batches):
        return None
    evidence = (
        "They overlap so much that an update lowers the values of states never seen, so optimism does not lead "
        "there. Batch methods can use them."
    )
    keys = {"features.kind": "tiles"}
    return Diagnosis("unsuited-features", "These features seldom learn online", evidence, "Use tiles", keys)


def goal_unseen(run: OnlineRun) -> Diagnosis | None:
    env, length = car_of(run), drive_length(run.current.env)
    if run.successes or not (run.outcome and run.row_count) or env.step_limit > 10 * length or env.step_reward >= 0:
        return None
    evidence = f"In the whole run, none has arrived within the limit of {env.step_limit:,} steps."
    return Diagnosis("goal-unseen", "The goal was never seen", evidence, *longer_limit(run, 40 * length))
