"""Reading a lecture's files, and getting its scenes ready to be shown. It needs no window."""

from collections.abc import Sequence
from pathlib import Path

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.gui.shared.jobs import JobQueue, is_cancelled
from mcgui.gui.watch.documents import RunDocument, open_document
from mcgui.gui.watch.frames import FrameBuilder, OnScreen
from mcgui.gui.watch.optima import Optima
from mcgui.gui.watch.session import LectureScene, Session
from mcgui.plots.views import first_views, views_for
from mcgui.storage.configs import is_comparison, is_file_name, is_plain
from mcgui.students.describing import ProgramFile, with_program
from mcgui.students.options import require_options
from mcgui.students.programs import agent_name, needs_program
from mcgui.students.snapshots import is_program_file
from mcgui.training.config import Config


def read_scenes(sources: Sequence[str | Path]) -> tuple[list[LectureScene], str]:
    """The scenes of these files or presets, and one message about those that were left out. Raises if all were."""
    scenes, problems = [], []
    for source in sources:
        try:
            path = Path(source)
            if is_program_file(source) or (is_file_name(source) and (is_plain(path) or is_comparison(path))):
                raise InputError(f"{path.name} is not a saved run, so it cannot be a scene. Open it by itself.")
            scenes.append(LectureScene(source, open_document(source)))
        except InputError as error:
            problems.append(str(error))
    if not scenes:
        raise InputError(" ".join(problems))
    return scenes, f"Opened {len(scenes)} of {len(sources)} scenes. {' '.join(problems)}" if problems else ""


def load_program(scenes: Sequence[LectureScene], file: str | ProgramFile) -> None:
    """Load a program that the user has named, so that the scenes which were made with it can run."""
    configs = [config for scene in scenes for config in _configs(scene.document)]
    its_own = [config for config in configs if needs_program(config) and config.program_name == agent_name(file)]
    for config in its_own:
        require_options(config, file)
        with_program(config, file)
    if all(map(needs_program, its_own)):
        raise InputError(f"No scene was made with {agent_name(file)} as it is now. Leave out --agent.")


def _configs(document: RunDocument) -> list[Config]:
    """The configuration of a run, and that of its rival if it has one."""
    return [document.timeline.config, *([document.rival.learner] if document.rival else [])]


def warm_up(document: RunDocument, queue: JobQueue) -> None:
    """Prepare a lecture's scene in the background, by compiling its code and computing its first plots."""
    configs = _configs(document)
    if any(Has.OWN_CODE in each.offers for each in configs):  # A user's program runs only when they ask for it.
        return
    session = Session(document, is_cancelled, lambda _: None, queue.start)
    wanted = {*first_views(configs[0]), *(panel.view for panel in document.panels)}
    views = tuple(view.key for view in views_for(configs[0]) if view.key in wanted)
    frame_builder = FrameBuilder(session, Optima(queue, bool))
    frame_builder.show(
        OnScreen(views, inspector=bool(document.arrangement and document.arrangement.inspector), learned=True)
    )
    session.prepare()
    session.move_rival()
    session.explain_saved_step(is_cancelled)
    frame_builder.frame(0, fresh=True)
