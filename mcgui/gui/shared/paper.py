"""What a run and a comparison each have for a paper."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from mcgui.gui.shared.figure_dialog import Tables
from mcgui.plots.captions import settings_in_words, settings_table
from mcgui.plots.model import Plot
from mcgui.storage.paper_tables import Table
from mcgui.sweeps.judging.comparison import Comparison
from mcgui.sweeps.judging.summary import findings, readable_summary
from mcgui.training.config import Config


@dataclass(frozen=True)
class Material:
    settings: str = ""
    tables: Tables = field(default_factory=dict)
    plots: Sequence[Plot] = ()  # Besides those on screen.
    heading: str = ""


def run_material(config: Config, plots: Sequence[Plot], from_weights: bool) -> Material:
    words = settings_in_words([config])
    if from_weights:
        words += " The run began from loaded weights."
    return Material(words, {"Settings": (settings_table([config]), "The settings at the start of the run.")}, plots)


def _comparison_in_words(comparison: Comparison) -> str:
    words = settings_in_words([cell.config for cell in comparison.sweep.cells], comparison.sweep.runs)
    return words if comparison.complete else f"{words} Not all of these runs have ended."


def summary_table(comparison: Comparison, reference: int | None) -> tuple[Table, str]:
    """With its caption."""
    subject = f"{comparison.sweep.heading}. {comparison.judged().measure.label}."
    caption = " ".join([subject, *findings(comparison), _comparison_in_words(comparison)])
    return readable_summary(comparison, reference=reference), caption


def comparison_material(comparison: Comparison, reference: int | None = None) -> Material:
    sweep = comparison.sweep
    configs = [cell.config for cell in sweep.cells]
    tables = {
        f"Summary: {sweep.heading}": summary_table(comparison, reference),
        f"Settings: {sweep.heading}": (settings_table(configs), f"{sweep.heading}: the settings."),
    }
    return Material(_comparison_in_words(comparison), tables, heading=sweep.heading)
