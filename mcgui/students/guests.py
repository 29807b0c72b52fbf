"""Starting, querying, timing and ending "guests": the child processes in which users' programs run."""

import importlib.util
import itertools
import json
import math
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import astuple, replace
from multiprocessing.connection import Client
from pathlib import Path
from typing import Any, Literal, NamedTuple

import psutil

from mcgui.core.errors import InputError
from mcgui.folders import cache_folder
from mcgui.students.errors import ProgramError, ProgramStoppedError
from mcgui.students.guest.files import CACHE_VARIABLE
from mcgui.students.guest.launcher import CAN_FORK, GUEST_FLAG
from mcgui.students.guest.server import PICKLE_PROTOCOL
from mcgui.students.snapshots import Snapshot, temporary_folder

PATIENCE_VARIABLE = "MCGUI_AGENT_SECONDS"
PATIENCE = 30.0
_POLL_SECONDS = 0.05
# Windows calls every process running, so there a program counts as asleep if it gets almost none of a core for a while.
_ASLEEP_SHARE, _WINDOWS_SAMPLE_SECONDS = 0.08, 0.5
# A user's Python that lacks these borrows the host's. An Agent's are compiled, so they fit only the same version.
LENT_PACKAGES = ("gymnasium", "farama_notifications", "cloudpickle", "typing_extensions")
_LENT_FOR_AGENTS = ("numba", "llvmlite", "pydantic", "pydantic_core", "annotated_types", "typing_inspection")
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
_VARIABLES = {
    # One core each: runs go side by side, sums come out alike on every computer, and a fork loses no threads.
    **dict.fromkeys((*_THREAD_VARIABLES, "VECLIB_MAXIMUM_THREADS", "TF_NUM_INTRAOP_THREADS"), "1"),
    "PYTHONHASHSEED": "0",  # Or the order of a set would differ between runs.
    "MPLBACKEND": "agg",
    "SDL_VIDEODRIVER": "dummy",
    "SDL_AUDIODRIVER": "dummy",
}
# Imports the package in a folder under a name, without putting the folder's neighbours on the search path.
_BOOTSTRAP = """\
import importlib, importlib.util, sys
name, file, launcher, options = sys.argv[1:]
sys.path[:] = filter(None, sys.path)
spec = importlib.util.spec_from_file_location(name, file)
spec.loader.exec_module(sys.modules.setdefault(name, importlib.util.module_from_spec(spec)))
importlib.import_module(launcher).main(options)
"""

Purpose = Literal["script", "mcgui"]  # What a guest needs: Gymnasium alone, or mcgui's own modules.


class Printed(NamedTuple):
    """A line that a program printed. Step 0 is before the first."""

    step: int
    text: str


class Wait(NamedTuple):
    """A request to a user's program that has not been answered yet: how long it has taken, and the line it is on."""

    seconds: float
    stalled: float  # Seconds since the program last made a step or gave a value.
    longest_stall: float  # That it has come back from before.
    place: ProgramError


class OutOfTimeError(ProgramError):
    """A program used up the processor time that it was allowed in all."""


