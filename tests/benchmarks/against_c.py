"""The eight workloads of yardstick.c, through mcgui.train on one core, taking turns with the C program."""

import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

import mcgui

COLUMNS = ("workload", "mean episode, mcgui", "mean episode, C", "mcgui, M steps/s", "C, M steps/s", "ratio")
WORKLOADS = {
    "sarsa": ("sarsa", {}),
    "sarsa-n8": ("n-step-sarsa", {}),
    "sarsa-large": ("sarsa", {"learner.n": 4, "features.tilings": 32, "features.tiles": 16}),
    "sarsa-lambda": ("sarsa-lambda", {}),
    "q-lambda": ("q-lambda", {}),
    "q-lambda-large": ("q-lambda", {"features.bins": 200, "run.episodes": 10}),
    "fourier": ("fourier", {}),
    "neural": ("neural-q", {"run.episodes": 200}),
}
RUNS, ROUNDS = 60, 5


def measure():
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        program, source = Path(folder, "yardstick"), Path(__file__).with_name("yardstick.c")
        processor = os.environ.get("NUMBA_CPU_NAME", "native")  # Both compile for the same one.
        subprocess.run(["cc", "-O3", f"-march={processor}", "-ffast-math", source, "-o", program, "-lm"], check=True)
        for name, (preset, changes) in WORKLOADS.items():
            ours, theirs = [], []
            for turn in range(ROUNDS):
                ours.append(mcgui.train(preset, changes, runs=RUNS, seed=turn * RUNS, jobs=1))
                theirs.append(json.loads(subprocess.check_output([program, name, str(RUNS)])))
            rate = statistics.median(result.steps_per_second for result in ours)
            c_rate = statistics.median(result["steps_per_second"] for result in theirs)
            length = statistics.mean(result.curves().mean() for result in ours)
            ratios.append(rate / c_rate)
            yield (
                f"`{name}`",
                f"{length:,.1f}",
                f"{theirs[0]['mean_episode_steps']:,.1f}",
                f"{rate / 1e6:.1f}",
                f"{c_rate / 1e6:.1f}",
                f"{ratios[-1]:.2f}",
            )
    yield "geometric mean", "", "", "", "", f"**{statistics.geometric_mean(ratios):.2f}**"
