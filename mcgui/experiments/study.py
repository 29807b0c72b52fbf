"""The classic experiments. Each is a data file: a title, and one or more sweeps with their figures."""

import functools
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import Any

from mcgui.core.errors import unknown
from mcgui.plots.series import recoloured
from mcgui.storage.exports import REPORT, write_plots
from mcgui.storage.files import write_bytes
from mcgui.storage.results_folders import locked_folder
from mcgui.storage.tables import write_csv, write_table
from mcgui.sweeps.colours import study_colours
from mcgui.sweeps.comparison import Comparison
from mcgui.sweeps.figures import CancelCheck, figures_of, plots_of
from mcgui.sweeps.files import sweep_from, sweep_text
from mcgui.sweeps.folders import REPORT_FORMS, repeats_sweep
from mcgui.sweeps.kept_runs import KeptRuns
from mcgui.sweeps.paper_tables import results_table
from mcgui.sweeps.plan import Sweep
from mcgui.sweeps.report import ReportSection, write_report
from mcgui.sweeps.scheduler import Progress, Scheduler
from mcgui.sweeps.summary import summary


@dataclass(frozen=True)
class Study:
    """A classic experiment that ships with mcgui: a title, and one or more sweeps."""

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
    """All shipped studies by name, in the order in which they are listed."""
    found = [
        Study(file.name.removesuffix(".toml"), **tomllib.loads(file.read_text("utf-8")))
        for file in files("mcgui.experiments").joinpath("studies").iterdir()
        if file.name.endswith(".toml")
    ]
    return {each.name: each for each in sorted(found, key=lambda each: each.order)}


def study(name: object) -> Study:
    """The shipped study with this name, as people type it."""
    found = studies().get(str(name).strip().lower().replace("_", "-"))
    if found is None:
        raise unknown("study", name, studies())
    return found


def complete_study(
    study: Study,
    parts: Mapping[str, Comparison],
    workers: int,
    progress: Progress,
    out: Path | None = None,
    forms: Sequence[str] = (),
    overwrite: bool = False,
) -> dict[str, Comparison]:
    """Train a study's missing runs. With `out`, save runs there as they finish, and then the results."""
    sweeps, whole = {name: part.sweep for name, part in parts.items()}, dict[str, Comparison]()
    with (
        nullcontext()
        if out is None
        else locked_folder(out, lambda path: repeats_sweep(path, sweeps[path.stem])) as folder
    ):
        kept = KeptRuns(folder) if folder else None
        if folder and kept:
            if not overwrite:
                folder.check_empty()
                kept.check_part_of(*sweeps.values())
            folder.check_free(study_names(sweeps))
        for name, sweep in sweeps.items():
            finished = {**(kept.runs_for(sweep, evaluated=sweep.evaluates) if kept else {}), **parts[name].results}
            scheduler = Scheduler(sweep, finished, keep=kept.saver(sweep) if kept else None)
            whole[name] = scheduler.run(workers, progress=lambda done: progress((len(whole) + done) / len(sweeps)))
        if folder:
            with folder.publishing(spent=folder.unfinished()) as fresh:
                _write_study(fresh, study, whole, forms, lambda: progress(1.0))
    return whole


def study_names(sweeps: Mapping[str, Sweep]) -> list[str]:
    """The names of the files that a study with these sweeps writes, apart from pictures in further formats."""
    names = [REPORT, *(f"{name}{ending}" for name in sweeps for ending in (".toml", "-summary.csv", "-table.tex"))]
    keys = [figure.key or f"{name}-{figure.view}" for name, sweep in sweeps.items() for figure in figures_of(sweep)]
    return [*names, *(f"{key}.{form}" for key in keys for form in REPORT_FORMS)]


def _write_study(
    folder: Path, study: Study, parts: Mapping[str, Comparison], forms: Sequence[str], check: CancelCheck
) -> None:
    """Write a study's report, each part's configuration and summary, and the figures as PNG, CSV and `forms`."""
    for name, comparison in parts.items():
        write_bytes(folder / f"{name}.toml", sweep_text(comparison.sweep).encode())
        write_csv(folder / f"{name}-summary.csv", summary(comparison))
        write_table(folder / f"{name}-table.tex", results_table(comparison))
    sections, colours = [], study_colours(comparison.sweep for comparison in parts.values())
    for name, comparison in parts.items():
        plots = [recoloured(plot, colours) for plot in plots_of(comparison, check=check)]
        if not comparison.sweep.figures:  # A part that was edited has the usual ones, as another may.
            plots = [replace(plot, key=f"{name}-{plot.key}") for plot in plots]
        sections.append(
            ReportSection(comparison, write_plots(folder, plots, sorted({*REPORT_FORMS, *forms})), f"{name}.toml")
        )
    write_report(folder, study.title, study.summary, sections)
