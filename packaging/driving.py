"""Driving an installed mcgui from outside, as a user would."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

Found = TypeVar("Found")
PATIENCE_SECONDS = 300

# An old script for gym, which starts workers, draws a plot and writes a file.
SCRIPT = """\
import multiprocessing
import gym
import matplotlib.pyplot as plt
import numpy as np

ALPHA = 0.1

def cell(state):
    return tuple(((state - (-1.2, -0.07)) / (0.1, 0.01)).astype(int))

if __name__ == "__main__":
    env, Q = gym.make("MountainCar-v0"), np.zeros((20, 20, 3))
    for episode in range(3):
        state, done = env.reset(), False
        while not done:
            action = hash(str(state)) % 3
            after, reward, done, _ = env.step(action)
            Q[cell(state)][action] += ALPHA * (reward + Q[cell(after)].max() - Q[cell(state)][action])
            state = after
    with multiprocessing.Pool(1) as pool:
        print(pool.map(abs, [-1]))
    plt.imshow(Q.max(axis=2))
    plt.show()
    np.save("q.npy", Q)
"""


def expect(holds: object, failure: str) -> None:
    if not holds:
        sys.exit(f"Failed: {failure}")


@contextmanager
def step(title: str) -> Iterator[None]:
    began = time.perf_counter()
    yield
    print(f"ok  {title} ({time.perf_counter() - began:.1f} s)", flush=True)


@contextmanager
def virtual_display() -> Iterator[str]:
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1440x900x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, encoding="utf-8") as server:
        try:
            number = server.stdout and server.stdout.readline().strip()
            expect(number, "Xvfb did not start")
            yield f":{number}"
        finally:
            server.terminate()


@dataclass
class Installation:
    """An mcgui executable, and a new user's folder to run it in."""

    executable: Path
    home: Path
    account: dict[str, Any] = field(default_factory=dict)  # Popen's options for running as another user.

    @property
    def own_files(self) -> Path:
        return self.home / "mcgui"

    def start(self, *arguments: str, folder: Path | None = None, **variables: str) -> subprocess.Popen[str]:
        """It inherits no search path and no locale."""
        inherited = {name: os.environ[name] for name in ("SYSTEMROOT", "WINDIR", "TEMP") if name in os.environ}
        own = {"PATH": "", "HOME": str(self.home), "USERPROFILE": str(self.home), "MCGUI_HOME": str(self.own_files)}
        own["TMPDIR"] = str(self.home)
        return subprocess.Popen(
            [self.executable, *arguments], cwd=folder or self.home, env=inherited | own | variables,
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8", errors="replace", **self.account,
        )  # fmt: skip

    def run(self, *arguments: str, folder: Path | None = None) -> str:
        return finish(self.start(*arguments, folder=folder))

    def train(self, *arguments: str, folder: Path | None = None) -> dict[str, Any]:
        result = json.loads(self.run("train", *arguments, "--json", folder=folder))
        expect(result["steps"] > 0, f"train {' '.join(arguments)} took no steps")
        return result

    def train_script(self, name: str, *arguments: str, text: str = SCRIPT) -> None:
        """Train a script or a notebook twice over. Its values must be found, and its files kept apart."""
        (self.home / name).write_text(text, "utf-8")
        runs = self.train(name, "--runs", "2", "--out", "out", "--overwrite", "--no-plots", *arguments)["runs"]
        expect(len(runs) == 2 and runs[1]["metrics"]["greedy_steps"], f"{name} gave {runs}")
        expect((self.home / "out/files/run-1/q.npy").exists(), f"what {name} wrote is missing")
        expect(not (self.home / "q.npy").exists(), f"{name} wrote into its own folder")

    def expect_empty_log(self) -> None:
        """The app survives its own errors, so they show only in the log."""
        log = self.own_files / "state" / "mcgui.log"
        logged = log.read_text("utf-8") if log.exists() else ""
        expect(not logged, f"the app logged:\n{logged}")

    @contextmanager
    def window(self, display: str, *arguments: str) -> Iterator["Window"]:
        """The app on an X display. It must quit cleanly at the end."""
        began = time.perf_counter()
        with self.start(*arguments, DISPLAY=display) as process:
            try:
                window = Window(self, process, display)
                window.focus("mcgui")
                window.seconds_to_show = time.perf_counter() - began
                yield window
                window.press("ctrl+q")
                finish(process)
                self.expect_empty_log()
            finally:
                process.kill()


def finish(process: subprocess.Popen[str]) -> str:
    """What it printed, provided that it succeeded."""
    try:
        printed, errors = process.communicate(timeout=PATIENCE_SECONDS)
    finally:
        process.kill()
    expect(process.returncode == 0 and "Traceback" not in errors, f"{process.args!r}: {process.returncode}\n{errors}")
    return printed


@dataclass
class Window:
    installation: Installation
    process: subprocess.Popen[str]
    display: str
    seconds_to_show: float = 0.0

    def wait_for(self, what: str, find: Callable[[], Found]) -> Found:
        deadline = time.monotonic() + PATIENCE_SECONDS / 3
        while not (found := find()):
            self.installation.expect_empty_log()
            if self.process.poll() is not None:
                sys.exit(f"Failed: the app ended before {what}\n{self.process.communicate()[1]}")
            expect(time.monotonic() < deadline, f"gave up waiting for {what}")
            time.sleep(0.02)
        return found

    def focus(self, title: str) -> None:
        """There is no window manager to do it."""
        found = self.wait_for(f"a window named {title}", lambda: self._named(title))
        self._xdotool("windowfocus", found[0])

    def press(self, *keys: str) -> None:
        self._xdotool("sleep", "0.3", "key", "--delay", "100", *keys)

    def choose_path(self, title: str, name: str) -> None:
        """Answer a file dialog with this name in the user's folder."""
        self.focus(title)
        self.press("ctrl+a")
        self._xdotool("type", str(self.installation.home / name))
        self.press("Return")
        self.wait_for(f"{title} to close", lambda: not self._named(title))
        self.focus("mcgui")

    def train(self) -> None:
        """Press Run, flat out. A run is kept in the history only once it has taken steps."""
        history = self.installation.own_files / "state" / "history"
        self.press("f", "space")
        self.wait_for("training", lambda: any(history.glob("*/run-0.mcgui")))

    def _named(self, title: str) -> list[str]:
        return self._xdotool("search", "--onlyvisible", "--name", f"(^| ){title}$").split()

    def _xdotool(self, *arguments: str) -> str:
        variables = os.environ | {"DISPLAY": self.display}
        return subprocess.run(["xdotool", *arguments], env=variables, capture_output=True, encoding="utf-8").stdout
