import contextlib
import contextvars
import gc
import json
import random
import runpy
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import numpy as np
import psutil
import pytest

import mcgui
from mcgui.cli.main import main
from mcgui.core.capabilities import Has
from mcgui.plots.snapshot import Snapshot
from mcgui.plots.views import all_plots
from mcgui.runs.starting import new_run
from mcgui.runs.timeline import Timeline
from mcgui.storage.configs import as_command, config_text, load_config
from mcgui.storage.saved_runs import capture, read_run, write_run
from mcgui.students import guests, instances
from mcgui.students.describing import with_program
from mcgui.students.errors import ProgramError, ProgramNeededError, ProgramStoppedError
from mcgui.students.guests import stop_when
from mcgui.students.programs import named
from mcgui.training.presets import preset

SOLUTIONS = Path(__file__).parent / "solutions"
SARSA = SOLUTIONS / "n_step_sarsa.py"
SHORT = {"env.max_steps": 50, "run.episodes": 4}
SIMPLE = """\
import os, sys, numpy as np
class Agent:
    def __init__(self, task):
        self.steps, self.weights = 0, np.zeros(4)
    def act(self, state):
        self.steps += 1
        if self.steps == 37:
            {}
        return 1
"""
# Every look changes it, its file's variables and all three generators.
TOUCHY = """\
import random, numpy as np
seen = {{}}
class Agent:
    calls = 0
    def __init__(self, task):
        self.task, self.weights = task, np.zeros((2, 2, 2))
        {}
    def values(self, state):
        Agent.calls += 1
        self.weights = self.weights + seen.setdefault(tuple(state), len(seen)) % 3 + Agent.calls % 2
        return [random.random(), np.random.rand(), self.task.rng.random() + self.task.simulate(state, 0)[0][1]]
    def act(self, state):
        return np.argmax(Agent.values(self, state))
"""


@pytest.fixture
def written(tmp_path):
    def write(text, name="my agent.py", encoding="utf-8"):
        (path := tmp_path / name).write_bytes(text.encode(encoding))
        return path

    return write


def short(agent, source="sarsa", **changes):
    return with_program(preset(source).config, agent, SHORT | changes)


def test_a_file_loads_as_people_save_it(written):
    written("ACTION = 2\n", "helper.py")
    text = (
        "import helper  # é\r\nclass Agent:\r\n def __init__(s, task): pass\r\n def act(s, x): return helper.ACTION\r\n"
    )
    text += "if __name__ == '__main__':\r\n raise SystemExit\r\n"
    assert new_run(short(written(text, encoding="utf-8-sig"))).policy.best_action((0.0, 0.0), None) == 2
    before = short(written(text))
    written("ACTION = 0 \n", "helper.py")
    assert short(written(text)) != before
    for encoding in ("utf-16", "cp1252"):
        with pytest.raises(ProgramError, match="Save it as UTF-8"):
            short(written(text, encoding=encoding))
    with pytest.raises(ProgramError, match=r"my agent\.py, line 2: SyntaxError"):
        short(written("class Agent:\n def act(self) pass\n"))


def test_keywords_become_keys_and_shared_ones_get_the_sources_values():
    class Agent:
        def __init__(self, task, Epsilon=0.9, N=7, fast=False, count=3, title="a", cap=None, sizes=(4, 5), f=max):
            Agent.got = Epsilon, N, fast, count, title, cap, sizes, f

        def act(self, state):
            return 0

    keys = {"learner.FAST": "True", "learner.count": "4", "learner.cap": "0.5", "learner.sizes": [1, 2, 3]}
    config = short(Agent, "q-learning", **keys)
    new_run(config).advance(1)
    assert Agent.got == (0.1, 7, True, 4, "a", 0.5, (1, 2, 3), max)
    assert config.parameters()["learner.epsilon"].symbol == "ε"
    assert not config.offers & (Has.ACTION_VALUES | Has.WEIGHTS)
    assert load_config(tomllib.loads(config_text(config))) == config
    assert as_command(config).endswith("--agent Agent")
    for key, value in {"learner.epsilon": 2, "learner.count": "many", "learner.step_size": 0.1}.items():
        with pytest.raises(mcgui.InputError, match=key):
            config.changed({key: value})


@pytest.mark.parametrize("holding", ["", "self.f = lambda: self", "without = 1", "self.m = memoryview(b'')"])
def test_looking_and_rewinding_change_nothing(written, holding):
    text = TOUCHY.format(holding)
    config = short(
        written(text.replace("values", "hidden") if "without" in holding else text), **{"env.noise": (-0.001, 0.001)}
    )
    plain = new_run(config)
    plain.advance()
    expected, rows = plain.weights()["weights"], plain.rows.copy()
    del plain
    timeline = Timeline(config)
    timeline.prepare()
    for _ in range(2):
        timeline.advance(60)
        timeline.run.drive()
        timeline.run.value_map()
    timeline.seek(70)
    inspection = timeline.watched.inspect()
    assert inspection.title == "Episode 2, step 20"
    assert inspection.name_weight(5) == "[1, 0, 1]"
    timeline.advance()
    assert not timeline.replay_note
    assert np.array_equal(timeline.run.weights()["weights"], expected)
    assert timeline.run.rows.tobytes() == rows.tobytes()


