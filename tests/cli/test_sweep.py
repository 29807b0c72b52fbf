import gc
import io
import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
import types
from contextlib import contextmanager

import pytest

import mcgui
from mcgui.cli.main import main
from mcgui.storage.exports import LIST
from mcgui.storage.results_folders import locked_folder
from mcgui.sweeps.files import load_sweep, sweep_text
from mcgui.sweeps.kept_runs import KeptRuns
from mcgui.sweeps.saved import read_comparison
from tests.sweeps import fingerprint, short_sweep

SHORT_SWEEP = ["sweep", "sarsa", "--set", "run.episodes=10", "--vary", "learner.step_size=0.2,0.5"]


def test_it_prints_a_table_and_what_it_shows(capsys):
    assert main([*SHORT_SWEEP, "--runs", "4"]) == 0
    printed = capsys.readouterr().out
    assert all(f"{mean:.1f}" in printed for mean in short_sweep().summary()["mean"])
    assert "Best: α = 0.5" in printed


def test_json_has_every_run_and_a_diverged_one_is_a_result(capsys):
    assert (
        main(["sweep", "sarsa", "q-learning", *SHORT_SWEEP[2:4], "--vary", "learner.step_size=0.5,50", "--json"]) == 0
    )
    result = json.loads(capsys.readouterr().out)
    assert [(run["configuration"], run["outcome"]) for run in result["runs"]] == [
        (name, outcome) for name in ("Sarsa", "Q-learning") for outcome in ("finished", "diverged")
    ]
    assert [row["mean"] is None for row in result["summary"]] == [False, True, False, True]


def test_a_sweep_can_come_from_standard_input(monkeypatch, capsys):
    result = short_sweep()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(sweep_text(result.sweep).encode())))
    assert main(["sweep", "-", "--json"]) == 0
    assert [row["mean"] for row in json.loads(capsys.readouterr().out)["summary"]] == result.summary()["mean"].tolist()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["sweep", "sarsa", "--vary", "learner.n"], "--vary takes KEY=VALUE"),
        (["sweep", "sarsa", "--vary", "learner.n=1", "--vary", "learner.n=2"], "twice"),
        (["sweep", "sarsa", "--jobs", "0"], "jobs cannot be"),
        (["sweep", "nowhere.toml"], "Cannot read nowhere.toml"),
        (["study", "bairds"], "Did you mean baird?"),
        (["study", "--out", "somewhere"], "needs the name"),
    ],
)
def test_bad_input_gets_one_message(words, message, capsys):
    assert main(words) == 2
    printed = capsys.readouterr()
    assert message in printed.err and printed.err.count("\n") == 1 and not printed.out


