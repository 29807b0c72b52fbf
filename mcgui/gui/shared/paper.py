"""The captions, tables and plots that a run or a comparison gives the "For a paper…" dialog."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from mcgui.gui.shared.figure_dialog import Tables
from mcgui.plots.captions import settings_in_words, settings_table
from mcgui.plots.model import Plot
from mcgui.storage.tables import Table
from mcgui.sweeps.comparison import Comparison
from mcgui.sweeps.summary import findings, readable_summary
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
    return PaperContents(
        words, {"Settings": (settings_table([config]), "The settings at the start of the run.")}, plots
    )


def _comparison_in_words(comparison: Comparison) -> str:
    """A comparison's settings as sentences for a caption."""
    words = settings_in_words([cell.config for cell in comparison.sweep.cells], comparison.sweep.runs)
    return words if comparison.complete else f"{words} Not all of these runs have ended."


def summary_table(comparison: Comparison, reference: int | None) -> tuple[Table, str]:
    """A comparison's summary table and its caption. Differences are measured from the `reference` cell."""
    subject = f"{comparison.sweep.heading}. {comparison.standings().measure.label}."
    caption = " ".join([subject, *findings(comparison), _comparison_in_words(comparison)])
    return readable_summary(comparison, reference=reference), caption


def comparison_for_paper(comparison: Comparison, reference: int | None = None) -> PaperContents:
    """A comparison's settings in words, with its tables of results and of settings."""
    sweep = comparison.sweep
    configs = [cell.config for cell in sweep.cells]
    tables = {
        f"Summary: {sweep.heading}": summary_table(comparison, reference),
        f"Settings: {sweep.heading}": (settings_table(configs), f"{sweep.heading}: the settings."),
    }
    return PaperContents(_comparison_in_words(comparison), tables, heading=sweep.heading)