class _Launcher:
    """A fork server with the libraries imported, which starts a process for a user's program on request."""

    def __init__(self, python: str | None, purpose: Purpose) -> None:
        package = Path(__file__).parents[1]
        wanted = LENT_PACKAGES if purpose == "script" else LENT_PACKAGES + _LENT_FOR_AGENTS
        lent = {name: _folder_of(name) for name in wanted} if python else {}
        preloaded = ["gymnasium.envs.classic_control"] if purpose == "script" else ["mcgui.students.agent_player"]
        search_path = [] if python else [each for each in sys.path if each]
        options = json.dumps([search_path, lent, preloaded, str(temporary_folder()), CAN_FORK])
        if python and purpose == "script":
            names = "mcgui_guest", package / "students" / "guest" / "__init__.py", "mcgui_guest.launcher"
        else:
            names = "mcgui", package / "__init__.py", "mcgui.students.guest.launcher"
        command = [python or sys.executable, "-c", _BOOTSTRAP, *map(str, names), options]
        if getattr(sys, "frozen", False) and not python:
            command = [sys.executable, GUEST_FLAG, options]
        with suppress(OSError):  # A guest would make the folders above it among its private files.
            cache_folder().mkdir(parents=True, exist_ok=True)
        self._name, self._errors = python or "Python", tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                bufsize=0,
                env=_variables(),
                start_new_session=True,  # Ctrl-C is the app's to handle.
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            raise InputError(f"Cannot start {self._name}: {error.strerror}.") from None
        self._asking = threading.Lock()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def end(self) -> None:
        """End a fork server that could not fork and ran the program itself, and wait until its files are released."""
        with self._process, self._errors:
            self._process.kill()

    def exit_code(self) -> int | None:
        """The exit code of a fork server that could not fork and ran the program itself. None while it runs."""
        with suppress(subprocess.TimeoutExpired):
            return self._process.wait(1)
        return None

    def new_guest(self) -> tuple[int, str]:
        """Start a process for a user's program, and return its process id and the address at which it listens."""
        assert self._process.stdin
        assert self._process.stdout
        with self._asking, suppress(OSError):
            self._process.stdin.write(b"\n")
            for line in self._process.stdout:
                with suppress(ValueError):  # A library may print as it is imported.
                    process_id, address = json.loads(line)
                    return process_id, address
        self._errors.seek(0)
        last_words = self._errors.read().decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(
            f"{self._name} cannot run programs for mcgui. It needs Python 3.8 or newer, and numpy. {last_words}"
        )


_lock = threading.RLock()
_launchers: dict[tuple[int, str | None, Purpose], _Launcher] = {}  # A forked host needs launchers of its own.
_guests: "weakref.WeakSet[Guest]" = weakref.WeakSet()
_sandbox_numbers = itertools.count()
_give_up: "ContextVar[Callable[[Wait], bool] | None]" = ContextVar("give_up", default=None)  # Each thread has its own.


def launcher_for(python: str | None, purpose: Purpose) -> _Launcher:
    """The fork server that starts the next user's program. Calling this early saves the wait for Python to start."""
    with _lock:
        key = os.getpid(), python, purpose
        if not (key in _launchers and _launchers[key].is_alive):
            _launchers[key] = _Launcher(python, purpose)
        return _launchers[key]


