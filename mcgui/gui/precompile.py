"""Compiling the presets' kernels ahead of use, in a child process of the lowest priority."""

import logging
import math
import os
import sys
from collections.abc import Callable
from contextlib import suppress

from filelock import FileLock, Timeout

from mcgui.analysis.diagnoses.problem_facts import possible_values
from mcgui.core.capabilities import Has
from mcgui.folders import cache_folder
from mcgui.gui.shared.jobs import JobQueue, raise_if_cancelled
from mcgui.gui.watch.documents import open_document
from mcgui.gui.watch.frames import FrameBuilder, OnScreen
from mcgui.gui.watch.optima import Optima
from mcgui.gui.watch.session import Session
from mcgui.plots.views import views_for
from mcgui.students.errors import ProgramError
from mcgui.students.guests import Guest
from mcgui.training.presets import presets

_LOCK_SECONDS = 0.2  # Between tries for the lock that another window holds. Closing waits this long at most.
_IDLE_PRIORITY_CLASS = 0x40


def compile_preset(name: str) -> None:
    """Compile all the numba code that the window needs to run a preset.

    It drives the window's own session and frames, unseen, so a new view or learner is covered without being listed.
    """
    queue = JobQueue("optimum")
    session = Session(open_document(name), lambda: False, lambda _: None, queue.start)
    config, optima = session.run.config, Optima(queue, bool)
    frame_builder = FrameBuilder(session, optima)
    frame_builder.show(OnScreen(tuple(view.key for view in views_for(config)), inspector=True, ghost=True))
    try:
        session.prepare()
        if Has.MODEL in config.offers:
            optima.of(config)
            queue.wait()
            possible_values(config.env, config.learner.discount)  # Diagnoses ask for it only later in a run.
        for act in (session.step, session.step, session.step_back):
            act()
            frame_builder.frame(0, fresh=True)
        session.run.metrics()
    finally:
        queue.shut_down()


def compile_presets(first: str, compile_one: Callable[[str], None] = compile_preset) -> None:
    """A job that compiles all presets in a child process. The window never waits for it, but compiles what it lacks.

    Of several windows, one compiles, and another takes over if that one closes.
    """
    if are_presets_compiled():
        return
    with suppress(OSError):  # Where nothing can be kept, nothing is gained.
        cache_folder().mkdir(parents=True, exist_ok=True)
        lock = FileLock(cache_folder() / "compiling.lock")
        while True:
            raise_if_cancelled()
            with suppress(Timeout), lock.acquire(_LOCK_SECONDS, _LOCK_SECONDS):
                if not are_presets_compiled():
                    _compile_in_child(sorted(presets(), key=lambda name: name != first), compile_one)
                return


def _compile_in_child(names: list[str], compile_one: Callable[[str], None]) -> None:
    guest = Guest()
    try:
        guest.call(_lower_priority, patience=math.inf)
        for name in names:
            guest.call(compile_one, name, patience=math.inf)
        mark_presets_compiled()
    except ProgramError as error:
        raise_if_cancelled()
        logging.getLogger("mcgui").warning("Compiling in the background stopped: %s", error)
    finally:
        guest.end()


def _lower_priority() -> None:
    """Give this process the lowest priority."""
    if sys.platform == "win32":
        import ctypes

        ctypes.windll.kernel32.SetPriorityClass(ctypes.c_void_p(-1), _IDLE_PRIORITY_CLASS)  # -1 is this process.
    else:
        os.nice(19)


def are_presets_compiled() -> bool:
    """Whether the numba code of all presets has been compiled for this processor."""
    from mcgui.jit.cache import read_compiled

    return read_compiled(*_marker()) is not None


def mark_presets_compiled() -> None:
    """Record in the kernel cache that all presets have been compiled."""
    from mcgui.jit.cache import write_compiled

    write_compiled(*_marker(), b"")


def _marker() -> tuple[str, object]:
    """The name and key of the cache entry which records that all presets' numba code has been compiled."""
    return "presets", [each.keys for each in presets().values()]
