import csv
import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest

import mcgui
from mcgui.cli.main import main
from mcgui.gui import system
from mcgui.training.presets import presets


@pytest.fixture
def run(capsys):
    def call(*words):
        return main([str(word) for word in words]), *capsys.readouterr()

    return call


def test_presets_are_listed_one_to_a_line(run, monkeypatch):
    lines = run("presets")[1].splitlines()
    assert sorted(line.split()[0] for line in lines) == sorted(presets())
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    lines = run("presets")[1].splitlines()
    assert lines[lines.index("# Chapter 11: Off-policy methods") + 1].startswith("baird-td ")


def test_a_folder_repeats_itself_and_agrees_with_python(run, tmp_path):
    assert run("train", "sarsa", "--set", "run.episodes=20", "--runs", 3, "--seed", 7, "--out", tmp_path / "a")[0] == 0
    run("train", tmp_path / "a" / "config.toml", "--jobs", 1, "--no-plots", "--out", tmp_path / "b")
    for name in ("config.toml", "episodes.csv", "weights.npz"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()
    assert (tmp_path / "a" / "steps.png").exists() and not list((tmp_path / "b").glob("*.png"))
    rows = list(csv.DictReader((tmp_path / "a" / "episodes.csv").read_text().splitlines()))
    assert list(rows[0]) == ["run", "episode", "steps", "return", "final_position", "reached_goal"]
    alone = mcgui.train("sarsa", {"run.episodes": 20}, seed=9)
    assert [int(row["steps"]) for row in rows if row["run"] == "2"] == alone.table["steps"].tolist()
    assert np.array_equal(np.load(tmp_path / "a" / "weights.npz")["weights"][2], alone.weights["weights"][0])


@pytest.mark.parametrize(
    ("words", "outcome", "metrics"),
    [
        (["sarsa"], "finished", {"greedy_steps", "greedy_success", "greedy_return"}),
        (["sarsa", "--set", "learner.step_size=9"], "diverged", {"greedy_steps", "greedy_success", "greedy_return"}),
        (
            ["lspi", "--set", "learner.ridge=0", "--set", "learner.samples=5"],
            "singular",
            {"greedy_steps", "greedy_success", "greedy_return"},
        ),
        (["baird-td", "--set", "run.steps=1e8"], "diverged", {"rms_ve", "rms_pbe", "mean_rms_ve", "mean_rms_pbe"}),
    ],
)
def test_json_has_the_outcome_and_exits_0(run, tmp_path, words, outcome, metrics):
    code, out, _ = run("train", *words, "--json", "--out", tmp_path)
    printed = json.loads(out, parse_constant=pytest.fail)
    assert code == 0 and printed["steps"] > 0 and printed["steps_per_second"] > 0
    assert (printed["runs"][0]["outcome"], set(printed["runs"][0]["metrics"])) == (outcome, metrics)


def test_solve(run):
    assert round(json.loads(run("solve", "sarsa", "--json")[1])["mean_steps"], 1) == 97.7
    assert "cannot be reached" in run("solve", "sarsa", "--set", "env.force=0.00025")[1]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train sarsaa", "Did you mean sarsa?"),
        ("trian sarsa", "Did you mean train?"),
        ("sarsaa", "Did you mean sarsa?"),
        ("train", "SOURCE"),
        ("train missing.toml", "Cannot read missing.toml"),
        ("train sarsa --set learner.n", "KEY=VALUE"),
        ("train sarsa --set learner.step_size=0.5/8", "already divided"),
        ("train sarsa --set env.start=[-2,-1]", "env.start"),
        ("train sarsa --runs 0", "run.runs"),
        ("train sarsa --jobs 0", "jobs"),
        ("train sarsa --runs 100000 --set run.episodes=1e6", "The limit is 2 GiB"),
        ("train neural-q --set features.kind=tiles", "does not fit"),
        ("solve baird-td", "no optimum to find"),
    ],
)
def test_bad_input_exits_2_with_one_line(run, words, message):
    code, out, err = run(*words.split())
    assert (code, out, err.count("\n")) == (2, "", 1) and message in err


def test_other_results_are_replaced_only_when_asked(run, tmp_path):
    run("train", "baird-td", "--out", tmp_path, "--no-plots")
    (tmp_path / "notes.txt").write_text("mine")
    before = (tmp_path / "weights.npz").read_bytes()
    assert run("train", "sarsa", "--out", tmp_path)[0] == 2 and (tmp_path / "weights.npz").read_bytes() == before
    assert run("train", "sarsa", "--out", tmp_path, "--overwrite", "--no-plots")[0] == 0
    assert {path.name for path in tmp_path.glob("[!.]*")} == {"config.toml", "episodes.csv", "weights.npz", "notes.txt"}


def loaded_by(*words):
    script = "import sys\nfrom mcgui.cli.main import main\ntry: main(sys.argv[1:])\nfinally: print(*sys.modules)"
    return set(
        subprocess.run(
            [sys.executable, "-c", script, *words], capture_output=True, encoding="utf-8", check=True
        ).stdout.split()
    )


def test_commands_load_only_what_they_need():
    assert not {"numpy", "pydantic"} & loaded_by("--help")
    assert "numba" not in loaded_by("presets")
    assert not {"PySide6", "pyqtgraph", "matplotlib"} & loaded_by("train", "sarsa")


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
def test_ctrl_c_is_clean():
    command = [sys.executable, "-m", "mcgui", "train", "baird-on-policy", "--set", "run.steps=1e12"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8") as process:
        assert "Training" in process.stderr.read(12)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=20)
    assert (process.returncode, out) == (130, "") and "Interrupted" in err and "Traceback" not in err


@pytest.mark.skipif(sys.platform != "linux", reason="Linux's own checks")
def test_a_missing_display_or_library_is_named_with_its_cure(run, monkeypatch):
    for name in ("QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(system, "_loads", lambda library: True)
    assert "DISPLAY is not set" in run()[2]
    monkeypatch.setattr(system, "_loads", lambda library: "EGL" not in library)
    assert "apt-get install libegl1\n" in run()[2]


def test_a_hand_written_sweep_file_is_not_a_sweeps_folder(run, tmp_path):
    text = '# mine\npreset = "sarsa"\nrun.episodes = 2\n[vary]\n"learner.n" = [1, 2]\n'
    (tmp_path / "config.toml").write_text(text)
    assert run("sweep", tmp_path / "config.toml", "--out", tmp_path)[0] == 2
    assert (tmp_path / "config.toml").read_text() == text


def test_python_arguments_of_the_wrong_kind_get_a_message():
    for arguments in ([["sarsa"]], ["sarsa", ["learner.n=4"]]):
        with pytest.raises(mcgui.InputError):
            mcgui.train(*arguments)
    result = mcgui.train("baird-td", jobs=np.int64(2))
    assert result.curves().shape == result.curves("w8").shape == (1, 1001)


@pytest.mark.parametrize(
    ("words", "label"),
    [
        (["sarsa", "--set", "run.episodes=2"], "Steps of the final greedy policy: "),
        (["baird-tdc", "--runs", "2"], "RMS value error, whole run, mean of 2 finished runs: "),
    ],
)
def test_train_prints_words_and_no_keys(words, label, capsys):
    assert main(["train", *words]) == 0
    printed = capsys.readouterr().out
    assert label in printed and "greedy_" not in printed and "rms_" not in printed
