"""A saved run is opened where steps come out differently, as they do on another processor or release."""

import numpy as np
import pytest

import mcgui
from mcgui.runs import checkpoints
from mcgui.runs.timeline import DIFFERS, OUT_OF_REACH
from mcgui.storage.saved_runs import capture, read_run, write_run
from mcgui.training.presets import preset
from mcgui.training.series import TimeSeries
from tests.small_runs import finished, result, small
from tests.watching import state_of, watched

CONFIG = preset("sarsa").config.changed({"run.episodes": 30})
# Another value in the file's configuration stands in for other arithmetic.
LAST_BIT = {"learner.step_size": np.nextafter(CONFIG.learner.step_size, 1).item()}
FASTER, SLOWER = {"env.force": 0.002}, {"env.force": 0.0007}
ELSEWHERE = pytest.mark.parametrize("change", [LAST_BIT, FASTER, SLOWER], ids=["last bit", "faster", "slower"])


def with_checkpoints(config=CONFIG, every=2000):
    timeline = watched(config, 0)
    timeline.checkpoints.offer = lambda *arguments: None
    states = {}
    while timeline.run.outcome is None:
        timeline.advance(every)
        timeline.checkpoints.take(timeline.run)
        states[timeline.run.step] = state_of(timeline.run)
    return timeline, states


@pytest.fixture
def reopened(tmp_path):
    def reopen(timeline, change=None, keep_checkpoints=True):
        contents = capture(timeline) | {"config": capture(watched(timeline.config.changed(change), 0))["config"]}
        kept = {name: each for name, each in contents.items() if keep_checkpoints or "checkpoint/" not in name}
        write_run(tmp_path / "a.mcgui", kept)
        opened = read_run(tmp_path / "a.mcgui")[0]
        opened.prepare()
        return opened

    return reopen


def record_of(timeline):
    traces = [(list(trace.steps), np.array(trace.values).tobytes()) for trace in timeline.series[:1]]
    kept = [(each.step, id(each)) for each in timeline.checkpoints.kept]
    return timeline.head, timeline.run.log[: timeline.head_rows].tobytes(), traces, kept


def test_on_one_machine_every_replay_is_exact_and_starts_near(reopened):
    timeline, states = with_checkpoints()
    opened = reopened(timeline)
    assert [each.step for each in opened.checkpoints.kept] == list(states)[:-1]
    for step in (4001, 1, opened.head, 0, 3999, 4000):
        opened.seek(step)
        assert state_of(opened.run) == state_of(watched(CONFIG, step).run) and not opened.replay_note
        assert bool(opened.watched) == (step > 0)
    opened.seek(4500, interrupted=lambda: True)
    assert opened.run.step == 4000


@ELSEWHERE
@pytest.mark.parametrize("keep_checkpoints", [True, False])
def test_looking_changes_nothing_and_the_head_comes_back(reopened, change, keep_checkpoints):
    timeline, states = with_checkpoints()
    opened = reopened(timeline, change, keep_checkpoints)
    before, head = record_of(opened), opened.head
    for step in (head - 1, 1500, 0, *np.random.default_rng(0).integers(0, head, 6).tolist()):
        opened.seek(step)
        opened.watch_step()
        opened.pin(TimeSeries(state=(-0.5, 0.0)))
        assert record_of(opened) == before
        assert opened.all_rows.tobytes() == timeline.all_rows.tobytes()
    opened.seek(head)
    assert state_of(opened.run) == states[head] and not opened.replay_note
    opened.seek(1500)
    assert opened.replay_note == DIFFERS
    opened.advance()
    assert state_of(opened.run) == states[head] and record_of(opened) == before


@ELSEWHERE
def test_a_checkpoint_is_reached_exactly_and_a_pin_takes_only_true_values(reopened, change):
    timeline, states = with_checkpoints()
    opened = reopened(timeline, change)
    opened.seek(4000)
    assert state_of(opened.run) == states[4000] and not opened.replay_note
    opened.pin(pin := TimeSeries(timeline.series[0].weights))
    assert pin.steps[-len(states) :] == list(states)
    for step, values in zip(pin.steps, pin.values, strict=True):
        assert np.array_equal(values, pin.read(watched(CONFIG, step).run))


