import os
import subprocess
import sys

from tests.training.extreme_runs import CHECKED


def test_extreme_configurations_end_in_an_outcome_with_bounds_checks_on(pytestconfig, tmp_path):
    variables = {"NUMBA_BOUNDSCHECK": "1", "HYPOTHESIS_STORAGE_DIRECTORY": str(tmp_path), "PYTHONIOENCODING": "utf-8"}
    variables["NUMBA_OPT"] = "1"  # These runs are short, and compiling takes most of the time.
    process = subprocess.run(
        [sys.executable, "-X", "faulthandler", "-W", "error::RuntimeWarning", "-m", "tests.training.extreme_runs"],
        cwd=pytestconfig.rootpath,
        env=os.environ | variables,
        capture_output=True,
        encoding="utf-8",
    )
    assert process.returncode == 0, process.stderr
    assert process.stdout.split() == CHECKED
