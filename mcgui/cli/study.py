"""Reproduce a classic study, or list them."""

import argparse
from pathlib import Path

from mcgui.cli.options import add_output, progress_bar
from mcgui.cli.sweep import summary_lines
from mcgui.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="leave it out for the list")
    add_output(parser)


def run(arguments: argparse.Namespace) -> None:
    from mcgui.experiments.study import run_study, studies, study
    from mcgui.storage.exports import REPORT
    from mcgui.sweeps.comparison import Comparison
    from mcgui.sweeps.scheduler import worker_count

    if arguments.name is None:
        if arguments.out:
            raise InputError(f"--out needs the name of a study: {', '.join(studies())}.")
        width = max(map(len, studies()))
        print("\n".join(f"{name:{width}}  {each.title}. {each.summary}" for name, each in studies().items()))
        return
    chosen, workers = study(arguments.name), worker_count(arguments.jobs)
    parts = {name: Comparison(sweep, {}) for name, sweep in chosen.sweeps.items()}
    out = Path(arguments.out) if arguments.out else None
    with progress_bar(chosen.title) as progress:
        parts = run_study(chosen, parts, workers, progress, out, overwrite=arguments.overwrite)
    for comparison in parts.values():
        print("\n".join(summary_lines(comparison)).rstrip(), end="\n\n")
    print(
        f"The report is {Path(arguments.out, REPORT)}" if arguments.out else "Add --out DIR for figures and a report."
    )
