"""Comparing configurations over many seeds, from Python and for the command line."""

import logging
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from mcgui.checking.pages import results_html
from mcgui.core.errors import InputError
from mcgui.core.records import Array
from mcgui.experiments.origins import PathLike, with_run_keys
from mcgui.plots.model import Plot
from mcgui.storage.exports import CONFIG
from mcgui.storage.results_folders import make_whole, planned_sweep
from mcgui.storage.saved_runs import SUFFIX
from mcgui.storage.tables import joined, table_text
from mcgui.students.options import with_options
from mcgui.students.programs import AgentSource
from mcgui.sweeps.comparison import Comparison, Standings
from mcgui.sweeps.figures import check_figure, plots_of
from mcgui.sweeps.files import SweepSource, load_sweep, read_table_spec
from mcgui.sweeps.folders import save_comparison, sweep_folder
from mcgui.sweeps.paper_tables import results_table
from mcgui.sweeps.plan import Results
from mcgui.sweeps.saved import read_comparison
from mcgui.sweeps.scheduler import Progress, Scheduler, checked_jobs, worker_count
from mcgui.sweeps.summary import findings, log_parts, readable_summary, summary
from mcgui.training.presets import presets
from mcgui.training.runs import RunResult

BLOCKS_ON_AN_EXECUTOR = 32  # At once, unless `jobs` says how many it can run.


class SweepResult(Comparison):
    """The runs of a sweep with their scores, summary and plots: what `mcgui.sweep` returns."""

    steps_per_second = 0.0  # Of all workers together, over the runs that this call made.

    @property
    def runs(self) -> list[list[RunResult]]:
        """Every run's result, by cell in the order of the summary's rows, and then by run."""
        return [group.runs for group in self.by_cell]

    @property
    def table(self) -> dict[str, Array]:
        """The columns of the CSV file, with all runs one after another."""
        return joined(log_parts(self))

    def scores(self, measure: str = "") -> Array:
        """Every run's score by a measure, as cells × runs. NaN for a run that stopped early."""
        return self.standings(measure).scores.copy()

    def summary(self, measure: str = "", reference: int | None = None) -> dict[str, Array]:
        """The summary table, with a row per cell. Differences are paired by seed, from row `reference` or the best."""
        if reference is not None and reference not in range(len(self.sweep.cells)):
            raise InputError(f"reference cannot be {reference}. The rows are 0 to {len(self.sweep.cells) - 1}.")
        return summary(self, measure, reference)

    def findings(self, measure: str = "") -> list[str]:
        return findings(self, measure)

    def paper_table(self, form: str = "tex", **keys: object) -> str:
        """The table for a paper, as LaTeX or for "md" as Markdown. The keys are `columns`, `across` and `label`."""
        spec = read_table_spec(self.sweep.table.model_dump() | keys)
        return table_text(results_table(self, replace(self.sweep, table=spec).table), form)  # The sweep checks it.

    def plots(self) -> list[Plot]:
        return plots_of(self)

    def save(self, folder: PathLike, *, plots: bool = True, overwrite: bool = False) -> None:
        save_comparison(Path(folder), self, ["png"] if plots else [], overwrite)

    def standings(self, measure: str = "") -> Standings:
        if measure.startswith("greedy") and not self.sweep.evaluates:
            raise InputError(f"This sweep did not evaluate its final policies. Run it with measure={measure!r}.")
        return super().standings(measure)

    def _repr_html_(self) -> str:
        """How Jupyter and Colab show it: the findings, the summary and the plots."""
        measure = self.standings().measure.label
        return results_html(self.sweep.heading, measure, readable_summary(self), self.findings(), self.plots())

    def __repr__(self) -> str:
        return f"<SweepResult: {self.sweep.heading}, {len(self.results):,} runs>"


def sweep(
    source: SweepSource = "sarsa",
    changes: Mapping[str, object] | None = None,
    *,
    agent: AgentSource | Sequence[AgentSource] | None = None,
    values: str | None = None,
    python: PathLike | None = None,
    arguments: Sequence[str] = (),
    vary: Mapping[str, object] | None = None,
    runs: int | None = None,
    seed: int | None = None,
    measure: str | None = None,
    table: Mapping[str, object] | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    out: PathLike | None = None,
    plots: bool = True,
    overwrite: bool = False,
    keep_weights: bool = False,
    progress: Progress | None = None,
) -> SweepResult:
    """Run a preset, a TOML file, a dict of tables or a list of these, over the values that `vary` gives for its keys.

    Values are a list, "FROM:TO:COUNT" or "FROM:TO:COUNT:log". Run i of every combination uses `seed` + i. `out` is a
    folder for the results, from which an interrupted sweep resumes; that folder, or a saved comparison, can also be
    the source. Runs go to `executor` if there is one, and otherwise to `jobs` threads. `agent` is the file or class
    of your own agent, or a list of them, to take the place of the first source's learner. A source may also be your own
    script or notebook, with `values`, `python` and `arguments` as in `train`. `table` has the keys of a sweep
    file's `[table]`.
    """
    saved, resuming = None, None
    if isinstance(source, str | Path) and source not in presets():
        if os.path.isdir(source):  # noqa: PTH112  It never raises.
            resuming, out = Path(source), out or source
            make_whole(resuming / CONFIG)
            source = planned_sweep(resuming) or resuming / CONFIG
        elif Path(source).suffix.lower() == SUFFIX:
            saved = read_comparison(Path(source))
        else:
            make_whole(Path(source))
    agents: Any = agent if isinstance(agent, list | tuple) else [] if agent is None else [agent]
    sources: Any = [saved.sweep] if saved else source if isinstance(source, list | tuple) else [source]
    sources, agents = with_options(sources, agents, values, python, arguments)
    plan = load_sweep(sources, with_run_keys(changes, runs, seed), vary, measure, agents, table)
    for figure in plan.figures:
        check_figure(plan, figure)
    workers = checked_jobs(BLOCKS_ON_AN_EXECUTOR if jobs is None else jobs) if executor else worker_count(jobs)
    if keep_weights and out is None:
        raise InputError("A sweep writes weights to its folder, and holds none in memory. Name a folder to keep them.")
    finished: Results = saved.results_for(plan) if saved and not keep_weights else {}
    forms = ["png"] if plots else []
    with nullcontext() if out is None else sweep_folder(Path(out), plan, forms, overwrite, bool(resuming)) as folder:
        scheduler = folder.begin(finished, keep_weights) if folder else Scheduler(plan, finished)
        result = SweepResult(plan, scheduler.run(workers, executor, progress).results)
        for warning in dict.fromkeys(result.warnings.values()) if plan.runs > 1 else ():
            logging.getLogger("mcgui").warning("Only one of the %d runs was made. %s", plan.runs, warning)
        result.steps_per_second = scheduler.steps_per_second
        if folder:
            folder.publish(result)
    return result
