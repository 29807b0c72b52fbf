"""The preferences that the app stores between launches."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from mcgui.core.errors import InputError
from mcgui.folders import state_folder
from mcgui.gui.shared.theme import ThemeChoice
from mcgui.storage.configs import config_text
from mcgui.storage.files import write_bytes
from mcgui.storage.migrations import current_version, migrated
from mcgui.training.presets import Preset

MOST_RECENT = 8


class Preferences(BaseModel):
    """The window's theme, layout and recent files, which are stored in settings.json between launches."""

    format: int = current_version("settings")
    theme: ThemeChoice = "system"
    geometry: str = ""  # The window's size and place, as Qt saves them, in hex.
    splits: dict[str, list[Annotated[int, Field(ge=0, le=100_000)]]] = {}
    inspector: bool | None = None  # None until the user chooses: it then opens with the first single step.
    folder: str = ""  # Where file dialogs open.
    recent: list[str] = []
    exercises: dict[str, tuple[str, str]] = {}  # By recent program, the name and TOML of its latest exercise.

    @staticmethod
    def path() -> Path:
        return state_folder() / "settings.json"

    @staticmethod
    def load() -> "Preferences":
        """Read the preferences. A file that is missing, damaged or from a newer release gives the defaults."""
        try:
            return Preferences.model_validate(migrated("settings", Preferences._stored(), Preferences.path()))
        except ValueError:
            return Preferences()

    @staticmethod
    def _stored() -> dict[str, object]:
        """The raw contents of the preferences' file, or nothing if it cannot be read."""
        try:
            return dict(json.loads(Preferences.path().read_bytes()))
        except (OSError, ValueError, TypeError, RecursionError):
            return {}

    def store(self) -> None:
        """Write the preferences. A damaged file is replaced, but that of a newer release is left for it."""
        version = self._stored().get("format")
        if isinstance(version, int) and version > self.format:
            return
        with suppress(OSError, ValueError, InputError):  # Not being remembered is no reason to stop anyone.
            self.path().parent.mkdir(parents=True, exist_ok=True)
            write_bytes(self.path(), self.model_dump_json(indent=1).encode())

    def note_recent(self, path: Path) -> None:
        """Put a file first among the recent files. The list on disk is merged in, as other windows add to it."""
        names = dict.fromkeys([str(path.absolute()), *Preferences.load().recent, *self.recent])
        self.recent = list(names)[:MOST_RECENT]
        self.store()

    def note_exercise(self, program: Path, preset: Preset) -> None:
        """Remember the exercise that a recent program was opened for, or forget it if this preset is none."""
        exercise = (preset.name, config_text(preset.config)) if preset.exercise else None
        if str(program) in self.recent and self.exercises.get(str(program)) != exercise:
            known = Preferences.load().exercises | {str(program): exercise}
            self.exercises = {name: each for name in self.recent if (each := known.get(name))}
            self.store()
