"""The banner offers only remedies that a trial has confirmed."""

import threading
import time

from mcgui.analysis.diagnoses import trials
from tests.gui.driver import wait_until


def test_a_tried_remedy_is_shown_with_its_figures_and_mends_the_run(app):
    banner = app.watch.banner
    app.type("env.max_steps", "60")
    step = app.finish().step
    wait_until(banner.remedy.isVisible)
    assert banner.title.text() == "The car does not arrive. The step limit is too short."
    assert "This run: 0% arrive, 60 steps" in banner.trial.text() and "100% arrive" in banner.trial.text()
    assert app.settle().step == step and not banner.try_button.isVisible()
    app.click(banner.remedy)
    assert app.stopped().config.env.max_steps == 5000 and not banner.isVisible()


def test_a_slow_trial_is_a_button_and_its_cause_a_guess(app, monkeypatch):
    monkeypatch.setattr(trials, "_seconds_per_step", lambda config: 1e-3)
    banner = app.watch.banner
    app.type("learner.step_size", "3")
    app.finish()
    wait_until(banner.try_button.isVisible)
    assert "A guess: the step size is too large" in banner.title.text() and not banner.remedy.isVisible()
    app.click(banner.try_button)
    wait_until(banner.remedy.isVisible)
    assert "guess" not in banner.title.text() and not banner.try_button.isVisible()


def test_a_stale_trial_is_cancelled_while_the_window_goes_on(app, monkeypatch):
    began, ended = threading.Event(), threading.Event()

    def endless(self, config, seed):
        began.set()
        try:
            while True:
                time.sleep(0.001)
                self._between()
        finally:
            ended.set()

    monkeypatch.setattr(trials.Trials, "_train", endless)
    banner = app.watch.banner
    app.type("learner.step_size", "3")
    app.finish()
    wait_until(began.is_set)
    assert banner.trial.text().startswith("Trying") and not banner.remedy.isVisible()
    app.watch.timeline.slider.setValue(2)
    assert app.settle().step == 2 and not banner.isVisible()
    wait_until(ended.is_set)
    assert not app.problems
