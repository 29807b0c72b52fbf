"""The arithmetic that the inspector displays gives the change that it displays, for every learner."""

import re

import numpy as np
import pytest

from mcgui.core.capabilities import Has
from mcgui.gui.panels.typeset import Typesetter, changed_rows, in_numbers, weight_equation
from mcgui.learners.parts.derivation import fill_in, terms_of
from mcgui.plots.palette import LIGHT
from mcgui.runs.starting import new_run
from mcgui.runs.timeline import Timeline
from mcgui.training.presets import preset, presets
from tests.small_runs import EVERY_PAIRING, small
from tests.watching import watched


def work_out(text, **terms):
    return eval(re.sub(r"\^\{(\d+)}", r"**\1", text).replace("×", "*").replace("−", "-"), terms)


def exactly(formula, terms):
    names = {name: f"t{i}" for i, name in enumerate(terms)}
    return work_out(fill_in(formula, names.get), **{names[name]: value for name, value in terms.items()})


def check(inspection, precision):
    working, change = inspection.derivation, inspection.after - inspection.before
    rounding = precision * max(np.abs(inspection.before).max(), np.abs(change).max(), 1e-3)
    for equation in working.equations:
        assert exactly(equation.formula, equation.terms) == pytest.approx(equation.value, rel=1e-12, abs=1e-12)
    assert (exactly(working.rule.formula, working.rule.terms) if working.rule else 0) == pytest.approx(
        change, abs=rounding
    )

    shown = [
        *working.equations,
        *(weight_equation(inspection, working.rule, row) for row in changed_rows(inspection)[:1]),
    ]
    for equation in shown:
        # Each displayed number has six digits.
        size = sum(abs(equation.terms[name]) for name in terms_of(equation.formula))
        assert work_out(in_numbers(equation.formula, equation.terms)) == pytest.approx(
            equation.value, rel=1e-4, abs=1e-5 * size + rounding
        )
    typesetter = Typesetter(LIGHT, "serif", 1)
    assert "nan" not in typesetter.page(inspection) + typesetter.weights(inspection, True, 8)


def check_steps(timeline, count):
    updates = 0
    for _ in range(count):
        if timeline.run.outcome:
            break
        everything = np.concatenate([array.ravel() for array in timeline.run.weights().values()])
        timeline.watch_step()
        inspection = timeline.watched.inspect()
        check(inspection, 1e-6 if timeline.config.learner.bytes_per_weight == 4 else 1e-10)
        moved = np.concatenate([array.ravel() for array in timeline.run.weights().values()]) - everything
        assert np.abs(moved).sum() == pytest.approx(
            np.abs(inspection.after - inspection.before).sum(), rel=1e-5, abs=1e-9
        )
        updates += bool(len(changed_rows(inspection)))
    return updates


@pytest.mark.parametrize("pair", EVERY_PAIRING)
def test_every_step_of_a_run_with_goals_and_step_limits(pair):
    config, start = small(pair), None
    if Has.CHAIN in config.offers:  # From zero, nothing changes until a reward comes.
        weights = new_run(config).weights()
        start = {name: np.random.default_rng(0).normal(size=each.shape) for name, each in weights.items()}
    timeline = Timeline(config, start)
    timeline.prepare()
    assert check_steps(timeline, 70)


@pytest.mark.parametrize("name", presets())
def test_presets_in_mid_run(name):
    config = preset(name).config
    warm_up = getattr(config.learner, "warm_up", 0)
    timeline = watched(config, {Has.EPISODES: warm_up + 500, Has.ITERATIONS: 1, Has.ERRORS: 20}[config.table_kind])
    updates = check_steps(timeline, 2 if config.table_kind == Has.ITERATIONS else 30)
    if not updates and config.table_kind == Has.EPISODES:  # A Monte Carlo method learns only when an episode ends.
        timeline.advance(rows=timeline.run.row_count + 1)
        timeline.seek(timeline.head - 1)
        updates = check_steps(timeline, 1)
    assert updates


@pytest.mark.parametrize("pair", ["q-learning/tiles", "expected-sarsa/fourier", "neural-q", "dqn"])
def test_choosing_first_and_mistaking_the_limit_for_the_goal(pair):
    assert check_steps(
        watched(small(pair).changed({"learner.choice": "before", "learner.limit_is_terminal": True}), 0), 70
    )


@pytest.mark.parametrize("kind", ["td", "tdc", "emphatic-td"])
def test_expected_sweeps(kind):
    assert check_steps(watched(small(kind).changed({"learner.expected": True}), 3), 5)


def test_a_step_is_explained_with_the_values_that_it_used():
    config = preset("sarsa").config.with_edits([(10, "learner.step_size", 0.1)])
    timeline = watched(config, 20)
    for step, step_size in ((10, 0.5), (11, 0.1)):
        timeline.seek(step)
        assert timeline.watched.inspect().derivation.rule.terms["α"] == step_size / 8


def test_an_episodes_end_shows_all_its_updates():
    timeline = watched(preset("n-step-sarsa").config, 5000)
    timeline.seek(timeline.episode_span(1)[1])
    inspection = timeline.watched.inspect()
    assert [len(table.rows) for table in inspection.derivation.tables] == [8, 8]
    check(inspection, 1e-10)
