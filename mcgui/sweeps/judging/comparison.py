"""A sweep with the runs that have ended so far, and what they show."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mcgui.analysis.optimum import Optimum, find_optimum
from mcgui.core.capabilities import Has
from mcgui.core.errors import unknown
from mcgui.core.records import Array
from mcgui.envs.base import Problem, ProblemSettings
from mcgui.sweeps.judging.measures import Measure
from mcgui.sweeps.judging.results import RunResult
from mcgui.sweeps.judging.statistics import Estimate, mean_interval, mean_of, median_of_all, paired_difference
from mcgui.sweeps.judging.tally import CUT_OFF, STOPS, Tally
from mcgui.sweeps.outdated import measured_alike
from mcgui.sweeps.plan import Sweep
from mcgui.training.budgets import SHARED_KEYS
from mcgui.training.config import Config

MOST_OPTIMA = 8  # Each takes about a second.


class Place(NamedTuple):
    cell: int
    run: int


Results = Mapping[Place, RunResult]


def judged_by_return(sweep: Sweep) -> bool:
    return Has.JUDGED_BY_RETURN in sweep.offers


def problems_to_solve(sweep: Sweep) -> dict[ProblemSettings, list[int]]:
    """Each different model with its cells, unless there are too many to wait for."""
    firsts: dict[Problem, ProblemSettings] = {}
    problems: dict[ProblemSettings, list[int]] = {}
    for number, cell in enumerate(sweep.cells):
        if Has.MODEL in cell.config.offers and judged_by_return(sweep):
            problems.setdefault(cell.config.env, []).append(number)
        elif Has.MODEL in cell.config.offers:
            racing = cell.config.env.racing()
            problems.setdefault(firsts.setdefault(racing.build(), racing), []).append(number)
    return problems if len(problems) <= MOST_OPTIMA else {}


def solve(env: ProblemSettings) -> Optimum:
    return find_optimum(env, 1.0)


class Comparison:
    """It never changes, so threads can share it. Without `with_optimum` it never waits for value iteration."""

    def __init__(self, sweep: Sweep, results: Results, *, with_optimum: bool = True) -> None:
        self.sweep, self.results, self.with_optimum = sweep, results, with_optimum
        self._judgements: dict[str, Judgement] = {}

    @property
    def complete(self) -> bool:
        return len(self.results) == self.sweep.total_runs

    @cached_property
    def tallies(self) -> list[Tally]:
        by_cell: list[dict[int, RunResult]] = [{} for _ in self.sweep.cells]
        for (cell, run), result in self.results.items():
            by_cell[cell][run] = result
        return [Tally(cell.config, results) for cell, results in zip(self.sweep.cells, by_cell, strict=True)]

    @cached_property
    def counted_endings(self) -> tuple[str, ...]:
        """If no run gets through its episodes, the step budget is the real one, and ends runs properly.

        Getting through them thanks to a shorter step limit does not count.
        """
        longest = max(tally.step_limit() for tally in self.tallies)
        through = any(tally.counts["finished"] for tally in self.tallies if tally.step_limit() == longest)
        return ("finished",) if through else ("finished", CUT_OFF)

    @cached_property
    def optima(self) -> Array:
        """For each cell, the near-optimal mean of what the problem is judged by. NaN where there is none to show."""
        means = np.full(len(self.sweep.cells), np.nan)
        for env, cells in problems_to_solve(self.sweep).items() if self.with_optimum else ():
            mean = solve(env).mean_return if judged_by_return(self.sweep) else solve(env).fewest_steps
            means[cells] = math.nan if mean is None else mean
        return means

    def has_optimum_of(self, name: str) -> bool:
        """Whether `optima` can be held against this column or metric."""
        return name.removeprefix("greedy_") == ("return" if judged_by_return(self.sweep) else "steps")

    def judged(self, measure: str = "") -> "Judgement":
        """By this measure, or by the sweep's own."""
        name, measures = measure or self.sweep.measure_name, self.sweep.measures
        if name not in measures:
            raise unknown("measure", name, measures)
        if name not in self._judgements:
            self._judgements[name] = Judgement(self, measures[name])
        return self._judgements[name]

    def config_of(self, place: Place) -> Config:
        """The configuration that repeats one run."""
        keys = dict(zip(SHARED_KEYS, (self.sweep.seed + place.run, 1), strict=True))
        return self.sweep.cells[place.cell].config.changed(keys)

    def results_for(self, sweep: Sweep) -> dict[Place, RunResult]:
        """The runs that another sweep need not make again: those of its configurations and its seeds."""
        mine = {_but_for_seeds(cell.config): number for number, cell in enumerate(self.sweep.cells)}
        theirs = [mine.get(_but_for_seeds(cell.config)) for cell in sweep.cells]
        if [cell.config for cell in sweep.cells] == [cell.config for cell in self.sweep.cells]:
            theirs = list(range(len(theirs)))  # Two cells may have one configuration.
        first, runs, evaluates = sweep.seed, sweep.runs, sweep.evaluates
        found = {
            Place(cell, run.seed - first): run
            for cell, old in enumerate(theirs)
            if old is not None
            for run in self.tallies[old].runs
            if 0 <= run.seed - first < runs and run.outcome != "failed" and (run.metrics or not evaluates)
        }
        return measured_alike(sweep, found)

    def stops(self, cells: list[int] | range) -> str:
        """Such as "3 diverged, 1 cut off". Empty if every run of these cells finished."""
        totals = {stop: sum(self.tallies[cell].counts[stop] for cell in cells) for stop in STOPS}
        return ", ".join(f"{count:,} {stop}" for stop, count in totals.items() if count)


