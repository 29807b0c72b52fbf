"""What sweeps and `train` say is true of their runs, and reads well."""

import csv
from pathlib import Path

import pytest

import mcgui
from mcgui.cli.main import main
from mcgui.sweeps.files import load_sweep


@pytest.mark.parametrize(
    ("key", "values", "labels"),
    [
        ("env.behaviour_solid", ["auto", "1/3", 0.1234567], ["b = auto", "b = 0.3333", "b = 0.1234567"]),
        ("learner.initial_weights", [[], [2]], ["usual initial weights", "initial weights = [2]"]),
    ],
)
def test_labels_name_the_setting(key, values, labels):
    assert [cell.label for cell in load_sweep({"preset": "baird-td", "vary": {key: values}}).cells] == labels


def test_a_heading_does_not_name_the_features_that_are_varied():
    sweep = load_sweep("random-walk", vary={"features.kind": ["table", "groups"]})
    assert sweep.heading == "TD(λ), by features"


def test_a_short_limit_does_not_win_by_saving_fuel():
    result = mcgui.sweep("continuous-actor-critic", {"run.episodes": 3}, vary={"env.max_steps": [20, 999]}, runs=3)
    assert not result.table["reached_goal"].any()
    assert result.findings()[0].startswith("Best: max steps = 999")


def test_a_remedy_names_only_what_changes(capsys):
    main(["train", "baird-td"])
    assert capsys.readouterr().out.splitlines()[-1] == "Try: --set learner.kind=tdc"


def test_a_remedy_is_not_offered_for_the_saved_run_that_would_refuse_it(capsys):
    main(["train", str(Path(__file__).parents[1] / "fixtures" / "format-1-more" / "diverged.mcgui")])
    assert "Try, on the config.toml that --out writes: --set learner.step_size" in capsys.readouterr().out


def test_a_results_folder_is_not_called_an_unknown_preset(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mcgui.train("baird-td", out="results", plots=False)
    with pytest.raises(mcgui.InputError, match="results is a folder"):
        mcgui.train("results")


def test_steps_stay_whole_numbers_beside_a_level(tmp_path):
    figure = {"view": "eight-weights", "key": "w", "run": 0}
    mcgui.sweep({"preset": "baird-td", "vary": {}, "figure": [figure]}, out=tmp_path)
    with (tmp_path / "w.csv").open(encoding="utf-8-sig") as file:
        steps = [row["Step"] for row in csv.DictReader(file)]
    assert (steps[:2], steps[-1]) == (["0", "1"], "")
