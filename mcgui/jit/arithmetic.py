"""Fast arithmetic for numba-compiled code, which keeps speed tricks out of the learning rules."""

import math
from typing import TypeVar

import numpy as np
from llvmlite import ir

from mcgui.jit.branches import rarely
from mcgui.jit.decorators import Index, emitted_by, kernel, summing_kernel
from mcgui.jit.instructions import Call

Number = TypeVar("Number", int, float)

# cos(angle) as a polynomial in angle², interpolated at the Chebyshev nodes of [0, _MAX_ANGLE²].
_MAX_ANGLE = 3.6
_COSINE = (
    0.9999999999999993,
    -0.49999999999998795,
    0.04166666666662943,
    -0.0013888888888440244,
    2.4801587273852817e-05,
    -2.75573182231785e-07,
    2.0876734453265478e-09,
    -1.1470419275656283e-11,
    4.776434162777839e-14,
    -1.5442102938899357e-16,
    3.5205826072467884e-19,
)


@kernel
def cosine(angle: float) -> float:
    """cos(angle), within 1e-14 for small angles."""
    value = small_angle_cosine(angle)
    if rarely(angle * angle > _MAX_ANGLE * _MAX_ANGLE):
        value = small_angle_cosine(angle - math.tau * np.rint(angle / math.tau))
    return value


@kernel
def small_angle_cosine(angle: float) -> float:
    """cos(angle) for angles up to ±3.6. Estrin's scheme keeps the chain of dependent operations short."""
    c = _COSINE
    u = angle * angle
    u2 = u * u
    u4 = u2 * u2
    low = (c[0] + c[1] * u) + (c[2] + c[3] * u) * u2
    middle = (c[4] + c[5] * u) + (c[6] + c[7] * u) * u2
    high = (c[8] + c[9] * u) + c[10] * u2
    return (low + middle * u4) + high * (u4 * u4)


@kernel
def decaying_exp(power: float) -> float:
    """exp(-power) for power ≥ 0, within 1e-12 of it. Unlike the C library's, a loop over it is vectorised."""
    u = (power if power < 200.0 else 200.0) * (-1 / 1024)
    value = 1 + u * (1 + u * (1 / 2 + u * (1 / 6 + u * (1 / 24 + u * (1 / 120 + u * (1 / 720 + u * (1 / 5040)))))))
    for _ in range(10):
        value *= value
    return value


@kernel
def square(value: float) -> float:
    """value². For `** 2`, numba would compile a whole function."""
    return value * value


@kernel
def clip(value: Number, low: Number, high: Number) -> Number:
    value = low if value < low else value
    return high if value > high else value


def _emit_unsigned(call: Call) -> ir.Value:
    return call.converted(0, call.signature.return_type)


@emitted_by(_emit_unsigned)
def unsigned(index: int) -> Index:
    """An array index as an unsigned number, so that numba does not test whether it counts from the end."""
    return index


@summing_kernel
def dot(left: np.ndarray, right: np.ndarray) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@summing_kernel
def weighted_dot(left: np.ndarray, right: np.ndarray, weighting: np.ndarray) -> float:
    """The sum of weighting × left × right."""
    total = 0.0
    for i in range(len(left)):
        total += weighting[i] * left[i] * right[i]
    return total


@kernel
def add_scaled(target: np.ndarray, amount: float, vector: np.ndarray) -> None:
    """target += amount × vector."""
    for i in range(len(vector)):
        target[i] += amount * vector[i]


@kernel
def scale(target: np.ndarray, factor: float) -> None:
    for i in range(len(target)):
        target[i] *= factor


@kernel
def fill(target: np.ndarray, value: float) -> None:
    for i in range(len(target)):
        target[i] = value
