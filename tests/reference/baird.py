"""TD, TDC and emphatic TD on Baird's counterexample. States are numbered from 0, and 6 is the lower one."""

import numpy as np

X = np.array(
    [
        [2, 0, 0, 0, 0, 0, 0, 1],
        [0, 2, 0, 0, 0, 0, 0, 1],
        [0, 0, 2, 0, 0, 0, 0, 1],
        [0, 0, 0, 2, 0, 0, 0, 1],
        [0, 0, 0, 0, 2, 0, 0, 1],
        [0, 0, 0, 0, 0, 2, 0, 1],
        [0, 0, 0, 0, 0, 0, 1, 2],
    ],
    float,
)


class Learner:
    def __init__(self, config):
        self.settings = settings = config.learner
        behaviour = config.env.solid_chance
        target = behaviour if getattr(settings, "on_policy", False) else config.env.target_solid
        self.b, self.pi = (np.array([(1 - solid) / 6] * 6 + [solid]) for solid in (behaviour, target))
        self.rho = self.pi / self.b  # By the next state.
        self.w, self.v = np.array(settings.initial_weights or [1.0] * 6 + [10, 1]), np.zeros(8)
        self.M, self.previous_rho, self.mean_M = 0.0, 0.0, np.ones(7)

    def changes(self, state, next_state, M):
        """Of w and of v."""
        settings, x, next_x, rho = self.settings, X[state], X[next_state], self.rho[next_state]
        alpha, gamma = settings.step_size, settings.discount
        delta = gamma * self.w @ next_x - self.w @ x
        if settings.kind == "tdc":
            correction = gamma * next_x * (x @ self.v)
            return alpha * rho * (delta * x - correction), settings.secondary_step_size * rho * (delta - x @ self.v) * x
        return alpha * {"td": 1, "emphatic-td": M}[settings.kind] * rho * delta * x, np.zeros(8)

    def sample(self, state, next_state):
        self.M = 1 + self.settings.discount * self.previous_rho * self.M
        self.previous_rho = self.rho[next_state]
        self.w, self.v = np.add((self.w, self.v), self.changes(state, next_state, self.M))

    def sweep(self):
        """All 49 transitions, each weighted by its probability under the behaviour policy."""
        pairs = [(state, next_state) for state in range(7) for next_state in range(7)]
        total = sum(self.b[s] * self.b[n] * np.array(self.changes(s, n, self.mean_M[s])) for s, n in pairs)
        self.w, self.v = np.add((self.w, self.v), total)
        self.mean_M = 1 + self.settings.discount * self.rho * (self.b @ self.mean_M)

    def update_matrix(self):
        """From A = Xᵀ D (I − γ P) X and C = Xᵀ D X. The emphasis has no limit at γ = 1, so 0.999 stands in."""
        settings, gamma, shares = self.settings, self.settings.discount, self.b
        if settings.kind == "emphatic-td":
            gamma = min(gamma, 0.999)
            shares = self.b + self.pi * gamma / (1 - gamma)
        A, C = X.T * shares @ (X - gamma * self.pi @ X), X.T * shares @ X
        if settings.kind == "tdc":
            alpha, beta = settings.step_size, settings.secondary_step_size
            return -np.block([[alpha * A, alpha * (C - A.T)], [beta * A, beta * C]])
        return -settings.step_size * A

    def errors(self):
        """The features have rank 7, so every value function can be represented and projecting changes nothing."""
        values = X @ self.w
        bellman = self.settings.discount * self.pi @ values - values
        return {"rms_ve": np.sqrt(self.b @ values**2), "rms_pbe": np.sqrt(self.b @ bellman**2)}
