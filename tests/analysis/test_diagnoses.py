import math

import pytest

from mcgui.analysis.diagnoses.diagnosis import diagnose
from mcgui.analysis.diagnoses.symptoms import find_failure
from mcgui.runs.starting import new_run
from mcgui.training.presets import preset, presets
from tests.small_runs import finished

FAULTS = [
    ("step-size", "sarsa", {"learner.step_size": 3}),
    ("step-size", "n-step-sarsa", {"learner.step_size": 1.9}),
    ("step-size", "fourier", {"learner.step_size": 0.1}),
    ("step-size", "q-learning", {"learner.step_size": 2.5}),
    ("step-size", "neural-q", {"learner.step_size": 1}),
    ("step-size", "baird-on-policy", {"learner.step_size": 2}),
    ("limit", "sarsa", {"env.max_steps": 60}),
    ("engine", "sarsa", {"env.force": 0.0001, "run.episodes": 4}),
    ("exploration", "sarsa", {"env.step_reward": 0, "env.goal_reward": 1, "env.max_steps": 1000}),
    ("exploration", "q-lambda", {"learner.initial_value": -200, "env.max_steps": 3000}),
    ("discount", "sarsa", {"learner.discount": 0.5, "env.max_steps": 3000}),
    ("discount", "fitted-q", {"learner.discount": 0.9}),
    ("discount", "lspi", {"learner.discount": 0.9}),
    ("too-fine", "q-lambda", {"features.bins": 200}),
    ("coverage", "lspi", {"learner.sampling": "trajectories", "learner.epsilon": 0, "learner.ridge": 0}),
    ("coverage", "lspi", {"learner.sampling": "trajectories", "learner.epsilon": 0}),
    ("ridge", "lspi", {"learner.ridge": 0}),
    ("samples", "lspi", {"learner.samples": 40}),
    ("features", "lspi", {"features.width": 0.4}),
    ("ridge", "lspi", {"features.kind": "table", "learner.ridge": 0.1}),
    ("limit", "lspi", {"env.max_steps": 60}),
    ("rewards", "sarsa", {"env.step_reward": 1, "env.max_steps": 1000}),
    ("too-random", "sarsa", {"learner.epsilon": 1, "env.max_steps": 1000}),
    ("small-steps", "sarsa", {"learner.step_size": 0.001, "run.episodes": 100}),
    ("too-coarse", "q-lambda", {"features.bins": 3, "env.max_steps": 5000}),
    ("budget", "q-lambda", {"run.episodes": 20}),
    ("budget", "fitted-q", {"run.iterations": 40}),
    ("features", "fitted-q", {"features.scaling": "peak", "features.width": 0.03}),
    ("off-policy", "baird-td", {}),
    ("off-policy", "baird-td", {"learner.expected": True, "learner.step_size": 0.001, "run.steps": 10_000}),
]
TOO_SLOW = "dqn-zoo"  # A run takes 20 s.
DIVERGING = ("baird-td", "baird-td-lambda", "baird-q-learning", "w-to-2w", "tsitsiklis-van-roy", "exercise-baird")


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(("fault", "name", "keys"), FAULTS)
def test_a_fault_is_named_and_its_remedy_mends_it(fault, name, keys, seed):
    config = preset(name).config.changed(keys)
    diagnosis = diagnose(finished(config, seed), math.inf)
    assert diagnosis and diagnosis.cause == fault and not diagnosis.is_guess
    for tried_or_fresh in (seed, 100 + seed):
        mended = finished(config.changed(diagnosis.keys), tried_or_fresh)
        # The linear network drives poorly at any step size, and its diagnosis says that more is wrong.
        is_partial = name == "neural-q" and "helps only in part" in diagnosis.trial
        assert mended.outcome == "finished" and (is_partial or find_failure(mended) is None)


@pytest.mark.parametrize("name", [name for name in presets() if name not in (*DIVERGING, TOO_SLOW, "neural-q")])
def test_healthy_presets_raise_none_at_any_time(name):
    config = preset(name).config
    for seed in [config.run.seed] if name in ("dqn", "neural-q-shaped") else range(4):
        run = new_run(config, seed)
        while run.outcome is None:
            run.advance(max(run.step // 8, 1))
            assert find_failure(run) is None, (seed, run.step)


def test_no_cause_is_claimed_where_no_remedy_helps():
    diagnosis = diagnose(finished(preset("neural-q").config), math.inf)  # It arrives about one time in three.
    assert (diagnosis.title, diagnosis.cause, diagnosis.remedy) == ("The car often fails to arrive", "", "")
    assert diagnosis.trial.endswith("none helped on every seed.") and not diagnosis.keys


def test_a_step_size_lowered_too_late_is_named_but_not_one_lowered_in_time():
    bold = preset("sarsa").config.changed({"learner.step_size": 3})
    late = diagnose(finished(bold.with_edits([(72, "learner.step_size", 0.3)])))
    assert (late.cause, late.remedy, late.keys) == ("edits", "Start again", {})
    assert diagnose(finished(bold.with_edits([(2, "learner.step_size", 0.3)]))) is None


def test_growth_before_an_edit_is_not_blamed_on_the_new_values():
    config = preset("baird-td").config.changed({"run.steps": 2000})
    assert diagnose(finished(config.with_edits([(1000, "learner.discount", 0.88)]))) is None
