"""Agents as students write them, from the book alone. Edits of their text give other styles, and mistakes."""

HEAD = """
import random
import numpy as np

class Agent:
    def __init__(self, task, step_size=0.5, epsilon=0.1, discount=1.0, trace_decay=0.9, n=1):
        self.task, self.alpha = task, step_size / task.tilings
        self.epsilon, self.gamma, self.lam, self.n = epsilon, discount, trace_decay, n
        self.weights = np.zeros((task.feature_count, task.action_count))
        self.z = np.zeros_like(self.weights)
        self.next, self.pending, self.window, self.old = None, None, [], 0.0

    def values(self, state):
        return self.task.features(state) @ self.weights

    def choose(self, state):
        if self.task.rng.random() < self.epsilon:
            return int(self.task.rng.integers(3))
        q = np.array(self.values(state))
        return int(self.task.rng.choice(np.flatnonzero(q == q.max())))

    def move(self, state, action, target):
        self.weights[:, action] += self.alpha * (target - self.values(state)[action]) * self.task.features(state)

    def act(self, state):
        action, self.next = self.choose(state) if self.next is None else self.next, None
        return action
"""
LEARN = "\n    def learn(self, state, action, reward, next_state, terminated, truncated):\n"
AHEAD = """\
        following = self.choose(next_state)
        self.next = None if terminated or truncated else following
        ahead = 0.0 if terminated else self.values(next_state)[following]
"""
ONE_STEP = "        self.move(state, action, reward + self.gamma * ahead)\n"
TRACED = """\
        delta = reward + self.gamma * ahead - self.values(state)[action]
        self.z[:, action] = np.maximum(self.z[:, action], self.task.features(state))
        self.weights += self.alpha * delta * self.z
        self.z *= self.gamma * self.lam
        if terminated or truncated:
            self.z[:] = 0
"""
SARSA = HEAD.replace(", n=1", "").replace("trace_decay, n", "trace_decay, 1") + LEARN + AHEAD + ONE_STEP
Q_LEARNING = HEAD + LEARN + "        ahead = 0.0 if terminated else max(self.values(next_state))\n" + ONE_STEP
EXPECTED = Q_LEARNING.replace(
    "max(self.values(next_state))",
    "(1 - self.epsilon) * max(self.values(next_state)) + self.epsilon * np.mean(self.values(next_state))",
)
SARSA_LAMBDA = HEAD + LEARN + AHEAD + TRACED
Q_LAMBDA = f"""{HEAD}{LEARN}{AHEAD}\
        q = self.values(next_state)
        greedy, ahead = q[following] == max(q), 0.0 if terminated else max(q)
{TRACED}\
        if not greedy:
            self.z[:] = 0
"""
N_STEP = f"""{HEAD}{LEARN}{AHEAD}\
        self.window.append((state, action, reward))
        while len(self.window) >= self.n or (self.window and (terminated or truncated)):
            rewards = sum(self.gamma**k * each[2] for k, each in enumerate(self.window))
            target = rewards + self.gamma ** len(self.window) * ahead
            self.move(*self.window.pop(0)[:2], target)
"""
TRUE_ONLINE = f"""{HEAD}{LEARN}{AHEAD}\
        x = np.zeros_like(self.weights)
        x[:, action] = self.task.features(state)
        q, fade = self.values(state)[action], self.gamma * self.lam
        delta = reward + self.gamma * ahead - q
        self.z = fade * self.z + (1 - self.alpha * fade * np.sum(self.z * x)) * x
        self.weights += self.alpha * (delta + q - self.old) * self.z - self.alpha * (q - self.old) * x
        self.old = ahead
        if terminated or truncated:
            self.z[:], self.old = 0, 0.0
"""
SARSA_IN_ACT = f"""{HEAD.replace(", n=1", "").replace("trace_decay, n", "trace_decay, 1")}
    def act(self, state):
        action = self.choose(state)
        if self.pending:
            self.move(*self.pending[:2], self.pending[2] + self.gamma * self.values(state)[action])
        return action
{LEARN}\
        self.pending = None if terminated or truncated else (state, action, reward)
        if terminated or truncated:
            ahead = 0.0 if terminated else self.values(next_state)[self.choose(next_state)]
            self.move(state, action, reward + self.gamma * ahead)
"""
SARSA_A_STEP_LATE = SARSA_IN_ACT.replace(
    "        action = self.choose(state)\n        if",
    "        return self.choose(state)\n\n    def catch_up(self, state, action):\n        if",
).replace("        self.pending = None if", "        self.catch_up(state, action)\n        self.pending = None if")
N_STEP_IN_ACT = f"""{HEAD}
    def pop(self, target):
        for each in reversed(self.window):
            target = each[2] + self.gamma * target
        self.move(*self.window.pop(0)[:2], target)

    def act(self, state):
        action = self.choose(state)
        if len(self.window) == self.n:
            self.pop(self.values(state)[action])
        return action
{LEARN}\
        self.window.append((state, action, reward))
        if terminated or truncated:
            last = 0 if terminated else self.values(next_state)[self.choose(next_state)]
            while self.window: self.pop(last)
"""
IN_DICTIONARIES = """
import random
from collections import defaultdict

class Agent:
    def __init__(self, task, alpha=1, gamma=1, eps=0, lam=0.8):
        self.task, self.size, self.gamma, self.eps, self.lam = task, alpha / task.tilings, gamma, eps, lam
        self.w, self.e, self.next = defaultdict(float), {}, None

    def values(self, s):
        return [sum(self.w[i, a] for i in self.task.active(s)) for a in range(3)]

    def pick(self, s):
        order = random.sample(range(3), 3)
        return order[0] if random.random() < self.eps else max(order, key=self.values(s).__getitem__)

    def act(self, s):
        return self.pick(s) if self.next is None else self.next

    def learn(self, s, a, r, s2, terminated, truncated):
        self.next = self.pick(s2)
        delta = r + self.gamma * self.values(s2)[self.next] * (not terminated) - self.values(s)[a]
        self.e.update({(i, a): 1 for i in self.task.active(s)})
        for key in self.e:
            self.w[key] += self.size * delta * self.e[key]
            self.e[key] *= self.gamma * self.lam
        if terminated or truncated:
            self.e, self.next = {}, None
"""
DOUBLE_Q = f"""{HEAD}
    def values(self, state):
        return self.task.features(state) @ (self.weights + self.z) / 2
{LEARN}\
        one, other = (self.weights, self.z) if self.task.rng.random() < 0.5 else (self.z, self.weights)
        x, y = self.task.features(state), self.task.features(next_state)
        ahead = 0.0 if terminated else y @ other[:, np.argmax(y @ one)]
        one[:, action] += self.alpha * (reward + self.gamma * ahead - x @ one[:, action]) * x
"""
MONTE_CARLO = f"""{HEAD}{LEARN}\
        self.window, total = [*self.window, (state, action, reward)], 0
        while self.window and (terminated or truncated):
            state, action, reward = self.window.pop()
            self.move(state, action, total := reward + self.gamma * total)
"""
REPLAY = f"""{HEAD}{LEARN}\
        self.window.append(step := (state, action, reward, next_state, terminated))
        for state, action, reward, next_state, terminated in [step, *random.choices(self.window, k=2)]:
            self.move(state, action, reward + self.gamma * max(self.values(next_state)) * (not terminated))
"""
NETWORK = f"""{Q_LEARNING}
    inner, outer = np.random.default_rng(0).normal(size=(2, 3, 16)) / 2

    def units(self, state):
        return np.tanh([state[0], 14 * state[1], 1] @ self.inner)

    def values(self, state):
        return self.outer @ self.units(state)

    def move(self, state, action, target):
        units, error = self.units(state), 0.02 * (target - self.values(state)[action])
        self.inner = self.inner + error * np.outer([state[0], 14 * state[1], 1], self.outer[action] * (1 - units**2))
        self.outer = self.outer + error * np.outer(np.arange(3) == action, units)
"""

