"""The captions, tables and plots that a run or a comparison gives the "For a paper…" dialog."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from mcgui.gui.shared.figure_dialog import TableOption, Tables
from mcgui.plots.captions import settings_in_words, settings_table
from mcgui.plots.model import Plot
from mcgui.storage.tables import PaperTable
from mcgui.sweeps.comparison import Comparison
from mcgui.sweeps.paper_tables import chosen_columns, key_across, results_table, table_label
from mcgui.sweeps.plan import NO_GRID
from mcgui.training.config import Config


@dataclass(frozen=True)
class PaperContents:
    """What the "For a paper…" dialog offers of a run or a comparison, besides the plots on screen."""

    settings: str = ""  # In words, for the caption.
    tables: Tables = field(default_factory=dict)
    plots: Sequence[Plot] = ()  # Besides those on screen.
    heading: str = ""


def run_for_paper(config: Config, plots: Sequence[Plot], from_weights: bool) -> PaperContents:
    """A run's settings, as a sentence and as a table, with its plots."""
    words = settings_in_words([config])
    if from_weights:
        words += " The run began from loaded weights."
    table = PaperTable(settings_table([config]), "The settings at the start of the run.")
    return PaperContents(words, {"Settings": TableOption(lambda _: table)}, plots)


def _comparison_in_words(comparison: Comparison) -> str:
    """A comparison's settings as sentences for a caption."""
    words = settings_in_words([cell.config for cell in comparison.sweep.cells], comparison.sweep.runs)
    return words if comparison.complete else f"{words} Not all of these runs have ended."


def _results_option(comparison: Comparison, across: str, reference: int | None) -> TableOption:
    """The export dialog's option for a comparison's results table, with this varied key across its columns."""
    spec = comparison.sweep.table.model_copy(update={"across": across})

    def make(columns: tuple[str, ...]) -> PaperTable:
        return results_table(comparison, spec.model_copy(update={"columns": columns}), reference)

    return TableOption(make, chosen_columns(comparison.sweep, spec))


def comparison_for_paper(comparison: Comparison, reference: int | None = None) -> PaperContents:
    """A comparison's settings in words, and its tables: a grid for each key across, a list, and the settings."""
    sweep = comparison.sweep
    layouts = dict.fromkeys(
        [sweep.table.across or key_across(sweep), *(sweep.axes if len(sweep.axes) > 1 else ()), NO_GRID]
    )
    names = {key: "List" if key == NO_GRID else f"Grid, with {sweep.caption(key)} across" for key in layouts}
    tables = {name: _results_option(comparison, key, reference) for key, name in names.items()}
    settings = PaperTable(
        settings_table(sweep.configs), f"{sweep.heading}: the settings.", table_label(sweep, "settings")
    )
    tables["Settings"] = TableOption(lambda _: settings)
    return PaperContents(_comparison_in_words(comparison), tables, heading=sweep.heading)
