import os
import shutil
import subprocess
import sys
import time

import numba
import pytest

from mcgui.core import compiled, linking
from mcgui.core.cache import PACKAGE, UNUSED_SECONDS, source_stamp
from mcgui.envs.car import Car


def double(number):
    return 2 * number


def launch():
    """A kernel as a new process meets it: nothing compiled, and only the disk to go by."""
    dispatcher = linking.dispatcher_for(double)
    assert dispatcher(21) == 42
    return "loaded" if dispatcher.stats.cache_hits else "compiled"


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("MCGUI_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def test_a_kernel_is_compiled_once_whatever_the_working_directory(home, tmp_path, monkeypatch):
    assert launch() == "compiled"
    monkeypatch.chdir(tmp_path)
    assert launch() == "loaded"
    assert [folder.name for folder in (home / "cache" / "kernels").iterdir()] == [source_stamp()]


def test_each_signature_gets_its_own_code(home):
    launch()
    assert linking.dispatcher_for(double)(0.25) == 0.5
    assert launch() == "loaded"


DAMAGE = {
    "emptied": lambda whole: b"",
    "truncated": lambda whole: whole[: len(whole) // 2],
    "foreign": lambda whole: b"not a kernel",
    "zeros in the machine code": lambda whole: whole[:300] + bytes(1024) + whole[1324:],
    "one bit": lambda whole: whole[:500] + bytes([whole[500] ^ 1]) + whole[501:],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_heals(home, damage):
    launch()
    (path,) = home.rglob("*.kernel")
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    assert [launch(), launch()] == ["compiled", "loaded"]


def test_only_folders_of_kernels_that_have_long_lain_unused_are_removed(home):
    kernels, long_ago = home / "cache" / "kernels", (time.time() - 2 * UNUSED_SECONDS,) * 2
    for name in ("a" * 16, "b" * 16, "notes"):
        (kernels / name).mkdir(parents=True)
        (kernels / name / "file").touch()
    for name in ("a" * 16, "notes"):
        os.utime(kernels / name, long_ago)
    launch()
    assert {folder.name for folder in kernels.iterdir()} == {"b" * 16, "notes", source_stamp()}
    os.utime(kernels / source_stamp(), long_ago)
    assert launch() == "loaded" and time.time() - (kernels / source_stamp()).stat().st_mtime < UNUSED_SECONDS


def test_an_unwritable_folder_is_harmless(home):
    home.write_text("A file in the folder's place, because permissions do not stop root.")
    assert [launch(), launch()] == ["compiled", "compiled"]


def test_other_numba_code_keeps_its_own_cache(home):
    launch()
    assert type(numba.njit(cache=True)(double)._cache).__module__.startswith("numba")


@pytest.mark.parametrize(
    ("source", "matters"),
    [
        ("core/compiled.py", True),
        ("envs/car.py", True),
        ("features/tiles.py", True),
        ("learners/parts/base.py", True),  # It has no kernel, but kernels could bake in its constants.
        ("training/online.py", True),
        ("training/presets.py", False),
    ],
)
def test_the_stamp_follows_the_sources(tmp_path, source, matters):
    copy = shutil.copytree(PACKAGE, tmp_path / "mcgui", ignore=shutil.ignore_patterns("__pycache__"))
    before = source_stamp.__wrapped__(copy)
    assert before == source_stamp()
    with (copy / source).open("a") as file:
        file.write("CHANGED = 1\n")
    assert (source_stamp.__wrapped__(copy) != before) == matters


def test_the_stamp_follows_bounds_checking(monkeypatch):
    before = source_stamp()
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", not numba.config.BOUNDSCHECK)
    assert source_stamp.__wrapped__() != before


def test_a_second_compiled_class_of_one_name_is_refused():
    def move(self):
        return 0

    move.__qualname__ = Car.move.__qualname__
    with pytest.raises(TypeError, match=r"mcgui\.envs\.car already has a compiled class named Car"):
        compiled.kernel(move)


def test_numba_is_not_imported_until_a_kernel_runs():
    script = (
        "import sys; from mcgui.training.presets import presets; import mcgui.training.runs;"
        "[each.config for each in presets().values()]; print('numba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=PACKAGE.parent, text=True).strip() == "False"
