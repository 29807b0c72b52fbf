"""Random correct scripts of varied style, and random changes of one token in their updates."""

import io
import random
import tokenize
from typing import NamedTuple

UNIT = "unit = (np.array(state) - LOW) / (HIGH - LOW)"
CELL = "tuple(np.minimum(((np.array(state) - LOW) / (HIGH - LOW) * {bins}).astype(int), {bins} - 1))"
TABLES = {
    "array": ("Q = np.zeros(({bins}, {bins}, 3))", CELL),
    "random": ("Q = np.random.uniform(-2, 0, ({bins}, {bins}, 3))", CELL),
    "float32": ("Q = np.full(({bins}, {bins}, 3), -5, np.float32)", CELL),
    "digitize": (
        "EDGES = np.linspace(LOW, HIGH, {bins}).T\nQ = np.zeros(({bins} + 1, {bins} + 1, 3))",
        "int(np.digitize(state[0], EDGES[0])), int(np.digitize(state[1], EDGES[1]))",
    ),
    "defaultdict": ("Q = defaultdict(lambda: np.zeros(3))", "round(float(state[0]), 1), round(float(state[1]), 2)"),
}
# For each kind: the number of features, their code, and the step size that moves a value all the way.
FEATURES = {
    "tiles": (
        "8 * 121",
        "x, k = np.zeros(8 * 121), np.arange(8)\n"
        "    row, column = (unit[:, None] * {tiles} + [k / 8, 3 * k % 8 / 8]).astype(int)\n"
        "    x[k * 121 + row * 11 + column] = 1\n"
        "    return x",
        1 / 8,
    ),
    "fourier": ("16", "return np.cos(np.pi * np.indices((4, 4)).reshape(2, -1).T @ unit)", 1 / 40),
    "gaussian": ("36", "return np.exp(-20 * ((np.indices((6, 6)).reshape(2, -1).T / 5 - unit) ** 2).sum(1))", 0.3),
    "polynomial": ("6", "return np.array([1, *unit, *unit**2, unit.prod()])", 0.1),
}  # fmt: skip
SHAPING = [
    *[""] * 4,
    "reward = reward + 100 * abs(next_state[1])",
    "reward += 10 * (np.sin(3 * next_state[0]) - np.sin(3 * state[0]))",
    "reward = 50 if next_state[0] >= 0.5 else reward",
    "reward = next_state[0] + 0.5 + (1 if next_state[0] >= 0.5 else 0)",
    "reward += 0.5 if (action == 2) == (state[1] > 0) else 0",
    "reward = (200 - steps) / 10 if goal else reward / 10",
    "record = max(record, next_state[0]); reward += record",
]
SCHEDULES = [
    *[("", "")] * 3,
    ("alpha *= 0.97", ""),
    ("alpha = max(0.2 * ALPHA, ALPHA * 0.85 ** (episode // 10))", ""),
    ("", "alpha *= 0.9995"),
]
METHODS = "q-learning", "sarsa", "expected-sarsa", "n-step", "sarsa-lambda", "q-lambda", "true-online-sarsa"


class Generated(NamedTuple):
    text: str
    found: dict  # What a check should find.
    update: list  # The lines of its update.
    values: str | None  # The expression for its values, if it needs one.


