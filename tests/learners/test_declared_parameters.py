"""A learner shows only the parameters that it declares."""

from dataclasses import replace
from typing import ClassVar

import pytest

from mcgui.core.errors import InputError
from mcgui.learners.parts.base import all_learner_kinds
from mcgui.learners.parts.linear import LinearSettings
from mcgui.training.config import Config


class AverageRewardSettings(LinearSettings):
    kind: ClassVar[str] = "average-reward"
    title: ClassVar[str] = "Differential Sarsa"


@pytest.mark.parametrize("features", ["tiles", "fourier"])
def test_a_learner_without_a_discount_has_no_such_key(features):
    config = replace(Config.of({}), learner=AverageRewardSettings()).changed({"features.kind": features})
    assert not {"learner.discount", "learner.choice"} & {*config.flat(), *config.parameters()}
    assert config.learner.discount == 1
    with pytest.raises(InputError, match=r"Unknown key 'learner\.discount'"):
        config.changed({"learner.discount": 0.9})


def test_every_built_in_learner_declares_its_discount():
    assert [kind for kind in all_learner_kinds() if "discount" not in kind.parameters()] == []
