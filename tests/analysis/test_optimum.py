import numpy as np
import pytest

from mcgui.analysis.optimum import find_optimum
from mcgui.learners.parts.policy import Greedy
from mcgui.training.config import Config
from mcgui.training.evaluation import drive_from
from tests.reference.optimum import start_value


def optimum(**keys):
    config = Config.of({key.replace("__", "."): value for key, value in keys.items()})
    return find_optimum(config.env, config.learner.discount)


@pytest.mark.parametrize(("variant", "steps", "mean"), [("textbook", [102, 103], 97.7), ("lagged", [93, 100], 92.7)])
def test_known_step_counts(variant, steps, mean):
    found = optimum(env__variant=variant, learner__discount=0.99)
    assert [found.drive((start, 0.0), 0).steps for start in (-0.5, -0.52)] == steps
    assert round(found.mean_steps, 1) == mean


@pytest.mark.parametrize(("start", "known"), [((-0.5, -0.5), 95.0), ((-0.52, -0.52), 97.9), ((-0.6, -0.4), 91.7)])
def test_known_means_with_noise(start, known):
    found = optimum(env__variant="lagged-noisy", learner__discount=0.99)
    starts = np.column_stack([np.linspace(*start, 2000), np.zeros(2000)])
    results = drive_from(Greedy(found.driver), found.driver.model, starts, 1000, 0)
    steps, reached = results["steps"], results["reached_goal"]
    assert reached.all() and steps.mean() == pytest.approx(
        known, abs=0.05 + 4 * np.sqrt(2) * steps.std() / np.sqrt(2000)
    )


def test_values_match_plain_value_iteration():
    found = optimum(env__variant="lagged", learner__discount=0.99)
    assert found.values((-0.5, 0.0)).max() == pytest.approx(start_value(0.99), abs=0.005)


def test_a_short_discount_still_gives_the_fastest_drive():
    assert optimum(learner__discount=0.7).mean_steps == optimum().mean_steps


def test_the_weakest_engine_that_energy_allows():
    # From rest at the wall, the climb to the flag needs a force of 0.00027.
    assert optimum(env__force=0.0003).mean_steps > 300
    assert optimum(env__force=0.00025).steps is None
    assert "cannot be reached" in optimum(env__force=0.00025).verdict


def test_a_shaped_reward_pays_more_for_staying_near_the_goal_than_for_reaching_it():
    found = optimum(env__variant="gymnasium-shaped", learner__discount=0.99)
    assert found.mean_steps is None and found.fewest_steps == pytest.approx(97.7, abs=0.1)
