"""Learning curves against figures that were not made with mcgui.

Tests that name a figure of Sutton and Barto use numbers read off that plot, to about 3%. All others are from
independent, plain implementations of the same rules, run on many seeds: a pair is their mean and its standard error.
"""

import numpy as np
import pytest

from mcgui.runs.starting import new_run
from mcgui.training.presets import preset
from tests.figures import assert_mean, assert_share, episode_steps, over, runs
from tests.small_runs import finished

SLOW, MEDIUM = {"learner.step_size": 0.1}, {"learner.step_size": 0.2}


@pytest.mark.parametrize(
    ("name", "keys", "early", "middle", "late"),
    [
        ("sarsa", SLOW, (567.5, 0.5), (208.2, 0.5), (137.2, 0.3)),
        ("sarsa", MEDIUM, (406.5, 0.3), (170.8, 0.5), (127.3, 0.3)),
        ("sarsa", {}, (282.8, 0.3), (141.9, 0.5), (118.0, 0.2)),
        ("n-step-sarsa", {}, (238.0, 0.9), (119.5, 1.2), (110.4, 0.5)),
        ("sarsa-exploring", {}, (348.8, 0.4), None, (138.0, 0.3)),
    ],
    ids=str,
)
def test_sarsa(name, keys, early, middle, late):
    steps = episode_steps(name, 100, keys)
    assert steps.shape == (100, 500)
    for episodes, figure in [((1, 50), early), ((91, 100), middle), ((401, 500), late)]:
        if figure:
            assert_mean(over(steps, *episodes), *figure)


@pytest.mark.parametrize(
    ("name", "keys", "figures"),
    [
        ("sarsa", SLOW, (280, 207, 165, 136)),
        ("sarsa", MEDIUM, (210, 168, 141, 125)),
        ("sarsa", {}, (165, 141, 133, 118)),
        ("n-step-sarsa", {}, (129, 120, 116, 109)),
    ],
    ids=str,
)
def test_the_books_figures_10_2_and_10_3(name, keys, figures):
    steps = episode_steps(name, 100, keys)
    for episode, figure in zip((50, 100, 200, 475), figures, strict=True):
        assert_mean(over(steps, episode - 5, episode + 5), figure, reading=0.03 * figure)


@pytest.mark.parametrize(
    ("n", "step_size", "best"), [(1, 1.32, 230), (2, 1.0, 227), (4, 0.87, 222), (8, 0.57, 227), (16, 0.33, 234)]
)
def test_the_books_figure_10_4(n, step_size, best):
    at_best, at_half = (
        over(episode_steps("sarsa", 50, {"learner.n": n, "learner.step_size": size, "run.episodes": 50}), 1, 50)
        for size in (step_size, step_size / 2)
    )
    assert_mean(at_best, best, reading=0.03 * best)
    assert at_half.mean() > at_best.mean()


def test_large_n_times_step_size_diverges():
    assert {run.outcome for run in runs("sarsa", 5, {"learner.n": 16, "learner.step_size": 2})} == {"diverged"}


def test_the_largest_cost_to_go():
    config = preset("sarsa").config.changed({"learner.step_size": 0.3, "run.episodes": 9000})
    grid, largest = np.meshgrid(np.linspace(-1.2, 0.5, 40), np.linspace(-0.07, 0.07, 40)), []
    for seed in range(20):
        run = new_run(config, seed)
        for stop in [{"steps": 428}, *({"rows": episode} for episode in (12, 104, 1000, 9000))]:
            run.advance(**stop)
            largest.append(-run.action_values(np.stack(grid, axis=-1)).max(axis=-1).min())
    for values, figure in zip(np.reshape(largest, (20, 5)).T, (5.6, 35.0, 81.7, 113.7, 116.6), strict=True):
        assert_mean(values, figure, 0.4)


