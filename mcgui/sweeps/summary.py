"""A comparison as tables, and its findings in words."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from mcgui.analysis.chains import is_stable
from mcgui.core.capabilities import Has
from mcgui.core.labels import value_label
from mcgui.core.records import Array
from mcgui.storage.tables import run_columns
from mcgui.students.options import GIVE_VALUES
from mcgui.sweeps.cell_runs import CUT_OFF, STOPS, CellRuns, joined_rows
from mcgui.sweeps.comparison import Comparison, Standings
from mcgui.sweeps.plan import CONFIGURATION
from mcgui.sweeps.statistics import CONFIDENCE, mean_of
from mcgui.training.runs import row_type

INTERVAL = f"{CONFIDENCE:.0%} interval"
NOTHING = "–"
_MOST_NAMED = 3  # Cells in one sentence.


class Column(NamedTuple):
    """One column of a comparison's summary table as text, with an entry for each configuration."""

    heading: str
    texts: list[str]
    help: str = ""  # What the numbers mean, for a tooltip.


def key_columns(comparison: Comparison) -> dict[str, Array]:
    """The summary table's first columns: each configuration's name, and its value of each varied key."""
    sweep = comparison.sweep
    return {
        key: np.array(values if sweep.is_numeric(key) else list(map(value_label, values)))
        for key in sweep.axes
        for values in [[cell.values[key] for cell in sweep.cells]]
    } or {CONFIGURATION: np.array([sweep.cells[0].label])}


def summary(comparison: Comparison, measure: str = "", reference: int | None = None) -> dict[str, Array]:
    """A table of statistics with a row per cell. Differences are from the `reference` cell, or else from the best."""
    standings, by_cell = comparison.standings(measure), comparison.by_cell
    estimate, differences = standings.estimate, standings.differences(_reference(standings, reference))
    seconds = comparison.sweep.measures["seconds"]
    gaps = estimate.mean - (comparison.optima if comparison.has_optimum_of(standings.measure.name) else np.nan)
    grown = {"error_grew": np.array(list(map(_error_grew_count, by_cell)))} if by_cell[0].has_column("rms_ve") else {}
    return key_columns(comparison) | {
        "measure": np.full(len(by_cell), measure or comparison.sweep.measure_name),
        "runs": np.array([len(group.runs) for group in by_cell]),
        "scored": estimate.runs,
        "mean": estimate.mean,
        "low": estimate.low,
        "high": estimate.high,
        "median": standings.medians,
        "success_rate": standings.success_rates,
        "gap_to_optimum": np.where(standings.bounded & (gaps < 0), np.nan, gaps),  # Such a bound says nothing.
        "difference": differences.mean,
        "difference_low": differences.low,
        "difference_high": differences.high,
        "seconds_per_run": np.array([mean_of(group.scores(seconds))[0] for group in by_cell]),
        **{stop.replace(" ", "_"): np.array([group.counts[stop] for group in by_cell]) for stop in STOPS},
        "mean_is_bound": standings.bounded,
        **grown,
    }


def runs_table(comparison: Comparison, measure: str = "") -> dict[str, Array]:
    """A table with the seed, outcome and score of each run that has ended."""
    by_cell, standings = comparison.by_cell, comparison.standings(measure)
    cells = np.repeat(np.arange(len(by_cell)), [len(group.runs) for group in by_cell])
    runs = np.concatenate([group.numbers for group in by_cell])
    return {key: column[cells] for key, column in key_columns(comparison).items()} | {
        "run": runs,
        "seed": comparison.sweep.seed + runs,
        "outcome": np.concatenate([group.endings for group in by_cell]),
        measure or comparison.sweep.measure_name: standings.scores[cells, runs],
    }


