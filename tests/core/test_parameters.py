import re

import numpy as np
import pytest

from mcgui.core.errors import InputError
from mcgui.core.parameters import AUTO, Auto, Settings, parameter


class Lists(Settings):
    table = "env"

    row: tuple[float, ...] = parameter((), "Row", "", longest=(4,), ge=0, le=1)
    pairs: tuple[tuple[int, ...], ...] = parameter((), "Pairs", "", longest=(3, 2), ge=0)
    chance: float | Auto = parameter(AUTO, "Chance", "", gt=0, lt=1)


@pytest.mark.parametrize(
    "typed", [["1/4", 1], "[1/4, 1]", "1/4, 1", ' [ "1/4" , 1.0, ]', np.array([0.25, 1]), ("0,25", "1"), "[0.25,1]"]
)
def test_a_list_is_read_as_people_type_it(typed):
    settings = Lists.read({"row": typed})
    assert settings.row == (0.25, 1.0)
    assert hash(settings) == hash(Lists.read(settings.values()))


def test_nested_empty_single_and_automatic_values():
    assert Lists.read({"pairs": "[[0, 1], [2]]"}).pairs == Lists.read({"pairs": "[0, 1], [2]"}).pairs == ((0, 1), (2,))
    assert Lists.read({"pairs": "[0, 1]"}).pairs == ((0, 1),)
    assert Lists.read({"row": "", "pairs": "[]", "chance": " Auto"}) == Lists()
    assert Lists.read({"row": 0.5, "chance": "1/2"}) == Lists(row=(0.5,), chance=0.5)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"row": [0, 2]}, "env.row[2] cannot be 2"),
        ({"row": [0, "half"]}, "env.row[2] cannot be half"),
        ({"row": [[0]]}, "env.row[1] cannot be [0]"),
        ({"row": [float("nan")]}, "env.row[1] cannot be nan"),
        ({"row": "0,5"}, "ambiguous"),
        ({"row": "[0, 1"}, "env.row cannot be [0, 1"),
        ({"row": [0] * 10**6}, "env.row has 1,000,000 items. The limit is 4."),
        ({"pairs": [[0, 1], 2]}, "env.pairs[2] cannot be 2"),
        ({"pairs": [[0, 1.5]]}, "env.pairs[1][2] cannot be 1.5"),
        ({"pairs": [[0], [0, 1, 2]]}, "env.pairs[2] has 3 items"),
    ],
)
def test_a_bad_element_is_named(values, message):
    with pytest.raises(InputError, match=re.escape(message)):
        Lists.read(values)
