import csv
import shlex
from pathlib import Path

import numpy as np
import pytest

import mcgui
from mcgui import InputError
from mcgui.cli.main import main
from mcgui.storage.commands import restored
from mcgui.storage.results_folders import locked_folder
from mcgui.storage.weights import read_weights
from mcgui.sweeps.saved import read_comparison, write_comparison
from mcgui.sweeps.scripts import sweep_as_command, sweep_as_python
from tests.sweeps import SHORT, fingerprint, short_sweep

AWKWARD = "=1+1 <b>it's</b> $HOME"
TWO = [{"name": AWKWARD, "preset": "sarsa", "learner": {"epsilon": 0.2}}, {"preset": "q-learning"}]


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_folder_holds_every_episode_and_a_config_that_repeats_them(tmp_path):
    vary = {"features.kind": ["tiles", "table"], "env.start": [(-0.6, -0.4), (-0.5, -0.5)]}
    result = mcgui.sweep(TWO, SHORT | {"learner.step_size": 0.3}, vary=vary, runs=2, seed=3, out=tmp_path, plots=False)
    episodes = rows(tmp_path / "episodes.csv")
    assert list(episodes[0]) == [
        "run",
        "episode",
        "steps",
        "return",
        "final_position",
        "reached_goal",
        "configuration",
        *vary,
    ]
    assert [int(row["steps"]) for row in episodes] == result.table["steps"].tolist()
    assert [(row["run"], row["episode"]) for row in episodes[9:11]] == [("0", "10"), ("1", "1")]
    assert [row["configuration"] for row in rows(tmp_path / "summary.csv")] == [f"'{AWKWARD}"] * 4 + ["Q-learning"] * 4
    assert fingerprint(mcgui.sweep(tmp_path / "config.toml")) == fingerprint(result)
    assert not list(tmp_path.glob("weights*"))


def test_an_interrupted_sweep_resumes_from_its_folder(tmp_path, made):
    def interrupt(done):
        if done > 0.2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        short_sweep(runs=100, jobs=1, out=tmp_path, plots=False, progress=interrupt)
    assert 40 <= len(made) < 200
    resumed = mcgui.sweep(tmp_path, plots=False)
    assert len(made) == 200
    assert fingerprint(resumed) == fingerprint(short_sweep(runs=100))
    assert not (tmp_path / "unfinished").exists()


def test_a_damaged_part_is_run_again(tmp_path):
    short_sweep(out=tmp_path, plots=False)
    (tmp_path / "comparison.mcgui").write_bytes(b"PK torn")
    (tmp_path / "unfinished").mkdir()
    (tmp_path / "unfinished" / "runs-0123456789abcdef.npz").write_bytes(b"")
    assert fingerprint(mcgui.sweep(tmp_path, plots=False)) == fingerprint(short_sweep())


def test_other_results_are_replaced_only_on_request(tmp_path):
    mcgui.train("sarsa", SHORT, out=tmp_path, plots=False)
    (tmp_path / "notes.txt").write_text("mine")
    for options in ({}, {"runs": 2}):
        before = {path: path.read_bytes() for path in tmp_path.iterdir()}
        with pytest.raises(InputError, match="already holds results"):
            short_sweep(out=tmp_path, **options)
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
        short_sweep(out=tmp_path, plots=False, overwrite=True, **options)
    assert len(rows(tmp_path / "runs.csv")) == 4
    assert (tmp_path / "notes.txt").exists() and not (tmp_path / "weights.npz").exists()


def test_two_writers_cannot_share_a_folder(tmp_path):
    with locked_folder(tmp_path):
        for write in (short_sweep, mcgui.train, lambda out: short_sweep().save(out, overwrite=True)):
            with pytest.raises(InputError, match="Another mcgui"):
                write(out=tmp_path)


def test_weights_are_written_on_request(tmp_path):
    short_sweep(out=tmp_path, plots=False)
    short_sweep(out=tmp_path, plots=False, keep_weights=True)
    config, weights = read_weights(tmp_path / "weights" / "cell-1-run-3.npz")
    assert config.run.seed == 3
    np.testing.assert_array_equal(weights["weights"], mcgui.train("sarsa", SHORT, seed=3).weights["weights"][0])


def test_a_saved_comparison_opens_whole_and_can_be_extended(tmp_path, made):
    result = short_sweep(vary={"learner.step_size": [0.5, 50]}, measure="greedy-steps")
    write_comparison(path := tmp_path / "saved.mcgui", result)
    reopened = read_comparison(path)
    assert (fingerprint(reopened), reopened.sweep.cells) == (fingerprint(result), result.sweep.cells)
    made.clear()
    assert mcgui.sweep(path, runs=5).complete
    assert made == [4, 4]


def test_a_comparison_in_the_first_format_still_opens():
    saved = read_comparison(Path(__file__).parents[1] / "fixtures" / "format-1" / "comparison.mcgui")
    assert [cell.label for cell in saved.sweep.cells] == ["α = 0.5", "α = 50"]
    assert [dict(group.counts) for group in saved.by_cell] == [{"finished": 2}, {"diverged": 2}]


def test_damaged_and_newer_comparisons_are_refused(tmp_path):
    write_comparison(path := tmp_path / "saved.mcgui", short_sweep())
    contents = dict(np.load(path))
    elsewhere = contents["runs"].copy()
    elsewhere["cell"] = 9
    faults = {
        "newer release": {"format": 99},
        "damaged": {"runs": elsewhere},
        "cut short": {"table": contents["table"][:5]},
    }
    for words, fault in faults.items():
        with path.open("wb") as file:
            np.savez(file, **contents | fault)
        with pytest.raises(InputError, match=words):
            read_comparison(path)


def test_the_copied_command_and_python_repeat_the_sweep(tmp_path):
    result = mcgui.sweep(
        "sarsa", SHORT | {"learner.step_size": 0.5}, vary={"features.kind": "tiles,table"}, runs=2, seed=4
    )
    assert main([*shlex.split(sweep_as_command(result.sweep))[1:], "--out", str(tmp_path), "--no-plots"]) == 0
    assert fingerprint(read_comparison(tmp_path / "comparison.mcgui")) == fingerprint(result)
    for original in (result, mcgui.sweep(TWO, SHORT, vary={"env.start": [(-0.5, -0.5)]})):
        exec(sweep_as_python(original.sweep), names := {})
        assert (fingerprint(names["result"]), names["result"].sweep.cells) == (
            fingerprint(original),
            original.sweep.cells,
        )


def test_a_command_for_unlike_configurations_names_a_file():
    result = mcgui.sweep(TWO, SHORT)
    _, command, file = shlex.split(sweep_as_command(result.sweep))
    assert command == "sweep" and fingerprint(mcgui.sweep(restored(file))) == fingerprint(result)


def test_the_report_holds_its_pictures_and_keeps_names_as_text(tmp_path):
    result = mcgui.sweep(TWO, SHORT, runs=2, out=tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<b>" not in page and "&lt;b&gt;it&#39;s" in page
    assert page.count("src=") == page.count('src="data:image/png') == 3
    assert f"{result.summary()['mean'][0]:.1f}" in page and "learner.epsilon" in page
