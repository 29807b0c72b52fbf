"""What goes wrong in a user's program, told in terms of the user's own files."""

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
        """From the fields of a guest's `Failure`. `file` is named if no frame is the user's."""
        if not frames:
            return cls(reason, file, step=step or None)
        path, line, _, source = frames[-1]
        shown = "".join(traceback.format_list(list(frames[-_SHOWN_FRAMES:]))).rstrip()
        return cls(reason, path, line, source.strip(), shown, step or None)

    @property
    def summary(self) -> str:
        """One line: where, when and what."""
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
    """A run cannot show this: its program has no values, or they were not recorded at that step."""


class ProgramNeededError(NoAnswerError):
    """A run was made with a program that the user has not named, so only its stored results can be shown."""


NO_ANSWER = ProgramError, NoAnswerError
