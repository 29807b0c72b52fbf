import itertools

import numpy as np
import pytest

from mcgui.jit.decorators import entry
from mcgui.jit.matmul import multiply, multiply_transposed, transpose

# On each side of every tile's edge.
SHAPES = list(itertools.product((1, 5, 6, 13, 16), (1, 9, 16), (1, 3, 8, 15, 16, 63, 64, 139)))
UNTOUCHED = 77


def all_three(left, turned, right, plain, floored, from_turned, transposed):
    multiply(left, right, plain, -np.inf)
    multiply(left, right, floored, 0.0)
    multiply_transposed(turned, right, from_turned)
    transpose(right, transposed)


@pytest.mark.parametrize("function", [entry(all_three), all_three], ids=["compiled", "plain Python"])
def test_products_are_right_and_write_only_where_they_should(function):
    dice = np.random.default_rng(0)
    for rows, inner, columns in SHAPES:
        left, right = (dice.integers(-9, 9, shape).astype(np.float32) for shape in ((rows, inner), (inner, columns)))
        outs = np.full((3, rows + 1, columns + 1), UNTOUCHED, np.float32)
        transposed = np.full((columns + 1, inner), UNTOUCHED, np.float32)
        expected = outs.copy()
        expected[:, :rows, :columns] = left @ right, np.maximum(left @ right, 0), left @ right
        function(left, left.T.copy(), right, *outs[:, :rows], transposed[:columns])
        assert np.array_equal(outs, expected), (rows, inner, columns)
        assert np.array_equal(transposed, np.vstack([right.T, np.full(inner, UNTOUCHED)]))