class Guest:
    """A handle on the child process in which a user's program makes one run or check. It ends when unreferenced."""

    def __init__(self, python: str | None = None, purpose: Purpose = "mcgui") -> None:
        with _lock:
            launcher = launcher_for(python, purpose)
            if not CAN_FORK:
                del _launchers[os.getpid(), python, purpose]
                launcher_for(python, purpose)
        process_id, address = launcher.new_guest()
        self._process, self._connection = psutil.Process(process_id), Client(address)
        # On Windows, its console may be a child process, without which it would end.
        self._console = set(self._process.children()) if psutil.WINDOWS else set()
        self._host, self._used_launcher = os.getpid(), None if CAN_FORK else launcher
        self._sandbox = str(temporary_folder() / str(next(_sandbox_numbers)))
        Path(self._sandbox).mkdir()
        self.end = weakref.finalize(self, _end, self._host, self._process, self._used_launcher, self._sandbox)
        self.snapshot: Snapshot | None = None
        self.hear: Callable[[list[Printed]], object] = id  # Gets what the program prints.
        self.other_reads: list[str] = []  # The user's files that it has read, beyond its snapshot.
        self.own_seeds: dict[tuple[str, int], int] = {}  # Those that its code has set, by file and line.
        self.processor_seconds = 0.0  # That the process says it has used.
        self.time_limit = math.inf  # For all requests together, in the program's own seconds.
        self.caller: threading.Thread | None = None
        self.wait: Wait | None = None
        self._program_process = process_id  # Where guests are forked, `_process` only waits for this one.
        self._charged = self._uncharged = self._longest_stall = self._listed_at = 0.0
        self._measured = 0.0 if CAN_FORK else _processor_seconds([self._process])  # Starting Python is not charged.
        self._processes: list[psutil.Process] = []  # As they were last listed.
        with _lock:
            _guests.add(self)

    @property
    def is_alive(self) -> bool:
        """Whether the guest process is running. False in a fork of the host, which must not use its connection."""
        return self.end.alive and os.getpid() == self._host

    def enter(self, snapshot: Snapshot, seed: int, *, shift_own_seeds: bool = False) -> None:
        """Prepare the guest process for a user's code: seed it, and give it a private copy of the program's folder."""
        self.snapshot, folder = snapshot, str(snapshot.path.parent)
        mirroring = self._sandbox, folder, snapshot.copies, snapshot.taken_at
        self._program_process = self.ask("enter", _variables(), seed, shift_own_seeds, *mirroring, patience=math.inf)

    def call(self, function: Callable[..., Any], *arguments: object, patience: float | None = None) -> Any:
        """Call one of mcgui's functions in the guest process, and return its result."""
        return self.ask("call", function, *arguments, patience=patience)

    def ask(self, *request: object, patience: float | None = None) -> Any:
        """Send a request and wait for its answer. `patience` is how long the program may go without making progress."""
        self.caller = threading.current_thread()
        try:
            kind, content = self._exchange(request, patience or _patience())
        except BaseException:
            self.end()
            raise
        finally:
            self.caller = self.wait = None
        if kind == "failure":
            raise self.error(*content)
        if kind == "refusal":
            raise self.snapshot.placed(content) if self.snapshot and isinstance(content, ProgramError) else content
        return content

    def end_descendants(self) -> None:
        """End the subprocesses that the user's program has started. Its own process stays, to be queried."""
        with suppress(psutil.Error):
            for each in set(psutil.Process(self._program_process).children(recursive=True)) - self._console:
                with suppress(psutil.Error):
                    each.kill()

    def error(self, reason: str, frames: Any = (), step: int = 0) -> ProgramError:
        """Build a ProgramError from the fields of a `FailureReport` that the guest process sent."""
        if not self.snapshot:
            return ProgramError.at(reason, frames, step)
        return self.snapshot.placed(ProgramError.at(reason, frames, step, str(self.snapshot.path)))

    def _exchange(self, request: object, patience: float) -> tuple[str, Any]:
        """Send a request, and watch the time limits until the answer comes. Returns its kind and its content."""
        place, progress, give_up = self.error(""), None, _give_up.get()
        began = since = measured_at = time.monotonic()
        stalled, exit_code = 0.0, None
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            self._connection.send_bytes(pickle.dumps(request, PICKLE_PROTOCOL))
            while True:
                if self._connection.poll(_POLL_SECONDS):
                    kind, content, *news = pickle.loads(self._connection.recv_bytes())
                    if kind == "exit":
                        exit_code = content
                        break
                    self._take_news(*news)
                    if kind != "pulse" or content[0] != progress:
                        self._longest_stall = max(self._longest_stall, (time.monotonic() - since) * bool(place.line))
                        if kind != "pulse":
                            return kind, content
                        progress, since, stalled = content[0], time.monotonic(), 0.0
                    place = self.error(*content[1])
                if (now := time.monotonic()) > measured_at + 2 * _POLL_SECONDS:
                    stalled += self._charge(min(now - measured_at, 1.0))  # After a longer gap, the computer slept.
                    measured_at = now
                self.wait = Wait(now - began, now - since, self._longest_stall, place)
                if give_up and give_up(self.wait):
                    raise ProgramStoppedError("It was stopped here.", *astuple(place)[1:])
                if self._charged > self.time_limit:
                    reason = f"It was stopped here, at the time limit of {self.time_limit:g} s."
                    raise OutOfTimeError(reason, *astuple(place)[1:])
                if stalled > patience:
                    reason = f"It has gone {patience:g} s without a step, so it may be in an endless loop."
                    raise replace(
                        place, reason=f"{reason} If it is only slow, set {PATIENCE_VARIABLE} to more seconds."
                    )
        exit_code = self._used_launcher.exit_code() if self._used_launcher else exit_code
        code = "" if exit_code is None else f", with exit code {exit_code}"
        raise ProgramError(f"Its process ended{code}: it crashed, or was ended.", place.file, step=place.step)

    def _take_news(self, lines: list[Any], reads: list[str], seeds: dict[Any, int], seconds: float) -> None:
        """Record what each message from the program's process carries: printed lines, files read, seeds and time."""
        if self.snapshot and len(reads) > len(self.other_reads):
            self.snapshot.add(reads)
        self.other_reads, self.own_seeds, self.processor_seconds = reads, seeds, seconds
        if lines:
            self.hear([Printed(*each) for each in lines])

    def _charge(self, waited: float) -> float:
        """Add to the time charged to a user's program its CPU time and its sleep, but not its waiting for a core.

        Returns how much of the time waited was charged. The rest is from earlier requests, too short to be measured.
        """
        self._uncharged += waited
        if psutil.WINDOWS and self._uncharged < _WINDOWS_SAMPLE_SECONDS:
            return 0.0
        waited, self._uncharged = self._uncharged, 0.0
        with suppress(psutil.Error):  # One of them has just ended. The next count makes up for it.
            processes, self._processes = self._processes, []
            # A listing reads all of the system's processes, so a recent one will do while one of its own is at work.
            if time.monotonic() > self._listed_at + 1 or not any(each.status() == "running" for each in processes):
                processes, self._listed_at = [self._process, *self._process.children(recursive=True)], time.monotonic()
            before, self._measured = self._measured, _processor_seconds(processes)
            queues = not psutil.WINDOWS and any(each.status() in ("running", "disk-sleep") for each in processes)
            used = max(self._measured - before, 0.0)  # An ended process may take its time with it.
            charge = used if queues or used > _ASLEEP_SHARE * waited else waited
            self._charged, self._processes = self._charged + charge, processes
            return min(charge, waited)
        return 0.0


