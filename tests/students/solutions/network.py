from itertools import pairwise

import numpy as np


class Agent:
    def __init__(
        self, task, step_size=0.002, epsilon=0.1, discount=0.995, n=6, hidden=64, batch_size=64, target_every=800
    ):
        self.task, self.step_size, self.epsilon, self.discount = task, step_size, epsilon, discount
        self.n, self.batch_size, self.target_every = n, batch_size, target_every
        sizes = pairwise([task.feature_count, hidden, hidden, task.action_count])
        self.layers = [task.rng.uniform(-1, 1, (left + 1, right)) / left**0.5 for left, right in sizes]
        self.old, self.means, self.squares = ([each * factor for each in self.layers] for factor in (1, 0, 0))
        self.memory, self.stored, self.steps, self.waiting = np.zeros((100_000, 7)), 0, 0, []

    def forward(self, layers, inputs):
        outputs = [inputs]
        for layer in layers:
            total = outputs[-1] @ layer[:-1] + layer[-1]
            outputs.append(total if layer is layers[-1] else np.maximum(total, 0))
        return outputs

    def values(self, state):
        return self.forward(self.layers, self.task.features(state))[-1]

    def act(self, state):
        explores = self.task.rng.random() < self.epsilon
        return self.task.rng.integers(3) if explores else self.values(state).argmax()

    def learn(self, state, action, reward, next_state, terminated, truncated):
        self.waiting.append((self.task.features(state), action, reward))
        while len(self.waiting) >= (1 if terminated or truncated else self.n):
            earned = sum(self.discount**age * each[2] for age, each in enumerate(self.waiting))
            factor = 0 if terminated else self.discount ** len(self.waiting)
            inputs, taken, _ = self.waiting.pop(0)
            self.memory[self.stored % len(self.memory)] = (
                *inputs,
                taken,
                earned,
                factor,
                *self.task.features(next_state),
            )
            self.stored += 1
        self.steps += 1
        if self.steps % self.target_every == 0:
            self.old = [layer.copy() for layer in self.layers]
        if self.steps % 2 == 0 and self.stored >= self.batch_size:
            self.replay(self.memory[self.task.rng.integers(min(self.stored, len(self.memory)), size=self.batch_size)])

    def replay(self, batch):
        targets = batch[:, 3] + batch[:, 4] * self.forward(self.old, batch[:, 5:])[-1].max(axis=1)
        outputs, taken = self.forward(self.layers, batch[:, :2]), (np.arange(len(batch)), batch[:, 2].astype(int))
        slope = np.zeros_like(outputs[-1])
        slope[taken] = (outputs[-1][taken] - targets) / len(batch)
        for index in reversed(range(len(self.layers))):
            gradient = np.vstack([outputs[index].T @ slope, slope.sum(axis=0)])
            slope = slope @ self.layers[index][:-1].T * (outputs[index] > 0)
            self.means[index] += 0.1 * (gradient - self.means[index])
            self.squares[index] += 0.001 * (gradient**2 - self.squares[index])
            size = np.sqrt(self.squares[index] / (1 - 0.999**self.steps)) + 1e-8
            self.layers[index] -= self.step_size * self.means[index] / size
