"""Measure speed and print tables: python -m tests.benchmarks [NAME...]

Run nothing else meanwhile. The window's benchmarks need a display. `soak` and `diagnoses` run only by name.
"""

import importlib
import os
import subprocess
import sys
from pathlib import Path

USUAL = [
    "against_c",
    "checking",
    "marking",
    "learners",
    "commands",
    "sweeps",
    "own_agents",
    "scripts",
    "window",
    "launching",
    "tenfold",
    "tenfold_teaching",
]
os.environ.setdefault("MCGUI_HOME", str(Path(__file__).parents[2] / "build" / "benchmark-home"))

names = sys.argv[1:] or USUAL
if unknown := set(names) - {*USUAL, "soak", "diagnoses"}:
    sys.exit(f"Unknown benchmark {unknown.pop()}. Choose from {', '.join(USUAL)}, soak and diagnoses.")
if len(names) > 1:  # A process each, so that none inherits another's threads, memory or settings.
    sys.exit(max(subprocess.call([sys.executable, "-m", "tests.benchmarks", name]) for name in names))
module = importlib.import_module(f"tests.benchmarks.{names[0]}")
columns = getattr(module, "COLUMNS", ("what", "measured", "target"))
print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
for row in module.measure():
    print(f"| {' | '.join(row)} |", flush=True)
