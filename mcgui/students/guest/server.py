"""The server inside a user's program's process: it answers mcgui's requests, and forwards what is printed."""

from __future__ import annotations

import io
import os
import pickle
import sys
import tempfile
import threading
import time
import traceback
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any, NamedTuple, NoReturn, Protocol, TypeVar

from . import files, workers
from .advice import Advice
from .launcher import end_with_descendants
from .seeds import RandomState, own_seeds, seed_process
from .undo import Undo

Answer = TypeVar("Answer")
TICK_SECONDS = 0.04
MAX_LINES, MAX_LINE_LENGTH = 1000, 500
PICKLE_PROTOCOL = 4  # Every Python from 3.4 reads it.


class Activity:
    """The counts of steps and queries that a user's program has made, sent to mcgui as a sign of progress."""

    step = 0  # The steps begun.
    queries = 0  # The times that it has been asked for its values.
    samples = 0  # The random actions that it has drawn with `action_space.sample`.
    quiet = False  # While it is, what it prints is no part of the run.
    on_tick: Callable[[], object] = bool  # Called from another thread while the host waits.


activity = Activity()


class FailureReport(NamedTuple):
    """An error in a user's program, or the line where it is now, as a reason and traceback frames to send to mcgui."""

    reason: str
    frames: list[tuple[str, int, str, str]]
    step: int


class Progress(NamedTuple):
    """The transitions and log rows that a user's program made between two pauses, and any ending or failure."""

    transitions: bytes  # Eight 32-bit floats for each step: see `recording.TRANSITION`.
    rows: list[Any]  # The table's new rows, each after the step at which it was complete.
    state: tuple[float, ...]  # Where the problem now stands.
    values_before: list[list[float]] | None = None  # After a single step: those of S and S′, before the update.
    ending: str = ""  # "finished", "diverged" or "failed", if no more steps will come.
    failure: Any = None  # The fields of a FailureReport, or mcgui's own error.


class Player(Protocol):
    """The interface through which mcgui queries a user's program while it is paused between steps."""

    def query(self, name: str, *arguments: Any) -> Any:
        """Answer a question about the program as it stands, without changing it."""


def failure_of(error: BaseException) -> FailureReport:
    """An exception in the user's terms, with the user's frames alone."""
    if isinstance(error, ForkError):
        return error.args[0]
    frames = list(traceback.extract_tb(error.__traceback__))
    words = str(error)
    if isinstance(error, SyntaxError) and error.filename:
        frames.append(traceback.FrameSummary(error.filename, error.lineno, "<module>", line=error.text))
        words = error.msg
    reason = f"{type(error).__name__}: {words[:1000]}" if words else type(error).__name__
    if isinstance(error, SystemExit):
        reason = f"It called exit({'' if error.code is None else repr(error.code)}) before its work was done."
    elif isinstance(error, MemoryError):
        reason = "It ran out of memory."
    elif isinstance(error, ModuleNotFoundError) and error.name in ("gym", "gymnasium"):
        reason += ". Install the one that it imports, or use Python 3.10 or newer, to which mcgui lends its own."
    elif isinstance(error, ModuleNotFoundError):
        reason += f". Install it, or choose {Advice.CHOOSE_PYTHON}."
    elif type(error).__module__.startswith("mcgui"):  # Its own errors speak for themselves.
        reason = words
    return FailureReport(
        reason.replace(files.mirror.root, "") if files.mirror else reason, _users_frames(frames), activity.step
    )


def _users_frames(frames: Iterable[traceback.FrameSummary]) -> list[tuple[str, int, str, str]]:
    theirs = (each for each in frames if files.is_users(each.filename))
    return [(files.original(each.filename), each.lineno or 0, each.name, each.line or "") for each in theirs]


