"""The exceptions for failures of a user's program, which point to the user's own files and lines."""

import traceback
from collections.abc import Sequence
from concurrent.futures import CancelledError
from dataclasses import astuple, dataclass
from pathlib import Path

from mcgui.core.errors import InputError

_SHOWN_FRAMES = 12


@dataclass(eq=False)
class ProgramError(InputError):
    """A fault in a user's program. `source` is the text of the line, and steps count from 1."""

    reason: str
    file: str | None = None
    line: int | None = None
    source: str = ""
    traceback: str = ""  # Of the user's frames alone.
    step: int | None = None
    cell: int | None = None  # In a notebook, the code cell that `line` counts in.

    @classmethod
    def at(
        cls, reason: str, frames: Sequence[tuple[str, int, str, str]], step: int, file: str | None = None
    ) -> "ProgramError":
        """Build the error from the failure that a program's process reported. `file` is used if it has no traceback."""
        if not frames:
            return cls(reason, file, step=step or None)
        path, line, _, source = frames[-1]
        shown = "".join(traceback.format_list(list(frames[-_SHOWN_FRAMES:]))).rstrip()
        return cls(reason, path, line, source.strip(), shown, step or None)

    @property
    def summary(self) -> str:
        """The error on one line: its file, line and step, and then the reason."""
        places = [
            self.file and Path(self.file).name,
            self.cell and f"code cell {self.cell}",
            self.line and f"line {self.line}",
            self.step and f"at step {self.step:,}",
        ]
        return ": ".join(filter(None, [", ".join(each for each in places if each), self.reason]))

    def __str__(self) -> str:
        return f"{self.summary}\n{self.traceback}".rstrip()

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), astuple(self)


class ProgramStoppedError(ProgramError, CancelledError):
    """The user stopped a program that had not returned. The run stands where it did before, and can go on."""


class NoAnswerError(InputError):
    """Raised when a user's program cannot be queried: it has no values, or none were recorded at that step."""


class ProgramNeededError(NoAnswerError):
    """Raised when a saved run needs a program that the user has not loaded, so only stored results can be shown."""


NO_ANSWER = ProgramError, NoAnswerError
