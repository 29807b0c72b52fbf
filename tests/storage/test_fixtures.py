"""Files from released versions. Never regenerate them: a format that changes gets a migration and a new folder."""

from pathlib import Path

import numpy as np
import pytest

from mcgui.storage.configs import load_config
from mcgui.storage.saved_runs import read_run
from mcgui.storage.weights import read_weights
from mcgui.training.runs import new_run

RUNS = sorted((Path(__file__).parents[1] / "fixtures").glob("format-*/*.toml"))


@pytest.mark.parametrize("path", RUNS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_run_its_configuration_and_its_weights_open_whole_and_go_on(path):
    timeline, branches = read_run(path.with_suffix(".mcgui"))
    run, (weights_config, weights) = timeline.run, read_weights(path.with_suffix(".npz"))
    assert run.config == load_config(path) and run.current.learner.discount == 0.9
    assert run.step == (3 if run.config.family == "batch" else 101) and len(run.rows) >= 3
    assert branches[0]["steps"][0].y.tolist() == [1, 1, 1]
    assert [trace.state for trace in timeline.traces] == [None, (-0.5, 0)] * (run.config.family != "prediction")
    loaded = new_run(weights_config, start=weights).weights()
    for name, array in run.weights().items():
        assert array.any() and np.array_equal(loaded[name], array)
    timeline.prepare()
    timeline.advance()
    assert run.outcome == "finished"
