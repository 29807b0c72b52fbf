"""One round of each batch method, with all three actions' features in one long vector."""

import numpy as np


def stacked(features, actions):
    """φ(s, a), a row per sample, in the order of the weights when they are flattened."""
    return (features[:, :, None] * np.eye(3)[actions][:, None, :]).reshape(len(features), -1)


def encoded(x, samples):
    now = stacked(x.matrix(*samples["state"].T), samples["action"])
    return now, x.matrix(*samples["next_state"].T) * ~samples["terminated"][:, None]


def solve(settings, A, b):
    """The ridge is added after dividing by the number of states."""
    return np.linalg.solve(A / settings.samples + settings.ridge * np.eye(len(A)), b / settings.samples).reshape(-1, 3)


def fitted_q(settings, x, w, samples):
    phi, after = encoded(x, samples)
    return solve(settings, phi.T @ phi, phi.T @ (samples["reward"] + settings.discount * (after @ w).max(axis=1)))


def lspi(settings, x, w, samples):
    phi, after = encoded(x, samples)
    next_phi = stacked(after, (after @ w).argmax(axis=1))
    return solve(settings, phi.T @ (phi - settings.discount * next_phi), phi.T @ samples["reward"])


LEARNERS = {"fitted-q": fitted_q, "lspi": lspi}
