import gc
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import mcgui
from mcgui import InputError
from mcgui.core.capabilities import Has
from mcgui.plots.model import Line
from mcgui.sweeps import blocks
from mcgui.sweeps.figures import draw_comparison
from mcgui.sweeps.files import load_sweep
from mcgui.sweeps.measures import quantities_for
from mcgui.sweeps.plan import FigureSpec
from mcgui.sweeps.scheduler import Scheduler
from tests.sweeps import SHORT, STEP_SIZES, fingerprint, short_sweep


def test_results_are_in_the_sweeps_order_whichever_run_ended_first():
    made = short_sweep()
    last = max(made.results)
    assert list(Scheduler(made.sweep, {last: made.results[last]}).run(2).results) == sorted(made.results)


def test_each_run_is_the_one_that_train_makes():
    result = short_sweep(seed=7)
    for runs, step_size in zip(result.runs, STEP_SIZES["learner.step_size"], strict=True):
        trained = mcgui.train("sarsa", SHORT | {"learner.step_size": step_size}, runs=4, seed=7)
        assert [(run.seed, run.rows.tobytes()) for run in runs] == [
            (run.seed, run.rows.tobytes()) for run in trained.runs
        ]
    assert result.summary()["mean"][1] == pytest.approx(trained.curves().mean())
    assert result.scores("final-steps")[1].tolist() == trained.curves()[:, -1].tolist()


def test_zero_jobs_are_refused_on_an_executor_too():
    with ThreadPoolExecutor(1) as pool, pytest.raises(mcgui.InputError, match="jobs cannot be 0"):
        short_sweep(jobs=0, executor=pool)


def test_results_do_not_depend_on_who_makes_them():
    with ThreadPoolExecutor(3) as pool:
        results = [short_sweep(runs=30, **how) for how in ({"jobs": 1}, {"jobs": 5}, {"executor": pool})]
    assert fingerprint(results[0]) == fingerprint(results[1]) == fingerprint(results[2])
    assert results[0].summary()["low"].tolist() == results[1].summary()["low"].tolist()


@pytest.mark.parametrize(
    ("source", "changes", "vary", "metric"),
    [
        ("lspi", {"learner.samples": 600}, {"learner.discount": [0.98, 0.99]}, "greedy_steps"),
        ("baird-td", {"run.steps": 3000}, {"learner.discount": [0.5, 0.99]}, "rms_ve"),
    ],
)
def test_batch_and_baird_runs_are_judged_by_their_metrics(source, changes, vary, metric):
    result = mcgui.sweep(source, changes, vary=vary, runs=2)
    assert result.scores()[1].tolist() == [run.metrics[metric] for run in mcgui.train(source, changes, runs=2).runs]
    assert [plot.key for plot in result.plots()] == ["curves", "sensitivity", "distribution", "differences"]


def test_the_greedy_policy_is_driven_only_when_it_is_the_measure():
    assert short_sweep().runs[0][0].metrics == {}
    assert np.isfinite(short_sweep(measure="greedy-steps").scores()).all()


def test_diverged_and_cut_off_runs_are_counted_and_get_no_score():
    result = mcgui.sweep(
        "sarsa", {"run.episodes": 10, "run.steps": 9000}, vary={"learner.step_size": [0.01, 0.5, 50]}, runs=4
    )
    table = result.summary()
    assert (table["runs"].tolist(), table["scored"].tolist()) == ([4, 4, 4], [0, 4, 0])
    assert (table["cut_off"].tolist(), table["diverged"].tolist()) == ([4, 0, 0], [0, 0, 4])
    assert np.isnan(table["mean"]).tolist() == np.isnan(table["median"]).tolist() == [True, False, True]
    assert "4 diverged, 4 cut off" in " ".join(result.findings())
    assert "4 diverged" in draw_comparison(result, FigureSpec(view="distribution")).plot.x.ticks[2]


def test_a_budget_of_steps_alone_still_gives_scores():
    result = mcgui.sweep("sarsa", {"run.steps": 5000}, runs=3)
    assert result.scores()[0].tolist() == [run.rows["steps"].mean() for run in result.runs[0]]