class Output(io.RawIOBase):
    """The stream that captures a user's program's standard output and error. Of a flood, the latest lines are kept."""

    def __init__(self) -> None:
        self._lines: deque[tuple[int, str]] = deque(maxlen=MAX_LINES)
        self._begun = b""

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def close(self) -> None:
        """Do nothing: a program that rewraps `sys.stdout.buffer` would otherwise close it with the old wrapper."""

    def write(self, data: Any) -> int:
        if not activity.quiet:
            *whole, rest = (self._begun + bytes(data)).split(b"\n")
            self._begun = rest[rest.rfind(b"\r", 0, -1) + 1 :][: 4 * MAX_LINE_LENGTH]
            for line in whole[-MAX_LINES:]:
                shown = line.rstrip(b"\r").rpartition(b"\r")[2]  # A progress bar writes over itself.
                self._lines.append((activity.step, shown.decode("utf-8", "replace")[:MAX_LINE_LENGTH]))
        return len(data)

    def take(self, *, finish_line: bool = False) -> list[tuple[int, str]]:
        """Remove and return the lines printed since the last call, each with the step at which it was printed."""
        if finish_line and self._begun:
            self.write(b"\n")
        return [self._lines.popleft() for _ in range(len(self._lines))]


class Server:
    """Answers mcgui's requests inside a user's program's process, and meanwhile reports which line is running."""

    def __init__(self, connection: Connection, forks: bool) -> None:
        self._connection, self.output, self.forks = connection, Output(), forks
        self._sending, self._busy = threading.Lock(), threading.Event()
        self._thread = threading.get_ident()  # The one that runs the program.

    def run(self) -> NoReturn:
        """Capture standard output, and answer mcgui's requests until it ends this process."""
        global _server
        _server = self
        stream = io.TextIOWrapper(self.output, "utf-8", "replace", "\n", write_through=True)  # type: ignore[type-var]
        sys.stdout = sys.stderr = stream
        self._start_pulses()
        self.serve(self)
        os._exit(0)

    def query(self, name: str, *arguments: Any) -> Any:
        """Handle a request that comes before the program starts, such as to set up the process or run a script."""
        if name == "script":
            from .script import run_script

            return run_script(self, *arguments)
        if name in ("probe", "route"):
            from .probing import follow_route, probe_script

            return probe_script(self, *arguments) if name == "probe" else follow_route(*arguments)
        return _enter(*arguments) if name == "enter" else arguments[0](*arguments[1:])

    def pause(self, progress: Progress, player: Player) -> tuple[int, int]:
        """Send mcgui the steps made so far, and answer its queries until it says how far to run next."""
        self._send("answer", tuple(progress), finish_line=bool(progress.ending))
        return self.serve(player)

    def serve(self, player: Player) -> tuple[int, int]:
        """Answer mcgui's queries until it names the step and the episode that the program is to run to."""
        while True:
            try:
                name, *arguments = pickle.loads(self._connection.recv_bytes())
            except (EOFError, OSError):
                end_with_descendants()
            except Exception as error:  # The request names a module of mcgui's, which could not be imported.
                reason = f"An Agent class needs a Python in which mcgui is installed, and this one says: {error}."
                self._send("failure", (reason, [], 0))
                continue
            self._thread = threading.get_ident()
            self._busy.set()
            if name == "advance":
                return arguments[0], arguments[1]
            self._send(*_outcome(lambda: player.query(name, *arguments)), finish_line=player is self)  # noqa: B023

    def report_exit(self, status: int) -> None:
        """Tell mcgui how the user's program's process ended, from the status that `waitpid` gave."""
        code = os.WEXITSTATUS(status) if os.WIFEXITED(status) else -os.WTERMSIG(status)
        with suppress(OSError):
            self._connection.send_bytes(pickle.dumps(("exit", code), PICKLE_PROTOCOL))

    def in_fork(self, function: Callable[[], Answer]) -> Answer:
        """Call a function in a copy of this process, which then ends."""
        reading, writing = os.pipe()
        generators = RandomState.now()
        with self._sending, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python warns of threads, and the fork needs none of them.
            if (child := os.fork()) == 0:
                try:
                    generators.install()  # `random` seeds itself anew in a fork.
                    _detach_fork()
                    self.output, self._sending, self._busy = Output(), threading.Lock(), threading.Event()
                    self._busy.set()
                    self._start_pulses()
                    outcome = _outcome(function)
                    with self._sending, open(writing, "wb") as pipe:
                        self._busy.clear()
                        pickle.dump(outcome, pipe)
                finally:
                    os._exit(0)
            os.close(writing)
            with open(reading, "rb") as pipe:
                content = pipe.read()
            os.waitpid(child, 0)
        if not content:
            raise ForkError(FailureReport("It crashed when it was asked for its values.", [], activity.step))
        kind, answer = pickle.loads(content)
        if kind != "answer":
            raise ForkError(FailureReport(*answer)) if kind == "failure" else answer
        return answer

    def _send(self, kind: str, content: object, *, finish_line: bool = False) -> None:
        """Send mcgui's main process a message, with the lines printed, the files read and the seeds set so far."""
        reads = sorted(files.mirror.other_reads) if files.mirror else []
        with self._sending:
            if kind != "pulse":
                self._busy.clear()
            elif not self._busy.is_set():
                return
            message = (
                kind,
                content,
                self.output.take(finish_line=finish_line),
                reads,
                own_seeds.lines,
                time.process_time(),
            )
            try:
                self._connection.send_bytes(pickle.dumps(message, PICKLE_PROTOCOL))
            except OSError:  # The host has gone.
                end_with_descendants()

    def _start_pulses(self) -> None:
        """Start the heartbeat thread, which tells mcgui which line the user's program is running."""

        def pulse() -> None:
            while self._busy.wait():
                for _ in range(3):
                    time.sleep(TICK_SECONDS)
                    activity.on_tick()
                with suppress(MemoryError, KeyError):
                    stack = traceback.extract_stack(sys._current_frames()[self._thread])
                    self._send("pulse", ((activity.step, activity.queries), ("", _users_frames(stack), activity.step)))

        threading.Thread(target=pulse, daemon=True).start()


