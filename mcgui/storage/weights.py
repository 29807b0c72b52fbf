"""Exported weights, with the configuration that gives them their meaning."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.records import Array
from mcgui.storage.archives import read_archive, write_archive
from mcgui.storage.configs import config_from, config_text, parse_toml
from mcgui.storage.tables import write_csv_parts
from mcgui.training.config import Config
from mcgui.training.control import ControlRun
from mcgui.training.evaluation import best_action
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


def write_weights_csv(path: Path, config: Config, weights: Weights) -> None:
    """One run's weights: a row per feature for linear learners, and otherwise a row per weight."""
    write_csv_parts(path, _weight_tables(config, weights))


def _weight_tables(config: Config, weights: Weights) -> Iterator[dict[str, Array]]:
    for name, array in weights.items():
        if len(weights) == 1 and array.ndim == 1:
            yield {"index": np.arange(1, len(array) + 1), "weight": array}
        elif len(weights) == 1 and Has.LINEAR in config.offers:
            yield {"feature": np.arange(len(array)), **dict(zip(config.env.action_names, array.T, strict=True))}
        else:
            rows, columns = np.divmod(np.arange(array.size), math.prod(array.shape[1:]))
            yield {"layer": np.full(array.size, name), "input": rows, "output": columns, "weight": array.ravel()}


def load_policy(path: str | os.PathLike[str], run: int = 0) -> Callable[[Sequence[float]], Any]:
    """The best policy of exported weights: from a Gymnasium observation to what Gymnasium's `step` takes.

    That is an action's number or, for a continuous action, an array of one. A tie goes to the first action.
    """
    config, weights = read_weights(Path(path), run)
    if Has.POLICY not in config.offers:
        raise InputError(f"{path} holds weights of {config.learner.title}, which learns no policy.")
    best, plane = cast(ControlRun, new_run(config, start=weights)).policy, config.env.plane
    is_continuous = Has.ACTION_RANGE in config.learner.requires

    def policy(observation: Sequence[float]) -> Any:
        state = np.asarray(observation, float)
        if state.shape != np.shape(plane.low) or not np.isfinite(state).all():
            wanted = " and ".join(config.env.axis_names)
            raise InputError(f"An observation is a finite number for each of {wanted}, not {observation!r}.")
        action = best_action(best, tuple(np.clip(state, plane.low, plane.high).tolist()))
        return np.array([action], np.float32) if is_continuous else int(action)

    return policy
