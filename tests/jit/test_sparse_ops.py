import itertools
import math

import numpy as np
import pytest

from mcgui.jit.branches import behind_branch, compute_now, predicted, rarely
from mcgui.jit.decorators import entry
from mcgui.jit.sparse_ops import add_at, scaled_sums, sum_at, sum_rows_at


@entry
def use_places(zeros, array, left, right, places, count):
    scaled_sums(places, left, 1, right, 2, len(zeros), count)
    add_at(array, len(zeros) - 1, places, count, 0.5)
    return sum_rows_at(zeros, array, places, count), sum_at(array, len(zeros) - 1, places, count)


@entry
def use_hints(index, guess, misses):
    compute_now(index / 2)
    zero = predicted(-0.0, 0.0, misses)[0]
    return predicted(index, guess, misses), behind_branch(index), rarely(index == 1), math.copysign(1, zero)


@pytest.mark.parametrize("length", [1, 3, 5])
def test_the_instructions_do_what_the_python_says_at_every_count(length):
    rng = np.random.default_rng(length)
    for count in range(35):
        numbers, left = rng.integers(99, size=600) / 4, np.uint32([rng.permutation(40)[:count] for _ in range(3)])
        results = []
        for function in (use_places, use_places.__wrapped__):
            array, places = numbers.copy(), np.zeros(40, np.uint32)
            sums = function((0.0,) * length, array, left, left[[0, 2, 1]] + 3, places, count)
            results.append((sums, array.tolist(), places.tolist()))
        assert results[0] == results[1]


@pytest.mark.parametrize("function", [use_hints, use_hints.__wrapped__], ids=["compiled", "plain"])
def test_hints_change_nothing_and_only_wrong_guesses_add_to_the_misses(function):
    for index, guess, misses in itertools.product(range(3), range(3), (0, 99, 100, 200)):
        (value, later_misses), *others = function(index, guess, misses)
        assert (value, *others) == (index, index, index == 1, -1)
        assert (later_misses > misses) == (index != guess)