def test_a_step_that_the_replay_never_comes_to_gives_a_saved_one(reopened):
    timeline, states = with_checkpoints()
    opened = reopened(timeline, FASTER, keep_checkpoints=False)
    opened.seek(opened.head - 1)
    assert state_of(opened.run) == states[opened.head] and opened.replay_note == OUT_OF_REACH
    assert not opened.is_near(opened.head)


def test_a_replay_that_differs_is_not_saved(reopened):
    timeline, states = with_checkpoints()
    opened = reopened(timeline, SLOWER)
    opened.seek(3000)
    again = reopened(opened)
    assert state_of(again.run) == states[timeline.head]
    assert [each.step for each in again.checkpoints.kept] == list(states)[:-1]


def test_a_fork_from_a_replay_that_differs_has_its_own_episodes(reopened):
    timeline, _ = with_checkpoints()
    opened = reopened(timeline, FASTER, keep_checkpoints=False)
    opened.seek(1500)
    fork = opened.clone()
    fork.edit({"learner.epsilon": 0.1})
    fork.advance()
    assert result(fork.run) == result(finished(fork.config)) and not fork.replay_note
    assert opened.all_rows.tobytes() == timeline.all_rows.tobytes()


@pytest.mark.parametrize("change", [FASTER, SLOWER])
def test_a_rewound_run_whose_end_was_not_saved_keeps_its_episodes(reopened, change):
    timeline = watched(CONFIG, 5000)
    timeline.seek(1000)
    opened = reopened(timeline, change, keep_checkpoints=False)
    before = record_of(opened)
    opened.seek(5000)
    assert state_of(opened.run) == state_of(timeline.run) and opened.replay_note == OUT_OF_REACH
    with pytest.raises(mcgui.InputError, match="end of this run was not saved"):
        opened.advance()
    assert record_of(opened) == before


def test_such_a_run_goes_on_if_only_rounding_differs(reopened):
    config = small("td")
    timeline = watched(config, 100)
    timeline.seek(10)
    opened = reopened(timeline, {"learner.step_size": config.learner.step_size * (1 + 1e-12)}, keep_checkpoints=False)
    opened.seek(100)
    assert opened.replay_note == DIFFERS
    opened.advance()
    assert opened.run.outcome == "finished" and opened.all_rows[:101].tobytes() == timeline.all_rows.tobytes()


@pytest.mark.parametrize("pair", ["fitted-q/table", "tdc", "dqn"])
def test_every_family_keeps_its_record(reopened, pair):
    timeline, states = with_checkpoints(small(pair), every=10**6)
    opened = reopened(timeline, {"learner.discount": 0.5})
    before = record_of(opened)
    opened.seek(opened.head - 1)
    assert opened.replay_note
    opened.seek(0)
    opened.advance()
    assert record_of(opened) == before and state_of(opened.run) == states[opened.head]


def test_saved_checkpoints_are_bounded_and_spread_out(reopened, monkeypatch):
    timeline, _ = with_checkpoints(every=100)
    steps = [0, *(each.step for each in reopened(timeline).checkpoints.kept), timeline.head]
    assert len(steps) == checkpoints.SAVED_COUNT + 2 and np.diff(steps).max() < timeline.head / 6
    monkeypatch.setattr(checkpoints, "SAVED_BYTES", 3 * timeline.checkpoints.kept[0].size)
    assert len(reopened(timeline).checkpoints.kept) == 3


def test_an_interrupted_pin_is_kept_with_what_it_has():
    timeline = watched(CONFIG)
    timeline.pin(pin := TimeSeries(state=(-0.5, 0.0)), interrupted=lambda: True)
    assert timeline.series[-1] is pin and pin.steps == [0]
