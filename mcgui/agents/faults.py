"""What goes wrong in a student's code, told in terms of their own file."""

import linecache
import sysconfig
import traceback
from dataclasses import dataclass
from pathlib import Path

from mcgui.core.errors import InputError

_OURS = str(Path(__file__).parents[1])
_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_SHOWN_FRAMES = 12


@dataclass(eq=False)
class AgentError(InputError):
    """`source` is the text of the line, and `traceback` has the student's frames alone. Steps count from 1."""

    reason: str
    file: str | None = None
    line: int | None = None
    source: str = ""
    traceback: str = ""
    step: int | None = None

    @property
    def summary(self) -> str:
        """One line: where, when and what."""
        places = [Path(self.file).name] if self.file else []
        if self.line:
            places.append(f"line {self.line}")
        if self.step:
            places.append(f"at step {self.step:,}")
        return f"{', '.join(places)}: {self.reason}" if places else self.reason

    def __str__(self) -> str:
        return f"{self.summary}\n{self.traceback}".rstrip()

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return AgentError, (self.reason, self.file, self.line, self.source, self.traceback, self.step)


def fault_of(error: BaseException, file: str | None = None, step: int | None = None) -> AgentError:
    """The AgentError for anything that came out of a student's code. `file` is named if no frame is theirs."""
    if isinstance(error, AgentError):
        error.file, error.step = error.file or file, error.step or step
        return error
    frames = list(traceback.extract_tb(error.__traceback__))
    if isinstance(error, SyntaxError) and error.filename:
        text = error.text or linecache.getline(error.filename, error.lineno or 0)
        frames.append(traceback.FrameSummary(error.filename, error.lineno, "<module>", line=text))
    return their_frames(_reason(error), frames, file, step)


def their_frames(reason: str, frames: list[traceback.FrameSummary], file: str | None, step: int | None) -> AgentError:
    """A fault at the last of these frames that is the student's."""
    frames = [each for each in frames if _is_theirs(each.filename, file)]
    if not frames:
        return AgentError(reason, file, step=step)
    last, shown = frames[-1], "".join(traceback.format_list(frames[-_SHOWN_FRAMES:]))
    return AgentError(reason, last.filename, last.lineno, last.line or "", shown.rstrip(), step)


def _is_theirs(filename: str, file: str | None) -> bool:
    # A standalone build names its own frames by relative paths.
    return filename == file or (Path(filename).is_absolute() and not filename.startswith((_OURS, *_LIBRARIES)))


def _reason(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return "The agent called exit(). It should return, and leave it to mcgui to end the run."
    if isinstance(error, MemoryError):
        return "The agent ran out of memory."
    if isinstance(error, InputError):
        return str(error)
    words = error.msg if isinstance(error, SyntaxError) else str(error)
    return f"{type(error).__name__}: {words[:1000]}" if words else type(error).__name__
