"""The six rules of the host, for scripts, notebooks and Agents."""

import json
import os
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

import mcgui
from mcgui.runs.starting import new_run
from mcgui.runs.timeline import Timeline
from mcgui.students import guests
from mcgui.students.describing import with_program
from mcgui.students.errors import ProgramError
from mcgui.students.guest.launcher import CAN_FORK
from mcgui.training.presets import preset
from tests.students.scripts import (
    CAR,
    ONE_STEP,
    contents,
    described,
    finished,
    printed,
    printed_by_python,
    transitions,
    write,
)

SHORT = {"env.max_steps": 10, "run.episodes": 1}
AGENT = """\
import json, numpy as np
class Agent:
    def __init__(self, task): pass
    def act(self, state):
        {}
"""


@pytest.fixture(params=["fork", "no fork"] if CAN_FORK else ["no fork"])
def either_way(request, monkeypatch):
    """Guests as Linux makes them, and as Windows and macOS do."""
    if request.param == "no fork" and CAN_FORK:
        monkeypatch.setattr(guests, "CAN_FORK", False)
        monkeypatch.setattr(guests, "_launchers", _UNFORKED)


_UNFORKED, _WITH_OTHER_CACHE = {}, {}  # Kept, since a launcher that loses its pipe takes the host for dead.


def first_action(config):
    run = new_run(config)
    run.advance(1)
    return run.machine.latest_step().action


def agent(path):
    return with_program(preset("sarsa").config, path, SHORT)


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


# 1. What ran is what is named.


@pytest.mark.parametrize(
    ("statement", "name", "text"),
    [
        ("import helper; return helper.ACTION", "helper.py", "ACTION = {}"),
        ("from parts.deep import ACTION; return ACTION", "parts/deep.py", "ACTION = {}"),
        ("return json.load(open('params.json'))", "params.json", "{}"),
        ("return int(np.loadtxt('../data/a.txt'))", "../data/a.txt", "{}"),
    ],
)
def test_saving_a_file_does_not_change_work_under_way(tmp_path, statement, name, text):
    path = write(tmp_path / "own" / "agent.py", AGENT.format(statement))
    write(path.parent / name, text.format(0))
    before = agent(path)
    write(path.parent / name, text.format(2))
    after = agent(path)
    assert before != after
    assert (first_action(before), first_action(after)) == (0, 2)


def test_a_file_whose_name_is_worked_out_is_never_read_in_two_versions(tmp_path):
    path = write(tmp_path / "agent.py", AGENT.format("return int(open('a' + '.txt').read())"))
    write(tmp_path / "a.txt", "0")
    read_in_time = agent(path)
    assert first_action(read_in_time) == 0
    write(tmp_path / "a.txt", "2")
    assert first_action(read_in_time) == 0
    read_late = agent(write(tmp_path / "other.py", path.read_text(), "# Another."))
    time.sleep(0.02)
    write(tmp_path / "a.txt", "1")
    with pytest.raises(ProgramError, match=r"a\.txt was saved after this work began"):
        first_action(read_late)


