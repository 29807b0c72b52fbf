import errno
import io
import os
import subprocess
import sys
import zipfile

import numpy as np
import pytest

import mcgui
from mcgui.core.capabilities import Has
from mcgui.plots.model import Line
from mcgui.storage import archives
from mcgui.storage.saved_runs import capture, read_run, write_run
from mcgui.storage.tables import write_csv
from mcgui.training.presets import preset
from mcgui.training.series import TimeSeries
from tests.small_runs import PAIRS, finished, result, small
from tests.watching import state_of, watched


@pytest.fixture
def saved(tmp_path):
    write_run(path := tmp_path / "run.mcgui", capture(watched(preset("sarsa-lambda").config, 2345)))
    return path


@pytest.mark.parametrize("pair", PAIRS)
def test_a_run_saved_in_mid_episode_continues_bit_for_bit(tmp_path, pair):
    config = small(pair).with_edits([(2, "learner.discount", 0.9), (50, "learner.discount", 0.97)])
    write_run(tmp_path / "a.mcgui", capture(watched(config, 3 if Has.ITERATIONS in config.offers else 41)))
    timeline, *_ = read_run(tmp_path / "a.mcgui")
    timeline.prepare()
    timeline.advance()
    assert result(timeline.run) == result(finished(config))


def test_a_rewound_run_keeps_its_future_its_pins_and_its_branches(tmp_path):
    timeline = watched(preset("q-lambda").config.changed({"features.bins": 500, "run.episodes": 3}))
    end = state_of(timeline.run)
    timeline.pin(TimeSeries(state=(-0.5, 0.0)))
    timeline.seek(1000)
    write_run(tmp_path / "a.mcgui", capture(timeline, [{"steps": [Line("a", np.arange(3), np.ones(3))]}]))
    opened, branches, *_ = read_run(tmp_path / "a.mcgui")
    assert state_of(opened.run) == state_of(timeline.run)
    assert opened.all_rows.tobytes() == timeline.all_rows.tobytes()
    assert [(each.state, each.steps) for each in opened.series] == [
        (each.state, each.steps) for each in timeline.series
    ]
    assert branches[0]["steps"][0].y.tolist() == [1, 1, 1]
    opened.seek(opened.head)
    assert state_of(opened.run) == end


def test_any_cut_or_flipped_byte_is_refused_or_harmless(saved):
    whole, expected, random = saved.read_bytes(), state_of(read_run(saved)[0].run), np.random.default_rng(0)
    for place in random.integers(0, len(whole), 40):
        saved.write_bytes(whole[:place])
        with pytest.raises(mcgui.InputError, match=r"run\.mcgui"):
            read_run(saved)
    for place in [*random.integers(0, len(whole), 30), *random.integers(len(whole) - 1500, len(whole), 60)]:
        saved.write_bytes(whole[:place] + bytes([whole[place] ^ 0xFF]) + whole[place + 1 :])
        try:
            assert state_of(read_run(saved)[0].run) == expected
        except mcgui.InputError as error:
            assert "run.mcgui" in str(error)


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("format", lambda old: old + 1, "newer release"),
        ("kind", lambda old: "weights", "a run file is needed"),
        ("config", lambda old: np.array([print], object), "damaged"),
        ("state/agent.q.active", lambda old: old + 10**6, "damaged"),
        ("state/agent.q.traces.live", lambda old: old + 10**6, "damaged"),
        ("state/agent.q.weights", lambda old: old[:1], "damaged"),
        ("state/trail.states", lambda old: old + 10, "damaged"),
        ("state/trail.actions", lambda old: old + 3, "damaged"),
        ("state/agent.policy.choices", lambda old: (old.view("u1") | 0x7F).view(old.dtype), "damaged"),
    ],
)
def test_contents_that_do_not_fit_are_refused(saved, name, change, words):
    with np.load(saved) as file:
        contents = dict(file)
    with saved.open("wb") as file:
        np.savez(file, **contents | {name: change(contents[name])})
    with pytest.raises(mcgui.InputError, match=words):
        read_run(saved)


def test_sizes_are_checked_before_anything_is_allocated(saved, monkeypatch):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("format.npy", header.getvalue() + bytes(200_000))
    with pytest.raises(mcgui.InputError, match="damaged"):
        read_run(saved)
    monkeypatch.setattr(archives, "MAX_BYTES", 100_000)
    with pytest.raises(mcgui.InputError, match="packed or unpacked"):
        read_run(saved)


def test_a_full_disk_leaves_the_old_file_whole(saved, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(mcgui.InputError, match=r"run\.mcgui: No space left"):
        write_run(saved, capture(watched(preset("sarsa").config, 10)))
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]


def test_a_kill_during_a_save_leaves_the_old_file_whole(saved):
    script = (
        "import sys, time, pathlib; from mcgui.storage.files import writing\n"
        "with writing(pathlib.Path(sys.argv[1])) as file:\n"
        "    file.write(bytes(100_000)); file.flush(); print(flush=True); time.sleep(60)"
    )
    before = saved.read_bytes()
    with subprocess.Popen([sys.executable, "-c", script, saved], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        process.kill()
    assert saved.read_bytes() == before


def test_text_in_a_csv_is_never_a_formula(tmp_path):
    write_csv(
        tmp_path / "a.csv", {"=name": np.array(["=1+1", "-0.5", "@x", 'a,"b']), "n": np.array([-1.0, np.nan, 2, 3])}
    )
    assert (tmp_path / "a.csv").read_text() == '\'=name,n\n\'=1+1,-1.0\n-0.5,\n\'@x,2.0\n"a,""b",3.0\n'
