"""Reading numbers that come without a configuration (NPY, NPZ or CSV), as weights or as a table of action values."""

import math
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError, unknown
from mcgui.core.parameters import as_pair
from mcgui.core.records import Array
from mcgui.envs.car import TOP_SPEED, CarSettings
from mcgui.features.table import TableSettings
from mcgui.learners.parts.base import MAX_WEIGHTS
from mcgui.runs.starting import new_run
from mcgui.storage.archives import DAMAGE, check_limit, signature
from mcgui.storage.files import file_errors, refuse_foreign
from mcgui.storage.sheets import LAYER, Sheet, action_columns, read_sheet
from mcgui.training.config import Config, plain_key
from mcgui.training.presets import dotted
from mcgui.training.run import Weights

_MOST_NUMBERS = 4 * MAX_WEIGHTS  # A CSV file may have three more for each weight, which say where it belongs.
USUAL_PRESET = "tutorial-table"  # For a table that comes with no other: most are made on Gymnasium's problem.
BY_INDEX, BY_LAYER = ("index", "weight"), (LAYER, "input", "output", "weight")
# The first heading of mcgui's own CSV of linear weights, for each binning. Other features have that of floor.
FEATURE_HEADINGS = {"floor": "feature"} | {rule: f"feature ({rule})" for rule in ("digitize", "digitize-1", "round")}
BINNING_SIGNS = {
    "digitize": "Its first row and column are unused, as np.digitize leaves them, over as many edges as rows.",
    "digitize-1": "Its used rows end one short of the goal, as np.digitize(...) - 1 leaves them.",
    "round": "Its shape is what rounding gives, such as of the position to 0.1 and the velocity to 0.01.",
}
Bins = tuple[int, int]


def read_plain(path: Path) -> Array | Sheet:
    """The numbers in an NPY file, an NPZ file of one array, or a CSV file."""
    with file_errors(path, "read"):
        check_limit(path, size := path.stat().st_size)
        start = signature(path)
        try:
            if start == np.lib.format.MAGIC_PREFIX:
                with path.open("rb") as file:
                    return _read_array(path, file, size)
            refuse_foreign(path)
            if start.startswith(b"PK"):
                return _read_only_member(path)
        except InputError:
            raise
        except DAMAGE as error:
            raise InputError(f"{path} is damaged or cut short.") from error
    return read_sheet(path, _MOST_NUMBERS)


def _read_only_member(path: Path) -> Array:
    """The one array in an NPZ file. A file with more or fewer is refused."""
    with zipfile.ZipFile(path) as packed:
        members = packed.infolist()
        if not all(member.filename.endswith(".npy") for member in members):
            raise InputError(f"{path} is a ZIP archive, but not of numpy's arrays. If it holds a table, unpack that.")
        if len(members) != 1:
            names = ", ".join(member.filename.removesuffix(".npy")[:30] for member in members[:6]) or "none"
            raise InputError(f"{path} holds {len(members)} arrays ({names}). Save the table alone, with numpy.save.")
        with packed.open(members[0]) as file:
            return _read_array(path, file, members[0].file_size)


def _read_array(path: Path, file: IO[bytes], size: int) -> Array:
    """Read an NPY stream as finite floats, checking its header first since numpy allocates whatever that asks."""
    formats = np.lib.format
    read_header = formats.read_array_header_1_0 if formats.read_magic(file) == (1, 0) else formats.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        raise InputError(
            f"{path} holds Python objects, such as a dict, which could run code when they are opened. "
            "Save the table as an array of numbers."
        )
    if dtype.kind not in "fiu":
        raise InputError(f"{path} holds values of the type {str(dtype)[:60]}. Action values are floats or integers.")
    if (count := math.prod(shape)) > MAX_WEIGHTS:
        raise InputError(f"{path} has {count:,} values. The limit is {MAX_WEIGHTS:,}.")
    if count * dtype.itemsize > size:
        raise EOFError
    file.seek(0)
    with np.errstate(over="ignore"):
        values = formats.read_array(file, allow_pickle=False).astype(float, order="C", copy=False)
    if not np.isfinite(values).all():
        place = [int(each) for each in np.unravel_index(np.isfinite(values).argmin(), values.shape)]
        raise InputError(f"{path} has {values[tuple(place)]} at {place}. Every value must be finite.")
    return values


