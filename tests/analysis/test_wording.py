from dataclasses import replace

import pytest

from mcgui.experiments.study import study
from mcgui.sweeps.files import load_sweep
from mcgui.sweeps.plan import Sweep
from mcgui.sweeps.wording import numbered, with_true_wording

N_STEPS = study("n-steps").sweeps["one-and-eight"]


def changed(sweep, keys, which=0, **others):
    contenders = list(sweep.contenders)
    contenders[which] = contenders[which]._replace(config=contenders[which].config.changed(keys))
    return with_true_wording(sweep, replace(sweep, contenders=tuple(contenders), **others))


def names(sweep: Sweep):
    return [each.name for each in sweep.contenders]


def test_an_edit_leaves_no_word_of_the_old_runs():
    new = changed(N_STEPS, {"learner.n": 4})
    assert names(new) == ["n = 4", "n = 8"]
    assert (new.title, new.about) == ("", "")
    assert [(each.title, each.book, each.limits) for each in new.figures] == [("", {}, None)]


def test_names_that_would_be_the_same_say_what_differs():
    assert names(changed(N_STEPS, {"learner.n": 8})) == ["n = 8, α = 0.5", "n = 8, α = 0.3"]
    varied = changed(N_STEPS, {}, vary={"learner.n": [2, 4]})
    assert [cell.label.count("n = ") for cell in varied.cells] == [1] * 4
    assert numbered(["a", "a (2)", "a", "b"]) == ["a", "a (2)", "a (3)", "b"]


@pytest.mark.parametrize(
    ("name", "part", "which", "keys", "gone"),
    [
        ("baird", "sampled", 0, {"learner.on_policy": True}, "off-policy"),
        ("sarsa-traces", "kinds-of-trace", 1, {"learner.traces": "clearing"}, "replacing"),
        ("reward-shaping", "same-network", 0, {"env.variant": "gymnasium-shaped"}, "plain"),
        ("reward-shaping", "same-network", 1, {"env.shaping": 0}, "shaped"),
        ("reward-shaping", "rewards", 0, {"run.episodes": 10}, "longer"),
    ],
)
def test_a_name_goes_when_the_setting_that_it_speaks_of_changes(name, part, which, keys, gone):
    sweep = study(name).sweeps[part]
    assert gone not in names(changed(sweep, keys, which))[which]
    assert names(changed(sweep, {"learner.discount": 0.9}, which)) == names(sweep)


@pytest.mark.parametrize(
    ("source", "keys", "gone"),
    [("n-step-sarsa", {"learner.n": 2}, "8"), ("sarsa-exploring", {"learner.epsilon": 0}, "exploring")],
)
def test_a_presets_title_is_a_name_like_any_other(source, keys, gone):
    assert gone not in changed(load_sweep(source), keys).heading


def test_other_seeds_keep_every_word_and_another_measure_keeps_those_of_curves():
    reseeded = tuple(each._replace(config=each.config.changed({"run.runs": 3})) for each in N_STEPS.contenders)
    assert with_true_wording(N_STEPS, new := replace(N_STEPS, contenders=reseeded)) == new
    assert changed(N_STEPS, {}, measure="return").figures == N_STEPS.figures
    early = changed(study("n-steps").sweeps["early-learning"], {}, measure="return")
    assert [(each.title, each.book, each.limits) for each in early.figures] == [("", {}, None)] * 2
