"""What holds for every learner on every kind of features. New kinds are covered by being registered."""

import contextlib
import itertools

import numpy as np
import pytest

from mcgui.core.errors import InputError
from mcgui.core.records import is_sound
from mcgui.training.control import ControlRun
from mcgui.training.evaluation import action_values, greedy_drive, state_grid
from mcgui.training.runs import new_run
from tests.small_runs import PAIRS, finished, result, small

# The small configurations sample by driving, and do not sweep. These are the other ways through the loops.
OTHER_LOOPS = {"learner.sampling": "uniform", "learner.expected": True}
CONFIGS = {pair: small(pair) for pair in PAIRS} | {
    f"{pair}/{key}={value}": small(pair).changed({key: value})
    for pair in PAIRS
    for key, value in OTHER_LOOPS.items()
    if key in small(pair).parameters()
}
every_config = pytest.mark.parametrize("config", CONFIGS.values(), ids=CONFIGS)
every_pair = pytest.mark.parametrize("config", [small(pair) for pair in PAIRS], ids=PAIRS)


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
    elif parameter.type is int:
        candidates = [value // 2, value + 1, 2 * value, 1]
    else:
        candidates = [np.multiply(value, 0.5), np.add(value, 0.01)]
    for candidate in candidates:
        with contextlib.suppress(InputError):
            if (changed := config.changed({key: candidate}).flat()[key]) != value:
                yield changed


def live_keys(config):
    return [key for key, each in config.parameters().items() if each.live and not key.startswith("run.")]


def edited(config):
    """With every live parameter edited, some of them at the same step."""
    steps = itertools.cycle([1, 2, 3] if config.family == "batch" else [1, 7, 30, 31, 100])
    return config.with_edits([(next(steps), key, next(other_values(config, key))) for key in live_keys(config)])


@every_config
def test_a_seed_repeats(config):
    run = finished(config, 7)
    finished(config, 8)
    assert run.outcome == "finished"
    assert_same_state(run, finished(config.changed({"run.seed": 7})))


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
            assert result(copy) == result(run) and is_sound(copy.machine)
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
    if isinstance(run, ControlRun):
        action_values(run.q, *state_grid(run.car.track, 3))
        greedy_drive(run.q, run.car, -0.5, limit=20)


@every_config
def test_looking_changes_nothing(config):
    assert result(in_chunks(config, [0, 1, 2, 30, 17], look)) == result(finished(config))


@every_pair
def test_exported_weights_start_another_run(config):
    run = finished(config)
    other = new_run(config, start=run.weights())
    assert other.metrics() == pytest.approx(run.metrics())
    assert all(np.array_equal(array, other.weights()[name]) for name, array in run.weights().items())


@every_pair
def test_every_parameter_changes_the_run(config):
    def idle_among(keys, config):
        base = result(finished(config))
        return [
            key
            for key in keys
            if all(result(finished(config.changed({key: value}))) == base for value in other_values(config, key))
        ]

    idle = idle_among(config.parameters(), config)
    if "env.forward_finish" in idle:  # Only a storm often turns the car round just as it reaches the flag.
        storm = {"env.noise": (-0.1, 0.1), f"run.{config.run.budget_name}": 8 * config.run.budget}
        idle = idle_among(idle, config.changed(storm))
    assert idle == ["run.runs"]


@every_pair
def test_every_live_parameter_acts_from_its_step_and_not_before(config):
    step = 1 if config.family == "batch" else 40
    before, base = new_run(config), result(finished(config))
    before.advance(step)

    def acts(key, value):
        run = new_run(config.with_edits([(step, key, value)]))
        run.advance(step)
        assert result(run) == result(before)
        run.advance()
        return result(run) != base

    assert [key for key in live_keys(config) if not any(acts(key, each) for each in other_values(config, key))] == []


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


@pytest.mark.parametrize("pair", [pair for pair in PAIRS if "learner.step_size" in small(pair).parameters()])
def test_divergence_is_an_outcome(pair):
    config = small(pair).changed({"learner.step_size": 1000, f"run.{small(pair).run.budget_name}": 2000})
    run = finished(config)
    assert run.outcome == "diverged"
    assert_same_state(in_chunks(config, [7]), run)
    before = result(run)
    look(run)
    run.advance()
    assert result(run) == before


@pytest.mark.parametrize("pair", [pair for pair in PAIRS if small(pair).family == "batch"])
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
