"""What holds for every learner, on every problem and kind of features. New kinds are covered by being registered."""

import contextlib
import itertools
import os
import subprocess
import sys

import numba
import numpy as np
import pytest

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.parameters import AUTO
from mcgui.runs.starting import new_run
from tests.small_runs import EVERY_PAIRING, finished, idle_keys, result, small, where_it_matters

# The small configurations sample by driving, do not sweep, and choose after the update. These are the other ways.
# An expected update learns in every state at once, so it needs no more steps on a long chain than on a short one.
OTHER_LOOPS = {"learner.sampling": "uniform", "learner.expected": True, "learner.choice": "before"}
BUDGETS = {"learner.expected": {"run.steps": 200}}
CONFIGS = {pair: small(pair) for pair in EVERY_PAIRING} | {
    f"{pair}/{key}={value}": small(pair).changed({key: value} | BUDGETS.get(key, {}))
    for pair in EVERY_PAIRING
    for key, value in OTHER_LOOPS.items()
    if key in small(pair).parameters()
}
every_config = pytest.mark.parametrize("config", CONFIGS.values(), ids=CONFIGS)
every_pair = pytest.mark.parametrize("config", [small(pair) for pair in EVERY_PAIRING], ids=EVERY_PAIRING)


def in_chunks(config, sizes, between=lambda run: None):
    run = new_run(config)
    for size in itertools.cycle(sizes):
        before = run.step
        between(run)
        run.advance(size)
        if run.outcome:
            return run
        assert run.step == before + size


def resumed(run, into=None):
    fresh = into or new_run(run.config, run.seed)
    for name, array in fresh.state().items():
        array[...] = run.state()[name]
    fresh.log[: run.row_count] = run.log[: run.row_count]
    fresh.restored()
    return fresh


def assert_same_state(run, other):
    assert result(run) == result(other)
    assert [name for name, array in run.state().items() if not np.array_equal(array, other.state()[name])] == []


