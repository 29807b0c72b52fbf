"""A hundred seeds at once."""

import time

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from mcgui.core.capabilities import Has
from mcgui.gui.swarm.seeds import Seeds, WindowPriority
from mcgui.runs.starting import new_run
from mcgui.students.describing import with_program
from mcgui.training.path_recording import EXACT_STEPS, MOST_RECORDED, FrameSchedule, PathRecordingRun, RecordedPaths
from mcgui.training.presets import preset
from tests.gui.driver import wait, wait_until
from tests.gui.test_agents import finished, text


def open_swarm(app, episodes=8):
    app.watch.controller.edit({"run.episodes": episodes})
    app.press("S")
    wait_until(lambda: app.window.drive_menu.swarm and app.window.drive_menu.swarm.isVisible())
    return app.window.drive_menu.swarm


def trained(swarm):
    # Where processes cannot fork, a program's hundred seeds each start Python anew.
    wait_until(lambda: swarm.status.text() == "100 of 100 trained" and not swarm.seeds.is_training, 300)
    return swarm


def stepped_positions(run, episode):
    """Of the run's next episode, which has this number."""
    run.advance(0)
    positions = [run.episode_so_far().path[-1, 0]]
    while run.row_count < episode:
        run.advance(1)
        positions.append(run.episode_so_far().path[-1, 0])
    return np.array(positions)


@pytest.mark.parametrize("chunk", [7, 10**9])
def test_a_film_is_the_very_run_even_past_the_trail_and_with_edits(chunk):
    config = preset("sarsa").config.changed({"run.episodes": 3}).with_edits([(300, "learner.step_size", 0.2)])
    film = RecordedPaths(script := FrameSchedule.of(config))
    filmed, plain = PathRecordingRun(config, 5, None, script, film), new_run(config, 5)
    while not filmed.outcome:
        filmed.advance(chunk)
    assert film.steps.max() > 1024
    for episode, path in enumerate(film.paths, 1):
        positions = stepped_positions(plain, episode)
        times = np.append(script.times[: len(path) - 1], len(positions) - 1)
        assert np.array_equal(path, positions[times].astype(path.dtype))
    assert np.array_equal(filmed.rows, plain.rows) and np.array_equal(film.steps, plain.rows["steps"])


def test_a_long_run_is_filmed_in_part_and_at_the_right_episodes():
    config = preset("sarsa").config.changed({"run.episodes": 1300})
    film = RecordedPaths(script := FrameSchedule.of(config))
    PathRecordingRun(config, 2, None, script, film).advance()
    (plain := new_run(config, 2)).advance()
    assert len(set(script.episodes)) == MOST_RECORDED and script.episodes[-1] == 1300
    assert np.array_equal(film.steps, plain.rows["steps"][script.episodes - 1])
    assert script.times[EXACT_STEPS] == EXACT_STEPS and script.times[-1] == 100_000 and len(script.times) < 1000


def test_an_episode_of_100_000_steps_takes_two_kilobytes():
    config = preset("sarsa").config.changed({"run.episodes": 2, "env.force": 0})
    film = RecordedPaths(script := FrameSchedule.of(config))
    PathRecordingRun(config, 0, None, script, film).advance()
    assert film.steps.tolist() == [100_000] * 2 and not film.arrived.any()
    assert all(len(path) == len(script.times) and path.nbytes < 2000 for path in film.paths)


def test_pointing_names_a_seed_and_a_click_opens_that_episode(app):
    swarm = trained(open_swarm(app))
    app.press("Space", "Home", "Right", "Right", "Right", "Right")
    canvas, shown = swarm.canvas, swarm.canvas.episode
    assert shown.number == 5 and sorted(shown.seeds) == list(range(100)) and not swarm.playing
    swarm.frames.setValue(swarm.frames.maximum())
    x, y = canvas.places()[37, :2]
    QTest.mouseMove(canvas, point := QPoint(round(x), round(y) - 7))
    wait_until(lambda: canvas.pointed == shown.seeds[37], 5)
    assert canvas.tag(37) == f"Seed {shown.seeds[37]}: {shown.steps[37]:,} steps"
    QTest.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=point)
    frame = app.stopped()
    assert app.watch.isVisible() and (frame.config.run.seed, frame.episode) == (shown.seeds[37], 5)
    assert frame.scene.time == shown.steps[37]
    assert np.allclose(frame.scene.drive.path[:100, 0], shown.positions[37, :100], atol=1e-3)
    seeds = swarm.seeds
    app.press("S")
    assert swarm.isVisible() and swarm.seeds is seeds and swarm.canvas.episode.number == 5 and not app.problems


