"""The car that a script gets from Gymnasium or gym, and the episodes that mcgui sees it make."""

import os
import shutil
import venv
from pathlib import Path

import numpy as np
import pytest

from mcgui.students.errors import ProgramError
from tests.students.scripts import CAR, described, finished, printed, printed_by_python, write

# It prints a hash of all that it is given, with the types, so one differing bit shows.
WHOLE_SCRIPT = """
import copy, hashlib, numpy as np, gymnasium as gym
seen = hashlib.sha256()
def note(*things):
    for each in things:
        seen.update(repr((type(each), each.tolist() if hasattr(each, "tolist") else each)).encode())
class Shaped(gym.RewardWrapper):
    def reward(self, reward): return reward + abs(self.unwrapped.state[1] - self.unwrapped.low[1])
for name in ("MountainCar-v0", "MountainCarContinuous-v0"):
    wraps = [lambda env: env, lambda env: env.unwrapped, gym.wrappers.NormalizeObservation]
    for wrap in wraps if "Cont" in name else [*wraps, Shaped]:
        env = wrap(gym.make(name, goal_velocity=0.01))
        env.action_space.seed(3)
        note(str(env), env.spec, env.observation_space, env.action_space, sorted(vars(env.unwrapped)))
        for episode, kind in enumerate([int, np.int64, np.int32, np.array]):
            note(*env.reset(seed=None if episode else 1, options={"low": -1.1, "high": 0.0}))
            if episode == 2:
                env.unwrapped.state, env.unwrapped.gravity = np.array([-0.3, 0.06], np.float32), 0.0005
            for step in range(260):
                push = 2 * int(env.unwrapped.state[1] >= 0)
                action = np.array([push - 1.0]) if "Cont" in name else kind(push)
                action = action if step % 9 else env.action_space.sample()
                note(*env.step(action), *env.unwrapped.state)
        note(*copy.deepcopy(env).step(action))
        print(seen.hexdigest())
for wrong in (3, -1, 1.0):
    env = gym.make("MountainCar-v0"); env.reset(); env.step(0)
    try: env.step(wrong)
    except AssertionError as error: print(error)
try: gym.make("MountainCar-v0").step(0)
except gym.error.ResetNeeded as error: print(error)
"""
OLD_GYM = """
import gym, numpy as np
from gym import spaces, wrappers
from gym.envs.registration import register
gym.envs.registry.env_specs.pop("Long-v0", None)
register(id="Long-v0", entry_point="gym.envs.classic_control:MountainCarEnv", max_episode_steps=30)
class Doubled(gym.ObservationWrapper):
    def observation(self, observation): return 2 * observation
env = Doubled(gym.make("Long-v0"))
env.seed(0); env.action_space.seed(1)
state, done, actions = env.reset(), False, ""
print("%.6f" % state[0], env.goal_position, isinstance(env.action_space, spaces.Discrete))
while not done:
    action = env.action_space.sample()
    state, reward, done, info = env.step(action)
    actions += str(action)
print(actions, "%.6f" % state[0], info)
"""
OLD_GYM_PRINTS = [
    "-1.178256 0.5 True",
    "100202022120001212201221100002 -0.917373 {'TimeLimit.truncated': True}",
]  # By gym 0.17.3.


def test_a_whole_script_gets_gymnasiums_results_bit_for_bit(tmp_path):
    path = write(tmp_path / "main.py", WHOLE_SCRIPT)
    assert printed(finished(path)) == printed_by_python(path)


def test_a_script_for_an_old_gym_gets_its_interface_and_seeding(tmp_path):
    run = finished(write(tmp_path / "main.py", OLD_GYM))
    assert printed(run) == OLD_GYM_PRINTS
    assert run.config.env.max_steps == 30


