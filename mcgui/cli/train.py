"""Train without a window."""

import argparse
import dataclasses
import math

from mcgui.cli.options import add_training, add_weights, print_json, progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training(parser, "a preset's name, a TOML file, or a saved run to continue")
    parser.add_argument("--agent", metavar="FILE", help="train your own agent, in place of the source's learner")
    add_weights(parser, "start from")
    help = "if the first run fails, try remedies however long that takes"
    parser.add_argument("--diagnose", action="store_true", help=help)


def run(arguments: argparse.Namespace) -> None:
    from mcgui.cli.summary import summary, troubles
    from mcgui.experiments.training import train
    from mcgui.storage.configs import parse_assignments

    changes = parse_assignments(arguments.set)
    with progress_bar("Training") as progress:
        result = train(
            arguments.source, changes, runs=arguments.runs, seed=arguments.seed,
            jobs=arguments.jobs, weights=arguments.weights, out=arguments.out, plots=not arguments.no_plots,
            overwrite=arguments.overwrite, keep_weights=False, progress=progress, agent=arguments.agent,
            fastest=arguments.fastest, binning=arguments.binning,
        )  # fmt: skip
    if arguments.json:
        runs = [
            {"seed": run.seed, "outcome": run.outcome, "metrics": run.metrics}
            | ({"message": run.message} if run.message else {})
            for run in result.runs
        ]
        printed: dict[str, object] = {"steps": result.steps, "steps_per_second": result.steps_per_second, "runs": runs}
        if arguments.diagnose:
            diagnosis = result.diagnose(math.inf)
            printed["diagnosis"] = diagnosis and dataclasses.asdict(diagnosis)
        print_json(printed)
    else:
        print(*summary(result), sep="\n", flush=True)  # The trials may take a while.
        diagnosis = result.diagnose(math.inf) if arguments.diagnose else result.diagnose()
        for line in troubles(result, diagnosis, changes):
            print(line)
        if arguments.out:
            print(f"Results are in {arguments.out}")
