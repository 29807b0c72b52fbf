"""A file's own `pass` takes the place of Gymnasium's mark wherever one is shown."""

import json

import pytest

import mcgui
from mcgui.cli.main import main
from mcgui.plots.model import Level
from mcgui.plots.snapshot import Snapshot
from mcgui.plots.views import VIEWS


@pytest.mark.parametrize("variant", ["gymnasium", "textbook"])
@pytest.mark.parametrize(("mark", "verb"), [(-190, "meets"), (0, "misses")])
def test_a_files_own_mark_is_used(variant, mark, verb, tmp_path, capsys):
    source, out = tmp_path / "task.toml", tmp_path / "out"
    source.write_text(f'pass = {mark}\npreset = "sarsa"\n[env]\nvariant = "{variant}"\n')
    main(["train", str(source), "--out", str(out), "--no-plots"])
    assert f"{verb} the pass mark of {mark}." in capsys.readouterr().out
    for config in (source, out / "config.toml"):
        evaluate = ["evaluate", str(config), "--weights", str(out / "weights.npz")]
        main(evaluate)
        assert f"{verb} the pass mark of {mark}." in capsys.readouterr().out
        main([*evaluate, "--json"])
        printed = json.loads(capsys.readouterr().out)
        assert (printed["pass_mark"], printed["passed"]) == (mark, verb == "meets")
    run = mcgui.train(source, {"edits": [{"step": 9, "key": "learner.epsilon", "value": 0.01}]}).first_run
    assert [level.value for level in VIEWS["return"](Snapshot(run, run.rows)).of_type(Level)] == [mark]
