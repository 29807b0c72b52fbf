import numpy as np


class Agent:
    def __init__(self, task, samples=2000, discount=0.99, ridge=1e-5):
        self.task, self.discount = task, discount
        states = task.rng.uniform(task.low, task.high, (samples, 2))
        tried = [[task.simulate(state, action) for action in range(task.action_count)] for state in states]
        self.rewards = np.array([[reward for _, reward, _ in row] for row in tried])
        self.following = np.array([[task.features(state) * (not ended) for state, _, ended in row] for row in tried])
        now = np.array([task.features(state) for state in states])
        self.fit = np.linalg.solve(now.T @ now / samples + ridge * np.eye(task.feature_count), now.T / samples)
        self.weights = np.zeros((task.feature_count, task.action_count))

    def values(self, state):
        return self.task.features(state) @ self.weights

    def act(self, state):
        return self.values(state).argmax()

    def learn(self, state, action, reward, next_state, terminated, truncated):
        if terminated or truncated:
            self.weights = self.fit @ (self.rewards + self.discount * (self.following @ self.weights).max(axis=2))
