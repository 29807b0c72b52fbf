"""A batch method beside an agent, or beside an online method."""

import csv
from pathlib import Path

import numpy as np

import mcgui
from mcgui.gui.compare.editing import sweep_of
from mcgui.storage.exports import COMPARISON
from mcgui.students.describing import with_program
from mcgui.sweeps.saved import read_comparison
from mcgui.training.presets import preset
from tests.gui.driver import wait_until

SOLUTION = Path(__file__).parents[1] / "students" / "solutions" / "fitted_q.py"
SMALL = {"learner.samples": 100, "run.iterations": 3, "env.max_steps": 60, "run.runs": 2}


def finished(compare):
    wait_until(lambda: compare.settled and compare.controller.comparison().complete)
    return compare.controller.comparison()


def test_an_agent_gets_the_built_in_batch_method_beside_it():
    sweep = sweep_of(with_program(preset("exercise-fitted-q").config, SOLUTION))
    agent, method = (cell.config for cell in sweep.cells)
    assert method.learner.kind == "fitted-q" and sweep.measure_name == "greedy-return"
    assert (agent.env, agent.features, agent.run.budget) == (method.env, method.features, method.run.budget)


def test_an_agent_joins_a_batch_method_in_the_window(app):
    app.press("Ctrl+2")
    compare = app.window.compare
    compare.compare(mcgui.sweep("exercise-fitted-q", SMALL, measure="iterations").sweep)
    finished(compare)
    compare.open_agent(SOLUTION)
    wait_until(lambda: len(compare.document.sweep.cells) == 2)
    assert finished(compare).standings().measure.name == "greedy_return" and not app.problems
    assert [panel.figure.view for panel in compare.panels] == ["distribution", "differences"]
    assert all(panel.plot.has_data for panel in compare.panels)
    assert {"Episodes as CSV…", "Iterations as CSV…"} <= set(app.export_menu())


def test_each_scores_as_it_does_alone_and_keeps_its_own_table(tmp_path):
    configs = (
        preset("sarsa").config.changed({"run.episodes": 4, "run.seed": 0}),
        preset("fitted-q").config.changed(SMALL),
    )
    both = mcgui.sweep(configs, runs=2, measure="greedy-return", out=tmp_path)
    alone = [mcgui.sweep(each, runs=2, measure="greedy-return").scores()[0] for each in configs]
    assert np.array_equal(both.scores(), alone)
    assert np.array_equal(read_comparison(tmp_path / COMPARISON).standings().scores, alone)
    for name, count in (("episode", 8), ("iteration", 6)):
        rows = list(csv.DictReader((tmp_path / f"{name}s.csv").read_text("utf-8-sig").splitlines()))
        assert len(rows) == count and all(row[name].isdigit() for row in rows)
