"""More rows of `tenfold`: students' programs, homework, lectures and the tables of a paper.

Some rows only: python -m tests.benchmarks.tenfold_teaching WORD...
"""

import json
import math
import sys
from functools import partial
from unittest import mock

import numpy as np

import mcgui
from mcgui.checking.fairness import built_in_returns, with_fair_mark
from mcgui.checking.marking import Marker
from mcgui.gui.panels.plot_panel import export_for_paper
from mcgui.gui.shared.figure_dialog import FigureDialog
from mcgui.gui.watch.plain_files import BinningDialog
from mcgui.storage.saved_runs import capture, write_run
from mcgui.students.programs import program_path
from mcgui.sweeps.files import load_sweep
from tests.benchmarks import tenfold
from tests.benchmarks.marking import KINDS
from tests.benchmarks.tenfold import FRESH_SEEDS, Routes, compare, configured, show, watch, written
from tests.benchmarks.window import SCRIPT
from tests.checking.students import edited
from tests.gui.driver import wait_until
from tests.marking.downloads import zipped
from tests.watching import watched

COLUMNS = tenfold.COLUMNS
CELL = '''\
WINDOW_{0} = {0} + 3

def summary_{0}(table, window=WINDOW_{0}):
    """A smoothed profile of the values."""
    best = table.max(axis=2)
    rows = [float(np.mean(best[row : row + window])) for row in range(len(best))]
    if max(rows) > min(rows):
        rows = [(each - min(rows)) / (max(rows) - min(rows)) for each in rows]
    return {{"title": "Part {0}", "file": "part-{0}.png", "rows": rows}}

print(summary_{0}(Q)["title"])
'''


def program(folder, episodes=23, bins=40, cells=0):
    """A script with a table, or with `cells` a notebook that has so many more, each with a picture."""
    text = edited(SCRIPT.read_text("utf-8"), ("4000", str(episodes)), ("BINS = 24", f"BINS = {bins - 1}"))
    number = next(FRESH_SEEDS)  # A text that has been read before is not searched again, so each route needs its own.
    text += f"# {number}\n"
    if not cells:
        (path := folder / f"table{number}.py").write_text(text, "utf-8")
        return path
    picture = {"output_type": "display_data", "data": {"image/png": "A" * 40_000}}
    sources = [text, *map(CELL.format, range(cells))]
    notebook = {"nbformat": 4, "cells": [{"cell_type": "code", "source": s, "outputs": [picture]} for s in sources]}
    (path := folder / f"table{number}.ipynb").write_text(json.dumps(notebook), "utf-8")
    return path


def open_program(path, app):
    app.window.open(path)
    wait_until(lambda: program_path(app.frame.config) == path)
    app.settle()


def training_program(sizes, folder):
    path, for_window = program(folder, **sizes), program(folder, **sizes)

    def run(app):
        open_program(for_window, app)
        app.watch.controller.set_rate(tenfold.FLAT_OUT)
        wait_until(lambda: app.frame.state == "finished")

    return Routes(partial(mcgui.train, path), ["train", path], run)


def sweeping_program(runs, folder):
    path, values = program(folder, episodes=7), "0.13,0.31"
    return Routes(
        partial(mcgui.sweep, path, vary={"program.alpha": values}, runs=runs),
        ["sweep", path, "--vary", f"program.alpha={values}", "--runs", runs],
        partial(compare, load_sweep(path, {"run.runs": runs}, {"program.alpha": values})),
    )


def evaluating_program(episodes, folder):
    path = program(folder)
    return Routes(partial(mcgui.evaluate, path, episodes=episodes), ["evaluate", path, "--episodes", episodes])


def checking(sizes, folder):
    path, for_window = program(folder, **sizes), program(folder, **sizes)

    def check(app):
        open_program(for_window, app)
        app.watch.agent_controller.check()
        wait_until(lambda: app.frame.agent.finding)

    return Routes(partial(mcgui.check, path), ["check", path], check)


def diagnosing(episodes, folder):
    config = configured("sarsa", {"env.max_steps": 300, "learner.step_size": 1e-4, "run.episodes": episodes})
    path = written(config, folder)

    def try_remedies(app):
        banner = app.watch.banner
        pause = watch(config, app)
        wait_until(lambda: banner.diagnosis and not banner.trials.is_busy)
        if not banner.diagnosis.is_complete:
            banner.try_button.click()
            wait_until(lambda: not banner.trials.is_busy)
        return pause

    return Routes(lambda: mcgui.train(path).diagnose(math.inf), ["train", path, "--diagnose"], try_remedies)


def binning(bins, folder):
    table = -np.random.default_rng(0).random((bins, bins, 3))
    table[0] = table[:, 0] = 0  # As np.digitize leaves them.
    np.save(path := folder / "q.npy", table)

    def open_table(app):
        show(app, configured("sarsa", {}))
        app.window.open(path)
        app.settle()
        app.window.findChildren(BinningDialog)[-1].buttons["digitize"].click()
        app.settle()

    return Routes(
        partial(mcgui.evaluate, "tutorial-table", {"features.binning": "digitize"}, weights=path),
        ["evaluate", "tutorial-table", "--weights", path, "--binning", "digitize"],
        open_table,
    )


