from dataclasses import replace

import numpy as np
import pytest

import mcgui
from mcgui.experiments.study import studies, study, study_names
from mcgui.plots.model import Image, Line, Points
from mcgui.plots.palette import ordered_colour
from mcgui.sweeps.colours import series_by_cell, study_colours
from mcgui.sweeps.figures import BOOK, draw_figure, plots_of, shown_run
from mcgui.sweeps.files import load_sweep
from mcgui.sweeps.plan import RunId
from mcgui.sweeps.summary import readable_summary
from tests.figures import assert_digits, assert_mean

PARTS = [(name, part) for name, each in studies().items() for part in each.part]
TINY = {
    "episodes": {"run.episodes": 3, "env.max_steps": 200},
    "iterations": {"run.iterations": 2, "learner.samples": 500},
    "errors": {},
}


def test_the_gallery_has_its_studies_and_no_two_files_share_a_name():
    assert " ".join(studies()) == (
        "cost-to-go step-sizes n-steps sarsa-traces trace-decay table-size reward-shaping batch-methods baird"
        " deadly-triad exploration values-against-policies"
    )
    for each in studies().values():
        assert len(names := study_names(each.sweeps)) == len(set(names))


@pytest.mark.parametrize("name", studies())
def test_a_studys_figures_have_distinct_titles_and_its_series_distinct_colours(name):
    sweeps = study(name).sweeps.values()
    titles = [figure.title for sweep in sweeps for figure in sweep.figures]
    assert len(set(titles)) == len(titles)
    colours = study_colours(sweeps)
    for sweep in sweeps:
        own = {each.name for each in series_by_cell(sweep)}
        assert len({colours[name] for name in own}) == len(own)
    if name == "n-steps":
        assert (colours["n = 1"], colours["n = 8"]) == (ordered_colour(0, 5), ordered_colour(3, 5))


@pytest.mark.parametrize(("name", "part"), PARTS)
def test_every_figure_can_be_drawn(name, part):
    sweep = study(name).sweeps[part]
    # The optimum with noise takes seconds, and its figures are those of the part without.
    noisy = {"env.noise": 0} if part == "with-noise" else {}
    tiny = load_sweep(sweep, TINY[sweep.config.table_name] | noisy | {"run.runs": 2})
    plots = plots_of(mcgui.sweep(replace(tiny, figures=sweep.figures)))
    assert [plot.key for plot in plots] == [figure.key for figure in sweep.figures]
    for plot, figure in zip(plots, sweep.figures, strict=True):
        read_off = [len(points.x) for points in plot.of_type(Points) if points.name == BOOK]
        assert sum(read_off) == sum(map(len, figure.book.values()))
        assert len(next(iter(plot.numbers().values())))


def test_the_step_size_curves_pass_through_the_books_points():
    result = mcgui.sweep(study("step-sizes").sweeps["step-sizes"], runs=30)
    for cell, runs in zip(result.sweep.cells, result.runs, strict=True):
        for episode, steps in result.sweep.figures[0].book[cell.label]:
            around = [run.rows["steps"][int(episode) - 3 : int(episode) + 2].mean() for run in runs]
            assert_mean(around, steps, reading=0.03 * steps)


def test_the_lowest_points_of_the_n_step_curves_are_the_books():
    sweep = study("n-steps").sweeps["early-learning"]
    assert sweep.runs == 100
    for name, [(step_size, steps)] in sweep.figures[0].book.items():
        vary = {"learner.n": [int(name.removeprefix("n = "))], "learner.step_size": [step_size]}
        assert_mean(mcgui.sweep(sweep, vary=vary, runs=30).scores()[0], steps, reading=0.03 * steps)


def test_bairds_expected_sweeps_end_at_the_known_weights():
    result = mcgui.sweep(study("baird").sweeps["expected"])
    ends = {plot.key: [line.y[-1] for line in plot.of_type(Line)[5:]] for plot in result.plots()}
    assert_digits(ends["expected-td"], "114.4337 6.8500 335.0012")
    assert_digits(ends["expected-tdc"], "2.1353 6.6281 -2.3380")
    assert_digits(ends["expected-emphatic"], "1.6923 6.7692 -3.3846")


def test_bairds_table_and_findings_say_who_diverges_and_whose_samples_scatter():
    result = mcgui.sweep(study("baird").sweeps["sampled"], runs=40)
    table, said = readable_summary(result), result.findings()
    assert "Diverged" not in table
    assert table["Expected update"] == ["unstable", "stable", "stable", "stable"]
    assert result.summary()["error_grew"].tolist() == [40, 0, 0, 40]
    assert "Diverging, with an unstable expected update: off-policy TD." in said
    assert "The error grew although the expected update is stable: emphatic TD." in said


def test_each_kind_of_trace_bears_the_step_sizes_that_its_study_says():
    result = mcgui.sweep(
        study("sarsa-traces").sweeps["kinds-of-trace"], vary={"learner.step_size": [0.2, 1, 2]}, runs=8
    )
    true_online, replacing, clearing, accumulating = result.standings().plotted_means.reshape(4, 3)
    assert true_online[0] > max(replacing[0], clearing[0], accumulating[0])
    assert np.isnan([accumulating[1], true_online[1], true_online[2]]).tolist() == [True, False, True]


def test_optimism_explores_best_and_a_decaying_epsilon_stops_paying():
    parts = study("exploration").sweeps
    optimism, constant, decaying, neither = mcgui.sweep(parts["ways"], runs=10).scores().mean(axis=1)
    assert 2 * optimism < min(constant, decaying, neither)
    alone, constant, decaying = mcgui.sweep(parts["on-top"], runs=10).scores().mean(axis=1)
    assert max(alone, decaying) < constant - 10


def test_a_figure_of_one_run_stops_where_it_is_told_to():
    sweep = study("cost-to-go").sweeps["run"]
    result = mcgui.sweep(replace(sweep, figures=()), {"run.episodes": 20}, runs=5)
    plot = draw_figure(result, sweep.figures[0]).plot
    stopped = mcgui.train("sarsa", {"learner.step_size": 0.3, "run.steps": 428})
    assert plot.surface and "after 428 steps" in plot.note
    np.testing.assert_array_equal(plot.of_type(Image)[0].values, stopped.plots()[0].of_type(Image)[0].values)
    order = np.argsort(result.scores()[0], kind="stable")
    for rank, run in (("best", order[0]), ("median", order[2])):
        assert shown_run(result, sweep.figures[0].model_copy(update={"run": rank})) == RunId(0, run)
