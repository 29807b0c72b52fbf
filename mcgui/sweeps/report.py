"""The HTML report of a sweep or a study: one page with what was run, its findings, and its pictures inside it."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined

from mcgui.core.labels import value_label
from mcgui.learners.parts.own import KEY
from mcgui.plots.model import Plot
from mcgui.plots.palette import LIGHT
from mcgui.storage.exports import REPORT
from mcgui.storage.files import write_bytes
from mcgui.sweeps.comparison import Comparison
from mcgui.sweeps.plan import Sweep
from mcgui.sweeps.statistics import RESAMPLES
from mcgui.sweeps.summary import INTERVAL, findings, readable_summary
from mcgui.training.budgets import SHARED_KEYS

_LONG_TABLE = 12  # Rows; a longer one is folded away.


class ReportSection(NamedTuple):
    """The part of a report that is about one comparison."""

    comparison: Comparison
    plots: Sequence[Plot]  # Whose PNG files are in the folder.
    config_file: str


def write_report(folder: Path, title: str, about: str, sections: Sequence[ReportSection]) -> None:
    if about and not all(section.comparison.sweep.about for section in sections):
        # A study's part loses its words when it is edited, and then those of the whole study no longer hold.
        title, about = "; ".join(dict.fromkeys(section.comparison.sweep.heading for section in sections)), ""
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    template = environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8"))
    page = template.render(
        title=title, about=about, sections=[_section_fields(folder, section) for section in sections], colours=LIGHT,
        interval=INTERVAL, resamples=f"{RESAMPLES:,}", long_table=_LONG_TABLE,
    )  # fmt: skip
    write_bytes(folder / REPORT, page.encode())


def _section_fields(folder: Path, section: ReportSection) -> dict[str, object]:
    """The values that the HTML report's template needs for one comparison."""
    comparison, sweep = section.comparison, section.comparison.sweep
    table = readable_summary(comparison)
    pictures = [base64.b64encode((folder / f"{plot.key}.png").read_bytes()).decode() for plot in section.plots]
    last = sweep.seed + sweep.runs - 1
    seeds = f"seeds {sweep.seed} to {last}" if comparison.total_runs > len(sweep.cells) else f"seed {sweep.seed}"
    runs = "1 run" if comparison.total_runs == 1 else f"{comparison.total_runs:,} runs"
    return {
        "title": sweep.heading,
        "about": sweep.about,
        "size": f"{runs}, on {seeds}" if comparison.complete else f"{len(comparison.results):,} of {runs}, on {seeds}",
        "findings": findings(comparison),
        "figures": list(zip(section.plots, pictures, strict=True)),
        "measure": comparison.standings().measure.label,
        "headings": list(table),
        "rows": list(zip(*table.values(), strict=True)),
        "settings": _settings(sweep),
        "config_file": section.config_file,
    }


def _settings(sweep: Sweep) -> dict[str, list[tuple[str, str]]]:
    """The HTML report's table of settings: each key's values, and which configurations have each."""
    flats = [cell.config.flat() for cell in sweep.cells]
    settings = {}
    for key in dict.fromkeys(key for flat in flats for key in flat if key not in (*SHARED_KEYS, KEY)):
        owners: dict[str, dict[str, None]] = {}
        for cell, flat in zip(sweep.cells, flats, strict=True):
            named = {other: value for other, value in cell.values.items() if not sweep.is_numeric(other)}
            if key in flat:
                owners.setdefault(value_label(flat[key]), {})[sweep.label(named)] = None
        if key in sweep.vary or (len(owners) == 1 and all(key in flat for flat in flats)):
            settings[key] = [(", ".join(owners), "")]
        else:
            settings[key] = [(value, "; ".join(names)) for value, names in owners.items()]
    return dict(sorted(settings.items(), key=lambda item: item[0].partition(".")[0]))