def test_a_curve_turns_dashed_where_the_first_run_ends():
    result = mcgui.sweep("sarsa", {"run.steps": 8000}, runs=8)
    lengths = [len(run.rows) for run in result.runs[0]]
    solid, dashed = draw_comparison(result, FigureSpec()).plot.of_type(Line)
    assert (solid.x[-1], dashed.x[-1], dashed.dashed) == (min(lengths), max(lengths), True)
    assert solid.y[2] == pytest.approx(np.mean([run.rows["steps"][2] for run in result.runs[0]]))


def test_curves_by_step_and_in_blocks_agree_with_the_episodes():
    group, quantities = mcgui.sweep("sarsa", {"run.episodes": 40}, runs=3).by_cell[0], quantities_for(Has.EPISODES)
    steps = group.runs[1].rows["steps"]
    x, lengths = group.by_step(quantities["steps"], 50)
    going = x <= steps.sum()
    assert lengths[1, going].tolist() == np.repeat(steps, steps)[x[going] - 1].tolist()
    assert group.by_step(quantities["successes"], 50)[1][1, going].tolist() == [
        sum(steps.cumsum() <= t) for t in x[going]
    ]
    ends = group.by_row(quantities["successes"], 8)[0]
    assert group.by_row(quantities["steps"], 8)[1][1].tolist() == [block.mean() for block in np.split(steps, ends[:-1])]


def test_the_gap_is_to_the_optimum_and_differences_are_paired():
    result = short_sweep()
    table, scores = result.summary(reference=0), result.scores()
    assert table["mean"] - table["gap_to_optimum"] == pytest.approx(97.7, abs=0.1)
    assert table["difference"].tolist() == pytest.approx([0, (scores[1] - scores[0]).mean()])
    assert table["difference_low"][1] < table["difference"][1] < table["difference_high"][1]


@pytest.mark.parametrize(("values", "at_edge"), [([0.05, 0.1, 0.3], True), ([0.05, 1, 50], False)])
def test_it_says_when_the_best_value_is_at_the_edge(values, at_edge):
    findings = " ".join(short_sweep(vary={"learner.step_size": values}).findings())
    assert ("α = 0.3, lies at the edge of its range: a higher one" in findings) == ("edge" in findings) == at_edge


def test_one_failing_run_does_not_end_the_sweep(monkeypatch, tmp_path):
    run_to_end = blocks.run_to_end

    def failing(config, seed, *others, **options):
        if seed == 2 and config.learner.step_size == 0.5:
            raise MemoryError("no room")
        return run_to_end(config, seed, *others, **options)

    with monkeypatch.context() as patch:
        patch.setattr(blocks, "run_to_end", failing)
        result = short_sweep(out=tmp_path, plots=False)
    assert (result.summary()["failed"].tolist(), result.summary()["scored"].tolist()) == ([0, 1], [4, 3])
    assert "Seed 2 failed: MemoryError: no room" in result.findings()
    assert fingerprint(short_sweep(out=tmp_path, plots=False)) == fingerprint(short_sweep())


