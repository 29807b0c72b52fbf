"""The car's equations, for one state or for arrays of them."""

import numpy as np


def step(env, x, v, action, noise=0.0):
    """The next position and velocity, the reward, and whether the goal is reached."""
    next_v = np.clip(v + noise + env.force * (action - 1) - env.gravity * np.cos(3 * x), -0.07, 0.07)
    next_x = np.clip(x + (v if env.lagged else next_v), -1.2, max(env.right_bound, env.goal))
    next_v = np.where((next_x == -1.2) & (next_v < 0), 0.0, next_v)
    done = (next_x >= env.goal) & ((next_v >= 0) | (not env.forward_finish))
    return next_x, next_v, np.where(done, env.goal_reward, env.step_reward) + env.shaping * (next_x + 0.5), done


def optimal_values(env, discount, side=121, sweeps=160):
    """Positions, velocities and V* on a grid, by value iteration with bilinear interpolation."""
    x, v = (axis.ravel() for axis in np.meshgrid(np.linspace(-1.2, env.goal, side), np.linspace(-0.07, 0.07, side)))
    noises = np.unique(np.linspace(*env.noise, 7)[1::2])  # The middles of three equal parts.
    next_x, next_v, reward, done = np.broadcast_arrays(*step(env, x, v, np.arange(3)[:, None], noises[:, None, None]))
    across, up = (next_x + 1.2) / (env.goal + 1.2) * (side - 1), (next_v + 0.07) / 0.14 * (side - 1)
    column, row = np.minimum(across.astype(int), side - 2), np.minimum(up.astype(int), side - 2)
    across, up = across - column, up - row
    shares = np.array([(1 - across) * (1 - up), across * (1 - up), (1 - across) * up, across * up]) * ~done
    corners = np.array([row * side + column + offset for offset in (0, 1, side, side + 1)])
    values = np.zeros(side**2)
    for _ in range(sweeps):
        values = (reward + discount * (values[corners] * shares).sum(axis=0)).mean(axis=0).max(axis=0)
    return x, v, values
