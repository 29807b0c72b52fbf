from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from mcgui.learners.parts.linear_systems import solve_banded
from mcgui.runs.starting import new_run
from mcgui.training.config import Config
from tests.watching import state_of


def lspi(**keys):
    base = {"learner.kind": "lspi", "features.kind": "tiles", "features.tilings": 4, "learner.samples": 4000}
    return Config.of(base | {f"learner.{name}": value for name, value in keys.items()})


@pytest.mark.parametrize("sampling", ["uniform", "trajectories"])
def test_the_band_gives_what_a_dense_solver_does(sampling):
    run = new_run(lspi(sampling=sampling))
    run.advance(2)
    batch, solution = run.latest
    solved, norm = solve_banded(solution.matrix, solution.right[None], batch.order_by_position)
    expected = np.linalg.solve(solution.matrix, solution.right)
    np.testing.assert_allclose(solved[0], expected, rtol=0, atol=1e-9 * np.abs(expected).max())
    assert norm == pytest.approx(np.linalg.norm(solution.matrix, np.inf))


@pytest.mark.parametrize("pivot", [0.0, 1e-18])
def test_a_matrix_that_needs_pivots_from_afar_is_left_to_the_dense_solver(pivot):
    matrix = np.kron([[pivot, 1.0], [1.0, 1.0]], np.eye(100))
    assert solve_banded(matrix, np.arange(200.0)[None], np.arange(200)) is None


@pytest.mark.parametrize("sampling", ["uniform", "trajectories"])
def test_working_ahead_changes_nothing_even_when_an_edit_outdates_it(sampling):
    config = lspi(sampling=sampling)
    plain, ahead, pool = new_run(config), new_run(config), ThreadPoolExecutor(1)
    assert ahead.has_slow_steps
    for step in range(3):
        assert ahead.prefetch_step(60, pool.submit) and state_of(ahead) == state_of(plain)
        for run in (plain, ahead):
            if step == 1:
                run.reconfigure(config.with_edits([(1, "learner.discount", 0.9)]))
            run.advance(1)
    assert state_of(ahead) == state_of(plain) and ahead.prefetch_seconds > 0
