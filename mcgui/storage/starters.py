"""The files that a homework starts from: the lecturer's exercise, and the student's starter, which names it."""

import ast
import os
import re
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import tomli_w

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.storage.configs import config_from, config_tables, is_file_name, load_config, value_text
from mcgui.storage.files import file_errors, write_bytes
from mcgui.students.snapshots import SUFFIXES, read_code
from mcgui.students.starters import main_keywords, starter
from mcgui.training.config import Config
from mcgui.training.presets import preset

_CHECK_LINE = re.compile(r'^# Check it: +mcgui check (?:"([^"\n]+)"|(\S+))', re.MULTILINE)
_COPY = re.compile(r"^EXERCISE = (\{\n.*?\n\})", re.MULTILINE | re.DOTALL)
_POINTS_HELP = {
    "rule": "For `matches`. Where the method cannot be checked, they go with the result",
    "result": "For `passed`. With no pass mark, they go with the rule",
    "mistake": "Taken from `rule` for each named mistake. An update that no rule explains loses them all",
    "first-tie": "Any mistake or note may have a price of its own",
}


class NamedExercise(NamedTuple):
    """The exercise, or the plain method, that a starter was made for."""

    name: str  # A preset's name, or a file's.
    config: Config
    path: Path | None = None  # The file, if it is still where the starter says.


def write_starter(path: Path, config: Config, source: str) -> Path:
    """Write a starter, as a notebook or a Python file, and return its path. No file is ever replaced.

    `source` is the name of the preset, or the path of the TOML file, from which the configuration came.
    """
    if Has.OWN_CODE in config.offers:
        raise InputError(f"{source} was made with an agent already. Start from a preset, or a file that has a method.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file, such as agent.py.")
    path = path if path.suffix.lower() in SUFFIXES else path.with_name(f"{path.name}.py")
    is_preset = not is_file_name(source) and _is_same(config, preset(source).config)
    if is_file_name(source):  # No more of the lecturer's folders than leads from the starter to the exercise.
        is_inside = Path(source).resolve().is_relative_to(path.parent.resolve())
        source = Path(os.path.relpath(source, path.parent)).as_posix() if is_inside else Path(source).name
    else:
        source = preset(source).name
    return _write_new(path, starter(config, quoted(source), quoted(path.name), None if is_preset else _tables(config)))


def exercise_named_by(path: Path) -> NamedExercise | None:
    """What a starter was made for, read from its text, which is not run. None if it names nothing that can be loaded.

    The exercise's own file counts if it still has that exercise, and otherwise the copy in the starter.
    """
    try:
        text = read_code(path)[0]
    except InputError:
        return None
    line, copy = _CHECK_LINE.search(text), _COPY.search(text)
    name, found = (line[1] or line[2]) if line else "", None
    with suppress(InputError, SyntaxError, ValueError, TypeError, RecursionError):
        tables = ast.literal_eval(copy[1]) if copy else {"preset": name}
        found = NamedExercise(Path(name).name, config_from(dict(tables)))
    if revised := revised_exercise(file := path.parent / name, found and found.config):
        found = NamedExercise(file.name, revised, file.resolve())
    return found if found and Has.OWN_CODE not in found.config.offers else None


def revised_exercise(file: Path, copy: Config | None) -> Config | None:
    """The present version of the exercise that a starter holds a copy of, from its TOML file. None if that is gone.

    It is another exercise if both its title and its settings differ, as when next week's has the same file name.
    """
    with suppress(InputError, OSError, ValueError):
        if file.suffix.lower() == ".toml":
            config = load_config(file)
            if not copy or config == copy or config.exercise.title == copy.exercise.title:
                return config
    return None


