"""A new problem or a new agent is one file, which the contract tests cover unasked."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

COVERING = [
    "tests/toys/check_toys.py",
    "tests/toys/check_results.py",
    "tests/toys/check_diagnoses.py",
    "tests/envs/test_problem_contracts.py",
    "tests/training/test_contracts.py",
    "tests/runs/test_timeline.py",
    "tests/analysis/test_inspection.py",
]


def test_the_toys_are_found_and_keep_every_contract(pytestconfig):
    # The cache of kernels follows only mcgui's own sources, so each version of the toys gets its own.
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).with_name("toys").glob("*/*.py")))
    home = Path(os.environ["MCGUI_HOME"], f"toys-{hashlib.sha256(sources).hexdigest()[:8]}")
    process = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "tests.toys", "-p", "no:cacheprovider", "-v", "-k", "toy", *COVERING],
        cwd=pytestconfig.rootpath,
        env=os.environ | {"MCGUI_HOME": str(home), "PYTHONIOENCODING": "utf-8"},
        capture_output=True,
        encoding="utf-8",
    )
    assert process.returncode == 0, process.stdout[-8000:] + process.stderr
    passed = {line.partition("::")[0] for line in process.stdout.splitlines() if " PASSED" in line}
    assert passed == set(COVERING)
