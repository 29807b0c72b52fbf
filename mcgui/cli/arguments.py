"""The arguments and help of every command. Reading them imports nothing slow."""

import argparse
from collections.abc import Sequence
from typing import NoReturn

from mcgui.core.errors import InputError

COMMANDS = {
    "presets": "List the presets, each with what to watch for.",
    "train": "Train without a window.",
    "evaluate": "Score the greedy policy of saved weights or a Q-table, without training.",
    "solve": "Find the near-optimal policy for a configuration's car.",
    "sweep": "Compare configurations and parameter values over many seeds.",
    "study": "Reproduce a classic study, or list them.",
    "new": "Write a starter for your own agent, or an exercise with a fair pass mark.",
    "check": "Check whether students' agents implement a method, and mark a class.",
}


class Parser(argparse.ArgumentParser):
    """An argument parser that raises `InputError` for bad arguments, instead of exiting."""

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")

    def parse_words(self, words: Sequence[str]) -> argparse.Namespace:
        """Parse mcgui's own arguments. Those after `--` are a user's program's, and are put in `arguments`."""
        end = words.index("--") if "--" in words else len(words)
        parsed, unknown = self.parse_known_args(words[:end])
        if unknown:
            has_program = any(word.lower().endswith((".py", ".ipynb")) for word in words[:end])
            hint = ". Your program's own arguments go after a lone --" if has_program and "python" in parsed else ""
            self.error(f"unrecognized arguments: {' '.join(unknown)}{hint}")
        if words[end + 1 :] and "python" not in parsed:
            self.error("what follows -- is for a program, and this command runs none")
        parsed.arguments = list(words[end + 1 :])
        return parsed


def app_parser() -> Parser:
    """The parser of `mcgui [SOURCE]`, which opens the window."""
    parser = Parser(prog="mcgui", add_help=False)
    parser.add_argument("sources", nargs="*")
    parser.add_argument("--agent")
    _add_program_options(parser)
    return parser


