import contextvars
import json

import pytest

import mcgui
from mcgui.cli.main import main
from mcgui.runs.starting import new_run
from mcgui.storage.configs import load_config
from mcgui.students.describing import with_program
from mcgui.students.errors import ProgramStoppedError
from mcgui.students.guests import stop_when
from tests.checking.scripts import generated, mutated
from tests.checking.students import edited

SCRIPT = """\
import gymnasium as gym
import numpy as np

env = gym.make("MountainCar-v0")
alpha, gamma = 0.1, 0.95
width = (env.observation_space.high - env.observation_space.low) / 40
Q = np.random.uniform(-2, 0, (40, 40, 3))

def cell(state):
    return tuple(((state - env.observation_space.low) / width).astype(int))

def run(epsilon, training=True):
    state, done = env.reset()[0], False
    while not done:
        action = np.random.randint(3) if np.random.random() < epsilon else np.argmax(Q[cell(state)])
        next_state, reward, terminated, truncated, _ = env.step(action)
        done = terminated or truncated
        if training:
            ahead = 0 if terminated else np.max(Q[cell(next_state)])
            Q[cell(state)][action] += alpha * (reward + gamma * ahead - Q[cell(state)][action])
        state = next_state

for episode in range(300):
    run(0.1)
np.save("table", Q)
for episode in range(10):
    run(0, training=False)
"""
ACTOR_CRITIC = (
    SCRIPT[: SCRIPT.index("def run")].replace("Q = ", "values, theta = np.zeros((40, 40)), ")
    + """\
def policy(state):
    return np.exp(theta[cell(state)]) / np.exp(theta[cell(state)]).sum()

for episode in range(300):
    state, terminated, truncated = env.reset()[0], False, False
    while not (terminated or truncated):
        chances = policy(state)
        action = np.random.choice(3, p=chances)
        next_state, reward, terminated, truncated, _ = env.step(action)
        delta = reward + gamma * values[cell(next_state)] * (not terminated) - values[cell(state)]
        values[cell(state)] += alpha * delta
        theta[cell(state)] += 0.05 * delta * (np.eye(3)[action] - chances)
        state = next_state
"""
)
CONSTANT = (
    "        state = next_state",
    "        if terminated:\n            Q[cell(state)][action] = 0\n        state = next_state",
)
VISITS = "N = {}\ndef visit(*key):\n    N[key] = N.get(key, 0) + 1\n    return N[key]\ndef cell"
SKIPS = "if training:", "if training and not truncated:"


def checked(folder, text, *source, **options):
    (folder / "program.py").write_text(text)
    return mcgui.check(*source, folder / "program.py", **options)


def test_a_step_size_too_small_to_measure_the_discount_is_no_mistake(tmp_path):
    script = generated(452)  # Expected Sarsa with rewards of its own.
    found = checked(tmp_path, edited(script.text, ("alpha, epsilon = ALPHA,", "alpha, epsilon = 1e-5,")))
    assert found.verdict == "matches", str(found)


@pytest.mark.parametrize("seed", [*range(12), 537, 5063, 6044])
def test_a_random_correct_script_is_found_with_its_settings(tmp_path, seed):
    script = generated(seed)
    found = checked(tmp_path, script.text, values=script.values)
    assert (found.verdict, found.record()["found"]) == ("matches", script.found), str(found)


@pytest.mark.parametrize("seed", range(4))
def test_a_random_change_of_one_token_is_caught(tmp_path, seed):
    script, line = mutated(seed)
    assert not checked(tmp_path, script.text, values=script.values).is_fine, line


def test_the_command_says_what_a_script_is_and_changes_none_of_its_files(tmp_path, capsys):
    (file := tmp_path / "program.py").write_text(SCRIPT)
    assert main(["check", str(file), "--json"]) == 0
    (entry,) = json.loads(capsys.readouterr().out)["agents"]
    assert entry["message"].startswith("This is Q-learning on a 40 × 40 table, with α 0.1 and γ 0.95.")
    assert entry["found"] == {"method": "q-learning", "discount": 0.95, "trace_decay": None, "n": 1, "step_size": 0.1}
    assert (entry["mistakes"], list(tmp_path.iterdir())) == ([], [file])


