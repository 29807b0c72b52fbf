import copy
import functools
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env

import mcgui
from mcgui.core.capabilities import Has
from mcgui.envs.base import problem_variants, variant_defaults

NAME = "mcgui:mcgui/MountainCar-v0"
REAL = {"gymnasium": "MountainCar-v0", "continuous": "MountainCarContinuous-v0"}


@pytest.fixture(params=REAL)
def variant(request):
    return request.param


@pytest.fixture(params=["real", "ours"])
def which(request, variant):
    """What `make` is given. A test that takes this holds for Gymnasium's own cars, and for ours."""
    return {"id": REAL[variant]} if request.param == "real" else {"id": NAME, "variant": variant}


@pytest.fixture
def make(which):
    return functools.partial(gymnasium.make, **which)


def push(env, direction):
    return direction + 1 if isinstance(env.action_space, gymnasium.spaces.Discrete) else np.float32([direction])


def steps_until_cut(env, most=1200):
    env.reset(seed=0)
    return next((step for step in range(1, most) if env.step(push(env, 0))[3]), None)


def drive(env, seed=None, steps=400):
    """All that some episodes give, under a policy that reaches the wall and the goal."""
    state, rows = env.reset(seed=seed)[0], []
    for _ in range(steps):
        state, reward, terminated, truncated, _ = env.step(push(env, 1 if state[1] > 0 else -1))
        rows.append([*state, reward, terminated, truncated])
        if terminated or truncated:
            state = env.reset()[0]
    return np.array(rows)


def test_the_spec_gives_the_limit_and_the_pass_mark(make, variant):
    env, limit = make(), {"gymnasium": 200, "continuous": 999}[variant]
    assert env.spec.max_episode_steps == steps_until_cut(env) == limit
    assert env.spec.reward_threshold == {"gymnasium": -110, "continuous": 90}[variant]
    again = gymnasium.make(EnvSpec.from_json(env.spec.to_json()))
    assert again.spec == env.spec and steps_until_cut(again) == limit


@pytest.mark.parametrize(("limit", "cut"), [(7, 7), (1100, 1100), (100_000, None), (-1, None)])
def test_max_episode_steps_replaces_the_limit(make, limit, cut):
    env = make(max_episode_steps=limit)
    assert steps_until_cut(env) == cut and env.spec.max_episode_steps == (None if limit == -1 else limit)


def test_only_the_time_limit_wrapper_truncates(make):
    env = make()
    assert str(env).startswith("<TimeLimit<OrderEnforcing<PassiveEnvChecker<") and str(env).count("<") == 5
    assert steps_until_cut(env.unwrapped) is None
    assert steps_until_cut(wrappers.TimeLimit(env.unwrapped, 1050)) == 1050


def test_a_seed_gives_the_starts_of_numpys_generator(make):
    env, expected = make(), np.random.default_rng(5).uniform(-0.6, -0.4, 3).astype(np.float32)
    assert [env.reset(seed=seed)[0].tolist() for seed in (5, None, None)] == [[each, 0] for each in expected]
    assert env.np_random_seed == 5
    env.unwrapped.np_random = np.random.default_rng(5)
    assert env.reset()[0][0] == expected[0]
    assert make().reset()[0][0] != make().reset()[0][0]


def test_options_bound_one_start(make):
    env = make()
    assert env.reset(options={"low": 0.25, "high": 0.25})[0].tolist() == [0.25, 0]
    assert env.reset(seed=1, options={"high": 0.3})[0][0] == np.float32(np.random.default_rng(1).uniform(-0.6, 0.3))
    assert -0.6 <= env.reset(options={})[0][0] <= -0.4
    for options in ({"low": 0.1}, {"low": "left"}):
        with pytest.raises(ValueError, match=r"bound|float"):
            env.reset(options=options)


