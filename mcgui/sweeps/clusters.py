"""Running a sweep's blocks on a Dask cluster. Dask is an extra, so only `--scheduler` imports this."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import ParamSpec, TypeVar

from distributed import Client

from mcgui.core.errors import InputError
from mcgui.sweeps import blocks
from mcgui.sweeps.blocks import code_digest
from mcgui.sweeps.scheduler import MAX_JOBS

CONNECT_SECONDS = 5
RESTART_SECONDS = 8  # Dask starts a worker that has died again, if it can.
_ASK_SECONDS = 0.5

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


class DaskExecutor(Executor):
    """An executor whose calls run on the workers of the Dask scheduler at an address.

    Dask's own executor looks at a task's status only after it has fetched the result. If the worker leaves in between,
    it takes the result for an exception. This one just awaits the result.
    """

    def __init__(self, address: str) -> None:
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
        self._address = address
        self._asked_at, self._no_workers_since = 0.0, math.inf
        try:
            self.threads = min(sum(self._client.nthreads().values()), MAX_JOBS)
            if not self.threads:
                raise InputError(
                    f"The Dask scheduler at {address} has no workers. Start one with `dask worker {address}`."
                )
            self._check_versions()
        except BaseException:
            self.shutdown()
            raise

    def submit(
        self, function: Callable[Arguments, Returned], /, *arguments: Arguments.args, **keywords: Arguments.kwargs
    ) -> Future[Returned]:
        task, future = self._client.submit(function, *arguments, pure=False, **keywords), Future[Returned]()
        # The future cannot be cancelled, since Dask logs tracebacks for a gather that is stopped half way.
        future.set_running_or_notify_cancel()

        async def fetch() -> None:
            try:
                future.set_result(await self._client.gather(task, asynchronous=True))
            except Exception as error:
                future.set_exception(error)

        self._client.loop.add_callback(fetch)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Disconnect, which cancels the tasks that are left."""
        self._client.close()

    def check_workers(self) -> None:
        """Raise once the cluster has had no workers for a while, since Dask would wait for ever. Call it often."""
        if (now := time.monotonic()) < self._asked_at + _ASK_SECONDS:
            return
        self._asked_at = now
        try:
            has_workers = self._client.status == "running" and self._client.nthreads()
        except OSError:
            has_workers = False
        self._no_workers_since = math.inf if has_workers else min(self._no_workers_since, now)
        if now - self._no_workers_since > RESTART_SECONDS:
            raise InputError(
                f"No worker is left on the Dask scheduler at {self._address}. Start one, and repeat the command: "
                "with --out, it resumes."
            )

    def _check_versions(self) -> None:
        """Refuse a cluster where any worker has other code than this process."""
        for worker, digest in self._client.run(blocks.code_digest, on_error="return").items():
            if digest != code_digest():
                raise InputError(
                    f"The Dask worker at {worker} has another version of mcgui than this one, or none. "
                    "Install the same on all of them."
                )