def test_a_class_and_its_file_make_the_same_runs_and_leave_the_generators_alone():
    file, before = SOLUTIONS / "q_lambda.py", (random.getstate(), np.random.get_state()[1].tolist())
    results = [mcgui.train("q-lambda", SHORT, agent=each, runs=3) for each in (file, runpy.run_path(file)["Agent"])]
    first, second = (result.weights["weights"] for result in results)
    assert np.array_equal(first, second)
    assert not np.array_equal(first[0], first[1])
    assert before == (random.getstate(), np.random.get_state()[1].tolist())


def test_an_edit_in_mid_run_can_be_rewound_and_replaced():
    timeline = Timeline(short(SARSA))
    timeline.prepare()
    timeline.advance(80)
    timeline.edit({"env.force": 0.01})
    timeline.advance(60)
    timeline.seek(30)
    timeline.edit({"env.gravity": 0.0})
    timeline.advance()
    again = mcgui.train(timeline.config)
    assert np.array_equal(again.weights["weights"][0], timeline.run.weights()["weights"])


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("return 7", "act returned 7, which is not an action"),
        ("return float('nan')", "act returned nan"),
        ("return np.zeros(3)", "not an action"),
        ("return", "act returned None"),
        ("1 / 0", "line 8, at step 37: ZeroDivisionError"),
        ("sys.exit()", "called exit"),
        ("input()", "called input"),
        ("np.ones(2**50)", "out of memory"),
        ("self.weights[0] = np.nan", "an error and not divergence"),
    ],
)
def test_a_fault_is_told_plainly_and_the_run_stands_just_before_it(written, statement, words):
    timeline = Timeline(short(written(SIMPLE.format(statement))))
    with pytest.raises(ProgramError, match=words) as caught:
        timeline.advance()
    assert (caught.value.step, timeline.run.step, timeline.head) == (37, 36, 36)
    assert "mcgui/students" not in caught.value.traceback
    assert caught.value.source in ("", statement)
    timeline.seek(10)
    assert timeline.watched.inspect().title == "Episode 1, step 10"


def test_growth_is_divergence():
    (run,) = mcgui.train("sarsa", {"learner.step_size": 8, "run.episodes": 50}, agent=SARSA).runs
    assert run.outcome == "diverged"
    assert "grown without bound" in run.message


def test_growth_that_overflows_between_checks_is_divergence_too(written):
    text = SIMPLE.format("self.weights += 1e200\n        if self.steps == 38: self.weights *= np.nan")
    (run,) = mcgui.train("sarsa", SHORT, agent=written(text)).runs
    assert run.outcome == "diverged"
    assert run.steps in (37, 38)


def test_values_of_the_wrong_shape_are_refused(written):
    agent = written(SIMPLE.format("pass") + "    def values(self, state): return np.zeros(2)\n")
    with pytest.raises(ProgramError, match=r"shape \(2,\)\. It must return 3 numbers"):
        short(agent)


def test_kept_results_do_not_keep_a_process_each(monkeypatch):
    monkeypatch.setattr(instances, "MOST_IDLE", 2)
    monkeypatch.setattr(instances, "_IDLE_SECONDS", 0.5)
    results = [mcgui.train("sarsa", SHORT, agent=SARSA, seed=seed) for seed in range(5)]
    deadline = time.monotonic() + 20
    while sum(each.is_alive for each in list(guests._guests)) > 2:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert np.array_equal(results[0].first_run.weights()["weights"], results[0].weights["weights"][0])


def test_a_crash_costs_only_the_child(written):
    run = new_run(short(written(SIMPLE.format("os._exit(9)"))))
    run.advance(30)
    with pytest.raises(ProgramError, match="exit code 9"):
        run.advance()
    run.revive()
    run.advance(6)
    assert run.step == 36


def test_an_endless_loop_can_be_stopped_or_times_out(written, monkeypatch):
    run = new_run(short(written(SIMPLE.format("while True: print('stuck')"))))
    stoppable = contextvars.copy_context()
    stoppable.run(stop_when, lambda _: bool(run.printed))
    with pytest.raises(ProgramStoppedError):
        stoppable.run(run.advance)
    assert set(run.printed) == {(37, "stuck")}
    assert len(run.printed) <= 1000
    assert not run.answers
    run.revive()
    run.advance(1)
    monkeypatch.setenv("MCGUI_AGENT_SECONDS", "1")
    with pytest.raises(ProgramError, match=r"line 8, at step 37: .* endless loop"):
        run.advance()


def test_a_slow_start_of_python_is_not_blamed_on_the_agent(written, tmp_path, monkeypatch):
    written("import time; time.sleep(3)\n", "sitecustomize.py")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(guests, "_launchers", {})
    assert guests.Guest().call(abs, -1, patience=2.5) == 1


