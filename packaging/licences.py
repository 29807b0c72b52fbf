"""Gathering the licences of all that the standalone folder holds. It runs in the build's environment."""

import json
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
_MICROSOFT_RUNTIME = ("msvcp140", "vcruntime140", "vcomp140", "concrt140")
_LIBRARY_ENDINGS = {".so", ".dll", ".dylib"}
_SHARED_TEXTS = re.compile(r"/usr/share/common-licenses/[\w.+-]*\w")

# A component's name, and each of its licence files by the name that it gets in the bundle.
Component = tuple[str, dict[str, Path]]


def write_licences(folder: Path, sources: Iterable[Path]) -> None:
    """A folder for each component that one of these bundled files came from. Each finder removes those it knows."""
    unclaimed = {path.resolve() for path in sources}
    finders = (_own_components, _python_packages, _conda_packages, _debian_packages, _python)
    for name, files in (component for find in finders for component in find(unclaimed)):
        if not files:
            sys.exit(f"{name} is in the bundle, but its licence was not found.")
        for relative, source in files.items():
            (folder / name / relative).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / name / relative)
    if unknown := sorted(path.name for path in _libraries(unclaimed)):
        print(f"Before handing the build out, add the licences of: {', '.join(unknown)}", file=sys.stderr)


def _by_name(paths: Iterable[Path]) -> dict[str, Path]:
    return {path.name: path for path in paths if path.is_file()}


def _libraries(paths: Iterable[Path]) -> list[Path]:
    return [path for path in paths if _LIBRARY_ENDINGS.intersection(map(str.lower, path.suffixes))]


def _claim(unclaimed: set[Path], paths: Iterable[Path]) -> bool:
    claimed = unclaimed.intersection(paths)
    unclaimed -= claimed
    return bool(claimed)


def _own_components(unclaimed: set[Path]) -> Iterator[Component]:
    yield "Inter-font", _by_name([ROOT / "mcgui" / "plots" / "fonts" / "LICENSE.txt"])
    # Several wheels carry a copy, and no notice for it.
    if any(path.name.lower().startswith(_MICROSOFT_RUNTIME) for path in unclaimed):
        yield "Microsoft-runtime", {"NOTICE.txt": RESOURCES / "microsoft-runtime.txt"}


def _python_packages(unclaimed: set[Path]) -> Iterator[Component]:
    for package in metadata.distributions():
        files = {file: Path(str(package.locate_file(file))).resolve() for file in package.files or ()}
        # PyInstaller's loader is part of the executable.
        if not _claim(unclaimed, files.values()) and package.name.lower() != "pyinstaller":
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


def _conda_packages(unclaimed: set[Path]) -> Iterator[Component]:
    """conda's Python has its libraries as separate packages, whose licences stay in conda's package cache."""
    for path in sorted(Path(sys.base_prefix, "conda-meta").glob("*.json")):
        record = json.loads(path.read_text("utf-8"))
        files = (Path(sys.base_prefix, name).resolve() for name in record["files"])
        if record["name"] == "python" or not _claim(unclaimed, files):
            continue
        info = Path(record["link"]["source"], "info")
        if not info.is_dir():
            sys.exit(f"The licence of {record['name']} was in {info}, which is gone. Install it again with conda.")
        texts = (info / "licenses").rglob("*")
        licences = {each.relative_to(info / "licenses").as_posix(): each for each in texts if each.is_file()}
        # A package with no text, such as SQLite, names its terms in its description.
        yield f"{record['name']}-{record['version']}", licences or _by_name([info / "about.json"])


def _python(unclaimed: set[Path]) -> Iterator[Component]:
    """On Windows, Python's licence file also covers the DLLs that come with it."""
    home = Path(sys.base_prefix).resolve()
    library = Path(sysconfig.get_path("stdlib")).resolve()
    _claim(unclaimed, (path for path in unclaimed if path.parent in (home, home / "DLLs", library / "lib-dynload")))
    _claim(unclaimed, (path for path in unclaimed if path.name.startswith("libpython")))
    places = (library / "LICENSE.txt", home / "LICENSE.txt", home / "LICENSE_PYTHON.txt")
    yield f"Python-{platform.python_version()}", _by_name(places)


def _debian_packages(unclaimed: set[Path]) -> Iterator[Component]:
    """Libraries that PyInstaller copied from a Linux system. Only Debian's way of recording them is known."""
    libraries = [path for path in _libraries(unclaimed) if path.parts[1] in ("usr", "lib", "lib64")]
    if not libraries or not shutil.which("dpkg-query"):
        return
    # dpkg may know a file under /lib though it is in /usr/lib.
    endings = {path: str(path).removeprefix("/usr") for path in libraries}
    command = ["dpkg-query", "--search", *(f"*{ending}" for ending in endings.values())]
    owners = subprocess.run(command, capture_output=True, encoding="utf-8").stdout
    _claim(unclaimed, (path for path in libraries if f"{endings[path]}\n" in owners))
    for package in sorted(set(re.findall(r"^([\w.+-]+):", owners, re.MULTILINE))):
        notice = Path("/usr/share/doc", package, "copyright")
        cited = _SHARED_TEXTS.findall(notice.read_text("utf-8", "replace")) if notice.exists() else []
        yield package, _by_name([notice, *map(Path, cited)])
