"""What stays within reach in a presentation."""

from PySide6.QtCore import QCoreApplication, QEvent
from PySide6.QtWidgets import QFrame

from mcgui.gui.lecture.knobs import Knobs
from mcgui.gui.lecture.slide import Slide
from mcgui.gui.shared.widgets import column, row
from mcgui.gui.watch.stage import Stage
from mcgui.gui.watch.transport import Toolbar


class Lectern(QFrame):
    """The live parameters above the transport. It borrows the toolbar, so that there is only one."""

    def __init__(self, toolbar: Toolbar, stage: Stage) -> None:
        super().__init__()
        self.setObjectName("card")
        self.knobs, self.slide, self._toolbar = Knobs(), Slide(stage), toolbar
        top = row(self.knobs, column(self.knobs.more, self.slide.button, gap=0), gap=20)
        top.setStretch(0, 1)
        self._layout = column(top, gap=4, margins=(16, 6, 10, 8))
        self.setLayout(self._layout)
        self.hide()

    def set_presenting(self, presenting: bool) -> None:
        """Room is made before it is taken, or the window would grow."""
        if presenting:
            self.slide.set_presenting(True)
            QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
            self._layout.addWidget(self._toolbar.transport)
            self.show()
        else:
            self.hide()
            self._toolbar.take_transport_back()
            self.slide.set_presenting(False)
