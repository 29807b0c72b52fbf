"""What holds for every problem. A new one is covered by being registered."""

import numpy as np
import pytest

from mcgui.core.capabilities import Has
from mcgui.core.random import Purpose, new_stream
from mcgui.core.records import state_arrays
from mcgui.envs.base import problem_variants, variant_defaults
from mcgui.jit.decorators import entry
from mcgui.jit.rows import store_row

STEPS = 2000


def offering(capability):
    return pytest.mark.parametrize(
        "variant", [each for each in problem_variants() if capability in variant_defaults(each).offers]
    )


@entry
def wander(problem, actions, stream, states, next_states, rewards, endings):
    state = problem.start(stream)
    for time in range(len(actions)):
        next_state, rewards[time], endings[time] = problem.step(state, actions[time], stream)
        store_row(states[time], state)
        store_row(next_states[time], next_state)
        state = problem.start(stream) if endings[time] else next_state


def wandered(env, seed, walk=wander):
    """States, next states, rewards and endings. Each action is held for a while, which leads further."""
    actions, axes = (
        np.random.default_rng(0).integers(env.action_count, size=STEPS // 20).repeat(20),
        len(env.axis_names),
    )
    out = np.zeros((STEPS, axes)), np.zeros((STEPS, axes)), np.zeros(STEPS), np.zeros(STEPS, bool)
    with np.errstate(over="ignore"):
        walk(env.build(), actions, new_stream(seed, Purpose.WORLD), *out)
    return out


def assert_inside(plane, states):
    assert ((states >= np.array(plane.low)) & (states <= np.array(plane.high))).all()


@offering(Has.NOTHING)
def test_a_seed_repeats_and_the_problem_holds_no_state(variant):
    env = variant_defaults(variant)
    first, _, again = (wandered(env, seed) for seed in (1, 2, 1))
    assert all(map(np.array_equal, first, again))
    assert not list(state_arrays(env.build()))
    assert np.isfinite(first[2]).all() and env.step_limit >= 1


@offering(Has.NOTHING)
def test_compiled_equals_uncompiled(variant):
    """But for rounding: compiled code may fuse a product with a sum."""
    env = variant_defaults(variant)
    for compiled, plain in zip(wandered(env, 1), wandered(env, 1, wander.__wrapped__), strict=True):
        np.testing.assert_allclose(compiled, plain, rtol=0, atol=1e-7)


@offering(Has.PLANE)
def test_starts_and_steps_stay_within_the_plane(variant):
    env = variant_defaults(variant)
    problem, stream, plane = env.build(), new_stream(0, Purpose.WORLD), env.plane
    corners = [(across, up) for across in (plane.low[0], plane.high[0]) for up in (plane.low[1], plane.high[1])]
    everywhere = [*corners, *map(tuple, plane.grid(15).reshape(-1, 2))]
    with np.errstate(over="ignore"):
        reached = [problem.step(state, action, stream)[0] for state in everywhere for action in range(env.action_count)]
    for states in (*wandered(env, 0)[:2], reached, env.spread_starts(20), env.usual_start):
        assert_inside(plane, states)


@offering(Has.CHAIN)
def test_a_chain_moves_as_its_model_says(variant):
    env = variant_defaults(variant)
    model, (states, next_states, _, endings) = env.model(), wandered(env, 0)
    for chances in (model.behaviour, model.target, model.start, model.shares):
        assert (chances >= 0).all() and chances.sum(axis=-1) == pytest.approx(1)
    assert (model.transitions >= 0).all() and (model.transitions.sum(axis=2) <= 1 + 1e-9).all()
    possible = np.column_stack([model.transitions.sum(axis=0), model.endings.sum(axis=0)]) > 0
    assert possible[states.astype(int), next_states.astype(int)].all()
    assert np.array_equal(endings, next_states[:, 0] == len(model.start))


@offering(Has.ACTION_RANGE)
def test_any_number_as_an_action_stays_within_the_plane(variant):
    env = variant_defaults(variant)
    problem, stream, states = env.build_with_range(), new_stream(0, Purpose.WORLD), env.plane.grid(15).reshape(-1, 2)
    with np.errstate(over="ignore"):
        for action in (-50.0, -1.0, 0.3, 1.0, 50.0):
            assert_inside(env.plane, [problem.step(tuple(state), action, stream)[0] for state in states])
