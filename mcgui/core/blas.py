"""Linear algebra on one thread.

Sums split over threads round differently, and runs already use a core each. The limit is the whole process's, so it
holds only while some run is inside it.
"""

import functools
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_lock = threading.Lock()
_inside = 0
_keeper: "_Keeper"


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
