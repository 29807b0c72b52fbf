"""Launching, pausing, and the time between frames of the real window."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QApplication

import mcgui
from mcgui.gui.app import prepare_process
from mcgui.runs.timeline import Timeline
from mcgui.storage.saved_runs import Arrangement, capture, write_run
from mcgui.training.presets import preset
from tests.gui.driver import Driver, wait, wait_until

AGENT = Path(__file__).parents[1] / "students" / "solutions" / "n_step_sarsa.py"
SCRIPT = Path(__file__).parents[1] / "gui" / "programs" / "my_q_learning.py"


def launch_times(home):
    began = time.time()
    environment = os.environ | {"MCGUI_HOME": home}
    printed = subprocess.check_output([sys.executable, "-m", "tests.benchmarks.launching"], env=environment)
    painted, stepped, stall = map(float, printed.split())
    return painted - began, stepped - began, stall


def open_app():
    QApplication(["mcgui"])
    app = Driver()
    prepare_process(app.window)
    return app


def frame_gaps(app, seconds):
    """Milliseconds between the ticks that draw frames, steps a second meanwhile, and the seconds that a plot stayed."""
    ticks, drawn, oldest = [], {}, 0.0

    def note():
        nonlocal oldest
        ticks.append((now := time.perf_counter(), app.frame.step, app.frame.running))
        for panel in app.grid.panels:
            plot, since = drawn.setdefault(panel, (panel.plot, now))
            oldest = max(oldest, now - since) if app.frame.running else oldest
            if plot is not panel.plot:
                drawn[panel] = panel.plot, now

    app.watch._timer.timeout.connect(note)
    wait(seconds)
    app.watch._timer.timeout.disconnect(note)
    times, steps, running = np.array(ticks).T
    moving = np.flatnonzero(running) if running.sum() > 1 else [0, -1]
    rate = (steps[moving[-1]] - steps[moving[0]]) / (times[moving[-1]] - times[moving[0]])
    return 1000 * np.diff(times), rate, oldest


def flat_out(app, name, changes, *, surface=False, lead=1.0):
    app.preset(name)
    app.watch.controller.edit(changes)
    app.settle()
    app.grid.map.in_3d.setChecked(surface)
    app.press("F", "Space")
    wait(lead)
    gaps, rate, oldest = frame_gaps(app, 5)
    began = time.perf_counter()
    app.watch.commands["run"].trigger()
    wait_until(lambda: not app.frame.running)
    pause = 1000 * (time.perf_counter() - began)
    alone = mcgui.train(name, changes | {"run.steps": app.frame.step}, keep_weights=False).steps_per_second
    return f"{quantile_text(gaps)}; {rate / alone:.0%} of the speed; pause {pause:.0f} ms; oldest plot {oldest:.2f} s"


def quantile_text(gaps):
    return f"{np.quantile(gaps, 0.99):.0f} ms"


def side_by_side(app, name, rival, changes):
    """In a presentation, which draws the most."""
    app.preset(name)
    app.watch.controller.edit(changes)
    app.add_rival(preset(rival).config)
    app.press("F5", "F", "Space")
    wait(1)
    gaps, _, oldest = frame_gaps(app, 5)
    app.press("Space", "Shift+R", "Esc")
    return f"{quantile_text(gaps)}; oldest plot {oldest:.2f} s"


def swarm_against_python(app, name, changes):
    """How many times as long the swarm trains as `mcgui.train` takes for as many runs, on one thread and on all."""
    app.preset(name)
    app.watch.controller.edit(changes)
    app.press("S")
    swarm, ratios = app.window.drive_menu.swarm, []
    for seed in (1000, 2000, 3000):
        config = app.watch.config.changed({"run.seed": seed})
        swarm.pause_and_autosave()
        swarm.training.wait()
        began = time.perf_counter()
        swarm.show_run(config, None, 1)
        wait_until(lambda: not swarm.seeds.is_training)
        took, alone = time.perf_counter() - began, []
        for jobs in (1, None):
            began = time.perf_counter()
            mcgui.train(config, runs=100, jobs=jobs)
            alone.append(time.perf_counter() - began)
        ratios.append(took / np.array(alone))
    app.press("S")
    return "{:.1f} times; {:.1f} times".format(*np.median(ratios, axis=0))


def swarming(app, name):
    """While it plays, and its seeds are being trained."""
    app.preset(name)
    app.watch.controller.edit({"run.episodes": 25_000})
    app.press("S")
    wait(1)
    swarm, ticks = app.window.drive_menu.swarm, []

    def note():
        ticks.append(time.perf_counter())

    swarm.timer.timeout.connect(note)
    wait(4)
    swarm.timer.timeout.disconnect(note)
    swarm.seeds.cancel()
    swarm.training.wait()
    app.press("S")
    return quantile_text(1000 * np.diff(ticks))


def seconds_to_show(app, key):
    """From a key until all that it changes has been painted."""
    began = time.perf_counter()
    app.press(key)
    wait(0)
    return time.perf_counter() - began


def lecturing(app, folder):
    """F5 once a study has been read, and Page Down and Page Up through scenes that are small, large and a network's."""
    scenes = [
        ("sarsa", {}, 20_000),
        ("baird-td", {}, 500),
        ("sarsa", {"run.episodes": 1_000_000}, 40_000_000),
        ("q-lambda", {"features.bins": 2000}, 1_000_000),
        ("dqn", {}, 6000),
    ]
    paths = [Path(folder, f"{index}.mcgui") for index in range(len(scenes))]
    arrangement = Arrangement(inspector=True, sliders=("learner.step_size", "learner.discount"))
    for path, (name, changes, steps) in zip(paths, scenes, strict=True):
        timeline = Timeline(preset(name).config.changed(changes))
        timeline.prepare()
        timeline.advance(steps)
        write_run(path, capture(timeline, arrangement=arrangement))
    app.window.go_to("Compare")
    app.window.compare.read_study("baird")
    wait(5)
    app.window.open_all(paths)
    app.settle()
    wait_until(lambda: not app.window.lecture.queue.is_busy)
    presenting = [seconds_to_show(app, "F5") for _ in range(5)]
    turns = [seconds_to_show(app, key) for key in ("PgDown", "PgUp") for _ in scenes[1:]]
    app.press("Esc")
    yield "F5 after long use", f"{max(presenting):.2f} s", "0.2 s"
    yield "the slowest change of scene, first visits included", f"{max(turns):.2f} s", "0.3 s"


