"""Giving a meaning to weights that come without a configuration: plain tables, and mcgui's own CSV files."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError, unknown
from mcgui.core.parameters import as_pair
from mcgui.core.records import Array
from mcgui.storage.plain_tables import Bins, PlainTable, in_index_order, read_plain
from mcgui.storage.sheets import LAYER, Sheet
from mcgui.training.config import Config, plain_key
from mcgui.training.presets import dotted
from mcgui.training.run import Weights
from mcgui.training.runs import new_run

USUAL_PRESET = "tutorial-table"  # For a table that comes with no other: most are made on Gymnasium's problem.
BY_INDEX, BY_LAYER, FEATURE = ("index", "weight"), (LAYER, "input", "output", "weight"), "feature"
_TABLE_LEARNER = {"learner.kind": "q-learning"}


def fit_plain(
    path: Path, config: Config, changes: Mapping[str, Any], fastest: str | None, *, any_learner: bool = False
) -> tuple[Config, Weights]:
    """The configuration, with the table's bins. It has `changes` already, and those stay.

    With `any_learner`, one that cannot hold a table gives way to one that can.
    """
    contents, given = read_plain(path), {plain_key(key): value for key, value in dotted(changes).items()}
    if isinstance(contents, Sheet) and is_own(contents, config):
        return config, own_weights(path, contents, config)
    if Has.PLANE not in config.offers:
        raise InputError(f"{path} is a table over position and velocity, which {config.variant} does not have.")
    table = PlainTable.of(path, contents, config.env.action_names)
    values = table.values
    if table.is_flat:
        values = table.grid(_flat_bins(table, config, given), _is_first_fastest(table, config, fastest))
    if any_learner and not holds_a_table(config):
        config, given = config.changed(_TABLE_LEARNER), {}
    return with_table(path, values, config, given)


def holds_a_table(config: Config) -> bool:
    """Whether its weights are one action value for each feature and action."""
    if not config.features or Has.PLANE | Has.LINEAR | Has.ACTION_VALUES not in config.offers:
        return False
    return config.weight_count == config.features.size * config.env.action_count


def with_table(path: Path, values: Array, config: Config, given: Mapping[str, Any]) -> tuple[Config, Weights]:
    """`values` is position × velocity × action."""
    if not holds_a_table(config):
        raise InputError(
            f"{path} is one table of action values, which {config.learner.title} cannot start from. "
            f"Use a method such as Q-learning or Sarsa: the preset {USUAL_PRESET} fits."
        )
    keys, about = {"features.kind": "table", "features.bins": values.shape[:2]}, "{} × {}".format(*values.shape)
    own = {key: value for key, value in given.items() if key.startswith("learner.") and key != "learner.kind"}
    try:
        fitted = config.changed(keys | own)
    except InputError as error:
        raise InputError(f"{path} is a table of {about} bins. {error}") from None
    if overruled := [
        key for key in given if key.startswith("features.") and fitted.flat().get(key) != config.flat()[key]
    ]:
        raise InputError(f"{path} is a table of {about} bins, which sets the features. Leave out {overruled[0]}.")
    return fitted, {"weights": np.ascontiguousarray(values).reshape(-1, values.shape[-1])}


def likely_bins(table: PlainTable, config: Config) -> Bins | None:
    """The configuration's own if they fit, or else a square."""
    candidates = as_pair(config.flat().get("features.bins", 0)), as_pair(math.isqrt(table.cells))
    return next((bins for bins in candidates if math.prod(bins) == table.cells), None)


def _flat_bins(table: PlainTable, config: Config, given: Mapping[str, Any]) -> Bins:
    bins, set_bins = likely_bins(table, config), as_pair(config.flat().get("features.bins", 0))
    if "features.bins" in given and bins != set_bins:
        raise InputError(
            f"{table.path} has {table.cells:,} rows, but features.bins makes {math.prod(set_bins):,} cells."
        )
    if bins is None:
        raise InputError(
            f"{table.path} has {table.cells:,} rows, which is not a square number. Give its bins, and its order: "
            '--set features.kind=table --set "features.bins=[POSITION, VELOCITY]" --fastest AXIS.'
        )
    return bins


def _is_first_fastest(table: PlainTable, config: Config, fastest: str | None) -> bool:
    first, second = config.env.axis_names
    if fastest is None:
        raise InputError(
            f"{table.path} has a row per cell, in an order that it does not say. Give --fastest {first} or "
            f"--fastest {second}: the axis whose index changes from row to row. After numpy's reshape of a "
            f"{first} × {second} × action array, that is {second}."
        )
    if (axis := plain_key(fastest)) not in (first, second):
        raise unknown("axis for --fastest", fastest, (first, second))
    return axis == first


def is_own(sheet: Sheet, config: Config) -> bool:
    return sheet.header in (BY_INDEX, BY_LAYER, (FEATURE, *config.env.action_names))


def own_weights(path: Path, sheet: Sheet, config: Config) -> Weights:
    """The inverse of `write_weights_csv`."""
    shapes = {name: array.shape for name, array in new_run(config).weights().items()}
    if sheet.numbers.shape[1] != len(sheet.header):
        raise InputError(f"{path} has {len(sheet.header)} headings, but {sheet.numbers.shape[1]} columns of numbers.")
    if sheet.header == BY_LAYER:
        found = {name: _layer(path, sheet.numbers, index) for index, name in enumerate(sheet.layers)}
    else:
        found = {next(iter(shapes), ""): in_index_order(path, sheet.numbers)}
    wanted = {name: (shape[0], math.prod(shape[1:])) for name, shape in shapes.items()}
    if {name: array.shape for name, array in found.items()} != wanted:
        raise InputError(
            f"The {sum(array.size for array in found.values()):,} weights in {path} do not fit {config.title()}. "
            "A CSV file holds no settings: first choose the method and the features that they were trained with."
        )
    return {name: found[name].reshape(shape) for name, shape in shapes.items()}


def _layer(path: Path, numbers: Array, index: int) -> Array:
    rows = numbers[numbers[:, 0] == index, 1:]
    rows = rows[np.lexsort((rows[:, 1], rows[:, 0]))]
    outputs = max(int(np.count_nonzero(rows[:, 0] == 0)), 1)
    if len(rows) % outputs or not np.array_equal(rows[:, :2].T, np.divmod(np.arange(len(rows)), outputs)):
        raise InputError(f"{path} lacks some weights of a layer, or has some twice.")
    return rows[:, 2].reshape(-1, outputs)
