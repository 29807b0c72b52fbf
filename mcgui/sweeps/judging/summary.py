"""A comparison as a table and in words."""

import math
from typing import Any

import numpy as np

from mcgui.analysis.stability import is_stable
from mcgui.core.capabilities import Has
from mcgui.core.labels import value_label
from mcgui.core.records import Array
from mcgui.sweeps.judging.comparison import Comparison, Judgement
from mcgui.sweeps.judging.statistics import CONFIDENCE, mean_of
from mcgui.sweeps.judging.tally import CUT_OFF, STOPS, Tally
from mcgui.sweeps.plan import CONFIGURATION

INTERVAL = f"{CONFIDENCE:.0%} interval"
NOTHING = "–"
OVER_OPTIMUM = "Over optimum"
_MOST_NAMED = 3  # Cells in one sentence.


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
    estimate, differences = judged.estimate, judged.differences(_reference(judged, reference))
    seconds = comparison.judged("seconds").measure
    gaps = estimate.mean - (comparison.optima if comparison.has_optimum_of(judged.measure.name) else np.nan)
    grown = {"error_grew": np.array(list(map(_grown, tallies)))} if tallies[0].has_column("rms_ve") else {}
    return key_columns(comparison) | {
        "measure": np.full(len(tallies), measure or comparison.sweep.measure_name),
        "runs": np.array([len(tally.runs) for tally in tallies]),
        "scored": estimate.runs,
        "mean": estimate.mean,
        "low": estimate.low,
        "high": estimate.high,
        "median": judged.medians,
        "success_rate": judged.success_rates,
        "gap_to_optimum": np.where(judged.bounded & (gaps < 0), np.nan, gaps),  # Such a bound says nothing.
        "difference": differences.mean,
        "difference_low": differences.low,
        "difference_high": differences.high,
        "seconds_per_run": np.array([mean_of(tally.scores(seconds))[0] for tally in tallies]),
        **{stop.replace(" ", "_"): np.array([tally.counts[stop] for tally in tallies]) for stop in STOPS},
        "mean_is_bound": judged.bounded,
        **grown,
    }


def _reference(judged: Judgement, chosen: int | None) -> int:
    return (*judged.ranking, 0)[0] if chosen is None else chosen


def readable_summary(comparison: Comparison, measure: str = "", reference: int | None = None) -> dict[str, list[str]]:
    """The summary as text under headings, without the columns that have nothing to say."""
    table = {name: column.tolist() for name, column in summary(comparison, measure, reference).items()}
    rows = [dict(zip(table, values, strict=True)) for values in zip(*table.values(), strict=True)]
    judged = comparison.judged(measure)
    compared, sign = _reference(judged, reference), judged.measure.sign
    sides = sign * judged.bounded
    # A median is exact if only runs on its worse side are bounds.
    median_sides = sign * (judged.bounds & (sign * judged.scores <= sign * judged.medians[:, None])).any(axis=1)
    has_best = judged.best is not None and len(judged.ranking) > 1
    differences = list(map(_difference, rows, sides - sides[compared]))
    for cell, pairs in enumerate(judged.differences(compared).runs.tolist()):
        if differences[cell] != NOTHING and judged.spoiled[[cell, compared]].any():
            differences[cell] += f" on {pairs:,} seed{'s' if pairs > 1 else ''}"
    differences[compared] = "best" if reference is None and has_best else "reference"
    columns = {
        "Configuration": [cell.label for cell in comparison.sweep.cells],
        "Runs": [_scored(row["scored"], row["runs"]) for row in rows],
        "Mean": [bound(rounded(row["mean"]), side) for row, side in zip(rows, sides, strict=True)],
        INTERVAL: [_interval(row["low"], row["high"]) for row in rows],
        "Median": [bound(rounded(row["median"]), side) for row, side in zip(rows, median_sides, strict=True)],
        "Success": [_percent(row["success_rate"]) for row in rows],
        OVER_OPTIMUM: [
            bound(rounded(row["gap_to_optimum"], "+", row["mean"]), side) for row, side in zip(rows, sides, strict=True)
        ],
        "Paired difference": differences if len(rows) > 1 and judged.ranking else [NOTHING],
        "Time": [duration(row["seconds_per_run"]) for row in rows],
    }
    if "error_grew" in table:
        words = {True: "stable", False: "unstable", None: NOTHING}
        columns["Expected update"] = [words[is_stable(tally.config)] for tally in comparison.tallies]
        columns["Error grew"] = [f"{count:,}" for count in table["error_grew"]]
    for stop in STOPS:
        if any(counts := table[stop.replace(" ", "_")]):
            # Weights can diverge for a long time before they overflow, which is what stops a run.
            heading = "Overflowed" if stop == "diverged" and "Error grew" in columns else stop.capitalize()
            columns[heading] = [f"{count:,}" for count in counts]
    return {heading: texts for heading, texts in columns.items() if set(texts) != {NOTHING}}


def _grown(tally: Tally) -> int:
    """The runs that ended with a larger value error than they began with."""
    errors, starts, lengths = tally.rows["rms_ve"], tally.starts[tally.lengths > 0], tally.lengths[tally.lengths > 0]
    return int(np.count_nonzero(~(errors[starts + lengths - 1] <= errors[starts])))


