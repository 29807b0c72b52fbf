"""Presets: the named configurations in `preset_files`, each with a title, a note on what to watch, and its keys."""

import functools
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from mcgui.core.errors import unknown
from mcgui.training.config import Config
from mcgui.training.exercises import Exercise

_CHAPTERS = {  # Of Sutton and Barto, 2nd edition. A preset names its own with `chapter`.
    6: "Chapter 6: Temporal-difference learning",
    9: "Chapter 9: On-policy prediction",
    10: "Chapter 10: On-policy control",
    11: "Chapter 11: Off-policy methods",
    12: "Chapter 12: Eligibility traces",
    13: "Chapter 13: Policy gradient methods",
}
_OTHERS, _EXERCISES = "Beyond the book", "Exercises"


@dataclass(frozen=True)
class Preset:
    """A named configuration that ships with mcgui, with a title and a note on what to watch for."""

    name: str
    title: str
    watch: str
    keys: Mapping[str, object]
    exercise: Exercise
    heading: str  # What it is listed under: its chapter of the book, if it has one.

    @functools.cached_property
    def config(self) -> Config:
        return Config.of(self.keys).as_exercise(self.exercise)

    def note_for(self, config: Config) -> str:
        """The note to show for a configuration made from this preset.

        What to watch for was seen with the preset's own values, so other values get the method's idea instead.
        """
        if method := config.learner.stands_in_for:
            return f"Your agent stands in for {method.title}. {method.idea}"
        own, given = self.config.flat(), config.flat()
        free = {key for key in own if key.startswith("run.")} - ({"run.seed"} & self.keys.keys())
        is_same = not config.edits and all(own.get(key) == given.get(key) for key in (own | given).keys() - free)
        is_task = self.exercise != Exercise()
        return self.watch if is_same or is_task else f"Changed from the preset. {config.learner.idea}"


def dotted(tables: Mapping[str, Any]) -> dict[str, Any]:
    """Flatten tables into dotted keys: {"env": {"goal": 0.6}} becomes {"env.goal": 0.6}."""
    keys: dict[str, Any] = {}
    for name, value in tables.items():
        keys |= (
            {f"{name}.{key}": inner for key, inner in value.items()} if isinstance(value, Mapping) else {name: value}
        )
    return keys


@functools.cache
def presets() -> dict[str, Preset]:
    """All shipped presets, by name."""
    sources = sorted(files("mcgui.training").joinpath("preset_files").iterdir(), key=lambda file: file.name)
    return {
        name: _read(name, keys) for file in sources for name, keys in tomllib.loads(file.read_text("utf-8")).items()
    }


def presets_by_heading() -> dict[str, list[Preset]]:
    """The shipped presets as every list of them shows them: under headings, in the order of the book's chapters."""
    headings = *_CHAPTERS.values(), _OTHERS, _EXERCISES
    return {heading: [each for each in presets().values() if each.heading == heading] for heading in headings}


def _read(name: str, keys: dict[str, Any]) -> Preset:
    """Make a Preset from its table in a preset file. An exercise has `about` in place of `watch`."""
    words: dict[str, str] = {key: keys.pop(key) for key in ("title", "watch", "about", "pass", "points") if key in keys}
    exercise = Exercise().changed(words if "about" in words else {})
    heading = _CHAPTERS[keys.pop("chapter")] if "chapter" in keys else _EXERCISES if exercise.about else _OTHERS
    return Preset(name, words["title"], exercise.about or words["watch"], dotted(keys), exercise, heading)


def preset(name: object) -> Preset:
    """The shipped preset with this name, as people type it."""
    found = presets().get(str(name).strip().lower().replace("_", "-"))
    if found is None:
        raise unknown("preset", name, presets())
    return found


def nearest_preset(config: Config) -> Preset:
    """The preset that differs from a configuration in the fewest keys, preferring its learner and exercise."""
    keys = config.flat()
    kind = config.learner.stands_in_for or type(config.learner)
    plain = [each for each in presets().values() if each.exercise in (Exercise(), config.exercise)]
    candidates = [each for each in plain if type(each.config.learner) is kind]
    return min(
        candidates or plain,
        key=lambda each: (
            each.exercise != config.exercise,
            sum(keys.get(key) != value for key, value in each.config.flat().items()),
        ),
    )