def generated(seed):
    rng = random.Random(seed)
    method = rng.choice(METHODS)
    has_traces = method in METHODS[4:]
    kind = rng.choice([*list(TABLES)[: 4 if has_traces else 5], *FEATURES])
    kind = "tiles" if method == "true-online-sarsa" and kind in TABLES else kind
    gamma, lam = rng.choice([1.0, 0.99, round(rng.uniform(0.8, 1), 3)]), round(rng.uniform(0.3, 0.95), 2)
    n = rng.randint(2, 8) if method == "n-step" else 1
    alpha = round(rng.uniform(0.03, 0.25 if has_traces else 0.6) * (FEATURES[kind][2] if kind in FEATURES else 1), 4)
    sizes = {"bins": rng.choice([10, 15, 20, 36, 40]), "tiles": rng.randint(5, 9)}
    if kind in TABLES:
        setup = f"{TABLES[kind][0]}\n\ndef cell(state):\n    return {TABLES[kind][1]}".format(**sizes)
        q, values, weights = "Q[cell({})]", None, "Q"
    else:
        setup = f"w = np.zeros((3, {FEATURES[kind][0]}))\n\ndef features(state):\n    {UNIT}\n    {FEATURES[kind][1]}"
        setup, q, values, weights = setup.format(**sizes), "(w @ features({}))", "w @ features(state)", "w"
    update = _update(rng, method, kind, q, weights)
    is_old, on_policy = rng.random() < 0.3, method not in ("q-learning", "expected-sarsa")
    limit, (per_episode, per_step) = rng.choice([200, 200, 200, 500, 1000]), rng.choice(SCHEDULES)
    per_step = "" if method == "true-online-sarsa" else per_step  # Its derivation needs one α in an episode.
    reset = "env.reset()" if is_old else "env.reset()[0]"
    returned = "next_state, reward, done, _" if is_old else "next_state, reward, terminated, truncated, _"
    goals = ["next_state[0] >= 0.5", "next_state[0] >= env.unwrapped.goal_position"]
    goal = rng.choice([*goals, f"done and steps < {limit}" if is_old else "terminated"])
    ends = "done" if is_old else rng.choice(["terminated or truncated", f"goal or steps == {limit}", "goal"])
    ends = "terminated or truncated" if ends == "goal" and rng.random() < 0.6 else ends
    greedy = rng.choice(["np.argmax(q)", "np.random.choice(np.flatnonzero(q == q.max()))"])
    step = [
        *["action = choose(state, epsilon)"] * (not on_policy),
        f"{returned} = env.step(action)",
        "steps += 1",
        f"goal = {goal}",
        f"over = {ends}",
        rng.choice(SHAPING),
        *["next_action = choose(next_state, epsilon)"] * on_policy,
        *update,
        per_step,
        "state, action = next_state, next_action" if on_policy else "state = next_state",
    ]
    episode = [
        f"state, steps, over, record = {reset}, 0, False, -1.2",
        f"z, old = np.zeros_like({weights}), 0.0" if has_traces else "window = []" if n > 1 else "",
        *["action = choose(state, epsilon)"] * on_policy,
        "while not over:",
        *_indented(step),
        rng.choice(["", "epsilon = max(0.01, epsilon * 0.95)"]),
        per_episode,
        *["if episode % 10 == 9:", "    evaluate()"] * (rng.random() < 0.3),
    ]
    training = [f"alpha, epsilon = ALPHA, {rng.choice([0.0, 0.05, 0.1, 0.3, 1.0])}", "for episode in range(EPISODES):"]
    training += _indented(episode)
    if rng.random() < 0.5:
        training = ["def train():", *[f"    global {weights}"], *_indented(training), "", "train()"]
    demo = ["env.reset()", "for _ in range(30):", "    env.step(env.action_space.sample())"] * (rng.random() < 0.25)
    text = f"""\
from collections import defaultdict
import numpy as np
import {"gym" if is_old else "gymnasium as gym"}

ALPHA, gamma, EPISODES = {alpha}, {gamma}, {rng.choice([60, 500, 5000])}
{f"lam = {lam}" if has_traces else f"n = {n}" if n > 1 else ""}
env = gym.make("MountainCar-v0", max_episode_steps={limit})
LOW, HIGH = env.observation_space.low, env.observation_space.high
{setup}

def choose(state, epsilon):
    if np.random.random() < epsilon:
        return np.random.randint(3)
    q = {q.format("state")}
    return int({greedy})

def evaluate():
    state, done, terminated, truncated = {reset}, False, False, False
    while not (done or terminated or truncated):
        {returned} = env.step(choose(state, 0))
        state = next_state

"""
    text += "\n".join(filter(None, [*demo, *training, "evaluate()"])) + "\n"
    found = {"method": "sarsa" if n > 1 else method, "discount": gamma, "trace_decay": lam if has_traces else None}
    return Generated(text, found | {"n": n, "step_size": alpha if kind in TABLES else None}, update, values)


