"""A car that had learned to drive, and then spent one episode going nowhere."""

from mcgui.analysis.diagnoses.base import Diagnosis
from mcgui.analysis.diagnoses.failing import drive_length, trapped_episode, usual_length
from mcgui.core.capabilities import Has
from mcgui.core.derivation import number
from mcgui.core.records import Array
from mcgui.training.config import Config
from mcgui.training.online import OnlineRun

REQUIRES = Has.EPISODES | Has.HILL
_REMEMBERED = 1000  # Episodes that are searched while a run goes on, so that a frame's cost has a bound.


def trap(run: OnlineRun) -> Diagnosis | None:
    if REQUIRES not in run.offers or Has.JUDGED_BY_RETURN in run.offers:
        return None
    if run.under_way and (usual := usual_length(run.current.env, run.rows, run.time)):
        positions = run.episode_so_far().path[:, 0]
        evidence = (
            f"It has lasted {run.time:,} steps, where the ten before took about {usual:,.0f}. For the last "
            f"{len(positions) - 1:,} the car has stayed between {number(positions.min(), 2)} and "
            f"{number(positions.max(), 2)}."
        )
        return _diagnosis(run.current, f"The car is trapped in episode {run.episode:,}", evidence)
    return past_trap(run.current, run.rows, 0 if run.outcome else max(run.row_count - _REMEMBERED, 0))


def past_trap(config: Config, rows: Array, first: int = 0) -> Diagnosis | None:
    """From the table alone, which is all that is kept of most runs among many."""
    if REQUIRES not in config.offers or not (found := trapped_episode(config.env, rows[first:])):
        return None
    index, usual = first + found[0], found[1]
    steps = int(rows["steps"][index])
    ending = "" if rows["reached_goal"][index] else " and was cut off"
    evidence = f"It lasted {steps:,} steps{ending}, where the ten before took about {usual:,.0f}."
    return _diagnosis(config, f"The car was trapped in episode {index + 1:,}", evidence)


def _diagnosis(config: Config, title: str, evidence: str) -> Diagnosis:
    limit = int(float(f"{8 * drive_length(config.env):.1g}"))
    if limit >= config.env.step_limit or config.learner.values().get("limit_is_terminal"):
        return Diagnosis("trapped", title, evidence)
    return Diagnosis("trapped", title, evidence, f"Cut episodes at {limit:,} steps", {"env.max_steps": limit})