def test_finished_runs_leave_no_weights_in_memory():
    changes = {"features.bins": 500, "run.episodes": 1, "env.max_steps": 50}
    mcgui.sweep("q-lambda", changes)
    gc.collect()
    tracemalloc.start()
    try:
        result = mcgui.sweep("q-lambda", changes, runs=40, jobs=1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(result.results) == 40
    assert peak < 6 * (500 * 500 * 3 * 8)


def test_a_chosen_seed_of_a_preset_is_not_used():
    assert load_sweep("neural-q-shaped").seed == 0
    assert load_sweep("neural-q-shaped", {"run.seed": 5}).seed == 5


def test_a_varied_kind_brings_its_values_but_those_that_were_set_stay():
    cells = load_sweep(
        "sarsa", {"env.max_steps": 777}, {"features.kind": "tiles,fourier", "env.variant": "gymnasium"}
    ).cells
    assert cells[0].config.learner.step_size == 0.5 > cells[1].config.learner.step_size
    assert {(cell.config.env.max_steps, cell.config.env.right_bound) for cell in cells} == {(777, 0.6)}


@pytest.mark.parametrize(
    ("key", "given", "values"),
    [
        ("learner.step_size", "0.1:0.5:3", [0.1, 0.3, 0.5]),
        ("learner.step_size", "0.01:1:5:log", [0.01, 0.0316, 0.1, 0.316, 1]),
        ("learner.step_size", "0,1; 0,25", [0.1, 0.25]),
        ("Learner.Step-Size", np.array([0.1, 0.2]), [0.1, 0.2]),
        ("learner.n", "1:4:7", [1, 2, 3, 4]),
        ("learner.n", "2.0, 8", [2, 8]),
        ("env.start", "[-0.6, -0.4],[-0.5, -0.5]", [(-0.6, -0.4), (-0.5, -0.5)]),
        ("learner.kind", "Sarsa,q_learning", ["sarsa", "q-learning"]),
    ],
)
def test_values_are_read_as_people_type_them(key, given, values):
    assert list(load_sweep("sarsa", vary={key: given}).axes.values()) == [values]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"vary": {"learner.stepsize": [1]}}, "Did you mean learner.step_size"),
        ({"vary": {"learner.epsilon": [0, 2]}}, "learner.epsilon cannot be 2"),
        ({"vary": {"learner.epsilon": "0,nan"}}, "learner.epsilon cannot be nan"),
        ({"vary": {"learner.step_size": "0.5/8"}}, "already divided"),
        ({"vary": {"learner.n": []}}, "has no values"),
        ({"vary": {"learner.n": [2, 2.0]}}, "n = 2 comes twice"),
        ({"vary": {"learner.n": "1:4"}}, "FROM:TO:COUNT"),
        ({"vary": {"learner.epsilon": "0:1:3:log"}}, "above zero"),
        ({"vary": {"learner.epsilon": "0:inf:3"}}, "two different numbers"),
        ({"vary": {"run.seed": [1, 2]}}, "cannot be varied"),
        ({"vary": {"learner.n": [1], "learner.epsilon": [0], "env.goal": [0.4], "env.noise": [0]}}, "3 keys at most"),
        ({"vary": ["learner.n"]}, "must be a table"),
        ({"vary": {"learner.n": range(1, 10**12)}}, "2,500"),
        ({"vary": {"learner.epsilon": "0:1:1e9"}}, "2,500"),
        ({"vary": {"learner.epsilon": "0:1:2000", "learner.step_size": "0.1:1:2000"}}, "limit is 2,500"),
        ({"vary": {"learner.epsilon": "0:1:100"}, "runs": 100_000}, "250,000"),
        ({"changes": {"run.episodes": 10**7}, "runs": 100}, "2 GiB"),
        ({"measure": "speed"}, "Unknown measure"),
        ({"keep_weights": True}, "Name a folder"),
        ({"source": ["sarsa", "baird-td"]}, "no common measure"),
        ({"source": {"compare": 3}}, "list of tables"),
        ({"source": {"figure": [{"key": "../up"}]}}, "figure.key"),
        ({"source": {"figure": [{"view": "pie"}]}}, "Unknown view"),
        ({"source": {"figure": [{"quantity": "joy"}]}}, "Unknown quantity"),
        ({"source": {"format": 99}}, "newer release"),
    ],
)
def test_bad_input_is_refused_before_any_run(arguments, words, monkeypatch):
    monkeypatch.delattr(blocks, "run_to_end")
    with pytest.raises(InputError, match=words):
        mcgui.sweep(**arguments)


def test_train_draws_the_mean_of_several_runs():
    result = mcgui.train("sarsa", SHORT, runs=3)
    mean = next(plot for plot in result.plots() if plot.key == "mean-curve").of_type(Line)[0]
    assert mean.y.tolist() == pytest.approx(result.curves().mean(axis=0).tolist())
