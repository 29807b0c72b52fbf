"""The first process of a Python that guests run in. It imports the libraries once, and starts a guest on request."""

from __future__ import annotations

import importlib
import json
import os
import signal
import sys
from contextlib import suppress
from multiprocessing.connection import Listener

from . import files, imports

CAN_FORK = sys.platform == "linux"  # Windows has no fork, and on macOS system libraries crash after one.


def main(options: str) -> None:
    """Start a guest for each byte on standard input. Where it cannot fork, this process is the one guest."""
    search_path, lent, preloaded = json.loads(options)
    sys.path[:] = search_path or [each for each in sys.path if each]
    files.intercept()  # First, since libraries keep the `open` that they find when they are imported.
    imports.lend(lent)
    from .server import Server

    for name in preloaded:
        with suppress(Exception):  # The program meets the same error if it needs the module.
            importlib.import_module(name)
    if CAN_FORK:
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Nothing waits for the guests.
    while os.read(0, 1):
        if CAN_FORK and os.fork():
            continue
        if CAN_FORK:
            os.setsid()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        with Listener() as listener:
            os.write(1, json.dumps([os.getpid(), listener.address]).encode() + b"\n")
            server = Server(listener.accept())
        for descriptor in (0, 1):
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        if CAN_FORK and (guest := os.fork()):
            server.report_exit(os.waitpid(guest, 0)[1])
            os.killpg(0, signal.SIGKILL)  # Whatever the program started ends with it.
        server.run()
