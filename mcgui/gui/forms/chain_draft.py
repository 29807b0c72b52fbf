"""The text cells of a Markov chain that is being edited, which may not be valid yet. This module does not use Qt."""

import csv
import functools
import re
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mcgui.core.errors import InputError, TableError
from mcgui.core.records import Array
from mcgui.envs.chain import model_of
from mcgui.envs.own_chain import AXES, MAX_ACTIONS, MAX_FEATURES, MAX_STATES, OwnChainSettings
from mcgui.learners.parts.prediction import PredictionSettings
from mcgui.training.config import Config

LIMITS = {"state": MAX_STATES, "action": MAX_ACTIONS, "feature": MAX_FEATURES}
LIMIT_WORDS = f"up to {MAX_STATES} states, {MAX_ACTIONS} actions and {MAX_FEATURES} features"
WEIGHTS = "initial_weights"
TABLE_AXES = AXES | {WEIGHTS: ("feature",)}
PARAMETERS = OwnChainSettings.parameters() | {WEIGHTS: PredictionSettings.parameters()[WEIGHTS]}
_CELLS = {table: replace(parameter, longest=()) for table, parameter in PARAMETERS.items()}
TABLE_KEYS = tuple(PARAMETERS[table].key for table in AXES)
VARIANT = next(iter(OwnChainSettings.variants))


class DraftError(NamedTuple):
    """What is wrong with a chain that is being typed, and which cells of which table are to blame."""

    message: str
    table: str = ""
    place: tuple[int | None, ...] = ()  # Its leading indices. None stands for any.

    def covers(self, table: str, indices: tuple[int, ...]) -> bool:
        return table == self.table and all(
            each in (None, index) for each, index in zip(self.place, indices, strict=False)
        )


def count_name(axis: str) -> str:
    """The name of the count that sets a table axis's length: "state" for "next state", otherwise the axis's name."""
    return axis.removeprefix("next ")


def is_editable(config: Config) -> bool:
    """Whether a configuration's chain has few enough states to be edited as tables."""
    return len(config.given_chain.start) <= MAX_STATES


class ChainDraft:
    """A chain's tables as they are being typed, with a text for each cell.

    Every table has its largest size, so that what is taken off the end comes back when a count grows again.
    """

    def __init__(self, config: Config) -> None:
        """Fill the cells from the configuration's chain or, if that is too large, from a small one."""
        self.config = config
        env = config.env if is_editable(config) else OwnChainSettings()
        model = model_of(env)
        self._sizes = dict(zip(LIMITS, (*model.behaviour.shape, model.features.shape[1]), strict=True))
        self.cells = {
            table: np.full([LIMITS[count_name(axis)] for axis in axes], "", object)
            for table, axes in TABLE_AXES.items()
        }
        start = model.start @ np.linalg.matrix_power(model.moves_under(model.behaviour), model.lead_in)
        given = {name: getattr(model, name) for name in AXES} | {"start": start}
        if env.values().keys() == AXES.keys():  # What was left to its default stays so.
            given = env.values()
        weights = config.flat().get(f"learner.{WEIGHTS}", ())
        own = np.resize(weights, len(model.weights)) if len(weights) in (1, len(model.weights)) else model.weights
        for table, numbers in (given | {WEIGHTS: own}).items():
            for indices, value in np.ndenumerate(np.array(numbers)):
                if value or table in ("features", "behaviour"):
                    self.cells[table][indices] = _number_text(float(value))
        if not self._is_blank("target"):
            target = self.shown("target")
            target[target == ""] = "0"

    def size(self, axis: str) -> int:
        if axis == "feature" and self._is_blank("features"):
            return self._sizes["state"]
        return self._sizes[count_name(axis)]

    def shown(self, table: str) -> Array:
        """The text cells of one of the chain's tables, cut to the present numbers of states, actions and features."""
        return self.cells[table][tuple(slice(self.size(axis)) for axis in TABLE_AXES[table])]

    def resize(self, axis: str, size: int) -> None:
        if axis == "feature":
            self._write_out_features()
        self._sizes[count_name(axis)] = size

    def grow(self, sizes: dict[str, int]) -> None:
        """Raise the numbers of states, actions or features to at least these. Past a limit, nothing changes."""
        for axis, size in sizes.items():
            if size > LIMITS[axis]:
                raise InputError(f"That would make {size:,} {axis}s. A chain can have {LIMIT_WORDS}.")
        for axis, size in sizes.items():
            if size > self.size(axis):
                self.resize(axis, size)

    def remove(self, axis: str, index: int) -> None:
        """Remove one state, action or feature. Its cells move behind the end, so adding one brings them back."""
        size = self.size(axis)
        self.resize(axis, size - 1)
        order = np.r_[:index, index + 1 : size, index, size : LIMITS[axis]]
        for table, axes in TABLE_AXES.items():
            for dimension in (place for place, each in enumerate(axes) if count_name(each) == axis):
                self.cells[table] = self.cells[table].take(order, dimension)

    def write(self, table: str, indices: tuple[int, ...], text: str) -> None:
        if table == "features" and text.strip():
            self._write_out_features()
        self.cells[table][indices] = text.strip()

    def implied(self, table: str, indices: tuple[int, ...]) -> str:
        """The default value that an empty cell of the chain editor stands for, as placeholder text."""
        if table in ("behaviour", "target") and not any(self.shown(table)[indices[0]]):
            if table == "target":
                return self.cells["behaviour"][indices] or self.implied("behaviour", indices)
            return str(Fraction(1, self.size("action")))
        if table == "start" and self._is_blank(table):
            return str(Fraction(1, self.size("state")))
        return "1" if table == "features" and indices[0] == indices[1] and self._is_blank(table) else "0"

    def read(self) -> tuple[dict[str, object], Config] | DraftError:
        """Parse the cells into configuration keys and the Config that they give, or return the first error."""
        keys: dict[str, object] = {"env.variant": VARIANT}
        for table, parameter in PARAMETERS.items():
            numbers = np.zeros(self.shown(table).shape)
            for indices, text in np.ndenumerate(self.shown(table)):
                try:
                    numbers[indices] = _read_cell(table, text or self.implied(table, indices))
                except InputError as error:
                    place = ", ".join(f"{axis} {i + 1}" for axis, i in zip(TABLE_AXES[table], indices, strict=True))
                    return DraftError(
                        str(error).replace(parameter.key, f"{parameter.label} ({place})", 1), table, indices
                    )
            keys[parameter.key] = numbers.tolist() if table == "transitions" or not self._is_blank(table) else []
        try:
            return keys, self.config.changed(keys)
        except TableError as error:
            return DraftError(_with_titles(str(error)), error.table, error.place)
        except InputError as error:
            return DraftError(_with_titles(str(error)))

    def _is_blank(self, table: str) -> bool:
        return not any(
            self.cells[table][tuple(slice(self._sizes[count_name(axis)]) for axis in TABLE_AXES[table])].flat
        )

    def _write_out_features(self) -> None:
        """If the chain editor's table of features is blank, fill in the identity matrix that it stands for."""
        if self._is_blank("features"):
            states = self._sizes["feature"] = self._sizes["state"]
            self.cells["features"][:states, :states] = np.where(np.eye(states), "1", "").astype(object)


