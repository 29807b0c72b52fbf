"""What version 1 meant without saying so. `test_fixtures` covers what its files hold."""

import tomllib
from dataclasses import replace

import pytest

import mcgui
from mcgui.storage.configs import load_config
from mcgui.storage.migrations.results_1 import is_outdated, measured_alike
from mcgui.sweeps.comparison import Comparison
from mcgui.sweeps.files import load_sweep, sweep_text
from mcgui.sweeps.saved import read_comparison, write_comparison
from mcgui.sweeps.scheduler import Scheduler
from tests.fixtures.values import FIXTURES
from tests.small_runs import small

BATCH = FIXTURES / "format-1-more" / "batch-comparison.mcgui"


def of_cells(sweep, key):
    return [cell.config.flat().get(key) for cell in sweep.cells]


@pytest.mark.parametrize(
    "keys",
    [
        {"preset": "Neural_Q_shaped"},
        {"preset": "expected-sarsa"},
        {"preset": "sarsa", "learner": {"Kind": "DQN"}},
        {"learner.kind": "q_learning"},
    ],
)
def test_only_old_configurations_choose_before_the_update(keys):
    assert load_config({"format": 1} | keys).learner.choice == "before"
    assert load_config(keys).learner.choice == "after"


@pytest.mark.parametrize("preset", ["sarsa", "q-learning"])
def test_an_old_sweep_over_learners_keeps_its_order_even_when_saved_again(preset):
    tables = {"preset": preset, "vary": {"learner": {"kind": ["sarsa", "q-learning", "dqn"]}}}
    old = load_sweep({"format": 1} | tables)
    for sweep in (old, load_sweep(old, {"run.runs": 3}), load_sweep(tomllib.loads(sweep_text(old)))):
        assert of_cells(sweep, "learner.choice") == [None, "before", "before"]
    assert of_cells(load_sweep(tables), "learner.choice") == [None, "after", "after"]


def test_a_misspelt_default_is_refused():
    with pytest.raises(mcgui.InputError, match=r"learner\.choice"):
        load_sweep({"preset": "sarsa", "defaults": {"learner.choise": "before"}})


@pytest.mark.parametrize(("preset", "kind", "variant"), [("baird-td", "lspi", "textbook"), ("dqn", "tdc", "baird")])
def test_an_old_learner_brings_its_problem(preset, kind, variant):
    assert load_config({"format": 1, "preset": preset, "learner.kind": kind}).variant == variant


def test_old_scores_stay_as_stored_while_they_stand_alone(tmp_path):
    old = read_comparison(BATCH)
    stored = [run.metrics for run in old.results.values()]
    write_comparison(tmp_path / "a.mcgui", old)
    assert [run.metrics for run in mcgui.sweep(tmp_path / "a.mcgui").results.values()] == stored
    assert old.by_cell[0].step_limit(old.sweep.measures["greedy-steps"]) == 1000


@pytest.mark.parametrize("options", [{"runs": 3}, {"measure": "greedy-return"}])
@pytest.mark.parametrize("in_folder", [False, True])
def test_old_scores_are_never_mixed_with_new_ones(tmp_path, options, in_folder):
    if in_folder:
        (tmp_path / "comparison.mcgui").write_bytes(BATCH.read_bytes())
        (tmp_path / "config.toml").write_bytes(BATCH.with_suffix(".toml").read_bytes())
    found = mcgui.sweep(tmp_path if in_folder else BATCH, plots=False, **options)
    fresh = mcgui.sweep(BATCH.with_suffix(".toml"), **options)
    assert {place: run.metrics for place, run in found.results.items()} == {
        place: run.metrics for place, run in fresh.results.items()
    }


def test_nor_when_an_unfinished_comparison_goes_on():
    old = read_comparison(BATCH)
    found = Scheduler(old.sweep, dict(list(old.results.items())[:-1])).run(1)
    assert found.complete and not any(map(is_outdated, found.results.values()))


def test_old_runs_that_would_score_the_same_today_are_kept():
    new = mcgui.sweep(small("fitted-q/table").changed({"env.max_steps": 1000, "env.shaping": 0}), runs=2)
    old = {
        place: replace(run, metrics={name: run.metrics[name] for name in ("greedy_steps", "greedy_success")})
        for place, run in new.results.items()
    }
    kept = Comparison(new.sweep, old).results_for(load_sweep(new.sweep, {"run.runs": 3}))
    assert [run.metrics for run in kept.values()] == [pytest.approx(new.results[place].metrics) for place in old]
    assert all(map(is_outdated, measured_alike(new.sweep, old).values()))
