"""The processes that a program starts with `multiprocessing` get seeds, its private files and its libraries."""

from __future__ import annotations

import os
import pickle
import random
import sys
from collections.abc import Callable
from multiprocessing import spawn

from . import files, imports
from .imports import patch
from .seeds import RandomState, own_seeds, seed_process

setups: list[Callable[[], object]] = []  # What else a spawned worker calls before it imports the program.
# A spawned worker is a plain Python, in which this package may not be on the search path.
_IMPORT_AND_START = """
import importlib, importlib.util, sys
if not hasattr(sys, "frozen"):
    spec = importlib.util.spec_from_file_location(package, file)
    spec.loader.exec_module(sys.modules.setdefault(package, importlib.util.module_from_spec(spec)))
importlib.import_module(f"{guest}.files").intercept()
importlib.import_module(f"{guest}.workers").start(*arguments)
"""


class _Start:
    """An object that, when a `multiprocessing` worker unpickles it, sets that worker up for a user's program."""

    def __init__(self, seed: int) -> None:
        package, later = __name__.partition(".")[0], pickle.dumps(setups)
        arguments = seed, own_seeds.shift, imports.lent, pickle.dumps(files.mirror), files.original(os.getcwd()), later
        self._names = {
            "package": package,
            "file": sys.modules[package].__file__,
            "guest": __package__,
            "arguments": arguments,
        }

    def __reduce__(self) -> tuple[object, ...]:
        return exec, (_IMPORT_AND_START, self._names)


def start(seed: int, shift: int, lent: dict[str, str], mirror: bytes, folder: str, later: bytes) -> None:
    """Set up a spawned `multiprocessing` worker with the seed, imports and private files of the program's process."""
    imports.lend(lent)
    seed_process(seed, shift)
    files.enter(pickle.loads(mirror), folder)
    for setup in pickle.loads(later):
        setup()


def prepare(seed: int) -> None:
    """Give each worker that this process starts a seed of its own. A fork made for a query is no worker."""
    seeds, usual_data, for_fork = random.Random(f"workers {seed}"), spawn.get_preparation_data, 0

    def before_fork() -> None:
        nonlocal for_fork
        for_fork = for_fork if files.read_only else seeds.getrandbits(32)

    def after_fork() -> None:
        if not files.read_only:  # As in plain Python, the global generators of numpy and PyTorch go on as the parent's.
            new = RandomState.seeded(for_fork)
            RandomState.now()._replace(python=new.python, entropy=new.entropy).install()

    patch(spawn, get_preparation_data=lambda name: {"mcgui": _Start(seeds.getrandbits(32)), **usual_data(name)})
    if sys.platform != "win32":
        os.register_at_fork(before=before_fork, after_in_child=after_fork)
