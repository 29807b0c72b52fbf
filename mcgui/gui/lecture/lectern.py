"""What stays within reach in a presentation."""

from PySide6.QtWidgets import QFrame

from mcgui.gui.lecture.knobs import Knobs
from mcgui.gui.watch.transport import Toolbar
from mcgui.gui.widgets import column


class Lectern(QFrame):
    """The live parameters above the transport. It borrows the toolbar, so that there is only one."""

    def __init__(self, toolbar: Toolbar) -> None:
        super().__init__()
        self.setObjectName("card")
        self.knobs, self._toolbar = Knobs(), toolbar
        self._layout = column(self.knobs, gap=4, margins=(16, 6, 10, 8))
        self.setLayout(self._layout)
        self.hide()

    def set_presenting(self, presenting: bool) -> None:
        if presenting:
            self._layout.addWidget(self._toolbar.transport)
        else:
            self._toolbar.take_transport_back()
        self.setVisible(presenting)
