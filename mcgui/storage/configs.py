"""Configurations as TOML, as `--set` arguments, and as the command or Python that repeats them."""

import json
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import tomli_w

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.records import Array
from mcgui.learners.parts.own import SHIFT_KEY, OwnSettings
from mcgui.storage.archives import archive_kind, has_config, is_archive
from mcgui.storage.commands import command_line
from mcgui.storage.files import file_errors, refuse_foreign, write_bytes
from mcgui.storage.migrations import current_version, migrated
from mcgui.students.describing import preset_of, with_program
from mcgui.students.options import option_keywords, option_words, options_of
from mcgui.students.programs import agent_argument
from mcgui.students.snapshots import is_program_file
from mcgui.training import exercises
from mcgui.training.config import TABLES, Config, plain_key
from mcgui.training.presets import dotted, preset, presets

MAX_TOML_BYTES = 2**20
_SWEEP_KEYS = {"vary", "compare"}  # A TOML file with either describes a sweep.
Source = str | os.PathLike[str] | Mapping[str, Any] | Config


def load_config(source: Source, changes: Mapping[str, object] | None = None) -> Config:
    """The configuration from a preset's name, a TOML file or a dict of tables, with dotted keys changed on top."""
    if not isinstance(source, str | os.PathLike | Mapping | Config):
        raise InputError(f"The source must be a preset's name, a TOML file or a dict, not {type(source).__name__}.")
    keys = dotted(changes or {})
    edits = keys.pop("edits", None)
    if isinstance(source, Config):
        config = source
    elif isinstance(source, Mapping):
        config = config_from(source)
    elif is_program_file(source):
        config, keys = with_program(preset("sarsa").config, source, keys, echo=True), {}
    elif is_file_name(source):
        config = config_from(read_toml(Path(source)), source)
    elif source not in presets() and os.path.isfile(inside := Path(source, "config.toml")):  # noqa: PTH113
        raise InputError(f"{source} is a folder. Give its configuration: {inside}")
    else:
        config = preset(source).config
    config = config.changed(keys)
    return config if edits is None else config.with_edits(_read_edits(edits))


def is_file_name(source: str | os.PathLike[str]) -> bool:
    """Whether a source names a file. No preset's name has a dot or slash, and a preset wins over a file of its name."""
    from_text = isinstance(source, str) and not any(mark in source for mark in "./\\")
    return not from_text or (source not in presets() and os.path.isfile(source))  # noqa: PTH113  It never raises.


def read_toml(path: Path) -> dict[str, Any]:
    """The tables of a TOML file. A file of any other kind is refused with a message."""
    refuse_foreign(path)
    if is_archive(path):
        raise InputError(f"{path} is a saved file, not a configuration. Open it in the window: mcgui FILE")
    try:
        with file_errors(path, "read"), path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_TOML_BYTES + 1)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. A configuration is a TOML file saved as UTF-8.") from None
    if len(text) > MAX_TOML_BYTES:
        raise InputError(f"{path} is too large for a configuration. The limit is {MAX_TOML_BYTES >> 20} MiB.")
    return parse_toml(text, path)


def parse_toml(text: str, source: object) -> dict[str, Any]:
    """The tables in TOML text. An error names `source` and the line."""
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        lines = text.split("\n")
        line = next(
            (line.strip() for number, line in enumerate(lines, 1) if f"line {number}," in str(error)), lines[-1]
        )
        raise InputError(f"{source} is not valid TOML: {error}, in {line[:60]!r}.{_toml_hint(line)}") from None


def _toml_hint(line: str) -> str:
    """Advice on how to mend a line that is not valid TOML."""
    key, _, value = line.partition("#")[0].partition("=")
    fraction = re.fullmatch(r"\s*(-?\d{0,20}\.?\d{1,20})\s*/\s*(\d{0,20}\.?\d{1,20})\s*", value)
    if not fraction or not float(fraction[2]):
        return " Numbers take a decimal point, words take quotes, and spaces must be plain ones." if value else ""
    top, bottom = fraction.groups()
    hint = f' Write "{top}/{bottom}" in quotes, or {float(top) / float(bottom):.6g}.'
    if "step_size" in plain_key(key) and "." in top:  # The book's way to write it for tiles, as in 0.5/8.
        hint += " If the features are tiles, the step size is already divided by the number of tilings."
    return hint