def test_what_mcgui_compiles_meanwhile_is_no_file_of_the_users(tmp_path, monkeypatch):
    monkeypatch.setattr(guests, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.setattr(guests, "_launchers", _WITH_OTHER_CACHE)
    kernel = tmp_path / "cache" / "new.kernel"
    config = agent(write(tmp_path / "own" / "agent.py", AGENT.format(f"return int(open({str(kernel)!r}).read())")))
    time.sleep(0.02)
    write(kernel, "2")
    assert first_action(config) == 2


def test_two_classes_that_differ_in_a_list_are_two_programs():
    class Base:
        def __init__(self, task): ...

        def act(self, state):
            return self.push[int(state[1] >= 0)]

    classes = [type("Agent", (Base,), {"push": push}) for push in ([0, 2], [1, 1])]
    rocking, coasting = mcgui.sweep("sarsa", {"run.episodes": 1, "env.max_steps": 300}, agent=classes, runs=1).scores()
    assert rocking < coasting == 300


def test_an_agents_helper_comes_before_one_of_whoever_runs_it(tmp_path, monkeypatch):
    for folder, action in {"marker": 0, "student": 2}.items():
        write(tmp_path / folder / "helper.py", f"ACTION = {action}")
    monkeypatch.syspath_prepend(tmp_path / "marker")
    path = write(tmp_path / "student" / "agent.py", AGENT.format("import helper; return helper.ACTION"))
    monkeypatch.setattr(guests, "_launchers", _WITH_MARKER)
    assert first_action(agent(path)) == 2


_WITH_MARKER = {}


# 2. No file of the user's changes.

FILE_WORK = """
import bz2, glob, logging, os, pathlib, pickle, shutil, sqlite3, subprocess, sys, tempfile
top = {top}
at = lambda name: os.path.join(top, name)
sys.path.append(at("../library"))
import shared
class Table: size = 3
logging.basicConfig(filename=at("log.txt"), level="INFO", format="%(message)s")
logging.info("trained")
print(shared.NUMBER, np.loadtxt(at("../data/numbers.txt")), sorted(os.listdir(at("old"))))
np.save(at("q"), np.ones(2)); np.savetxt(at("kept.txt"), [1]); np.savez(at("both"), a=[1]); np.ones(1).tofile(at("raw"))
with open(at("table.pkl"), "wb") as file: pickle.dump(Table(), file)
with open(at("table.pkl"), "rb") as file: print(pickle.load(file).size)
with open(at("results.csv"), "a") as file: file.write("new\\n")
with bz2.open(at("packed"), "wb") as file: file.write(b"1")
sqlite3.connect(at("base.db")).execute("create table t (a)").connection.close()
shutil.copytree(at("old"), at("copy")); shutil.rmtree(at("old")); os.makedirs(at("old/again"))
os.rename(at("models"), at("renamed")); os.remove(at("gone.txt"))
pathlib.Path(top, "renamed", "best").write_text("new"); pathlib.Path(top, "copy", "a").unlink()
with tempfile.TemporaryDirectory() as folder: open(os.path.join(folder, "x"), "w").close()
def leave_open():
    file = open(at("open.txt"), "w"); file.write("whole"); env.step(0)
leave_open()
print(open(at("open.txt")).read(), open(at("results.csv")).read().split(), open(at("log.txt")).read().split())
print([os.path.exists(at(name)) for name in ("old/a", "models", "models/last", "renamed/last", "gone.txt")])
print(sorted(os.path.relpath(each, top) for each in glob.glob(at("**/*"), recursive=True)))
print(sorted(os.path.relpath(each.path, top) for each in os.scandir(at("../data"))))
os.chdir(at("../data")); open("numbers.txt", "w").close()
"""


def users_files(tmp_path):
    folder = tmp_path / "all" / "own"
    for name in ("old/a", "old/deep/b", "models/last", "gone.txt", "kept.txt", "results.csv", "../data/numbers.txt"):
        write(folder / name, "7\n")
    write(folder / "../library/shared.py", "NUMBER = 5")
    return folder


@pytest.mark.parametrize("top", ["'.'", "os.path.dirname(__file__)", "{!r}"], ids=["relative", "__file__", "absolute"])
def test_files_work_as_under_python_and_none_of_the_users_changes(tmp_path, top):
    folder = users_files(tmp_path)
    path = write(folder / "main.py", ONE_STEP, FILE_WORK.format(top=top.format(str(folder))))
    before = contents(tmp_path / "all")
    run = finished(path)
    assert contents(tmp_path / "all") == before
    saved = {each.relative_to(tmp_path / "files").as_posix() for each in run.save_files(tmp_path / "files")}
    assert {"q.npy", "kept.txt", "results.csv", "renamed/best", "base.db"} <= saved
    assert "main.py" not in saved
    assert printed(finished(path, {"run.seed": 1})) == printed(run) == printed_by_python(path)


def test_a_plot_is_saved_apart_and_showing_it_does_not_wait(tmp_path):
    plotting = """
    import matplotlib; matplotlib.use("TkAgg")
    import matplotlib.pyplot as plt
    from tqdm import trange
    for _ in trange(2): env.render()
    plt.plot([1, 2]); plt.pause(100); plt.savefig("curve.svg"); plt.show(); input("Press Enter")
    """
    run = finished(write(tmp_path / "own" / "main.py", ONE_STEP, plotting))
    assert [each.name for each in run.save_files(tmp_path / "files")] == ["curve.svg"]
    assert [each.name for each in (tmp_path / "own").iterdir()] == ["main.py"]


# 3. A seed repeats.

CHANCES = "[random.random(), random.Random().random(), np.random.rand(), np.random.default_rng().random()]"


def test_a_seed_repeats_every_source_of_chance(tmp_path):
    others = "[env.reset()[0][0], str([env.action_space.sample() for _ in range(20)]), np.random.RandomState().rand()]"
    path = write(tmp_path / "main.py", ONE_STEP, f"import random\nprint(*{CHANCES}, *{others}, sep='\\n')")
    first, again, other = (printed(finished(path, {"run.seed": seed})) for seed in (1, 1, 2))
    assert first == again
    assert len(set(first + other)) == 14


def test_a_seed_repeats_them_for_a_class_too():
    import random

    class Agent:
        def __init__(self, task):
            time.sleep(0.05)  # Meanwhile, another thread begins its run.
            self.weights = np.array([random.Random().random(), np.random.default_rng().random()])

        def act(self, state):
            return 0

    first, again = (mcgui.train("sarsa", SHORT, agent=Agent, runs=2, jobs=each).weights["weights"] for each in (1, 2))
    assert np.array_equal(first, again)
    assert len(set(first.flat)) == 4
    assert random.Random().random() != random.Random().random()


@pytest.mark.parametrize(
    "seeding",
    [
        "np.random.seed(7)",
        "random.seed(7)",
        "random.Random(7)",
        "np.random.default_rng(seed=7)",
        "np.random.RandomState(7)",
        "np.random.Generator(np.random.PCG64(7))",
        "env.reset(seed=7)",
        "env.action_space.seed(7)",
    ],
)
def test_a_programs_own_seed_is_noticed(tmp_path, seeding):
    path = write(tmp_path / "main.py", CAR + f"import random; {seeding}\nenv.reset(); env.step(0)")
    run = finished(path)
    assert run.recording.own_seeds == {(str(path), 3): 7}
    assert not printed(run)


# 4. Looking and stepping back never change a run.

TOUCHY = """
import random, collections, types
Q = collections.defaultdict(lambda: np.random.rand(3))
counts, seen, rng = types.SimpleNamespace(looks=0), set(), np.random.default_rng()
def q_values(s):
    counts.looks += 1
    seen.add(key := (int(s[0] * 20), int(s[1] * 200)))
    random.random(), rng.random(), env.action_space.sample(), print("looked")
    with open("looks.txt", "a") as file: file.write(".")
    return Q[key]
for episode in collections.deque(range(4)):
    s, done = env.reset()[0], False
    while not done:
        chance = counts.looks + len(seen) + random.randrange(3) + rng.integers(3) + env.action_space.sample()
        a = (np.argmax(q_values(s)) + chance) % 3
        q_values(s)[a] -= 0.5
        s, _, _, done, _ = env.step(a)
print(len(Q), sorted(seen), len(open("looks.txt").read()))
"""


def test_a_script_runs_alike_whether_or_not_it_is_looked_at(tmp_path, either_way):
    config = described(write(tmp_path / "main.py", CAR, TOUCHY))
    plain, timeline, maps = new_run(config), Timeline(config), {}
    plain.advance()
    timeline.prepare()
    for steps in (1, 1, 30):
        timeline.advance(steps)
        maps[timeline.run.step] = timeline.run.value_map()
        timeline.run.drive(limit=5)
    timeline.seek(2)
    assert np.array_equal(timeline.run.value_map(), maps[2])
    timeline.advance()
    assert transitions(timeline.run) == transitions(plain)
    assert printed(timeline.run) == printed(plain)
    assert timeline.run.rows.tobytes() == plain.rows.tobytes()


# 5. Ordinary Python works.

WORKERS = """
import multiprocessing, random, sys, numpy as np, gym
def work(number):
    env = gym.make("MountainCar-v0")
    env.reset()
    _, reward, _, _ = env.step(0)
    with open({target!r}, "w") as file: file.write("changed")
    return reward, random.random(), np.random.default_rng().random()
if __name__ == "__main__":
    print(*work(0))
    for _ in range(2):
        with multiprocessing.get_context(sys.argv[1]).Pool(1) as pool: print(*pool.apply(work, [1]))
"""


@pytest.mark.parametrize("method", ["fork", "spawn"] if CAN_FORK else ["spawn"])
def test_workers_get_the_car_seeds_and_the_private_files(tmp_path, method):
    target = write(tmp_path / "results.txt", "mine")
    path = write(tmp_path / "main.py", WORKERS.format(target=str(target)))
    first, again = (finished(path, arguments=[method]) for _ in range(2))
    assert printed(first) == printed(again)
    assert len(set(" ".join(printed(first)).split())) == 1 + 6
    assert (first.step, target.read_text()) == (1, "mine")


def test_threads_may_each_drive_a_car(tmp_path):
    driving = """
    import threading
    def drive():
        env = gym.make("MountainCar-v0")
        for _ in range(10):
            env.reset()
            for _ in range(200): env.step(1)
    for _ in range(3): threading.Thread(target=drive).start()
    """
    run = new_run(described(write(tmp_path / "main.py", CAR, driving)))
    while not run.outcome:
        run.advance(97)
    assert run.rows["steps"].tolist() == [200] * 30


def test_arguments_output_commands_and_exit_work(tmp_path, either_way):
    write(tmp_path / "words.py", "WORD = 'tool'")
    write(tmp_path / "tool.py", "import words; print(words.WORD)")
    ordinary = """
    import argparse, atexit, subprocess, sys
    parser = argparse.ArgumentParser(); parser.add_argument("--n", type=int)
    print(parser.parse_args().n); sys.stdout.buffer.write("é\\n".encode())
    print(subprocess.check_output([sys.executable, "tool.py"], text=True).strip())
    print(subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"]).pid)
    atexit.register(print, "last")
    exit()
    """
    run = finished(write(tmp_path / "main.py", ONE_STEP, ordinary), arguments=["--n", "4"])
    *lines, sleeper, last = printed(run)
    assert (lines, last, run.outcome, len(run.rows)) == (["4", "é", "tool"], "last", "finished", 1)
    wait_until(lambda: not psutil.pid_exists(int(sleeper)) or has_ended(psutil.Process(int(sleeper))))


def test_an_agent_may_pickle_its_classes_and_use_numbas_cache(tmp_path):
    start = "import numba, pickle\nclass Table: ...\n@numba.njit(cache=True)\ndef push(v): return 2\n"
    path = write(tmp_path / "agent.py", start, AGENT.format("pickle.dumps(Table()); return push(state[1])"))
    assert first_action(agent(path)) == 2
    assert list(tmp_path.iterdir()) == [path]


def test_a_script_that_fails_after_training_keeps_its_episodes(tmp_path):
    training = "for _ in range(2):\n    env.reset()\n    for _ in range(20): env.step(0)\nopen('missing/q', 'w')"
    run = new_run(described(write(tmp_path / "main.py", CAR + training)))
    with pytest.raises(ProgramError, match=r"main\.py, line 6, at step 40: FileNotFoundError"):
        run.advance()
    assert run.rows["steps"].tolist() == [20, 20]


@pytest.mark.parametrize("asking", ["int(input('How many?'))", "while input('Choose') != '1': pass"])
def test_a_question_that_nobody_can_answer_is_explained(tmp_path, asking):
    with pytest.raises(ProgramError, match=r"line 1: .* Write the answer in place of that call"):
        described(write(tmp_path / "main.py", asking, ONE_STEP))


def test_a_script_that_refuses_its_arguments_is_heard(tmp_path):
    parsing = "import argparse\nparser = argparse.ArgumentParser(); parser.add_argument('task'); parser.parse_args()"
    with pytest.raises(ProgramError, match=r"(?s)exit\(2\).*arguments are required: task"):
        described(write(tmp_path / "main.py", parsing, ONE_STEP))


def test_a_notebook_runs_without_its_magics(tmp_path):
    cells = ["!pip install gym\n%matplotlib inline", "%%time\n" + ONE_STEP, "display(env)\nprint(5\n% 3)", "1 / 0"]
    notebook = {"cells": [{"cell_type": "code", "source": each.splitlines(keepends=True)} for each in cells]}
    run = new_run(described(write(tmp_path / "main.ipynb", json.dumps(notebook))))
    with pytest.raises(ProgramError, match="code cell 4, line 1, at step 1: ZeroDivisionError"):
        run.advance()
    assert printed(run) == ["2"]


HOST = """
import multiprocessing, sys, mcgui
from mcgui.students import guests
guests.CAN_FORK = {forks}
def steps(runs):
    return mcgui.train("quick.py", runs=runs).steps
if __name__ == "__main__":
    with multiprocessing.Pool(1) as pool: print(pool.apply(steps, [2]), flush=True)
    mcgui.train("stuck.py")
"""


def test_train_works_in_a_pool_and_a_killed_host_leaves_nothing(tmp_path, either_way):
    write(tmp_path / "quick.py", ONE_STEP)
    write(tmp_path / "stuck.py", ONE_STEP, "open('stuck', 'w').close()\nwhile True: pass")
    (temporary := tmp_path / "t").mkdir()
    command = [sys.executable, write(tmp_path / "host.py", HOST.format(forks=guests.CAN_FORK))]
    variables = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen(command, cwd=tmp_path, env=variables, stdout=subprocess.PIPE) as host:
        try:
            assert host.stdout.readline().strip() == b"2"
            wait_until(lambda: any("stuck" in names for _, _, names in os.walk(temporary)))
            started = psutil.Process(host.pid).children(recursive=True)
        finally:
            host.kill()
    wait_until(lambda: all(map(has_ended, started)) and not any(temporary.iterdir()))


# 6. Time limits count the program's own time.


def test_a_program_that_only_sleeps_still_ends(tmp_path, monkeypatch):
    run = new_run(described(write(tmp_path / "main.py", ONE_STEP + "import time; time.sleep(100)")))
    monkeypatch.setenv("MCGUI_AGENT_SECONDS", "0.5")
    with pytest.raises(ProgramError, match=r"line 5, at step 1: .* without a step"):
        run.advance()


def test_a_program_that_waits_its_turn_on_a_busy_computer_is_not_charged(tmp_path, monkeypatch):
    waiting = "import os, time\nprint(os.environ['OMP_NUM_THREADS'])\ntime.sleep(1.2)"
    run = new_run(described(write(tmp_path / "main.py", ONE_STEP, waiting)))
    monkeypatch.setenv("MCGUI_AGENT_SECONDS", "0.5")
    monkeypatch.setattr(psutil.Process, "status", lambda _: psutil.STATUS_RUNNING)
    monkeypatch.setattr(psutil, "WINDOWS", False)
    run.advance()
    assert printed(run) == ["1"]


def test_time_spent_on_earlier_steps_is_no_stall(tmp_path, monkeypatch):
    run = new_run(described(write(tmp_path / "main.py", ONE_STEP + "import time; time.sleep(0.8)")))
    monkeypatch.setattr(guests, "_processor_seconds", lambda _: 1000.0)  # Used in requests too short to be measured.
    run.advance()
    assert run.has_ended
