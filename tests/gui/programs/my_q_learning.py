"""Q-learning on a table, as a student would write it. Tests, benchmarks and the manual's picture all watch it."""

import gymnasium as gym
import numpy as np

ALPHA = 0.1
GAMMA = 0.99
EPSILON = 0.02
BINS = 24
EPISODES = 4000

env = gym.make("MountainCar-v0", max_episode_steps=1000)
low, high = env.observation_space.low, env.observation_space.high
Q = np.zeros((BINS + 1, BINS + 1, 3))


def cell(state):
    return tuple(((state - low) / (high - low) * BINS).astype(int))


for episode in range(EPISODES):
    state, _ = env.reset()
    here, steps, done = cell(state), 0, False
    while not done:
        action = env.action_space.sample() if np.random.random() < EPSILON else int(Q[here].argmax())
        state, reward, terminated, truncated, _ = env.step(action)
        there = cell(state)
        target = reward + (0 if terminated else GAMMA * Q[there].max())
        Q[here][action] += ALPHA * (target - Q[here][action])
        here, steps, done = there, steps + 1, terminated or truncated
    if episode % 100 == 0:
        print(f"episode {episode}: {steps} steps")

np.save("q_table.npy", Q)
