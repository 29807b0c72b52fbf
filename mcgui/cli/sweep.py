"""Compare configurations and parameter values over many seeds."""

import argparse
import sys
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

from mcgui.cli.options import add_training, print_json, print_summary, progress_bar
from mcgui.core.errors import InputError

if TYPE_CHECKING:
    from mcgui.experiments.sweeps import SweepResult
    from mcgui.sweeps.clusters import DaskExecutor
    from mcgui.sweeps.comparison import Comparison


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training(parser, "a preset's name, a TOML file, a saved comparison or a sweep's folder")
    parser.add_argument("others", nargs="*", metavar="OTHER", help="more presets or files to compare it with")
    parser.add_argument(
        "--vary", action="append", default=[], metavar="KEY=V1,V2,...",
        help="a list, or a range FROM:TO:COUNT or FROM:TO:COUNT:log; for one key or two",
    )  # fmt: skip
    parser.add_argument(
        "--agent", action="append", metavar="FILE", help="run your own agent, in place of the SOURCE's learner"
    )
    parser.add_argument("--measure", metavar="NAME", help="what to judge runs by, such as final-steps or greedy-steps")
    parser.add_argument("--keep-weights", action="store_true", help="write each run's weights to the folder")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on the Dask cluster with this scheduler")
    parser.epilog = (
        "An interrupted sweep resumes when it is started again, or with its folder as the SOURCE. "
        "More runs or values extend a finished one."
    )


def run(arguments: argparse.Namespace) -> None:
    from mcgui.experiments.sweeps import sweep
    from mcgui.storage.configs import MAX_TOML_BYTES, parse_assignments, parse_toml

    source: Any = [arguments.source, *arguments.others] if arguments.others else arguments.source
    if source == "-":
        source = parse_toml(sys.stdin.buffer.read(MAX_TOML_BYTES).decode("utf-8-sig", "replace"), "Standard input")
        if not source:
            raise InputError("Standard input is empty. With - as the SOURCE, it must hold a sweep in TOML.")
    changes, vary = parse_assignments(arguments.set), _parse_vary(arguments.vary)
    cluster = _connect(arguments.scheduler) if arguments.scheduler else None
    jobs = cluster.threads if cluster and arguments.jobs is None else arguments.jobs
    with cluster or nullcontext(), progress_bar("Sweeping") as show:

        def progress(done: float) -> None:
            show(done)
            if cluster:
                cluster.check_workers()

        result = sweep(
            source, changes, vary=vary, runs=arguments.runs, seed=arguments.seed, measure=arguments.measure,
            jobs=jobs, executor=cluster, out=arguments.out,
            plots=not arguments.no_plots, overwrite=arguments.overwrite, keep_weights=arguments.keep_weights,
            progress=progress, agent=arguments.agent,
        )  # fmt: skip
    if arguments.json:
        print_json(_as_json(result))
    else:
        print_summary(summary_lines(result), arguments.out)


def _connect(address: str) -> "DaskExecutor":
    try:
        from mcgui.sweeps.clusters import DaskExecutor
    except ImportError:
        raise InputError('--scheduler needs Dask, which is an extra. In a checkout: pip install ".[dask]"') from None
    return DaskExecutor(address)


def _parse_vary(assignments: list[str]) -> dict[str, str]:
    """The text of each `--vary` option's values, by its key."""
    from mcgui.storage.configs import split_assignment

    vary: dict[str, str] = {}
    for key, values in (split_assignment(each, "--vary") for each in assignments):
        if key in vary:
            raise InputError(f"--vary gives {key} twice. Put all its values in one list.")
        vary[key] = values
    return vary


def summary_lines(comparison: "Comparison") -> list[str]:
    from mcgui.sweeps.summary import findings, readable_summary

    columns = [[heading, *texts] for heading, texts in readable_summary(comparison).items()]
    aligned = [
        [(text.rjust if order else text.ljust)(width) for text in column]
        for order, column in enumerate(columns)
        for width in [max(map(len, column))]
    ]
    rows = ["  ".join(row) for row in zip(*aligned, strict=True)]
    return [comparison.sweep.heading, comparison.standings().measure.label, "", *rows, "", *findings(comparison)]


def _as_json(result: "SweepResult") -> dict[str, Any]:
    table = {name: column.tolist() for name, column in result.summary().items()}
    runs = [
        {**cell.values, "seed": run.seed, "outcome": run.outcome, "score": scores[number], "metrics": run.metrics}
        | ({"message": run.message} if run.message else {})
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
