"""Work on another thread that cannot be broken off, so that whoever waits for it can stop waiting."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, Generic, TypeVar

Result = TypeVar("Result")
_pool = ThreadPoolExecutor(1, "mcgui-ahead")


class Errand(Generic[Result]):
    """If it is dropped before it has begun, it never does."""

    def __init__(self, purpose: Any, work: Callable[[], Result]) -> None:
        self._purpose, self._future = purpose, _pool.submit(work)

    def __del__(self) -> None:
        self._future.cancel()

    def serves(self, purpose: Any) -> bool:
        return bool(purpose == self._purpose)

    def wait(self, seconds: float) -> bool:
        """Returns whether it is done."""
        return bool(wait([self._future], seconds).done)

    def result(self) -> Result:
        return self._future.result()