def setting(episodes, folder):
    config = configured("sarsa", {"env.max_steps": 200, "run.episodes": episodes, "run.seed": next(FRESH_SEEDS)})

    def set_exercise(app):
        show(app, config)
        app.window.homework.set_exercise()
        app.settle()
        wait_until(app.window.homework.setting.save_button.isEnabled)
        app.window.homework.setting.reject()

    command = ["new", folder / "homework.toml", "--like", written(config, folder)]
    return Routes(lambda: with_fair_mark(config, built_in_returns(config)), command, set_exercise)


def marking_again(count, folder):
    """All of marking but the students' code. The first marking gave everyone one real check, of a wrong agent."""
    exercise = written(configured("sarsa", {"env.max_steps": 200, "learner.n": 3}), folder)
    download, out, book = folder / "class.zip", folder / "marks", folder / "gradebook.csv"
    files, lines = {}, ["Identifier,Full name,Grade,Maximum Grade"]
    for number in range(1000, 1000 + count):
        own = f"Student {number}_{number}_assignsubmission_file"
        files |= {f"{own}/agent.py": f"# {number}\n{KINDS[6]}", f"{own}/report.pdf": "%PDF" * 5000}
        lines.append(f"Participant {number},Student {number},,10.00")
    download.write_bytes(zipped(files))
    book.write_text("\n".join(lines))
    (agent := folder / "agent.py").write_text(KINDS[6])
    with mock.patch.object(Marker, "check", return_value=mcgui.check(exercise, agent)):
        mcgui.mark(exercise, download, out, book)

    def mark(app):
        app.window.open(download)
        app.settle()
        dialog = app.window.homework.marking
        dialog.take(exercise)
        dialog.take(book)
        dialog.out.take(out)
        dialog.start.click()
        wait_until(lambda: dialog.start.text() != "Stop")
        assert len(dialog.table.students) == count, dialog.problem.text()
        dialog.close()

    command = ["check", exercise, download, "--out", out, "--gradebook", book]
    return Routes(partial(mcgui.mark, exercise, download, out, book), command, mark, exit_code=1)


def in_a_notebook(make, changes, _):
    return Routes(make("sarsa", changes)._repr_html_)


def lecturing(count, folder):
    """Opening the scenes, and going through them at once."""
    runs = [("sarsa", 31_000), ("baird-td", 700), ("q-lambda", 13_000)]
    saved = [capture(watched(configured(name, {}), steps), preset=name) for name, steps in runs]
    paths = [folder / f"{number}.mcgui" for number in range(count)]
    for number, path in enumerate(paths):
        write_run(path, saved[number % len(saved)])

    def present(app):
        app.window.open_all(paths)
        app.settle()
        for _ in paths[1:]:
            app.press("PgDown")
        assert app.window.lecture.index == count - 1

    return Routes(window=present)


def three_keys(step_sizes, folder):
    vary = {"learner.step_size": f"0.11:0.53:{step_sizes}", "learner.n": "1,2,3,5", "learner.epsilon": "0,0.03,0.11"}
    keys = {"run.runs": 3, "run.episodes": 13, "env.max_steps": 400, "run.seed": next(FRESH_SEEDS)}

    def for_a_paper(app):
        compare(load_sweep("sarsa", keys, vary), app)
        export_for_paper(app.window.shell, app.window.compare.panels)
        dialog = app.window.findChildren(FigureDialog)[-1]
        app.choose(dialog.subject, "table")
        assert "tabular" in dialog.source.toPlainText()
        dialog.close()

    options = {"--vary": vary, "--set": keys}
    words = [word for option, given in options.items() for key in given for word in (option, f"{key}={given[key]}")]
    return Routes(
        lambda: mcgui.sweep("sarsa", keys, vary=vary).paper_table(),
        ["sweep", "sarsa", *words, "--out", folder / "results", "--no-plots"],
        for_a_paper,
    )


def jobs(n):
    """By name: what makes its routes, and the arguments for that. `n` is 1 or 10."""
    three_step_sizes = partial(mcgui.sweep, vary={"learner.step_size": "0.13:0.47:3"})
    return {
        "a script, 23 episodes": (training_program, {"episodes": 23 * n}),
        "a notebook, 45 cells": (training_program, {"cells": 45 * n}),
        "a script's sweep, 2 × 2 runs": (sweeping_program, 2 * n),
        "evaluating a script, 37 episodes": (evaluating_program, 37 * n),
        "checking a table, 40 × 40, and 400 × 400": (checking, {"bins": 40 * n}),
        "checking a notebook, 45 cells": (checking, {"cells": 45 * n}),
        "trying remedies, 130 episodes": (diagnosing, 130 * n),
        "a table by `digitize`, 130 × 130": (binning, round(130 * n**0.5)),
        "a fair pass mark, 13 episodes": (setting, 13 * n),
        "marking again, 120 students": (marking_again, 120 * n),
        "`train` shown in a notebook, 13 runs": (in_a_notebook, mcgui.train, {"run.runs": 13 * n}),
        "`sweep` shown in a notebook, 3 × 13 runs": (in_a_notebook, three_step_sizes, {"run.runs": 13 * n}),
        "a lecture, 7 scenes": (lecturing, 7 * n),
        "three keys and their table, 60 cells": (three_keys, 5 * n),
    }


measure = partial(tenfold.measure, jobs=jobs)

if __name__ == "__main__":
    for row in measure(sys.argv[1:]):
        print(" | ".join(row), flush=True)
