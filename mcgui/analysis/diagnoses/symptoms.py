"""Whether a run is failing, and what can be seen of that. Nothing here claims a cause."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mcgui.analysis.chains import expected_update, solutions
from mcgui.analysis.diagnoses.problem_facts import drive_length, possible_values, rocking
from mcgui.core.capabilities import Has
from mcgui.core.parameters import as_pair
from mcgui.core.records import Array
from mcgui.envs.base import ProblemSettings
from mcgui.envs.car import COAST
from mcgui.learners.parts.derivation import number
from mcgui.learners.parts.weights import Weights
from mcgui.training.chains import ChainRun
from mcgui.training.config import Config
from mcgui.training.online import training_rows
from mcgui.training.run import Run

ARRIVING = 0.75  # The share of episodes that must reach the goal.
SLOW = 4  # A longer mean episode is slow. This and the next two are in rocking drives.
STUCK = 40  # A longer episode is going nowhere, and a shorter run says nothing about its learner.
PATIENCE = 4000  # A longer run is judged even if most of its budget is left.
_SEARCHED = 20_000  # The latest episodes, in mid-run. The window asks many times a second, so the cost needs a bound.

Figures = Mapping[str, float]  # How a run did, by the names that docs/diagnoses.md lists.


class Symptom(NamedTuple):
    """What is wrong with a run: a name for programs, a headline, and the numbers that show it."""

    name: str
    title: str
    evidence: str

    @property
    def is_numerical(self) -> bool:
        """Whether this symptom is in the learned values, such as divergence, and not only in poor episodes."""
        return self.name in ("diverged", "singular", "impossible", "growing")


@dataclass(frozen=True)
class Failure:
    """A failing run's symptom, with all that is needed to try remedies while the run itself goes on untouched."""

    symptom: Symptom
    figures: Figures
    config: Config  # The values now in force, without edits.
    seed: int
    start: Weights | None = field(compare=False)  # The loaded weights that the run began from.
    was_edited: bool
    has_ended: bool

    @property
    def drives_poorly(self) -> bool:
        """Whether the failing run's episodes are poor, whether or not its values went wrong too."""
        return not self.symptom.is_numerical or shortfall(self.config.env, self.figures) is not None


def find_failure(run: Run) -> Failure | None:
    """How a run is failing, or None if it is not. It is quick enough to ask for every frame."""
    with np.errstate(all="ignore"):
        if not (symptom := find_symptom(run)):
            return None
        was_edited = _last_edit(run.config, run.step) > 0
        return Failure(symptom, performance_of(run), run.current, run.seed, run.start, was_edited, bool(run.outcome))


def find_symptom(run: Run) -> Symptom | None:
    """The most serious symptom of failure that a run shows, or None if it is doing well."""
    if run.outcome in ("diverged", "singular"):
        return _stopped(run)
    if run.step == 0 or (Has.OWN_CODE in run.offers and not run.outcome):
        return None
    if isinstance(run, ChainRun):
        return _growing_error(run) if Has.LINEAR in run.offers else None
    if Has.EPISODES in run.offers:
        return _online_symptom(run)
    # A batch method's early rounds are often wild, so it is judged at its end.
    return _batch_symptom(run) if run.outcome else None


def performance_of(run: Run) -> Figures:
    """A run's recent success rate, steps and return. A run that has diverged or is singular has none."""
    if run.outcome in ("diverged", "singular"):
        return {}
    if Has.CHAIN in run.offers:
        return {"rms_ve": float(run.rows["rms_ve"][-1])}
    figures = _value_range(run)
    if Has.EPISODES not in run.offers:
        return figures | _greedy_figures(run.metrics())
    recent, unfinished = _recent_episodes(run.config, run.rows, run.step), run.time * run.under_way
    if unfinished > STUCK * drive_length(run.current.env) or not len(recent):
        figures["unfinished"] = unfinished
    return figures | _episode_figures(recent) | {"longest": max(int(run.rows["steps"][10:].max(initial=0)), unfinished)}


