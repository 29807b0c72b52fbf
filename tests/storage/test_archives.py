import json

import numpy as np
import pytest

import mcgui
from mcgui.gui.shared.preferences import Preferences
from mcgui.storage import migrations
from mcgui.storage.archives import read_archive, write_archive
from mcgui.storage.configs import load_config
from mcgui.storage.saved_runs import capture, read_run, write_run
from mcgui.storage.weights import read_weights, write_weights
from mcgui.sweeps.files import load_sweep
from mcgui.sweeps.saved import read_comparison
from tests.fixtures.record import deflate
from tests.fixtures.values import FIXTURES
from tests.small_runs import small
from tests.watching import state_of, watched

OLD = FIXTURES / "format-1"


def contents_of(path, kind):
    with read_archive(path, kind) as archive:
        return {name: archive[name] for name in archive.names if name != "kind"}


def reordered(array):
    if not array.dtype.names:
        return array
    turned = np.zeros(array.shape, [(name, array.dtype[name]) for name in reversed(array.dtype.names)])
    for name in array.dtype.names:
        turned[name] = array[name]
    return turned


@pytest.mark.parametrize("deflated", [False, True])
def test_every_flipped_bit_and_every_cut_is_refused_or_harmless(tmp_path, deflated):
    # The last but one entry is as long in the directory as one flipped bit can skip.
    arrays = {"state/fourteen": np.zeros(1, [("a", "u1")]), "places/x": np.arange(2)}
    write_archive(path := tmp_path / "a.npz", "weights", arrays)
    if deflated:
        deflate(path)
    whole = path.read_bytes()
    cuts = [whole[:place] for place in range(len(whole))]
    number = int.from_bytes(whole)
    with path.open("r+b", buffering=0) as file:
        for damaged in [*((number ^ 1 << bit).to_bytes(len(whole)) for bit in range(8 * len(whole))), *cuts]:
            file.seek(0)
            file.truncate(file.write(damaged))
            try:
                found = contents_of(path, "weights")
            except mcgui.InputError as error:
                assert "a.npz is damaged" in str(error)
            else:
                assert repr(found) == repr(arrays)


@pytest.mark.parametrize("pair", ["dqn", "sarsa-lambda/tiles", "lspi/table", "emphatic-td"])
def test_fields_are_matched_by_name(tmp_path, pair):
    timeline = watched(small(pair))
    timeline.seek(timeline.head // 2)
    write_run(tmp_path / "a.mcgui", {name: reordered(np.asarray(each)) for name, each in capture(timeline).items()})
    opened = read_run(tmp_path / "a.mcgui")[0]
    for _ in range(2):
        assert state_of(opened.run) == state_of(timeline.run)
        opened.advance()
        timeline.advance()


@pytest.mark.parametrize("name", ["table", "state/clock"])
def test_a_missing_field_is_never_guessed(tmp_path, name):
    contents = capture(watched(small("sarsa/tiles")))
    fewer = reordered(contents[name][list(contents[name].dtype.names[1:])])
    write_run(tmp_path / "a.mcgui", contents | {name: fewer})
    with pytest.raises(mcgui.InputError, match="damaged"):
        read_run(tmp_path / "a.mcgui")


def test_a_comparisons_columns_and_outcomes_are_matched_by_name(tmp_path):
    def results(path):
        return [(run.outcome, run.steps, run.rows.tobytes()) for run in read_comparison(path).results.values()]

    contents = {name: reordered(each) for name, each in contents_of(OLD / "comparison.mcgui", "comparison").items()}
    contents["outcomes"] = np.roll(contents["outcomes"], 1)
    contents["runs"]["outcome"] += 1
    write_archive(tmp_path / "a.mcgui", "comparison", contents)
    assert results(tmp_path / "a.mcgui") == results(OLD / "comparison.mcgui")


def test_every_reader_passes_old_configurations_through_the_migrations(monkeypatch):
    first, *later = migrations.STEPS["configuration"]
    monkeypatch.setitem(migrations.STEPS, "configuration", [lambda keys: first(keys) | {"env.max_steps": 77}, *later])
    configs = [
        load_config(OLD / "sarsa.toml"),
        read_weights(OLD / "sarsa.npz")[0],
        read_run(OLD / "sarsa.mcgui")[0].config,
        *(cell.config for cell in read_comparison(OLD / "comparison.mcgui").sweep.cells),
        *(cell.config for cell in load_sweep({"format": 1, "compare": [{"preset": "sarsa"}, {}]}).cells),
    ]
    assert {config.env.max_steps for config in configs} == {77}
    assert load_config({"preset": "sarsa"}).env.max_steps != 77
    assert load_sweep({"preset": "sarsa"}).cells[0].config.env.max_steps != 77


@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_weights_that_are_not_finite_are_refused(tmp_path, value):
    config, weights = read_weights(OLD / "sarsa.npz")
    weights["weights"][1, 1] = value
    write_weights(path := tmp_path / "a.npz", config, {"weights": weights["weights"][None]})
    for use in (read_weights, mcgui.load_policy, lambda path: mcgui.train(config, weights=path)):
        with pytest.raises(mcgui.InputError, match=r"a\.npz are not finite"):
            use(path)


def test_the_settings_of_a_newer_release_are_left_for_it(tmp_path, monkeypatch):
    monkeypatch.setattr(Preferences, "path", staticmethod(lambda: tmp_path / "settings.json"))
    Preferences.path().write_text(json.dumps({"format": 1, "theme": "dark"}))
    assert Preferences.load().theme == "dark"
    Preferences.path().write_text(newer := json.dumps({"format": 99, "theme": "dark"}))
    Preferences.load().store()
    assert Preferences.path().read_text() == newer
