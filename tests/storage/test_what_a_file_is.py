"""A file is read as what it is: a table with its binning, the weights of some features, or another program's model."""

import functools
import io
import math
import pickle
import random
import zipfile

import numpy as np
import pytest

import mcgui
from mcgui.cli.main import main
from mcgui.core.errors import InputError
from mcgui.runs.timeline import Timeline
from mcgui.storage.saved_runs import capture, read_run, write_run
from mcgui.storage.weights import read_weights, weights_for, write_weights_csv
from mcgui.training.presets import preset

TUTORIAL = preset("tutorial-table").config
LOW, HIGH = (-1.2, -0.07), (0.6, 0.07)


def saved(tmp_path, array):
    np.save(tmp_path / "q.npy", array)
    return tmp_path / "q.npy"


def cell(binning, bins, state):
    shares = [(value - low) / (high - low) for value, low, high in zip(state, LOW, HIGH, strict=True)]
    index = {
        "floor": lambda share, n: int(share * n),
        "digitize": lambda share, n: math.floor(share * (n - 1)) + 1,
        "digitize-1": lambda share, n: math.floor(share * (n - 1)),
        "round": lambda share, n: round(share * (n - 1)),
    }[binning]
    return tuple(min(index(share, n), n - 1) for share, n in zip(shares, bins, strict=True))


@functools.cache
def drives():
    """States of cars that mostly push the way they move, with the wall as a float32, as Gymnasium gives it."""
    chance, states = random.Random(0), []
    for _ in range(60):
        x, v, care = chance.uniform(-0.6, -0.4), 0.0, chance.uniform(0.5, 1)
        while x < 0.5:
            states.append((float(np.float32(x)), v))
            push = math.copysign(1, v) if chance.random() < care else chance.randint(-1, 1)
            v = max(min(v + 0.001 * push - 0.0025 * math.cos(3 * x), 0.07), -0.07)
            x, v = (x + v, v) if x + v > -1.2 else (-1.2, 0.0)
    return states


def visited_table(binning, bins, initial=(0, 0)):
    chance = np.random.default_rng(0)
    table = chance.uniform(*initial, (*bins, 3))
    for each in {cell(binning, bins, state) for state in drives()}:
        table[each] = chance.uniform(-60, -10, 3)
    return table


@pytest.mark.parametrize("initial", [(0, 0), (5, 5), (-2, 0)], ids=str)
@pytest.mark.parametrize("bins", [(12, 20), (20, 20), (40, 40)], ids=str)
def test_a_digitize_table_is_asked_about_and_a_floor_table_is_not(tmp_path, bins, initial):
    path = saved(tmp_path, visited_table("floor", bins, initial))
    assert weights_for(path, TUTORIAL)[0].features.binning == "floor"
    saved(tmp_path, visited_table("digitize", bins, initial))
    with pytest.raises(InputError, match=r"--binning digitize .* --binning floor"):
        weights_for(path, TUTORIAL)
    assert weights_for(path, TUTORIAL, binning="floor")[0].features.binning == "floor"
    assert weights_for(path, TUTORIAL, {"features.binning": "floor"})[0].features.binning == "floor"


@pytest.mark.parametrize("bins", [(10, 10), (12, 20), (20, 20), (30, 30), (40, 40)], ids=str)
def test_a_table_that_ends_a_row_early_is_asked_about_and_keeps_its_rule(tmp_path, bins):
    assert weights_for(saved(tmp_path, visited_table("floor", bins)), TUTORIAL)[0].features.binning == "floor"
    path = saved(tmp_path, visited_table("digitize-1", bins))
    with pytest.raises(InputError, match=r"--binning digitize-1 .* --binning floor"):
        weights_for(path, TUTORIAL)
    write_weights_csv(tmp_path / "w.csv", *(read := weights_for(path, TUTORIAL, binning="digitize-1")))
    assert weights_for(tmp_path / "w.csv", read[0].changed({"features.binning": "floor"}))[0] == read[0]


def test_a_flat_table_and_the_shape_of_the_rounding_tutorial_are_asked_about(tmp_path):
    with pytest.raises(InputError, match="--binning digitize"):
        weights_for(saved(tmp_path, visited_table("digitize", (20, 20)).reshape(-1, 3)), TUTORIAL, {}, "velocity")
    with pytest.raises(InputError, match="--binning round"):
        weights_for(saved(tmp_path, visited_table("round", (19, 15), (-1, 1))), TUTORIAL)


