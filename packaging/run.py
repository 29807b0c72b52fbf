"""Run mcgui or its tests from a checkout, setting up all that they need.

python packaging/run.py [mcgui arguments]
python packaging/run.py --test [pytest arguments]
python packaging/run.py --benchmark [names]
"""

import os
import sys

import supported_python  # noqa: F401
from environment import ROOT, become, prepare, require_qt_libraries

if sys.argv[1:2] == ["--test"]:
    require_qt_libraries(x11=False)
    os.chdir(ROOT)
    os.environ.setdefault("PYTEST_XDIST_AUTO_NUM_WORKERS", "2")  # More workers would compile the same kernels.
    become(prepare(["test"]), "pytest", ["--numprocesses=auto", "--dist=worksteal"] + sys.argv[2:])  # noqa: RUF005
elif sys.argv[1:2] == ["--benchmark"]:
    os.chdir(ROOT)
    become(prepare(["test"]), "tests.benchmarks", sys.argv[2:])
else:
    become(prepare(), "mcgui", sys.argv[1:])