def _numbers_by_action(path: Path, sheet: Array | Sheet, config: Config) -> Array:
    """A file's numbers. A CSV file's rows are sorted by any index column, and its actions by any headings."""
    if not isinstance(sheet, Sheet):
        return sheet
    numbers, action_names, actions = sheet.numbers, config.env.action_names, config.env.action_count
    if numbers.shape[1] == actions + 1:
        numbers = _in_index_order(path, numbers)
    elif len(numbers) > 3 and numbers.shape[1] == actions and (np.diff(numbers[:, 0]) == 1).all():
        raise InputError(f"The first column of {path} numbers the rows, which leaves too few for {actions} actions.")
    elif {"position", "velocity"} <= set(sheet.header):
        raise InputError(
            f"{path} has columns for the state. A table has a row per cell, and a column per action alone."
        )
    if not sheet.header and numbers.shape[1] == actions and _counts_beside_fractions(numbers):
        raise InputError(
            f"{path} seems to be a log of episodes: one column counts, and another has fractions. "
            f"If it is a table, head its columns {', '.join(action_names)}."
        )
    headings = sheet.header[-actions:]
    if not numbers.shape[1] == len(headings) == actions or len(sheet.header) > actions + 1:
        return numbers
    if columns := action_columns(headings, action_names):
        return numbers[:, columns]
    if sheet.is_header_a_comment:
        return numbers
    raise InputError(
        f"{path} has the headings {', '.join(headings)[:100]}, which do not say which action is which. "
        f"Head its columns {', '.join(action_names)}, in any order."
    )


def _counts_beside_fractions(numbers: Array) -> bool:
    """Whether a CSV file looks like a training log, not weights: one column holds counts and another fractions."""
    is_whole = (numbers % 1 == 0).all(axis=0)
    return not is_whole.all() and any(len(np.unique(column)) > 10 for column in numbers.T[is_whole])


def _in_index_order(path: Path, numbers: Array) -> Array:
    """A table without its first column, with the rows sorted by that column's row numbers."""
    index = numbers[:, 0]
    order = np.argsort(index, kind="stable")
    if index.min() not in (0, 1) or not np.array_equal(index[order] - index.min(), np.arange(len(index))):
        raise InputError(
            f"{path} has {numbers.shape[1]} columns, so the first must number the rows from 0 or 1, with none "
            "missing or repeated. It does not."
        )
    return numbers[order, 1:]


def fit_plain(
    path: Path,
    config: Config,
    changes: Mapping[str, object],
    fastest: str | None,
    binning: str | None,
    any_learner: bool,
) -> tuple[Config, Weights]:
    """The weights in a file of bare numbers, and the configuration with the features that they need.

    Keys in `changes` stay as set.
    With `any_learner`, a method that cannot hold the weights gives way to one that can.
    """
    contents, given = read_plain(path), {plain_key(key): value for key, value in dotted(changes).items()}
    if found := as_weights(path, contents, config, fastest, any_learner):
        return found
    values = as_table(path, contents, config)
    if values.ndim == 2:
        bins, axes = _flat_bins(path, len(values), config, given), config.env.axis_names
        question = (
            f"{path} has a row per cell, but does not say in which order. After numpy's reshape of a {axes[0]} × "
            f"{axes[1]} × action array, {axes[1]} changes from row to row.{_features_hint(config)}"
        )
        values = as_grid(values, bins, _is_first_fastest(fastest, axes, question))
    if binning is None:
        binning = binning_of(config)
        if binning == "floor" and "features.binning" not in given and (likely := suspected_binning(values, config)):
            raise InputError(
                f"{path} does not say how states are put into bins. {BINNING_SIGNS[likely]} "
                f"Give --binning {likely} if so, or --binning floor for bins of equal width."
            )
    return with_table(path, values, binning, config, given, any_learner)