def shortfall(env: ProblemSettings, figures: Figures, drives: str = "the drives", slack: float = 1) -> Symptom | None:
    """The symptom of failure if these scores show few successes, a low return or long episodes. `slack` eases it."""
    if Has.HILL not in env.offers or "success" not in figures:  # Nothing says how well another problem can be done.
        return None
    if (success := figures["success"]) < ARRIVING / slack:
        title = "The car often fails to arrive" if success else "The car does not arrive"
        return Symptom("not-arriving", title, f"Of {drives}, {percentage(success)} reached the goal.")
    if not (drive := rocking(env)):
        return None
    if Has.JUDGED_BY_RETURN in env.offers:
        earned, fair = figures["return"], drive.episode_return
        evidence = f"The mean return of {drives} is {number(earned, 3)}, where rocking the car earns {number(fair, 3)}."
        is_low = earned < (fair / (2 * slack) if fair > 0 else fair * SLOW * slack)
        return Symptom("low-return", "The car earns little", evidence) if is_low else None
    evidence = f"The mean length of {drives} is {figures['steps']:,.0f} steps, where rocking takes {drive.steps:,}."
    return Symptom("slow", "The car is slow", evidence) if figures["steps"] > slack * SLOW * drive_length(env) else None


def percentage(share: float) -> str:
    """A share in whole percent, which reads 0% or 100% only if it is exactly that."""
    return f"{min(max(share, 0.01), 0.99) if 0 < share < 1 else share:.0%}"


def drives_clearly_better(new: Figures, old: Figures) -> bool:
    """Whether `new` figures beat `old`: a success rate higher by 0.5, or mostly successes in under half the steps."""
    success, old_steps = new.get("success", 0), old.get("steps", old.get("unfinished", 0))
    return success >= old.get("success", 0) + 0.5 or (success >= ARRIVING and new["steps"] < old_steps / 2)


def poor_driving(
    config: Config,
    rows: Array,
    step: int,
    metrics: Callable[[], Figures] | None,
    slack: float = 1,
    unfinished: int | None = None,
) -> Symptom | None:
    """The symptom of failure if a run's latest episodes are poor, judged from its log and final metrics alone.

    `metrics` gives the greedy drives of a run that has ended. One that meets its pass mark is not driving poorly.
    `unfinished` is the steps of the episode under way. Without it all rows are summed, which is too slow for a frame.
    """
    current = config.at_step(step)
    if Has.HILL not in config.offers:
        return None
    if Has.EPISODES not in config.offers:
        symptom = metrics and shortfall(current.env, _greedy_figures(metrics()), "the greedy drives", slack)
    else:
        recent, stuck = _recent_episodes(config, rows, step), STUCK * drive_length(current.env)
        if len(recent) < 10 and step - _last_edit(config, step) < stuck:
            return None
        kind = "training episode" if len(training_rows(rows)) < len(rows) else "episode"
        these = f"the last {kind}" if len(recent) == 1 else f"the last {len(recent):,} {kind}s"
        symptom = shortfall(current.env, _episode_figures(recent), these, slack)
        if symptom and Has.SCRIPT in config.offers and len(tests := _final_tests(rows)):
            # It may explore to the end of training, and still have learned well.
            symptom = shortfall(current.env, _episode_figures(tests), slack=slack) and symptom
        unfinished = step - int(rows["steps"].sum()) if unfinished is None else unfinished
        if not symptom and unfinished > stuck:
            evidence = f"Episode {len(rows) + 1:,} has lasted {unfinished:,} steps."
            symptom = Symptom("stuck", "The car is not finding the goal", evidence)
    if symptom and metrics and current.pass_mark is not None and metrics()["greedy_return"] >= current.pass_mark:
        return None
    return symptom


def trap(config: Config, rows: Array, unfinished: int = 0, first: int = 0) -> Symptom | None:
    """The symptom "trapped", if an episode from index `first` on is far longer than ten good ones before it."""
    if (Has.HILL | Has.EPISODES) not in config.offers or Has.JUDGED_BY_RETURN in config.offers:
        return None
    steps, length = np.append(rows["steps"][first:], unfinished), drive_length(config.env)
    long = np.flatnonzero(steps > STUCK * length)
    for place in long[np.argsort(-steps[long], kind="stable")][:20]:
        index = first + place
        before = rows[max(index - 10, 0) : index]
        if len(before) < 10 or before["reached_goal"].mean() <= ARRIVING:
            continue
        if (usual := np.median(before["steps"])) < min(SLOW * length, steps[place] / STUCK):
            verb, lasted = ("is", "has lasted") if index == len(rows) else ("was", "lasted")
            evidence = f"That episode {lasted} {steps[place]:,} steps, where the ten before took about {usual:,.0f}."
            return Symptom("trapped", f"The car {verb} trapped in episode {index + 1:,}", evidence)
    return None