def findings(comparison: Comparison, measure: str = "") -> list[str]:
    """Which cell is best, whether the runs can tell, and what to beware of."""
    judged, cells = comparison.judged(measure), comparison.sweep.cells
    sentences = [*verdict(comparison, measure), *judged.edges(), *cut_off_notes(judged), *_growth(comparison)]
    if skewed := np.flatnonzero((judged.estimate.mean > 10 * judged.medians) & (judged.medians > 0)).tolist():
        sentences.append(f"A few runs dominate the mean of {_named(comparison, skewed)}: see the median.")
    configs = [each.config for each in comparison.sweep.contenders]
    if len({config.env for config in configs}) > 1:
        sentences.append("These configurations do not all face the same problem.")
    if judged.measure.in_rewards and len({tuple(tally.rewards.items()) for tally in comparison.tallies}) > 1:
        sentences.append("Their rewards differ, so their returns are not on one scale.")
    if len(comparison.sweep.table_names) > 1:
        sentences.append("Episodes and a batch method's iterations are unlike, so there are no curves to compare.")
    # A budget of iterations is only a ceiling.
    if len({config.run for config in configs if config.run.budget_name != "iterations"}) > 1:
        sentences.append("Their runs differ in length.")
    if stops := comparison.stops(range(len(cells))):
        scored = "have a score" if CUT_OFF in comparison.counted_endings else "finished"
        caution = f": means cover only the runs that {scored}, and medians rank the others last"
        caution += ". Success counts them as failures" if Has.POLICY in comparison.sweep.offers else ""
        sentences.append(f"Of {len(comparison.results):,} runs, {stops}{caution if judged.stopped.any() else ''}.")
    if failed := next((run for run in comparison.results.values() if run.outcome == "failed"), None):
        sentences.append(f"Seed {failed.seed} failed: {failed.message}")
    return sentences


def verdict(comparison: Comparison, measure: str = "") -> list[str]:
    """Which cell is best, and whether the runs can tell."""
    judged, cells = comparison.judged(measure), comparison.sweep.cells
    if len(judged.ranking) < 2:
        return []
    best, second = judged.ranking[:2]
    so_far = "" if comparison.complete else " so far"
    if judged.best is None:
        why = "none reached the goal in what this measure covers" if judged.never_arrives[best] else "all are level"
        return [f"None is best{so_far}: {why}."]
    means = judged.estimate.mean * judged.measure.sign
    passed_over = (means < means[best]) & (judged.stopped.sum(axis=1) > judged.stopped[best].sum())
    among = " of those with the fewest runs stopped early" if passed_over.any() else ""
    mean = rounded(judged.estimate.mean[best])
    if judged.bounded[best]:
        mean = f"at {'most' if judged.measure.higher_is_better else 'least'} {mean}"
    if judged.spoiled[best]:
        scored = judged.estimate.runs[best]
        mean += f", from {scored:,} of its {scored + judged.stopped[best].sum():,} runs"
    sentences = [f"Best{so_far}{among}: {cells[best].label}, with a mean of {mean}."]
    _, low, high, pairs = (each[second] for each in judged.differences(best))
    exact = judged.measure.name == "megabytes" or all(cell.config.learner.is_deterministic for cell in cells)
    if low <= 0 <= high or second in judged.leaders:
        sentences.append(f"These runs cannot tell it from {cells[second].label}.")
    elif pairs < 2 and not exact:
        sentences.append("It takes more runs to tell whether that is chance.")
    return sentences


def cut_off_notes(judged: Judgement, cells: list[int] | slice = slice(None)) -> list[str]:
    """What episodes that were cut off mean for these cells."""
    sentences = []
    if (bounded := judged.bounded[cells]).any():
        side = "upper" if judged.measure.higher_is_better else "lower"
        where = "" if bounded.all() else f" in {bounded.sum():,} of {len(bounded):,} configurations"
        sentences.append(f"Episodes were cut off{where}, and means over them are {side} bounds.")
    if judged.cut_sooner[cells].any():
        longest = judged.limits.max()
        sentences.append(f"The step limits differ: an episode that was cut off is ranked as lasting {longest:,} steps.")
    return sentences


def _growth(comparison: Comparison) -> list[str]:
    """Where the value error rose, and whether the expected update is to blame."""
    grown = [cell for cell, tally in enumerate(comparison.tallies) if tally.has_column("rms_ve") and _grown(tally)]
    stable = {cell: is_stable(comparison.tallies[cell].config) for cell in grown}
    sentences = []
    if cells := [cell for cell in grown if stable[cell] is False]:
        sentences.append(f"Diverging, with an unstable expected update: {_named(comparison, cells)}.")
    if cells := [cell for cell in grown if stable[cell]]:
        sentences.append(f"The error grew although the expected update is stable: {_named(comparison, cells)}.")
    return sentences


def _named(comparison: Comparison, cells: list[int]) -> str:
    names = "; ".join(comparison.sweep.cells[cell].label for cell in cells[:_MOST_NAMED])
    return f"{names} and {len(cells) - _MOST_NAMED:,} more" if len(cells) > _MOST_NAMED else names


def bound(text: str, side: int) -> str:
    """A number that the true one is at least (side 1), at most (side -1), or exactly (side 0)."""
    return f"{'≥' if side > 0 else '≤'} {text}" if side and text != NOTHING else text


def rounded(value: Any, sign: str = "", beside: float = 0.0) -> str:
    """A small difference `beside` a large mean gets no more decimals than the mean."""
    if not math.isfinite(value):
        return NOTHING
    size = max(abs(value), 10.0 if abs(beside) >= 10 and abs(value) >= 0.05 else 0.0)
    digits = ",.0f" if 1000 <= size < 1e7 else ".1f" if 10 <= size < 1000 else ".4g" if 1 <= size < 10 else ".3g"
    return format(value, (sign if value else "") + digits).replace("-", "−")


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


def _difference(row: dict[str, Any], side: int) -> str:
    difference = bound(rounded(row["difference"], "+", row["mean"]), side)
    interval = _interval(row["difference_low"], row["difference_high"], row["mean"])
    return difference if interval == NOTHING else f"{difference} ({interval})"
