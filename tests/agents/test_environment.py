import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import mcgui
from mcgui.core.capabilities import Has
from mcgui.envs.base import problem_variants, variant_defaults

NAME = "mcgui:mcgui/MountainCar-v0"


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
    assert env.step(0)[1:4] == (-2, False, True)
    with pytest.raises(mcgui.InputError, match=r"env\.gravity"):
        gymnasium.make(NAME, gravty=1)


def test_mcgui_may_be_imported_first_and_does_not_import_gymnasium():
    code = f"import mcgui, sys; assert 'numpy' not in sys.modules; import gymnasium; gymnasium.make({NAME!r})"
    subprocess.run([sys.executable, "-c", code], check=True)