def _stopped(run: Run) -> Symptom:
    """The symptom of a run that stopped early, by diverging or on a singular system."""
    when = f"at {run.step_name} {run.step:,}"
    if run.outcome == "singular":
        evidence = f"The system is singular: its condition number is {run.rows[-1]['condition']:.2g}."
        return Symptom("singular", f"Stopped {when}", evidence)
    if Has.OWN_CODE in run.offers:
        evidence = "The agent's weights have grown without bound, as a wrong sign or a large step size can make them."
    elif Has.ITERATIONS in run.offers:
        evidence = f"The last iteration changed the values by {_size(run.rows[-1]['change'])}."
    elif Has.EPISODES in run.offers:
        evidence = f"The error δ has grown to {_size(run.latest_error)}."
    else:
        evidence = f"The value error has grown from {run.rows['rms_ve'][0]:.3g} to {_size(run.rows['rms_ve'][-1])}."
    return Symptom("diverged", f"Diverged {when}", evidence)


def _size(value: float) -> str:
    """A magnitude as text with two digits, or in words if it has overflowed."""
    return f"{value:.2g}" if np.isfinite(value) else "more than a number can hold"


def _last_edit(config: Config, step: int) -> int:
    """The step of the latest mid-run edit up to this step, or 0."""
    return max((edit.step for edit in config.edits if edit.step <= step), default=0)


