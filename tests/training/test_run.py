import numpy as np
import pytest

from mcgui.core.errors import InputError
from mcgui.learners.parts.online import TRAIL_LENGTH
from mcgui.runs.starting import new_run
from mcgui.training.presets import preset
from tests.reference.episodes import record_episodes
from tests.small_runs import finished, result, small

FAMILIES = ["sarsa/tiles", "fitted-q/gaussian", "tdc"]


@pytest.mark.parametrize("pair", FAMILIES)
def test_seeds_and_step_counts_may_be_any_kind_of_number(pair):
    run = new_run(small(pair), np.int64(3))
    run.advance(np.int32(2))
    run.advance(1e6)
    assert result(run) == result(finished(small(pair), 3))


def test_advancing_to_a_row_that_is_already_there_does_nothing():
    run = new_run(small("sarsa/tiles"))
    run.advance(rows=1)
    before = result(run), run.machine.latest_step()[:-1]
    run.advance(rows=1)
    assert (result(run), run.machine.latest_step()[:-1]) == before
    assert run.machine.latest_step().ends_episode and run.episode == 1


@pytest.mark.parametrize("episodes", [0, 1])
def test_advancing_by_no_steps_places_the_car_for_the_next_episode(episodes):
    run = new_run(preset("q-lambda").config)
    if episodes:
        run.advance(rows=episodes)
    before = result(run)
    run.advance(0)
    assert result(run) == before
    assert run.episode_so_far().path[:, :2].tolist() == [[-0.52, 0]]


def test_a_new_prediction_run_already_has_its_errors():
    assert new_run(preset("baird-td").config).metrics() == pytest.approx(
        {"rms_ve": 5.3184, "rms_pbe": 8.2214, "mean_rms_ve": 5.3184, "mean_rms_pbe": 8.2214}, abs=5e-5
    )


def test_the_table_and_the_visits_account_for_every_step():
    run = new_run(small("sarsa/tiles"))
    episodes = record_episodes(run)
    assert run.rows["return"] == pytest.approx([episode.R.sum() for episode in episodes])
    assert run.rows["steps"].sum() == run.visits.sum() == run.step
    x, v = np.concatenate([episode.S[:-1] for episode in episodes]).T
    counts = np.histogram2d(x, v - 1e-9, run.visits.shape, [(-1.2, -0.3), (-0.07, 0.07)])[0]
    assert np.array_equal(run.visits, counts)


def test_a_step_budget_stops_in_mid_episode():
    run = finished(preset("sarsa").config.changed({"run.steps": 428}))
    assert (run.step, run.row_count, run.outcome, run.progress) == (428, 0, "finished", 1)


def test_an_episode_longer_than_the_trail_shows_its_end():
    run = finished(preset("q-lambda").config.changed({"features.bins": 200, "run.steps": 1500}))
    position, velocity, _ = run.episode_so_far().path.T
    assert run.row_count == 0 and len(position) == TRAIL_LENGTH
    off_the_wall = position[1:] > -1.2
    assert np.diff(position)[off_the_wall] == pytest.approx(velocity[1:][off_the_wall])


def test_two_methods_on_one_seed_meet_the_same_starts():
    starts = [
        [episode.S[0] for episode in record_episodes(new_run(small(pair).changed({"env.noise": 0})))]
        for pair in ("sarsa/tiles", "neural-q")
    ]
    assert starts[0] == starts[1]


def test_greedy_metrics_are_twenty_even_starts_of_at_most_1000_steps():
    run = finished(preset("sarsa").config)
    drives = [run.drive((start, 0.0)) for start in np.linspace(-0.6, -0.4, 20)]
    assert run.metrics() == {
        "greedy_steps": np.mean([drive.steps for drive in drives]),
        "greedy_success": np.mean([drive.reached_goal for drive in drives]),
        "greedy_return": np.mean([drive.episode_return for drive in drives]),
    }
    stuck = new_run(run.config.changed({"env.force": 0}))
    assert stuck.metrics() == {"greedy_steps": 1000, "greedy_success": 0, "greedy_return": -1000}


def test_greedy_metrics_obey_the_step_limit():
    run = finished(preset("sarsa").config)
    needed = np.array([run.drive((start, 0.0)).steps for start in np.linspace(-0.6, -0.4, 20)])
    assert needed.min() < needed.max() < 1000
    for limit in (needed.min() - 1, needed.min(), needed.max() - 1, needed.max()):
        limited = new_run(run.config.changed({"env.max_steps": limit, "env.goal_reward": 5}), start=run.weights())
        steps, success = np.minimum(needed, limit).mean(), (needed <= limit).mean()
        expected = {"greedy_steps": steps, "greedy_success": success, "greedy_return": 6 * success - steps}
        assert limited.metrics() == pytest.approx(expected)


def test_a_long_prediction_run_keeps_few_rows_and_ends_with_the_present_step():
    steps = finished(preset("baird-on-policy").config.changed({"run.steps": 1_000_003})).rows["step"]
    assert steps[:1001].tolist() == list(range(1001))
    assert (np.diff(steps) > 0).all() and steps[-1] == 1_000_003 and len(steps) < 6000


@pytest.mark.parametrize("weights", [{}, {"weights": np.zeros(5)}, {"weights": np.array(["a"] * 8)}])
def test_weights_that_do_not_fit_are_refused(weights):
    with pytest.raises(InputError, match=r"needs weights of shape \(8,\)"):
        new_run(small("td"), start=weights)


@pytest.mark.parametrize("pair", FAMILIES)
def test_a_run_that_counts_no_visits_learns_the_same_through_a_live_edit(pair):
    config = small(pair)
    config = config.with_edits([(2, "learner.step_size", 0.001)] if "learner.step_size" in config.flat() else [])
    counted, uncounted = finished(config), new_run(config)
    uncounted.stop_counting_visits()
    uncounted.advance()
    assert uncounted.rows.tobytes() == counted.rows.tobytes()
    assert all(np.array_equal(uncounted.weights()[name], each) for name, each in counted.weights().items())
