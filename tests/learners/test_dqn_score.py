"""The DQN preset solves the real MountainCar-v0."""

import gymnasium
import numpy as np

from mcgui.runs.starting import new_run
from mcgui.training.presets import preset

SOLVED = -110


def gymnasium_score(run, episodes=100):
    returns = np.zeros(episodes)
    with gymnasium.make("MountainCar-v0") as env:
        for episode in range(episodes):
            observation, _ = env.reset(seed=episode)
            terminated = truncated = False
            while not (terminated or truncated):
                action = int(run.action_values(observation).argmax())
                observation, reward, terminated, truncated, _ = env.step(action)
                returns[episode] += reward
    return returns.mean()


def test_the_final_greedy_policy_solves_gymnasium():
    run = new_run(preset("dqn").config, 0)
    run.advance()
    assert run.outcome == "finished"
    assert gymnasium_score(run) >= SOLVED