def command_parser() -> Parser:
    """The parser of `mcgui COMMAND ...`. It puts the command's name in `command`."""
    parser = Parser(
        prog="mcgui",
        usage="mcgui [SOURCE | SAVED_FILE] [--agent FILE]\n"
        "       mcgui SAVED_RUN SAVED_RUN ...\n"
        "       mcgui PROGRAM [--values EXPRESSION] [--python PATH] [-- ARGUMENTS]\n"
        "       mcgui COMMAND ...",
        description="A laboratory for classic reinforcement learning. Without a command it opens the desktop app, "
        "on a preset, a TOML configuration, a saved run or comparison, weights, or your own script or notebook. "
        "--agent runs your own Agent class there. Several saved runs are the scenes of a lecture.",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", prog="mcgui", dest="command")
    _, train, evaluate, solve, sweep, study, new, check = (
        commands.add_parser(name, help=text, description=text) for name, text in COMMANDS.items()
    )

    _add_training(train, "a preset's name, a TOML file, your own script or notebook, or a saved run to continue")
    train.add_argument("--agent", metavar="FILE", help="train your own agent, in place of the source's learner")
    _add_weights(train, "start from")
    help = "if the first run fails, try remedies however long that takes"
    train.add_argument("--diagnose", action="store_true", help=help)

    _add_source(evaluate, "a preset's name or a TOML file; or your own script or notebook, which is first run")
    _add_program_options(evaluate)
    _add_weights(evaluate, "drive")
    evaluate.add_argument("--episodes", default="100", metavar="N", help="episodes to run (default: 100)")

    _add_source(solve)

    _add_training(sweep, "a preset's name, a TOML file, a script or notebook, a saved comparison or a sweep's folder")
    sweep.add_argument("others", nargs="*", metavar="OTHER", help="more presets or files to compare it with")
    sweep.add_argument(
        "--vary", action="append", default=[], metavar="KEY=V1,V2,...",
        help="a list, or a range FROM:TO:COUNT or FROM:TO:COUNT:log; for up to three keys",
    )  # fmt: skip
    sweep.add_argument(
        "--agent", action="append", metavar="FILE", help="run your own agent, in place of the SOURCE's learner"
    )
    sweep.add_argument(
        "--measure", metavar="NAME", help="the measure that scores each run, such as final-steps or greedy-steps"
    )
    sweep.add_argument("--columns", metavar="NAMES", help="what the table for a paper has, such as mean,interval")
    sweep.add_argument("--across", metavar="KEY", help="the key that goes across that table, or none for a list")
    sweep.add_argument("--keep-weights", action="store_true", help="write each run's weights to the folder")
    sweep.add_argument("--scheduler", metavar="ADDRESS", help="run on the Dask cluster with this scheduler")
    sweep.epilog = (
        "An interrupted sweep resumes when it is started again, or with its folder as the SOURCE. "
        "More runs or values extend a finished one."
    )

    study.add_argument("name", nargs="?", metavar="NAME", help="the study to run; leave it out to list them all")
    _add_output(study)

    new.add_argument("file", metavar="FILE", help="the starter (.py or .ipynb) or the exercise (.toml) to make")
    new.add_argument(
        "--like", default="sarsa", metavar="SOURCE", help="the preset or TOML file whose method is to be written"
    )

    _add_source(check, "a preset or a TOML file, whose method is asked for; or else the first program")
    _add_program_options(check)
    check.add_argument("files", nargs="*", metavar="PROGRAM", help="programs, or folders or zips of them")
    check.add_argument(
        "--pass", dest="mark", metavar="RETURN", help="also train each agent, and require this mean return"
    )
    check.add_argument(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help="the time limit for each file (default: 30, or 300 with a pass mark)",
    )
    check.add_argument("--out", metavar="DIR", help="write the grades and the feedback here, or go on with those there")
    check.add_argument("--gradebook", metavar="FILE", help="fill in a copy of this CSV file from Moodle or Canvas")
    check.add_argument("--column", metavar="TITLE", help="the Canvas assignment, if none is named like the exercise")
    check.add_argument("--gradescope", metavar="FILE", help="write Gradescope's results.json for one submission")
    check.add_argument("--jobs", type=float, metavar="N", help="programs to run at once (default: all cores)")
    check.add_argument("--overwrite", action="store_true", help="replace other results in that folder")
    return parser


def _add_source(parser: Parser, sources: str = "a preset's name or a TOML file") -> None:
    """Add the arguments that choose a configuration, and `--json`."""
    parser.add_argument("source", metavar="SOURCE", help=sources)
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="change a key, such as learner.n=4"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def _add_program_options(parser: Parser) -> None:
    """Add the options that say how to run a user's script or notebook."""
    group = parser.add_argument_group("your own script or notebook", "Its own arguments go last, after --")
    help = "Python for the action values of `state`, such as 'agent.q(state)'"
    group.add_argument("--values", metavar="EXPRESSION", help=help)
    group.add_argument("--python", metavar="PATH", help="run it with this Python, or in this virtual environment")


def _add_weights(parser: Parser, use: str) -> None:
    """Add the options that name a file of weights, and say how to read it."""
    help = f"exported weights, or weights or a Q-table as NPY, NPZ or CSV, to {use}"
    parser.add_argument("--weights", metavar="FILE", help=help)
    help = "for a table with a row per cell: position or velocity, whichever changes from row to row"
    parser.add_argument("--fastest", metavar="AXIS", help=help)
    parser.add_argument("--binning", metavar="RULE", help="a table's bins: floor, digitize, digitize-1 or round")


def _add_output(parser: Parser) -> None:
    """Add the options for threads and for the results folder."""
    parser.add_argument("--jobs", type=float, metavar="N", help="threads to use (default: all cores)")
    parser.add_argument("--out", metavar="DIR", help="write the results to this folder")
    parser.add_argument("--overwrite", action="store_true", help="replace other results in that folder")


def _add_training(parser: Parser, sources: str) -> None:
    """Add the arguments that `train` and `sweep` share."""
    _add_source(parser, sources)
    _add_program_options(parser)
    parser.add_argument("--runs", metavar="N", help="the number of independent runs")
    parser.add_argument("--seed", metavar="S", help="run i uses seed S + i")
    _add_output(parser)
    parser.add_argument("--no-plots", action="store_true", help="leave the pictures out of the folder")
