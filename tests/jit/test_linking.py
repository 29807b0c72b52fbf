from typing import NamedTuple

import pytest

from mcgui.jit import linking
from mcgui.jit.decorators import kernel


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


def test_two_classes_may_have_kernel_methods_of_one_name(tmp_path, monkeypatch):
    monkeypatch.setenv("MCGUI_HOME", str(tmp_path))
    linking.declare_kernels()
    assert linking.dispatcher_for(use_both)(Adder(3.0), Mixer(10.0)) == pytest.approx(70)
