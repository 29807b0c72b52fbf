import numpy as np
import pytest

from mcgui.runs import checkpoints
from mcgui.runs.timeline import Timeline
from mcgui.training.presets import preset
from mcgui.training.series import TimeSeries
from tests.small_runs import EVERY_PAIRING, finished, result, small
from tests.watching import state_of, watched


@pytest.mark.parametrize("pair", EVERY_PAIRING)
def test_a_seek_gives_that_moment_exactly_and_changes_nothing(pair):
    timeline = watched(small(pair))
    end = result(timeline.run)
    assert end == result(finished(small(pair)))
    for step in np.random.default_rng(0).integers(0, timeline.head + 1, 5).tolist():
        timeline.seek(step)
        assert state_of(timeline.run) == state_of(watched(small(pair), step).run)
        assert not timeline.replay_note and bool(timeline.watched) == (step > 0)
    timeline.advance()
    assert result(timeline.run) == end


@pytest.mark.parametrize("pair", EVERY_PAIRING)
def test_a_fork_is_repeated_by_its_configuration(pair):
    timeline = watched(small(pair))
    old_rows, before = timeline.all_rows, timeline.all_rows.copy()
    timeline.seek(timeline.head // 2)
    timeline.edit({"learner.discount": 0.8})
    timeline.advance()
    assert result(timeline.run) == result(finished(timeline.config)) != result(finished(small(pair)))
    assert old_rows.tobytes() == before.tobytes()


@pytest.mark.parametrize("name", ["sarsa", "lspi", "baird-tdc"])
def test_the_configuration_so_far_ends_where_the_run_stands(name):
    timeline = watched(preset(name).config, 2 if name == "lspi" else 777)
    assert result(finished(timeline.config_so_far())) == result(timeline.run) | {"outcome": "finished"}


def test_continuing_past_the_budget_equals_a_longer_run():
    timeline = watched(preset("sarsa").config.changed({"run.episodes": 7}))
    assert timeline.extend()
    timeline.advance()
    assert result(timeline.run) == result(finished(preset("sarsa").config.changed({"run.episodes": 14})))


def test_a_settled_policy_goes_on_after_an_edit():
    timeline = watched(preset("lspi").config)
    settled_at = timeline.head
    assert not timeline.extend()
    timeline.edit({"learner.discount": 0.97})
    timeline.advance()
    assert timeline.head > settled_at
    assert result(timeline.run) == result(finished(timeline.config))


def test_traces_do_not_depend_on_how_the_run_was_driven():
    at_once, by_bits = watched(preset("sarsa").config), watched(preset("sarsa").config, 0)
    while by_bits.run.outcome is None:
        by_bits.advance(997)
    assert at_once.series[0].steps == by_bits.series[0].steps
    assert np.array_equal(at_once.series[0].values, by_bits.series[0].values)
    assert len(at_once.series[0].steps) > 400 and at_once.series[0].steps[-1] == at_once.head


def test_a_pin_gets_its_past():
    early, late = watched(preset("sarsa").config, 0), watched(preset("sarsa").config, 3000)
    early.pin(TimeSeries(state=(-0.5, 0.01)))
    early.advance(3000)
    late.pin(TimeSeries(state=(-0.5, 0.01)))
    assert np.array_equal(early.series[1].up_to_now(early.run)[1], late.series[1].up_to_now(late.run)[1])


def test_checkpoints_stay_bounded_and_spread_out(monkeypatch):
    monkeypatch.setattr(checkpoints, "MAX_COUNT", 16)
    timeline = watched(preset("sarsa").config, 0)
    for _ in range(200):
        timeline.run.advance(300)
        timeline.checkpoints.take(timeline.run)
    steps = [0, *(each.step for each in timeline.checkpoints.kept)]
    assert len(steps) == 17 and np.diff(steps).max() < 60_000 / 6


def test_a_large_table_is_checkpointed_by_its_used_part():
    config = preset("q-lambda").config.changed({"features.bins": 1000})
    timeline = watched(config, 20_000)
    checkpoint, expected = checkpoints.Checkpoint.of(timeline.run), state_of(timeline.run)
    timeline.advance(20_000)
    checkpoint.restore(timeline.run)
    assert state_of(timeline.run) == expected and checkpoint.size < 2**20


def test_a_clone_moves_on_its_own():
    timeline = watched(preset("sarsa").config, 5000)
    twin, expected = timeline.clone(), state_of(timeline.run)
    twin.seek(100)
    twin.edit({"learner.epsilon": 0.5})
    twin.advance(9000)
    assert isinstance(twin, Timeline) and state_of(timeline.run) == expected
    timeline.advance()
    assert result(timeline.run) == result(finished(timeline.config))
