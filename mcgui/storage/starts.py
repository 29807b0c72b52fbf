"""Configuration files that name the weights which their runs begin from."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from mcgui.core.errors import InputError
from mcgui.storage.configs import Source, config_from, is_file_name, load_config, read_toml
from mcgui.storage.exports import CONFIG, START_FILE, START_KEY
from mcgui.storage.results_folders import LIST, Repeats
from mcgui.storage.weights import read_weights
from mcgui.training.config import Config, plain_key
from mcgui.training.run import Weights


def config_and_start(source: Source, changes: Mapping[str, Any] | None = None) -> tuple[Config, Path | None]:
    """As `load_config`, with the file of first weights if the source names one."""
    if not isinstance(source, str | os.PathLike) or not is_file_name(source):
        return load_config(source, changes), None
    path = Path(source)
    tables = read_toml(path)
    named = [tables.pop(key) for key in list(tables) if plain_key(key) == START_KEY]
    if len(named) > 1 or not all(isinstance(name, str) and name.isprintable() for name in named):
        raise InputError(f"{path}: {START_KEY} must be the name of one file, in quotes.")
    config = config_from(tables, source)
    return load_config(config, changes), path.parent / named[0] if named else _unnamed_start(path, config)


def _unnamed_start(path: Path, config: Config) -> Path | None:
    """In a folder of release 0.1, only the weights say that they belong with the configuration."""
    if path.name == CONFIG and not path.with_name(LIST).exists():
        with suppress(InputError):
            if read_weights(start := path.with_name(START_FILE))[0] == config.changed({"run.runs": 1}):
                return start
    return None


def same_weights(first: Weights, second: Weights) -> bool:
    return first.keys() == second.keys() and all(np.array_equal(first[name], second[name]) for name in first)


def repeats_training(config: Config, start: Weights | None) -> Repeats:
    def repeats(path: Path) -> bool:
        theirs, their_start = config_and_start(path)
        return theirs == config and same_weights(read_weights(their_start)[1] if their_start else {}, start or {})

    return repeats
