"""The functions that carry out the commands. To start quickly, each imports its slow modules only when it runs."""

import dataclasses
import json
import math
import shutil
import sys
import textwrap
from argparse import Namespace
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import mcgui
from mcgui.cli.progress import progress_bar
from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.storage.configs import MAX_TOML_BYTES, load_config, parse_assignments, parse_toml, split_assignment
from mcgui.students.snapshots import is_program_file
from mcgui.training.presets import presets, presets_by_heading

if TYPE_CHECKING:
    from mcgui.sweeps.clusters import DaskExecutor


def run_presets(arguments: Namespace) -> None:
    """The command `mcgui presets`: print each preset with what to watch for."""
    indent = max(map(len, presets())) + 2
    width = max(shutil.get_terminal_size().columns, 60) if sys.stdout.isatty() else 1000
    for heading, listed in presets_by_heading().items():
        if sys.stdout.isatty():  # A script that reads the list gets a line for each preset, and no other.
            print(f"# {heading}")
        for each in listed:
            text = f"{each.title}. {each.watch}"
            print(textwrap.fill(text, width, initial_indent=each.name.ljust(indent), subsequent_indent=" " * indent))


def run_train(arguments: Namespace) -> None:
    """The command `mcgui train`: train, and print the scores and any diagnosis."""
    from mcgui.cli.summary import diagnosis_lines, training_json, training_lines

    changes = parse_assignments(arguments.set)
    with progress_bar("Training", runs_program=is_program_file(arguments.agent or arguments.source)) as progress:
        result = mcgui.train(
            arguments.source, changes, runs=arguments.runs, seed=arguments.seed,
            jobs=arguments.jobs, weights=arguments.weights, out=arguments.out, plots=not arguments.no_plots,
            overwrite=arguments.overwrite, keep_weights=False, progress=progress, agent=arguments.agent,
            fastest=arguments.fastest, binning=arguments.binning,
            values=arguments.values, python=arguments.python, arguments=arguments.arguments,
        )  # fmt: skip
    if arguments.json:
        printed = training_json(result)
        if arguments.diagnose:
            diagnosis = result.diagnose(math.inf)
            printed["diagnosis"] = diagnosis and dataclasses.asdict(diagnosis)
        _print_json(printed)
    else:
        print(*training_lines(result), sep="\n", flush=True)  # The trials may take a while.
        diagnosis = result.diagnose(math.inf) if arguments.diagnose else result.diagnose()
        _print_summary(diagnosis_lines(result, diagnosis, changes), arguments.out)


def run_evaluate(arguments: Namespace) -> None:
    """The command `mcgui evaluate`: test the greedy policy of saved weights, and print its scores."""
    from mcgui.cli.summary import evaluation_lines

    with progress_bar("Driving") as progress:
        result = mcgui.evaluate(
            arguments.source, parse_assignments(arguments.set), weights=arguments.weights,
            episodes=arguments.episodes, fastest=arguments.fastest, binning=arguments.binning, progress=progress,
            values=arguments.values, python=arguments.python, arguments=arguments.arguments,
        )  # fmt: skip
    if arguments.json:
        means = {"mean_return": result.mean_return, "low": result.low, "high": result.high}
        means |= {"mean_steps": result.mean_steps, "success": result.success}
        _print_json({"episodes": len(result.rows), **means, "pass_mark": result.pass_mark, "passed": result.passed})
    else:
        print("\n".join(evaluation_lines(result)))


def run_solve(arguments: Namespace) -> None:
    """The command `mcgui solve`: print how well a near-optimal policy does."""
    from mcgui.analysis.optimum import ACCURACY, RANGE_ACCURACY, find_optimum
    from mcgui.storage.results_folders import config_and_start

    config, _ = config_and_start(arguments.source, parse_assignments(arguments.set))
    if Has.MODEL not in config.offers:
        raise InputError(f"{arguments.source} has no optimum to find: `solve` needs a problem such as the car.")
    optimum = find_optimum(config.env, config.learner.discount)
    accuracy = ACCURACY if optimum.mean_return is None else RANGE_ACCURACY
    if arguments.json:
        _print_json(
            {
                "mean_steps": optimum.mean_steps,
                "mean_return": optimum.mean_return,
                "fewest_steps": optimum.fewest_steps,
                "reachable": optimum.fewest_steps is not None,
                "message": optimum.verdict,
                "accuracy": accuracy,
            }
        )
        return
    print(optimum.verdict)
    if optimum.steps and optimum.steps > config.env.step_limit:
        print(f"That is more than the step limit of {config.env.step_limit:,}.")
    print(accuracy)


