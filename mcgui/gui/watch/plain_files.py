"""Opening weights that come without a configuration: other programs' tables, and mcgui's own CSV files."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.features.table import TableSettings
from mcgui.gui.panels.plot_2d import Plot2D
from mcgui.gui.shared.widgets import Chooser, button, column, holder, label, row
from mcgui.gui.shared.workspace import Shell
from mcgui.gui.watch.documents import loaded_document
from mcgui.gui.watch.workspace import Watch
from mcgui.plots.model import Axis, Image, Plot
from mcgui.storage import plain_tables
from mcgui.training.config import Config
from mcgui.training.presets import preset
from mcgui.training.run import Weights

_MAP_SIDE = 200
_BINNING_LABELS = {
    "floor": "Equal bins (floor)",
    "digitize": "np.digitize",
    "digitize-1": "np.digitize(...) - 1",
    "round": "The nearest point (round)",
}


def open_plain(watch: Watch, shell: Shell, path: Path, then: Callable[[], object]) -> None:
    """Open a file of bare numbers as the weights of the run on screen if they fit, and otherwise as a Q-table."""
    shown, config = watch.config, _table_config(watch.config)

    def read() -> Array | tuple[Config, Weights]:
        contents = plain_tables.read_plain(path)
        found = plain_tables.as_weights(path, contents, shown, fastest=None, any_learner=True)
        return found or plain_tables.as_table(path, contents, config)

    def load(fit: Callable[[], tuple[Config, Weights]], what: str) -> None:
        def opened() -> None:
            then()
            shell.notice.tell(f"Opened {path.name} as {what}.")

        watch.load(lambda: loaded_document(*fit(), path), opened)

    def load_table(grid: Array, binning: str) -> None:
        what = f"a table of {grid.shape[0]:,} × {grid.shape[1]:,} bins ({binning}), on {config.variant}"
        load(partial(plain_tables.with_table, path, grid, binning, config, {}), what)

    def arrived(found: Array | tuple[Config, Weights]) -> None:
        if isinstance(found, tuple):
            load(lambda: found, f"weights of {found[0].title()}, on {shown.variant}")
        elif found.ndim == 2:
            OrderDialog(watch.window(), path, found, config, arrived).open()
        elif (suspected := plain_tables.suspected_binning(found, config)) or plain_tables.binning_of(config) != "floor":
            BinningDialog(watch.window(), path, found, config, suspected, partial(load_table, found)).open()
        else:
            load_table(found, "floor")

    shell.jobs.files.start(read, arrived)


def _table_config(shown: Config) -> Config:
    """The settings for a plain table: those on screen if they have a table, and otherwise Gymnasium's track."""
    usual = preset(plain_tables.USUAL_PRESET).config
    if plain_tables.holds_a_table(shown) and "features.bins" in shown.parameters():
        return shown
    if Has.PLANE in shown.offers and shown.env.plane == usual.env.plane:
        return usual.changed({key: value for key, value in shown.flat().items() if key.startswith("env.")})
    return usual


class ReadingsDialog(QDialog):
    """The dialog that asks how to read an ambiguous Q-table file, showing the cost-to-go map of each answer."""

    def __init__(self, parent: QWidget, path: Path, config: Config, question: str, answers: dict[str, str]) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Open {path.name}")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._env, self.answer = config.env, ""
        self.maps = {answer: Plot2D() for answer in answers}
        self.buttons = {answer: button(text, partial(self._choose, answer)) for answer, text in answers.items()}
        for each_map in self.maps.values():
            each_map.setMinimumSize(340, 280)
        cards = [holder(column(self.maps[each], self.buttons[each], margins=(8, 8, 8, 8)), "card") for each in answers]
        self._bottom = row(None, button("Cancel", self.reject))
        layout = column(label(question, wrap=True), row(*cards, gap=12), self._bottom, gap=12, margins=(16, 16, 16, 16))
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def _draw(self, answer: str, grid: Array, binning: str = "floor") -> None:
        """Draw the cost-to-go map that one answer would make of the table."""
        plane, table = self._env.plane, TableSettings.model_construct(bins=grid.shape[:2], binning=binning)
        centres = plane.grid(_MAP_SIDE)
        rows = np.searchsorted(table.edges(plane, 0)[1:-1], centres[..., 0])
        columns = np.searchsorted(table.edges(plane, 1)[1:-1], centres[..., 1])
        ends = zip(self._env.axis_names, plane.low, plane.high, strict=True)
        x, y = (Axis(name.capitalize(), limits=(low, high)) for name, low, high in ends)
        image = Image("Cost-to-go", 0.0 - grid[rows, columns].max(axis=2))
        self.maps[answer].show_plot(Plot("cost-to-go", "Cost-to-go", x, y, [image]))

    def _choose(self, answer: str) -> None:
        self.answer = answer
        self.accept()


class OrderDialog(ReadingsDialog):
    """The dialog that asks for a flat Q-table's numbers of bins, and which axis changes from row to row."""

    def __init__(self, parent: QWidget, path: Path, flat: Array, config: Config, then: Callable[[Array], None]) -> None:
        cells, axes = len(flat), config.env.axis_names
        question = (
            f"The file has {cells:,} rows, one for each cell, and does not say which index changes from row to "
            "row. Here is the cost-to-go under each reading. A trained table shows a smooth hill that is highest in "
            "the valley, at about −0.5, and lowest at the goal on the right."
        )
        super().__init__(
            parent, path, config, question, {axis: f"{axis.capitalize()} changes fastest" for axis in axes}
        )
        counts = [each for each in range(1, math.isqrt(cells) + 1) if cells % each == 0]
        pairs = [(across, cells // across) for across in sorted({*counts, *(cells // count for count in counts)})]
        names = {pair: "{:,} × {:,}".format(*pair) for pair in pairs}
        self.bins = Chooser("Bins")
        likely = plain_tables.likely_bins(cells, config) or pairs[len(pairs) // 2]
        self.bins.offer({name: name for name in names.values()}, names[likely])
        self._bottom.insertLayout(0, row(label("Bins, {} × {}".format(*axes)), self.bins))
        self.bins.setFocus()

        def grid(fastest: str) -> Array:
            return plain_tables.as_grid(flat, pairs[self.bins.currentIndex()], fastest == axes[0])

        def draw() -> None:
            for axis in axes:
                self._draw(axis, grid(axis))

        self.bins.activated.connect(draw)
        self.accepted.connect(lambda: then(grid(self.answer)))
        draw()


class BinningDialog(ReadingsDialog):
    """The dialog that asks by which rule, such as floor or digitize, a loaded Q-table maps states to bins."""

    def __init__(
        self,
        parent: QWidget,
        path: Path,
        grid: Array,
        config: Config,
        suspected: str | None,
        then: Callable[[str], None],
    ) -> None:
        shown = plain_tables.binning_of(config)
        reason = plain_tables.BINNING_SIGNS[suspected] if suspected else f"The table on screen uses {shown}."
        question = (
            f"The file does not say how states are put into bins. {reason} Here is the cost-to-go under each rule. "
            "Choose the one that the table's program uses."
        )
        answers = {rule: _BINNING_LABELS[rule] for rule in ("floor", suspected or shown, shown)}
        super().__init__(parent, path, config, question, answers)
        for rule in answers:
            self._draw(rule, grid, rule)
        self.accepted.connect(lambda: then(self.answer))