def log_parts(comparison: Comparison, table: str = "") -> Iterator[dict[str, Array]]:
    """Yield a table for each cell with the log rows of all its runs, and a column for each varied key.

    A column that only some cells have is NaN in the others. With `table`, only the cells that keep it are given.
    """
    keys = key_columns(comparison) if comparison.sweep.axes else {}
    by_cell = {cell: each for cell, each in enumerate(comparison.by_cell) if table in ("", each.config.table_name)}
    types = dict.fromkeys(row_type(group.config) for group in by_cell.values())
    names = {name: None for each in types for name in run_columns(0, np.zeros(0, each))}
    for cell, group in by_cell.items():
        lengths = np.array([len(run.rows) for run in group.runs], int)  # With any test episodes.
        rows, count = joined_rows([run.rows for run in group.runs], row_type(group.config)), lengths.sum()
        absent = {name: np.broadcast_to(0 if name == "test" else np.nan, count) for name in names}
        columns = absent | run_columns(0, rows)
        columns["run"] = np.repeat(group.numbers, lengths)
        if "episode" in columns:
            columns["episode"] = columns["episode"] - np.repeat(np.cumsum(lengths) - lengths, lengths)
        yield columns | {key: np.broadcast_to(values[cell], count) for key, values in keys.items()}


def _reference(standings: Standings, chosen: int | None) -> int:
    """The index of the configuration that differences are measured from: the chosen one, or else the best."""
    return (*standings.ranking, 0)[0] if chosen is None else chosen


def readable_summary(comparison: Comparison, measure: str = "", reference: int | None = None) -> dict[str, list[str]]:
    """A comparison's summary as text, by heading."""
    return {column.heading: column.texts for column in summary_columns(comparison, measure, reference)}


def summary_columns(comparison: Comparison, measure: str = "", reference: int | None = None) -> list[Column]:
    """The columns of a comparison's summary, without those that have nothing to say."""
    table = {name: column.tolist() for name, column in summary(comparison, measure, reference).items()}
    rows = [dict(zip(table, values, strict=True)) for values in zip(*table.values(), strict=True)]
    standings = comparison.standings(measure)
    compared, sign = _reference(standings, reference), standings.measure.sign
    sides = sign * standings.bounded
    # A median is exact if only runs on its worse side are bounds.
    up_to_median = sign * standings.scores <= sign * standings.medians[:, None]
    median_sides = sign * (standings.bounds & up_to_median).any(axis=1)
    gaps = [number_text(row["gap_to_optimum"], "+", row["mean"]) for row in rows]
    has_best = standings.best is not None and len(standings.ranking) > 1
    differences = list(map(_difference_text, rows, sides - sides[compared]))
    for cell, pairs in enumerate(standings.differences(compared).runs.tolist()):
        if differences[cell] != NOTHING and standings.has_stops[[cell, compared]].any():
            differences[cell] += f" on {pairs:,} seed{'s' if pairs > 1 else ''}"
    differences[compared] = "best" if reference is None and has_best else "reference"
    columns = [
        Column("Configuration", [cell.label for cell in comparison.sweep.cells]),
        Column(
            "Runs",
            [_scored_text(row["scored"], row["runs"]) for row in rows],
            "How many of the ended runs have a score, and so count in the mean.",
        ),
        Column(
            "Mean",
            [as_bound(number_text(row["mean"]), side) for row, side in zip(rows, sides, strict=True)],
            "With ≥ or ≤ it is only a bound, since some episodes were cut off before the goal.",
        ),
        Column(INTERVAL, [_interval_text(row["low"], row["high"]) for row in rows]),
        Column(
            "Median",
            [as_bound(number_text(row["median"]), side) for row, side in zip(rows, median_sides, strict=True)],
            "Over all runs, with those that stopped early ranked last.",
        ),
        Column(
            "Success",
            [_percent_text(row["success_rate"]) for row in rows],
            "The share that reached the goal, of the episodes that the mean covers.",
        ),
        Column(
            "Over optimum",
            [as_bound(gap, side) for gap, side in zip(gaps, sides, strict=True)],
            "The mean minus the score of a near-optimal policy.",
        ),
        Column(
            "Paired difference",
            differences if len(rows) > 1 and standings.ranking else [NOTHING],
            "The mean difference on the same seeds from the best row, or from the one that you select, "
            "with its confidence interval.",
        ),
        Column("Time", [duration_text(row["seconds_per_run"]) for row in rows], "The mean time of one run."),
        *_failure_columns(comparison, table),
    ]
    return [column for column in columns if set(column.texts) != {NOTHING}]