@pytest.mark.parametrize("form", [tuple, list, np.array, np.float32])
def test_the_state_can_be_read_and_set(make, form):
    env = make()
    np.testing.assert_allclose(env.reset(seed=0)[0], env.unwrapped.state, rtol=1e-7)
    env.unwrapped.state = form([0.44, 0.07])
    state, _, terminated, _, _ = env.step(push(env, 1))
    assert terminated and state == pytest.approx([0.51, 0.07]) and state == pytest.approx(env.unwrapped.state)
    env.reset()
    env.unwrapped.state[0] = -1.0
    assert env.step(push(env, 0))[0][0] == pytest.approx(-1 - 0.0025 * np.cos(3))


def test_the_goal_and_the_engine_can_be_changed(make, variant):
    env = make(goal_velocity=0.05)
    env.reset()
    env.unwrapped.state = (0.5, 0.02)
    assert not env.step(push(env, 0))[2]
    env.unwrapped.goal_velocity, env.unwrapped.goal_position, env.unwrapped.state = 0, 0.02, (0, 0)
    setattr(env.unwrapped, "force" if variant == "gymnasium" else "power", 0.03)
    state, _, terminated, _, _ = env.step(push(env, 1))
    assert terminated and state == pytest.approx([0.0275, 0.0275])


def test_what_reset_and_step_return_has_gymnasiums_types(make):
    env = make()
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(push(env, 0))
    (first, info), (state, *rest) = env.reset(), env.step(env.action_space.sample())
    assert first.dtype == state.dtype == np.float32 and first.shape == state.shape == (2,)
    assert [type(each) for each in rest] == [float, bool, bool, dict] and info == rest[-1] == {}


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_as_the_original_does(make, duplicate):
    env = make(max_episode_steps=20)
    env.reset(seed=3)
    env.step(push(env, 1))
    twin = duplicate(env)
    assert twin.step(push(env, 1))[0].tolist() == env.step(push(env, 1))[0].tolist()
    np.testing.assert_array_equal(drive(twin, steps=50), drive(env, steps=50))
    assert len({twin.reset()[0][0] for _ in range(5)}) == 5


def test_wrappers_work(make):
    env = wrappers.RecordEpisodeStatistics(wrappers.FrameStackObservation(make(max_episode_steps=3), 4))
    env = wrappers.Autoreset(wrappers.TimeAwareObservation(env))
    env.reset(seed=0)
    steps = [env.step(push(env, 0)) for _ in range(4)]
    assert steps[2][4]["episode"]["l"] == 3 and [state[-1] for state, *_ in steps] == [1, 2, 3, 0]


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("mode", ["sync", "async"])
def test_make_vec_works(which, make, mode):
    envs = gymnasium.make_vec(**which, num_envs=2, vectorization_mode=mode)
    assert envs.reset(seed=4)[0].tolist() == [make().reset(seed=seed)[0].tolist() for seed in (4, 5)]
    assert [spec.max_episode_steps for spec in envs.get_attr("spec")] == [make().spec.max_episode_steps] * 2
    envs.close()
    envs = gymnasium.make_vec(**which, num_envs=2, max_episode_steps=2)
    envs.reset()
    assert [envs.step(envs.action_space.sample())[3].tolist() for _ in range(2)] == [[False, False], [True, True]]


@pytest.mark.filterwarnings("error")
def test_gymnasiums_checker_finds_nothing(make):
    check_env(make().unwrapped, skip_render_check=True)  # The real ones need pygame to render.


def test_rendering_without_a_mode_warns(make):
    env = make()
    env.reset()
    with pytest.warns(UserWarning, match="render_mode"):
        assert env.render() is None


def test_spaces_attributes_and_whole_episodes_equal_gymnasiums(variant):
    ours, real = gymnasium.make(NAME, variant=variant), gymnasium.make(REAL[variant])
    assert (ours.observation_space, ours.action_space) == (real.observation_space, real.action_space)
    assert ours.metadata["render_fps"] == real.metadata["render_fps"]
    for name, value in vars(real.unwrapped).items():
        if not name.startswith(("screen", "clock", "isopen", "spec", "_")):  # Those of pygame's window.
            np.testing.assert_equal(ours.get_wrapper_attr(name), value, name)
    for seed in range(3):
        expected = drive(real, seed)
        assert expected[:, 3].sum() >= 2
        np.testing.assert_allclose(drive(ours, seed), expected, atol=1e-5)