@pytest.mark.parametrize("binning", ["floor", "digitize", "digitize-1", "round"])
def test_a_table_is_driven_by_its_binning(tmp_path, binning):
    table = np.random.default_rng(1).normal(size=(9, 6, 3))
    policy = mcgui.load_policy(saved(tmp_path, table), binning=f" {binning.title()}")
    for state in np.random.default_rng(2).uniform(LOW, HIGH, (200, 2)):
        assert policy(state) == table[cell(binning, (9, 6), state)].argmax()


def test_the_binning_survives_training_exporting_and_saving(tmp_path):
    path, out = saved(tmp_path, visited_table("digitize", (20, 20))), tmp_path / "out"
    words = ["tutorial-table", "--weights", str(path), "--binning", "digitize"]
    assert main(["evaluate", *words, "--episodes", "1"]) == 0
    assert main(["train", *words, "--set", "run.episodes=2", "--out", str(out), "--no-plots"]) == 0
    config, weights = read_weights(out / "weights.npz")
    write_weights_csv(tmp_path / "w.csv", config, weights)
    write_run(tmp_path / "run.mcgui", capture(Timeline(config, weights)))
    (tmp_path / "named.toml").write_text('preset = "tutorial-table"\nweights = "q.npy"\nrun.episodes = 1', "utf-8")
    later = [
        mcgui.train(tmp_path / "named.toml", binning="digitize").config,
        config,
        mcgui.train(out / "config.toml").config,
        mcgui.evaluate(out / "config.toml", weights=path, episodes=1).config,
        mcgui.evaluate("tutorial-table", {"features.bins": 20}, weights=tmp_path / "w.csv", episodes=1).config,
        read_run(tmp_path / "run.mcgui")[0].config,
    ]
    assert {each.features.binning for each in later} == {"digitize"}
    with pytest.raises(InputError, match="Leave out --binning"):
        mcgui.load_policy(out / "weights.npz", binning="round")
    with pytest.raises(InputError, match="Did you mean digitize"):
        mcgui.load_policy(path, binning="digitise")
    with pytest.raises(InputError, match=r"set features\.binning"):
        mcgui.train("tutorial-table", binning="round")


@pytest.mark.parametrize(
    ("features", "axes"),
    [
        ({"kind": "fourier", "order": 2}, (9,)),
        ({"kind": "fourier", "order": 5}, (6, 6)),
        ({"kind": "polynomial", "order": 1}, (4, 1)),
        ({"kind": "gaussian", "count": 64}, (8, 8)),
        ({"kind": "tiles"}, (648,)),
        ({"kind": "tiles"}, (8, 81)),
        ({"kind": "tiles"}, (8, 9, 9)),
    ],
    ids=str,
)
def test_an_array_that_fits_the_features_is_their_weights(tmp_path, features, axes):
    config = TUTORIAL.changed({f"features.{name}": value for name, value in features.items()})
    weights = np.random.default_rng(0).normal(size=(math.prod(axes), 3))
    for array, fastest in [
        (weights.reshape(*axes, 3), None),
        (weights.reshape(*axes, 3), "velocity"),
        (weights.T.reshape(3, *axes), None),
        (weights.ravel(), "action"),
        (weights.T.ravel(), "feature"),
    ]:
        same, found = weights_for(saved(tmp_path, array), config, {}, fastest)
        assert same == config and np.array_equal(found["weights"], weights)
    with pytest.raises(InputError, match="--fastest action or --fastest feature"):
        weights_for(saved(tmp_path, weights.ravel()), config)


