"""Timings of sweeps, studies and the Compare workspace. Run it on a quiet machine with at least two cores."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import mcgui
from mcgui.experiments.study import studies
from mcgui.sweeps.files import load_sweep
from mcgui.sweeps.saved import read_comparison, write_comparison

SHORT, LONG = {"run.episodes": 50}, {"run.episodes": 20_000}
STEP_SIZES = {"learner.step_size": "0.1:1:10"}
SLOW_STUDIES = ("table-size", "reward-shaping")
Row = tuple[str, str, str]


def measure() -> list[Row]:
    """What, measured, target."""
    mcgui.sweep("sarsa", SHORT).summary()
    return [*_rates(), *_afterwards(), *_studies(), *_frames()]


def _timed(work):
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def _rate(changes, runs, jobs):
    """Steps a second over the whole call."""
    seconds, result = _timed(lambda: mcgui.sweep("sarsa", changes, vary=STEP_SIZES, runs=runs, jobs=jobs))
    return sum(run.steps for run in result.results.values()) / seconds


def _rates() -> list[Row]:
    """Rates drift, so long and short runs take turns, and each figure is the median of five ratios."""
    turns = [[_rate(*size, jobs) for jobs in (1, 2) for size in ((LONG, 4), (SHORT, 1000))] for _ in range(5)]
    long, short, long_on_two, short_on_two = np.array(turns).T
    return [
        ("10,000 runs of 50 episodes, share of the long-run rate", f"{np.median(short / long):.0%}", "≥ 75%"),
        ("The same on two threads", f"{np.median(short_on_two / long_on_two):.0%}", "≥ 75%"),
        ("Two threads against one, long runs", f"{np.median(long_on_two / long):.2f}×", "≥ 1.8×"),
        ("Two threads against one, short runs", f"{np.median(short_on_two / short):.2f}×", "≥ 1.8×"),
    ]


def _afterwards() -> list[Row]:
    def refuse():
        with contextlib.suppress(mcgui.InputError):
            mcgui.sweep("sarsa", vary={"learner.step_size": "0.1:1:50", "learner.epsilon": "0:1:50"}, runs=100,
                        changes={"run.episodes": 10**6})  # fmt: skip

    result = mcgui.sweep("sarsa", SHORT, vary=STEP_SIZES, runs=1000)
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "saved.mcgui")
        works = {
            "Summary and plots of 10,000 runs": (lambda: (result.summary(), result.plots()), 1),
            "Writing their folder, 500,000 episodes": (lambda: result.save(Path(folder, "out"), plots=False), 2),
            "Saving and opening them": (lambda: (write_comparison(saved, result), read_comparison(saved)), 1),
            "Refusing a sweep that is too large": (refuse, 1),
        }
        return [(what, f"{_timed(work)[0]:.2f} s", f"≤ {target} s") for what, (work, target) in works.items()]


def _studies() -> list[Row]:
    def command(name):
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(
                [sys.executable, "-m", "mcgui", "study", name, "--out", folder], check=True, capture_output=True
            )

    rows = []
    for name in studies():
        seconds = min(_timed(lambda name=name: command(name))[0] for _ in range(2))  # The first warms the cache.
        rows.append((f"mcgui study {name}", f"{seconds:.1f} s", f"≤ {40 if name in SLOW_STUDIES else 15} s"))
    return rows


def _frames() -> list[Row]:
    """In a process of its own, which the window sets up to suit itself."""
    environment = {"QT_QPA_PLATFORM": "offscreen"} | dict(os.environ)
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "tests.benchmarks.sweeps", folder]
        gap = float(subprocess.run(command, env=environment, check=True, capture_output=True).stdout)
    return [("Frames while 1000 runs are compared, 99th percentile", f"{gap:.0f} ms", "≤ 33 ms")]


def _frame_gap(state: Path) -> float:
    from PySide6.QtCore import Qt, QTimer
    from PySide6.QtWidgets import QApplication

    from mcgui import folders
    from mcgui.gui.app import prepare_process
    from mcgui.gui.shared import jobs, preferences
    from tests.gui.driver import Driver, wait_until

    for module in (preferences, jobs, folders):
        module.state_folder = lambda: state
    QApplication([])
    app = Driver()
    prepare_process(app.window)
    app.window.go_to("Compare")
    compare, ticks = app.window.compare, []
    timer = QTimer(interval=16, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    for runs in (1, 200):
        compare.compare(load_sweep("sarsa", {"run.runs": runs}, {"learner.step_size": "0.1:0.5:5"}))
        ticks.clear()
        timer.start()
        wait_until(lambda: compare.settled)
    app.close()
    return 1000 * float(np.quantile(np.diff(ticks), 0.99))


if __name__ == "__main__":
    print(_frame_gap(Path(sys.argv[1])) if sys.argv[1:] else "\n".join(map(" | ".join, measure())))
