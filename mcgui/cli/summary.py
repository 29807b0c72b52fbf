"""What the commands print about their results, as lines of text and as JSON."""

from collections import Counter
from collections.abc import Iterable, Iterator
from math import isfinite
from statistics import fmean

import numpy as np

from mcgui.analysis.diagnoses.diagnosis import Diagnosis
from mcgui.analysis.diagnoses.symptoms import poor_driving, trap
from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.experiments.evaluating import Evaluation
from mcgui.experiments.sweeps import SweepResult
from mcgui.experiments.training import Result
from mcgui.storage.commands import command_line
from mcgui.storage.configs import set_arguments
from mcgui.storage.tables import as_markdown
from mcgui.sweeps.comparison import Comparison
from mcgui.sweeps.measures import measures_for
from mcgui.sweeps.paper_tables import results_table
from mcgui.sweeps.plan import TableSpec
from mcgui.sweeps.summary import findings, readable_summary
from mcgui.training.config import Config, plain_key
from mcgui.training.exercises import against_pass_mark
from mcgui.training.online import training_rows
from mcgui.training.runs import RunResult

_MOST_SEEDS = 5  # That are named in one list.


def training_lines(result: Result) -> list[str]:
    """The lines that say what `mcgui train` trained, and how well it did."""
    runs, first = result.runs, result.first_run
    outcomes = ", ".join(f"{count:,} {outcome}" for outcome, count in Counter(run.outcome for run in runs).items())
    lines = [f"{result.config.title()}, on {result.config.variant}", f"Runs: {outcomes}"]
    if earlier := result.steps - result.steps_made:
        lines.append(f"{earlier:,} {first.step_name}s had been made by an earlier command")
    if result.steps_made:
        rate = f"{result.steps_per_second:,.0f} a second"
        lines.append(f"{result.steps_made:,} {first.step_name}s in {result.seconds:.3g} s ({rate})")
    return [*lines, *_score_lines(result), *result.findings()]


def _episode_lines(config: Config, rows: Array, kind: str, which: str) -> Iterator[str]:
    """The lines that give the means over some episodes."""
    cut = int(np.sum(rows["reached_goal"] == 0))
    bound = f" or more, since {cut:,} of {len(rows):,} were cut off" if cut else ""
    if Has.JUDGED_BY_RETURN in config.offers:
        yield f"Return per {kind}, {which}: {rows['return'].mean():.1f}"
    yield f"Steps per {kind}, {which}: {rows['steps'].mean():.1f}{bound}"