def _number_text(value: float) -> str:
    """A number as a short decimal or fraction that reads back the same, but for rounding in its last digit."""
    if float(decimal := f"{value:.6g}") == value:
        return decimal
    fraction = Fraction(value).limit_denominator(10_000)
    return str(fraction) if abs(fraction - value) <= 1e-15 * abs(value) else repr(value)


@functools.lru_cache(maxsize=2**16)
def _read_cell(table: str, text: str) -> float:
    return float(_CELLS[table].read(text))


def _with_titles(message: str) -> str:
    """A message with each table's title in place of its key, such as env.target[2]."""
    for parameter in PARAMETERS.values():
        message = re.sub(rf"{re.escape(parameter.key)}(\[\d+])*", parameter.label, message)
    return message.replace("learner.discount", "The discount γ")


def pasted_rows(text: str, one_column: bool = False, chances: bool = False) -> list[list[str]]:
    """Split text from a spreadsheet, a CSV file or Python into rows of cells.

    Knowing that the table has `one_column`, or holds `chances`, helps to tell decimal commas from separators.
    """
    text = text.removeprefix("\ufeff").strip("\r\n")
    if "[" in text:  # A list of lists, or an array as numpy or MATLAB prints it.
        rows = re.split(r"]\s*,?\s*\[|;|\n", text[text.index("[") :].rpartition("]")[0])
        return [cells for row in rows if (cells := re.findall(r"[^][,\s]+", row))]
    lines = re.sub(" */ *", "/", text).splitlines()
    if delimiter := next((each for each in "\t;" if each in text), ""):
        return list(csv.reader(lines, delimiter=delimiter))
    if one_column or not _commas_are_separators(lines, chances):
        return [line.split() or [""] for line in lines]
    return list(csv.reader(lines, skipinitialspace=True))


def _commas_are_separators(lines: list[str], chances: bool) -> bool:
    """Whether the commas in pasted lines separate cells, and are not decimal commas. Doubt is an error."""
    words = [word for line in lines for word in line.split()]
    with_comma = [word for word in words if "," in word]
    if not all(re.fullmatch(r"[-+−]?\d+,\d+([eE][-+]?\d+)?", word) for word in with_comma):
        return True
    if any("." in word for word in words):
        return bool(with_comma)
    if not len(with_comma) == len(words) == sum(bool(line.strip()) for line in lines) > 1:
        return False
    # Each line is such as 1,2: one number or two.
    after_comma = {word.partition(",")[2] for word in words}
    if any(re.match(r"0\d", digits) for digits in after_comma) or (chances and after_comma - {"0", "1"}):
        return False
    if "0" in after_comma and after_comma <= {"0", "1"}:
        return True
    raise InputError(
        f"{words[0]} could be one number or two. Write a decimal point for one, or a space after the comma for two."
    )
