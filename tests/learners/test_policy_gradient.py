"""Actor-critic, REINFORCE and Double Q-learning: against naive references, and by hand."""

import numpy as np
import pytest

from mcgui.runs.checkpoints import Checkpoint
from mcgui.runs.starting import new_run
from mcgui.runs.timeline import Timeline
from mcgui.storage.saved_runs import capture, read_run, write_run
from mcgui.training.config import Config
from mcgui.training.presets import preset
from tests.figures import GAUSSIAN_DEFAULTS
from tests.reference import policy_gradient as reference
from tests.reference.episodes import record_episodes
from tests.reference.features import KINDS, features_of
from tests.small_runs import finished, result, small


def assert_follows(config, rule, note=None):
    """`note` reads what else the reference must know of each step, from a twin of the run."""
    run, twin, features = new_run(config), new_run(config), features_of(config)
    weights = run.weights()
    episodes = record_episodes(run)
    for episode in episodes:
        notes = [[twin.advance(1) or note(twin) for _ in range(episode.T)]] if note else []
        rule(config.learner, features, *weights.values(), episode, *notes)
    assert run.outcome == "finished"
    for name, array in run.weights().items():
        np.testing.assert_allclose(array, weights[name], rtol=0, atol=1e-10 * np.abs(array).max())
    return episodes


@pytest.mark.parametrize("features", KINDS)
@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        ("actor-critic", {"learner.trace_decay": 0}),
        ("actor-critic", {"learner.initial_value": 3}),
        ("actor-critic", {"learner.discount_updates": False}),
        ("reinforce", {"learner.actor_step_size": 0.003, "learner.discount_updates": False}),
        ("reinforce", {"learner.actor_step_size": 0.003}),
        ("reinforce", {"learner.actor_step_size": 0.003, "learner.baseline": False}),
    ],
    ids=str,
)
def test_softmax_learners_match_the_reference(kind, keys, features):
    episodes = assert_follows(small(f"{kind}/{features}").changed(keys), getattr(reference, kind.replace("-", "_")))
    assert {episode.terminated for episode in episodes} == {True, False}


@pytest.mark.parametrize("features", KINDS)
@pytest.mark.parametrize("discounted", [True, False])
def test_the_gaussian_gradient_uses_the_draw_and_the_car_gets_it_clipped(features, discounted):
    keys = {"learner.sigma": 0.9, "learner.discount_updates": discounted}
    config = small(f"actor-critic/{features}@continuous").changed(keys)
    episodes = assert_follows(config, reference.actor_critic, lambda run: float(run.agent.actor.latest["drawn"]))
    throttles = np.concatenate([episode.A for episode in episodes])
    assert (throttles.min(), throttles.max()) == (-1, 1)


@pytest.mark.parametrize("features", KINDS)
def test_double_q_matches_the_reference(features):
    def coin(run):
        return run.machine.updates[["heads", "best"]][0].tolist()

    assert_follows(small(f"double-q/{features}"), reference.double_q, coin)


@pytest.mark.parametrize("kind", ["actor-critic", "reinforce"])
def test_episodes_longer_than_the_trail_match_the_reference(kind):
    config = Config.of({"learner.kind": kind, "env.max_steps": 1500, "env.force": 1e-4, "run.episodes": 2})
    # The reference is handed its actions, so under large steps its policy would amplify rounding.
    config = config.changed({"learner.actor_step_size": config.learner.actor_step_size / 10})
    assert assert_follows(config, getattr(reference, kind.replace("-", "_")))[0].T == 1500


@pytest.mark.parametrize("kind", ["actor-critic", "reinforce"])
@pytest.mark.parametrize(("mistake", "error"), [(False, -1 + 8 / 2 - 8), (True, -1 - 8)])
def test_one_step_to_the_limit_by_hand(kind, mistake, error):
    keys = {"step_size": 0.5, "actor_step_size": 0.3, "discount": 0.5, "initial_value": 8, "limit_is_terminal": mistake}
    keys = {f"learner.{name}": value for name, value in (keys | {"kind": kind}).items()}
    run = finished(
        Config.of(keys | {"features.kind": "table", "features.bins": 1, "env.max_steps": 1, "run.episodes": 1})
    )
    taken = np.arange(3) == run.episode_so_far().path[0, 2]
    assert run.weights()["critic"][0] == pytest.approx(8 + error / 2)
    assert run.weights()["actor"][0] == pytest.approx(0.3 * error * (taken - 1 / 3))
    assert run.rows["entropy"] == pytest.approx(np.log(3))