def _processor_seconds(processes: list[psutil.Process]) -> float:
    """The CPU time that these processes have used, with that of their ended children where the system tells it."""
    return sum(sum(each.cpu_times()[:4]) for each in processes)


def stop_when(give_up: Callable[[Wait], bool]) -> None:
    """Set a callback that this thread polls while it waits for a user's program. If true, the wait is interrupted."""
    _give_up.set(give_up)


def wait_of(thread: threading.Thread | None) -> Wait | None:
    """The unanswered request to a user's program that a thread is waiting on, if any."""
    with _lock:
        return next((guest.wait for guest in _guests if thread and guest.caller is thread), None)


def find_python(given: str | os.PathLike[str]) -> str:
    """The program for `--python`, which may also be a command's name or a virtual environment's folder."""
    path = Path(given).expanduser()
    inside = [path / each for each in ("", "bin/python", "Scripts/python.exe", "python.exe")]
    if found := next(filter(None, map(shutil.which, inside)), None):
        return str(Path(found).absolute())  # Not resolved: a link is what makes it a virtual environment's.
    raise InputError(f"There is no Python at {given}. Give its program, or the folder of its environment.")


def _variables() -> dict[str, str]:
    """The environment variables for the process in which a user's program runs."""
    variables = os.environ | _VARIABLES | {CACHE_VARIABLE: str(cache_folder())}
    if getattr(sys, "frozen", False):  # Another Python must not load the standalone's libraries.
        variables["LD_LIBRARY_PATH"] = variables.get("LD_LIBRARY_PATH_ORIG", "")
    return variables


def _folder_of(package: str) -> str:
    """The folder on `sys.path` from which mcgui's own process would import a package."""
    spec = importlib.util.find_spec(package)
    return str(Path(spec.origin).parents[bool(spec.submodule_search_locations)]) if spec and spec.origin else ""


def _patience() -> float:
    """How many seconds a user's program may go without making a step before it counts as hung."""
    try:
        return float(os.environ.get(PATIENCE_VARIABLE, PATIENCE))
    except ValueError:
        raise InputError(f"{PATIENCE_VARIABLE} must be a number of seconds.") from None


def _end(host: int, process: psutil.Process, used_launcher: _Launcher | None, sandbox: str) -> None:
    """End a user's program's process and all that it started, and remove its temporary files."""
    if os.getpid() != host:  # A fork of the host has only a copy of the Guest.
        return
    with suppress(psutil.Error):
        for each in [*process.children(recursive=True), process]:
            with suppress(psutil.Error):
                each.kill()
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(process.pid, 9)  # Also those whose parent has ended.
    if used_launcher:
        used_launcher.end()
    shutil.rmtree(sandbox, ignore_errors=True)
