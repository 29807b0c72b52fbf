"""`mcgui.evaluate`: testing the greedy policy of saved weights or of a user's program over many episodes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.parameters import Settings, parameter
from mcgui.core.records import Array
from mcgui.experiments.origins import PathLike, load_origin
from mcgui.runs.starting import new_run
from mcgui.storage.configs import Source
from mcgui.students.errors import NoAnswerError
from mcgui.students.options import with_options
from mcgui.students.script_runs import ScriptRun
from mcgui.students.snapshots import is_program_file
from mcgui.sweeps.blocks import run_to_end
from mcgui.sweeps.scheduler import Progress
from mcgui.sweeps.statistics import mean_interval
from mcgui.training.config import Config
from mcgui.training.evaluation import RESULT, drive_from
from mcgui.training.run import Run

_STEPS_AT_ONCE = 200_000  # So that progress shows, and Ctrl-C is heard.


class _Options(Settings):
    """The arguments of `evaluate` that are validated like a configuration's parameters."""

    table = "evaluate"

    episodes: int = parameter(100, "Episodes", "Each begins in a random start state.", ge=1, le=100_000)


@dataclass(frozen=True)
class Evaluation:
    """How a greedy policy did over many episodes: what `mcgui.evaluate` returns."""

    config: Config = field(repr=False)
    rows: Array = field(repr=False)  # For each episode: steps, episode_return and reached_goal.
    mean_return: float
    low: float  # The ends of the mean's 95% interval; NaN after one episode.
    high: float
    mean_steps: float
    success: float

    @property
    def pass_mark(self) -> float | None:
        return self.config.pass_mark

    @property
    def passed(self) -> bool | None:
        return None if self.pass_mark is None else self.mean_return >= self.pass_mark


def evaluate(
    source: Source,
    changes: Mapping[str, object] | None = None,
    *,
    weights: PathLike | None = None,
    values: str | None = None,
    python: PathLike | None = None,
    arguments: Sequence[str] = (),
    episodes: int = 100,
    fastest: str | None = None,
    binning: str | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Test the greedy policy of a file of weights, or of a Q-table, on the problem that `source` names.

    The starts follow from `run.seed`. `fastest` is the axis whose index changes from row to row of a flat table.
    `binning` is a plain table's rule: floor, digitize, digitize-1 or round. Your own script, notebook or Agent
    file needs no weights: it is run to its end first, with `values`, `python` and `arguments` as in `train`.
    """
    count = _Options.read({"episodes": episodes}).episodes
    (source,), _ = with_options([source], [], values, python, arguments)
    if weights is None and not is_program_file(source):
        raise InputError("There is nothing to drive. --weights must be the path of a file of weights or a Q-table.")
    origin = load_origin(
        source, {**(changes or {}), "run.runs": 1}, weights, fastest=fastest, binning=binning, any_learner=True
    )
    config = origin.config.at_step(10**18)
    if Has.POLICY not in config.offers:
        lack = "has no action values" if Has.SCRIPT in config.offers else "learns no policy"
        raise InputError(f"{config.learner.title} {lack}, so there is nothing to evaluate.")
    if weights is None:
        run = run_to_end(origin.config, config.run.seed, evaluate=False)[0]
    else:
        run = new_run(config, start=origin.start)
    if Has.OWN_CODE in config.offers:
        config = config.changed({"env.max_steps": run.drive_limit})
    limit = config.env.step_limit
    starts, size, parts = config.env.drawn_starts(count, run.seed), math.ceil(_STEPS_AT_ONCE / limit), []
    for first in range(0, count, size):
        # The starts took the seed's own stream, so ties and noise get others.
        parts.append(_drive(run, starts[first : first + size], limit, run.seed + 1 + first))
        if progress:
            progress(min(first + size, count) / count)
    rows = np.concatenate(parts)
    mean, low, high, _ = map(float, mean_interval(rows["episode_return"].copy()))
    return Evaluation(config, rows, mean, low, high, float(rows["steps"].mean()), float(rows["reached_goal"].mean()))


def _drive(run: Run, starts: Array, limit: int, seed: int) -> Array:
    """The steps, return and success of a greedy episode from each start."""
    if Has.OWN_CODE not in run.offers:
        return drive_from(run.policy, run.problem, starts, limit, seed)
    try:
        if isinstance(run, ScriptRun):
            return run.scores(starts, limit, seed)
        drives = [run.drive(tuple(start), limit, seed + number) for number, start in enumerate(starts.tolist())]
    except NoAnswerError as error:
        raise InputError(f"There is no greedy policy to drive. {error} The option for that is --values.") from None
    return np.array([(each.steps, each.episode_return, each.reached_goal) for each in drives], RESULT)
