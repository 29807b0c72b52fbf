"""Synchronous value iteration for the lagged car, in plain numpy."""

import numpy as np


def start_value(discount, side=401, sweeps=200):
    """V*(-0.5, 0)."""
    x, v = np.meshgrid(np.linspace(-1.2, 0.6, side), np.linspace(-0.07, 0.07, side), indexing="ij")
    moves = []
    for push in (-1, 0, 1):
        next_x = np.clip(x + v, -1.2, 0.6)
        next_v = np.clip(v + 0.001 * push - 0.0025 * np.cos(3 * x), -0.07, 0.07)
        next_v = np.where(next_x <= -1.2, np.maximum(next_v, 0), next_v)
        across, up = (next_x + 1.2) / 1.8 * (side - 1), (next_v + 0.07) / 0.14 * (side - 1)
        i, j = np.minimum(across.astype(int), side - 2), np.minimum(up.astype(int), side - 2)
        a, b, goes_on = across - i, up - j, next_x < 0.6
        shares = {0: (1 - a) * (1 - b), 1: (1 - a) * b, side: a * (1 - b), side + 1: a * b}
        moves.append([(i * side + j + offset, share * goes_on) for offset, share in shares.items()])
    values = np.zeros((side, side))
    for _ in range(sweeps):
        values = -1 + discount * np.max([sum(values.take(at) * share for at, share in move) for move in moves], axis=0)
    return np.interp(-0.5, x[:, 0], values[:, side // 2])
