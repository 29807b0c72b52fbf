"""The life of the comparison that is open: replacing and editing it, undo and autosave."""

import re
from dataclasses import replace

from PySide6.QtCore import QObject, QTimer

from mcgui.core.errors import InputError
from mcgui.gui.compare.controller import Controller
from mcgui.gui.compare.documents import ComparisonDocument
from mcgui.gui.shared.documents import SaveState, UndoStack
from mcgui.gui.shared.recent import duration_text
from mcgui.gui.shared.workspace import Shell
from mcgui.storage.history import Entry
from mcgui.storage.saved_runs import PanelChoice
from mcgui.sweeps.comparison import Comparison
from mcgui.sweeps.plan import Sweep

_LONG_RUN_SECONDS = 5  # Runs that have gone on this long are not stopped without a question.


class Desk(QObject):
    """It gives the controller the part on show, and starts no runs. A change returns False if the user declines."""

    def __init__(self, shell: Shell, controller: Controller, parent: QObject) -> None:
        super().__init__(parent)
        self._shell, self._controller = shell, controller
        self._document: ComparisonDocument | None = None
        self._undo: UndoStack[ComparisonDocument] = UndoStack(shell.autosaver.save)
        self._keeping = QTimer(self, interval=250)
        self._keeping.timeout.connect(self._keep_if_due)
        self._keeping.start()
        controller.ended.connect(self.keep)

    @property
    def is_empty(self) -> bool:
        return self._document is None

    @property
    def document(self) -> ComparisonDocument:
        """With the runs that have ended by now."""
        if self._document is None:
            raise InputError("There is no comparison yet. Choose a study, or compare what you are watching.")
        return self._document.holding(self._controller.comparison())

    def last_entry(self) -> Entry | None:
        return next(
            (entry for entry in self._shell.autosaver.history.entries() if entry.about.kind == "comparison"), None
        )

    def replace(self, document: ComparisonDocument) -> bool:
        if not self._may_stop():
            return False
        if self._document:
            self._undo.put(self.document)
        self._take(document)
        return True

    def turn_to(self, part: str) -> bool:
        if not self._may_stop():
            return False
        self._take(replace(self.document, shown=part))
        return True

    def edit(self, sweep: Sweep) -> bool:
        """The runs that fit the new sweep stay."""
        if not self._may_stop():
            return False
        old = self.document
        before = old.parts[old.shown]
        kept = before.results_for(sweep)
        edited = old.holding(Comparison(sweep, kept))
        if len(kept) >= len(before.results):  # It holds all that the old one does, and so takes its place on disk.
            old.hand_over(edited)
        else:
            edited.save_state = SaveState()
        self._undo.put(old)
        self._take(edited)
        return True

    def undo(self, redo: bool) -> bool:
        """It also returns False, and says so, if there is nothing to bring back."""
        if self._document is None:
            self._shell.notice.tell(f"There is nothing to {'redo' if redo else 'undo'}.")
        elif self._may_stop():
            try:
                self._take(self._undo.exchange(self.document, redo=redo))
                return True
            except InputError as error:
                self._shell.notice.tell(str(error))
        return False

    def choose_panels(self, choices: tuple[PanelChoice, ...]) -> None:
        """Note in the document what the plot panels show of the part on screen."""
        if document := self._document:
            document.panels = {**document.panels, document.shown: choices}

    def keep(self) -> None:
        if self._document:
            self._shell.autosaver.save(self.document)

    def long_runs(self) -> str:
        """Words for what stopping now would lose."""
        if (seconds := self._controller.seconds_under_way) < _LONG_RUN_SECONDS:
            return ""
        return f"The runs under way have taken {duration_text(seconds)}, and only runs that end are kept."

    def file_stem(self) -> str:
        document = self.document
        words = re.findall("[a-z0-9]+", document.sweep.heading.lower())
        if document.study:  # A file holds one part.
            return f"{document.study.name}-{document.shown}" if len(document.parts) > 1 else document.study.name
        return "-".join(words[:6]) or "comparison"

    def shut_down(self) -> None:
        self._keeping.stop()

    def _take(self, document: ComparisonDocument) -> None:
        self._document = document
        self._controller.show(document.parts[document.shown])

    def _may_stop(self) -> bool:
        return not (words := self.long_runs()) or self._shell.dialogs.confirm(f"{words} Stop them?")

    def _keep_if_due(self) -> None:
        if self._document and self._shell.autosaver.is_due(self._document.save_state, self._controller.running):
            self.keep()
