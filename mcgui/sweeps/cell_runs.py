"""Scores and learning curves of the runs in one sweep cell, that is, of one configuration on many seeds."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.storage.migrations.results_1 import drive_limit
from mcgui.sweeps.measures import Measure, Quantity
from mcgui.training.chain_metrics import mean_over_steps
from mcgui.training.config import Config
from mcgui.training.evaluation import EVALUATION_STEPS
from mcgui.training.online import training_rows
from mcgui.training.runs import RunResult, row_type

CUT_OFF = "cut off"
STOPS = ("diverged", CUT_OFF, "singular", "failed")


def joined_rows(tables: list[Array], dtype: np.dtype) -> Array:
    """Logs one after another. This is faster than np.concatenate, which compares the fields of every pair."""
    return np.frombuffer(b"".join([table.tobytes() for table in tables]), dtype)


class CellRuns:
    """The ended runs of one sweep cell (one configuration on many seeds), with logs joined to score all at once."""

    def __init__(self, config: Config, results: Mapping[int, RunResult]) -> None:
        self.config = config
        self.numbers = np.array(sorted(results), int)
        self.runs = [results[number] for number in self.numbers.tolist()]
        self._logs = [training_rows(run.rows) for run in self.runs]
        self.lengths = np.array([len(rows) for rows in self._logs], int)
        self.starts = np.cumsum(self.lengths) - self.lengths

    @cached_property
    def rows(self) -> Array:
        """All the runs' logs, one after another. A script's test episodes are left out, and so count in no score."""
        return joined_rows(self._logs, row_type(self.config))

    @property
    def has_episodes(self) -> bool:
        return Has.EPISODES in self.config.offers

    @property
    def has_tests(self) -> bool:
        """Whether any test episodes were left out of `rows`."""
        return len(self.rows) < sum(len(run.rows) for run in self.runs)

    def has_column(self, name: str) -> bool:
        return name in (self.rows.dtype.names or ())

    @cached_property
    def endings(self) -> Array:
        """Each run's outcome, or "cut off" if the step budget stopped it short of its episodes."""
        outcomes = np.array([run.outcome for run in self.runs], "U8")
        budget = self.config.run
        short = (self.lengths < budget.budget) & self.has_episodes
        if Has.SCRIPT in self.config.offers:  # It may end before its budget does.
            short = np.array(
                [len(run.rows) < budget.budget and run.steps >= budget.last_step for run in self.runs], bool
            )
        return np.where(short & (outcomes == "finished"), CUT_OFF, outcomes)

    @cached_property
    def counts(self) -> Counter[str]:
        """How many runs ended in each way."""
        return Counter(self.endings.tolist())

    def scores(self, measure: Measure) -> Array:
        """Each run's score by a measure, however the run ended. NaN if it has none."""
        if measure.source == "metrics":
            return self._metric(measure.name)
        if measure.source == "steps":
            logs = (run.rows for run in self.runs)
            return np.array([mean_over_steps(rows, measure.name) if len(rows) else np.nan for rows in logs], float)
        if measure.name == "seconds":
            return np.array([run.seconds for run in self.runs], float)
        if measure.name == "megabytes":
            size = self.config.learner.bytes_per_weight * self.config.weight_count
            return np.full(len(self.runs), size / 1e6)
        if measure.name == "iterations":
            return self.lengths.astype(float)
        if measure.name == "reached_goal":
            return self.success(measure)
        means = self._mean_over(self.rows[measure.name], measure)
        return self._with_unfinished(means, self._unfinished_steps, measure) if measure.in_steps else means

    def success(self, measure: Measure) -> Array:
        """Each run's success rate, over the training or test episodes that the measure covers."""
        if measure.source == "metrics" or not (self.has_episodes and self.has_column("reached_goal")):
            return self._metric("greedy_success")
        return self._with_unfinished(self._mean_over(self.rows["reached_goal"], measure), 0.0, measure)

    def step_limit(self, measure: Measure | None = None) -> int:
        """The step limit of the training or test episodes that a measure covers. 0 if there is none."""
        limit = self.config.env.step_limit if self.config.offers & (Has.POLICY | Has.SCRIPT) else 0
        drives = measure.source == "metrics" if measure else not self.has_episodes
        if Has.SCRIPT in self.config.offers and not drives and len(steps := self.rows["steps"]):
            longest = int(steps.max())  # A script may end episodes by a limit of its own.
            return max(limit, longest) if self.rows["reached_goal"][steps == longest].all() else longest
        return drive_limit(self.runs, min(limit, EVALUATION_STEPS)) if drives else limit

    @cached_property
    def rewards(self) -> dict[str, float]:
        """The settings of these runs' problem that decide the rewards, to tell whether returns can be compared."""
        return {name: value for name, value in self.config.env.values().items() if name.endswith(("reward", "shaping"))}

    @property
    def only_costs(self) -> bool:
        """Whether no reward is positive, so that an episode's return can only fall as it goes on."""
        return max(self.rewards.values(), default=1) <= 0 and not self.rewards.get("shaping")

    def scores_at_limit(self, measure: Measure, limit: int) -> Array:
        """The runs' scores if each truncated episode had gone on to `limit` steps, at the same cost per step."""
        scores = self.scores(measure)
        if not (measure.in_steps or measure.in_rewards):
            return scores
        if measure.source == "metrics":
            steps_saved = np.nan_to_num(1 - self.success(measure)) * (limit - self.step_limit(measure))
            return scores + steps_saved * (
                1 if measure.in_steps else _cost_per_step(scores, self._metric("greedy_steps"))
            )
        if not self.has_column("reached_goal"):
            return scores
        steps = self.rows["steps"]
        steps_saved = np.where(self.rows["reached_goal"], 0, np.maximum(limit - steps, 0))
        if measure.in_steps:
            return scores + self._mean_over(steps_saved, measure)
        scores = scores + self._mean_over(steps_saved * _cost_per_step(self.rows[measure.name], steps), measure)
        overdue = self._unfinished_steps * _cost_per_step(scores, self._mean_over(steps + steps_saved, measure))
        return np.minimum(scores, self._with_unfinished(scores, overdue, measure))

    def _metric(self, name: str) -> Array:
        """One metric of each run's final evaluation. NaN where a run has none."""
        return np.array([run.metrics.get(name, np.nan) for run in self.runs], float)

    def _row_counts(self, measure: Measure) -> Array:
        """How many rows at the end of each run's log a measure covers."""
        return -(-self.lengths // 10) if measure.source == "last tenth" else self.lengths

    def _mean_over(self, values: Array, measure: Measure) -> Array:
        """For each run, the mean of these values over the rows that the measure covers."""
        ends = self.starts + self.lengths
        return _means(values, np.column_stack([ends - self._row_counts(measure), ends]))[:, 0]

    def _running_total(self, column: str) -> Array:
        """The sum of a column of whole numbers before each row, and after the last."""
        return np.append(0, np.cumsum(self.rows[column], dtype=np.int64))

    @cached_property
    def _logged_steps(self) -> Array:
        """The steps in the finished episodes of each run."""
        clock = self._running_total("steps")
        return clock[self.starts + self.lengths] - clock[self.starts]

    @cached_property
    def _unfinished_steps(self) -> Array:
        """The steps of the episode in which each run was stopped."""
        if Has.SCRIPT in self.config.offers:
            return np.array([run.steps - run.rows["steps"].sum() for run in self.runs], int)
        return np.array([run.steps for run in self.runs], int) - self._logged_steps

    def _with_unfinished(self, means: Array, values: Array | float, measure: Measure) -> Array:
        """Each run's mean, counting its unfinished episode if that is longer than usual, so that a trap shows."""
        if not self._unfinished_steps.any():
            return means
        overdue, counted = (
            self._unfinished_steps > self._mean_over(self.rows["steps"], measure),
            self._row_counts(measure),
        )
        return np.where(overdue, (means * counted + values) / (counted + 1), means)

    def by_row(self, quantity: Quantity, points: int) -> tuple[Array, Array]:
        """The x values (log rows, such as episodes) and each run's curve, averaged over widening spans if long."""
        longest = int(self.lengths.max(initial=0))
        edges = np.arange(longest + 1)
        if longest > points:
            edges = np.unique(np.ceil(np.linspace(0, 1, points + 1) ** 1.3 * longest).astype(int))
        reached = edges[1:] <= self.lengths[:, None]
        bounds = self.starts[:, None] + np.minimum(edges, self.lengths[:, None])
        if self.has_column("step"):
            return self._at_logged_steps(quantity, bounds[:, 1:] - 1, reached)
        if quantity.cumulative:
            totals = self._running_total(quantity.column)
            return edges[1:], np.where(reached, totals[bounds[:, 1:]] - totals[bounds[:, :1]], np.nan)
        return (edges[:-1] + 1 + edges[1:]) / 2, np.where(reached, _means(self.rows[quantity.column], bounds), np.nan)

    def by_step(self, quantity: Quantity, points: int) -> tuple[Array, Array]:
        """The x values (training steps, up to the median run's total) and each run's curve at those steps."""
        clock, totals = self._running_total("steps"), self._logged_steps
        if not totals.any():
            return self.by_row(quantity, points)
        x = np.unique(np.linspace(1, np.median(totals[totals > 0]), points).astype(int))
        column, moments = self.rows[quantity.column], clock[self.starts, None] + x
        if quantity.cumulative:
            sums = self._running_total(quantity.column)
            values = sums[np.searchsorted(clock, moments, "right") - 1] - sums[self.starts, None]
        else:
            values = column[np.minimum(np.searchsorted(clock, moments) - 1, len(column) - 1)]
        return x, np.where(x <= totals[:, None], values, np.nan)

    def _at_logged_steps(self, quantity: Quantity, indices: Array, reached: Array) -> tuple[Array, Array]:
        """The x values and curves of runs on a chain, which all log at the same steps, but for a diverged last row."""
        if not indices.size:
            return np.zeros(0), np.zeros(indices.shape)
        steps = np.where(reached, self.rows["step"][indices], -1)
        x = steps.max(axis=0)
        return x, np.where(steps == x, self.rows[quantity.column][indices], np.nan)


def _means(values: Array, bounds: Array) -> Array:
    """The mean of the values between each bound and the next. NaN where there are none."""
    # No running total: one run's infinity would spoil those after it.
    sums = np.add.reduceat(np.append(values, 0.0), bounds.ravel()).reshape(bounds.shape)[:, :-1]
    sizes = np.diff(bounds, axis=1)
    return np.where(sizes > 0, sums / np.maximum(sizes, 1), np.nan)


def _cost_per_step(returns: Array, steps: Array) -> Array:
    """The mean reward per step, capped at 0: where steps are rewarded, a lower step limit is no advantage."""
    return np.minimum(returns / np.maximum(steps, 1), 0)
