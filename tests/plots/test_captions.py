from dataclasses import replace

import pytest

from mcgui.plots.captions import caption, settings_in_words, settings_table
from mcgui.plots.model import RunPosition
from mcgui.training.config import Config
from mcgui.training.presets import presets
from tests.plots.samples import curves, state_map


def test_a_caption_names_panels_features_departures_edits_and_seeds():
    config = Config.of({"env.gravity": 0.002, "run.seed": 3}).with_edits([(1500, "learner.step_size", 0.1)])
    words = caption([(plot, settings_in_words([config], 10)) for plot in (curves(), state_map(moment=RunPosition(9)))])
    assert words.startswith("(a) Steps per episode. Mean of 10 runs. (b) Map, at step 9. Sarsa")
    for part in ("(648 features)", "= 0.002", "step size α = 0.5", "After step 1,500, step size α = 0.1.", "3 to 12"):
        assert part in words
    assert "ravity" not in settings_in_words([Config.of({})])


def test_panels_of_different_runs_keep_their_own_settings():
    words = caption([(state_map(), settings) for settings in ("Seed 1.", "Seed 2.", "Seed 1.")])
    assert words.endswith("(c) Map. In (a, c): Seed 1. In (b): Seed 2.")


def test_varied_settings_list_every_value():
    configs = [Config.of({"features.tilings": count}) for count in (1, 2, 4)] + [Config.of({"learner.kind": "dqn"})]
    assert "(81, 162 or 324 features)" in settings_in_words(configs)
    names, *columns = settings_table(configs).values()
    assert [column[names.index("Tilings T")] for column in columns] == ["1, 2 or 4", "–"]


@pytest.mark.parametrize("name", presets())
def test_the_table_has_every_setting_and_the_caption_all_that_act(name):
    config = presets()[name].config
    words, rows = settings_in_words([config]).lower(), settings_table([config])["Setting"]
    for key, each in config.learner.parameters().items():
        is_option = key.startswith(("epsilon_", "step_size_", "limit_is_terminal"))
        is_off = is_option and getattr(config.learner, key) == (1 if key.endswith("decay") else 0)
        assert each.caption in rows and (is_off or f"{each.caption.lower()} = " in words)


def test_a_caption_states_a_schedule_whole_or_not_at_all():
    words = settings_in_words([Config.of({"learner.epsilon_episodes": count}) for count in (0, 50)])
    assert "ε episodes = 0 or 50" in words and "final ε = 0" in words
    assert "α decay" not in words and "mistake" not in words


def test_what_panels_share_is_said_once():
    notes = "Seed 0. Mean of 5 runs.", "Seed 1. Mean of 5 runs.", ""
    panels = [(replace(curves(), title="Steps", note=note), "") for note in notes]
    assert caption(panels) == "(a) Steps. Seed 0. (b) Steps. Seed 1. (c) Steps. In (a, b): Mean of 5 runs."


def test_switches_and_unset_lists_are_in_words():
    words = settings_in_words([presets()["baird-td"].config])
    assert "on-policy = no" in words and "initial weights = the usual" in words
