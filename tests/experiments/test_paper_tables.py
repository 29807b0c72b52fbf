"""A comparison's table for a paper, and sweeps over three keys."""

import pytest

import mcgui
from mcgui.cli.main import main
from mcgui.core.errors import InputError
from mcgui.plots.labels import rows_with_room
from mcgui.plots.model import Line
from mcgui.storage.tables import Bold
from mcgui.sweeps.comparison import Comparison
from mcgui.sweeps.paper_tables import results_table
from mcgui.sweeps.plan import TableSpec
from mcgui.sweeps.summary import readable_summary

SHORT = {"run.episodes": 3, "run.steps": 30_000}
THREE = {"learner.step_size": [0.2, 0.3, 0.4, 0.5], "learner.n": [1, 2, 4], "learner.epsilon": [0, 0.05, 0.1]}


@pytest.fixture(scope="module")
def three():
    return mcgui.sweep(["sarsa", {"name": "wide", "features.tiles": 4}], SHORT, vary=THREE, runs=2)


def bold(table):
    return [text for column in table.columns.values() for text in column if isinstance(text, Bold)]


@pytest.mark.parametrize("across", ["configuration", *THREE])
def test_each_mean_stands_under_its_own_values(three, across):
    sweep, table = three.sweep, results_table(three, TableSpec(across=across))
    rows = list(zip(*(table.columns[sweep.caption(key)] for key in sweep.axes if key != across), strict=True))
    for cell, mean in zip(sweep.cells, readable_summary(three)["Mean"], strict=True):
        texts = {key: value if isinstance(value, str) else f"{value:g}" for key, value in cell.values.items()}
        column = table.columns[texts.pop(across)]
        assert column[rows.index(tuple(texts.values()))] == mean


@pytest.mark.parametrize(("measure", "pick"), [("steps", min), ("return", max)])
def test_the_best_is_bold_whichever_way_the_measure_runs(measure, pick):
    vary = {"learner.step_size": [0.1, 0.5], "learner.n": [1, 4]}
    result = mcgui.sweep("sarsa", SHORT, vary=vary, runs=2, measure=measure)
    means = result.summary()["mean"].tolist()
    assert bold(results_table(result)) == [readable_summary(result)["Mean"][means.index(pick(means))]]
    assert result.paper_table().count("textbf") == 1 and result.paper_table("md").count("**") == 2


@pytest.mark.parametrize(
    ("columns", "is_said"),
    [("mean interval median", False), ("median interval", True), ("mean median interval", True), ("median", False)],
)
def test_the_caption_says_what_an_interval_or_bold_type_is_of_where_the_table_does_not(three, columns, is_said):
    caption = results_table(three, TableSpec(columns=tuple(columns.split()))).caption
    assert ("Intervals are of the mean." in caption) == is_said
    assert ("by the mean of that measure" in caption) == ("mean" not in columns)


def test_ties_are_all_bold_and_cells_without_a_score_never():
    vary = {"learner.step_size": [0.1, 0.5, 50], "learner.epsilon_final": [0, 0.5]}  # No schedule leads to it.
    result = mcgui.sweep("sarsa", SHORT, vary=vary, runs=2)
    table = results_table(result)
    assert bold(table) == list(table.columns["0.5"]) and list(table.columns["50"]) == ["– (0/2)"] * 2
    assert "4 diverged" in table.caption
    early = results_table(Comparison(result.sweep, {each: result.results[each] for each in [(0, 0), (2, 0)]}))
    assert len(bold(early)) == 1 and bold(early)[0].endswith("(1/2)") and "best so far" in early.caption
    assert not bold(results_table(Comparison(result.sweep, {})))
    tied = results_table(mcgui.sweep("sarsa", SHORT, vary=vary | {"learner.step_size": [0.5]}, runs=2))
    assert not bold(tied) and "all are tied" in tied.caption


def test_plots_of_three_keys_have_the_best_and_tell_their_lines_apart(three):
    assert three.sweep.heading.endswith("by step size α, steps ahead n and exploration ε")
    plots, best = {plot.key: plot for plot in three.plots()}, three.sweep.cells[three.standings().best]
    curves, lines = ([each for each in plots[key].legend() if each.series] for key in ("curves", "sensitivity"))
    assert best.label in [each.name for each in curves] and "8 of 18 lines" in plots["sensitivity"].note
    assert all(isinstance(each, Line) for each in lines) and len({each.colour for each in lines}) == 8
    assert {each.colour for each in curves} == {each.colour for each in lines}


def test_a_heat_map_of_three_keys_names_every_row_and_parts_its_blocks(three):
    plot = next(plot for plot in three.plots() if plot.key == "heat-map")
    assert len(set(plot.y.ticks.values())) == 18
    assert [line.y[0] for line in plot.of_type(Line)] == [2.5, 5.5, 8.5, 11.5, 14.5]
    assert rows_with_room([0, 1, 2, 3], 1.0) == [0, 1, 2, 3] and rows_with_room([0, 1, 2, 3], 0.4) == [0, 3]


def test_the_file_and_the_command_line_choose_the_columns(tmp_path, capsys):
    (file := tmp_path / "sweep.toml").write_text(
        'format = 1\nrun.episodes = 2\nrun.runs = 2\nvary = { "learner.n" = [1, 2], "learner.epsilon" = [0, 0.1] }\n'
        '[table]\ncolumns = ["Mean", "over_optimum"]\nacross = "learner.epsilon"\nlabel = "tab:mine"\n'
    )
    out = tmp_path / "out"
    assert main(["sweep", str(file), "--out", str(out), "--no-plots"]) == 0
    text = (out / "paper-table.tex").read_text("utf-8")
    assert r"\label{tab:mine}" in text and text.count("Over optimum") == 2 and "{c}{Exploration" in text
    assert mcgui.sweep(out / "comparison.mcgui").paper_table() == text
    assert main(["sweep", str(out), "--no-plots", "--columns", "median, time", "--across", "none"]) == 0
    text = (out / "paper-table.md").read_text("utf-8")
    assert [each.strip() for each in text.split("|")[3:5]] == ["Median", "Time"] and text in capsys.readouterr().out


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"columns": "maen"}, "Did you mean mean"),
        ({"columns": 3}, "table.columns"),
        ({"across": "learner.discount"}, "Unknown key to go across"),
        ({"label": "a}b"}, "table.label"),
        ({"colour": "red"}, "table.colour"),
    ],
)
def test_a_bad_layout_is_refused(three, keys, message):
    with pytest.raises(InputError, match=message):
        mcgui.sweep("sarsa", vary=THREE, table=keys)
    with pytest.raises(InputError, match=message):
        three.paper_table(**keys)