def _failure_columns(comparison: Comparison, table: Mapping[str, list[int]]) -> Iterator[Column]:
    """The summary's columns that count the runs whose error grew, and those that stopped early."""
    if on_chain := "error_grew" in table:
        words = {True: "stable", False: "unstable", None: NOTHING}
        help = "Whether the update, averaged over all transitions, keeps the weights bounded at this α."
        yield Column("Expected update", [words[is_stable(group.config)] for group in comparison.by_cell], help)
        help = "Runs that ended with a larger value error than they began with."
        yield Column("Error grew", [f"{count:,}" for count in table["error_grew"]], help)
    for stop in STOPS:
        if any(counts := table[stop.replace(" ", "_")]):
            texts = [f"{count:,}" for count in counts]
            if stop == "diverged" and on_chain:
                # Weights can diverge for a long time before they overflow, which is what stops a run.
                yield Column(
                    "Overflowed", texts, "Runs that were stopped because their numbers grew too large to hold."
                )
            elif stop == CUT_OFF:
                yield Column("Cut off", texts, "Runs that used up their budget of steps before their last episode.")
            else:
                yield Column(stop.capitalize(), texts)


def single_result(comparison: Comparison) -> str:
    """The result of a comparison with only one configuration, as a sentence. Empty for any other."""
    if len(comparison.sweep.cells) > 1:
        return ""
    row, standings = {name: column.item() for name, column in summary(comparison).items()}, comparison.standings()
    if not math.isfinite(row["mean"]):
        return ""
    mean = as_bound(number_text(row["mean"]), standings.measure.sign * row["mean_is_bound"])
    interval = f" ({INTERVAL}: {_interval_text(row['low'], row['high'])})" if math.isfinite(row["low"]) else ""
    sentence = f"The mean is {mean}{interval}."
    if math.isfinite(row["gap_to_optimum"]):
        verb = "returns" if comparison.has_optimum_of("return") else "takes"
        sentence += f" A near-optimal policy {verb} {comparison.optima[0]:.1f}."
    return sentence


def _error_grew_count(group: CellRuns) -> int:
    """How many runs ended with a larger value error than they began with."""
    errors, starts, lengths = group.rows["rms_ve"], group.starts[group.lengths > 0], group.lengths[group.lengths > 0]
    return int(np.count_nonzero(~(errors[starts + lengths - 1] <= errors[starts])))


def findings(comparison: Comparison, measure: str = "") -> list[str]:
    """Sentences that say which configuration is best, whether that could be chance, and what to beware of."""
    standings, cells = comparison.standings(measure), comparison.sweep.cells
    sentences = [
        *best_cell_notes(comparison, measure),
        *standings.edge_notes(),
        *cut_off_notes(standings),
        *_error_growth_notes(comparison),
    ]
    if skewed := np.flatnonzero((standings.estimate.mean > 10 * standings.medians) & (standings.medians > 0)).tolist():
        sentences.append(f"A few runs dominate the mean of {_cell_names(comparison, skewed)}: see the median.")
    configs = [each.config for each in comparison.sweep.contenders]
    if len({config.env for config in configs}) > 1:
        sentences.append("These configurations do not all face the same problem.")
    if standings.measure.in_rewards and len({tuple(group.rewards.items()) for group in comparison.by_cell}) > 1:
        sentences.append("Their rewards differ, so their returns are not on one scale.")
    if len(comparison.sweep.table_names) > 1:
        sentences.append(
            "Episodes cannot be compared with a batch method's iterations, so there are no learning curves."
        )
    # A budget of iterations is only a ceiling.
    has_scripts = any(Has.SCRIPT in config.offers for config in configs)
    lengths = {each for group in comparison.by_cell for each in group.lengths.tolist()} if has_scripts else ()
    if len(lengths or {config.run for config in configs if config.run.budget_name != "iterations"}) > 1:
        sentences.append("Their runs differ in length.")
    if stops := comparison.stops(range(len(cells))):
        scored = "have a score" if CUT_OFF in comparison.counted_endings else "finished"
        caution = f": means cover only the runs that {scored}, and medians rank the others last"
        caution += ". Success counts them as failures" if Has.POLICY in comparison.sweep.offers else ""
        sentences.append(f"Of {len(comparison.results):,} runs, {stops}{caution if standings.stopped.any() else ''}.")
    if failed := next((run for run in comparison.results.values() if run.outcome == "failed"), None):
        sentences.append(f"Seed {failed.seed} failed: {failed.message}")
    return [*sentences, *_program_notes(comparison, standings)]