def config_from(tables: Mapping[str, Any], source: object = None) -> Config:
    """The configuration that a TOML file's tables describe, in any format's version. Errors name `source`."""
    rest = _lower_case_keys(tables.items(), source)
    if _SWEEP_KEYS & rest.keys():
        sweep = "It describes a sweep. Run it with `mcgui sweep`, or open it in the window."
        raise InputError(f"{source}: {sweep}" if source else sweep)
    words = {name: rest.pop(name) for name in exercises.KEYS if name in rest}
    # A sweep gives the points as dotted keys.
    if points := {name.removeprefix("points."): rest.pop(name) for name in list(rest) if name.startswith("points.")}:
        words["points"] = points
    whole = {name: rest[name] for name in ("format", "preset", "edits") if name in rest}
    keys = _lower_case_keys(dotted({name: rest[name] for name in rest if name not in whole}).items(), source)
    keys = migrated("configuration", keys | whole, source or "The configuration")
    try:
        if source and not rest.keys() - {"format"}:
            raise InputError(f"It is empty. A configuration has a preset, or some of the tables {', '.join(TABLES)}.")
        name, edits = keys.pop("preset", None), _read_edits(keys.pop("edits", []))
        config = Config.of(keys) if name is None else preset(name).config.changed(keys)
        return config.with_edits(edits).as_exercise(config.exercise.changed(words))
    except InputError as error:
        raise InputError(f"{source}: {error}" if source else str(error)) from None


def _lower_case_keys(items: Iterable[tuple[str, Any]], source: object) -> dict[str, Any]:
    """A dict of the items with normalised keys. Keys that differ only in letter case are refused."""
    plain: dict[str, Any] = {}
    for key, value in items:
        if (name := plain_key(key)) in plain:
            raise InputError(f"{source or 'The configuration'} gives {name} twice, in different letter cases.")
        plain[name] = value
    return plain


def _read_edits(edits: Any) -> list[tuple[Any, Any, Any]]:
    """The step, key and value of each mid-run edit in a file's `edits` list."""
    try:
        return [
            (edit["step"], edit["key"], edit["value"])
            for edit in (_lower_case_keys(each.items(), None) for each in edits)
        ]
    except (AttributeError, KeyError, TypeError):
        raise InputError("edits must be a list of tables, each with step, key and value.") from None


def config_tables(config: Config) -> dict[str, Any]:
    """A configuration as the nested tables of a TOML file."""
    tables: dict[str, Any] = {"format": current_version("configuration")} | {
        table: {} for table in TABLES if table != "program"
    }
    for key, value in config.flat().items():
        table, _, name = key.partition(".")
        tables.setdefault(table, {})[name] = value
    return tables | ({"edits": [edit._asdict() for edit in config.edits]} if config.edits else {})


def config_text(config: Config) -> str:
    """A configuration as TOML with every value, so that it repeats the run even if presets and defaults change."""
    return tomli_w.dumps(config.exercise.keys() | config_tables(config))


def write_config(path: Path, config: Config) -> None:
    write_bytes(path, config_text(config).encode())


def parse_value(text: str) -> object:
    """Typed text as a TOML value. Anything else stays a string, which the parameter then reads in its own way."""
    if re.fullmatch(r"\s*[1-9]\d{0,2}\.000\s*", text):  # For a count, it may well mean thousands.
        return text.strip()
    try:
        parsed = tomllib.loads(f"value = {text.strip()}")
    except (ValueError, RecursionError):
        return text.strip()
    return parsed["value"] if len(parsed) == 1 else text.strip()


def split_assignment(assignment: str, option: str) -> tuple[str, str]:
    key, equals, value = assignment.partition("=")
    if not equals:
        raise InputError(f"{option} takes KEY=VALUE, such as learner.step_size=0.2, but got {assignment!r}.")
    return plain_key(key), value


