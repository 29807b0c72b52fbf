"""Build the wheel, install it outside the checkout, open the app and train. It needs Linux, Xvfb and xdotool."""

import subprocess
import tempfile
import zipfile
from pathlib import Path

from driving import Installation, expect, step, virtual_display
from environment import ROOT, create, install, prepare, program
from manual import manual_files


def build_wheel(folder: Path) -> Path:
    command = [str(prepare(["wheel"])), "-m", "hatchling", "build", "--target", "wheel", "--directory", str(folder)]
    subprocess.run(command, cwd=ROOT, check=True)
    return next(folder.glob("*.whl"))


def package_files() -> set[str]:
    paths = [path for path in (ROOT / "mcgui").rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    return {path.relative_to(ROOT).as_posix() for path in paths if not path.name.startswith(".")}


def check(scratch: Path) -> None:
    with step("the wheel holds every file of the package"), zipfile.ZipFile(wheel := build_wheel(scratch)) as contents:
        missing = (package_files() | {place.as_posix() for place in manual_files()}) - set(contents.namelist())
        expect(not missing, f"the wheel lacks {', '.join(sorted(missing))}")
    with step("it installs with only its own dependencies"):
        create(scratch / "venv")
        install(scratch / "venv", ["--quiet", str(wheel)])
    mcgui = Installation(program(scratch / "venv", "mcgui"), scratch)
    with step("it trains and draws plots"):
        mcgui.train("sarsa", "--out", "result")
        expect(any((scratch / "result").glob("*.png")), "train wrote no pictures")
    with step("it trains a script"):
        mcgui.train_script("script.py")
    with step("it trains in a window"), virtual_display() as display, mcgui.window(display) as window:
        window.train()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        check(Path(name))
