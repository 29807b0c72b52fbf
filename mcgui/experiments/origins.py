"""The starting point of training (Origin): default initial weights, weights from a file, or a saved run."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.records import Array
from mcgui.runs.starting import new_run
from mcgui.storage.configs import Source, load_config
from mcgui.storage.results_folders import config_and_start, make_whole
from mcgui.storage.saved_runs import SUFFIX, read_run
from mcgui.storage.weights import weights_for
from mcgui.students.describing import with_program
from mcgui.students.options import require_options
from mcgui.students.programs import AgentSource, require_program
from mcgui.students.snapshots import is_program_file
from mcgui.sweeps.blocks import RunFactory
from mcgui.training.config import Config
from mcgui.training.presets import dotted
from mcgui.training.run import Weights

PathLike = str | os.PathLike[str]


class Origin(NamedTuple):
    """Where training starts: a configuration, and a function that makes each run with its initial weights."""

    config: Config
    begin: RunFactory = new_run
    start: Weights | None = None  # The weights at step 0, if they were loaded.
    digest: str = ""  # Tells these runs from others of the same configuration and seeds.
    steps: int = 0  # Those that a saved run had made.


def with_run_keys(changes: Mapping[str, object] | None, runs: int | None, seed: int | None) -> dict[str, object]:
    """The changed keys, with `run.runs` and `run.seed` added where they are given."""
    if not isinstance(changes or {}, Mapping):
        raise InputError('Changes must be a dict, such as {"learner.n": 4}.')
    return {
        **(changes or {}),
        **{key: value for key, value in (("run.runs", runs), ("run.seed", seed)) if value is not None},
    }


def load_origin(
    source: Source,
    changes: Mapping[str, object],
    weights: PathLike | None,
    agent: AgentSource | None = None,
    *,
    fastest: str | None = None,
    binning: str | None = None,
    any_learner: bool = False,
) -> Origin:
    """Where training starts, from the source, changes, weights and agent that `train` or `evaluate` was given."""
    if not isinstance(weights, str | os.PathLike | None):
        raise InputError("weights must be the path of a file.")
    if agent is not None and is_program_file(source):
        raise InputError(f"{source} is itself the program to run. Leave out --agent.")
    if isinstance(source, str | os.PathLike):
        if Path(source).suffix.lower() == SUFFIX:
            if weights is not None or binning is not None:
                option = "--binning" if weights is None else "--weights"
                raise InputError(f"{source} is a saved run, which goes on from its own weights. Leave out {option}.")
            return _origin_of_saved_run(Path(source), changes, agent)
        make_whole(Path(source))
    config, named = config_and_start(source, changes if agent is None else {})
    if agent is not None:
        require_options(config, agent)
        keys = dotted(changes)
        edits = {"edits": keys.pop("edits")} if "edits" in keys else {}
        config = load_config(with_program(config, agent, keys, echo=True), edits)
    require_program(config)
    if (path := named if weights is None else Path(weights)) is None:
        if binning is not None:
            raise InputError("--binning is for a table given with --weights. For a new table, set features.binning.")
        return Origin(config)
    if Has.SCRIPT in config.offers:
        raise InputError(f"{config.learner.title} makes its own first values, so it cannot be given --weights.")
    config, start = weights_for(path, config, changes, fastest, binning=binning, any_learner=any_learner)
    return Origin(config, partial(new_run, start=start), start, _hash_of(start.values()))


def _origin_of_saved_run(path: Path, changes: Mapping[str, object], agent: AgentSource | None) -> Origin:
    """The starting point for continuing a saved run. Only its budget may be changed."""
    timeline = read_run(path).timeline
    if agent is not None:
        require_options(timeline.config, agent)
        if with_program(timeline.config, agent, echo=True) != timeline.config:
            raise InputError(
                f"{path} was not made with that agent as it is now, so it cannot be continued. For a new run, export "
                "its configuration from the window."
            )
    require_program(timeline.config)
    if timeline.run.step < timeline.head:  # It was rewound, and what lies ahead is part of it.
        timeline.seek(timeline.head)
    run = timeline.run
    if run.step < timeline.head:
        raise InputError(
            f"{path} was saved rewound, and a replay on this computer does not lead to its end. Open it in the window, "
            "and change a setting to fork it there."
        )
    saved = run.config.changed({"run.runs": 1})
    config = load_config(saved, changes)
    before = saved.flat() | {"edits": saved.edits}
    for key, value in (config.flat() | {"edits": config.edits}).items():
        if value != before.get(key) and not (key.startswith("run.") and config.parameters()[key].live):
            raise InputError(
                f"{path} is a saved run, so {key} cannot change. Only its budget can, such as "
                f"run.{config.run.budget_name}. For other runs, export its configuration from the window."
            )
    if config != saved and not (config.run.covers(saved.run) or run.is_within(config.run)):
        raise InputError(f"{path} has already gone past that budget. Give a larger one, or none.")
    run.reconfigure(config)
    digest = _hash_of([run.rows, *run.weights().values()])
    return Origin(config, lambda *_: run, run.start, digest, run.step)


def _hash_of(arrays: Iterable[Array]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(array.tobytes())
    return digest.hexdigest()
