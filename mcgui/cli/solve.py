"""Find the near-optimal policy for a configuration's car."""

import argparse

from mcgui.cli.options import add_source, print_json
from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser)


def run(arguments: argparse.Namespace) -> None:
    from mcgui.analysis.optimum import ACCURACY, RANGE_ACCURACY, find_optimum
    from mcgui.storage.configs import parse_assignments
    from mcgui.storage.starts import config_and_start

    config, _ = config_and_start(arguments.source, parse_assignments(arguments.set))
    if Has.MODEL not in config.offers:
        raise InputError(f"{arguments.source} has no optimum to find: `solve` needs a problem such as the car.")
    optimum = find_optimum(config.env, config.learner.discount)
    accuracy = ACCURACY if optimum.mean_return is None else RANGE_ACCURACY
    if arguments.json:
        print_json(
            {
                "mean_steps": optimum.mean_steps,
                "mean_return": optimum.mean_return,
                "fewest_steps": optimum.fewest_steps,
                "reachable": optimum.fewest_steps is not None,
                "message": optimum.verdict,
                "accuracy": accuracy,
            }
        )
        return
    print(optimum.verdict)
    if optimum.steps and optimum.steps > config.env.step_limit:
        print(f"That is more than the step limit of {config.env.step_limit:,}.")
    print(accuracy)