def _recent_episodes(config: Config, rows: Array, step: int) -> Array:
    """The last tenth of the episodes, from 10 to 200 of them, but none that began before the latest edit."""
    count = min(max(len(training_rows(rows)) // 10, 10), 200)
    if Has.SCRIPT in config.offers:  # Its test episodes say nothing of how training is going.
        return training_rows(rows[np.cumsum(rows["steps"]) - rows["steps"] >= _last_edit(config, step)])[-count:]
    recent = rows[-count:]
    if not (edited_at := _last_edit(config, step)):
        return recent
    return recent[rows["steps"].sum() - np.cumsum(recent["steps"][::-1])[::-1] >= edited_at]


def _final_tests(rows: Array) -> Array:
    """The test episodes that follow a script's last training episode."""
    return rows[np.flatnonzero(rows["test"] == 0).max(initial=-1) + 1 :]


def _episode_figures(rows: Array) -> dict[str, float]:
    """The mean success, steps and return of these episodes."""
    columns = {"success": "reached_goal", "steps": "steps", "return": "return"}
    return {name: float(rows[column].mean()) for name, column in columns.items()} if len(rows) else {}


def _greedy_figures(metrics: Figures) -> dict[str, float]:
    """The greedy policy's success, steps and return, from a run's metrics."""
    return {name: metrics[f"greedy_{name}"] for name in ("success", "steps", "return")}


def _online_symptom(run: Run) -> Symptom | None:
    env, is_own = run.current.env, Has.OWN_CODE in run.offers
    recent = _recent_episodes(run.config, run.rows, run.step)
    first = 0 if run.outcome else max(run.row_count - _SEARCHED, 0)
    unfinished = run.time * run.under_way
    trapped = trap(run.current, run.rows, unfinished, first)
    # Every run begins badly, so one that goes on has a lower bar. A user's agent is slow to drive, and may fail at it.
    metrics = run.metrics if run.outcome and not is_own else None
    poor = poor_driving(run.config, run.rows, run.step, metrics, 1 if run.outcome else 2, unfinished)
    # Where a car's episodes are good, stray values do no harm.
    is_doing_well = Has.HILL in run.offers and len(recent) >= 10 and not (poor or trapped)
    if not is_doing_well and (impossible := _impossible_values(run, margin=3)):
        return impossible
    if frozen := _frozen_policy(run):
        return frozen
    if not poor or not (run.outcome or _is_overdue(run, recent)) or (trapped and poor.name == "stuck"):
        return trapped
    if trapped and not shortfall(env, _episode_figures(np.sort(recent, order="steps")[:-1])):  # One episode did it.
        return trapped
    return _collapse(run, recent, poor, first) or (None if is_own else _standing_still(run, poor)) or poor


def _is_overdue(run: Run, recent: Array) -> bool:
    """Whether an unfinished run should be doing well by now: it is late, not improving, and ε has stopped falling."""
    since_edit = run.step - _last_edit(run.config, run.step)
    if run.progress < 0.5 and since_edit < PATIENCE * drive_length(run.current.env):
        return False
    if run.row_count < 20 or len(recent) < 2:
        return True
    earlier = run.rows[run.row_count // 2 - len(recent) // 2 :][: len(recent)]
    more_arrive = recent["reached_goal"].mean() > earlier["reached_goal"].mean() + 0.1
    are_shorter = recent["steps"].mean() < 0.75 * earlier["steps"].mean()
    return not (more_arrive or are_shorter or 0.01 < recent["epsilon"][-1] < recent["epsilon"][0])


def _collapse(run: Run, recent: Array, poor: Symptom, first: int) -> Symptom | None:
    """The symptom "collapse", if an earlier stretch of episodes was short and clearly better than the recent ones."""
    size = max(len(recent), 10)
    earlier = run.rows[first : run.row_count - len(recent)]
    if len(earlier) < size or len(training_rows(run.rows)) < run.row_count:  # Tests may well beat training.
        return None
    totals = np.cumsum(np.pad([earlier["reached_goal"], earlier["steps"]], ((0, 0), (1, 0))), axis=1)
    arrivals, steps = totals[:, size:] - totals[:, :-size]
    at = int(np.argmin(steps - arrivals * (steps.max() + 1)))  # The most arrivals, and among those the fewest steps.
    best = _episode_figures(earlier[at : at + size])
    if best["steps"] > SLOW * drive_length(run.current.env) or not drives_clearly_better(best, performance_of(run)):
        return None
    episodes = f"episodes {first + at + 1:,} to {first + at + size:,}"
    evidence = f"In {episodes}, {percentage(best['success'])} arrived; mean steps {best['steps']:,.0f}. {poor.evidence}"
    return Symptom("collapse", "It learned, and then got worse", evidence)


def _standing_still(run: Run, poor: Symptom) -> Symptom | None:
    """The symptom of failure if the continuous car's greedy policy saves fuel by hardly using the throttle."""
    if Has.JUDGED_BY_RETURN not in run.offers or poor.name != "not-arriving":
        return None
    drive = run.drive()
    throttle = np.abs(drive.path[:-1, 2] - (0 if drive.ranged else COAST)).mean()
    evidence = f"{poor.evidence} The greedy policy uses {throttle:.0%} of the throttle."
    is_still = throttle <= 0.15 and not drive.reached_goal
    return Symptom("standing-still", "The car hardly uses its throttle", evidence) if is_still else None


def _frozen_policy(run: Run) -> Symptom | None:
    """The symptom of failure if a learned policy has long missed the goal and is too deterministic to explore."""
    if (Has.PROBABILITIES | Has.HILL | Has.LINEAR) not in run.offers:
        return None
    rows = run.rows[-_SEARCHED:]
    arrivals = np.flatnonzero(rows["reached_goal"])
    failing = int(rows["steps"][arrivals[-1] + 1 if len(arrivals) else 0 :].sum()) + run.time * run.under_way
    if failing < 30_000 or (chances := run.episode_so_far().chances) is None:
        return None
    if chances.max(axis=1).mean() < 0.999 or run.drive().reached_goal:
        return None
    evidence = f"The car has not arrived in the last {failing:,} steps, and its latest actions were 99.9% certain."
    return Symptom("frozen", "The policy has frozen", evidence)


def _batch_symptom(run: Run) -> Symptom | None:
    if impossible := _impossible_values(run, margin=0.5):
        return impossible
    poor, rows = poor_driving(run.config, run.rows, run.step, run.metrics), run.rows
    quick = rows[
        (rows["reached_goal"] > 0) & (rows["steps"] <= min(SLOW * drive_length(run.current.env), run.drive_limit))
    ]
    if not poor or rows[-1]["reached_goal"] or not len(quick):
        return poor
    best = quick[quick["steps"].argmin()]
    evidence = f"After iteration {best['iteration']:,} it arrived from the usual start in {best['steps']:,} steps."
    return Symptom("collapse", "It learned, and then got worse", f"{evidence} {poor.evidence}")


def _value_range(run: Run) -> dict[str, float]:
    """The lowest and highest action value. Online, only visited states count: elsewhere a fit may say anything."""
    if Has.ACTION_VALUES not in run.offers or Has.OWN_CODE in run.offers:
        return {}
    states = run.plane.grid(30) if run.visits is None else run.plane.grid(20)[run.visits[1::3, 1::3] > 0]
    values = run.action_values(states) if len(states) else np.zeros(0)
    return {"lowest_value": float(values.min()), "highest_value": float(values.max())} if values.size else {}


def _impossible_values(run: Run, margin: float) -> Symptom | None:
    """The symptom of failure if learned action values lie outside the possible range by `margin` times its width."""
    env, features, is_online = run.current.env, run.current.features, Has.EPISODES in run.offers
    # Loaded weights may have been learned under other rewards.
    if (is_online and run.start is not None) or not (found := _value_range(run)):
        return None
    least, most = found.values()
    edited = (each.value for each in run.config.edits if each.key == "learner.discount" and each.step <= run.step)
    lowest, highest = possible_values(env, max([run.config.learner.discount, *edited]))
    span = highest - lowest if np.isfinite(highest - lowest) else env.reward_scale * drive_length(env)
    # An endless sum bounds nothing, but no run has met more rewards than it has made steps.
    met = env.reward_scale * run.step if is_online else np.inf
    floor, ceiling = lowest if np.isfinite(lowest) else -met, highest if np.isfinite(highest) else met
    # The first values may be impossible on purpose, and a range of them adds up over dense features.
    initial = run.current.learner.values().get("initial_value", 0.0)
    terms = features.size if features and not features.sparse and isinstance(initial, tuple) else 1
    allowed = margin * (max(span, env.reward_scale) + terms * max(map(abs, as_pair(initial))))
    if not span or max(floor - least, 0) + max(most - ceiling, 0) <= allowed:
        return None
    low, high = possible_values(env, run.current.learner.discount)
    if np.isfinite(high - low):
        reason = f"where only {number(low, 3)} to {number(high, 3)} are possible"
    elif most > high or least < low:
        reason = f"where none {f'above {number(high, 3)}' if most > high else f'below {number(low, 3)}'} is possible"
    else:
        reason = "which is more than all the rewards so far could add up to"
    evidence = f"Action values of {number(least, 3)} and {number(most, 3)} occur, {reason}."
    return Symptom("impossible", "The values are impossible", evidence)


def harmless_error(run: ChainRun) -> float:
    """The largest value error on a chain that is not a failure: the initial error, or the true values' size."""
    rows = run.rows
    first, at_edit = rows["rms_ve"].take([0, int(np.searchsorted(rows["step"], _last_edit(run.config, run.step)))])
    return float(max(first, at_edit, np.abs(run.true_values).max(), np.abs(run.model.mean_rewards).max(), 1e-9))


def _growing_error(run: ChainRun) -> Symptom | None:
    """The symptom "growing", if the value error tripled under an unstable update, or is 100 times any expected."""
    errors, harmless = run.rows["rms_ve"], harmless_error(run)
    if errors[-1] <= 3 * harmless:
        return None
    update = expected_update(run.current)
    if not update or update.is_stable:
        if update:  # A rise that the expected update takes back is no failure. After an edit it starts from higher up.
            harmless *= max(update.error_curve[1].max() / (errors[0] or harmless), 1)
        if fixed_point := solutions(run.current).fixed_point:
            harmless = max(harmless, fixed_point.rms_ve)
        if errors[-1] <= 100 * harmless or (update and run.learner.expected):
            return None
    return Symptom("growing", "The value error has grown", f"The error went from {errors[0]:.3g} to {errors[-1]:.3g}.")
