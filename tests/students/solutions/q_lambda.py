import random

import numpy as np


class Agent:
    def __init__(self, task, step_size=0.1, epsilon=0.0, discount=0.99, trace_decay=0.9):
        self.task, self.step_size, self.epsilon = task, step_size, epsilon
        self.discount, self.trace_decay = discount, trace_decay
        self.weights = np.zeros((task.feature_count, task.action_count))
        self.traces, self.next_action = np.zeros_like(self.weights), None

    def values(self, state):
        return self.weights[self.task.active(state)[0]]

    def choose(self, state):
        if random.random() < self.epsilon:
            return random.randrange(3)
        values = self.values(state).tolist()
        return random.choice([action for action in range(3) if values[action] == max(values)])

    def act(self, state):
        return self.choose(state) if self.next_action is None else self.next_action

    def learn(self, state, action, reward, next_state, terminated, truncated):
        cell, goes_on, best = self.task.active(state)[0], False, 0.0
        if not terminated:
            self.next_action, values = self.choose(next_state), self.values(next_state)
            best = values.max()
            goes_on = values[self.next_action] == best and not truncated
        self.traces[cell, action] = 1
        self.weights += self.step_size * (reward + self.discount * best - self.weights[cell, action]) * self.traces
        self.traces *= self.discount * self.trace_decay if goes_on else 0
        if terminated or truncated:
            self.next_action = None
