import numpy as np


class Agent:
    def __init__(self, task, step_size=0.5, epsilon=0.0, discount=1.0, n=1):
        self.task, self.alpha, self.epsilon, self.discount, self.n = (
            task,
            step_size / task.tilings,
            epsilon,
            discount,
            n,
        )
        self.weights = np.zeros((task.feature_count, task.action_count))
        self.waiting, self.next_action = [], None

    def values(self, state):
        return self.weights[self.task.active(state)].sum(axis=0)

    def choose(self, state):
        if self.task.rng.random() < self.epsilon:
            return self.task.rng.integers(self.task.action_count)
        values = self.values(state).tolist()
        best = [action for action, value in enumerate(values) if value == max(values)]
        return best[self.task.rng.integers(len(best))] if len(best) > 1 else best[0]

    def act(self, state):
        return self.choose(state) if self.next_action is None else self.next_action

    def learn(self, state, action, reward, next_state, terminated, truncated):
        self.waiting.append((state, action, reward))
        following = None if terminated else self.choose(next_state)
        self.next_action = None if truncated else following
        while len(self.waiting) >= (1 if terminated or truncated else self.n):
            target = 0.0 if terminated else self.values(next_state)[following]
            for _, _, earned in reversed(self.waiting):
                target = earned + self.discount * target
            first, taken, _ = self.waiting.pop(0)
            self.weights[self.task.active(first), taken] += self.alpha * (target - self.values(first)[taken])
