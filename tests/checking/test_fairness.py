"""Setting an exercise: its pass mark, its file, and the starters that carry it."""

import json

import numpy as np
import pytest

import mcgui
from mcgui.checking.fairness import built_in_returns, fair_pass_mark, fairness
from mcgui.cli.main import main
from mcgui.storage.configs import load_config
from mcgui.storage.starters import exercise_named_by, write_exercise, write_starter
from mcgui.training.presets import preset, presets

ABOUT = 'Write it.\nSay "why" \\ <b>.\n\n- first\n  and more\n- second\n\n1. last'
TABLES = {"preset": "sarsa", "title": "Week 3", "about": ABOUT, "pass": -140.5, "points.wrong-n": 1, "learner.n": 3}


@pytest.mark.parametrize(
    ("name", "seeds"), [("n-step-sarsa", 400), ("q-lambda", 200), ("fitted-q", 15), ("network", 2)]
)
def test_a_shipped_exercise_is_fair(name, seeds, monkeypatch):
    monkeypatch.setattr("mcgui.checking.fairness._TO_JUDGE", (seeds, 1e12))
    config = load_config(f"exercise-{name}", {"run.seed": 10_000})
    returns = built_in_returns(config, quick=True, jobs=1)
    assert len(returns) == seeds
    assert np.mean(returns >= config.pass_mark) >= 0.99


@pytest.mark.parametrize("count", [300, 2000])
def test_a_mark_is_fair_on_seeds_that_did_not_set_it_and_is_not_idle(count):
    rng, config = np.random.default_rng(0), preset("exercise-n-step-sarsa").config
    marks = np.array([fair_pass_mark(config, -100 - rng.exponential(10, count)) for _ in range(20)])
    assert (np.exp((marks + 100) / 10) <= 0.01).all()  # The true share of seeds below each.
    assert marks.min() > -300


def test_a_mark_that_is_unfair_or_empty_is_called_so():
    config, returns = preset("exercise-n-step-sarsa").config, np.repeat([-1000.0, -100.0], [30, 70])
    assert "on 70 of 100 seeds (70%). That is not fair" in fairness(config, -130, returns)
    assert "car that does nothing" in fairness(config, fair_pass_mark(config, returns), returns)
    assert fair_pass_mark(config, np.repeat([-np.inf, -100.0], [30, 70])) is None


def test_new_sets_an_exercise_and_never_replaces_one(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("mcgui.checking.fairness._TO_SET", (100, 1e12))
    words = ["new", str(file := tmp_path / "hw 3.toml"), "--like", "exercise-n-step-sarsa"]
    assert main(words) == 0
    assert "on 100 of 100 seeds" in capsys.readouterr().out
    assert -400 < load_config(file).pass_mark < -110
    assert main(words) == 2
    assert main(["new", str(tmp_path / "chain.toml"), "--like", "baird-td"]) == 0
    assert load_config(tmp_path / "chain.toml").pass_mark is None


def test_the_file_of_an_exercise_gives_its_settings_back(tmp_path):
    edited = load_config(TABLES | {"edits": [{"step": 5, "key": "learner.epsilon", "value": 0.5}]})
    for number, config in enumerate([edited, *(each.config for each in presets().values())]):
        again = load_config(write_exercise(tmp_path / f"{number}.toml", config, "Fair."))
        assert again == config
        assert again.exercise == config.exercise or not config.exercise


@pytest.mark.parametrize("name", ["agent.py", "my agent.ipynb"])
def test_a_starter_names_its_exercise_with_or_without_the_file(tmp_path, name):
    config = load_config(TABLES)
    file = write_exercise(tmp_path / "hw 3.toml", config, "")
    starter = write_starter(tmp_path / name, config, str(file))
    assert str(tmp_path) not in starter.read_text("utf-8")
    assert exercise_named_by(starter) == ("hw 3.toml", config, file)
    file.unlink()
    named = exercise_named_by(starter)
    assert (*named, named.config.exercise) == ("hw 3.toml", config, None, config.exercise)


def test_a_starter_keeps_paragraphs_and_lists(tmp_path):
    code, book = (write_starter(tmp_path / each, load_config(TABLES), "sarsa") for each in ("a.py", "a.ipynb"))
    text = 'Write it. Say "why" \\ <b>.\n\n- first and more\n- second\n\n1. last'
    assert "\n".join(f"# {line}".strip() for line in text.split("\n")) in code.read_text("utf-8")
    shown = "".join(json.loads(book.read_text("utf-8"))["cells"][0]["source"])
    assert '"why" \\\\ \\<b>.\n\n- first and more  \n- second\n\n1. last' in shown


def test_an_untouched_notebook_is_checked_against_its_own_exercise_and_earns_nothing(tmp_path):
    config = load_config(TABLES | {"env.max_steps": 30, "run.episodes": 2, "pass": -30})
    found = mcgui.check(write_starter(tmp_path / "a.ipynb", config, "gone.toml"))
    assert (found.mistake, found.mean_return, found.passed, found.points) == ("no-learning", -30, False, 0)


def test_one_miss_in_few_seeds_does_not_prove_a_mark_unfair():
    config = preset("exercise-n-step-sarsa").config
    assert "can be chance" in fairness(config, -130, np.repeat([-200.0, -100.0], [1, 70]))
    for counts in ([3, 68], [21, 1979]):
        assert "is not fair" in fairness(config, -130, np.repeat([-200.0, -100.0], counts))


@pytest.mark.parametrize(
    ("changes", "is_revised"),
    [({"learner.n": 5}, True), ({"title": "Week three"}, True), ({"title": "Week 4", "learner.n": 5}, False)],
)
def test_a_starter_follows_a_revised_exercise_but_not_another_in_the_same_file(tmp_path, changes, is_revised):
    first, second = load_config(TABLES), load_config(TABLES | changes)
    starter = write_starter(tmp_path / "a.py", first, str(file := tmp_path / "exercise.toml"))
    assert "If you do not have exercise.toml, leave it out" in starter.read_text("utf-8")
    write_exercise(file, second, "")
    named, wanted = exercise_named_by(starter), second if is_revised else first
    assert (named.config, named.config.exercise) == (wanted, wanted.exercise)
