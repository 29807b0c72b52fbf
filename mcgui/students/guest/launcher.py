"""A fork server: a Python that imports the libraries once, and then forks a process for each user's program."""

from __future__ import annotations

import importlib
import json
import os
import select
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Listener

from . import files, imports

CAN_FORK = sys.platform == "linux"  # Windows has no fork, and on macOS system libraries crash after one.
GUEST_FLAG = "--guest"  # Makes the standalone a launcher.
_REMOVALS = 5


def main(options: str) -> None:
    """Fork a process for a user's program at each byte on standard input. Without fork, this process runs the one.

    Standard input closes when the host ends, however it ends. Then the guests end, and the host's folder is removed.
    """
    search_path, lent, preloaded, folder, forks = json.loads(options)
    sys.path[:] = search_path or [each for each in sys.path if each]
    files.intercept()  # First, since libraries keep the `open` that they find when they are imported.
    imports.lend(lent)
    from .server import Server

    for name in preloaded:
        with suppress(Exception):  # The program meets the same error if it needs the module.
            importlib.import_module(name)
    if forks:
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # So that ended guests need not be waited for.
    while os.read(0, 1):
        if forks and os.fork():
            continue
        if forks:
            os.setsid()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        with Listener(None if os.name == "nt" else os.path.join(folder, f"{os.getpid()}.socket")) as listener:
            os.write(1, json.dumps([os.getpid(), listener.address]).encode() + b"\n")
            server = Server(listener.accept(), forks)
        from_host = os.dup(0)
        for descriptor in (0, 1, 2):
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        if forks and (guest := os.fork()):
            threading.Thread(target=_end_with_host, args=[from_host]).start()
            server.report_exit(os.waitpid(guest, 0)[1])
            end_with_descendants()
        server.run()
    for _ in range(_REMOVALS):  # A guest that is still ending may write again, or on Windows hold its files.
        shutil.rmtree(folder, ignore_errors=True)
        time.sleep(0.2)


def end_with_descendants() -> None:
    """End this process and all that it has started."""
    if sys.platform == "win32":
        subprocess.call(["taskkill", "/F", "/T", "/PID", str(os.getpid())], creationflags=subprocess.CREATE_NO_WINDOW)
    else:
        os.killpg(0, signal.SIGKILL)  # It leads a session of its own.
    os._exit(0)


def _end_with_host(from_host: int) -> None:
    """Wait until mcgui's main process has ended, and then end this one, even if it is stuck in a C library."""
    poll = select.poll()
    poll.register(from_host, select.POLLHUP)
    poll.poll()
    end_with_descendants()