def test_weights_and_tables_are_told_apart(tmp_path):
    fourier = TUTORIAL.changed({"features.kind": "fourier", "features.order": 2})
    with pytest.raises(InputError, match="which action"):
        weights_for(saved(tmp_path, np.ones((3, 3, 3))), fourier)
    with pytest.raises(InputError, match="Fourier basis has 9"):
        weights_for(saved(tmp_path, np.ones((16, 3))), fourier)
    assert weights_for(saved(tmp_path, np.ones((36, 18, 3))), preset("sarsa").config)[0].features.bins == (36, 18)
    two_sets = fourier.changed({"learner.kind": "double-q"})
    assert weights_for(saved(tmp_path, np.ones((9, 3))), two_sets, any_learner=True)[0].features == fourier.features
    baird = preset("baird-td").config
    assert weights_for(saved(tmp_path, np.arange(8)), baird)[1]["weights"].tolist() == list(range(8))
    with pytest.raises(InputError, match="takes no table"):
        weights_for(saved(tmp_path, np.arange(7)), baird)


@pytest.mark.parametrize(("name", "kind"), [("sarsa", "episodes"), ("lspi", "training"), ("baird-td", "training")])
def test_our_own_tables_are_named_as_logs(tmp_path, name, kind):
    brief = {"sarsa": {"run.episodes": 2}, "lspi": {"run.iterations": 1, "learner.samples": 100}}.get(name)
    config = mcgui.train(name, brief, out=tmp_path / "out", plots=False).config
    with pytest.raises(InputError, match=f"is a log of {kind}"):
        weights_for(tmp_path / "out" / f"{config.table_name}.csv", config)


def test_a_log_without_headings_is_not_taken_for_a_table(tmp_path):
    steps, path = np.random.default_rng(0).integers(90, 200, 400), tmp_path / "log.csv"
    np.savetxt(path, np.c_[-steps, steps, np.linspace(1, 0, 400)], delimiter=",")
    with pytest.raises(InputError, match=r"log of episodes.*head its columns reverse, coast, forward"):
        weights_for(path, TUTORIAL, {}, "velocity")
    path.write_text("reverse,coast,forward\n" + path.read_text("utf-8"), "utf-8")
    assert weights_for(path, TUTORIAL, {}, "velocity")[1]["weights"][:, 1].tolist() == steps.tolist()


def zipped(*names):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as packed:
        for name in names:
            packed.writestr(name, "{}")
    return file.getvalue()


FOREIGN = {
    "dqn.zip": (zipped("data", "policy.pth", "_stable_baselines3_version"), "Stable-Baselines3 model.*--agent"),
    "net.pt": (zipped("net/data.pkl", "net/data/0", "net/version"), "PyTorch file.*--agent"),
    "misnamed.npz": (zipped("archive/data.pkl"), "PyTorch"),
    "misnamed.mcgui": (zipped("archive/data.pkl"), "PyTorch"),
    "legacy.pth": (pickle.dumps(0x1950A86A20F9469CFC6C, 2) + pickle.dumps(1001, 2), "PyTorch"),
    "net.keras": (zipped("config.json", "metadata.json", "model.weights.h5"), "Keras"),
    "net.h5": (b"\x89HDF\r\n\x1a\n", "HDF5"),
    "net.safetensors": ((0x280).to_bytes(8, "little") + b'{"layer"', "safetensors"),
    "net.onnx": (b"\x08\x07\x12\x07pytorch", "ONNX"),
    "q.mat": (b"MATLAB 5.0 MAT-file", "MATLAB"),
    "q.xlsx": (zipped("[Content_Types].xml", "xl/workbook.xml"), "spreadsheet"),
    "q.npy": (pickle.dumps({}), "pickle.*numpy.save"),
    "q.pkl": (pickle.dumps({}, 0), "pickle"),
}


@pytest.mark.parametrize("name", FOREIGN)
def test_another_programs_file_is_named_wherever_it_is_given(tmp_path, name):
    content, words = FOREIGN[name]
    (path := tmp_path / name).write_bytes(content)
    for use in (mcgui.load_policy, mcgui.train, lambda path: mcgui.evaluate("dqn", weights=path)):
        with pytest.raises(InputError, match=words) as refusal:
            use(path)
        assert "damaged" not in str(refusal.value)


def test_only_a_broken_archive_is_called_damaged(tmp_path):
    (path := tmp_path / "dqn.zip").write_bytes(FOREIGN["dqn.zip"][0][:-30])
    with pytest.raises(InputError, match="damaged"):
        mcgui.load_policy(path)
    path.write_bytes(zipped("notes.txt"))
    with pytest.raises(InputError, match="is a ZIP archive"):
        mcgui.load_policy(path)
