"""A trial decides what is blamed, and all that a diagnosis says can be made again."""

import itertools
import math
import re

import numpy as np
import pytest

from mcgui.analysis.diagnoses import diagnosis as module
from mcgui.analysis.diagnoses import trials
from mcgui.analysis.diagnoses.causes import Cause
from mcgui.analysis.diagnoses.diagnosis import diagnose, investigate
from mcgui.analysis.diagnoses.symptoms import find_failure
from mcgui.analysis.optimum import find_optimum
from mcgui.training.presets import preset
from tests.small_runs import finished


def changed(name, keys):
    return preset(name).config.changed(keys)


def test_a_collapse_is_named_with_its_best_episodes_and_is_not_told_to_run_longer():
    features = {"kind": "gaussian", "count": 400, "layout": "random", "width": (0.05, 0.3)}
    keys = {f"features.{name}": value for name, value in features.items()}
    config = changed("q-learning", keys | {"env.variant": "gymnasium", "learner.epsilon": 0, "run.episodes": 1000})
    diagnosis = diagnose(run := finished(config))
    assert diagnosis.title.startswith("It learned, and then got worse") and "run.episodes" not in diagnosis.keys
    first, last, share, steps = map(int, re.findall(r"\d+", diagnosis.evidence)[:4])
    best = run.rows[first - 1 : last]
    assert (round(100 * best["reached_goal"].mean()), round(best["steps"].mean())) == (share, steps)
    assert finished(config.changed(diagnosis.keys), 50).rows["reached_goal"][-100:].mean() > 0.5
    assert diagnose(finished(config.changed(diagnosis.keys))) is None  # Whoever follows the advice is rid of it.


def test_a_partial_remedy_says_that_others_are_left_to_try(monkeypatch):
    def help_once(self, config, seed):
        if next(count):
            raise trials.TrialTimeError
        return trials.Trial(trials.Effect.HELPED, range(3), {})

    count = itertools.count()
    monkeypatch.setattr(trials.Trials, "run", help_once)
    diagnosis = diagnose(finished(changed("sarsa", {"learner.step_size": 3})))
    assert diagnosis.remedy and "only in part" in diagnosis.trial and not (diagnosis.is_complete or diagnosis.is_guess)


def test_the_books_factor_is_named_on_the_continuous_car():
    diagnosis = diagnose(finished(changed("continuous-actor-critic", {"learner.discount": 0.99})))
    assert diagnosis.keys == {"learner.discount_updates": False} and "γ^t" in diagnosis.title
    assert diagnosis.before["return"] < 0 and diagnosis.after["return"] > 90


@pytest.mark.parametrize(
    ("keys", "stays_away"),
    [
        ({"env.shaping": 5, "learner.discount": 0.99}, True),
        ({"env.variant": "gymnasium-shaped"}, True),
        ({"env.shaping": 0.1, "learner.epsilon": 1}, False),
    ],
    ids=str,
)
def test_the_optimum_decides_whether_the_best_policy_never_arrives(keys, stays_away):
    config = changed("sarsa", keys | {"env.max_steps": 300})
    diagnosis = diagnose(finished(config))
    assert (find_optimum(config.env, config.learner.discount).mean_steps is None) == stays_away
    assert ("the best policy never arrives" in diagnosis.title) == stays_away == ("env.shaping" in diagnosis.keys)


def test_a_tie_between_waiting_and_going_is_not_called_staying_away():
    assert diagnose(finished(changed("q-learning", {"env.variant": "continuous"}))).symptom == "standing-still"


def test_the_figures_are_those_of_real_runs_and_the_run_is_left_alone():
    run = finished(config := changed("sarsa", {"learner.step_size": 0.001, "run.episodes": 100}))
    diagnosis = diagnose(run)
    again = [finished(config.changed(diagnosis.keys), seed).rows["steps"][-10:] for seed in diagnosis.seeds]
    assert diagnosis.before["steps"] == run.rows["steps"][-10:].mean()
    assert (
        diagnosis.after["steps"] == pytest.approx(np.mean(again)) and f"{np.mean(again):.0f} steps" in diagnosis.trial
    )
    assert diagnose(run) == diagnosis
    run.reconfigure(longer := config.changed({"run.episodes": 120}))
    run.advance()
    assert run.rows.tobytes() == finished(longer).rows.tobytes()


def test_a_likely_cause_whose_remedy_fails_is_never_shown(monkeypatch):
    wrong = Cause("wrong", "A wrong idea", "Use n = 2", {"learner.n": 2}, is_likely=True)
    monkeypatch.setattr(module, "possible_causes", lambda *_: [wrong])
    diagnosis = diagnose(finished(changed("sarsa", {"env.max_steps": 60})))
    assert (diagnosis.title, diagnosis.remedy, diagnosis.keys) == ("The car does not arrive", "", {})


def test_no_cause_is_claimed_where_other_seeds_do_well(monkeypatch):
    needless = Cause("needless", "A needless idea", "Use n = 2", {"learner.n": 2}, is_likely=False)
    monkeypatch.setattr(module, "possible_causes", lambda *_: [needless])
    diagnosis = diagnose(finished(changed("sarsa", {}), 2200))  # This seed is trapped.
    assert (diagnosis.cause, diagnosis.remedy, diagnosis.seeds[0]) == ("luck", "", 2201)


def test_without_time_for_a_trial_the_cause_is_a_guess_and_has_no_remedy():
    diagnosis = diagnose(finished(changed("sarsa", {"learner.step_size": 3})), seconds=0)
    assert diagnosis.title.endswith("A guess: the step size is too large") and diagnosis.is_guess
    assert (diagnosis.remedy, diagnosis.keys, diagnosis.is_complete) == ("", {}, False)


def test_trials_can_be_cancelled():
    def cancel():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        investigate(find_failure(finished(changed("sarsa", {"learner.step_size": 3}))), math.inf, cancel)


def test_no_step_past_the_limit_is_cited():
    diagnosis = diagnose(finished(changed("actor-critic", {"env.variant": "gymnasium", "learner.discount": 0.9})))
    assert diagnosis.remedy and max(map(int, re.findall(r"\d+", diagnosis.evidence))) <= 200


def test_a_run_that_meets_its_own_pass_mark_is_not_failing():
    config = changed("q-learning", {"learner.epsilon": 0.7, "run.episodes": 100})
    run = finished(config)
    assert find_failure(run).symptom.name == "slow"
    exercise = config.exercise.changed({"pass": run.metrics()["greedy_return"]})
    assert find_failure(finished(config.as_exercise(exercise))) is None
