"""Write a starter for your own agent."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the Python file to make")
    parser.add_argument(
        "--like", default="sarsa", metavar="SOURCE", help="the preset or TOML file whose method you will write"
    )


def run(arguments: argparse.Namespace) -> None:
    from mcgui.storage.configs import load_config
    from mcgui.storage.starters import quoted, write_starter

    config, source = load_config(arguments.like), quoted(arguments.like)
    file = quoted(str(write_starter(Path(arguments.file).expanduser(), config, source)))
    print(f"Wrote {file}. Write the update of {config.learner.title} where it says TODO.")
    print(f"Watch it:  mcgui {source} --agent {file}")
    print(f"Check it:  mcgui check {source} {file}")
