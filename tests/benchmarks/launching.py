"""How long the first step takes, from an empty cache and once the app has compiled in the background.

As a script it starts the app as `mcgui` does, presses Step, and prints when it was painted, when it stepped, and its
longest stall. With --all it instead waits for the background, and then steps every preset.
"""

import gc
import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import pairwise

from mcgui.cli.main import main

COLD_PRESETS = ("sarsa", "sarsa-lambda", "fourier", "dqn", "lspi", "baird-tdc")


def first_launch(*arguments):
    with tempfile.TemporaryDirectory() as home:
        command, began = [sys.executable, "-m", "tests.benchmarks.launching", *arguments], time.time()
        return began, subprocess.check_output(command, env=os.environ | {"MCGUI_HOME": home})


def measure():
    for name in COLD_PRESETS:
        began, printed = first_launch(name)
        yield f"first step of `{name}`, empty cache", f"{float(printed.split()[1]) - began:.1f} s", "6 s"
    began, printed = first_launch("--all")
    compiled, stall, seconds = json.loads(printed)
    yield "all presets compiled", f"{compiled - began:.0f} s; longest stall {1000 * stall:.0f} ms", "120 s"
    slowest = max(seconds, key=seconds.get)
    yield "then, the slowest first step of any preset", f"{seconds[slowest]:.2f} s, `{slowest}`", "1 s"


def longest_gap(ticks):
    return max(later - earlier for earlier, later in pairwise(ticks))


def until(condition):
    """Gives the time of each tick meanwhile."""
    ticks = [time.time()]
    while len(ticks) < 2 or not condition():
        yield
        ticks.append(time.time())
    return ticks


def step_once(window):
    yield from until(lambda: window.windowHandle().isExposed())
    window.repaint()
    window.watch.commands["step"].trigger()
    ticks = yield from until(lambda: window.watch.frame and window.watch.frame.step)
    print(ticks[0], ticks[-1], longest_gap(ticks))


def step_all(window):
    from mcgui.gui.precompile import are_presets_compiled
    from mcgui.training.presets import presets

    watch, seconds = window.watch, {}
    yield from until(lambda: watch.frame and watch.frame.state == "ready")
    waiting = yield from until(are_presets_compiled)
    for name in presets():
        watch.controller.choose_preset(name)
        watch.worker.send(lambda session: session.step())
        ticks = yield from until(lambda: watch.frame.commands_done == watch.worker.commands_sent and watch.frame.step)
        seconds[name] = ticks[-1] - ticks[0]
    print(json.dumps([waiting[-1], longest_gap(waiting), seconds]))


def prepare_and_time(prepare, window):
    from PySide6.QtCore import QTimer

    prepare(window)
    script = (step_all if "--all" in sys.argv else step_once)(window)

    def tick():
        if next(script, "ended"):
            timer.stop()
            window.close()

    timer = QTimer(window, interval=5)
    timer.timeout.connect(tick)
    timer.start()


if __name__ == "__main__":
    gc.disable()  # As the command does before this import.
    from mcgui.gui import app

    app.prepare_process = partial(prepare_and_time, app.prepare_process)
    main([word for word in sys.argv[1:] if word != "--all"])
