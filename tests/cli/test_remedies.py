"""What `mcgui train` says of failing runs."""

import json
import re

import pytest

from mcgui.analysis.diagnoses import trials
from mcgui.cli.main import main


@pytest.fixture
def train(capsys):
    def printed(command):
        assert main(["train", *command.split()]) == 0
        return capsys.readouterr().out

    return printed


def test_the_printed_remedy_mends_the_users_own_command(train):
    command = "sarsa --set features.kind=polynomial --set learner.step_size=0.0001 --set run.steps=300000"
    arguments = train(command).partition("Try: ")[2]
    assert "features.kind=tiles" in arguments and "Seed 0" not in train(f"{command} {arguments}")


def test_a_slow_trial_is_a_guess_until_it_is_asked_for(train, monkeypatch):
    monkeypatch.setattr(trials, "_seconds_per_step", lambda config: 1e-3)
    command = "sarsa --set learner.step_size=3"
    assert "A guess: the step size" in (text := train(command)) and "--diagnose" in text and "Try:" not in text
    assert "guess" not in (text := train(f"{command} --diagnose")) and "Try: --set learner.step_size=0.5" in text
    assert "diagnosis" not in json.loads(train(f"{command} --json"))
    diagnosis = json.loads(train(f"{command} --json --diagnose"))["diagnosis"]
    assert diagnosis["keys"] == {"learner.step_size": 0.5} and diagnosis["after"]["success"] == 1


def test_a_healthy_run_makes_no_trial(train, monkeypatch):
    monkeypatch.delattr(trials.Trials, "run")
    assert "Seed" not in train("sarsa --runs 3")
    assert json.loads(train("sarsa --json --diagnose"))["diagnosis"] is None


@pytest.mark.parametrize(
    "changes", ["run.episodes=3", "run.episodes=12", "env.variant=gymnasium --set run.episodes=90"]
)
def test_a_seed_is_listed_as_poor_only_if_it_is_diagnosed_alone(train, changes):
    listed = re.search(r"poorly at the end: seeds? ([\d, ]+)", train(f"sarsa --set {changes} --runs 5"))
    seeds = set(map(int, listed[1].split(","))) if listed else set()
    assert seeds == {seed for seed in range(1, 5) if f"Seed {seed}: " in train(f"sarsa --set {changes} --seed {seed}")}