@pytest.mark.parametrize(
    ("traces", "decay", "early", "late"),
    [
        ("replacing", 0, (2978, 10), (548, 4)),
        ("replacing", 0.3, (3086, 10), (518, 4)),
        ("replacing", 0.6, (3239, 11), (502, 4)),
        ("replacing", 0.9, (3422, 12), (362, 3)),
        ("replacing", 1, (3146, 35), (230, 3)),
        ("accumulating", 0, (2978, 10), (548, 4)),
        ("accumulating", 0.3, (2836, 9), (472, 3)),
        ("accumulating", 0.6, (2670, 8), (422, 3)),
        ("accumulating", 0.9, (2477, 7), (220, 2)),
    ],
    ids=str,
)
def test_tabular_q_lambda(traces, decay, early, late):
    steps = episode_steps("q-lambda", 50, {"learner.traces": traces, "learner.trace_decay": decay})
    assert_mean(over(steps, 1, 10), *early)
    assert_mean(over(steps, 91, 100), *late)


def test_accumulating_traces_that_never_fade_sometimes_diverge():
    results = list(runs("q-lambda", 500, {"learner.traces": "accumulating", "learner.trace_decay": 1}))
    diverged = [run.outcome == "diverged" for run in results]
    assert_share(diverged, 0.05)
    assert_share([run.rows["steps"][90:].mean() < 260 for run in results if run.outcome == "finished"], 0.5)


def test_a_table_of_200_bins_learns_slowly():
    assert_mean(over(episode_steps("q-lambda", 10, {"features.bins": 200}), 91, 100), 5500, reading=400)


def test_a_table_of_2000_bins_learns_nothing():
    results = [(run.rows, run.q.weights.nbytes) for run in runs("q-lambda", 3, {"features.bins": 2000})]
    rows = np.concatenate([rows for rows, _ in results])
    assert_mean(rows["steps"], 35_000, reading=500)
    assert_share(rows["reached_goal"], 0.92)
    assert {round(size / 1e6, 3) for _, size in results} == {96}


@pytest.mark.parametrize(
    ("name", "early", "late", "on_a_table"),
    [
        ("q-learning", (298.1, 0.4), (151.5, 0.4), (1275, 9)),
        ("expected-sarsa", (302.0, 0.3), (143.9, 0.3), (1283, 8)),
    ],
)
def test_methods_that_choose_after_the_update(name, early, late, on_a_table):
    steps = episode_steps(name, 100)
    assert_mean(over(steps, 1, 50), *early)
    assert_mean(over(steps, 451, 500), *late)
    table = {"features.kind": "table", "features.bins": 20, "learner.step_size": 0.5, "run.episodes": 50}
    assert_mean(over(episode_steps(name, 100, table), 1, 50), *on_a_table)
    assert episode_steps(name, 100, table | {"learner.choice": "before"}).mean() < 0.8 * on_a_table[0]


def test_sarsa_lambda():
    assert_mean(over(episode_steps("sarsa-lambda", 100), 1, 500), 119.3, reading=0.05)
    best = {"learner.trace_decay": 0.95, "learner.step_size": 1.2, "run.episodes": 50}
    assert_mean(over(episode_steps("sarsa-lambda", 100, best), 1, 50), 180, reading=5)


def test_sarsa_lambda_on_the_fourier_basis():
    assert_mean(over(episode_steps("fourier", 50), 1, 200), 184, reading=0.5)


@pytest.mark.parametrize("name", ["q-learning", "expected-sarsa", "true-online-sarsa"])
def test_the_other_presets_learn_to_drive(name):
    assert over(episode_steps(name, 5), 401, 500).max() < 200


def test_the_linear_network():
    reached = np.array([run.rows["reached_goal"] for run in runs("neural-q", 80)])
    first = reached.argmax(axis=1) + 1
    for episode, share in [(975, 0.25), (1012, 0.5), (1040, 0.75)]:
        assert_share(first <= episode, share, reading=0)
    assert_mean([row[episode:].mean() for row, episode in zip(reached, first, strict=True)], 0.298, 0.004)


@pytest.mark.parametrize(("hidden", "ever", "solved"), [(50, 0.20, 0.07), (100, 0.14, 0.06)])
def test_shaping_solves_the_task_on_few_seeds(hidden, ever, solved):
    reached = np.array([run.rows["reached_goal"] for run in runs("neural-q-shaped", 400, {"learner.hidden": hidden})])
    assert_share(reached.any(axis=1), ever)
    assert_share(reached[:, -100:].mean(axis=1) > 0.9, solved)


def test_the_shaped_preset_opens_on_a_seed_that_works():
    assert finished(preset("neural-q-shaped").config).rows["reached_goal"][-100:].mean() > 0.9