def _update(rng, method, kind, q, weights):
    following, estimate = q.format("next_state"), f"{q.format('state')}[action]"
    ahead = {
        "q-learning": f"np.max({following})",
        "q-lambda": f"np.max({following})",
        "expected-sarsa": f"((1 - epsilon) * np.max({following}) + epsilon * np.mean({following}))",
    }.get(method, f"{following}[next_action]")
    target = rng.choice([f"reward if goal else reward + gamma * {ahead}", f"reward + gamma * {ahead} * (1 - goal)"])
    is_table = kind in TABLES

    def moved(state, action):
        own = f"{q.format(state)}[{action}]"
        if not is_table:
            return f"w[{action}] += alpha * (target - {own}) * features({state})"
        return rng.choice([f"{own} += alpha * (target - {own})", f"{own} = (1 - alpha) * {own} + alpha * target"])

    if method == "n-step":
        return [
            "window.append((state, action, reward))",
            "while len(window) == n or (over and window):",
            f"    target = 0 if goal else {ahead}",
            "    for _, _, paid in reversed(window):",
            "        target = paid + gamma * target",
            "    first, taken, _ = window.pop(0)",
            f"    {moved('first', 'taken')}",
        ]
    if method in METHODS[:3]:
        return [f"target = {target}", moved("state", "action")]
    if method == "true-online-sarsa":
        return [
            f"x, value, next_value = np.outer(np.arange(3) == action, features(state)), {estimate}, {ahead}",
            "delta = reward + gamma * next_value * (1 - goal) - value",
            "z = gamma * lam * z + (1 - alpha * gamma * lam * np.sum(z * x)) * x",
            "w += alpha * (delta + value - old) * z - alpha * (value - old) * x",
            "old = next_value",
        ]
    marks = (
        ["z[cell(state)][action] += 1", "z[cell(state)][action] = 1"] if is_table else ["z[action] += features(state)"]
    )
    marks += ["z[action] = np.maximum(z[action], features(state))"] * (kind == "tiles")
    cut = f"is_greedy = {following}[next_action] == np.max({following})" if method == "q-lambda" else ""
    return [
        f"target = {target}",
        f"delta = target - {estimate}",
        cut,
        rng.choice(marks),
        f"{weights} += alpha * delta * z",
        "z *= gamma * lam" + " * is_greedy" * bool(cut),
    ]


def _indented(lines):
    return [f"    {each}" for each in lines if each]


_SWAPS = [
    ["+", "-", "*", "/"],
    ["+=", "-=", "=", "*="],
    ["max", "min", "argmax", "mean", "sum"],
    ["state", "next_state"],
    ["action", "next_action", "0"],
    ["alpha", "gamma", "epsilon"],
    ["lam", "gamma", "alpha"],
    ["goal", "over", "False"],
    ["reward", "target", "delta", "value", "next_value", "old", "paid"],
    ["0", "1", "2"],
    ["==", "!=", ">"],
]


def mutated(seed):
    """A correct script with one token of its update changed into another of its kind, and that line."""
    rng, script = random.Random(-seed - 1), generated(seed)
    places = [
        (line, token, group)
        for line in map(str.strip, filter(None, script.update))
        for token in tokenize.generate_tokens(io.StringIO(line).readline)
        for group in _SWAPS
        if token.string in group
    ]
    while True:
        line, token, group = rng.choice(places)
        other = rng.choice([each for each in group if each != token.string])
        changed = line[: token.start[1]] + other + line[token.end[1] :]
        is_defined = not other.isidentifier() or other in script.text or other in (*_SWAPS[2], "False")
        if is_defined and not (token.string == "=" and not line.startswith(("Q", "z"))):
            return script._replace(text=script.text.replace(line, changed)), changed
