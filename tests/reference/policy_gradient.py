"""Policy-gradient learners and Double Q-learning, after the boxes in Sutton and Barto.

Each takes its settings, the features, its two arrays of weights (changed in place) and one episode.
"""

import numpy as np

from tests.reference.linear import alpha, stacked


def pi(features, theta):
    preferences = np.exp(features @ theta)
    return preferences / preferences.sum()


def softmax_score(features, theta, action):
    """Equation 13.9."""
    return stacked(features, action) - sum(p * stacked(features, b) for b, p in enumerate(pi(features, theta)))


def actor_alpha(settings, x):
    return alpha(settings, x) * settings.actor_step_size / settings.step_size


def actor_critic(settings, x, theta, w, episode, draws=None):
    """Section 13.6. With `draws`, the throttles before clipping, the policy is the Gaussian of section 13.7."""
    gamma, lam = settings.discount, settings.trace_decay
    z_theta, z_w, I = np.zeros_like(theta), np.zeros_like(w), 1.0  # noqa: E741
    for t in range(episode.T):
        now = x(*episode.S[t])
        ahead = 0.0 if episode.is_goal(t + 1) else x(*episode.S[t + 1]) @ w
        delta = episode.R[t + 1] + gamma * ahead - now @ w
        if draws is None:
            score = softmax_score(now, theta, episode.A[t])
        else:
            score = np.outer(now, (draws[t] - now @ theta) / settings.sigma**2)
        z_w = gamma * lam * z_w + now[:, None]
        z_theta = gamma * lam * z_theta + I * score
        w += alpha(settings, x) * delta * z_w
        theta += actor_alpha(settings, x) * delta * z_theta
        if settings.discount_updates:
            I *= gamma  # noqa: E741


def reinforce(settings, x, theta, w, episode):
    """Sections 13.3 and 13.4."""
    gamma, T = settings.discount, episode.T
    rest = x(*episode.S[T]) @ w if settings.baseline and not episode.terminated else 0.0
    for t in range(T):
        now = x(*episode.S[t])
        delta = gamma ** np.arange(T - t) @ episode.R[t + 1 :] + gamma ** (T - t) * rest
        if settings.baseline:
            delta = delta - now @ w
            w += alpha(settings, x) * delta * now[:, None]
        factor = gamma**t if settings.discount_updates else 1.0
        theta += actor_alpha(settings, x) * factor * delta * softmax_score(now, theta, episode.A[t])


def double_q(settings, x, first, second, episode, coins):
    """Section 6.7. For each step, `coins` has whether the first estimate learned, and how a tie for A* was broken."""
    for t, (heads, best) in enumerate(coins):
        now, after = x(*episode.S[t]), x(*episode.S[t + 1])
        action = episode.choose(t, now @ (first + second) / 2)
        own, other = (first, second) if heads else (second, first)
        target = episode.R[t + 1]
        if not episode.is_goal(t + 1):
            assert after @ own[:, best] >= max(after @ own) - 1e-9
            target += settings.discount * after @ other[:, best]
        own += alpha(settings, x) * (target - now @ own[:, action]) * stacked(now, action)
