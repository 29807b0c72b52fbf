"""Files of release 0.2 that set or vary `learner.drive_past_limit`, a key that is gone."""

import csv
import shutil
import sys
import tomllib

import pytest

import mcgui
from mcgui.runs.timeline import DIFFERS
from mcgui.storage.configs import load_config
from mcgui.storage.saved_runs import read_run
from mcgui.sweeps.files import load_sweep, sweep_text
from mcgui.sweeps.saved import read_comparison
from tests.fixtures.values import FIXTURES

KEY = "learner.drive_past_limit"
OLD = FIXTURES / "drive-past-limit"  # LSPI and fitted-Q, three iterations under a step limit of 50.
SWEEPS = ["set", "only", "first", "last"]  # The key is set, or has this place among the varied keys.


def longest_drives(comparison):
    return [max(run.rows["steps"].max() for run in group.runs) for group in comparison.by_cell]


@pytest.mark.parametrize("name", SWEEPS)
@pytest.mark.parametrize("read", [read_comparison, mcgui.sweep])
def test_every_stored_row_stays_with_its_settings(name, read):
    comparison = read(OLD / name / "comparison.mcgui")
    with (OLD / name / "iterations.csv").open(encoding="utf-8-sig") as file:
        stored = list(csv.DictReader(file))
    assert sum(len(run.rows) for run in comparison.results.values()) == len(stored)
    for row in stored:
        (run,) = [
            group.runs[int(row["run"])]
            for cell, group in zip(comparison.sweep.cells, comparison.by_cell, strict=True)
            if row.get(KEY, "") in cell.label
            and row.get("configuration", "") in cell.label
            and float(row.get("learner.discount", 0.99)) == cell.config.learner.discount
        ]
        found = run.rows[int(row["iteration"]) - 1]
        assert (found["steps"], found["change"]) == (int(row["steps"]), pytest.approx(float(row["change"])))


@pytest.mark.parametrize("name", SWEEPS)
def test_a_folder_is_extended_without_mixing_old_drives_with_new(name, tmp_path):
    folder = shutil.copytree(OLD / name, tmp_path / name)
    assert max(longest_drives(read_comparison(folder / "comparison.mcgui"))) > 50
    extended = mcgui.sweep(folder, runs=3, plots=False, jobs=1)
    assert extended.complete and set(longest_drives(extended)) == {50}
    assert KEY not in (folder / "config.toml").read_text("utf-8")


def test_a_figure_keeps_its_cells():
    vary = {"learner.discount": [0.8, 0.9], KEY: [False, True]}
    old = load_sweep(
        {"format": 2, "learner.kind": "lspi", "vary": vary, "figure": [{"cells": [1]}], "defaults": {KEY: True}}
    )
    for sweep in (old, load_sweep(tomllib.loads(sweep_text(old)))):
        assert sweep.cells[sweep.figures[0].cells[0]].label == "drive past limit = true, γ = 0.8"


def test_a_rewound_run_is_replayed_without_complaint_and_keeps_its_rows():
    timeline = read_run(OLD / "run.mcgui")[0]
    stored = timeline.all_rows.tolist()
    assert timeline.all_rows["steps"].max() > 50
    notes = [""] if sys.platform == "linux" else ["", DIFFERS]  # It was saved on Linux, and others round differently.
    for step in (0, 2, 3):
        timeline.seek(step)
        assert (timeline.run.step, timeline.all_rows.tolist()) == (step, stored)
        assert timeline.replay_note in notes
        assert timeline.run.rows["change"].tolist() == pytest.approx(timeline.all_rows["change"][:step].tolist())


@pytest.mark.parametrize(
    "load",
    [
        lambda: load_config("lspi", {KEY: True}),
        lambda: load_config({"preset": "lspi", "learner": {"drive_past_limit": False}}),
        lambda: load_config({"format": 2, "preset": "lspi", "learner": {"drive_past_limit": True, "ridge": 0.1}}),
        lambda: load_config({"format": 2, "learner": {"kind": "lspi", "drive_past_limit": True}}),
        lambda: load_sweep({"format": 2, "preset": "lspi", "vary": {KEY: [True, False]}}),
        lambda: load_sweep("lspi", vary={KEY: "true,false"}),
    ],
)
def test_typing_the_key_gets_the_way_to_do_without_it(load):
    with pytest.raises(mcgui.InputError, match=r"has been removed.*env\.max_steps = 1000"):
        load()