POLICY = """
import numpy as np

class Agent:
    def __init__(self, task, step_size=0.1, actor_step_size=0.01, discount=1.0, trace_decay=0.8):
        self.task, self.alpha, self.beta = task, step_size / task.tilings, actor_step_size / task.tilings
        self.gamma, self.lam, self.steps = discount, trace_decay, []
        self.w, self.theta = np.zeros(task.feature_count), np.zeros((task.feature_count, 3))
        self.z, self.y, self.factor = 0, 0, 1.0

    def values(self, state):
        return self.task.features(state) @ self.w

    def probabilities(self, state):
        shares = np.exp(self.task.features(state) @ self.theta)
        return shares / shares.sum()

    def score(self, state, action):
        return np.outer(self.task.features(state), np.eye(3)[action] - self.probabilities(state))

    def act(self, state):
        return int(self.task.rng.choice(3, p=self.probabilities(state)))
"""
ACTOR_CRITIC = f"""{POLICY}{LEARN}\
        delta = reward + self.gamma * (0.0 if terminated else self.values(next_state)) - self.values(state)
        self.z = self.gamma * self.lam * self.z + self.task.features(state)
        self.y = self.gamma * self.lam * self.y + self.factor * self.score(state, action)
        self.w += self.alpha * delta * self.z
        self.theta += self.beta * delta * self.y
        self.factor *= self.gamma
        if terminated or truncated:
            self.z, self.y, self.factor = 0, 0, 1.0
"""
REINFORCE = f"""{POLICY}{LEARN}\
        self.steps.append((state, action, reward))
        if terminated or truncated:
            for time, (state, action, _) in enumerate(self.steps):
                delta = sum(self.gamma**k * each[2] for k, each in enumerate(self.steps[time:])) - self.values(state)
                self.w += self.alpha * delta * self.task.features(state)
                self.theta += self.beta * self.gamma**time * delta * self.score(state, action)
            self.steps = []
"""

