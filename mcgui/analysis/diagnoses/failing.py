"""Whether a run on a plane is failing. No cause is looked for in one that is not."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from mcgui.analysis.diagnoses.yardsticks import possible_values, rocking
from mcgui.core.capabilities import Has
from mcgui.core.derivation import number
from mcgui.core.parameters import as_pair
from mcgui.core.records import Array
from mcgui.envs.base import ProblemSettings
from mcgui.training.batch import BatchRun
from mcgui.training.config import Config
from mcgui.training.control import ControlRun
from mcgui.training.online import OnlineRun

ARRIVING = 0.75  # The share of episodes that must reach the goal.
SLOW = 4  # In rocking drives, as are the next three.
STUCK = 40
FAIR_TRIAL = 40  # Fewer steps than these say nothing about a learner.
PATIENCE = 4000  # After these, a run is judged even if most of its budget is left.
USUAL_DRIVE = 125  # Steps, where rocking gives no measure.


class Symptom(Enum):
    STOPPED = auto()  # Diverged or singular.
    IMPOSSIBLE = auto()
    POOR = auto()  # It seldom arrives, is slow, or earns little.


class Failure(NamedTuple):
    symptom: Symptom
    evidence: str


def drive_length(env: ProblemSettings) -> int:
    """The unit of long and short. A start beside the goal does not make a learner's first wanderings shorter."""
    drive = rocking(env)
    return max(drive.steps, 50) if drive else USUAL_DRIVE


def last_edit(config: Config, step: int) -> int:
    return max((edit.step for edit in config.edits if edit.step <= step), default=0)


