"""What is worked out for many states or numbers at once is exactly what one at a time gives."""

import numpy as np
import pytest

from mcgui.analysis.chains import growth_by_discount
from mcgui.core.errors import InputError
from mcgui.storage.sheets import read_sheet
from mcgui.training.presets import preset
from tests.watching import watched

FEATURES = {"env.features": [[0.3, 0.0, 0.7, 0.0, 0.1], [0.0] * 5, [0.0, 0.9, 0.2, 0.4, 1.3]]}


@pytest.mark.parametrize(
    ("name", "changes"), [("baird-td", {"env.states": 23}), ("baird-q-learning", {}), ("chain", FEATURES)]
)
def test_a_chains_values_are_those_that_its_errors_use(name, changes):
    run = watched(preset(name).config.changed(changes), 300).run
    singly = np.zeros(len(run.model.start))
    run.machine.agent.fill_values(singly)
    assert singly.any() and np.array_equal(run.all_state_values(), singly)


def test_a_networks_values_do_not_depend_on_the_other_states():
    run = watched(preset("dqn").config.changed({"learner.hidden": 77}), 50).run
    states = run.plane.grid(13).reshape(-1, 2)
    together = run.action_values(states)
    assert np.array_equal(together, [run.action_values(state) for state in states])
    assert together[-1] == pytest.approx(run.q.wiring().values(states[-1]), abs=1e-5)


def test_growth_against_the_discount_is_found_once():
    config = preset("baird-td").config
    first, second = (
        growth_by_discount(config.changed({"learner.discount": each}).learner, config.setup(0)) for each in (0.7, 0.99)
    )
    assert first is second


@pytest.mark.parametrize("bad", [float("nan"), float("inf"), -2e6, 2e6, True])
def test_one_bad_number_in_a_row_is_named(bad):
    with pytest.raises(InputError, match=r"env.features\[3\]\[2\] cannot be"):
        preset("chain").config.changed({"env.features": [[1.0, 0.0, 0.5], [0.0, 1.0, 0.5], [0.5, bad, 0.5]]})


@pytest.mark.parametrize(("cell", "words"), [("nan", "line 2: 'nan' is not"), ("0,5", "one decimal mark")])
def test_a_late_fault_in_a_csv_file_is_named(tmp_path, cell, words):
    (path := tmp_path / "q.csv").write_text(f"0.5;1.5;2.5\n0.5;{cell};2.5\n", "utf-8")
    with pytest.raises(InputError, match=words):
        read_sheet(path, 100)