def write_exercise(path: Path, config: Config, fairness: str, *, overwrite: bool = False) -> Path:
    """Write a configuration as a commented exercise to edit. `fairness` says how often its pass mark is met."""
    exercise, learner = config.exercise, config.learner
    about = exercise.about or f"Write {learner.title}.\n\n{learner.idea}"
    lines = [
        "# An exercise for mcgui. Hand it out, or a starter that carries it, and mark what comes back:",
        f"#     mcgui new agent.ipynb --like {(name := quoted(''.join(filter(str.isprintable, path.name))))}",
        f"#     mcgui check {name} submissions.zip --out marks",
        "",
        _entry("format", (tables := config_tables(config)).pop("format")),
        _entry("title", exercise.title or f"Exercise: {learner.title}"),
        "",
        '# What students read. Blank lines part paragraphs, and "- " or "1. " begins an item of a list.',
        f'about = """\n{about}"""' if re.fullmatch(r'[^"\\\0-\t\v-\x1f\x7f]*', about) else _entry("about", about),
        "",
        "# The greedy return that a trained agent must reach. After changing a setting, find it again with:",
        f"#     mcgui new other.toml --like {name}",
        *textwrap.wrap(fairness, 116, initial_indent="# ", subsequent_indent="# "),
        *([] if exercise.pass_mark is None else [f"pass = {exercise.pass_mark:.12g}"]),
        *(["", _entry("edits", tables.pop("edits"))] if config.edits else []),
        "",
        "[points]",
    ]
    points = exercise.points.as_table()
    points.setdefault("first-tie", 0)
    lines += [_entry(key, value, _POINTS_HELP.get(key, "")) for key, value in points.items()]
    declared, shown = config.parameters(), _main_keys(config)
    for table, values in tables.items():
        keys = {name: f"{table}.{name}" for name in values if f"{table}.{name}" in shown}
        captions = {name: declared[key].caption if key in declared else "" for name, key in keys.items()}
        lines += ["", f"[{table}]", *(_entry(name, values[name], captions[name]) for name in keys)] if keys else []
    text = "\n".join(lines) + "\n"
    if overwrite:
        write_bytes(path, text.encode())
    return path if overwrite else _write_new(path, text)


def refuse_existing(path: Path) -> None:
    """Raise InputError if a new file cannot have this name."""
    if os.path.lexists(path):
        raise InputError(f"{path} exists already, and is left as it is. Choose another name.")


def quoted(name: str) -> str:
    """A file's name in double quotes if it has spaces, as every system's shell takes it."""
    return f'"{name}"' if " " in name else name


def _is_same(one: Config, other: Config) -> bool:
    return (one, one.exercise) == (other, other.exercise)


def _main_keys(config: Config) -> dict[str, object]:
    """The keys that describe a configuration: those that are not defaults, and those that are likely to be edited."""
    keys = config.flat()
    kinds = {key: keys[key] for key in config.choices()}
    usual = {f"learner.{name}" for name in main_keywords(config)} | {"env.max_steps", f"run.{config.run.budget_name}"}
    main = {*kinds, *usual, *config.differences(Config.of(kinds))}
    return {key: value for key, value in keys.items() if key in main}


def _tables(config: Config) -> dict[str, object]:
    """The TOML tables that describe a configuration and its exercise briefly, for a starter or exercise file."""
    whole = {key: value for key, value in config_tables(config).items() if key in ("format", "edits")}
    return whole | _main_keys(config) | config.exercise.keys()


def _entry(key: str, value: object, comment: str = "") -> str:
    """One key and its value as TOML text. A long text keeps its lines, and a list is on one line."""
    text = (
        f"{key} = {value_text(value)}"
        if isinstance(value, tuple | list)
        else tomli_w.dumps({key: value}, multiline_strings=True)
    )
    return f"{text.strip():24}  # {comment}" if comment else text.strip()


def _write_new(path: Path, text: str) -> Path:
    """Write a file, unless there is one of that name."""
    with file_errors(path, "write"):
        path.parent.mkdir(parents=True, exist_ok=True)
        refuse_existing(path)
        path.touch(exist_ok=False)  # Takes the name, in one step that fails if another has it.
        try:
            path.write_text(text, "utf-8")
        except BaseException:
            path.unlink()
            raise
    return path
