"""Training a block: a batch of runs, a fraction of a second's work, that the scheduler gives to one worker."""

import functools
import hashlib
import logging
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mcgui.analysis.diagnoses.diagnosis import outcome_message
from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.jit.cache import KERNEL_LAYERS, PACKAGE
from mcgui.runs.starting import new_run, warmed_up
from mcgui.students.errors import ProgramError
from mcgui.students.repeatability import other_inputs, seed_warning
from mcgui.sweeps.plan import MAX_CELLS, RunId
from mcgui.training.chunks import Chunks
from mcgui.training.config import Config
from mcgui.training.run import Run, Weights
from mcgui.training.runs import RunResult, row_type

BLOCK_SECONDS = 0.1
CHUNK_SECONDS = 0.05
MOST_WEIGHT_BYTES = 2**24  # A block is handed in early once its weights take this much.

_log = logging.getLogger(__name__)

RunFactory = Callable[[Config, int], Run]  # Makes the run of a configuration and a seed.


class RunOptions(NamedTuple):
    """Options for a sweep's runs beyond their configurations, such as initial weights. They must be picklable."""

    begin: RunFactory = new_run
    evaluate: bool = False  # Even if the sweep's measures do not need it.
    keep_weights: bool = False
    stop_at_failure: bool = False  # Otherwise a run that raises an error is a result.
    keep_failed: bool = False  # Even then, a script that fails after an episode or more is one.


class Block(NamedTuple):
    """A batch of a sweep's runs, which one worker trains one after another."""

    run_ids: Sequence[RunId]
    configs: Mapping[int, Config]  # By cell.
    options: RunOptions


class BlockResult(NamedTuple):
    """What a worker returns for a batch of a sweep's runs: those that it finished, and their weights if kept."""

    results: dict[RunId, RunResult]
    weights: dict[RunId, Weights]
    seconds: float  # All that the runs took, with their evaluation but without compiling.
    warnings: Mapping[int, str] = {}  # By cell: why its program gets only its first run.


def run_to_end(
    config: Config,
    seed: int,
    chunks: Chunks | None = None,
    between: Callable[[Run], object] = id,
    *,
    begin: RunFactory = new_run,
    evaluate: bool = True,
    keep_failed: bool = False,
    count_visits: bool = True,
) -> tuple[Run, RunResult]:
    """Train one run until it ends. `between` is called between chunks, to note progress or to raise.

    With `keep_failed`, a script that fails after an episode or more gives a failed result that has those episodes.
    """
    began = time.perf_counter()
    run, chunks = begin(config, seed), chunks or Chunks(CHUNK_SECONDS)
    if not count_visits:
        run.stop_counting_visits()
    try:
        chunks.advance(run)
        while (outcome := run.outcome) is None:
            between(run)
            chunks.advance(run)
    except ProgramError as error:
        if isinstance(error, CancelledError) or not (keep_failed and Has.SCRIPT in config.offers and run.row_count):
            raise
        seconds, message = time.perf_counter() - began, error.summary[:300]
        return run, RunResult(seed, "failed", run.step, seconds, run.rows.copy(), {}, message)
    seconds = time.perf_counter() - began
    rows = run.rows if 2 * run.row_count > len(run.log) else run.rows.copy()
    message = "" if outcome == "finished" else outcome_message(run)
    return run, RunResult(seed, outcome, run.step, seconds, rows, dict(run.metrics()) if evaluate else {}, message)


def run_block(
    block: Block, between: Callable[[Run], object] = id, ended: Callable[[RunId, Run], object] | None = None
) -> BlockResult:
    """Train a batch of a sweep's runs in turn, until its time is up or the callback `between` cancels."""
    results: dict[RunId, RunResult] = {}
    weights: dict[RunId, Weights] = {}
    chunks: dict[int, Chunks] = {}
    warnings: dict[int, str] = {}
    options, seconds, weight_bytes = block.options, 0.0, 0
    for run_id in block.run_ids:
        config = block.configs[run_id.cell]
        seed = config.run.seed + run_id.run
        is_program = Has.OWN_CODE in config.offers
        try:
            if is_program and run_id.run and (warning := seed_warning(config)):
                warnings[run_id.cell] = warning
                break
            if run_id.cell not in chunks:
                chunks[run_id.cell] = _compiled_chunks(config)
            began = time.perf_counter()
            run, result = run_to_end(
                config, seed, chunks[run_id.cell], between, begin=options.begin, evaluate=options.evaluate,
                keep_failed=options.keep_failed or not options.stop_at_failure,
                count_visits=is_program or not run_id.run,  # Of the later runs, only results and weights are kept.
            )  # fmt: skip
            if options.keep_weights:
                weights[run_id] = run.weights()
                weight_bytes += sum(array.nbytes for array in weights[run_id].values())
            if ended:
                ended(run_id, run)
            if is_program:
                result = replace(result, warning=seed_warning(config), inputs=other_inputs(config))
            results[run_id] = result
            del run  # Or its weights would stay while the next run's are made.
            seconds += time.perf_counter() - began
        except CancelledError:
            break
        except Exception as error:  # One run's failure must not cost the others.
            if options.stop_at_failure:
                if results:  # It comes again, first in its block, once these are handed in.
                    break
                raise
            _log.info("Seed %d of %s failed", seed, config.title(), exc_info=True)
            rows = np.zeros(0, row_type(config))
            message = error.summary if isinstance(error, ProgramError) else f"{type(error).__name__}: {error}"
            results[run_id] = RunResult(seed, "failed", 0, 0.0, rows, {}, message[:300])
        if seconds > 2 * BLOCK_SECONDS or weight_bytes > MOST_WEIGHT_BYTES:
            break
    return BlockResult(results, {each: weights[each] for each in results if each in weights}, seconds, warnings)


def run_block_elsewhere(block: Block, sent_by: str) -> BlockResult:
    """Train a batch of a sweep's runs on a remote worker, refusing if that has another version of mcgui."""
    if sent_by != code_digest():
        raise InputError("A worker has another version of mcgui than this one. Install the same on all of them.")
    return run_block(block)


@functools.cache
def code_digest() -> str:
    """A hash of the source code that a run can depend on. Two checkouts can differ under one version number."""
    digest = hashlib.sha256()
    for layer in (*KERNEL_LAYERS, "runs", "sweeps"):
        for path in sorted((PACKAGE / layer).rglob("*.py"), key=Path.as_posix):
            digest.update(path.read_text("utf-8").encode())  # As text, for checkouts with Windows' line ends.
    return digest.hexdigest()


@functools.lru_cache(maxsize=MAX_CELLS)
def _compiled_chunks(config: Config) -> Chunks:
    """Compile a configuration's code, so that no run's time includes that, and return the object that advances runs."""
    warmed_up(config)
    return Chunks(CHUNK_SECONDS)
