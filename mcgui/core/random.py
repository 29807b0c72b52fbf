"""Random numbers: SplitMix64 (Steele, Lea and Flood, 2014).

Its whole state is one integer, so a run owns its streams, starts them in a microsecond and saves them exactly.
"""

import math
from enum import IntEnum
from typing import Any

import numpy as np

from mcgui.core.records import Array, Record, record_type
from mcgui.jit.decorators import kernel

STREAM = record_type(counter=np.uint64)
_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_FACTORS = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_SHIFTS = np.uint64(30), np.uint64(27), np.uint64(31), np.uint64(11)


class Purpose(IntEnum):
    """The uses of random numbers. Each has its own stream, so two methods on one seed get the same start states."""

    WORLD = 0
    CHOICES = 1
    FEATURES = 2
    WEIGHTS = 3
    REPLAY = 4
    EVALUATION = 5


def new_stream(seed: int, purpose: Purpose) -> Record:
    """A stream of random numbers for a seed and a purpose, at its beginning."""
    # Large odd multipliers keep the streams of nearby seeds from being shifted copies of each other.
    counter = (seed * 0xD1342543DE82EF95 + purpose * 0x2545F4914F6CDD1D) % 2**64
    return np.array([(counter,)], STREAM)[0]


def stream_from_zero() -> Record:
    """A random stream whose first number is 0, so that a tie between actions goes to the first of the best."""
    return np.array([(2**64 - int(_INCREMENT),)], STREAM)[0]


@kernel
def _scramble(bits: np.uint64 | Array) -> Any:
    """SplitMix64's mixing function, from a counter (or an array of them) to a number in [0, 1)."""
    bits = (bits ^ (bits >> _SHIFTS[0])) * _FACTORS[0]
    bits = (bits ^ (bits >> _SHIFTS[1])) * _FACTORS[1]
    return ((bits ^ (bits >> _SHIFTS[2])) >> _SHIFTS[3]) * 2.0**-53


@kernel
def uniform(stream: Record) -> float:
    """The stream's next number in [0, 1). It wraps round, so Python callers silence numpy's overflow warning."""
    stream["counter"] = counter = stream["counter"] + _INCREMENT
    return float(_scramble(counter))


@kernel
def normal(stream: Record) -> float:
    """A standard normal number, by the method of Box and Muller."""
    radius = math.sqrt(-2 * math.log(1 - uniform(stream)))
    return radius * math.cos(math.tau * uniform(stream))


def uniforms(seed: int, purpose: Purpose, count: int, skipped: int = 0) -> Array:
    """`count` numbers in [0, 1) from a seed's stream, after the first `skipped`, for use outside kernels."""
    positions = np.arange(skipped + 1, skipped + count + 1, dtype=np.uint64)
    return _scramble(new_stream(seed, purpose)["counter"] + _INCREMENT * positions)
