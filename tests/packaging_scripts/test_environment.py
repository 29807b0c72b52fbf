import runpy
import shutil
import subprocess
import sys

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import environment
import supported_python
from environment import LOCK, ROOT, prepare, program, pyproject, requirements
from mcgui.gui import system
from systems import System, this_system


@pytest.fixture
def actions(tmp_path, monkeypatch):
    """What `prepare` does, with the slow parts replaced."""
    done = []

    def create(folder):
        done.append("create")
        for kind in ("scripts", "purelib"):
            environment.environment_path(folder, kind).mkdir(parents=True, exist_ok=True)
        program(folder, "python").touch()

    (tmp_path / "lock").write_text("numpy==2.4.6")
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    monkeypatch.setattr(environment, "ROOT", tmp_path)
    monkeypatch.setattr(environment, "TOOLS", tmp_path / "tools")
    monkeypatch.setattr(environment, "LOCK", tmp_path / "lock")
    monkeypatch.setattr(environment, "create", create)
    monkeypatch.setattr(environment, "install", lambda folder, wanted: done.append("install"))
    return done


def test_later_launches_do_nothing(actions):
    assert prepare() == prepare()
    assert actions == ["create", "install"]


def test_a_new_group_is_added_to_what_is_there(actions):
    for groups in (["test"], ["lint"], ["test"], []):
        prepare(groups)
    assert actions == ["create", "install", "install"]


@pytest.mark.parametrize("change", [lambda _: environment.LOCK.write_text("new"), lambda python: python.unlink()])
def test_a_new_lock_or_a_lost_python_starts_afresh(actions, change):
    change(prepare())
    prepare()
    assert actions == ["create", "install"] * 2


def test_an_install_that_failed_is_not_trusted(actions, monkeypatch):
    prepare()
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(environment, "install", lambda folder, wanted: sys.exit("No network"))
        prepare(["test"])
    prepare()
    assert actions == ["create", "install"] * 2


def test_a_missing_venv_module_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ensurepip", None)
    with pytest.raises(SystemExit, match="apt-get install python3-venv"):
        environment.create(tmp_path)


def test_an_old_python_is_named(monkeypatch):
    assert pyproject()["project"]["requires-python"] == ">={}.{}".format(*supported_python.OLDEST)
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match=r"needs Python 3\.11 or newer"):
        patch.setattr(sys, "version_info", (3, 10, 0))
        runpy.run_path(supported_python.__file__)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux lacks Qt's libraries")
def test_missing_qt_libraries_are_named(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(system, "_loads", lambda library: library != "libEGL.so.1")
    with pytest.raises(SystemExit, match=r"apt-get install libegl1$"):
        environment.require_qt_libraries(x11=False)


def test_set_up_needs_only_the_standard_library():
    code = "import bundle, smoke, check_wheel, environment; environment.require_qt_libraries(False)"
    subprocess.run([sys.executable, "-S", "-E", "-c", code], cwd=ROOT / "packaging", check=True)


@pytest.mark.parametrize("python", ["3.11.9", "3.13.1"])
@pytest.mark.parametrize(
    ("platform", "machine", "version", "numba", "qt"),
    [
        ("linux", "x86_64", "#1 SMP Debian", "0.68", "6.12"),
        ("win32", "AMD64", "10.0.22631", "0.68", "6.12"),
        ("darwin", "arm64", "Darwin Kernel Version 24.1.0: Thu Oct 10", "0.68", "6.12"),
        ("darwin", "arm64", "Darwin Kernel Version 22.6.0: Wed Jul  5", "0.68", "6.11"),
        ("darwin", "x86_64", "Darwin Kernel Version 24.1.0: Thu Oct 10", "0.62", "6.12"),
        ("darwin", "x86_64", "Darwin Kernel Version 22.6.0: Wed Jul  5", "0.62", "6.11"),
    ],
)
def test_the_lock_pins_an_allowed_version_of_every_requirement(python, platform, machine, version, numba, qt):
    def applies(requirement):
        facts = {"sys_platform": platform, "platform_machine": machine, "platform_version": version}
        return not requirement.marker or requirement.marker.evaluate(facts | {"python_full_version": python})

    text = LOCK.read_text("utf-8")
    assert "://" not in text
    lines = list(filter(applies, (Requirement(line) for line in text.splitlines() if not line.startswith("#"))))
    pins = {canonicalize_name(pin.name): str(pin.specifier).removeprefix("==") for pin in lines}
    assert len(pins) == len(lines)
    for wanted in map(Requirement, requirements(list(pyproject()["dependency-groups"]))):
        if applies(wanted):
            name = canonicalize_name(wanted.name)
            assert name in pins, f"{wanted} is not locked. docs/installing.md says how to refresh the lock."
            assert pins[name] in wanted.specifier
    assert pins["numba"].startswith(numba) and pins["pyside6-essentials"].startswith(qt)


@pytest.mark.parametrize(
    ("computer", "words"),
    [
        (System("darwin", "arm64", (21, 6), (3, 12)), "needs macOS 13"),
        (System("darwin", "x86_64", (24, 1), (3, 14)), r"Intel Macs needs Python 3\.13 or older, and this is 3\.14"),
        (System("darwin", "x86_64", (22, 6), (3, 13)), "network"),
        (System("linux", "x86_64", (2, 31), (3, 11)), r"glibc 2\.34 or newer, and this Linux has 2\.31"),
        (System("linux", "x86_64", (), (3, 11)), "another C library"),
        (System("linux", "riscv64", (2, 41), (3, 13)), "not built for linux on riscv64"),
        (System("win32", "AMD64", (), (3, 13), is_64_bit=False), "32-bit"),
        (System("win32", "AMD64", (), (3, 14), is_standard_python=False), "free-threaded"),
        (System("win32", "AMD64", (), (3, 99)), "Python up to"),
        (this_system()._replace(python=(3, 11)), "network"),
    ],
)
def test_a_system_that_cannot_be_served_is_told_why(computer, words, tmp_path, monkeypatch):
    monkeypatch.setattr(environment, "this_system", lambda: computer)
    monkeypatch.setattr(subprocess, "run", lambda command, **options: subprocess.CompletedProcess(command, 1))
    with pytest.raises(SystemExit, match=words):
        environment.install(tmp_path, ["numba"])
