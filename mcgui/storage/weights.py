"""Exported weights, with the configuration that gives them their meaning."""

import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.labels import value_label
from mcgui.core.records import Array
from mcgui.runs.starting import new_run
from mcgui.storage.archives import has_config, read_archive, write_archive
from mcgui.storage.configs import Source, config_text, load_config, stored_config
from mcgui.storage.plain_tables import BY_INDEX, BY_LAYER, FEATURE_HEADINGS, USUAL_PRESET, binning_of, fit_plain
from mcgui.storage.tables import write_csv
from mcgui.training.config import Config, plain_key
from mcgui.training.evaluation import best_action
from mcgui.training.run import Weights

_NOT_WEIGHTS = ("kind", "config")


def write_weights(path: Path, config: Config, weights: Weights) -> None:
    """Write weights and their configuration as an NPZ file. The first axis of each array is the run."""
    write_archive(path, "weights", {"config": config_text(config), **weights})


def read_weights(path: Path, run: int = 0) -> tuple[Config, Weights]:
    """One run's weights, and the configuration with that run's seed, which random features depend on."""
    with read_archive(path, "weights") as archive:
        config = stored_config(archive["config"], path)
        names = [name for name in archive.names if name not in _NOT_WEIGHTS]
        runs = len(archive[names[0]])
        if not isinstance(run, int | np.integer) or not 0 <= run < runs:
            raise InputError(f"{path} has no run {run}. Its runs are numbered 0 to {runs - 1}.")
        weights = {name: archive[name][run].copy() for name in names}
        if not all(np.isfinite(array).all() for array in weights.values()):
            raise InputError(f"The weights of run {run} in {path} are not finite, as when a run has diverged.")
        return config.changed({"run.seed": config.run.seed + run, "run.runs": 1}), weights


def weights_for(
    path: Path,
    config: Config,
    changes: Mapping[str, object] | None = None,
    fastest: str | None = None,
    *,
    binning: str | None = None,
    any_learner: bool = False,
) -> tuple[Config, Weights]:
    """Load any file's weights to fit a configuration, and return both. A bare Q-table may change the bins."""
    if not has_config(path):
        return _check_binning(path, binning, *fit_plain(path, config, changes or {}, fastest, binning, any_learner))
    theirs, weights = _check_binning(path, binning, *read_weights(path))
    for seed in {config.run.seed, config.run.seed + config.run.runs - 1}:
        if config.changed({"run.seed": seed}).weight_meaning() != theirs.weight_meaning():
            raise InputError(
                f"The weights in {path} do not fit this configuration. {_why_weights_do_not_fit(theirs, config)}"
            )
    return config, weights


def _check_binning(path: Path, binning: str | None, config: Config, weights: Weights) -> tuple[Config, Weights]:
    """Refuse a `binning` that would be ignored, because the file is no plain table."""
    if binning is not None and plain_key(binning) != plain_key(config.flat().get("features.binning")):
        raise InputError(f"{path} holds weights of {config.title()}, and is no plain table. Leave out --binning.")
    return config, weights


def _why_weights_do_not_fit(theirs: Config, config: Config) -> str:
    """The sentence that says why weights trained with `theirs` cannot serve `config`."""
    mine, their = config.flat(), theirs.flat()
    if config.features and theirs.features:
        for key in (key for key in their if key.startswith("features.") and their[key] != mine.get(key)):
            return f"They need the features that they were trained with: {key} was {value_label(their[key])}."
        if config.features.is_random and (config.run.runs > 1 or config.run.seed != theirs.run.seed):
            return f"Random features need the seed that they were trained with, {theirs.run.seed}."
    if config.weight_meaning()[0] != theirs.weight_meaning()[0]:
        return f"They need the same states: they were trained on {theirs.variant}, with another track or chain."
    return (
        f"They are the {theirs.weight_count:,} of {theirs.title()}, and do not mean the same as the "
        f"{config.weight_count:,} of {config.title()} with these settings."
    )


def write_weights_csv(path: Path, config: Config, weights: Weights) -> None:
    """Write one run's weights as CSV: a row per feature for linear learners, and otherwise a row per weight."""
    write_csv(path, _weight_tables(config, weights))


def _weight_tables(config: Config, weights: Weights) -> Iterator[dict[str, Array]]:
    """One run's weights as the parts of a CSV table."""
    for name, array in weights.items():
        if len(weights) == 1 and array.ndim == 1:
            yield dict(zip(BY_INDEX, (np.arange(1, len(array) + 1), array), strict=True))
        elif len(weights) == 1 and Has.LINEAR in config.offers:
            headings = FEATURE_HEADINGS[binning_of(config)], *config.env.action_names
            yield dict(zip(headings, (np.arange(len(array)), *array.T), strict=True))
        else:
            rows, columns = np.divmod(np.arange(array.size), math.prod(array.shape[1:]))
            yield dict(zip(BY_LAYER, (np.full(array.size, name), rows, columns, array.ravel()), strict=True))


def load_policy(
    path: str | os.PathLike[str],
    run: int = 0,
    *,
    fastest: str | None = None,
    binning: str | None = None,
    source: Source = USUAL_PRESET,
    changes: Mapping[str, object] | None = None,
) -> Callable[[Sequence[float]], int | Array]:
    """The best policy of exported weights: from a Gymnasium observation to what Gymnasium's `step` takes.

    That is an action's number or, for a continuous action, an array of one. A tie goes to the first action.
    The last four arguments are those of `evaluate`, and serve a file that has no configuration of its own.
    """
    if has_config(path := Path(path)):
        config, weights = _check_binning(path, binning, *read_weights(path, run))
    elif run == 0:
        config, weights = weights_for(
            path, load_config(source, changes), changes, fastest, binning=binning, any_learner=True
        )
    else:
        raise InputError(f"{path} has no run {run}. It holds one run, which is numbered 0.")
    if Has.POLICY not in config.offers:
        raise InputError(f"{path} holds weights of {config.learner.title}, which learns no policy.")
    best, plane = new_run(config, start=weights).policy, config.env.plane
    is_continuous = Has.ACTION_RANGE in config.learner.requires

    def policy(observation: Sequence[float]) -> int | Array:
        state = np.asarray(observation, float)
        if state.shape != np.shape(plane.low) or not np.isfinite(state).all():
            wanted = " and ".join(config.env.axis_names)
            raise InputError(f"An observation is a finite number for each of {wanted}, not {observation!r}.")
        action = best_action(best, tuple(np.clip(state, plane.low, plane.high).tolist()))
        return np.array([action], np.float32) if is_continuous else int(action)

    return policy
