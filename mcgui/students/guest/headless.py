"""Stubs for windows and notebook displays, so that a user's program runs to its end unattended."""

from __future__ import annotations

import builtins
import importlib.util
import sys
import warnings
from types import ModuleType

from .imports import after_import, alias, patch


def nothing(*arguments: object, **keywords: object) -> None:
    """Do nothing. It replaces functions that would display something or wait for the user."""


class _Anything:
    """A stub for IPython's display objects, which accepts any call and has any attribute."""

    def __init__(self, *arguments: object, **keywords: object) -> None: ...

    def __call__(self, *arguments: object, **keywords: object) -> _Anything:
        return self

    def __getattr__(self, name: str) -> _Anything:
        if name.startswith("__"):
            raise AttributeError(name)
        return self


def never_wait() -> None:
    """Stop matplotlib and OpenCV from opening windows. Pictures can still be saved."""
    warnings.filterwarnings("ignore", ".*non-(interactive|GUI)")
    after_import("matplotlib", lambda matplotlib: patch(matplotlib, use=nothing))
    after_import("matplotlib.pyplot", _never_show)
    after_import("cv2", lambda cv2: patch(cv2, imshow=nothing, destroyAllWindows=nothing, waitKey=lambda *_: -1))
    after_import("pyvirtualdisplay", lambda module: patch(module, Display=_Anything))


def _never_show(pyplot: ModuleType) -> None:
    """Make pyplot's functions that wait for the user return at once."""

    def show(*arguments: object, block: bool | None = None) -> None:
        if block or (block is None and not pyplot.isinteractive()):  # The user would have closed the windows.
            pyplot.close("all")

    patch(pyplot, show=show, pause=nothing, waitforbuttonpress=nothing)


def stand_in_for_jupyter() -> None:
    """Give a notebook's code the names that Jupyter would, and progress bars that need no widgets."""
    patch(builtins, display=nothing, get_ipython=_Anything)
    alias("tqdm.notebook", "tqdm.std")
    after_import("tqdm", lambda tqdm: patch(tqdm, tqdm_notebook=tqdm.tqdm, tnrange=tqdm.trange))
    after_import("IPython.display", lambda display: patch(display, Video=_Anything))  # No video is made to show.
    if importlib.util.find_spec("IPython") is None:
        display, package = ModuleType("IPython.display"), ModuleType("IPython")
        patch(display, __getattr__=_Anything().__getattr__)
        # matplotlib asks IPython for its version and its shell.
        patch(package, display=display, get_ipython=nothing, version_info=(9, 0), __path__=[])
        sys.modules.update({"IPython": package, "IPython.display": display})
