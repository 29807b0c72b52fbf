import io
from typing import Any, NamedTuple

import numpy as np
import pytest

from mcgui.core.records import (
    aligned_zeros,
    constant,
    new_record,
    record_type,
    save_arrays,
    state_arrays,
    with_state_of,
)


class Part(NamedTuple):
    number: float
    table: Any
    weights: Any
    clock: Any
    inner: Any


def part(number, inner=None):
    return Part(number, constant([number]), np.zeros(2), new_record(record_type(steps=np.int64)), inner)


def test_the_state_is_the_writable_arrays_and_records():
    tree = part(1.0, part(2.0))
    state = dict(state_arrays(tree))
    assert list(state) == ["weights", "clock", "inner.weights", "inner.clock"]
    state["inner.clock"]["steps"] = 7
    assert tree.inner.clock.steps == 7


def test_new_parameters_are_put_around_the_old_state():
    old = part(1.0, part(2.0))
    new = with_state_of(part(3.0, part(4.0)), old)
    assert (new.number, new.inner.number, new.inner.table[0]) == (3, 4, 4)
    assert new.inner.weights is old.inner.weights and new.clock is old.clock


def test_state_in_a_plain_tuple_is_state_too():
    old = part(1.0, (np.zeros(1), 5.0, (part(2.0), constant([1]))))
    assert list(dict(state_arrays(old)))[2:] == ["inner.0", "inner.2.0.weights", "inner.2.0.clock"]
    new = with_state_of(part(1.0, (np.zeros(1), 6.0, (part(2.0), constant([2])))), old)
    assert new.inner[0] is old.inner[0] and new.inner[2][0].weights is old.inner[2][0].weights
    assert (new.inner[1], new.inner[2][1][0]) == (6, 2)


@pytest.mark.parametrize("holder", [[np.zeros(1)], {"a": np.zeros(1)}], ids=["list", "dict"])
def test_state_that_would_not_be_saved_is_refused(holder):
    with pytest.raises(TypeError, match="would not be saved"):
        list(state_arrays(part(1.0, holder)))


def test_aligned_zeros_start_on_a_cache_line():
    for shape in [(1,), (3, 5), (2, 7, 9)]:
        zeros = aligned_zeros(shape, np.float32)
        assert zeros.ctypes.data % 64 == 0 and zeros.shape == shape and not zeros.any()


def test_saved_arrays_are_just_those_given_and_never_pickles():
    file = io.BytesIO()
    save_arrays(file, {"kind": "run", "file": np.arange(3)})
    file.seek(0)
    assert {name: array.tolist() for name, array in np.load(file).items()} == {"kind": "run", "file": [0, 1, 2]}
    with pytest.raises(ValueError, match="allow_pickle"):
        save_arrays(io.BytesIO(), {"things": np.array([object()])})


def test_a_records_fields_are_attributes_that_write_through_to_its_array():
    record = new_record(record_type(steps=np.int64, values=(np.float64, (2,))))
    record.steps += 3
    record.values[1] = 0.5
    assert record.base["steps"].tolist() == [3] and record.base["values"].tolist() == [[0, 0.5]]
    assert not hasattr(record, "misspelt")
    with pytest.raises(ValueError, match="misspelt"):
        record.misspelt = 1