def run_sweep(arguments: Namespace) -> None:
    """The command `mcgui sweep`: run a sweep, and print its summary."""
    from mcgui.cli.summary import comparison_lines, sweep_json

    source = [arguments.source, *arguments.others] if arguments.others else arguments.source
    if source == "-":
        source = parse_toml(sys.stdin.buffer.read(MAX_TOML_BYTES).decode("utf-8-sig", "replace"), "Standard input")
        if not source:
            raise InputError("Standard input is empty. With - as the SOURCE, it must hold a sweep in TOML.")
    changes, vary = parse_assignments(arguments.set), _parse_vary(arguments.vary)
    table = {name: text for name, text in (("columns", arguments.columns), ("across", arguments.across)) if text}
    cluster = _connect(arguments.scheduler) if arguments.scheduler else None
    jobs = cluster.threads if cluster and arguments.jobs is None else arguments.jobs
    with cluster or nullcontext(), progress_bar("Sweeping", runs_program=is_program_file(arguments.source)) as show:

        def progress(done: float) -> None:
            show(done)
            if cluster:
                cluster.check_workers()

        result = mcgui.sweep(
            source, changes, vary=vary, runs=arguments.runs, seed=arguments.seed, measure=arguments.measure,
            table=table, jobs=jobs, executor=cluster, out=arguments.out,
            plots=not arguments.no_plots, overwrite=arguments.overwrite, keep_weights=arguments.keep_weights,
            progress=progress, agent=arguments.agent,
            values=arguments.values, python=arguments.python, arguments=arguments.arguments,
        )  # fmt: skip
    if arguments.json:
        _print_json(sweep_json(result))
    else:
        _print_summary(comparison_lines(result), arguments.out)


def run_study(arguments: Namespace) -> None:
    """The command `mcgui study`: run a shipped study, or list them all."""
    from mcgui.cli.summary import comparison_lines
    from mcgui.experiments.study import complete_study, studies, study
    from mcgui.storage.exports import REPORT
    from mcgui.sweeps.comparison import Comparison
    from mcgui.sweeps.scheduler import worker_count

    if arguments.name is None:
        if arguments.out:
            raise InputError(f"--out needs the name of a study: {', '.join(studies())}.")
        width = max(map(len, studies()))
        print("\n".join(f"{name:{width}}  {each.title}. {each.summary}" for name, each in studies().items()))
        return
    chosen, workers = study(arguments.name), worker_count(arguments.jobs)
    parts = {name: Comparison(sweep, {}) for name, sweep in chosen.sweeps.items()}
    out = Path(arguments.out) if arguments.out else None
    with progress_bar(chosen.title) as progress:
        parts = complete_study(chosen, parts, workers, progress, out, overwrite=arguments.overwrite)
    for comparison in parts.values():
        print("\n".join(comparison_lines(comparison)).rstrip(), end="\n\n")
    print(f"The report is {out / REPORT}" if out else "Add --out DIR for figures and a report.")


def run_new(arguments: Namespace) -> None:
    """The command `mcgui new`: write a starter for a user's agent, or an exercise if the file is TOML."""
    from mcgui.storage.starters import quoted, refuse_existing, write_exercise, write_starter

    config, source, path = load_config(arguments.like), quoted(arguments.like), Path(arguments.file).expanduser()
    if path.suffix.lower() == ".toml":
        from mcgui.checking.fairness import built_in_returns, fairness, with_fair_mark

        refuse_existing(path)
        with progress_bar("Finding a fair pass mark") as progress:
            returns = built_in_returns(config, progress)
        config = with_fair_mark(config, returns)
        how_often = fairness(config, config.exercise.pass_mark, returns)
        file = quoted(str(write_exercise(path, config, how_often)))
        print(f"Wrote {file}. {how_often}\nEdit its text and points, and then make a starter to hand out:")
        print(f"mcgui new agent.ipynb --like {file}")
        return
    file = quoted(str(write_starter(path, config, arguments.like)))
    print(f"Wrote {file}. Write the update of {config.learner.title} where it says TODO.")
    print(f"Watch it:  mcgui {source} --agent {file}")
    print(f"Check it:  mcgui check {source} {file}")