def binning_of(config: Config) -> str:
    """The rule by which a configuration's table finds a state's cell; "floor" for other features."""
    return config.features.binning if isinstance(config.features, TableSettings) else "floor"


def holds_a_table(config: Config) -> bool:
    """Whether a configuration's weights have the shape of a Q-table: one number for each feature and action."""
    if not config.features or Has.PLANE | Has.LINEAR | Has.ACTION_VALUES not in config.offers:
        return False
    return config.weight_count == config.features.size * config.env.action_count


def as_weights(
    path: Path, contents: Array | Sheet, config: Config, fastest: str | None, any_learner: bool
) -> tuple[Config, Weights] | None:
    """A file's numbers as a configuration adjusted to suit them, and weights. None if they are not weights."""
    if isinstance(contents, Sheet):
        if contents.header in (BY_INDEX, BY_LAYER):
            return config, _weights_from_own_csv(path, contents, config)
        for binning, heading in FEATURE_HEADINGS.items():
            if contents.header == (heading, *config.env.action_names):
                if binning != binning_of(config):
                    config = config.changed({"features.kind": "table", "features.binning": binning})
                return config, _weights_from_own_csv(path, contents, config)
    if Has.PLANE not in config.offers:
        values = contents.numbers if isinstance(contents, Sheet) else contents
        shapes = {name: array.shape for name, array in new_run(config).weights().items()}
        fits = list(shapes.values()) == [values.squeeze().shape]
        return (config, dict.fromkeys(shapes, values.squeeze())) if fits else None
    if (weights := _as_feature_weights(path, _numbers_by_action(path, contents, config), config, fastest)) is None:
        return None
    features = {key: value for key, value in config.flat().items() if key.startswith("features.")}
    return _with_fitting_learner(path, config, any_learner).changed(features), {"weights": weights}


def _as_feature_weights(path: Path, values: Array, config: Config, fastest: str | None) -> Array | None:
    """An array as features × actions, if it fits non-table features. The action axis may be first, last or absent."""
    features, actions, shape = config.features, config.env.action_count, values.squeeze().shape
    if not features or isinstance(features, TableSettings) or values.size != features.size * actions:
        return None

    def are_features(axes: tuple[int, ...]) -> bool:
        """Tiles may come tiling by tiling, and other features as a square."""
        is_grid = features.step_size_divisor in (1, *axes[:1]) if features.sparse else axes == axes[:1] * 2
        return len(axes) <= 1 or is_grid

    action_last = len(shape) == 1 or (shape[-1] == actions and are_features(shape[:-1]))
    action_first = len(shape) == 1 or (shape[0] == actions and are_features(shape[1:]))
    if action_last and action_first:
        question = (
            f"{path} fits the {features.size:,} features of {config.title()}, but does not say which of its numbers "
            f"belong to which action. Saved as {features.size:,} × {actions}, it would."
        )
        action_last = _is_first_fastest(fastest, ("action", "feature"), question)
    if action_last:
        return values.reshape(-1, actions)
    return values.reshape(actions, -1).T.copy() if action_first else None


def _is_first_fastest(fastest: str | None, axes: tuple[str, ...], question: str) -> bool:
    """Whether `--fastest` names the first of two axes. If it was not given, the error asks `question`."""
    if fastest is None:
        raise InputError(f"{question} Give --fastest {axes[0]} or --fastest {axes[1]}: the index that changes fastest.")
    if (axis := plain_key(fastest)) not in axes:
        raise unknown("axis for --fastest", fastest, axes)
    return axis == axes[0]


def _with_fitting_learner(path: Path, config: Config, any_learner: bool) -> Config:
    """The configuration with a learner that can hold action values. It becomes Q-learning only if `any_learner`."""
    if holds_a_table(config):
        return config
    if any_learner:
        return config.changed({"learner.kind": "q-learning"})
    raise InputError(
        f"{path} is one set of action values, which {config.learner.title} cannot start from. "
        f"Use a method such as Q-learning or Sarsa: for a table, the preset {USUAL_PRESET} fits."
    )


