"""A real run's episodes, recorded so that a reference learner can live through the same ones."""

import numpy as np

from mcgui.learners.parts.policy import EXPLORED, EXPLORED_BEST, GREEDY, TIE


class Episode:
    """In the book's names: S[0..T], R[1..T]. `terminated` is false if the step limit ended it."""

    def __init__(self, moments, terminated):
        self.moments, self.terminated, self.T = moments, terminated, len(moments) - 1
        self.S = list(zip(moments["position"], moments["velocity"], strict=True))
        self.R = moments["reward"]
        self.values = np.column_stack([moments["reverse"], moments["coast"], moments["forward"]])

    def is_goal(self, t):
        return self.terminated and t == self.T

    def was_greedy(self, t):
        """By the kernel's own values, since rounding decides a near tie. `choose` checks them."""
        return self.values[t, self.moments["action"][t]] == self.values[t].max()

    def choose(self, t, values, tolerance=1e-9):
        """The action taken at time t, which must have been an ε-greedy choice among the reference's values."""
        assert np.abs(self.values[t] - values).max() <= tolerance * (1 + np.abs(values).max()), (t, values)
        tied = (self.values[t] == self.values[t].max()).sum() > 1
        reasons = (TIE if tied else GREEDY, EXPLORED_BEST) if self.was_greedy(t) else (EXPLORED,)
        assert self.moments["reason"][t] in reasons, (t, self.moments[t])
        return int(self.moments["action"][t])


def record_episodes(run):
    """Finish the run. Its episodes must fit the trail."""
    episodes = []
    while run.outcome is None:
        run.advance(rows=run.row_count + 1)
        row = run.rows[-1]
        assert row["steps"] < len(run.machine.trail)
        episodes.append(Episode(run.machine.trail[: row["steps"] + 1].copy(), bool(row["reached_goal"])))
    return episodes
