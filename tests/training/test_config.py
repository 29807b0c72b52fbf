import re

import numpy as np
import pytest

from mcgui.core.errors import InputError
from mcgui.learners.parts.base import learner_kinds
from mcgui.training.config import MAX_EDITS, Config, Edit
from mcgui.training.presets import nearest_preset, preset, presets
from tests.small_runs import EVERY_PAIRING, kinds_of

SARSA = preset("sarsa").config
DECLARED = {
    (type(part), each.name): (config, each)
    for config in (Config.of(kinds_of(pair)) for pair in EVERY_PAIRING)
    for part in config.parts
    for each in part.parameters().values()
}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"learner.stepsize": 1}, ["Unknown key 'learner.stepsize'", "Did you mean learner.step_size?"]),
        ({"epsilon": 0.1}, ["Did you mean learner.epsilon?"]),
        ({"lerner.n": 2}, ["Did you mean learner.n?"]),
        ({"learner": 2}, ["Unknown key 'learner'"]),
        ({"": 2}, ["Unknown key"]),
        ({"features.bins": 20}, ["Unknown key 'features.bins'", "Allowed: features.tilings"]),
        ({"learner.kind": "sarsa-lamda"}, ["Did you mean sarsa-lambda?"]),
        ({"env.variant": "gym"}, ["Unknown env.variant 'gym'", "gymnasium"]),
        ({"features.offsets": "unifrom"}, ["Did you mean uniform?"]),
        ({"features.offsets": [1]}, ["features.offsets", "Allowed: asymmetric, uniform"]),
        ({"learner.epsilon": float("nan")}, ["learner.epsilon cannot be nan", "at least 0 and at most 1"]),
        ({"learner.epsilon": 1.5}, ["learner.epsilon cannot be 1.5", "at least 0 and at most 1"]),
        ({"learner.step_size": 0}, ["learner.step_size cannot be 0", "above 0"]),
        ({"learner.step_size": "0.5/8"}, ["already divided by the number of tilings", "write 0.5"]),
        ({"learner.epsilon": "3/2"}, ["learner.epsilon cannot be 3/2"]),
        ({"learner.epsilon": "1/0"}, ["learner.epsilon cannot be 1/0"]),
        ({"learner.epsilon": "1/2/3"}, ["learner.epsilon cannot be 1/2/3"]),
        ({"learner.n": "1/2"}, ["learner.n cannot be 1/2", "a whole number"]),
        ({"learner.epsilon_episodes": 5, "learner.epsilon_steps": 5}, ["both schedule", "Set one to 0"]),
        ({"learner.epsilon": ""}, ["learner.epsilon cannot be empty"]),
        ({"learner.n": 2.5}, ["learner.n cannot be 2.5", "a whole number"]),
        ({"run.episodes": "1,000"}, ["run.episodes", "ambiguous", "Write 1000."]),
        ({"run.episodes": "1,000,000"}, ["Write 1000000."]),
        ({"env.lagged": "maybe"}, ["env.lagged cannot be maybe", "true or false"]),
        ({"env.start": [-0.6, -0.5, -0.4]}, ["env.start", "2 numbers"]),
        ({"env.start": [-0.4, -0.6]}, ["env.start", "lower end must come first"]),
        ({"env.start": -1.3}, ["env.start cannot be -1.3", "at least -1.2"]),
        ({"env.start": [0, 0.55]}, ["env.start", "not before env.goal"]),
        ({"env.variant": "baird"}, ["env.variant baird does not fit learner.kind sarsa"]),
        ({"learner.kind": "td", "env.variant": "lagged"}, ["does not fit learner.kind td, which runs on baird"]),
        ({"learner.kind": "dqn", "features.kind": "tiles"}, ["features.kind does not fit learner.kind dqn"]),
        ({"features.kind": "gaussian", "features.count": 50}, ["features.count is 50", "49 or 64"]),
        ({"features.tilings": 256, "features.tiles": 256}, ["50,725,632 weights", "limit is 50,000,000"]),
        ({"learner.kind": "lspi", "features.kind": "table", "features.bins": 2000}, ["4,000,000 features", "limit"]),
        ({"learner.kind": "lspi", "learner.samples": 500_000}, ["learner.samples", "memory"]),
    ],
    ids=lambda value: str(value) if isinstance(value, dict) else "",
)
def test_bad_input_gets_one_plain_message(keys, words):
    with pytest.raises(InputError) as refusal:
        SARSA.changed(keys)
    assert [word for word in words if word not in str(refusal.value)] == [], refusal.value
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("typed", "value", "key", "clean"),
    [
        ("learner.n", 3.0, "learner.n", 3),
        ("learner.n", " 3 ", "learner.n", 3),
        ("learner.n", np.int32(3), "learner.n", 3),
        ("run.episodes", "1e3", "run.episodes", 1000),
        ("run.episodes", "10 000", "run.episodes", 10_000),
        ("learner.discount", 1, "learner.discount", 1.0),
        ("learner.epsilon", "0,25", "learner.epsilon", 0.25),
        ("learner.epsilon", "0,125", "learner.epsilon", 0.125),
        ("learner.epsilon", "1/3", "learner.epsilon", 1 / 3),
        ("learner.step_size", " 1 / 100", "learner.step_size", 0.01),
        ("env.goal_reward", "−0,5/8", "env.goal_reward", -0.0625),
        ("env.goal_reward", "−2,5", "env.goal_reward", -2.5),
        (" Learner.Step-Size", 0.25, "learner.step_size", 0.25),
        ("LEARNER.KIND", "Sarsa_Lambda", "learner.kind", "sarsa-lambda"),
        ("features.offsets", " Uniform", "features.offsets", "uniform"),
        ("env.lagged", "TRUE", "env.lagged", True),
        ("env.start", -1, "env.start", (-1.0, -1.0)),
        ("env.start", np.array([-1, 0]), "env.start", (-1.0, 0.0)),
    ],
)
def test_what_people_type_just_works(typed, value, key, clean):
    # By repr, because an int in a float's place would compile the kernels again.
    assert repr(SARSA.changed({typed: value}).flat()[key]) == repr(clean)


