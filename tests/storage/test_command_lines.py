import json
import shlex
import shutil
import subprocess
import sys

import pytest

import mcgui
from mcgui.cli.main import main
from mcgui.storage.commands import LONGEST_COMMAND, command_line, restored
from mcgui.storage.configs import as_command, load_config, parse_assignments, set_arguments

PLAIN = [
    "sarsa", "--set", "learner.step_size=1e-05", "learner.n=1,2,4", "env.start=[-0.6, -0.4]", "-0.5", "007", "1kb",
    "edits=[{step=5, key='learner.discount', value=0.5}]", r"C:\Users\Zoë O'Neil\new (2)\α.npz", "a&b|c>d<e^f;g",
    "~", "*", "#1", "@home", "=ls", "{a,b}", " two  spaces ", "‘it’s’", "–dash",
]  # fmt: skip
AWKWARD = [
    "$HOME", "$(echo no)", "`echo no`", "%PATH%", "wow!!", 'say "no" & echo no', "“no”", "two\r\nlines", "a\tb", "",
    r"\\server\share", "C:\\a b\\", "kept:0123456789ab.txt",
]  # fmt: skip
# How each shell is made to read a line as if it had been pasted.
SHELLS = {
    "sh": lambda line: ["sh", "-c", line],
    "bash": lambda line: ["bash", "-c", line],
    "zsh": lambda line: ["zsh", "-c", line],
    "cmd": lambda line: f'cmd /d /s /c "{line}"',
    "powershell": lambda line: ["powershell", "-NoProfile", "-Command", f"& {line}"],
    "pwsh": lambda line: ["pwsh", "-NoProfile", "-Command", f"& {line}"],
}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setattr("mcgui.storage.commands.state_folder", lambda: tmp_path / "100% $tate")
    monkeypatch.chdir(tmp_path)
    return tmp_path / "100% $tate"


@pytest.mark.parametrize("shell", SHELLS)
def test_every_shell_passes_the_words_on(shell, tmp_path):
    if not shutil.which(shell) or (sys.platform == "win32" and shell in ("sh", "bash", "zsh")):
        pytest.skip(f"There is no {shell}")
    (tmp_path / "show.py").write_text("import json, sys; print(json.dumps(sys.argv[1:]))", "utf-8")
    line = command_line([sys.executable, "show.py", *PLAIN, *AWKWARD])
    printed = subprocess.run(SHELLS[shell](line), stdin=subprocess.DEVNULL, capture_output=True, check=True).stdout
    assert [restored(word) for word in json.loads(printed)] == PLAIN + AWKWARD


def test_ordinary_words_need_no_file(home):
    assert shlex.split(command_line(PLAIN)) == PLAIN
    config = load_config("sarsa", {"env.start": (-0.5, -0.45)}).with_edits([(5, "learner.discount", 0.5)])
    assert as_command(config) == (
        'mcgui train sarsa --set "env.start=[-0.5, -0.45]" '
        "--set \"edits=[{step=5, key='learner.discount', value=0.5}]\""
    )
    assert not home.exists()


def test_a_long_command_fits_in_cmd():
    words = ["mcgui", "a" * 5000, "b" * 6000, "c"]
    line = command_line(words)
    assert 5000 < len(line) <= LONGEST_COMMAND and list(map(restored, line.split())) == words


@pytest.mark.parametrize("text", ["1.50", "true", " padded ", "'quoted'", "[1]", 'it\'s "both" \\ 😀', '"\'"', "a\nb"])
def test_text_stays_text(text):
    keys = {"learner.name": text, "learner.names": [text]}
    assert parse_assignments(set_arguments(keys)[1::2]) == keys


def test_mcgui_reads_what_was_kept(tmp_path, home, capsys):
    first = mcgui.train("sarsa", {"run.episodes": 2}, out=tmp_path / "50% of $5!", plots=False)
    (weights,) = (tmp_path / "50% of $5!").rglob("weights*.npz")
    words = shlex.split(as_command(first.config, weights))[1:]
    assert main(words) == 0
    shutil.rmtree(home)
    assert main(words) == 2 and "Copy the command again" in capsys.readouterr().err
