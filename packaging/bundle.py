"""The standalone folder and its archive: where they are, and how they are put together."""

import platform
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from environment import ROOT, isolated_variables, prepare, pyproject, require_qt_libraries

VERSION = pyproject()["project"]["version"]
RESOURCES = ROOT / "resources"
ICON = RESOURCES / "mcgui.png"
FOLDER = ROOT / "dist" / "mcgui"
EXECUTABLE_NAME = "mcgui.exe" if sys.platform == "win32" else "mcgui"
_SYSTEM = {"win32": "windows", "darwin": "macos"}.get(sys.platform, sys.platform)
_ENDING = "zip" if sys.platform == "win32" else "tar.gz"
ARCHIVE = FOLDER.with_name(f"mcgui-{VERSION}-{_SYSTEM}-{platform.machine().lower()}.{_ENDING}")


def build() -> None:
    require_qt_libraries(x11=True)  # PyInstaller would only warn, and leave them out.
    if sys.platform == "linux" and not shutil.which("objdump"):
        sys.exit("PyInstaller needs objdump. On Debian or Ubuntu, run:\n  sudo apt-get install binutils")
    # An environment of its own, or PyInstaller would bundle whatever the tests installed.
    python = prepare(["build"], name="build-venv")
    ARCHIVE.unlink(missing_ok=True)
    _freeze(python)
    _add_desktop_files()
    _write_archive()
    print(f"{FOLDER / EXECUTABLE_NAME} ({mebibytes(FOLDER):.0f} MiB in all)")
    print(f"{ARCHIVE} ({mebibytes(ARCHIVE):.0f} MiB)")


def mebibytes(path: Path) -> float:
    return sum(each.lstat().st_size for each in (path, *path.rglob("*"))) / 2**20


def _freeze(python: Path) -> None:
    scripts = ROOT / "packaging"
    command = [str(python), "-P", "-m", "PyInstaller", "--noconfirm", "--clean", str(scripts / "mcgui.spec")]
    if subprocess.run(command, cwd=ROOT, env=isolated_variables() | {"PYTHONPATH": str(scripts)}).returncode:
        sys.exit("PyInstaller failed; it gives the reason above.")


def _add_desktop_files() -> None:
    if sys.platform == "linux":
        for path in (ICON, RESOURCES / "mcgui.desktop", RESOURCES / "add-to-menu.sh"):
            shutil.copy(path, FOLDER)
    elif sys.platform == "darwin":  # The application bundle has its own copy of everything.
        shutil.rmtree(FOLDER / "_internal")
        (FOLDER / EXECUTABLE_NAME).unlink()
        FOLDER.with_suffix(".app").rename(FOLDER / "mcgui.app")
        (FOLDER / EXECUTABLE_NAME).symlink_to("mcgui.app/Contents/MacOS/mcgui")


def _write_archive() -> None:
    if ARCHIVE.suffix == ".zip":
        shutil.make_archive(str(ARCHIVE.with_suffix("")), "zip", FOLDER.parent, FOLDER.name)
        return
    with tarfile.open(ARCHIVE, "w:gz", compresslevel=6) as archive:
        archive.add(FOLDER, FOLDER.name, filter=_for_anyone)


def _for_anyone(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """The builder's account and umask stay out of the archive."""
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    member.mode = 0o755 if member.mode & 0o100 else 0o644
    return member
