"""An episode that was cut off is a bound, so nothing wins by being cut off sooner."""

import numpy as np
import pytest

import mcgui
from mcgui.analysis.chains import expected_update, is_stable
from mcgui.plots.model import Image
from mcgui.sweeps.comparison import Comparison
from mcgui.sweeps.figures import draw_comparison
from mcgui.sweeps.files import load_sweep
from mcgui.sweeps.plan import FigureSpec, RunId
from mcgui.sweeps.summary import findings, readable_summary, summary
from mcgui.training.presets import preset
from mcgui.training.runs import RunResult

LIMITS = {"env.max_steps": [50, 200, 1000]}


@pytest.fixture(scope="module")
def limited():
    return mcgui.sweep("sarsa", {"run.episodes": 50}, vary=LIMITS, runs=5)


def made_up(like, changes, vary, cells, measure="steps"):
    """One run a cell, from its episodes' steps (negative if cut off), the steps of an unfinished one, and metrics."""
    results = {}
    for cell, (steps, unfinished, metrics) in enumerate(cells):
        rows = np.zeros(len(steps), like.by_cell[0].rows.dtype)
        rows["steps"], rows["return"], rows["reached_goal"] = np.abs(steps), -np.abs(steps), np.greater(steps, 0)
        results[RunId(cell, 0)] = RunResult(0, "finished", int(rows["steps"].sum()) + unfinished, 1.0, rows, metrics)
    return Comparison(load_sweep("sarsa", changes, vary, measure), results, with_optimum=False)


@pytest.mark.parametrize("measure", ["steps", "return", "final-steps", "success"])
def test_the_cell_that_never_arrives_is_last(limited, measure):
    assert limited.standings(measure).ranking == [2, 1, 0]
    assert "edge" not in " ".join(limited.findings(measure))


def test_bounds_are_marked_and_are_never_ahead(limited):
    table, numbers = readable_summary(limited), limited.summary()
    assert table["Mean"][0] == "≥ 50.0" and readable_summary(limited, "return")["Mean"][0] == "≤ −50.0"
    assert np.isnan(numbers["gap_to_optimum"]).tolist() == [True, False, False]
    assert np.isnan(numbers["difference"]).tolist() == [True, True, False]
    assert np.isnan(limited.summary(reference=0)["difference"]).tolist() == [False, True, True]
    assert limited.findings()[0].startswith("Best: max steps = 1000, with a mean of at least")
    for view in ("curves", "sensitivity", "distribution"):
        assert "lower bound" in draw_comparison(limited, FigureSpec(view=view)).plot.note


def test_a_heat_map_gives_no_colour_to_being_cut_off_sooner():
    result = mcgui.sweep("sarsa", {"run.episodes": 20}, vary=LIMITS | {"learner.n": [1, 2]}, runs=2)
    colours = draw_comparison(result, FigureSpec(view="heat-map")).plot.of_type(Image)[0].values
    assert np.nanmin(colours) == result.summary()["mean"][result.standings().best]


def test_one_limit_for_all_ranks_by_the_means():
    changes = {"run.episodes": 150, "env.max_steps": 200}
    result = mcgui.sweep("sarsa", changes, vary={"learner.step_size": [0.001, 0.2, 0.5]}, runs=3)
    assert result.standings().ranking == np.argsort(result.summary()["mean"]).tolist() == [2, 1, 0]
    assert np.isfinite(result.summary()["difference"]).all()


def test_none_is_best_if_none_arrives():
    result = mcgui.sweep("sarsa", {"run.episodes": 3}, vary={"env.max_steps": [20, 40]}, runs=2)
    assert result.findings()[0].startswith("None is best") and "best" not in str(readable_summary(result))


def test_a_short_limit_does_not_win_by_fitting_the_step_budget():
    result = mcgui.sweep("sarsa", {"run.episodes": 50, "run.steps": 10_000}, vary=LIMITS, runs=3)
    assert result.standings().best == 2


def test_a_shorter_limit_still_wins_on_merit(limited):
    cells = [([100, 100, -200], 0, {}), ([900, 900, 900], 0, {})]
    result = made_up(limited, {"run.episodes": 3}, {"env.max_steps": [200, 1000]}, cells)
    assert result.standings().best == result.standings("return").best == 0


@pytest.mark.parametrize("measure", ["steps", "final-steps", "return", "success"])
def test_a_run_cannot_hide_being_trapped_when_its_steps_run_out(limited, measure):
    cells = [([200], 800, {}), ([300, 300, 300], 100, {}), ([], 1000, {})]
    result = made_up(limited, {"run.steps": 1000}, {"learner.n": [1, 2, 3]}, cells, measure)
    assert result.standings().ranking == [1, 0]
    assert readable_summary(result, "steps")["Mean"] == ["≥ 500.0", "300.0", "–"]


def test_greedy_drives_are_bounds_too(limited):
    drives = [(190.0, 0.2), (300.0, 1.0)]
    cells = [
        ([100], 0, {"greedy_steps": steps, "greedy_success": share, "greedy_return": -steps}) for steps, share in drives
    ]
    result = made_up(limited, {"run.episodes": 1}, {"env.max_steps": [200, 5000]}, cells, "greedy-steps")
    assert findings(result)[0] == "Best: max steps = 5000, with a mean of 300.0."
    assert summary(result)["success_rate"].tolist() == [0.2, 1.0]


def test_returns_in_different_rewards_come_with_a_warning():
    for vary, warned in (({"env.step_reward": [-1, -2]}, True), ({"learner.n": [1, 2]}, False)):
        result = mcgui.sweep("sarsa", {"run.episodes": 2}, vary=vary, measure="return")
        assert ("not on one scale" in " ".join(result.findings())) == warned


def test_success_covers_the_episodes_of_the_measure(limited):
    reached = np.array([[run.rows["reached_goal"] for run in runs] for runs in limited.runs])
    assert limited.summary()["success_rate"] == pytest.approx(reached.mean(axis=(1, 2)))
    assert limited.summary("final-steps")["success_rate"] == pytest.approx(reached[:, :, -5:].mean(axis=(1, 2)))


def test_eigenvalues_leave_out_the_step_size_and_stability_does_not():
    for step_size in (0.01, 0.3):
        config = preset("baird-td").config.changed({"learner.step_size": step_size})
        assert expected_update(config).growth_rate == pytest.approx(0.2393, abs=5e-5)
    on_policy = preset("baird-on-policy").config
    assert [is_stable(on_policy.changed({"learner.step_size": each})) for each in (0.01, 50)] == [True, False]
