"""A comparison as a table and in words."""

import math
from typing import Any

import numpy as np

from mcgui.analysis.comparison import Comparison
from mcgui.analysis.statistics import CONFIDENCE, mean_of
from mcgui.analysis.sweep import CONFIGURATION, value_label
from mcgui.analysis.tally import STOPS, Tally
from mcgui.core.records import Array

INTERVAL = f"{CONFIDENCE:.0%} interval"
NOTHING = "–"


def key_columns(comparison: Comparison) -> dict[str, Array]:
    """For each cell, the name of its configuration if there are several, and the value of each varied key."""
    sweep = comparison.sweep
    return {
        key: np.array([(each if sweep.is_numeric(key) else value_label(each)) for each in values])
        for key in sweep.axes
        for values in [[cell.values[key] for cell in sweep.cells]]
    } or {CONFIGURATION: np.array([sweep.cells[0].label])}


def summary(comparison: Comparison, measure: str = "", reference: int | None = None) -> dict[str, Array]:
    """A row per cell. Differences are from the `reference` cell, or else from the best."""
    judged, tallies = comparison.judged(measure), comparison.tallies
    estimate, differences = judged.estimate, judged.differences((judged.best or 0) if reference is None else reference)
    seconds = comparison.judged("seconds").measure
    return key_columns(comparison) | {
        "measure": np.full(len(tallies), measure or comparison.sweep.measure_name),
        "runs": np.array([len(tally.runs) for tally in tallies]),
        "scored": estimate.runs,
        "mean": estimate.mean,
        "low": estimate.low,
        "high": estimate.high,
        "median": judged.medians,
        "success_rate": np.array([_success_rate(tally) for tally in tallies]),
        "gap_to_optimum": estimate.mean - (comparison.optima if judged.measure.in_steps else np.nan),
        "difference": differences.mean,
        "difference_low": differences.low,
        "difference_high": differences.high,
        "seconds_per_run": np.array([mean_of(tally.scores(seconds))[0] for tally in tallies]),
        **{stop.replace(" ", "_"): np.array([tally.counts[stop] for tally in tallies]) for stop in STOPS},
    }


def _success_rate(tally: Tally) -> float:
    """Of all episodes, in every run however it ended; for batch methods, of the final policy's drives."""
    if tally.config.family == "online":
        return float(tally.rows["reached_goal"].mean()) if len(tally.rows) else math.nan
    return float(mean_of(np.array([run.metrics.get("greedy_success", np.nan) for run in tally.runs]))[0])


def readable_summary(comparison: Comparison, measure: str = "", reference: int | None = None) -> dict[str, list[str]]:
    """The summary as text under headings, without the columns that have nothing to say."""
    table = {name: column.tolist() for name, column in summary(comparison, measure, reference).items()}
    rows = [dict(zip(table, values, strict=True)) for values in zip(*table.values(), strict=True)]
    compared = comparison.judged(measure).best if reference is None else reference
    columns = {
        "Configuration": [cell.label for cell in comparison.sweep.cells],
        "Runs": [_scored(row["scored"], row["runs"]) for row in rows],
        "Mean": [rounded(row["mean"]) for row in rows],
        INTERVAL: [_interval(row["low"], row["high"]) for row in rows],
        "Median": [rounded(row["median"]) for row in rows],
        "Success": [_percent(row["success_rate"]) for row in rows],
        "Gap to optimum": [rounded(row["gap_to_optimum"], "+", row["mean"]) for row in rows],
        "Paired difference": [
            ("best" if reference is None else "reference") if cell == compared else _difference(row)
            for cell, row in enumerate(rows)
        ],
        "Time": [duration(row["seconds_per_run"]) for row in rows],
        "Diverged": [f"{row['diverged']:,}" for row in rows],
    }
    for stop in STOPS[1:]:
        if any(counts := table[stop.replace(" ", "_")]):
            columns[stop.capitalize()] = [f"{count:,}" for count in counts]
    if len(rows) == 1:
        del columns["Paired difference"]
    return {heading: texts for heading, texts in columns.items() if set(texts) != {NOTHING}}


def findings(comparison: Comparison, measure: str = "") -> list[str]:
    """Which cell is best, whether the runs can tell, and what to beware of."""
    judged, cells = comparison.judged(measure), comparison.sweep.cells
    sentences = []
    if len(judged.ranking) > 1:
        best, second = judged.ranking[:2]
        _, low, high, pairs = (each[second] for each in judged.differences(best))
        means = judged.estimate.mean * (-1 if judged.measure.higher_is_better else 1)
        among = " of those with the fewest runs stopped early" * bool(np.nanmin(means) < means[best])
        mean = rounded(judged.estimate.mean[best])
        sentences.append(
            f"Best{' so far' * (not comparison.complete)}{among}: {cells[best].label}, with a mean of {mean}."
        )
        if pairs < 2 and not all(getattr(cell.config.learner, "expected", False) for cell in cells):
            sentences.append("It takes more runs to tell whether that is chance.")
        elif low <= 0 <= high:
            sentences.append(f"These runs cannot tell it from {cells[second].label}.")
        sentences += judged.edges()
    configs = [each.config for each in comparison.sweep.contenders]
    if len({config.env for config in configs}) > 1:
        sentences.append("These configurations do not all face the same problem.")
    if comparison.sweep.family != "batch" and len({config.run for config in configs}) > 1:
        sentences.append("Their runs differ in length.")
    if stops := comparison.stops(range(len(cells))):
        caution = ": means cover only the runs that finished, and medians rank the others last"
        sentences.append(f"Of {len(comparison.results):,} runs, {stops}{caution * bool(judged.stopped.any())}.")
    if failed := next((run for run in comparison.results.values() if run.outcome == "failed"), None):
        sentences.append(f"Seed {failed.seed} failed: {failed.message}")
    return sentences


def rounded(value: Any, sign: str = "", beside: float = 0.0) -> str:
    """A small difference `beside` a large mean gets no more decimals than the mean."""
    if not math.isfinite(value):
        return NOTHING
    size = max(abs(value), 10.0 if abs(beside) >= 10 and abs(value) >= 0.05 else 0.0)
    digits = ",.0f" if 1000 <= size < 1e7 else ".1f" if 10 <= size < 1000 else ".4g" if 1 <= size < 10 else ".3g"
    return format(value, sign * bool(value) + digits).replace("-", "−")


def duration(seconds: float) -> str:
    if not math.isfinite(seconds):
        return NOTHING
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{rounded(seconds)} s"


def _scored(scored: int, runs: int) -> str:
    return f"{runs:,}" if scored == runs else f"{scored:,} of {runs:,}"


def _percent(share: float) -> str:
    if not math.isfinite(share):
        return NOTHING
    # Rounding must not hide a few failures, or a few successes.
    return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 0.001), 0.999):.1%}"


def _interval(low: float, high: float, beside: float = 0.0) -> str:
    return f"{rounded(low, '', beside)} to {rounded(high, '', beside)}" if math.isfinite(low) else NOTHING


def _difference(row: dict[str, Any]) -> str:
    interval = _interval(row["difference_low"], row["difference_high"], row["mean"])
    return rounded(row["difference"], "+", row["mean"]) + f" ({interval})" * (interval != NOTHING)
