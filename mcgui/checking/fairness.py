"""Fair pass marks: those that the built-in method meets on 99% of seeds."""

import math
from dataclasses import replace

import numpy as np

from mcgui.checking.learning import idle_return
from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.records import Array
from mcgui.students.guest.advice import Advice
from mcgui.sweeps.blocks import RunOptions
from mcgui.sweeps.plan import Contender, Sweep
from mcgui.sweeps.scheduler import Progress, Scheduler, worker_count
from mcgui.training.config import Config
from mcgui.training.runs import RunResult

FAIR_SHARE = 0.99
# The most seeds and the most work, to set a mark and to judge one. Work is counted in weights read and not in seconds,
# so that the answer is the same on every machine. A core reads about 10⁹ in a second.
_TO_SET, _TO_JUDGE = (2000, 7e10), (500, 2.5e9)
_WORK_OF_A_STEP = 20


def built_in_returns(
    config: Config, progress: Progress | None = None, *, quick: bool = False, jobs: int | None = None
) -> Array:
    """The built-in method's `mean_return` on many seeds, or −∞ where it diverged. Empty if it has no return.

    A slow method gets fewer seeds. It takes about a minute at most, or with `quick` a few seconds. `progress` may raise
    to cancel.
    """
    if Has.OWN_CODE in config.offers:
        raise InputError("An exercise needs a built-in method. Start from a preset, or a file that has a method.")
    if Has.POLICY not in config.offers:
        return np.zeros(0)

    def train(count: int, progress: Progress | None) -> list[RunResult]:
        sweep = Sweep((Contender("", config.changed({"run.runs": count})),), {})
        scheduler = Scheduler(sweep, options=RunOptions(evaluate=True))
        return list(scheduler.run(worker_count(jobs), progress=progress).results.values())

    (first,), (most_seeds, most_work) = (
        train(1, progress and (lambda _: progress(0.0))),
        _TO_JUDGE if quick else _TO_SET,
    )
    weights = 0 if config.features and config.features.sparse else config.weight_count
    work = max(first.steps, 1) * config.learner.values().get("samples", 1) * (_WORK_OF_A_STEP + weights)
    count = max(min(most_seeds, int(most_work / work)), config.run.runs)
    runs = train(count, progress) if count > 1 else [first]
    returns = [-math.inf if run.outcome == "diverged" else run.metrics["greedy_return"] for run in runs]
    return np.lib.stride_tricks.sliding_window_view(returns, config.run.runs).mean(axis=1)


def fair_pass_mark(config: Config, returns: Array) -> float | None:
    """A round return that the built-in method also meets on 99% of other seeds. None if there is no such number."""
    if not len(returns):
        return None
    # So many of these seeds are expected below the true 1% point, less 2.3 standard deviations of that count.
    expected = (1 - FAIR_SHARE) * len(returns) / config.run.runs
    rank = math.floor(expected - 2.3 * math.sqrt(expected))
    low, idle = float(np.sort(returns)[max(rank - 1, 0)]), idle_return(config)
    if not math.isfinite(low):
        return None
    if low <= idle:
        return math.floor(low)
    # Too few seeds to have shown the 1% point call for a margin, which must leave the mark above doing nothing.
    margin = max(float(np.median(returns)) - low, 0.2 * abs(low)) if rank < 1 else 0.0
    low = max(low - margin, (low + idle) / 2)
    unit = 10 ** math.floor(math.log10(min(abs(low) or 1, low - idle))) / 20
    unit = 1 if 0.5 <= unit < 5 else min(unit, 10)
    return round(math.floor(low / unit) * unit, 9)


def with_fair_mark(config: Config, returns: Array) -> Config:
    """A configuration as an exercise whose pass mark is fair, given its `built_in_returns`."""
    return config.as_exercise(replace(config.exercise, pass_mark=fair_pass_mark(config, returns)))


def fairness(config: Config, mark: float | None, returns: Array) -> str:
    """Sentences on how often the built-in method meets a pass mark, given its `built_in_returns`."""
    if mark is None:
        diverged = int(np.isinf(returns).sum())
        why = f"The built-in method diverges on {diverged:,} of {len(returns):,} seeds. " if diverged else ""
        return f"{why}There is no pass mark, so all points go with the rule."
    met, count = int((returns >= mark).sum()), len(returns)
    share = math.floor(1000 * met / count) / 10
    text = f"The built-in method meets the pass mark of {mark:g} on {met:,} of {count:,} seeds ({share:g}%)."
    expected = (1 - FAIR_SHARE) * count  # Misses, of a mark that is just fair.
    if met < FAIR_SHARE * count:
        if count <= _TO_JUDGE[0] and count - met <= expected + 2 * math.sqrt(expected):
            return f"{text} That is under 99%, so it may not be fair, but on so few seeds it can be chance."
        return f"{text} That is not fair: a correct program can miss it by chance.{Advice.FIND_FAIR_MARK}"
    if mark <= idle_return(config):
        return f"{text} So does a car that does nothing. For a mark that means more, give the method more training."
    return f"{text} These are too few seeds to be sure of 99%." if count < 100 else text
