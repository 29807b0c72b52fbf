"""The other chains and methods, against figures from an independent, plain implementation."""

import numpy as np
import pytest

from mcgui.analysis.chains import expected_update, solutions
from mcgui.runs.starting import new_run
from mcgui.training.presets import preset
from mcgui.training.runs import table_bytes
from tests.figures import assert_digits, assert_mean
from tests.small_runs import finished


def swept(name, keys=None):
    return finished(preset(name).config.changed({"learner.expected": True} | (keys or {})))


@pytest.mark.parametrize(
    ("kind", "figures"),
    [
        ("gtd2", "2.1353 6.6281 -2.3380 1.93528 0.00737827"),
        ("tdrc", "2.9979 6.3519 -0.3026 5.70079 0.0220106"),
        ("residual-gradient", "2.1352 6.6281 -2.3382 1.93501 0.00737681"),
    ],
)
def test_gradient_methods_on_baird(kind, figures):
    last = swept(f"baird-{kind}").rows[1000]
    assert_digits([*last["w"][[0, 6, 7]], last["rms_ve"], last["rms_pbe"]], figures)


@pytest.mark.parametrize(
    ("keys", "figures"),
    [
        ({}, "581.355 0.2393"),
        ({"env.states": 6}, "267.796 0.0708 0.0439"),
        ({"env.states": 5}, "108.508 -0.0130 0.0971"),
        ({"learner.trace_decay": 0.9}, "53.6686 0.0315"),
        ({"learner.trace_decay": 1}, "0.138275 -0.2857"),
        ({"features.kind": "table"}, "10.0114 -0.0014"),
    ],
)
def test_taking_an_element_off_the_triad(keys, figures):
    run = swept("baird-td", keys)
    leading = expected_update(run.config).leading
    assert_digits([run.metrics()["rms_ve"], leading.real, abs(leading.imag)][: len(figures.split())], figures)


def test_q_learning_diverges_on_baird():
    config = preset("baird-td").config.changed({"learner.kind": "q-learning", "run.steps": 10_000})
    assert config == preset("baird-q-learning").config
    rows = [finished(config, seed).rows[[1000, -1]] for seed in range(200)]
    early, late = np.abs(np.array(rows)["w"]).max(axis=2).T
    assert_mean(early, 14.1, 0.1)
    assert_mean(late, 1014, 6)


def test_the_random_walk():
    config = preset("random-walk").config
    run = new_run(config)
    assert_digits(run.true_values[[0, -1]], "-0.9220 0.9220")
    assert_digits([1 / (run.model.shares @ run.model.endings[0])], "83.15")
    for trace_decay, figures in ((0, "-0.6932 0.11674"), (1, "-0.8301 0.05438")):
        keys = {"learner.trace_decay": trace_decay, "learner.step_size": 5, "run.steps": 5000}
        fixed_point, last = solutions(config.changed(keys)).fixed_point, swept("random-walk", keys).rows[-1]
        assert_digits([fixed_point.weights[0], fixed_point.rms_ve], figures)
        assert_digits([last["w"][0], last["rms_ve"]], figures)


def test_the_table_of_a_long_run_with_a_thousand_weights_stays_small():
    assert table_bytes(preset("random-walk").config.changed({"features.kind": "table", "run.steps": 1e12})) < 2**20


@pytest.mark.parametrize(
    ("name", "keys", "edge"), [("w-to-2w", {}, 5 / 6), ("tsitsiklis-van-roy", {"env.ending": 0.2}, 5 / (6 - 4 * 0.2))]
)
def test_where_the_two_state_examples_turn_unstable(name, keys, edge):
    configs = [preset(name).config.changed(keys | {"learner.discount": edge + gap}) for gap in (-1e-6, 1e-6)]
    below, above = (expected_update(config).growth_rate for config in configs)
    assert below < 0 < above


def test_mean_errors_are_weighted_by_steps_and_not_by_rows():
    run = new_run(preset("baird-tdc").config.changed({"learner.expected": True, "run.steps": 5000}))
    every = [run.metrics()]
    while run.outcome is None:
        run.advance(1)
        every.append(run.metrics())
    for name in ("rms_ve", "rms_pbe"):
        assert every[-1][f"mean_{name}"] == pytest.approx(np.mean([each[name] for each in every]), rel=1e-6)
