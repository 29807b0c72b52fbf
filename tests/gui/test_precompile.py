"""After precompiling, the window needs no other kernel. That shows only in a process that has loaded none before."""

import subprocess
import sys

from mcgui.jit.cache import PACKAGE

# One of each kind of run, of function and of action.
PRESETS = ("sarsa", "fourier", "continuous-actor-critic", "lspi", "baird-tdc", "random-walk")


def use_after_precompiling(names):
    from PySide6.QtWidgets import QApplication

    from mcgui.gui.precompile import compile_preset
    from mcgui.gui.watch.frames import OnScreen
    from mcgui.jit.private_api import _KernelCache
    from mcgui.plots.views import views_for
    from mcgui.training.series import TimeSeries
    from tests.gui.driver import Driver

    sought, load = [], _KernelCache.load_overload
    _KernelCache.load_overload = lambda self, *arguments: sought.append(self._name) or load(self, *arguments)
    _application = QApplication(["mcgui"])
    for name in names:
        compile_preset(name)
        assert name != names[0] or "mcgui.training.loop.advance" in sought
        sought.clear()
        app = Driver(name)
        worker, views = app.watch.worker, tuple(view.key for view in views_for(app.frame.config))
        app.press("I", "Right")
        worker.show(OnScreen(views, inspector=True, ghost=True, pointer=(-0.5, 0.0)))
        worker.send(lambda session: session.step())
        worker.send(lambda session: session.timeline.advance(2 if session.run.has_slow_steps else 5000))
        if app.frame.episode:
            worker.send(lambda session: session.pin(TimeSeries(state=(-0.5, 0.0))))
        worker.send(lambda session: session.seek(1))
        worker.send(lambda session: session.run.metrics())
        app.settle()
        assert app.frame.head > 2 and not app.problems, (name, app.problems)
        app.close()
        assert not sought, (name, sought)


def test_nothing_compiles_after_precompiling():
    subprocess.run([sys.executable, "-m", "tests.gui.test_precompile", *PRESETS], cwd=PACKAGE.parent, check=True)


if __name__ == "__main__":
    use_after_precompiling(sys.argv[1:])