def own_agent(app, folder):
    """Seconds from a save until a curve of the new text is drawn, and from Pause until an endless loop is stopped."""
    file, text, reloads = Path(folder, "agent.py"), AGENT.read_text("utf-8"), []
    app.preset("n-step-sarsa")
    app.watch.controller.set_rate(None)
    file.write_text(text, "utf-8")
    app.window.open(file)
    app.with_agent()

    def has_new_curve():
        plot = app.frame.details.plots.get("steps")
        drawn = plot and plot is app.grid.curve.plot and plot.without_earlier_runs().has_data
        return app.frame.config != before and app.frame.episode > 2 and drawn

    for version in range(5):
        wait(2)
        before, began = app.frame.config, time.perf_counter()
        file.write_text(f"{text}# {version}\n", "utf-8")
        wait_until(has_new_curve)
        reloads.append(time.perf_counter() - began)
    file.write_text(f"{text}Agent.learn = lambda *_: any(False for _ in iter(int, 1))\n", "utf-8")
    wait_until(lambda: app.watch.agent_panel.status.badge == "Waiting")
    gaps, began = frame_gaps(app, 1)[0], time.perf_counter()
    app.watch.commands["run"].trigger()
    wait_until(lambda: not app.frame.running)
    stop = time.perf_counter() - began
    yield "from saving an agent to its new curve", f"{np.median(reloads):.2f} s; longest {max(reloads):.2f} s", "2 s"
    yield "an endless loop: 99% of frames; Pause", f"{np.quantile(gaps, 0.99):.0f} ms; {stop:.2f} s", "33 ms; 1 s"


