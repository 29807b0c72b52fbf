"""Each feature at a usual size and at ten times that, through Python, the command line and the window.

Some rows only: python -m tests.benchmarks.tenfold WORD...
"""

import gc
import io
import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import redirect_stderr
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest

import mcgui
from mcgui.experiments.study import study
from mcgui.gui.panels.plot_panel import export_for_paper
from mcgui.gui.shared.figure_dialog import FigureDialog
from mcgui.gui.watch.pace import FLAT_OUT
from mcgui.gui.watch.plain_files import OrderDialog
from mcgui.storage.configs import write_config
from mcgui.storage.saved_runs import capture, write_run
from mcgui.sweeps.files import load_sweep
from mcgui.training.presets import preset
from tests.benchmarks.window import open_app
from tests.gui.driver import wait, wait_until
from tests.watching import watched

COLUMNS = "seconds, usual / ten times", "Python", "command line", "window", "longest stall", "Pause"
FRESH_SEEDS = itertools.count(0, 100)  # The swarm keeps the seeds that it has trained.
clock = window_clock = time.perf_counter


class Routes(NamedTuple):
    """One job, ready to be timed. What the window's route returns is the seconds that Pause took, if any."""

    python: Callable | None = None
    command: list | None = None
    window: Callable | None = None
    exit_code: int = 0


def configured(name, changes):
    return preset(name).config.changed(changes)


def written(config, folder):
    write_config(path := folder / "config.toml", config)
    return path


def flat_out(app):
    """To the end of the run, with one pause on the way."""
    app.watch.controller.set_rate(FLAT_OUT)
    app.watch.controller.toggle()
    app.settle()
    due, pause = time.perf_counter() + 0.2, None
    wait_until(lambda: not app.frame.running or time.perf_counter() > due)
    if app.frame.running:
        began = clock()
        app.watch.worker.send(lambda session: session.pause())
        wait_until(lambda: not app.frame.running)
        pause = clock() - began
        if app.frame.state == "paused":
            app.watch.controller.toggle()
    app.stopped()
    return pause


def show(app, config, view=None):
    app.window.go_to("Watch")
    app.watch.controller.start_anew(config)
    app.settle()
    if view:
        app.choose(next(each.chooser for each in app.grid.panels[::-1] if each.chooser.findData(view) >= 0), view)


def watch(config, app, view=None):
    show(app, config, view)
    return flat_out(app)


def open_and_run(path, app):
    app.window.open(path)
    app.settle()
    return flat_out(app)


def compare(sweep, app):
    app.window.go_to("Compare")
    app.window.compare.compare(sweep)
    wait_until(lambda: app.window.compare.settled)


def training(name, changes, folder):
    config = configured(name, changes)
    path = written(config, folder)
    return Routes(partial(mcgui.train, path), ["train", path], partial(watch, config))


def viewing(view, name, changes, _):
    return Routes(window=partial(watch, configured(name, changes), view=view))


