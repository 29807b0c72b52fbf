"""Test the archive that build.py made, from a moved, read-only folder, as an ordinary user.

On Linux it needs Xvfb and xdotool. Elsewhere it checks of the window only that it opens and logs no error.
"""

import argparse
import json
import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from bundle import ARCHIVE, EXECUTABLE_NAME, FOLDER, mebibytes
from driving import SCRIPT, Installation, Window, expect, step, virtual_display
from student_modules import STUDENT_MODULES

MOST_MEBIBYTES = 450
MOST_SECONDS_TO_SHOW = 1.5
MOST_SECONDS_TO_END = 10
STUDY = "step-sizes"
OTHER_PAIRING = ("double-q", "--set", "features.kind=fourier", "--set", "run.episodes=1")
NOBODY = 65534
OTHER_PYTHON = "MCGUI_SMOKE_PYTHON"  # May name a Python with numpy and matplotlib, and no Gymnasium.
AGENT = "mon agent.py"
UPDATE = """\
        target = reward + (0 if terminated else self.discount * self.values(next_state).max())
        error = target - self.values(state)[action]
        self.weights[self.task.active(state), action] += self.step_size / self.task.tilings * error
"""
# How each export format begins.
SIGNATURES = {
    "png": rb"\x89PNG", "svg": rb"<\?xml", "pdf": rb"%PDF", "gif": rb"GIF89a", "npz": rb"PK", "mcgui": rb"PK",
    "csv": rb"[^\n]+,", "toml": rb"(?s).*\[learner\]", "html": rb"(?i)<!doctype html",
}  # fmt: skip


@contextmanager
def unpacked() -> Iterator[Installation]:
    with (temporary := tempfile.TemporaryDirectory()) as name:
        scratch = Path(name)
        place, home = scratch / "Mes données à Zürich", scratch / "new user"
        shutil.unpack_archive(ARCHIVE, place)
        for path in (place, *place.rglob("*")):
            path.chmod(path.stat().st_mode & 0o555)
        home.mkdir()
        account: dict[str, Any] = {}
        if sys.platform != "win32" and os.geteuid() == 0:  # Nothing is read-only to root.
            account = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
            scratch.chmod(0o755)
            os.chown(home, NOBODY, NOBODY)
        yield Installation(place / FOLDER.name / EXECUTABLE_NAME, home, account)
        # A spare process for users' programs outlives a command by a moment, and on Windows it holds its libraries.
        deadline = time.monotonic() + MOST_SECONDS_TO_END
        while scratch.exists() and time.monotonic() < deadline:
            with suppress(PermissionError):
                temporary.cleanup()
            time.sleep(0.2)


def expect_formats(folder: Path, *formats: str) -> None:
    for ending in formats:
        paths = list(folder.rglob(f"*.{ending}"))
        expect(paths, f"{folder} has no .{ending} file")
        for path in paths:
            expect(re.match(SIGNATURES[ending], path.read_bytes()), f"{path} is not a {ending} file")


def check_contents(folder: Path) -> None:
    size = mebibytes(folder)
    with step(f"it takes {size:.0f} MiB, and has its licences"):
        expect(size <= MOST_MEBIBYTES, f"{size:.0f} MiB is over the limit of {MOST_MEBIBYTES}")
        for component in ("Python", "PySide6", "llvmlite", "numpy", "gymnasium", "psutil", "Inter"):
            expect(any(folder.glob(f"licences/{component}*/*")), f"the licence of {component} is missing")


def check_presets(mcgui: Installation) -> None:
    presets = re.findall(r"^\S+", mcgui.run("presets"), re.MULTILINE)
    expect(presets, "no presets are listed")
    for preset in presets:
        with step(f"train {preset}"):
            mcgui.train(preset)


