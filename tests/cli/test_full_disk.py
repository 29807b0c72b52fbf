"""A command that runs out of room says so, leaves no part of a file, and works when it is repeated."""

import subprocess
import sys
from pathlib import Path

import pytest

from mcgui.cli.main import main

resource = pytest.importorskip("resource")
SHORT = ["sarsa", "--set", "run.episodes=10", "--no-plots", "--out", "out"]


@pytest.mark.parametrize("room", [0, 100, 1000])
@pytest.mark.parametrize("words", [["new", "out/a.py"], ["train", *SHORT], ["sweep", *SHORT, "--runs", "2"]])
def test_a_command_can_be_repeated_once_there_is_room(tmp_path, monkeypatch, capsys, words, room):
    monkeypatch.chdir(tmp_path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (min(room, 100) if "new" in words else room, limits[1]))
    try:
        code = main(words)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert code == 2 and capsys.readouterr().err.startswith("mcgui: Cannot write out")
    assert {path.name for path in tmp_path.rglob("*") if path.is_file()} <= {"config.toml", ".mcgui-files.json"}
    assert main(words) == 0


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_output_that_does_not_fit_gets_one_message():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [sys.executable, "-m", "mcgui", "presets"], stdout=full, stderr=subprocess.PIPE, check=False
        )
    assert (done.returncode, done.stderr) == (2, b"mcgui: Cannot write the output: No space left on device.\n")
