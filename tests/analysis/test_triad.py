import itertools

import numpy as np
import pytest

import mcgui
from mcgui.analysis.diagnoses.diagnosis import diagnose
from mcgui.analysis.triad import BOOTSTRAPPING, OFF_POLICY, steps_to_fall, triad
from mcgui.core.capabilities import Has
from mcgui.experiments.study import study
from mcgui.learners.parts.base import learner_kinds
from mcgui.runs.starting import new_run
from mcgui.training.config import Config
from mcgui.training.presets import preset
from tests.reference.chains import random_chain
from tests.small_runs import finished

SWEPT = preset("baird-td").config.changed({"learner.expected": True})


@pytest.mark.parametrize("wanted", list(itertools.product([True, False], repeat=3)), ids=str)
def test_only_the_corner_with_all_three_elements_diverges(wanted):
    config = SWEPT
    for element, on in enumerate(wanted):
        config = config if on else config.changed(triad(config).elements[element].keys)
    assert tuple(element.on for element in triad(config).elements) == wanted
    assert (triad(config).stability == "diverges") == all(wanted)
    assert (finished(config.changed({"run.steps": 20_000})).metrics()["rms_ve"] > 100) == all(wanted)
    for element, on in enumerate(wanted):
        config = config if on else config.changed(triad(config).elements[element].keys)
    assert config == SWEPT


@pytest.mark.parametrize("name", ["baird-td", "baird-td-lambda", "w-to-2w"])
@pytest.mark.parametrize(
    "elements", [elements for count in (1, 2, 3) for elements in itertools.combinations(range(3), count)]
)
def test_the_curve_does_what_the_verdict_says(name, elements):
    config = preset(name).config
    for element in elements:
        config = config.changed(triad(config).elements[element].keys)
    errors = finished(config.changed({"run.steps": steps_to_fall(config) or 1000})).rows["rms_ve"]
    assert triad(config).stability == ("rises" if errors.max() > 1.1 * errors[0] else "settles")
    assert errors[-1] < errors[0]


def test_an_element_that_nothing_switches_has_no_keys():
    assert triad(preset("baird-tdc").config).elements[BOOTSTRAPPING].keys is None
    assert triad(preset("random-walk").config).elements[OFF_POLICY].keys is None


def test_a_passing_rise_is_told_from_divergence_and_from_overshooting():
    config = SWEPT.changed({"env.states": 5, "run.steps": 100_000})
    run = new_run(config)
    while run.outcome is None:
        run.advance(250)
        assert diagnose(run) is None
    errors = run.rows["rms_ve"]
    assert errors[1000] > 18 * errors[0] > 1000 * errors[-1]
    assert triad(config).stability == "rises" and f"{errors.max():.3g}" in triad(config).sentence
    hasty = config.changed({"learner.step_size": 5})
    assert triad(hasty).stability == "overshoots" and diagnose(finished(hasty)).cause == "step-size"


def test_an_error_that_stays_at_zero_is_not_diverging():
    assert diagnose(finished(SWEPT.changed({"learner.initial_weights": 0}))) is None


def random_config(seed):
    rng = np.random.default_rng(seed)
    if seed % 2:
        keys = {"env.variant": "baird", "env.states": rng.integers(2, 12), "env.target_solid": rng.choice([1, 0.9])}
    else:
        keys = random_chain(rng, ends=seed % 4) | {"learner.initial_weights": rng.normal()}
    keys |= {
        "learner.kind": rng.choice([*learner_kinds(Has.CHAIN), "td", "td"]),
        "learner.step_size": 10 ** rng.uniform(-2.5, 0.5),
        "learner.discount": rng.choice([0.8, 0.95, 0.99]),
        "learner.expected": rng.random() < 0.5,
        "features.kind": rng.choice(["given", "given", "given", "table", "groups"]),
        "run.steps": 3000,
    }
    return Config.of(
        keys | ({"learner.trace_decay": rng.choice([0, 0.5, 0.9])} if keys["learner.kind"] == "td" else {})
    )


def test_diagnoses_name_only_runs_that_fail_and_their_remedies_help():
    named = set()
    for seed in range(200):
        run = finished(config := random_config(seed))
        if diagnosis := diagnose(run):
            named.add(diagnosis.cause)
            error = run.metrics()["rms_ve"]
            if config.learner.expected:
                assert not finished(config.changed({"run.steps": 100_000})).metrics()["rms_ve"] < error, seed
            mended = finished(config.changed(diagnosis.keys))
            assert mended.metrics()["rms_ve"] < error, seed
        else:
            assert run.outcome == "finished", seed
    assert named == {"off-policy", "step-size", "variance"}


@pytest.mark.parametrize(
    ("keys", "scatters"),
    [
        ({"learner.trace_decay": 1}, True),
        ({"learner.trace_decay": 1, "learner.expected": True}, False),
        ({"learner.trace_decay": 1, "learner.on_policy": True}, False),
        ({"features.kind": "table", "learner.trace_decay": 0.38}, False),  # 7(γλ)² is 1 at λ = 0.3818.
        ({"features.kind": "table", "learner.trace_decay": 0.39}, True),
        ({"learner.kind": "emphatic-td", "learner.expected": False}, True),
        ({"learner.kind": "tdc"}, False),
    ],
    ids=str,
)
def test_samples_without_a_bounded_variance_are_not_called_stable(keys, scatters):
    assert (triad(preset("baird-td").config.changed(keys)).stability == "scatters") == scatters


def test_corners_that_differ_by_rounding_are_level():
    corners = next(iter(study("deadly-triad").sweeps.values()))
    assert "These runs show no clear difference from" in " ".join(mcgui.sweep(corners).findings())
