"""Train without a window."""

import argparse
from collections import Counter
from statistics import fmean
from typing import TYPE_CHECKING

from mcgui.cli.options import add_training, add_weights, print_json, print_summary, progress_bar

if TYPE_CHECKING:
    from mcgui.experiments.training import Result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training(parser, "a preset's name, a TOML file, or a saved run to continue")
    parser.add_argument("--agent", metavar="FILE", help="train your own agent, in place of the source's learner")
    add_weights(parser, "start from")


def run(arguments: argparse.Namespace) -> None:
    from mcgui.experiments.training import train
    from mcgui.storage.configs import parse_assignments

    with progress_bar("Training") as progress:
        result = train(
            arguments.source, parse_assignments(arguments.set), runs=arguments.runs, seed=arguments.seed,
            jobs=arguments.jobs, weights=arguments.weights, out=arguments.out, plots=not arguments.no_plots,
            overwrite=arguments.overwrite, keep_weights=False, progress=progress, agent=arguments.agent,
            fastest=arguments.fastest,
        )  # fmt: skip
    if arguments.json:
        runs = [
            {"seed": run.seed, "outcome": run.outcome, "metrics": run.metrics}
            | ({"message": run.message} if run.message else {})
            for run in result.runs
        ]
        print_json({"steps": result.steps, "steps_per_second": result.steps_per_second, "runs": runs})
    else:
        print_summary(_summary(result), arguments.out)


def _summary(result: "Result") -> list[str]:
    from mcgui.analysis.diagnoses import diagnose
    from mcgui.analysis.pass_marks import against_pass_mark
    from mcgui.storage.configs import set_arguments

    runs, first = result.runs, result.first_run
    outcomes = ", ".join(f"{count:,} {outcome}" for outcome, count in Counter(run.outcome for run in runs).items())
    lines = [
        f"{result.config.title()}, on {result.config.variant}",
        f"Runs: {outcomes}",
    ]
    if earlier := result.steps - result.steps_made:
        lines.append(f"{earlier:,} {first.step_name}s were made before")
    if result.steps_made:
        rate = f"{result.steps_per_second:,.0f} a second"
        lines.append(f"{result.steps_made:,} {first.step_name}s in {result.seconds:.3g} s ({rate})")
    finished = [run for run in runs if run.outcome == "finished"]
    scope = "" if len(runs) == 1 else f", mean of {len(finished):,} finished runs"
    if finished and first.config.table_name == "episodes" and len(finished[0].rows):
        last = max(len(finished[0].rows) // 10, 1)
        mean = fmean(run.rows["steps"][-last:].mean() for run in finished if len(run.rows))
        lines.append(f"Steps per episode, last {last:,}{scope}: {mean:.1f}")
    for name in finished[0].metrics if finished else ():
        lines.append(f"{name}{scope}: {fmean(run.metrics[name] for run in finished):.6g}")
    returns = [run.metrics["greedy_return"] for run in finished if "greedy_return" in run.metrics]
    if returns and (mark := first.current.env.pass_mark) is not None:
        passing = f" Runs that meet it: {sum(each >= mark for each in returns):,} of {len(runs):,}." if scope else ""
        lines.append(f"The {against_pass_mark(fmean(returns), mark)}.{passing}")
    if stopped := next((run for run in runs if run.message), None):
        lines.append(f"Seed {stopped.seed}: {stopped.message}")
    if diagnosis := diagnose(first):
        if first.outcome == "finished":
            lines.append(f"Seed {first.seed}: {diagnosis.title}. {diagnosis.evidence}")
        if diagnosis.keys:
            lines.append(f"Try: {' '.join(set_arguments(diagnosis.keys))}")
    return lines
