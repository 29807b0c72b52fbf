import numpy as np
import pytest

import mcgui
from mcgui.core.errors import InputError
from mcgui.core.random import Purpose, uniforms
from mcgui.runs.starting import new_run
from mcgui.storage.exports import with_run_axis
from mcgui.storage.weights import load_policy, write_weights
from tests.analysis.test_inspection import check_steps, watched
from tests.reference import networks
from tests.reference.episodes import record_episodes
from tests.small_runs import finished, small

LIKE_THE_ZOO = {"n": 1, "warm_up": 21, "update_every": 7, "updates_per_round": 3, "target_steps": 10}
LIKE_THE_ZOO |= {"inputs": "raw", "value_scale": 1, "gradient_limit": 1}


def small_dqn(**keys):
    return small("dqn").changed({"run.episodes": 8} | {f"learner.{name}": value for name, value in keys.items()})


def naive_dqn(config, weights):
    low, high = np.array(config.env.plane.low), np.array(config.env.plane.high)

    def inputs(*state):
        return np.array(state) if config.learner.inputs == "raw" else 4 * (state - low) / (high - low) - 2

    return networks.Dqn(config.learner, weights.values(), inputs, config.learner.value_scale)


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"n": 1, "hidden": 7, "batch_size": 1, "update_every": 1, "memory": 3},
        {"updates_per_round": 2, "update_every": 5, "target_every": 3, "value_scale": 3},
        LIKE_THE_ZOO,
    ],
    ids=["usual", "tiny", "copies within rounds", "like the zoo"],
)
@pytest.mark.parametrize("choice", ["after", "before"])
def test_dqn_matches_the_reference(keys, choice):
    """The reference lives through the same episodes and replays the same places in its own memory."""
    config = small_dqn(step_size=0.003, step_size_decay=0.9, epsilon_decay=0.8, choice=choice, **keys)
    settings, run, episodes = config.learner, new_run(config), record_episodes(new_run(config))
    naive, errors = naive_dqn(config, run.weights()), []
    draws = iter(uniforms(run.seed, Purpose.REPLAY, 500 * settings.batch_size).reshape(500, -1))
    for number, episode in enumerate(episodes):
        for end in range(1, episode.T + 1):
            run.advance(1)
            if end == 1 or choice == "after":
                episode.choose(end - 1, naive.forward(naive.layers, episode.S[end - 1])[0], tolerance=1e-4)
            if choice == "before" and not episode.is_goal(end):
                episode.choose(end, naive.forward(naive.layers, episode.S[end])[0], tolerance=1e-4)
            for start in range(end):
                if start == end - settings.n or (end == episode.T and start > end - settings.n):
                    naive.remember(episode, start, end)
            if settings.target_steps and run.step % settings.target_steps == 0:
                naive.target = naive.layers
            is_ready = run.step > settings.warm_up and naive.stored >= settings.batch_size
            if is_ready and run.step % settings.update_every == 0:
                for _ in range(settings.updates_per_round):
                    drawn = (next(draws) * len(naive.memory)).astype(int)
                    errors.extend(naive.errors(naive.layers, drawn))
                    naive.replay(drawn, settings.step_size * 0.9**number)
    for layer, expected in zip(run.weights().values(), naive.layers, strict=True):
        np.testing.assert_allclose(layer, expected, rtol=0, atol=2e-5)
    in_warm_up = run.rows["steps"].cumsum() <= settings.warm_up
    assert run.rows["epsilon"] == pytest.approx(np.where(in_warm_up, 1, settings.epsilon * 0.8 ** np.arange(8)))
    assert {episode.terminated for episode in episodes} == {True, False}
    assert min(np.abs(errors)) < 1 < max(np.abs(errors))  # Both parts of the Huber loss.
    if settings.gradient_limit:
        assert min(naive.lengths) < settings.gradient_limit < max(naive.lengths)


def test_the_references_gradient_is_the_slope_of_the_huber_loss():
    run = new_run(small("dqn"))
    naive, episode, drawn = naive_dqn(run.config, run.weights()), record_episodes(run)[0], range(5)
    for start in drawn:
        naive.remember(episode, start, start + 1)
    direction = [np.random.default_rng(0).normal(size=layer.shape) for layer in naive.layers]
    ahead, behind = (
        naive.loss([layer + step * move for layer, move in zip(naive.layers, direction, strict=True)], drawn)
        for step in (1e-7, -1e-7)
    )
    assert sum(map(np.vdot, naive.gradient(drawn), direction)) == pytest.approx((ahead - behind) / 2e-7, rel=1e-5)


def test_the_warm_up_acts_at_random_and_learns_nothing_until_its_very_step():
    config = small_dqn(epsilon=0, warm_up=45, update_every=1)
    run = new_run(config)
    first = run.weight_store.flat(0)
    run.advance(45)
    assert np.array_equal(run.weight_store.flat(0), first)
    assert (np.bincount(run.agent.memory["action"][: run.agent.counts.stored], minlength=3) > 3).all()
    assert run.machine.latest_step().epsilon == 1
    run.advance(1)
    assert run.machine.latest_step().epsilon == 0
    assert not np.array_equal(run.weight_store.flat(0), first)
    run.advance()
    assert np.array_equal(run.weight_store.flat(0), finished(config).weight_store.flat(0))


def test_the_inspector_explains_the_warm_up_and_whole_rounds():
    timeline = watched(small_dqn(**LIKE_THE_ZOO), 5)
    timeline.seek(4)
    inspection = timeline.watched.inspect()
    assert "warm-up" in inspection.derivation.notes[0]
    assert [row[0] for row in inspection.choices[0].rows] == ["S"]
    assert check_steps(watched(small_dqn(**LIKE_THE_ZOO), 0), 50)


@pytest.mark.parametrize("keys", [{"inputs": "raw"}, {"value_scale": 2}], ids=str)
def test_exported_weights_keep_their_scaling(keys, tmp_path):
    config, path = small_dqn(**keys), tmp_path / "weights.npz"
    run = finished(config)
    write_weights(path, config, with_run_axis(run.weights()))
    naive, policy, states = naive_dqn(config, run.weights()), load_policy(path), run.plane.grid(5).reshape(-1, 2)
    values = np.array([naive.forward(naive.layers, state)[0] for state in states])
    np.testing.assert_allclose(run.action_values(states), values, atol=1e-5)
    assert list(map(policy, states)) == list(values.argmax(axis=1))
    with pytest.raises(InputError, match="do not fit"):
        mcgui.train(small_dqn(), weights=path)
