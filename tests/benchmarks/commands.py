"""Whole commands, batch methods, the optimum, seeking and files."""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import mcgui
from mcgui.analysis.optimum import _compute_optimum
from mcgui.storage.saved_runs import capture, read_run, write_run
from mcgui.training.config import Config
from mcgui.training.presets import preset
from tests.benchmarks import plain_numpy
from tests.watching import watched


def timed(work, tries=1):
    def once():
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return min(once() for _ in range(tries))


def command(*words):
    return timed(lambda: subprocess.run([sys.executable, "-m", "mcgui", *words], check=True, capture_output=True), 3)


def training_seconds(name, changes=None):
    return min(mcgui.train(name, changes).seconds for _ in range(1 if name == "dqn" else 3))


def measure():
    yield "`mcgui --help`", f"{command('--help'):.2f} s", "0.3 s"
    yield "`mcgui presets`", f"{command('presets'):.2f} s", ""
    yield "`mcgui train sarsa`", f"{command('train', 'sarsa'):.2f} s", ""
    yield "`mcgui solve sarsa`", f"{command('solve', 'sarsa'):.2f} s", ""
    with tempfile.TemporaryDirectory() as folder:
        tiny = ["train", "sarsa", "--set", "run.episodes=1", "--set", "env.max_steps=20", "--runs", "10000"]
        yield "`mcgui train`, 10,000 runs of 20 steps", f"{command(*tiny):.2f} s", ""
        yield "the same with `--out`", f"{command(*tiny, '--out', folder, '--overwrite', '--no-plots'):.2f} s", ""
    for name, plain in (("fitted-q", plain_numpy.fitted_q), ("lspi", plain_numpy.lspi)):
        for samples in (5000, 50_000):
            ours, theirs = training_seconds(name, {"learner.samples": samples}), timed(partial(plain, samples), 2)
            yield f"`{name}`, {samples:,} samples", f"{ours:.3f} s, {theirs / ours:.1f}× plain numpy", "2×"
    yield "`dqn`, one seed", f"{training_seconds('dqn'):.1f} s", "20 s"
    wide = training_seconds("neural-q", {"learner.hidden": 2000, "learner.step_size": 1e-5, "run.episodes": 1000})
    yield "`neural-q`, 2000 units, 1000 episodes", f"{wide:.2f} s", ""
    yield "`baird-tdc`, 10⁸ steps", f"{mcgui.train('baird-tdc', {'run.steps': 10**8}).seconds:.1f} s", ""
    yield (
        "`baird-tdc`, 10⁸ expected sweeps",
        f"{mcgui.train('baird-tdc', {'run.steps': 10**8, 'learner.expected': True}).seconds:.1f} s",
        "",
    )
    _compute_optimum(Config.of({"env.goal": 0.4}).env, 0.9)  # Not find_optimum, which would read them from disk.
    for variant in ("textbook", "lagged-noisy", "gymnasium-shaped"):
        env = Config.of({"env.variant": variant}).env
        yield f"the optimum, `{variant}`", f"{timed(partial(_compute_optimum, env, 0.99)):.2f} s", "2 s"
    yield from long_runs()


def long_runs():
    for steps in (10**7, 10**8):
        timeline = watched(preset("sarsa").config.changed({"run.episodes": 2_000_000}), steps)
        timeline.seek(1)
        seeks = [
            timed(partial(timeline.seek, step)) for step in np.random.default_rng(0).integers(1, steps, 50).tolist()
        ]
        yield (
            f"slowest of 50 seeks in {steps:,} steps",
            f"{1000 * max(seeks):.0f} ms",
            "200 ms" if steps == 10**7 else "",
        )
    with tempfile.TemporaryDirectory() as folder:
        path, episodes = Path(folder, "run.mcgui"), f"{timeline.head_rows:,} episodes"
        yield f"saving a run of {episodes}", f"{timed(lambda: write_run(path, capture(timeline))):.2f} s", ""
        yield "opening it", f"{timed(lambda: read_run(path)):.2f} s", ""
        result = mcgui.train("sarsa", {"run.episodes": 1_000_000})
        yield (
            "writing a million episodes as CSV",
            f"{timed(lambda: result.save(Path(folder, 'out'), plots=False)):.2f} s",
            "",
        )
