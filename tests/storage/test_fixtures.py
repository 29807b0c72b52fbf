"""Files from released versions. Never regenerate them: a format that changes gets a migration and a new folder."""

import json
import shutil

import numpy as np
import pytest

from mcgui.storage.archives import archive_kind
from mcgui.storage.saved_runs import capture, read_run, write_run
from tests.fixtures.values import FIXTURES, RECORDED, saved_files, values_of

FOLDERS = sorted(FIXTURES.glob("format-*"))
FILES = [path for folder in FOLDERS for path in saved_files(folder)]
EXPECTED = {folder: json.loads((folder / RECORDED).read_text("utf-8")) for folder in FOLDERS}
# Relative to an array's largest value. Sums may be reordered, but these runs are too short for that to change a
# choice, so every count must match. A DQN has 7 digits, and Adam magnifies the rounding of a gradient near zero.
TOLERANCES = {"stored": 1e-12, "continued": 1e-9}
DQN_TOLERANCES = {"stored": 1e-6, "continued": 1e-4}


def name_of(path):
    return f"{path.parent.name}/{path.name}"


def differences(found, recorded, tolerance, where=""):
    """What was recorded must be there. Later releases may add settings and columns."""
    if isinstance(recorded, dict) and recorded.keys() == {"shape", "values"}:
        values = np.array(recorded["values"])
        allowed = tolerance * np.abs(values[np.isfinite(values)]).max(initial=0)
        if found["shape"] != recorded["shape"] or not np.allclose(found["values"], values, 0, allowed, equal_nan=True):
            yield where, found, recorded
    elif isinstance(recorded, dict):
        for key, each in recorded.items():
            yield from differences(found[key], each, tolerance, f"{where}/{key}")
    elif isinstance(recorded, list):
        for index, pair in enumerate(zip(found, recorded, strict=True)):
            yield from differences(*pair, tolerance, f"{where}/{index}")
    elif found != (pytest.approx(recorded, tolerance, nan_ok=True) if isinstance(recorded, float) else recorded):
        yield where, found, recorded


def cut_at_the_limit(recorded, limit, stored_rows=0):
    """New iterations' test drives now stop at the step limit, where version 1 drove on. Nothing else may differ."""
    rows = recorded["rows"]
    steps, reached = (np.array(rows[name]["values"]) for name in ("steps", "reached_goal"))
    past = (steps > limit) & (np.arange(len(steps)) >= stored_rows)
    cut = {"steps": np.where(past, limit, steps), "reached_goal": np.where(past, 0, reached)}
    return recorded | {"rows": rows | {name: rows[name] | {"values": each.tolist()} for name, each in cut.items()}}


def without_drives_past_the_limit(recorded):
    """The one documented change to what was recorded: `learner.drive_past_limit` is gone."""
    recorded = json.loads(json.dumps(recorded).replace('"learner.drive_past_limit": false, ', ""))
    stored, continued = recorded["stored"], recorded["continued"]
    if "cells" in stored and "iteration" in continued[0]["rows"]:
        limits = [cell["env.max_steps"] for cell in stored["cells"]]
        recorded["continued"] = list(map(cut_at_the_limit, continued, limits))
    elif "cells" not in stored and "iteration" in continued["rows"]:
        recorded["continued"] = cut_at_the_limit(continued, stored["config"]["env.max_steps"], stored.get("head", 0))
    return recorded


def check(path, recorded):
    found, recorded = values_of(path), without_drives_past_the_limit(recorded)
    for part, tolerance in (DQN_TOLERANCES if path.name.startswith("dqn") else TOLERANCES).items():
        assert not list(differences(found[part], recorded[part], tolerance, part))


@pytest.mark.parametrize("path", FILES, ids=name_of)
def test_a_file_holds_what_was_stored_and_goes_on_as_it_did(path):
    check(path, EXPECTED[path.parent][path.name])


@pytest.mark.parametrize(
    "path", [path for path in FILES if path.suffix == ".mcgui" and archive_kind(path) == "run"], ids=name_of
)
def test_so_does_a_run_that_is_saved_again(path, tmp_path):
    again = shutil.copy(path, tmp_path / path.name)
    write_run(again, capture(*read_run(again)))
    check(again, EXPECTED[path.parent][path.name])


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_no_file_has_gone_missing(folder):
    assert [path.name for path in saved_files(folder)] == sorted(EXPECTED[folder])
