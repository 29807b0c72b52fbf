import sys
import time

from mcgui.cli import progress
from mcgui.cli.main import main


def test_a_log_gets_a_few_whole_lines_however_long_the_work(monkeypatch, capsys):
    now = 0.0
    monkeypatch.setattr(time, "monotonic", lambda: now)
    with progress.progress_bar("Training") as show:
        show(0)
        assert not capsys.readouterr().err
        for done in [0] * 100 + [step / 10_000 for step in range(1, 10_001)]:
            now += 0.1
            show(done)
    first, *others = capsys.readouterr().err.split("\n")
    assert "compiling" in first and "%" not in first
    assert others == [*(f"Training: {percent}% done" for percent in range(0, 100, 10)), ""]


def test_a_terminal_shows_no_percentage_until_the_work_begins(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0.01)
    with progress.progress_bar("Training") as show:
        for done, words, absent in ((0, "compiling", "%"), (0.5, "Training  50%", "compiling")):
            time.sleep(0.26)
            show(done)
            shown = capsys.readouterr().err
            assert words in shown and absent not in shown


def test_running_out_of_memory_gets_one_message(monkeypatch, capsys):
    monkeypatch.setattr("mcgui.cli.commands.progress_bar", lambda _, **options: bytes(2**62))
    assert main(["train", "sarsa"]) == 2
    assert capsys.readouterr().err == "mcgui: There is not enough memory. Use fewer runs, jobs or weights.\n"
