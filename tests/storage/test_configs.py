import shlex
import tomllib

import pytest

import mcgui
from mcgui.storage.configs import as_command, as_python, config_text, is_comparison, load_config, parse_assignments
from mcgui.sweeps.files import read_values
from mcgui.training.presets import preset, presets
from tests.small_runs import PAIRS, small

CLEAN = 'preset = "sarsa"\n[learner]\nn = 3\nstep_size = 0.25\n[features]\noffsets = "uniform"\n'


@pytest.mark.parametrize("config", [*map(small, PAIRS), *(each.config for each in presets().values())])
def test_text_and_command_give_the_configuration_back(config):
    config = config.with_edits([(5, "learner.discount", 0.5)])
    assert load_config(tomllib.loads(config_text(config))) == config
    words = shlex.split(as_command(config))
    assert load_config(words[2], parse_assignments(words[4::2])) == config


def test_copied_python_runs():
    config, names = preset("sarsa").config.changed({"run.episodes": 3, "env.start": (-0.5, -0.45)}), {}
    exec(as_python(config), names)
    assert names["result"].config == config
    assert as_command(preset("dqn").config) == "mcgui train dqn"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.upper(),
        CLEAN.replace("3", "3.0"),
        CLEAN.replace("0.25", '" 0,25 "'),
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    (tmp_path / "a b.TOML").write_bytes(text.encode())
    assert load_config(tmp_path / "a b.TOML") == load_config(tomllib.loads(CLEAN))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        (b"\x89PNG\xff\xfe", "not UTF-8"),
        (b"[learner]\nstep_size = 0,5\n", "decimal point"),
        (b"[learner]\nstep_size = 0.5/8\n", "already divided"),
        (b"[learner]\nstep_size = nan\n", "learner.step_size cannot be nan"),
        (b"[lerner]\nn = 2\n", "Did you mean learner.n"),
        (b"[learner]\nn = 2\nN = 3\n", "twice"),
        (b"learner = 3\n", "Unknown key"),
        (b'preset = "sarsaa"', "Did you mean sarsa"),
        (b"[learner]\nstep_size = 1/100\n", r'Write "1/100" in quotes, or 0\.01\.$'),
        (b"format = 99\n[future]\nx = 1\n", "newer release"),
        (b"edits = [1]\n", "edits must be"),
        (b'[[edits]]\nstep = 3\nkey = "features.tiles"\nvalue = 3\n', "edit in mid-run"),
        pytest.param(b"a = " + b"[" * 5000, "not valid TOML", id="nested"),
        pytest.param(b"#" * 2**21, "too large", id="huge"),
    ],
)
def test_a_bad_file_gets_one_message_with_its_name(tmp_path, content, words):
    (tmp_path / "bad.toml").write_bytes(content)
    with pytest.raises(mcgui.InputError, match=words) as raised:
        load_config(tmp_path / "bad.toml")
    assert "bad.toml" in str(raised.value) and "\n" not in str(raised.value)


@pytest.mark.parametrize("text", ["1,2,4", "1 2 4", " 1, 2, 4 ", "1; 2; 4"])
def test_lists_as_people_type_them(text):
    assert read_values("learner.n", text) == (1, 2, 4)


def test_what_could_be_read_in_two_ways_is_refused():
    assert load_config("sarsa", parse_assignments(["run.episodes=2 000"])).run.episodes == 2000
    for text in ("1 2 4", "2.000", "2,000"):
        with pytest.raises(mcgui.InputError):
            load_config("sarsa", parse_assignments([f"run.episodes={text}"]))
    with pytest.raises(mcgui.InputError, match="ambiguous"):
        read_values("learner.step_size", "0,1, 0,5")


def test_a_file_that_compares_and_varies_nothing_is_a_sweep(tmp_path):
    (path := tmp_path / "two.toml").write_text('[[compare]]\npreset = "sarsa"\n[[compare]]\npreset = "q-lambda"\n')
    assert is_comparison(path)
    with pytest.raises(mcgui.InputError, match="mcgui sweep"):
        load_config(path)
