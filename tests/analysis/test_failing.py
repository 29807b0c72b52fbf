"""Only failing runs are diagnosed, and what is said is true of them."""

import pytest

from mcgui.analysis.diagnoses.diagnosis import diagnose
from mcgui.analysis.diagnoses.problem_facts import possible_values
from mcgui.cli.main import main
from mcgui.plots.snapshot import Snapshot
from mcgui.plots.views import VIEWS
from mcgui.training.presets import preset
from tests.benchmarks.diagnoses import examine, random_config
from tests.small_runs import finished

TABLE = {"features.kind": "table", "env.variant": "gymnasium", "learner.discount": 0.95, "run.episodes": 5000}


def changed(name, keys):
    return preset(name).config.changed(keys)


@pytest.mark.parametrize("seed", range(3))
def test_a_table_that_arrives_under_a_short_discount_is_never_diagnosed(seed):
    case = examine(changed("q-learning", TABLE | {"learner.step_size": 0.1, "learner.epsilon": 0, "run.seed": seed}))
    assert case.ending.arrivals > 0.9 and case.live is None and case.final is None


def test_the_possible_values_follow_the_rewards_and_the_discount():
    assert possible_values(changed("sarsa", {}).env, 0.99) == pytest.approx((-100, 0))
    assert possible_values(changed("sarsa", {}).env, 1) == (float("-inf"), 0)
    assert possible_values(changed("sarsa", {"env.variant": "continuous"}).env, 0.99) == pytest.approx((-10, 100))


def test_impossible_values_are_named_even_if_the_car_arrives():
    run = finished(changed("lspi", {"features.width": 0.1, "learner.ridge": 1e-8, "learner.samples": 1000}))
    assert run.metrics()["greedy_success"] == 1 and run.value_map().max() > 30
    assert "where only −100 to 0 are possible" in diagnose(run).evidence
    assert finished(run.config.changed(diagnose(run).keys)).value_map().max() < 15


def test_a_trap_is_named_while_it_lasts_and_at_the_end():
    assert diagnose(finished(changed("sarsa", {"run.steps": 40_000}), 2200)).title.startswith(
        "The car is trapped in episode 38."
    )
    diagnosis = diagnose(finished(changed("sarsa", {}), 2200))
    assert diagnosis.title.startswith("The car was trapped in episode 38.") and "100,000 steps" in diagnosis.evidence
    assert finished(changed("sarsa", diagnosis.keys), 2200).step < 100_000


@pytest.mark.parametrize(("seed", "runs"), [(2200, 1), (2197, 6)])
def test_the_summary_names_a_trapped_seed(seed, runs, capsys):
    main(["train", "sarsa", "--seed", str(seed), "--runs", str(runs), "--jobs", "1"])
    lines = capsys.readouterr().out.splitlines()
    assert [line[:45] for line in lines if "trapped" in line] == ["Seed 2200: The car was trapped in episode 38."]


def test_the_summary_gives_cut_off_steps_as_a_bound(capsys):
    main(["train", "sarsa", "--set", "env.max_steps=50", "--set", "run.episodes=50", "--runs", "2", "--jobs", "1"])
    text = capsys.readouterr().out
    assert (
        "50.0 or more, since 10 of 10 were cut off" in text and "50 or more, since some episodes were cut off" in text
    )
    assert "The step limit is too short" in text and "Also driving poorly at the end: seed 1." in text


def test_a_limit_taken_for_the_goal_is_blamed_only_where_it_does_harm():
    mistake = {"learner.limit_is_terminal": True}
    case = examine(changed("tutorial-table", mistake))
    assert case.final.cause == "limit-as-goal" and case.ending.arrivals < 0.3 and case.mended[0].arrivals > 0.9
    assert diagnose(finished(changed("sarsa", mistake | {"env.variant": "gymnasium"}))) is None


def test_a_slice_of_the_survey():
    pairs = [("sarsa", "tiles"), ("q-learning", "table"), ("lspi", "gaussian")]
    cases = [examine(random_config(number, pairs, ["textbook", "gymnasium"])) for number in range(40)]
    named = [case for case in cases if case.live or case.final]
    helped = [case.held_on == len(case.mended) for case in cases if case.mended]
    assert len(named) >= 10 and sum(case.ending.is_bad for case in named) >= 0.9 * len(named)
    assert len(helped) >= 10 and sum(helped) >= 0.9 * len(helped)


def test_a_preset_s_sentence_is_shown_only_beside_its_own_values():
    sarsa, lucky = preset("sarsa"), preset("neural-q-shaped")
    assert sarsa.note_for(changed("sarsa", {"run.seed": 5, "run.episodes": 900})) == sarsa.watch
    assert sarsa.watch not in sarsa.note_for(changed("sarsa", {"learner.epsilon": 0.3}))
    assert sarsa.watch not in sarsa.note_for(sarsa.config.with_edits([(9, "learner.epsilon", 0.3)]))
    assert lucky.watch not in lucky.note_for(lucky.config.changed({"run.seed": 5}))


def test_curves_say_what_was_cut_off_and_which_step_size_is_drawn():
    def plot(key, config):
        run = finished(config)
        return VIEWS[key](Snapshot(run, run.rows))

    short = changed("sarsa", {"env.max_steps": 50, "run.episodes": 7})
    assert plot("steps", short).note.startswith("7 of 7 were cut off")
    assert {(layer.name, layer.y[0]) for layer in plot("schedule", short).layers} == {("α", 0.5)}
    assert " 50 means" in plot("drive", changed("lspi", {"env.max_steps": 50})).note
    assert (
        " 50 or 60 means"
        in plot("drive", changed("lspi", {"env.max_steps": 50}).with_edits([(2, "env.max_steps", 60)])).note
    )
