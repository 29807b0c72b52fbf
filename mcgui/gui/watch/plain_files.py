"""Opening weights that come without a configuration: other programs' tables, and mcgui's own CSV files."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QPushButton, QWidget

from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.gui.panels.flat_plot import FlatPlot
from mcgui.gui.shared.widgets import Chooser, button, column, holder, label, row
from mcgui.gui.shared.workspace import Shell
from mcgui.gui.watch.opening import loaded_document
from mcgui.gui.watch.workspace import Watch
from mcgui.plots.model import Axis, Image, Plot
from mcgui.storage.fitting import USUAL_PRESET, holds_a_table, is_own, likely_bins, own_weights, with_table
from mcgui.storage.plain_tables import Bins, PlainTable, read_plain
from mcgui.storage.sheets import Sheet
from mcgui.training.config import Config
from mcgui.training.presets import preset
from mcgui.training.run import Weights

_MAP_SIDE = 200


def open_plain(watch: Watch, shell: Shell, path: Path, then: Callable[[], Any]) -> None:
    shown, config = watch.config, _host(watch.config)

    def read() -> PlainTable | Weights:
        contents = read_plain(path)
        if isinstance(contents, Sheet) and is_own(contents, config):
            return own_weights(path, contents, shown)
        return PlainTable.of(path, contents, config.env.action_names)

    def load(fit: Callable[[], tuple[Config, Weights]], what: str) -> None:
        def opened(_: Any) -> None:
            then()
            shell.notice.tell(f"Opened {path.name} as {what}.")

        watch.worker.send(lambda session: session.open(loaded_document(*fit(), path)), opened)

    def load_table(values: Array) -> None:
        what = f"a table of {values.shape[0]:,} × {values.shape[1]:,} bins, on {config.variant}"
        load(partial(with_table, path, values, config, {}), what)

    def arrived(found: PlainTable | Weights) -> None:
        if not isinstance(found, PlainTable):
            load(lambda: (shown, found), f"weights of {shown.title()}, on {shown.variant}")
        elif found.is_flat:
            OrderDialog(watch.window(), found, config, load_table).open()
        else:
            load_table(found.values)

    shell.jobs.files.start(read, arrived)


def _host(shown: Config) -> Config:
    """A table's cells divide some track. Unless a table is on screen, that is taken to be Gymnasium's."""
    usual = preset(USUAL_PRESET).config
    if holds_a_table(shown) and "features.bins" in shown.parameters():
        return shown
    if Has.PLANE in shown.offers and shown.env.plane == usual.env.plane:
        return usual.changed({key: value for key, value in shown.flat().items() if key.startswith("env.")})
    return usual


class OrderDialog(QDialog):
    """Both readings of a flat table, side by side."""

    def __init__(self, parent: QWidget, table: PlainTable, config: Config, chosen: Callable[[Array], Any]) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Open {table.path.name}")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._table, self._config, self._chosen = table, config, chosen
        counts = [each for each in range(1, math.isqrt(table.cells) + 1) if table.cells % each == 0]
        pairs = [(across, table.cells // across) for across in sorted({*counts, *(table.cells // c for c in counts)})]
        self.bins, self.maps = Chooser("Bins"), (FlatPlot(), FlatPlot())
        self._pairs = {f"{across:,} × {up:,}": (across, up) for across, up in pairs}
        likely = likely_bins(table, config) or pairs[len(pairs) // 2]
        self.bins.offer({name: name for name in self._pairs}, list(self._pairs)[pairs.index(likely)])
        self.bins.activated.connect(self._draw)
        self.buttons: dict[str, QPushButton] = {}
        cards = []
        for index, name in enumerate(config.env.axis_names):
            self.buttons[name] = button(f"{name.capitalize()} changes fastest", partial(self._choose, index == 0))
            self.buttons[name].setAutoDefault(False)
            self.maps[index].setMinimumSize(340, 280)
            cards.append(holder(column(self.maps[index], self.buttons[name], margins=(8, 8, 8, 8)), "card"))
        question = label(
            f"The file has {table.cells:,} rows, one for each cell, and does not say which index changes from row to "
            "row. Here is the cost-to-go under each reading. A trained table shows a smooth hill that is highest in "
            "the valley, at about −0.5, and lowest at the goal on the right.",
            wrap=True,
        )
        cancel = button("Cancel", self.reject)
        cancel.setAutoDefault(False)
        bottom = row(label("Bins, {} × {}".format(*config.env.axis_names)), self.bins, None, cancel)
        layout = column(question, row(*cards, gap=12), bottom, gap=12, margins=(16, 16, 16, 16))
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.bins.setFocus()
        self._draw()

    @property
    def _bins(self) -> Bins:
        return self._pairs[self.bins.currentData()]

    def _draw(self) -> None:
        env = self._config.env
        ends = zip(env.axis_names, env.plane.low, env.plane.high, strict=True)
        x, y = (Axis(name.capitalize(), limits=(low, high)) for name, low, high in ends)
        for index, panel in enumerate(self.maps):
            grid = self._table.grid(self._bins, index == 0)
            thinned = grid[np.ix_(*(np.linspace(0, n - 1, min(n, _MAP_SIDE)).astype(int) for n in self._bins))]
            panel.show_plot(Plot("cost-to-go", "Cost-to-go", x, y, [Image("Cost-to-go", -thinned.max(axis=2))]))

    def _choose(self, first_is_fastest: bool) -> None:
        self._chosen(self._table.grid(self._bins, first_is_fastest))
        self.accept()
