"""Showing a command's progress on standard error."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 1  # Shorter work shows no progress.
_SECONDS_BETWEEN_LINES = 5
_BAR = "{desc} {percentage:3.0f}% |{bar}| {elapsed} elapsed, {remaining} left"
_STARTING = "getting ready (compiling, if this is a method's first use)"


@contextmanager
def progress_bar(label: str, *, runs_program: bool = False) -> Iterator[Callable[[float], object]]:
    """Show the progress of long work on standard error. Gives a function to call with the share that is done."""
    starting = "under way (how much is left is not known yet)" if runs_program else _STARTING
    if not sys.stderr.isatty():
        yield _ProgressLog(label, starting)
        return
    from tqdm import tqdm

    with tqdm(desc=label, total=1.0, delay=_QUIET_SECONDS, leave=False, mininterval=0.25, miniters=0) as bar:

        def show(done: float) -> None:
            bar.bar_format = _BAR if done else f"{{desc}}: {starting}"
            # Whole thousandths, since a first sliver of progress would promise years.
            bar.update(math.floor(1000 * min(done, 1.0)) / 1000 - bar.n)

        yield show


class _ProgressLog:
    """Progress for a file or a pipe, where a bar cannot be redrawn: at most one line for each tenth of the work."""

    def __init__(self, label: str, starting: str) -> None:
        self._label, self._due = label, time.monotonic() + _QUIET_SECONDS
        self._logged_tenth, self._starting = -1, starting

    def __call__(self, done: float) -> None:
        tenth = math.ceil(10 * done)
        if tenth > self._logged_tenth and time.monotonic() >= self._due:
            self._logged_tenth, self._due = tenth, time.monotonic() + _SECONDS_BETWEEN_LINES
            status = f"{math.floor(100 * done)}% done" if done else self._starting
            print(f"{self._label}: {status}", file=sys.stderr, flush=True)
