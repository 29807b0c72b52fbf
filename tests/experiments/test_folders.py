"""A results folder is one whole result, and mcgui deletes only what it wrote."""

import codecs
import errno
import itertools
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import mcgui
from mcgui import InputError
from mcgui.experiments.study import complete_study, study
from mcgui.storage import results_folders
from mcgui.storage.exports import LIST
from mcgui.storage.files import write_bytes
from mcgui.storage.results_folders import make_whole
from mcgui.storage.tables import write_csv
from mcgui.storage.weights import read_weights
from mcgui.sweeps.comparison import Comparison
from mcgui.sweeps.files import load_sweep
from mcgui.sweeps.saved import read_comparison
from tests.sweeps import SHORT, fingerprint, short_sweep

RELEASED = Path(__file__).parents[1] / "fixtures" / "folders-0.1"
COMMENTED = '# mine\npreset = "sarsa"\nrun.episodes = 10\n'


def contents(folder):
    """All files but the runs that are kept for resuming."""
    files = (path for path in folder.rglob("*") if path.is_file() and path.parent.name != "unfinished")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def names(folder):
    return {path.name for path in folder.iterdir()} - {LIST}


def edit(path, old, new):
    assert old in path.read_text("utf-8")
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


def train(out, changes=SHORT, **options):
    return mcgui.train("sarsa", changes, out=out, **{"plots": False} | options)


def sweep(out, **options):
    return short_sweep(out=out, **{"plots": False} | options)


def small_study(out, progress=id, runs=60, **options):
    parts = {name: Comparison(load_sweep(name, SHORT | {"run.runs": runs}), {}) for name in ("sarsa", "q-learning")}
    one_figure = {"figures": study("step-sizes").sweeps["step-sizes"].figures[1:]}
    parts = {name: Comparison(replace(part.sweep, **one_figure), {}) for name, part in parts.items()}
    return complete_study(study("baird"), parts, 1, progress, out, **options)


def interrupt(work, *arguments, **options):
    def progress(done):
        if done > 0.2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        work(*arguments, progress=progress, **options)


@pytest.mark.skipif(os.name != "nt", reason="Only Windows refuses to replace a file that is open")
def test_a_table_that_is_open_elsewhere_is_named_and_the_result_stays_whole(tmp_path):
    train(tmp_path)
    before, table = contents(tmp_path), next(tmp_path.rglob("*.csv"))
    with table.open("rb"):
        with pytest.raises(InputError, match=rf"{table.name}.*close it and try again"):
            train(tmp_path, seed=5, overwrite=True)
        with pytest.raises(InputError, match=rf"{table.name}.*close it and try again"):
            write_bytes(table, b"")
    assert contents(tmp_path) == before
    train(tmp_path, seed=5, overwrite=True)
    assert contents(tmp_path) != before


@pytest.mark.parametrize("trouble", ["kill", KeyboardInterrupt(), PermissionError(errno.EACCES, "In use")], ids=repr)
@pytest.mark.parametrize(("old", "new"), [(sweep, train), (train, sweep)])
def test_trouble_at_any_write_leaves_one_whole_result(tmp_path, monkeypatch, old, new, trouble):
    old(first := tmp_path / "first", **{"keep_weights": True, "runs": 1})
    (first / "notes.txt").write_text("mine")
    new(wanted := tmp_path / "wanted", runs=1, seed=5)
    before, move = contents(first), Path.replace
    for failing in itertools.count():
        folder, calls = Path(shutil.copytree(first, tmp_path / str(failing))), itertools.count()

        def replace_or_fail(source, target, failing=failing, calls=calls, folder=folder):
            if next(calls) != failing:
                return move(source, target)
            if trouble != "kill":
                raise trouble
            shutil.copytree(folder, f"{folder}-killed")
            raise KeyboardInterrupt

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", replace_or_fail)
            try:
                new(folder, runs=1, seed=5, overwrite=True)
                break
            except InputError as error:
                assert f"{folder}{os.sep}" in str(error) and "In use" in str(error)
            except KeyboardInterrupt:
                pass
        if trouble == "kill":
            folder = Path(f"{folder}-killed")
            seen = {name: each for name, each in contents(folder).items() if name[0] != "." and name != "notes.txt"}
            assert len({before.get(name) == each for name, each in seen.items()}) <= 1
            assert "config.toml" not in seen or seen.items() <= before.items()
            with results_folders.locked_folder(folder):
                pass
        assert contents(folder) == before
        new(folder, runs=1, seed=5, overwrite=True)
        assert names(folder) == names(wanted) | {"notes.txt"}
        assert contents(folder)["episodes.csv"] == contents(wanted)["episodes.csv"]
    assert failing > 12


