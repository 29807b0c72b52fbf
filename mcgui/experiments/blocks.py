"""The work that a sweep hands to a thread, a process or another machine: a fraction of a second of runs."""

import functools
import logging
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError
from typing import Any, NamedTuple

import numpy as np

from mcgui.analysis.comparison import Place
from mcgui.analysis.results import RunResult
from mcgui.analysis.sweep import MAX_CELLS
from mcgui.experiments.outcomes import CHUNK_SECONDS, carry_out
from mcgui.training.chunks import Chunks
from mcgui.training.config import Config
from mcgui.training.run import Run, Weights
from mcgui.training.runs import RUN_TYPES, warmed_up

BLOCK_SECONDS = 0.1
MOST_WEIGHT_BYTES = 2**24  # A block is handed in early once its weights take this much.

_log = logging.getLogger(__name__)


class Block(NamedTuple):
    places: Sequence[Place]
    configs: Mapping[int, Config]  # By cell.
    evaluate: bool
    keep_weights: bool


class Done(NamedTuple):
    results: dict[Place, RunResult]
    weights: dict[Place, Weights]


def run_block(block: Block, between: Callable[[Run], Any] = id) -> Done:
    """The first runs of the block: as many as fit its time, or as end before `between` cancels."""
    done, began, weight_bytes = Done({}, {}), time.perf_counter(), 0
    chunks: dict[int, Chunks] = {}
    for place in block.places:
        config = block.configs[place.cell]
        seed = config.run.seed + place.run
        try:
            if place.cell not in chunks:
                chunks[place.cell] = _ready(config)
            run, done.results[place] = carry_out(config, seed, chunks[place.cell], between, evaluate=block.evaluate)
            if block.keep_weights:
                done.weights[place] = run.weights()
                weight_bytes += sum(array.nbytes for array in done.weights[place].values())
            del run  # Or its weights would stay while the next run's are made.
        except CancelledError:
            break
        except Exception as error:  # One run's failure is a result, and must not cost the others.
            _log.info("Seed %d of %s failed", seed, config.title(), exc_info=True)
            rows = np.zeros(0, RUN_TYPES[config.family].row_type)
            done.results[place] = RunResult(seed, "failed", 0, 0.0, rows, {}, f"{type(error).__name__}: {error}"[:300])
        if time.perf_counter() - began > 2 * BLOCK_SECONDS or weight_bytes > MOST_WEIGHT_BYTES:
            break
    return done


@functools.lru_cache(maxsize=MAX_CELLS)
def _ready(config: Config) -> Chunks:
    """Once in each process, so that no run's time includes compiling."""
    warmed_up(config)
    return Chunks(CHUNK_SECONDS)