def _program_notes(comparison: Comparison, standings: Standings) -> Iterator[str]:
    """Sentences on users' programs: why one has a single run, what was left out, and whose values are unknown."""
    made = "Only one run was made. " if comparison.sweep.runs > 1 else ""
    yield from (made + warning for warning in dict.fromkeys(comparison.warnings.values()))
    scripts = {cell: each for cell, each in enumerate(comparison.by_cell) if Has.SCRIPT in each.config.offers}
    if tested := [cell for cell, each in scripts.items() if each.has_tests]:
        yield f"Test episodes, in which nothing is learned, are left out for {_cell_names(comparison, tested)}."
    unknown = [
        cell for cell, each in scripts.items() if np.isnan(each.scores(standings.measure))[each.lengths > 0].any()
    ]
    if unknown and standings.measure.source == "metrics":
        yield f"No action values were found for {_cell_names(comparison, unknown)}. {GIVE_VALUES}"


def best_cell_notes(comparison: Comparison, measure: str = "") -> list[str]:
    """Sentences that say which configuration of a sweep is best, and whether that could be chance."""
    standings, cells = comparison.standings(measure), comparison.sweep.cells
    if len(standings.ranking) < 2:
        return []
    best, keys = standings.ranking[0], comparison.sweep.cell_keys
    # A baseline beside a varied key has the same runs at each value.
    others = [cell for cell in standings.ranking[1:] if keys[cell] != keys[best]]
    second = (*others, standings.ranking[1])[0]
    if standings.best is None:
        why = (
            "none reached the goal in the episodes that this measure scores"
            if standings.never_arrives[best]
            else "all are tied"
        )
        return [f"None is best{'' if comparison.complete else ' so far'}: {why}."]
    mean = number_text(standings.estimate.mean[best])
    if standings.bounded[best]:
        mean = f"at {'most' if standings.measure.higher_is_better else 'least'} {mean}"
    if standings.has_stops[best]:
        scored = standings.estimate.runs[best]
        mean += f", from {scored:,} of its {scored + standings.stopped[best].sum():,} runs"
    sentences = [f"{best_in_words(comparison, measure)}: {cells[best].label}, with a mean of {mean}."]
    _, low, high, pairs = (each[second] for each in standings.differences(best))
    exact = standings.measure.name == "megabytes" or all(cell.config.learner.is_deterministic for cell in cells)
    if low <= 0 <= high or second in standings.leaders:
        sentences.append(f"These runs show no clear difference from {cells[second].label}.")
    elif pairs < 2 and not exact:
        sentences.append("It takes more runs to tell whether that is chance.")
    return sentences


def best_in_words(comparison: Comparison, measure: str = "") -> str:
    """The word "Best" for the first cell of the ranking, with whatever qualifies it."""
    standings = comparison.standings(measure)
    best, means = standings.ranking[0], standings.estimate.mean * standings.measure.sign
    passed_over = (means < means[best]) & (standings.stopped.sum(axis=1) > standings.stopped[best].sum())
    among = " of those with the fewest runs stopped early" if passed_over.any() else ""
    return f"Best{'' if comparison.complete else ' so far'}{among}"


