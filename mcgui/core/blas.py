"""Linear algebra on one thread.

Sums split over threads round differently, and runs already use a core each. The limit is the whole process's, so it
holds only while some run is inside it.
"""

import functools
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_lock = threading.Lock()
_inside = 0
_keeper: "_Keeper"


def avoid_faulty_routines() -> None:
    """Call this before numpy is loaded.

    OpenBLAS 0.3.34, in numpy 2.5, overruns its stack in its AVX2 matrix product when that is sized for the caches of a
    Zen 4 or 5, as it is on Windows (OpenBLAS issues 6013 and 6026). Its AVX routines are sound.
    """
    # Only Windows sets this variable. Family 25 is Zen 3 and 4.
    amd = re.search(r"Family (\d+) .*AuthenticAMD", os.environ.get("PROCESSOR_IDENTIFIER", ""))
    if amd and int(amd[1]) >= 25:
        os.environ.setdefault("OPENBLAS_CORETYPE", "Sandybridge")


@functools.cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _Keeper(threading.Thread):
    """threadpoolctl silently ignores all but the thread that set the limit, and runs come and go on many."""

    def __init__(self) -> None:
        super().__init__(name="mcgui-blas", daemon=True)
        self.controller, self.limited, self.released = _controller(), threading.Event(), threading.Event()

    def run(self) -> None:
        with self.controller.limit(limits=1):
            self.limited.set()
            self.released.wait()


@contextmanager
def single_threaded() -> Iterator[None]:
    global _inside, _keeper
    with _lock:
        if not _inside:
            _keeper = _Keeper()
            _keeper.start()
            _keeper.limited.wait()
        _inside += 1
    try:
        yield
    finally:
        with _lock:
            _inside -= 1
            if not _inside:
                _keeper.released.set()
                _keeper.join()
