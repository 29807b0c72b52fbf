import numpy as np


class Agent:
    def __init__(self, task, step_size=0.01, discount=0.99, initial_weights=(1, 1, 1, 1, 1, 1, 10, 1)):
        self.task, self.step_size, self.discount = task, step_size, discount
        self.weights = np.array(initial_weights, float)

    def values(self, state):
        return self.weights @ self.task.features(state)

    def learn(self, state, action, reward, next_state, terminated, truncated):
        error = reward + self.discount * self.values(next_state) - self.values(state)
        self.weights += self.step_size * self.task.ratio(state, action) * error * self.task.features(state)
