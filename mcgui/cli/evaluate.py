"""Drive saved weights or a plain Q-table, without training."""

import argparse
from typing import TYPE_CHECKING

from mcgui.cli.options import add_source, add_weights, print_json, progress_bar

if TYPE_CHECKING:
    from mcgui.experiments.evaluating import Evaluation

_REPORTED = ("mean_return", "low", "high", "mean_steps", "success", "pass_mark", "passed")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    add_weights(parser, "drive", required=True)
    parser.add_argument("--episodes", default="100", metavar="N", help="episodes to drive (default: 100)")


def run(arguments: argparse.Namespace) -> None:
    from mcgui.experiments.evaluating import evaluate
    from mcgui.storage.configs import parse_assignments

    with progress_bar("Driving") as progress:
        result = evaluate(
            arguments.source, parse_assignments(arguments.set), weights=arguments.weights,
            episodes=arguments.episodes, fastest=arguments.fastest, binning=arguments.binning, progress=progress,
        )  # fmt: skip
    if arguments.json:
        print_json({"episodes": len(result.rows)} | {name: getattr(result, name) for name in _REPORTED})
    else:
        print("\n".join(_summary(result)))


def _summary(result: "Evaluation") -> list[str]:
    from mcgui.analysis.pass_marks import against_pass_mark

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
