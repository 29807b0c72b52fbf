"""The presets fitted-q and lspi as a numpy user would write them: vectorised, with nothing done twice."""

import numpy as np

from mcgui.core.blas import single_threaded

DISCOUNT, RIDGE = 0.99, 1e-5
CENTRES = np.stack(np.meshgrid(np.linspace(0, 1, 8), np.linspace(0, 1, 8))).reshape(2, -1)


def features(x, v):
    bumps = np.exp(
        -(((x[:, None] + 1.2) / 1.8 - CENTRES[0]) ** 2 + ((v[:, None] + 0.07) / 0.14 - CENTRES[1]) ** 2) / 0.045
    )
    return bumps / bumps.sum(axis=1, keepdims=True)


def sample(count):
    x, v = np.random.default_rng(0).uniform((-1.2, -0.07), (0.6, 0.07), (count, 2)).T
    next_x, following = np.clip(x + v, -1.2, 0.6), []
    for push in (-1, 0, 1):
        next_v = np.clip(v + 0.001 * push - 0.0025 * np.cos(3 * x), -0.07, 0.07)
        next_v = np.where(next_x <= -1.2, np.maximum(next_v, 0), next_v)
        following.append(features(next_x, next_v) * (next_x < 0.6)[:, None])
    return features(x, v), np.array(following)


@single_threaded()
def fitted_q(count):
    now, following = sample(count)
    projection, weights = np.linalg.solve(now.T @ now / count + RIDGE * np.eye(64), now.T / count), np.zeros((64, 3))
    for _ in range(200):
        weights = projection @ (DISCOUNT * (following @ weights).max(axis=2) - 1).T
    return weights


@single_threaded()
def lspi(count):
    now, following = sample(count)
    taken, policy = np.kron(np.eye(3), now), np.random.default_rng(0).integers(3, size=3 * count)
    following = following.reshape(-1, 64)
    for _ in range(20):
        then = (np.eye(3)[policy][:, :, None] * following[:, None]).reshape(3 * count, -1)
        matrix = taken.T @ (taken - DISCOUNT * then) / count + RIDGE * np.eye(192)
        weights = np.linalg.solve(matrix, -taken.sum(axis=0) / count).reshape(3, 64).T
        policy, old = (following @ weights).argmax(axis=1), policy
        if np.array_equal(policy, old):
            break
    return weights