def run_check(arguments: Namespace) -> int:
    """The command `mcgui check`: check programs, or mark a class. The exit code is 1 if a student has a fault."""
    from mcgui.checking.marking import own_exercise
    from mcgui.marking.trees import is_zip

    first, places = arguments.source, arguments.files
    # A folder may have a preset's name, such as sarsa, so it counts as programs only if no preset does.
    is_folder = Path(first).expanduser().is_dir() and not (places and first in presets())
    source, places = (
        (None, [first, *places]) if is_folder or is_program_file(first) or is_zip(first) else (first, places)
    )
    if not places:
        raise InputError(f"Name the programs to check after {first}.")
    is_lone = source is None and places == [first] and is_program_file(first) and not arguments.set
    exercise = own_exercise(Path(first).expanduser()) if is_lone else None
    with progress_bar("Checking", runs_program=True) as progress:
        marks = mcgui.mark(
            exercise or source,
            places,
            arguments.out,
            arguments.gradebook,
            arguments.jobs,
            column=arguments.column,
            gradescope=arguments.gradescope,
            changes=parse_assignments(arguments.set),
            pass_mark=arguments.mark,
            timeout=arguments.timeout,
            values=arguments.values,
            python=arguments.python,
            arguments=arguments.arguments,
            overwrite=arguments.overwrite,
            progress=progress,
        )
    if arguments.json:
        agents = [each.record() for each in marks.checks]
        students = [each.record() for each in marks.students]
        _print_json({"agents": agents, "students": students, "remarks": marks.remarks})
    elif len(marks.checks) == 1:
        (student,) = marks.students
        scoring = (
            student.best.check.scoring if (exercise or source) and (arguments.out or student.best.check.result) else ""
        )
        extra = [scoring and f"Points: {scoring}", student.note, *marks.remarks]
        _print_summary([*student.best.check.details(), *filter(None, extra)], arguments.out)
    else:
        _print_summary(marks.lines(in_full=not arguments.out), arguments.out)
    return 0 if marks.is_fine else 1


def _connect(address: str) -> "DaskExecutor":
    """Connect to the Dask scheduler at an address."""
    try:
        from mcgui.sweeps.clusters import DaskExecutor
    except ImportError:
        raise InputError('--scheduler needs Dask, which is an extra. In a checkout: pip install ".[dask]"') from None
    return DaskExecutor(address)


def _parse_vary(assignments: list[str]) -> dict[str, str]:
    """The text of each `--vary` option's values, by its key."""
    vary: dict[str, str] = {}
    for key, values in (split_assignment(each, "--vary") for each in assignments):
        if key in vary:
            raise InputError(f"--vary gives {key} twice. Put all its values in one list.")
        vary[key] = values
    return vary


def _print_summary(lines: Iterable[str], out: str | None) -> None:
    """Print some lines, and then where the results were written, if they were."""
    for line in lines:
        print(line)
    if out:
        print(f"Results are in {out}")


def _print_json(result: Mapping[str, object]) -> None:
    """Print one JSON object. JSON has no NaN or infinity, so they become null."""
    print(json.dumps(json.loads(json.dumps(result), parse_constant=lambda _: None)))


# Each returns the exit code, or None for success.
HANDLERS: dict[str, Callable[[Namespace], int | None]] = {
    "presets": run_presets,
    "train": run_train,
    "evaluate": run_evaluate,
    "solve": run_solve,
    "sweep": run_sweep,
    "study": run_study,
    "new": run_new,
    "check": run_check,
}
