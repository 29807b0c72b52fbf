"""Going through all that the window does with a preset, unseen, so that nothing is left to compile."""

from mcgui.analysis.diagnoses.yardsticks import possible_values
from mcgui.core.capabilities import Has
from mcgui.gui.shared.jobs import JobQueue
from mcgui.gui.watch.frames import Framer, OnScreen
from mcgui.gui.watch.opening import open_document
from mcgui.gui.watch.optima import Optima
from mcgui.gui.watch.session import Session
from mcgui.plots.views import views_for
from mcgui.training.presets import presets


def rehearse(name: str) -> None:
    """It drives the window's own session and frames, so a new view or learner is covered without being listed."""
    session, queue = Session(open_document(name), lambda: False, lambda _: None), JobQueue("optimum")
    config, optima = session.run.config, Optima(queue, bool)
    framer = Framer(session, optima)
    framer.show(OnScreen(tuple(view.key for view in views_for(config)), inspector=True, ghost=True))
    try:
        session.prepare()
        if Has.MODEL in config.offers:
            optima.of(config)
            queue.wait()
            possible_values(config.env, config.learner.discount)  # Diagnoses ask for it only later in a run.
        for act in (session.step, session.step, session.step_back):
            act()
            framer.frame(0, fresh=True)
        session.run.metrics()
    finally:
        queue.shut_down()


def are_rehearsed() -> bool:
    """Whether all presets' kernels are there for this processor, as the standalone's are from the start."""
    from mcgui.jit.cache import read_compiled

    return read_compiled(*_note()) is not None


def note_rehearsed() -> None:
    from mcgui.jit.cache import write_compiled

    write_compiled(*_note(), b"")


def _note() -> tuple[str, object]:
    """It lies among the kernels, and so goes when they do."""
    return "presets", [each.keys for each in presets().values()]