def other_values(config, key):
    """Valid values for a parameter, other than its present one."""
    parameter, value = config.parameters()[key], config.flat()[key]
    if parameter.choices or parameter.type is bool:
        candidates = parameter.choices or [not value]
    elif key == "features.terms":
        candidates = [[(0, 0), (1, 0), (0, 1)]]
    elif parameter.longest:
        candidates = [value[::-1], *([0.7] * (config.weight_count // each) for each in (1, config.env.action_count))]
    elif value == AUTO:
        candidates = [0.4]
    elif parameter.type is int:
        candidates = [value // 2, value + 1, 2 * value, 1, value + 100]
    else:
        candidates = [np.multiply(value, 0.5), np.add(value, 0.01)]
    for candidate in candidates:
        with contextlib.suppress(InputError):
            if (changed := config.changed({key: candidate}).flat()[key]) != value:
                yield changed


def live_keys(config):
    return [key for key, each in config.parameters().items() if each.live and not key.startswith("run.")]


def edited(config):
    """With every live parameter edited, some of them at the same step, but for those that exclude each other."""
    steps = itertools.cycle([1, 2, 3] if config.table_kind == Has.ITERATIONS else [1, 7, 30, 31, 100])
    edits, together = [], config
    for key in live_keys(config):
        for value in other_values(config, key):
            with contextlib.suppress(InputError):
                together = together.changed({key: value})
                edits.append((next(steps), key, value))
                break
    return config.with_edits(edits)


@every_config
def test_a_seed_repeats(config):
    run = finished(config, 7)
    finished(config, 8)
    assert run.outcome == "finished"
    assert_same_state(run, finished(config.changed({"run.seed": 7})))


@every_config
def test_the_configuration_alone_decides_the_compiled_types(config):
    """The loop stops checking them once a configuration has been run often."""
    fresh, trained = new_run(config, 0), finished(config, 2**53)
    trained.stop_counting_visits()
    assert numba.typeof((fresh.machine, fresh.log)) == numba.typeof((trained.machine, trained.log))


@every_config
def test_chunk_size_is_irrelevant(config):
    whole = finished(config)
    for sizes in ([1], [0, 2, 0, 0, 1, 29, 64]):
        assert_same_state(in_chunks(config, sizes), whole)


@every_config
def test_a_finished_run_stays_as_it_is(config):
    run = finished(config)
    run.advance()
    assert_same_state(run, finished(config))


@every_config
@pytest.mark.parametrize("prepare", [lambda config: config, edited], ids=["plain", "edited"])
def test_copying_the_state_and_the_log_continues_exactly(config, prepare):
    config = prepare(config)
    whole = finished(config)
    for stop in ({"steps": 0}, {"steps": 1}, {"steps": whole.step // 2}, {"rows": 3}, {}):
        run = new_run(config)
        run.advance(**stop)
        for copy in (resumed(run), resumed(run, into=finished(config))):  # Opening a saved run, and rewinding.
            assert result(copy) == result(run) and copy.is_sound()
            copy.advance()
            assert result(copy) == result(whole)


@every_config
def test_a_larger_budget_continues_the_same_run(config):
    run = finished(config.changed({f"run.{config.run.budget_name}": 2}))
    run.reconfigure(config)
    run.advance()
    assert_same_state(run, finished(config))


def look(run):
    run.metrics()
    for array in run.weights().values():
        array[...] = np.nan  # They are copies.
    if Has.PLANE | Has.ACTION_VALUES in run.offers:
        run.action_values(run.plane.grid(3))
    if Has.PLANE | Has.POLICY in run.offers:
        run.drive(limit=20)
    if Has.CHAIN | Has.STATE_VALUES in run.offers:
        run.all_state_values()


@every_config
def test_looking_changes_nothing(config):
    assert result(in_chunks(config, [0, 1, 2, 30, 17], look)) == result(finished(config))


@every_pair
def test_exported_weights_start_another_run(config):
    run = finished(config)
    other = new_run(config, start=run.weights())
    final = {name: value for name, value in run.metrics().items() if not name.startswith("mean_")}
    assert {name: other.metrics()[name] for name in final} == pytest.approx(final)
    assert all(np.array_equal(array, other.weights()[name]) for name, array in run.weights().items())


@every_pair
def test_every_parameter_changes_the_run(config):
    def acts(key, config):
        base = result(finished(config))
        return any(result(finished(config.changed({key: value}))) != base for value in other_values(config, key))

    idle = [key for key in config.parameters() if not (acts(key, config) or acts(key, where_it_matters(key, config)))]
    assert set(idle) - idle_keys(config) == {"run.runs"}


@every_pair
def test_every_live_parameter_acts_from_its_step_and_not_before(config):
    step = 1 if config.table_kind == Has.ITERATIONS else 40

    def acts(key, config):
        before, base = new_run(config), result(finished(config))
        before.advance(step)
        for value in other_values(config, key):
            run = new_run(config.with_edits([(step, key, value)]))
            run.advance(step)
            assert result(run) == result(before)
            run.advance()
            if result(run) != base:
                return True
        return False

    assert {key for key in live_keys(config) if not acts(key, where_it_matters(key, config))} <= idle_keys(config)


@every_config
def test_edits_repeat_whatever_the_chunking(config):
    config = edited(config)
    whole = finished(config)
    for sizes in ([1], [0, 2, 5, 0, 64]):
        assert_same_state(in_chunks(config, sizes), whole)


@every_config
def test_edits_made_in_mid_run_repeat_from_the_configuration(config):
    def edit_now(run):
        run.reconfigure(config.with_edits([edit for edit in edits if edit.step <= run.step]))

    edits = edited(config).edits
    run = in_chunks(config, [1], lambda run: run.step in {edit.step for edit in edits} and edit_now(run))
    assert result(run) == result(finished(run.config))


@pytest.mark.parametrize("pair", [pair for pair in EVERY_PAIRING if "learner.step_size" in small(pair).parameters()])
def test_divergence_is_an_outcome(pair):
    config = small(pair).changed(
        {
            "learner.step_size": 1000,
            f"run.{small(pair).run.budget_name}": 20_000 if small(pair).table_kind == Has.ERRORS else 2000,
        }
    )
    run = finished(config)
    assert run.outcome == "diverged"
    assert_same_state(in_chunks(config, [7]), run)
    before = result(run)
    look(run)
    run.advance()
    assert result(run) == before


@pytest.mark.parametrize("pair", [pair for pair in EVERY_PAIRING if small(pair).table_kind == Has.ITERATIONS])
def test_a_singular_system_is_an_outcome(pair):
    run = finished(small(pair).changed({"learner.samples": 2, "learner.ridge": 0}))
    assert (run.outcome, run.step) == ("singular", 1)
    assert np.isfinite(run.weights()["weights"]).all()


@every_pair
def test_weights_that_are_not_numbers_end_in_an_outcome(config):
    start = {name: np.full_like(array, np.nan) for name, array in new_run(config).weights().items()}
    run = finished(config, start=start)
    look(run)
    assert run.outcome in ("diverged", "singular")


@pytest.mark.skipif(os.environ.get("MCGUI_NUMBA_API") != "public", reason="It compares the public API with the usual.")
def test_numbas_two_apis_give_the_same_results(pytestconfig):
    script = (
        "from tests.small_runs import *\nfor pair in EVERY_PAIRING:\n    print(pair, result(finished(small(pair))))"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=pytestconfig.rootpath, env=os.environ | {"MCGUI_NUMBA_API": ""}, text=True
    )
    differing = [
        pair
        for pair, line in zip(EVERY_PAIRING, printed.splitlines(), strict=True)
        if line != f"{pair} {result(finished(small(pair)))}"
    ]
    assert differing == []
