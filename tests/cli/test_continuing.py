import json

import pytest

import mcgui
from mcgui.cli.main import main
from mcgui.runs.timeline import Timeline
from mcgui.storage.saved_runs import capture, write_run
from mcgui.training.presets import preset


def saved(path, name="sarsa", changes=None, steps=900, back_to=None, loaded=False):
    config = preset(name).config.changed(changes or {"run.episodes": 12})
    start = {name: each[0] for name, each in mcgui.train(config, seed=4).weights.items()} if loaded else None
    timeline = Timeline(config, start)
    timeline.prepare()
    timeline.advance(steps // 2)
    timeline.edit({"learner.discount": 0.95})
    timeline.advance(steps // 2)
    if back_to:
        timeline.seek(back_to)
    write_run(path, capture(timeline))
    return str(path)


@pytest.mark.parametrize(
    "how",
    [
        {},
        {"back_to": 100},
        {"loaded": True},
        {"steps": 10**7},
        {"name": "baird-tdc", "changes": {"run.steps": 3000}, "steps": 1500},
        {"name": "fitted-q", "changes": {"run.iterations": 6, "learner.samples": 300}, "steps": 4},
    ],
)
def test_a_saved_run_goes_on_and_its_folder_repeats_it(tmp_path, capsys, how):
    path, first, again = saved(tmp_path / "run.MCGUI", **how), tmp_path / "first", tmp_path / "again"
    assert main(["train", path, "--out", str(first), "--no-plots", "--json"]) == 0
    assert (
        json.loads(capsys.readouterr().out)["steps"] == mcgui.train(first / "config.toml", out=again, plots=False).steps
    )
    assert all((again / file.name).read_bytes() == file.read_bytes() for file in first.iterdir())


def test_only_the_budget_of_a_saved_run_can_change(tmp_path, capsys):
    path = saved(tmp_path / "run.mcgui", steps=4000)
    longer = mcgui.train(path, {"run.episodes": 30})
    assert len(longer.table["steps"]) == 30 and longer.steps - longer.steps_made == 4000
    assert longer.table["steps"].tolist() == mcgui.train(longer.config).table["steps"].tolist()
    refusals = {
        "--runs 2": "run.runs cannot change",
        "--seed 9": "run.seed cannot change",
        "--set learner.epsilon=0.3": "learner.epsilon cannot change",
        "--set edits=[]": "edits cannot change",
        "--set run.episodes=1": "already gone past",
        "--weights w.npz": "its own weights",
    }
    for words, message in refusals.items():
        assert main(["train", path, *words.split()]) == 2 and message in capsys.readouterr().err
