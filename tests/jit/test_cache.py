import os
import shutil
import subprocess
import sys
import tempfile
import time

import numba
import pytest

from mcgui.envs.car import Car
from mcgui.jit import cache, compiler, decorators
from mcgui.jit.cache import COMMON, PACKAGE, UNUSED_SECONDS, Processor, common_processors, source_stamp


def double(number):
    return 2 * number


def launch():
    """A kernel as a new process meets it: nothing compiled, and only the disk to go by."""
    dispatcher = compiler.dispatcher_for(double)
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
    assert compiler.dispatcher_for(double)(0.25) == 0.5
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


V4, V3 = COMMON["x86_64"]
LAPTOP = Processor("skylake", f"{V3.features},+aes,-avx512f")


def pretend(monkeypatch, processor, triple="x86_64-unknown-linux-gnu"):
    monkeypatch.setattr(cache, "this_computer", lambda: (triple, processor))


def ship(home, monkeypatch):
    monkeypatch.setattr(cache, "SHIPPED", (home / "cache" / "kernels").rename(home.parent / "shipped"))


@pytest.mark.parametrize(
    ("made_for", "run_on", "outcome"),
    [
        (V3, LAPTOP, "loaded"),
        (V3, V4, "loaded"),
        (V4, LAPTOP, "compiled"),
        (V3, Processor("ivybridge", V3.features.replace("+avx2", "-avx2")), "compiled"),
        (V3, Processor("haswell", V3.features.replace("+fma", "-fma")), "compiled"),
        (V3, Processor("generic", ""), "compiled"),
    ],
)
def test_shipped_kernels_are_used_only_where_they_can_run(home, monkeypatch, made_for, run_on, outcome):
    pretend(monkeypatch, made_for)
    launch()
    ship(home, monkeypatch)
    pretend(monkeypatch, run_on)
    assert launch() == outcome
    assert any(home.rglob("*.kernel")) == (outcome == "compiled")


def test_shipped_kernels_serve_a_later_mac_and_a_damaged_one_is_passed_over(home, monkeypatch):
    pretend(monkeypatch, Processor("apple-m1", ""), "arm64-apple-darwin23.1.0")
    launch()
    ship(home, monkeypatch)
    pretend(monkeypatch, Processor("apple-m4", ""), "arm64-apple-darwin25.0.0")
    assert launch() == "loaded"
    (path,) = cache.SHIPPED.rglob("*.kernel")
    path.write_bytes(DAMAGE["one bit"](path.read_bytes()))
    assert [launch(), launch()] == ["compiled", "loaded"]


def test_each_architecture_has_its_own_common_processors():
    assert common_processors("x86_64-pc-windows-msvc", V4) == [V4, V3]
    assert common_processors("aarch64-unknown-linux-gnu", V4) == [Processor("generic", "")]
    assert common_processors("riscv64-unknown-linux-gnu", V4) == []


def test_an_unwritable_folder_is_harmless(home):
    home.write_text("A file in the folder's place, because permissions do not stop root.")
    assert [launch(), launch()] == ["compiled", "compiled"]


def test_an_unusable_temporary_folder_is_harmless(home, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "file"))
    assert launch() == "compiled"


def test_other_numba_code_keeps_its_own_cache(home):
    usual_folder = numba.njit(cache=True)(double).stats.cache_path
    launch()
    other = numba.njit(cache=True)(double)
    assert type(other._cache).__module__.startswith("numba") and other.stats.cache_path == usual_folder


def test_code_that_cannot_be_loaded_is_compiled_again(home):
    launch()
    cache.write_compiled(f"{__name__}.double", (numba.int64,), b"whole, but not what numba wrote")
    assert len(list(home.rglob("*.kernel"))) == 1
    assert [launch(), launch()] == ["compiled", "loaded"]


def test_a_signature_that_one_process_compiled_is_not_taken_for_anothers(home):
    first, second = compiler.dispatcher_for(double), compiler.dispatcher_for(double)
    assert (first(2), second(0.25), first(0.25), second(2)) == (4, 0.5, 0.5, 4)
    assert list(first.stats.cache_hits) == [(numba.float64,)] and list(second.stats.cache_hits) == [(numba.int64,)]


@pytest.mark.parametrize(
    ("source", "matters"),
    [
        ("jit/decorators.py", True),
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


def test_the_stamp_follows_the_api(monkeypatch):
    before, is_private = source_stamp(), cache.uses_private_api()
    monkeypatch.setattr(cache, "uses_private_api", lambda: not is_private)
    assert source_stamp.__wrapped__() != before


def test_a_second_compiled_class_of_one_name_is_refused():
    def move(self):
        return 0

    move.__qualname__ = Car.move.__qualname__
    with pytest.raises(TypeError, match=r"mcgui\.envs\.car already has a compiled class named Car"):
        decorators.kernel(move)


def test_numba_is_not_imported_until_a_kernel_runs():
    script = (
        "import sys; from mcgui.training.presets import presets; import mcgui.runs.starting;"
        "[each.config for each in presets().values()]; print('numba' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=PACKAGE.parent, encoding="utf-8")
    assert printed.strip() == "False"
