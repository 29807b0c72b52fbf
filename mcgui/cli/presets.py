"""List the presets, each with what to watch for."""

import argparse
import shutil
import sys
import textwrap


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(arguments: argparse.Namespace) -> None:
    from mcgui.training.presets import presets

    indent, width = (
        max(map(len, presets())) + 2,
        max(shutil.get_terminal_size().columns, 60) if sys.stdout.isatty() else 1000,
    )
    for name, preset in presets().items():
        text = f"{preset.title}. {preset.watch}"
        print(textwrap.fill(text, width, initial_indent=name.ljust(indent), subsequent_indent=" " * indent))