def as_table(path: Path, contents: Array | Sheet, config: Config) -> Array:
    """A file's numbers as a table of action values: position × velocity × action, or cells × actions."""
    if Has.PLANE not in config.offers:
        raise InputError(f"{path} does not fit the weights of {config.title()}, and {config.variant} takes no table.")
    values, actions = _numbers_by_action(path, contents, config), config.env.action_count
    if values.ndim not in (2, 3) or not values.size or values.shape[-1] != actions:
        is_action_first = values.ndim in (2, 3) and len(values) == actions
        advice = " Here the action seems to come first: move that axis last." if is_action_first else ""
        raise InputError(
            f"{path} has the shape {' × '.join(map(str, values.shape)) or 'one number'}. A table of action values is "
            f"position × velocity × action, or cells × actions, with {actions} actions.{advice}"
            f"{_features_hint(config)}"
        )
    # One run of a result's weights has a first axis of 1, and is no table of one position.
    return values[0] if values.ndim == 3 and len(values) == 1 else values


def _features_hint(config: Config) -> str:
    """The sentence for an error message that suggests choosing the features that the weights were trained with."""
    own = f": {config.title()} has {config.features.size:,}" if config.features else ""
    return f" If it is no table but weights, choose the features that they were trained with{own}."


def as_grid(flat: Array, bins: Bins, first_is_fastest: bool) -> Array:
    """A flat table as position × velocity × action."""
    return flat.reshape(bins[1], bins[0], -1).transpose(1, 0, 2) if first_is_fastest else flat.reshape(*bins, -1)