@pytest.mark.parametrize("kind", ["actor-critic", "reinforce"])
def test_a_schedule_moves_both_step_sizes(kind):
    config = small(f"{kind}/tiles").changed({"learner.step_size_episodes": 2})
    early, late = finished(config.changed({"run.episodes": 2})), finished(config)
    for name, array in early.weights().items():
        assert array.any()
        np.testing.assert_allclose(late.weights()[name], array, atol=1e-12)


@pytest.mark.parametrize("pair", ["actor-critic/tiles", "actor-critic/tiles@continuous"])
@pytest.mark.parametrize("discounted", [True, False])
def test_the_inspector_shows_the_factor_only_if_it_is_used(pair, discounted):
    run = new_run(small(pair).changed({"learner.discount_updates": discounted}))
    run.advance(3)
    score = next(each for each in run.report_step(np.arange(1), np.zeros(1)).derivation.equations if each.name == "g")
    assert score.terms.get("I") == (pytest.approx(0.95**2) if discounted else None)


@pytest.mark.parametrize(("discounted", "low", "high"), [(True, -1, 0), (False, 90, 100)])
def test_the_factor_decides_whether_the_continuous_car_learns_with_a_discount(discounted, low, high):
    keys = {"learner.discount": 0.99, "learner.discount_updates": discounted}
    assert low < finished(preset("continuous-actor-critic").config.changed(keys)).metrics()["greedy_return"] < high


def test_actions_are_drawn_with_their_probabilities():
    keys = {"learner.kind": "reinforce", "features.kind": "table", "features.bins": 1, "env.force": 0}
    chances = np.array([0.2, 0.1, 0.7])
    run = new_run(Config.of(keys), start={"actor": np.log([chances]) + 800, "critic": np.zeros((1, 1))})
    run.advance(1000)
    counts = np.bincount(run.episode_so_far().path[:-1, 2].astype(int))
    assert run.probabilities((-0.5, 0)) == pytest.approx(chances)
    assert (np.abs(counts - 1000 * chances) < 4 * np.sqrt(1000 * chances * (1 - chances))).all()
    assert set(run.drive().path[:-1, 2]) == {2}


def test_the_problem_decides_which_actor_critic_it_is():
    softmax = preset("actor-critic").config
    gaussian = preset("continuous-actor-critic").config.changed(GAUSSIAN_DEFAULTS)
    assert softmax.changed({"env.variant": "continuous"}) == gaussian
    assert gaussian.changed({"env.variant": "textbook"}) == softmax
    assert Config.of({"env.variant": "continuous"}).changed({"learner.kind": "actor-critic"}) == gaussian
    assert Config.of({"learner.kind": "actor-critic"}) == softmax


def test_a_checkpoint_holds_only_the_steps_that_reinforce_has_made():
    sizes = []
    for limit in (200, 10_000_000):
        run = new_run(preset("reinforce").config.changed({"env.max_steps": limit}))
        run.advance(100)
        sizes.append(Checkpoint.of(run).size)
    assert sizes[0] == sizes[1]


def test_reinforce_follows_a_step_limit_that_is_raised_in_mid_episode(tmp_path):
    config = preset("reinforce").config.changed({"env.max_steps": 50, "env.force": 1e-4, "run.episodes": 2})
    timeline = Timeline(config)
    timeline.prepare()
    timeline.advance(30)
    timeline.edit({"env.max_steps": 3000})
    timeline.advance(2000)
    write_run(tmp_path / "run.mcgui", capture(timeline))
    whole = result(finished(config.changed({"env.max_steps": 3000})))
    for each in (timeline, read_run(tmp_path / "run.mcgui")[0]):
        each.advance()
        assert result(each.run) == whole
        each.seek(10)
        each.advance()
        assert result(each.run) == whole
