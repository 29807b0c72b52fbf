"""The work that the scheduler hands to a thread, a process or another machine: a fraction of a second of runs."""

import functools
import hashlib
import logging
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mcgui.agents.faults import AgentError
from mcgui.core.errors import InputError
from mcgui.jit.cache import KERNEL_LAYERS, PACKAGE
from mcgui.sweeps.judging.comparison import Place
from mcgui.sweeps.judging.results import RunResult
from mcgui.sweeps.outcomes import CHUNK_SECONDS, Begin, carry_out
from mcgui.sweeps.plan import MAX_CELLS
from mcgui.training.chunks import Chunks
from mcgui.training.config import Config
from mcgui.training.run import Run, Weights
from mcgui.training.runs import new_run, row_type, warmed_up

BLOCK_SECONDS = 0.1
MOST_WEIGHT_BYTES = 2**24  # A block is handed in early once its weights take this much.

_log = logging.getLogger(__name__)


class Recipe(NamedTuple):
    """How runs are made, beyond their configurations. With an executor, all of it must be picklable."""

    begin: Begin = new_run
    evaluate: bool = False  # Even if the sweep's measures do not need it.
    keep_weights: bool = False
    stop_at_failure: bool = False  # Otherwise a run that raises an error is a result.


class Block(NamedTuple):
    places: Sequence[Place]
    configs: Mapping[int, Config]  # By cell.
    recipe: Recipe


class Done(NamedTuple):
    results: dict[Place, RunResult]
    weights: dict[Place, Weights]
    seconds: float  # All that the runs took, with their evaluation but without compiling.


def run_block(
    block: Block, between: Callable[[Run], Any] = id, ended: Callable[[Place, Run], Any] | None = None
) -> Done:
    """The first runs of the block: as many as fit its time, or as end before `between` cancels."""
    results: dict[Place, RunResult] = {}
    weights: dict[Place, Weights] = {}
    chunks: dict[int, Chunks] = {}
    recipe, seconds, weight_bytes = block.recipe, 0.0, 0
    for place in block.places:
        config = block.configs[place.cell]
        seed = config.run.seed + place.run
        try:
            if place.cell not in chunks:
                chunks[place.cell] = _ready(config)
            began = time.perf_counter()
            run, results[place] = carry_out(
                config, seed, chunks[place.cell], between, begin=recipe.begin, evaluate=recipe.evaluate
            )
            if recipe.keep_weights:
                weights[place] = run.weights()
                weight_bytes += sum(array.nbytes for array in weights[place].values())
            if ended:
                ended(place, run)
            del run  # Or its weights would stay while the next run's are made.
            seconds += time.perf_counter() - began
        except CancelledError:
            break
        except Exception as error:  # One run's failure must not cost the others.
            if recipe.stop_at_failure:
                results.pop(place, None)
                if results:  # It comes again, first in its block, once these are handed in.
                    break
                raise
            _log.info("Seed %d of %s failed", seed, config.title(), exc_info=True)
            rows = np.zeros(0, row_type(config))
            message = error.summary if isinstance(error, AgentError) else f"{type(error).__name__}: {error}"
            results[place] = RunResult(seed, "failed", 0, 0.0, rows, {}, message[:300])
        if seconds > 2 * BLOCK_SECONDS or weight_bytes > MOST_WEIGHT_BYTES:
            break
    return Done(results, weights, seconds)


def run_block_elsewhere(block: Block, sent_by: str) -> Done:
    """For an executor, whose workers may have another mcgui, and would then make other runs."""
    if sent_by != code_digest():
        raise InputError("A worker has another version of mcgui than this one. Install the same on all of them.")
    return run_block(block)


@functools.cache
def code_digest() -> str:
    """Of the sources that a run can depend on. Two checkouts can differ under one version number."""
    digest = hashlib.sha256()
    for layer in (*KERNEL_LAYERS, "experiments"):
        for path in sorted((PACKAGE / layer).rglob("*.py"), key=Path.as_posix):
            digest.update(path.read_text("utf-8").encode())  # As text, for checkouts with Windows' line ends.
    return digest.hexdigest()


@functools.lru_cache(maxsize=MAX_CELLS)
def _ready(config: Config) -> Chunks:
    """Once in each process, so that no run's time includes compiling."""
    warmed_up(config)
    return Chunks(CHUNK_SECONDS)
