"""What goes into the standalone folder. Run it through build.py."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

from PyInstaller.building.api import COLLECT, EXE, PYZ
from PyInstaller.building.build_main import Analysis
from PyInstaller.building.osx import BUNDLE
from PyInstaller.depend.bindepend import get_imports
from PyInstaller.utils.hooks import collect_data_files, collect_submodules

from bundle import FOLDER, ICON, VERSION
from environment import ROOT
from kernels import compile_kernels
from licences import write_licences
from manual import manual_files
from mcgui.students.guests import LENT_PACKAGES
from student_modules import STUDENT_MODULES

# The window needs no others, and some would bring in all of GTK or QML.
QT_PLUGINS = (
    "platforms/*xcb*", "platforms/*wayland*", "platforms/*offscreen*", "platforms/*windows*", "platforms/*cocoa*",
    "iconengines/*", "imageformats/*svg*", "platformthemes/*portal*", "platforminputcontexts/*compose*",
    "platforminputcontexts/*ibus*", "wayland-decoration-client/*", "wayland-shell-integration/*xdg-shell*",
)  # fmt: skip
UNUSED_MODULES = [
    "dask", "distributed", "pip", "setuptools", "pkg_resources", "readline", "tkinter", "PIL.AvifImagePlugin",
    "PIL._avif", "PySide6.QtNetwork", "pyqtgraph.opengl",
]  # fmt: skip


def is_unused_qt_file(name: str) -> bool:
    path = Path(name)
    unused_plugin = "plugins" in path.parts and not any(path.match(pattern) for pattern in QT_PLUGINS)
    software_opengl = path.name == "opengl32sw.dll"  # Nothing is drawn with OpenGL, and it comes with no licence.
    return path.parts[0] == "PySide6" and (unused_plugin or software_opengl or "translations" in path.parts)


def without_orphans(binaries: list[tuple[str, str, str]]) -> list[tuple[str, str, str]]:
    """Leave out the Linux libraries that only the unused plugins linked to."""
    libraries = {
        Path(name).name: source
        for name, source, kind in binaries
        if kind == "BINARY" and Path(name).parent.as_posix() in (".", "PySide6/Qt/lib") and "libpython" not in name
    }
    waiting = [source for name, source, _ in binaries if Path(name).name not in libraries]
    while waiting:
        waiting += [libraries.pop(needed) for needed, _ in get_imports(waiting.pop()) if needed in libraries]
    return [entry for entry in binaries if Path(entry[0]).name not in libraries]


if sys.platform == "win32":
    import pefile

    # It collects garbage after each library that it reads, which adds minutes to PyInstaller's search of Qt's plugins.
    pefile.gc = SimpleNamespace(collect=lambda: None)

KERNELS = ROOT / "build" / "kernels"
compiling = ThreadPoolExecutor().submit(compile_kernels, KERNELS)  # Meanwhile, since both take minutes.
analysis = Analysis(
    [str(ROOT / "packaging" / "frozen_main.py")],
    pathex=[str(ROOT)],
    datas=[*collect_data_files("mcgui"), *((str(path), str(place.parent)) for place, path in manual_files().items())],
    # Learners and features are found by scanning, which PyInstaller cannot follow.
    hiddenimports=[
        *collect_submodules("mcgui", filter=lambda name: name != "mcgui.__main__"),
        *(name for package in LENT_PACKAGES for name in collect_submodules(package, on_error="ignore")),
        *STUDENT_MODULES,
    ],
    hooksconfig={"matplotlib": {"backends": ["Agg", "SVG", "PDF"]}},
    excludes=UNUSED_MODULES,
    # The kernel cache is named by a hash of the sources, and a user's own Python imports the lent packages from theirs.
    module_collection_mode=dict.fromkeys(["mcgui", *LENT_PACKAGES], "pyz+py"),
)
binaries = [entry for entry in analysis.binaries if not is_unused_qt_file(entry[0])]
datas = [entry for entry in analysis.datas if not is_unused_qt_file(entry[0])]
if sys.platform == "linux":
    binaries = without_orphans(binaries)
    kept = {Path(name).name for name, _, _ in binaries}
    datas = [(name, source, kind) for name, source, kind in datas if kind != "SYMLINK" or Path(source).name in kept]

executable = EXE(
    PYZ(analysis.pure),
    analysis.scripts,
    [
        ("X utf8", None, "OPTION"),  # Results have Greek letters, whatever the locale.
        ("hash_seed=0", None, "OPTION"),  # Users' programs must repeat, and the executable ignores PYTHONHASHSEED.
    ],
    name="mcgui",
    exclude_binaries=True,
    icon=None if sys.platform == "linux" else str(ICON),
    # One program serves both uses. On Windows it hides a console that was opened only for it.
    console=sys.platform != "darwin",
    hide_console="hide-early" if sys.platform == "win32" else None,
)
compiling.result()
kernels = [(str("mcgui" / path.relative_to(KERNELS.parent)), str(path), "DATA") for path in KERNELS.glob("*/*")]
# One folder, not one file: unpacking at each launch would take two seconds.
folder = COLLECT(executable, binaries, datas, kernels, name=FOLDER.name)
if sys.platform == "linux":
    # Only Python's own library: PyInstaller's `strip` can also break the patched libraries that come with numpy.
    for library in FOLDER.glob("_internal/libpython*"):
        subprocess.run(["strip", "--strip-debug", library], check=True)
if sys.platform == "darwin":
    BUNDLE(folder, name="mcgui.app", icon=str(ICON), version=VERSION, bundle_identifier="mcgui")

sources = [source for _, source, kind in (*analysis.pure, *binaries, *datas) if source and kind != "SYMLINK"]
write_licences(FOLDER / "licences", map(Path, sources))