def recent_episodes(config: Config, rows: Array, step: int, under_way: int = 0) -> Array:
    """The last tenth, from 10 to 200 of them, but none that began before the latest edit."""
    recent = rows[-min(max(len(rows) // 10, 10), 200) :]
    since = np.cumsum(recent["steps"][::-1])[::-1] + under_way
    return recent[since <= step - last_edit(config, step)]


def _earns_enough(mean: float, fair: float, slack: float = 1) -> bool:
    return mean >= (fair / (2 * slack) if fair > 0 else fair * SLOW * slack)


def poor_episodes(env: ProblemSettings, recent: Array, slack: float = 1) -> str:
    """What is wrong with these episodes, if anything. `slack` lowers the bar by that factor."""
    count, drive = len(recent), rocking(env)
    if not count:
        return ""
    these = f"the last {count:,} episodes" if count > 1 else "the last episode"
    if Has.JUDGED_BY_RETURN in env.offers and drive:
        mean, fair = recent["return"].mean(), drive.episode_return
        if _earns_enough(mean, fair, slack):
            return ""
        return f"The mean return of {these} is {number(mean, 3)}, where rocking the car earns {number(fair, 3)}."
    if (arrived := int(recent["reached_goal"].sum())) < ARRIVING * count / slack:
        if count == 1:
            return "The last episode did not reach the goal."
        return f"{arrived or 'None'} of {these} reached the goal."
    if drive and (mean := recent["steps"].mean()) > slack * SLOW * drive_length(env):
        return f"The mean length of {these} is {mean:,.0f} steps, where rocking the car takes {drive.steps:,}."
    return ""


def online_failure(run: OnlineRun, trapped: bool = False) -> Failure | None:
    if run.outcome == "diverged":
        error = run.latest_error
        return Failure(
            Symptom.STOPPED, f"The error δ has grown {f'to {error:.2g}' if error < np.inf else 'too large'}."
        )
    env, length = run.current.env, drive_length(run.current.env)
    time = run.time if run.under_way else 0
    tried = run.step - last_edit(run.config, run.step)
    recent = recent_episodes(run.config, run.rows, run.step, time)
    poor = poor_episodes(env, recent, 1 if run.outcome else 2)  # One that goes on may yet get over the bar.
    if time > STUCK * length:
        poor = poor or f"Episode {run.episode:,} has lasted {time:,} steps."
    # Where the episodes are good, stray values do no harm.
    if (poor or len(recent) < 10 or trapped) and (impossible := _impossible_online(run)):
        return Failure(Symptom.IMPOSSIBLE, impossible)
    if not poor or (tried < FAIR_TRIAL * length and len(recent) < 10):
        return None
    is_late = run.progress >= 0.5 or tried >= PATIENCE * length
    is_due = run.outcome or (is_late and not (_is_improving(run, recent) or _is_still_exploring(run, recent)))
    return Failure(Symptom.POOR, poor) if is_due else None


def _is_still_exploring(run: OnlineRun, recent: Array) -> bool:
    """While a schedule is bringing ε down, poor episodes are part of the plan."""
    if Has.ACTION_VALUES not in run.offers or len(recent) < 2:
        return False
    return bool(0.01 < recent["epsilon"][-1] < recent["epsilon"][0])


def _is_improving(run: OnlineRun, recent: Array) -> bool:
    """Against as many episodes from when the run was half as old."""
    earlier = run.rows[run.row_count // 2 - len(recent) // 2 :][: len(recent)]
    if run.row_count < 20 or not len(recent):
        return False
    more_arrive = recent["reached_goal"].mean() > earlier["reached_goal"].mean() + 0.1
    return bool(more_arrive or recent["steps"].mean() < 0.75 * earlier["steps"].mean())


def _impossible_online(run: OnlineRun) -> str:
    """Only where it has been. Elsewhere a smooth function may say anything."""
    # Loaded weights may have been learned under other rewards.
    if run.start is not None or Has.ACTION_VALUES not in run.offers:
        return ""
    visited = run.visits[1::3, 1::3] > 0
    if not visited.any():
        return ""
    # A range of initial weights adds up over dense features.
    learner, features = run.learner, run.current.features
    initial = learner.values().get("initial_value", 0.0)
    terms = features.size if features and not features.sparse and isinstance(initial, tuple) else 1
    allowed = terms * max(map(abs, as_pair(initial)))
    return _impossible(run, run.plane.grid(len(visited))[visited], 3, allowed)


def _impossible(run: ControlRun, states: Array, margin: float, allowed: float = 0.0) -> str:
    """Values that lie outside the possible ones by `margin` times their span, and `allowed` more."""
    env, values = run.current.env, run.action_values(states)
    edited = (each.value for each in run.config.edits if each.key == "learner.discount" and each.step <= run.step)
    low, high = possible_values(env, run.current.learner.discount)
    lowest, highest = possible_values(env, max([run.config.learner.discount, *edited]))
    span = highest - lowest if np.isfinite(highest - lowest) else env.reward_scale * drive_length(env)
    # An endless sum bounds nothing, but no run has met more rewards than it has made steps.
    met = env.reward_scale * run.step if Has.EPISODES in run.offers else np.inf
    floor, ceiling = lowest if np.isfinite(lowest) else -met, highest if np.isfinite(highest) else met
    least, most = float(values.min()), float(values.max())
    if max(floor - least, 0) + max(most - ceiling, 0) <= margin * (max(span, env.reward_scale) + allowed) or not span:
        return ""
    found = f"The action values run from {number(least, 3)} to {number(most, 3)}"
    if np.isfinite(high - low):
        return f"{found}, where only {number(low, 3)} to {number(high, 3)} are possible."
    if most > high or least < low:
        side = f"above {number(high, 3)}" if most > high else f"below {number(low, 3)}"
        return f"{found}, where none {side} is possible."
    return f"{found}, which is more than all the rewards so far could add up to."


def batch_failure(run: BatchRun) -> Failure | None:
    """Early rounds are often wild, so it is judged at its end, or once it has had the usual number."""
    if run.outcome == "singular":
        return Failure(Symptom.STOPPED, f"The condition number is {run.rows[-1]['condition']:.2g}.")
    if run.outcome == "diverged":
        return Failure(Symptom.STOPPED, f"The last round changed the values by {run.rows[-1]['change']:.2g}.")
    if not run.outcome and run.step - last_edit(run.config, run.step) < run.learner.default_run["iterations"]:
        return None
    poor = _poor_drives(run) if run.outcome else ""
    if impossible := _impossible(run, run.plane.grid(30), 0.5):
        return Failure(Symptom.IMPOSSIBLE, f"{impossible} {poor}".strip())
    return Failure(Symptom.POOR, poor) if poor else None


def _poor_drives(run: BatchRun) -> str:
    env, metrics, drive = run.current.env, run.metrics(), rocking(run.current.env)
    if Has.JUDGED_BY_RETURN in run.offers and drive:
        mean, fair = metrics["greedy_return"], drive.episode_return
        if _earns_enough(mean, fair):
            return ""
        return f"The greedy policy earns {number(mean, 3)}, where rocking the car earns {number(fair, 3)}."
    if (share := metrics["greedy_success"]) < ARRIVING:
        starts = f"{share:.0%} of the starts" if share else "no start"
        return f"The greedy policy arrives from {starts} within {run.drive_limit:,} steps."
    if drive and (mean := metrics["greedy_steps"]) > SLOW * drive_length(env):
        return f"The greedy policy takes {mean:,.0f} steps, where rocking the car takes {drive.steps:,}."
    return ""


def trapped_episode(env: ProblemSettings, rows: Array) -> tuple[int, float] | None:
    """The index of the longest episode that dwarfs the ten before it, which mostly arrived; and their median."""
    if Has.JUDGED_BY_RETURN in env.offers:
        return None
    steps, length = rows["steps"], drive_length(env)
    long = np.flatnonzero(steps > STUCK * length)
    for index in long[np.argsort(-steps[long], kind="stable")][:20]:
        if usual := usual_length(env, rows[:index], steps[index]):
            return int(index), usual
    return None


def usual_length(env: ProblemSettings, before: Array, steps: int) -> float:
    """The median of the last ten episodes, if they were good and one of `steps` is a trap beside them. Else 0."""
    before, length = before[-10:], drive_length(env)
    if len(before) < 10 or steps <= STUCK * length:
        return 0.0
    usual = float(np.median(before["steps"]))
    return usual if usual < min(SLOW * length, steps / STUCK) and before["reached_goal"].mean() > ARRIVING else 0.0
