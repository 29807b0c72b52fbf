"""A Dask cluster as an executor."""

import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any

from mcgui.core.errors import InputError
from mcgui.sweeps.blocks import code_digest
from mcgui.sweeps.outcomes import MAX_JOBS

CONNECT_SECONDS = 5
RESTART_SECONDS = 8  # Dask starts a worker that has died again, if it can.
_ASK_SECONDS = 0.5


@contextmanager
def dask_cluster(address: str) -> Iterator[tuple[Executor, int, Callable[[], None]]]:
    """An executor, the number of its threads, and a function to call often, which raises once no worker is left."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask, which is an extra. In a checkout: pip install ".[dask]"') from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        if not (threads := sum(client.nthreads().values())):
            raise InputError(f"The Dask scheduler at {address} has no workers. Start one with `dask worker {address}`.")
        _check_versions(client)
        yield client.get_executor(pure=False), min(threads, MAX_JOBS), _watcher(client, address)


def _check_versions(client: Any) -> None:
    def their_digest() -> str:  # Dask sends an inner function whole, so a worker without mcgui can answer too.
        from mcgui.sweeps import blocks

        return blocks.code_digest()

    for worker, digest in client.run(their_digest, on_error="return").items():
        if digest != code_digest():
            raise InputError(
                f"The Dask worker at {worker} has another version of mcgui than this one, or none. "
                "Install the same on all of them."
            )


def _watcher(client: Any, address: str) -> Callable[[], None]:
    asked, gone_since = 0.0, math.inf

    def check() -> None:
        nonlocal asked, gone_since
        if (now := time.monotonic()) < asked + _ASK_SECONDS:
            return
        asked = now
        try:
            gone_since = math.inf if client.status == "running" and client.nthreads() else min(gone_since, now)
        except OSError:
            gone_since = min(gone_since, now)
        if now - gone_since > RESTART_SECONDS:
            raise InputError(
                f"No worker is left on the Dask scheduler at {address}. Start one, and repeat the command: "
                "with --out, it resumes."
            )

    return check
