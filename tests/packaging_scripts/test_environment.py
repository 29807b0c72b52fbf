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


def test_the_lock_pins_an_allowed_version_of_every_requirement():
    text = LOCK.read_text("utf-8")
    assert "://" not in text
    pins = [Requirement(line) for line in text.splitlines() if not line.startswith("#")]
    for wanted in map(Requirement, requirements(list(pyproject()["dependency-groups"]))):
        matching = [pin for pin in pins if canonicalize_name(pin.name) == canonicalize_name(wanted.name)]
        assert matching, f"{wanted} is not locked. docs/installing.md says how to refresh the lock."
        for pin in matching:
            (exact,) = pin.specifier
            assert exact.operator == "==" and exact.version in wanted.specifier
