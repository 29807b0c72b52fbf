import pytest

import mcgui
from mcgui.runs.starting import new_run
from mcgui.storage.configs import load_config
from mcgui.students.describing import with_program
from mcgui.sweeps.files import read_values


def test_a_whole_default_takes_fractions_and_a_count_stays_whole():
    given = []

    class Agent:
        def __init__(self, task, gamma=1, discount=1, bonus=2, replays=5):
            given.append(repr((gamma, discount, bonus, replays)))

        def act(self, state):
            return 0

    keys = {"learner.gamma": "0,9", "learner.discount": 0.8, "learner.bonus": 0.5, "learner.replays": "7"}
    new_run(with_program(load_config("sarsa"), Agent, keys)).advance(1)
    assert given[-1] == "(0.9, 0.8, 0.5, 7)"
    with pytest.raises(mcgui.InputError, match="It must be a number"):
        with_program(load_config("sarsa"), Agent, {"learner.bonus": "some"})


@pytest.mark.parametrize(
    ("name", "text", "values"),
    [
        ("gamma", "0:1:3", (0, 0.5, 1)),
        ("bonus", "0:1:3", (0, 0.5, 1)),
        ("bonus", "0.5:4.5:3", (0.5, 2.5, 4.5)),
        ("replays", "0:10:4", (0, 3, 7, 10)),
    ],
)
def test_a_range_has_fractions_only_if_it_asks_for_them(name, text, values):
    class Agent:
        def __init__(self, task, gamma=1, bonus=2, replays=5):
            pass

        def act(self, state):
            return 0

    key = f"learner.{name}"
    assert read_values(key, text, with_program(load_config("sarsa"), Agent).parameters()[key]) == values
