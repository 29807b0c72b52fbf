"""What `mcgui train` says of its runs."""

from collections import Counter
from collections.abc import Iterator
from statistics import fmean

import numpy as np

from mcgui.analysis.diagnoses import Diagnosis, diagnose
from mcgui.analysis.diagnoses.failing import ARRIVING, poor_episodes, recent_episodes
from mcgui.analysis.diagnoses.traps import past_trap
from mcgui.analysis.pass_marks import against_pass_mark
from mcgui.core.capabilities import Has
from mcgui.experiments.training import Result
from mcgui.storage.commands import command_line
from mcgui.storage.configs import set_arguments
from mcgui.sweeps.judging.results import RunResult
from mcgui.training.config import Config

_MOST_SEEDS = 5  # That are named in one list.


def summary(result: Result) -> list[str]:
    runs, first = result.runs, result.first_run
    outcomes = ", ".join(f"{count:,} {outcome}" for outcome, count in Counter(run.outcome for run in runs).items())
    lines = [f"{result.config.title()}, on {result.config.variant}", f"Runs: {outcomes}"]
    if earlier := result.steps - result.steps_made:
        lines.append(f"{earlier:,} {first.step_name}s were made before")
    if result.steps_made:
        rate = f"{result.steps_per_second:,.0f} a second"
        lines.append(f"{result.steps_made:,} {first.step_name}s in {result.seconds:.3g} s ({rate})")
    return [*lines, *_measures(result), *_troubles(result)]


def _measures(result: Result) -> Iterator[str]:
    finished = [run for run in result.runs if run.outcome == "finished"]
    scope = "" if len(result.runs) == 1 else f", mean of {len(finished):,} finished run{'s' if finished[1:] else ''}"
    tables = [run.rows for run in finished if len(run.rows)]
    if tables and Has.EPISODES in result.config.offers:
        last = max(min(map(len, tables)) // 10, 1)
        ends = np.concatenate([rows[-last:] for rows in tables])
        cut = int(np.sum(ends["reached_goal"] == 0))
        bound = f" or more, since {cut:,} of {len(ends):,} were cut off" if cut else ""
        if Has.JUDGED_BY_RETURN in result.config.offers:
            yield f"Return per episode, last {last:,}{scope}: {ends['return'].mean():.1f}"
        yield f"Steps per episode, last {last:,}{scope}: {ends['steps'].mean():.1f}{bound}"
    for name in finished[0].metrics if finished else ():
        is_bound = name == "greedy_steps" and any(run.metrics["greedy_success"] < 1 for run in finished)
        bound = " or more, since drives were cut off" if is_bound else ""
        yield f"{name}{scope}: {fmean(run.metrics[name] for run in finished):.6g}{bound}"
    returns = [run.metrics["greedy_return"] for run in finished if "greedy_return" in run.metrics]
    if returns and (mark := result.first_run.current.pass_mark) is not None:
        passing = f" Runs that meet it: {sum(each >= mark for each in returns):,} of {len(result.runs):,}."
        yield f"The {against_pass_mark(fmean(returns), mark)}.{passing if scope else ''}"


def _troubles(result: Result) -> Iterator[str]:
    """The first run is still whole. Of the others, only their tables, measures and messages are left."""
    first, config = result.first_run, result.config
    found = {first.seed: diagnosis} if (diagnosis := diagnose(first)) else {}
    for run in result.runs:
        if run.seed not in found and (trapped := past_trap(config.at_step(run.steps), run.rows)):
            found[run.seed] = trapped
    stopped = next((run for run in result.runs if run.message), None)
    if stopped:
        yield f"Seed {stopped.seed}: {stopped.message}"
    tried = set()
    for seed, each in list(found.items())[:_MOST_SEEDS]:
        if not (seed == first.seed and first.outcome != "finished"):  # Its message has said it.
            yield f"Seed {seed}: {each.title}. {each.evidence}"
        if each.keys and (line := _try(each, result)) not in tried:
            tried.add(line)
            yield line
    if more := list(found)[_MOST_SEEDS:]:
        yield f"Also trapped: {_seeds(more)}"
    if len(result.runs) > 1 and (poor := [run.seed for run in result.runs if _ended_poorly(config, run)]):
        yield f"Driving poorly at the end: {_seeds(poor)}. Train one alone, with --seed, to have it diagnosed."


def _try(diagnosis: Diagnosis, result: Result) -> str:
    arguments = command_line(set_arguments(diagnosis.keys))
    words = ["Try"]
    if result.origin.steps and not all(key.startswith("run.") and key != "run.seed" for key in diagnosis.keys):
        words.append("on the config.toml that --out writes")  # Of a saved run, only the budget can change.
    if any(edit.key in diagnosis.keys for edit in result.config.edits):
        words.append("without the edits in mid-run")
    return f"{', '.join(words)}: {arguments}"


def _ended_poorly(config: Config, run: RunResult) -> bool:
    if run.outcome != "finished" or Has.HILL not in config.offers:
        return False
    if Has.EPISODES in config.offers:
        return bool(poor_episodes(config.at_step(run.steps).env, recent_episodes(config, run.rows, run.steps)))
    return Has.JUDGED_BY_RETURN not in config.offers and run.metrics["greedy_success"] < ARRIVING


def _seeds(seeds: list[int]) -> str:
    rest = f" and {len(seeds) - _MOST_SEEDS:,} more" if len(seeds) > _MOST_SEEDS else ""
    return f"seed{'s' if len(seeds) > 1 else ''} {', '.join(map(str, seeds[:_MOST_SEEDS]))}{rest}"
