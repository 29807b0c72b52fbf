"""Saving the watched run to the user's file, while it goes on."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from mcgui.gui.shared.jobs import JobQueue
from mcgui.gui.watch.session import Session
from mcgui.gui.watch.worker import Worker
from mcgui.storage.saved_runs import write_run


def save_run(worker: Worker, files: JobQueue, path: Path, then: Callable[[], Any]) -> None:
    def gather(session: Session) -> Any:
        document = session.document
        return document, document.slot, document.version, document.captured()

    def write(gathered: Any) -> None:
        document, slot, version, contents = gathered

        def name_it(session: Session) -> None:
            heir = session.document if session.document.slot is slot else document
            heir.saved_path = path

        def written(_: None) -> None:
            slot.elsewhere = version
            worker.adjust(name_it)
            then()

        files.start(lambda: write_run(path, contents), written)

    worker.send(gather, write)