@pytest.mark.parametrize(
    ("use", "count"),
    [
        ("s, _ = env.reset(); print(len(env.step(0)))", 5),
        ("s = env.reset()[0]; print(len(env.step(0)))", 5),
        ("s = env.reset(); print(len(env.step(0)))", 4),
        ("position, velocity = env.reset(); print(len(env.step(0)))", 4),
        ("env.reset(seed=0); s, r, done, info = env.step(action=0); print(4)", 4),
        ("env.reset(); s, r, done, cut, info = env.step(0); print(5)", 5),
    ],
)
def test_gym_has_the_interface_that_the_script_uses(tmp_path, use, count):
    path = write(tmp_path / "main.py", "import gym\nenv = gym.make('MountainCar-v0')", use)
    assert printed(finished(path)) == [str(count)]


def test_a_script_for_an_earlier_gymnasium_finds_its_attributes_and_video_recorder(tmp_path):
    earlier = """
    env = gym.wrappers.RecordVideo(env, "videos")
    env.reset(); env.start_video_recorder(); env.step(0); env.close_video_recorder()
    env.set_wrapper_attr("gravity", 0.001)
    print(env.goal_position, env.unwrapped.gravity)
    """
    assert printed(finished(write(tmp_path / "main.py", CAR, earlier))) == ["0.5 0.001"]


def test_a_python_with_only_numpy_can_run_it(tmp_path):
    venv.create(bare := tmp_path / "bare", symlinks=False)
    (packages,) = bare.glob("[Ll]ib/**/site-packages")
    for folder in Path(np.__file__).parents[1].glob("numpy*"):
        if os.name == "nt":  # Only some users may make links there.
            shutil.copytree(folder, packages / folder.name, ignore=shutil.ignore_patterns("tests", "*.pyi"))
        else:
            (packages / folder.name).symlink_to(folder)
    assert printed(finished(write(tmp_path / "own" / "main.py", OLD_GYM), python=bare)) == OLD_GYM_PRINTS
    with pytest.raises(ProgramError, match=r"No module named 'numba'.*--python"):
        described(write(tmp_path / "own" / "other.py", CAR, "import numba"), python=bare)


@pytest.mark.parametrize(
    ("driving", "lengths"),
    [
        pytest.param("for n in (5, 50):\n env.reset()\n for _ in range(n): env.step(1)", [5, 50], id="past the limit"),
        pytest.param(
            "import copy; env.reset()\nfor _ in range(7): copy.deepcopy(env).step(0); env.step(1)\n"
            "other = copy.deepcopy(env); other.reset(); other.step(0)",
            [7, 1],
            id="copies",
        ),
        pytest.param(
            "cars = gym.make_vec('MountainCar-v0', 3, 'sync', max_episode_steps=20); cars.reset()\n"
            "for _ in range(41): cars.step(np.ones(3, int))",
            [20] * 6,
            id="side by side",
        ),
    ],
)
def test_an_episode_lasts_until_its_car_is_reset(tmp_path, driving, lengths):
    run = finished(write(tmp_path / "main.py", CAR, driving))
    assert (run.rows["steps"].tolist(), run.step) == (lengths, sum(lengths))


@pytest.mark.parametrize("ending", ["", "env.close()"])
def test_a_script_with_a_new_car_for_each_episode_can_be_stopped(tmp_path, ending):
    driving = f"while True:\n env = gym.make('MountainCar-v0'); env.reset()\n for _ in range(5): env.step(1)\n {ending}"
    assert finished(write(tmp_path / "main.py", CAR, driving), {"run.episodes": 4}).rows["steps"].tolist() == [5] * 4


def test_a_script_with_its_own_physics_is_told_what_to_change(tmp_path):
    physics = "import math\ndef move(x, v, a):\n    v += 0.001 * a - 0.0025 * math.cos(3 * x)\n    return x + v, v"
    with pytest.raises(ProgramError, match=r"line 3: .* Replace the calls of move\. .*gymnasium\.make"):
        described(write(tmp_path / "main.py", physics))
