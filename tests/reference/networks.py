"""The two network learners, in double precision, with gradients written out as matrices."""

import numpy as np


def linear_network(settings, weights, episodes):
    """The final weights, and each episode's ε and learning rate."""
    first, second = weights["hidden_weights"], weights["output_weights"]
    epsilon, rate, schedule = settings.epsilon, settings.step_size, []
    for episode in episodes:
        schedule.append((epsilon, rate))
        states = np.array(episode.S)
        for t in range(episode.T):
            outputs = states[t] @ first @ second
            if t == 0 or settings.choice == "after":
                action = episode.choose(t, outputs)
            targets = outputs.copy()
            targets[action] = episode.R[t + 1]
            if not episode.is_goal(t + 1):
                next_outputs = states[t + 1] @ first @ second
                targets[action] += settings.discount * next_outputs.max()
                if settings.choice == "before":
                    action = episode.choose(t + 1, next_outputs)
            slope = 2 * (outputs - targets) / 3  # Of the mean squared error.
            first, second = (
                first - rate * np.outer(states[t], second @ slope),
                second - rate * np.outer(states[t] @ first, slope),
            )
        if episode.terminated:
            epsilon, rate = epsilon * settings.epsilon_decay, rate * settings.step_size_decay
    return {"hidden_weights": first, "output_weights": second}, schedule


class Dqn:
    """A layer is a matrix whose last row is its biases. `inputs` scales a state, and `scale` the outputs."""

    def __init__(self, settings, layers, inputs, scale):
        self.settings, self.inputs, self.scale = settings, inputs, scale
        self.layers = self.target = [layer.astype(float) for layer in layers]
        self.means, self.squares = ([np.zeros(layer.shape) for layer in layers] for _ in range(2))
        self.memory, self.stored, self.updates, self.lengths = {}, 0, 0, []

    def forward(self, layers, state):
        """The action values, and what each layer read."""
        signal, read = self.inputs(*state), []
        for layer in layers:
            read.append(np.append(np.maximum(signal, 0) if read else signal, 1))
            signal = read[-1] @ layer
        return self.scale * signal, read

    def remember(self, episode, start, end):
        gamma = self.settings.discount
        rewards = sum(gamma**i * episode.R[start + 1 + i] for i in range(end - start))
        weight = 0.0 if episode.is_goal(end) else gamma ** (end - start)
        kept = episode.S[start], episode.A[start], rewards, weight, episode.S[end]
        self.memory[self.stored % self.settings.memory] = kept
        self.stored += 1

    def errors(self, layers, drawn):
        return np.array(
            [
                rewards + weight * self.forward(self.target, after)[0].max() - self.forward(layers, state)[0][action]
                for state, action, rewards, weight, after in map(self.memory.get, drawn)
            ]
        )

    def loss(self, layers, drawn):
        """Huber's."""
        errors = np.abs(self.errors(layers, drawn))
        return np.where(errors < 1, errors**2 / 2, errors - 0.5).mean()

    def gradient(self, drawn):
        gradient = [np.zeros(layer.shape) for layer in self.layers]
        for place, error in zip(drawn, self.errors(self.layers, drawn), strict=True):
            state, action, *_ = self.memory[place]
            read = self.forward(self.layers, state)[1]
            slope = -np.clip(error, -1, 1) * self.scale * np.eye(3)[action] / len(drawn)
            for depth in reversed(range(len(self.layers))):
                gradient[depth] += np.outer(read[depth], slope)
                slope = (self.layers[depth] @ slope * (read[depth] > 0))[:-1]
        return gradient

    def replay(self, drawn, rate):
        """One Adam step (Kingma and Ba, 2015, algorithm 1)."""
        gradient, self.updates = self.gradient(drawn), self.updates + 1
        length = np.sqrt(sum((g**2).sum() for g in gradient))
        self.lengths.append(length)
        if 0 < self.settings.gradient_limit < length:
            gradient = [g * self.settings.gradient_limit / length for g in gradient]
        self.means = [0.9 * m + 0.1 * g for m, g in zip(self.means, gradient, strict=True)]
        self.squares = [0.999 * v + 0.001 * g**2 for v, g in zip(self.squares, gradient, strict=True)]
        self.layers = [
            layer - rate * m / (1 - 0.9**self.updates) / (np.sqrt(v / (1 - 0.999**self.updates)) + 1e-8)
            for layer, m, v in zip(self.layers, self.means, self.squares, strict=True)
        ]
        if not self.settings.target_steps and self.updates % self.settings.target_every == 0:
            self.target = self.layers