@pytest.mark.skipif(sys.platform == "win32", reason="It has no such signals.")
@pytest.mark.parametrize("number", ["SIGKILL", "SIGINT"])
def test_killing_a_sweep_loses_nothing_that_was_finished(tmp_path, number):
    command = [sys.executable, "-m", "mcgui", *SHORT_SWEEP, "--runs", "1500", "--jobs", "1", "--out", str(tmp_path)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as process:
        while len(list(tmp_path.glob("unfinished/runs-*"))) < 3 and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(getattr(signal, number))
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == {"SIGKILL": -9, "SIGINT": 130}[number]
    with locked_folder(tmp_path) as folder:
        kept = KeptRuns(folder).runs_for(load_sweep(tmp_path / "config.toml"), evaluated=False)
    assert 3 <= len(kept) < 3000
    resumed = mcgui.sweep(tmp_path, plots=False)
    assert all(resumed.results[place].seconds == run.seconds for place, run in kept.items())
    assert fingerprint(resumed) == fingerprint(short_sweep(runs=1500))


def test_a_dask_cluster_gives_identical_results_and_its_troubles_are_named(tmp_path, monkeypatch, capsys, caplog):
    from distributed import Client, LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "scheduler_port": 0}
    # Even without a dashboard the scheduler serves health checks, by default on every interface.
    quiet = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(**options, **quiet, local_directory=str(tmp_path / "dask")) as cluster:
        where = ["--scheduler", cluster.scheduler_address, "--out", str(tmp_path), "--no-plots"]
        assert main([*SHORT_SWEEP, "--runs", "40", *where]) == 0
        assert sum(worker.nthreads for worker in cluster.scheduler.workers.values()) == 2
        assert cluster.scheduler.n_tasks > 1

        for module, words in (("clusters", "The Dask worker at"), ("scheduler", "A worker")):  # One that came late.
            with monkeypatch.context() as patch:
                patch.setattr(f"mcgui.sweeps.{module}.code_digest", lambda: "another")
                assert main([*SHORT_SWEEP, "--runs", "50", *where]) == 2
            assert re.search(f"{words}.* has another version", capsys.readouterr().err)

        with monkeypatch.context() as patch:  # As for a worker without mcgui, the function cannot be imported there.
            patch.setitem(sys.modules, "only_here", only_here := types.ModuleType("only_here"))
            exec("def code_digest(): pass", vars(only_here))
            patch.setattr("mcgui.sweeps.clusters.blocks", only_here)
            assert main([*SHORT_SWEEP, "--runs", "50", *where]) == 2
        assert "another version of mcgui than this one, or none" in capsys.readouterr().err

        async def gather_as_the_worker_leaves(client, futures, *rest, gather=Client._gather, **options):
            result = await gather(client, futures, *rest, **options)
            for future in futures if isinstance(futures, list) else [futures]:
                future._state.lose()
            return result

        with monkeypatch.context() as patch:
            patch.setattr(Client, "_gather", gather_as_the_worker_leaves)
            assert main([*SHORT_SWEEP, "--scheduler", cluster.scheduler_address, "--runs", "4"]) == 0

        @contextmanager
        def losing_the_workers(_, **options):
            yield lambda _: cluster.scale(0)

        monkeypatch.setattr("mcgui.cli.commands.progress_bar", losing_the_workers)
        monkeypatch.setattr("mcgui.sweeps.clusters.RESTART_SECONDS", 0.1)
        assert main([*SHORT_SWEEP, "--runs", "50000", *where]) == 2
        assert "No worker is left" in capsys.readouterr().err
        gc.collect()  # asyncio logs a task's unseen exception when the task is freed.
        assert not [record for record in caplog.records if record.name == "asyncio"]
    assert fingerprint(read_comparison(tmp_path / "comparison.mcgui")) == fingerprint(short_sweep(runs=40))


def test_redirected_output_is_utf_8():
    command = [sys.executable, "-m", "mcgui", *SHORT_SWEEP]
    options = {"capture_output": True, "env": os.environ | {"PYTHONIOENCODING": "cp1252"}, "check": False}
    assert "α = 0.5" in subprocess.run(command, **options).stdout.decode()
    assert "α" in subprocess.run([*command, "--set", "learner.α=1"], **options).stderr.decode()


def test_a_scheduler_that_is_not_there_is_named(monkeypatch, capsys):
    monkeypatch.setattr("mcgui.sweeps.clusters.CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        assert main([*SHORT_SWEEP, "--scheduler", address]) == 2
    assert f"Cannot reach a Dask scheduler at {address}" in capsys.readouterr().err


def test_a_study_writes_its_figures_their_numbers_and_a_report(tmp_path, capsys):
    assert main(["study", "step-sizes", "--out", str(tmp_path)]) == 0
    figures = {f"{key}.{form}" for key in ("learning-curves", "final-results") for form in ("png", "csv")}
    assert {path.name for path in tmp_path.iterdir()} == figures | {
        LIST,
        "report.html",
        "step-sizes.toml",
        "step-sizes-summary.csv",
        "step-sizes-table.tex",
    }
    assert "read off the book" in (tmp_path / "learning-curves.csv").read_text("utf-8")
    assert "300 runs, on seeds 0 to 99" in (tmp_path / "report.html").read_text("utf-8")
    assert main(["study", "step-sizes", "--out", str(tmp_path)]) == 2
    assert "already holds results" in capsys.readouterr().err


def test_studies_are_listed(capsys):
    assert main(["study"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 12