@pytest.mark.parametrize(
    ("edit", "mistakes", "line"),
    [
        (SKIPS, ["skips-update-at-limit"], 18),
        (CONSTANT, ["goal-value-constant"], 22),
        (("        state = next_state\n", ""), ["state-not-advanced"], 20),
        (("if training:", "if True:"), ["learns-during-tests"], None),
        (("np.max(", "np.argmax("), ["wrong-target"], 20),
        (("gamma * ahead", "ahead"), ["ignores-discount"], 20),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, edit, mistakes, line):
    found = checked(tmp_path, edited(SCRIPT, edit))
    assert (found.verdict, found.record()["mistakes"], found.line) == ("differs", mistakes, line), str(found)


@pytest.mark.parametrize(
    ("edits", "verdict"),
    [
        ([("+= alpha *", "+= 1 / visit(cell(state), action) ** 0.7 *"), ("def cell", VISITS)], "matches"),
        ([("    run(0.1)", "    Q = Q if episode % 10 else 0 * Q\n    run(0.1)")], "matches"),
        ([("(reward +", "(reward + np.random.rand() +")], "unchecked"),
    ],
)
def test_a_correct_script_with_unusual_habits_is_not_failed(tmp_path, edits, verdict):
    assert (found := checked(tmp_path, edited(SCRIPT, *edits))).verdict == verdict, str(found)


def test_a_check_is_the_same_however_fast_the_clocks_run(tmp_path):
    racing = "import itertools, time; time.process_time = time.monotonic = itertools.count().__next__; import numpy"
    text = edited(SCRIPT, SKIPS)
    usual, hurried = (checked(tmp_path, each) for each in (text, edited(text, ("import numpy", racing))))
    assert (usual.record(), usual.difference.keys) == (hurried.record(), hurried.difference.keys)


def test_learning_in_a_test_is_found_after_any_number_of_episodes(tmp_path):
    edits = ("if training:", "if True:"), ("range(300)", "range(10**9)")
    assert checked(tmp_path, edited(SCRIPT, *edits)).mistake == "learns-during-tests"


@pytest.mark.parametrize(
    ("gradient", "verdict", "mistake"),
    [
        ("- chances)", "matches", None),
        (")", "differs", "wrong-policy-gradient"),
        ("- chances * 1.1)", "unchecked", None),
    ],
)
def test_a_scripts_actor_is_checked(tmp_path, gradient, verdict, mistake):
    found = checked(tmp_path, edited(ACTOR_CRITIC, ("- chances)", gradient)))
    assert (found.verdict, found.mistake) == (verdict, mistake), str(found)


def test_a_script_may_be_in_a_folder_that_it_adds_to_the_path(tmp_path):
    for name in ("src", "scripts"):
        (tmp_path / name).mkdir()
    (tmp_path / "src" / "trainer.py").write_text(SCRIPT)
    assert checked(tmp_path / "scripts", "import sys\nsys.path.append('../src')\nimport trainer").verdict == "matches"


def test_the_discount_of_many_shaped_rewards_is_found_while_the_values_are_small(tmp_path):
    script = generated(476)
    found = checked(tmp_path, edited(script.text, ("alpha, epsilon = ALPHA,", "alpha, epsilon = 0.00053,")))
    assert (found.verdict, found.found.discount) == ("matches", script.found["discount"]), str(found)


def test_a_source_asks_for_its_method(tmp_path):
    assert checked(tmp_path, SCRIPT, "q-learning").verdict == "matches"
    assert checked(tmp_path, SCRIPT, "sarsa").mistake == "wrong-target"


def test_a_bootstrap_from_cells_that_stay_zero_is_no_mistake(tmp_path):
    edits = ("0 if terminated else ", ""), ("np.random.uniform(-2, 0, (40, 40, 3))", "np.zeros((40, 40, 3))")
    assert checked(tmp_path, edited(SCRIPT, *edits)).mistake == "bootstraps-at-goal"
    assert checked(tmp_path, edited(SCRIPT, *edits, ("/ 40", "/ 36"))).verdict == "matches"  # An edge lies at the flag.


def test_a_method_that_the_values_do_not_show_is_unchecked(tmp_path):
    planning = """            seen.append((cell(state), action, reward, cell(next_state), terminated))
            s, a, r, s2, end = seen[np.random.randint(len(seen))]
            Q[s][a] += alpha * (r + gamma * Q[s2].max() * (not end) - Q[s][a])
        state = next_state"""
    found = checked(tmp_path, "seen = []\n" + edited(SCRIPT, ("        state = next_state", planning)))
    assert (found.verdict, "planning" in found.message) == ("unchecked", True)


def test_a_run_repeats_the_wrong_step_of_a_script(tmp_path):
    difference = checked(tmp_path, edited(SCRIPT, SKIPS)).difference
    run = new_run(with_program(load_config("sarsa"), tmp_path / "program.py", difference.keys), difference.seed)
    run.advance(difference.step)
    *_, (position, velocity, action), _ = run.episode_so_far().path
    _, role, before, expected, own = difference.values.rows[0]
    assert (difference.step, role, own) == (200, "S", before)
    assert run.action_values([position, velocity])[int(action)] == own
    assert expected == pytest.approx(before + 0.1 * difference.derivation.equations[-1].value)


def test_a_check_that_is_stopped_after_the_training_gives_no_verdict(tmp_path):
    (path := tmp_path / "script.py").write_text(SCRIPT.replace('np.save("table", Q)', "while True: pass"))
    stoppable = contextvars.copy_context()
    stoppable.run(stop_when, lambda wait: wait.place.source == "while True: pass")
    with pytest.raises(ProgramStoppedError):
        stoppable.run(mcgui.check, path)
