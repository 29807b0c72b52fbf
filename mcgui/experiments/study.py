"""The classic experiments. Each is a data file: a title, and one or more sweeps with their figures."""

import functools
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import Any

from mcgui.analysis.comparison import Comparison
from mcgui.analysis.summary import summary
from mcgui.analysis.sweep import Sweep
from mcgui.core.errors import unknown
from mcgui.experiments.figures import Check, figures_of, plots_of
from mcgui.experiments.report import REPORT, Section, write_report
from mcgui.experiments.sweeping import Sweeping
from mcgui.experiments.training import Progress
from mcgui.storage.exports import PLOT_FORMS, write_plots
from mcgui.storage.files import write_bytes
from mcgui.storage.sweeps import sweep_from, sweep_text
from mcgui.storage.tables import write_csv


@dataclass(frozen=True)
class Study:
    name: str
    order: int
    title: str
    source: str  # Where the experiment is known from.
    summary: str
    part: Mapping[str, Mapping[str, Any]]

    @functools.cached_property
    def sweeps(self) -> dict[str, Sweep]:
        return {name: sweep_from(tables, f"The study {self.name}") for name, tables in self.part.items()}


@functools.cache
def studies() -> dict[str, Study]:
    found = [
        Study(file.name.removesuffix(".toml"), **tomllib.loads(file.read_text("utf-8")))
        for file in files("mcgui.experiments").joinpath("studies").iterdir()
        if file.name.endswith(".toml")
    ]
    return {each.name: each for each in sorted(found, key=lambda each: each.order)}


def study(name: object) -> Study:
    found = studies().get(str(name).strip().lower().replace("_", "-"))
    if found is None:
        raise unknown("study", name, studies())
    return found


def run_parts(sweeps: Mapping[str, Sweep], workers: int, progress: Progress) -> dict[str, Comparison]:
    parts: dict[str, Comparison] = {}
    for name, sweep in sweeps.items():
        parts[name] = Sweeping(sweep).run(workers, progress=lambda done: progress((len(parts) + done) / len(sweeps)))
    return parts


def study_names(sweeps: Mapping[str, Sweep]) -> list[str]:
    """Every file that the results of a study with these parts might have."""
    names = [REPORT, *(f"{name}{ending}" for name in sweeps for ending in (".toml", "-summary.csv"))]
    keys = [figure.key or f"{name}-{figure.view}" for name, sweep in sweeps.items() for figure in figures_of(sweep)]
    return [*names, *(f"{key}.{form}" for key in keys for form in PLOT_FORMS)]


def write_study(
    folder: Path, study: Study, parts: Mapping[str, Comparison], forms: Sequence[str] = (), check: Check = bool
) -> None:
    """The figures as PNG and CSV, and in `forms`; each part's configuration and summary; and the report."""
    sections = []
    for name, comparison in parts.items():
        plots = plots_of(comparison, check=check)
        if not comparison.sweep.figures:  # A part that was edited has the usual ones, as another may.
            plots = [replace(plot, key=f"{name}-{plot.key}") for plot in plots]
        write_bytes(folder / f"{name}.toml", sweep_text(comparison.sweep).encode())
        write_csv(folder / f"{name}-summary.csv", summary(comparison))
        write_plots(folder, plots, sorted({"png", "csv", *forms}))
        sections.append(Section(comparison, plots, f"{name}.toml"))
    write_report(folder, study.title, study.summary, sections)
