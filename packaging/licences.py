"""Gathering the licences of all that the standalone folder holds. It runs in the build's environment."""

import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path

from bundle import RESOURCES
from environment import ROOT

_LICENCE_NAME = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
_CODE = (".py", ".pyi", ".pyc")
# Qt's wheels come without their licences, so the project keeps a copy.
_QT_WHEELS = ("pyside6_essentials", "shiboken6")
_SHARED_TEXTS = re.compile(r"/usr/share/common-licenses/[\w.+-]*\w")

# A component's name, and each of its licence files by the name that it gets in the bundle.
Component = tuple[str, dict[str, Path]]


def write_licences(folder: Path, sources: Iterable[Path]) -> None:
    """A folder for each component that one of these bundled files came from."""
    bundled = {path.resolve() for path in sources}
    for name, files in (*_fixed_components(), *_python_packages(bundled), *_system_packages(bundled)):
        if not files:
            sys.exit(f"{name} is in the bundle, but its licence was not found.")
        for relative, source in files.items():
            (folder / name / relative).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / name / relative)


def _by_name(paths: Iterable[Path]) -> dict[str, Path]:
    return {path.name: path for path in paths if path.is_file()}


def _fixed_components() -> Iterator[Component]:
    folders = (sysconfig.get_path("stdlib"), sys.base_prefix)
    yield f"Python-{platform.python_version()}", _by_name(Path(folder, "LICENSE.txt") for folder in folders)
    yield "Inter-font", _by_name([ROOT / "mcgui" / "plots" / "fonts" / "LICENSE.txt"])


def _python_packages(bundled: set[Path]) -> Iterator[Component]:
    for package in metadata.distributions():
        files = {file: Path(str(package.locate_file(file))).resolve() for file in package.files or ()}
        # PyInstaller's loader is part of the executable.
        if package.name.lower() != "pyinstaller" and bundled.isdisjoint(files.values()):
            continue
        if package.name.lower().replace("-", "_") in _QT_WHEELS:
            licences = _by_name((RESOURCES / "licences").iterdir())
        else:
            licences = {
                "/".join(file.parts[1:]).removeprefix("licenses/"): path
                for file, path in files.items()
                if _LICENCE_NAME.search(str(file)) and file.suffix not in _CODE
            }
        yield f"{package.name}-{package.version}", licences


def _system_packages(bundled: set[Path]) -> Iterator[Component]:
    """Libraries that PyInstaller copied from a Linux system. Only Debian's way of recording them is known."""
    if sys.platform != "linux":
        return
    libraries = [path for path in bundled if path.parts[1] in ("usr", "lib", "lib64") and ".so" in path.suffixes]
    if not shutil.which("dpkg-query"):
        names = ", ".join(sorted(path.name for path in libraries))
        print(f"Before handing the build out, add the licences of: {names}", file=sys.stderr)
        return
    # dpkg may know a file under /lib though it is in /usr/lib.
    patterns = [f"*{str(path).removeprefix('/usr')}" for path in libraries]
    owners = subprocess.run(["dpkg-query", "--search", *patterns], capture_output=True, text=True).stdout
    for package in sorted(set(re.findall(r"^([\w.+-]+):", owners, re.MULTILINE))):
        notice = Path("/usr/share/doc", package, "copyright")
        cited = _SHARED_TEXTS.findall(notice.read_text("utf-8", "replace")) if notice.exists() else []
        yield package, _by_name([notice, *map(Path, cited)])