def _score_lines(result: Result) -> Iterator[str]:
    """The lines that give the mean scores of the runs that finished."""
    finished = [run for run in result.runs if run.outcome == "finished"]
    scope = "" if len(result.runs) == 1 else f", mean of {len(finished):,} finished run{'s' if finished[1:] else ''}"
    tables = [run.rows for run in finished if len(run.rows)]
    if tables and Has.EPISODES in result.config.offers:
        tests = [rows[rows["test"] > 0] for rows in tables if Has.SCRIPT in result.config.offers]
        if len(tested := np.concatenate(tests) if tests else ()) < sum(map(len, tables)):
            tables = list(map(training_rows, tables))
            last = max(min(map(len, tables)) // 10, 1)
            ends, kind = np.concatenate([rows[-last:] for rows in tables]), "training " * bool(len(tested)) + "episode"
            yield from _episode_lines(result.config, ends, kind, f"last {last:,}{scope}")
        if len(tested):
            yield from _episode_lines(
                result.config, np.concatenate(tests), "test episode", f"all {len(tested):,} in which it did not learn"
            )
    finished = [
        run for run in finished if Has.SCRIPT not in result.config.offers or isfinite(run.metrics["greedy_steps"])
    ]
    for name in finished[0].metrics if finished else ():
        is_bound = name == "greedy_steps" and any(run.metrics["greedy_success"] < 1 for run in finished)
        bound = " or more, since some episodes were cut off" if is_bound else ""
        label = measures_for(result.config.offers)[name.replace("_", "-")].label
        yield f"{label}{scope}: {fmean(run.metrics[name] for run in finished):.6g}{bound}"
    returns = [run.metrics["greedy_return"] for run in finished if "greedy_return" in run.metrics]
    if returns and (mark := result.first_run.current.pass_mark) is not None:
        passing = f" Runs that meet it: {sum(each >= mark for each in returns):,} of {len(result.runs):,}."
        yield f"The {against_pass_mark(fmean(returns), mark)}.{passing if scope else ''}"


def diagnosis_lines(result: Result, diagnosis: Diagnosis | None, given_keys: Iterable[str] = ()) -> Iterator[str]:
    """The lines that give the first run's diagnosis, and name the other runs that failed.

    `given_keys` are those of the user's `--set` arguments. Of the other runs, only tables and measures are left.
    """
    config, (first, *others) = result.config, result.runs
    if diagnosis:
        yield f"Seed {first.seed}: {diagnosis.title}. {diagnosis.evidence}"
        if diagnosis.trial:
            yield diagnosis.trial
        if diagnosis.remedy:
            yield _remedy_arguments(diagnosis, result, given_keys)
        if not diagnosis.is_complete:
            yield "Trying the remaining remedies takes a while. Add --diagnose to try them."
    if stopped := next((run for run in others if run.message), None):
        yield f"Seed {stopped.seed}: {stopped.message}"
    finished = [run for run in others if run.outcome == "finished"]
    traps = {run.seed: found for run in finished if (found := trap(config.at_step(run.steps), run.rows))}
    for seed, found in list(traps.items())[:_MOST_SEEDS]:
        yield f"Seed {seed}: {found.title}. {found.evidence}"
    if more := list(traps)[_MOST_SEEDS:]:
        yield f"Also trapped: {_seeds(more)}"
    if poor := [run.seed for run in finished if _ended_poorly(config, run)]:
        yield f"{'Also driving' if diagnosis else 'Driving'} poorly at the end: {_seeds(poor)}."
    if not diagnosis and (failed := [*poor, *traps, *([stopped.seed] if stopped else [])]):
        yield f"Train one alone, with --seed {failed[0]} --runs 1, to have it diagnosed."


def _remedy_arguments(diagnosis: Diagnosis, result: Result, given_keys: Iterable[str]) -> str:
    """The line that says which arguments to change in the user's command to apply the diagnosis's remedy."""
    current, words = result.first_run.current, ["Try"]
    edited = [edit.key for edit in result.config.edits]
    known = current.changed(diagnosis.keys).flat()
    keys = {key: known[key] for key in edited if key in known} | dict(diagnosis.keys)
    if result.origin.steps and not all(key.startswith("run.") for key in keys):
        words.append("on the config.toml that --out writes")  # Of a saved run, only the budget can change.
    if edited:
        words.append("without the edits in mid-run")
    if gone := [key for key in map(plain_key, given_keys) if key in current.flat() and key not in known]:
        words.append(f"without your {' and '.join(gone)}")
    return f"{', '.join(words)}: {command_line(set_arguments(keys))}"


def _ended_poorly(config: Config, run: RunResult) -> bool:
    """Whether a run's policy still drove badly when its training ended."""
    return poor_driving(config, run.rows, run.steps, lambda: run.metrics) is not None


def _seeds(seeds: list[int]) -> str:
    """A list of seeds in words, such as "seeds 1, 2, 3, 4, 5 and 7 more"."""
    rest = f" and {len(seeds) - _MOST_SEEDS:,} more" if len(seeds) > _MOST_SEEDS else ""
    return f"seed{'s' if len(seeds) > 1 else ''} {', '.join(map(str, seeds[:_MOST_SEEDS]))}{rest}"


def training_json(result: Result) -> dict[str, object]:
    """What `mcgui train --json` prints."""
    runs = [_run_json(run) for run in result.runs]
    findings = {"findings": result.findings()} if Has.OWN_CODE in result.config.offers else {}
    return {"steps": result.steps, "steps_per_second": result.steps_per_second, "runs": runs, **findings}


def _run_json(run: RunResult, **score: float) -> dict[str, object]:
    message = {name: text for name, text in (("message", run.message), ("warning", run.warning)) if text}
    return {"seed": run.seed, "outcome": run.outcome, **score, "metrics": run.metrics, **message}


def sweep_json(result: SweepResult) -> dict[str, object]:
    """What `mcgui sweep --json` prints."""
    table = {name: column.tolist() for name, column in result.summary().items()}
    runs = [
        {**cell.values, **_run_json(run, score=scores[number])}
        for cell, results, scores in zip(result.sweep.cells, result.runs, result.scores().tolist(), strict=True)
        for number, run in enumerate(results)
    ]
    return {
        "steps": sum(run.steps for run in result.results.values()),
        "steps_per_second": result.steps_per_second,
        "summary": [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)],
        "findings": result.findings(),
        "runs": runs,
    }


def comparison_lines(comparison: Comparison) -> list[str]:
    """A comparison's summary as an aligned table of text, followed by its findings.

    A sweep that lays out its table for a paper gets that, as Markdown.
    """
    if comparison.sweep.table != TableSpec():
        return [as_markdown(results_table(comparison)), *findings(comparison)]
    columns = [[heading, *texts] for heading, texts in readable_summary(comparison).items()]
    aligned = [
        [(text.rjust if order else text.ljust)(width) for text in column]
        for order, column in enumerate(columns)
        for width in [max(map(len, column))]
    ]
    rows = ["  ".join(row) for row in zip(*aligned, strict=True)]
    return [comparison.sweep.heading, comparison.standings().measure.label, "", *rows, "", *findings(comparison)]


def evaluation_lines(result: Evaluation) -> list[str]:
    """The lines that `mcgui evaluate` prints."""
    config, count = result.config, len(result.rows)
    interval = f" (95% interval {result.low:.2f} to {result.high:.2f})" if count > 1 else ""
    lines = [
        f"{config.title()}, on {config.variant}",
        f"Greedy episodes: {count:,}, with a limit of {config.env.step_limit:,} steps",
        f"Mean return: {result.mean_return:.2f}{interval}",
        f"Mean steps: {result.mean_steps:.2f}",
        f"Reached the goal: {result.rows['reached_goal'].sum():,} of {count:,}",
    ]
    if result.pass_mark is not None:
        lines.append(f"The {against_pass_mark(result.mean_return, result.pass_mark)}.")
    return lines
