"""Train without a window."""

import argparse

from mcgui.cli.options import add_training, add_weights, print_json, print_summary, progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training(parser, "a preset's name, a TOML file, or a saved run to continue")
    parser.add_argument("--agent", metavar="FILE", help="train your own agent, in place of the source's learner")
    add_weights(parser, "start from")


def run(arguments: argparse.Namespace) -> None:
    from mcgui.cli.summary import summary
    from mcgui.experiments.training import train
    from mcgui.storage.configs import parse_assignments

    with progress_bar("Training") as progress:
        result = train(
            arguments.source, parse_assignments(arguments.set), runs=arguments.runs, seed=arguments.seed,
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
        print_json({"steps": result.steps, "steps_per_second": result.steps_per_second, "runs": runs})
    else:
        print_summary(summary(result), arguments.out)
