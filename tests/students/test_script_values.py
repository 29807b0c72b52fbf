"""Finding a script's values with no help, and telling its tests from its training."""

import json
from textwrap import indent

import numpy as np
import pytest

from mcgui.core.capabilities import Has
from mcgui.runs.starting import new_run
from mcgui.students.errors import NoAnswerError
from tests.students.scripts import CAR, described, finished, printed, write

STATES = [(-0.5, 0.001), (-0.45, -0.002), (-0.58, 0.004)]
PARTS = """
import collections, json, random
def cell(s): return int((s[0] + 1.2) / 1.8 * 12), int((s[1] + 0.07) / 0.14 * 8)
def features(s): return np.array([1.0, s[0], 10 * s[1]])
def softmax(x): return np.exp(x) / np.exp(x).sum()
"""
LOOP = """
for episode in range(4):
    state, _ = env.reset()
    for t in range(20):
{choosing}
        next_state, reward, terminated, truncated, _ = env.step(action)
        if episode != 2:
{learning}
        state = next_state
"""
# Each has what it makes, how it chooses, how it learns, its true values of `s`, and its table's grid.
SHAPES = {
    "array": (
        "table = np.zeros((12, 8, 3), np.float32)",
        "action = np.argmax(table[cell(state)])",
        "table[cell(state)][action] += 0.1 * reward",
        "table[cell(s)]",
        (12, 8),
    ),
    "digitize": (
        "q = np.zeros((11, 6, 3)); xs, vs = np.linspace(-1.2, 0.6, 10), np.linspace(-0.07, 0.07, 5)",
        "x = np.digitize(state[0], xs); v = np.digitize(state[1], vs)\naction = q[x, v, :].argmax()",
        "q[x, v, action] -= 1",
        "q[np.digitize(s[0], xs), np.digitize(s[1], vs)]",
        (9, 4),
    ),
    "dict of pairs": (
        "Q = collections.defaultdict(int)",
        "action = max(range(3), key=lambda a: Q[cell(state), a])",
        "Q[cell(state), action] -= 0.5",
        "[Q[cell(s), a] for a in range(3)]",
        (12, 8),
    ),
    "dict of dicts": (
        "memory = collections.defaultdict(lambda: {0: 0.0, 1: 0.0, 2: 0.0})",
        "row = memory[cell(state)]\naction = max(row, key=row.get)",
        "row[action] -= 0.5",
        "list(memory[cell(s)].values())",
        (12, 8),
    ),
    "double": (
        "QA, QB = np.zeros((2, 12, 8, 3))",
        "action = np.argmax(QA[cell(state)] + QB[cell(state)])",
        "(QA if t % 2 else QB)[cell(state)][action] -= 1",
        "(QA + QB)[cell(s)] / 2",
        (12, 8),
    ),
    "bonus": (
        "Q, N = np.zeros((12, 8, 3)), np.ones((12, 8, 3), int)",
        "action = np.argmax(Q[cell(state)] + 1 / np.sqrt(N[cell(state)]))",
        "Q[cell(state)][action] -= 1; N[cell(state)][action] += 1",
        "Q[cell(s)]",
        (12, 8),
    ),
    "softmax of a table": (
        "Q = np.zeros((12, 8, 3))",
        "action = np.random.choice(3, p=softmax(Q[cell(state)]))",
        "Q[cell(state)][action] -= 1",
        "Q[cell(s)]",
        (12, 8),
    ),
    "running best": (
        "w = [[0, 0], [0, 0], [0, 0]]",
        "best = -1e9\nfor i in range(3):\n    x = w[i][0] + w[i][1] * state[0]\n    if x > best: best, action = x, i",
        "w[action][0] -= 0.1; w[action][1] -= 0.1 * float(state[0])",
        "[a + b * s[0] for a, b in w]",
        None,
    ),
    "target network": (
        "class Net:\n    def __init__(self): self.w = np.zeros((3, 3))\n"
        "    def __call__(self, s):\n        self.last = features(s)\n        return self.w @ self.last\n"
        "policy_net, target_net = Net(), Net()",
        "action = np.argmax(target_net(state))",
        "policy_net.w[action] -= 0.1",
        "policy_net(s)",
        None,
    ),
    "critic": (
        "w, theta = np.zeros(3), np.zeros((3, 3))",
        "action = np.random.choice(3, p=softmax(theta @ features(state))) if t else np.argmax(theta @ features(state))",
        "delta = reward + 0.9 * (w @ features(next_state)) - w @ features(state)\nw += 0.1 * delta * features(state)",
        "[w @ features(s)]",
        None,
    ),
    "the car's own state": (
        "Q = np.zeros((12, 8, 3))\ndef where(env): return cell(env.unwrapped.state)",
        "here = where(env)\naction = np.argmax(Q[here])",
        "Q[here][action] -= 1",
        "Q[cell(s)]",
        (12, 8),
    ),
    "wrapper": (
        "class Cells(gym.ObservationWrapper):\n    def observation(self, s): return cell(s)\n"
        "env, Q = Cells(env), np.zeros((12, 8, 3))",
        "action = np.argmax(Q[state])",
        "Q[state][action] -= 1",
        "Q[cell(s)]",
        (12, 8),
    ),
}