def _but_for_seeds(config: Config) -> str:
    return repr([{key: value for key, value in config.flat().items() if key not in SHARED_KEYS}, config.edits])


class Judgement:
    """The cells of a comparison by one measure.

    An episode that was cut off would have taken more steps, so a score that covers one is only a bound. Bounds under
    one step limit are compared as they are. Under several, each such episode is ranked as lasting to the longest.
    """

    def __init__(self, comparison: Comparison, measure: Measure) -> None:
        self.sweep, self.measure, tallies = comparison.sweep, measure, comparison.tallies
        self.limits = np.array([tally.step_limit(measure) for tally in tallies])
        # By cell and run. NaN for a run that is still to come or that stopped early.
        self.scores, self.success, self._charged = np.full((3, len(tallies), self.sweep.runs), np.nan)
        self.stopped = np.zeros(self.scores.shape, bool)
        for cell, tally in enumerate(tallies):
            scores = tally.scores(measure)
            counted = np.isin(tally.endings, comparison.counted_endings)
            counted &= (tally.endings != CUT_OFF) | np.isfinite(scores)  # It may not have ended a single episode.
            at = cell, tally.numbers[counted]
            self.scores[at], self.success[at] = scores[counted], tally.success(measure)[counted]
            self._charged[at] = tally.charged(measure, int(self.limits.max()))[counted]
            self.stopped[cell, tally.numbers] = ~counted
        self._ended = [tally.numbers for tally in tallies]
        cut = (self.success < 1) & (measure.in_steps or measure.in_rewards)
        # By cell and run: the true score is no better than this one.
        self.bounds = cut & np.array([[measure.in_steps or tally.only_costs] for tally in tallies])
        # By cell.
        self.bounded = self.bounds.sum(axis=1) > 0
        self.cut_sooner = cut.any(axis=1) & (self.limits < self.limits.max())
        self.never_arrives = (self.bounded | self.cut_sooner) & ~(self.success > 0).any(axis=1)

    @cached_property
    def estimate(self) -> Estimate:
        return mean_interval(self.scores.T)

    @cached_property
    def success_rates(self) -> Array:
        """For each cell, the share of episodes that reached the goal. A run that stopped early counts as failing."""
        has_goal = Has.POLICY in self.sweep.offers
        return mean_of(np.where(self.stopped & has_goal, 0.0, self.success).T)[0]

    @cached_property
    def spoiled(self) -> Array:
        """For each cell, whether any run stopped early."""
        return self.stopped.sum(axis=1) > 0

    @cached_property
    def telling_means(self) -> Array:
        """For plots: where most runs stopped early, the mean of the lucky few would only mislead."""
        return np.where(self.stopped.sum(axis=1) > self.estimate.runs, np.nan, self.estimate.mean)

    @cached_property
    def medians(self) -> Array:
        worst = self.measure.sign * math.inf
        return np.array([median_of_all(row[ended], worst) for row, ended in zip(self.scores, self._ended, strict=True)])

    @cached_property
    def _standing(self) -> Array:
        """What cells are ranked by, a row for each in falling importance. Lower is better."""
        means, stops = mean_of(self._charged.T)[0] * self.measure.sign, self.stopped.sum(axis=1)
        # A mean of survivors flatters, so fewer stopped runs come before it; but a shorter limit also spares runs.
        rivals = stops[~self.cut_sooner & np.isfinite(means)]
        stops = np.where(self.cut_sooner, np.maximum(stops, rivals.min() if len(rivals) else 0), stops)
        return np.array([self.never_arrives, stops, means])

    @cached_property
    def ranking(self) -> list[int]:
        """Cells with a mean, best first."""
        order = np.lexsort((-self.limits, *self._standing[::-1]))
        return [cell for cell in order.tolist() if np.isfinite(self._standing[-1, cell])]

    @cached_property
    def leaders(self) -> list[int]:
        """The first of the ranking, and those that are level with it but for rounding."""
        standing = self._standing.T
        # An error near zero keeps the rounding of the much larger weights that it comes from.
        return [cell for cell in self.ranking if np.allclose(standing[cell], standing[self.ranking[0]], 1e-10, 1e-12)]

    @property
    def best(self) -> int | None:
        """None if there is nothing to choose: all are level, or none ever reaches the goal."""
        if not self.ranking or self.never_arrives[self.ranking[0]] or len(self.leaders) == len(self.ranking) > 1:
            return None
        return self.ranking[0]

    @cached_property
    def flattered(self) -> Array:
        """For each cell, whether it was cut off sooner and its mean looks better than that of a cell ranked above."""
        means, flattered = self.estimate.mean[self.ranking] * self.measure.sign, np.zeros(len(self.limits), bool)
        flattered[self.ranking] = means < np.maximum.accumulate(means)
        return flattered & self.cut_sooner

    def differences(self, reference: int) -> Estimate:
        """Each cell minus the reference, paired by seed. NaN where it would credit being cut off sooner."""
        mean, low, high, pairs = paired_difference(self.scores.T, self.scores[reference][:, None])
        worse, shorter = mean * self.measure.sign, np.sign(self.limits[reference] - self.limits)
        cut = np.where(shorter > 0, self.cut_sooner, self.cut_sooner[reference]) & (shorter != 0)
        unsettled = cut & ((worse * shorter <= 0) | (self.bounded & self.bounded[reference]))
        mean, low, high = np.where(unsettled, np.nan, [mean, low, high])
        return Estimate(mean, low, high, pairs)

    def ranked_run(self, cell: int, share: float) -> int:
        """The run that this share of the cell's runs beat: 0 for the best, 0.5 for the median."""
        ended = self._ended[cell]
        order = np.argsort(self.scores[cell, ended] * self.measure.sign, kind="stable")
        return int(ended[order[int(share * (len(order) - 1))]])

    def edges(self) -> list[str]:
        """A sentence for each varied number whose best value is the lowest or highest that was tried."""
        if self.best is None or self.measure.source == "run" or len(self.ranking) < 2:
            return []
        if min(map(len, self._ended)) < min(self.sweep.runs, 5):  # The first few runs would only cry wolf.
            return []
        cell, sentences = self.sweep.cells[self.best], []
        for key, values in self.sweep.axes.items():
            best = cell.values[key]
            level = any(self.sweep.cells[other].values[key] != best for other in self.leaders)
            if level or key == "env.max_steps":  # The longest limit leads by the rule of ranking, not by merit.
                continue
            if self.sweep.is_numeric(key) and len(values) > 1 and best in (min(values), max(values)):
                at_limit = best in cell.config.parameters()[key].limits.values()
                beyond = "lower" if best == min(values) else "higher"
                advice = ", which is also its limit" if at_limit else f": a {beyond} one may be better"
                sentences.append(
                    f"The best value, {self.sweep.label({key: best})}, lies at the edge of its range{advice}."
                )
        return sentences
