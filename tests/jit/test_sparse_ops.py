import numpy as np
import pytest

from mcgui.jit.branches import by_branching, rarely
from mcgui.jit.decorators import entry
from mcgui.jit.sparse_ops import add_at, scaled_sums, sum_at, sum_rows_at


@entry
def use_places(zeros, array, left, right, places, count):
    scaled_sums(places, left, right, len(zeros), count)
    add_at(array, len(zeros) - 1, places, count, 0.5)
    return sum_rows_at(zeros, array, places, count), sum_at(array, len(zeros) - 1, places, count)


@entry
def use_hints(index, row):
    return by_branching(index, row), rarely(index == 1)


@pytest.mark.parametrize("length", [1, 3, 5])
def test_the_instructions_do_what_the_python_says_at_every_count(length):
    rng = np.random.default_rng(length)
    for count in range(35):
        numbers, left = rng.integers(99, size=600) / 4, rng.permutation(40).astype(np.uint32)
        results = []
        for function in (use_places, use_places.__wrapped__):
            array, places = numbers.copy(), np.zeros(40, np.uint32)
            sums = function((0.0,) * length, array, left, left + 3, places, count)
            results.append((sums, array.tolist(), places.tolist()))
        assert results[0] == results[1]


def test_hints_change_nothing():
    assert [use_hints(index, (0.0,) * 4) for index in range(4)] == [(0, False), (1, True), (2, False), (3, False)]
