import re

import numpy as np
import pytest

from mcgui.core.errors import InputError
from mcgui.envs.own_chain import MAX_ACTIONS, MAX_FEATURES, MAX_STATES
from mcgui.runs.starting import new_run
from mcgui.storage.configs import load_config, parse_assignments, preset_and_changes, set_arguments, write_config
from mcgui.training.config import Config

TWO_ACTIONS = [[[0, 1], [0, 0.5]], [[1, 0], [0, 1]]]


def chain(transitions=TWO_ACTIONS, **keys):
    named = {name.replace("__", ".") if "__" in name else f"env.{name}": value for name, value in keys.items()}
    return Config.of({"env.variant": "chain", "env.transitions": transitions, "learner.kind": "td"} | named)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"transitions": [[[0, 1], [0.6, 0.5]]]}, "env.transitions[1][2] (action 1, state 2) add up to 1.1"),
        ({"transitions": [[[0, 1], [0, 1.5]]]}, "env.transitions[1][2][2] cannot be 1.5"),
        ({"transitions": [[[0, 1], [0]]]}, "env.transitions[1][2] (action 1, state 2) has a length of 1. It needs 2"),
        ({"transitions": []}, "env.transitions is empty"),
        ({"transitions": np.zeros((1, 51, 51))}, "The limit is 50"),
        ({"rewards": [[0, 0]]}, "env.rewards has a length of 1. It needs 2: a row for each action"),
        ({"features": [[1, 2], [1]]}, "env.features[2] (state 2) has a length of 1"),
        ({"behaviour": [[0.5, 0.5], [0.33, 0.66]]}, "env.behaviour[2] (state 2) add up to 0.99"),
        ({"start": [0, 0]}, "env.start add up to 0"),
        ({"behaviour": [[1, 0], [1, 0]], "target": [[1, 0], [0, 1]]}, "env.target[2] (state 2) takes action 2"),
        ({"target": [[1, 0], [0, 1]], "learner__discount": 1}, "no way to end from state 1"),
        ({"learner__initial_weights": [1, 2, 3]}, "has 3 numbers. It needs 2"),
        (
            {"rewards": [[0, 0], [0, 1]], "learner__discount": 1, "learner__kind": "q-learning"},
            "collect rewards for ever",
        ),
    ],
)
def test_a_bad_chain_is_refused_by_its_row(keys, message):
    with pytest.raises(InputError, match=re.escape(message)):
        chain(**keys)


@pytest.mark.parametrize(
    ("transitions", "start", "shares"),
    [
        ([[0, 1, 0], [1, 0, 0], [0, 0, 1]], [1, 0, 0], [0.5, 0.5, 0]),
        ([[0, 0.25, 0.75], [0, 1, 0], [0, 0, 1]], [1, 0, 0], [0, 0.25, 0.75]),
        ([[0, 0.5, 0], [0, 0, 0], [1, 0, 0]], [1, 0, 0], [2 / 3, 1 / 3, 0]),
    ],
    ids=["periodic, and a state out of reach", "two closed classes", "episodes"],
)
def test_shares_of_visits(transitions, start, shares):
    assert chain([transitions], start=start).learned_chain.shares == pytest.approx(shares, abs=0)


def test_a_state_out_of_reach_need_not_end():
    config = chain([[[0.5, 0], [0, 1]]], rewards=[[1, 1]], start=[1, 0], learner__discount=1)
    assert new_run(config).metrics()["rms_ve"] == pytest.approx(2)


def test_undiscounted_q_learning_allows_an_action_that_only_wastes_time():
    config = chain(rewards=[[-1, -1], [-1, -1]], learner__discount=1, learner__kind="q-learning")
    assert new_run(config).true_values == pytest.approx([-3, -2])


def test_the_largest_chain_survives_a_file_and_a_command(tmp_path):
    rng, states, actions = np.random.default_rng(0), MAX_STATES, MAX_ACTIONS
    policy = rng.dirichlet(np.ones(actions), states)
    transitions, features = rng.random((actions, states, states)) / 1e5, -rng.random((states, MAX_FEATURES)) / 1e5
    config = chain(transitions, features=features, behaviour=policy, target=policy, rewards=-policy.T)
    write_config(tmp_path / "chain.toml", config)
    assert load_config(tmp_path / "chain.toml") == config
    name, keys = preset_and_changes(config)
    assert load_config(name, parse_assignments(set_arguments(keys)[1::2])) == config


RELEASED = {
    "format": 1,
    "env": {"variant": "baird", "behaviour_solid": 1 / 7},
    "features": {},
    "learner": {"kind": "td", "initial_weights": [1.0] * 6 + [10.0, 1.0]},
}


@pytest.mark.parametrize("source", [None, RELEASED], ids=["saved", "released"])
def test_baird_keeps_its_pattern_when_a_loaded_configuration_gets_other_states(source, tmp_path):
    write_config(tmp_path / "saved.toml", load_config("baird-td"))
    run = new_run(load_config(source or tmp_path / "saved.toml", {"env.states": 4}))
    assert run.model.shares == pytest.approx([1 / 4] * 4)
    assert run.weights()["weights"].tolist() == [1, 1, 1, 10, 1]
    assert load_config("baird-td", {"env.behaviour_solid": "1/7"}).changed({"env.states": 4}).learned_chain.shares[
        -1
    ] == pytest.approx(1 / 7)