def continuing(name, changes, folder):
    """The second half of a run."""
    config, path = configured(name, changes), folder / "run.mcgui"
    write_run(path, capture(watched(config, mcgui.train(name, changes).steps // 2)))
    return Routes(partial(mcgui.train, path), ["train", path], partial(open_and_run, path))


def extending(more, name, changes, folder):
    """With no more runs, this is the cost of resuming."""
    runs, vary = changes["run.runs"] + more, {"learner.step_size": "0.13:0.47:3"}
    for route in ("python", "command"):
        mcgui.sweep(name, changes, vary=vary, out=folder / route, plots=False)
    return Routes(
        partial(mcgui.sweep, folder / "python", runs=runs, plots=False),
        ["sweep", folder / "command", "--runs", runs, "--no-plots"],
    )


def evaluating(suffix, bins, episodes, folder):
    path, table = folder / f"q.{suffix}", np.random.default_rng(0).random((bins, bins, 3))
    table[:, : bins // 2, 0] = table[:, bins // 2 :, 2] = 1
    fastest, order = None, []
    if suffix == "npy":
        np.save(path, table)
    else:
        np.savetxt(path, table.reshape(-1, 3), delimiter=",")
        fastest, order = "velocity", ["--fastest", "velocity"]

    def open_table(app):
        app.window.open(path)
        app.settle()
        if fastest:
            app.window.findChildren(OrderDialog)[-1].buttons[fastest].click()
            app.settle()

    return Routes(
        partial(mcgui.evaluate, "tutorial-table", weights=path, episodes=episodes, fastest=fastest),
        ["evaluate", "tutorial-table", "--weights", path, "--episodes", episodes, *order],
        open_table,
    )


def solving(name, changes, folder):
    """Each route has a goal of its own, since an optimum is kept."""
    goal = np.random.default_rng().uniform(0.44, 0.45)
    return Routes(command=["solve", written(configured(name, changes | {"env.goal": goal}), folder)])


def studying(name, runs, _):
    sweeps = [load_sweep(sweep, {"run.runs": runs}) for sweep in study(name).sweeps.values()]

    def compare_all(app):
        for sweep in sweeps:
            compare(sweep, app)

    return Routes(lambda: [mcgui.sweep(sweep).findings() for sweep in sweeps], window=compare_all)


def swarming(name, changes, _):
    changes = changes | {"run.seed": next(FRESH_SEEDS)}

    def train_seeds(app):
        show(app, configured(name, changes))
        app.press("S")
        wait_until(lambda: app.window.drive_menu.swarm and not app.window.drive_menu.swarm.seeds.is_training)
        wait(0.1)

    return Routes(partial(mcgui.train, name, changes, runs=100, jobs=1), window=train_seeds)


def racing(rival, name, changes, _):
    def race(app):
        show(app, configured(name, changes))
        app.add_rival(configured(rival, changes))
        app.settle()
        pause = flat_out(app)
        app.press("Shift+R")
        return pause

    return Routes(lambda: [mcgui.train(each, changes) for each in (name, rival)], window=race)


def exporting(name, changes, folder):
    def preview(app):
        watch(configured(name, changes), app)
        export_for_paper(app.window.shell, app.grid.panels)
        dialog = app.window.findChildren(FigureDialog)[-1]
        wait_until(dialog.status.text)
        dialog.close()

    path = written(configured(name, changes), folder)
    return Routes(partial(mcgui.train, path, out=folder / "a"), ["train", path, "--out", folder / "b"], preview)


def own_chain(states, actions):
    random = np.random.default_rng(0)
    return {
        "env.transitions": (0.98 * random.dirichlet(np.ones(states), (actions, states))).tolist(),
        "env.rewards": random.random((actions, states)).tolist(),
        "env.features": (random.random((states, states + states // 4)) / states).tolist(),
    } | {f"env.{name}": [] for name in ("behaviour", "target", "start")}


def jobs(n):
    """By name: what makes its routes, and the arguments for that. `n` is 1 or 10."""
    episodes, side = {"run.episodes": 1300 * n}, n**0.5
    falling = {"learner.epsilon": 0.3, "learner.epsilon_episodes": 900 * n, "learner.step_size_decay": 0.9999}
    polynomials = {"features.kind": "polynomial", "features.order": round(4 * side) - 1}
    baird = {"env.states": 9 * n, "learner.step_size": 1e-5, "run.steps": 70_000}
    chain = own_chain(5 * n, 8) | {"run.steps": 70_000}
    walk = {"features.groups": 12 * n, "run.steps": 70_000}
    expected = {"learner.expected": True, "run.steps": 7000}
    rules = {name: f"baird-{name}" for name in ("td-lambda", "gtd2", "tdrc", "residual-gradient", "q-learning")}
    return {
        "continuing, 13,000 episodes": (continuing, "sarsa", {"run.episodes": 13_000 * n}),
        "resuming a sweep, 3 × 70 runs": (extending, 0, "sarsa", {"run.runs": 70 * n, "run.episodes": 30}),
        "extending it by a tenth": (extending, 7 * n, "sarsa", {"run.runs": 70 * n, "run.episodes": 30}),
        "evaluating, 1300 episodes": (evaluating, "npy", 37, 1300 * n),
        "a table as NPY, 130 × 130": (evaluating, "npy", round(130 * side), 100),
        "a table as CSV, 130 × 130": (evaluating, "csv", round(130 * side), 100),
        "schedules, 1300 episodes": (training, "q-learning", episodes | falling),
        "polynomials, 16 terms": (training, "lspi", polynomials),
        **{
            f"`{name}`, 1300 episodes": (training, name, episodes)
            for name in ("double-q", "actor-critic", "reinforce", "continuous-actor-critic")
        },
        "the continuous optimum, 170 steps": (solving, "continuous-actor-critic", {"env.max_steps": 170 * n}),
        "`dqn-zoo`, 1300 steps": (training, "dqn-zoo", {"run.steps": 1300 * n, "learner.warm_up": 130 * n}),
        **{
            f"Baird, 9 states, `{rule}`, {way}": (training, name, baird | changes)
            for rule, name in rules.items()
            for way, changes in (("sampled", {"learner.expected": False}), ("expected", expected))
        },
        "the random walk, 12 groups": (training, "random-walk", walk),
        "the random walk, expected TD(λ)": (training, "random-walk", walk | expected | {"learner.trace_decay": 0.7}),
        "your own chain, 5 states": (training, "chain", chain),
        "eigenvalues against γ, 9 states": (viewing, "stability", "baird-tdrc", baird),
        "the tilings' view, 7 tilings": (
            viewing,
            "tilings",
            "sarsa",
            {"features.tilings": 7 * n, "run.episodes": 9000},
        ),
        "the network's view, 48 units": (viewing, "network", "dqn", {"learner.hidden": 48 * n, "run.steps": 4000}),
        **{
            f"the study `{name}`, 3 runs": (studying, name, 3 * n)
            for name in ("deadly-triad", "exploration", "values-against-policies")
        },
        "the swarm, 130 episodes": (swarming, "sarsa", {"run.episodes": 130 * n}),
        "side by side, 1300 episodes": (racing, "sarsa-lambda", "sarsa", episodes),
        "figures, 13,000 episodes": (exporting, "sarsa", {"run.episodes": 13_000 * n}),
    }


def timed(work):
    began = clock()
    result = work()
    return clock() - began, result


def command(words, exit_code):
    done = subprocess.run([sys.executable, "-m", "mcgui", *map(str, words)], capture_output=True, check=False)
    assert done.returncode == exit_code and b"Traceback" not in done.stderr, done.stderr


def in_window(app, route):
    """Seconds in all, for which the window's thread was held up at most, and that Pause took."""
    app.window.go_to("Watch")
    app.window.activateWindow()  # After a dialog, keys would go nowhere.
    QTest.qWaitForWindowActive(app.window)
    gc.collect()  # What the other routes left behind is not the window's doing.
    ticks, timer = [window_clock()], QTimer(interval=4, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: ticks.append(window_clock()))
    timer.start()
    seconds, pause = timed(partial(route, app))
    wait(0.05)
    timer.stop()
    assert not app.problems, app.problems
    return seconds, np.diff(ticks).max(), pause


def figures(app, make, *arguments, with_command=True):
    with tempfile.TemporaryDirectory() as folder, redirect_stderr(io.StringIO()) as printed:
        routes = make(*arguments, Path(folder))
        found = (
            routes.python and timed(routes.python)[0],
            with_command and routes.command and timed(partial(command, routes.command, routes.exit_code))[0],
            *(in_window(app, routes.window) if routes.window else [None] * 3),
        )
    # What users' programs print is left out, but a warning or an error is not.
    echoes = ("[step ", "What this run prints")
    sys.stderr.writelines(line for line in printed.getvalue().splitlines(True) if not line.startswith(echoes))
    return found


def measure(words=("",), jobs=jobs):
    app, usual, large = open_app(), jobs(1), jobs(10)
    for name in usual:
        if any(word in name for word in words):
            figures(app, *usual[name], with_command=False)  # Loads the kernels.
            small, (*big, stall, pause) = figures(app, *usual[name]), figures(app, *large[name])
            times = [f"{one:.2f} / {ten:.2f}" if ten else "" for one, ten in zip(small, big, strict=False)]
            yield name, *times, *(f"{1000 * each:.0f} ms" if each else "" for each in (stall, pause))
    app.close()


if __name__ == "__main__":
    for row in measure(sys.argv[1:]):
        print(" | ".join(row), flush=True)