def check_commands(mcgui: Installation) -> None:
    with step("train --out"):
        mcgui.train("sarsa", "--out", "résultat")
        expect_formats(mcgui.home / "résultat", "toml", "csv", "npz", "png")
    with step("solve"):
        expect(json.loads(mcgui.run("solve", "sarsa", "--json"))["mean_steps"] > 0, "solve found no way to the goal")
    with step("sweep"):
        mcgui.run("sweep", "sarsa", "--vary", "learner.n=1,4", "--runs", "2", "--out", "sweep")
        expect_formats(mcgui.home / "sweep", "csv", "png")
    with step(f"study {STUDY}"):
        mcgui.run("study", STUDY, "--out", "study")
        expect_formats(mcgui.home / "study", "html", "csv")


def check_agents(mcgui: Installation) -> None:
    file, short = mcgui.home / AGENT, ("--set", "run.episodes=2", "--set", "env.max_steps=200")
    with step("new"):
        mcgui.run("new", AGENT, "--like", "q-learning")
        solved = file.read_text("utf-8").partition("        # TODO")[0] + UPDATE
    with step("train --agent, with all that students may import"):
        file.write_text(solved + "".join(f"import {name}\n" for name in STUDENT_MODULES if name[0] != "_"), "utf-8")
        mcgui.train("q-learning", "--agent", AGENT, *short)
    with step("an agent's exception shows its own line, and none of ours"):
        file.write_text(f"{solved}        np.linalg.inv(np.zeros((2, 2)))\n", "utf-8")
        errors = mcgui.start("train", "q-learning", "--agent", AGENT, *short).communicate()[1]
        expect("np.linalg.inv" in errors and errors.count('File "') == 1, f"the error was told as:\n{errors}")
    with step("check"):
        file.write_text(solved, "utf-8")
        (checked,) = json.loads(mcgui.run("check", "q-learning", AGENT, "--json"))["agents"]
        expect(checked["verdict"] == "matches", f"a correct agent got {checked}")


def check_programs(mcgui: Installation) -> None:
    with step("train a script"):
        mcgui.train_script("mon script.py")
    with step("train a notebook"):
        cells = [{"cell_type": "code", "source": text} for text in ("%matplotlib inline", SCRIPT)]
        mcgui.train_script("cahier.ipynb", text=json.dumps({"cells": cells, "nbformat": 4}))
    if python := os.environ.get(OTHER_PYTHON):
        with step(f"train a script with {python}"):
            mcgui.train_script("mon script.py", "--python", python)


def check_agent_in_window(mcgui: Installation, display: str) -> None:
    file = mcgui.home / AGENT
    solved = file.read_text("utf-8")

    def save(name: str) -> str:
        """Its process leaves its number in a file once it has learned for a while, and then hangs."""
        file.write_text(
            f"{solved}        self.steps = getattr(self, 'steps', 0) + 1\n"
            "        if self.steps == 50:\n"
            f"            open('{name}', 'w').write(str(__import__('os').getpid()))\n"
            "            while True: pass\n",
            "utf-8",
        )
        return name

    def number_in(name: str) -> str:
        """What it wrote into its private files, which are among the temporary ones."""
        return window.wait_for(
            "the agent to run", lambda: "".join(each.read_text("utf-8") for each in mcgui.home.rglob(name))
        )

    with step("the window runs an agent, and again when it is saved, and ends it though it hangs"):
        first = save("first")
        with mcgui.window(display, "q-learning", "--agent", AGENT) as window:
            processes = [number_in(first), number_in(save("second"))]
        time.sleep(1)  # It ends when it finds that the app has.
        expect(not any(map(is_running, processes)), "an agent's process was left behind")


def is_running(process: str) -> bool:
    """Whether a process exists, and is not a dead one that nothing has waited for."""
    try:
        return "State:\tZ" not in Path("/proc", process, "status").read_text("utf-8")
    except OSError:
        return False


def compiled_kernels(mcgui: Installation) -> dict[str, int]:
    return {path.name: path.stat().st_mtime_ns for path in (mcgui.own_files / "cache" / "kernels").glob("*/*")}