def parse_assignments(assignments: Iterable[str]) -> dict[str, object]:
    """The dotted keys and values of `--set KEY=VALUE` arguments."""
    return {key: parse_value(value) for key, value in (split_assignment(each, "--set") for each in assignments)}


def value_text(value: object) -> str:
    """A value as one line of text that `parse_value` reads back."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}={_quoted(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_quoted, value)) + "]"
    if isinstance(value, str) and parse_value(value) != value:
        return _quoted(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def _quoted(value: object) -> str:
    """A value as it is written inside a TOML list or table, where strings need quotes."""
    if not isinstance(value, str):
        return value_text(value)
    # Single quotes where TOML allows them, since every shell passes those on within double ones.
    return f"'{value}'" if value.isprintable() and "'" not in value else json.dumps(value, ensure_ascii=False)


def preset_and_changes(config: Config) -> tuple[str, dict[str, object]]:
    """The name of the preset nearest to a configuration, and the keys that turn that preset into it."""
    base = preset_of(config)
    edits = {"edits": [edit._asdict() for edit in config.edits]} if config.edits else {}
    return base.name, config.differences(base.config) | edits


def set_arguments(keys: Mapping[str, object]) -> list[str]:
    """The `--set KEY=VALUE` arguments for some keys."""
    return [word for key, value in keys.items() for word in ("--set", f"{key}={value_text(value)}")]


def _arguments_to_repeat(config: Config, weights: Path | None) -> tuple[str, dict[str, object], dict[str, str]]:
    """The preset, the changed keys and the files that `train` needs to repeat a configuration."""
    (name, keys), files = preset_and_changes(config), {"weights": str(weights)} if weights else {}
    if Has.SCRIPT in config.offers:
        return agent_argument(config), keys, files
    if isinstance(learner := config.learner, OwnSettings):
        # All its keywords, since those that are left out would get the preset's values.
        keys = {key: value for key, value in keys.items() if key not in learner.identity}
        keys |= {f"learner.{key}": value for key, value in learner.values().items() if key != SHIFT_KEY or value}
        files["agent"] = agent_argument(config)
    return name, keys, files


def as_command(config: Config, weights: Path | None = None) -> str:
    """The `mcgui train` command that repeats a configuration."""
    name, keys, files = _arguments_to_repeat(config, weights)
    options = [word for option, file in files.items() for word in (f"--{option}", file)]
    return command_line(["mcgui", "train", name, *set_arguments(keys), *options, *option_words(options_of(config))])


def as_python(config: Config, weights: Path | None = None) -> str:
    """The Python script that repeats a configuration."""
    name, keys, files = _arguments_to_repeat(config, weights)
    keywords = files | option_keywords(options_of(config))
    arguments = [repr(name), *([repr(keys)] if keys else []), *(f"{key}={each!r}" for key, each in keywords.items())]
    return f"import mcgui\n\nresult = mcgui.train({', '.join(arguments)})\n"


def is_plain(path: Path) -> bool:
    """Whether a file is a bare Q-table or array of weights (NPY, NPZ, CSV or text), with no configuration."""
    return path.suffix.lower() in (".npy", ".npz", ".csv", ".tsv", ".txt") and not has_config(path)


def is_submissions(path: Path) -> bool:
    """Whether a path may hold a class's work: a zip that is no other program's model, or a folder of no results."""
    if path.suffix.lower() == ".zip":
        refuse_foreign(path)
    return path.suffix.lower() == ".zip" or (path.is_dir() and not (path / "config.toml").exists())


def is_comparison(path: Path) -> bool:
    """Whether a file is a saved comparison or describes a sweep."""
    if is_plain(path):
        return False
    if is_archive(path):
        return archive_kind(path) == "comparison"
    return bool(_SWEEP_KEYS & {key.lower() for key in read_toml(path)})


def stored_config(text: Array, path: Path) -> Config:
    """The configuration whose TOML text is an entry of the archive at `path`."""
    return config_from(parse_toml(str(text.item()), path), path)
