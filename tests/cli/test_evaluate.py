import json

import numpy as np
import pytest

import mcgui
from mcgui.cli.main import main
from mcgui.training.exercises import against_pass_mark


@pytest.fixture
def table(tmp_path):
    """Push the way that the car is moving."""
    values = np.zeros((5, 2, 3))
    values[:, 0, 0] = values[:, 1, 2] = 1
    np.save(tmp_path / "q.npy", values)
    return str(tmp_path / "q.npy")


def naive_steps(x):
    v, steps = 0.0, 0
    while not (x >= 0.5 and v >= 0):
        v = np.clip(v + (0.001 if v >= 0 else -0.001) - 0.0025 * np.cos(3 * x), -0.07, 0.07)
        x, steps = max(x + v, -1.2), steps + 1
        v = 0.0 if x == -1.2 and v < 0 else v
    return steps


def test_a_table_drives_as_it_does_in_a_plain_loop(table, capsys):
    result = mcgui.evaluate("tutorial-table", weights=table, episodes=1500)
    steps = [naive_steps(x) for x, _ in result.config.env.drawn_starts(1500, 0)]
    assert result.rows["steps"].tolist() == steps
    assert result.high - result.low == pytest.approx(2 * 1.96 * np.std(steps) / 1500**0.5, rel=0.01)
    assert main(["evaluate", "dqn", "--weights", table, "--episodes", "1500", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == {
        "episodes": 1500, "mean_return": -np.mean(steps), "low": result.low, "high": result.high,
        "mean_steps": np.mean(steps), "success": 1, "pass_mark": -110, "passed": False,
    }  # fmt: skip


def test_the_limit_is_the_problems_own_and_the_seed_gives_the_starts(table):
    weak = mcgui.evaluate("sarsa", {"env.force": 0, "env.max_steps": 3000}, weights=table, episodes=3)
    assert (weak.mean_steps, weak.success, weak.pass_mark) == (3000, 0, None)
    first, again, other = (mcgui.evaluate("sarsa", {"run.seed": seed}, weights=table).mean_return for seed in (1, 1, 2))
    assert first == again != other


def test_exported_weights_of_a_continuous_policy_meet_its_pass_mark(tmp_path, capsys):
    main(["train", "continuous-actor-critic", "--out", str(tmp_path), "--no-plots"])
    assert "meets the pass mark of 90" in capsys.readouterr().out
    main(["evaluate", str(tmp_path / "config.toml"), "--weights", str(tmp_path / "weights.npz")])
    printed = capsys.readouterr().out
    assert "meets the pass mark of 90" in printed and "100 of 100" in printed


def test_training_starts_from_a_flat_table_and_its_folder_repeats(tmp_path):
    np.savetxt(tmp_path / "q.csv", values := np.arange(48.0).reshape(16, 3), delimiter=",")
    words = ["train", "tutorial-table", "--set", "run.episodes=3", "--weights", str(tmp_path / "q.csv"), "--no-plots"]
    assert main(words) == 2
    assert main([*words, "--fastest", "position", "--out", str(tmp_path / "out")]) == 0
    again = mcgui.train(tmp_path / "out" / "config.toml")
    assert again.config.features.bins == 4
    assert np.array_equal(again.origin.start["weights"][1], values[4])


@pytest.mark.parametrize("episodes", ["0", "2.5", "1e9", "many"])
def test_a_bad_number_of_episodes_is_refused(table, episodes, capsys):
    assert main(["evaluate", "sarsa", "--weights", table, "--episodes", episodes]) == 2
    assert "episodes cannot be" in capsys.readouterr().err


def test_a_near_miss_does_not_read_as_the_mark():
    assert against_pass_mark(-110.03, -110) == "greedy return -110.03 misses the pass mark of -110"
    assert against_pass_mark(-110, -110) == "greedy return -110.0 meets the pass mark of -110"
