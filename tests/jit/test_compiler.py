"""What holds through either of numba's APIs. MCGUI_NUMBA_API=public runs these through the public one."""

import gc
import itertools
import math
import sys
from types import SimpleNamespace
from typing import NamedTuple

import numba
import numpy as np
import pytest

from mcgui.jit import compiler, versions
from mcgui.jit.decorators import entry, kernel


@pytest.fixture
def compiled(tmp_path, monkeypatch):
    monkeypatch.setenv("MCGUI_HOME", str(tmp_path))
    compiler.declare_kernels()
    return compiler.dispatcher_for


class Adder(NamedTuple):
    amount: float

    @kernel
    def update(self, number):
        return number + self.amount


class Mixer(NamedTuple):
    amount: float

    @kernel
    def update(self, first, second, share):
        return self.amount * (share * first + (1 - share) * second)


def use_both(adder, mixer):
    return mixer.update(adder.update(1.0), 8.0, 0.25)


def test_two_classes_may_have_kernel_methods_of_one_name(compiled):
    assert compiled(use_both)(Adder(3.0), Mixer(10.0)) == pytest.approx(70)


class Change(NamedTuple):
    update: float


def test_a_field_may_have_the_name_of_a_method_of_another_class(compiled):
    assert compiled(lambda adder, change: adder.update(change.update))(Adder(3.0), Change(0.5)) == 3.5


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
def test_min_and_max_are_pythons(compiled, pairs):
    function = compiled(extremes)
    for pair in pairs:
        np.testing.assert_equal(function(*pair), extremes(*pair))


def test_int_rounds_towards_zero(compiled):
    function = compiled(lambda number: int(number))
    assert [function(each) for each in (-2.7, 2.7, True, 2**62 + 1)] == [-2, 2, 1, 2**62 + 1]


def test_a_kernel_may_hold_a_function(compiled):
    def outer(number):
        def shifted(by):
            return number + by

        return shifted(1) * shifted(2)

    assert compiled(outer)(3) == 20


class Mixed(NamedTuple):
    flag: bool
    numbers: np.ndarray
    more: tuple


def test_a_named_tuple_arrives_whole(compiled):
    function = compiled(lambda mixed: mixed.numbers[1] + mixed.more[1] if mixed.flag else mixed.more[0])
    assert [function(Mixed(flag, np.arange(3.0), (7, 0.5))) for flag in (True, False)] == [1.5, 7]


def test_garbage_is_collected_again_after_compiling_even_if_that_fails(compiled):
    before = gc.get_threshold()
    with pytest.raises(numba.TypingError):
        compiled(lambda number: number.nothing)(1)
    assert gc.get_threshold() == before and before[0] > 0


@pytest.mark.parametrize(
    ("version", "variable", "private"),
    [((0, 68), "", True), ((0, 68), "public", False), ((0, 60), "", False), ((0, 69), "", False), ((1, 0), "", False)],
)
def test_the_private_api_is_used_only_on_tested_versions(monkeypatch, version, variable, private):
    monkeypatch.setattr(numba, "version_info", numba.version_info._replace(short=version))
    monkeypatch.setenv("MCGUI_NUMBA_API", variable)
    assert versions.uses_private_api() == private


def test_the_private_api_is_imported_only_if_it_is_used():
    assert ("mcgui.jit.private_api" in sys.modules) == versions.uses_private_api()


def scaled(part, number):
    return part.amount * number


def test_a_caller_with_fixed_types_gets_the_same_answers_once_the_checks_stop(compiled):
    call = entry(scaled).for_fixed_types()
    assert [call(Adder(2.0), float(number)) for number in range(100)] == [2.0 * number for number in range(100)]
    assert call(SimpleNamespace(amount="ab", uncompiled=True), 2) == "abab"