def test_a_file_put_there_after_a_kill_survives_the_recovery(tmp_path, monkeypatch):
    train(tmp_path)
    before, move = contents(tmp_path), Path.replace

    def die_before_the_last(source, target):
        if target == tmp_path / "config.toml":
            raise KeyboardInterrupt
        return move(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", die_before_the_last)
        patch.setattr(results_folders, "undo_or_clean_up", id)
        train(tmp_path, seed=1, overwrite=True)
    (tmp_path / "episodes.csv").write_text("mine")
    make_whole(tmp_path / "config.toml")
    assert contents(tmp_path) == before | {"episodes-edited.csv": b"mine"}


def test_the_users_files_and_configuration_stay(tmp_path):
    theirs = {"config.toml": COMMENTED.encode(), "report.html": b"<p>mine", "summary.csv": b"a,b\n", ".lock": b"x"}
    for name, content in theirs.items():
        (tmp_path / name).write_bytes(content)
    for _ in range(2):
        mcgui.train(tmp_path / "config.toml", out=tmp_path, overwrite=True, plots=False)
    assert names(tmp_path) == {*theirs, "episodes.csv", "weights.npz"}
    before = contents(tmp_path)
    assert theirs.items() <= before.items()
    with pytest.raises(InputError, match=r"config\.toml was written or edited by you"):
        train(tmp_path, seed=1, overwrite=True)
    with pytest.raises(InputError, match=r"summary\.csv is not among"):
        mcgui.sweep(tmp_path / "config.toml", out=tmp_path, overwrite=True)
    assert contents(tmp_path) == before


def test_edited_results_are_the_users(tmp_path, caplog):
    sweep(tmp_path)
    for name in ("summary.csv", "episodes.csv"):
        (tmp_path / name).write_text(f"my {name}")
    train(tmp_path, overwrite=True)
    assert names(tmp_path) == {"config.toml", "episodes.csv", "weights.npz", "summary.csv", "episodes-edited.csv"}
    assert (tmp_path / "episodes-edited.csv").read_text() == "my episodes.csv" and "episodes-edited" in caplog.text
    edit(tmp_path / "config.toml", "[env]", "# why\n[env]")
    with pytest.raises(InputError, match="edited by you"):
        sweep(tmp_path, overwrite=True)


def test_a_list_cannot_name_files_outside_its_folder(tmp_path):
    train(tmp_path / "out")
    shutil.copy(tmp_path / "out" / "episodes.csv", tmp_path)
    edit(tmp_path / "out" / LIST, '"episodes.csv"', '"../episodes.csv"')
    (tmp_path / "out" / "episodes.csv").unlink()
    train(tmp_path / "out", overwrite=True)
    assert (tmp_path / "episodes.csv").exists()


@pytest.mark.parametrize(
    ("old", "new", "options"),
    [
        ("0.2,", "0.7,", {"vary": {"learner.step_size": [0.7, 0.5]}}),
        ("0.2,\n    0.5,", "0.5,\n    0.2,", {"vary": {"learner.step_size": [0.5, 0.2]}}),
        ("seed = 0", "seed = 3", {"seed": 3}),
    ],
)
def test_kept_runs_and_weights_follow_an_edited_configuration(tmp_path, made, old, new, options):
    interrupt(sweep, tmp_path, runs=40, jobs=1, keep_weights=True)
    edit(tmp_path / "config.toml", old, new)
    made.clear()
    resumed = mcgui.sweep(tmp_path, plots=False)
    assert len(made) < 80
    assert fingerprint(resumed) == fingerprint(short_sweep(runs=40, **options))
    for place in [(0, 0), (1, 0), (0, 39)]:
        config, weights = read_weights(tmp_path / "weights" / "cell-{}-run-{}.npz".format(*place))
        assert config == resumed.sweep.config_of(next(each for each in resumed.results if each == place))
        np.testing.assert_array_equal(weights["weights"], mcgui.train(config).weights["weights"][0])
    assert not (tmp_path / "unfinished").exists()


def test_more_runs_or_values_extend_a_sweep_and_fewer_are_refused(tmp_path, made):
    sweep(tmp_path, keep_weights=True)
    before = contents(tmp_path)
    interrupt(mcgui.sweep, tmp_path, runs=60, jobs=1, plots=False)
    assert contents(tmp_path) == before
    assert mcgui.sweep(tmp_path, plots=False).sweep.runs == 60 and len(made) == 120
    mcgui.sweep(tmp_path, vary={"learner.step_size": [0.1, 0.2, 0.5]}, measure="final-steps", plots=False)
    assert len(made) == len(list(tmp_path.glob("weights/*"))) == 180
    for fewer in ({"runs": 59}, {"seed": 1}, {"vary": {"learner.step_size": [0.1]}}):
        with pytest.raises(InputError, match="would drop"):
            mcgui.sweep(tmp_path, **fewer)


@pytest.mark.parametrize(
    ("work", "options", "total"),
    [(sweep, {"runs": 60, "jobs": 1}, 120), (train, {"runs": 120, "jobs": 1}, 120), (small_study, {}, 120)],
)
def test_an_interrupted_overwrite_keeps_the_old_result_and_resumes(tmp_path, made, work, options, total):
    mcgui.train("baird-td", out=tmp_path / "out", plots=False)
    before = contents(tmp_path / "out")
    made.clear()
    interrupt(work, tmp_path / "out", overwrite=True, **options)
    assert contents(tmp_path / "out") == before and 20 < len(made) < total
    work(tmp_path / "out", overwrite=True, **options)
    assert len(made) == total
    work(tmp_path / "unbroken", **options)
    assert names(tmp_path / "out") == names(tmp_path / "unbroken")
    for name in {"episodes.csv", "weights.npz", "final-results.csv"} & names(tmp_path / "out"):
        assert contents(tmp_path / "out")[name] == contents(tmp_path / "unbroken")[name]


def test_training_resumes_only_from_runs_with_its_own_first_weights(tmp_path):
    for seed in (0, 1):
        train(tmp_path / str(seed), seed=seed)
    first, second = ({"runs": 60, "jobs": 1, "weights": tmp_path / seed / "weights.npz"} for seed in "01")
    interrupt(train, tmp_path / "out", **first)
    with pytest.raises(InputError, match="would drop"):
        train(tmp_path / "out", **second)
    interrupt(train, tmp_path / "out", overwrite=True, **second)
    resumed, unbroken = train(tmp_path / "out", overwrite=True, **second), train(None, **second)
    assert resumed.steps_made < resumed.steps
    np.testing.assert_array_equal(resumed.weights["weights"], unbroken.weights["weights"])
    np.testing.assert_array_equal(resumed.first_run.weights()["weights"], unbroken.weights["weights"][0])
    mcgui.train(tmp_path / "out" / "config.toml", out=tmp_path / "again", plots=False)
    assert contents(tmp_path / "again") == contents(tmp_path / "out")


def test_a_figure_never_takes_another_files_name(tmp_path):
    figures = [{"key": "summary"}, {"view": "curves"}, {"view": "curves", "band": "none"}]
    mcgui.sweep({"preset": "sarsa", "figure": figures}, SHORT, runs=2, out=tmp_path)
    assert (tmp_path / "summary.csv").read_text("utf-8-sig").count("\n") == 2
    assert {path.stem for path in tmp_path.glob("*.png")} == {"summary-plot", "curves", "curves-plot"}
    mcgui.sweep(tmp_path, plots=False)
    assert "report.html" in names(tmp_path)
    mcgui.sweep(tmp_path, runs=3, plots=False)
    tables = {"summary.csv", "runs.csv", "episodes.csv", "paper-table.tex", "paper-table.md"}
    assert names(tmp_path) == {"config.toml", "comparison.mcgui", *tables}


def test_only_a_csv_file_with_other_than_ascii_has_a_bom(tmp_path):
    for last, start in (("a", b""), ("α", codecs.BOM_UTF8)):
        write_csv(tmp_path / "t.csv", [{"name": np.array(["x"])}, {"name": np.array([last, last])}])
        assert (tmp_path / "t.csv").read_bytes() == start + f"name\nx\n{last}\n{last}\n".encode()


def released(name, tmp_path):
    return Path(shutil.copytree(RELEASED / name, tmp_path / name))


@pytest.mark.parametrize("name", ["train", "sweep", "unfinished"])
def test_a_released_folder_is_replaced_but_for_the_users_files(tmp_path, name):
    folder = released(name, tmp_path)
    theirs = {"report.html", "steps.png", "notes.txt"}
    for each in theirs:
        (folder / each).write_text("mine")
    earlier = {path.with_stem(f"{path.stem}-old").name: path.read_bytes() for path in (RELEASED / name).glob("*.*")}
    earlier = {each: content for each, content in earlier.items() if not each.endswith((".npz", ".mcgui"))}
    with pytest.raises(InputError, match="already holds results"):
        mcgui.train("baird-td", out=folder, plots=False)
    mcgui.train("baird-td", out=folder, plots=False, overwrite=True)
    assert names(folder) == theirs | {"config.toml", "errors.csv", "weights.npz", *earlier}
    assert all((folder / each).read_bytes() == content for each, content in earlier.items())


@pytest.mark.parametrize("first", [{}, {"runs": 3}, {"overwrite": True}])
@pytest.mark.parametrize("name", ["summary.csv", "runs.csv", "errors.csv", "mine.csv", "mine.png"])
def test_a_note_in_a_released_folder_survives_whatever_its_age(tmp_path, caplog, name, first):
    folder = released("sweep", tmp_path)
    noted = (folder / name).read_bytes() + b"my note\n"
    (folder / name).write_bytes(noted)
    os.utime(folder / name, (1e9, 1e9))
    mcgui.sweep(folder, plots=False, **first)
    mcgui.sweep(folder, runs=4, plots=False)
    (kept,) = (each for each, content in contents(folder).items() if content == noted)
    assert kept == name or kept in caplog.text


def test_a_note_survives_a_copy_that_leaves_out_the_list(tmp_path):
    sweep(tmp_path)
    (tmp_path / LIST).unlink()
    edit(tmp_path / "summary.csv", "\n0.5,", "\n0.5 is best,")
    mcgui.sweep(tmp_path, runs=5, plots=False)
    assert "is best" in (tmp_path / "summary-old.csv").read_text("utf-8")


def test_released_folders_repeat_extend_and_resume(tmp_path, made):
    folder = released("train", tmp_path)
    again = mcgui.train(folder / "config.toml")
    np.testing.assert_allclose(again.weights["weights"], np.load(folder / "weights.npz")["weights"])
    folder = released("sweep", tmp_path)
    made.clear()
    mcgui.sweep(folder, runs=3, plots=False)
    assert made == [2, 2] and len(list(folder.glob("weights/*"))) == 6
    made.clear()
    mcgui.sweep(released("unfinished", tmp_path), plots=False)
    assert 0 < len(made) < 40
    folder = released("unfinished", tmp_path / "edited")
    edit(folder / "config.toml", "0.02,", "0.03,")
    mcgui.sweep(folder, plots=False)
    assert fingerprint(read_comparison(folder / "comparison.mcgui")) == fingerprint(mcgui.sweep(folder / "config.toml"))


@pytest.mark.parametrize("time", [1e9, 4e9])
@pytest.mark.parametrize("edited", [False, True])
def test_runs_that_do_not_name_their_sweep_are_known_by_content_not_by_age(tmp_path, made, edited, time):
    interrupt(sweep, tmp_path, runs=60, jobs=1)
    (tmp_path / LIST).unlink()
    kept = 0
    for part in tmp_path.glob("unfinished/*.npz"):
        arrays = {name: array for name, array in np.load(part).items() if name not in ("sweep", "origin")}
        np.savez(part, **arrays)
        kept += np.count_nonzero(arrays["runs"]["cell"] >= edited)
    if edited:
        edit(tmp_path / "config.toml", "0.2,", "0.3,")
    os.utime(tmp_path / "config.toml", (time, time))
    made.clear()
    resumed = mcgui.sweep(tmp_path, plots=False)
    assert kept > 2 and len(made) == 120 - kept
    assert fingerprint(resumed) == fingerprint(mcgui.sweep(tmp_path / "config.toml"))
