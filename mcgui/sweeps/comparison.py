"""Comparison: a sweep with the runs that have ended so far, and the ranking of its configurations."""

import math
from functools import cached_property

import numpy as np

from mcgui.analysis.optimum import Optimum, find_optimum
from mcgui.core.capabilities import Has
from mcgui.core.errors import unknown
from mcgui.core.records import Array
from mcgui.envs.base import Problem, ProblemSettings
from mcgui.storage.migrations.results_1 import measured_alike
from mcgui.students.repeatability import inputs_have_changed
from mcgui.sweeps.cell_runs import CUT_OFF, STOPS, CellRuns
from mcgui.sweeps.measures import Measure
from mcgui.sweeps.plan import Results, RunId, Sweep
from mcgui.sweeps.statistics import Estimate, mean_interval, mean_of, median_of_all, paired_difference
from mcgui.training.runs import RunResult

MOST_OPTIMA = 8  # Each takes about a second.


def judged_by_return(sweep: Sweep) -> bool:
    """Whether a sweep's runs are scored by their return, and not by their steps."""
    return Has.JUDGED_BY_RETURN in sweep.offers


def problems_to_solve(sweep: Sweep) -> dict[ProblemSettings, list[int]]:
    """The distinct problems of a sweep whose optimum can be found, each with the configurations that use it."""
    firsts: dict[Problem, ProblemSettings] = {}
    problems: dict[ProblemSettings, list[int]] = {}
    for number, cell in enumerate(sweep.cells):
        if Has.MODEL in cell.config.offers and judged_by_return(sweep):
            problems.setdefault(cell.config.env, []).append(number)
        elif Has.MODEL in cell.config.offers:
            timed = cell.config.env.minimum_time_version()
            problems.setdefault(firsts.setdefault(timed.build(), timed), []).append(number)
    return problems if len(problems) <= MOST_OPTIMA else {}


def undiscounted_optimum(env: ProblemSettings) -> Optimum:
    """The undiscounted optimum of a problem, with which scores are compared."""
    return find_optimum(env, 1.0)


class Comparison:
    """A sweep with the results that it has so far.

    It never changes, so threads can share it. Without `with_optimum` it never waits for value iteration.
    """

    def __init__(self, sweep: Sweep, results: Results, *, with_optimum: bool = True) -> None:
        self.sweep, self.results, self.with_optimum = sweep, results, with_optimum
        self._standings: dict[str, Standings] = {}

    @cached_property
    def warnings(self) -> dict[int, str]:
        return warnings_of(self.results)

    @property
    def total_runs(self) -> int:
        """The number of runs in the complete comparison. A program that ignores the seed has only one."""
        return self.sweep.total_runs - len(self.warnings) * (self.sweep.runs - 1)

    @property
    def complete(self) -> bool:
        return len(self.results) >= self.total_runs

    @cached_property
    def by_cell(self) -> list[CellRuns]:
        """The runs that have ended, grouped by the sweep's configuration ("cell") that they belong to."""
        by_cell: list[dict[int, RunResult]] = [{} for _ in self.sweep.cells]
        for (cell, run), result in self.results.items():
            by_cell[cell][run] = result
        return [CellRuns(cell.config, results) for cell, results in zip(self.sweep.cells, by_cell, strict=True)]

    @cached_property
    def counted_endings(self) -> tuple[str, ...]:
        """The outcomes, such as "finished", with which a run's score counts in the statistics.

        If no run gets through its episodes, the step budget is the real one, and being cut off by it is a proper end.
        Getting through them thanks to a shorter step limit does not count.
        """
        longest = max(group.step_limit() for group in self.by_cell)
        through = any(group.counts["finished"] for group in self.by_cell if group.step_limit() == longest)
        return ("finished",) if through else ("finished", CUT_OFF)

    @cached_property
    def optima(self) -> Array:
        """For each configuration, the near-optimal policy's mean return or steps. NaN if there is none."""
        means = np.full(len(self.sweep.cells), np.nan)
        for env, cells in problems_to_solve(self.sweep).items() if self.with_optimum else ():
            optimum = undiscounted_optimum(env)
            mean = optimum.mean_return if judged_by_return(self.sweep) else optimum.fewest_steps
            means[cells] = math.nan if mean is None else mean
        return means

    def has_optimum_of(self, name: str) -> bool:
        """Whether the near-optimal score has the units of this log column or metric, and can be drawn beside it."""
        return name.removeprefix("greedy_") == ("return" if judged_by_return(self.sweep) else "steps")

    def standings(self, measure: str = "") -> "Standings":
        """The scores and ranking of the sweep's configurations by this measure, or by the sweep's own."""
        name, measures = measure or self.sweep.measure_name, self.sweep.measures
        if name not in measures:
            raise unknown("measure", name, measures)
        if name not in self._standings:
            self._standings[name] = Standings(self, measures[name])
        return self._standings[name]

    def results_for(self, sweep: Sweep) -> dict[RunId, RunResult]:
        """The runs that another sweep need not make again: those of its configurations and its seeds."""
        by_seed = ({run.seed: run for run in group.runs} for group in self.by_cell)
        is_same = sweep.configs == self.sweep.configs  # Two cells may have one configuration, and keep their own runs.
        found = self.results if is_same else sweep.select(dict(zip(self.sweep.cell_keys, by_seed, strict=True)))
        return reusable(sweep, found, evaluated=sweep.evaluates)

    def stops(self, cells: list[int] | range) -> str:
        """How many runs of these configurations stopped early, such as "3 diverged, 1 cut off". Empty if none did."""
        totals = {stop: sum(self.by_cell[cell].counts[stop] for cell in cells) for stop in STOPS}
        return ", ".join(f"{count:,} {stop}" for stop, count in totals.items() if count)


