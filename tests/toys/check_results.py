"""The toys go through the layers above training, none of which knows them. test_toys.py runs this."""

import re

import numpy as np
import pytest

import mcgui
from mcgui.plots.snapshot import Snapshot
from mcgui.plots.views import all_plots
from mcgui.storage.saved_runs import capture, read_run, write_run
from mcgui.training.config import Config
from tests.small_runs import finished, result
from tests.watching import watched

KEYS = {"env.variant": "toy-raft", "learner.kind": "toy-softmax", "run.episodes": 40}
CAR_WORDS = re.compile(r"velocity|reverse|coast|throttle|\bcar\b", re.IGNORECASE)


def test_training_writes_results_that_can_be_used_again(tmp_path):
    trained = mcgui.train("sarsa", KEYS, runs=2, jobs=1, out=tmp_path)
    alone = finished(trained.config)
    assert np.array_equal(trained.runs[0].rows, alone.rows)
    assert len((tmp_path / "episodes.csv").read_text("utf-8").splitlines()) == 1 + 2 * 40
    assert list(tmp_path.rglob("*.png"))
    for path in [*tmp_path.rglob("*.csv"), *tmp_path.rglob("*.toml"), *tmp_path.rglob("*.md")]:
        assert not CAR_WORDS.findall(path.read_text("utf-8")), path
    assert mcgui.train(tmp_path / "config.toml", jobs=1).config == trained.config
    policy, states = mcgui.load_policy(next(tmp_path.rglob("*weights*.npz"))), alone.drive().path[:-1, :2]
    assert [policy(state) for state in states] == alone.action_values(states).argmax(axis=1).tolist()


def test_a_sweep_varies_the_toys_own_parameters(tmp_path):
    vary = {"learner.temperature": [0.1, 50], "env.current": [1, 2]}
    mcgui.sweep("sarsa", KEYS, vary=vary, runs=3, jobs=1, out=tmp_path)
    header, *cells = (tmp_path / "summary.csv").read_text("utf-8").splitlines()
    assert len(set(cells)) == 4 and "learner.temperature" in header and list(tmp_path.rglob("*.png"))


@pytest.mark.parametrize("learner", ["toy-softmax", "sarsa-lambda", "dqn", "lspi"])
def test_plots_speak_of_the_toy_problem(learner):
    timeline = watched(Config.of({"env.variant": "toy-raft", "learner.kind": learner}), 300)
    plots = {plot.key: plot for plot in all_plots(Snapshot(timeline.run, timeline.all_rows, series=timeline.series))}
    policy = plots["policy"].numbers()
    assert 2 < policy["Along"].min() < policy["Along"].max() < 12 and np.nanmax(policy["value"]) <= 1
    assert not CAR_WORDS.findall(str([(plot.title, plot.note, *plot.numbers()) for plot in plots.values()]))


def test_a_run_saved_in_mid_episode_goes_on_exactly(tmp_path):
    config = Config.of(KEYS).with_edits([(20, "env.current", 2), (90, "learner.temperature", 2)])
    write_run(tmp_path / "a.mcgui", capture(watched(config, 41)))
    timeline, *_ = read_run(tmp_path / "a.mcgui")
    timeline.prepare()
    timeline.advance()
    assert result(timeline.run) == result(finished(config))
