"""A chain as it is being typed: a text for each cell, which may not yet make sense. It knows nothing of Qt."""

import functools
import re
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from mcgui.core.errors import InputError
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


class Fault(NamedTuple):
    message: str
    table: str = ""
    place: tuple[int | None, ...] = ()  # Its leading indices. None stands for any.

    def covers(self, table: str, indices: tuple[int, ...]) -> bool:
        return table == self.table and all(
            each in (None, index) for each, index in zip(self.place, indices, strict=False)
        )


def counted(axis: str) -> str:
    return axis.removeprefix("next ")


def fits(config: Config) -> bool:
    return len(config.given_chain.start) <= MAX_STATES


class Draft:
    """Every table has its largest size, so that what is taken off the end comes back when the count grows again."""

    def __init__(self, config: Config) -> None:
        """From the configuration's chain or, if that is too large, from a small one."""
        self.config = config
        env = config.env if fits(config) else OwnChainSettings()
        model = model_of(env)
        self._sizes = dict(zip(LIMITS, (*model.behaviour.shape, model.features.shape[1]), strict=True))
        self.cells = {
            table: np.full([LIMITS[counted(axis)] for axis in axes], "", object) for table, axes in TABLE_AXES.items()
        }
        start = model.start @ np.linalg.matrix_power(model.moves_under(model.behaviour), model.lead_in)
        given = {name: getattr(model, name) for name in AXES} | {"start": start}
        if env.values().keys() == AXES.keys():  # What was left to its default stays so.
            given = env.values()
        weights = config.flat().get(f"learner.{WEIGHTS}", ())
        own = np.resize(weights, len(model.weights)) if len(weights) in (1, len(model.weights)) else model.weights
        for table, numbers in (given | {WEIGHTS: own}).items():
            for indices, value in np.ndenumerate(np.array(numbers)):
                self.cells[table][indices] = (
                    written(float(value)) if value or table in ("features", "behaviour") else ""
                )
        if not self._is_blank("target"):
            target = self.shown("target")
            target[target == ""] = "0"

    def size(self, axis: str) -> int:
        if axis == "feature" and self._is_blank("features"):
            return self._sizes["state"]
        return self._sizes[counted(axis)]

    def shown(self, table: str) -> Any:
        """The cells that count, as a view."""
        return self.cells[table][tuple(slice(self.size(axis)) for axis in TABLE_AXES[table])]

    def resize(self, axis: str, size: int) -> None:
        if axis == "feature":
            self._write_out_features()
        self._sizes[counted(axis)] = size

    def grow(self, sizes: dict[str, int]) -> None:
        """To at least these, or not at all."""
        for axis, size in sizes.items():
            if size > LIMITS[axis]:
                raise InputError(f"That would make {size:,} {axis}s. A chain can have {LIMIT_WORDS}.")
        for axis, size in sizes.items():
            if size > self.size(axis):
                self.resize(axis, size)

    def remove(self, axis: str, index: int) -> None:
        """It goes behind the end, from where adding one brings it back."""
        size = self.size(axis)
        self.resize(axis, size - 1)
        order = np.r_[:index, index + 1 : size, index, size : LIMITS[axis]]
        for table, axes in TABLE_AXES.items():
            for dimension in (place for place, each in enumerate(axes) if counted(each) == axis):
                self.cells[table] = self.cells[table].take(order, dimension)

    def write(self, table: str, indices: tuple[int, ...], text: str) -> None:
        if table == "features" and text.strip():
            self._write_out_features()
        self.cells[table][indices] = text.strip()

    def implied(self, table: str, indices: tuple[int, ...]) -> str:
        """What an empty cell stands for."""
        if table in ("behaviour", "target") and not any(self.shown(table)[indices[0]]):
            if table == "target":
                return self.cells["behaviour"][indices] or self.implied("behaviour", indices)
            return str(Fraction(1, self.size("action")))
        if table == "start" and self._is_blank(table):
            return str(Fraction(1, self.size("state")))
        return "1" if table == "features" and indices[0] == indices[1] and self._is_blank(table) else "0"

    def read(self) -> tuple[dict[str, Any], Config] | Fault:
        """The keys that make this chain, and the configuration with them."""
        keys: dict[str, Any] = {"env.variant": VARIANT}
        for table, parameter in PARAMETERS.items():
            numbers = np.zeros(self.shown(table).shape)
            for indices, text in np.ndenumerate(self.shown(table)):
                try:
                    numbers[indices] = _number(table, text or self.implied(table, indices))
                except InputError as error:
                    place = ", ".join(f"{axis} {i + 1}" for axis, i in zip(TABLE_AXES[table], indices, strict=True))
                    return Fault(str(error).replace(parameter.key, f"{parameter.label} ({place})", 1), table, indices)
            keys[parameter.key] = numbers.tolist() if table == "transitions" or not self._is_blank(table) else []
        try:
            return keys, self.config.changed(keys)
        except InputError as error:
            return _located(str(error))

    def _is_blank(self, table: str) -> bool:
        return not any(self.cells[table][tuple(slice(self._sizes[counted(axis)]) for axis in TABLE_AXES[table])].flat)

    def _write_out_features(self) -> None:
        if self._is_blank("features"):
            states = self._sizes["feature"] = self._sizes["state"]
            self.cells["features"][:states, :states] = np.where(np.eye(states), "1", "").astype(object)


def written(value: float) -> str:
    """Short, and the same number but for rounding in its last digit."""
    if float(decimal := f"{value:.6g}") == value:
        return decimal
    fraction = Fraction(value).limit_denominator(10_000)
    return str(fraction) if abs(fraction - value) <= 1e-15 * abs(value) else repr(value)


@functools.lru_cache(maxsize=2**16)
def _number(table: str, text: str) -> float:
    return float(_CELLS[table].read(text))


def _located(message: str) -> Fault:
    """Messages name places by their keys, as in env.target[2]. Here the tables' titles stand for those."""
    fault = Fault(message)
    if row := re.search(r"row (\d+) of env\.transitions", message):
        fault = Fault(message, "transitions", (None, int(row[1]) - 1))
    elif place := re.search(r"env\.(\w+)((?:\[\d+])*)", message):
        fault = Fault(message, place[1], tuple(int(index) - 1 for index in re.findall(r"\d+", place[2])))
    for parameter in PARAMETERS.values():
        message = re.sub(rf"{re.escape(parameter.key)}(\[\d+])*", parameter.label, message)
    return fault._replace(message=message.replace("learner.discount", "The discount γ"))
