import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from mcgui.core.blas import _controller, avoid_faulty_routines, single_threaded


def threads():
    return {library["num_threads"] for library in _controller().info()}


def test_the_limit_holds_until_the_last_user_leaves():
    usual = threads()
    with single_threaded():
        with single_threaded():
            assert threads() <= {1}
        assert threads() <= {1}
    assert threads() == usual


def test_the_limit_holds_on_whichever_thread_asks():
    def inside():
        with single_threaded():
            return threads()

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(inside).result() | inside() | pool.submit(inside).result() <= {1}


@pytest.mark.parametrize(
    ("processor", "routines"),
    [
        ("AMD64 Family 26 Model 2 Stepping 1, AuthenticAMD", "Sandybridge"),
        ("AMD64 Family 23 Model 96 Stepping 1, AuthenticAMD", None),
        ("Intel64 Family 6 Model 154 Stepping 3, GenuineIntel", None),
    ],
)
def test_only_processors_at_risk_get_slower_routines(processor, routines, monkeypatch):
    monkeypatch.setattr(os, "environ", {"PROCESSOR_IDENTIFIER": processor})
    avoid_faulty_routines()
    assert os.environ.get("OPENBLAS_CORETYPE") == routines


def test_a_large_system_is_solved_in_a_new_process():
    code = "import sys, mcgui; assert 'numpy' not in sys.modules; import numpy as n; n.linalg.inv(n.eye(1000) + 1)"
    variables = {name: value for name, value in os.environ.items() if name != "OPENBLAS_CORETYPE"}
    subprocess.run([sys.executable, "-c", code], env=variables, check=True)