def warnings_of(results: Results) -> dict[int, str]:
    """For each configuration of a sweep, the reason why a user's program gets only one run, if it does."""
    return {run_id.cell: run.warning for run_id, run in results.items() if run.warning}


def reusable(sweep: Sweep, results: Results, *, evaluated: bool) -> dict[RunId, RunResult]:
    """The earlier runs that can serve a sweep: they did not fail, and have metrics if they must be `evaluated`."""
    sound = {
        run_id: run
        for run_id, run in results.items()
        if run.outcome != "failed" and (run.metrics or not evaluated)
        if not inputs_have_changed(sweep.configs[run_id.cell], run.inputs)
    }
    return measured_alike(sweep, sound)


class Standings:
    """The scores and ranking of a sweep's configurations ("cells") by one measure.

    An episode that was cut off would have taken more steps, so a score that covers one is only a bound. Bounds under
    one step limit are compared as they are. Under several, each such episode is ranked as lasting to the longest.
    """

    def __init__(self, comparison: Comparison, measure: Measure) -> None:
        self.sweep, self.measure, by_cell = comparison.sweep, measure, comparison.by_cell
        self.limits = np.array([group.step_limit(measure) for group in by_cell])
        # By cell and run. NaN for a run that is still to come or that stopped early.
        self.scores, self.success, self._at_longest_limit = np.full((3, len(by_cell), self.sweep.runs), np.nan)
        self.stopped = np.zeros(self.scores.shape, bool)
        for cell, group in enumerate(by_cell):
            scores = group.scores(measure)
            counted = np.isin(group.endings, comparison.counted_endings)
            counted &= (group.endings != CUT_OFF) | np.isfinite(scores)  # It may not have ended a single episode.
            at = cell, group.numbers[counted]
            self.scores[at], self.success[at] = scores[counted], group.success(measure)[counted]
            self._at_longest_limit[at] = group.scores_at_limit(measure, int(self.limits.max()))[counted]
            self.stopped[cell, group.numbers] = ~counted
        self._ended = [group.numbers for group in by_cell]
        cut = (self.success < 1) & (measure.in_steps or measure.in_rewards)
        # By cell and run: the true score is no better than this one.
        self.bounds = cut & np.array([[measure.in_steps or group.only_costs] for group in by_cell])
        # By cell.
        self.bounded = self.bounds.sum(axis=1) > 0
        self.cut_sooner = cut.any(axis=1) & (self.limits < self.limits.max())
        self.never_arrives = (self.bounded | self.cut_sooner) & ~(self.success > 0).any(axis=1)

    @cached_property
    def estimate(self) -> Estimate:
        """Each configuration's mean score over its seeds, with a confidence interval."""
        return mean_interval(self.scores.T)

    @cached_property
    def success_rates(self) -> Array:
        """For each configuration, the share of episodes that reached the goal. A run that stopped early has none."""
        has_goal = Has.POLICY in self.sweep.offers
        return mean_of(np.where(self.stopped & has_goal, 0.0, self.success).T)[0]

    @cached_property
    def has_stops(self) -> Array:
        """For each configuration of the sweep, whether any of its runs stopped early."""
        return self.stopped.sum(axis=1) > 0

    @cached_property
    def plotted_means(self) -> Array:
        """Each configuration's mean score, or NaN where most runs stopped early, since the rest would mislead."""
        return np.where(self.stopped.sum(axis=1) > self.estimate.runs, np.nan, self.estimate.mean)

    @cached_property
    def medians(self) -> Array:
        worst = self.measure.sign * math.inf
        return np.array([median_of_all(row[ended], worst) for row, ended in zip(self.scores, self._ended, strict=True)])

    @cached_property
    def _sort_keys(self) -> Array:
        """The numbers by which configurations are ranked, a row each in falling importance. Lower is better."""
        means, stops = mean_of(self._at_longest_limit.T)[0] * self.measure.sign, self.stopped.sum(axis=1)
        # A mean of survivors flatters, so fewer stopped runs come before it; but a shorter limit also spares runs.
        others = stops[~self.cut_sooner & np.isfinite(means)]
        stops = np.where(self.cut_sooner, np.maximum(stops, others.min() if len(others) else 0), stops)
        return np.array([self.never_arrives, stops, means])

    @cached_property
    def ranking(self) -> list[int]:
        """The indices of the configurations that have a mean score, best first."""
        order = np.lexsort((-self.limits, *self._sort_keys[::-1]))
        return [cell for cell in order.tolist() if np.isfinite(self._sort_keys[-1, cell])]

    @cached_property
    def leaders(self) -> list[int]:
        """The indices of the best configuration and of those tied with it but for rounding."""
        keys = self._sort_keys.T
        # An error near zero keeps the rounding of the much larger weights that it comes from.
        return [cell for cell in self.ranking if np.allclose(keys[cell], keys[self.ranking[0]], 1e-10, 1e-12)]

    @property
    def best(self) -> int | None:
        """The index of the best configuration. None if all are tied, or none ever reaches the goal."""
        if not self.ranking or self.never_arrives[self.ranking[0]] or len(self.leaders) == len(self.ranking) > 1:
            return None
        return self.ranking[0]

    @cached_property
    def looks_too_good(self) -> Array:
        """For each configuration, whether its lower step limit makes its mean look better than one ranked above it."""
        means, looks_too_good = self.estimate.mean[self.ranking] * self.measure.sign, np.zeros(len(self.limits), bool)
        looks_too_good[self.ranking] = means < np.maximum.accumulate(means)
        return looks_too_good & self.cut_sooner

    def differences(self, reference: int) -> Estimate:
        """Each configuration's mean difference from the `reference` one, paired by seed, with its interval."""
        mean, low, high, pairs = paired_difference(self.scores.T, self.scores[reference][:, None])
        worse, shorter = mean * self.measure.sign, np.sign(self.limits[reference] - self.limits)
        cut = np.where(shorter > 0, self.cut_sooner, self.cut_sooner[reference]) & (shorter != 0)
        unsettled = cut & ((worse * shorter <= 0) | (self.bounded & self.bounded[reference]))
        mean, low, high = np.where(unsettled, np.nan, [mean, low, high])
        return Estimate(mean, low, high, pairs)

    def ranked_run(self, cell: int, share: float) -> int:
        """The number of one configuration's run at this quantile of the scores: 0 for the best, 0.5 for the median."""
        ended = self._ended[cell]
        order = np.argsort(self.scores[cell, ended] * self.measure.sign, kind="stable")
        return int(ended[order[int(share * (len(order) - 1))]])

    def edge_notes(self) -> list[str]:
        """A sentence, or none, on the varied numbers whose best value is the lowest or highest that was tried."""
        if self.best is None or self.measure.source == "run" or len(self.ranking) < 2:
            return []
        if min(map(len, self._ended)) < min(self.sweep.runs, 5):  # With so few runs the best is often chance.
            return []
        cell, edges = self.sweep.cells[self.best], dict[str, str]()
        for key, values in self.sweep.axes.items():
            best = cell.values[key]
            tied = any(self.sweep.cells[other].values[key] != best for other in self.leaders)
            if tied or key == "env.max_steps":  # The longest limit leads by the rule of ranking, not by merit.
                continue
            if (
                self.sweep.is_numeric(key)
                and key in cell.config.parameters()
                and len(values) > 1
                and best in (min(values), max(values))
            ):
                at_limit = best in cell.config.parameters()[key].limits.values()
                beyond = "lower" if best == min(values) else "higher"
                edges[self.sweep.label({key: best})] = (
                    "that is its limit" if at_limit else f"a {beyond} one may be better"
                )
        if len(edges) > 1:
            listed = ", ".join(f"{value} ({advice})" for value, advice in edges.items())
            return [f"These best values lie at the edge of their range: {listed}."]
        return [f"The best value, {value}, lies at the edge of its range: {advice}." for value, advice in edges.items()]