def script(folder, making, choosing, learning, after=""):
    loop = LOOP.format(choosing=indent(choosing, 8 * " "), learning=indent(learning, 12 * " "))
    return write(folder / "main.py", CAR, PARTS, making, loop, after)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("shape", SHAPES)
def test_its_values_its_grid_and_its_tests_are_found(tmp_path, shape):
    *parts, truth, grid = SHAPES[shape]
    run = finished(script(tmp_path, *parts, f"print([list(map(float, {truth})) for s in np.float32({STATES})])"))
    expected = np.array(json.loads(printed(run)[-1]))
    assert expected.any()
    assert (Has.STATE_VALUES in run.offers) == (expected.shape[1] == 1)
    assert np.allclose(run.action_values(STATES), expected)
    assert run.rows["test"].tolist() == [False, False, True, False]
    if grid:
        assert np.shape(run.query("map", (-1.2, -0.07), (0.6, 0.07))[3])[:2] == grid


def test_drives_that_are_scored_together_are_those_made_one_by_one(tmp_path):
    making = "Q = np.zeros((12, 8, 3)); Q[:, :3, 0] = Q[:, 4:, 2] = 1"  # Ties are left for the seed to break.
    run = finished(script(tmp_path, making, "action = np.argmax(Q[cell(state)])", "Q[0, 0, 0] += 1"))
    starts = [STATES[0], STATES[0], *STATES]
    drives = [run.drive(start, 200, seed) for seed, start in enumerate(starts, 5)]
    scores = run.scores(np.array(starts), 200, 5).tolist()
    assert scores == [(each.steps, each.episode_return, each.reached_goal) for each in drives]
    assert len(set(scores[:3])) > 1


def test_a_policy_is_not_taken_for_values(tmp_path):
    choosing = "logits = theta @ features(state)\naction = np.argmax(logits + softmax(logits))"
    shaping = "reward = reward + 0.9 * abs(next_state[1]) - abs(state[1])\ntheta[action] += 0.1"
    path = script(tmp_path, "theta = np.zeros((3, 3))", choosing, shaping)
    with pytest.raises(NoAnswerError, match="expression of `state`"):
        finished(path).value_map()
    assert finished(path, values="theta @ features(state)").value_map().any()


def test_a_table_for_the_continuous_car_gives_state_values(tmp_path):
    making = "env, Q = gym.make('MountainCarContinuous-v0'), np.ones((12, 8, 5))"
    choosing = "index = np.argmax(Q[cell(state)])\naction = [max(index / 2 - 1, -1)]"
    run = finished(script(tmp_path, making, choosing, "Q[cell(state)][index] += 1", "print(Q[4, 4].max())"))
    assert run.state_values([(-0.5, 0.001)]).tolist() == [float(printed(run)[-1])]


def test_tests_on_another_car_in_mid_episode_are_marked(tmp_path):
    making = """
    Q, other = np.zeros((12, 8, 3)), gym.make("MountainCar-v0")
    def evaluate():
        state, _ = other.reset()
        for _ in range(7): state, *_ = other.step(np.argmax(Q[cell(state)]))
    """
    learning = "Q[cell(state)][action] -= 1\nif t == 10: evaluate()"
    rows = finished(script(tmp_path, making, "action = np.argmax(Q[cell(state)])", learning)).rows
    assert sorted(zip(rows["steps"], rows["test"], strict=True)) == [(7, 1)] * 3 + [(20, 0)] * 3 + [(20, 1)]


def test_an_rl_glue_agent_is_driven_and_its_values_found(tmp_path):
    glue = """
    import numpy as np
    class SarsaAgent:
        def agent_init(self, info): self.w = np.zeros((3, 2))
        def agent_start(self, state):
            self.action = np.argmax(self.w[:, int(state[1] > 0)])
            return self.action
        def agent_step(self, reward, state):
            self.w[self.action] += reward
            return self.agent_start(state)
        def agent_end(self, reward): pass
    """
    run = new_run(described(write(tmp_path / "agent.py", glue)))
    run.advance(6)
    assert run.action_values(STATES[:1]).tolist() == [[-2, -2, -2]]
