"""What the commands share: options, the progress bar and JSON output."""

import argparse
import json
import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from mcgui.core.errors import InputError
from mcgui.storage.commands import restored

_QUIET_SECONDS = 1  # Shorter work shows no progress.
_SECONDS_BETWEEN_LINES = 5
_BAR = "{desc} {percentage:3.0f}% |{bar}| {elapsed} gone, {remaining} left"
_STARTING = "getting ready (compiling, if this is a method's first use)"


class Parser(argparse.ArgumentParser):
    def parse_args(self, args: Any = (), namespace: Any = None) -> Any:
        return super().parse_args([restored(word) for word in args], namespace)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def add_source(parser: argparse.ArgumentParser, sources: str = "a preset's name or a TOML file") -> None:
    parser.add_argument("source", metavar="SOURCE", help=sources)
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="change a key, such as learner.n=4"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def add_weights(parser: argparse.ArgumentParser, use: str, required: bool = False) -> None:
    help = f"exported weights, or weights or a Q-table as NPY, NPZ or CSV, to {use}"
    parser.add_argument("--weights", metavar="FILE", required=required, help=help)
    help = "for a table with a row per cell: position or velocity, whichever changes from row to row"
    parser.add_argument("--fastest", metavar="AXIS", help=help)
    parser.add_argument("--binning", metavar="RULE", help="how a table finds a state's cell: floor, digitize or round")


def add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--jobs", type=float, metavar="N", help="threads to use (default: all cores)")
    parser.add_argument("--out", metavar="DIR", help="write the results to this folder")
    parser.add_argument("--overwrite", action="store_true", help="replace other results in that folder")


def add_training(parser: argparse.ArgumentParser, sources: str) -> None:
    add_source(parser, sources)
    parser.add_argument("--runs", metavar="N", help="independent runs")
    parser.add_argument("--seed", metavar="S", help="run i uses seed S + i")
    add_output(parser)
    parser.add_argument("--no-plots", action="store_true", help="leave the pictures out of the folder")


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], object]]:
    """Show the progress of long work on standard error. Gives a function to call with the share that is done."""
    if not sys.stderr.isatty():
        yield _ProgressLog(label)
        return
    from tqdm import tqdm

    with tqdm(desc=label, total=1.0, delay=_QUIET_SECONDS, leave=False, mininterval=0.25, miniters=0) as bar:

        def show(done: float) -> None:
            bar.bar_format = _BAR if done else f"{{desc}}: {_STARTING}"
            # Whole thousandths, since a first sliver of progress would promise years.
            bar.update(math.floor(1000 * min(done, 1.0)) / 1000 - bar.n)

        yield show


class _ProgressLog:
    """Progress for a file or a pipe, where a bar cannot be redrawn: at most one line for each tenth of the work."""

    def __init__(self, label: str) -> None:
        self._label, self._due = label, time.monotonic() + _QUIET_SECONDS
        self._logged_tenth = -1

    def __call__(self, done: float) -> None:
        tenth = math.ceil(10 * done)
        if tenth > self._logged_tenth and time.monotonic() >= self._due:
            self._logged_tenth, self._due = tenth, time.monotonic() + _SECONDS_BETWEEN_LINES
            status = f"{math.floor(100 * done)}% done" if done else _STARTING
            print(f"{self._label}: {status}", file=sys.stderr, flush=True)


def print_summary(lines: list[str], out: str | None) -> None:
    print("\n".join(lines))
    if out:
        print(f"Results are in {out}")


def print_json(result: Any) -> None:
    print(json.dumps(_finite(result), allow_nan=False))


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity, so they become null."""
    if isinstance(value, dict):
        return {key: _finite(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(inner) for inner in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
