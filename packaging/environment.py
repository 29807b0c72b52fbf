"""Isolated environments with the locked versions, made with the standard library alone.

As a script, it prepares the checkout's environment with the named dependency groups and prints its Python.
"""

import hashlib
import importlib.util
import os
import subprocess
import sys
import sysconfig
import tomllib
import venv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from systems import obstacle, this_system

ROOT = Path(__file__).resolve().parent.parent
LOCK = ROOT / "requirements.lock"
TOOLS = ROOT / ".tools"
INTERRUPTED = 130


def pyproject() -> dict[str, Any]:
    return tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))


def requirements(groups: Sequence[str]) -> set[str]:
    settings = pyproject()
    return set(settings["project"]["dependencies"]).union(*(settings["dependency-groups"][name] for name in groups))


def isolated_variables() -> dict[str, str]:
    """This process's variables, without those that would let other Python packages in."""
    return {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONHOME")}


def environment_path(folder: Path, kind: str) -> Path:
    return Path(sysconfig.get_path(kind, "venv", vars={"base": folder, "platbase": folder}))


def program(folder: Path, name: str) -> Path:
    return environment_path(folder, "scripts") / (f"{name}.exe" if sys.platform == "win32" else name)


def create(folder: Path) -> None:
    if importlib.util.find_spec("ensurepip") is None:
        sys.exit("This Python cannot make virtual environments. On Debian or Ubuntu, run:\n"
                 "  sudo apt-get install python3-venv")  # fmt: skip
    venv.create(folder, clear=True, symlinks=sys.platform != "win32", with_pip=True)


def install(folder: Path, wanted: Sequence[str]) -> None:
    # Compiling every module would double the wait, and most are never imported.
    options = ["--no-compile", "--only-binary=:all:", "--disable-pip-version-check", "--constraint", str(LOCK)]
    command = [str(program(folder, "python")), "-I", "-m", "pip", "install", *options, *wanted]
    # Standard output is kept for mcgui's results.
    if subprocess.run(command, stdout=sys.stderr, env=isolated_variables()).returncode:
        reason = obstacle(this_system()) or "pip gives the reason above. If it is the network, run this again."
        sys.exit(f"The packages could not be installed. {reason}")


def prepare(groups: Sequence[str] = (), name: str = "venv") -> Path:
    """The Python of an environment that imports mcgui from this checkout, and has these dependency groups."""
    folder, wanted = TOOLS / name, requirements(groups)
    python, record = program(folder, "python"), folder / "installed.txt"
    fingerprint = hashlib.sha256(LOCK.read_bytes() + sys.version.encode()).hexdigest()

    def installed() -> set[str]:
        lines = record.read_text("utf-8").splitlines() if record.exists() and python.exists() else []
        return set(lines[1:]) if lines[:1] == [fingerprint] else set()

    if wanted <= installed():
        return python
    try:
        with _one_at_a_time(TOOLS / f"{name}.lock"):
            present = installed()
            if wanted <= present:
                return python
            print(f"Setting up {folder}. This is done once, and takes a minute or so.", file=sys.stderr)
            if not present:
                create(folder)
                packages = environment_path(folder, "purelib")
                # A relative path still holds after the checkout is moved.
                (packages / "mcgui.pth").write_text(os.path.relpath(ROOT, packages), "utf-8")
            record.unlink(missing_ok=True)  # An install that is cut short starts afresh.
            install(folder, sorted(wanted))
            record.write_text("\n".join([fingerprint, *sorted(present | wanted)]), "utf-8")
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"Could not set up {folder}: {error}")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    return python


@contextmanager
def _one_at_a_time(path: Path) -> Iterator[None]:
    """A second launch waits for the first one's set-up. Windows has no lock that waits."""
    path.parent.mkdir(exist_ok=True)
    with path.open("w") as file:
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def require_qt_libraries(x11: bool) -> None:
    sys.path.insert(0, str(ROOT))
    from mcgui.core.errors import InputError
    from mcgui.gui.system import check_libraries

    try:
        check_libraries(x11)
    except InputError as error:
        sys.exit(str(error))


def become(python: Path, module: str, arguments: Sequence[str]) -> NoReturn:
    """Hand this process over, so that signals and the exit code are the module's own."""
    command = [str(python), "-P", "-m", module, *arguments]
    if sys.platform != "win32":
        os.execve(python, command, isolated_variables())
    try:  # On Windows, exec would return to the prompt at once.
        sys.exit(subprocess.call(command, env=isolated_variables()))
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


if __name__ == "__main__":
    print(prepare(sys.argv[1:]))
