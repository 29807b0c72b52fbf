"""Diagnoses on a problem that is not the car. test_toys.py runs this."""

import pytest

from mcgui.analysis.diagnoses.diagnosis import diagnose
from mcgui.training.config import Config
from tests.small_runs import finished

RAFT = {"env.variant": "toy-raft", "learner.kind": "sarsa", "features.kind": "table"}


@pytest.mark.parametrize("keys", [{"run.episodes": 3000}, {"run.episodes": 3000, "run.steps": 150}])
def test_wild_values_are_diagnosed_on_any_plane(keys):
    config = Config.of(RAFT | keys | {"features.bins": 2, "learner.step_size": 5})
    diagnosis = diagnose(finished(config))
    assert diagnosis.cause == "step-size" and "car" not in diagnosis.evidence
    assert diagnose(finished(config.changed(diagnosis.keys))) is None


@pytest.mark.parametrize("kind", ["sarsa", "lspi"])
def test_nothing_is_blamed_where_nothing_says_what_is_possible(kind):
    assert diagnose(finished(Config.of(RAFT | {"learner.kind": kind, "env.patience": 2}))) is None