def cut_off_notes(standings: Standings, cells: list[int] | slice = slice(None)) -> list[str]:
    """Sentences that say how episodes cut off at the step limit affect these configurations' scores."""
    sentences = []
    if (bounded := standings.bounded[cells]).any():
        side = "upper" if standings.measure.higher_is_better else "lower"
        where = "" if bounded.all() else f" in {bounded.sum():,} of {len(bounded):,} configurations"
        sentences.append(f"Episodes were cut off{where}, and means over them are {side} bounds.")
    if standings.cut_sooner[cells].any():
        longest = standings.limits.max()
        sentences.append(f"The step limits differ: an episode that was cut off is ranked as lasting {longest:,} steps.")
    return sentences


def _error_growth_notes(comparison: Comparison) -> list[str]:
    """Sentences that name the cells whose value error rose, and say whether their expected update is unstable."""
    grown = [
        cell for cell, group in enumerate(comparison.by_cell) if group.has_column("rms_ve") and _error_grew_count(group)
    ]
    stable = {cell: is_stable(comparison.by_cell[cell].config) for cell in grown}
    sentences = []
    if cells := [cell for cell in grown if stable[cell] is False]:
        sentences.append(f"Diverging, with an unstable expected update: {_cell_names(comparison, cells)}.")
    if cells := [cell for cell in grown if stable[cell]]:
        sentences.append(f"The error grew although the expected update is stable: {_cell_names(comparison, cells)}.")
    return sentences


def _cell_names(comparison: Comparison, cells: list[int]) -> str:
    """The labels of the first few of these configurations, and a count of the rest."""
    names = "; ".join(comparison.sweep.cells[cell].label for cell in cells[:_MOST_NAMED])
    return f"{names} and {len(cells) - _MOST_NAMED:,} more" if len(cells) > _MOST_NAMED else names


def as_bound(text: str, side: int) -> str:
    """A number's text, with ≥ before it if it is a lower bound (side 1), or ≤ for an upper bound (side -1)."""
    return f"{'≥' if side > 0 else '≤'} {text}" if side and text != NOTHING else text


def number_text(value: float, sign: str = "", beside: float = 0.0) -> str:
    """A number as text for a table. A small difference `beside` a large mean gets no more decimals than the mean."""
    if not math.isfinite(value):
        return NOTHING
    size = max(abs(value), 10.0 if abs(beside) >= 10 and abs(value) >= 0.05 else 0.0)
    digits = ",.0f" if 1000 <= size < 1e7 else ".1f" if 10 <= size < 1000 else ".4g" if 1 <= size < 10 else ".3g"
    return format(value, (sign if value else "") + digits).replace("-", "−")


def duration_text(seconds: float) -> str:
    if not math.isfinite(seconds):
        return NOTHING
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{number_text(seconds)} s"


def _scored_text(scored: int, runs: int) -> str:
    """How many runs have a score, such as "8 of 10"."""
    return f"{runs:,}" if scored == runs else f"{scored:,} of {runs:,}"


def _percent_text(share: float) -> str:
    if not math.isfinite(share):
        return NOTHING
    # Rounding must not hide a few failures, or a few successes.
    return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 0.001), 0.999):.1%}"


def _interval_text(low: float, high: float, beside: float = 0.0) -> str:
    return f"{number_text(low, '', beside)} to {number_text(high, '', beside)}" if math.isfinite(low) else NOTHING


def _difference_text(row: dict[str, Any], side: int) -> str:
    """A summary row's paired difference, with its interval, as text."""
    difference = as_bound(number_text(row["difference"], "+", row["mean"]), side)
    interval = _interval_text(row["difference_low"], row["difference_high"], row["mean"])
    return difference if interval == NOTHING else f"{difference} ({interval})"
