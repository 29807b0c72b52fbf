"""A real run's episodes, recorded so that a reference learner can live through the same ones."""

import numpy as np

from mcgui.learners.parts.policy import EXPLORED, EXPLORED_BEST, GREEDY, TIE


class Episode:
    """In the book's names: S[0..T], A[0..T-1], R[1..T]. `terminated` is false if the step limit ended it.

    `choices` holds what an ε-greedy agent knew at each choice. One that chooses first also chooses at the step limit.
    """

    def __init__(self, steps, choices, terminated):
        self.terminated, self.T, self.choices = terminated, len(steps), np.array(choices)
        self.S = [steps[0].state, *(step.next_state for step in steps)]
        self.A = [step.action for step in steps]
        self.R = np.array([0.0, *(step.reward for step in steps)])

    def is_goal(self, t):
        return self.terminated and t == self.T

    def was_greedy(self, t):
        """By the kernel's own values, since rounding decides a near tie. `choose` checks them."""
        choice = self.choices[t]
        return choice["values"][choice["action"]] == choice["values"].max()

    def choose(self, t, values, tolerance=1e-9):
        """The action taken at time t, which must have been an ε-greedy choice among the reference's values."""
        choice = self.choices[t]
        assert np.abs(choice["values"] - values).max() <= tolerance * (1 + np.abs(values).max()), (t, values)
        tied = (choice["values"] == choice["values"].max()).sum() > 1
        reasons = (TIE if tied else GREEDY, EXPLORED_BEST) if self.was_greedy(t) else (EXPLORED,)
        assert choice["reason"] in reasons, (t, choice)
        assert t == self.T or choice["action"] == self.A[t]
        return int(choice["action"])


def record_episodes(run):
    """Finish the run, a step at a time."""
    episodes, steps, choices, policy = [], [], [], getattr(run.agent, "policy", None)
    has_choices = hasattr(policy, "choices")
    while run.outcome is None:
        run.advance(1)
        steps.append(step := run.machine.latest_step())
        if has_choices:
            choices.append(policy.choices.copy()[step.time % 2])
        if step.ends_episode:
            if has_choices and policy.chooses_first and not step.terminated:
                choices.append(policy.choices.copy()[(step.time + 1) % 2])
            episodes.append(Episode(steps, choices, bool(run.rows["reached_goal"][-1])))
            steps, choices = [], []
    return episodes
