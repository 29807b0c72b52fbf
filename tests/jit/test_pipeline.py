import gc
import itertools
import math
from typing import NamedTuple

import numba
import numpy as np
import pytest

from mcgui.jit.decorators import OPTIONS
from mcgui.jit.pipeline import KernelCompiler


def compiled(function):
    return numba.njit(pipeline_class=KernelCompiler, **OPTIONS)(function)


def extremes(first, second):
    return min(first, second), max(first, second), min(first, second, 1), max((first, second))


@pytest.mark.parametrize(
    "pairs",
    [
        list(itertools.product([-1.5, 2.0, math.nan, math.inf], repeat=2)),
        [(-3, 2.5), (3, 2.5)],
        [(np.uint64(2**63 + 1), np.uint64(3))],
    ],
)
def test_min_and_max_are_pythons(pairs):
    function = compiled(extremes)
    for pair in pairs:
        np.testing.assert_equal(function(*pair), extremes(*pair))


def test_int_rounds_towards_zero():
    function = compiled(lambda number: int(number))
    assert [function(each) for each in (-2.7, 2.7, True, 2**62 + 1)] == [-2, 2, 1, 2**62 + 1]


def test_a_kernel_may_hold_a_function():
    def outer(number):
        def shifted(by):
            return number + by

        return shifted(1) * shifted(2)

    assert compiled(outer)(3) == 20


class Mixed(NamedTuple):
    flag: bool
    numbers: np.ndarray
    more: tuple


def test_a_named_tuple_arrives_whole():
    function = compiled(lambda mixed: mixed.numbers[1] + mixed.more[1] if mixed.flag else mixed.more[0])
    assert [function(Mixed(flag, np.arange(3.0), (7, 0.5))) for flag in (True, False)] == [1.5, 7]


def test_garbage_is_collected_again_after_compiling_even_if_that_fails():
    before = gc.get_threshold()
    with pytest.raises(numba.TypingError):
        compiled(lambda number: number.nothing)(1)
    assert gc.get_threshold() == before and before[0] > 0