def check_nothing_compiled(mcgui: Installation) -> None:
    with step("nothing has been compiled, in the background or otherwise"):
        expect(not compiled_kernels(mcgui), f"the bundle lacks {', '.join(compiled_kernels(mcgui))}")
        expect(not (mcgui.own_files / "cache" / "compiling.lock").exists(), "the window began to compile the presets")


def check_kernels_are_kept(mcgui: Installation) -> None:
    with step("a pairing that no preset has is compiled once, whatever the working directory"):
        mcgui.train(*OTHER_PAIRING)
        before = compiled_kernels(mcgui)
        mcgui.train(*OTHER_PAIRING, folder=mcgui.executable.parent)
        expect(before and compiled_kernels(mcgui) == before, "kernels were compiled again, or not kept")


def check_no_outside_python(window: Window) -> None:
    inside = str(window.installation.executable.parent)
    loaded = re.findall(r"/.*", Path(f"/proc/{window.process.pid}/maps").read_text("utf-8"))
    outside = {path for path in loaded if re.search("python|Qt6", path) and not path.startswith(inside)}
    expect(not outside, f"the app loaded {', '.join(outside)}")


def check_exports(window: Window) -> None:
    home = window.installation.home
    (home / "exports").mkdir()
    (home / "exports").chmod(0o777)
    # The first entry of the Export menu, and the last. Jobs run in order, so the save comes after both.
    window.press("alt+f", "e", "Return")
    window.choose_path("Export everything to", "exports")
    window.press("alt+f", "e", "Up", "Return")
    window.choose_path("Export", "exports/values.gif")
    window.press("ctrl+s")
    window.choose_path("Save", "exports/run.mcgui")
    window.wait_for("the exports", (home / "exports" / "run.mcgui").exists)
    expect_formats(home / "exports", "png", "svg", "pdf", "csv", "npz", "toml", "gif", "mcgui")


def check_window(mcgui: Installation, display: str) -> None:
    seconds = []
    with step("the window trains, and exports each format"), mcgui.window(display) as window:
        window.train()
        check_exports(window)
        check_no_outside_python(window)
    for source in ("exports/run.mcgui", "fitted-q", "baird-td"):
        with step(f"the window opens {source}"), mcgui.window(display, source) as window:
            seconds.append(window.seconds_to_show)
            window.train()
            window.press("i", "ctrl+2", "ctrl+1")
    print("    The window showed after", ", ".join(f"{each:.2f} s" for each in seconds))
    # The best time, since other work on the machine only ever adds to it.
    expect(min(seconds) <= MOST_SECONDS_TO_SHOW, f"the window took more than {MOST_SECONDS_TO_SHOW} s to show")


def check_window_stays_open(mcgui: Installation) -> None:
    with step("the window stays open"), mcgui.start() as process:
        time.sleep(20)
        was_open = process.poll() is None
        process.kill()
        expect(was_open, f"the app ended:\n{process.communicate()[1]}")
        mcgui.expect_empty_log()


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    expect(ARCHIVE.exists(), f"there is no {ARCHIVE}. Run `python packaging/build.py` first.")
    if sys.platform == "linux":
        expect(all(map(shutil.which, ("Xvfb", "xdotool"))), "first run `sudo apt-get install xvfb xdotool`")
    with unpacked() as mcgui:
        check_contents(mcgui.executable.parent)
        check_presets(mcgui)
        check_commands(mcgui)
        with virtual_display() if sys.platform == "linux" else nullcontext() as display:
            check_window(mcgui, display) if display else check_window_stays_open(mcgui)
            check_nothing_compiled(mcgui)
            check_kernels_are_kept(mcgui)
            check_agents(mcgui)
            check_programs(mcgui)
            if display:
                check_agent_in_window(mcgui, display)


if __name__ == "__main__":
    main()
