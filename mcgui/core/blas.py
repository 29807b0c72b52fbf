"""Keeping numpy's linear algebra (BLAS) on one thread.

Sums split over threads round differently, and runs already use a core each. The limit is the whole process's, so it
holds only while some run is inside it.
"""

import functools
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_users = 0
_holder: "_LimitHolder"


@functools.cache
def _controller() -> "ThreadpoolController":
    """threadpoolctl's handle on the loaded BLAS libraries, cached because finding them is slow."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _LimitHolder(threading.Thread):
    """A thread that sets the limit on BLAS threads and holds it until it is released.

    threadpoolctl silently ignores all but the thread that set the limit, and runs come and go on many.
    """

    def __init__(self) -> None:
        super().__init__(name="mcgui-blas", daemon=True)
        self.controller, self.limited, self.released = _controller(), threading.Event(), threading.Event()

    def run(self) -> None:
        with self.controller.limit(limits=1):
            self.limited.set()
            self.released.wait()


@contextmanager
def single_threaded() -> Iterator[None]:
    """A context manager in which numpy's linear algebra uses one thread. Many threads may be inside it at once."""
    global _users, _holder
    with _lock:
        if not _users:
            _holder = _LimitHolder()
            _holder.start()
            _holder.limited.wait()
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _holder.released.set()
                _holder.join()
