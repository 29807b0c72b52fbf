import pytest

from mcgui.cli.main import main
from mcgui.experiments.study import study
from mcgui.sweeps.files import load_sweep, sweep_text


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "n-steps.toml"
    path.write_text(sweep_text(study("n-steps").sweeps["one-and-eight"]), "utf-8")
    return path


@pytest.mark.parametrize("change", [["--set", "learner.n=4"], ["--vary", "learner.n=2,4"]])
def test_a_change_on_the_command_line_leaves_no_old_word_in_any_file(file, tmp_path, capsys, change):
    assert main(["sweep", str(file), *change, "--runs", "2", "--out", str(tmp_path / "out")]) == 0
    texts = [path.read_text("utf-8") for kind in ("html", "csv") for path in tmp_path.glob(f"out/*.{kind}")]
    written = " ".join([capsys.readouterr().out, *texts])
    assert "n = 4" in written
    assert not any(old in written for old in ("n = 1", "n = 8", "Figure 10.3", "against eight", "off the book"))


def test_words_stay_for_other_seeds_and_go_when_a_rival_is_added(file):
    assert load_sweep(file, {"run.runs": 2}).figures == study("n-steps").sweeps["one-and-eight"].figures
    assert load_sweep([file, "q-learning"]).heading == "3 configurations"
    assert "8-step" not in load_sweep("n-step-sarsa", vary={"learner.n": [2, 4]}).heading