_server: Server | None = None


class ForkError(Exception):
    """Raised when a function called in a forked copy of the process fails. The argument describes the failure."""


def _detach_fork() -> None:
    """Prepare a forked copy of the process, so that it cannot write to open files or wait for PyTorch's threads."""
    for file in list(files.open_files):
        with suppress(ValueError, OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), file.fileno())
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


def _outcome(function: Callable[[], object]) -> tuple[str, object]:
    """Call a function, and return the message that tells mcgui's main process what it returned or raised."""
    try:
        return "answer", function()
    except BaseException as error:
        is_hosts = type(error).__module__.startswith("mcgui.") and ".guest." not in type(error).__module__
        return ("refusal", error) if is_hosts else ("failure", tuple(failure_of(error)))


def server() -> Server:
    """The one Server of this process, which answers mcgui's requests about the user's program."""
    assert _server
    return _server


@contextmanager
def _querying() -> Iterator[None]:
    """A context for querying the program, in which it prints nothing and opens no file to write."""
    before = activity.quiet, files.read_only
    activity.quiet = files.read_only = True
    try:
        yield
    finally:
        activity.quiet, files.read_only = before


def undone(function: Callable[[], Answer], roots: Iterable[object]) -> Answer:
    """Call a function that queries the program, and then restore all the objects that `roots` reach."""
    undo = Undo(roots)
    try:
        with _querying():
            return function()
    finally:
        undo()


def isolated(function: Callable[[], Answer], roots: Iterable[object]) -> Answer:
    """Call a function that queries the program, leaving the program's state as it was."""
    if not (_server and _server.forks):
        return undone(function, roots)
    with _querying():
        return _server.in_fork(function)


def _enter(
    variables: dict[str, str],
    seed: int,
    shift_own_seeds: bool,
    sandbox: str,
    folder: str,
    snapshot: dict[str, str | None],
    named_at: float,
) -> int:
    """Set up this process for a user's program: its seed, memory limit and private files. Returns the process id."""
    tempfile.tempdir = os.path.join(sandbox, "tmp")  # Short, since a socket's path has a limit.
    os.mkdir(tempfile.tempdir)
    os.environ.update(variables, TMPDIR=tempfile.tempdir)
    if sys.platform == "linux":  # Elsewhere the system refuses memory, or swaps, rather than ending another program.
        import resource

        half = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_DATA, (half, half))
    seed_process(seed, seed if shift_own_seeds else 0)
    workers.prepare(seed)
    files.enter(files.Mirror(sandbox, snapshot, named_at), folder)
    return os.getpid()