def test_every_parameter_is_described_and_its_default_is_clean():
    for config, each in DECLARED.values():
        assert each.label and each.help.endswith("."), each.key
        assert repr(config.changed({each.key: each.default}).flat()[each.key]) == repr(each.default), each.key
        if each.type in (int, float):
            assert {"ge", "gt"} & set(each.limits) and {"le", "lt"} & set(each.limits), each.key


def test_every_parameter_refuses_nonsense_by_name():
    for config, each in DECLARED.values():
        beyond = [limit + (-1 if kind[0] == "g" else 1) for kind, limit in each.limits.items()]
        empty = [] if each.default == () else [[]]
        booleans = [] if each.type is bool else [True]
        for value in [float("nan"), "inf", -float("inf"), 10**400, None, "many", *empty, {"a": 1}, *beyond, *booleans]:
            with pytest.raises(InputError, match=each.key):
                config.changed({each.key: value})


def test_a_variant_brings_all_its_values_and_given_keys_go_on_top():
    config = SARSA.changed({"env.gravity": 0.003}).changed({"env.max_steps": 500, "env.variant": "gymnasium"})
    assert (config.env.gravity, config.env.right_bound, config.env.max_steps) == (0.0025, 0.6, 500)
    assert config.changed({"learner.kind": "q-learning"}).env == config.env


def test_the_step_size_follows_the_features_unless_it_is_given():
    own = SARSA.changed({"learner.step_size": 0.123})
    assert own.changed({"features.tilings": 4}).learner.step_size == 0.123
    assert own.changed({"features.kind": "fourier"}).learner.step_size < 0.05
    assert own.changed({"features.kind": "fourier", "learner.step_size": 0.2}).learner.step_size == 0.2


@pytest.mark.parametrize("scaling", ["sum", "peak", "density"])
@pytest.mark.parametrize("width", [0.005, 10])
@pytest.mark.parametrize("count", [1, 10_000])
def test_a_step_size_that_the_user_never_gave_is_not_refused(scaling, width, count):
    keys = {"features.kind": "gaussian", "features.scaling": scaling, "features.width": width, "features.count": count}
    assert 0 < SARSA.changed(keys).learner.step_size <= 1000


def test_any_pair_can_be_switched_to_from_any_preset_and_keeps_the_seed():
    for each in presets().values():
        base = each.config.changed({"run.seed": 5})
        for pair in EVERY_PAIRING:
            chosen = kinds_of(pair) | {"env.variant": Config.of(kinds_of(pair)).variant}
            assert base.changed(chosen).flat().items() >= (chosen | {"run.seed": 5}).items()


