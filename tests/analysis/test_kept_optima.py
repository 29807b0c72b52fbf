import numpy as np
import pytest

from mcgui.analysis import optimum
from mcgui.training.config import Config

ENV = Config.of({}).env
find_again = optimum.find_optimum.__wrapped__


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(optimum, "cache_folder", lambda: tmp_path)
    return tmp_path / "optima"


@pytest.mark.parametrize(("variant", "discount"), [("textbook", 1.0), ("textbook", 0.5), ("continuous", 0.5)])
def test_a_kept_optimum_is_the_same_and_is_not_worked_out_again(variant, discount, monkeypatch):
    env = Config.of({"env.variant": variant}).env
    first = find_again(env, discount)
    monkeypatch.delattr(optimum, "_compute_optimum")
    again, state = find_again(env, discount), (-0.5, 0.0)
    for name in ("converged", "mean_steps", "fewest_steps", "mean_return"):
        assert getattr(again, name) == getattr(first, name)
    assert np.array_equal(again.values(state), first.values(state))
    assert np.array_equal(again.drive(state, 0).path, first.drive(state, 0).path, equal_nan=True)


def test_another_problem_or_a_damaged_file_is_not_recalled(folder):
    optimum.write_cached(ENV, 1.0, {"q": np.arange(3.0)})
    assert optimum.read_cached(ENV, 1)["q"].tolist() == [0, 1, 2]
    assert optimum.read_cached(ENV, 0.99) is None
    assert optimum.read_cached(Config.of({"env.force": 0.0011}).env, 1.0) is None
    (path,) = folder.iterdir()
    path.write_bytes(path.read_bytes()[:-1])
    assert optimum.read_cached(ENV, 1.0) is None


def test_only_so_many_are_kept(folder):
    for each in range(optimum.MOST_CACHED + 3):
        optimum.write_cached(ENV, each / 100, {"q": np.zeros(1)})
    assert len(list(folder.iterdir())) == optimum.MOST_CACHED