def test_a_frame_shows_the_car_where_it_is():
    env = gymnasium.make(NAME, variant="gymnasium", render_mode="rgb_array_list")
    for position in (-1.0, -0.5, 0.3):
        env.reset(options={"low": position, "high": position})
        (frame,) = env.render()
        assert (frame.shape, frame.dtype) == ((400, 600, 3), np.uint8)
        rows, columns = np.nonzero((frame == 0).all(axis=2))
        ground = np.array([position + 1.2, 0.45 * np.sin(3 * position) + 0.55]) * 600 / 1.8
        assert np.hypot(*(ground - [np.median(columns), 400 - np.median(rows)])) < 25


def test_noise_follows_the_seed_and_survives_pickling():
    env = gymnasium.make(NAME, variant="lagged-noisy", start=(-0.5, -0.5), start_velocity=(-0.01, 0.01))
    first = drive(env, 1, 20)
    assert (first == drive(env, 1, 20)).all() and (first != drive(env, 2, 20)).any()
    np.testing.assert_array_equal(drive(pickle.loads(pickle.dumps(env)), steps=20), drive(env, steps=20))
    env.unwrapped.gravity, pushes = 0, []
    for _ in range(200):
        env.unwrapped.state = (0, 0)
        pushes.append(env.step(1)[0][1])
    assert -0.0005 <= min(pushes) < -0.0004 and 0.0008 < max(pushes) <= 0.0009


def test_what_cannot_be_changed_is_refused():
    env = gymnasium.make(NAME).unwrapped
    with pytest.raises(AttributeError):
        env.max_speed = 0.1
    env.state = [0.1]
    with pytest.raises(mcgui.InputError, match="a position and a velocity"):
        env.step(0)


def test_the_registered_limit_is_the_default_variants():
    assert gymnasium.make(NAME).spec.max_episode_steps == variant_defaults("textbook").step_limit
    assert gymnasium.spec("mcgui/MountainCar-v0").max_episode_steps == variant_defaults("textbook").step_limit


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("variant", [each for each in problem_variants() if Has.HILL in variant_defaults(each).offers])
def test_every_car_passes_gymnasiums_checks(variant):
    check_env(gymnasium.make(NAME, variant=variant).unwrapped)


@pytest.mark.parametrize(
    ("variant", "name"), [("gymnasium", "MountainCar-v0"), ("continuous", "MountainCarContinuous-v0")]
)
def test_it_moves_as_gymnasiums_own(variant, name):
    ours, theirs = gymnasium.make(NAME, variant=variant), gymnasium.make(name)
    theirs.reset()
    theirs.unwrapped.state = ours.reset(seed=1)[0]
    ours.action_space.seed(0)
    for _ in range(200):
        action = ours.action_space.sample()
        (state, reward, *ends, _), (expected, expected_reward, *expected_ends, _) = (
            ours.step(action),
            theirs.step(action),
        )
        np.testing.assert_allclose([*state, reward], [*expected, expected_reward], atol=1e-5)
        assert ends == expected_ends


def test_it_takes_the_keys_of_env():
    env = gymnasium.make(NAME, variant="Lagged-Noisy", max_steps=1, step_reward=-2)
    env.reset()
    assert env.step(0)[1:4] == (-2, False, True) and env.spec.max_episode_steps == 1
    with pytest.raises(mcgui.InputError, match=r"env\.gravity"):
        gymnasium.make(NAME, gravty=1)


def test_mcgui_may_be_imported_first_and_does_not_import_gymnasium():
    code = f"import mcgui, sys; assert 'numpy' not in sys.modules; import gymnasium; env = gymnasium.make({NAME!r}"
    code += ", render_mode='rgb_array'); env.reset(); env.render(); assert not {'PySide6', 'pygame'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", code], check=True)