def suspected_binning(grid: Array, config: Config) -> str | None:
    """The binning rule, other than floor, that a Q-table of the car shows signs of. None if it shows none."""
    car, (positions, velocities) = config.env, grid.shape[:2]
    if not isinstance(car, CarSettings) or min(positions, velocities) < 4:
        return None
    # Under digitize the first row keeps its initial values, which may be random. The cell of a car at rest is left
    # out: Gymnasium's wall is a float32, and lies just below a float64 edge of -1.2.
    initial = np.delete(grid[0], [velocities // 2, (velocities + 1) // 2], axis=0)
    low, high = initial.min() - np.ptp(initial), initial.max() + np.ptp(initial)
    second_row, first_column = (((cells < low) | (cells > high)).any(axis=1) for cells in (grid[1], grid[:, 0]))
    # Under floor, a car in the second row that is too fast to stop there would have gone on to the first.
    too_fast = math.sqrt(2 * (car.force + car.gravity) * car.plane.length[0] / positions)
    fast_cells = max(int(velocities * (TOP_SPEED - too_fast) / (2 * TOP_SPEED)), 2)
    if second_row[:fast_cells].any() and first_column.mean() < 0.5:
        return "digitize"
    if (positions - 1) % 18 == (velocities - 1) % 14 == 0:  # The axes are 1.8 and 0.14 long.
        return "round"
    return "digitize-1" if _ends_a_row_early(grid, car) else None


def _ends_a_row_early(grid: Array, car: CarSettings) -> bool:
    """Whether a Q-table seems to be binned by `np.digitize` minus 1, since its visited rows end before the goal's."""
    share, velocities = (car.goal - car.plane.low[0]) / car.plane.length[0], grid.shape[1]
    last = math.ceil(share * (len(grid) - 1) - 1e-9) - 1
    if not 0 <= last < share * len(grid) - 1.1:  # Cars may jump over a tenth of a row.
        return False
    # The cell of a car at rest is left out: at a float32 wall it is in row -1, which is the last.
    beyond = np.delete(grid[last + 1 :], (velocities - 1) // 2, axis=1)
    # Values near the goal are small, and can hide among random initial ones. So those must all be equal.
    return bool(np.ptp(beyond) == 0 and (grid[last, velocities // 2 + 1 :] != beyond.flat[0]).any())


def with_table(
    path: Path, grid: Array, binning: str, config: Config, given: Mapping[str, object], any_learner: bool = False
) -> tuple[Config, Weights]:
    """The configuration changed to have a loaded Q-table's bins, and that table as its weights."""
    if not holds_a_table(config):
        config, given = _with_fitting_learner(path, config, any_learner), {}
    keys = {"features.kind": "table", "features.bins": grid.shape[:2], "features.binning": binning}
    own = {key: value for key, value in given.items() if key.startswith("learner.") and key != "learner.kind"}
    about = "{} is a table of {} × {} bins".format(path, *grid.shape)
    try:
        fitted = config.changed(keys | own)
    except InputError as error:
        raise InputError(f"{about}. {error}") from None
    for key in given:
        if key.startswith("features.") and fitted.flat().get(key) != config.flat()[key]:
            raise InputError(f"{about}, which sets the features. Leave out {key}.")
    return fitted, {"weights": np.ascontiguousarray(grid).reshape(-1, grid.shape[-1])}


def likely_bins(cells: int, config: Config) -> Bins | None:
    """The likely shape of a flat table with this many cells: the configuration's bins if they fit, or else a square."""
    candidates = as_pair(config.flat().get("features.bins", 0)), as_pair(math.isqrt(cells))
    return next((bins for bins in candidates if math.prod(bins) == cells), None)


def _flat_bins(path: Path, cells: int, config: Config, given: Mapping[str, object]) -> Bins:
    """The shape of a flat table with this many cells. Raises if it cannot be told, or contradicts `features.bins`."""
    bins, set_bins = likely_bins(cells, config), as_pair(config.flat().get("features.bins", 0))
    if "features.bins" in given and bins != set_bins:
        raise InputError(f"{path} has {cells:,} rows, but features.bins makes {math.prod(set_bins):,} cells.")
    if bins is None:
        raise InputError(
            f"{path} has {cells:,} rows, which is not a square number. Give its bins, and its order: "
            f'--set features.kind=table --set "features.bins=[POSITION, VELOCITY]" --fastest AXIS.'
            f"{_features_hint(config)}"
        )
    return bins


def _weights_from_own_csv(path: Path, sheet: Sheet, config: Config) -> Weights:
    """The weights in a CSV file that `write_weights_csv` wrote."""
    shapes = {name: array.shape for name, array in new_run(config).weights().items()}
    if sheet.numbers.shape[1] != len(sheet.header):
        raise InputError(f"{path} has {len(sheet.header)} headings, but {sheet.numbers.shape[1]} columns of numbers.")
    if sheet.header == BY_LAYER:
        found = {name: _layer_weights(path, sheet.numbers, index) for index, name in enumerate(sheet.layers)}
    else:
        found = {next(iter(shapes), ""): _in_index_order(path, sheet.numbers)}
    wanted = {name: (shape[0], math.prod(shape[1:])) for name, shape in shapes.items()}
    if {name: array.shape for name, array in found.items()} != wanted:
        raise InputError(
            f"The {sum(array.size for array in found.values()):,} weights in {path} do not fit {config.title()}. "
            "A CSV file holds no settings: first choose the method and the features that they were trained with."
        )
    return {name: found[name].reshape(shape) for name, shape in shapes.items()}


def _layer_weights(path: Path, numbers: Array, index: int) -> Array:
    """One network layer's matrix, from CSV rows of layer, input, output and weight."""
    rows = numbers[numbers[:, 0] == index, 1:]
    rows = rows[np.lexsort((rows[:, 1], rows[:, 0]))]
    outputs = max(int(np.count_nonzero(rows[:, 0] == 0)), 1)
    if len(rows) % outputs or not np.array_equal(rows[:, :2].T, np.divmod(np.arange(len(rows)), outputs)):
        raise InputError(f"{path} lacks some weights of a layer, or has some twice.")
    return rows[:, 2].reshape(-1, outputs)