CHAIN = """
import numpy as np

class Agent:
    def __init__(self, task, step_size=0.01, discount=0.99, trace_decay=0.0, secondary_step_size=0.05):
        self.task, self.alpha, self.beta = task, step_size, secondary_step_size
        self.gamma, self.lam = discount, trace_decay
        baird = task.feature_count == 8
        self.weights = np.array([1.0, 1, 1, 1, 1, 1, 10, 1]) if baird else np.zeros(task.feature_count)
        self.v, self.z, self.carried = 0 * self.weights, 0 * self.weights, 0.0
        self.copies = np.tile(self.weights, (task.action_count, 1))

    def values(self, state):
        return self.weights @ self.task.features(state)

    def learn(self, state, action, reward, next_state, terminated, truncated):
        x, y, rho = self.task.features(state), self.task.features(next_state), self.task.ratio(state, action)
        delta = reward + self.gamma * self.weights @ y - self.weights @ x
"""
SECOND = "        self.v += self.beta * rho * (delta - self.v @ x) * x\n"
TD = f"""{CHAIN}\
        self.z = rho * (self.gamma * self.lam * self.z + x)
        self.weights += self.alpha * delta * self.z
        if terminated:
            self.z[:] = 0
"""
TDC = CHAIN + "        self.weights += self.alpha * rho * (delta * x - self.gamma * y * (x @ self.v))\n" + SECOND
GTD2 = TDC.replace("(delta * x - self.gamma * y * (x @ self.v))", "(x - self.gamma * y) * (x @ self.v)")
TDRC = TDC.replace("self.v @ x) * x", "self.v @ x) * x - self.beta * self.v")
EMPHATIC = f"""{CHAIN}\
        emphasis = 1 + self.gamma * self.carried
        self.weights += self.alpha * emphasis * rho * delta * x
        self.carried = 0.0 if terminated else rho * emphasis
"""
CHAIN_Q = (
    CHAIN.replace("return self.weights @ self.task.features(state)", "return self.copies @ self.task.features(state)")
    + "        delta = reward + self.gamma * max(self.copies @ y) - self.copies[action] @ x\n"
    + "        self.copies[action] += self.alpha * delta * x\n"
)


def edited(text, *pairs):
    for old, new in pairs:
        assert old in text, old
        text = text.replace(old, new)
    return text


def as_class(text):
    namespace = {"__name__": "student"}
    exec(text, namespace)
    return namespace["Agent"]
