"""Every method on a chain, with dense vectors and a loop over all transitions. The state after the last is the end."""

import itertools

import numpy as np


class Chain:
    def __init__(self, keys):
        P = np.array(keys["env.transitions"], float)
        self.actions, self.states, _ = P.shape
        self.P = np.concatenate([P, 1 - P.sum(axis=2, keepdims=True)], axis=2)
        self.R, self.b, self.pi, X, start = (
            np.array(keys[f"env.{name}"], float) for name in ("rewards", "behaviour", "target", "features", "start")
        )
        self.X = np.vstack([X, 0 * X[0]])
        restarting = self.moves(self.b) + np.outer(1 - self.moves(self.b).sum(axis=1), start)
        lazy = (np.eye(self.states) + restarting) / 2  # It has the same shares, and no period.
        for _ in range(40):
            lazy = lazy @ lazy
            lazy /= lazy.sum(axis=1, keepdims=True)
        self.d = np.where(start @ lazy > 1e-14, start @ lazy, 0)

    def moves(self, policy):
        return sum(policy[:, [a]] * self.P[a, :, :-1] for a in range(self.actions))


class Learner:
    def __init__(self, chain, settings, w):
        self.chain, self.kind, self.settings = chain, settings.kind, settings.values()
        self.w = np.tile(w, chain.actions if self.kind == "q-learning" else 1).astype(float)
        self.v, self.gamma, self.lam = 0 * self.w, settings.discount, self.settings.get("trace_decay", 0)
        self.pi = chain.b if self.settings.get("on_policy") else chain.pi
        self.mean_M = np.ones(chain.states)
        self.begin_episode()

    def begin_episode(self):
        self.z, self.M, self.previous_rho = 0 * self.w, 0.0, 0.0

    def x(self, s, a):
        return np.kron(np.eye(self.chain.actions)[a], self.chain.X[s])

    def values(self):
        """With that of the end."""
        return (self.chain.X @ self.w.reshape(-1, self.chain.X.shape[1]).T).max(axis=1)

    def changes(self, s, a, following, other_x, old_z, M):
        """Of w and of v, and the new trace."""
        chain, gamma, alpha = self.chain, self.gamma, self.settings["step_size"]
        target = chain.R[a, s] + gamma * self.values()[following]
        if self.kind == "q-learning":
            return alpha * (target - self.w @ self.x(s, a)) * self.x(s, a), 0 * self.v, old_z
        x, next_x, rho = chain.X[s], chain.X[following], self.pi[s, a] / chain.b[s, a]
        delta, z = target - self.w @ x, rho * (gamma * self.lam * old_z + x)
        corrected = rho * (delta * x - gamma * next_x * (x @ self.v))
        direction = {
            "td": delta * z,
            "tdc": corrected,
            "tdrc": corrected,
            "gtd2": rho * (x - gamma * next_x) * (x @ self.v),
            "emphatic-td": M * rho * delta * x,
            "residual-gradient": rho * delta * (x - gamma * other_x),
        }[self.kind]
        second = rho * (delta - x @ self.v) * x - self.settings.get("regularisation", 0) * self.v
        return alpha * direction, self.settings.get("secondary_step_size", 0) * second, z

    def sample(self, s, a, following, other):
        self.M = 1 + self.gamma * self.previous_rho * self.M
        self.previous_rho = self.pi[s, a] / self.chain.b[s, a]
        dw, dv, self.z = self.changes(s, a, following, self.chain.X[other], self.z, self.M)
        self.w, self.v = self.w + dw, self.v + dv

    def sweep(self):
        chain, dw, dv = self.chain, 0, 0
        moves, X = chain.moves(self.pi), chain.X[:-1]
        # The mean of the trace that arrives in each state, times the state's share.
        traces = moves.T @ np.linalg.solve(np.eye(chain.states) - self.gamma * self.lam * moves.T, chain.d[:, None] * X)
        for a, s, following in itertools.product(*map(range, chain.P.shape)):
            if (chance := chain.d[s] * chain.b[s, a] * chain.P[a, s, following]) > 0:
                one = self.changes(s, a, following, moves[s] @ X, traces[s] / chain.d[s], self.mean_M[s])
                dw, dv = dw + chance * one[0], dv + chance * one[1]
        self.w, self.v = self.w + dw, self.v + dv
        self.mean_M = 1 + self.gamma * moves.T @ (chain.d * self.mean_M) / np.where(chain.d > 0, chain.d, 1)

    def true_values(self):
        chain, values = self.chain, np.zeros(self.chain.states + 1)
        for _ in range(3000):
            q = chain.R + self.gamma * chain.P @ values
            values[:-1] = q.max(axis=0) if self.kind == "q-learning" else (self.pi.T * q).sum(axis=0)
        return values[:-1]

    def errors(self):
        chain, values = self.chain, self.values()
        backed_up = chain.R + self.gamma * chain.P @ values
        if self.kind == "q-learning":
            X = np.array([self.x(s, a) for a in range(chain.actions) for s in range(chain.states)])
            d, bellman = (chain.b.T * chain.d).ravel(), backed_up.ravel() - X @ self.w
        else:
            X, d, bellman = chain.X[:-1], chain.d, (self.pi.T * backed_up).sum(axis=0) - values[:-1]
        projected = X @ np.linalg.pinv(X.T * d @ X, rcond=1e-12) @ (X.T * d) @ bellman
        value_error = values[:-1] - self.true_values()
        return {"rms_ve": np.sqrt(chain.d @ value_error**2), "rms_pbe": np.sqrt(d @ projected**2)}


def random_chain(rng, ends=True):
    """Its keys. It may be periodic, and have states that are never reached, or several closed classes."""
    states, actions = rng.integers(2, 8), rng.integers(1, 4)

    def chances(*shape, density):
        numbers = rng.random(shape) * (rng.random(shape) < density)
        numbers += np.eye(shape[-1])[rng.integers(shape[-1], size=shape[:-1])]
        return numbers / numbers.sum(axis=-1, keepdims=True)

    transitions = chances(actions, states, states, density=rng.choice([0, 0.2, 1]))
    if ends:
        transitions *= rng.choice([1, 0.7], (actions, states, 1))
    rank = rng.integers(1, states + 1)
    return {
        "env.variant": "chain",
        "env.transitions": transitions,
        "env.rewards": rng.normal(size=(actions, states)),
        "env.behaviour": chances(states, actions, density=1),
        "env.target": chances(states, actions, density=0.5),
        "env.features": rng.normal(size=(states, rank)) @ rng.normal(size=(rank, rank + rng.integers(3))) / rank,
        "env.start": chances(states, density=0.4),
    }
