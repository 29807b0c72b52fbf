"""Exported weights, with the configuration that gives them their meaning."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from mcgui.core.errors import InputError
from mcgui.core.records import Array
from mcgui.core.space import ACTION_NAMES, LEFT_WALL, TOP_SPEED
from mcgui.storage.archives import read_archive, write_archive
from mcgui.storage.configs import config_from, config_text, parse_toml
from mcgui.storage.tables import write_csv_parts
from mcgui.training.config import Config
from mcgui.training.control import ControlRun
from mcgui.training.evaluation import action_values
from mcgui.training.run import Weights
from mcgui.training.runs import new_run

_NOT_WEIGHTS = ("kind", "config")


def write_weights(path: Path, config: Config, weights: Weights) -> None:
    """The first axis of each array is the run."""
    write_archive(path, "weights", {"config": config_text(config), **weights})


def read_weights(path: Path, run: int = 0) -> tuple[Config, Weights]:
    """One run's weights, and the configuration with that run's seed, which random features depend on."""
    with read_archive(path, "weights") as archive:
        config = config_from(parse_toml(archive.text("config"), path), path)
        names = [name for name in archive.names if name not in _NOT_WEIGHTS]
        runs = len(archive[names[0]])
        if not isinstance(run, int | np.integer) or not 0 <= run < runs:
            raise InputError(f"{path} has no run {run}. Its runs are numbered 0 to {runs - 1}.")
        weights = {name: archive[name][run].copy() for name in names}
        if not all(np.isfinite(array).all() for array in weights.values()):
            raise InputError(f"The weights of run {run} in {path} are not finite, as when a run has diverged.")
        return config.changed({"run.seed": config.run.seed + run, "run.runs": 1}), weights


def write_weights_csv(path: Path, weights: Weights) -> None:
    """One run's weights: a row per feature for linear learners, and otherwise a row per weight."""
    write_csv_parts(path, _weight_tables(weights))


def _weight_tables(weights: Weights) -> Iterator[dict[str, Array]]:
    for name, array in weights.items():
        if name != "weights":
            rows, columns = np.indices(array.shape).reshape(2, -1)
            yield {"layer": np.full(array.size, name), "input": rows, "output": columns, "weight": array.ravel()}
        elif array.ndim == 1:
            yield {"index": np.arange(1, len(array) + 1), "weight": array}
        else:
            yield {"feature": np.arange(len(array)), **dict(zip(ACTION_NAMES, array.T, strict=True))}


def load_policy(path: str | os.PathLike[str], run: int = 0) -> Callable[[Sequence[float]], int]:
    """The greedy policy of exported weights: from a Gymnasium observation to a Gymnasium action (0, 1 or 2)."""
    config, weights = read_weights(Path(path), run)
    loaded = new_run(config, start=weights)
    if not isinstance(loaded, ControlRun):
        raise InputError(f"{path} holds weights for Baird's counterexample, which drive no car.")
    q, highest = loaded.q, (loaded.car.track.right_bound, TOP_SPEED)

    def policy(observation: Sequence[float]) -> int:
        state = np.asarray(observation, float)
        if state.shape != (2,) or not np.isfinite(state).all():
            raise InputError(f"An observation is a position and a velocity, not {observation!r}.")
        state = np.clip(state, (LEFT_WALL, -TOP_SPEED), highest)
        return int(action_values(q, state[:1], state[1:]).argmax())

    return policy