def test_it_plays_on_and_works_in_a_presentation(app):
    app.press("F5")
    swarm = trained(open_swarm(app))
    assert app.window.heading.text().endswith("seeds 0 to 99") and swarm.play.isVisible()
    swarm.go_to_episode(7)
    swarm.frames.setValue(swarm.frames.maximum())
    app.press("Space")
    wait_until(lambda: swarm.canvas.episode.number == 8 and swarm.canvas.step > 0)
    app.press("Up", "Enter")  # The keypad's.
    assert app.settle().config.run.seed == swarm.canvas.episode.seeds[-1]


def test_it_fills_in_stops_and_goes_on(app):
    swarm = open_swarm(app, 25_000)
    wait_until(lambda: len(swarm.canvas.episode.seeds))
    app.click(swarm.stop)
    wait_until(lambda: swarm.stop.text() == "Train the rest")
    done, filmed = swarm.seeds.finished, swarm.seeds.recorded_count()
    wait(0.2)
    assert done < 100 and swarm.seeds.recorded_count() == filmed
    app.click(swarm.stop)
    wait_until(lambda: swarm.seeds.finished > done)


def test_seeds_that_diverge_are_counted_and_other_settings_make_another_swarm(app):
    first = trained(swarm := open_swarm(app)).seeds
    app.press("S")
    app.watch.controller.edit({"learner.step_size": 50})
    open_swarm(app)
    wait_until(lambda: swarm.status.text() == "100 of 100 trained  ·  100 diverged")
    last = len(swarm.seeds.schedule.episodes) - 1
    assert swarm.seeds.episode_at(last).diverged == 100 and swarm.seeds.plot(last, None).note.startswith("100 diverged")
    app.press("End", "Down", "Return")
    assert swarm.seeds is not first and swarm.isVisible() and not app.problems


def test_a_students_agent_swarms_and_each_car_is_its_own_run(launch, tmp_path):
    (source := tmp_path / "short.toml").write_text('preset = "q-learning"\nenv.max_steps = 40\nrun.episodes = 2\n')
    finished(app := launch(source), tmp_path / "agent.py")
    swarm = trained(open_swarm(app, 2))
    app.press("Space", "End", "Up")
    shown = swarm.canvas.episode
    assert sorted(shown.seeds) == list(range(100)) and len(np.unique(shown.positions[:, 0])) > 50
    app.press("Return")
    frame = app.stopped()
    assert Has.OWN_CODE in frame.config.offers and (frame.config.run.seed, frame.episode) == (shown.seeds[-1], 2)
    path = app.ask(lambda session: session.run.episode_so_far().path)
    assert np.allclose(path[:, 0], shown.positions[-1], atol=1e-3) and not app.problems


def test_an_agent_that_fails_in_the_swarm_says_where_and_one_that_hangs_can_be_stopped(launch, tmp_path):
    (source := tmp_path / "short.toml").write_text('preset = "q-learning"\nenv.max_steps = 40\nrun.episodes = 2\n')
    app, file = launch(source), tmp_path / "agent.py"
    file.write_text(f"{text()}\nAgent.learn = lambda *_: 1 / 0\n")
    app.window.open(file)
    app.with_agent()
    swarm = open_swarm(app, 2)
    wait_until(lambda: app.problems)
    assert "ZeroDivisionError" in app.problems[0] and "agent.py" in app.problems[0] and "\n" not in app.problems[0]
    app.press("S")
    app.problems.clear()
    file.write_text(f"{text()}\nAgent.learn = lambda *_: any(False for _ in iter(int, 1))\n")
    wait_until(lambda: app.frame.config != swarm.seeds.origin)
    app.press("S")
    wait_until(lambda: swarm.isVisible() and swarm.stop.text() == "Stop")
    wait(0.3)
    app.click(swarm.stop)
    wait_until(lambda: swarm.stop.text() == "Train the rest")
    assert not app.problems


def test_filming_a_program_waits_for_the_window_and_goes_on_once_it_is_idle(app, monkeypatch, tmp_path):
    monkeypatch.setattr("mcgui.gui.swarm.seeds._LONGEST_WAIT", 90)
    monkeypatch.setattr("mcgui.gui.swarm.seeds.SEEDS", 3)
    (file := tmp_path / "agent.py").write_text(text())
    config = with_program(preset("q-learning").config, file, {"run.episodes": 2, "env.max_steps": 40})
    priority = WindowPriority(app.window)
    seeds = Seeds(config, None, priority.give_way)
    priority.claim()
    seeds.train(app.window.jobs.queue("swarm"))
    time.sleep(0.2)
    assert seeds.recorded_count() == 0
    wait_until(lambda: not seeds.is_training)
    assert seeds.recorded_count() == 6


def test_training_is_not_held_back_by_a_window_that_waits_for_it(qtbot, monkeypatch):
    priority, waits = WindowPriority(None), []
    priority.claim()
    time.sleep(0.11)  # The window's events are not handled, as when it is closing.
    monkeypatch.setattr(priority._idle, "wait", waits.append)
    priority.give_way()
    assert waits[0] <= 0