@pytest.mark.parametrize("name", presets())
def test_a_change_of_learner_never_swaps_the_problem(name):
    base = preset(name).config
    offered = base.choices()["learner.kind"]
    assert base.learner.kind in offered and set(offered) < set(learner_kinds())
    for kind in learner_kinds():
        if kind in offered:
            changed = base.changed({"learner.kind": kind})
            assert (changed.variant, changed.env) == (base.variant, base.env)
        else:
            with pytest.raises(InputError, match=f"{base.variant} does not fit learner.kind {kind}"):
                base.changed({"learner.kind": kind})


@pytest.mark.parametrize("name", ["baird-td", "dqn", "fourier", "q-lambda"])
@pytest.mark.parametrize(("typed", "value"), [("1/100", 0.01), ("0.5/8", 0.0625), ("1/1", 1)])
def test_a_fraction_is_a_number_where_there_are_no_tilings(name, typed, value):
    assert preset(name).config.changed({"learner.step_size": typed}).learner.step_size == value


@pytest.mark.parametrize("typed", ["0.5/4", "0,5 / 4", "0.5/4.0", "0.5/04"])
def test_only_a_step_size_over_the_number_of_tilings_is_ambiguous(typed):
    assert SARSA.changed({"learner.step_size": typed}).learner.step_size == 0.125
    with pytest.raises(InputError, match="already divided"):
        SARSA.changed({"learner.step_size": typed, "features.tilings": 4})


@pytest.mark.parametrize("name", presets())
def test_a_preset_comes_back_from_its_keys(name):
    config = preset(name).config
    assert Config.of(config.flat()) == config
    assert SARSA.changed(config.differences(SARSA)) == config
    assert nearest_preset(config).name == name


def test_differences_are_only_what_differs():
    assert SARSA.changed({"learner.n": 4}).differences(SARSA) == {"learner.n": 4}


def test_presets_are_found_in_any_case_and_suggested():
    assert preset(" Q_Lambda ").name == "q-lambda"
    with pytest.raises(InputError, match="Did you mean sarsa\\?"):
        preset("sarssa")


def test_an_edit_is_checked_against_the_values_in_force_at_its_step():
    edits = [(5, "learner.epsilon_steps", 9), (5, "learner.epsilon_episodes", 0)]
    assert SARSA.changed({"learner.epsilon_episodes": 9}).with_edits(edits).at_step(5).learner.epsilon_steps == 9


def test_edits_are_cleaned_sorted_and_applied_from_their_step():
    config = SARSA.with_edits([(20.0, "Learner.Epsilon", "0,5"), (10, "learner.epsilon", 1)])
    assert config.edits == (Edit(10, "learner.epsilon", 1.0), Edit(20, "learner.epsilon", 0.5))
    assert [config.at_step(step).learner.epsilon for step in (9, 10, 19, 20)] == [0, 1, 1, 0.5]
    assert config.changed({"learner.n": 2}).edits == config.edits


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        *(([(step, "learner.epsilon", 0.1)], "step of an edit") for step in (0, 1.5, "3", True, float("nan"))),
        ([(5, "learner.epsilon_steps", 9), (7, "learner.epsilon_episodes", 9)], "both schedule"),
        ([(5, "learner.n", 2)], "key for an edit in mid-run"),
        ([(5, "run.episodes", 2)], "key for an edit in mid-run"),
        ([(5, "learner.epsilon", 2)], "learner.epsilon cannot be 2"),
        ([(5, "learner.epsilon", 0.1)] * (MAX_EDITS + 1), "edits at most"),
    ],
)
def test_bad_edits_are_refused(edits, message):
    with pytest.raises(InputError, match=message):
        SARSA.with_edits(edits)


@pytest.mark.parametrize("table", ["env", "features", "learner", "run"])
def test_an_unknown_key_is_never_answered_with_an_empty_list(table):
    for each in presets().values():
        with pytest.raises(InputError) as refusal:
            each.config.changed({f"{table}.zzz": 19})
        assert not re.search(r"[:,] ?\.|  ", str(refusal.value))
    with pytest.raises(InputError, match="The random walk has no settings"):
        presets()["random-walk"].config.changed({"env.states": 19})