def test_a_script_needs_no_main_guard_and_its_children_end_with_it(written):
    agent = written(SIMPLE.format("while True: print(os.getpid())"))
    script = written(f"import mcgui\nmcgui.train('sarsa', agent={str(agent)!r})\n", "script.py")
    with subprocess.Popen([sys.executable, script], stderr=subprocess.PIPE, encoding="utf-8") as app:
        child = psutil.Process(int(app.stderr.readline().split()[-1]))
        app.kill()
    deadline = time.monotonic() + 20
    with contextlib.suppress(psutil.NoSuchProcess):
        while child.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_prints_do_not_spoil_json(written, tmp_path, capfd):
    agent, out = written(SIMPLE.format("print('hello'); os.write(1, b'raw')")), tmp_path / "out"
    words = ["train", "sarsa", "--set", "env.max_steps=50", "--set", "run.episodes=2", "--json", "--no-plots"]
    words += ["--agent", str(agent), "--out", str(out)]
    assert main(words) == 0
    printed = capfd.readouterr()
    assert json.loads(printed.out)["steps"] == 100
    assert printed.err.count("[step 37] hello") == 1


def test_a_folder_never_mixes_two_texts(written, tmp_path):
    def sweep(statement):
        return mcgui.sweep("sarsa", SHORT, agent=written(SIMPLE.format(statement)), out=tmp_path / "out", plots=False)

    assert sweep("pass").steps_per_second > 0
    assert sweep("pass").steps_per_second == 0
    with pytest.raises(mcgui.InputError, match="overwrite"):
        sweep("return 0")


def test_an_agent_with_only_act_gets_a_folder_with_plots(written, tmp_path):
    agent = written("class Agent:\n def __init__(s, task): pass\n def act(s, x): return 2 if x[1] >= 0 else 0\n")
    result = mcgui.train("dqn", {"run.episodes": 3}, agent=agent, runs=2, out=tmp_path / "out")
    assert result.runs[1].metrics["greedy_success"] == 1
    assert (tmp_path / "out" / "steps.png").exists()


def test_a_sweep_has_it_beside_built_in_learners_and_opens_without_it(tmp_path):
    vary, out = {"learner.step_size": [0.1, 0.4]}, tmp_path / "out"
    result = mcgui.sweep(["sarsa", "sarsa"], SHORT, agent=SARSA, vary=vary, runs=2, out=out, plots=False)
    assert [each.name for each in result.sweep.contenders] == [SARSA.name, "Sarsa"]
    named.clear()
    assert np.array_equal(mcgui.sweep(out, plots=False).scores(), result.scores())
    with pytest.raises(ProgramNeededError, match="--agent FILE"):
        mcgui.sweep(out, runs=3, plots=False)
    assert mcgui.sweep(out, runs=3, agent=SARSA, plots=False).scores().shape == (4, 3)


@pytest.mark.parametrize(("source", "agent"), [("sarsa", SARSA), ("baird-td", SOLUTIONS / "baird.py")])
def test_a_saved_run_opens_on_its_results_and_goes_on_only_with_its_agent(source, agent, tmp_path):
    config = with_program(preset(source).config, agent, SHORT if source == "sarsa" else {"run.steps": 200})
    timeline, file = Timeline(config), tmp_path / "run.mcgui"
    timeline.prepare()
    timeline.advance(120)
    write_run(file, capture(timeline))
    values, weights = timeline.run.value_map(), timeline.run.weights()["weights"]
    named.clear()
    opened = read_run(file)[0]
    opened.prepare()
    assert opened.run.rows.tobytes() == timeline.run.rows.tobytes()
    assert np.array_equal(opened.run.value_map(), values)
    assert np.array_equal(opened.run.weights()["weights"], weights)
    assert all_plots(Snapshot(opened.run, opened.run.rows), brief=True)
    with pytest.raises(ProgramNeededError):
        opened.advance()
    with pytest.raises(ProgramNeededError):
        mcgui.train(file)
    whole = mcgui.train(config, agent=agent).weights["weights"]
    assert np.array_equal(mcgui.train(file, agent=agent).weights["weights"], whole)


def test_work_made_beside_a_copy_in_another_folder_finds_its_file_again(written, tmp_path):
    (tmp_path / "copy").mkdir()
    first, second = (short(written(SIMPLE.format("pass"), name)) for name in ("agent.py", "copy/agent.py"))
    assert first != second
    named.clear()
    assert with_program(second, tmp_path / "copy" / "agent.py") == second


def test_a_process_ends_with_its_run_and_does_not_wait_for_the_garbage_collector():
    run, before = new_run(short(SARSA)), set(guests._guests)
    run.advance()
    [end] = [each.end for each in set(guests._guests) - before]
    gc.disable()
    try:
        assert end.alive
        del run
        assert not end.alive
    finally:
        gc.enable()
