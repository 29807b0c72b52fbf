import numpy as np
import pytest
from PIL import Image

import mcgui
from mcgui.analysis.triad import triad
from mcgui.envs.base import problem_variants
from mcgui.plots.model import Line, Points
from mcgui.students.describing import with_program
from mcgui.students.starters import starter
from mcgui.training.presets import preset
from tests.gui.driver import wait, wait_until


def eigenvalues(app):
    return np.concatenate([each.x for each in app.grid.map.plot.of_type(Points)])


@pytest.mark.parametrize("element", range(3))
def test_any_switch_stops_the_divergence_and_the_run_goes_on(launch, element):
    app = launch("baird-td")
    bar = app.watch.triad_bar
    app.click(app.watch.form.field("learner.expected").editors[0])
    app.press("E", "Space")
    assert bar.verdict.text() == "Diverges" and "+0.239" in bar.sentence.text()
    frame = app.click(bar.switches[element])
    assert frame.running and [each.isChecked() for each in bar.switches] == [each != element for each in range(3)]
    assert bar.triad.stability in ("settles", "rises")
    if element == 2:
        assert frame.step < 100
        wait_until(lambda: any(line.earlier for line in app.grid.second_curve.plot.of_type(Line)))
    else:
        assert frame.step >= 100
    seen = []
    wait_until(lambda: app.grid.map.plot and (seen.append(eigenvalues(app).max()) or seen[-1] <= 0))
    assert seen == sorted(seen, reverse=True)
    app.click(bar.switches[element])
    assert bar.verdict.text() == "Diverges" and not app.problems


def test_a_switch_shows_its_lesson_with_expected_updates(launch):
    app = launch("baird-td")
    bar = app.watch.triad_bar
    app.finish()
    app.click(bar.switches[1])
    assert app.stopped().state == "finished" and bar.verdict.text() == "Stable"
    assert (np.diff(app.ask(lambda session: session.run.rows["rms_ve"].copy())) < 0).all()


def test_tabular_q_learning_says_that_its_error_may_rise_first():
    config = preset("baird-q-learning").config.changed({"features.kind": "table", "learner.expected": True})
    errors = mcgui.train(config, {"run.steps": 10**6}).curves()[0]
    assert errors.max() > 2 * errors[0] > 4 * errors[-1] and "may rise first" in triad(config).sentence


def test_a_passing_rise_is_not_called_divergence(launch):
    app = launch("baird-td")
    app.type("env.states", "5")
    assert app.watch.triad_bar.triad.stability == "rises" and "then falls" in app.watch.triad_bar.sentence.text()
    assert app.watch.form.field("env.behaviour_solid").remark.text() == "1 / 5 = 0.2"


@pytest.mark.parametrize(
    ("name", "element", "words"),
    [("baird-tdc", 1, "no λ"), ("baird-q-learning", 0, "greedy"), ("random-walk", 0, "one action")],
)
def test_a_switch_that_does_not_apply_says_why(launch, name, element, words):
    app = launch(name)
    switch, config = app.watch.triad_bar.switches[element], app.frame.config
    assert not switch.isEnabled() and words in switch.detail
    assert app.click(switch).config == config


def test_every_problem_can_be_chosen_from_every_other(launch):
    app = launch("baird-tdc")
    chooser = app.watch.form.sections["env"].chooser
    car = next(iter(problem_variants()))
    for variant in ("random-walk", "chain", car, "w-to-2w", "tsitsiklis-van-roy", "baird"):
        assert app.choose(chooser, variant).config.variant == variant
        assert app.watch.triad_bar.isVisible() == app.grid.chain.isVisible() == (variant != car)
        assert app.press("Right").step == 1
        wait(0.03)
    assert not app.problems


def test_the_diagram_follows_the_run_and_is_exported(launch, answer, tmp_path):
    app = launch("baird-td")
    while (scene := app.press("Right").scene).move.next_state != 6:
        assert scene.caption.endswith("dashed, ρ = 0")
    assert app.grid.chain.accessibleDescription().endswith("→ 7, solid, ρ = 7")
    entry = app.export_menu()["The chain's diagram"]  # PySide6 6.8 forgets the menu if its entry is let go.
    for form, action in zip(("png", "svg", "pdf"), entry.menu().actions(), strict=True):
        answer(tmp_path / f"picture.{form}")
        action.trigger()
        app.settle()
    assert np.array(Image.open(tmp_path / "picture.png").convert("L")).std() > 10
    assert "w₇+2w₈" in (tmp_path / "picture.svg").read_text("utf-8")
    assert (tmp_path / "picture.pdf").read_bytes().startswith(b"%PDF")


def test_initial_weights_are_a_plain_list(launch):
    app = launch("w-to-2w")
    editor = app.watch.form.field("learner.initial_weights").editors[0]
    assert (editor.text(), editor.placeholderText()) == ("", "the problem's own")
    app.click(app.watch.form.sections["learner"].more)
    assert app.type("learner.initial_weights", "[3]").scene.values.tolist() == [3, 6]
    assert editor.text() == "3"


def test_a_users_agent_has_the_diagram_and_the_switches(launch, tmp_path):
    app, config = launch("baird-td"), preset("baird-td").config
    (tmp_path / "agent.py").write_text(starter(config, "baird-td"), "utf-8")
    app.watch.controller.start_anew(with_program(config, tmp_path / "agent.py"))
    scene, bar = app.press("Right").scene, app.watch.triad_bar
    assert scene.values.tolist() == [3] * 6 + [12] and "ρ" in scene.caption
    assert not bar.verdict.isVisible() and "cannot analyse" in bar.sentence.text()
    for switch in bar.switches:
        app.click(switch)
    assert not any(switch.isChecked() for switch in bar.switches) and not app.problems


def test_settings_that_do_not_fit_the_chosen_problem_give_way(launch):
    app = launch("tsitsiklis-van-roy")
    chooser = app.watch.form.sections["env"].chooser
    app.watch.controller.edit({"env.ending": 0.5, "learner.discount": 1, "learner.trace_decay": 1})
    app.settle()
    assert app.choose(chooser, "tsitsiklis-van-roy").config.env.ending == 0.5
    assert app.choose(chooser, "baird").config.learner.discount == 0.99
    app.type("learner.initial_weights", "1, 2, 3, 4, 5, 6, 7, 8")
    assert app.choose(chooser, "w-to-2w").scene.values.tolist() == [10, 20]


def test_a_lecturer_can_turn_sampling_off_where_it_hides_the_stability(launch):
    app = launch("baird-td")
    bar = app.watch.triad_bar
    app.press("F5")
    assert not bar.sweep_button.isVisible()
    app.watch.presenter_bar.sliders.edited.emit({"learner.trace_decay": 1})
    wait_until(bar.sweep_button.isVisible)
    assert bar.verdict.text() == "Stable on average"
    assert app.click(bar.sweep_button).config.learner.expected
    wait_until(lambda: bar.verdict.text() == "Stable" and not bar.sweep_button.isVisible())
