"""The disk cache of optima: plain arrays, in a file named by the problem, the discount and the sources."""

import contextlib
import hashlib
import io
from pathlib import Path

import numpy as np

from mcgui.core.records import Array, save_arrays
from mcgui.envs.base import ProblemSettings
from mcgui.folders import cache_folder, read_checked, write_checked

MOST_KEPT = 24  # Of under 3 MB each. Those used longest ago make way.


def recall(env: ProblemSettings, discount: float) -> dict[str, Array] | None:
    path = _path(env, discount)
    if path is None or (content := read_checked(path)) is None:
        return None
    with contextlib.suppress(OSError):
        path.touch()
    with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
        return dict(arrays)


def keep(env: ProblemSettings, discount: float, arrays: dict[str, Array]) -> None:
    if path := _path(env, discount):
        content = io.BytesIO()
        save_arrays(content, arrays)
        write_checked(path, content.getvalue())
        with contextlib.suppress(OSError):
            for old in sorted(path.parent.iterdir(), key=lambda each: each.stat().st_mtime)[:-MOST_KEPT]:
                old.unlink()


def _path(env: ProblemSettings, discount: float) -> Path | None:
    """None for a problem from outside the package, whose source may change unnoticed."""
    from mcgui.jit.cache import source_stamp

    if not type(env).__module__.startswith("mcgui."):
        return None
    key = f"{source_stamp()} {type(env)} {env.values()} {float(discount)}"
    return cache_folder() / "optima" / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.optimum"
