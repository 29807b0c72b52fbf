"""What sweeps and `train` say is true of their runs, and reads well."""

import csv
from dataclasses import replace
from pathlib import Path

import pytest

import mcgui
from mcgui.cli.main import main
from mcgui.experiments.study import study
from mcgui.plots.model import Line, Points
from mcgui.plots.palette import shaded
from mcgui.storage.configs import load_config
from mcgui.sweeps.comparison import Comparison
from mcgui.sweeps.figures import draw_comparison, plots_of
from mcgui.sweeps.files import load_sweep
from mcgui.sweeps.plan import FigureSpec, RunId
from mcgui.sweeps.summary import findings, readable_summary
from mcgui.sweeps.wording import true_name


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


def test_the_books_points_follow_the_cell_whatever_its_line_is_called():
    result = mcgui.sweep("sarsa", {"run.episodes": 3}, vary={"learner.n": [1, 2]}, runs=2)
    stopped = {RunId(0, 1): replace(result.results[RunId(0, 1)], outcome="diverged")}
    figure = FigureSpec(cells=(0,), book={"n = 1": ((2, 300),), "n = 2": ((2, 200),)})
    plot = draw_comparison(Comparison(result.sweep, {**result.results, **stopped}, with_optimum=False), figure).plot
    assert [each.name for each in plot.legend()] == ["n = 1 (1 diverged)", "read off the book"]
    assert plot.legend()[1].y.tolist() == [300]


def test_a_short_limit_does_not_win_by_saving_fuel():
    result = mcgui.sweep("continuous-actor-critic", {"run.episodes": 3}, vary={"env.max_steps": [20, 999]}, runs=3)
    assert not result.table["reached_goal"].any()
    assert result.findings()[0].startswith("Best: max steps = 999")


def test_a_remedy_names_only_what_changes(capsys):
    main(["train", "baird-td"])
    assert capsys.readouterr().out.splitlines()[-1] == "Try: --set learner.kind=tdc --set learner.step_size=0.005"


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


@pytest.mark.parametrize("step_sizes", [[0.1, 0.2, 0.3, 0.5], [0.1, 0.2]])
def test_a_value_keeps_its_colour_in_every_plot_and_each_plot_has_its_own_title(step_sizes):
    vary = {"learner.step_size": step_sizes, "learner.trace_decay": [0.95, 0.5, 0.8][: len(step_sizes)]}
    result = mcgui.sweep("sarsa-lambda", {"run.episodes": 2}, vary=vary, runs=2)
    plots = {plot.key: plot for plot in plots_of(result)}
    assert len({plot.title for plot in plots.values()}) == len(plots) == 5
    colours = {line.name: line.colour for line in plots["sensitivity"].legend()}
    for layers in (plots["curves"].of_type(Line), plots["distribution"].of_type(Points)):
        assert len({each.colour for each in layers}) == len(layers) > 2
        assert all(shaded(each.colour, 0) == colours[each.name.partition(", ")[2]] for each in layers)


def test_runs_that_diverged_are_not_left_out_in_silence():
    result = mcgui.sweep("sarsa", {"run.episodes": 20}, vary={"learner.step_size": [0.3, 0.5]}, runs=5)
    results = dict(result.results)
    for place in [RunId(1, 0), RunId(1, 1), RunId(1, 2), RunId(1, 3), RunId(0, 0)]:
        results[place] = replace(results[place], outcome="diverged")
    comparison = Comparison(result.sweep, results, with_optimum=False)
    table = readable_summary(comparison, "final-steps")
    assert table["Success"] == ["80.0%", "20.0%"] and table["Paired difference"][1].endswith(" on 1 seed")
    assert "from 4 of its 5 runs" in findings(comparison)[0]
    plot = draw_comparison(comparison, FigureSpec(view="differences")).plot
    assert "left out" in plot.note and "4 diverged" in plot.x.ticks[1]


@pytest.mark.parametrize(
    ("change", "stays"),
    [
        ({"run.steps": 5000}, True),
        ({"env.noise": 0.001}, True),
        ({"learner.epsilon": 0.5}, False),
        ({"learner.epsilon_episodes": 200}, True),
        ({"learner.epsilon_episodes": 0}, False),
    ],
)
def test_the_numbers_of_a_range_speak_only_of_its_own_setting(change, stays):
    name, config = "ε from 0.3 to 0", load_config("sarsa", {"learner.epsilon": 0.3, "learner.epsilon_episodes": 400})
    assert (true_name(name, config, config.changed(change)) == name) is stays


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("ε from 0.3 to 0", "learner.epsilon_episodes", 0),
        ("constant ε 0.1", "learner.epsilon_episodes", 100),
        ("constant ε 0.1", "learner.epsilon_decay", 0.9),
        ("optimism", "learner.initial_value", -100),
        ("neither", "learner.initial_value", 0),
        ("neither", "learner.epsilon", 0.2),
        ("optimism alone", "learner.epsilon", 0.2),
    ],
)
def test_a_name_in_a_study_goes_once_it_may_be_false(name, key, value):
    parts = study("exploration").sweeps.values()
    [config] = [each.config for part in parts for each in part.contenders if each.name == name]
    assert true_name(name, config, config.changed({key: value})).startswith("Sarsa")
    assert true_name(name, config, config, varied=[key]).startswith("Sarsa")


@pytest.mark.parametrize(
    ("source", "change", "heading"),
    [
        ("n-step-sarsa", {"run.steps": 500}, "8-step Sarsa"),
        ("n-step-sarsa", {"features.tiles": 6, "features.tilings": 4}, "8-step Sarsa"),
        ("n-step-sarsa", {"learner.n": 2}, "Sarsa (n-step) · Tile coding, n = 2"),
        ("lspi", {"run.iterations": 3}, "LSTD policy iteration"),
        ("dqn-zoo", {"run.steps": 500}, "DQN, the zoo's settings"),
    ],
)
def test_a_name_speaks_only_of_its_own_settings(source, change, heading):
    assert load_sweep(source, change).heading == heading


@pytest.mark.parametrize(
    ("source", "key", "values", "gone"),
    [
        ("sarsa-lambda", "learner.kind", ["sarsa-lambda", "q-lambda"], "Sarsa"),
        ("baird-gtd2", "learner.kind", ["gtd2", "tdc"], "GTD2"),
        ("neural-q-shaped", "env.variant", ["gymnasium", "gymnasium-shaped"], "shaped"),
        ("dqn-zoo", "learner.batch_size", [16, 32], "zoo"),
    ],
)
def test_a_name_claims_nothing_of_what_is_varied(source, key, values, gone):
    assert gone not in load_sweep(source, vary={key: values}).heading


def test_the_triads_names_go_when_one_of_the_three_changes():
    config = load_config("baird-td")
    for change in ({"learner.on_policy": True}, {"learner.trace_decay": 1}, {"features.kind": "table"}):
        assert "three" not in true_name("all three", config, config.changed(change))
