"""Every method on random chains with rewards, endings and redundant features, against a naive reference."""

import numpy as np
import pytest

from mcgui.analysis.chains import solutions
from mcgui.core.capabilities import Has
from mcgui.learners.parts.base import learner_kinds
from mcgui.runs.starting import new_run
from mcgui.training.config import Config
from tests.figures import assert_mean
from tests.reference.chains import Chain, Learner, random_chain
from tests.small_runs import finished

METHODS = [
    *({"learner.kind": kind} for kind in learner_kinds(Has.CHAIN)),
    {"learner.kind": "td", "learner.trace_decay": 0.6},
    {"learner.kind": "td", "learner.trace_decay": 1, "learner.on_policy": True},
]


def case(seed, keys):
    rng = np.random.default_rng(seed)
    problem = random_chain(rng, ends=seed % 2)
    w = rng.normal(size=problem["env.features"].shape[1])
    config = Config.of(problem | {"learner.discount": 0.9, "learner.initial_weights": w} | keys)
    return config, Learner(Chain(problem), config.learner, w)


def assert_agrees(run, naive):
    assert run.weights()["weights"] == pytest.approx(naive.w, rel=1e-9, abs=1e-9)
    for name, error in naive.errors().items():
        assert run.metrics()[name] == pytest.approx(error, rel=1e-7, abs=1e-9)


@pytest.mark.parametrize("keys", METHODS, ids=str)
def test_sweeps(keys):
    for seed in range(16):
        config, naive = case(seed, keys | {"learner.expected": True, "run.steps": 6})
        for _ in range(6):
            naive.sweep()
        assert_agrees(finished(config), naive)


@pytest.mark.parametrize("keys", METHODS, ids=str)
def test_sampled_steps(keys):
    for seed in range(8):
        config, naive = case(seed, keys | {"learner.expected": False, "run.steps": 60})
        run = new_run(config)
        while run.outcome is None:
            run.advance(1)
            step = run.latest_step()
            state, following = int(step.state[0]), int(step.next_state[0])
            if step.time == 0:
                naive.begin_episode()
            naive.sample(state, step.action, following, run.machine.agent.predictor.second.latest(following))
        assert_agrees(run, naive)


@pytest.mark.parametrize("kind", ["residual-gradient", "td"])
def test_sampled_steps_come_to_where_sweeps_do(kind):
    """With one next state for both factors, the residual gradient would not."""
    keys = {"learner.trace_decay": 0.7} if kind == "td" else {}
    problem = random_chain(np.random.default_rng(1)) | {"features.kind": "groups", "features.groups": 2}
    config = Config.of(problem | keys | {"learner.kind": kind, "learner.discount": 0.8, "run.steps": 500_000})
    limit = finished(config.changed({"learner.expected": True})).weights()["weights"]
    sampled = [finished(config.changed({"learner.step_size": 5e-4}), seed).weights()["weights"] for seed in range(20)]
    for values, figure in zip(np.transpose(sampled), limit, strict=True):
        assert values.std() < 0.05
        assert_mean(values, figure)


@pytest.mark.parametrize("trace_decay", [0, 0.6, 1])
def test_a_sweep_leaves_the_td_fixed_point_alone_and_nothing_beats_the_best_weights(trace_decay):
    for seed in range(16):
        config, naive = case(seed, {"learner.kind": "td", "learner.trace_decay": trace_decay})
        best, fixed_point = solutions(config)
        naive.w = fixed_point.weights
        naive.sweep()
        assert naive.w == pytest.approx(fixed_point.weights, abs=1e-9)
        assert naive.errors()["rms_ve"] == pytest.approx(fixed_point.rms_ve, abs=1e-8)
        X = naive.chain.X[:-1]
        assert X.T * naive.chain.d @ (X @ best.weights - naive.true_values()) == pytest.approx(0, abs=1e-8)


def test_a_trace_does_not_outlast_a_spell_without_one():
    config, naive = case(0, {"learner.kind": "td", "learner.trace_decay": 0.9, "learner.on_policy": True})
    run = new_run(config.with_edits([(5, "learner.trace_decay", 0), (50, "learner.trace_decay", 0.9)]))
    run.advance(51)
    assert run.machine.agent.predictor.carried[0] == pytest.approx(naive.chain.X[int(run.latest_step().state[0])])
