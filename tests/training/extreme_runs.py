"""Runs of valid but extreme configurations. test_extremes.py runs this with bounds checks, which need a new process."""

import faulthandler

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, reject, settings
from hypothesis import strategies as st

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.random import Purpose, new_stream
from mcgui.runs.starting import new_run
from mcgui.training.config import Config
from mcgui.training.sampling import SAMPLE, sample_uniformly
from tests.small_runs import ON_OTHER_PROBLEMS, PAIRS, kinds_of, small

# Each is compiled afresh with bounds checks, so one learner stands for all on each of the other problems.
CHECKED = PAIRS + list({small(pair).variant: pair for pair in ON_OTHER_PROBLEMS}.values())
BUDGETS = {
    Has.EPISODES: {"run.episodes": 1200, "run.steps": 1200},
    Has.ITERATIONS: {"run.iterations": 3},
    Has.ERRORS: {"run.steps": 3000},
}
# Sizes stay small when they are drawn together. `largest_sizes` takes each to its limit alone.
LARGEST_DRAWN = {"features.tilings": 5, "features.tiles": 5, "features.bins": 12, "features.order": 7}
LARGEST_DRAWN |= {"env.max_steps": 2000, "learner.n": 512, "run.seed": 2**53}


def values_of(parameter):
    limits = parameter.limits
    if parameter.choices or parameter.type is bool:
        return st.sampled_from(parameter.choices or [False, True])
    if parameter.key == "features.terms":
        return st.lists(st.tuples(*[st.integers(limits["ge"], limits["le"])] * 2), max_size=5, unique=True)
    if parameter.longest:  # Lists must agree in shape, so test_random_chains.py draws whole chains.
        return st.just(parameter.default)
    low = limits["ge"] if "ge" in limits else np.nextafter(limits["gt"], np.inf)
    high = limits["le"] if "le" in limits else np.nextafter(limits["lt"], -np.inf)
    if parameter.type is int:
        high = min(high, LARGEST_DRAWN.get(parameter.key, 36))
    one = st.sampled_from([low, high]) | (st.integers if parameter.type is int else st.floats)(low, high)
    if parameter.length:
        one = st.lists(one, min_size=parameter.length, max_size=parameter.length).map(sorted)
    if parameter.may_be_pair:
        one |= st.lists(one, min_size=2, max_size=2).map(sorted)
    return one if parameter.type is int else st.just(parameter.default) | one


def configurations(pair):
    base = Config.of(kinds_of(pair))
    drawn = {key: values_of(each) for key, each in base.parameters().items() if key not in BUDGETS[base.table_kind]}

    def made_to_fit(keys):
        if "env.goal" in keys:
            keys["env.start"] = np.minimum(keys["env.start"], np.nextafter(keys["env.goal"], -2))
        if keys.get("features.layout") == "grid":
            keys["features.count"] = int(keys["features.count"] ** 0.5) ** 2
        if keys.get("learner.epsilon_episodes", 0) % 2:
            keys["learner.epsilon_steps"] = 0
        elif "learner.epsilon_episodes" in keys:
            keys["learner.epsilon_episodes"] = 0
        try:
            return base.changed(keys | BUDGETS[base.table_kind])
        except InputError:
            reject()

    return st.fixed_dictionaries(drawn).map(made_to_fit)


def assert_ends_in_an_outcome(config):
    run = new_run(config)
    run.advance(1)
    run.advance()
    assert run.outcome in ("finished", "diverged", "singular"), config
    metrics = list(run.metrics().values())
    assert run.outcome != "finished" or np.isfinite(metrics).all(), config
    return run


def assert_bounds_are_checked():
    env = Config.of({}).env
    with pytest.raises(IndexError):  # Three samples are written, into memory that is ours either way.
        sample_uniformly(env.build(), env.plane, 3, new_stream(0, Purpose.WORLD), np.zeros(3, SAMPLE)[:1])


def drawn_extremes(pair):
    @settings(
        max_examples=30,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(configurations(pair))
    def check(config):
        run = assert_ends_in_an_outcome(config)
        if run.outcome == "finished":
            assert all(np.isfinite(array).all() for array in run.weights().values())
        if config.table_kind == Has.EPISODES:
            assert run.visits.sum() == run.step

    check()


def largest_sizes(pair, done):
    """Each whole number at its limit, once for each part that declares it."""
    base = small(pair)
    if base.table_kind != Has.EPISODES:  # A batch of the largest size is numpy's work, and takes seconds.
        return
    near_goal = {"env.goal": -0.39} if "env.goal" in base.parameters() else {}
    # Features are taken to their limit with the learner that has the fewest weights for them.
    for part in (base.features if base.learner.kind == "sarsa" else None, base.learner):
        for each in part.parameters().values() if part else ():
            if each.type is int and not each.longest and (type(part), each.key) not in done:
                done.add((type(part), each.key))
                assert_ends_in_an_outcome(base.changed({each.key: each.limits["le"]} | near_goal))


if __name__ == "__main__":
    assert_bounds_are_checked()
    done = set()
    for pair in CHECKED:
        faulthandler.dump_traceback_later(300, exit=True)  # A kernel that hangs cannot be interrupted from Python.
        drawn_extremes(pair)
        largest_sizes(pair, done)
        print(pair, flush=True)