def gymnasium_rate(text, folder):
    """The steps a second of a script under plain Python and Gymnasium, apart from its imports."""
    timed = text.replace("for episode in", "import time; made, began = 0, time.perf_counter()\nfor episode in")
    timed = timed.replace("    if episode %", "    made += steps\n    if episode %").replace("= 4000", "= 1500")
    command = [sys.executable, "-c", f"{timed}print(made / (time.perf_counter() - began))"]
    return float(subprocess.check_output(command, cwd=folder).split()[-1])


def own_script(app, folder):
    """Seconds from opening and from saving a script to its first step, and its speed and frames flat out."""
    file, text, waits = Path(folder, "script.py"), SCRIPT.read_text("utf-8"), []
    for version in range(4):
        before, began = app.frame.config, time.perf_counter()
        file.write_text(text.replace("= 4000", f"= {100_000 + version}"), "utf-8")
        if not version:
            app.window.open(file)
        wait_until(lambda before=before: app.frame.config != before and app.frame.step)
        waits.append(time.perf_counter() - began)
        wait(2)
    gaps, rate, oldest = frame_gaps(app, 8)
    began = time.perf_counter()
    app.watch.commands["run"].trigger()
    wait_until(lambda: not app.frame.running)
    pause = 1000 * (time.perf_counter() - began)
    ratio = rate / max(gymnasium_rate(text, folder) for _ in range(3))
    yield "a script's first step: opened; saved", f"{waits[0]:.2f} s; {max(waits[1:]):.2f} s", "2 s"
    yield "a table-based script flat out, against Gymnasium", f"{ratio:.2f} times as fast", "1.4 times"
    frames = f"{quantile_text(gaps)}; pause {pause:.0f} ms; oldest plot {oldest:.2f} s"
    yield "the same: 99% of frames", frames, "33 ms; 50 ms; 0.5 s"


def measure():
    with tempfile.TemporaryDirectory() as home:
        cold = launch_times(home)
        warm = np.median([launch_times(home) for _ in range(5)], axis=0)
    yield "window up", f"{warm[0]:.2f} s", "1 s"
    yield "first step, warm cache", f"{warm[1]:.2f} s", "2 s"
    yield "first step, cold cache", f"{cold[1]:.1f} s; longest stall {1000 * cold[2]:.0f} ms", "6 s"
    app, endless, target = open_app(), {"run.episodes": 10_000_000}, "33 ms; 80%; 50 ms; 0.5 s"
    wait(2)
    yield "99% of frames flat out, `sarsa`", flat_out(app, "sarsa", endless), target
    yield "the same past a million episodes", flat_out(app, "sarsa", endless, lead=4), target
    yield "the same with the 3D surface", flat_out(app, "sarsa", endless, surface=True), target
    yield "the same, `q-lambda` with 2000 bins", flat_out(app, "q-lambda", endless | {"features.bins": 2000}), target
    yield "the same, `dqn`", flat_out(app, "dqn", endless), target
    for rival in ("sarsa-lambda", "dqn"):
        yield (
            f"99% of frames presenting, `sarsa` against `{rival}`",
            side_by_side(app, "sarsa", rival, endless),
            "33 ms; 0.5 s",
        )
    for name in ("sarsa", "dqn"):
        yield f"99% of frames of a hundred seeds, `{name}`", swarming(app, name), "33 ms"
    for episodes in (130, 500, 5000):
        ratios = swarm_against_python(app, "sarsa", {"run.episodes": episodes})
        yield f"their time against Python's, on one thread and on all: {episodes} episodes", ratios, "3 times"
    times = []
    for name in ("sarsa", "q-lambda", "dqn", "sarsa"):
        began = time.perf_counter()
        app.preset(name)
        times.append(time.perf_counter() - began)
    yield "switching to a preset used before", f"{1000 * max(times):.0f} ms", ""
    with tempfile.TemporaryDirectory() as folder:
        yield from own_agent(app, folder)
        yield from own_script(app, folder)
        yield from lecturing(app, folder)
        app.close()
