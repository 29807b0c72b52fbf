"""Compiling every preset's kernels for the standalone. As a script, it does so for numba's processor."""

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from mcgui.jit.cache import Processor, common_processors, this_computer
from mcgui.training.presets import presets


def compile_kernels(folder: Path) -> None:
    """Kernels are compiled by running them, so only for the common processors whose code this computer can run."""
    processors = common_processors(*this_computer())
    print("Compiling kernels for", ", ".join(each.name for each in processors) or "no processor", flush=True)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with ThreadPoolExecutor() as pool:
        list(pool.map(partial(_compile_for, folder), processors))


def _compile_for(folder: Path, processor: Processor) -> None:
    with tempfile.TemporaryDirectory() as home:
        plain = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
        own = {"MCGUI_HOME": home, "NUMBA_CPU_NAME": processor.name, "NUMBA_CPU_FEATURES": processor.features}
        subprocess.run([sys.executable, "-P", __file__], env=plain | own, check=True)
        shutil.copytree(Path(home, "cache", "kernels"), folder, dirs_exist_ok=True)


if __name__ == "__main__":
    from mcgui.gui.precompile import compile_preset, mark_presets_compiled  # It loads Qt, which PyInstaller need not.

    for name in presets():
        compile_preset(name)
    mark_presets_compiled()
