"""Exercises in Watch. An exercise is the preset of each run that is made for it, and so stays with that work."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.learners.parts.own import ScriptSettings
from mcgui.storage.configs import load_config, parse_toml
from mcgui.storage.starters import exercise_named_by, revised_exercise
from mcgui.students.describing import built_in, script_for, with_description
from mcgui.training.config import Config
from mcgui.training.presets import Preset, nearest_preset, presets


@dataclass(frozen=True, kw_only=True)
class _OwnExercise(Preset):
    """A lecturer's own exercise. Its name is the path of its file, or just a file's name if that is not at hand."""

    given: Config

    @property
    def config(self) -> Config:
        return self.given


def exercise_preset(config: Config, name: str = "exercise.toml") -> Preset:
    """The exercise that a configuration sets, as a preset. Its learner is always the built-in method."""
    exercise, given = config.exercise, built_in(config) if Has.OWN_CODE in config.offers else config
    title = " ".join(exercise.title.split()) or Path(name).stem
    return _OwnExercise(name, title, exercise.about, given.flat(), exercise, "", given=given)


def file_preset(config: Config, path: Path) -> Preset:
    """The preset for the configuration in a TOML file: the exercise that the file sets, or else the nearest one."""
    is_set = config.exercise and Has.OWN_CODE not in config.offers  # With a program, it is somebody's answer.
    return exercise_preset(config, str(path.absolute())) if is_set else nearest_preset(config)


def made_for(program: Path, remembered: tuple[str, str] | None) -> tuple[Config, Preset] | None:
    """The settings and preset that a program was written for, if they are known. The program is read, and not run.

    Its starter says. Failing that, `remembered` has the name and TOML of the exercise that it was last opened for.
    """
    if (named := exercise_named_by(program)) and (config := named.config).exercise:
        shipped = presets().get(named.name)
        if shipped and (shipped.config, shipped.exercise) == (config, config.exercise):
            return config, shipped
        return config, exercise_preset(config, str(named.path or Path(named.name or "exercise").with_suffix(".toml")))
    with suppress(InputError):  # Another version of mcgui may have written it.
        if remembered:
            name, text = remembered
            config = load_config(name if name in presets() else parse_toml(text, name))
            if Path(name).is_absolute():
                config = revised_exercise(Path(name), config) or config
            return config, presets().get(name) or exercise_preset(config, name)
    return named and (named.config, nearest_preset(named.config))


def baseline(config: Config, preset: Preset) -> Config:
    """The settings that "changed" and "go back" refer to: the preset's, with the program of `config` if it has one."""
    usual = preset.config.changed({"run.runs": 1})
    if isinstance(config.learner, ScriptSettings):
        return script_for(usual, config.learner.about)
    if config.description and preset.exercise:
        with suppress(InputError):  # The agent may have been loaded for another problem.
            return with_description(usual, config.description)
    return usual
